"""Reading the columns of a long table: whose reading each row is, its time and its value."""

from dataclasses import replace

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.detection import clock_changes
from commonspace.detection.timing import usual_step
from commonspace.io.tables.clock import find_clock
from commonspace.io.tables.limits import MOST_COLUMNS
from commonspace.io.tables.long_form import LongForm, names_quality
from commonspace.io.tables.numbers import cleaned
from commonspace.io.tables.sheet import TEXT, Sheet
from commonspace.recordings.schedule import Readings

_CHUNK_ROWS = 500_000
_OPC_GOOD, _OPC_UNCERTAIN = 192, 64  # OPC's codes of quality. Those below the second mean bad.


def seconds_in(sheet: Sheet, form: LongForm) -> np.ndarray:
    """Return each row's time. Chunks keep the text that this makes small."""
    seconds = np.empty(len(sheet.cells))
    for start in range(0, len(seconds), _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        part = replace(sheet, cells=sheet.cells[list(form.times)].iloc[rows])
        clock = find_clock(part, (), ",".join(form.times), form.date_order)
        assert clock
        if (is_missing := clock.times.isna().to_numpy()).any():
            where = part.where(form.times[0], int(is_missing.argmax()))
            raise InputError(f"{where}: the time is empty, but each reading needs one.")
        seconds[rows] = clock.instants.as_unit("us").asi8 / 1e6
    return seconds


def rows_by_sensor(sheet: Sheet, form: LongForm) -> dict[str, np.ndarray]:
    """Return the positions of each sensor's rows. Several naming columns are joined by spaces."""
    first, *others = (sheet.column(name).astype(TEXT) for name in form.names)
    codes, names = pd.factorize(sum((" " + cells.fillna("") for cells in others), first))
    merged, names = pd.factorize(names.str.strip())
    if (is_unnamed := (codes < 0) | (merged == names.get_indexer([""])[0])[codes]).any():
        where = sheet.where(form.names[0], int(is_unnamed.argmax()))
        raise InputError(f"{where}: the sensor's name is empty.")
    if len(names) > MOST_COLUMNS:
        raise InputError(f"{sheet.path}: {form.names[0]!r} names over {MOST_COLUMNS:,} sensors.")
    codes = merged.astype(np.min_scalar_type(len(names)))[codes]
    parts = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    return dict(zip(names, parts, strict=True))


def is_bad(sheet: Sheet, form: LongForm) -> np.ndarray:
    """Mark the readings that a column of quality calls bad, by that word or by OPC's codes."""
    marks = np.zeros(len(sheet.cells), bool)
    for name in filter(names_quality, set(sheet.names) - {form.value, *form.names}):
        codes, kinds = pd.factorize(sheet.column(name))
        kinds = pd.Series(kinds).astype(TEXT).str.strip().str.lower()
        numbers = pd.to_numeric(kinds, errors="coerce").astype(float).to_numpy()
        is_bad_kind = kinds.str.startswith("bad").to_numpy(bool)
        is_bad_code = (numbers < _OPC_UNCERTAIN) & (_OPC_GOOD in numbers)
        marks |= np.append(is_bad_kind | is_bad_code, False)[codes]
    return marks


def readings_of(
    sheet: Sheet, form: LongForm, seconds: np.ndarray, rows: dict[str, np.ndarray]
) -> dict[str, Readings]:
    """Return each sensor's readings in time order. One whose values are mostly words has text."""
    numbers = sheet.rough_values(form.value)
    is_word = sheet.is_no_number(form.value, numbers)
    is_ignored, sensors = is_bad(sheet, form), {}
    for name, positions in rows.items():
        positions = positions[np.argsort(seconds[positions], kind="stable")]
        values, words = numbers[positions], is_word[positions] & ~is_ignored[positions]
        if words.sum() > np.count_nonzero(~np.isnan(values)):
            values = cleaned(sheet.column(form.value).iloc[positions]).to_numpy(
                object, True, np.nan
            )
        elif words.any():
            raise sheet.not_a_number(form.value, int(positions[words.argmax()]))
        values[is_ignored[positions]] = np.nan
        sensors[name] = Readings(seconds[positions], values, positions)
    return sensors


def steady_seconds(seconds: np.ndarray, rows: dict[str, np.ndarray]) -> np.ndarray:
    """Return the times of a whole table, without the hour that repeats when summer time ends."""
    busiest = max(rows.values(), key=len)
    is_newest_first = np.median(np.diff(seconds[busiest], append=seconds[busiest[-1]])) < 0
    forwards = slice(None, None, -1 if is_newest_first else 1)
    times = seconds[busiest[forwards]]
    changes = clock_changes.changes_before(times, usual_step(times))
    if not changes.any():
        return seconds
    found, result = dict(zip(times[changes > 0], changes[changes > 0], strict=True)), seconds.copy()
    is_interleaved = np.ptp(busiest) >= 2 * len(busiest) - 2
    for positions in [np.arange(len(seconds))] if is_interleaved else rows.values():
        logged = seconds[positions[forwards]]
        # Readings that share a time must not look like a step back.
        is_new = (
            np.diff(logged, prepend=np.nan) != 0 if is_interleaved else np.ones(len(logged), bool)
        )
        result[positions[forwards]] = clock_changes.steady_by(logged[is_new], found)[
            is_new.cumsum() - 1
        ]
    return result
