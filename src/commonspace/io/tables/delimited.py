"""Text whose cells are separated by tabs, semicolons, bars, commas or spaces."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from commonspace.core.errors import InputError
from commonspace.io.tables.body import is_remark, is_same_row, make_sheet, skipped_note, tidy
from commonspace.io.tables.cells import is_number, is_time
from commonspace.io.tables.header import OPENING_ROWS, Heading, Row, filled, find_heading
from commonspace.io.tables.limits import MOST_COLUMNS, check_shape
from commonspace.io.tables.names import mentions_time, names_bookkeeping
from commonspace.io.tables.records import Records
from commonspace.io.tables.separators import Separator, find_separator, reader
from commonspace.io.tables.sheet import Sheet
from commonspace.io.tables.text import read_utf8

_OPENING_BYTES = 2**19  # Lines so long that few fit are data, and more would tell nothing new.
_LEAST_OPENING_LINES = 8
_END_OF_FILE = "\x1a"


def _opening_lines(text: bytes) -> list[bytes]:
    lines: list[bytes] = []
    for found in re.finditer(rb"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text):
        lines.append(found[0])
        is_enough = found.end() > _OPENING_BYTES and len(lines) >= _LEAST_OPENING_LINES
        if is_enough or len(lines) == OPENING_ROWS:
            break
    return lines


def _split_rows(lines: Sequence[bytes], character: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and how many lines come before each of them and after the last."""
    rows, starts = [], [0]
    splitter = reader([line.decode() for line in lines], character)
    for row in splitter:
        rows.append(tidy(row))
        starts.append(splitter.line_num)
    return rows, starts


def _tells_rows_apart(cells: Sequence[str]) -> bool:
    """Whether the cells could be row names: all different, and no measurements."""
    has_fractions = any(is_number(cell) and not cell.lstrip("-").isdigit() for cell in cells)
    return all(cells) and len(set(cells)) == len(cells) and not has_fractions


def _has_row_names(names: Row, data: Sequence[Row]) -> bool:
    """Whether a header that is one cell short leaves out the first column, as R's does."""
    first, second = ([row[j] for row in data] for j in (0, 1))
    if mentions_time(names[0]) and all(map(is_time, second)):
        return True  # R's row names, or a date that a space parts from its time.
    if names_bookkeeping(names[0]) and not _tells_rows_apart(second):
        return False  # That name belongs to the first column.
    return _tells_rows_apart(first)


def _overlong_header(heading: Heading, separator: Separator, width: int) -> list[str] | None:
    """The row above the data, if it has more cells than they do and is no mere title."""
    above = next((list(row) for row in heading.rows[::-1] if filled(row)), [])
    is_comment = above[:1] in (["#"], ["%"]) and len(above) == width + 1
    return above if is_comment or (filled(above) > width and not separator.gaps) else None


def _aligned_names(path: Path, names: list[str], data: Sequence[Row], width: int) -> list[str]:
    """The header's names, each above its own column."""
    if names[0] in ("#", "%") and len(names) == width + 1:  # A header written as a comment.
        return names[1:]
    if not any(names[width:]) and not any(any(row[len(names) :]) for row in data):
        return names
    if len(names) == width - 1 and _has_row_names(names, data):
        return ["", *names]
    raise InputError(f"{path}: the header has {len(names)} cells, but the rows have {width}.")


def _can_skip(separator: Separator, heading: Heading, example: Row, line: str) -> bool:
    """Whether a line with another number of cells than the data holds none of them."""
    row = tidy(next(reader([line.strip(_END_OF_FILE)], separator.character), []))
    if not any(re.search(r"\w", cell) for cell in row):
        return True
    return is_remark(row, example) or any(is_same_row(row, own) for own in heading.rows)


def read_delimited(path: Path, encoding: str | None) -> Sheet:
    return parse_delimited(path, read_utf8(path, encoding))


def parse_delimited(path: Path, text: bytes) -> Sheet:
    """From text in UTF-8. The `path` only names it."""
    lines = _opening_lines(text)
    if (most := max((line.count(b",") for line in lines), default=0)) > 2 * MOST_COLUMNS:
        check_shape(path, 1, most + 1)
    separator, width = find_separator(lines)
    check_shape(path, 1, width)
    text = separator.normalised(text)
    lines = _opening_lines(text)
    rows, starts = _split_rows(lines, separator.character)
    heading = find_heading(path, rows, width)

    skip = starts[len(heading.rows)]
    records = Records(path, text, sum(map(len, lines[:skip])), skip + 1, width, separator.character)
    for row, start in zip(heading.rows, starts, strict=False):
        for cell in row:
            records.check_quoted(cell, start + 1)
    data = [row for row in rows[len(heading.rows) :] if len(row) == width and filled(row)]
    data = [row for row in data if not any(is_same_row(row, own) for own in heading.rows)]
    if names := heading.names or _overlong_header(heading, separator, width):
        heading = replace(heading, names=_aligned_names(path, names, data, width))
    cells, skipped = records.read(partial(_can_skip, separator, heading, data[0] if data else [""]))

    notes = skipped_note(path, [starts[i] + 1 for i in heading.units], "below the header")
    remarks = [number for number, line in skipped.items() if re.search(r"\w", line)]
    notes += skipped_note(path, remarks, "text that is no row of the table")
    likely_mark = "," if separator.character == ";" else None
    return make_sheet(path, cells, heading, notes=notes, likely_mark=likely_mark)
