"""The MS-SVDD objective and its gradient at fixed α, in the letters of `layout`.

    L = Σ α |y|² − |a|² + β ω

Every regularizer's gradient has the form 2 Z_m X_m, so only `Z` differs between them.
"""

from typing import NamedTuple

import numpy as np

from commonspace.solvers.compilation import compiled, inlined
from commonspace.solvers.simd.linalg import add_product
from commonspace.solvers.simd.rows import (
    add_row,
    add_weighted_offsets,
    fill_row,
    sum_weighted_offsets,
    weigh_offsets,
    weigh_rows,
)
from commonspace.solvers.subspace.layout import Points, State

NOTHING, ROWS, SUPPORT, BOUNDARY = range(4)
"""The points that a regularizer uses: none, all of them, those with weight (weighted by `α`), or
those whose weight is also below its bound (weighted by `λ`, which is `α` there and 0 elsewhere)."""


class Regularizer(NamedTuple):
    """`ω`: the squared norm of the points it `uses`, within each view or summed across them."""

    uses: int
    across_views: bool


@inlined
def visits_every_point(regularizer: Regularizer, are_orthogonal: bool) -> bool:
    """Whether the gradient depends on the points that have no weight, beyond their `moments`."""
    return regularizer.uses == ROWS and (regularizer.across_views or not are_orthogonal)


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
    for c in range(len(G)):
        fill_row(G[c], 0.0)

    # Z = α (Y − a), and Σ α |y − a|² equals Σ α |y|² − |a|².
    variance = weigh_offsets(Z, alpha, Y, centre)

    if regularizer.uses == NOTHING:
        omega = 0.0
    elif regularizer.uses != ROWS:
        _choose_weights(state.weights, alpha, bounds, regularizer.uses)
        omega = _penalise_weighted_sums(starts, state, beta, regularizer.across_views)
    elif regularizer.across_views:
        omega = _penalise_summed_views(points, state, beta)
    elif points.are_orthogonal:
        # Here XᵀX = diag(moments), so ω = Σ moments Q² and its share of G need no points.
        omega = weigh_rows(G, beta, points.moments, state.Q)
    else:
        omega = _penalise_points(points.counts, state, beta)

    # G_m += Z_m X_m, over the points at which Z can differ from zero.
    for m in range(len(points.shapes)):
        n = points.shapes[m, 0]
        if visits_every_point(regularizer, points.are_orthogonal):
            terms = points.indices[:n]
        else:
            support = state.support[starts[m] :]
            state.support_sizes[m] = _list_support(support, alpha[starts[m] :], n)
            terms = support[: state.support_sizes[m]]
        add_product(
            G[:, columns[m] : columns[m + 1]], Z[:, starts[m] :], points.X[:, columns[m] :], terms
        )
    return variance + beta * omega


@inlined
def _penalise_points(counts: np.ndarray, state: State, beta: float) -> float:
    """`omega1`: return `ω = Σ_m |Y_m|²`, and add `β Y` to `Z`."""
    omega = 0.0
    for c in range(len(state.Y)):
        omega += add_weighted_offsets(state.Z[c], beta, counts, state.Y[c], -state.origin[c])
    return omega


@compiled
def _penalise_summed_views(points: Points, state: State, beta: float) -> float:
    """`omega4`: return `ω = |Σ_m Y_m|²`, and add `β Σ_m Y_m` to each view's `Z`."""
    Y, Z, pairs = state.Y, state.Z, points.pairs
    omega = 0.0
    for c in range(len(Y)):
        origin = state.origin[c]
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
    return omega


@inlined
def _choose_weights(weights: np.ndarray, alpha: np.ndarray, bounds: np.ndarray, uses: int) -> None:
    """Write `α` for the `SUPPORT`, or `λ` for the `BOUNDARY`."""
    with_outliers = uses == SUPPORT
    for i in range(len(alpha)):
        weights[i] = alpha[i] if with_outliers | (alpha[i] < bounds[i]) else 0.0


@compiled
def _penalise_weighted_sums(
    starts: np.ndarray, state: State, beta: float, across_views: bool
) -> float:
    """Return `ω`, and add its share to `Z`, given each view's sum `s_m = Y_m w_m` by `weights`.

    omega2, omega3:    ω = Σ_m |s_m|²    Z_m += β s_m w_mᵀ
    omega5, omega6:    ω = |Σ_m s_m|²    Z_m += β (Σ_k s_k) w_mᵀ
    """
    sums, d, n_views = state.sums, len(state.Y), len(starts) - 1
    for c in range(d):
        sums[n_views, c] = 0.0
    for m in range(n_views):
        Y, weights = state.Y[:, starts[m] :], state.weights[starts[m] : starts[m + 1]]
        for c in range(d):
            sums[m, c] = sum_weighted_offsets(weights, Y[c], -state.origin[c])
            sums[n_views, c] += sums[m, c]
    for m in range(n_views):
        Z, weights = state.Z[:, starts[m] : starts[m + 1]], state.weights[starts[m] :]
        for c in range(d):
            add_row(Z[c], beta * sums[n_views if across_views else m, c], weights)
    omega = 0.0
    for c in range(d):
        for m in range(n_views):
            omega += sums[n_views if across_views else m, c] * sums[m, c]
    return omega


@inlined
def _list_support(support: np.ndarray, alpha: np.ndarray, n: int) -> int:
    """Write which of the first `n` points have weight to `support`, and return how many do."""
    count = 0
    for i in range(n):
        # Writing every index avoids a branch that the processor could not predict.
        support[np.uint64(count)] = i
        count += alpha[i] > 0.0
    return count
