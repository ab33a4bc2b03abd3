"""The state of every row, from which the page counts the alarms afresh at each zoom."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from commonspace.detection.review import Review
from commonspace.incident_report.axis import Axis
from commonspace.incident_report.readings import Readings, packed
from commonspace.incident_report.sentences import subject_of, worst_incidents
from commonspace.reporting.render import COLOURS

MOST_MARKS = 2000  # of each kind
_KNOTS = 10_000
_NOT_JUDGED, _CALM, _FIRST_VIEW = 0, 1, 2
_GOLDEN_ANGLE = 137.5  # degrees, which keep any number of hues apart


@dataclass(frozen=True)
class Mark:
    first: int
    last: int
    label: str
    view: int | None = None


@dataclass(frozen=True)
class Timeline:
    axis: dict[str, Any]
    states: str  # a byte for each row
    knots: list[int]  # the rows whose `places` are given; those between are evenly spaced
    places: list[float]
    incidents: list[Mark]  # worst first
    silences: list[Mark]
    extremes: list[Mark]
    gaps: list[Mark]
    recordings: list[int]  # the first row of each but the first
    is_complete: bool  # whether nothing went unmarked


def colour_of(view: int) -> str:
    """It depends on the view's place in the model alone, so every report has the same."""
    if view < len(COLOURS):
        return COLOURS[view]
    return f"hsl({round(view * _GOLDEN_ANGLE) % 360}, 55%, 45%)"


def _states(readings: Readings) -> np.ndarray:
    details = readings.details
    states = np.where(details.is_scored, _CALM, _NOT_JUDGED).astype(np.uint8)
    alarms = np.flatnonzero(details.is_scored & details.rows["alarm"].to_numpy())
    views = pd.Index(details.views.names).get_indexer(details.rows["blame"].iloc[alarms])
    states[alarms] = _FIRST_VIEW + views
    return states


def timeline_of(review: Review, readings: Readings, axis: Axis, extremes: list[Any]) -> Timeline:
    axis, views = axis.running_forward(), list(readings.details.views.names)
    last_row = readings.n_rows - 1
    breaks = np.concatenate([readings.gaps[:_KNOTS], readings.starts[1:_KNOTS]])
    even = np.arange(0, last_row, 1 + last_row // _KNOTS)
    knots = np.unique(np.concatenate([even, breaks - 1, breaks, [last_row]]))
    worst = worst_incidents(review, MOST_MARKS)
    incidents = [
        Mark(one.start, one.end, f"{number}. {subject_of(one)}", views.index(one.view))
        for number, one in enumerate(worst, start=1)
    ]
    silences = [
        Mark(one.start, one.end, f"{subject_of(one)}: {one.kind}")
        for one in worst
        if one.kind in ("frozen", "dead", "outage")
    ]
    n_marks = max(len(review.summary.incidents), len(readings.gaps), len(readings.starts))
    return Timeline(
        axis.for_charts(),
        packed(_states(readings)),
        knots.tolist(),
        axis.places[knots].tolist(),
        incidents,
        silences,
        [Mark(one.row, one.row, f"{one.sensor}: {one.reading:.6g}") for one in extremes],
        [Mark(row - 1, row, "no rows") for row in readings.gaps[:MOST_MARKS].tolist()],
        readings.starts[1:MOST_MARKS].tolist(),
        n_marks <= MOST_MARKS,
    )
