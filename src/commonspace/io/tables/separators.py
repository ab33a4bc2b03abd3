"""Detecting what separates the cells of a text file."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from commonspace.io.tables.cells import is_number
from commonspace.io.tables.times import DATE_AND_TIME

# These are tried in order. The comma is last, because decimal commas also split lines evenly.
_CHARACTERS = "\t;|,"
_QUOTED = r'"(?:[^"\r\n]|"")*"'
_ALL_GAPS = r"[ \t]+"
# Fixed-width columns are separated by two spaces or more. A single space between two numbers
# counts too, because a long number may fill its column.
_WIDE_GAPS = r"[ \t]{2,}|\t|(?<=\d) (?=[-+]?\d*\.\d)"


@dataclass(frozen=True)
class Separator:
    """What separates cells: one character, or runs of whitespace.

    For whitespace, `gaps` is a regular expression that matches it, and `character` is the tab that
    replaces it before the text is parsed.
    """

    character: str
    gaps: str | None = None

    def normalised(self, text: bytes) -> bytes:
        """Replace the gaps in `text` by tabs, or else remove the spaces before opening quotes."""
        if self.gaps == _ALL_GAPS and b'"' not in text:
            return b"\n".join(b"\t".join(line.split()) for line in text.splitlines())
        if self.gaps:
            text = b"\n".join(line.strip() for line in text.splitlines())
            return _replace_unquoted(self.gaps, b"\t", text)
        if b'"' in text and b' "' in text:  # The first test is much faster, and often enough.
            return _replace_unquoted(rf'(?<![^{self.character}\r\n]) +(?=")', b"", text)
        return text

    def split(self, line: bytes) -> list[str]:
        """Split one line into its cells."""
        return next(reader([self.normalised(line).decode()], self.character), [])


def _replace_unquoted(pattern: str, replacement: bytes, text: bytes) -> bytes:
    return re.sub(f"({_QUOTED})|{pattern}".encode(), lambda found: found[1] or replacement, text)


def reader(lines: Sequence[str], character: str) -> Any:
    """Python's CSV reader, without its limit on the length of a cell."""
    csv.field_size_limit(2**31 - 1)
    return csv.reader(lines, delimiter=character)


@dataclass(frozen=True)
class _Trial:
    separator: Separator
    width: int
    numeric: float  # the share of the cells that are numbers
    has_times: bool  # whether most rows have a whole date, which may hold spaces


def _try(separator: Separator, lines: Sequence[bytes]) -> _Trial | None:
    """Try a separator. The result is None unless half the lines split into equally many cells."""
    rows = [separator.split(line) for line in lines]
    width, count = Counter(map(len, reversed(rows))).most_common(1)[0]
    if width < 2 or 2 * count < len(rows):
        return None
    cells = [cell.strip() for row in rows[-20:] if len(row) == width for cell in row[:50]]
    n_times = sum(" " in cell and bool(re.fullmatch(DATE_AND_TIME, cell)) for cell in cells)
    has_times = 2 * n_times * min(width, 50) > len(cells)
    return _Trial(separator, width, sum(map(is_number, cells)) / max(1, len(cells)), has_times)


def _is_one_column(lines: Sequence[bytes]) -> bool:
    """Whether the lines are one name above numbers like `1,5` or `1 200`, and not two columns."""
    name, *rest = (line.decode().strip() for line in lines)
    is_one_name = not is_number(name) and "," not in name
    numbers = [text for text in rest if is_number(text)]
    if " " in name and numbers and all(" " in text for text in numbers):
        return False  # "x y" above "100 200" is two columns.
    return is_one_name and 2 * len(numbers) > len(rest)


def find_separator(lines: Sequence[bytes]) -> tuple[Separator, int]:
    """The separator of a file that starts with `lines`, and the number of cells in a row."""
    lines = [line for line in lines if line.strip()]
    if not lines or _is_one_column(lines):
        return Separator("\t"), 1
    all_lines, lines = lines, [line for line in lines if re.search(rb"\d", line)] or lines
    best = next(filter(None, (_try(Separator(c), lines) for c in _CHARACTERS)), None)
    if best is None or best.numeric < 1:
        # Spaces also occur within cells, so they are the separator only if that gives more numbers.
        for gaps in _WIDE_GAPS, _ALL_GAPS:
            trial = _try(Separator("\t", gaps), lines)
            if trial and trial.numeric > 0 and _is_whitespace_better(trial, best, all_lines):
                best = trial
    return (best.separator, best.width) if best else (Separator("\t"), 1)


def _merit(trial: _Trial, lines: Sequence[bytes]) -> tuple[int, int]:
    n_fitting = sum(len(trial.separator.split(line)) == trial.width for line in lines)
    return round(trial.numeric * trial.width), n_fitting


def _is_whitespace_better(spaces: _Trial, best: _Trial | None, lines: Sequence[bytes]) -> bool:
    """Whether splitting at whitespace is better than the best separator found so far."""
    if best is None:
        return True
    if best.has_times and not best.separator.gaps:
        return False
    # Wide gaps keep names and times that contain a space in one cell. So splitting at every space
    # is better only if it finds more numbers in a row, or as many and also splits the header.
    if best.separator.gaps:
        return _merit(spaces, lines) > _merit(best, lines)
    return best.separator.character == "," and spaces.numeric > best.numeric
