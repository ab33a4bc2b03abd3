"""Published SupCFA with its dual on cvxpy. It shares no code with the library."""

import cvxpy as cp
import numpy as np


def dual(F, Y, C1, h):
    """The optimal weights and value. Row `i` of `Z` is the flattened `f_iᵀ y_i`."""
    Z = (F[:, :, None] * Y[:, None, :]).reshape(len(F), -1)
    alpha = cp.Variable(len(F))
    objective = cp.Maximize(h * cp.sum(alpha) - cp.sum_squares(Z.T @ alpha) / 2)
    value = cp.Problem(objective, [alpha >= 0, alpha <= C1]).solve(solver=cp.CLARABEL)
    return alpha.value, value


def fit(image, text, labels, *, d, C1, C2, h, iterations):
    """Each view's class scores on its training rows, and the objective by iteration."""
    image, text = ((X - X.mean(axis=0)) / X.std(axis=0) for X in (image, text))
    Y = np.where(labels[:, None] == np.unique(labels), 1.0, -1.0)
    Z, history = image.T @ text, []
    for _ in range(iterations):
        U, _, Vt = np.linalg.svd(Z)
        A, B = image @ U[:, :d], text @ Vt[:d].T
        weights, value = dual(np.vstack([A, B]), np.vstack([Y, Y]), C1, h)
        alpha, gamma = np.split(weights[:, None], 2)
        W = A.T @ (alpha * Y) + B.T @ (gamma * Y)
        history.append(value + C2 * ((A - B) ** 2).sum())
        Z = (image.T @ (alpha * Y)) @ (text.T @ (gamma * Y)).T + 2 * C2 * image.T @ text
    return A @ W, B @ W, history
