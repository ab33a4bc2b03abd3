"""The default SupCFA problem, by L-BFGS over the classifier and the projections together.

    minimise  ½|W|² + C1 Σ_m |max(0, h − Y_m ∘ (X_m Ω_m W + b))|² + C2 Σ_m,n tr(Ω_mᵀ S_mn Ω_n)

Each Ω_m is the orthonormal QR factor of a free matrix A_m, so every point that the line search
tries lies on the Stiefel manifold, and every step that it accepts lowers the true objective.

X_m : (rows, D_m) one view's features          Y_m : (rows, classes) their labels, as ±1
Ω_m : (D_m, d)                                 W : (d, classes)          b : (classes,)
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.optimize

Matrices = Sequence[np.ndarray]
TOLERANCE = 1e-7
"""The relative change of the objective at which SupCFA's iterations stop."""


@dataclass(frozen=True)
class Classifier:
    projections: list[np.ndarray]
    weights: np.ndarray
    intercept: np.ndarray
    objective_history: np.ndarray


def coupling(S: Sequence[Matrices], omegas: Matrices) -> tuple[float, list[np.ndarray]]:
    """The summed squared distances between the views' projections, and half their gradient."""
    halves = [sum(B @ omega for B, omega in zip(row, omegas, strict=True)) for row in S]
    return float(sum(map(np.vdot, omegas, halves))), list(map(np.asarray, halves))


@dataclass(frozen=True)
class Objective:
    """A function of one vector: `W`, `b`, then each `A_m`, all flattened."""

    Xs: Matrices
    Ys: Matrices
    S: Sequence[Matrices]
    C1: float
    C2: float
    h: float
    d: int

    def unpack(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[np.ndarray], Matrices]:
        """`W`, `b`, each `Ω_m`, and each `R_m⁻¹`, where `A_m = Ω_m R_m`."""
        c, d = self.Ys[0].shape[1], self.d
        W, b, *As = np.split(x, np.cumsum([d * c, c, *(X.shape[1] * d for X in self.Xs[:-1])]))
        As = [A.reshape(-1, d) for A in As]
        inverses = [scipy.linalg.lapack.dtrtri(np.linalg.cholesky(A.T @ A).T)[0] for A in As]
        return W.reshape(d, c), b, list(map(np.matmul, As, inverses)), inverses

    def __call__(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The objective and its gradient."""
        W, b, omegas, inverses = self.unpack(x)
        apart, halves = coupling(self.S, omegas)
        value, dW, db, dAs = np.vdot(W, W) / 2 + self.C2 * apart, W.copy(), 0 * b, []
        for X, Y, omega, inverse, half in zip(
            self.Xs, self.Ys, omegas, inverses, halves, strict=True
        ):
            slack = X @ (omega @ W)
            slack += b
            slack *= Y
            np.maximum(np.subtract(self.h, slack, out=slack), 0, out=slack)
            value += self.C1 * np.vdot(slack, slack)
            slack *= Y
            pull = -2 * self.C1 * (slack.T @ X).T
            dW += omega.T @ pull
            db -= 2 * self.C1 * (np.ones(len(X)) @ slack)
            G = pull @ W.T + 2 * self.C2 * half
            M = G.T @ omega  # The chain rule through the QR factorisation.
            dAs.append((G - omega @ (np.tril(M) + np.tril(M, -1).T)) @ inverse.T)
        return float(value), np.concatenate([part.ravel() for part in (dW, db, *dAs)])


def minimise(objective: Objective, start: Matrices, max_iter: int) -> Classifier:
    """Descend from the projections `start`, and the least-squares classifier on them."""
    F = np.vstack([X @ omega for X, omega in zip(objective.Xs, start, strict=True)])
    Y = objective.h * np.vstack(objective.Ys)
    W = np.linalg.solve(F.T @ F + np.eye(objective.d) / (2 * objective.C1), F.T @ Y)
    # In these units the curvature is about the same along the intercept and along W.
    spread = np.sqrt(np.mean(F**2)) or 1.0
    x = np.concatenate([part.ravel() for part in (W, Y.mean(axis=0), *start)])
    unit = np.ones(len(x))
    unit[: W.size] = 1 / spread
    unit[W.size + Y.shape[1] :] = 1 / max(spread * np.linalg.norm(W, 2), 0.1 * objective.h)

    def scaled(z: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(z * unit)
        return value, gradient * unit

    history = []
    result = scipy.optimize.minimize(
        scaled,
        x / unit,
        jac=True,
        method="L-BFGS-B",
        callback=lambda intermediate_result: history.append(intermediate_result.fun),
        options={"maxiter": max_iter, "ftol": TOLERANCE, "gtol": 0},
    )
    W, b, omegas, _ = objective.unpack(result.x * unit)
    return Classifier(omegas, W, b, np.array(history or [result.fun]))
