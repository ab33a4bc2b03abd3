"""MS-SVDD as the paper writes it, on NumPy and cvxpy. It shares no code with the library.

Columns are samples here. The kernel variant keeps `W` and `K`, not a feature map.
"""

import cvxpy as cp
import numpy as np
from scipy.spatial.distance import cdist


def svdd(Y, C, polish=True):
    """The dual's solution for the columns of `Y`, each bounded by `C`."""
    Y = Y - Y.mean(axis=1, keepdims=True)
    Y = Y / (np.abs(Y).max() or 1.0)
    norms, alpha = (Y**2).sum(axis=0), cp.Variable(Y.shape[1])
    problem = cp.Problem(
        cp.Maximize(norms @ alpha - cp.sum_squares(Y @ alpha)),
        [cp.sum(alpha) == 1, alpha >= 0, alpha <= C],
    )
    tight = {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-12}
    problem.solve(solver=cp.CLARABEL, **(tight if polish else {}))
    alpha = np.where(alpha.value < 1e-6, 0, np.where(alpha.value > C - 1e-6, C, alpha.value))
    free = (alpha > 0) & (alpha < C)
    if polish and free.any():
        # The free points lie on one sphere: a linear system that restores the last digits.
        F, ones = Y[:, free], np.ones((1, free.sum()))
        system = np.block([[2 * F.T @ F, ones.T], [ones, np.zeros((1, 1))]])
        residual = np.append(norms[free] - 2 * F.T @ (Y @ alpha), 1 - alpha.sum())
        alpha[free] += np.linalg.lstsq(system, residual, rcond=1e-10)[0][:-1]
    return alpha


def squared_radius(distances, alpha, C):
    free = (alpha > 0) & (alpha < C)
    if free.any():
        return distances[free].mean()
    outer = distances[alpha > 0].min()
    return (distances[alpha == 0].max() + outer) / 2 if (alpha == 0).any() else outer


def omega(name, Ys, alphas, lambdas):
    k = int(name[-1])
    if k == 0:
        return 0.0
    weights = {1: [np.eye(len(a)) for a in alphas], 2: alphas, 3: lambdas}[(k - 1) % 3 + 1]
    terms = [Y @ w for Y, w in zip(Ys, weights, strict=True)]
    return sum((t**2).sum() for t in terms) if k <= 3 else (sum(terms) ** 2).sum()


def omega_gradient(name, m, Xs, Ys, alphas, lambdas):
    X, Y = Xs[m], Ys[m]

    def across(weights):
        return sum(Y @ w for Y, w in zip(Ys, weights, strict=True))

    return {
        "omega0": lambda: 0,
        "omega1": lambda: 2 * Y @ X.T,
        "omega2": lambda: 2 * np.outer(Y @ alphas[m], X @ alphas[m]),
        "omega3": lambda: 2 * np.outer(Y @ lambdas[m], X @ lambdas[m]),
        "omega4": lambda: 2 * sum(Ys) @ X.T,
        "omega5": lambda: 2 * np.outer(across(alphas), X @ alphas[m]),
        "omega6": lambda: 2 * np.outer(across(lambdas), X @ lambdas[m]),
    }[name]()


def _prepare(train, test, d, variant):
    """One view's training and test inputs, its first projection, and the metric of its rows."""
    scale = np.where(np.ptp(train, axis=0) > 0, train.std(axis=0), 1)
    train, test = (train - train.mean(axis=0)) / scale, (test - train.mean(axis=0)) / scale
    if variant == "linear":
        X, T, Q = train.T, test.T, np.linalg.svd(train, full_matrices=False)[2][:d]
    else:
        distances = cdist(train, train, "sqeuclidean")
        K = np.exp(-distances / distances.mean())
        k = np.exp(-cdist(train, test, "sqeuclidean") / distances.mean())
        H = np.eye(len(K)) - 1 / len(K)
        values, U = np.linalg.eigh(H @ K @ H)
        keep = np.flatnonzero(values > 1e-9 * values[-1])[::-1]
        root, U = np.sqrt(values[keep])[:, None], U[:, keep]
        K, k = H @ K @ H, H @ (k - K.mean(axis=1, keepdims=True))
        if variant == "npt":
            X, T = root * U.T, U.T @ k / root
            Q = np.eye(len(X))[:d]
        else:
            X, T, Q = K, k, (U.T / root)[:d]
    for row in Q:
        y = row @ X
        row *= np.sign(y.mean() if abs(y.mean()) > 1e-6 * y.std() else np.sum((y - y.mean()) ** 3))
    return X, T, Q, X if variant == "kernel" else None


def _orthonormalised(Q, metric):
    if metric is None:
        factor, R = np.linalg.qr(Q.T)
        return (factor * np.sign(np.diag(R))).T
    for i in range(len(Q)):
        for j in 2 * list(range(i)):
            Q[i] -= (Q[i] @ metric @ Q[j]) * Q[j]
        Q[i] /= np.sqrt(Q[i] @ metric @ Q[i])
    return Q


def view_scores(train, test, *, d, C, regularizer, beta, variant, max_iter, polish=True):
    """`R²` less each view's squared distance, for lists of training and test views."""
    prepared = [_prepare(a, b, d, variant) for a, b in zip(train, test, strict=True)]
    Xs, Ts, Qs, metrics = map(list, zip(*prepared, strict=True))
    for step in range(max_iter + 1):
        Ys = [Q @ X for Q, X in zip(Qs, Xs, strict=True)]
        alpha = svdd(np.hstack(Ys), C, polish)
        centre = (np.hstack(Ys) @ alpha)[:, None]
        if step == max_iter:
            break
        alphas = np.split(alpha, len(Xs))
        lambdas = [np.where(a < C, a, 0) for a in alphas]
        for m, X in enumerate(Xs):
            G = 2 * ((Ys[m] - centre) * alphas[m]) @ X.T
            G = G + beta * omega_gradient(regularizer, m, Xs, Ys, alphas, lambdas)
            Qs[m] = _orthonormalised(Qs[m] - 0.1 * G, metrics[m])
    R2 = squared_radius(((np.hstack(Ys) - centre) ** 2).sum(axis=0), alpha, C)
    distances = [((Q @ T - centre) ** 2).sum(axis=0) for Q, T in zip(Qs, Ts, strict=True)]
    return R2 - np.column_stack(distances)
