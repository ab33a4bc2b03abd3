"""The MS-SVDD objective and its gradient at fixed α, in the letters of `layout`.

    L = Σ α |y|² − |a|² + β ω

Every regularizer's gradient has the form 2 Z_m X_m, so only `Z` differs between them.
"""

from typing import NamedTuple

import numpy as np

from commonspace.solvers.compilation import compiled
from commonspace.solvers.simd.lanes import (
    LANES,
    fma,
    load,
    splat,
    store,
    total,
)
from commonspace.solvers.simd.linalg import add_product, fill_row
from commonspace.solvers.subspace.layout import Points, State

NOTHING, ROWS, SUPPORT, BOUNDARY = range(4)
"""The points that a regularizer looks at."""


class Regularizer(NamedTuple):
    """`ω`: the squared norm of the points it `uses`, within each view or summed across them."""

    uses: int
    across_views: bool


@compiled
def visits_every_point(points: Points, regularizer: Regularizer) -> bool:
    """Whether the gradient depends on the points that have no weight, beyond their `moments`."""
    return regularizer.uses == ROWS and (regularizer.across_views or not len(points.moments))


@compiled
def _penalise_rows(points: Points, state: State, beta: float, across_views: bool) -> float:
    """Add the share of `omega1` or `omega4` to `Z`, and return `ω`."""
    Y, Z, pairs = state.Y, state.Z, points.pairs
    omega = 0.0
    for c in range(len(Y)):
        origin = state.origin[c]
        if across_views:
            for row in range(pairs.shape[1]):
                summed = 0.0
                for m in range(len(pairs)):
                    if pairs[m, row] >= 0:
                        summed += Y[c, pairs[m, row]] + origin
                weighted = points.pair_counts[row] * summed
                omega += weighted * summed
                for m in range(len(pairs)):
                    if pairs[m, row] >= 0:
                        Z[c, pairs[m, row]] += beta * weighted
        else:
            squares = splat(0.0)
            for j in range(0, Y.shape[1], LANES):
                y = load(Y, (c, j)) - splat(-origin)
                counted = load(points.counts, j) * y
                squares = fma(counted, y, squares)
                store(Z, (c, j), fma(splat(beta), counted, load(Z, (c, j))))
            omega += total(squares)
    return omega


@compiled
def _penalise_moments(moments: np.ndarray, Q: np.ndarray, G: np.ndarray, beta: float) -> float:
    """Write the share of `omega1` to `G` without visiting the points, and return `ω`."""
    omega = splat(0.0)
    for c in range(len(Q)):
        for j in range(0, Q.shape[1], LANES):
            stretched = load(moments, j) * load(Q, (c, j))
            omega = fma(stretched, load(Q, (c, j)), omega)
            store(G, (c, j), splat(beta) * stretched)
    return total(omega)


@compiled
def _penalise_weighted(starts: np.ndarray, state: State, beta: float, across_views: bool) -> float:
    """Add the share of `omega2`, `omega3`, `omega5` or `omega6` to `Z`, and return `ω`."""
    Y, Z, sums, weights = state.Y, state.Z, state.sums, state.weights
    views, omega = len(starts) - 1, 0.0
    for c in range(len(Y)):
        sums[views, c] = 0.0
        for m in range(views):
            summed = splat(0.0)
            for j in range(starts[m], starts[m + 1], LANES):
                summed = fma(load(weights, j), load(Y, (c, j)) - splat(-state.origin[c]), summed)
            sums[m, c] = total(summed)
            sums[views, c] += sums[m, c]
        for m in range(views):
            pull = sums[views if across_views else m, c]
            omega += pull * sums[m, c]
            for j in range(starts[m], starts[m + 1], LANES):
                store(Z, (c, j), fma(splat(beta * pull), load(weights, j), load(Z, (c, j))))
    return omega


@compiled
def differentiate(
    points: Points,
    state: State,
    alpha: np.ndarray,
    bounds: np.ndarray,
    centre: np.ndarray,
    regularizer: Regularizer,
    beta: float,
) -> float:
    """Write half the gradient of `L` to `state.G`, and return `L`."""
    Y, Z, G, columns, starts = state.Y, state.Z, state.G, points.columns, points.starts
    spread = splat(0.0)
    for c in range(len(Y)):
        fill_row(G, c, 0.0)
        for j in range(0, Y.shape[1], LANES):
            offset = load(Y, (c, j)) - splat(centre[c])
            weighted = load(alpha, j) * offset
            spread = fma(weighted, offset, spread)
            store(Z, (c, j), weighted)

    omega, dense = 0.0, visits_every_point(points, regularizer)
    if dense:
        omega = _penalise_rows(points, state, beta, regularizer.across_views)
    elif regularizer.uses == ROWS:
        omega = _penalise_moments(points.moments, state.Q, G, beta)
    elif regularizer.uses != NOTHING:
        outliers_too, weights = regularizer.uses == SUPPORT, state.weights
        for i in range(len(alpha)):
            weights[i] = alpha[i] if outliers_too | (alpha[i] < bounds[i]) else 0.0
        omega = _penalise_weighted(starts, state, beta, regularizer.across_views)

    for m in range(len(points.shapes)):
        terms = points.every[: points.shapes[m, 0]]
        if not dense:
            count, support, own = 0, state.support[starts[m] :], alpha[starts[m] :]
            for i in range(len(terms)):
                support[np.uint64(count)] = i
                count += own[i] > 0.0
            terms, state.supported[m] = support[:count], count
        add_product(
            G[:, columns[m] : columns[m + 1]], Z[:, starts[m] :], points.X[:, columns[m] :], terms
        )
    return total(spread) + beta * omega
