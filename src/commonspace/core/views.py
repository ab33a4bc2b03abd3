"""Splitting one table of features into its views."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from numbers import Integral
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from commonspace.core.caching import Caching
from commonspace.core.stored import Integers, Key
from commonspace.core.tables import as_floats, column_labels, dense, listing

ViewSpec = Sequence[int] | Mapping[Any, Any] | None

LARGEST_VALUE = 1e60
"""Beyond this, the fourth powers that the solvers form could overflow."""

VIEW_OF_COLUMN = "views"
"""The key of a frame's `attrs` under which `Cycles` and `Spectra` name each column's view."""

_MOST_STACKED_CELLS = 25_000_000  # Beyond this, sparse views are stacked as a sparse matrix.
_PLAIN_NUMBERS = set(map(np.dtype, ("float64", "float32", "int64", "int32")))


def stack_views(arrays: Sequence[ArrayLike]) -> tuple[np.ndarray, list[int]]:
    """Put views side by side; return the array and the `views` argument that describes it.

    A one-dimensional view is one column. Views of images (rows x height x width) are stacked
    by height.

    Parameters
    ----------
    arrays : list of array-like of shape (n_samples, n_view_features)
        One for each view. They may be sparse.

    Returns
    -------
    X : ndarray or sparse array of shape (n_samples, n_features)
        The views side by side. It is sparse if their sparse cells are over 25 million.
    views : list of int
        Their widths.

    Examples
    --------
    >>> import numpy as np
    >>> from commonspace import stack_views
    >>> X, views = stack_views([np.zeros((5, 3)), np.ones(5)])
    >>> X.shape, views
    ((5, 4), [3, 1])
    """
    n_cells = sum(math.prod(np.shape(array)) for array in arrays if sparse.issparse(array))
    stays_sparse = n_cells > _MOST_STACKED_CELLS
    blocks: list[Any] = [
        array if stays_sparse and sparse.issparse(array) else np.asarray(dense(array))
        for array in arrays
    ]
    blocks = [block[:, None] if block.ndim == 1 else block for block in blocks]
    if len({(block.shape[:1], block.shape[2:]) for block in blocks}) != 1 or not blocks[0].ndim:
        raise ValueError(
            "stack_views needs one or more views with the same number of rows (and, for images, "
            f"the same width); got shapes {[block.shape for block in blocks]}."
        )
    widths = [block.shape[1] for block in blocks]
    if stays_sparse:
        return sparse.hstack(list(map(sparse.csr_array, blocks)), format="csr"), widths
    return np.concatenate(blocks, axis=1), widths


@dataclass(frozen=True)
class Views(Caching):
    """The views' names, and the positions of their columns in `X`."""

    names: Annotated[tuple[Hashable, ...], Key("names")]
    columns: Annotated[tuple[Integers, ...], Key("columns")]
    # Whether the table has said that they are no counts, however many zeros they have.
    are_readings: Annotated[bool, Key("are_readings", optional=True)] = False

    @classmethod
    def of_table(cls, X: Any, spec: ViewSpec) -> Views:
        """Without a `spec`, these are any views that a frame brings with it.

        Columns that were added to such a frame form one more view.
        """
        labels, known = column_labels(X), getattr(X, "attrs", {}).get(VIEW_OF_COLUMN)
        if (
            spec is not None
            or not isinstance(known, Mapping)
            or known.keys().isdisjoint(labels or ())
        ):
            return cls.resolve(spec, X.shape[1], labels)
        positions: dict[Hashable, list[int]] = {}
        for position, label in enumerate(labels or ()):
            positions.setdefault(known.get(label, "other"), []).append(position)
        columns = tuple(map(np.array, positions.values()))
        return cls(tuple(positions), columns, are_readings="other" not in positions)

    @classmethod
    def resolve(cls, spec: ViewSpec, n_columns: int, labels: Sequence[Any] | None) -> Views:
        """Interpret a `views` argument for an `X` whose columns may have `labels`."""
        if spec is None:
            return cls((0,), (np.arange(n_columns),))
        if isinstance(spec, Mapping) and spec:
            columns = (_positions(name, spec[name], n_columns, labels) for name in spec)
            return cls(tuple(spec), tuple(columns))
        if not (len(spec) and all(isinstance(w, Integral) and int(w) > 0 for w in spec)):
            raise ValueError(
                "views must be a list of positive widths, a mapping from view names to columns "
                f"such as {{'vibration': 'Accel*'}}, or None; got {spec!r}."
            )
        if sum(spec) != n_columns:
            raise ValueError(
                f"The widths in views={[int(w) for w in spec]} add up to {sum(spec)}, "
                f"but X has {n_columns} columns."
            )
        columns_by_view = np.split(np.arange(n_columns), np.cumsum(list(spec))[:-1])
        return cls(tuple(range(len(spec))), tuple(columns_by_view))

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def indexers(self) -> list[slice | np.ndarray]:
        """`columns`, as slices where possible, since those copy nothing."""
        return list(map(_indexer, self.columns))

    def cover_in_order(self, n_columns: int) -> bool:
        """Whether the views, side by side, are exactly the `n_columns` columns of `X`."""
        return np.array_equal(np.concatenate(self.columns), np.arange(n_columns))

    def index(self, view: Hashable) -> int:
        """The position of the view with this name or, failing that, this index."""
        if view in self.names:
            return self.names.index(view)
        if isinstance(view, Integral) and 0 <= int(view) < len(self):
            return int(view)
        raise ValueError(f"There is no view {view!r}; the views are {list(self.names)}.")

    def _renumbered(self, old: Sequence[int], start: int = 0) -> tuple[Hashable, ...]:
        """The names of the views at `old`. A view without a name goes by its new position."""
        return tuple(
            new if self.names[m] == m else self.names[m] for new, m in enumerate(old, start)
        )

    def followed_by(self, other: Views, n_columns: int) -> Views:
        """These views and then `other`, whose columns come after the first `n_columns`."""
        names = other._renumbered(range(len(other)), len(self))
        if used := [name for name in names if name in self.names]:
            raise ValueError(f"The view name {used[0]!r} is already in use.")
        return Views(self.names + names, self.columns + tuple(c + n_columns for c in other.columns))

    def keeping(self, kept: Sequence[int], n_columns: int) -> tuple[Views, np.ndarray]:
        """Only the views `kept`, and which of the `n_columns` columns of `X` remain."""
        remains = np.ones(n_columns, bool)
        remains[np.concatenate(self.columns)] = False
        remains[np.concatenate([self.columns[m] for m in kept])] = True
        position = remains.cumsum() - 1
        columns = tuple(position[self.columns[m]] for m in kept)
        return Views(self._renumbered(kept), columns), np.flatnonzero(remains)


