"""The normal rows of some recordings, and the kind of model that suits them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.detection.conditions.context import UTC_OFFSETS
from commonspace.detection.detector import Detector
from commonspace.detection.monitor import KEPT_ROWS, MOST_SENSORS, Monitor
from commonspace.detection.order import shows_order
from commonspace.detection.timing import seconds_of
from commonspace.io.tables.faults import fault_column
from commonspace.io.tables.sheet import listed
from commonspace.recordings.recording import Recording, joined_tables


@dataclass(frozen=True)
class Training:
    recordings: list[Recording]  # without the rows that were left out
    table: pd.DataFrame  # all of their rows, indexed by time if they all have times
    stretches: np.ndarray  # a number for each row, which changes wherever the series breaks
    notes: list[str]  # on the rows that were left out

    @classmethod
    def of(cls, recordings: Sequence[Recording], labels: str | None, keep_faults: bool) -> Self:
        """Leave out the rows that are marked as faulty, and those with no measurement."""
        kept, breaks, notes = [], [], []
        n_marked: Counter[str] = Counter()
        for recording in recordings:
            is_faulty = np.zeros(len(recording.table), bool)
            if not keep_faults and (column := labels or fault_column(recording.carried)):
                is_faulty = recording.faults(column)
                n_marked[column] += int(is_faulty.sum())
            rows = np.flatnonzero(~is_faulty & recording.table.notna().any(axis=1).to_numpy())
            if n_empty := len(is_faulty) - len(rows) - int(is_faulty.sum()):
                notes.append(f"{recording.source}: skipped {n_empty:,} row(s) with no measurement.")
            if len(rows):
                kept.append(recording if len(rows) == len(is_faulty) else recording.rows(rows))
                breaks.append(np.diff(np.cumsum(is_faulty)[rows], prepend=-1) > 0)
        notes += [
            f"Left out {count:,} row(s) that {column!r} marks as faulty. --keep-faults keeps them."
            for column, count in n_marked.items()
            if count
        ]
        if not kept:
            raise InputError(f"No normal row has a measurement. {' '.join(notes[-1:])}")
        table = joined_tables([recording.table for recording in kept])
        clocks = [recording.clock for recording in kept if recording.clock]
        if len(clocks) == len(kept):
            times = clocks[0].instants.append([clock.instants for clock in clocks[1:]])
            has_dates = all(clock.times.dtype.kind == "M" for clock in clocks)
            table = table.set_axis(times if has_dates else times - pd.Timestamp(0).as_unit("us"))
            if changes := sorted({change for clock in clocks for change in clock.offset_changes}):
                table.attrs[UTC_OFFSETS] = changes
        return cls(kept, table, np.cumsum(np.concatenate(breaks)), notes)

    @property
    def source(self) -> str:
        names = list(dict.fromkeys(recording.source for recording in self.recordings))
        return names[0] if len(names) == 1 else f"{len(names)} recordings ({listed(names, 3)})"

    @property
    def units(self) -> np.ndarray | None:
        """The name of each row's unit, if the rows come from a fleet."""
        if all(recording.unit is None for recording in self.recordings):
            return None
        names = np.array([recording.unit or "" for recording in self.recordings], object)
        return names.repeat([len(recording.table) for recording in self.recordings])

    def suitable_kind(self) -> tuple[type[Detector], str]:
        """The kind of model that suits the rows, and the reason."""
        sensors = self.table.select_dtypes("number")
        if self.units is not None:
            return Monitor, f"it keeps a history for each of the {len(set(self.units)):,} unit(s)"
        if seconds_of(sensors) is None:
            return Detector, "the rows have no times"
        if sensors.shape[1] > MOST_SENSORS:
            return Detector, f"there are over {MOST_SENSORS:,} sensors"
        opening = sensors.iloc[:KEPT_ROWS]
        if len(opening) < 2 or not shows_order(np.asarray(opening - opening.median())):
            return Detector, "the rows have times, but do not resemble those before them"
        return Monitor, "the rows have times, and resemble those before them"
