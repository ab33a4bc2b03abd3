"""The default SupCFA problem, by L-BFGS over the classifier and the projections together.

    minimise  ½|W|² + C1 Σ_m |max(0, h − Y_m ∘ (X_m Ω_m W + b))|² + C2 tr(Ωᵀ S Ω)

Each Ω_m is the orthonormal QR factor of a free matrix A_m, so every point that the line search
tries lies on the Stiefel manifold, and every step that it accepts lowers the true objective.

X_m : (rows, D_m) one view's features          Y_m : (rows, classes) their labels, as ±1
Ω_m : (D_m, d)                                 W : (d, classes)          b : (classes,)
Ω : (ΣD, d) all the Ω_m stacked
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg
import scipy.optimize
from sklearn.exceptions import ConvergenceWarning

from commonspace.solvers.compilation import compiled
from commonspace.solvers.simd.lanes import aligned_zeros, as_columns
from commonspace.solvers.simd.linalg import add_dots, add_product
from commonspace.solvers.simd.rows import fill_row, finish_sum, signed_hinge, start_sum

Matrices = Sequence[np.ndarray]
TOLERANCE = 1e-7
"""The relative change of the objective at which SupCFA's iterations stop at once."""

# L-BFGS mixes long steps with short ones, so slow progress is judged over several iterations.
_WINDOW = 10
_WINDOW_TOLERANCE = 3e-4

_REACHED_LIMIT = 1  # SciPy's status
_RUN = 256


@dataclass(frozen=True)
class Classifier:
    projections: list[np.ndarray]
    weights: np.ndarray
    intercept: np.ndarray
    objective_history: np.ndarray


@compiled
def _hinge(
    XT: np.ndarray,
    YT: np.ndarray,
    V: np.ndarray,
    b: np.ndarray,
    h: float,
    slack: np.ndarray,
    indices: np.ndarray,
    dV: np.ndarray,
    db: np.ndarray,
) -> float:
    """One view's loss `|slack|²` at `V = (Ω W)ᵀ`. Add minus half its gradient to `dV` and `db`.

        slack = Yᵀ ∘ max(0, h − Yᵀ ∘ (V Xᵀ + b))        dV += slack X        db += slack 1

    `YT` is 0 in the padding. The rows of `X` go in runs, whose `slack` stays in the cache.
    """
    loss = start_sum()
    for first in range(0, XT.shape[1], _RUN):
        run = slack[:, : min(_RUN, XT.shape[1] - first)]
        for c in range(len(b)):
            fill_row(run[c], b[c])
        add_product(run, V, XT[:, first:], indices[: len(XT)])
        for c in range(len(b)):
            summed_slack, loss = signed_hinge(run[c], YT[c, first:], h, loss)
            db[c] += summed_slack
        add_dots(dV, run, XT[:, first:])
    return finish_sum(loss)


