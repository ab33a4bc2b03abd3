"""A review's results as tables that stand beside the person's own rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from commonspace.core.views import Views
from commonspace.detection.incidents.metrics import Outcome, outcome
from commonspace.detection.review import Review
from commonspace.detection.summary import count_empty
from commonspace.recordings.reading import Recordings
from commonspace.recordings.recording import joined_carried


def scores_of(assessed: pd.DataFrame, table: pd.DataFrame, views: Views) -> pd.DataFrame:
    """From `assess` of the table. A row with no measurement has no score, and only alarms blame."""
    n_empty, has_measurement = count_empty(table, views)
    scores = assessed.reset_index(drop=True).astype({"alarm": "Int8"})
    scores.loc[~has_measurement, ["score", "p_value", "alarm"]] = np.nan
    is_alarm = scores["alarm"].eq(1).fillna(False)
    for column in "blame", "sensor":
        scores[column] = scores[column].where(is_alarm).astype("string")
    scores.insert(4, "empty_cells", n_empty)
    return scores


def scores_table(review: Review, recordings: Recordings, views: Views) -> pd.DataFrame:
    """A line for every row of the files, in the order in which they were given."""
    by_place, names_files = {}, recordings.has_several_files
    for frame, place, rows in zip(recordings, recordings.order, review.spans, strict=True):
        scores, recording = (
            scores_of(review.rows.iloc[rows], frame, views),
            recordings.as_read[place],
        )
        if recording.clock:
            scores = scores.iloc[np.argsort(recording.clock.order)]
        by_place[place] = scores.assign(file=recording.source) if names_files else scores
    ours = pd.concat([by_place[place] for place in sorted(by_place)], ignore_index=True)
    table = beside(joined_carried(as_read := recordings.as_read), ours)
    if all(one.unit is None for one in as_read):
        return table
    files = pd.factorize(pd.Index([one.source for one in as_read]))[0]
    numbers = np.concatenate([one.row_numbers for one in as_read])
    order = np.lexsort((numbers, files.repeat([len(one.table) for one in as_read])))
    return table.iloc[order].reset_index(drop=True)


def beside(carried: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    """The input's other columns, and then ours. One with a name of ours gets a suffix."""
    taken, names = {*carried, *scores}, []
    for name in carried:
        while name in scores or (name in taken and name not in carried):
            name += "_input"
        names.append(name)
    return pd.concat([carried.set_axis(names, axis=1), scores], axis=1)


def with_rows_as_typed(review: Review, recordings: Recordings) -> Review:
    """The review, naming each row by its time as typed, or else by its number in the file."""
    labels = pd.concat([one.as_typed for one in recordings.in_time_order()], ignore_index=True)
    return replace(review, labels=labels.astype("string") if labels.dtype == object else labels)


def outcomes(review: Review, faults: list[np.ndarray]) -> list[Outcome]:
    """How each recording's incidents compare with the rows that its labels mark as faulty."""
    spans = review.summary.incidents[["start", "end"]].to_numpy()
    found = []
    for rows, is_faulty in zip(review.spans, faults, strict=True):
        is_inside = (rows.start <= spans[:, 0]) & (spans[:, 0] < rows.stop)
        found.append(outcome((spans[is_inside] - rows.start).tolist(), is_faulty))
    return found
