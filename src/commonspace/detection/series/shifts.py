"""Small lasting shifts of one sensor, which no single row shows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Integers, Key, Vector
from commonspace.detection.series.accumulation import CHANCE, rises

_BLOCK = 50  # rows
_FALL = 30.0  # of a sum from its peak, which ends a shift
_LEAST_BLOCKS = 16
_STEADY = 1.5  # times the spread that the blocks' means would have by chance


@dataclass(frozen=True)
class Shifts:
    """A CUSUM in each direction, on the deviations of each sensor that was steady in training."""

    columns: Annotated[Integers, Key("columns")]
    scales: Annotated[Vector, Key("scales")]  # the deviation of a long mean, times its root length
    n_rows: Annotated[int, Key("n_rows")]  # in training
    allowance: Annotated[float, Key("allowance")] = 0.3  # half of the shift that is found soonest
    most: Annotated[float, Key("most")] = 3.0  # deviations is all that a row can count

    @classmethod
    def fit(cls, deviations: np.ndarray, unsteady: np.ndarray) -> Self:
        n_blocks, width = len(deviations) // _BLOCK, deviations.shape[1]
        if n_blocks < _LEAST_BLOCKS:
            return cls(np.empty(0, int), np.empty(0), len(deviations))
        blocks = np.nan_to_num(deviations[: n_blocks * _BLOCK]).clip(-cls.most, cls.most)
        means = blocks.reshape(n_blocks, _BLOCK, width).mean(axis=1)
        scales = np.sqrt(_BLOCK * np.mean(means**2, axis=0))
        columns = np.setdiff1d(np.flatnonzero(scales < _STEADY), unsteady)
        scales *= 1 - 1 / math.sqrt(2 * n_blocks)  # less one standard error
        return cls(columns, np.maximum(scales[columns], 1), len(deviations))

    def __call__(self, deviations: np.ndarray) -> Iterator[tuple[int, int, int, float]]:
        """The first row, the last, the column and the p-value of each shift.

        That is the chance of as high a sum in training's length, by Siegmund's approximation.
        """
        k, n_sums = self.allowance, 2 * len(self.columns)
        expected_peaks = n_sums * self.n_rows * 2 * k**2 * math.exp(-2 * k * 1.166)
        allowance = k + 1 / math.sqrt(self.n_rows)  # Training's mean is unsure too.
        for column, scale in zip(self.columns.tolist(), self.scales, strict=True):
            threshold = math.log(expected_peaks / CHANCE) / (2 * k)
            values = np.nan_to_num(deviations[:, column]).clip(-self.most, self.most) / scale
            for steps in values - allowance, -values - allowance:
                for first, last, peak in rises(steps, _FALL, threshold):
                    yield first, last, column, expected_peaks * math.exp(-2 * k * peak)
