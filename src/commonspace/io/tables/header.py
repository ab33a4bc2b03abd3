"""Finding the column names and the first row of data among a table's opening rows.

Above the data there may be titles, then the header with the column names, and then rows of units.
Together these are called the heading. Every cell here is text without surrounding spaces.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from commonspace.core.errors import InputError
from commonspace.io.tables.cells import (
    approximate_float,
    is_missing,
    is_number,
    is_time,
    is_unit,
    is_value,
    is_word,
)
from commonspace.io.tables.names import mentions_time, suggests_metadata

OPENING_ROWS = 200
# The first cells of the rows that Campbell's loggers and InfluxDB write above the header.
_PREAMBLES = ("TOA5", "TOACI1", "#group", "#datatype", "#default")
_ROWS_TO_COMPARE = 20
_COLUMNS_TO_COMPARE = 200

Row = Sequence[str]


@dataclass(frozen=True)
class Heading:
    """The rows above the data, and the column names if one of those rows is a header."""

    names: list[str] | None
    rows: Sequence[Row]  # titles, header and units, with any empty rows
    units: Sequence[int] = ()  # the positions in `rows` of the filled rows below the header


def count_filled(row: Row) -> int:
    """The number of cells in the row that are not empty."""
    return sum(map(bool, row))


def _column(rows: Sequence[Row], position: int) -> list[str]:
    return [row[position] for row in rows if position < len(row) and row[position]]


def _has_word_above_values(row: Row, below: Sequence[Row]) -> bool:
    return any(
        is_word(cell) and any(text.lstrip("-+.,(")[:1].isdigit() for text in _column(below, j))
        for j, cell in enumerate(row)
    )


def _counts_up(row: Row) -> bool:
    """Whether the cells are 0, 1, 2 or 1, 2, 3 and so on, as pandas names its columns."""
    cells = [cell for cell in row if cell]
    counts = ([str(i + start) for i in range(len(cells))] for start in (0, 1))
    return len(row) > 2 and cells in counts


def _numbers_of(row: Row) -> np.ndarray:
    return np.array([approximate_float(cell) for cell in row if is_number(cell)])


def _is_evenly_spaced(numbers: np.ndarray) -> bool:
    """Whether the numbers rise or fall in even steps, as wavelengths do."""
    steps = np.diff(numbers[np.isfinite(numbers)])
    return len(steps) > 1 and steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.05, atol=0)


def _is_sorted(numbers: np.ndarray) -> bool:
    return bool((numbers[1:] > numbers[:-1]).all() or (numbers[1:] < numbers[:-1]).all())


def _is_unlike_rows_below(row: Row, below: Sequence[Row]) -> bool:
    """Whether most of the row's numbers are unlike the numbers below them.

    A number is unlike them if it lies far outside their range, or if it is written as a whole
    number and none of them is.
    """
    unlike = []
    for j, cell in enumerate(row):
        under = list(filter(is_number, _column(below, j)))
        if is_number(cell) and len(under) > 2:
            values, value = list(map(approximate_float, under)), approximate_float(cell)
            low, high = min(values), max(values)
            is_far = not low - 2 * (high - low) <= value <= high + 2 * (high - low)
            unlike.append(is_far or (cell.isdigit() and not any(map(str.isdigit, under))))
    return 2 * sum(unlike) > len(unlike)


def _has_name_above_text(row: Row, below: Sequence[Row]) -> bool:
    """Whether some cell stands above a column of text, and is not one of that column's values."""
    for j, cell in enumerate(row):
        under = _column(below, j)
        if under and all(map(is_word, under)) and not is_value(cell) and cell not in under:
            return True
    return False


