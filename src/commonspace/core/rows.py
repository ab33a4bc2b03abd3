"""Merging equal rows, and the statistics of rows that each stand for several."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import numpy as np

from commonspace.core.caching import Caching
from commonspace.core.stored import Key, Vector

WIDE = 256
"""With more columns than this, it pays to work with the rows' inner products."""

_CHUNK_VALUES = 2**17


def chunks(n_rows: int, values_per_row: int) -> Iterator[slice]:
    """Slices of rows whose intermediate results fit the processor's cache."""
    step = max(32, _CHUNK_VALUES // max(1, values_per_row))
    return (slice(start, start + step) for start in range(0, n_rows, step))


def squared_lengths(rows: np.ndarray) -> np.ndarray:
    """Each row's squared Euclidean length."""
    # The two sums round differently. Kernel values carry that into fits that amplify it, so
    # moving this threshold moves published results.
    if len(rows) < 16:
        return np.vecdot(rows, rows)
    return np.einsum("ij,ij->i", rows, rows)


@dataclass(frozen=True)
class Distinct:
    """The distinct rows of a table in lexicographic order, so its own order leaves no trace."""

    rows: np.ndarray
    counts: np.ndarray  # how often each occurs, as floats
    inverse: np.ndarray  # `rows[inverse]` is the table

    @classmethod
    def of(cls, table: np.ndarray) -> Distinct:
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
        return cls(
            np.ascontiguousarray(table[order[first]]), np.bincount(inverse).astype(float), inverse
        )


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
    for part in chunks(len(rows), rows.shape[1]):
        centred = rows[part] - mean
        squares += counts[part] @ np.square(centred, out=centred)
    return mean, squares / counts.sum()


def mean_and_deviation(
    rows: np.ndarray, counts: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation; for a constant one, exactly its value and 0."""
    mean, variance = moments(rows, counts)
    varying, counted = variance > 0, np.arange(len(rows)) if counts is None else counts.nonzero()[0]
    first = rows[counted[0]]
    # Only where the variance could be the mean's rounding is it worth comparing every row.
    if (doubtful := varying & (variance < 1e-18 * mean**2)).any():
        varying[doubtful] = (rows[np.ix_(counted, doubtful)] != first[doubtful]).any(axis=0)
    return np.where(varying, mean, first), np.sqrt(variance) * varying


@dataclass(frozen=True)
class Scaler(Caching):
    """Standardisation. A constant feature is centred and keeps scale 1."""

    mean: Annotated[Vector, Key("mean")]
    scale: Annotated[Vector, Key("scale")]

    @classmethod
    def fit(
        cls, rows: np.ndarray, counts: np.ndarray | None = None, standardize: bool = True
    ) -> Scaler:
        if not standardize:
            return cls(np.zeros(rows.shape[1]), np.ones(rows.shape[1]))
        mean, deviation = mean_and_deviation(rows, counts)
        return cls(mean, np.where(deviation > 0, deviation, 1.0))

    @classmethod
    def fit_shared(cls, rows: np.ndarray, counts: np.ndarray | None = None) -> Scaler:
        """Centre the features, and divide all by one number that makes their mean variance 1."""
        mean, deviation = mean_and_deviation(rows, counts)
        return cls(mean, np.full(len(mean), np.sqrt(np.mean(deviation**2)) or 1.0))

    @cached_property
    def is_far(self) -> bool:
        """Whether centring after a product, and not before it, would cost digits."""
        return bool(np.abs(self.mean / self.scale).max() > 100)

    def __call__(
        self, rows: np.ndarray, order: Literal["C", "F"] = "C", out: np.ndarray | None = None
    ) -> np.ndarray:
        centred = np.subtract(rows, self.mean, order=order, out=out)
        centred /= self.scale
        return centred
