"""Kernels, and the explicit feature maps that let linear methods use them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import scipy.linalg

from commonspace.core.axes import leading_vectors
from commonspace.core.rbf import Similarities, rbf_by_differences, rbf_by_products
from commonspace.core.rows import WIDE, Scaler, chunks, moments, weighted_mean
from commonspace.core.stored import Key, Matrix, Vector
from commonspace.core.views import Blocks

MOST_EXACT_ROWS = 2500
"""With more distinct rows than this, a Nyström map replaces the exact one."""

LANDMARKS = 500
_EIGENVALUE_CUTOFF = 1e-9
_UNIT_DIAGONAL = ("rbf", "laplacian", "chi2")


@dataclass(frozen=True)
class Kernel:
    """One of scikit-learn's kernels with `gamma = 1 / 2σ²`, or a function of two matrices."""

    function: Annotated[str | Callable[[np.ndarray, np.ndarray], np.ndarray], Key("function")]
    gamma: Annotated[float, Key("gamma")]
    flush_level: Annotated[float, Key("flush_level")] = 1e-17  # see `flushed_against`

    @classmethod
    def fit(
        cls, function: Any, sigma: float | str, rows: np.ndarray, counts: np.ndarray | None = None
    ) -> Kernel:
        """With `sigma="scale"`, `2σ²` is the mean squared distance between the rows."""
        if isinstance(sigma, str):
            variance = float(moments(rows, counts)[1].sum())
            return cls(function, 0.5 / variance if variance > 1e-200 else 1.0)
        return cls(function, 0.5 / float(sigma) ** 2)

    def against(self, points: np.ndarray) -> Similarities:
        """The function from rows to their kernel matrix with `points`."""
        if self.function != "rbf":
            return lambda rows: self._general(rows, points)
        form = rbf_by_products if points.shape[1] > WIDE else rbf_by_differences
        return form(self.gamma, points)

    def flushed_against(self, points: np.ndarray) -> Similarities:
        """`against`, with values far below rounding set to zero.

        Such values derail eigensolvers, and without them all narrow kernels are one matrix.
        """
        exact = self.against(points)
        if self.function not in _UNIT_DIAGONAL:
            return exact

        def flushed(rows: np.ndarray) -> np.ndarray:
            values = exact(rows)
            return values * (values > self.flush_level)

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
            from sklearn.metrics.pairwise import pairwise_kernels  # Slow, and seldom needed.

            values = pairwise_kernels(
                rows, points, metric=self.function, filter_params=True, gamma=self.gamma
            )
        if values.shape != (len(rows), len(points)) or not np.isfinite(values).all():
            raise ValueError(
                "The kernel must take two matrices of rows and give finite values of shape "
                f"{(len(rows), len(points))}; it gave shape {values.shape}, or NaN or infinity."
            )
        return values


