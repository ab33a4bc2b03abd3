"""The MS-SVDD training loop: one sphere, and one orthonormal projection for each view.

It alternates an exact SVDD solve with a gradient step, at fixed α, on

    L = Σ α |y|² − |a|² + β ω.

Every regularizer's gradient has the form 2 Z_m X_m, so only `Z` differs between them.

X : (points, ΣD) each view's distinct rows, in that view's block of columns
Q : (d, ΣD) the projections, side by side
Y : (d, Σn) the projected points, view after view, relative to `origin`
Z : (d, Σn) half the gradient of L with respect to Y
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from commonspace.solvers.active_set import Workspace, pivot
from commonspace.solvers.compilation import compiled
from commonspace.solvers.linalg import add_product, dot, fill_row, orthonormalise
from commonspace.solvers.simd import (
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
from commonspace.solvers.sphere import (
    FEW_POINTS,
    Solver,
    Sphere,
    check_convergence,
    cold_start,
    describe,
    solve_many,
)

NOTHING, ROWS, SUPPORT, BOUNDARY = range(4)
"""The points that a regularizer looks at."""

SETTLED = 1e-13
"""Projections whose entries all return to within this after two steps have stopped changing."""


class Regularizer(NamedTuple):
    """`ω`: the squared norm of the points it `uses`, within each view or summed across them."""

    uses: int
    across_views: bool


class Points(NamedTuple):
    """The training points of all views, laid out for the compiled loop."""

    X: np.ndarray
    XT: np.ndarray
    metric: np.ndarray  # (ΣD,) multiplies the gradient's columns
    moments: np.ndarray  # (ΣD,) the diagonal of each XᵀX if that is all of it; otherwise empty
    mean: np.ndarray  # (1, D_0) the first view's mean, whose projection is the origin of Y
    counts: np.ndarray  # (Σn,) how many rows each point stands for; 0 in the padding
    pairs: np.ndarray  # (views, distinct rows) each row's point in each view, or -1
    pair_counts: np.ndarray
    columns: np.ndarray  # (views + 1,) where each view starts in Q
    starts: np.ndarray  # (views + 1,) where each view starts in Y
    shapes: np.ndarray  # (views, 2) each view's points and features, without padding
    every: np.ndarray  # 0, 1, 2, ...

    @classmethod
    def pack(
        cls,
        features: Sequence[np.ndarray],
        counts: Sequence[np.ndarray],
        metrics: Sequence[np.ndarray | float],
        pairs: np.ndarray,
        pair_counts: np.ndarray,
        *,
        orthogonal: bool,
    ) -> "Points":
        """Lay out each view's distinct `features`. `pairs` indexes them, row by view.

        `orthogonal` promises that the features of a view are, as those of a kernel map are.
        """
        shapes = np.array([view.shape for view in features])
        starts, columns = (np.cumsum([0, *map(padded, sizes)]) for sizes in shapes.T)
        X = aligned_zeros(padded(shapes[:, 0].max()), columns[-1])
        XT = aligned_zeros(*X.T.shape)
        metric, weights = np.zeros(columns[-1]), np.zeros(starts[-1])
        moments = np.zeros(columns[-1] * orthogonal)
        for m, (n, width) in enumerate(shapes):
            block = slice(columns[m], columns[m] + width)
            X[:n, block], XT[block, :n], metric[block] = features[m], features[m].T, metrics[m]
            weights[starts[m] : starts[m] + n] = counts[m]
            if orthogonal:
                moments[block] = np.einsum("i,ij,ij->j", counts[m], features[m], features[m])
        mean = np.zeros((1, columns[1]))
        mean[0, : shapes[0, 1]] = counts[0] @ features[0] / counts[0].sum()
        index = np.ascontiguousarray(np.where(pairs < 0, -1, pairs + starts[:-1]).T)
        every = np.arange(shapes.max(), dtype=np.uint64)
        repeats = pair_counts.astype(float)
        return cls(
            X, XT, metric, moments, mean, weights, index, repeats, columns, starts, shapes, every
        )


class State(NamedTuple):
    """What one fit changes as it goes."""

    Q: np.ndarray
    G: np.ndarray  # half the gradient of L with respect to Q
    earlier: np.ndarray  # Q two steps ago
    Y: np.ndarray
    Z: np.ndarray
    origin: np.ndarray
    sums: np.ndarray  # (views + 1, d) scratch
    weights: np.ndarray  # (Σn,) the weights that the regularizer gives the points
    support: np.ndarray

    @classmethod
    def allocate(cls, points: Points, start: Sequence[np.ndarray]) -> "State":
        d, n = len(start[0]), len(points.counts)
        Q, G, earlier = aligned_zeros(3, d, len(points.metric))
        for first, directions in zip(points.columns, start, strict=False):
            Q[:, first : first + directions.shape[1]] = directions
        Y, Z = aligned_zeros(2, d, n)
        sums = np.zeros((len(start) + 1, d))
        return cls(Q, G, earlier, Y, Z, np.zeros(d), sums, np.zeros(n), np.zeros(n, np.uint64))


@dataclass(frozen=True)
class Subspace:
    """A finished fit. `sphere.weights` follows the layout of `Points.counts`."""

    projections: list[np.ndarray]
    sphere: Sphere
    objective_history: np.ndarray
    heaviest: float  # the most weight that one row's view carried in any step
    unique: bool  # whether, in every step, no other weights were as good


@compiled
def project(points: Points, state: State) -> None:
    """`Y_m = Q_m X_mᵀ`, less an origin that keeps far-away data from losing its digits."""
    Q, Y, columns, starts = state.Q, state.Y, points.columns, points.starts
    for c in range(len(Q)):
        state.origin[c] = dot(points.mean, 0, Q, c)
        fill_row(Y, c, -state.origin[c])
    for m in range(len(points.shapes)):
        add_product(
            Y[:, starts[m] : starts[m + 1]],
            Q[:, columns[m] :],
            points.XT[columns[m] :],
            points.every[: points.shapes[m, 1]],
        )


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

    omega, dense = 0.0, False
    if regularizer.uses == ROWS and len(points.moments) and not regularizer.across_views:
        omega = _penalise_moments(points.moments, state.Q, G, beta)
    elif regularizer.uses == ROWS:
        omega, dense = _penalise_rows(points, state, beta, regularizer.across_views), True
    elif regularizer.uses != NOTHING:
        outliers_too, weights = regularizer.uses == SUPPORT, state.weights
        for i in range(len(alpha)):
            weights[i] = alpha[i] if outliers_too | (alpha[i] < bounds[i]) else 0.0
        omega = _penalise_weighted(starts, state, beta, regularizer.across_views)

    for m in range(len(points.shapes)):
        terms = points.every[: points.shapes[m, 0]]
        if not dense:
            count, support, own = 0, state.support, alpha[starts[m] :]
            for i in range(len(terms)):
                support[np.uint64(count)] = i
                count += own[i] > 0.0
            terms = support[:count]
        add_product(
            G[:, columns[m] : columns[m + 1]], Z[:, starts[m] :], points.X[:, columns[m] :], terms
        )
    return total(spread) + beta * omega


@compiled
def _descend(points: Points, state: State, eta: float) -> None:
    """Step against the gradient, then restore orthonormal rows in each view."""
    Q, columns = state.Q, points.columns
    for j in range(0, Q.shape[1], LANES):
        rate = splat(-2.0 * eta) * load(points.metric, j)
        for c in range(len(Q)):
            store(Q, (c, j), fma(rate, load(state.G, (c, j)), load(Q, (c, j))))
    for m in range(len(points.shapes)):
        orthonormalise(Q[:, columns[m] : columns[m + 1]], state.sums[0])


@compiled
def _has_returned(Q: np.ndarray, earlier: np.ndarray) -> bool:
    """Whether `Q` is where `earlier` is. Afterwards it is."""
    change = splat(0.0)
    for c in range(len(Q)):
        for j in range(0, Q.shape[1], LANES):
            now, then = load(Q, (c, j)), load(earlier, (c, j))
            change = maximum(maximum(now - then, then - now), change)
            store(earlier, (c, j), now)
    return largest(change) <= SETTLED


@compiled
def _heaviest(alpha: np.ndarray, counts: np.ndarray, so_far: float) -> float:
    for i in range(len(alpha)):
        if alpha[i] > so_far * counts[i]:
            so_far = alpha[i] / counts[i]
    return so_far


@compiled
def _only_support_touches(alpha: np.ndarray, bounds: np.ndarray, distances: np.ndarray) -> bool:
    """Whether no weight is at its bound, and every point without weight is clearly inside."""
    level, touching = np.inf, False
    for i in range(len(alpha)):
        if alpha[i] > 0.0:
            if alpha[i] == bounds[i]:
                return False
            level = distances[i] * (1 - 1e-7)
    for i in range(len(alpha)):
        touching |= (alpha[i] == 0.0) & (bounds[i] > 0.0) & (distances[i] >= level)
    return not touching


@compiled
def _iterate(
    points: Points,
    state: State,
    work: Workspace,
    alpha: np.ndarray,
    bounds: np.ndarray,
    regularizer: Regularizer,
    beta: float,
    eta: float,
    history: np.ndarray,
    nothing: np.ndarray,
    solver: Any,
) -> tuple[int, bool, float, bool]:
    """The loop. It runs compiled when `solver` is None, and as plain Python otherwise."""
    step, heaviest, unique = 0, 0.0, True
    while True:
        if solver is None:
            converged = pivot(state.Y, bounds, alpha, nothing, work)
        else:
            converged = solver(state.Y, bounds, alpha, work)
        heaviest = _heaviest(alpha, points.counts, heaviest)
        unique = unique and _only_support_touches(alpha, bounds, work.distances)
        left = len(history) - step
        # With an even number of steps left, a fixed point and a two-cycle both end here.
        if left == 0 or (left % 2 == 0 and _has_returned(state.Q, state.earlier)):
            return step, converged, heaviest, unique
        centre = work.spatial[0]
        history[step] = differentiate(points, state, alpha, bounds, centre, regularizer, beta)
        _descend(points, state, eta)
        project(points, state)
        step += 1


def train(
    points: Points,
    start: Sequence[np.ndarray],
    C: float,
    regularizer: Regularizer,
    beta: float,
    eta: float,
    max_iter: int,
    solver: Solver | None = None,
) -> Subspace:
    """Run MS-SVDD from the projections `start`."""
    state = State.allocate(points, start)
    work = Workspace.allocate(*state.Y.shape)
    bounds, history = C * points.counts, np.empty(max_iter)
    project(points, state)
    alpha = cold_start(state.Y, bounds, work)
    solver = solver or (solve_many if len(bounds) > FEW_POINTS else None)
    steps, converged, heaviest, unique = (_iterate.py_func if solver else _iterate)(
        points,
        state,
        work,
        alpha,
        bounds,
        regularizer,
        float(beta),
        float(eta),
        history,
        np.zeros(len(state.Q)),
        solver,
    )
    if not (np.isfinite(history[:steps]).all() and np.isfinite(work.distances).all()):
        raise ValueError("Training overflowed. Standardise the features, or lower beta or eta.")
    check_convergence(converged)
    projections = [
        state.Q[:, first : first + width].copy()
        for first, width in zip(points.columns, points.shapes[:, 1], strict=False)
    ]
    sphere = describe(state.origin, alpha, bounds, work)
    return Subspace(projections, sphere, history[:steps], heaviest, unique)
