"""Telling whether one cell of text is a number, a time, a word, a unit or a missing value."""

import re

from commonspace.io.tables.numbers import MISSING_VALUES, NUMBER

_NUMBER = re.compile(NUMBER)
_TIME = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}|\d:\d\d|\d\d?[- ][A-Za-z]{3,9}[- ,]+\d\d|\d\d \d\d \d{4}"
    r"|\d{4} \d\d \d\d"
)
_STARTS_WITH_LETTERS = re.compile(r"\D*[^\W\d]")
_UNIT = re.compile(
    r"[\[(].*[\])]|\S{0,5}[/°%^²³µΩ]\S{0,5}|deg ?\w?|[kmM]?(?:[AVWNJKCFTsmglh]|Pa|Hz|Wh|Nm|bar)"
    r"|(?i:rpm|psi|ppm|ppb|sec|min|max|avg|mean|peak|smp|std|tot|utc|gmt|volts?|amps?|units?)"
)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_VALUES


def is_time(cell: str) -> bool:
    """Whether a date or a time of day starts at the cell's first or second character."""
    return bool(_TIME.match(cell, 0) or _TIME.match(cell, 1))


def is_value(cell: str) -> bool:
    """Whether the cell is a number or a time, as the cells in a row of data usually are."""
    return is_number(cell) or is_time(cell)


def is_word(cell: str) -> bool:
    """Whether the cell has a letter before any digit, and is no number or missing value."""
    return bool(_STARTS_WITH_LETTERS.match(cell)) and not (is_missing(cell) or is_number(cell))


def is_unit(cell: str) -> bool:
    """Whether the cell is a unit such as `l/s`, or a logger's statistic such as `Avg`."""
    return bool(_UNIT.fullmatch(cell))


def approximate_float(cell: str) -> float:
    """The cell as a float, or NaN if it cannot be converted.

    Every comma is taken for a decimal mark. That is good enough to tell a header from the rows
    below it, but not to read measurements.
    """
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return float("nan")
