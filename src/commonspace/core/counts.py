"""Views of counts, such as the words of texts: how to tell one, and how to scale it.

Standardising such a view would give a word that one text used an enormous weight, and put every
long text far from every short one. Each row becomes a vector of length 1 instead. Its entries are
the square roots, as in the Hellinger distance, of the counts times each column's inverse document
frequency (tf-idf).
"""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse

from commonspace.core.reduction import Reduction
from commonspace.core.stored import Key, Vector
from commonspace.core.tables import dense
from commonspace.core.wild import valid_range

_LEAST_COLUMNS = 50
_ALWAYS_ON = 0.95  # A column that is nonzero in this share of the rows may be an ordinary sensor.
_SAMPLE_ROWS = 2000

# A row is far if its total is as far beyond those of training as their extreme is from their
# median, but by a factor within these bounds. It is also far if one count is this many times the
# largest in its column.
_FAR_TOTAL, _FAR_COUNT = (2, 30), 10
_LEAST_USES = 10  # A column with fewer nonzero values goes by the largest count of the view.


def looks_like_counts(rows: Any) -> bool:
    """Whether a view is wide and mostly zeros, and is not dominated by columns that are always on.

    So a few sensors that are mostly off are no counts, and neither are a few sensors beside many
    columns of flags.
    """
    if rows.ndim != 2 or rows.shape[1] < _LEAST_COLUMNS:
        return False
    sample = rows[:: max(1, rows.shape[0] // _SAMPLE_ROWS)]
    n_nonzero = sample.count_nonzero() if issparse(sample) else np.count_nonzero(sample)
    if not 0 < 2 * n_nonzero < sample.shape[0] * sample.shape[1]:
        return False
    sizes = abs(as_sparse(sample))
    is_always_on = sizes.count_nonzero(axis=0) >= _ALWAYS_ON * max(sizes.shape[0], _LEAST_USES)
    totals = sizes.sum(axis=1)
    return bool(np.median((sizes @ is_always_on)[totals > 0] / totals[totals > 0]) < 0.5)


def inverse_document_frequencies(rows: Any) -> np.ndarray:
    """Return each column's smoothed idf, which is higher the fewer rows use the column."""
    return 1 + np.log((1 + rows.shape[0]) / (1 + (rows != 0).sum(axis=0)))


def as_sparse(rows: Any) -> csr_array:
    if issparse(rows):
        return csr_array(rows)
    # Finding the nonzero cells in a mask is several times faster than SciPy's conversion.
    is_used = rows != 0
    starts = np.r_[0, is_used.sum(axis=1).cumsum()]
    return csr_array((rows[is_used], np.flatnonzero(is_used) % rows.shape[1], starts), rows.shape)


@dataclass(frozen=True)
class Limits:
    """How large a row may be before it is far. A vector of length 1 no longer shows that."""

    least_total: Annotated[float, Key("least_total")]
    most_total: Annotated[float, Key("most_total")]
    most_counts: Annotated[Vector, Key("most_counts")]  # (columns,)

    @classmethod
    def fit(cls, rows: csr_array) -> Self:
        sizes = abs(rows)
        sizes.data[sizes.data > valid_range(sizes.data)[1]] = 0
        totals = sizes.sum(axis=1)
        largest = sizes.max(axis=0).toarray()
        largest[sizes.count_nonzero(axis=0) < _LEAST_USES] = largest.max()
        least, most = valid_range(totals[totals > 0])
        median = np.median(totals[totals > 0])
        below, above = np.clip([median / least, most / median], *_FAR_TOTAL)
        return cls(float(least / below), float(most * above), largest * _FAR_COUNT)

    def excess(self, rows: csr_array) -> np.ndarray:
        """Return by what factor each row is beyond the limits, or 1 if it is within them."""
        sizes = abs(rows)
        totals = sizes.sum(axis=1)
        too_small = self.least_total / np.where(totals > 0, totals, np.inf).clip(1e-30)
        sizes.data /= self.most_counts[sizes.indices]
        ratios = [totals / self.most_total, too_small, sizes.max(axis=1).toarray()]
        return np.max(ratios, axis=0).clip(1, 1e30)


@dataclass(frozen=True)
class Counts:
    """Turns rows of counts into vectors of length 1."""

    weights: Annotated[Vector, Key("weights")]  # (columns,)
    limits: Annotated[Limits | None, Key("limits")] = None
    reduction: Annotated[Reduction | None, Key("reduction")] = None

    @classmethod
    def fit(cls, rows: Any) -> Self:
        rows = as_sparse(rows)
        counts = cls(inverse_document_frequencies(rows), Limits.fit(rows) if rows.nnz else None)
        if not Reduction.is_needed(*rows.shape):
            return counts
        return replace(counts, reduction=Reduction.fit(counts._unit_rows(rows)[0]))

    @property
    def n_features(self) -> int:
        return sum(self.reduction.sketched_axes.shape) if self.reduction else len(self.weights)

    def _unit_rows(self, rows: csr_array) -> tuple[csr_array, np.ndarray]:
        """Return the weighted roots with length 1, and the lengths that they had."""
        roots = rows.copy()
        roots.data = np.sign(rows.data) * np.sqrt(np.abs(rows.data) * self.weights[rows.indices])
        lengths = np.sqrt(roots.power(2).sum(axis=1))
        roots.data /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(rows.indptr))
        return roots, lengths

    def __call__(self, rows: Any, *, stretch_far_rows: bool = True) -> np.ndarray:
        rows = as_sparse(rows)
        unit_rows, lengths = self._unit_rows(rows)
        features = self.reduction(unit_rows) if self.reduction else dense(unit_rows)
        # At the origin, a row with no counts would be near every other row. It gets a direction
        # that no row of counts has.
        features[lengths == 0] = -(features.shape[1] ** -0.5)
        if self.limits and stretch_far_rows:
            features *= self.limits.excess(rows)[:, None]
        return features

    def inverse(self, features: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the counts that unreduced `features` stand for, at the sizes of the `rows`."""
        roots = features.clip(0) * self._unit_rows(as_sparse(rows))[1][:, None]
        return roots**2 / self.weights
