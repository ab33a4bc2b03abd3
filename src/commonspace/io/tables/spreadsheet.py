"""Reading Excel and OpenDocument workbooks."""

from pathlib import Path

import pandas as pd
from python_calamine import SheetTypeEnum, SheetVisibleEnum

from commonspace.core.errors import InputError
from commonspace.io.tables.body import make_sheet, skipped_note, stripped_cells
from commonspace.io.tables.cells import is_number
from commonspace.io.tables.header import OPENING_ROWS, Row, find_heading
from commonspace.io.tables.names import key
from commonspace.io.tables.sheet import TEXT, Sheet, listed


def _candidates(path: Path, book: pd.ExcelFile, wanted: str | None) -> list[str]:
    """The name of the sheet with the `wanted` name or number, or else of all visible sheets."""
    sheets = [s for s in book.book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if wanted is None and visible:
        return visible
    if named := [sheet.name for sheet in sheets if key(sheet.name) == key(wanted or "")]:
        return named
    if wanted in [str(number + 1) for number in range(len(visible))]:
        return [visible[int(wanted) - 1]]
    names = listed([repr(sheet.name) for sheet in sheets])
    raise InputError(f"{path} has no sheet {wanted or 'that is visible'!r}. It has: {names}.")


def _holds_table(rows: list[Row]) -> bool:
    """Whether the rows look like a table, rather than a cover sheet.

    At least two rows must hold numbers. In a sheet of only one or two rows, one is enough.
    """
    return sum(any(map(is_number, row)) for row in rows) >= min(2, max(1, len(rows) - 1))


def _has_numbers_as_text(cells: pd.Series) -> bool:
    return any(isinstance(cell, str) and is_number(cell.strip()) for cell in cells)


def read_spreadsheet(path: Path, wanted: str | None) -> Sheet:
    """Read the `wanted` sheet, or else the first visible one that holds a table."""
    with pd.ExcelFile(path, engine="calamine") as book:
        for name in _candidates(path, book, wanted):
            raw = pd.read_excel(book, name, header=None, dtype=object, na_filter=False)
            cells = raw.astype(TEXT).set_axis(raw.index + 1)
            opening: list[Row] = list(map(stripped_cells, cells.head(OPENING_ROWS).to_numpy()))
            if _holds_table(opening):
                break
        notes = [f"{path}: read the sheet {name!r}."] if len(book.sheet_names) > 1 else []
    heading = find_heading(path, opening, cells.shape[1])
    start = len(heading.rows)
    notes += skipped_note(path, [i + 1 for i in heading.units], "below the header")
    point_columns = {
        j for j, column in raw.iloc[start:].items() if not _has_numbers_as_text(column)
    }
    return make_sheet(
        path,
        cells.iloc[start:].replace("", None),
        heading,
        notes=notes,
        point_columns=point_columns,
    )
