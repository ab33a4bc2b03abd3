"""The part of an MS-SVDD fit that does not depend on `C`, `beta`, `eta` or the regularizer."""

import hashlib
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from commonspace.core.axes import extend_basis, first_large_entries, orient, principal_axes
from commonspace.core.errors import InfeasibleSettingError
from commonspace.core.kernels import ViewMap
from commonspace.core.rows import WIDE, Distinct
from commonspace.core.scaling import UNSCALED, Standardize, fit_scalings, prepare
from commonspace.core.views import Blocks, Views
from commonspace.oneclass.base import check_solver, is_feasible, weight_bound
from commonspace.oneclass.ellipsoid import TrainingView
from commonspace.oneclass.regularizers import REGULARIZERS
from commonspace.solvers.sphere.explicit import FEW_POINTS
from commonspace.solvers.sphere.reference import solve_reference
from commonspace.solvers.subspace.carrying import carried_if_cheaper
from commonspace.solvers.subspace.gradient import ROWS
from commonspace.solvers.subspace.layout import Points
from commonspace.solvers.subspace.training import Subspace, train

SHAPING = ("variant", "kernel", "sigma", "standardize")
"""The parameters that `Problem` takes. Settings that agree on these can share one."""

TRAINING = ("n_components", "C", "nu", "regularizer", "beta", "eta", "max_iter", "solver")
"""The parameters that `Problem.solve` takes."""

DEFAULT_COMPONENTS = 10


