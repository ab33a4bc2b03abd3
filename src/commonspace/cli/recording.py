"""The rows of one file, or of one file for each view, as a model takes them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.detection.timing import seconds_of, usual_step
from commonspace.io.tables.clock import Clock
from commonspace.io.tables.faults import faulty_rows
from commonspace.io.tables.formats import Options
from commonspace.io.tables.names import key
from commonspace.io.tables.selection import Selection
from commonspace.io.tables.sheet import Sheet, listed

MakeFrame = Callable[[Selection], pd.DataFrame]

_HELD_STEPS = 2.5  # A slower view's reading stands for this many of its own steps.
_FASTER = 1.5  # Two views whose steps differ by less than this factor have about one rate.


@dataclass(frozen=True)
class Recording:
    """Rows are in the file's order. Nothing here keeps the file's text in memory."""

    source: str
    table: pd.DataFrame  # the model's columns
    carried: pd.DataFrame  # the others
    clock: Clock | None
    row_numbers: np.ndarray  # as the person sees them
    notes: list[str]

    @classmethod
    def of(cls, selection: Selection, make_frame: MakeFrame) -> Self:
        clock = selection.clock  # Finding it takes memory, which is free again for the table.
        return cls(
            ", ".join(str(sheet.path) for sheet in selection.files),
            make_frame(selection),
            selection.carried(),
            clock,
            selection.files[0].cells.index.to_numpy(),
            selection.notes(),
        )

    @classmethod
    def of_views(
        cls,
        sheets: Mapping[str, Sheet],
        columns: Mapping[str, list[str]],
        reading: Options,
        make_frame: MakeFrame,
    ) -> "Recording":
        """From one sheet for each view. Those with different times are aligned on them."""
        parts = [
            Selection.of_one_view(v, sheet, columns[v], reading) for v, sheet in sheets.items()
        ]
        clocks = [part.clock for part in parts]
        first = clocks[0]
        if (
            first
            and all(clocks)
            and any(clock and not clock.text.equals(first.text) for clock in clocks)
        ):
            return _aligned([cls.of(part, make_frame) for part in parts])
        return cls.of(Selection(dict(sheets), dict(columns), reading), make_frame)

    def rows(self, positions: np.ndarray | slice) -> Self:
        def take(part: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
            return part.iloc[positions].reset_index(drop=True)

        clock = self.clock
        if clock:
            clock = Clock(clock.columns, take(clock.text), take(clock.times))
        numbers = self.row_numbers[positions]
        return replace(
            self,
            table=take(self.table),
            carried=take(self.carried),
            clock=clock,
            row_numbers=numbers,
        )

    def in_time_order(self) -> Self:
        if self.clock is None or (np.diff(self.clock.order) > 0).all():
            return self
        return self.rows(self.clock.order)

    @cached_property
    def timed_table(self) -> pd.DataFrame:
        """The table, with a `DatetimeIndex` if there is a clock."""
        if self.clock is None or not self.clock.times.count():
            return self.table
        return self.table.set_axis(self.clock.instants)

    def when(self, positions: Sequence[int]) -> list[str] | list[int]:
        """The rows' times as typed, or else their numbers in the file."""
        if self.clock is None:
            return list(self.row_numbers[list(positions)].tolist())
        return list(self.clock.text.iloc[list(positions)])

    def faults(self, labels: str) -> np.ndarray:
        """Which rows are faulty, by an option `COLUMN` or `COLUMN=NORMAL`."""
        return faulty_rows(*self.labels(labels))

    def labels(self, labels: str) -> tuple[pd.Series, str | None]:
        """The column that such an option names, and its `NORMAL`."""
        columns = {key(str(name)): name for name in self.carried}
        name, _, normal = (labels, "", "") if key(labels) in columns else labels.rpartition("=")
        if key(name) not in columns:
            raise InputError(
                f"{self.source} has no column of labels {name or labels!r}. Beside the sensors, it "
                f"has: {listed(list(map(repr, self.carried))) or 'nothing'}."
            )
        return self.carried[columns[key(name)]], normal or None


def step_of(times: pd.Index) -> pd.Timedelta:
    """The median step by which the times rise."""
    return pd.Timedelta(seconds=usual_step(seconds_of(pd.DataFrame(index=times))) or 0)


def _times(part: Recording) -> pd.DatetimeIndex:
    return part.timed_table.index.as_unit("us")


def _latest(times: pd.DatetimeIndex, wanted: pd.DatetimeIndex) -> np.ndarray:
    """The position in the sorted `times` of the reading that stands at each wanted time, or -1."""
    latest = times.searchsorted(wanted, side="right") - 1
    latest[wanted - times[latest] > _HELD_STEPS * step_of(times)] = -1
    return latest


