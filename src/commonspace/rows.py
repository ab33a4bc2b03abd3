"""Merging equal rows, and the statistics of rows that each stand for several."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import scipy.linalg

from commonspace.threads import threads_for

WIDE = 256
"""With more columns than this, it pays to work with the rows' inner products."""

_CHUNK_VALUES = 2**17


def chunks(n_rows: int, values_per_row: int) -> Iterator[slice]:
    """Slices of rows whose intermediate results fit the processor's cache."""
    step = max(32, _CHUNK_VALUES // max(1, values_per_row))
    return (slice(start, start + step) for start in range(0, n_rows, step))


def squared_lengths(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


@dataclass(frozen=True)
class Distinct:
    """The distinct rows of a table in lexicographic order, so its own order leaves no trace."""

    rows: np.ndarray
    counts: np.ndarray  # how often each occurs, as floats
    inverse: np.ndarray  # `rows[inverse]` is the table

    @classmethod
    def of(cls, table: np.ndarray) -> "Distinct":
        order = np.argsort(table[:, 0])
        leading = table[order, 0]
        first = np.ones(len(table), bool)
        first[1:] = leading[1:] > leading[:-1]
        if not first.all():
            # Only rows that tie in the first column need the slow comparison of whole rows.
            tied = ~first
            tied[:-1] |= ~first[1:]
            keys = _sort_keys(table[order[tied]])
            rank = np.argsort(keys, kind="stable")
            order[tied], keys = order[tied][rank], keys[rank]
            first[tied] = np.concatenate([[True], keys[1:] != keys[:-1]])
        inverse = np.empty(len(table), np.intp)
        inverse[order] = first.cumsum() - 1
        return cls(table[order[first]], np.bincount(inverse).astype(float), inverse)


def _sort_keys(rows: np.ndarray) -> np.ndarray:
    """One byte string for each row, ordered as the rows are."""
    bits = np.add(rows, 0.0, order="C", dtype=np.float64).view(np.int64)  # Adding 0 unsigns -0.
    bits ^= (bits >> 63) | np.int64(-(2**63))
    return bits.astype(">i8").view(f"S{8 * rows.shape[1]}").ravel()


def weighted_mean(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return counts @ rows / counts.sum()


def moments(rows: np.ndarray, counts: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance. Without `counts`, each row counts once."""
    counts = np.ones(len(rows)) if counts is None else counts
    mean, squares = weighted_mean(rows, counts), np.zeros(rows.shape[1])
    for part in chunks(len(rows), rows.shape[1] // 4):
        centred = rows[part] - mean
        squares += counts[part] @ np.square(centred, out=centred)
    return mean, squares / counts.sum()


def spread(rows: np.ndarray, counts: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation; for a constant one, exactly its value and 0."""
    mean, variance = moments(rows, counts)
    varying, counted = variance > 0, np.arange(len(rows)) if counts is None else counts.nonzero()[0]
    first = rows[counted[0]]
    # Only where the spread could be the mean's rounding is it worth comparing every row.
    if (doubtful := varying & (variance < 1e-18 * mean**2)).any():
        varying[doubtful] = (rows[np.ix_(counted, doubtful)] != first[doubtful]).any(axis=0)
    return np.where(varying, mean, first), np.sqrt(variance) * varying


@dataclass(frozen=True)
class Scaler:
    """Standardisation. A constant feature is centred and keeps scale 1."""

    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(
        cls, rows: np.ndarray, counts: np.ndarray | None = None, standardize: bool = True
    ) -> "Scaler":
        if not standardize:
            return cls(np.zeros(rows.shape[1]), np.ones(rows.shape[1]))
        mean, deviation = spread(rows, counts)
        return cls(mean, np.where(deviation > 0, deviation, 1.0))

    @cached_property
    def is_far(self) -> bool:
        """Whether centring after a product, and not before it, would cost digits."""
        return bool(np.abs(self.mean / self.scale).max() > 100)

    def __call__(self, rows: np.ndarray, order: Literal["C", "F"] = "C") -> np.ndarray:
        centred = np.subtract(rows, self.mean, order=order)
        centred /= self.scale
        return centred


def eigenpairs(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A symmetric matrix's eigenvalues, ascending, and their vectors as columns."""
    try:
        return np.linalg.eigh(matrix)
    except np.linalg.LinAlgError:  # Divide and conquer can fail on many equal eigenvalues.
        return scipy.linalg.eigh(matrix, driver="ev")


def leading_vectors(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` largest eigenvalues, descending, and their vectors as columns."""
    if count and len(matrix) > max(200, 5 * count):
        wanted = [len(matrix) - count, len(matrix) - 1]
        with threads_for(len(matrix) ** 3):
            values, vectors = scipy.linalg.eigh(matrix, subset_by_index=wanted, check_finite=False)
        if len(values) == count:  # Many equal eigenvalues can make this solver return fewer.
            return values[::-1], vectors[:, ::-1]
    values, vectors = eigenpairs(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def principal_axes(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The directions in which the rows vary, as rows, strongest first."""
    centred = rows - weighted_mean(rows, counts)
    centred *= np.sqrt(counts)[:, None]
    if len(rows) >= rows.shape[1]:
        variances, vectors = eigenpairs(centred.T @ centred)
        variances, axes = variances[::-1], vectors.T[::-1]
    else:
        _, deviations, axes = scipy.linalg.svd(centred, full_matrices=False, check_finite=False)
        variances = deviations**2
    return axes[variances > 1e-14 * variances[0]]


def completed(axes: np.ndarray, count: int) -> np.ndarray:
    """The first `count` of `axes`, topped up from the coordinate axes if they are fewer."""
    while len(axes) < count:
        outside = 1 - (axes**2).sum(axis=0)
        column = np.argmax(outside > 0.499 * outside.max())
        axis = -axes[:, column] @ axes
        axis[column] += 1
        axes = np.vstack([axes, axis / np.linalg.norm(axis)])
    return axes[:count]


def orient(axes: np.ndarray, rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Sign each axis by the data alone, so that it does not depend on the LAPACK build.

    The projected rows get a positive mean; where that is negligible, a positive third central
    moment; and where they are symmetric too, the axis's first large entry is positive.
    """
    signed = np.empty(axes.shape)
    rounding = 1e-11 * max(rows.max(), -rows.min())
    for i, axis in enumerate(axes):  # One at a time, so that no sign depends on how many.
        projected = rows @ axis
        mean = weighted_mean(projected, counts)
        projected -= mean
        squares = projected * projected
        deviation = np.sqrt(weighted_mean(squares, counts))
        skew = weighted_mean(squares * projected, counts)
        if abs(mean) > max(1e-6 * deviation, rounding):
            sign = mean
        elif abs(skew) > 1e-9 * deviation**3 and deviation > rounding:
            sign = skew
        else:
            sign = axis[np.argmax(np.abs(axis) > 0.5 * np.abs(axis).max())]
        signed[i] = axis if sign > 0 else -axis
    return signed
