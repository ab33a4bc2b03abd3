"""Estimate the value that each sensor should have had.

The estimate is the conditional mean given the row's other readings, plus the sensor's average
offset from that mean in recent rows. Faulty readings are left out of both parts, so that the
expected value does not follow a fault.
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key
from commonspace.detection.history import History
from commonspace.detection.precision import Precision, robust_weights


@dataclass(frozen=True)
class Expectation:
    """A Gaussian model of one row's scaled sensors, which predicts each from the others."""

    relations: Annotated[Precision, Key("relations")]  # between the scaled sensors of one row
    span: Annotated[float, Key("span")] = 256.0  # rows, over which the offset is averaged

    @classmethod
    def fit(cls, scaled: np.ndarray) -> Self:
        rows = np.nan_to_num(History().held("scaled", scaled)[:, 1:].T)
        return cls(Precision.fit(rows, robust_weights(rows), least_ridge=0.001))

    def __call__(
        self, scaled: np.ndarray, is_suspect: np.ndarray, is_off: np.ndarray, history: History
    ) -> np.ndarray:
        """Return the expected values, scaled, with the shape (sensors, rows).

        Cells in `is_suspect` are not used to predict other sensors. Cells in `is_off` do not update
        their sensor's offset.
        """
        implied = self.relations.score(np.where(is_suspect, np.nan, scaled).T).conditional_means.T
        offsets = np.where(is_off, np.nan, scaled - implied)
        return np.asarray(implied + history.moving_level("offsets", offsets, self.span))
