"""Small lasting shifts of one sensor, which no single row shows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Integers, Key, Vector
from commonspace.detection.series.accumulation import CHANCE, rises

_BLOCK = 50  # rows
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

    def p_value(self, peak: float) -> float:
        """The sums' chance of reaching `peak` in training's length, after Siegmund (1985)."""
        tries = 2 * len(self.columns) * self.n_rows
        k = self.allowance
        return min(1.0, tries * 2 * k**2 * math.exp(-2 * k * (peak + 1.166)))

    def __call__(self, deviations: np.ndarray) -> Iterator[tuple[int, int, int, float]]:
        """The first row, the last, the column and the p-value of each shift."""
        allowance = self.allowance + 1 / math.sqrt(self.n_rows)  # Training's mean is unsure too.
        for column, scale in zip(self.columns.tolist(), self.scales, strict=True):
            values = np.nan_to_num(deviations[:, column]).clip(-self.most, self.most) / scale
            for steps in values - allowance, -values - allowance:
                totals = np.cumsum(steps, dtype=float)
                height = np.max(totals - np.minimum.accumulate(totals).clip(max=0))
                if self.p_value(height) > CHANCE:  # Most sensors need no closer look.
                    continue
                for first, last, peak in rises(steps, fall=-2 * math.log(CHANCE) / self.allowance):
                    if self.p_value(peak) <= CHANCE:
                        yield first, last, column, self.p_value(peak)
