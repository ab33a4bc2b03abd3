"""Eigenvectors, and the principal directions of rows."""

from functools import reduce

import numpy as np
import scipy.linalg

from commonspace.core.rows import WIDE, chunks, weighted_mean
from commonspace.core.threads import threads_for

_NEGLIGIBLE = 1e-14
_WELL_CONDITIONED = 1e-7


def _eigenpairs(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A symmetric matrix's eigenvalues, ascending, and their vectors as columns."""
    try:
        return np.linalg.eigh(matrix)
    except np.linalg.LinAlgError:  # Divide and conquer can fail on many equal eigenvalues.
        return scipy.linalg.eigh(matrix, driver="ev")


def leading_vectors(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` largest eigenvalues, descending, and their vectors as columns."""
    if count and len(matrix) > max(64, 10 * count):
        wanted = [len(matrix) - count, len(matrix) - 1]
        with threads_for(len(matrix) ** 3):
            values, vectors = scipy.linalg.eigh(matrix, subset_by_index=wanted, check_finite=False)
        if len(values) == count:  # Many equal eigenvalues can make this solver return fewer.
            return values[::-1], vectors[:, ::-1]
    values, vectors = _eigenpairs(matrix)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def principal_axes(rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The directions in which the rows vary, as rows, strongest first."""
    mean, width = weighted_mean(rows, counts), rows.shape[1]

    def deviations(part: slice) -> np.ndarray:
        own = rows[part] - mean
        return np.multiply(own, np.sqrt(counts[part])[:, None], out=own) if repeated else own

    repeated = counts.max() > 1
    if len(rows) >= width:
        parts = map(deviations, chunks(len(rows), min(width, 64)))
        variances, vectors = leading_vectors(reduce(np.add, (D.T @ D for D in parts)), width)
        return vectors.T[variances > _NEGLIGIBLE * variances[0]]
    centred = deviations(slice(None))
    if width > WIDE:
        variances, vectors = leading_vectors(centred @ centred.T, len(rows))
        kept = variances > _NEGLIGIBLE * variances[0]
        if (variances[kept] > _WELL_CONDITIONED * variances[0]).all():
            return (vectors[:, kept] / np.sqrt(variances[kept])).T @ centred
    _, singular, axes = scipy.linalg.svd(centred, full_matrices=False, check_finite=False)
    return axes[singular**2 > _NEGLIGIBLE * singular[0] ** 2]


def extend_basis(axes: np.ndarray, count: int) -> np.ndarray:
    """The first `count` of `axes`, topped up from the coordinate axes if they are fewer."""
    while len(axes) < count:
        outside = 1 - (axes**2).sum(axis=0)
        column = np.argmax(outside > 0.499 * outside.max())
        axis = -axes[:, column] @ axes
        axis[column] += 1
        axes = np.vstack([axes, axis / np.linalg.norm(axis)])
    return axes[:count]


def first_large_entries(axes: np.ndarray) -> np.ndarray:
    """Of each axis, the first entry that is over half as large as any."""
    sizes = np.abs(axes)
    return axes[range(len(axes)), np.argmax(sizes > 0.5 * sizes.max(axis=1)[:, None], axis=1)]


def orient(axes: np.ndarray, rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Sign each axis by the data alone, so that it does not depend on the LAPACK build.

    The projected rows get a positive mean; where that is negligible, a positive third central
    moment; and where they are symmetric too, the axis's first large entry is positive.
    """
    projected, shares = axes @ rows.T, counts / counts.sum()
    rounding = 1e-11 * max(rows.max(), -rows.min())
    mean = projected @ shares
    projected -= mean[:, None]
    powers = projected * projected
    deviation = np.sqrt(powers @ shares)
    skew = np.multiply(powers, projected, out=powers) @ shares
    skewed = (np.abs(skew) > 1e-9 * deviation**3) & (deviation > rounding)
    signs = np.where(skewed, skew, first_large_entries(axes))
    signs = np.where(np.abs(mean) > np.maximum(1e-6 * deviation, rounding), mean, signs)
    return axes * np.sign(signs)[:, None]
