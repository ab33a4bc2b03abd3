"""Products and distances of small padded matrices, where a BLAS call costs more than its work."""

import numpy as np

from commonspace.solvers.compilation import compiled, inlined
from commonspace.solvers.simd.lanes import LANES, fma, load, splat, store, total

_TERMS_IN_CACHE = 256
_VALUES_IN_CACHE = 2**14


@compiled
def _add_five_rows(
    out: np.ndarray, i0: int, A: np.ndarray, B: np.ndarray, terms: np.ndarray
) -> None:
    last = len(out) - 1
    i1, i2, i3, i4 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last), min(i0 + 4, last)
    for j0 in range(0, out.shape[1], 2 * LANES):
        j1 = min(j0 + LANES, out.shape[1] - LANES)
        s00, s01 = load(out, (i0, j0)), load(out, (i0, j1))
        s10, s11 = load(out, (i1, j0)), load(out, (i1, j1))
        s20, s21 = load(out, (i2, j0)), load(out, (i2, j1))
        s30, s31 = load(out, (i3, j0)), load(out, (i3, j1))
        s40, s41 = load(out, (i4, j0)), load(out, (i4, j1))
        for k in terms:
            b0, b1 = load(B, (np.int64(k), j0)), load(B, (np.int64(k), j1))
            a0, a1, a2, a3 = splat(A[i0, k]), splat(A[i1, k]), splat(A[i2, k]), splat(A[i3, k])
            s00, s01 = fma(a0, b0, s00), fma(a0, b1, s01)
            s10, s11 = fma(a1, b0, s10), fma(a1, b1, s11)
            s20, s21 = fma(a2, b0, s20), fma(a2, b1, s21)
            s30, s31 = fma(a3, b0, s30), fma(a3, b1, s31)
            s40, s41 = fma(splat(A[i4, k]), b0, s40), fma(splat(A[i4, k]), b1, s41)
        tile = (i0, s00, s01), (i1, s10, s11), (i2, s20, s21), (i3, s30, s31), (i4, s40, s41)
        for i, left, right in tile:
            store(out, (i, j0), left)
            store(out, (i, j1), right)


@compiled
def _add_two_rows(
    out: np.ndarray, i0: int, A: np.ndarray, B: np.ndarray, terms: np.ndarray
) -> None:
    i1, last = min(i0 + 1, len(out) - 1), out.shape[1] - LANES
    for j0 in range(0, out.shape[1], 4 * LANES):
        j1, j2, j3 = min(j0 + LANES, last), min(j0 + 2 * LANES, last), min(j0 + 3 * LANES, last)
        s00, s10 = load(out, (i0, j0)), load(out, (i1, j0))
        s01, s11 = load(out, (i0, j1)), load(out, (i1, j1))
        s02, s12 = load(out, (i0, j2)), load(out, (i1, j2))
        s03, s13 = load(out, (i0, j3)), load(out, (i1, j3))
        for k in terms:
            a0, a1, r = splat(A[i0, k]), splat(A[i1, k]), np.int64(k)
            b0, b1, b2, b3 = load(B, (r, j0)), load(B, (r, j1)), load(B, (r, j2)), load(B, (r, j3))
            s00, s10 = fma(a0, b0, s00), fma(a1, b0, s10)
            s01, s11 = fma(a0, b1, s01), fma(a1, b1, s11)
            s02, s12 = fma(a0, b2, s02), fma(a1, b2, s12)
            s03, s13 = fma(a0, b3, s03), fma(a1, b3, s13)
        for j, top, bottom in (j0, s00, s10), (j1, s01, s11), (j2, s02, s12), (j3, s03, s13):
            store(out, (i0, j), top)
            store(out, (i1, j), bottom)


@compiled
def add_product(out: np.ndarray, A: np.ndarray, B: np.ndarray, terms: np.ndarray) -> None:
    """`out += A[:, terms] @ B[terms]`, in tiles of up to ten vectors that stay in registers.

    A tile that overhangs `out` repeats the last row or vector, and stores the same value twice.
    """
    width = 4 * LANES * max(1, _VALUES_IN_CACHE // (4 * LANES * max(len(terms), 1)))
    for first in range(0, len(terms), _TERMS_IN_CACHE):
        some = terms[first : first + _TERMS_IN_CACHE]
        for j in range(0, out.shape[1], width):
            panel, source = out[:, j : j + width], B[:, j:]
            for i in range(0, len(out), 5):
                if len(out) - i > 2:
                    _add_five_rows(panel, i, A, source, some)
                else:
                    _add_two_rows(panel, i, A, source, some)


@inlined
def add_own_rows(A: np.ndarray, i: int, factors: np.ndarray, terms: np.ndarray) -> None:
    """`A[i] += factors[0, terms] @ A[terms]`, where `terms` does not hold `i`."""
    _add_two_rows(A[i : i + 1], 0, factors, A, terms)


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
