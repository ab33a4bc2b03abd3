"""Products and distances of small padded matrices, where a BLAS call costs more than its work."""

from typing import Any

import numpy as np

from commonspace.solvers.compilation import REGISTERS_HOLD_LANES, compiled, inlined
from commonspace.solvers.simd.instructions import SCRATCH_VECTORS
from commonspace.solvers.simd.lanes import LANES, fma, load, registers, splat, store, total

_TERMS_IN_CACHE = 256
_VALUES_IN_CACHE = 2**14

# A tile is as large as the registers allow. With one sum more, the speed halves.
# The sums are kept in `registers()`, which has no bounds check, so they must fit in it.
_SUMS_IN_REGISTERS = SCRATCH_VECTORS if REGISTERS_HOLD_LANES else min(4, SCRATCH_VECTORS)
_TALLEST_TILE = min(5, _SUMS_IN_REGISTERS)


def _tile_product(rows: int) -> Any:
    """`out += A[:, terms] @ B[terms]` on the `rows` rows from `top`, a tile at a time.

    The tile's shape is a constant, so the compiler unrolls the loops over it. A tile that overhangs
    `out` repeats the last vector, and stores the same value twice.
    """
    width = LANES * min(4, max(1, _SUMS_IN_REGISTERS // rows))

    def add(out: np.ndarray, top: int, A: np.ndarray, B: np.ndarray, terms: np.ndarray) -> None:
        sums, last = registers(), out.shape[1] - LANES
        for left in range(0, out.shape[1], width):
            for i in range(rows):
                for j in range(0, width, LANES):
                    store(sums, i * width + j, load(out, (top + i, min(left + j, last))))
            for k in terms:
                for j in range(0, width, LANES):
                    b = load(B, (np.int64(k), min(left + j, last)))
                    for i in range(rows):
                        a = splat(A[np.uint64(top + i), k])
                        store(sums, i * width + j, fma(a, b, load(sums, i * width + j)))
            for i in range(rows):
                for j in range(0, width, LANES):
                    store(out, (top + i, min(left + j, last)), load(sums, i * width + j))

    add.__qualname__ = f"add_{rows}_rows"  # Numba names its cache file after this.
    return compiled(add)


_add_one_row, _add_two_rows, _add_three_rows, _add_four_rows = map(_tile_product, (1, 2, 3, 4))
_add_most_rows = _tile_product(_TALLEST_TILE) if _TALLEST_TILE > 4 else _add_four_rows


@compiled
def add_product(out: np.ndarray, A: np.ndarray, B: np.ndarray, terms: np.ndarray) -> None:
    """`out += A[:, terms] @ B[terms]`. Each entry takes its terms in order, whatever the tiles."""
    width = 4 * LANES * max(1, _VALUES_IN_CACHE // (4 * LANES * max(len(terms), 1)))
    for first in range(0, len(terms), _TERMS_IN_CACHE):
        some = terms[first : first + _TERMS_IN_CACHE]
        for j in range(0, out.shape[1], width):
            panel, source = out[:, j : j + width], B[:, j:]
            for top in range(0, len(out), _TALLEST_TILE):
                rows = len(out) - top
                if rows == 1:
                    _add_one_row(panel, top, A, source, some)
                elif rows == 2:
                    _add_two_rows(panel, top, A, source, some)
                elif rows == 3:
                    _add_three_rows(panel, top, A, source, some)
                elif rows == 4:
                    _add_four_rows(panel, top, A, source, some)
                else:
                    _add_most_rows(panel, top, A, source, some)


@inlined
def add_own_rows(A: np.ndarray, i: int, factors: np.ndarray, terms: np.ndarray) -> None:
    """`A[i] += factors[0, terms] @ A[terms]`, where `terms` does not hold `i`."""
    _add_one_row(A[i : i + 1], 0, factors, A, terms)


@compiled
def add_dots(out: np.ndarray, A: np.ndarray, B: np.ndarray) -> None:
    """`out += A @ B.T`, over the columns that `A` has."""
    last = len(B) - 1
    for k0 in range(0, len(B), 4):
        k1, k2, k3 = min(k0 + 1, last), min(k0 + 2, last), min(k0 + 3, last)
        for i in range(len(A)):
            s0 = s1 = s2 = s3 = splat(0.0)
            for j in range(0, A.shape[1], LANES):
                a = load(A, (i, j))
                s0, s1 = fma(a, load(B, (k0, j)), s0), fma(a, load(B, (k1, j)), s1)
                s2, s3 = fma(a, load(B, (k2, j)), s2), fma(a, load(B, (k3, j)), s3)
            sums = total(s0), total(s1), total(s2), total(s3)
            for k in range(min(4, len(B) - k0)):
                out[i, k0 + k] += sums[k]


@compiled
def squared_distances(A: np.ndarray, B: np.ndarray, factor: float, out: np.ndarray) -> None:
    """`out[i, j] = factor * |A[i] - B[:, j]|²`, from differences, so equal points give zero."""
    last = len(A) - 1
    block = LANES * max(1, 256 // A.shape[1])
    for first in range(0, B.shape[1], block):
        for i0 in range(0, len(A), 4):
            i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
            for j in range(first, min(first + block, B.shape[1]), LANES):
                s0 = s1 = s2 = s3 = splat(0.0)
                for k in range(A.shape[1]):
                    b = load(B, (k, j))
                    d0, d1 = b - splat(A[i0, k]), b - splat(A[i1, k])
                    d2, d3 = b - splat(A[i2, k]), b - splat(A[i3, k])
                    s0, s1 = fma(d0, d0, s0), fma(d1, d1, s1)
                    s2, s3 = fma(d2, d2, s2), fma(d3, d3, s3)
                store(out, (i0, j), s0 * splat(factor))
                store(out, (i1, j), s1 * splat(factor))
                store(out, (i2, j), s2 * splat(factor))
                store(out, (i3, j), s3 * splat(factor))


@compiled
def squared_distances_to_point(A: np.ndarray, point: np.ndarray, out: np.ndarray) -> None:
    """`out[j] = |A[:, j] - point|²`."""
    for j in range(0, A.shape[1], LANES):
        result = splat(0.0)
        for i in range(len(A)):
            difference = load(A, (i, j)) - splat(point[i])
            result = fma(difference, difference, result)
        store(out, j, result)
