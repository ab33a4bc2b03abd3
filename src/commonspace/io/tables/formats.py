"""Reading a `Sheet` from delimited text, a spreadsheet, Parquet or a MATLAB file."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv
import pyarrow.parquet

from commonspace.core.errors import InputError
from commonspace.io.tables.limits import check_file, check_shape
from commonspace.io.tables.numbers import NOTHING, NUMBER
from commonspace.io.tables.sheet import Sheet

_OPENING_LINES = 200
_SEPARATORS = "\t;|,"
_SUMMARY = re.compile(r"\s*((grand |sub)?totals?|sum|average|mean):?\s*", re.IGNORECASE)
_TEXT = pd.StringDtype("pyarrow")


def read_sheet(path: str | Path) -> Sheet:
    """Read a file by its extension. Anything unknown is delimited text."""
    path = Path(path)
    check_file(path)
    reader = _READERS.get(path.suffix.lower(), _delimited)
    try:
        sheet = reader(path)
    except (InputError, MemoryError):
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except Exception as error:  # Each library has errors of its own for a damaged file.
        raise InputError(f"{path} cannot be read: {' '.join(str(error).split())[:200]}") from error
    if sheet.cells.empty:
        raise InputError(f"{path} has no rows of data.")
    return sheet


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _numbers(row: Sequence[str]) -> list[bool]:
    return [bool(re.fullmatch(NUMBER, cell.strip())) for cell in row]


def _find_header(path: Path, rows: list[list[str]], width: int) -> tuple[int, list[str] | None]:
    """Where the data start, after any title, and the names in the header if there is one."""
    if not any(map(_filled, rows)):
        raise InputError(f"{path} has no rows of data.")

    # A header is at least as full as any row of data, less an unnamed index. A title is not.
    fullest = max(_filled(row[:width]) for row in rows)
    top = next(i for i, row in enumerate(rows) if _filled(row) >= max(fullest - 1, min(fullest, 2)))
    for i in range(top + 1, len(rows)):
        if any(_numbers(rows[i])):
            break
        if _filled(rows[i]) > _filled(rows[top]) or fullest == _filled(rows[i]) == 1:
            top = i
    first, below = [cell.strip() for cell in rows[top]], [r for r in rows[top + 1 :] if _filled(r)]
    counted = [cell for cell in first if cell]
    counts = counted in ([str(i + start) for i in range(len(counted))] for start in (0, 1))
    if counts and len(first) > 2:
        return top + 1, first
    for column, (cell, is_number) in enumerate(zip(first, _numbers(first), strict=True)):
        under = [row[column].strip() for row in below[:20] if column < len(row)]
        is_word = not is_number and re.match(r"[^\d]*[^\W\d]", cell) and cell.lower() not in NOTHING
        if is_word and any(re.match(r"[-+.,]?\d", text) for text in under):
            return top + 1, first
    if not any(_numbers(first)):
        return top + 1, first
    return next(i for i, row in enumerate(rows) if len(row) == width and any(_numbers(row))), None


def _is_blank(cells: pd.Series) -> np.ndarray:
    return (cells.fillna("").str.strip() == "").to_numpy(bool)


def _sheet(path: Path, cells: pd.DataFrame, header: list[str] | None, mark: str | None) -> Sheet:
    """Name the columns, and drop the rows and the unnamed columns that are empty."""
    check_shape(path, *cells.shape)
    given = [*(header or ()), *[""] * cells.shape[1]][: cells.shape[1]]
    blank = cells.index
    for _, column in cells.items():
        if len(blank):
            blank = blank[_is_blank(column if len(blank) == len(cells) else column[blank])]
    cells = cells.drop(index=blank) if len(blank) else cells
    for i, last in enumerate(cells.iloc[-1].fillna("") if len(cells) else ()):
        if _SUMMARY.fullmatch(last) and (cells.iloc[:, i] == last).sum() == 1:
            raise InputError(
                f"{path}, row {cells.index[-1]}: remove the {last!r} row below the data."
            )
    kept = [i for i, name in enumerate(given) if name or not _is_blank(cells.iloc[:, i]).all()]
    names = [given[i] or (f"Unnamed {i + 1}" if header else str(i + 1)) for i in kept]
    notes = () if header else (f"{path} has no header, so its columns are named 1, 2, ...",)
    return Sheet(path, cells.iloc[:, kept].set_axis(names, axis=1), likely_mark=mark, notes=notes)


def _separator(lines: list[str]) -> tuple[str, int]:
    """The separator that splits most lines alike, and into how many cells."""
    lines = [line for line in lines if line.strip()]
    best = (0.0, "\t", 1)
    for separator in _SEPARATORS:
        widths = Counter(len(row) for row in csv.reader(lines[::-1], delimiter=separator))
        width, count = max(widths.items(), key=lambda item: item[1], default=(1, 0))
        # Decimal commas split lines alike too, so a comma wins only where nothing else does.
        if width > 1 and 2 * count >= len(lines) and not best[0]:
            best = (count, separator, width)
    one_column = all(re.fullmatch(r"[-+]?\d+(,\d+)?\s*", line) for line in lines[1:])
    return ("\t", 1) if one_column and lines and "," not in lines[0] else best[1:]


def _delimited(path: Path) -> Sheet:
    with path.open(encoding="utf-8-sig") as file:
        lines = list(itertools.islice(file, _OPENING_LINES))
    separator, width = _separator(lines)
    check_shape(path, 1, width)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = [], [0]
    for row in reader:
        rows.append(row)
        ends.append(reader.line_num)
    start, header = _find_header(path, rows, width)
    if header and _filled(header[width:]):
        raise InputError(f"{path}: the header has {len(header)} cells, but the rows have {width}.")
    skipped, ragged = [], []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(" \t\x1a" + separator):
            ragged.append(row)
            return "error"
        skipped.append(row.number)
        return "skip"

    names = list(map(str, range(width)))
    try:
        table = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=2**24, skip_rows=ends[start], column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pyarrow.large_string()),
                strings_can_be_null=True,
                null_values=[""],
            ),
        )
    except pyarrow.ArrowInvalid as error:
        if not any(map(_filled, rows[start:])):
            raise InputError(f"{path} has no rows of data.") from error
        if not ragged:
            raise
        raise InputError(
            f"{path}, row {ragged[0].number}: {ragged[0].actual_columns} cell(s) where the other "
            f"rows have {width}: {ragged[0].text[:40]!r}."
        ) from error
    cells = table.to_pandas(types_mapper=lambda _: _TEXT)
    cells.index = (pd.RangeIndex(len(cells) + len(skipped)) + ends[start] + 1).drop(skipped)
    return _sheet(path, cells, header, "," if separator == ";" else None)


def _spreadsheet(path: Path) -> Sheet:
    """The first sheet with two rows that hold numbers, which a cover sheet does not have."""
    with pd.ExcelFile(path, engine="calamine") as book:
        for name in book.sheet_names:
            cells = pd.read_excel(book, name, header=None, dtype=object, na_filter=False)
            cells = cells.astype(_TEXT).set_axis(cells.index + 1)
            opening = cells.head(_OPENING_LINES).fillna("").to_numpy().tolist()
            if sum(any(_numbers(row)) for row in opening) >= min(2, max(1, len(opening) - 1)):
                break
        notes = (f"{path}: read the sheet {name!r}.",) * (len(book.sheet_names) > 1)
    start, header = _find_header(path, opening, cells.shape[1])
    sheet = _sheet(path, cells.iloc[start:].replace("", None), header, None)
    return replace(sheet, notes=notes + sheet.notes)


def _parquet(path: Path) -> Sheet:
    metadata = pyarrow.parquet.read_metadata(path)
    check_shape(path, metadata.num_rows, metadata.num_columns)
    cells = pd.read_parquet(path)
    keep = any(cells.index.names) or isinstance(cells.index, pd.DatetimeIndex)
    cells = cells.reset_index(drop=not keep, allow_duplicates=True).rename(columns=str)
    other = cells.select_dtypes(["object", "category"], exclude="string").columns
    return Sheet(path, cells.astype(dict.fromkeys(other, _TEXT)).set_axis(cells.index + 1))


def _matlab(path: Path) -> Sheet:
    from commonspace.io.tables.matlab import read_matlab  # It loads HDF5.

    return read_matlab(path)


_READERS = {".parquet": _parquet, ".pq": _parquet, ".mat": _matlab} | dict.fromkeys(
    (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _spreadsheet
)
