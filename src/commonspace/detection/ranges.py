"""Each sensor's range in training, and the readings that lie grossly outside it.

A reading is gross if it lies beyond the range by more than the range's width. That is a fault
whatever any model says, so both detectors apply this rule last.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key, Mask, Vector

# What loggers write for "no reading": a row of nines, or the limit of a type of number.
_CODE = re.compile(r"-99(\.9+)?|-?9{3,}(\.9+)?|-?3276[78]|65535|-?214748364[78]|4294967295")
_HUGE = 1e20
_OUTER_VALUES = 3  # At each end, this many distinct values may be fill values.
_MANY_VALUES = 20
# A fill value lies this many widths from the other readings. With few distinct values it must be
# much further, since those may be the states of a switch.
_ISOLATED, _ISOLATED_AMONG_FEW = 10, 200
_HEAVY_TAIL = 7  # times the width of the middle half of the distinct readings
_GROSS_ROWS = 0.01  # If more of the normal rows make gross moves, their view is exempt.


def _is_code(value: float) -> bool:
    return abs(value) >= _HUGE or bool(_CODE.fullmatch(f"{value:.10g}"))


def _genuine(distinct: np.ndarray) -> np.ndarray:
    """One sensor's sorted distinct readings, without the fill values at either end.

    A well-known code is a fill value if it would more than double the range. Any other value must
    lie very far out, and may not be 0, which is what a machine at rest reads.
    """
    ends = {*distinct[:_OUTER_VALUES].tolist(), *distinct[-_OUTER_VALUES:].tolist()}
    if codes := [value for value in ends if _is_code(value)]:
        rest = distinct[~np.isin(distinct, codes)]
        if len(rest):
            low, high = rest[0], rest[-1]
            distinct = distinct[(distinct >= 2 * low - high) & (distinct <= 2 * high - low)]
    if (outer := min(_OUTER_VALUES, (len(distinct) - 2) // 2)) < 1:
        return distinct
    low, high = distinct[outer], distinct[-1 - outer]
    factor = _ISOLATED if len(distinct) >= _MANY_VALUES else _ISOLATED_AMONG_FEW
    leaps = np.flatnonzero(np.diff(distinct) > factor * (high - low))
    is_large = np.abs(distinct) > 2 * max(abs(low), abs(high))
    start = max((i + 1 for i in leaps if i < outer and is_large[i]), default=0)
    stop = min((i + 1 for i in leaps if i >= outer and is_large[i + 1]), default=None)
    return distinct[start:stop]


def _is_well_behaved(genuine: np.ndarray) -> bool:
    """Whether the readings fill their range, unlike sparse counts and heavy tails."""
    quarter = len(genuine) // 4
    middle = genuine[-1 - quarter] - genuine[quarter]
    return len(genuine) >= _MANY_VALUES and bool(genuine[-1] - genuine[0] < _HEAVY_TAIL * middle)


def _lone_gross_rows(readings: np.ndarray, genuine: np.ndarray) -> list[int]:
    """The rows whose reading would be gross if that row had been left out of training."""
    rows = []
    for outermost, next_in, other_end in (-1, -2, 0), (0, 1, -1):
        step = abs(genuine[outermost] - genuine[next_in])
        if step > abs(genuine[next_in] - genuine[other_end]):
            found = np.flatnonzero(readings == genuine[outermost])
            if len(found) == 1:
                rows.append(int(found[0]))
    return rows


@dataclass(frozen=True)
class Ranges:
    low: Annotated[Vector, Key("low")]  # (sensors,)
    high: Annotated[Vector, Key("high")]
    is_exempt: Annotated[Mask, Key("is_exempt")]
    # A constant may move by this share of its value, which is the rounding of single precision.
    tolerance: Annotated[float, Key("tolerance")] = 1e-7

    @classmethod
    def fit(cls, values: np.ndarray, views: Sequence[np.ndarray]) -> Self:
        """From readings of shape (rows, sensors), and each view's sensors."""
        low, high = np.full((2, values.shape[1]), np.nan)
        gross_rows: dict[int, list[int]] = {}
        is_exempt, is_well_behaved = np.zeros((2, len(low)), bool)
        for sensor, readings in enumerate(values.T):
            distinct = np.unique(readings)
            genuine = _genuine(distinct[~np.isnan(distinct)])
            if len(genuine):
                low[sensor], high[sensor] = genuine[0], genuine[-1]
            if len(genuine) > 1:
                gross_rows[sensor] = _lone_gross_rows(readings, genuine)
                is_well_behaved[sensor] = _is_well_behaved(genuine)
        for sensors in views:
            rows = {row for sensor in sensors.tolist() for row in gross_rows.get(sensor, [])}
            if len(rows) > max(1, _GROSS_ROWS * len(values)):
                # With fewer rows than sensors, heavy tails look well behaved by chance.
                is_exempt[sensors] = ~is_well_behaved[sensors] | (len(values) < len(sensors))
        return cls(low, high, is_exempt)

    def including(self, other: "Ranges") -> Self:
        return replace(self, low=np.fmin(self.low, other.low), high=np.fmax(self.high, other.high))

    def excess(self, values: np.ndarray) -> np.ndarray:
        """How many widths each reading lies outside its range. Above 1, it is gross.

        It is 0 for an empty cell, and in an exempt view.
        """
        rounding = self.tolerance * np.abs(self.high) + 1e-30
        widths = np.where(self.high > self.low, self.high - self.low, rounding)
        outside = np.fmax(np.fmax(values - self.high, self.low - values), 0)
        return np.minimum(outside, _HUGE * widths) / np.where(self.is_exempt, np.inf, widths)

    def clipped(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(np.fmin(np.fmax(values, self.low), self.high))

    def without_fill_values(self, values: np.ndarray) -> np.ndarray:
        """Training readings with NaN for the fill values, which are all that lie outside."""
        return np.where((values < self.low) | (values > self.high), np.nan, values)