@dataclass(frozen=True)
class Blocks:
    """The rows of `X`, view by view. The arrays may be the caller's, so they are only read.

    They are sparse if `X` is, until `scaling.prepare` has been through them.
    """

    arrays: list[np.ndarray]
    present: np.ndarray  # (rows, views)
    table: np.ndarray | None = None  # the arrays side by side, if that is `X` and it has no NaN

    @cached_property
    def complete(self) -> bool:
        return bool(self.present.all())

    def rows_with(self, view: int) -> np.ndarray:
        """The view's values in the rows that have it."""
        return self.arrays[view] if self.complete else self.arrays[view][self.present[:, view]]

    def take(self, rows: np.ndarray | slice) -> Blocks:
        return Blocks([array[rows] for array in self.arrays], self.present[rows])

    def padded(self, view: int, values: np.ndarray) -> np.ndarray:
        """Undo `rows_with` on results: NaN in the rows that lack the view."""
        if len(values) == len(self.present):
            return values
        result = np.full((len(self.present), *values.shape[1:]), np.nan)
        result[self.present[:, view]] = values
        return result


def average(points: Sequence[np.ndarray], present: np.ndarray) -> np.ndarray:
    """The mean of each row's points, one from each view that it has."""
    total = np.zeros(points[0].shape)
    for own, has in zip(points, present.T, strict=True):
        total += np.where(has[:, None], own, 0)
    return total / present.sum(axis=1, keepdims=True)


