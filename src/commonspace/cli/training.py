"""The normal rows of some recordings, and what a person should know of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from commonspace.cli.recording import Recording, joined_tables
from commonspace.core.errors import InputError
from commonspace.detection.detector import Detector
from commonspace.detection.incidents.metrics import joined_runs, runs_of
from commonspace.detection.monitor import Monitor
from commonspace.detection.timing import Pace, seconds_of
from commonspace.io.tables.faults import fault_column
from commonspace.io.tables.sheet import listed

_MOST_LISTED = 5
_MOSTLY_EMPTY = 0.5
_LONGEST_PAUSE, _LEAST_STRETCH = 64, 20  # rows


def _stretches(is_suspect: np.ndarray) -> list[tuple[int, int]]:
    """The first and the last row of each group of suspect rows that is more than a blip."""
    groups = joined_runs(is_suspect, _LONGEST_PAUSE)
    return [(int(group[0]), int(group[-1])) for group in groups if len(group) >= _LEAST_STRETCH]


@dataclass(frozen=True)
class Training:
    recordings: list[Recording]  # in time order, without the rows that were left out
    table: pd.DataFrame  # all of their rows
    stretches: np.ndarray  # a number for each row, which changes wherever the series breaks
    notes: list[str]

    @classmethod
    def of(cls, recordings: Sequence[Recording], labels: str | None, keep_faults: bool) -> Self:
        kept, breaks, notes = [], [], [note for recording in recordings for note in recording.notes]
        left_out: dict[str, int] = {}
        for recording in recordings:
            in_order = recording.in_time_order()
            is_faulty = np.zeros(len(in_order.table), bool)
            if not keep_faults and (column := labels or fault_column(in_order.carried)):
                is_faulty = in_order.faults(column)
                left_out[column] = left_out.get(column, 0) + int(is_faulty.sum())
            rows = np.flatnonzero(~is_faulty & in_order.table.notna().any(axis=1).to_numpy())
            if empty := len(in_order.table) - len(rows) - int(is_faulty.sum()):
                notes.append(f"{in_order.source}: skipped {empty:,} row(s) with no measurement.")
            if len(rows):
                kept.append(in_order if len(rows) == len(in_order.table) else in_order.rows(rows))
                breaks.append(np.diff(np.cumsum(is_faulty)[rows], prepend=-1) > 0)
        notes += [
            f"Left out {count:,} row(s) that {column!r} marks as faulty. --keep-faults keeps them."
            for column, count in left_out.items()
            if count
        ]
        if not kept:
            raise InputError(f"No normal row has a measurement. {' '.join(notes[-1:])}")
        is_timed = all(recording.clock for recording in kept)
        table = joined_tables(
            [recording.timed_table if is_timed else recording.table for recording in kept]
        )
        return cls(kept, table, np.cumsum(np.concatenate(breaks)), notes)

    @property
    def source(self) -> str:
        if len(self.recordings) == 1:
            return self.recordings[0].source
        return (
            f"{len(self.recordings)} recordings ({listed([r.source for r in self.recordings], 3)})"
        )

    def teach(self, detector: Detector) -> None:
        """Add the rows to a detector, which may be new."""
        try:
            if isinstance(detector, Monitor):
                detector.partial_fit(self.table, recording=self.stretches)
            else:
                detector.partial_fit(self.table)
        except ValueError as error:
            raise InputError(f"{self.source}: {error}") from error

    def findings(self, detector: Detector, n_earlier: int = 0) -> Iterator[str]:
        """Lines on the times, the sensors and the suspect rows, after `teach`."""
        yield from self._times()
        sensors = self.table.select_dtypes("number")
        if len(constant := sensors.columns[sensors.min() == sensors.max()]):
            yield f"Constant: {listed(list(constant))}. Any change in them is an alarm."
        shares = self.table.isna().mean().loc[lambda share: share.between(_MOSTLY_EMPTY, 1, "left")]
        if len(shares):
            yield f"Mostly empty: {listed([f'{n} ({share:.0%})' for n, share in shares.items()])}."
        if detector.n_empty_cells_ and not n_earlier:
            yield f"Found {detector.n_empty_cells_:,} empty cell(s)."
        is_suspect = np.isin(np.arange(len(self.table)) + n_earlier, detector.faulty_rows_)
        yield from self._suspects(detector, is_suspect)

    def _times(self) -> Iterator[str]:
        if not isinstance(self.table.index, pd.DatetimeIndex):
            return
        first = min(self.recordings, key=lambda recording: recording.timed_table.index[0])
        last = max(self.recordings, key=lambda recording: recording.timed_table.index[-1])
        span = f"Time: {first.when([0])[0]} to {last.when([-1])[0]}"
        has_unit = first.clock is not None and first.clock.times.dtype.kind != "f"
        pace, gaps = Pace.fit(seconds_of(self.table)), []
        yield f"{span}, a row every {pace.step or 0:g}{' s' if has_unit else ''}."
        for recording in self.recordings:
            is_after_gap = pace.is_gap(len(recording.table), seconds_of(recording.timed_table))
            for row in np.flatnonzero(is_after_gap).tolist():
                gaps.append("{} to {}".format(*recording.when([row - 1, row])))
        yield f"{len(gaps):,} gap(s): {listed(gaps, _MOST_LISTED)}." if gaps else "No gaps."

    def _suspects(self, detector: Detector, is_suspect: np.ndarray) -> Iterator[str]:
        rows, stretches, start = [], [], 0
        for recording in self.recordings:
            prefix = f"{recording.source} " if len(self.recordings) > 1 else ""
            for first, last in runs_of(is_suspect[start : start + len(recording.table)]):
                ends = sorted(set(recording.row_numbers[[first, last]].tolist()))
                rows.append(prefix + " to ".join(map(str, ends)))
            if isinstance(detector, Monitor):
                for first, last in _stretches(is_suspect[start : start + len(recording.table)]):
                    blame = detector.explain(
                        recording.timed_table.iloc[first : last + 1], by="column"
                    )
                    span = "{} to {}".format(*recording.when([first, last]))
                    stretches.append(f"{prefix}{span} ({blame.mean().idxmax()})")
            start += len(recording.table)
        if rows:
            yield f"{is_suspect.sum():,} training row(s) look faulty: {listed(rows, 10)}."
        if stretches:
            yield (
                f"{len(stretches):,} training stretch(es) look faulty: "
                f"{listed(stretches, _MOST_LISTED)}. If they are, remove them and fit again."
            )
