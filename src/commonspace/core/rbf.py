"""Two ways to the RBF kernel `exp(−γ |x − p|²)` between rows and fixed points."""

from collections.abc import Callable
from functools import partial

import numpy as np

from commonspace.core.rows import WIDE, squared_lengths

Similarities = Callable[[np.ndarray], np.ndarray]
"""Takes rows, and gives a new matrix of their kernel values with some points."""

_MOST_CANCELLATION = 1e3


def rbf_by_differences(gamma: float, points: np.ndarray) -> Similarities:
    """Exact for any width: equal rows give 1. It loads Numba, which takes half a second."""
    from commonspace.solvers.simd.lanes import as_columns

    return partial(_from_columns, gamma, as_columns(points), len(points))


def _from_columns(gamma: float, columns: np.ndarray, count: int, rows: np.ndarray) -> np.ndarray:
    from commonspace.solvers.simd.linalg import squared_distances

    values = np.empty((len(rows), columns.shape[1]))
    squared_distances(np.ascontiguousarray(rows), columns, -gamma, values)
    return np.exp(values, out=values)[:, :count]


def rbf_by_products(gamma: float, points: np.ndarray) -> Similarities:
    """By one matrix product, unless `points` lie so many widths out that its terms would cancel."""
    lengths = gamma * squared_lengths(points)
    if lengths.max() > _MOST_CANCELLATION:
        return rbf_by_differences(gamma, points)
    if points.shape[1] > WIDE:
        return partial(_from_points, gamma, points, lengths)
    lifted = np.empty((len(points), points.shape[1] + 2))
    np.multiply(points, 2 * gamma, out=lifted[:, :-2])
    lifted[:, -2], lifted[:, -1] = -gamma, -lengths
    return partial(_from_lifted, lifted)


def _from_points(
    gamma: float, points: np.ndarray, lengths: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    return np.exp(gamma * (2 * (rows @ points.T) - squared_lengths(rows)[:, None]) - lengths)


def _from_lifted(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Two more columns put the lengths into the product, which spares passes over its result."""
    lifted = np.empty_like(rows, shape=(len(rows), points.shape[1]))
    lifted[:, :-2], lifted[:, -2], lifted[:, -1] = rows, squared_lengths(rows), 1.0
    values = lifted @ points.T
    return np.exp(values, out=values)
