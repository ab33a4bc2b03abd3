"""A person's table, whatever file it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.core.views import LARGEST_VALUE
from commonspace.io.tables.names import key
from commonspace.io.tables.numbers import (
    NUMBER,
    SPREADSHEET_ERRORS,
    as_floats,
    cleaned,
    could_be_thousands,
    decimal_marks,
    parsed,
)

TEXT = pd.StringDtype("pyarrow")
_SAMPLE = 200


def listed(names: Sequence[str], most: int = 30) -> str:
    """Names for a message, which must stay short."""
    if len(names) > most:
        return f"{', '.join(names[:most])}, and {len(names) - most:,} more"
    return ", ".join(names)


def sample(cells: pd.Series) -> pd.Series:
    """Some hundred of the cells that are not empty, evenly spread."""
    cells = cells.dropna()
    return cells.iloc[:: max(1, len(cells) // _SAMPLE)]


@dataclass(frozen=True)
class Sheet:
    """Cells as the file has them. The index holds the row numbers that the person sees."""

    path: Path
    cells: pd.DataFrame
    views: dict[str, list[str]] = field(default_factory=dict)  # if the file itself has views
    label: str | None = None  # the column of labels, if the file itself names one
    likely_mark: str | None = None  # the decimal mark that the separator suggests
    exact: frozenset[int] = frozenset()  # the columns whose points are known to be decimal
    notes: tuple[str, ...] = ()  # what the person should know of how it was read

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
    def _plain(self) -> dict[int, np.ndarray | None]:
        """`as_floats` of the columns that have been asked for."""
        return {}

    def has(self, name: str) -> bool:
        return key(name) in self._positions

    def position(self, name: str) -> int:
        """Where the column with this name is, whatever its letter case."""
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
        return f"{self.path}, row {self.cells.index[row]}, column {name!r}"

    def _plain_values(self, name: str) -> np.ndarray | None:
        if (position := self.position(name)) not in self._plain:
            self._plain[position] = as_floats(self._columns[position])
        return self._plain[position]

    def is_text(self, name: str) -> bool:
        """Whether the file holds the column as text, which may yet spell numbers."""
        return pd.api.types.is_string_dtype(self.column(name).dtype)

    def is_empty(self, name: str) -> bool:
        if (values := self._plain_values(name)) is not None:
            return bool(np.isnan(values).all())
        return self.is_text(name) and self._sample_of_values(name).empty

    def _sample_of_values(self, name: str) -> pd.Series:
        cells = cleaned(sample(self.column(name))).dropna()
        # A sensor that is mostly missing needs a look at every row.
        return cells if len(cells) > _SAMPLE // 10 else sample(cleaned(self.column(name)))

    def is_numeric(self, name: str) -> bool:
        """Whether most of the column is numbers, so that a stray word in it is a mistake."""
        if self._plain_values(name) is not None:
            return not self.is_empty(name)
        if not self.is_text(name):
            return False
        cells = self._sample_of_values(name)
        # Values such as 5 kg and (5) are measurements too, and leaving them out would go unnoticed.
        measured = cells.str.fullmatch(rf"[(<>]?[$€£]? ?(?:{NUMBER}) ?[^\d\s]{{0,4}}")
        return bool(2 * measured.sum() > len(cells))

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks that the file's text is seen to use."""
        names = [name for j, name in enumerate(self.names) if j not in self.exact]
        text = self.cells.loc[:, self.cells.columns.isin(names)].select_dtypes("string")
        columns = text.iloc[:: max(1, len(text) // _SAMPLE), :_SAMPLE].items()
        return decimal_marks([cleaned(cells) for _, cells in columns])

    def _is_exact(self, name: str) -> bool:
        return not self.is_text(name) or self.position(name) in self.exact

    def _mark(self, name: str) -> str:
        """The column's decimal mark: by its own cells, or else by the rest of the file."""
        if self._is_exact(name):
            return "."
        cells = cleaned(self.column(name))
        marks = decimal_marks([cells]) or self._marks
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
        return not self._is_exact(name) and could_be_thousands(self.column(name))

    def has_doubtful_mark(self, name: str) -> bool:
        """Whether the column's `1.234` was read as a decimal with nothing in the file to say so."""
        return not self._is_exact(name) and not self._marks and self._could_be_thousands(name)

    def rough_values(self, name: str) -> np.ndarray:
        """The column as floats, with NaN wherever a cell is no number."""
        values = self._plain_values(name)
        if values is not None and not ("," in self._marks and self._could_be_thousands(name)):
            return values
        return parsed(cleaned(self.column(name)), self._mark(name))

    def values(self, name: str) -> np.ndarray:
        """The column as floats, with NaN for empty cells."""
        values = self.rough_values(name)
        if self._plain_values(name) is None:
            cells = cleaned(self.column(name))
            if (wrong := np.isnan(values) & cells.notna().to_numpy()).any():
                text = cells.iloc[row := int(wrong.argmax())]
                raise InputError(f"{self.where(name, row)}: {text[:40]!r} is not a number.")
        if (huge := np.abs(values) > LARGEST_VALUE).any():
            raise InputError(
                f"{self.where(name, row := int(huge.argmax()))}: {values[row]:g} is beyond the "
                f"limit of ±{LARGEST_VALUE:g}. Leave the cell empty if it has no value."
            )
        return values

    def count_spreadsheet_errors(self, name: str) -> int:
        """How many cells say `#DIV/0!` or the like. A workbook's own arrive as empty cells."""
        if self._plain_values(name) is not None or not self.is_text(name):
            return 0
        return int(self.column(name).str.strip().str.lower().isin(SPREADSHEET_ERRORS).sum())
