"""Each sensor's usual course over the day or the week, where that explains most of it."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key, Vector
from commonspace.detection.series.regression import folds

_DAY = 86_400
_SHORTEST_SLOT = 300  # seconds
_LEAST_PERIODS = {_DAY: 7, 7 * _DAY: 4}  # that the training must span
_MOST_UNEXPLAINED = 0.25  # of the held-out variance
_ODD = 3  # times the median day's root mean square error
_BETTER = 0.8  # The week must leave at most this share of what the day leaves.


@dataclass(frozen=True)
class Profile:
    """One sensor's mean in each slot of a period."""

    sensor: Annotated[int, Key("sensor")]
    period: Annotated[int, Key("period")]  # in seconds
    times: Annotated[Vector, Key("times")]  # each slot's mean time within the period
    means: Annotated[Vector, Key("means")]

    @classmethod
    def fit(cls, sensor: int, period: int, slot: float, seconds: np.ndarray, y: np.ndarray) -> Self:
        within, y = seconds[~np.isnan(y)] % period, y[~np.isnan(y)]
        slots = (within // slot).astype(int)
        counts = np.bincount(slots)
        times, means = (
            np.bincount(slots, of)[counts > 0] / counts[counts > 0] for of in (within, y)
        )
        return cls(sensor, period, times, means)

    def __call__(self, seconds: np.ndarray) -> np.ndarray:
        """Return the usual value at each time, which is NaN without a date."""
        if not len(self.times):
            return np.full(len(seconds), np.nan)
        return np.interp(seconds, self.times, self.means, period=self.period)


def fit_profiles(
    values: np.ndarray, seconds: np.ndarray, step: float | None
) -> tuple[list[Profile], np.ndarray]:
    """Return the profiles that help on held-out rows, and the values less their held-out course."""
    if step is None or step > _DAY or np.isnan(seconds).any():
        return [], values
    periods = [p for p, least in _LEAST_PERIODS.items() if step < p <= len(seconds) * step / least]
    profiles, rest, slot = [], values.copy(), max(step, _SHORTEST_SLOT)
    for sensor, y in enumerate(values if periods else ()):
        best, limit = (
            None,
            _MOST_UNEXPLAINED * _mean_square(y - np.nansum(y) / np.isfinite(y).sum()),
        )
        for period in periods:
            errors = y.copy()
            for fold in folds(len(y)):
                others = np.delete(seconds, fold), np.delete(y, fold)
                errors[fold] -= Profile.fit(sensor, period, slot, *others)(seconds[fold])
            # An exact schedule would leave only rounding errors to judge by.
            if 1e-6 * limit < (error := _mean_square(errors)) < limit:
                best, limit, rest[sensor] = period, _BETTER * error, errors
        if best:
            profiles.append(Profile.fit(sensor, best, slot, seconds, y))
            rest[sensor] = _with_odd_days_tamed(rest[sensor], seconds)
    return profiles, rest


def _with_odd_days_tamed(errors: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Scale down the errors of days such as holidays, or one would make every odd day normal."""
    days = np.unique(seconds // _DAY, return_inverse=True)[1]
    counts = np.bincount(days, ~np.isnan(errors))
    sizes = np.sqrt(np.bincount(days, np.nan_to_num(errors) ** 2) / counts.clip(1))
    limit = _ODD * np.median(sizes[counts > 0])
    return errors * (limit / np.maximum(sizes, limit))[days] if limit else errors


def _mean_square(values: np.ndarray) -> float:
    return float(np.nansum(values**2) / max(1, np.isfinite(values).sum()))
