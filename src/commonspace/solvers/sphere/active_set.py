"""The SVDD dual on explicit points, by an exact active-set method.

    maximise  Σ α_i |y_i|² − |Σ α_i y_i|²    subject to  Σ α_i = 1,  0 ≤ α_i ≤ bound_i

Free points (those between their bounds) are kept on one sphere by Newton steps. The point that
most violates optimality joins them, and a step that meets a bound sends a point away. The Hessian
is the Gram matrix of the free points, lifted by one constant coordinate and given a tiny ridge.
An affinely dependent point then yields a huge step along the dependency, which always meets a
bound, so degenerate input needs no case of its own.

Y : (d, n) the points as columns; padding has bound 0
a : (d,) the centre, Σ α_i y_i
Z : (free, d) the free points, relative to the centre at the last factorisation
L : (free, free) the lower Cholesky factor of the lifted Gram matrix
"""

from typing import NamedTuple

import numpy as np

from commonspace.solvers.compilation import compiled, inlined
from commonspace.solvers.simd.lanes import aligned_zeros, padded
from commonspace.solvers.simd.linalg import squared_distances_to_point
from commonspace.solvers.simd.rows import (
    add_row,
    argmax_weighted_offset,
    copy_row,
    dot,
    fill_row,
    squared_distance,
)

TOLERANCE = 1e-10
"""The largest violation of optimality that is left, as a share of the squared radius."""

_RIDGE = 1e-13
_AT_BOUND = 1e-9
_UPDATES_PER_FACTORISATION = 64
_STEP, _ONES, _DISTANCE = range(3)


class Workspace(NamedTuple):
    """The solver's memory, for `d` dimensions and `n` padded points."""

    distances: np.ndarray  # (n,) squared distances from the centre, valid after a solve
    side: np.ndarray  # (n,) +1 where α is 0, -1 where it is at its bound, otherwise 0
    centre: np.ndarray  # (d,) padded, like the next two; valid after a solve
    origin: np.ndarray  # (d,) the point that Z is relative to
    shift: np.ndarray  # (d,) the centre less that origin
    free: np.ndarray  # the free points' indices
    Z: np.ndarray
    L: np.ndarray
    vectors: np.ndarray  # (3, free) the Newton step, L⁻¹1, and the free points' distances

    @classmethod
    def allocate(cls, d: int, n: int) -> Workspace:
        most = min(n, d + 4) + 1
        distances, side = aligned_zeros(2, n)
        centre, origin, shift = np.zeros((3, padded(d)))
        return cls(
            distances,
            side,
            centre,
            origin,
            shift,
            np.zeros(most, np.int64),
            np.zeros((most, padded(d))),
            np.zeros((most, most)),
            np.zeros((3, most)),
        )


@inlined
def _most_violated(distances: np.ndarray, side: np.ndarray, level: float) -> int:
    """The point furthest on the wrong side of the squared radius `level`, or -1."""
    return argmax_weighted_offset(side, distances, level, TOLERANCE * level)


@compiled
def _append(
    Y: np.ndarray, i: int, k: int, lift: float, origin: np.ndarray, Z: np.ndarray, L: np.ndarray
) -> None:
    """Make point `i` row `k` of `Z` and `L`. The diagonal of `L` is stored inverted."""
    for c in range(len(Y)):
        Z[k, c] = Y[c, i] - origin[c]
    norm = dot(Z[k], Z[k]) + lift
    remainder = norm
    for r in range(k):
        value = dot(Z[k], Z[r]) + lift
        for s in range(r):
            value -= L[k, s] * L[r, s]
        L[k, r] = value * L[r, r]
        remainder -= L[k, r] ** 2
    L[k, k] = 1.0 / np.sqrt(max(remainder, 0.0) + _RIDGE * norm)


@compiled
def _remove(position: int, k: int, free: np.ndarray, Z: np.ndarray, L: np.ndarray) -> None:
    """Drop one of `k` free points, and make `L` triangular again by Givens rotations."""
    for r in range(position, k - 1):
        free[r] = free[r + 1]
        copy_row(Z[r], Z[r + 1])
        for s in range(r + 2):
            L[r, s] = L[r + 1, s]
    for r in range(position, k - 1):
        diagonal = 1.0 / L[r, r + 1]
        inverse = 1.0 / np.sqrt(L[r, r] ** 2 + diagonal**2)
        cosine, sine = L[r, r] * inverse, diagonal * inverse
        L[r, r] = inverse
        for s in range(r + 1, k - 1):
            left, right = L[s, r], L[s, r + 1]
            L[s, r], L[s, r + 1] = cosine * left + sine * right, cosine * right - sine * left


