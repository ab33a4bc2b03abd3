"""Each sensor's range in training, and the gross errors that lie far outside it.

A reading is gross if it lies beyond the range by more than the range's width. Such a reading is a
fault whatever its score, so both detectors apply this rule last.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key, Mask, Vector
from commonspace.core.wild import HUGE, MANY_VALUES, valid_values

# A range of this many interquartile ranges of the distinct readings is heavy-tailed.
_HEAVY_TAIL = 7
# A view can be exempt from the rule if more than this share of its training rows would break it.
_GROSS_ROWS = 0.01


def _fills_its_range(valid: np.ndarray) -> bool:
    """Return whether the readings spread over their range, unlike sparse counts and heavy tails."""
    quarter = len(valid) // 4
    middle = valid[-1 - quarter] - valid[quarter]
    return len(valid) >= MANY_VALUES and bool(valid[-1] - valid[0] < _HEAVY_TAIL * middle)


def _leave_one_out_gross_rows(readings: np.ndarray, valid: np.ndarray) -> list[int]:
    """Return the rows whose reading would be gross if that row had been left out of training."""
    rows = []
    for outermost, next_in, other_end in (-1, -2, 0), (0, 1, -1):
        step = abs(valid[outermost] - valid[next_in])
        if step > abs(valid[next_in] - valid[other_end]):
            found = np.flatnonzero(readings == valid[outermost])
            if len(found) == 1:
                rows.append(int(found[0]))
    return rows


@dataclass(frozen=True)
class Ranges:
    """The lowest and the highest valid training reading of each sensor."""

    low: Annotated[Vector, Key("low")]  # (sensors,)
    high: Annotated[Vector, Key("high")]
    is_exempt: Annotated[Mask, Key("is_exempt")]  # the sensors whose readings are never gross
    # A constant may move by this share of its value, which is the rounding of single precision.
    tolerance: Annotated[float, Key("tolerance")] = 1e-7

    @classmethod
    def fit(cls, values: np.ndarray, views: Sequence[np.ndarray]) -> Self:
        """Fit on readings of shape (rows, sensors). `views` holds each view's sensors."""
        low, high = np.full((2, values.shape[1]), np.nan)
        gross_rows: dict[int, list[int]] = {}
        is_exempt, fills_range = np.zeros((2, len(low)), bool)
        for sensor, readings in enumerate(values.T):
            distinct = np.unique(readings)
            valid = valid_values(distinct[~np.isnan(distinct)])
            if len(valid):
                low[sensor], high[sensor] = valid[0], valid[-1]
            if len(valid) > 1:
                gross_rows[sensor] = _leave_one_out_gross_rows(readings, valid)
                fills_range[sensor] = _fills_its_range(valid)
        for sensors in views:
            rows = {row for sensor in sensors.tolist() for row in gross_rows.get(sensor, [])}
            if len(rows) > max(1, _GROSS_ROWS * len(values)):
                # Exempt the sensors that do not fill their range. With fewer rows than sensors,
                # exempt them all, because some heavy-tailed ones fill their range by chance.
                is_exempt[sensors] = ~fills_range[sensors] | (len(values) < len(sensors))
        return cls(low, high, is_exempt)

    def including(self, other: Ranges) -> Self:
        return replace(self, low=np.fmin(self.low, other.low), high=np.fmax(self.high, other.high))

    def excess(self, values: np.ndarray) -> np.ndarray:
        """Return by how many widths each reading lies outside its range. Above 1, it is gross.

        The result is 0 for an empty cell, and for an exempt sensor.
        """
        rounding = self.tolerance * np.abs(self.high) + 1e-30
        widths = np.where(self.high > self.low, self.high - self.low, rounding)
        outside = np.fmax(np.fmax(values - self.high, self.low - values), 0)
        return np.minimum(outside, HUGE * widths) / np.where(self.is_exempt, np.inf, widths)

    def clipped(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(np.fmin(np.fmax(values, self.low), self.high))

    def without_fill_values(self, values: np.ndarray) -> np.ndarray:
        """Replace the training readings outside the range, which are all fill values, with NaN."""
        return np.where((values < self.low) | (values > self.high), np.nan, values)
