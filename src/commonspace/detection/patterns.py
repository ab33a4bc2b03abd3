"""Rows that lack readings are compared with normal rows that are made to lack about the same.

A pattern names the absent columns if there are few, or else the absent views if those are few. Of
any other gaps it keeps only the rough number.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Integers, Key

_MOST_UNITS = 8

Pattern = tuple[int, int]
"""One bit for each unit that is absent, and the number of other gaps."""

COMPLETE = (0, 0)


@dataclass(frozen=True)
class Patterns:
    units: Annotated[list[Integers], Key("units")]  # the groups of columns that a pattern names
    growth: Annotated[float, Key("growth")] = 1.5  # between the numbers of gaps that are told apart
    most_rows: Annotated[int, Key("most_rows")] = 2000
    least_rows: Annotated[int, Key("least_rows")] = 100

    @classmethod
    def of(cls, n_sensors: int, views: Sequence[np.ndarray]) -> Self:
        if n_sensors <= _MOST_UNITS:
            return cls(list(np.arange(n_sensors)[:, None]))
        return cls(list(views) if len(views) <= _MOST_UNITS else [])

    def _absent(self, bits: int, n_sensors: int) -> np.ndarray:
        absent = np.zeros(n_sensors, bool)
        for number, unit in enumerate(self.units):
            absent[unit] |= bool(bits >> number & 1)
        return absent

    def _rounded(self, counts: np.ndarray) -> np.ndarray:
        steps = np.round(np.log(np.maximum(counts, 1)) / np.log(self.growth))
        return np.where(counts > 0, np.round(self.growth**steps), 0).astype(int)

    def group(self, missing: np.ndarray) -> dict[Pattern, np.ndarray]:
        """The rows of each pattern."""
        if not missing.any():
            return {COMPLETE: np.arange(len(missing))}
        bits = np.zeros(len(missing), int)
        groups: dict[Pattern, np.ndarray] = {}
        for number, unit in enumerate(self.units):
            bits += missing[:, unit].all(axis=1) << number
        for own in np.unique(bits).tolist():
            rows, others = np.flatnonzero(bits == own), ~self._absent(own, missing.shape[1])
            gaps, width = missing[rows][:, others].sum(axis=1), others.sum()
            # Near either end, one reading more or less matters.
            levels = np.where(
                2 * gaps <= width, self._rounded(gaps), width - self._rounded(width - gaps)
            )
            groups |= {(own, level): rows[levels == level] for level in np.unique(levels).tolist()}
        return groups

    def imitate(self, pattern: Pattern, missing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The training rows that can be given the pattern, and which cells they then lack.

        A row's own gaps count towards it. If too few rows have no more than that, the closest do.
        """
        absent = self._absent(pattern[0], missing.shape[1])
        gaps = missing[:, ~absent].sum(axis=1)
        usable = np.flatnonzero(gaps < np.count_nonzero(~absent))
        excess = np.maximum(gaps[usable] - pattern[1], 0)
        count = np.clip(np.count_nonzero(excess == 0), self.least_rows, self.most_rows)
        rows = usable[np.argsort(excess, kind="stable")[:count]]
        hidden = missing[rows] | absent
        if pattern[1]:
            # NumPy promises that this generator's numbers never change.
            ranks = (
                np.random.RandomState(0).random_sample(hidden.shape) - missing[rows] + 3 * absent
            )
            np.put_along_axis(hidden, np.argsort(ranks, axis=1)[:, : pattern[1]], True, axis=1)
        return rows, hidden
