"""How badly two views of a row belong together.

Components are arrays of (views, components, rows), with NaN where a row lacks the view.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.rows import chunks
from commonspace.core.stored import Key, Matrix, Vector
from commonspace.detection.novelty import COMPONENTS

_WHITENING_RIDGE = 0.1
_LEAST_DISAGREEMENT = 0.02


def view_pairs(n_views: int) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(n_views), 2))


@dataclass(frozen=True)
class Agreement:
    """Two views' canonical variates, which are close to each other in normal rows."""

    left: Annotated[Matrix, Key("left")]  # (components, variates)
    right: Annotated[Matrix, Key("right")]
    offset: Annotated[Vector, Key("offset")]


def _moments(components: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The views' means, and their covariances as (views, views, components, components)."""
    n_views, width, n = components.shape
    flat = components.reshape(-1, n)
    mean = flat.mean(axis=1)
    flat = flat - mean[:, None]
    covariance = (flat @ flat.T / n).reshape(n_views, width, n_views, width)
    return mean.reshape(n_views, width), covariance.swapaxes(1, 2)


def _pair_moments(components: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`_moments` of each pair, over the rows that have both views; zeros if those are too few."""
    pairs = np.array(view_pairs(len(components)))
    if present.all() and len(present) >= 3:
        means, covariances = _moments(components)
        return means[pairs], covariances[pairs[:, :, None], pairs[:, None]]
    means = np.zeros((len(pairs), 2, COMPONENTS))
    covariances = np.zeros((len(pairs), 2, 2, COMPONENTS, COMPONENTS))
    for k, pair in enumerate(pairs):
        if (both := present[:, pair].all(axis=1)).sum() >= 3:
            means[k], covariances[k] = _moments(components[pair].compress(both, axis=2))
    return means, covariances


def agreements(components: np.ndarray, present: np.ndarray) -> list[Agreement | None]:
    """One for each pair of views, or None where the training rows cannot support it.

    Each variate counts by its squared correlation, in units of its normal disagreement.
    """
    means, covariances = _pair_moments(components, present)
    variances = np.einsum("pvvcc->pvc", covariances)
    usable = variances.max(axis=2).min(axis=1) >= 1e-20
    typical = variances.sum(axis=2) / np.maximum(np.count_nonzero(variances, axis=2), 1)
    ridge = np.where(usable[:, None], _WHITENING_RIDGE * typical, 1.0)
    wa, wb = ((variances + ridge[:, :, None]) ** -0.5).swapaxes(0, 1)[..., None]
    cross = wa * covariances[:, 0, 1] * wb.mT
    # This SVD is inexact only in the variates whose weight is next to nothing.
    squares, U = np.linalg.eigh(cross @ cross.mT)
    left, right = wa * U, wb * (cross.mT @ U) / np.sqrt(np.maximum(squares, 1e-14))[:, None]
    disagreement = (left * (covariances[:, 0, 0] @ left - 2 * covariances[:, 0, 1] @ right)).sum(1)
    disagreement += (right * (covariances[:, 1, 1] @ right)).sum(axis=1)
    weights = (squares / np.sqrt(disagreement + _LEAST_DISAGREEMENT))[:, None]
    left, right = left * weights, right * weights
    offsets = (means[:, :1] @ left - means[:, 1:] @ right)[:, 0]
    parts = zip(usable, left, right, offsets, strict=True)
    return [Agreement(*arrays) if ok else None for ok, *arrays in parts]


@dataclass(frozen=True)
class Pairs:
    """All the agreements in one piece, so that a view meets its later partners together."""

    left: np.ndarray  # (pairs, variates, components)
    right: np.ndarray
    offset: np.ndarray  # (pairs, variates, 1); NaN for a pair with no agreement
    floor: float  # keeps a chance agreement from being a long tail on the log scale

    @classmethod
    def of(cls, pairs: Sequence[Agreement | None], width: int, floor: float) -> Self:
        left, right = np.zeros((2, len(pairs), width, width))
        offset = np.zeros((len(pairs), width, 1))
        for k, pair in enumerate(pairs):
            if pair is None:
                offset[k] = np.nan
                continue
            count = len(pair.offset)
            left[k, :count, : len(pair.left)] = pair.left.T
            right[k, :count, : len(pair.right)] = pair.right.T
            offset[k, :count, 0] = pair.offset
        return cls(left, right, offset, floor)

    def __call__(self, components: np.ndarray) -> np.ndarray:
        """The terms, as (pairs, rows)."""
        n_views, width, n = components.shape
        squares, first = np.empty((len(self.left), n)), 0
        for view in range(n_views - 1):
            partners = n_views - 1 - view
            own = slice(first, first + partners)
            for rows in chunks(n, 2 * partners * width):
                part = components[view:, :, rows]
                gap = self.left[own].reshape(-1, width) @ part[0]
                gap = gap.reshape(partners, width, -1)
                gap -= self.right[own] @ part[1:]
                gap -= self.offset[own]
                np.einsum("pvn,pvn->pn", gap, gap, out=squares[own, rows])
            first += partners
        return np.log(squares + self.floor)
