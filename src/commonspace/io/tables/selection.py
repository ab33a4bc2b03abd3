"""Which columns of which files make up each view."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.io.tables.formats import read_sheet
from commonspace.io.tables.sheet import Sheet, key


def _features(sheet: Sheet, names: Sequence[str], skip: Sequence[str]) -> list[str]:
    skipped = set(map(key, skip))
    kept = (name for name in names if key(name) not in skipped)
    return [name for name in kept if sheet.is_numeric(name) and not sheet.is_bookkeeping(name)]


def _matching(sheet: Sheet, view: str, wanted: Sequence[str], skip: Sequence[str]) -> list[str]:
    """A name takes its column. A pattern takes the measurements that it matches."""
    names = []
    for text in wanted:
        if sheet.has(text):
            found = [sheet.names[sheet.position(text)]]
        elif text in sheet.views:
            found = sheet.views[text]
        elif "," in text:
            found = _matching(sheet, view, [part for part in text.split(",") if part], skip)
        else:
            matches = [name for name in sheet.names if fnmatchcase(key(name), key(text))]
            found = _features(sheet, matches, skip)
        if not found:
            raise InputError(
                f"{sheet.path} has no column of measurements that matches {text!r}, for view "
                f"{view!r}. Its columns are: {sheet.listing()}."
            )
        names += found
    return list(dict.fromkeys(names))


@dataclass(frozen=True)
class Selection:
    """Each view's sheet and columns. All the sheets hold the same rows."""

    sheets: dict[str, Sheet]
    columns: dict[str, list[str]]

    def __post_init__(self) -> None:
        for view, names in self.columns.items():
            if not names:
                raise InputError(f"{self.sheets[view].path} has no column of numbers to use.")
        first, *others = self.files
        for sheet in others:
            if len(sheet.cells) != len(first.cells):
                raise InputError(
                    f"{sheet.path} has {len(sheet.cells)} rows, but {first.path} has "
                    f"{len(first.cells)}. The views' files must hold the same rows."
                )
            for name in filter(sheet.has, self._unused(first)):
                ours, theirs = (s.column(name).astype(str).to_numpy() for s in (first, sheet))
                differ = (ours != theirs) & ~(pd.isna(ours) & pd.isna(theirs))
                if differ.any() and first.is_bookkeeping(name):
                    row = int(differ.argmax())
                    raise InputError(
                        f"{sheet.where(name, row)}: {theirs[row]!r} differs from {ours[row]!r} in "
                        f"{first.path}. The views' files must hold the same rows, in one order."
                    )

    @classmethod
    def from_table(
        cls, path: Path, views: Mapping[str, Sequence[str]], skip: Sequence[str] = ()
    ) -> Self:
        """Views of one file. Without any, they are the file's own, or all its measurements."""
        sheet = read_sheet(path)
        columns = {view: _matching(sheet, view, wanted, skip) for view, wanted in views.items()}
        columns = columns or sheet.views or {"all": _features(sheet, sheet.names, skip)}
        return cls(dict.fromkeys(columns, sheet), columns)

    @classmethod
    def from_files(cls, paths: Mapping[str, Path], skip: Sequence[str] = ()) -> Self:
        """One file for each view."""
        sheets = {view: read_sheet(path) for view, path in paths.items()}
        return cls(sheets, {view: _features(s, s.names, skip) for view, s in sheets.items()})

    @property
    def files(self) -> list[Sheet]:
        return list({id(sheet): sheet for sheet in self.sheets.values()}.values())

    def _unused(self, sheet: Sheet) -> list[str]:
        views = (view for view in self.columns if self.sheets[view] is sheet)
        used = {sheet.position(name) for view in views for name in self.columns[view]}
        return [name for position, name in enumerate(sheet.names) if position not in used]

    def arrays(self) -> dict[str, np.ndarray]:
        return {view: self.sheets[view].numbers(names) for view, names in self.columns.items()}

    def carried(self) -> pd.DataFrame:
        """The columns that belong to no view, as the files have them."""
        columns: dict[str, pd.Series] = {}
        for sheet in self.files:
            unused = set(self._unused(sheet))
            for name, cells in sheet.cells.loc[:, sheet.cells.columns.isin(unused)].items():
                cells, title = cells.reset_index(drop=True), str(name)
                while title in columns and not columns[title].equals(cells):
                    title += "_"
                columns[title] = cells
        return pd.DataFrame(columns, index=range(len(self.files[0].cells)))
