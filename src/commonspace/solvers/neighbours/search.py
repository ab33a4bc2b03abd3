"""Exact nearest neighbours by brute force, on the columns that each query has.

Distances are sums of squared differences in single precision. Unlike matrix products, these lose
no digits far from the origin, and give a row the same neighbours in any batch.
"""

import numpy as np

from commonspace.solvers.compilation import compiled, inlined
from commonspace.solvers.simd.lanes import aligned_zeros

_BLOCK = 256  # points, whose columns stay in the cache for a whole run of queries
_RUN = 32  # queries
_LARGEST = 1e12  # Beyond this a square could overflow. So far out, any neighbours will do.


def as_blocks(points: np.ndarray) -> np.ndarray:
    """(blocks, columns, `_BLOCK`). Points that fill the last block lie at infinity."""
    blocks = np.full((-(-len(points) // _BLOCK) * _BLOCK, points.shape[1]), np.inf, np.float32)
    blocks[: len(points)] = points.clip(-_LARGEST, _LARGEST)
    aligned = aligned_zeros(len(blocks) // _BLOCK, points.shape[1], _BLOCK // 2).view(np.float32)
    aligned[:] = blocks.reshape(-1, _BLOCK, points.shape[1]).transpose(0, 2, 1)
    return aligned


def nearest(
    blocks: np.ndarray,
    queries: np.ndarray,
    k: int,
    point_positions: np.ndarray,
    query_positions: np.ndarray,
    reach: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The indices of each query's `k` nearest points, nearest first, and their squared distances.

    A query's NaN are left out of its distances. It ignores the points whose position is within
    `reach` of its own. Where that leaves fewer than `k`, the rest are -1 at infinity.
    """
    single = np.ascontiguousarray(queries.clip(-_LARGEST, _LARGEST), np.float32)
    indices = np.full((len(queries), k), -1)
    distances = np.full((len(queries), k), np.inf, np.float32)
    is_near = np.empty(_BLOCK, np.uint8)
    scratch = aligned_zeros(_BLOCK // 2).view(np.float32), is_near, is_near.view(np.uint64)
    _search(blocks, single, point_positions, query_positions, reach, indices, distances, *scratch)
    return indices, distances.astype(float)


@compiled
def _search(
    blocks: np.ndarray,
    queries: np.ndarray,
    point_positions: np.ndarray,
    query_positions: np.ndarray,
    reach: int,
    indices: np.ndarray,
    distances: np.ndarray,
    measured: np.ndarray,
    is_near: np.ndarray,
    any_of_eight: np.ndarray,
) -> None:
    """Few points are near, so `any_of_eight`, a view of `is_near`, passes over most in groups."""
    last = indices.shape[1] - 1
    for first in range(0, len(queries), _RUN):
        for b in range(len(blocks)):
            for q in range(first, min(first + _RUN, len(queries))):
                _measure(blocks[b], queries[q], measured)
                bar = distances[q, last]
                for i in range(len(measured)):
                    is_near[i] = measured[i] < bar
                for group in range(len(any_of_eight)):
                    if not any_of_eight[group]:
                        continue
                    for i in range(8 * group, 8 * group + 8):
                        if measured[i] < distances[q, last]:
                            point = b * _BLOCK + i
                            if abs(point_positions[point] - query_positions[q]) > reach:
                                _insert(indices[q], distances[q], point, measured[i])


@inlined
def _measure(block: np.ndarray, query: np.ndarray, out: np.ndarray) -> None:
    """The squared distances of a block's points, four columns at a time where it can be."""
    for i in range(_BLOCK):
        out[i] = 0
    j = 0
    while j < len(query):
        if j + 3 < len(query) and not np.isnan(
            query[j] + query[j + 1] + query[j + 2] + query[j + 3]
        ):
            a, b, c, d = block[j], block[j + 1], block[j + 2], block[j + 3]
            qa, qb, qc, qd = query[j], query[j + 1], query[j + 2], query[j + 3]
            for i in range(_BLOCK):
                da, db, dc, dd = a[i] - qa, b[i] - qb, c[i] - qc, d[i] - qd
                out[i] += (da * da + db * db) + (dc * dc + dd * dd)
            j += 4
        else:
            a, qa = block[j], query[j]
            if not np.isnan(qa):
                for i in range(_BLOCK):
                    out[i] += (a[i] - qa) * (a[i] - qa)
            j += 1


@inlined
def _insert(indices: np.ndarray, distances: np.ndarray, point: int, distance: float) -> None:
    """Put a point into a sorted list, whose last entry drops out."""
    place = len(indices) - 1
    while place > 0 and distances[place - 1] > distance:
        indices[place], distances[place] = indices[place - 1], distances[place - 1]
        place -= 1
    indices[place], distances[place] = point, distance
