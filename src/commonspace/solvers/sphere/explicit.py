"""The smallest sphere, with slack, around any number of explicit points."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from commonspace.solvers.simd.lanes import aligned_zeros, as_columns, padded
from commonspace.solvers.simd.linalg import squared_distances_to_point
from commonspace.solvers.sphere.active_set import TOLERANCE, Workspace, pivot, snapped

Solver = Callable[[np.ndarray, np.ndarray, np.ndarray, Workspace], bool]
"""Takes points, bounds, weights and a workspace, and returns whether it converged.

Like `pivot`, it makes the weights optimal in place, and fills the workspace's centre and distances.
"""

FEW_POINTS = 2048
"""Up to this many points, every pivot may look at them all."""


@dataclass(frozen=True)
class Sphere:
    """A solved SVDD problem. `squared_radius` includes the boundary's tolerance."""

    centre: np.ndarray
    squared_radius: float
    weights: np.ndarray


def squared_distances_from(rows: np.ndarray, centre: np.ndarray) -> np.ndarray:
    offsets = rows - centre
    return np.einsum("ij,ij->i", offsets, offsets)


def check_convergence(converged: bool) -> None:
    if not converged:
        message = "The SVDD solver stopped short of its tolerance; the sphere is approximate."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)


def boundary(distances: np.ndarray, alpha: np.ndarray, bounds: np.ndarray) -> float:
    """`R²`: the free points' distance, or without any, the middle of the range left open."""
    held, room = alpha > 0, alpha < bounds
    if (free := held & room).any():
        return float(distances[free].max())
    outer = distances[held].min()
    return float((outer + distances[room].max()) / 2 if room.any() else outer)


def describe(origin: np.ndarray, alpha: np.ndarray, bounds: np.ndarray, work: Workspace) -> Sphere:
    """The sphere of a solve whose points were given relative to `origin`."""
    centre = origin + work.centre[: len(origin)]
    squared = boundary(work.distances, alpha, bounds) * (1 + 10 * TOLERANCE)
    rounding = 4e-16 * np.sqrt(centre @ centre)
    return Sphere(centre, float((np.sqrt(squared) + rounding) ** 2), alpha)


def load_furthest(distances: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The feasible weights that fill the furthest points to their bounds, in turn."""
    order = np.arange(len(bounds))
    if len(bounds) > FEW_POINTS:
        enough = int(1 / bounds[bounds > 0].min()) + int(np.count_nonzero(bounds == 0)) + 2
        order = np.argpartition(-distances, min(enough, len(bounds) - 1))[:enough]
    order = order[np.argsort(-distances[order])]
    taken = bounds[order]
    last = min(int(taken.cumsum().searchsorted(1.0)), len(order) - 1)
    alpha = np.zeros(len(bounds))
    alpha[order[:last]] = taken[:last]
    alpha[order[last]] = snapped(1.0 - taken[:last].sum(), taken[last])
    return alpha


def cold_start(Y: np.ndarray, bounds: np.ndarray, work: Workspace) -> np.ndarray:
    """Starting weights for the points that are the columns of `Y`."""
    squared_distances_to_point(Y, Y @ bounds / bounds.sum(), work.distances)
    return load_furthest(work.distances, bounds)


def _approach(Y: np.ndarray, bounds: np.ndarray, centre: np.ndarray, work: Workspace) -> np.ndarray:
    """Weights near the optimum, by Barzilai-Borwein descent on the primal objective.

    With many points that objective is almost smooth in the centre, and one step moves as many
    points across the boundary as thousands of pivots would.
    """
    length, least_gap, best_alpha = 0.5, np.inf, bounds
    move = previous = np.zeros(len(Y))
    for _ in range(20):
        squared_distances_to_point(Y, centre, work.distances)
        alpha = load_furthest(work.distances, bounds)
        pull = Y @ alpha - centre
        if (gap := pull @ pull) < least_gap:
            least_gap, best_alpha = gap, alpha
        if gap <= (alpha @ work.distances) * (8 * alpha.max()) ** 2:
            break
        if (curvature := move @ (previous - pull)) > 0:
            length = min(1.0, move @ move / curvature)
        move, previous = length * pull, pull
        centre = centre + move
    return best_alpha


def _likeliest(violation: np.ndarray, held: np.ndarray, size: int) -> np.ndarray:
    """About `size` points that are the likeliest to move, from both sides of the boundary."""
    stride = max(1, size // 16)
    sample = np.sort(violation[::stride])
    near = np.flatnonzero(violation >= min(0.0, sample[-min(len(sample), 48)]))
    sides = near[held[near]], near[~held[near]]
    return np.concatenate([side[np.argsort(-violation[side])[: size // 2]] for side in sides])


def solve_many(Y: np.ndarray, bounds: np.ndarray, alpha: np.ndarray, work: Workspace) -> bool:
    """`pivot` for many points: on those near the boundary, until no other is misplaced."""
    distances, size, approached = work.distances, FEW_POINTS // 4, False
    for _ in range(100):
        work.centre[: len(Y)] = centre = Y @ alpha
        squared_distances_to_point(Y, centre, distances)
        level = boundary(distances, alpha, bounds)
        held, room = alpha > 0, alpha < bounds
        free = np.flatnonzero(held & room)
        violation = distances - level
        violation *= room.view(np.int8) - held.view(np.int8)
        violation[free] = level - distances[free]
        misplaced = np.count_nonzero(violation > 4 * TOLERANCE * level)
        if not misplaced:
            return True
        if misplaced > size // 4 and not approached:
            alpha[:], approached = _approach(Y, bounds, centre, work), True
            continue
        chosen = np.union1d(free, _likeliest(violation, held, size))
        points = as_columns(Y[:, chosen].T)
        limits, weights = as_columns(np.column_stack([bounds[chosen], alpha[chosen]]))
        fixed_share = centre - points @ weights
        pivot(points, limits, weights, fixed_share, Workspace.allocate(*points.shape))
        alpha[chosen] = weights[: len(chosen)]
        size += size // 2
    return False


def smallest_sphere(points: np.ndarray, bounds: np.ndarray, solver: Solver | None) -> Sphere:
    """Solve SVDD on the rows of `points`, each weighing at most its entry of `bounds`."""
    origin = points.mean(axis=0)
    Y = as_columns(points - origin)
    limits = aligned_zeros(padded(len(points)))
    limits[: len(points)] = bounds
    work = Workspace.allocate(*Y.shape)
    alpha = cold_start(Y, limits, work)
    if solver is not None:
        converged = solver(Y, limits, alpha, work)
    elif len(limits) > FEW_POINTS:
        converged = solve_many(Y, limits, alpha, work)
    else:
        converged = pivot(Y, limits, alpha, np.zeros(len(Y)), work)
    check_convergence(converged)
    sphere = describe(origin, alpha, limits, work)
    return Sphere(sphere.centre, sphere.squared_radius, alpha[: len(points)])
