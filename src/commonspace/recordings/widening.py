"""Turning a long table into one with a column for each sensor, whole or as its rows arrive."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow

from commonspace.core.errors import InputError
from commonspace.detection.clock_changes import steady
from commonspace.io.tables.limits import check_shape
from commonspace.io.tables.long_form import LongForm
from commonspace.io.tables.names import key, names_label
from commonspace.io.tables.sheet import TEXT, Sheet, listed
from commonspace.recordings import long_table
from commonspace.recordings.schedule import Readings, Schedule

_LATE_STEPS = 10  # A piped reading may come this many rows late, and then counts for later rows.


def widened(sheet: Sheet, form: LongForm, known: Schedule | None = None) -> Sheet:
    """`known` is the schedule of a model's training files. Its sensors get a column in any case."""
    pyarrow.default_memory_pool().release_unused()  # Parsing has left much of the file's size.
    rows = long_table.rows_by_sensor(sheet, form)
    seconds = long_table.steady_seconds(long_table.seconds_in(sheet, form), rows)
    sensors = long_table.readings_of(sheet, form, seconds, rows)
    if known and set(map(key, known.holds)) & set(map(key, sensors)):
        schedule, sensors = known, _as_known(sensors, known)
    else:
        schedule = Schedule.fit(sensors)
    times, sources = schedule.row_times(sensors)
    wide = _table(sheet, form, schedule, sensors, times, sources)
    for name in filter(names_label, set(sheet.names) - {form.value, *form.names, *wide}):
        wide[name] = _labels(sheet.column(name), times.searchsorted(seconds), sources)
    notes = *sheet.notes, *_notes(sheet, form, schedule, sensors)
    decisions = {"long": form.option, "time": ",".join(form.times), "schedule": asdict(schedule)}
    return Sheet(sheet.path, wide, notes=notes, decisions=decisions)


def _as_known(sensors: Mapping[str, Readings], known: Schedule) -> dict[str, Readings]:
    """The readings of the known sensors, whose names match in any letter case."""
    by_key = {key(name): readings for name, readings in sensors.items()}
    found = {name: sensors.get(name) or by_key.get(key(name)) for name in known.holds}
    return {name: readings for name, readings in found.items() if readings}


def _table(
    sheet: Sheet,
    form: LongForm,
    schedule: Schedule,
    sensors: Mapping[str, Readings],
    times: np.ndarray,
    sources: np.ndarray,
) -> pd.DataFrame:
    """A row has the number in the file, and the time as typed, of its reading in `sources`."""
    check_shape(sheet.path, len(times), len(schedule.holds))
    if taken := set(form.times) & set(schedule.holds):
        raise InputError(f"{sheet.path}: a sensor has the name of the times, {min(taken)!r}.")
    stamps, columns = sheet.cells[list(form.times)].iloc[sources], {}
    for name in dict.fromkeys([*sensors, *schedule.holds]):
        values = schedule.values_at(times, name, sensors.get(name))
        columns[name] = pd.array(values, TEXT) if values.dtype == object else values
    return pd.concat([stamps, pd.DataFrame(columns, stamps.index)], axis=1)


def _labels(cells: pd.Series, rows: np.ndarray, sources: np.ndarray) -> Any:
    """A row takes the label of any of its readings that has an uncommon one, such as a fault."""
    codes = pd.factorize(cells)[0] + 1
    uncommon = np.flatnonzero((codes != np.bincount(codes).argmax()) & (rows < len(sources)))
    sources = sources.copy()
    sources[rows[uncommon]] = uncommon
    return cells.array.take(sources)


def _notes(
    sheet: Sheet, form: LongForm, schedule: Schedule, sensors: Mapping[str, Readings]
) -> Iterator[str]:
    yield (
        f"{sheet.path} is in long form: {' and '.join(map(repr, form.names))} names "
        f"{len(sensors):,} sensor(s), and {form.value!r} has their readings."
    )
    if schedule.on_change and len(schedule.holds) > 1:
        yield f"These keep their last reading until the next: {listed(schedule.on_change, 10)}."
    if n_bad := int(long_table.is_bad(sheet, form).sum()):
        yield f"{n_bad:,} reading(s) of bad quality count as missing values."
    yield from sheet.notes_on_missing([form.value])
    if n_repeats := sum(np.count_nonzero(np.diff(one.times) == 0) for one in sensors.values()):
        yield f"{n_repeats:,} reading(s) share sensor and time with a later one, which counts."


def widened_as_they_come(
    sheets: Iterable[Sheet], form: LongForm, schedule: Schedule
) -> Iterator[Sheet]:
    """Yield the rows that each batch of readings completes. The readings are in time order.

    A row is complete once a later reading has come, or every sensor has one at the row's time.
    """
    kept, seconds, done = None, np.empty(0), -np.inf  # `done` is the time of the last row
    clock = _SteadyClock(schedule.step)
    for sheet in itertools.chain(sheets, [None]):
        if sheet is not None:
            new = clock(long_table.seconds_in(sheet, form))
            _check_order(sheet, form, new, seconds.max(initial=-np.inf), schedule.step)
            cells = sheet.cells if kept is None else pd.concat([kept.cells, sheet.cells])
            kept, seconds = replace(sheet, cells=cells), np.r_[seconds, new]
        if kept is None or not len(seconds):
            continue
        rows, newest = long_table.rows_by_sensor(kept, form), seconds.max()
        sensors = _as_known(long_table.readings_of(kept, form, seconds, rows), schedule)
        has_all = sum(one.times[-1] == newest for one in sensors.values()) == len(schedule.holds)
        times, sources = schedule.row_times(sensors)
        is_ready = (times > done) & ((times < newest) | has_all | (sheet is None))
        if is_ready.any():
            times, sources, done = times[is_ready], sources[is_ready], times[is_ready][-1]
            yield Sheet(kept.path, _table(kept, form, schedule, sensors, times, sources))
        is_needed = seconds >= newest - _LATE_STEPS * schedule.step
        for one in sensors.values():  # The reading that stands at the last row may be far older.
            is_needed[one.rows[max(one.times.searchsorted(done, "right") - 1, 0) :]] = True
        kept, seconds = replace(kept, cells=kept.cells[is_needed]), seconds[is_needed]


class _SteadyClock:
    """Takes times as they come, and undoes the hour that repeats when summer time ends."""

    def __init__(self, step: float) -> None:
        self._step, self._last, self._shift = step, np.nan, 0.0

    def __call__(self, seconds: np.ndarray) -> np.ndarray:
        is_new = np.diff(seconds, prepend=self._last) != 0
        distinct = steady(np.r_[self._last, seconds[is_new]], self._step) + self._shift
        result = distinct[is_new.cumsum()]
        self._last, self._shift = seconds[-1], result[-1] - seconds[-1]
        return result


def _check_order(
    sheet: Sheet, form: LongForm, seconds: np.ndarray, latest: float, step: float
) -> None:
    is_late = seconds < np.maximum.accumulate(np.fmax(seconds, latest)) - _LATE_STEPS * step
    if is_late.any():
        raise InputError(
            f"{sheet.where(form.times[0], int(is_late.argmax()))}: the time goes back, as when "
            "readings are grouped by sensor. A pipe takes them in time order. Sort them, or give "
            "the file by its name."
        )
