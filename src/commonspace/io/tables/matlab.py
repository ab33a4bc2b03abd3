"""Multi-view MATLAB files, up to v7.3."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pymatreader
import scipy.sparse

from commonspace.core.errors import InputError
from commonspace.io.tables.limits import check_shape
from commonspace.io.tables.sheet import LABEL_NAMES, Sheet


def _members(value: Any) -> list[Any]:
    """What a cell array holds; anything else is its own only member."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        return list(value.ravel())
    return value if isinstance(value, list) else [value]


def _is_array(value: Any, *dimensions: int) -> bool:
    kind = getattr(getattr(value, "dtype", None), "kind", "O")
    return kind in "biuf" and value.ndim in dimensions


def _vector(value: Any) -> np.ndarray | None:
    """One value for each sample: numbers, a cell of text, or a cell of equal copies of either."""
    members = _members(value)
    if len(members) > 1 and all(isinstance(member, str) for member in members):
        return np.array(members)
    same = all(_is_array(m, 1) and np.array_equal(m, members[0], equal_nan=True) for m in members)
    return members[0] if members and same else None


def read_matlab(path: Path) -> Sheet:
    """The views are the members of a cell array, or else the matrices. Vectors become columns."""
    variables = {k: v for k, v in pymatreader.read_mat(path).items() if not k.startswith("__")}
    vectors = {k: found for k, v in variables.items() if (found := _vector(v)) is not None}
    label = next((name for name in vectors if name.lower() in (*LABEL_NAMES, "y", "gt")), None)
    cells = {
        name: members
        for name, value in variables.items()
        if len(members := _members(value)) > 1
        and name not in vectors
        and all(_is_array(member, 1, 2) for member in members)
    }
    if len(cells) > 1:
        raise InputError(f"{path} has several cell arrays of views: {', '.join(cells)}. Keep one.")
    views = {f"view{i}": m for members in cells.values() for i, m in enumerate(members, start=1)}
    views = views or {name: value for name, value in variables.items() if _is_array(value, 2)}
    if not views:
        raise InputError(f"{path} has no matrix, and no cell array of matrices.")

    # Samples run along the length that all views share, and the labels if there are any.
    shapes = [view.shape for view in views.values()] + ([vectors[label].shape] if label else [])
    shared = [n for n in shapes[0] if all(n in shape for shape in shapes)]
    if not shared:
        raise InputError(f"{path}: its views and labels share no number of samples: {shapes}.")
    n = shared[0]
    check_shape(path, n, sum(int(np.prod(view.shape)) // n for view in views.values()))
    in_columns = all(view.shape[-1] == n for view in views.values() if view.shape[0] != n)
    in_columns &= any(view.shape[0] != n for view in views.values())
    blocks, columns = [], {}
    for name, view in views.items():
        view = view.toarray() if scipy.sparse.issparse(view) else view
        view = (view.T if in_columns and view.shape[-1] == n else view).reshape(n, -1)
        columns[name] = [f"{name}_{j + 1}" for j in range(view.shape[1])]
        blocks.append(pd.DataFrame(view.astype(float), columns=columns[name]))
    others = pd.DataFrame({name: vector for name, vector in vectors.items() if len(vector) == n})
    table = pd.concat([*blocks, others], axis=1)
    return Sheet(path, table.set_axis(pd.RangeIndex(1, n + 1)), columns, label)
