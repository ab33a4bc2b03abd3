"""A person's table, whatever file it came from."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.core.views import LARGEST_VALUE
from commonspace.io.tables.numbers import NUMBER, as_floats, cleaned, decimal_marks, parsed

_SAMPLE = 200
_TIME_WORDS = {"time", "date", "datetime", "timestamp", "epoch", "ts"}
_ID_WORDS = {"id", "uuid", "serial"}
_COUNTER_WORDS = {"index", "idx", "row", "sample", "no", "nr", "number", "t", "seq", "unnamed"}
LABEL_NAMES = ("label", "labels", "class", "target", "truelabel", "gnd", "anomaly", "changepoint")


def key(name: str) -> str:
    """What two spellings of one column's name have in common."""
    return " ".join(name.casefold().split())


@dataclass(frozen=True)
class Sheet:
    """Cells as the file has them. The index holds the row numbers that the person sees."""

    path: Path
    cells: pd.DataFrame
    views: dict[str, list[str]] = field(default_factory=dict)  # if the file itself has views
    label: str | None = None  # the column of labels, if the file itself names one
    likely_mark: str | None = None  # the decimal mark that the separator suggests
    notes: tuple[str, ...] = ()  # what the person should know of how it was read

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.cells.columns):
            positions.setdefault(key(name), []).append(position)
        return positions

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def has(self, name: str) -> bool:
        return key(name) in self._positions

    def position(self, name: str) -> int:
        """Where the column with this name is, whatever its letter case."""
        found = self._positions.get(key(name), [])
        if len(found) > 1:  # Such as t and T.
            found = [i for i in found if self.cells.columns[i] == name] or found
        if len(found) > 1:
            raise InputError(f"{self.path}: more than one column is named {name!r}.")
        if not found:
            raise InputError(f"{self.path} has no column {name!r}. It has: {self.listing()}.")
        return found[0]

    def listing(self) -> str:
        return ", ".join(map(repr, self.names[:20])) + ", ..." * (len(self.names) > 20)

    def column(self, name: str) -> pd.Series:
        return self.cells.iloc[:, self.position(name)]

    def where(self, name: str, row: int) -> str:
        return f"{self.path}, row {self.cells.index[row]}, column {name!r}"

    def is_numeric(self, name: str) -> bool:
        """Whether most of the column is numbers, so that a stray word in it is a mistake."""
        cells = self.column(name)
        if not pd.api.types.is_string_dtype(cells.dtype):
            return pd.api.types.is_numeric_dtype(cells) and bool(cells.count())
        cells = cells.dropna()
        sample = cleaned(cells.iloc[:: max(1, len(cells) // _SAMPLE)]).dropna()
        # Values such as 5 kg and (5) are measurements too, and leaving them out would go unnoticed.
        measured = sample.str.fullmatch(rf"\(?[$€£]? ?(?:{NUMBER}) ?[^\d\s]{{0,4}}")
        return bool(2 * measured.sum() > len(sample))

    def is_bookkeeping(self, name: str) -> bool:
        """Whether the column is a time, an identifier or a label, and so no measurement."""
        words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
        if key(name) in (*LABEL_NAMES, *_TIME_WORDS) or name == self.label:
            return True
        if words and words[-1] in _ID_WORDS:
            return True
        if not set(words) & (_TIME_WORDS | _COUNTER_WORDS) and name != "#":
            return False
        # A cycle time is a measurement. A clock or a counter runs one way.
        values = pd.Series(parsed(cleaned(self.column(name)), self._mark(name))).dropna()
        one_way = values.is_monotonic_increasing or values.is_monotonic_decreasing
        return values.empty or (one_way and values.nunique() > 1)

    @cached_property
    def _marks(self) -> set[str]:
        sample = self.cells.iloc[:: max(1, len(self.cells) // _SAMPLE)].select_dtypes("string")
        return decimal_marks([cleaned(cells) for _, cells in sample.items()])

    def _mark(self, name: str) -> str:
        """The column's decimal mark: by its own cells, or else by the rest of the file."""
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

    def _values(self, name: str) -> np.ndarray:
        cells = self.column(name)
        if pd.api.types.is_numeric_dtype(cells):
            return cells.to_numpy(float, na_value=np.nan)
        with suppress(ValueError, NotImplementedError):
            values = as_floats(cells)
            # Only with three decimals throughout could the points be thousands separators.
            first = cells.dropna().head(20)
            if first.str.contains(r"^-?0\.|\.(?:\d\d?|\d{4,})$").any() or "," not in self._marks:
                return values
        cells = cleaned(cells)
        values = parsed(cells, self._mark(name))
        if (wrong := np.isnan(values) & cells.notna().to_numpy()).any():
            row = int(wrong.argmax())
            raise InputError(f"{self.where(name, row)}: {cells.iloc[row][:40]!r} is not a number.")
        return values

    def numbers(self, names: list[str]) -> np.ndarray:
        """The named columns as floats, with NaN for empty cells."""
        block = self.cells.iloc[:, [self.position(name) for name in names]]
        if all(kind.kind == "f" for kind in set(block.dtypes)):
            values = block.to_numpy(float, na_value=np.nan)
        else:
            values = np.empty(block.shape, order="F")
            for position, name in enumerate(names):
                values[:, position] = self._values(name)
        if (huge := (values > LARGEST_VALUE) | (values < -LARGEST_VALUE)).any():
            row, column = np.argwhere(huge)[0]
            raise InputError(
                f"{self.where(names[column], row)}: {values[row, column]:g} is beyond the limit "
                f"of ±{LARGEST_VALUE:g}. Leave the cell empty if it has no value."
            )
        return values
