"""The MS-SVDD training loop: solve SVDD, take a gradient step, and orthonormalise, in turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from commonspace.solvers.compilation import compiled, compiled_method, inlined
from commonspace.solvers.simd.rows import add_weighted_row, overwrite_rows
from commonspace.solvers.sphere.active_set import Workspace, pivot
from commonspace.solvers.sphere.explicit import (
    Solver,
    Sphere,
    check_convergence,
    cold_start,
    describe,
    solve_many,
)
from commonspace.solvers.subspace.carrying import carry_step, is_still_accurate
from commonspace.solvers.subspace.gradient import Regularizer, differentiate, visits_every_point
from commonspace.solvers.subspace.layout import Points, Stage, State, project, project_few
from commonspace.solvers.subspace.orthonormal import orthonormalise_views
from commonspace.solvers.subspace.reuse import largest_row_weight, only_support_touches
from commonspace.solvers.subspace.screening import ScreenedSVDD

SETTLED = 1e-13
"""Projections whose entries all return to within this after two steps have stopped changing."""


@dataclass(frozen=True)
class Subspace:
    """A finished fit. `sphere.weights` follows the layout of `Points.counts`."""

    projections: list[np.ndarray]
    sphere: Sphere
    objective_history: np.ndarray
    largest_weight: float  # the most weight that one row's view carried in any step
    weights_are_unique: bool  # whether, in every step, no other weights were as good


class DirectSVDD(NamedTuple):
    """Solves each step's SVDD on all of a few points. `ScreenedSVDD` does so for many."""

    stage: Stage
    fixed_share: np.ndarray  # (d,) zeros, since no point is hidden from `pivot`

    @compiled_method
    def solve(self, Y_is_current: bool) -> bool:
        """Solve for the present projections; return whether the solver converged."""
        points, state, work, alpha, bounds = self.stage
        if not Y_is_current:
            project_few(points, state)
        return pivot(state.Y, bounds, alpha, self.fixed_share, work)


def _alternate(
    svdd: DirectSVDD | ScreenedSVDD,
    regularizer: Regularizer,
    beta: float,
    eta: float,
    history: np.ndarray,
) -> tuple[int, bool, float, bool]:
    """Take up to `len(history)` steps, and end on a solved sphere. `Y` starts out projected.

    Return the number of steps, whether the last solve converged, and the `largest_weight` and
    `weights_are_unique` of `Subspace`.
    """
    step, largest_weight, unique, Y_is_current = 0, 0.0, True, True
    while True:
        # With an even number of steps left, a fixed point and a two-cycle both end where they are.
        left = len(history) - step
        is_last = left == 0 or (left % 2 == 0 and _has_returned(svdd.stage.state))

        # 1. Solve SVDD on the projected points. The final sphere never rests on a carried Y.
        converged = svdd.solve(Y_is_current and not is_last)
        points, state, work, alpha, bounds = svdd.stage
        largest_weight = largest_row_weight(alpha, points.counts, largest_weight)
        unique = unique and only_support_touches(alpha, bounds, work.distances)
        if is_last:
            return step, converged, largest_weight, unique

        # 2. Step against the gradient.
        history[step] = differentiate(points, state, alpha, bounds, work.centre, regularizer, beta)
        _descend(state.Q, state.G, points.metric, eta)
        if points.is_carried:
            carry_step(points, state, eta)

        # 3. Orthonormalise each view's projection.
        orthonormalise_views(points, state)

        Y_is_current = points.is_carried and is_still_accurate(state)
        step += 1


# On few points a step takes microseconds, and Python's own overhead would show. `ScreenedSVDD`
# calls NumPy and SciPy, so with that the same loop runs as Python.
_alternate_compiled = compiled(_alternate)


@inlined
def _descend(Q: np.ndarray, G: np.ndarray, metric: np.ndarray, eta: float) -> None:
    """`Q −= η ∇L diag(metric)`, where `∇L = 2 G`."""
    for c in range(len(Q)):
        add_weighted_row(Q[c], -2.0 * eta, metric, G[c])


@inlined
def _has_returned(state: State) -> bool:
    """Whether `Q` is where it was at the last call."""
    return overwrite_rows(state.earlier_Q, state.Q) <= SETTLED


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
    """Run MS-SVDD from the projections `start`.

    A `solver` replaces the built-in one, and gets all the points, freshly projected, in every step.
    """
    if solver is not None:
        points = points._replace(is_carried=False)
    state = State.allocate(points, start)
    work = Workspace.allocate(*state.Y.shape)
    bounds, history = C * points.counts, np.empty(max_iter)
    project(points, state)
    alpha = cold_start(state.Y, bounds, work)
    stage = Stage(points, state, work, alpha, bounds)

    arguments = regularizer, float(beta), float(eta), history
    if solver is None and points.are_few:
        direct = DirectSVDD(stage, np.zeros(len(state.Q)))
        steps, converged, largest_weight, unique = _alternate_compiled(direct, *arguments)
    else:
        may_hide = solver is None and not visits_every_point(regularizer, points.are_orthogonal)
        screened = ScreenedSVDD(stage, solver or solve_many, may_hide_points=may_hide)
        steps, converged, largest_weight, unique = _alternate(screened, *arguments)
        converged = screened.finish() and converged

    if not (np.isfinite(history[:steps]).all() and np.isfinite(work.distances).all()):
        raise ValueError("Training overflowed. Standardise the features, or lower beta or eta.")
    check_convergence(converged)
    projections = [
        state.Q[:, first : first + width].copy()
        for first, width in zip(points.columns, points.shapes[:, 1], strict=False)
    ]
    sphere = describe(state.origin, alpha, bounds, work)
    return Subspace(projections, sphere, history[:steps], largest_weight, unique)
