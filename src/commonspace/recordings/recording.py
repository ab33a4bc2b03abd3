"""The rows of one file, or of one file for each view, as a model takes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from commonspace.detection.conditions.context import UTC_OFFSETS
from commonspace.detection.sources import UNIT
from commonspace.io.tables.clock import Clock
from commonspace.io.tables.faults import faulty_rows, labels_in
from commonspace.io.tables.selection import Selection

MakeFrame = Callable[[Selection], pd.DataFrame]


@dataclass(frozen=True)
class Recording:
    """Both tables are indexed by position. Nothing here keeps the file's text in memory."""

    source: str  # the file's name, or those of the views' files
    table: pd.DataFrame  # the model's columns
    carried: pd.DataFrame  # the other columns, which are carried over to the scores
    clock: Clock | None
    row_numbers: np.ndarray  # as the person sees them in the file
    notes: list[str]  # on how the file was read
    decisions: dict[str, Any]  # as in `Sheet`
    unit: str | None = None  # the machine of a fleet that the rows come from
    unit_column: str | None = None

    @classmethod
    def of(cls, selection: Selection, make_frame: MakeFrame) -> Self:
        # The clock comes first, so that the table can reuse the memory that finding it takes.
        clock, decisions = selection.clock, dict(selection.files[0].decisions)
        if clock and clock.date_order:
            decisions["dates"] = clock.date_order
        return cls(
            ", ".join(str(sheet.path) for sheet in selection.files),
            make_frame(selection),
            selection.carried(),
            clock,
            selection.files[0].cells.index.to_numpy(),
            selection.notes(),
            decisions,
        )

    def rows(self, positions: np.ndarray | slice) -> Self:
        def take(part: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
            return part.iloc[positions].reset_index(drop=True)

        clock = self.clock
        if clock:
            clock = Clock(clock.columns, take(clock.text), take(clock.times))
        return replace(
            self,
            table=take(self.table),
            carried=take(self.carried),
            clock=clock,
            row_numbers=self.row_numbers[positions],
        )

    def in_time_order(self) -> Self:
        if self.clock is None or (np.diff(self.clock.order) > 0).all():
            return self
        return self.rows(self.clock.order)

    @cached_property
    def index(self) -> pd.Index:
        """The rows' times, or else their numbers in the file."""
        if self.clock is None or not self.clock.times.count():
            return pd.Index(self.row_numbers, name="row")
        return self.clock.index

    @property
    def frame(self) -> pd.DataFrame:
        frame = self.table.set_axis(self.index)
        frame.attrs["source"] = self.source
        if self.unit is not None:
            frame.attrs[UNIT] = self.unit
        if self.clock and (changes := self.clock.offset_changes):
            frame.attrs[UTC_OFFSETS] = changes
        return frame

    @property
    def as_typed(self) -> pd.Series:
        """What the person calls each row: its time as they typed it, or else its number."""
        return self.clock.text if self.clock else pd.Series(self.row_numbers)

    def faults(self, labels: str) -> np.ndarray:
        """Which rows are faulty, by an option `COLUMN` or `COLUMN=NORMAL`."""
        return faulty_rows(*self.labels(labels))

    def labels(self, labels: str) -> tuple[pd.Series, str | None]:
        """The column that such an option names, and its `NORMAL`."""
        return labels_in(self.carried, labels, self.source)


def joined_tables(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One below another, indexed by position. Categories stay categories."""
    categories = dict.fromkeys(tables[0].select_dtypes("category"), "category")
    return pd.concat(tables, ignore_index=True).astype(categories)


def joined_carried(recordings: Sequence[Recording]) -> pd.DataFrame:
    """A column that has numbers in one recording and text in another becomes text."""
    carried = pd.concat([recording.carried for recording in recordings], ignore_index=True)
    if len(recordings) == 1:
        return carried
    return carried.astype(dict.fromkeys(carried.columns[carried.dtypes == "object"], "string"))
