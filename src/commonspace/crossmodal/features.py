"""The centred training features of every view, and their cross-products."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from commonspace.core.axes import extend_basis, leading_vectors, principal_axes
from commonspace.core.errors import InfeasibleSettingError
from commonspace.core.kernels import LANDMARKS, ViewMap
from commonspace.core.rows import Distinct, Scaler, squared_lengths
from commonspace.core.scaling import (
    COUNTS,
    READINGS,
    STANDARDIZED,
    UNSCALED,
    Scaling,
    Standardize,
    fit_scalings,
    prepare,
)
from commonspace.core.views import Blocks, Views


@dataclass(frozen=True)
class Features:
    scalings: list[Scaling]
    maps: list[ViewMap]  # They take the rows that the scalings have prepared.
    arrays: list[np.ndarray]  # for each view, the rows that have it
    present: np.ndarray  # (rows, views)
    table: np.ndarray | None = None  # the arrays side by side, if they are parts of one

    @classmethod
    def fit(
        cls,
        blocks: Blocks,
        views: Views,
        *,
        kernel: Any,
        sigma: float | str,
        standardize: Standardize,
        balance: bool = False,
    ) -> Self:
        scalings = fit_scalings(blocks, views, standardize)
        blocks = prepare(blocks, scalings, keep_outliers=False)
        table = blocks.table
        balances = _balances(blocks.arrays, scalings) if balance else [1.0] * len(scalings)
        if kernel == "linear" and table is not None:
            # Passes over the whole table are far faster than over narrow parts of it.
            whole, places = Scaler.fit(table), _places(blocks.arrays)
            scalers = [
                _centring(
                    Scaler(whole.mean[place], whole.scale[place]), scalings[m].kind, balances[m]
                )
                for m, place in enumerate(places)
            ]
            scaled = Scaler(whole.mean, np.concatenate([each.scale for each in scalers]))(table)
            maps = [ViewMap(scaler, None) for scaler in scalers]
            return cls(scalings, maps, [scaled[:, p] for p in places], blocks.present, scaled)
        maps, arrays = [], []
        for m, scaling in enumerate(scalings):
            rows = blocks.rows_with(m)
            if kernel == "linear":
                scaler = scaling.scaler(rows) if scaling.kind == COUNTS else Scaler.fit(rows)
                maps.append(ViewMap(_centring(scaler, scaling.kind, balances[m]), None))
            else:
                distinct = Distinct.of(rows)
                scaler = scaling.scaler(distinct.rows, distinct.counts)
                options = {"scaler": scaler, "kernel": kernel, "sigma": sigma}
                maps.append(ViewMap.fit(distinct.rows, distinct.counts, LANDMARKS, **options))
            arrays.append(maps[m](rows))
        return cls(scalings, maps, arrays, blocks.present)

    def narrowed(self, d: int) -> tuple[Self, list[np.ndarray | None]]:
        """With each very wide view in an orthonormal basis of its rows, and those bases.

        No projection ever leaves the span of the rows, and this spares a matrix of
        columns by columns.
        """
        arrays = list(self.arrays)
        bases: list[np.ndarray | None] = [None] * len(arrays)
        for m, X in enumerate(self.arrays):
            if d <= len(X) < X.shape[1] / 2:
                axes = principal_axes(X, np.ones(len(X)))
                bases[m] = basis = extend_basis(axes, max(d, len(axes))).T
                arrays[m] = X @ basis
        same = all(basis is None for basis in bases)
        return (self if same else replace(self, arrays=arrays, table=None)), bases

    @cached_property
    def places(self) -> list[slice]:
        """Where each view is, among the features of all."""
        return _places(self.arrays)

    def cross(self, m: int, n: int) -> np.ndarray:
        """`X_mᵀ X_n`, over the rows that have both views."""
        return self._shared(m, n).T @ self._shared(n, m)

    @cached_property
    def two_view_cross(self) -> np.ndarray:
        """`cross(0, 1)`, which both CFA's projections and SupCFA's scatter need."""
        return self.cross(0, 1)

    @cached_property
    def crosses(self) -> np.ndarray:
        """Every `cross` as a block of one matrix, with zeros where a view meets itself."""
        if self.table is not None and len(self.places) > 2:
            matrix = self.table.T @ self.table
            for place in self.places:
                matrix[place, place] = 0
            return matrix
        matrix = np.zeros((self.places[-1].stop,) * 2)
        for (m, rows), (n, columns) in itertools.combinations(enumerate(self.places), 2):
            matrix[rows, columns] = (
                self.two_view_cross if len(self.places) == 2 else self.cross(m, n)
            )
        return matrix + matrix.T

    def scatter(self) -> np.ndarray:
        """The `S` for which `Σ_pairs |X_m Ω_m − X_n Ω_n|²` is `tr(Ωᵀ S Ω)`, with all `Ω_m` stacked.

        Each pair of views counts the rows that have both.
        """
        S, partners = -self.crosses, self.present.sum(axis=1) - 1.0
        for X, place, has in zip(self.arrays, self.places, self.present.T, strict=True):
            if self._complete:
                S[place, place] = X.T @ X * partners[0]
            else:
                weighted = X * np.sqrt(partners[has])[:, None]
                S[place, place] = weighted.T @ weighted
        return S

    @cached_property
    def _complete(self) -> bool:
        return bool(self.present.all())

    def _shared(self, view: int, other: int) -> np.ndarray:
        X = self.arrays[view]
        return X if self._complete else X[self.present[self.present[:, view], other]]

    def dimension(self, wanted: int | None, views: Views, enough: int | None) -> int:
        """`wanted`, if every view is wide enough. Without it, the lowest rank of a view.

        That is cut to `enough`, unless all the views have one of the paper's scalings.
        """
        if all(scaling.kind in (STANDARDIZED, UNSCALED) for scaling in self.scalings):
            enough = None
        widths = [array.shape[1] for array in self.arrays]
        d = wanted or max(1, self._lowest_rank(min(*widths, enough or widths[0])))
        if d > widths[narrowest := int(np.argmin(widths))]:
            cause = f"{widths[narrowest]} feature(s)"
            if self.maps[narrowest].kernel_map:
                cause += f" in its kernel map of {len(self.arrays[narrowest])} sample(s)"
            raise InfeasibleSettingError(
                f"n_components={d} is too large: view {views.names[narrowest]!r} has only {cause}."
            )
        return d

    def _lowest_rank(self, most: int) -> int:
        if self.maps[0].kernel_map:
            return most
        lowest = most
        for X in self.arrays:
            # A few columns nearly always show that a wide view is not the one.
            if (
                X.shape[1] <= 2 * lowest
                or _rank(X[:, : 2 * lowest], squared_lengths(X).sum()) < lowest
            ):
                lowest = min(lowest, _rank(X))
        return lowest


def _places(arrays: list[np.ndarray]) -> list[slice]:
    ends = itertools.accumulate(array.shape[1] for array in arrays)
    return list(itertools.starmap(slice, itertools.pairwise([0, *ends])))


def _balances(arrays: list[np.ndarray], scalings: list[Scaling]) -> list[float]:
    """By how much more to divide each view, for a classifier that the views share.

    With a variance of 1 in each column the widest view would outweigh the rest, and with a total
    variance of 1 the narrowest would. So total variances grow with the root of the width.
    """
    widths = np.array([array.shape[1] for array in arrays])
    factors = (widths / widths.max()) ** 0.25
    return np.where([s.kind in (READINGS, COUNTS) for s in scalings], factors, 1.0).tolist()


def _centring(scaler: Scaler, kind: str, balance: float) -> Scaler:
    """The linear methods centre every view, even one that is not scaled."""
    scale = np.ones(len(scaler.mean)) if kind == UNSCALED else scaler.scale
    return Scaler(scaler.mean, scale * balance)


def _rank(X: np.ndarray, strongest: float = 0.0) -> int:
    variances = np.linalg.eigvalsh(X.T @ X if len(X) > X.shape[1] else X @ X.T)
    return int(np.count_nonzero(variances > 1e-12 * variances.max(initial=strongest)))


def singular_pairs(Z: np.ndarray, d: int) -> list[np.ndarray]:
    """The first `d` left and right singular vectors, as columns."""
    if min(Z.shape) > max(100, 5 * d):
        # A few directions of a large matrix: find their span first, and rotate within it.
        span = leading_vectors(Z.T @ Z, d)[1]
        U, V = singular_pairs(Z @ span, d)
        return [U, span @ V]
    U, _, Vt = np.linalg.svd(Z, full_matrices=False)
    return [U[:, :d], Vt[:d].T]


def common_factors(features: Features, d: int) -> list[np.ndarray]:
    """CFA's orthonormal projections, one (features, d) matrix for each view."""
    places = features.places
    if len(places) == 1:
        projections = [leading_vectors(features.cross(0, 0), d)[1]]
    elif len(places) == 2 and features.two_view_cross.any():
        projections = singular_pairs(features.two_view_cross, d)
    elif all(features.crosses[place].any() for place in places):
        leading = leading_vectors(features.crosses, d)[1]
        projections = [U @ V.T for U, V in (singular_pairs(leading[p], d) for p in places)]
    else:
        raise ValueError("Every view must vary, and share some training rows with another view.")
    signs = np.sign(projections[0][np.abs(projections[0]).argmax(axis=0), range(d)])
    return [projection * signs for projection in projections]
