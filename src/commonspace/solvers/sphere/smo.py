"""The kernel SVDD dual, by sequential minimal optimisation on cached kernel rows.

    maximise  Σ α_i K_ii − αᵀ K α    subject to  Σ α_i = 1,  0 ≤ α_i ≤ bound_i

Each round shrinks the problem to the points that may still move, solves that block in compiled
code, and updates every point's distance from the kernel rows of those that did move.

g : (n,) K_ii − 2 (K α)_i, the squared distance from the centre less the constant αᵀ K α
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from commonspace.solvers.compilation import compiled
from commonspace.solvers.sphere.active_set import snapped
from commonspace.solvers.sphere.explicit import boundary, check_convergence, load_furthest

Block = Callable[[np.ndarray, np.ndarray | None], np.ndarray]
"""Gives the kernel matrix between the indexed rows and columns; `None` is every column."""

_TOLERANCE = 1e-8
# Rows of one length, such as binary ones, put thousands of points on the sphere, and leave the
# objective so flat that further digits of the radius take minutes each.
_FLAT_TOLERANCE, _PATIENCE = 1e-5, 40  # of R², and the rounds after which it holds
_LARGEST_BLOCK = 2048
_CACHED_VALUES = 2**24
_CHUNK_VALUES = 2**17


@dataclass(frozen=True)
class KernelSphere:
    """A solved kernel SVDD problem. `squared_radius` includes the boundary's tolerance."""

    weights: np.ndarray
    squared_norm: float
    squared_radius: float


