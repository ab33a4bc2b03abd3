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

from commonspace.solvers.compilation import compiled
from commonspace.solvers.simd.lanes import (
    LANES,
    aligned_zeros,
    fma,
    largest,
    load,
    maximum,
    padded,
    splat,
    store,
    total,
)
from commonspace.solvers.simd.linalg import add_row, dot, fill_row

TOLERANCE = 1e-10
"""The largest violation of optimality that is left, as a share of the squared radius."""

_RIDGE = 1e-13
_AT_BOUND = 1e-9
_UPDATES_PER_FACTORISATION = 64
_CENTRE, _ORIGIN, _SHIFT = range(3)
_STEP, _ONES, _DISTANCE = range(3)


class Workspace(NamedTuple):
    """The solver's memory, for `d` dimensions and `n` padded points."""

    distances: np.ndarray  # (n,) squared distances from the centre, valid after a solve
    side: np.ndarray  # (n,) +1 where α is 0, -1 where it is at its bound, otherwise 0
    spatial: np.ndarray  # (3, d) the centre, the origin of Z, and the centre less that origin
    free: np.ndarray  # the free points' indices
    Z: np.ndarray
    L: np.ndarray
    vectors: np.ndarray  # (3, free) the Newton step, L⁻¹1, and the free points' distances

    @classmethod
    def allocate(cls, d: int, n: int) -> "Workspace":
        most = min(n, d + 4) + 1
        distances, side = aligned_zeros(2, n)
        return cls(
            distances,
            side,
            np.zeros((3, padded(d))),
            np.zeros(most, np.int64),
            np.zeros((most, padded(d))),
            np.zeros((most, most)),
            np.zeros((3, most)),
        )

    @property
    def centre(self) -> np.ndarray:
        return self.spatial[_CENTRE]


@compiled
def measure(Y: np.ndarray, a: np.ndarray, distances: np.ndarray) -> None:
    """Write every point's squared distance from `a`."""
    for j in range(0, Y.shape[1], LANES):
        result = splat(0.0)
        for c in range(len(Y)):
            difference = load(Y, (c, j)) - splat(a[c])
            result = fma(difference, difference, result)
        store(distances, j, result)


@compiled
def _most_violated(distances: np.ndarray, side: np.ndarray, level: float) -> int:
    """The point furthest on the wrong side of the squared radius `level`, or -1."""
    worst, where = splat(0.0), splat(level)
    for j in range(0, len(side), LANES):
        worst = maximum(load(side, j) * (load(distances, j) - where), worst)
    violation = largest(worst)
    if violation > TOLERANCE * level:
        for j in range(0, len(side), LANES):
            if largest(load(side, j) * (load(distances, j) - where)) == violation:
                for i in range(j, j + LANES):
                    if side[i] * (distances[i] - level) == violation:
                        return i
    return -1


@compiled
def _append(
    Y: np.ndarray, i: int, k: int, lift: float, spatial: np.ndarray, Z: np.ndarray, L: np.ndarray
) -> None:
    """Make point `i` row `k` of `Z` and `L`. The diagonal of `L` is stored inverted."""
    for c in range(len(Y)):
        Z[k, c] = Y[c, i] - spatial[_ORIGIN, c]
    norm = dot(Z, k, Z, k) + lift
    remainder = norm
    for r in range(k):
        value = dot(Z, k, Z, r) + lift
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
        for j in range(0, Z.shape[1], LANES):
            store(Z, (r, j), load(Z, (r + 1, j)))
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
    k: int, spatial: np.ndarray, Z: np.ndarray, vectors: np.ndarray
) -> tuple[float, float]:
    """Measure the free points; return their least and greatest squared distance."""
    low, high = np.inf, 0.0
    for r in range(k):
        result = splat(0.0)
        for j in range(0, Z.shape[1], LANES):
            difference = load(Z, (r, j)) - load(spatial, (_SHIFT, j))
            result = fma(difference, difference, result)
        distance = vectors[_DISTANCE, r] = total(result)
        low, high = min(low, distance), max(high, distance)
    return low, high


