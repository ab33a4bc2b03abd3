"""Mahalanobis distances of residuals, with missing values and leave-one-out.

Let `P` (columns, columns) be the precision matrix: the inverse of the second moment of normal
residuals plus a ridge. A residual `r` then has

    mahalanobis  rᵀ P r, the squared Mahalanobis distance, divided by the number of present columns
    deviations   (P r)_j / √P_jj, the z-score of column j given all the other columns

Missing columns are marginalised out, as for a Gaussian. A training row is left out of `P` by the
Sherman-Morrison formula.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from commonspace.core.axes import leading_vectors
from commonspace.core.caching import Caching
from commonspace.core.rows import chunks, squared_lengths
from commonspace.core.stored import Key, Matrix

_FULL_WEIGHT_QUANTILE = 0.95  # rows that are longer than this quantile are down-weighted
_MIN_RIDGE = 1e-8
_IMPUTATION_ROUNDS = 3


@dataclass(frozen=True)
class ResidualScores:
    """The result of `Precision.score`. The module's docstring has the formulas."""

    mahalanobis: np.ndarray  # (rows,) NaN for a row with no column
    deviations: np.ndarray  # (rows, columns) NaN where missing
    # (rows, columns) each residual's mean given the other columns, also where it is missing.
    conditional_means: np.ndarray
    variances: np.ndarray  # (rows, columns) the conditional variances of the present residuals


def robust_weights(rows: np.ndarray) -> np.ndarray:
    """Return each row's weight in a second moment, so that a few outliers cannot dominate it.

    Most rows get 1 / n. A very long row contributes as if it had been shortened to the quantile.
    """
    lengths = squared_lengths(np.nan_to_num(rows))
    usual = (
        np.partition(lengths, place := int(_FULL_WEIGHT_QUANTILE * (len(lengths) - 1)))[place]
        + 1e-12
    )
    return usual / np.maximum(lengths, usual) / len(rows)


