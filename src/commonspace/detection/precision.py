"""Weighing a row's residuals against those of normal rows.

With `P` the inverse second moment of normal residuals, plus a ridge, a residual `r` has

    shape       rᵀ P r, for each column that it has
    deviations  (P r)_j / √P_jj: how far column j is from what the others imply, in its own spread

Missing columns are integrated out. A training row can be taken out of `P` by Sherman and Morrison.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from commonspace.core.axes import leading_vectors
from commonspace.core.caching import Caching
from commonspace.core.rows import chunks, squared_lengths
from commonspace.core.stored import Key, Matrix

_FULL_SAY = 0.95  # The longest residuals beyond this share count as no longer than the rest.
_LEAST_RIDGE = 1e-8
_COMPLETIONS = 3


@dataclass(frozen=True)
class Weighed:
    shape: np.ndarray  # (rows,) NaN for a row with no column
    deviations: np.ndarray  # (rows, columns) NaN where missing
    # (rows, columns) what the other columns imply for each residual, the missing ones too
    implied: np.ndarray
    variances: np.ndarray  # (rows, columns) of the present residuals around what is implied


def say_of(rows: np.ndarray) -> np.ndarray:
    """Each row's weight in a second moment, so that a few far ones cannot dominate it."""
    lengths = squared_lengths(np.nan_to_num(rows))
    usual = np.partition(lengths, place := int(_FULL_SAY * (len(lengths) - 1)))[place] + 1e-12
    return usual / np.maximum(lengths, usual) / len(rows)


@dataclass(frozen=True)
class Precision(Caching):
    """`P = (Bᵀ B + ridge)⁻¹`, where `B` has orthogonal rows, and no more than it has columns."""

    factor: Annotated[Matrix, Key("factor")]  # B
    ridge: Annotated[float, Key("ridge")]

    @classmethod
    def of(cls, B: np.ndarray, ridge: float) -> Self:
        """From any `B`."""
        if len(B) < B.shape[1]:
            return cls(leading_vectors(B @ B.T, len(B))[1].T @ B, ridge)
        variances, axes = leading_vectors(B.T @ B, B.shape[1])
        return cls(np.ascontiguousarray((axes * np.sqrt(variances.clip(0))).T), ridge)

    @classmethod
    def fit(cls, residuals: np.ndarray, says: np.ndarray, least_ridge: float) -> Self:
        """The ridge is a share of the mean variance, which grows with the columns for each row."""
        share = max(least_ridge, residuals.shape[1] / (3 * len(residuals)))
        missing, filled = np.isnan(residuals), np.nan_to_num(residuals)
        for left in range(_COMPLETIONS if missing.any() else 0, -1, -1):
            B = filled * np.sqrt(says)[:, None]
            precision = cls.of(B, share * float(np.vdot(B, B)) / B.shape[1] + _LEAST_RIDGE)
            if left:
                filled = np.where(missing, precision.weigh(residuals).implied, residuals)
        return precision

    @cached_property
    def _whitened(self) -> np.ndarray:
        """The `A` for which `P = (1 − Aᵀ A) / ridge`."""
        return self.factor / np.sqrt(squared_lengths(self.factor) + self.ridge)[:, None]

    @cached_property
    def _diagonal(self) -> np.ndarray:
        return (1 - squared_lengths(self._whitened.T)) / self.ridge

    def _times(self, rows: np.ndarray) -> np.ndarray:
        return (rows - rows @ self._whitened.T @ self._whitened) / self.ridge

    @property
    def variances(self) -> np.ndarray:
        """Each column's variance around what all the others imply."""
        return 1 / self._diagonal

    def residual_weights(self, count: int) -> np.ndarray:
        """The matrix that turns a whole row into its first columns' distances from the implied."""
        return self._times(np.eye(count, self.factor.shape[1])) / self._diagonal[:count, None]

    def weigh(self, residuals: np.ndarray, says: np.ndarray | None = None) -> Weighed:
        """`says` are those that training rows had in the fit, and leave them out of it."""
        missing = np.isnan(residuals)
        has_gaps = missing.any()
        filled = np.where(missing, 0, residuals) if has_gaps else residuals
        pulls, diagonal, completed = self._times(filled), self._diagonal, filled
        if has_gaps:
            diagonal, completed = np.tile(diagonal, (len(filled), 1)), filled.copy()
            self._integrate_out(missing, pulls, diagonal, completed)
            pulls[missing], diagonal[missing] = 0, 1
        squares = np.maximum(np.einsum("ij,ij->i", pulls, filled), 0)
        if says is not None:
            growth = 1 / np.maximum(1 - says * squares, 1e-9)
            diagonal = diagonal + pulls**2 * (says * growth)[:, None]
            pulls, squares = pulls * growth[:, None], squares * growth
        deviations, n_present = pulls / np.sqrt(diagonal), filled.shape[1] - missing.sum(axis=1)
        deviations[missing] = np.nan
        shape = squares / np.where(n_present > 0, n_present, np.nan)
        variances = np.broadcast_to(1 / diagonal, filled.shape)
        return Weighed(shape, deviations, completed - pulls / diagonal, variances)

    def _integrate_out(
        self, missing: np.ndarray, pulls: np.ndarray, diagonal: np.ndarray, completed: np.ndarray
    ) -> None:
        """Make `P r` and `P_jj` those of the present columns, and fill in the missing residuals."""
        A, counts = self._whitened, missing.sum(axis=1)
        for count in np.unique(counts[(counts > 0) & (counts < missing.shape[1])]):
            rows = np.flatnonzero(counts == count)
            if count > max(8, len(A) // 3):
                # With many missing it is cheaper to start again from the present columns.
                patterns, kinds = np.unique(missing[rows], axis=0, return_inverse=True)
                for kind, gone in enumerate(patterns):
                    rest = Precision.of(self.factor[:, ~gone], self.ridge)
                    there = np.ix_(rows[kinds == kind], ~gone)
                    pulls[there], diagonal[there] = rest._times(completed[there]), rest._diagonal
                    along = pulls[there] @ self.factor[:, ~gone].T
                    completed[np.ix_(rows[kinds == kind], gone)] = along @ self.factor[:, gone]
                continue
            for part in chunks(len(rows), count * missing.shape[1]):
                own = rows[part][:, None]
                gone = missing[rows[part]].nonzero()[1].reshape(-1, count)
                P_gone = -(A.T[gone.ravel()] @ A).reshape(*gone.shape, -1)
                P_gone[np.arange(len(gone))[:, None], np.arange(count), gone] += 1
                P_gone /= self.ridge
                solved = np.linalg.inv(np.take_along_axis(P_gone, gone[:, None], axis=2)) @ P_gone
                completed[own, gone] = -np.einsum("rmj,rj->rm", solved, completed[rows[part]])
                pulls[rows[part]] -= np.einsum("rm,rmj->rj", pulls[own, gone], solved)
                diagonal[rows[part]] -= np.einsum("rmj,rmj->rj", P_gone, solved)
