"""`Sheet`, the table that every reader returns, and the conversion of its columns to numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.core.views import LARGEST_VALUE
from commonspace.io.tables.names import key
from commonspace.io.tables.numbers import (
    NUMBER,
    SPREADSHEET_ERRORS,
    STATUS_WORDS,
    as_floats,
    cleaned,
    could_be_thousands,
    decimal_marks,
    holds_lists,
    parsed,
)

TEXT = pd.StringDtype("pyarrow")
_SAMPLE = 200


def listed(names: Sequence[str], most: int = 30) -> str:
    """Join names with commas for a message. Those beyond the first `most` are only counted."""
    if len(names) > most:
        return f"{', '.join(names[:most])}, and {len(names) - most:,} more"
    return ", ".join(names)


def sample(cells: pd.Series) -> pd.Series:
    """At most a few hundred of the column's filled cells, spread evenly over it."""
    cells = cells.dropna()
    return cells.iloc[:: max(1, len(cells) // _SAMPLE)]


def _without_status(cells: pd.Series) -> pd.Series:
    cells = cleaned(cells)
    return cells.mask(cells.str.lower().isin(STATUS_WORDS))


@dataclass(frozen=True)
class Sheet:
    """A table with its cells as they are in the file, often as text.

    The index of `cells` holds the row numbers that an editor or spreadsheet shows.
    """

    path: Path
    cells: pd.DataFrame
    views: dict[str, list[str]] = field(default_factory=dict)  # the views that the file defines
    label: str | None = None  # the column of labels, if the file itself names one
    likely_mark: str | None = None  # the decimal mark that the separator suggests
    # The positions of the columns whose text is known to use decimal points, usually because the
    # reader made it from numbers.
    point_columns: frozenset[int] = frozenset()
    notes: tuple[str, ...] = ()  # messages for the user on what was skipped or assumed
    # What was settled in reading it, by the option's name. A model keeps this for later files.
    decisions: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(key(name), []).append(position)
        return positions

    @cached_property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    @cached_property
    def _columns(self) -> list[pd.Series]:
        return [cells for _, cells in self.cells.items()]

    @cached_property
    def _float_cache(self) -> dict[int, np.ndarray | None]:
        """A cache of the results of `as_floats`, by the column's position."""
        return {}

    def has(self, name: str) -> bool:
        return key(name) in self._positions

    def position(self, name: str) -> int:
        """The position of the named column. Letter case matters only to tell two columns apart."""
        found = self._positions.get(key(name), [])
        if len(found) > 1:  # Such as t and T.
            found = [i for i in found if self.names[i] == name] or found
        if len(found) > 1:
            raise InputError(f"{self.path}: more than one column is named {name!r}.")
        if not found:
            raise InputError(f"{self.path} has no column {name!r}. It has: {self.listing()}.")
        return found[0]

    def listing(self) -> str:
        return listed(list(map(repr, self.names)), 20)

    def column(self, name: str) -> pd.Series:
        return self._columns[self.position(name)]

    def where(self, name: str, row: int) -> str:
        """The file, row and column of a cell, for a message. `row` is a position."""
        return f"{self.path}, row {self.cells.index[row]}, column {name!r}"

    def _plain_values(self, name: str) -> np.ndarray | None:
        if (position := self.position(name)) not in self._float_cache:
            self._float_cache[position] = as_floats(self._columns[position])
        return self._float_cache[position]

    def is_text(self, name: str) -> bool:
        """Whether the column is stored as text. That text may still be numbers."""
        return pd.api.types.is_string_dtype(self.column(name).dtype)

    def is_empty(self, name: str) -> bool:
        if (values := self._plain_values(name)) is not None:
            return bool(np.isnan(values).all())
        return self.is_text(name) and self._sample_of_values(name).empty

    def _sample_of_values(self, name: str) -> pd.Series:
        cells = _without_status(sample(self.column(name))).dropna()
        # If the sample is nearly all `N/A` or the like, clean the whole column and sample again.
        return cells if len(cells) > _SAMPLE // 10 else sample(_without_status(self.column(name)))

    def is_numeric(self, name: str) -> bool:
        """Whether most of the column is numbers. If so, `values` refuses any other text in it."""
        if self._plain_values(name) is not None:
            return not self.is_empty(name)
        if not self.is_text(name):
            return False
        cells = self._sample_of_values(name)
        # Cells such as `5 kg` and `(5)` count as numbers here. Reading the column then gives an
        # error, which is better than leaving a sensor out unnoticed.
        measured = cells.str.fullmatch(rf"[(<>]?[$€£]? ?(?:{NUMBER}) ?[^\d\s]{{0,4}}")
        return bool(2 * measured.sum() > len(cells)) and not holds_lists(cells)

    @cached_property
    def _file_decimal_marks(self) -> set[str]:
        """The decimal marks for which a sample of the file's text gives clear evidence."""
        names = [name for j, name in enumerate(self.names) if j not in self.point_columns]
        text = self.cells.loc[:, self.cells.columns.isin(names)].select_dtypes("string")
        columns = text.iloc[:: max(1, len(text) // _SAMPLE), :_SAMPLE].items()
        return decimal_marks([cleaned(cells) for _, cells in columns])

    def _has_known_mark(self, name: str) -> bool:
        """Whether the column is known to use decimal points, so that nothing need be guessed."""
        return not self.is_text(name) or self.position(name) in self.point_columns

    def _decimal_mark(self, name: str) -> str:
        """The column's decimal mark, judged by its cells, or else by the rest of the file.

        If neither decides, a point is decimal. A comma is then an error, unless the file's
        separator suggests a decimal comma.
        """
        if self._has_known_mark(name):
            return "."
        cells = cleaned(self.column(name))
        marks = decimal_marks([cells]) or self._file_decimal_marks
        if len(marks) == 1:
            return min(marks)
        if not (commas := cells.str.contains(",", regex=False).fillna(False)).any():
            return "."
        if self.likely_mark and not marks:
            return self.likely_mark
        row = int(commas.argmax())
        raise InputError(
            f"{self.where(name, row)}: the comma in {cells.iloc[row]!r} could be a decimal mark "
            "or a thousands separator. Save the file with decimal points and no separators."
        )

    def _could_be_thousands(self, name: str) -> bool:
        if (values := self._plain_values(name)) is not None:
            first = np.abs(values[:20])
            if ((first > 0) & (first < 1)).any() or (first >= 1000).any():
                return False
        return not self._has_known_mark(name) and could_be_thousands(self.column(name))

    def has_doubtful_mark(self, name: str) -> bool:
        """Whether cells like `1.234` were read as decimals without evidence from the file."""
        return (
            not self._has_known_mark(name)
            and not self._file_decimal_marks
            and self._could_be_thousands(name)
        )

    def rough_values(self, name: str) -> np.ndarray:
        """The column as floats. Unlike `values`, this gives NaN for text that is not a number."""
        values = self._plain_values(name)
        if values is not None and not (
            "," in self._file_decimal_marks and self._could_be_thousands(name)
        ):
            return values
        return parsed(cleaned(self.column(name)), self._decimal_mark(name))

    def values(self, name: str) -> np.ndarray:
        """The column as floats, with NaN where missing. Other text or a huge value is an error."""
        values = self.rough_values(name)
        if (wrong := self.is_no_number(name, values)).any():
            raise self.not_a_number(name, int(wrong.argmax()))
        if (huge := np.abs(values) > LARGEST_VALUE).any():
            raise InputError(
                f"{self.where(name, row := int(huge.argmax()))}: {values[row]:g} is beyond the "
                f"limit of ±{LARGEST_VALUE:g}. Leave the cell empty if it has no value."
            )
        return values

    def is_no_number(self, name: str, values: np.ndarray) -> np.ndarray:
        """Mark the cells that are neither numbers nor missing, given the `rough_values`."""
        marks = np.isnan(values) & (self._plain_values(name) is None)
        if marks.any():
            marks[marks] = _without_status(self.column(name)[marks]).notna().to_numpy()
        return marks

    def not_a_number(self, name: str, row: int) -> InputError:
        text = str(self.column(name).iloc[row]).strip()
        return InputError(f"{self.where(name, row)}: {text[:40]!r} is not a number.")

    def notes_on_missing(self, names: Sequence[str]) -> Iterator[str]:
        """Count the words that stand in for a reading in these columns.

        Errors in a workbook are not counted, because its reader returns them as empty cells.
        """
        texts = [n for n in names if self._plain_values(n) is None and self.is_numeric(n)]
        for what, words in (
            ("spreadsheet error(s) such as #DIV/0!", SPREADSHEET_ERRORS),
            ("cell(s) such as 'unavailable' or 'unknown'", STATUS_WORDS),
        ):
            if count := sum(
                self.column(n).str.strip().str.lower().isin(words).sum() for n in texts
            ):
                yield f"{count:,} {what} count as missing values."