@dataclass(frozen=True)
class Precision(Caching):
    """The precision matrix `P = (Bᵀ B + ridge I)⁻¹`, stored as its factor `B`.

    `B` has orthogonal rows, and no more rows than columns. So wide data never needs the whole of
    `P`.
    """

    factor: Annotated[Matrix, Key("factor")]  # B
    ridge: Annotated[float, Key("ridge")]

    @classmethod
    def of(cls, B: np.ndarray, ridge: float) -> Self:
        """Build it from any `B`, whose rows need not be orthogonal."""
        if len(B) < B.shape[1]:
            return cls(leading_vectors(B @ B.T, len(B))[1].T @ B, ridge)
        variances, axes = leading_vectors(B.T @ B, B.shape[1])
        return cls(np.ascontiguousarray((axes * np.sqrt(variances.clip(0))).T), ridge)

    @classmethod
    def fit(cls, residuals: np.ndarray, row_weights: np.ndarray, least_ridge: float) -> Self:
        """Fit on weighted residuals, imputing missing ones by their conditional means.

        The ridge is a share of the mean variance. That share grows with the ratio of columns to
        rows, because the estimate gets noisier, and is at least `least_ridge`.
        """
        share = max(least_ridge, residuals.shape[1] / (3 * len(residuals)))
        missing, filled = np.isnan(residuals), np.nan_to_num(residuals)
        for remaining in range(_IMPUTATION_ROUNDS if missing.any() else 0, -1, -1):
            B = filled * np.sqrt(row_weights)[:, None]
            precision = cls.of(B, share * float(np.vdot(B, B)) / B.shape[1] + _MIN_RIDGE)
            if remaining:
                filled = np.where(missing, precision.score(residuals).conditional_means, residuals)
        return precision

    @cached_property
    def _whitened(self) -> np.ndarray:
        """The matrix `A` for which `P = (I − Aᵀ A) / ridge`, by the Woodbury identity."""
        return self.factor / np.sqrt(squared_lengths(self.factor) + self.ridge)[:, None]

    @cached_property
    def _diagonal(self) -> np.ndarray:
        return (1 - squared_lengths(self._whitened.T)) / self.ridge

    def _times(self, rows: np.ndarray) -> np.ndarray:
        return (rows - rows @ self._whitened.T @ self._whitened) / self.ridge

    @property
    def variances(self) -> np.ndarray:
        """Each column's conditional variance, given all the other columns."""
        return 1 / self._diagonal

    def residual_weights(self, count: int) -> np.ndarray:
        """Return the matrix that maps a complete row to its first `count` regression residuals.

        Each is a column's value minus its conditional mean, given all the other columns.
        """
        rows = np.eye(count, self.factor.shape[1]) - self._whitened[:, :count].T @ self._whitened
        return np.asarray(rows / (self.ridge * self._diagonal[:count, None]))

    def score(self, residuals: np.ndarray, row_weights: np.ndarray | None = None) -> ResidualScores:
        """Return the Mahalanobis distances and z-scores of residuals, which may hold NaN.

        For training rows, pass the `row_weights` that they had in the fit to leave each one out.
        """
        missing = np.isnan(residuals)
        has_missing = missing.any()
        filled = np.where(missing, 0, residuals) if has_missing else residuals
        Pr, diagonal, completed = self._times(filled), self._diagonal, filled
        if has_missing:
            diagonal, completed = np.tile(diagonal, (len(filled), 1)), filled.copy()
            self._marginalise(missing, Pr, diagonal, completed)
            Pr[missing], diagonal[missing] = 0, 1
        squares = np.maximum(np.einsum("ij,ij->i", Pr, filled), 0)
        if row_weights is not None:
            growth = 1 / np.maximum(1 - row_weights * squares, 1e-9)
            diagonal = diagonal + Pr**2 * (row_weights * growth)[:, None]
            Pr, squares = Pr * growth[:, None], squares * growth
        deviations, n_present = Pr / np.sqrt(diagonal), filled.shape[1] - missing.sum(axis=1)
        deviations[missing] = np.nan
        mahalanobis = squares / np.where(n_present > 0, n_present, np.nan)
        variances = np.broadcast_to(1 / diagonal, filled.shape)
        return ResidualScores(mahalanobis, deviations, completed - Pr / diagonal, variances)

    def _marginalise(
        self, missing: np.ndarray, Pr: np.ndarray, diagonal: np.ndarray, completed: np.ndarray
    ) -> None:
        """Restrict `P r` and `P_jj` to the present columns, and impute `completed`, in place."""
        A, counts = self._whitened, missing.sum(axis=1)
        for count in np.unique(counts[(counts > 0) & (counts < missing.shape[1])]):
            rows = np.flatnonzero(counts == count)
            if count > max(8, len(A) // 3):
                # With many columns missing, factorising the present ones is cheaper than the Schur
                # complement below.
                patterns, kinds = np.unique(missing[rows], axis=0, return_inverse=True)
                for kind, absent in enumerate(patterns):
                    rest = Precision.of(self.factor[:, ~absent], self.ridge)
                    present = np.ix_(rows[kinds == kind], ~absent)
                    Pr[present], diagonal[present] = rest._times(completed[present]), rest._diagonal
                    along = Pr[present] @ self.factor[:, ~absent].T
                    completed[np.ix_(rows[kinds == kind], absent)] = along @ self.factor[:, absent]
                continue
            for part in chunks(len(rows), count * missing.shape[1]):
                row_index = rows[part][:, None]
                absent = missing[rows[part]].nonzero()[1].reshape(-1, count)
                P_absent = -(A.T[absent.ravel()] @ A).reshape(*absent.shape, -1)
                P_absent[np.arange(len(absent))[:, None], np.arange(count), absent] += 1
                P_absent /= self.ridge
                solved = (
                    np.linalg.inv(np.take_along_axis(P_absent, absent[:, None], axis=2)) @ P_absent
                )
                completed[row_index, absent] = -np.einsum(
                    "rmj,rj->rm", solved, completed[rows[part]]
                )
                Pr[rows[part]] -= np.einsum("rm,rmj->rj", Pr[row_index, absent], solved)
                diagonal[rows[part]] -= np.einsum("rmj,rmj->rj", P_absent, solved)
