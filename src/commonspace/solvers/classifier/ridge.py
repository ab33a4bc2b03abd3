"""Ridge regression with an intercept, whose penalty is chosen by leaving out one row at a time.

X : (rows, D) centred features        T : (outputs, rows) the targets, centred
U : (D, D) the eigenvectors of XᵀX    Z : (rows, D) X U
"""

import numpy as np

# In units of the rows' mean squared length.
_PENALTIES = np.logspace(-3, 3, 13)


def leave_one_out_ridge(X: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights (outputs, D), and the scores (outputs, rows) of each row when it is left out.

    The scores lack the intercept. A row's absence moves the intercept away from its own target,
    so with it, the scores of useless features would betray the targets.
    """
    T, n = targets - targets.mean(axis=1, keepdims=True), len(X)
    if n < 2 or not X.any():
        return np.zeros((len(T), X.shape[1])), np.zeros(T.shape)
    variances, U = np.linalg.eigh(X.T @ X)
    Z = X @ U
    products = T @ Z
    inverses = 1 / (variances + variances.sum() / n * _PENALTIES[:, None])
    leverages = inverses @ (Z**2).T + 1 / n

    def residuals(i: int) -> np.ndarray:
        return (T - (products * inverses[i]) @ Z.T) / (1 - leverages[i])

    best = min(range(len(_PENALTIES)), key=lambda i: (residuals(i) ** 2).sum())
    intercepts = -T / (n - 1)
    return (products * inverses[best]) @ U.T, T - residuals(best) - intercepts