class KernelRows:
    """Weighted sums of kernel rows, with the rows that are likely to recur kept in memory."""

    def __init__(self, block: Block, n: int) -> None:
        self._block = block
        self._rows = np.empty((min(n, max(1, _CACHED_VALUES // n)), n))
        self._slot = np.full(n, -1)
        self._owner = np.full(len(self._rows), -1)

    def combine(self, rows: np.ndarray, weights: np.ndarray, keep: np.ndarray) -> np.ndarray:
        """`weights @ K[rows]`. Afterwards the cache holds as many as fit of the mask `keep`."""
        n = len(self._slot)
        result, slots = np.zeros(n), self._slot[rows]
        _add_rows(result, self._rows, slots, weights)
        spare = np.flatnonzero((self._owner < 0) | ~keep[self._owner])
        rows, weights = rows[slots < 0], weights[slots < 0]
        step = max(8, _CHUNK_VALUES // n)
        for start in range(0, len(rows), step):
            chunk = rows[start : start + step]
            values = self._block(chunk, None)
            result += weights[start : start + step] @ values
            kept = np.flatnonzero(keep[chunk])[: len(spare)]
            slots, spare = spare[: len(kept)], spare[len(kept) :]
            evicted = self._owner[slots]
            self._slot[evicted[evicted >= 0]] = -1
            self._slot[chunk[kept]], self._owner[slots] = slots, chunk[kept]
            self._rows[slots] = values[kept]
        return result


@compiled
def _add_rows(out: np.ndarray, rows: np.ndarray, slots: np.ndarray, weights: np.ndarray) -> None:
    for r in range(len(slots)):
        if slots[r] >= 0:
            row, weight = rows[slots[r]], weights[r]
            for j in range(len(out)):
                out[j] += weight * row[j]


@compiled
def _exchange(
    K: np.ndarray,
    diagonal: np.ndarray,
    g: np.ndarray,
    alpha: np.ndarray,
    bounds: np.ndarray,
    tolerance: float,
    gain: np.ndarray,
) -> None:
    """Move weight within the best pair, chosen by second-order gain, until none is worth it."""
    n = len(g)
    for _ in range(200 * n):
        i, high = 0, -np.inf
        for j in range(n):
            if g[j] > high and alpha[j] < bounds[j]:
                i, high = j, g[j]
        row, flat = K[i], 1e-4 * tolerance
        for j in range(n):
            slope = high - g[j]
            curvature = max(diagonal[i] + diagonal[j] - 2.0 * row[j], flat)
            gain[j] = slope * slope / curvature if (slope > tolerance) & (alpha[j] > 0.0) else 0.0
        k, best_gain = -1, 0.0
        for j in range(n):
            if gain[j] > best_gain:
                k, best_gain = j, gain[j]
        if k < 0:
            break
        step = min(0.5 * best_gain / (high - g[k]), alpha[k], bounds[i] - alpha[i])
        alpha[i] = bounds[i] if step == bounds[i] - alpha[i] else alpha[i] + step
        alpha[k] -= step
        other = K[k]
        for j in range(n):
            g[j] -= 2.0 * step * (row[j] - other[j])


@compiled
def _snap(alpha: np.ndarray, bounds: np.ndarray) -> None:
    for i in range(len(alpha)):
        alpha[i] = snapped(alpha[i], bounds[i])


def _shrink(
    g: np.ndarray, rising: np.ndarray, falling: np.ndarray, size: int, random: np.random.Generator
) -> np.ndarray:
    """The free points, and the most misplaced points from either side.

    If the free points do not fit, a sample does. The most misplaced alone would undo each other.
    """
    chosen = rising & falling
    if len(free := np.flatnonzero(chosen)) > _LARGEST_BLOCK - size:
        chosen[:], size = False, _LARGEST_BLOCK // 2
        chosen[random.choice(free, size, replace=False)] = True
    for side, urgency in (rising, -g), (falling, g):
        members = np.flatnonzero(side & ~chosen)
        if len(members) > size // 2:
            members = members[np.argpartition(urgency[members], size // 2)[: size // 2]]
        chosen[members] = True
    return np.flatnonzero(chosen)


def kernel_sphere(block: Block, diagonal: np.ndarray, bounds: np.ndarray) -> KernelSphere:
    """Solve kernel SVDD without ever holding the whole kernel matrix."""
    n = len(bounds)
    rows, keep_none = KernelRows(block, n), np.zeros(n, bool)
    sample = np.arange(0, n, max(1, n // int(np.sqrt(n))))
    mean_row = rows.combine(sample, np.full(len(sample), 1 / len(sample)), keep_none)
    alpha = load_furthest(diagonal - 2 * mean_row, bounds)
    support = np.flatnonzero(alpha)
    g = diagonal - 2 * rows.combine(support, alpha[support], keep_none)
    size = int(np.clip(len(support), 96, _LARGEST_BLOCK // 2))
    rounding = 1e-14 * np.abs(diagonal).max() + 1e-300
    random = np.random.default_rng(0)

    for done in range(1000):
        squared_norm = alpha @ (diagonal - g) / 2
        rising, falling = alpha < bounds, alpha > 0
        high, low = g.max(where=rising, initial=-np.inf), g.min(where=falling, initial=np.inf)
        is_flat = done > _PATIENCE and np.count_nonzero(rising & falling) > _LARGEST_BLOCK
        share = _FLAT_TOLERANCE if is_flat else _TOLERANCE
        tolerance = share * abs(low + squared_norm) + rounding
        if converged := (gap := high - low) <= tolerance:
            break
        active = _shrink(g, rising & (g > low - gap), falling & (g < high + gap), size, random)
        weights = alpha[active]
        _exchange(
            np.ascontiguousarray(block(active, active)),
            diagonal[active],
            g[active],
            weights,
            bounds[active],
            max(tolerance / 2, gap * min(1e-2, (len(active) / 2048) ** 4)),
            np.empty(len(active)),
        )
        change, alpha[active] = weights - alpha[active], weights
        moved = np.flatnonzero(change)
        g -= 2 * rows.combine(active[moved], change[moved], (alpha > 0) & (alpha < bounds))
    check_convergence(converged)
    _snap(alpha, bounds)
    squared_radius = boundary(g + squared_norm, alpha, bounds) + 2 * tolerance
    return KernelSphere(alpha, float(squared_norm), float(max(squared_radius, 0.0)))