@compiled
def _factorise(
    Y: np.ndarray, k: int, free: np.ndarray, spatial: np.ndarray, Z: np.ndarray, L: np.ndarray
) -> float:
    """Rebuild `Z` and `L` about the present centre; return the squared lifting coordinate."""
    for c in range(len(Y)):
        spatial[_ORIGIN, c] += spatial[_SHIFT, c]
    fill_row(spatial, _SHIFT, 0.0)
    lift = 1e-300
    for r in range(k):
        distance = 0.0
        for c in range(len(Y)):
            distance += (Y[c, free[r]] - spatial[_ORIGIN, c]) ** 2
        lift = max(lift, distance)
    for r in range(k):
        _append(Y, free[r], r, lift, spatial, Z, L)
    return lift


@compiled
def pivot(
    Y: np.ndarray, bounds: np.ndarray, alpha: np.ndarray, rest: np.ndarray, work: Workspace
) -> bool:
    """Make the feasible `alpha` optimal in place; return whether that succeeded.

    `alpha` is a vertex or an earlier answer, so at most about `d + 1` points are free. `rest` is
    what points outside `Y`, whose weights stay fixed, add to the centre.
    """
    distances, side, spatial, free, Z, L, vectors = work
    d, n = Y.shape
    for c in range(d):
        weighted = splat(0.0)
        for j in range(0, n, LANES):
            weighted = fma(load(alpha, j), load(Y, (c, j)), weighted)
        spatial[_ORIGIN, c], spatial[_SHIFT, c] = rest[c] + total(weighted), 0.0
    k = np.int64(0)
    for i in range(n):
        side[i] = np.float64(alpha[i] < bounds[i]) - np.float64(alpha[i] > 0.0)
    for i in range(n):
        if side[i] == 0.0 and alpha[i] > 0.0 and k < len(free):
            free[k] = i
            k += 1

    lift, updates, converged = _factorise(Y, k, free, spatial, Z, L), 0, False
    for _ in range(1000 + 50 * n):
        low, high = _free_distances(k, spatial, Z, vectors)
        if high - low > 0.1 * TOLERANCE * high:
            moved = dot(spatial, _SHIFT, spatial, _SHIFT)
            stale = not 0.01 * lift < high < 100.0 * lift or moved > 100.0 * lift
            if stale or updates > _UPDATES_PER_FACTORISATION:
                lift, updates = _factorise(Y, k, free, spatial, Z, L), 0
                low, high = _free_distances(k, spatial, Z, vectors)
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
                add_row(spatial, _SHIFT, length * vectors[_STEP, r], Z, r)
            if blocking >= 0:
                i, full = free[blocking], vectors[_STEP, blocking] > 0.0
                alpha[i], side[i] = (bounds[i], -1.0) if full else (0.0, 1.0)
                _remove(blocking, k, free, Z, L)
                k -= 1
            continue

        for c in range(d):
            spatial[_CENTRE, c] = spatial[_ORIGIN, c] + spatial[_SHIFT, c]
        measure(Y, spatial[_CENTRE], distances)
        # Judged by these same distances, a free point's twin is never a violator.
        entering = _most_violated(distances, side, distances[free[0]] if k else 0.0)
        converged = entering < 0
        if converged or k == len(free):
            break
        side[entering], free[k] = 0.0, entering
        _append(Y, entering, k, lift, spatial, Z, L)
        k += 1

    for r in range(k):
        i = free[r]
        alpha[i] = snapped(alpha[i], bounds[i])
    return converged


@compiled
def snapped(weight: float, bound: float) -> float:
    """`weight`, or the limit that it misses only by rounding."""
    margin = _AT_BOUND * min(bound, 0.01)
    return 0.0 if weight < margin else bound if weight > bound - margin else weight