@compiled
def _newton_step(k: int, level: float, L: np.ndarray, vectors: np.ndarray) -> None:
    """The change of the free weights, summing to zero, that puts their points on one sphere."""
    along, norm = 0.0, 0.0
    for r in range(k):
        step, one = 0.5 * (vectors[_DISTANCE, r] - level), 1.0
        for s in range(r):
            step -= L[r, s] * vectors[_STEP, s]
            one -= L[r, s] * vectors[_ONES, s]
        step, one = step * L[r, r], one * L[r, r]
        vectors[_STEP, r], vectors[_ONES, r] = step, one
        along, norm = along + step * one, norm + one * one
    multiplier = along / norm
    for r in range(k - 1, -1, -1):
        step = vectors[_STEP, r] - multiplier * vectors[_ONES, r]
        for s in range(k - 1, r, -1):
            step -= L[s, r] * vectors[_STEP, s]
        vectors[_STEP, r] = step * L[r, r]


@compiled
def _free_distances(
    k: int, shift: np.ndarray, Z: np.ndarray, vectors: np.ndarray
) -> tuple[float, float]:
    """Measure the free points; return their least and greatest squared distance."""
    low, high = np.inf, 0.0
    for r in range(k):
        distance = vectors[_DISTANCE, r] = squared_distance(Z[r], shift)
        low, high = min(low, distance), max(high, distance)
    return low, high


@compiled
def _factorise(
    Y: np.ndarray,
    k: int,
    free: np.ndarray,
    origin: np.ndarray,
    shift: np.ndarray,
    Z: np.ndarray,
    L: np.ndarray,
) -> float:
    """Rebuild `Z` and `L` about the present centre; return the squared lifting coordinate."""
    for c in range(len(Y)):
        origin[c] += shift[c]
    fill_row(shift, 0.0)
    lift = 1e-300
    for r in range(k):
        distance = 0.0
        for c in range(len(Y)):
            distance += (Y[c, free[r]] - origin[c]) ** 2
        lift = max(lift, distance)
    for r in range(k):
        _append(Y, free[r], r, lift, origin, Z, L)
    return lift


@compiled
def pivot(
    Y: np.ndarray, bounds: np.ndarray, alpha: np.ndarray, fixed_share: np.ndarray, work: Workspace
) -> bool:
    """Make the feasible `alpha` optimal in place; return whether that succeeded.

    `alpha` is a vertex or an earlier answer, so at most about `d + 1` points are free.
    `fixed_share` is what points outside `Y`, whose weights stay fixed, add to the centre.
    """
    distances, side, centre, origin, shift, free, Z, L, vectors = work
    d, n = Y.shape
    for c in range(d):
        origin[c], shift[c] = fixed_share[c] + dot(Y[c], alpha), 0.0
    k = np.int64(0)
    for i in range(n):
        side[i] = np.float64(alpha[i] < bounds[i]) - np.float64(alpha[i] > 0.0)
    for i in range(n):
        if side[i] == 0.0 and alpha[i] > 0.0 and k < len(free):
            free[k] = i
            k += 1

    lift, updates, converged = _factorise(Y, k, free, origin, shift, Z, L), 0, False
    for _ in range(1000 + 50 * n):
        low, high = _free_distances(k, shift, Z, vectors)
        if high - low > 0.1 * TOLERANCE * high:
            moved = dot(shift, shift)
            stale = not 0.01 * lift < high < 100.0 * lift or moved > 100.0 * lift
            if stale or updates > _UPDATES_PER_FACTORISATION:
                lift, updates = _factorise(Y, k, free, origin, shift, Z, L), 0
                low, high = _free_distances(k, shift, Z, vectors)
            updates += 1
            _newton_step(k, high, L, vectors)
            length, blocking = 1.0, -1
            for r in range(k):
                step = vectors[_STEP, r]
                room = bounds[free[r]] - alpha[free[r]] if step > 0.0 else alpha[free[r]]
                if room < length * abs(step):
                    length, blocking = max(room, 0.0) / abs(step), r
            for r in range(k):
                alpha[free[r]] += length * vectors[_STEP, r]
                add_row(shift, length * vectors[_STEP, r], Z[r])
            if blocking >= 0:
                i, full = free[blocking], vectors[_STEP, blocking] > 0.0
                alpha[i], side[i] = (bounds[i], -1.0) if full else (0.0, 1.0)
                _remove(blocking, k, free, Z, L)
                k -= 1
            continue

        for c in range(d):
            centre[c] = origin[c] + shift[c]
        squared_distances_to_point(Y, centre, distances)
        # Judged by these same distances, a free point's twin is never a violator.
        entering = _most_violated(distances, side, distances[free[0]] if k else 0.0)
        converged = entering < 0
        if converged or k == len(free):
            break
        side[entering], free[k] = 0.0, entering
        _append(Y, entering, k, lift, origin, Z, L)
        k += 1

    for r in range(k):
        i = free[r]
        alpha[i] = snapped(alpha[i], bounds[i])
    return converged


@compiled
def snapped(weight: float, bound: float) -> float:
    """`weight`, or the limit that it misses only by rounding."""
    margin = _AT_BOUND * min(bound, 0.01)
    if weight < margin:
        return 0.0
    if weight > bound - margin:
        return bound
    return weight
