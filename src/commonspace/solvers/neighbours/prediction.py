"""Predicting a row as a weighted mean of its neighbours, as in locally linear embedding.

D : (neighbours, columns) the row less each neighbour; 0 in the columns that the row lacks
G : (neighbours, neighbours) D Dᵀ, with a ridge
v : (neighbours,) G⁻¹ 1, scaled to sum to 1: the weights that minimise |vᵀ D|² with that ridge
"""

import numpy as np

from commonspace.solvers.compilation import compiled, inlined
from commonspace.solvers.simd.lanes import padded
from commonspace.solvers.simd.rows import dot


def predict(
    points: np.ndarray, queries: np.ndarray, indices: np.ndarray, ridge: float
) -> np.ndarray:
    """Each query's prediction in every column, from the `points` at its `indices` that are not -1.

    `ridge` is a share of the mean of `G`'s diagonal.
    """
    k, predictions = indices.shape[1], np.zeros(queries.shape)
    scratch = np.zeros((k, padded(queries.shape[1]))), np.zeros((k, k)), np.zeros(k)
    queries, indices = np.ascontiguousarray(queries), np.ascontiguousarray(indices)
    _predict(points, queries, indices, ridge, *scratch, predictions)
    return predictions


@compiled
def _predict(
    points: np.ndarray,
    queries: np.ndarray,
    indices: np.ndarray,
    ridge: float,
    D: np.ndarray,
    G: np.ndarray,
    v: np.ndarray,
    predictions: np.ndarray,
) -> None:
    for q in range(len(queries)):
        k, query, prediction = 0, queries[q], predictions[q]
        while k < indices.shape[1] and indices[q, k] >= 0:
            point, difference = points[indices[q, k]], D[k]
            for j in range(len(query)):
                difference[j] = 0.0 if np.isnan(query[j]) else query[j] - point[j]
            k += 1
        trace = 0.0
        for a in range(k):
            for b in range(a + 1):
                G[a, b] = dot(D[a], D[b])
            trace += G[a, a]
        for a in range(k):
            G[a, a] += ridge * trace / k + 1e-30
        total = _solve_for_ones(G, k, v)
        for a in range(k):
            point, weight = points[indices[q, a]], v[a] / total
            for j in range(len(query)):
                prediction[j] += weight * point[j]


@inlined
def _solve_for_ones(G: np.ndarray, k: int, v: np.ndarray) -> float:
    """Solve `G v = 1` by Cholesky's method, and return the sum of `v`.

    The factor replaces `G`'s lower triangle, with its diagonal inverted.
    """
    for a in range(k):
        for b in range(a + 1):
            value = G[a, b]
            for c in range(b):
                value -= G[a, c] * G[b, c]
            G[a, b] = value * G[b, b] if b < a else 1.0 / np.sqrt(value)
        value = 1.0
        for b in range(a):
            value -= G[a, b] * v[b]
        v[a] = value * G[a, a]
    total = 0.0
    for a in range(k - 1, -1, -1):
        value = v[a]
        for b in range(a + 1, k):
            value -= G[b, a] * v[b]
        v[a] = value * G[a, a]
        total += v[a]
    return total