def leading_eigenpairs(
    matrix: np.ndarray, noise: float = 0.0, most: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues that are not negligible, largest first, and their vectors as columns."""
    values, vectors = leading_vectors(matrix, len(matrix) if most is None else most)
    keep = np.flatnonzero(values > values.max(initial=0) * _EIGENVALUE_CUTOFF)
    keep = keep[values[keep] > noise]
    return values[keep], vectors[:, keep]


def _whitening(K: np.ndarray, definite: bool) -> tuple[np.ndarray, np.ndarray]:
    """Enough of the landmarks to span them all, and the `W` with `Wᵀ K W = 1` on those."""
    if not definite:
        values, vectors = leading_eigenpairs(K)
        return np.arange(len(K)), vectors / np.sqrt(values)
    factor, order, rank, _ = scipy.linalg.lapack.dpstrf(K, _EIGENVALUE_CUTOFF * np.trace(K))
    return order[:rank] - 1, np.triu(scipy.linalg.lapack.dtrtri(factor[:rank, :rank])[0])


@dataclass(frozen=True)
class KernelMap:
    """Centred features with the kernel's inner products: its principal components, in order."""

    kernel: Annotated[Kernel, Key("kernel")]
    landmarks: Annotated[Matrix, Key("landmarks")]
    mean: Annotated[Vector, Key("mean")]  # the training rows' mean kernel vector
    # The training rows' mean, as a combination of the landmarks
    weights: Annotated[Vector, Key("weights")]
    basis: Annotated[Matrix, Key("basis")]  # (landmarks, features)
    eigenvalues: Annotated[Vector, Key("eigenvalues")]

    @classmethod
    def fit(
        cls, kernel: Kernel, rows: np.ndarray, counts: np.ndarray, most_exact: int
    ) -> KernelMap:
        """The exact map of distinct `rows`, or a Nyström map if they are many."""
        if len(rows) > most_exact:
            return cls.nystroem(kernel, kernel.flushed_against, rows, counts, LANDMARKS)
        return cls.exact(kernel, kernel.flushed_against, rows, counts)

    @classmethod
    def exact(
        cls,
        kernel: Kernel,
        against: Callable[[np.ndarray], Similarities],
        rows: np.ndarray,
        counts: np.ndarray,
        most_features: int | None = None,
    ) -> KernelMap:
        """The map whose landmarks are all the `rows`. `against` evaluates the kernel."""
        K = against(rows)(rows)
        noise = 1e-15 * counts.sum() * np.abs(K).max()
        mean = weighted_mean(K, counts)
        K = K - mean - mean[:, None] + weighted_mean(mean, counts)
        root = np.sqrt(counts)[:, None]
        eigenvalues, vectors = leading_eigenpairs(root * K * root.T, noise, most_features)
        basis = root * vectors / np.sqrt(eigenvalues)
        basis -= np.outer(counts / counts.sum(), basis.sum(axis=0))
        return cls(kernel, rows, mean, counts / counts.sum(), basis, eigenvalues)

    @classmethod
    def nystroem(
        cls,
        kernel: Kernel,
        against: Callable[[np.ndarray], Similarities],
        rows: np.ndarray,
        counts: np.ndarray,
        size: int,
        most_features: int | None = None,
    ) -> KernelMap:
        """The map of `rows` projected on the span of `size` of them, evenly spread."""
        landmarks = rows[np.linspace(0, len(rows) - 1, min(size, len(rows))).astype(int)]
        K = against(landmarks)(landmarks)
        kept, whitening = _whitening(K, definite=kernel.function in _UNIT_DIAGONAL)
        landmarks, shift = landmarks[kept], K.mean(axis=0)[kept]
        similarities = against(landmarks)
        offset, scatter = np.zeros(len(kept)), np.zeros((len(kept), len(kept)))
        for part in chunks(len(rows), len(kept)):
            shifted = similarities(rows[part])
            shifted -= shift
            offset += counts[part] @ shifted / counts.sum()
            if counts[part].max() > 1:
                shifted *= np.sqrt(counts[part])[:, None]
            scatter += shifted.T @ shifted
        scatter -= counts.sum() * np.outer(offset, offset)
        noise = 1e-15 * counts.sum() * np.abs(shift).max()
        whitened = whitening.T @ scatter @ whitening
        eigenvalues, rotation = leading_eigenpairs(whitened, noise, most_features)
        mean = shift + offset
        weights = whitening @ (mean @ whitening)
        return cls(kernel, landmarks, mean, weights, whitening @ rotation, eigenvalues)

    def __call__(self, rows: np.ndarray, projection: np.ndarray | None = None) -> np.ndarray:
        """The features of `rows`, or their product with `projection.T`."""
        basis = self.basis if projection is None else self.basis @ projection.T
        similarities = self.kernel.flushed_against(self.landmarks)
        features = np.empty((len(rows), basis.shape[1]))
        for part in chunks(len(rows), len(self.landmarks)):
            features[part] = (similarities(rows[part]) - self.mean) @ basis
        return features


@dataclass(frozen=True)
class ViewMap:
    """From one view's values to the features that a linear method sees."""

    scaler: Annotated[Scaler, Key("scaler")]
    kernel_map: Annotated[KernelMap | None, Key("kernel_map")]

    @classmethod
    def fit(
        cls,
        rows: np.ndarray,
        counts: np.ndarray,
        most_exact: int = MOST_EXACT_ROWS,
        *,
        scaler: Scaler,
        kernel: Any,
        sigma: float | str,
    ) -> ViewMap:
        """Fit on distinct `rows`. With `kernel=None` the map only scales."""
        if kernel is None:
            return cls(scaler, None)
        rows = scaler(rows)
        fitted = Kernel.fit(kernel, sigma, rows, counts)
        return cls(scaler, KernelMap.fit(fitted, rows, counts, most_exact))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self.kernel_map(self.scaler(rows)) if self.kernel_map else self.scaler(rows)

    def is_blind_to(self, rows: np.ndarray) -> bool:
        """Whether the `rows` all get the same features, as a very narrow kernel makes them do."""
        if not (kernel_map := self.kernel_map):
            return False
        similarities = kernel_map.kernel.flushed_against(kernel_map.landmarks)
        first = similarities(self.scaler(rows[:1])) - kernel_map.mean
        return all(
            (similarities(self.scaler(rows[part])) - kernel_map.mean == first).all()
            for part in chunks(len(rows), len(kernel_map.landmarks))
        )

    def project(self, rows: np.ndarray, projection: np.ndarray) -> np.ndarray:
        """`self(rows) @ projection.T`, without holding all the features."""
        if self.kernel_map:
            return self.kernel_map(self.scaler(rows), projection)
        mean, scale = self.scaler.mean, self.scaler.scale
        if self.scaler.is_far:
            return self.scaler(rows) @ projection.T
        weights = projection / scale
        projected = weights @ rows.T  # NumPy is slow along a short contiguous axis.
        projected -= (weights @ mean)[:, None]
        return projected.T


def project_views(
    blocks: Blocks, maps: Sequence[ViewMap], projections: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Each view's rows in the common space; NaN where a row lacks the view."""
    return [
        blocks.padded(m, view_map.project(blocks.rows_with(m), projection))
        for m, (view_map, projection) in enumerate(zip(maps, projections, strict=True))
    ]