def _positions(view: Any, columns: Any, n_columns: int, labels: Sequence[Any] | None) -> np.ndarray:
    if isinstance(columns, slice):
        columns = range(n_columns)[columns]
    if isinstance(columns, str):
        columns = [columns]
    if not np.iterable(columns) or not len(columns := list(columns)):
        raise ValueError(f"View {view!r} needs a list of column names, patterns or positions.")
    named = {label: i for i, label in enumerate(labels or ()) if not isinstance(label, Integral)}
    positions, has_pattern = [], False
    for column in columns:
        if isinstance(column, Integral) and 0 <= int(column) < n_columns:
            positions.append(int(column))
        elif column in named:
            positions.append(named[column])
        elif _is_pattern(column) and (matches := _matching(column, named)):
            positions += matches
            has_pattern = True
        else:
            asked = "columns that match" if _is_pattern(column) else "column"
            has = f"the columns {listing(list(named))}" if named else f"{n_columns} unnamed columns"
            raise ValueError(f"View {view!r} asks for {asked} {column!r}, but X has {has}.")
    # Patterns may overlap each other and the names, and no column should then count twice.
    return np.array(list(dict.fromkeys(positions)) if has_pattern else positions)


def _is_pattern(column: Any) -> bool:
    return isinstance(column, str) and any(sign in column for sign in "*?[")


def _matching(pattern: str, named: Mapping[Any, int]) -> list[int]:
    return [i for name, i in named.items() if isinstance(name, str) and fnmatchcase(name, pattern)]


def _indexer(columns: np.ndarray) -> slice | np.ndarray:
    start, stop = int(columns[0]), int(columns[-1]) + 1
    contiguous = stop - start == len(columns) and (columns[1:] > columns[:-1]).all()
    return slice(start, stop) if contiguous else columns


def _numeric_table(X: Any) -> np.ndarray | None:
    """All of `X` as floats, or None for a DataFrame that must be converted view by view."""
    if not hasattr(X, "iloc"):
        return X.astype(np.float64, copy=False)
    return X.to_numpy(np.float64) if set(X.dtypes) <= _PLAIN_NUMBERS else None


def _within_limit(values: np.ndarray) -> bool:
    """Whether there are values, and none is NaN or too large."""
    return bool(values.size and values.min() >= -LARGEST_VALUE and values.max() <= LARGEST_VALUE)


def split(X: Any, views: Views, *, scattered_nan: bool = False, empty_rows: bool = False) -> Blocks:
    """Cut a table into views, and check its values."""
    present = np.ones((X.shape[0], len(views)), bool)
    if sparse.issparse(X):
        if not X.nnz or _within_limit(X.data):
            return Blocks([X[:, index] for index in views.indexers], present)
        X = dense(X)
    table = _numeric_table(X)
    if table is not None and _within_limit(table):
        arrays = [table[:, index] for index in views.indexers]
        return Blocks(arrays, present, table if views.cover_in_order(table.shape[1]) else None)
    cells = X.iloc if hasattr(X, "iloc") else X
    arrays = [as_floats(cells[:, index], images=True) for index in views.indexers]
    for m, array in enumerate(arrays):
        if _within_limit(array):
            continue
        empty = np.isnan(array)
        present[:, m] = ~empty.reshape(len(X), -1).all(axis=1)
        empty[~present[:, m] | scattered_nan] = False
        if (bad := empty | (np.abs(array) > LARGEST_VALUE)).any():
            cell = np.unravel_index(bad.argmax(), bad.shape)
            position = int(views.columns[m][cell[1]])
            column = X.columns[position] if hasattr(X, "columns") else position
            where = f"in row {cell[0]}, column {column!r}"
            if empty[cell]:
                raise ValueError(
                    f"X has NaN {where}. A row may lack a whole view, but scattered NaN must be "
                    "imputed first, for example with sklearn.impute.SimpleImputer."
                )
            value = "infinity" if np.isinf(array[cell]) else f"{array[cell]:g}"
            raise ValueError(f"X has {value} {where}; the limit is ±{LARGEST_VALUE:g}.")
    if not empty_rows and not (usable := present.any(axis=1)).all():
        raise ValueError(f"Row {usable.argmin()} of X has no view: all its values are NaN.")
    return Blocks(arrays, present)


def split_training(X: Any, spec: ViewSpec, *, scattered_nan: bool = False) -> tuple[Views, Blocks]:
    """Find the views of a table and cut it into them. Each must be in some row."""
    views = Views.of_table(X, spec)
    blocks = split(X, views, scattered_nan=scattered_nan)
    if not (seen := blocks.present.any(axis=0)).all():
        name = views.names[seen.argmin()]
        raise ValueError(f"No training row has view {name!r}: all its values are NaN.")
    return views, blocks
