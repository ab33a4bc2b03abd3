"""Angles in degrees, for which 359 is next to 0."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Integers, Key, Mask, Vector
from commonspace.detection.history import History

_NARROW = 120  # An angle that stays within this of its mean has a normal range.


def wrapped(degrees: np.ndarray) -> np.ndarray:
    """Return the same directions between -180 and 180."""
    return (degrees + 180) % 360 - 180


@dataclass(frozen=True)
class Angles:
    """An angle is judged by its distance from its mean or, if it goes all round, by its turns."""

    sensors: Annotated[Integers, Key("sensors")]
    means: Annotated[Vector, Key("means")]
    goes_round: Annotated[Mask, Key("goes_round")]

    @classmethod
    def fit(cls, sensors: np.ndarray, values: np.ndarray) -> Self:
        degrees = values[sensors]
        means = np.angle(np.nansum(np.exp(1j * np.radians(degrees)), axis=1), deg=True)
        return cls(
            sensors, means, (np.abs(wrapped(degrees - means[:, None])) > _NARROW).any(axis=1)
        )

    def __call__(self, values: np.ndarray, elapsed: np.ndarray, history: History) -> np.ndarray:
        """Return the values (sensors, rows) with each angle replaced by what it is judged by."""
        if not len(self.sensors):
            return values
        degrees, result = values[self.sensors], values.copy()
        before = np.where(elapsed > 0, history.held("angles", degrees)[:, :-1], np.nan)
        origins = np.where(self.goes_round[:, None], before, self.means[:, None])
        result[self.sensors] = wrapped(degrees - origins).round(9)
        return result
