"""The constant offsets by which the units of a fleet differ, as in a random-effects model."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.stored import Key, Matrix, Vector
from commonspace.detection.history import History

_MOST_ROWS = 500
_LEAST_RATIO = 0.1  # Offsets whose variance is below this share of that within a unit are ignored.


@dataclass(frozen=True)
class Offsets:
    """A known unit has its offsets from training. A new one learns them from its first rows."""

    known: Annotated[Matrix, Key("known")]  # (sensors, units)
    centres: Annotated[Vector, Key("centres")]  # the fleet's means
    # The variance within a unit over that between units. A new unit's offset is the sum of its
    # departures over their number plus this. It is infinite for a sensor that has no offsets.
    prior_rows: Annotated[Vector, Key("prior_rows")]
    n_rows: Annotated[int, Key("n_rows")]  # After this many readings, a new unit's offset is fixed.

    @classmethod
    def fit(cls, values: np.ndarray, units: np.ndarray, n_units: int) -> tuple[Self, np.ndarray]:
        """Return the offsets, and those of the training rows as if each unit were new."""
        codes, is_read = units.astype(int), ~np.isnan(values)
        counts = np.array([np.bincount(codes, row, n_units) for row in is_read])
        sums = np.array([np.bincount(codes, row, n_units) for row in np.nan_to_num(values)])
        totals = counts.sum(axis=1).clip(1)
        centres = sums.sum(axis=1) / totals
        departures = sums - counts * centres[:, None]
        means = departures / counts.clip(1)
        within = np.nansum((values - centres[:, None] - means[:, codes]) ** 2, axis=1) / totals
        between = np.vecdot(counts, means**2) / totals - within * (counts > 0).sum(axis=1) / totals
        matters = between > _LEAST_RATIO * within + 1e-14 * centres**2
        prior_rows = np.where(matters, within / np.where(matters, between, 1) + 1e-9, np.inf)
        n_rows = int(min(_MOST_ROWS, np.median(np.bincount(codes)[np.unique(codes)])))
        offsets = cls(departures / (counts + prior_rows[:, None]), centres, prior_rows, n_rows)
        learned, order = np.empty(values.shape), np.argsort(codes, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            learned[:, rows] = offsets._learned(values[:, rows], History())
        return offsets, learned

    def _learned(self, values: np.ndarray, history: History) -> np.ndarray:
        counts = history.running_sum("unit's readings", ~np.isnan(values))
        departures = np.nan_to_num(values - self.centres[:, None]) * (counts <= self.n_rows)
        sums = history.running_sum("unit's departures", departures)
        return np.asarray(sums / (np.minimum(counts, self.n_rows) + self.prior_rows[:, None]))

    def __call__(self, values: np.ndarray, unit: float, history: History) -> np.ndarray:
        """Return the offsets (sensors, rows) for rows of one unit, which may be new or unnamed."""
        if unit >= 0:
            return np.broadcast_to(self.known[:, [int(unit)]], values.shape)
        return self._learned(values, history)
