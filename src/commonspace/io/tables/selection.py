"""Choosing which columns of which files make up each view."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.io.tables.clock import Clock, find_clock, unreadable
from commonspace.io.tables.formats import Options, read_sheet
from commonspace.io.tables.names import CLOCKS, key
from commonspace.io.tables.roles import TIME, why_carried
from commonspace.io.tables.sheet import Sheet, listed

_SHARED_BY_VIEWS = (TIME, "an identifier", "a counter", "a label")


def _time_names(options: Options) -> list[str]:
    return [options.time, *options.time.split(",")] if options.time else []


def _skipped(sheet: Sheet, skip: Sequence[str], options: Options) -> set[str]:
    """The keys of the columns that the user has left out, or has named as the time."""
    times = _time_names(options)
    return {key(column) for name in (*skip, *times) for column in sheet.views.get(name, [name])}


def _measurements(sheet: Sheet, names: Sequence[str], skipped: Collection[str]) -> list[str]:
    return [name for name in names if key(name) not in skipped and not why_carried(sheet, name)]


def measurements_of(sheet: Sheet, skip: Sequence[str], options: Options) -> list[str]:
    """The names of the sheet's columns of measurements, except those in `skip`."""
    return _measurements(sheet, sheet.names, _skipped(sheet, skip, options))


def _views_in_file(sheet: Sheet, skipped: Collection[str]) -> dict[str, list[str]]:
    """The views that a file of named arrays defines, without the skipped columns.

    Every column of a matrix is taken for a measurement. A vector is checked first, because it may
    hold labels or times.
    """
    views = {}
    for view, names in sheet.views.items():
        is_vector = names == [view]
        if kept := [name for name in names if key(name) not in skipped]:
            views[view] = _measurements(sheet, kept, ()) if is_vector else kept
    return {view: names for view, names in views.items() if names}


def _matching(
    sheet: Sheet, view: str, wanted: Sequence[str], skipped: Collection[str]
) -> list[str]:
    """The columns that the names and patterns in `wanted` select for a view.

    An exact name selects its column, whatever that holds. A pattern selects only measurements.
    """
    names = []
    for text in wanted:
        if sheet.has(text):
            found = [sheet.names[sheet.position(text)]]
        elif text in sheet.views:
            found = sheet.views[text]
        elif "," in text:
            found = _matching(sheet, view, [part for part in text.split(",") if part], skipped)
        else:
            matches = [name for name in sheet.names if fnmatchcase(key(name), key(text))]
            found = _measurements(sheet, matches, skipped)
        if not found:
            raise InputError(
                f"{sheet.path} has no column of measurements that matches {text!r}, for view "
                f"{view!r}. Its columns are: {sheet.listing()}."
            )
        names += found
    return list(dict.fromkeys(names))


