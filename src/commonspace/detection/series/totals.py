"""Running totals, such as a meter's, which are judged by their increments."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Integers, Key, Mask, Vector
from commonspace.detection.history import History

_LEAST_ADVANCES = 10  # Fewer steps may all go one way by chance.
_ADVANCES_PER_RESET = 50
_MOST_RESETS = 2  # A counter that resets more often has shown its whole cycle, and is a sensor.


@dataclass(frozen=True)
class Totals:
    sensors: Annotated[Integers, Key("sensors")]
    directions: Annotated[Vector, Key("directions")]  # 1 for counting up, and -1 for down
    may_reset: Annotated[Mask, Key("may_reset")]  # whether training showed it going back

    @classmethod
    def fit(cls, readings: np.ndarray, elapsed: np.ndarray) -> Self:
        """From readings of shape (sensors, rows), and `Pace.elapsed`."""
        steps = np.diff(History().held("readings", readings), axis=1)[:, elapsed > 0]
        rises, falls = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
        advances, resets = np.maximum(rises, falls), np.minimum(rises, falls)
        is_total = advances >= _LEAST_ADVANCES + _ADVANCES_PER_RESET * resets
        sensors = np.flatnonzero(is_total & (resets <= _MOST_RESETS))
        return cls(sensors, np.sign(rises - falls)[sensors] * 1.0, resets[sensors] > 0)

    def __call__(self, readings: np.ndarray, elapsed: np.ndarray, history: History) -> np.ndarray:
        """The readings, with each total's increment for one usual step in its place.

        The increment is unknown across a gap, and at a reset such as training showed.
        """
        if not len(self.sensors):
            return readings
        totals = readings[self.sensors]
        clocks = history.running_sum("clocks", np.array([elapsed, elapsed == 0]))
        steps, gaps = (
            clock - history.held(name, np.where(np.isnan(totals), np.nan, clock))[:, :-1]
            for name, clock in zip(("steps", "gaps"), clocks, strict=True)
        )
        changes = totals - history.held("totals", totals)[:, :-1]
        is_reset = self.may_reset[:, None] & (self.directions[:, None] * changes < 0)
        increments = readings.copy()
        increments[self.sensors] = changes / np.where((gaps > 0) | is_reset, np.nan, steps)
        return increments

    def restored(
        self,
        increments: np.ndarray,
        readings: np.ndarray,
        elapsed: np.ndarray,
        is_off: np.ndarray,
        history: History,
    ) -> np.ndarray:
        """Undo `__call__` for expected values: a total goes on from its last sound reading."""
        if not len(self.sensors):
            return increments
        sums = history.running_sum("expected", increments[self.sensors] * elapsed)
        offsets = np.where(is_off[self.sensors], np.nan, readings[self.sensors] - sums)
        expected = increments.copy()
        latest = history.held("last sound reading", offsets)
        expected[self.sensors] = sums + np.where(elapsed > 0, latest[:, :-1], latest[:, 1:])
        return expected
