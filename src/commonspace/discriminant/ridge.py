"""Choosing a view's ridge, by how well each left-out row's class is predicted from that view.

MvDA's projections are ridge regressions of the class indicators, so the error of leaving out one
row at a time has a closed form for every ridge.
"""

import numpy as np

from commonspace.core.axes import leading_vectors
from commonspace.core.rows import Scaler
from commonspace.core.scaling import COUNTS, UNSCALED

DEFAULT_RIDGE = 0.01
_DEFAULT_FOR_COUNTS = 0.3
_RIDGES = np.logspace(-2.5, 2, 10)
_LEAST_ROWS, _MOST_ROWS = 30, 1000


def best_ridge(rows: np.ndarray, labels: np.ndarray, kind: str) -> float:
    """Return the ridge for a view's prepared rows. Images and very few rows get a default."""
    chosen = np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS]
    classes = np.unique(labels[chosen])
    if rows.ndim > 2 or len(rows) < max(_LEAST_ROWS, 2 * len(classes)) or len(classes) < 2:
        return _DEFAULT_FOR_COUNTS if kind == COUNTS else DEFAULT_RIDGE
    n, sample = len(chosen), rows[chosen]
    is_of_mean = kind in (COUNTS, UNSCALED)
    scaler = Scaler.fit_shared(sample) if is_of_mean else Scaler.fit(sample)
    vectors, variances = _left_singular_vectors(scaler(sample) / np.sqrt(n))
    targets = (labels[chosen, None] == classes).astype(float)
    targets -= targets.mean(axis=0)
    products, squares, errors = vectors.T @ targets, vectors**2, []
    for ridge in _RIDGES:
        kept = variances / (variances + ridge)
        residuals = targets - vectors @ (kept[:, None] * products)
        errors.append(np.sum((residuals / (1 - 1 / n - squares @ kept)[:, None]) ** 2))
    # The ridge is a share of the scatter, which grows with the rows that were not sampled.
    return float(_RIDGES[np.argmin(errors)] * n / len(rows))


def _left_singular_vectors(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return them as columns, with the squared singular values, from the smaller product."""
    is_wide = X.shape[1] > len(X)
    variances, vectors = leading_vectors(X @ X.T if is_wide else X.T @ X, min(X.shape))
    kept = variances > 1e-10
    variances, vectors = variances[kept], vectors[:, kept]
    return (vectors if is_wide else X @ vectors / np.sqrt(variances)), variances
