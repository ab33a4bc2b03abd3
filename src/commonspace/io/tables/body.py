"""Making a `Sheet` of the rows below a table's heading, leaving out those that hold no data."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.io.tables.cells import is_missing, is_number, is_time, is_value, is_word
from commonspace.io.tables.header import Heading, Row
from commonspace.io.tables.limits import check_shape
from commonspace.io.tables.sheet import Sheet, listed

_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|average|mean):?", re.IGNORECASE)
_MOST_FOOTER_ROWS = 20


def skipped_note(path: Path, numbers: Sequence[int], what: str) -> list[str]:
    """A list with one note that names the skipped rows, or an empty list if there are none."""
    if not len(numbers):
        return []
    return [f"{path}: skipped row {listed(list(map(str, numbers)), 5)} ({what})."]


def stripped_cells(row: Sequence[object]) -> list[str]:
    """A row's cells without surrounding spaces. A cell that is not text becomes empty.

    Byte-order marks are removed too, because joining two files leaves one in the middle.
    """
    return [cell.strip().lstrip("\ufeff").strip() if isinstance(cell, str) else "" for cell in row]


def _is_blank(cells: pd.Series) -> np.ndarray:
    return (cells.isna() | (cells == "") | cells.str.isspace()).to_numpy(bool, na_value=True)


def _blank_rows(cells: pd.DataFrame) -> pd.Index:
    blank = cells.index
    for _, column in cells.items():
        blank = blank[_is_blank(column if len(blank) == len(cells) else column[blank])]
        if blank.empty:
            break
    return blank


def is_same_row(row: Row, other: Row) -> bool:
    """Whether two rows are equal, ignoring empty cells, surrounding quotes and letter case."""
    first, second = ([cell.strip('"').casefold() for cell in r if cell] for r in (row, other))
    return first == second


def _repeated_headings(cells: pd.DataFrame, heading: Heading) -> Iterator[int]:
    """The numbers of the rows that repeat the heading, as happens when exports are joined."""
    for row in heading.rows:
        position = next((j for j, cell in enumerate(row) if is_word(cell)), None)
        if position is not None and position < cells.shape[1]:
            text = row[position]
            ends_alike = cells.iloc[:, position].str.endswith((text, f'{text}"', f"{text} "))
            for number in cells.index[ends_alike.fillna(False).to_numpy(bool)]:
                if is_same_row(stripped_cells(cells.loc[number].tolist()), row):
                    yield number


def is_remark(row: Row, example: Row) -> bool:
    """Whether the row is a line of text, rather than a row of data like `example`.

    It is if it has words and no number or time, or if it starts with a word where the data start
    with a time.
    """
    if not any(map(is_word, row)):
        return False
    if not any(map(is_value, row)):
        return True
    return is_word(row[0]) and is_time(example[0])  # Such as "Rows exported,120".


def _footer_rows(path: Path, cells: pd.DataFrame) -> list[int]:
    """The numbers of the lines of text below the data.

    A last row named "Total" or the like is an error. It could be either a summary or real data, so
    it is neither read nor skipped.
    """
    example = stripped_cells(cells.iloc[0].tolist())
    footer: list[int] = []
    if not any(map(is_value, example)):
        return []
    for number in cells.index[:0:-1][:_MOST_FOOTER_ROWS]:
        row = stripped_cells(cells.loc[number].tolist())
        for j, cell in enumerate(row):
            if _SUMMARY.fullmatch(cell) and (cells.iloc[:, j].str.strip() == cell).sum() == 1:
                raise InputError(f"{path}, row {number}: remove the {cell!r} row below the data.")
        # A footer must have a word in a column where the data have a number or a time. Otherwise
        # a row of data with only its name filled in would be skipped.
        has_word_for_value = any(
            is_word(a) and is_value(b) for a, b in zip(row, example, strict=True)
        )
        if not (
            has_word_for_value and is_remark([c if not is_missing(c) else "" for c in row], example)
        ):
            break
        footer.insert(0, number)
    return footer


def _numbered(names: Sequence[str]) -> list[str]:
    """The names, with a number after each one that was there before."""
    given, counts, result = set(names), Counter[str](), []
    for name in names:
        counts[name] += 1
        while counts[name] > 1 and f"{name}_{counts[name]}" in given:
            counts[name] += 1
        result.append(name if counts[name] == 1 else f"{name}_{counts[name]}")
    return result


def make_sheet(
    path: Path,
    cells: pd.DataFrame,
    heading: Heading,
    *,
    notes: Sequence[str] = (),
    likely_mark: str | None = None,
    point_columns: Collection[int] = (),
) -> Sheet:
    """Drop empty rows, repeated headers and the footer from `cells`, and name the columns.

    The cells are text, and their index holds the row numbers that an editor or spreadsheet shows.
    Columns with neither a name nor a value are dropped. See `Sheet` for the other arguments.
    """
    check_shape(path, *cells.shape)
    notes = list(notes)
    if len(blank := _blank_rows(cells)):
        cells = cells.drop(index=blank)
    if repeats := sorted(set(_repeated_headings(cells, heading))):
        cells = cells.drop(index=repeats)
        notes += skipped_note(path, repeats, "the header again")
    if cells.empty:
        raise InputError(f"{path} has no rows of data.")
    if footer := _footer_rows(path, cells):
        cells = cells.iloc[: -len(footer)]
        notes += skipped_note(path, footer, "text below the data")

    given = [*(heading.names or ()), *[""] * cells.shape[1]][: cells.shape[1]]
    first = stripped_cells(cells.iloc[0].tolist())
    kept = [j for j, name in enumerate(given) if name or first[j] or not _is_blank(cells[j]).all()]
    if heading.names:
        names = [given[j] or f"Unnamed {j + 1}" for j in kept]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            names = _numbered(names)
            notes.append(f"{path}: later columns named {listed(repeated)} get the suffix _2, _3...")
        if 2 * sum(map(is_number, names)) > len(names):
            notes.append(f"{path}: the row {listed(names, 4)} was taken as the header.")
    else:
        names = [str(j + 1) for j in kept]
        notes.append(f"{path} has no header, so its columns are named 1, 2, ...")
    return Sheet(
        path,
        cells.iloc[:, kept].set_axis(names, axis=1),
        likely_mark=likely_mark,
        point_columns=frozenset(new for new, old in enumerate(kept) if old in point_columns),
        notes=tuple(notes),
    )
