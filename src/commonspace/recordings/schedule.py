"""Putting sensors that are read at times of their own into rows. Times are in seconds.

The sensor with most readings leads: there is a row at each of its times. Where it is silent, the
next sensor leads. A row never depends on a later reading, so a pipe gives the rows of a file.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from commonspace.detection.timing import usual_step
from commonspace.recordings.alignment import HELD_STEPS, latest_readings

_LEAST_READINGS = 10
_NEARLY_ALL = 0.95


@dataclass(frozen=True)
class Readings:
    """One sensor's, in time order."""

    times: np.ndarray
    values: np.ndarray  # numbers, or text as objects
    rows: np.ndarray  # their positions in the long table


@dataclass(frozen=True)
class Schedule:
    step: float  # between the rows
    holds: dict[str, float]  # for how long each sensor's reading stands; the leading sensor first

    @classmethod
    def fit(cls, sensors: Mapping[str, Readings]) -> Self:
        names = sorted(sensors, key=lambda name: -len(sensors[name].times))
        step = usual_step(sensors[names[0]].times) or 0.0
        return cls(step, {name: _hold(sensors[name], step) for name in names})

    @property
    def on_change(self) -> list[str]:
        """The sensors that keep their last reading."""
        return [name for name, hold in self.holds.items() if hold == np.inf]

    def row_times(self, sensors: Mapping[str, Readings]) -> tuple[np.ndarray, np.ndarray]:
        """Return the time of each row, and the position in the long table of a reading with it."""
        times, rows = np.empty(0), np.empty(0, int)
        for readings in (sensors[name] for name in self.holds if name in sensors):
            is_new = latest_readings(times, readings.times, HELD_STEPS * self.step) < 0
            if is_new.any():
                joined = np.r_[times, readings.times[is_new]]
                times, first = np.unique(joined, return_index=True)
                rows = np.r_[rows, readings.rows[is_new]][first]
        return times, rows

    def values_at(self, times: np.ndarray, name: str, readings: Readings | None) -> np.ndarray:
        """Return the sensor's reading that stands at each time, or NaN."""
        if readings is None:
            return np.full(len(times), np.nan)
        latest = latest_readings(readings.times, times, self.holds[name])
        return np.where(latest < 0, np.nan, readings.values[latest])


def _hold(readings: Readings, row_step: float) -> float:
    """A sensor that is polled goes missing when its readings stop. Any other is logged on change.

    A polled one has even steps. It is about as fast as the rows, or sometimes repeats a value.
    """
    step = usual_step(readings.times)
    if step is None or len(readings.times) < _LEAST_READINGS:
        return np.inf
    is_even = np.quantile(np.diff(readings.times), _NEARLY_ALL) <= HELD_STEPS * step
    repeats = (readings.values[1:] == readings.values[:-1]).any()
    return HELD_STEPS * step if is_even and (repeats or step <= HELD_STEPS * row_step) else np.inf
