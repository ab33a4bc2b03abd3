"""From a recording to the tables of scores and incidents that `score` writes."""

import numpy as np
import pandas as pd

from commonspace.cli.recording import Recording
from commonspace.detection.detector import Detector
from commonspace.detection.monitor import Monitor
from commonspace.detection.runs import strange_runs

_INCIDENT_TYPES = dict.fromkeys(["rows", "first", "last"], "int64")
_INCIDENT_TYPES |= dict.fromkeys(["p_value", "reading", "expected"], "float64")
_INCIDENT_TYPES |= dict.fromkeys(["view", "sensor", "kind"], "string")


def _empty_cells(detector: Detector, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each row's number of them, and whether it has any measurement."""
    used = np.unique(np.concatenate(detector.views_.columns))
    counts = table.isna().to_numpy()[:, used].sum(axis=1)
    return counts, counts < len(used)


def assess_rows(detector: Detector, table: pd.DataFrame) -> pd.DataFrame:
    """A `Detector`'s `assess` by position, with NaN for the rows that have no measurement."""
    table = table.reset_index(drop=True)
    has_any = _empty_cells(detector, table)[1]
    if not has_any.any():
        return pd.DataFrame(np.nan, table.index, ["score", "p_value", "alarm", "blame", "sensor"])
    return detector.assess(table[has_any]).reindex(table.index)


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


def judge(
    detector: Detector, recording: Recording, assessed: pd.DataFrame | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores and the incidents of a recording that is in time order, as `Scored` has them.

    `assessed` spares a `Detector` its work. A `Monitor`'s incidents need more than those columns.
    """
    table = recording.timed_table
    if isinstance(detector, Monitor):
        assessed, found = detector.review(table, positions=True)
    else:
        if assessed is None:
            assessed = assess_rows(detector, table)
        found = strange_runs(detector, table, assessed)
    found = found.assign(first=found["start"], last=found["end"]).astype(_INCIDENT_TYPES)
    for end, position in ("start", "first"), ("end", "last"):
        kind = "string" if recording.clock else "int64"
        found[end] = pd.array(recording.when(found[position].tolist()), kind)
    return scores_table(detector, table, assessed), found


def worst_first(incidents: pd.DataFrame) -> pd.DataFrame:
    return incidents.sort_values(["p_value", "rows"], ascending=[True, False], ignore_index=True)


def beside(carried: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """The input's other columns, and then ours. One with a name of ours gets a suffix."""
    taken, names = {*carried, *scores}, []
    for name in carried:
        while name in scores or (name in taken and name not in carried):
            name += "_input"
        names.append(name)
    return pd.concat([carried.set_axis(names, axis=1), scores], axis=1)
