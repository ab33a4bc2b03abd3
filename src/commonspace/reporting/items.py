"""What a report is made of, independent of the format that it is written in."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Cell:
    text: str
    bold: bool = False
    aside: str = ""  # smaller print under the text, where the format has room
    explained_by: str = ""  # the name of a `Note` on the same page


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    note: str
    columns: Sequence[tuple[str, str]]  # each column's group, which may be empty, and its label
    rows: Sequence[Sequence[Cell]]
    text_columns: int = 1  # the leading columns, which name a row and are aligned left
    folded: bool = False  # whether a page shows only the note until asked for the rows
    aside: str = ""  # a sentence on the cells' smaller print, for the formats that show it


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    draw: Callable[[Any], None]  # fills a matplotlib figure
    inches: tuple[float, float] = (9, 3.2)
    series: str = ""  # the heading of many like figures, which a page shows small
    title: str = ""  # for the contents, where the caption's first sentence would not do


@dataclass(frozen=True)
class Note:
    name: str
    title: str
    text: str


Item = Table | Figure | Note


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    items: Sequence[Item]


def column_groups(table: Table) -> list[tuple[str, int]]:
    """Each run of columns that share a group, with its length; nothing if there are no groups."""
    groups = [group for group, _ in table.columns]
    if not any(groups):
        return []
    return [(name, len(list(run))) for name, run in itertools.groupby(groups)]


def number(value: float, spec: str = ".2f", *, bold: bool = False) -> Cell:
    if math.isnan(value):
        return Cell("–")
    text = format(value, spec)
    return Cell(text.lstrip("+-") if float(text) == 0 else text, bold)


def with_spread(mean: float, deviation: float, *, bold: bool = False) -> Cell:
    spread = "" if math.isnan(deviation) else f" ± {deviation:.3f}"
    return Cell("–" if math.isnan(mean) else f"{mean:.3f}{spread}", bold)


def amount(value: float, sign: str = "") -> Cell:
    """A time or a size: three significant digits, and never an exponent."""
    if math.isnan(value) or not value:
        return number(value, ".0f")
    return number(value, f"{sign}.{max(0, 2 - math.floor(math.log10(abs(value))))}f")
