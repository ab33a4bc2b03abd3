"""MS-SVDD steps that visit only the points near the boundary, and give the same answer.

While the sphere hardly moves, the points far inside keep no weight and those far outside keep
all they can. The gradient needs only the latter's sum, mean and scatter, so a few stand-ins with
the same three replace them. Since an earlier step (0), a point's distance from the boundary has
changed by at most

    |Q − Q₀| |x| + |a − a₀| + |R − R₀|

and the screening ends before that could carry any hidden point across.
"""

from functools import cached_property

import numpy as np
import scipy.linalg

from commonspace.solvers.simd.lanes import aligned_zeros
from commonspace.solvers.sphere.active_set import Workspace, pivot
from commonspace.solvers.sphere.explicit import Solver, boundary
from commonspace.solvers.subspace.layout import Points, Stage, project

_NEAR_POINTS = 256
_STEPS_THAT_REPAY = 3


def stand_ins(rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At most one more row than there are columns, with the same weight, mean and scatter."""
    size, total = rows.shape[1] + 1, weights.sum()
    if len(rows) <= size:
        return rows, weights
    mean = weights @ rows / total
    centred = (rows - mean) * np.sqrt(weights / total)[:, None]
    covariance = centred.T @ centred
    scale = np.sqrt(np.diagonal(covariance)) + 1e-150  # So that small columns keep their digits.
    values, vectors = np.linalg.eigh(covariance / scale / scale[:, None])
    root = np.sqrt(size * values.clip(0))[:, None] * vectors.T * scale
    return mean + scipy.linalg.helmert(size).T @ root, np.full(size, total / size)


class _Near:
    """The points near the boundary of a solved stage, and stand-ins for those far outside."""

    def __init__(self, whole: Stage, lengths: np.ndarray) -> None:
        _, state, work, alpha, bounds = whole
        self._radius = np.sqrt(boundary(work.distances, alpha, bounds))
        self._Q, self._centre = state.Q.copy(), state.origin + work.centre[: len(state.Q)]
        self._unit = lengths.mean() + 1e-150
        margins = np.where(bounds > 0, np.abs(np.sqrt(work.distances) - self._radius), np.inf)
        near = (alpha > 0) & (alpha < bounds)
        near[np.argpartition(margins, min(_NEAR_POINTS, len(margins) - 1))[:_NEAR_POINTS]] = True
        near[np.where(alpha > 0, margins, np.inf).argmin()] = True
        near &= bounds > 0
        margins[near] = np.inf
        self._slack = ((margins - 1e-7 * self._radius) / (lengths + self._unit)).min()
        self._members = np.flatnonzero(near)
        self.stage = self._condense(whole, near)

    def _condense(self, whole: Stage, near: np.ndarray) -> Stage:
        """Each view holds its `near` points, whose weights may move, and then fixed stand-ins."""
        points, state, _, alpha, bounds = whole
        features, weights, movable = [], [], []
        for m in range(len(points.shapes)):
            rows, own, _ = points.view(m)
            outside = np.flatnonzero((alpha[own] > 0) & ~near[own])
            others, fixed = stand_ins(rows[outside], alpha[own][outside])
            # The last, weightless row keeps a view from being empty.
            features.append(np.vstack([rows[near[own]], others, rows[:1]]))
            movable.append(np.count_nonzero(near[own]))
            weights.append(np.concatenate([np.zeros(movable[m]), fixed, [0.0]]))
        ones, pairs = [np.ones(len(f)) for f in features], np.empty((0, len(features)), int)
        few = Points.pack(features, ones, [1.0] * len(ones), pairs, np.empty(0), orthogonal=False)
        self._places = np.concatenate(
            list(map(np.arange, few.starts, few.starts[:-1] + movable, strict=False))
        )
        self._alpha, self._bounds, self._fixed, counts = aligned_zeros(4, len(few.counts))
        self._alpha[self._places], self._bounds[self._places] = alpha[near], bounds[near]
        for start, own_weights in zip(few.starts, weights, strict=False):
            self._fixed[start : start + len(own_weights)] = own_weights
        # To the gradient, a stand-in is an outlier: a point whose weight is at its bound.
        limits = self._bounds + self._fixed
        counts[:] = limits * points.counts[near][0] / bounds[near][0]
        few = few._replace(
            metric=points.metric,
            are_orthogonal=points.are_orthogonal,
            moments=points.moments,
            counts=counts,
        )
        work = Workspace.allocate(len(state.Q), len(counts))
        return Stage(few, state.on(few), work, self._alpha + self._fixed, limits)

    def solve(self) -> bool:
        """Solve for the present projections; return whether that solves the whole problem."""
        points, state, work, alpha, _ = self.stage
        project(points, state)
        converged = pivot(state.Y, self._bounds, self._alpha, state.Y @ self._fixed, work)
        np.add(self._alpha, self._fixed, out=alpha)
        radius = np.sqrt(boundary(work.distances, self._alpha, self._bounds))
        signs = np.copysign(1.0, np.vecdot(state.Q, self._Q))  # A mirror changes no distance.
        Q_change = state.Q - signs[:, None] * self._Q
        shift = state.origin + work.centre[: len(signs)] - signs * self._centre
        moved = (np.sqrt(shift @ shift) + abs(radius - self._radius)) / self._unit
        return converged and max(np.sqrt(np.vdot(Q_change, Q_change)), moved) < self._slack

    def hand_back(self, alpha: np.ndarray) -> None:
        """Copy the near points' weights to their places among all the points."""
        alpha[self._members] = self._alpha[self._places]


class ScreenedSVDD:
    """Solves each step's SVDD on as few of the points as it safely can.

    `stage` holds the points of the last solve. Without `may_hide_points`, that is all of them.
    """

    def __init__(self, whole: Stage, solver: Solver, *, may_hide_points: bool) -> None:
        self.stage = whole
        self._whole, self._solver, self._may_hide_points = whole, solver, may_hide_points
        self._near: _Near | None = None
        self._steps_screened = 0  # by the present `_near`
        self._pause = 1  # the number of whole solves from one attempt at screening to the next
        self._solves_until_attempt = 1

    @cached_property
    def _lengths(self) -> np.ndarray:
        points, lengths = self._whole.points, np.zeros(len(self._whole.alpha))
        for rows, own, _ in map(points.view, range(len(points.shapes))):
            lengths[own] = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        return lengths

    def solve(self, Y_is_current: bool) -> bool:
        """Solve for the present projections; return whether the solver converged."""
        if self._near is not None:
            if self._near.solve():
                self._steps_screened += 1
                self.stage = self._near.stage
                return True
            # Where screening does not repay itself, it is tried ever more rarely.
            self._pause = 1 if self._steps_screened >= _STEPS_THAT_REPAY else 4 * self._pause
            self._solves_until_attempt = self._pause
        converged = self._solve_whole(Y_is_current)
        self._solves_until_attempt -= 1
        if self._may_hide_points and self._solves_until_attempt <= 0:
            self._near, self._steps_screened = _Near(self._whole, self._lengths), 0
            if self._near.solve():
                self.stage = self._near.stage
        return converged

    def finish(self) -> bool:
        """Bring all the points up to the last step; return whether the solver converged."""
        if self._near is None:
            return True
        return self._solve_whole(Y_is_current=False)

    def _solve_whole(self, Y_is_current: bool) -> bool:
        self.stage = self._whole
        points, state, work, alpha, bounds = self._whole
        if self._near is not None:
            self._near.hand_back(alpha)
            self._near = None
        if not Y_is_current:
            project(points, state)
        return self._solver(state.Y, bounds, alpha, work)
