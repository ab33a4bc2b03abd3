"""From a recording to the tables of scores and incidents that `score` writes."""

import numpy as np
import pandas as pd

from commonspace.detection.detector import Detector
from commonspace.detection.incidents.table import ROW_COLUMNS

_NAMES = ["view", "sensor", "kind", "recording"]


def _empty_cells(detector: Detector, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each row's number of them, and whether it has any measurement."""
    used = np.unique(np.concatenate(detector.views_.columns))
    counts = table.isna().to_numpy()[:, used].sum(axis=1)
    return counts, counts < len(used)


def scores_table(detector: Detector, table: pd.DataFrame, assessed: pd.DataFrame) -> pd.DataFrame:
    """A row with no measurement has no score, and only alarms get the blame."""
    counts, has_any = _empty_cells(detector, table)
    scores = assessed.reset_index(drop=True).astype({"alarm": "Int8"})
    scores.loc[~has_any, ["score", "p_value", "alarm"]] = np.nan
    is_alarm = scores["alarm"].eq(1).fillna(False)
    for column in "blame", "sensor":
        scores[column] = scores[column].astype("string").where(is_alarm)
    scores.insert(4, "empty_cells", counts)
    return scores


def incidents_table(
    by_position: pd.DataFrame, labels: pd.DataFrame, is_timed: bool
) -> pd.DataFrame:
    """The incidents as `Scored` has them. `labels` has their rows as the person knows them."""
    found = by_position.assign(first=by_position["start"], last=by_position["end"])
    for name in ROW_COLUMNS:
        found[name] = pd.array(labels[name].tolist(), "string" if is_timed else "int64")
    return found.astype(dict.fromkeys(_NAMES, "string"))


def worst_first(incidents: pd.DataFrame) -> pd.DataFrame:
    return incidents.sort_values("severity", ascending=False, kind="stable", ignore_index=True)


def beside(carried: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """The input's other columns, and then ours. One with a name of ours gets a suffix."""
    taken, names = {*carried, *scores}, []
    for name in carried:
        while name in scores or (name in taken and name not in carried):
            name += "_input"
        names.append(name)
    return pd.concat([carried.set_axis(names, axis=1), scores], axis=1)
