"""The state of every row, from which the page counts the alarms afresh at each zoom."""

import base64
import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from commonspace.cli.report.axis import Axis
from commonspace.cli.report.wording import subject_of
from commonspace.cli.scored import Scored
from commonspace.detection.monitor import Monitor
from commonspace.detection.timing import Pace
from commonspace.reporting.render import COLOURS

MOST_MARKS = 2000  # of each kind
_KNOTS = 10_000
_NOT_JUDGED, _CALM, _FIRST_VIEW = 0, 1, 2
_LEAST_DEAD = 30  # rows
_GOLDEN_ANGLE = 137.5  # degrees, which keep any number of hues apart


@dataclass(frozen=True)
class Mark:
    first: int
    last: int
    label: str
    view: int | None = None


@dataclass(frozen=True)
class Timeline:
    kind: str
    title: str
    step: float
    states: str  # a byte for each row, compressed and in base 64
    knots: list[int]  # the rows whose `places` are given; those between are evenly spaced
    places: list[float]
    incidents: list[Mark]  # worst first
    silences: list[Mark]
    gaps: list[Mark]
    recordings: list[int]  # the first row of each but the first
    is_complete: bool  # whether nothing went unmarked


def view_names(scored: Scored) -> list[str]:
    return [str(name) for name in scored.detector.views_.names]


def colour_of(view: int) -> str:
    """It depends on the view's place in the model alone, so every report has the same."""
    if view < len(COLOURS):
        return COLOURS[view]
    return f"hsl({round(view * _GOLDEN_ANGLE) % 360}, 55%, 45%)"


def _states(scored: Scored) -> str:
    scores = scored.scores
    states = np.where(scores["score"].isna(), _NOT_JUDGED, _CALM).astype(np.uint8)
    alarms = np.flatnonzero(scores["alarm"].to_numpy(bool, na_value=False))
    codes, names = pd.factorize(scores["blame"].iloc[alarms])
    views = pd.Index(view_names(scored)).get_indexer(list(map(str, names)))
    states[alarms] = _FIRST_VIEW + views[codes]
    return base64.b64encode(zlib.compress(states.tobytes(), 1)).decode()


def _silences(scored: Scored) -> list[Mark]:
    """A Monitor reports them. For any other detector, they are the gaps in a sensor's readings."""
    if isinstance(scored.detector, Monitor):
        silent = scored.incidents[scored.incidents["kind"].isin(["frozen", "dead", "outage"])]
        return [Mark(i.first, i.last, f"{i.sensor}: {i.kind}") for i in silent.itertuples()]
    marks = []
    for column in np.unique(np.concatenate(scored.detector.views_.columns)):
        cells = scored.table.iloc[:, column]
        if cells.hasnans:
            read = np.flatnonzero(cells.notna())
            ends = np.concatenate([[-1], read, [len(cells)]])
            after = np.flatnonzero(
                Pace.fit(read if len(read) > 1 else np.arange(2)).is_gap(len(ends), ends)
            )
            after = after[ends[after] - ends[after - 1] > _LEAST_DEAD]
            runs = zip((ends[after - 1] + 1).tolist(), (ends[after] - 1).tolist(), strict=True)
            marks += [Mark(first, last, f"{cells.name}: dead") for first, last in runs]
    return marks


def timeline_of(scored: Scored, axis: Axis) -> Timeline:
    axis, views, last_row = axis.running_forward(), view_names(scored), len(axis.places) - 1
    gaps = axis.longest_gaps(_KNOTS)
    even = np.arange(0, last_row, 1 + last_row // _KNOTS)
    knots = np.unique(np.concatenate([even, gaps - 1, gaps, [last_row]]))
    worst = scored.incidents.head(MOST_MARKS).itertuples()
    incidents = [
        Mark(i.first, i.last, f"{number}. {subject_of(i)}", views.index(str(i.view)))
        for number, i in enumerate(worst, 1)
    ]
    silences = sorted(_silences(scored), key=lambda mark: mark.first - mark.last)
    return Timeline(
        axis.kind,
        axis.title,
        axis.step,
        _states(scored),
        knots.tolist(),
        axis.places[knots].tolist(),
        incidents,
        silences[:MOST_MARKS],
        [Mark(row - 1, row, "no rows") for row in gaps[:MOST_MARKS].tolist()],
        [int(row) for row in scored.starts[1:MOST_MARKS]],
        max(map(len, (scored.incidents, silences, gaps, scored.starts))) <= MOST_MARKS,
    )
