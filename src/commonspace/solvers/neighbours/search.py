"""Exact nearest neighbours by brute force, on the columns that each query has.

Distances are sums of squared differences in single precision. Unlike matrix products, these lose
no digits far from the origin, and give a row the same neighbours in any batch.
"""

import numpy as np

from commonspace.solvers.compilation import compiled, inlined

_BLOCK = 256  # points, whose columns stay in the cache for a whole run of queries
_RUN = 32  # queries
_STRIDE = 32  # distances, which are usually all too large and are then passed over together
_LARGEST = 1e12  # Beyond this a square could overflow. So far out, any neighbours will do.


def as_blocks(points: np.ndarray) -> np.ndarray:
    """(blocks, columns, `_BLOCK`). Points that fill the last block lie at infinity."""
    blocks = np.full((-(-len(points) // _BLOCK) * _BLOCK, points.shape[1]), np.inf, np.float32)
    blocks[: len(points)] = points.clip(-_LARGEST, _LARGEST)
    return np.ascontiguousarray(blocks.reshape(-1, _BLOCK, points.shape[1]).transpose(0, 2, 1))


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
    scratch = np.empty(_BLOCK, np.float32)
    _search(blocks, single, point_positions, query_positions, reach, indices, distances, scratch)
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
    scratch: np.ndarray,
) -> None:
    last = indices.shape[1] - 1
    for first in range(0, len(queries), _RUN):
        for b in range(len(blocks)):
            count = min(_BLOCK, len(point_positions) - b * _BLOCK)
            for q in range(first, min(first + _RUN, len(queries))):
                _measure(blocks[b], queries[q], scratch)
                for start in range(0, count, _STRIDE):
                    if not _any_below(scratch[start:], distances[q, last]):
                        continue
                    for i in range(start, min(start + _STRIDE, count)):
                        if scratch[i] < distances[q, last]:
                            point = b * _BLOCK + i
                            if abs(point_positions[point] - query_positions[q]) > reach:
                                _insert(indices[q], distances[q], point, scratch[i])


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
def _any_below(values: np.ndarray, bar: float) -> bool:
    count = np.int32(0)
    for i in range(_STRIDE):
        count = np.int32(count + (values[i] < bar))
    return bool(count > 0)


@inlined
def _insert(indices: np.ndarray, distances: np.ndarray, point: int, distance: float) -> None:
    """Put a point into a sorted list, whose last entry drops out."""
    place = len(indices) - 1
    while place > 0 and distances[place - 1] > distance:
        indices[place], distances[place] = indices[place - 1], distances[place - 1]
        place -= 1
    indices[place], distances[place] = point, distance
