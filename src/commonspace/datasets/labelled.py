"""A person's own labelled files, as a data set."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from commonspace.core.errors import InputError
from commonspace.datasets.dataset import Dataset, label_of
from commonspace.io.images import read_folder
from commonspace.io.tables.selection import Selection


def from_file(
    path: str | None = None, views: Mapping[str, Any] | None = None, label: str | None = None
) -> Dataset:
    """`views` maps names to columns of the file at `path` or, without one, to files."""
    if views is not None and not isinstance(views, Mapping):
        raise InputError("Write dataset.views as {name: [columns or patterns], ...}.")
    skip = [] if label is None else [str(label)]
    if path:
        wanted = {str(k): np.atleast_1d(v).astype(str).tolist() for k, v in (views or {}).items()}
        selection = Selection.from_table(Path(path), wanted, skip)
    elif views:
        selection = Selection.from_files({str(k): Path(str(v)) for k, v in views.items()}, skip)
    else:
        raise InputError("dataset=file needs dataset.path, or dataset.views={name: file, ...}.")

    first = selection.files[0]
    if (name := skip[0] if skip else first.label) is None:
        raise InputError(f"Set dataset.label to a column of {first.path}: {first.listing()}.")
    sheet = next((sheet for sheet in selection.files if sheet.has(name)), first)
    labels = sheet.column(name).astype("string").fillna("").str.strip()
    if (empty := labels == "").any():
        raise InputError(f"{sheet.where(name, int(empty.argmax()))}: the label is empty.")
    arrays = selection.arrays()
    for view, values in arrays.items():
        source, names = selection.sheets[view], selection.columns[view]
        if source is sheet and sheet.names[sheet.position(name)] in names:
            raise InputError(f"View {view!r} includes the label column {name!r}.")
        if (gaps := np.isnan(values) & ~np.isnan(values).all(axis=1, keepdims=True)).any():
            row, column = np.argwhere(gaps)[0]
            raise InputError(
                f"{source.where(names[column], row)} is empty. An experiment takes rows that "
                "lack a whole view, but single cells must be imputed first."
            )
    data = Dataset.of(arrays, labels.map({text: label_of(text) for text in labels.unique()}))
    return replace(data, name=first.path.stem)


def from_folder(path: str) -> Dataset:
    """Images laid out as `path/<view>/<class>/<sample>.png`. Their views are stacked by height."""
    return Dataset.of(*read_folder(Path(path)))
