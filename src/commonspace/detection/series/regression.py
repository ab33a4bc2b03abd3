"""Each sensor's residual against a ridge regression on the other sensors and on the rows before.

All the regressions come from one precision matrix, of a row joined with the two before it. That
also gives the right regression for any cells that are empty, as the past is after a gap.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from commonspace.core.caching import Caching
from commonspace.core.stored import Key, Vector
from commonspace.detection.history import History
from commonspace.detection.precision import Precision

_FOLDS = 5
LAGS = 2
_RIDGES = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0)
_FURTHEST = 8.0  # deviations. A training reading beyond them teaches no more than one there.
_LEAST_VARIANCE = 1e-6
_DRIFT = 4.0


def folds(n_rows: int, count: int = _FOLDS) -> list[slice]:
    """Consecutive parts of the rows, or one for each row if there are fewer."""
    cuts = np.unique(np.linspace(0, n_rows, count + 1).astype(int)).tolist()
    return list(map(slice, cuts, cuts[1:]))


def _with_past(scaled: np.ndarray, ages: np.ndarray, history: History) -> np.ndarray:
    """Each row above the two before it, which are NaN if history has restarted since."""
    joined, n_rows = history.with_earlier("past", scaled, LAGS), scaled.shape[1]
    stacked = np.vstack([joined[:, LAGS - lag :][:, :n_rows] for lag in range(LAGS + 1)])
    for lag in range(1, LAGS + 1):
        stacked[lag * len(scaled) :, ages < lag] = np.nan
    return stacked


def _factor(moments: np.ndarray) -> np.ndarray:
    """The matrix `B` with orthogonal rows for which `Bᵀ B` is the given one."""
    variances, axes = np.linalg.eigh(moments)
    return np.ascontiguousarray((axes * np.sqrt(variances.clip(0))).T)


@dataclass(frozen=True)
class Regression(Caching):
    precision: Annotated[Precision, Key("precision")]
    variances: Annotated[Vector, Key("variances")]  # of the residuals, out of fold

    @classmethod
    def fit(cls, scaled: np.ndarray, ages: np.ndarray) -> tuple[Self, np.ndarray]:
        """The regression, and the training rows' residuals out of fold.

        `scaled` has the shape (sensors, rows), and `ages` counts the rows since history restarted.
        """
        n_sensors, parts = len(scaled), folds(scaled.shape[1])
        held = History().held("scaled", scaled.clip(-_FURTHEST, _FURTHEST))[:, 1:]
        complete = np.nan_to_num(_with_past(held, ages, History()), copy=False)
        # Rows that have no past would weaken the regression, unless most rows are like that.
        is_used = (ages >= LAGS) | (np.mean(ages >= LAGS) < 0.5)
        complete *= is_used / np.sqrt(is_used.sum())
        moments = [complete[:, fold] @ complete[:, fold].T for fold in parts]
        # A level that moved between the folds may move further, so the regression should not
        # lean on it. It is fitted as if that level had been shifted at random.
        shares = np.var([np.nan_to_num(held[:, fold]).mean(axis=1) for fold in parts], axis=0)
        shifts = np.kron(np.ones((LAGS + 1, LAGS + 1)), np.diag(_DRIFT * shares**2))
        factors = [_factor(shifts + sum(moments) - held_out) for held_out in moments]

        def errors(ridge: float) -> np.ndarray:
            total = np.full(n_sensors, _LEAST_VARIANCE)
            for factor, held_out in zip(factors, moments, strict=True):
                weights = Precision(factor, ridge).residual_weights(n_sensors)
                total += np.vecdot(weights @ held_out, weights).clip(0)
            return total

        by_ridge = {ridge: errors(ridge) for ridge in _RIDGES}
        ridge = min(_RIDGES, key=lambda ridge: np.log(by_ridge[ridge]).mean())
        variances = np.where(np.nanmax(np.abs(held), axis=1) > 0, by_ridge[ridge], 1)
        stacked = _with_past(scaled, ages, History())
        residuals = [
            cls(Precision(factor, ridge), variances)._residuals(stacked[:, fold])
            for factor, fold in zip(factors, parts, strict=True)
        ]
        return cls(Precision(_factor(shifts + sum(moments)), ridge), variances), np.hstack(
            residuals
        )

    def __call__(self, scaled: np.ndarray, ages: np.ndarray, history: History) -> np.ndarray:
        """The residuals in their standard deviations, with NaN for empty cells."""
        return self._residuals(_with_past(scaled, ages, history))

    @cached_property
    def _weights(self) -> np.ndarray:
        weights = self.precision.residual_weights(len(self.variances))
        return np.asarray(weights / np.sqrt(self.variances)[:, None])

    def _residuals(self, stacked: np.ndarray) -> np.ndarray:
        residuals, sensors = self._weights @ stacked, slice(len(self.variances))
        if len(incomplete := np.flatnonzero(np.isnan(stacked).any(axis=0))):
            rows = stacked.T[incomplete]
            weighed = self.precision.score(rows)
            # With less to go by, the regression is less sure. The factor errs on the quiet side.
            added = 2 * (weighed.variances - self.precision.variances)[:, sensors].clip(0)
            errors = (rows - weighed.conditional_means)[:, sensors]
            residuals[:, incomplete] = (errors / np.sqrt(self.variances + added)).T
        return np.asarray(residuals)
