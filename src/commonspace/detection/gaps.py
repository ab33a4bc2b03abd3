"""Filling single empty cells from the training rows that are most alike."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.rows import Scaler, chunks
from commonspace.core.stored import Key, Matrix

_DONORS = 500
_NEIGHBOURS = 3


@dataclass(frozen=True)
class GapFiller:
    """Some of one view's training rows. Their own gaps hold the column's median."""

    donors: Annotated[Matrix, Key("donors")]
    neighbours: Annotated[int, Key("neighbours")] = _NEIGHBOURS

    @classmethod
    def fit(cls, rows: np.ndarray, empty: np.ndarray) -> Self:
        """Every column of `rows` has a value somewhere. `empty` marks the cells without."""
        complete = np.flatnonzero(~empty.any(axis=1)) if empty.any() else np.arange(len(rows))
        pool = complete if 2 * len(complete) >= len(rows) else np.arange(len(rows))
        donors = rows[pool[np.linspace(0, len(pool) - 1, min(_DONORS, len(pool))).astype(int)]]
        for column in np.flatnonzero(np.isnan(donors).any(axis=0)):
            donors[np.isnan(donors[:, column]), column] = np.nanmedian(rows[:, column])
        return cls(donors)

    def __call__(self, rows: np.ndarray, present: np.ndarray) -> np.ndarray:
        """`rows` with no gaps in those that are `present`; a copy, if there were any."""
        empty = np.isnan(rows)
        if not empty.any() or not len(holed := np.flatnonzero(empty.any(axis=1) & present)):
            return rows
        scaler = Scaler.fit(self.donors)
        donors, filled = scaler(self.donors), rows.copy()
        squares, k = donors.T**2, min(self.neighbours, len(donors))
        for part in chunks(len(holed), len(donors)):
            index = holed[part]
            # Squared distances over the cells that a row has, less a constant for that row.
            distances = ~empty[index] @ squares - 2 * np.nan_to_num(scaler(rows[index])) @ donors.T
            nearest = np.argpartition(distances, k - 1, axis=1)[:, :k]
            guess = np.median(self.donors[nearest], axis=1)
            filled[index] = np.where(empty[index], guess, rows[index])
        return filled