def _with_rows_for(base: Recording, part: Recording) -> Recording:
    """`base`, and after its rows one for each reading of `part` that they would pass over.

    Those are the readings from where `base` is silent, and those that come much faster than its
    rows. `part` is in time order. A new row holds the latest reading of `base`, if one stands.
    """
    ordered, times = base.in_time_order(), _times(part)
    standing = _latest(_times(ordered), times)
    is_faster = _FASTER * step_of(times) < step_of(_times(ordered))
    is_taken = times.isin(times[np.setdiff1d(_latest(times, _times(base)), -1)])
    is_new = ~is_taken & ((standing < 0) | is_faster)
    if not is_new.any():
        return base
    new = part.rows(np.flatnonzero(is_new))
    assert base.clock and new.clock
    carried = new.carried[new.carried.columns.intersection(base.carried.columns)]
    if len(base.clock.columns) == 1 and base.clock.columns[0] not in carried:
        carried = carried.assign(**{base.clock.columns[0]: new.clock.text})
    table = ordered.table.reindex(standing[is_new]).reset_index(drop=True)
    longer = joined([base, replace(new, table=table, carried=carried)])
    return replace(longer, source=base.source)


def _aligned(parts: list[Recording]) -> Recording:
    """The rows of the file that has most, each with the others' latest readings."""
    longest = base = max(parts, key=lambda part: len(part.table))
    notes = [note for part in parts for note in part.notes]
    parts = [part if part is longest else part.in_time_order() for part in parts]
    for part in parts:
        if part is longest:
            continue
        kinds = {
            recording.clock.times.dtype.kind for recording in (part, longest) if recording.clock
        }
        if (_latest(_times(part), _times(longest)) < 0).all():
            raise InputError(f"{part.source} and {base.source} are views, but share no time.")
        notes.append(f"Each row of {base.source} has the latest reading of {part.source}.")
        n_rows, base = len(base.table), _with_rows_for(base, part)
        if n_added := len(base.table) - n_rows:
            if len(kinds) > 1:
                raise InputError(
                    f"{part.source} has readings where {base.source} has no rows, and the two "
                    "write their times in different ways. Give both dates, or both numbers."
                )
            notes.append(f"{n_added:,} further reading(s) of {part.source} get rows of their own.")
    wanted, tables, carried = _times(base), [], [base.carried]
    for part in parts:
        if part is longest:
            tables.append(base.table)
            continue
        times = _times(part)
        latest = _latest(times, wanted)
        if len(times) == len(wanted) and base.clock and times.equals(wanted[base.clock.order]):
            latest[base.clock.order] = np.arange(len(times))  # Rows that share a time pair off.
        tables.append(part.table.reindex(latest).reset_index(drop=True))
        taken = {name for table in carried for name in table}
        not_taken = part.carried.drop(columns=list(taken), errors="ignore")
        carried.append(not_taken.reindex(latest).reset_index(drop=True))
    return replace(
        base,
        source=", ".join(part.source for part in parts),
        table=pd.concat(tables, axis=1),
        carried=pd.concat(carried, axis=1),
        notes=notes,
    )


def joined(recordings: Sequence[Recording]) -> Recording:
    """One after another. Where only some have a clock, the rows of the others have no time."""
    if len(recordings) == 1:
        return recordings[0]
    clock, ends = None, np.cumsum([len(recording.table) for recording in recordings])
    clocks = {
        end: recording.clock
        for end, recording in zip(ends, recordings, strict=True)
        if recording.clock
    }
    if len({part_clock.times.dtype.kind for part_clock in clocks.values()}) == 1:
        text, times = (
            pd.concat(
                getattr(part_clock, name).set_axis(range(end - len(part_clock.text), end))
                for end, part_clock in clocks.items()
            ).reindex(range(ends[-1]))
            for name in ("text", "times")
        )
        clock = Clock(next(iter(clocks.values())).columns, text.fillna(""), times)
    carried = pd.concat([recording.carried for recording in recordings], ignore_index=True)
    return Recording(
        listed([recording.source for recording in recordings], 3),
        joined_tables([recording.table for recording in recordings]).reset_index(drop=True),
        carried.astype(dict.fromkeys(carried.columns[carried.dtypes == "object"], "string")),
        clock,
        np.concatenate([recording.row_numbers for recording in recordings]),
        [],
    )


def joined_tables(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One below another. Categories stay categories."""
    if len(tables) == 1:
        return tables[0]
    return pd.concat(tables).astype(dict.fromkeys(tables[0].select_dtypes("category"), "category"))
