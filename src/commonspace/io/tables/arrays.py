"""Reading files of named arrays: MATLAB's `.mat` up to v7.3, and NumPy's `.npy` and `.npz`."""

import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from commonspace.core.errors import InputError
from commonspace.core.extras import require
from commonspace.io.tables.limits import check_shape, check_size
from commonspace.io.tables.names import names_label
from commonspace.io.tables.sheet import Sheet, listed

_MOST_UNNAMED_CLASSES = 100


def read_matlab(path: Path) -> Sheet:
    require("matlab", f"Reading {path}")
    import h5py  # These take a while to load, and only this format needs them.
    import pymatreader

    variables = {k: v for k, v in pymatreader.read_mat(path).items() if not k.startswith("__")}
    # Version 7.3 does not store the order of the variables, so sort them to make it repeatable.
    if h5py.is_hdf5(path):
        variables = dict(sorted(variables.items()))
    return _sheet(path, variables, may_be_transposed=True)


def read_numpy(path: Path) -> Sheet:
    try:
        if path.suffix.lower() == ".npy":
            return _table_of_array(path, np.load(path, mmap_mode="r", allow_pickle=False))
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        with np.load(path, allow_pickle=False) as file:
            variables = dict(file)
    except ValueError as error:
        if "object" not in str(error).lower():
            raise
        raise InputError(
            f"{path} holds Python objects, which only pickle reads. Save arrays of numbers or text."
        ) from error
    if len(variables) == 1 and (only := next(iter(variables.values()))).dtype.names:
        return _table_of_array(path, only)
    columns = {name: a[:, 0] for name, a in variables.items() if a.ndim == 2 and a.shape[1] == 1}
    return _sheet(path, variables | columns, may_be_transposed=False)


def _table_of_array(path: Path, array: np.ndarray) -> Sheet:
    """Make a table of one array. Its columns are its fields, or are numbered if it has none."""
    if array.ndim not in (1, 2):
        raise InputError(f"{path} holds an array of {array.ndim} dimensions, not a table.")
    check_shape(path, len(array), len(array.dtype.names or ()) or array[:1].size)
    cells = pd.DataFrame(np.array(array, array.dtype.newbyteorder("=")))
    if not array.dtype.names:
        cells.columns = [str(j + 1) for j in range(cells.shape[1])]
    return Sheet(path, cells.set_axis(cells.index + 1))


def _members(value: Any) -> list[Any]:
    """The members of a MATLAB cell array. Any other value gives a list of that one value."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        return list(value.ravel())
    return value if isinstance(value, list) else [value]


def _is_numeric(value: Any, *dimensions: int) -> bool:
    kind = getattr(getattr(value, "dtype", None), "kind", "O")
    return kind in "biuf" and value.ndim in dimensions


def _vector(value: Any) -> np.ndarray | None:
    """The variable as a vector with one value per sample, or None if it is not one.

    It may hold numbers, times or text. A cell array of identical numeric vectors counts as one
    vector, because multi-view data sets often repeat their labels for each view.
    """
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "USM":
        return value.astype(str) if value.dtype.kind == "S" else value
    members = _members(value)
    if len(members) > 1 and all(isinstance(member, str) for member in members):
        return np.array(members)
    same = all(_is_numeric(m, 1) and np.array_equal(m, members[0], equal_nan=True) for m in members)
    return members[0] if members and same else None


def _could_be_classes(vector: np.ndarray) -> bool:
    """Whether the vector looks like class labels.

    It must have few distinct values. They must be text, consecutive whole numbers from 0 or 1, or
    -1 and 1.
    """
    values = np.unique(vector).tolist()
    if not 2 <= len(values) <= min(_MOST_UNNAMED_CLASSES, len(vector) / 2):
        return False
    counts = list(range(len(values))), list(range(1, len(values) + 1)), [-1, 1]
    return vector.dtype.kind == "U" or values in counts


def _find_label(vectors: Mapping[str, np.ndarray], has_matrices: bool) -> str | None:
    """The name of the vector of labels. It is found by its name, or else by its values."""
    for name, vector in vectors.items():
        is_whole = vector.dtype.kind != "f" or np.array_equal(vector, vector.round())
        if names_label(name) or (name.lower() in ("y", "gt") and is_whole):
            return name
    likely = [name for name, vector in vectors.items() if _could_be_classes(vector)]
    return likely[0] if has_matrices and len(likely) == 1 else None


def _count_samples(path: Path, shapes: list[tuple[int, ...]], may_be_transposed: bool) -> int:
    """The number of samples, which is a length that all the given shapes have in common."""
    lengths = shapes if may_be_transposed else [shape[:1] for shape in shapes]
    shared = [n for n in lengths[0] if n and all(n in shape for shape in lengths)]
    if not shared:
        raise InputError(f"{path}: its views and labels share no number of samples: {shapes}.")
    return shared[0]


def _sheet(path: Path, variables: Mapping[str, Any], *, may_be_transposed: bool) -> Sheet:
    """Join a file's variables into one table, with a row for each sample.

    If the file has a cell array of matrices, its members are the views. Otherwise each matrix and
    each vector is a view. A note lists the variables that were left out.
    """
    vectors = {k: found for k, v in variables.items() if (found := _vector(v)) is not None}
    cell_arrays = {
        name: members
        for name, value in variables.items()
        if len(members := _members(value)) > 1
        and name not in vectors
        and all(_is_numeric(member, 1, 2) for member in members)
    }
    if len(cell_arrays) > 1:
        raise InputError(
            f"{path} has several cell arrays of views: {listed(list(cell_arrays))}. Keep one."
        )
    matrices = {
        f"view{i}": m for array in cell_arrays.values() for i, m in enumerate(array, start=1)
    }
    matrices = matrices or {k: value for k, value in variables.items() if _is_numeric(value, 2)}
    if not (matrices or vectors):
        raise InputError(f"{path} has no matrix, and no cell array of matrices.")

    label = _find_label(vectors, bool(matrices))
    shapes = [matrix.shape for matrix in matrices.values()]
    if label:
        shapes.append(vectors[label].shape)
    n = _count_samples(path, shapes or [max(v.shape for v in vectors.values())], may_be_transposed)
    vectors = {name: vector for name, vector in vectors.items() if len(vector) == n}
    check_shape(path, n, sum(int(np.prod(m.shape)) // n for m in matrices.values()) + len(vectors))
    in_columns = any(matrix.shape[0] != n for matrix in matrices.values())
    blocks, views = [], {}
    for name, matrix in matrices.items():
        dense = matrix.toarray() if scipy.sparse.issparse(matrix) else matrix
        dense = (dense.T if in_columns and dense.shape[-1] == n else dense).reshape(n, -1)
        views[name] = [f"{name}_{j + 1}" for j in range(dense.shape[1])]
        blocks.append(pd.DataFrame(dense.astype(float), columns=views[name]))
    table = pd.concat([*blocks, pd.DataFrame(vectors)], axis=1).set_axis(pd.RangeIndex(1, n + 1))

    used = {*(cell_arrays or matrices), *vectors}
    if not cell_arrays:
        views |= {name: [name] for name in vectors}
        views = {name: views[name] for name in variables if name in views}
    sheet = Sheet(path, table, views, label)
    if unused := [name for name in variables if name not in used]:
        why = "outside the cell array" if cell_arrays else f"no matrix or vector of {n} samples"
        return replace(sheet, notes=(f"{path}: left out {listed(unused)} ({why}).",))
    return sheet
