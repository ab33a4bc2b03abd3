"""A person's own labelled files, as a data set."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.datasets.dataset import Dataset, label_of
from commonspace.datasets.signals import from_pieces
from commonspace.io.images import read_folder
from commonspace.io.signals.cycle_files import read_cycles
from commonspace.io.signals.waveform_files import holds_sound, read_frames
from commonspace.io.tables.formats import Options
from commonspace.io.tables.groups import groups_of
from commonspace.io.tables.labels import likely_slips
from commonspace.io.tables.long_form import find_long_form
from commonspace.io.tables.selection import Selection
from commonspace.io.tables.sheet import Sheet
from commonspace.io.tables.text import unpacked_name


def from_file(
    path: str | None = None,
    views: Mapping[str, Any] | None = None,
    label: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    time: str | list[str] | None = None,
    in_time_order: bool = False,
    group: str | None = None,
    cycle: str | None = None,
    cycle_per_file: bool = False,
    rate: float | None = None,
    frame: float | None = None,
) -> Dataset:
    """`views` maps names to columns of the file at `path` or, without one, to files.

    Rows with the same value in the column `group` stay on one side of every split. The last four
    arguments cut the files into runs or frames, as in `read_cycles` and `read_frames`.
    With `in_time_order` the rows are sorted by their times, and single cells may be empty.
    Whatever the person should know of how the files were read comes as warnings.
    """
    times = None if time is None else ",".join(_texts(time))
    options = Options(encoding, None if sheet is None else str(sheet), times)
    named = [str(name) for name in (label, group) if name is not None]
    if path and (cycle or cycle_per_file or rate or frame or holds_sound([Path(str(path))])):
        if views or in_time_order:
            raise InputError(
                "Cycles and waveforms have a view for each channel, and are split by run or by "
                "recording. Leave dataset.views unset, and choose another protocol than series."
            )
        given = Path(str(path))
        reading: dict[str, Any] = {"time": times, "encoding": encoding, "sheet": options.sheet}
        if cycle or cycle_per_file:
            pieces = read_cycles(given, cycle, per_file=cycle_per_file, ignore=named, **reading)
        else:
            pieces = read_frames(given, rate=rate, frame=frame, **reading)
        return from_pieces(pieces, given, label, group)
    selection = _select(path, views, named, options)
    first = selection.files[0]
    if views is None and (form := find_long_form(first, options)):
        raise InputError(
            f"{first.path} has a row for each sensor and time ({form.option}). An experiment needs "
            "a column for each sensor: save the frame that commonspace.read_recordings makes of it."
        )
    if (name := first.label if label is None else str(label)) is None:
        raise InputError(f"Set dataset.label to a column of {first.path}: {first.listing()}.")
    holder = next((own for own in selection.files if own.has(name)), first)
    labels, arrays = _labels(holder, name), selection.arrays()
    for view, values in arrays.items():
        source, names = selection.sheets[view], selection.columns[view]
        if source is holder and holder.names[holder.position(name)] in names:
            raise InputError(f"View {view!r} includes the label column {name!r}.")
        gaps = np.isnan(values) & ~np.isnan(values).all(axis=1, keepdims=True)
        if gaps.any() and not in_time_order:
            row, column = np.argwhere(gaps)[0]
            raise InputError(
                f"{source.where(names[column], row)} is empty. An experiment takes rows that "
                "lack a whole view, but single cells must be imputed first."
            )
    for note in selection.notes():
        warnings.warn(note, stacklevel=2)
    # Separate files often use the same column names.
    titles = [n if path else f"{view}/{n}" for view, own in selection.columns.items() for n in own]
    data = Dataset.of(arrays, labels)
    data = replace(data, name=unpacked_name(first.path).stem, names=tuple(titles))
    if group is not None:
        data = data.with_groups(groups_of(first.column(str(group)))[0])
    if in_time_order:
        if selection.clock and selection.clock.times.count():
            data = data.with_times(selection.clock.instants)
        return data.rows(selection.time_order)
    # A log that has its newest row first gives the same splits as the same log in order.
    backwards = np.arange(len(labels))[::-1]
    return data.rows(backwards) if np.array_equal(selection.time_order, backwards) else data


def _texts(value: Any) -> list[str]:
    return np.atleast_1d(value).astype(str).tolist()


def _select(
    path: str | None, views: Mapping[str, Any] | None, skip: list[str], options: Options
) -> Selection:
    if views is not None and not isinstance(views, Mapping):
        raise InputError("Write dataset.views as {name: [columns or patterns], ...}.")
    if path:
        wanted = {str(view): _texts(columns) for view, columns in (views or {}).items()}
        return Selection.from_table(Path(str(path)), wanted, skip, options)
    if not views:
        raise InputError("dataset=file needs dataset.path, or dataset.views={name: file, ...}.")
    paths = {str(view): Path(str(file)) for view, file in views.items()}
    return Selection.from_files(paths, skip, options)


def _labels(sheet: Sheet, name: str) -> pd.Series:
    """Each row's label, in one spelling."""
    typed = sheet.column(name).astype("string").fillna("").str.strip()
    if (empty := typed == "").any():
        raise InputError(f"{sheet.where(name, int(empty.argmax()))}: the label is empty.")
    labels = typed.map({text: label_of(text) for text in typed.unique()})
    counts = labels.value_counts().to_dict()
    for rare, common in likely_slips(counts):
        warnings.warn(
            f"{sheet.where(name, int((labels == rare).argmax()))}: {rare!r} ({counts[rare]} rows) "
            f"counts as another class than {common!r} ({counts[common]} rows). Is it a slip?",
            stacklevel=3,
        )
    return labels


def from_folder(path: str) -> Dataset:
    """Images laid out as `path/<view>/<class>/<sample>.png`. Their views are stacked by height."""
    return Dataset.of(*read_folder(Path(path)))