def _is_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row names the columns of the rows `below`, rather than being data itself.

    A row without numbers or times is a header. A row with numbers needs more evidence, such as
    words above columns of numbers, or evenly spaced numbers that are unlike those below.
    """
    if _counts_up(row):
        return True
    row = row[:_COLUMNS_TO_COMPARE]
    if not any(map(is_value, row)):
        return not all(map(is_missing, row))
    if any(map(is_time, row[:1])):
        return False
    numbers = _numbers_of(row)
    is_even = _is_evenly_spaced(numbers) and not any(
        _is_evenly_spaced(_numbers_of(r)) for r in below[:3]
    )
    is_unlike = _is_unlike_rows_below(row, below)
    # A word above numbers is not enough: the row may be data with an error message in one cell.
    if _has_word_above_values(row, below):
        words = list(filter(is_word, row))
        return is_even or is_unlike or len(words) > len(numbers) or suggests_metadata(words[0])
    if _has_name_above_text(row, below):
        is_named = any(map(suggests_metadata, filter(is_word, row)))
        return (is_unlike and _is_sorted(numbers)) or (is_even and (is_named or len(numbers) > 3))
    return is_even and is_unlike


def _is_title(row: Row) -> bool:
    """Whether the row is a comment, a `Name:` with its value, or a known kind of preamble."""
    return row[0].startswith("# ") or row[0].endswith(":") or row[0] in _PREAMBLES


def _is_units(row: Row) -> bool:
    return 2 * sum(map(is_unit, row)) >= count_filled(row)


def _is_better_header(later: Row, earlier: Row, after_gap: bool) -> bool:
    """Whether the `later` of two rows of words is the header, and the `earlier` only a title.

    If not, the earlier row is the header, and the later one holds units or other details.
    `after_gap` says that an empty row lies between the two.
    """
    if count_filled(later) > count_filled(earlier) + 1 or _is_title(earlier):
        return True
    if _is_units(later) or not any(map(is_word, later)):
        return False
    # Rows that name each column's device or type repeat themselves, and the header does not.
    n_later, n_earlier = (len(set(filter(None, row))) for row in (later, earlier))
    if n_later != n_earlier and count_filled(later) == count_filled(earlier):
        return n_later > n_earlier
    gains_time = any(map(mentions_time, later)) and not any(map(mentions_time, earlier))
    return (
        after_gap
        or gains_time
        or count_filled(later) > count_filled(earlier)
        or count_filled(earlier) <= 2
    )


def find_heading(path: Path, rows: Sequence[Row], width: int) -> Heading:
    """Find the heading among a table's first `rows`. Each row of data has `width` cells."""
    if not any(map(count_filled, rows)):
        raise InputError(f"{path} has no rows of data.")
    # A header fills as many cells as the fullest row, or one fewer if the index has no name.
    # Most titles fill fewer than that, which tells them from the header.
    fullest = max(count_filled(row[:width]) for row in rows)
    least = max(fullest - 1, min(fullest, 2), 1)
    used = [i for i, row in enumerate(rows) if count_filled(row)]

    def below(i: int) -> list[Row]:
        return [rows[k] for k in used if k > i][:_ROWS_TO_COMPARE]

    def could_be_header(i: int) -> bool:
        return count_filled(rows[i]) >= least and not any(rows[i][width:])

    top = next((i for i in used if could_be_header(i)), used[0])
    if not _is_header(rows[top], below(top)):
        start = next(i for i in used if i == top or _is_data(rows[i], width))
        return Heading(None, rows[:start])
    # More rows of words may follow. Each is either the real header or a row of units.
    end = next((i for i in used if i > top and not _is_words(rows[i])), None)
    if end is None:  # All the rows are words, so those below the first are the data.
        return Heading(list(rows[top]), rows[: top + 1])
    for i in (i for i in used if top < i < end and could_be_header(i)):
        after_gap = any(not count_filled(rows[k]) for k in range(top, i))
        if _is_better_header(rows[i], rows[top], after_gap):
            top = i
    return Heading(list(rows[top]), rows[:end], [i for i in used if top < i < end])


def _is_words(row: Row) -> bool:
    """Whether the row has words but no number or time, or is only a line such as `---`."""
    if not "".join(row).strip("-=_ "):
        return True
    return any(map(is_word, row)) and not any(map(is_value, row))


def _is_data(row: Row, width: int) -> bool:
    return len(row) == width and any(map(is_value, row)) and not _is_title(row)
