"""SupCFA as published, with the signs of its dual and of `Z` corrected."""

import numpy as np

from commonspace.crossmodal.features import singular_pairs
from commonspace.solvers.classifier.margin_dual import solve_dual
from commonspace.solvers.classifier.squared_hinge import TOLERANCE, Classifier, Matrices, Objective


def alternate(problem: Objective, start: Matrices, max_iter: int) -> Classifier:
    """Solve for the classifier, then take the projections from an SVD, in turn.

    The second step drops the terms that are quadratic in each projection, so the objective can
    rise. The last step is the classifier's, so that it fits the projections.

    The alternation need not settle at all, so `max_iter` is part of the method, and reaching it is
    no failure. Only the classifier's dual has an optimum to miss, and warns if it does.
    """
    Y, omegas, history = np.vstack(problem.Ys), list(start), []
    alpha = np.zeros(len(Y))
    while True:
        F = np.vstack([X @ omega for X, omega in zip(problem.Xs, omegas, strict=True)])
        W, loss = solve_dual(F, Y, alpha, problem.C1, problem.h)
        stacked = np.vstack(omegas)
        history.append(loss + problem.C2 * np.vdot(stacked, problem.S @ stacked))
        settled = len(history) > 1 and abs(history[-1] - history[-2]) <= TOLERANCE * history[-1]
        if settled or len(history) == max_iter:
            return Classifier(omegas, W, np.zeros(Y.shape[1]), np.array(history))
        weighted = np.split(alpha[:, None] * Y, [len(problem.Xs[0])])
        left, right = (X.T @ labels for X, labels in zip(problem.Xs, weighted, strict=True))
        across = problem.S[: len(left), len(left) :]
        omegas = singular_pairs(left @ right.T - 2 * problem.C2 * across, problem.d)