class Problem:
    """Training views, merged, scaled and mapped, with their principal directions."""

    def __init__(
        self,
        blocks: Blocks,
        views: Views,
        *,
        variant: str,
        kernel: Any,
        sigma: float | str,
        standardize: Standardize,
        n_components: int | None = None,
    ) -> None:
        """`n_components` is the most that will be asked for, if that may exceed a view's rank."""
        self.scalings = fit_scalings(blocks, views, standardize)
        blocks = prepare(blocks, self.scalings, keep_outliers=False)
        self.views, self._blocks = views, blocks
        self.maps: list[ViewMap] = []
        self._axes: list[np.ndarray] = []
        # For each row and view, its position among that view's distinct rows, or -1 if lacking.
        self.pairs = np.full(blocks.present.shape, -1)
        # Centred features are orthogonal along their principal axes, where `omega1` need not
        # visit every point, and no projection ever leaves the span of the rows. With many rows
        # or many columns, that repays rotating the features onto those axes.
        widest = max(array.shape[1] for array in blocks.arrays)
        is_large = blocks.present.sum() > FEW_POINTS or widest > WIDE
        is_centred = all(scaling.kind != UNSCALED for scaling in self.scalings)
        rotate_to_axes = variant == "linear" and is_centred and is_large
        self._bases: list[np.ndarray] = []  # each view's rotation, if `rotate_to_axes`
        features, counts, metrics = [], [], []
        for m in range(len(views)):
            distinct = Distinct.of(blocks.rows_with(m))
            self.pairs[blocks.present[:, m], m] = distinct.inverse
            view_map = ViewMap.fit(
                distinct.rows,
                distinct.counts,
                scaler=self.scalings[m].scaler(distinct.rows, distinct.counts),
                # The kernel map of a view that never varies would have no feature.
                kernel=None if variant == "linear" or len(distinct.rows) == 1 else kernel,
                sigma=sigma,
            )
            features.append(view_map(distinct.rows))
            counts.append(distinct.counts)
            del distinct
            kernel_map = view_map.kernel_map
            if kernel_map:  # Its features are principal components already.
                axes = np.eye(len(kernel_map.eigenvalues))
            else:
                axes = principal_axes(features[m], counts[m])
            if rotate_to_axes:
                needed = min(max(n_components or 0, DEFAULT_COMPONENTS), axes.shape[1])
                basis = extend_basis(axes, max(len(axes), needed))
                basis *= np.sign(first_large_entries(basis))[:, None]
                self._bases.append(basis)
                features[m], axes = features[m] @ basis.T, np.eye(len(axes), len(basis))
            # The kernel trick's step in W is this step in Q, scaled by the kernel's eigenvalues.
            metrics.append(kernel_map.eigenvalues if kernel_map and variant == "kernel" else 1.0)
            self.maps.append(view_map)
            self._axes.append(axes)
        rows = Distinct.of(self.pairs)
        self._points = Points.pack(
            features,
            counts,
            metrics,
            rows.rows,
            rows.counts,
            orthogonal=rotate_to_axes or variant != "linear",
        )
        self._n_points = int(blocks.present.sum())
        self._oriented = [axes[:0] for axes in self._axes]

    def admits(self, n_components: int | None, C: float | None) -> bool:
        """Whether every view varies in that many directions, and the weights can add up to 1."""
        return (n_components or 0) <= min(map(len, self._axes)) and is_feasible(C, self._n_points)

    @cached_property
    def _carried_points(self) -> Points:
        return carried_if_cheaper(self._points)

    @cached_property
    def training_views(self) -> list[TrainingView]:
        """What fitting an ellipsoid needs of each view."""
        prepared = []
        for m, view_map in enumerate(self.maps):
            rows, distinct = self._blocks.rows_with(m), self.pairs[self._blocks.present[:, m], m]
            counts = np.bincount(distinct)
            examples = np.empty(len(counts), int)
            examples[distinct] = np.arange(len(rows))
            axes = (self._bases or self._axes)[m]
            if view_map.kernel_map:
                axes = np.empty((0, 0))
            scaling = self.scalings[m]
            prepared.append(TrainingView.of(view_map, axes, rows[examples], counts * 1.0, scaling))
        return prepared

    def digest(self) -> bytes:
        """A hash of what training reads. On the same rows, equal hashes mean equal fits."""
        digest = hashlib.sha1(usedforsecurity=False)
        for array in self._points.X, self._points.metric, *self._axes, *self._bases:
            digest.update(array.tobytes())
        return digest.digest()

    def _start(self, d: int) -> list[np.ndarray]:
        """Each view's first `d` principal directions."""
        points = self._points
        narrowest = int(points.shapes[:, 1].argmin())
        n, width = points.shapes[narrowest]
        if d > width:
            cause = f"{width} feature(s)"
            if self.maps[narrowest].kernel_map:
                cause = f"a kernel matrix of rank {width}, from {n} sample(s) that differ"
            name = self.views.names[narrowest]
            raise InfeasibleSettingError(
                f"n_components={d} is too large: view {name!r} has only {cause}."
            )
        if d > (known := len(self._oriented[0])):
            for m, axes in enumerate(self._axes):
                rows, own, _ = points.view(m)
                more = orient(extend_basis(axes, d)[known:], rows, points.counts[own])
                self._oriented[m] = np.vstack([self._oriented[m], more])
        return [axes[:d] for axes in self._oriented]

    def solve(
        self,
        *,
        n_components: int | None,
        C: float | None,
        nu: float,
        regularizer: str,
        beta: float,
        eta: float,
        max_iter: int,
        solver: str,
    ) -> Subspace:
        """Train with one setting. The projections act on the features that `maps` give."""
        check_solver(solver)
        penalty = REGULARIZERS[regularizer]
        # Carrying pays only if the gradient depends on a few of the points.
        points = self._points if penalty.uses == ROWS else self._carried_points
        if n_components is None:
            n_components = max(1, min(DEFAULT_COMPONENTS, *points.shapes[:, 1]))
        fit = train(
            points,
            self._start(n_components),
            weight_bound(C, nu, self._n_points),
            penalty,
            beta,
            eta,
            max_iter,
            solve_reference if solver == "cvxpy" else None,
        )
        if not self._bases:
            return fit
        return replace(
            fit, projections=list(map(np.matmul, fit.projections, self._bases, strict=True))
        )

    def row_weights(self, subspace: Subspace) -> np.ndarray:
        """Each training row's weight in each view. Equal rows share theirs evenly."""
        index = self.pairs + self._points.starts[:-1]
        shares = subspace.sphere.weights / np.maximum(self._points.counts, 1)
        return np.where(self.pairs < 0, 0.0, shares[index])
