"""A known fault put into the transformer's second year: a week of oil that is too hot."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from commonspace.datasets.dataset import Dataset
from commonspace.datasets.series import TEST
from commonspace.detection.incidents.metrics import TOLERANCE, runs_of
from commonspace.studies.monitor.figures import Scored, when_healthy

_WEEKS = 20
_WEEK_ROWS = 7 * 24
_DEGREES = 40
_OIL = 6  # the column `OT`


def with_hot_weeks(data: Dataset, seed: int) -> Dataset:
    """Add copies of the test part, `hot/0` and so on, each with one hot week at a random time."""
    year = np.flatnonzero(data.parts == TEST)
    starts = np.random.default_rng(seed).integers(len(year) - _WEEK_ROWS + 1, size=_WEEKS)
    copies = data.rows(np.concatenate([np.arange(len(data.X)), np.tile(year, _WEEKS)]))
    for number, start in enumerate(starts):
        first = len(data.X) + number * len(year) + start
        copies.X[first : first + _WEEK_ROWS, _OIL] += _DEGREES
        copies.y[first : first + _WEEK_ROWS] = "1"
    names = np.repeat([f"hot/{number}" for number in range(_WEEKS)], len(year))
    return replace(copies, parts=np.concatenate([data.parts, names]))


def _alerts_on_the_oil(heated: Scored, untouched: Scored) -> list[int]:
    """A method that names no sensor gets credit for every alert that the heat brought about."""
    raised, sensors = heated.findings.raised, heated.findings.sensors
    if sensors is None:
        return [row for row in raised if row not in untouched.findings.raised]
    return [row for row, sensor in zip(raised, sensors, strict=True) if sensor == _OIL]


def by_hot_week(recordings: Sequence[Scored]) -> dict[str, float]:
    """The untouched year comes first. A week is caught by an alert in it, or soon after it."""
    untouched, *copies = recordings
    is_caught = [
        any(first <= row <= last + TOLERANCE for row in _alerts_on_the_oil(heated, untouched))
        for heated in copies
        for first, last in runs_of(heated.is_faulty)
    ]
    return {"hot_weeks": len(is_caught), "hot_weeks_caught": sum(is_caught)} | when_healthy(
        [untouched]
    )
