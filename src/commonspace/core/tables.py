"""Any kind of `X` as one of the two that the estimators compute on: floats, or a pandas frame."""

import math
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse
from sklearn.utils.validation import check_array

MOST_SPARSE_CELLS = 250_000_000
"""Sparse input is made dense unless it is a view of counts, and this many cells take 2 GB."""

_MOST_LISTED = 10


def _is_polars(X: Any, kind: str = "DataFrame") -> bool:
    # Whoever holds a polars frame has imported polars, so we never need to.
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(X, getattr(polars, kind))


def _is_sparse_frame(X: Any) -> bool:
    if not isinstance(X, pd.DataFrame) or X.empty:
        return False
    return all(isinstance(dtype, pd.SparseDtype) for dtype in X.dtypes)


def column_labels(X: Any) -> list[Any] | None:
    """The labels of a pandas or polars frame's columns. Anything else has none."""
    if isinstance(X, pd.DataFrame):
        return X.columns.tolist()
    return X.columns if _is_polars(X) else None


def dense(X: Any) -> Any:
    """A sparse matrix or frame as an array, if that is not too large. Anything else as it is."""
    if not (issparse(X) or _is_sparse_frame(X)):
        return X
    if (cells := math.prod(map(int, X.shape))) > MOST_SPARSE_CELLS:
        raise ValueError(
            f"Sparse input is made dense, and shape {X.shape} would take {8e-9 * cells:,.1f} GB. "
            f"The limit is {MOST_SPARSE_CELLS:,} cells ({8e-9 * MOST_SPARSE_CELLS:g} GB). Pass "
            "fewer rows at a time, or reduce the columns with sklearn.decomposition.TruncatedSVD."
        )
    return X.toarray(order="C") if issparse(X) else X.to_numpy()


def _refuse_times(X: Any) -> None:
    if not isinstance(X, pd.DataFrame):
        return
    if times := [label for label, dtype in X.dtypes.items() if dtype.kind == "M"]:
        raise ValueError(
            f"Column {times[0]!r} holds times, not readings. Drop it, leave it out of the views, "
            "or make it the index of a pandas frame."
        )


def as_floats(X: Any, images: bool) -> np.ndarray:
    """`X` as a matrix of floats or, with `images`, perhaps as rows x heights x width."""
    # On a plain matrix `check_array` changes nothing, yet takes a fifth of predicting 1,000 rows.
    if not (type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size):
        try:
            X = check_array(dense(X), dtype=np.float64, ensure_all_finite=False, allow_nd=images)
        except TypeError:
            _refuse_times(X)
            raise
    if X.ndim > 3 or not X.size:
        raise ValueError(f"Images must be rows x stacked heights x width; got shape {X.shape}.")
    return X


def as_table(X: Any, *, images: bool = False, keep_sparse: bool = False) -> Any:
    """`X` as an array of floats. A frame stays one, as it may hold text outside the views."""
    if isinstance(X, np.ndarray):
        return as_floats(X, images)
    if keep_sparse and issparse(X):
        X = csr_array(check_array(X, "csr", dtype=np.float64, ensure_all_finite=False, copy=True))
        X.sum_duplicates()
        X.eliminate_zeros()
        return X
    if getattr(X, "ndim", 0) == 2 and hasattr(X, "iloc"):
        return X
    if _is_polars(X):
        return X.to_pandas()
    if _is_polars(X, "LazyFrame"):
        raise ValueError("X is a polars LazyFrame, which has no rows yet; pass X.collect().")
    if isinstance(X, list | tuple) and len(X) and np.ndim(X[0]) > (2 if images else 1):
        raise ValueError("X must be one table, not a list of views; join them with stack_views.")
    return as_floats(X, images)


def select_columns(X: Any, names: np.ndarray | None) -> Any:
    """The columns of a frame that have the training `names`, in that order.

    If training or `X` has no names, columns go by position, and `X` is returned as it is.
    """
    if names is None or (labels := column_labels(X)) is None:
        return X
    wanted = names.tolist()
    if labels == wanted or not any(isinstance(label, str) for label in labels):
        return X
    counts = Counter(labels)
    if missing := [name for name in wanted if name not in counts]:
        message = f"X lacks {len(missing)} of the training columns: {listing(missing)}."
        known = set(wanted)
        if others := [label for label in labels if label not in known]:
            message += f" Its other columns are {listing(others)}."
        raise ValueError(message)
    if repeated := [name for name in wanted if counts[name] > 1]:
        raise ValueError(f"X has more than one column named {listing(repeated)}.")
    return X[wanted]


def with_columns(X: Any, table: pd.DataFrame, positions: np.ndarray, values: np.ndarray) -> Any:
    """A frame like `X`, with `values` in the columns that are at `positions` of its `table`."""
    if _is_polars(X):
        names = table.columns[positions].tolist()
        return X.with_columns(sys.modules["polars"].from_numpy(values, names, orient="row"))
    if table is not X:
        positions = X.columns.get_indexer_for(table.columns[positions])
    result = X.copy(deep=False)
    result.isetitem(positions.tolist(), values)
    return result


def listing(labels: Sequence[Any]) -> str:
    """The first few labels, for a message."""
    shown = ", ".join(map(repr, labels[:_MOST_LISTED]))
    return (
        shown if len(labels) <= _MOST_LISTED else f"{shown} and {len(labels) - _MOST_LISTED} more"
    )
