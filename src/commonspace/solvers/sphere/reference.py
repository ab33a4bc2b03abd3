"""The SVDD dual on cvxpy and Clarabel: slow, and independent of the compiled solvers."""

import numpy as np

from commonspace.solvers.sphere.active_set import Workspace


def reference_weights(Y: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The optimal weights of the points that are the columns of `Y`."""
    import cvxpy as cp  # It takes a second to import, and only this solver needs it.

    Y = Y - Y.mean(axis=1, keepdims=True)
    Y = Y / (np.sqrt((Y**2).sum(axis=0).max()) or 1.0)
    alpha = cp.Variable(len(bounds))
    lower, upper = alpha >= 0, alpha <= bounds
    objective = cp.Maximize((Y**2).sum(axis=0) @ alpha - cp.sum_squares(Y @ alpha))
    cp.Problem(objective, [cp.sum(alpha) == 1, lower, upper]).solve(
        solver=cp.CLARABEL, tol_gap_abs=1e-12, tol_gap_rel=1e-12, tol_feas=1e-12
    )
    # An interior-point method never reaches a bound. One is active where its multiplier
    # exceeds its slack.
    weights = np.asarray(alpha.value)
    weights = np.where(upper.dual_value > bounds - weights, bounds, weights)
    return np.where(lower.dual_value > weights, 0.0, weights)


def solve_reference(Y: np.ndarray, bounds: np.ndarray, alpha: np.ndarray, work: Workspace) -> bool:
    """`reference_weights` as a `Solver`."""
    real = bounds > 0
    alpha[real] = reference_weights(Y[:, real], bounds[real])
    work.centre[: len(Y)] = centre = Y @ alpha / alpha.sum()
    work.distances[:] = ((Y - centre[:, None]) ** 2).sum(axis=0)
    return True
