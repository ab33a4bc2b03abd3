"""The centred training features of every view, and their cross-products."""

import itertools
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from commonspace.errors import InfeasibleSettingError
from commonspace.kernels import LANDMARKS, ViewMap
from commonspace.rows import Distinct, Scaler, leading_vectors
from commonspace.views import Blocks, Views


@dataclass(frozen=True)
class Features:
    maps: list[ViewMap]
    arrays: list[np.ndarray]  # for each view, the rows that have it
    present: np.ndarray  # (rows, views)

    @classmethod
    def fit(cls, blocks: Blocks, *, kernel: Any, sigma: float | str, standardize: bool) -> Self:
        maps, arrays = [], []
        for m in range(len(blocks.arrays)):
            rows = blocks.rows_with(m)
            if kernel == "linear":
                ones = np.ones(len(rows))
                scaler = Scaler.fit(rows, ones)
                scale = scaler.scale if standardize else np.ones(rows.shape[1])
                maps.append(ViewMap(Scaler(scaler.mean, scale), None))
            else:
                distinct = Distinct.of(rows)
                shaping = {"standardize": standardize, "kernel": kernel, "sigma": sigma}
                maps.append(ViewMap.fit(distinct.rows, distinct.counts, LANDMARKS, **shaping))
            arrays.append(maps[m](rows))
        return cls(maps, arrays, blocks.present)

    def narrowed(self, d: int) -> tuple[Self, list[np.ndarray | None]]:
        """With each very wide view in an orthonormal basis of its rows, and those bases.

        No projection ever leaves the span of the rows, and this spares a matrix of
        columns by columns.
        """
        arrays, bases = list(self.arrays), list[np.ndarray | None]([None] * len(self.arrays))
        for m, X in enumerate(self.arrays):
            if d <= len(X) < X.shape[1] / 2:
                bases[m], R = np.linalg.qr(X.T)
                arrays[m] = np.ascontiguousarray(R.T)
        return replace(self, arrays=arrays), bases

    def scatter(self) -> list[list[np.ndarray]]:
        """Blocks `S`, such that `Σ_pairs |X_m Ω_m − X_n Ω_n|²` is `Σ_m,n tr(Ω_mᵀ S_mn Ω_n)`.

        Each pair of views counts the rows that have both.
        """
        widths = [array.shape[1] for array in self.arrays]
        S = [[np.zeros((a, b)) for b in widths] for a in widths]
        for m, n in itertools.combinations(range(len(widths)), 2):
            a, b = self._shared(m, n), self._shared(n, m)
            S[m][m] += a.T @ a
            S[n][n] += b.T @ b
            S[m][n] = -(a.T @ b)
            S[n][m] = S[m][n].T
        return S

    def _shared(self, view: int, other: int) -> np.ndarray:
        both = self.present[self.present[:, view], other]
        return self.arrays[view] if both.all() else self.arrays[view][both]

    def dimension(self, wanted: int | None, views: Views) -> int:
        """`wanted`, if every view is wide enough; without it, the lowest rank of a view."""
        widths = [array.shape[1] for array in self.arrays]
        d = wanted or max(1, min(map(self._rank, range(len(widths)))))
        if d > widths[narrowest := int(np.argmin(widths))]:
            kernel = f" in its kernel map of {len(self.arrays[narrowest])} sample(s)"
            raise InfeasibleSettingError(
                f"n_components={d} is too large: view {views.names[narrowest]!r} has only "
                f"{widths[narrowest]} feature(s){kernel * bool(self.maps[narrowest].kernel_map)}."
            )
        return d

    def _rank(self, view: int) -> int:
        X = self.arrays[view]
        if self.maps[view].kernel_map:
            return X.shape[1]
        variances = np.linalg.eigvalsh(X.T @ X if len(X) > X.shape[1] else X @ X.T)
        return int(np.count_nonzero(variances > 1e-12 * variances[-1]))


def singular_pairs(Z: np.ndarray, d: int) -> list[np.ndarray]:
    """The first `d` left and right singular vectors, as columns."""
    if min(Z.shape) > max(100, 5 * d):
        # A few directions of a large matrix: find their span first, and rotate within it.
        span = leading_vectors(Z.T @ Z, d)[1]
        U, V = singular_pairs(Z @ span, d)
        return [U, span @ V]
    U, _, Vt = np.linalg.svd(Z, full_matrices=False)
    return [U[:, :d], Vt[:d].T]


def common_factors(features: Features, S: list[list[np.ndarray]], d: int) -> list[np.ndarray]:
    """CFA's orthonormal projections, one (features, d) matrix for each view."""
    if len(S) == 1:
        projections = [leading_vectors(features.arrays[0].T @ features.arrays[0], d)[1]]
    elif not all(any(S[m][n].any() for n in range(len(S))) for m in range(len(S))):
        raise ValueError("Every view must vary, and share some training rows with another view.")
    elif len(S) == 2:
        projections = singular_pairs(-S[0][1], d)
    else:
        cross = np.block([[-B * (m != n) for n, B in enumerate(row)] for m, row in enumerate(S)])
        leading = leading_vectors(cross, d)[1]
        parts = np.split(leading, np.cumsum([len(row[0]) for row in S])[:-1])
        projections = [U @ V.T for U, V in (singular_pairs(part, d) for part in parts)]
    signs = np.sign(projections[0][np.abs(projections[0]).argmax(axis=0), range(d)])
    return [projection * signs for projection in projections]
