"""Splitting delimited text into rows of cells. No line is dropped without being reported."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv

from commonspace.core.errors import InputError
from commonspace.io.tables.cells import is_value
from commonspace.io.tables.sheet import TEXT

_LINE_END = r"\r\n|\r|\n"
_BLOCK_BYTES = 2**22


@dataclass(frozen=True)
class Records:
    """The rows of data in a text file, with what is needed to split them into cells."""

    path: Path
    text: bytes  # the whole file
    start: int  # the offset in `text` of the first row of data
    first_line: int  # the line number of that row, counted from 1
    width: int  # the number of cells in a row
    separator: str

    def read(self, can_skip: Callable[[str], bool]) -> tuple[pd.DataFrame, dict[int, str]]:
        """Return the rows that have `width` cells, and the text of the lines that were skipped.

        Both are indexed by line number. A line with another number of cells is skipped if
        `can_skip` allows it, and is an error otherwise.
        """
        if self.start >= len(self.text):
            raise InputError(f"{self.path} has no rows of data.")
        ragged: dict[int, pyarrow.csv.InvalidRow] = {}
        try:
            cells = self._parse(None)
        except pyarrow.ArrowInvalid:
            cells = self._parse(ragged)

        spanning = self._cells_with_line_ends(cells)
        if not ragged and not spanning:
            return cells.set_axis(pd.RangeIndex(self.first_line, self.first_line + len(cells))), {}

        # Find each row's line number. It is the row's position, plus the line breaks within the
        # quoted cells of earlier rows.
        is_whole = np.ones(len(cells) + len(ragged), bool)
        is_whole[list(ragged)] = False
        extra = np.zeros(len(is_whole), int)
        extra[list(ragged)] = [len(re.findall(_LINE_END, row.text)) for row in ragged.values()]
        whole = np.flatnonzero(is_whole)
        for (position, _), cell in spanning.items():
            extra[whole[position]] += len(re.findall(_LINE_END, cell))
        lines = self.first_line + np.arange(len(extra)) + extra.cumsum() - extra

        cells.index = lines[is_whole]
        for (position, _), cell in sorted(spanning.items()):
            self.check_quoted(cell, cells.index[position])
        for position, row in ragged.items():
            if extra[position]:
                raise self._open_quote(lines[position])
            if not can_skip(row.text):
                raise InputError(
                    f"{self.path}, row {lines[position]}: {row.actual_columns} cell(s) where the "
                    f"other rows have {self.width}: {row.text[:40]!r}."
                )
        return cells, {int(lines[position]): row.text for position, row in ragged.items()}

    def _parse(self, ragged: dict[int, pyarrow.csv.InvalidRow] | None) -> pd.DataFrame:
        """Parse the rows. Those with the wrong number of cells are put in `ragged`, by position.

        If `ragged` is None, parsing is faster because it uses threads, but such a row raises
        `ArrowInvalid`.
        """

        def collect(row: pyarrow.csv.InvalidRow) -> str:
            assert ragged is not None
            ragged[row.number - 1] = row
            return "skip"

        names, is_quick = list(map(str, range(self.width))), ragged is None
        # Arrow needs each row to fit in one block. After an unclosed quote, a row may run to the
        # end of the file, so the slow path reads the file as a single block.
        block = max(_BLOCK_BYTES, 256 * self.width) if is_quick else len(self.text) + 1
        table = pyarrow.csv.read_csv(
            pyarrow.BufferReader(pyarrow.py_buffer(self.text)[self.start :]),
            pyarrow.csv.ReadOptions(
                use_threads=is_quick, block_size=min(block, 2**30), column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=self._has_quotes(),
                ignore_empty_lines=False,
                invalid_row_handler=None if is_quick else collect,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pyarrow.large_string()),
                strings_can_be_null=True,
                null_values=[""],
            ),
        )
        cells = table.to_pandas(types_mapper=lambda _: TEXT)
        return cells.set_axis(range(self.width), axis=1)

    def _has_quotes(self) -> bool:
        return self.text.find(b'"', self.start) >= 0

    def _cells_with_line_ends(self, cells: pd.DataFrame) -> dict[tuple[int, int], str]:
        """The cells that span several lines, by the positions of their row and column."""
        found: dict[tuple[int, int], str] = {}
        if self._has_quotes():
            for j, column in cells.items():
                spans = column.str.contains("[\r\n]").fillna(False).to_numpy(bool)
                found |= {(i, j): column.iloc[i] for i in np.flatnonzero(spans).tolist()}
        return found

    def check_quoted(self, cell: str, line: int) -> None:
        """Refuse a multi-line cell that looks like rows of data behind an unclosed quote."""
        first, *later = re.split(_LINE_END, cell)
        pieces = [piece.strip(' "') for text in later for piece in text.split(self.separator)]
        pieces += first.split(self.separator)[1:]
        if later and cell.count(self.separator) >= self.width - 1 and any(map(is_value, pieces)):
            raise self._open_quote(line)

    def _open_quote(self, line: int) -> InputError:
        return InputError(
            f"{self.path}, line {line}: a quote opens there and takes in the rows below. "
            "Close it, or remove it."
        )
