"""Reading text whose cells are separated by tabs, semicolons, bars, commas or spaces."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from commonspace.core.errors import InputError
from commonspace.io.tables.body import (
    is_remark,
    is_same_row,
    make_sheet,
    skipped_note,
    stripped_cells,
)
from commonspace.io.tables.cells import is_number, is_time
from commonspace.io.tables.header import OPENING_ROWS, Heading, Row, count_filled, find_heading
from commonspace.io.tables.limits import MOST_COLUMNS, check_shape
from commonspace.io.tables.names import mentions_time, suggests_metadata
from commonspace.io.tables.records import Records
from commonspace.io.tables.separators import Separator, find_separator, reader
from commonspace.io.tables.sheet import Sheet
from commonspace.io.tables.text import read_utf8

# Fewer opening lines are examined if they are very long. Such lines are data and not titles, so
# a few of them are enough.
_OPENING_BYTES = 2**19
_LEAST_OPENING_LINES = 8
_END_OF_FILE = "\x1a"  # Old DOS programs end a text file with this character.


def _opening_lines(text: bytes) -> list[bytes]:
    """The first lines of the file, from which the separator and the header are detected."""
    lines: list[bytes] = []
    for found in re.finditer(rb"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text):
        lines.append(found[0])
        is_enough = found.end() > _OPENING_BYTES and len(lines) >= _LEAST_OPENING_LINES
        if is_enough or len(lines) == OPENING_ROWS:
            break
    return lines


def _split_rows(lines: Sequence[bytes], character: str) -> tuple[list[list[str]], list[int]]:
    """Split lines into rows of cells, and give the index of the line on which each row starts.

    A quoted cell may span lines. The list of indices has one more entry, for the end of the last
    row.
    """
    rows, starts = [], [0]
    splitter = reader([line.decode() for line in lines], character)
    for row in splitter:
        rows.append(stripped_cells(row))
        starts.append(splitter.line_num)
    return rows, starts


def _could_be_row_names(cells: Sequence[str]) -> bool:
    """Whether the cells could be row names: none is empty, repeated or a decimal number."""
    has_fractions = any(is_number(cell) and not cell.lstrip("-").isdigit() for cell in cells)
    return all(cells) and len(set(cells)) == len(cells) and not has_fractions


def _has_row_names(names: Row, data: Sequence[Row]) -> bool:
    """Whether a header that is one cell short has no name for the first column, as in R."""
    first, second = ([row[j] for row in data] for j in (0, 1))
    if mentions_time(names[0]) and all(map(is_time, second)):
        # The first name belongs to the second column. The first column holds row names, or dates
        # that were split from their times at a space.
        return True
    if suggests_metadata(names[0]) and not _could_be_row_names(second):
        return False  # A name such as `id` fits the first column, and not the second.
    return _could_be_row_names(first)


def _overlong_header(heading: Heading, separator: Separator, width: int) -> list[str] | None:
    """The last row above the data, if it seems to be a header with more cells than the data.

    `find_heading` takes such a row for a title. It is a header if its only extra cell is a leading
    `#` or `%`. It is also returned if it has more filled cells than the data, so that the mismatch
    is reported. That does not apply where spaces separate the cells, since they split any title
    into many.
    """
    above = next((list(row) for row in heading.rows[::-1] if count_filled(row)), [])
    is_comment = above[:1] in (["#"], ["%"]) and len(above) == width + 1
    return above if is_comment or (count_filled(above) > width and not separator.gaps) else None


def _aligned_names(path: Path, names: list[str], data: Sequence[Row], width: int) -> list[str]:
    """Match the header's names to the columns of data, or refuse a header that does not fit."""
    if names[0] in ("#", "%") and len(names) == width + 1:  # A header written as a comment.
        return names[1:]
    if not any(names[width:]) and not any(any(row[len(names) :]) for row in data):
        return names
    if len(names) == width - 1 and _has_row_names(names, data):
        return ["", *names]
    raise InputError(f"{path}: the header has {len(names)} cells, but the rows have {width}.")


def _can_skip(separator: Separator, heading: Heading, example: Row, line: str) -> bool:
    """Whether a line with the wrong number of cells can be skipped without losing data.

    It can if it has no letter or digit, is a remark, or repeats a row of the heading.
    """
    row = stripped_cells(next(reader([line.strip(_END_OF_FILE)], separator.character), []))
    if not any(re.search(r"\w", cell) for cell in row):
        return True
    return is_remark(row, example) or any(is_same_row(row, above) for above in heading.rows)


def read_delimited(path: Path, encoding: str | None) -> Sheet:
    return parse_delimited(path, read_utf8(path, encoding))


def parse_delimited(path: Path, text: bytes) -> Sheet:
    """Parse UTF-8 text. The `path` is not opened, and only names the source in messages."""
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
    data = [row for row in rows[len(heading.rows) :] if len(row) == width and count_filled(row)]
    data = [row for row in data if not any(is_same_row(row, above) for above in heading.rows)]
    if names := heading.names or _overlong_header(heading, separator, width):
        heading = replace(heading, names=_aligned_names(path, names, data, width))
    cells, skipped = records.read(partial(_can_skip, separator, heading, data[0] if data else [""]))

    notes = skipped_note(path, [starts[i] + 1 for i in heading.units], "below the header")
    remarks = [number for number, line in skipped.items() if re.search(r"\w", line)]
    notes += skipped_note(path, remarks, "text that is no row of the table")
    likely_mark = "," if separator.character == ";" else None
    return make_sheet(path, cells, heading, notes=notes, likely_mark=likely_mark)
