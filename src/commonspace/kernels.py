"""Kernels, and the explicit feature maps that let linear methods use them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels
from sklearn.utils._param_validation import Interval, StrOptions

from commonspace.rows import Scaler, eigenpairs, moments, weighted_mean
from commonspace.solvers.linalg import squared_distances
from commonspace.solvers.simd import as_columns
from commonspace.views import Blocks

KERNEL_CONSTRAINTS: dict[str, list[Any]] = {
    "kernel": [StrOptions(set(kernel_metrics())), callable],
    "sigma": [StrOptions({"scale"}), Interval(Real, 1e-100, 1e100, closed="both")],
    "standardize": ["boolean"],
}

MOST_EXACT_ROWS = 2500
"""With more distinct rows than this, a Nyström map replaces the exact one."""

LANDMARKS = 500
_EIGENVALUE_CUTOFF = 1e-9
_CHUNK_VALUES = 2**17
_UNIT_DIAGONAL = ("rbf", "laplacian", "chi2")


def chunks(n_rows: int, values_per_row: int) -> Iterator[slice]:
    """Slices of rows whose intermediate results fit the processor's cache."""
    step = max(32, _CHUNK_VALUES // max(1, values_per_row))
    return (slice(start, start + step) for start in range(0, n_rows, step))


@dataclass(frozen=True)
class Kernel:
    """One of scikit-learn's kernels with `gamma = 1 / 2σ²`, or a function of two matrices."""

    function: str | Callable[[np.ndarray, np.ndarray], np.ndarray]
    gamma: float

    @classmethod
    def fit(
        cls, function: Any, sigma: float | str, rows: np.ndarray, counts: np.ndarray
    ) -> "Kernel":
        """With `sigma="scale"`, `2σ²` is the mean squared distance between the rows."""
        if isinstance(sigma, str):
            spread = float(moments(rows, counts)[1].sum())
            return cls(function, 0.5 / spread if spread > 1e-200 else 1.0)
        return cls(function, 0.5 / float(sigma) ** 2)

    def against(self, points: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """The function from rows to their kernel matrix with `points`."""
        if self.function != "rbf":
            return lambda rows: self._general(rows, points)
        columns = as_columns(points)

        def rbf(rows: np.ndarray) -> np.ndarray:
            values = np.empty((len(rows), columns.shape[1]))
            squared_distances(np.ascontiguousarray(rows), columns, -self.gamma, values)
            return np.exp(values, out=values)[:, : len(points)]

        return rbf

    def resolved(self, points: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """`against`, with values far below rounding set to zero.

        Such values derail eigensolvers, and without them all narrow kernels are one matrix.
        """
        exact = self.against(points)
        if self.function not in _UNIT_DIAGONAL:
            return exact

        def flushed(rows: np.ndarray) -> np.ndarray:
            values = exact(rows)
            return values * (values > 1e-17)

        return flushed

    def diagonal(self, rows: np.ndarray) -> np.ndarray:
        """Each row's kernel value with itself."""
        if self.function in _UNIT_DIAGONAL:
            return np.ones(len(rows))
        parts = (rows[start : start + 256] for start in range(0, len(rows), 256))
        return np.concatenate([np.diagonal(self._general(part, part)).copy() for part in parts])

    def _general(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        if callable(self.function):
            values = np.asarray(self.function(rows, points), dtype=np.float64)
        elif "chi2" in self.function and min(rows.min(), points.min()) < 0:
            raise ValueError(
                f"kernel={self.function!r} needs non-negative features and standardize=False."
            )
        else:
            values = pairwise_kernels(
                rows, points, metric=self.function, filter_params=True, gamma=self.gamma
            )
        if values.shape != (len(rows), len(points)) or not np.isfinite(values).all():
            raise ValueError(
                "The kernel must take two matrices of rows and give finite values of shape "
                f"{(len(rows), len(points))}; it gave shape {values.shape}, or NaN or infinity."
            )
        return values


def leading_eigenpairs(matrix: np.ndarray, noise: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues that are not negligible, largest first, and their vectors as columns."""
    values, vectors = eigenpairs(matrix)
    keep = np.flatnonzero(values > max(_EIGENVALUE_CUTOFF * values[-1], noise))[::-1]
    return values[keep], vectors[:, keep]


@dataclass(frozen=True)
class KernelMap:
    """Centred features with the kernel's inner products: its principal components, in order."""

    kernel: Kernel
    landmarks: np.ndarray
    mean: np.ndarray  # the training rows' mean kernel vector
    weights: np.ndarray  # the training rows' mean, as a combination of the landmarks
    basis: np.ndarray  # (landmarks, features)
    eigenvalues: np.ndarray

    @classmethod
    def fit(
        cls,
        kernel: Kernel,
        rows: np.ndarray,
        counts: np.ndarray,
        most_exact: int = MOST_EXACT_ROWS,
        landmarks: int = LANDMARKS,
    ) -> "KernelMap":
        """The exact map of distinct `rows`, or a Nyström map if they are many."""
        if len(rows) > most_exact:
            return cls.nystroem(kernel, rows, counts, landmarks)
        K = kernel.resolved(rows)(rows)
        noise = 1e-15 * counts.sum() * np.abs(K).max()
        mean = weighted_mean(K, counts)
        K = K - mean - mean[:, None] + weighted_mean(mean, counts)
        root = np.sqrt(counts)[:, None]
        eigenvalues, vectors = leading_eigenpairs(root * K * root.T, noise)
        basis = root * vectors / np.sqrt(eigenvalues)
        basis -= np.outer(counts / counts.sum(), basis.sum(axis=0))
        return cls(kernel, rows, mean, counts / counts.sum(), basis, eigenvalues)

    @classmethod
    def nystroem(
        cls, kernel: Kernel, rows: np.ndarray, counts: np.ndarray, size: int
    ) -> "KernelMap":
        """The map of `rows` projected on the span of `size` of them, evenly spread."""
        landmarks = rows[np.linspace(0, len(rows) - 1, min(size, len(rows))).astype(int)]
        similarities = kernel.resolved(landmarks)
        K = similarities(landmarks)
        values, vectors = leading_eigenpairs(K)
        whitening = vectors / np.sqrt(values)
        shift = K.mean(axis=0)
        offset, scatter = np.zeros(len(K)), np.zeros(K.shape)
        for part in chunks(len(rows), len(K) // 4):
            shifted = similarities(rows[part]) - shift
            offset += counts[part] @ shifted / counts.sum()
            shifted *= np.sqrt(counts[part])[:, None]
            scatter += shifted.T @ shifted
        scatter -= counts.sum() * np.outer(offset, offset)
        eigenvalues, rotation = leading_eigenpairs(whitening.T @ scatter @ whitening)
        mean = shift + offset
        weights = whitening @ (mean @ whitening)
        return cls(kernel, landmarks, mean, weights, whitening @ rotation, eigenvalues)

    def leading(self, count: int) -> "KernelMap":
        """The map with only its first `count` features."""
        basis = np.ascontiguousarray(self.basis[:, :count])
        return replace(self, basis=basis, eigenvalues=self.eigenvalues[:count])

    def decompose(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The features of `rows`, and the squared length of what those leave out."""
        values = self._combine(rows, np.column_stack([self.basis, self.weights]))
        features, pull = values[:, :-1], values[:, -1]
        length = self.kernel.diagonal(rows) - 2 * pull - self.mean @ self.weights
        return features, np.maximum(length - np.einsum("ij,ij->i", features, features), 0)

    def __call__(self, rows: np.ndarray, projection: np.ndarray | None = None) -> np.ndarray:
        """The features of `rows`, or their product with `projection.T`."""
        return self._combine(rows, self.basis if projection is None else self.basis @ projection.T)

    def _combine(self, rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
        similarities = self.kernel.resolved(self.landmarks)
        features = np.empty((len(rows), basis.shape[1]))
        for part in chunks(len(rows), len(self.landmarks)):
            features[part] = (similarities(rows[part]) - self.mean) @ basis
        return features


@dataclass(frozen=True)
class ViewMap:
    """From one view's values to the features that a linear method sees."""

    scaler: Scaler
    kernel_map: KernelMap | None

    @classmethod
    def fit(
        cls,
        rows: np.ndarray,
        counts: np.ndarray,
        most_exact: int = MOST_EXACT_ROWS,
        *,
        standardize: bool,
        kernel: Any,
        sigma: float | str,
    ) -> "ViewMap":
        """Fit on distinct `rows`. With `kernel=None` the map only scales."""
        scaler = Scaler.fit(rows, counts, standardize)
        if kernel is None:
            return cls(scaler, None)
        rows = scaler(rows)
        fitted = Kernel.fit(kernel, sigma, rows, counts)
        return cls(scaler, KernelMap.fit(fitted, rows, counts, most_exact))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self.kernel_map(self.scaler(rows)) if self.kernel_map else self.scaler(rows)

    def project(self, rows: np.ndarray, projection: np.ndarray) -> np.ndarray:
        """`self(rows) @ projection.T`, without holding all the features."""
        if self.kernel_map:
            return self.kernel_map(self.scaler(rows), projection)
        mean, scale = self.scaler.mean, self.scaler.scale
        if np.abs(mean / scale).max() > 100:  # Centring afterwards would cost digits.
            return self.scaler(rows) @ projection.T
        weights = projection / scale
        projected = rows @ weights.T
        projected -= weights @ mean
        return projected


def project_views(
    blocks: Blocks, maps: Sequence[ViewMap], projections: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Each view's rows in the common space; NaN where a row lacks the view."""
    return [
        blocks.spread(m, view_map.project(blocks.rows_with(m), projection))
        for m, (view_map, projection) in enumerate(zip(maps, projections, strict=True))
    ]
