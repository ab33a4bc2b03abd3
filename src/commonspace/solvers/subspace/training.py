"""The MS-SVDD training loop: an exact SVDD solve, then a gradient step on every projection."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from commonspace.solvers.compilation import compiled
from commonspace.solvers.simd.lanes import (
    LANES,
    fma,
    largest,
    load,
    maximum,
    splat,
    store,
)
from commonspace.solvers.simd.linalg import add_product, orthonormalise
from commonspace.solvers.sphere.active_set import Workspace, pivot
from commonspace.solvers.sphere.explicit import (
    Solver,
    Sphere,
    check_convergence,
    cold_start,
    describe,
    solve_many,
)
from commonspace.solvers.subspace.gradient import Regularizer, differentiate, visits_every_point
from commonspace.solvers.subspace.layout import Points, State, project, project_any
from commonspace.solvers.subspace.screening import Screen, Stage

SETTLED = 1e-13
"""Projections whose entries all return to within this after two steps have stopped changing."""

_MOST_ROUNDINGS = 1e4


@dataclass(frozen=True)
class Subspace:
    """A finished fit. `sphere.weights` follows the layout of `Points.counts`."""

    projections: list[np.ndarray]
    sphere: Sphere
    objective_history: np.ndarray
    heaviest: float  # the most weight that one row's view carried in any step
    unique: bool  # whether, in every step, no other weights were as good


@compiled
def _descend(points: Points, state: State, eta: float, carry: bool) -> bool:
    """Step against the gradient, then restore orthonormal rows in each view.

    If only the support has a say in the gradient, `Y` can take the same step at the cost of a few
    rows of `K`. With `carry` it does; the result is whether it is still accurate.
    """
    Q, columns, starts, accurate = state.Q, points.columns, points.starts, carry
    for j in range(0, Q.shape[1], LANES):
        rate = splat(-2.0 * eta) * load(points.metric, j)
        for c in range(len(Q)):
            store(Q, (c, j), fma(rate, load(state.G, (c, j)), load(Q, (c, j))))
    for m in range(len(points.shapes)):
        Y = state.Y[:, starts[m] : starts[m + 1] if carry else starts[m]]
        if carry:
            Z, terms = state.Z[:, starts[m] :], state.support[starts[m] :][: state.supported[m]]
            for c in range(len(Q)):
                for i in terms:
                    Z[c, i] *= -2.0 * eta
            add_product(Y, Z, points.K[:, starts[m] :], terms)
        error = state.error[m]
        orthonormalise(Q[:, columns[m] : columns[m + 1]], Y, error, state.sums, points.every)
        for c in range(len(Q)):
            accurate = accurate and error[c] < _MOST_ROUNDINGS
    if not accurate:
        for m in range(len(points.shapes)):
            for c in range(len(Q)):
                state.error[m, c] = 0.0
    return accurate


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
    stage: Stage,
    regularizer: Regularizer,
    beta: float,
    eta: float,
    history: np.ndarray,
    nothing: np.ndarray,
    screen: Any,
) -> tuple[int, bool, float, bool]:
    """The loop. It runs compiled when `screen` is None, and as plain Python otherwise."""
    step, heaviest, unique = 0, 0.0, True
    points, state, work, alpha, bounds = stage
    current = True  # Whether Y is that of the present Q. The cold start has just projected it.
    carry = screen is None and len(points.K) > 0
    while True:
        left = len(history) - step
        # With an even number of steps left, a fixed point and a two-cycle both end here.
        last = left == 0 or (left % 2 == 0 and _has_returned(state.Q, state.earlier))
        if screen is None:
            if last or not current:
                project(points, state)
            converged = pivot(state.Y, bounds, alpha, nothing, work)
        else:
            (points, state, work, alpha, bounds), converged = screen()
        heaviest = _heaviest(alpha, points.counts, heaviest)
        unique = unique and _only_support_touches(alpha, bounds, work.distances)
        if last:
            return step, converged, heaviest, unique
        centre = work.spatial[0]
        history[step] = differentiate(points, state, alpha, bounds, centre, regularizer, beta)
        current = _descend(points, state, eta, carry)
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
    """Run MS-SVDD from the projections `start`. `points` may be `carrying` unless `ω` uses rows."""
    state = State.allocate(points, start)
    work = Workspace.allocate(*state.Y.shape)
    bounds, history = C * points.counts, np.empty(max_iter)
    project_any(points, state)
    alpha = cold_start(state.Y, bounds, work)
    stage, screen = Stage(points, state, work, alpha, bounds), None
    if solver or not points.XT.size:
        hidden_points_matter = visits_every_point.py_func(points, regularizer)
        screen = Screen(stage, solver or solve_many, enabled=not (solver or hidden_points_matter))
    steps, converged, heaviest, unique = (_iterate.py_func if screen else _iterate)(
        stage, regularizer, float(beta), float(eta), history, np.zeros(len(state.Q)), screen
    )
    if screen:
        converged = screen.finish() and converged
    if not (np.isfinite(history[:steps]).all() and np.isfinite(work.distances).all()):
        raise ValueError("Training overflowed. Standardise the features, or lower beta or eta.")
    check_convergence(converged)
    projections = [
        state.Q[:, first : first + width].copy()
        for first, width in zip(points.columns, points.shapes[:, 1], strict=False)
    ]
    sphere = describe(state.origin, alpha, bounds, work)
    return Subspace(projections, sphere, history[:steps], heaviest, unique)