@dataclass(frozen=True)
class Selection:
    """The sheet and the columns of each view. All the sheets must hold the same rows."""

    sheets: dict[str, Sheet]
    columns: dict[str, list[str]]
    options: Options = field(default_factory=Options)
    skip: Sequence[str] = ()  # the columns that the user has left out

    def __post_init__(self) -> None:
        for view, names in self.columns.items():
            if not names:
                raise InputError(f"{self.sheets[view].path} has no column of numbers to use.")
        for sheet in self.files[1:]:
            self._check_same_rows(self.files[0], sheet)

    def _check_same_rows(self, first: Sheet, sheet: Sheet) -> None:
        """Refuse files that differ in length, or in a shared time, id, counter or label."""
        if len(sheet.cells) != len(first.cells):
            raise InputError(
                f"{sheet.path} has {len(sheet.cells)} rows, but {first.path} has "
                f"{len(first.cells)}. The views' files must hold the same rows."
            )
        for name in filter(sheet.has, self._unused(first)):
            expected, found = (s.column(name).astype(str).to_numpy() for s in (first, sheet))
            differ = (expected != found) & ~(pd.isna(expected) & pd.isna(found))
            if differ.any() and self._reason(first, name) in _SHARED_BY_VIEWS:
                row = int(differ.argmax())
                raise InputError(
                    f"{sheet.where(name, row)}: {found[row]!r} differs from {expected[row]!r} in "
                    f"{first.path}. The views' files must hold the same rows, in one order."
                )

    @classmethod
    def from_table(
        cls,
        path: Path,
        views: Mapping[str, Sequence[str]],
        skip: Sequence[str] = (),
        options: Options | None = None,
    ) -> Self:
        options = options or Options()
        return cls.from_sheet(read_sheet(path, options), views, skip, options)

    @classmethod
    def from_sheet(
        cls, sheet: Sheet, views: Mapping[str, Sequence[str]], skip: Sequence[str], options: Options
    ) -> Self:
        """Select views from one sheet.

        If `views` is empty, the views that the file defines are used. If it defines none, all its
        measurements form one view.
        """
        skipped = _skipped(sheet, skip, options)
        columns = {view: _matching(sheet, view, wanted, skipped) for view, wanted in views.items()}
        columns = columns or _views_in_file(sheet, skipped)
        columns = columns or {"all": _measurements(sheet, sheet.names, skipped)}
        return cls(dict.fromkeys(columns, sheet), columns, options, skip)

    @classmethod
    def from_files(
        cls, paths: Mapping[str, Path], skip: Sequence[str] = (), options: Options | None = None
    ) -> Self:
        """Read one file for each view, and select all its measurements."""
        options = options or Options()
        sheets = {view: read_sheet(path, options) for view, path in paths.items()}
        columns = {view: measurements_of(sheet, skip, options) for view, sheet in sheets.items()}
        return cls(sheets, columns, options, skip)

    @classmethod
    def of_one_view(
        cls, view: str, sheet: Sheet, columns: list[str], options: Options, skip: Sequence[str] = ()
    ) -> Self:
        """Select one view from its file, where the other views have separate files.

        The time column that the user named may be in another view's file, so this one need not have
        it.
        """
        if options.time and not any(map(sheet.has, _time_names(options))):
            options = replace(options, time=None)
        return cls({view: sheet}, {view: columns}, options, skip)

    @property
    def files(self) -> list[Sheet]:
        return list({id(sheet): sheet for sheet in self.sheets.values()}.values())

    def _unused(self, sheet: Sheet) -> list[str]:
        views = (view for view in self.columns if self.sheets[view] is sheet)
        used = {sheet.position(name) for view in views for name in self.columns[view]}
        return [name for position, name in enumerate(sheet.names) if position not in used]

    def _distinct_unused(self, sheet: Sheet) -> list[str]:
        """The columns in no view, except those with duplicate names, which cannot be looked up."""
        repeated = set(sheet.cells.columns[sheet.cells.columns.duplicated()])
        return [name for name in self._unused(sheet) if name not in repeated]

    def _used(self) -> Iterator[tuple[Sheet, str]]:
        for view, names in self.columns.items():
            yield from ((self.sheets[view], name) for name in names)

    @cached_property
    def clock(self) -> Clock | None:
        """The times of the rows, from the first file that has any."""
        dates = self.options.dates
        clocks = (
            find_clock(sheet, self._distinct_unused(sheet), self.options.time, dates)
            for sheet in self.files
        )
        return next(filter(None, clocks), None)

    @property
    def time_order(self) -> np.ndarray:
        """The rows' positions, earliest first. Without times, this is the order of the file."""
        return self.clock.order if self.clock else np.arange(len(self.files[0].cells))

    def values(self, view: str, name: str) -> np.ndarray:
        """One of a view's columns as floats."""
        if self.sheets[view].has_doubtful_mark(name):
            _check_consistent_scale(self.sheets[view], name)
        return self.sheets[view].values(name)

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            view: np.array([self.values(view, name) for name in names]).T
            for view, names in self.columns.items()
        }

    def check_scale(self, view: str, name: str, typical: float) -> None:
        """Refuse a column in which `1.192` seems to mean 1192.

        The evidence is `typical`, the column's usual value in the model's training rows.
        """
        if self.sheets[view].has_doubtful_mark(name):
            evidence = f"the model knows values near {typical:.4g}"
            _check_not_thousands(self.sheets[view], name, abs(typical), evidence)

    def carried(self) -> pd.DataFrame:
        """The columns that belong to no view, with their cells unchanged."""
        columns: dict[str, pd.Series] = {}
        for sheet in self.files:
            unused = set(self._unused(sheet))
            for name, cells in sheet.cells.loc[:, sheet.cells.columns.isin(unused)].items():
                cells, title = cells.reset_index(drop=True), str(name)
                while title in columns and not columns[title].equals(cells):
                    title += "_"
                columns[title] = cells
        return pd.DataFrame(columns, index=range(len(self.files[0].cells)))

    def _reason(self, sheet: Sheet, name: str) -> str:
        if self.clock and name in self.clock.columns:
            return TIME
        if reason := why_carried(sheet, name):
            return reason
        return (
            "left out by name"
            if key(name) in _skipped(sheet, self.skip, Options())
            else "in no view"
        )

    def reasons(self) -> dict[str, list[str]]:
        """The names of the columns that belong to no view, grouped by the reason."""
        found: dict[str, dict[str, None]] = {}
        for sheet in self.files:
            for name in self._distinct_unused(sheet):
                found.setdefault(self._reason(sheet, name), {})[name] = None
        return {reason: list(names) for reason, names in found.items()}

    def notes(self) -> list[str]:
        """Messages that tell the user what was skipped or assumed in reading the files."""
        notes = [note for sheet in self.files for note in sheet.notes]
        for sheet in self.files:
            notes += sheet.notes_on_missing([name for one, name in self._used() if one is sheet])
        if doubtful := [name for sheet, name in self._used() if sheet.has_doubtful_mark(name)]:
            notes.append(f"Values such as 1.234 were read as decimals in: {listed(doubtful)}.")
        first = self.files[0]
        named = [name for name in self._distinct_unused(first) if key(name) in CLOCKS]
        if not self.clock and (text := [name for name in named if not first.is_numeric(name)]):
            notes.append(f"{unreadable(first, text)} The rows are taken in the file's order.")
        return notes


def _check_consistent_scale(sheet: Sheet, name: str) -> None:
    """Refuse a column with cells such as `998` and `1.002`, where the latter must mean 1002."""
    values = np.abs(sheet.rough_values(name))
    is_plain = ~sheet.column(name).str.contains("[.,]").fillna(True).to_numpy(bool)
    if len(plain := values[is_plain & np.isfinite(values)]):
        size = float(np.median(plain))
        _check_not_thousands(sheet, name, size, f"other cells are near {size:.4g}")


def _check_not_thousands(sheet: Sheet, name: str, size: float, evidence: str) -> None:
    """Refuse a column whose points or commas seem to separate thousands.

    That is so if, read as decimals, those cells are typically over 100 times smaller than the
    expected `size`. The `evidence` tells the user where that size comes from.
    """
    is_marked = sheet.column(name).str.contains("[.,]").fillna(False).to_numpy(bool)
    if size > 100 * np.median(np.abs(sheet.rough_values(name)[is_marked])):
        row = int(is_marked.argmax())
        raise InputError(
            f"{sheet.where(name, row)}: {sheet.column(name).iloc[row]!r} seems to have a thousands "
            f"separator, since {evidence}. Save the file without such separators."
        )