@dataclass(frozen=True)
class Objective:
    """A function of one vector: `W`, `b`, then each `A_m`, all flattened."""

    Xs: Matrices
    Ys: Matrices
    S: np.ndarray
    C1: float
    C2: float
    h: float
    d: int

    @cached_property
    def _views(self) -> list[tuple[np.ndarray, ...]]:
        """Each view's `Xᵀ` and `Yᵀ`, padded."""
        return [(as_columns(X), as_columns(Y)) for X, Y in zip(self.Xs, self.Ys, strict=True)]

    @cached_property
    def _is_feature(self) -> np.ndarray:
        """The views are handled as one array, as wide as the widest. This is False in the rest."""
        widths = np.array([X.shape[1] for X in self.Xs])
        return np.arange(widths.max()) < widths[:, None]

    @cached_property
    def _scratch(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        indices = np.arange(self._is_feature.shape[1], dtype=np.uint64)
        return aligned_zeros(self.Ys[0].shape[1], _RUN), indices, np.tri(self.d, dtype=bool)

    def unpack(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """`W`, `b`, each `Ω_m` filled with zeros, and each `R_m⁻ᵀ`, where `A_m = Ω_m R_m`."""
        c, d = self.Ys[0].shape[1], self.d
        A = np.zeros((*self._is_feature.shape, d))
        A[self._is_feature] = x[(d + 1) * c :].reshape(-1, d)
        inverses = np.linalg.cholesky(A.mT @ A)
        for factor in inverses:
            factor.T[:] = scipy.linalg.lapack.dtrtri(factor.T)[0]
        return x[: d * c].reshape(d, c), x[d * c : (d + 1) * c], A @ inverses.mT, inverses

    def __call__(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The objective and its gradient."""
        W, b, omegas, inverses = self.unpack(x)
        (slack, indices, lower), V = self._scratch, W.T @ omegas.mT
        loss, dV, db = 0.0, np.zeros(V.shape), np.zeros(len(b))
        for (XT, YT), V_m, dV_m in zip(self._views, V, dV, strict=True):
            loss += _hinge(XT, YT, V_m, b, self.h, slack, indices, dV_m, db)
        dV *= -2 * self.C1
        stacked = omegas[self._is_feature]
        S_omega = self.S @ stacked
        G = dV.mT @ W.T
        G[self._is_feature] += 2 * self.C2 * S_omega
        M = G.mT @ omegas  # The chain rule through the QR factorisation.
        dA = (G - omegas @ np.where(lower, M, M.mT)) @ inverses
        dW = W + (dV @ omegas).sum(axis=0).T
        value = np.vdot(W, W) / 2 + self.C1 * loss + self.C2 * np.vdot(stacked, S_omega)
        return float(value), np.concatenate(
            [dW, -2 * self.C1 * db, dA[self._is_feature]], axis=None
        )


def _has_settled(history: Sequence[float]) -> bool:
    if len(history) <= _WINDOW:
        return False
    return history[-1 - _WINDOW] - history[-1] <= _WINDOW_TOLERANCE * history[-1]


def _feature_steps(Xs: Matrices, feature_size: float) -> np.ndarray:
    """How far to move each row of Ω: less for a feature that varies more.

    A kernel map's variances span many orders of magnitude. The floor keeps the steps of its
    weakest features bounded, since orthonormality ties them to the others.
    """
    variances = np.concatenate([np.einsum("ij,ij->j", X, X) / len(X) for X in Xs])
    floor = 3 * variances.mean() or 1.0
    return np.sqrt((feature_size**2 + floor) / (variances + floor))


def minimise(objective: Objective, start: Matrices, max_iter: int) -> Classifier:
    """Descend from the projections `start`, and the least-squares classifier on them.

    It warns if the objective is still falling after `max_iter` iterations.
    """
    F = np.vstack([X @ omega for X, omega in zip(objective.Xs, start, strict=True)])
    Y = objective.h * np.vstack(objective.Ys)
    W = np.linalg.solve(F.T @ F + np.eye(objective.d) / (2 * objective.C1), F.T @ Y)
    # In these units the curvature is about the same along the intercept and along W.
    feature_size = np.sqrt(np.mean(F**2)) or 1.0
    x = np.concatenate([part.ravel() for part in (W, Y.mean(axis=0), *start)])
    unit = np.ones(len(x))
    unit[: W.size] = 1 / feature_size
    score_size = max(feature_size * np.linalg.norm(W, 2), 0.1 * objective.h)
    steps = _feature_steps(objective.Xs, feature_size) / score_size
    unit[W.size + Y.shape[1] :] = np.repeat(steps, objective.d)

    def scaled(z: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(z * unit)
        return value, gradient * unit

    history: list[float] = []

    def record(intermediate_result: scipy.optimize.OptimizeResult) -> None:
        history.append(intermediate_result.fun)
        if _has_settled(history):
            raise StopIteration

    result = scipy.optimize.minimize(
        scaled,
        x / unit,
        jac=True,
        method="L-BFGS-B",
        callback=record,
        options={"maxiter": max_iter, "ftol": TOLERANCE, "gtol": 0},
    )
    if result.status == _REACHED_LIMIT and not _has_settled(history):
        message = (
            f"SupCFA did not converge in max_iter={max_iter} iterations; raise it, or lower C1."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    W, b, omegas, _ = objective.unpack(result.x * unit)
    projections = [omega[: len(first)] for omega, first in zip(omegas, start, strict=True)]
    return Classifier(projections, W, b, np.array(history or [result.fun]))
