"""One recording from a file for each view, whose rows may have different times."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.detection.clock_changes import changes_before
from commonspace.detection.timing import usual_step
from commonspace.io.tables.clock import Clock
from commonspace.io.tables.formats import Options
from commonspace.io.tables.selection import Selection
from commonspace.io.tables.sheet import Sheet
from commonspace.recordings.recording import MakeFrame, Recording, joined_carried, joined_tables

HELD_STEPS = 2.5  # A slower view's reading stays valid for this many of that view's steps.
_FASTER = 1.5  # Two views whose steps differ by less than this factor have about one rate.


def recording_of_views(
    sheets: Mapping[str, Sheet],
    columns: Mapping[str, list[str]],
    options: Options,
    make_frame: MakeFrame,
) -> Recording:
    """Sheets with different times are aligned on them. Otherwise their rows pair off in order."""
    views = [Selection.of_one_view(v, sheet, columns[v], options) for v, sheet in sheets.items()]
    times = [view.clock.text for view in views if view.clock]
    if len(times) == len(views) and not all(text.equals(times[0]) for text in times):
        return _aligned([Recording.of(view, make_frame) for view in views])
    return Recording.of(Selection(dict(sheets), dict(columns), options), make_frame)


def _clock(recording: Recording) -> Clock:
    assert recording.clock
    return recording.clock


def _times(recording: Recording) -> np.ndarray:
    """In microseconds, and without the hour that repeats when summer time ends."""
    clock = _clock(recording)
    times = clock.instants.as_unit("us").asi8.copy()
    seconds = times[clock.order] / 1e6
    times[clock.order] += (changes_before(seconds, usual_step(seconds)).cumsum() * 1e6).astype(int)
    return times


def _step(times: np.ndarray) -> float:
    return usual_step(times) or 0


def latest_readings(times: np.ndarray, wanted: np.ndarray, hold: float) -> np.ndarray:
    """The position in the sorted `times` of the reading that is valid at each time, or else -1.

    A reading is valid from its own time on, for as long as `hold`.
    """
    latest = times.searchsorted(wanted, side="right") - 1
    if len(times):
        latest[wanted - times[latest] > hold] = -1
    return latest


def _latest(times: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return latest_readings(times, wanted, HELD_STEPS * _step(times))


def _with_rows_for(base: Recording, view: Recording) -> Recording:
    """`base`, followed by a row for each reading of `view` that its rows would pass over.

    Those are the readings from where `base` is silent, and those that come much faster than its
    rows. `view` is in time order. A new row holds the latest reading of `base`, if that is valid.
    """
    ordered, times = base.in_time_order(), _times(view)
    valid = _latest(_times(ordered), times)
    is_faster = _FASTER * _step(times) < _step(_times(ordered))
    is_used = np.isin(times, times[np.setdiff1d(_latest(times, _times(base)), -1)])
    is_new = ~is_used & ((valid < 0) | is_faster)
    if not is_new.any():
        return base
    new = view.rows(np.flatnonzero(is_new))
    clock, new_clock = _clock(base), _clock(new)
    if clock.times.dtype.kind != new_clock.times.dtype.kind:
        raise InputError(
            f"{view.source} has readings where {base.source} has no rows, and the two write their "
            "times in different ways. Give both dates, or both numbers."
        )
    carried = new.carried[new.carried.columns.intersection(base.carried.columns)]
    if len(clock.columns) == 1 and clock.columns[0] not in carried:
        carried = carried.assign(**{clock.columns[0]: new_clock.text})
    return replace(
        base,
        table=joined_tables([base.table, ordered.table.reindex(valid[is_new])]),
        carried=joined_carried([base, replace(new, carried=carried)]),
        clock=Clock(
            clock.columns,
            pd.concat([clock.text, new_clock.text], ignore_index=True),
            pd.concat([clock.times, new_clock.times], ignore_index=True),
        ),
        row_numbers=np.concatenate([base.row_numbers, new.row_numbers]),
    )


def _aligned(views: list[Recording]) -> Recording:
    """The rows of the file that has most, each with the other files' latest readings."""
    longest = base = max(views, key=lambda view: len(view.table))
    notes = [note for view in views for note in view.notes]
    views = [view if view is longest else view.in_time_order() for view in views]
    for view in views:
        if view is longest:
            continue
        if (_latest(_times(view), _times(longest)) < 0).all():
            raise InputError(f"{view.source} and {base.source} are views, but share no time.")
        notes.append(f"Each row of {base.source} has the latest reading of {view.source}.")
        n_rows, base = len(base.table), _with_rows_for(base, view)
        if n_added := len(base.table) - n_rows:
            notes.append(f"{n_added:,} further reading(s) of {view.source} get rows of their own.")

    wanted, order = _times(base), _clock(base).order
    tables, carried = [], [base.carried]
    for view in views:
        if view is longest:
            tables.append(base.table)
            continue
        latest = _latest(_times(view), wanted)
        if np.array_equal(_times(view), wanted[order]):
            latest[order] = np.arange(len(order))  # Rows that share a time pair off.
        tables.append(view.table.reindex(latest).reset_index(drop=True))
        taken = [name for table in carried for name in table]
        further = view.carried.drop(columns=taken, errors="ignore")
        carried.append(further.reindex(latest).reset_index(drop=True))
    return replace(
        base,
        source=", ".join(view.source for view in views),
        table=pd.concat(tables, axis=1),
        carried=pd.concat(carried, axis=1),
        notes=notes,
    )
