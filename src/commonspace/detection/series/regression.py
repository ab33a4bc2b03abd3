"""Each sensor's residual from a ridge regression on the other sensors and the two rows before.

All the regressions come from one precision matrix, that of a row joined with the two before it. The
same matrix gives the regression on any subset of those cells. That handles empty cells, and the
rows after a gap, which have no earlier rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from commonspace.core.caching import Caching
from commonspace.core.stored import Key, Vector
from commonspace.core.threads import side_by_side
from commonspace.detection.history import History
from commonspace.detection.precision import Precision

_FOLDS = 5
LAGS = 2
_RIDGES = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0)
_FURTHEST = 8.0  # standard deviations, at which training readings are clipped to limit outliers
_LEAST_VARIANCE = 1e-6
_DRIFT = 4.0  # the weight of the penalty for relying on a sensor whose level drifts


def folds(n_rows: int, count: int = _FOLDS) -> list[slice]:
    """Split the rows into `count` consecutive folds, or into single rows if there are fewer."""
    cuts = np.unique(np.linspace(0, n_rows, count + 1).astype(int)).tolist()
    return list(map(slice, cuts, cuts[1:], strict=False))


def _with_past(scaled: np.ndarray, ages: np.ndarray, history: History) -> np.ndarray:
    """Stack each row with the two before it, which are NaN if the history has restarted since."""
    joined, n_rows = history.with_earlier("past", scaled, LAGS), scaled.shape[1]
    stacked = np.vstack([joined[:, LAGS - lag :][:, :n_rows] for lag in range(LAGS + 1)])
    for lag in range(1, LAGS + 1):
        stacked[lag * len(scaled) :, ages < lag] = np.nan
    return stacked


def _factor(variances: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Return the `B` with orthogonal rows for which `Bᵀ B` has these eigenvalues and vectors."""
    return np.ascontiguousarray((axes * np.sqrt(variances.clip(0))).T)


def _squared_errors(
    variances: np.ndarray, axes: np.ndarray, held_out: np.ndarray, n_sensors: int
) -> np.ndarray:
    """Return the sums (ridges, sensors) of the squared residuals of the `held_out` columns.

    In the eigenvectors of the moments, a ridge only changes the divisors, so all ridges share them.
    """
    rotated, sensors, sums = axes.T @ held_out, axes[:n_sensors], []
    for ridge in _RIDGES:
        weights = sensors / (variances.clip(0) + ridge)
        residuals = weights @ rotated
        sums.append(np.vecdot(residuals, residuals) / np.vecdot(weights, sensors) ** 2)
    return np.array(sums)


@dataclass(frozen=True)
class Regression(Caching):
    """The regressions of all sensors, with one ridge that is chosen by cross-validation."""

    precision: Annotated[Precision, Key("precision")]
    variances: Annotated[Vector, Key("variances")]  # of the residuals, out of fold

    @classmethod
    def fit(cls, scaled: np.ndarray, ages: np.ndarray) -> tuple[Self, np.ndarray]:
        """Return the regression, and the training rows' out-of-fold residuals.

        `scaled` has the shape (sensors, rows). `ages` counts the rows since the history restarted.
        """
        n_sensors, parts = len(scaled), folds(scaled.shape[1])
        held = History().held("scaled", scaled.clip(-_FURTHEST, _FURTHEST))[:, 1:]
        complete = np.nan_to_num(_with_past(held, ages, History()), copy=False)
        # Rows just after a restart lack their earlier rows, and would weaken the regression. They
        # are left out, unless most rows are like that.
        is_used = (ages >= LAGS) | (np.mean(ages >= LAGS) < 0.5)
        complete *= is_used / np.sqrt(is_used.sum())
        moments = [complete[:, fold] @ complete[:, fold].T for fold in parts]
        # A sensor whose mean moved between the folds may drift further, so the regression should
        # not rely on its level. Adding `shifts` fits it as if that level were shifted at random.
        level_variances = np.var(
            [np.nan_to_num(held[:, fold]).mean(axis=1) for fold in parts], axis=0
        )
        shifts = np.kron(np.ones((LAGS + 1, LAGS + 1)), np.diag(_DRIFT * level_variances**2))
        whole = shifts + sum(moments)
        # The last is the decomposition of all the rows, with no fold held out.
        bases = side_by_side(np.linalg.eigh, [*(whole - held_out for held_out in moments), whole])

        def fold_errors(k: int) -> np.ndarray:
            variances, axes = bases[k]
            return _squared_errors(variances, axes, complete[:, parts[k]], n_sensors)

        errors = _LEAST_VARIANCE + np.sum(side_by_side(fold_errors, range(len(parts))), axis=0)
        best = int(np.log(errors).mean(axis=1).argmin())
        *of_folds, precision = (Precision(_factor(*basis), _RIDGES[best]) for basis in bases)
        variances = np.where(np.nanmax(np.abs(held), axis=1) > 0, errors[best], 1)
        stacked = _with_past(scaled, ages, History())
        residuals = side_by_side(
            lambda k: cls(of_folds[k], variances)._residuals(stacked[:, parts[k]]),
            range(len(parts)),
        )
        return cls(precision, variances), np.hstack(residuals)

    def __call__(self, scaled: np.ndarray, ages: np.ndarray, history: History) -> np.ndarray:
        """Return the standardised residuals (sensors, rows), with NaN for empty cells."""
        return self._residuals(_with_past(scaled, ages, history))

    @cached_property
    def _weights(self) -> np.ndarray:
        weights = self.precision.residual_weights(len(self.variances))
        return np.asarray(weights / np.sqrt(self.variances)[:, None])

    def _residuals(self, stacked: np.ndarray) -> np.ndarray:
        residuals, sensors = self._weights @ stacked, slice(len(self.variances))
        if len(incomplete := np.flatnonzero(np.isnan(stacked).any(axis=0))):
            rows = stacked.T[incomplete]
            scored = self.precision.score(rows)
            # With predictors missing, the residual's variance is larger. The increase is doubled,
            # to err towards fewer alerts.
            added_variances = 2 * (scored.variances - self.precision.variances)[:, sensors].clip(0)
            errors = (rows - scored.conditional_means)[:, sensors]
            residuals[:, incomplete] = (errors / np.sqrt(self.variances + added_variances)).T
        return np.asarray(residuals)
