"""The ellipsoid that judges one view: fitted around the subspace, and counting what lies off it.

With `z` a row's features less their training mean, `S` their training scatter and `Q` the view's
projection, the squared distance is

    zᵀ (S + λ)⁻¹ z  +  κ (Q z)ᵀ (Q S Qᵀ + λ)⁻¹ (Q z)  +  γ |x − x̄|²

The first term sees every direction, those in which training never varied too. The second gives
the learned subspace more weight. The third is for kernels only, whose features stop changing far
from the training rows: it makes sure that a far row is far.

A training row is measured as if it had been left out of the mean and the scatter, so that a radius
set on training rows holds for new ones. Readings and counts are also left out of the scale and of
the subspace. The paper's scalings are not, so that their results stay comparable with stored ones.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
import scipy.linalg

from commonspace.core.kernels import ViewMap
from commonspace.core.rows import Scaler, chunks, squared_lengths, weighted_mean
from commonspace.core.scaling import COUNTS, READINGS, Scaling
from commonspace.core.stored import Key, Matrix, Vector

_RIDGE = 0.01  # λ, as a share of the trace of S
_SUBSPACE_WEIGHT = 0.5  # κ
_PLAIN_SHARE = 0.1  # of the first term, for the third, in the mean over training rows
_UNIT_QUANTILE = 0.9
_MOST_COPIES = 8
_MANY_ROWS = 5000  # With this many, no single row moves a standard deviation much.


@dataclass(frozen=True)
class Measured:
    """All that the distance needs of some rows, whatever the subspace."""

    coordinates: np.ndarray  # (rows, axes) z along the principal axes
    distances: np.ndarray  # (rows,) the first and the third term


@dataclass(frozen=True)
class Spread:
    """How one view's training rows vary. It does not depend on the subspace, so fits share it."""

    centre: Annotated[Vector, Key("centre")]  # x̄, in scaled units
    axes: Annotated[Matrix, Key("axes")]  # the principal ones; a kernel map has its own
    scatter: Annotated[Vector, Key("scatter")]  # S along each axis
    ridge: Annotated[float, Key("ridge")]  # λ
    plain_weight: Annotated[float, Key("plain_weight")]  # γ

    def measure(self, view_map: ViewMap, rows: np.ndarray) -> Measured:
        coordinates, off_axes, plain = _decompose(view_map, self.centre, self.axes, rows)
        rest = off_axes / self.ridge + self.plain_weight * plain
        return Measured(coordinates, self.along_axes(coordinates) + rest)

    def along_axes(self, coordinates: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij,j->i", coordinates, coordinates, 1 / (self.scatter + self.ridge))


@dataclass(frozen=True)
class Ellipsoid:
    """One view's distance, in units that put nine in ten unseen target rows within 1."""

    spread: Annotated[Spread, Key("spread")]
    subspace: Annotated[Matrix, Key("subspace")]  # from coordinates to the root of the second term
    unit: Annotated[float, Key("unit")]

    def squared_distances(self, measured: Measured) -> np.ndarray:
        within = squared_lengths(measured.coordinates @ self.subspace.T)
        return (measured.distances + within) / self.unit

    def __call__(self, view_map: ViewMap, rows: np.ndarray) -> np.ndarray:
        """The squared distances of `rows`, without holding all their coordinates."""
        distances = np.empty(len(rows))
        for part in chunks(len(rows), min(rows.shape[1], 64)):
            distances[part] = self.squared_distances(self.spread.measure(view_map, rows[part]))
        return distances


@dataclass(frozen=True)
class TrainingView:
    """One view's distinct training rows, ready to have an ellipsoid fitted around any subspace."""

    spread: Spread
    left_out: Measured  # each row's distance is that from the other rows
    counts: np.ndarray
    has_kernel: bool
    shared: np.ndarray | None  # the coordinates within the span of the other rows, if they differ
    subspace_weight: float  # κ

    @classmethod
    def of(
        cls,
        view_map: ViewMap,
        axes: np.ndarray,
        rows: np.ndarray,
        counts: np.ndarray,
        scaling: Scaling,
    ) -> Self:
        """`axes` are the principal directions of a linear view's features."""
        centre = view_map.scaler(Scaler.fit(rows, counts).mean)
        coordinates, off_axes, plain = _decompose(view_map, centre, axes, rows)
        scatter = np.einsum("i,ij,ij->j", counts, coordinates, coordinates)
        ridge = float(_RIDGE * scatter.sum()) or 1.0
        spread = Spread(centre, axes, scatter, ridge, 0.0)
        distances = _left_out(spread.along_axes(coordinates), counts) + off_axes / ridge
        if view_map.kernel_map and plain.any():
            weight = _PLAIN_SHARE * (counts @ distances) / (counts @ plain)
            spread = replace(spread, plain_weight=float(weight))
            distances += weight * plain
        if scaling.kind == READINGS and counts.sum() < _MANY_ROWS:
            distances *= _growth_in_scales_of_others(view_map.scaler(rows), counts.sum())
        shared = None
        if scaling.kind in (READINGS, COUNTS) and len(scatter) == len(rows) - 1 > 0:
            shared = _within_span_of_others(coordinates, scatter)
        has_kernel = view_map.kernel_map is not None
        # A subspace of a sketch fits its noise, which new rows do not share.
        weight = 0.0 if scaling.is_reduced else _SUBSPACE_WEIGHT
        return cls(spread, Measured(coordinates, distances), counts, has_kernel, shared, weight)

    def ellipsoid(self, projection: np.ndarray) -> tuple[Ellipsoid, np.ndarray]:
        """The ellipsoid around a subspace, and the rows' left-out squared distances in it."""
        spread = self.spread
        Q = projection if self.has_kernel else projection @ spread.axes.T
        factor = np.linalg.cholesky((Q * spread.scatter) @ Q.T + spread.ridge * np.eye(len(Q)))
        whitening = scipy.linalg.lapack.dtrtri(factor, lower=True)[0] @ Q
        leverages = squared_lengths(self.left_out.coordinates @ whitening.T)
        if self.shared is not None:
            leverages = np.minimum(leverages, squared_lengths(self.shared @ whitening.T))
        within = self.subspace_weight * _left_out(leverages, self.counts)
        distances = self.left_out.distances + within
        # A view that never varies has no spread to be measured in, and any move is far.
        usual = quantile(np.repeat(distances, self.counts.astype(int)), _UNIT_QUANTILE)
        unit = max(usual, 1e-3 * float(weighted_mean(distances, self.counts)), 1e-15)
        return Ellipsoid(spread, np.sqrt(self.subspace_weight) * whitening, unit), distances / unit


def quantile(values: np.ndarray, share: float) -> float:
    """The level that holds this share of new values. The k-th least of n holds k / (n + 1)."""
    position = np.clip(share * (len(values) + 1) - 1, 0, len(values) - 1)
    below, above = int(position), int(np.ceil(position))
    ordered = np.partition(values, [below, above])
    return float(ordered[below] + (position - below) * (ordered[above] - ordered[below]))


def _decompose(
    view_map: ViewMap, centre: np.ndarray, axes: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's `z` along the principal axes, its squared length off them, and `|x − x̄|²`."""
    kernel_map = view_map.kernel_map
    if kernel_map:
        similarities = kernel_map.kernel.flushed_against(kernel_map.landmarks)
    width = len(kernel_map.eigenvalues if kernel_map else axes)
    coordinates, (lengths, plain) = np.empty((len(rows), width)), np.empty((2, len(rows)))
    for part in chunks(len(rows), min(width, 256)):
        scaled = view_map.scaler(rows[part])
        offsets = scaled - centre
        lengths[part] = plain[part] = squared_lengths(offsets)
        if kernel_map:
            k = similarities(scaled)
            coordinates[part] = (k - kernel_map.mean) @ kernel_map.basis
            from_mean = (kernel_map.mean - 2 * k) @ kernel_map.weights
            lengths[part] = kernel_map.kernel.diagonal(scaled) + from_mean
        else:
            coordinates[part] = offsets @ axes.T
    return coordinates, np.maximum(lengths - squared_lengths(coordinates), 0), plain


def _growth_in_scales_of_others(scaled: np.ndarray, n: float) -> np.ndarray:
    """By what factor each row's squared length grows if the other rows alone standardise it.

    In a column with heavy tails, a training row widens the scale that it is measured by. A new row
    cannot do that, and would otherwise look stranger than the training rows.
    """
    squares = scaled**2
    variances_of_others = (n - squares * n / max(n - 1, 1)) / max(n - 1, 1)
    grown = squares / np.maximum(variances_of_others, 1 / n)
    return (grown.sum(axis=1) + 1e-12) / (squares.sum(axis=1) + 1e-12)


def _within_span_of_others(coordinates: np.ndarray, scatter: np.ndarray) -> np.ndarray:
    """Remove from each row the direction that it alone spans, which is `S⁻¹ z`.

    With more features than rows, every row has one. The subspace was learned from those directions
    too, but a new row has no part in them, and would otherwise look closer than the training rows.
    """
    alone = coordinates / scatter
    lengths = np.vecdot(alone, coordinates) / squared_lengths(alone).clip(1e-300)
    return coordinates - lengths[:, None] * alone


def _left_out(leverages: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`zᵀ (S + λ)⁻¹ z` with the row taken out of the mean and of `S`, by Sherman and Morrison.

    A few equal rows are copies of one measurement, and leave together. Many are a value that
    recurs, which new rows will have too.
    """
    n = counts.sum()
    copies = np.where(counts <= min(_MOST_COPIES, n / 4), counts, 1)
    stretch = n / np.maximum(n - copies, 1)  # The mean moves away from a row that leaves.
    return stretch**2 * leverages / (1 - copies * stretch * leverages)
