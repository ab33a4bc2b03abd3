"""Detect stays: readings that remain outside the training range, but too close to it to be gross.

A cumulative sum (CUSUM) rises with each row outside the range, faster if the row is further out,
and falls with each row inside. Its limit depends on how far each half of the training left the
range of the other half. A sensor that wanders therefore gets a higher limit than a steady one.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key, Vector
from commonspace.detection.history import History
from commonspace.detection.ranges import Ranges
from commonspace.detection.series.regression import folds

_LEAST_UNIT = 0.1  # widths of the range
_FACTOR, _MARGIN = 3, 64  # The limit is _FACTOR times the usual sum, plus _MARGIN.
_CEILING = 1.5  # The sum is capped at this multiple of the limit, so it falls soon after a stay.


def _correlation_times(values: np.ndarray) -> np.ndarray:
    """Estimate each sensor's autocorrelation time in rows, capped at a tenth of the rows."""
    steps = np.nansum(np.diff(values, axis=1) ** 2, axis=1)
    offsets = np.ma.masked_invalid(values).anom(axis=1).filled(0)
    times = 2 * np.sum(offsets**2, axis=1) / np.where(steps > 0, steps, np.inf)
    return np.asarray(np.minimum(times, values.shape[1] / 10))


@dataclass(frozen=True)
class Stays:
    """A two-sided CUSUM for each sensor. Both fields have the shape (sensors,)."""

    units: Annotated[Vector, Key("units")]  # A row this many widths outside counts twice.
    limits: Annotated[Vector, Key("limits")]  # A sum above its limit is evidence of a fault.

    @classmethod
    def fit(cls, values: np.ndarray, ranges: Ranges) -> Self:
        """Fit on training values of shape (sensors, rows)."""
        excess, widths = np.zeros(values.shape), ranges.high - ranges.low
        for fold in folds(values.shape[1], count=2):
            rest = np.delete(values, fold, axis=1)
            low = np.fmin.reduce(rest, axis=1, keepdims=True, initial=np.nan)
            high = np.fmax.reduce(rest, axis=1, keepdims=True, initial=np.nan)
            outside = np.fmax(np.fmax(values[:, fold] - high, low - values[:, fold]), 0)
            excess[:, fold] = outside / np.where(widths > 0, widths, 1)[:, None]
        is_above = values > (ranges.low + widths / 2)[:, None]
        unlimited = cls(excess.max(axis=1) + _LEAST_UNIT, np.full(len(values), np.inf))
        highest = unlimited._sums(excess, is_above, History())[0].max(axis=1)
        # A slow sensor that leaves its range by chance stays out for about its correlation time.
        usual = highest + _correlation_times(values)
        return replace(unlimited, limits=_FACTOR * usual + _MARGIN)

    def _sums(
        self, excess: np.ndarray, is_above: np.ndarray, history: History
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the CUSUM for the side on which each reading lies, and the rows since it was 0."""
        # A gross reading adds only 1, because it raises an incident anyway. If it filled the sum,
        # the next small excess would count as a stay.
        steps = np.where(excess > 0, 1 + (excess <= 1) * excess / self.units[:, None], -1)
        ceilings = _CEILING * self.limits
        above = history.cusum("above", np.where(is_above, steps, -1), ceilings)
        below = history.cusum("below", np.where(is_above, -1, steps), ceilings)
        return np.where(is_above, above[0], below[0]), np.where(is_above, above[1], below[1])

    def __call__(self, excess: np.ndarray, is_above: np.ndarray, history: History) -> np.ndarray:
        """Return for how many rows each cell's stay has lasted, or 0 until it passes the limit."""
        sums, ages = self._sums(excess, is_above, history)
        return np.asarray(ages * ((sums > self.limits[:, None]) & (excess > 0)))
