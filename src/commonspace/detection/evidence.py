"""What can be unusual about a row: each view by itself, and each pair of views together.

Evidence is a table of log-scale terms, one column for each view and then one for each pair.
A term is NaN where the row lacks a view that it needs.
"""

import itertools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from commonspace.kernels import Kernel, KernelMap
from commonspace.rows import Distinct, Scaler
from commonspace.views import Blocks

_COMPONENTS = 20
_WIDTH = 4.0  # 2σ² as a multiple of the mean squared distance between rows
_LANDMARKS = 256
_SAMPLE = 4096
_WHITENING_RIDGE = 0.1
_LEAST_DISAGREEMENT = 0.02


def view_pairs(n_views: int) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(n_views), 2))


@dataclass(frozen=True)
class ViewModel:
    """One view's normal rows: their centre, and their leading kernel principal components."""

    scaler: Scaler
    constant: np.ndarray  # the columns that never moved
    kernel_map: KernelMap

    @classmethod
    def fit(cls, rows: np.ndarray, sample: np.ndarray) -> Self:
        """The scale comes from all `rows`, and the components from a `sample` of them."""
        scaler = Scaler.fit(rows, np.ones(len(rows)))
        varying = (rows != scaler.mean).any(axis=0)
        if varying.any():  # Borrowing a scale keeps the view's unit from mattering.
            scale = np.where(varying, scaler.scale, np.median(scaler.scale[varying]))
            scaler = replace(scaler, scale=scale)
        distinct = Distinct.of(sample)
        points, counts = scaler(distinct.rows), distinct.counts
        kernel = Kernel("rbf", 1 / (2 * _WIDTH * max(1, int(varying.sum()))))
        kernel_map = KernelMap.fit(kernel, points, counts, _LANDMARKS, _LANDMARKS)
        kept = min(_COMPONENTS, len(points) // 2)
        return cls(scaler, np.flatnonzero(~varying), kernel_map.leading(kept))

    def moved(self, rows: np.ndarray) -> np.ndarray:
        """Whether a row differs in a column that was constant, by more than float32 rounding."""
        value = self.scaler.mean[self.constant]
        return (np.abs(rows[:, self.constant] - value) > 1e-7 * np.abs(value)).any(axis=1)

    def __call__(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows' components, and their strangeness.

        The residual off the components is the sharper sign, but it saturates. The distance from
        the centre does not, so a row far from everything is always strange.
        """
        points = self.scaler(rows).clip(-1e100, 1e100)
        components, residual = self.kernel_map.decompose(points)
        distance = self.kernel_map.kernel.gamma * np.einsum("ij,ij->i", points, points)
        return components, np.log((residual + 2e-5) * (distance + 2.5e-4))


@dataclass(frozen=True)
class Agreement:
    """Two views' canonical variates, which are close to each other in normal rows."""

    left: np.ndarray
    right: np.ndarray
    offset: np.ndarray

    @classmethod
    def fit(cls, a: np.ndarray, b: np.ndarray) -> Self | None:
        """Each variate counts by its squared correlation, in units of its normal disagreement."""
        if len(a) < 3 or not (a.size and b.size):
            return None
        means, variances = (a.mean(axis=0), b.mean(axis=0)), (a.var(axis=0), b.var(axis=0))
        if min(v.max() for v in variances) < 1e-20:
            return None
        wa, wb = ((v + _WHITENING_RIDGE * v.mean()) ** -0.5 for v in variances)
        cross = wa[:, None] * ((a - means[0]).T @ b / len(a)) * wb
        U, correlations, Vt = np.linalg.svd(cross, full_matrices=False)
        left, right = wa[:, None] * U, wb[:, None] * Vt.T
        weights = correlations**2 / np.sqrt(
            (a @ left - b @ right).var(axis=0) + _LEAST_DISAGREEMENT
        )
        left, right = left * weights, right * weights
        return cls(left, right, means[0] @ left - means[1] @ right)

    def __call__(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        gap = a @ self.left - b @ self.right - self.offset
        # The floor keeps a chance agreement from being a long tail on the log scale.
        return np.log(np.einsum("ij,ij->i", gap, gap) + 1e-3)


@dataclass(frozen=True)
class Evidence:
    """The models behind every term. One is None if the training rows could not support it."""

    views: list[ViewModel | None]
    pairs: list[Agreement | None]

    @classmethod
    def fit(cls, blocks: Blocks, random: np.random.RandomState) -> Self:
        n, n_views = blocks.present.shape
        order = random.permutation(n) if n > _SAMPLE else np.arange(n)
        # Every view gets its full share of the sample, however rarely it is present.
        drawn = [order[has[order]][:_SAMPLE] for has in blocks.present.T]
        sample = blocks.take(np.unique(np.concatenate(drawn)))
        views = [
            ViewModel.fit(blocks.rows_with(m), sample.rows_with(m)) if len(drawn[m]) else None
            for m in range(n_views)
        ]
        components = _by_view(views, sample)[0] if n_views > 1 else []
        pairs = []
        for i, j in view_pairs(n_views):
            both = sample.present[:, i] & sample.present[:, j]
            pairs.append(Agreement.fit(components[i][both], components[j][both]))
        return cls(views, pairs)

    def __call__(self, blocks: Blocks) -> tuple[np.ndarray, np.ndarray]:
        """The terms, and for each row and view whether a constant column moved."""
        components, terms = _by_view(self.views, blocks)
        absent = np.full(len(blocks.present), np.nan)
        for (i, j), agreement in zip(view_pairs(len(self.views)), self.pairs, strict=True):
            terms.append(agreement(components[i], components[j]) if agreement else absent)
        moved = np.zeros(blocks.present.shape, bool)
        for m, model in enumerate(self.views):
            if model and len(model.constant):
                moved[:, m] = model.moved(blocks.arrays[m])
        return np.array(terms).T, moved


def _by_view(
    views: list[ViewModel | None], blocks: Blocks
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    components, terms = [], []
    for m, model in enumerate(views):
        rows = blocks.rows_with(m)
        own, term = model(rows) if model else (rows[:, :0], np.full(len(rows), np.nan))
        components.append(blocks.spread(m, own))
        terms.append(blocks.spread(m, term))
    return components, terms
