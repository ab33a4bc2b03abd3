"""The dual of published SupCFA's classifier, by coordinate ascent.

    maximise  h Σ α_i − ½|W|²    subject to  0 ≤ α_i ≤ C1,    where  W = Σ α_i f_iᵀ y_i

F : (rows, d) the projected rows of both views          y_i : +1 for the row's class, else -1
P : (classes + 1, d) Σ α_i f_i over each class, then over all rows

Since `W y_k = 4 P_k + (classes − 4) P_all`, one update costs O(d). LIBLINEAR solves the same
problem, but neither returns `α` nor starts from an earlier one.
"""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from commonspace.solvers.compilation import compiled

_GAP = 1e-6
_ROUNDS = 2000
_UPDATES_PER_ROW = 5


@compiled
def _ascend(
    F: np.ndarray,
    labels: np.ndarray,
    curvature: np.ndarray,
    alpha: np.ndarray,
    P: np.ndarray,
    order: np.ndarray,
    C1: float,
    h: float,
) -> None:
    n_classes = len(P) - 1
    for i in order:
        k, margin = labels[i], 0.0
        for j in range(F.shape[1]):
            margin += F[i, j] * (4.0 * P[k, j] + (n_classes - 4.0) * P[n_classes, j])
        optimum = min(max(alpha[i] + (h - margin) / curvature[i], 0.0), C1)
        if optimum != alpha[i]:
            change, alpha[i] = optimum - alpha[i], optimum
            for j in range(F.shape[1]):
                P[k, j] += change * F[i, j]
                P[n_classes, j] += change * F[i, j]


def solve_dual(
    F: np.ndarray, Y: np.ndarray, alpha: np.ndarray, C1: float, h: float
) -> tuple[np.ndarray, float]:
    """Improve `alpha` in place until the duality gap closes; return `W` and the primal value."""
    labels, random = Y.argmax(axis=1), np.random.default_rng(0)
    curvature = np.maximum(Y.shape[1] * np.einsum("ij,ij->i", F, F), 1e-300)
    members = np.vstack([Y.T > 0, np.ones(len(Y))])
    P = members @ (alpha[:, None] * F)
    for _ in range(_ROUNDS):
        W = (2 * P[:-1] - P[-1]).T
        slack = h - np.einsum("ij,ij->i", F @ W, Y)
        norm = np.vdot(W, W)
        primal = norm / 2 + C1 * slack.clip(0).sum()
        if primal - (h * alpha.sum() - norm / 2) <= _GAP * primal:
            break
        # Only rows that are free, or on the wrong side of the margin, can move.
        active = np.flatnonzero(((alpha > 0) & (slack < 0)) | ((alpha < C1) & (slack > 0)))
        order = random.choice(active, min(_UPDATES_PER_ROW * len(F), 50 * len(active)))
        _ascend(F, labels, curvature, alpha, P, order, C1, h)
    else:
        warnings.warn("SupCFA's dual stopped short; lower C1.", ConvergenceWarning, stacklevel=2)
    return W, float(primal)
