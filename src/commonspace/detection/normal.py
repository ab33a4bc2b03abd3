"""What the training rows show of each sensor: its range, and how well it can be predicted."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.signal import fftconvolve

from commonspace.detection.ranges import Ranges
from commonspace.detection.sample import Sample

COVERAGE = 0.99
"""The share of normal readings that lie within the margin around their expected values."""

_MARGIN_IN_DEVIATIONS = 2.576  # for Gaussian errors
_EXTREME_DEVIATIONS = 20
# Switches and heavy tails make large errors in healthy data. So an extreme error is also three
# times as large as the third largest in training.
_SEEN_TIMES, _BEYOND_SEEN = 3, 3
_ROUNDING = 1e-7  # of a reading, in single precision


@dataclass(frozen=True)
class Normal:
    """Each array has a value for every sensor."""

    low: np.ndarray  # the range in training; NaN for a running total, which is meant to leave it
    high: np.ndarray
    margins: np.ndarray
    limits: np.ndarray  # A reading that is further than this from its expected value is extreme.
    series: Sample | None  # a Monitor's training rows

    @classmethod
    def of(cls, errors: np.ndarray, ranges: Ranges, series: Sample | None = None) -> Self:
        """From the training rows' differences from their expected values, (rows, sensors)."""
        sizes = np.sort(np.abs(errors), axis=0)  # Empty cells come last.
        last = np.count_nonzero(~np.isnan(sizes), axis=0) - 1
        places = np.array([np.ceil(COVERAGE * last), last + 1 - _SEEN_TIMES]).clip(0).astype(int)
        margins, seen = np.take_along_axis(sizes, places, axis=0)
        margins = np.fmax(margins, _ROUNDING * np.abs(ranges.high) + 1e-30)
        least = _EXTREME_DEVIATIONS * margins / _MARGIN_IN_DEVIATIONS
        limits = np.where(ranges.is_exempt, np.inf, np.fmax(least, _BEYOND_SEEN * seen))
        return cls(ranges.low.copy(), ranges.high.copy(), margins, limits, series)

    @property
    def deviations(self) -> np.ndarray:
        """A robust standard deviation of the errors."""
        return self.margins / _MARGIN_IN_DEVIATIONS

    def nearest_stretch(self, sensor: int, readings: np.ndarray) -> np.ndarray | None:
        """The training stretch with the least squared distance from some consecutive readings.

        It is shorter than they are if they are longer than half of the training.
        """
        low, high = self.low[sensor], self.high[sensor]
        if self.series is None or np.isnan(low):
            return None
        training = self.series.table[np.argsort(self.series.positions), sensor]
        training[(training < low) | (training > high)] = np.nan  # These are fill values.
        readings = readings[: len(training) // 2]
        centre = (low + high) / 2
        weights, query = ~np.isnan(readings), np.nan_to_num(readings.clip(low, high) - centre)
        values = np.nan_to_num(training - centre)
        # The sum of the readings' squares is the same for every stretch, and is left out.
        distances = fftconvolve(values**2, weights[::-1], "valid")
        distances -= 2 * fftconvolve(values, query[::-1], "valid")
        start = int(distances.argmin())
        return np.asarray(training[start : start + len(readings)])
