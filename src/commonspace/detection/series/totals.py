"""Find running totals, such as a meter's, and replace them with their increments."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Integers, Key, Mask, Vector
from commonspace.detection.history import History

_LEAST_ADVANCES = 10  # Fewer steps may all go one way by chance.
_ADVANCES_PER_RESET = 50  # Each step backwards calls for this many more steps forwards.
_LEAST_STEP = 0.01  # of the usual time step. A shorter step gives no reliable increment.
_PRECISION = 1e-10  # Increments are rounded to this share of the total's largest value.
# A counter that resets more often has shown its whole cycle, and is treated as an ordinary sensor.
_MOST_RESETS = 2


@dataclass(frozen=True)
class Totals:
    """The sensors that are running totals. Each field has one entry for each of them."""

    sensors: Annotated[Integers, Key("sensors")]
    directions: Annotated[Vector, Key("directions")]  # 1 for counting up, and -1 for down
    may_reset: Annotated[Mask, Key("may_reset")]  # whether training showed it going back
    # Increments are rounded to these, so that floating-point errors do not look like variation.
    resolutions: Annotated[Vector, Key("resolutions")]

    @classmethod
    def fit(cls, readings: np.ndarray, elapsed: np.ndarray) -> Self:
        """Find the sensors that nearly always move one way.

        `readings` has the shape (sensors, rows), and `elapsed` comes from `Pace.elapsed`.
        """
        steps = np.diff(History().held("readings", readings), axis=1)[:, elapsed > 0]
        rises, falls = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
        advances, resets = np.maximum(rises, falls), np.minimum(rises, falls)
        is_total = advances >= _LEAST_ADVANCES + _ADVANCES_PER_RESET * resets
        sensors = np.flatnonzero(is_total & (resets <= _MOST_RESETS))
        resolutions = _PRECISION * np.nanmax(np.abs(readings[sensors]), axis=1)
        return cls(sensors, np.sign(rises - falls)[sensors] * 1.0, resets[sensors] > 0, resolutions)

    def __call__(
        self,
        readings: np.ndarray,
        elapsed: np.ndarray,
        history: History,
        is_unknown: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return the readings, with each total replaced by its increment per usual time step.

        The increment is NaN across a gap, where almost no time has passed, and where `is_unknown`
        is true. It is also NaN at a reset, if that sensor had resets in training.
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
        is_left_out = (gaps > 0) | (steps < _LEAST_STEP) | is_reset
        if is_unknown is not None:
            is_left_out |= is_unknown[self.sensors]
        rates, resolutions = (
            changes / np.where(is_left_out, np.nan, steps),
            self.resolutions[:, None],
        )
        increments = readings.copy()
        increments[self.sensors] = np.round(rates / resolutions) * resolutions
        return increments

    def restored(
        self,
        increments: np.ndarray,
        readings: np.ndarray,
        elapsed: np.ndarray,
        is_off: np.ndarray,
        history: History,
    ) -> np.ndarray:
        """Turn expected increments back into totals, counting on from the last healthy reading."""
        if not len(self.sensors):
            return increments
        sums = history.running_sum("expected", increments[self.sensors] * elapsed)
        offsets = np.where(is_off[self.sensors], np.nan, readings[self.sensors] - sums)
        expected = increments.copy()
        latest = history.held("last sound reading", offsets)
        expected[self.sensors] = sums + np.where(elapsed > 0, latest[:, :-1], latest[:, 1:])
        return expected
