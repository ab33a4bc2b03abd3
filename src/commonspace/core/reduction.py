"""A few hundred dense features that keep the lengths and most of the angles of sparse rows.

The first half are a row's coordinates along the leading singular vectors, as in latent semantic
analysis. The second half are a count sketch of the rest of the row, scaled to that rest's exact
length. So a row that lies off the singular vectors, as a text on a new topic does, stays far away.

A row lies closer to axes that it helped to find than a new row does. So only every other row finds
them, and the others can set a threshold. A few rows are spanned exactly, and need no such care.
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from commonspace.core.rows import squared_lengths
from commonspace.core.stored import Integers, Key, Matrix, Vector

_AXES = _BUCKETS = 256
_FEW_ROWS = 512
# The methods hold rows by columns, and decompose a matrix whose side is the smaller of the two.
_MOST_COLUMNS, _LARGEST_SIDE = 4096, 1024


@dataclass(frozen=True)
class Reduction:
    used: Annotated[
        Integers, Key("used")
    ]  # the columns that are not all zeros in the rows of the axes
    axes: Annotated[Matrix, Key("axes")]  # (used columns, axes)
    buckets: Annotated[Integers, Key("buckets")]  # (columns,) where the sketch adds each column
    signs: Annotated[Vector, Key("signs")]  # (columns,) and with which sign
    sketched_axes: Annotated[Matrix, Key("sketched_axes")]  # (axes, buckets)

    @staticmethod
    def is_needed(n_rows: int, n_columns: int) -> bool:
        return n_columns > _MOST_COLUMNS or min(n_rows, n_columns) > _LARGEST_SIDE

    @staticmethod
    def favoured_rows(n_rows: int) -> np.ndarray:
        """Mark the training rows that the axes fit better than they fit a new row."""
        return (np.arange(n_rows) % 2 == 0) & (n_rows > _FEW_ROWS)

    @classmethod
    def fit(cls, rows: csr_array) -> Self:
        count = rows.shape[0]
        if (is_favoured := cls.favoured_rows(count)).any():
            rows, count = rows[is_favoured], _AXES
        used = np.flatnonzero(rows.count_nonzero(axis=0))
        axes = np.zeros((len(used), 0))
        if count := min(count, len(used)):
            axes = randomized_svd(rows[:, used], count, n_iter=3, random_state=0)[2].T.copy()
        generator = np.random.default_rng(0)
        buckets = generator.integers(_BUCKETS, size=rows.shape[1])
        signs = generator.choice([-1.0, 1.0], size=rows.shape[1])
        return cls(used, axes, buckets, signs, axes.T @ _sketch(buckets, signs, _BUCKETS)[used])

    def __call__(self, rows: csr_array) -> np.ndarray:
        along = rows[:, self.used] @ self.axes
        sketch = _sketch(self.buckets, self.signs, self.sketched_axes.shape[1])
        rest = (rows @ sketch).toarray() - along @ self.sketched_axes
        exact = (rows.power(2).sum(axis=1) - squared_lengths(along)).clip(0)
        # The floor keeps rounding errors from being magnified where nothing is left.
        rest *= np.sqrt(exact / (squared_lengths(rest) + 1e-12))[:, None]
        return np.hstack([along, rest])


def _sketch(buckets: np.ndarray, signs: np.ndarray, n_buckets: int) -> csr_array:
    return csr_array((signs, (np.arange(len(buckets)), buckets)), shape=(len(buckets), n_buckets))
