"""Patterns of empty cells, by which rows are grouped for calibration.

Empty cells change the distribution of a row's terms. So a row is compared with training rows from
which about the same cells have been removed.

A pattern records which units are entirely absent. The units are the sensors if there are few, or
else the views if there are few of those. Of any other empty cells it records only the rounded
number, which limits how many calibrations are needed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Integers, Key

_MAX_UNITS = 8

Pattern = tuple[int, int]
"""One bit for each unit that is absent, and the rounded number of other empty cells."""

COMPLETE = (0, 0)


@dataclass(frozen=True)
class Patterns:
    units: Annotated[list[Integers], Key("units")]  # the groups of columns that a pattern names
    # Numbers of empty cells are rounded to powers of this factor.
    growth: Annotated[float, Key("growth")] = 1.5
    # Each pattern is calibrated on between `min_rows` and `max_rows` training rows, if available.
    max_rows: Annotated[int, Key("most_rows")] = 2000
    min_rows: Annotated[int, Key("least_rows")] = 100

    @classmethod
    def of(cls, n_sensors: int, views: Sequence[np.ndarray]) -> Self:
        if n_sensors <= _MAX_UNITS:
            return cls(list(np.arange(n_sensors)[:, None]))
        return cls(list(views) if len(views) <= _MAX_UNITS else [])

    def _absent(self, bits: int, n_sensors: int) -> np.ndarray:
        absent = np.zeros(n_sensors, bool)
        for number, unit in enumerate(self.units):
            absent[unit] |= bool(bits >> number & 1)
        return absent

    def _rounded(self, counts: np.ndarray) -> np.ndarray:
        steps = np.round(np.log(np.maximum(counts, 1)) / np.log(self.growth))
        return np.where(counts > 0, np.round(self.growth**steps), 0).astype(int)

    def group(self, missing: np.ndarray) -> dict[Pattern, np.ndarray]:
        """Return the indices of the rows that have each pattern."""
        if not missing.any():
            return {COMPLETE: np.arange(len(missing))}
        bits = np.zeros(len(missing), int)
        groups: dict[Pattern, np.ndarray] = {}
        for number, unit in enumerate(self.units):
            bits += missing[:, unit].all(axis=1) << number
        for absent_bits in np.unique(bits).tolist():
            rows, others = (
                np.flatnonzero(bits == absent_bits),
                ~self._absent(absent_bits, missing.shape[1]),
            )
            n_empty, width = missing[rows][:, others].sum(axis=1), others.sum()
            # Round the number of empty cells or that of present cells, whichever is smaller. One
            # reading more or less matters most when nearly all or nearly none are present.
            levels = np.where(
                2 * n_empty <= width, self._rounded(n_empty), width - self._rounded(width - n_empty)
            )
            groups |= {
                (absent_bits, level): rows[levels == level] for level in np.unique(levels).tolist()
            }
        return groups

    def mask_like(self, pattern: Pattern, missing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Choose training rows to calibrate a pattern, and return them with the cells to hide.

        Cells that are already empty count towards the pattern. Rows with no more empty cells than
        the pattern are preferred, and if those are too few, the rows with the fewest are added.
        """
        absent = self._absent(pattern[0], missing.shape[1])
        n_empty = missing[:, ~absent].sum(axis=1)
        usable = np.flatnonzero(n_empty < np.count_nonzero(~absent))
        excess = np.maximum(n_empty[usable] - pattern[1], 0)
        count = np.clip(np.count_nonzero(excess == 0), self.min_rows, self.max_rows)
        rows = usable[np.argsort(excess, kind="stable")[:count]]
        hidden = missing[rows] | absent
        if pattern[1]:
            # Hide cells that are already empty first, and then random ones outside the absent
            # units. NumPy guarantees the stream of `RandomState`, so a saved model keeps its
            # scores.
            ranks = (
                np.random.RandomState(0).random_sample(hidden.shape) - missing[rows] + 3 * absent
            )
            np.put_along_axis(hidden, np.argsort(ranks, axis=1)[:, : pattern[1]], True, axis=1)
        return rows, hidden
