"""Finding when each row of a sheet was recorded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.detection.clock_changes import changes_before, steady_by
from commonspace.io.tables import names, roles
from commonspace.io.tables.numbers import cleaned
from commonspace.io.tables.sheet import TEXT, Sheet, sample
from commonspace.io.tables.times import (
    DATE,
    DATE_AND_TIME,
    TIME_OF_DAY,
    dates_and_times,
    times_of_day,
    utc_offsets,
)

_CALENDAR = ("year", "month", "day", "hour", "minute", "second")
_MOST_SECONDS = 9e12  # More would overflow 64 bits of microseconds.


@dataclass(frozen=True)
class Clock:
    """The time of each row."""

    columns: tuple[str, ...]
    text: pd.Series  # as typed
    times: pd.Series  # dates and times, durations or plain numbers; missing where the cell is
    date_order: str | None = None  # of day, month and year, if the dates have clearly shown it

    @cached_property
    def order(self) -> np.ndarray:
        """The rows' positions, earliest first. A row without a time stays beside its neighbour.

        The hour that repeats when summer time ends keeps the order that it has in the file.
        """
        times = self.times.ffill().bfill().to_numpy()
        positions = np.arange(len(times))
        if np.count_nonzero(times[1:] < times[:-1]) > np.count_nonzero(times[1:] > times[:-1]):
            positions = positions[::-1]  # Rows that share a time are then newest first, too.
        times = times[positions]
        if times.dtype.kind == "M" and (times[1:] < times[:-1]).any() and not self._has_zone:
            times = _steady((times - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
        return positions[np.argsort(times, kind="stable")]

    @cached_property
    def instants(self) -> pd.DatetimeIndex:
        """A time for every row. Durations count from 1970, and so do plain numbers, as seconds."""
        times = self.times.ffill().bfill()
        if times.dtype.kind == "M":
            return pd.DatetimeIndex(times)
        seconds = times.dt.total_seconds() if times.dtype.kind == "m" else times
        return pd.DatetimeIndex((seconds.to_numpy() * 1e6).round().astype("datetime64[us]"))

    @property
    def is_unitless(self) -> bool:
        """Whether the times are plain numbers, which are taken as seconds."""
        return bool(self.times.dtype.kind not in "mM")

    @property
    def index(self) -> pd.DatetimeIndex | pd.TimedeltaIndex:
        """The `instants` for a frame: durations as such, and in UTC if the file tells its zone."""
        index = self.instants.rename(" ".join(self.columns))
        if self.times.dtype.kind != "M":
            return index - pd.Timestamp(0).as_unit("us")
        return index.tz_localize("UTC") if self._has_zone else index

    @cached_property
    def _has_zone(self) -> bool:
        first = self.text.iloc[[self.times.notna().argmax()]]
        return self.times.dtype.kind == "M" and bool(utc_offsets(first).notna().all())

    @cached_property
    def utc_offsets(self) -> np.ndarray | None:
        """How many minutes each row's time, as typed, is ahead of UTC, if the file tells."""
        if not self._has_zone:
            return None
        return np.asarray(utc_offsets(self.text).ffill().bfill(), np.int16)

    @property
    def offset_changes(self) -> list[tuple[float, int]]:
        """Each of the `utc_offsets`, after the time in seconds from which it holds."""
        if (offsets := self.utc_offsets) is None:
            return []
        rows = self.order[np.diff(offsets[self.order], prepend=-(2**14)) != 0]
        return [(self.instants[row].timestamp(), int(offsets[row])) for row in rows]


def _steady(seconds: np.ndarray) -> np.ndarray:
    is_new = np.diff(seconds, prepend=np.nan) != 0  # Rows may share a time.
    distinct, steps = seconds[is_new], np.diff(seconds[is_new])
    changes = changes_before(distinct, float(np.median(steps)) if np.median(steps) > 0 else None)
    found = dict(zip(distinct[changes > 0], changes[changes > 0], strict=True))
    return steady_by(distinct, found)[is_new.cumsum() - 1]


def _mostly(sheet: Sheet, name: str, pattern: str) -> bool:
    if not sheet.is_text(name):
        return False
    cells = cleaned(sample(sheet.column(name))).dropna()
    return bool(2 * cells.str.fullmatch(pattern).sum() > len(cells))


def _has_only_dates(sheet: Sheet, name: str) -> bool:
    cells = sheet.column(name)
    if cells.dtype.kind == "M":
        return bool((cells.dt.normalize() == cells).all())
    return _mostly(sheet, name, rf"(?:{DATE})(?: 00:00:00)?")


def _candidates(sheet: Sheet, carried: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """The columns, or groups of them, that may tell the time; the most telling kinds first."""
    stamps = [
        name
        for name in carried
        if sheet.column(name).dtype.kind in "mM" or _mostly(sheet, name, DATE_AND_TIME)
    ]
    stamps = [name for name in stamps if not sheet.is_numeric(name) or names.mentions_time(name)]
    dates = [name for name in stamps if _has_only_dates(sheet, name)]
    hours = [name for name in carried if _mostly(sheet, name, TIME_OF_DAY)]
    parts = {names.clock_part(name): name for name in carried if sheet.is_numeric(name)}
    yield from ((name,) for name in stamps if name not in dates)
    yield from ((date, hour) for date in dates for hour in hours)
    if {"year", "month", "day"} <= set(parts):
        yield tuple(parts[part] for part in _CALENDAR if part in parts)
    for name in carried:
        is_number = sheet.is_numeric(name) and name not in dates and not names.clock_part(name)
        if is_number and roles.why_carried(sheet, name) == roles.TIME:
            yield (name,)
    yield from ((name,) for name in (*dates, *hours))


def _from_numbers(sheet: Sheet, name: str, is_chosen: bool) -> pd.Series | None:
    """Times since 1970, or else elapsed ones, which tell the order only if they never restart."""
    values = pd.Series(sheet.rough_values(name), sheet.cells.index)
    known = values[np.isfinite(values)]
    if len(known) and (unit := roles.epoch_unit(known.to_numpy())):
        return pd.to_datetime(known, unit=unit)
    if known.abs().max() > _MOST_SECONDS:
        return None
    is_sorted = known.is_monotonic_increasing or known.is_monotonic_decreasing
    # Numbers that fall may as well be a countdown, but not if they are named as a time.
    return known if is_chosen or (is_sorted and names.mentions_time(name)) else None


def _from_parts(sheet: Sheet, columns: tuple[str, ...]) -> pd.Series | None:
    parts = {names.clock_part(name): sheet.rough_values(name) for name in columns}
    if not {"year", "month", "day"} <= set(parts) <= set(_CALENDAR):
        return None
    table = pd.DataFrame(parts, sheet.cells.index).dropna()
    table["year"] += np.where(table["year"] < 100, 2000, 0)
    times = pd.to_datetime(table, errors="coerce")
    return times if times.notna().all() else None


def _from_text(
    sheet: Sheet, columns: tuple[str, ...], order: str | None
) -> tuple[pd.Series | None, str | None]:
    text = cleaned(sheet.column(columns[0]))
    if len(columns) == 2:
        text = text.str.removesuffix(" 00:00:00") + " " + cleaned(sheet.column(columns[1]))
    if (text := text.dropna()).empty:
        return None, None
    if _mostly(sheet, columns[0], TIME_OF_DAY):
        return times_of_day(text) if text.str.fullmatch(TIME_OF_DAY).all() else None, None
    return dates_and_times(text, f"{sheet.path}, column {columns[0]!r}", order)


def _clock(
    sheet: Sheet, columns: tuple[str, ...], is_chosen: bool, dates: str | None
) -> Clock | None:
    """The times in these columns, or None if they cannot be read as times."""
    name, first, order = columns[0], sheet.column(columns[0]), None
    if len(columns) > 2:
        times = _from_parts(sheet, columns)
    elif len(columns) == 1 and first.dtype.kind in "mM":
        times = first.dt.tz_convert(None) if isinstance(first.dtype, pd.DatetimeTZDtype) else first
    elif len(columns) == 1 and sheet.is_numeric(name) and not _has_only_dates(sheet, name):
        times = _from_numbers(sheet, name, is_chosen)
    else:
        times, order = _from_text(sheet, columns, dates)
    if times is None or not times.count():
        return None
    first, *others = (sheet.column(name).astype(TEXT).fillna("") for name in columns)
    text = sum((" " + cells for cells in others), first)
    times = times.reindex(first.index).reset_index(drop=True)
    return Clock(columns, text.reset_index(drop=True), times, order)


def named_columns(sheet: Sheet, wanted: str) -> tuple[str, ...]:
    """The columns that a person means by `wanted`: one name, or several with commas."""
    given = [wanted] if sheet.has(wanted) else wanted.split(",")
    return tuple(sheet.names[sheet.position(name)] for name in given)


def find_clock(
    sheet: Sheet, carried: Sequence[str], wanted: str | None = None, dates: str | None = None
) -> Clock | None:
    """The clock in the `wanted` columns, or else the best among those that are `carried`.

    The best is the first that runs one way. A column of dates that jump about, such as birthdays,
    says nothing of when a row was recorded, unless it is named as the time.
    `dates` is as in `Options`.
    """
    if wanted:
        columns = named_columns(sheet, wanted)
        if clock := _clock(sheet, columns, True, dates):
            return clock
        raise InputError(unreadable(sheet, columns))
    fallback = None
    for columns in _candidates(sheet, carried):
        if clock := _clock(sheet, columns, False, dates):
            ticks = clock.times.dropna().to_numpy()
            if roles.runs_one_way(ticks if ticks.dtype.kind == "f" else ticks.view(np.int64)):
                return clock
            if fallback is None and names.key(columns[0]) in names.CLOCKS:
                fallback = clock
    return fallback


def unreadable(sheet: Sheet, columns: Sequence[str]) -> str:
    """Why the columns are no clock, with the first cell that is no time if there is one."""
    for name in columns:
        cells = cleaned(sheet.column(name))
        wrong = ~cells.str.fullmatch(f"{DATE_AND_TIME}|{TIME_OF_DAY}").fillna(True)
        if wrong.any():
            row = int(wrong.argmax())
            return f"{sheet.where(name, row)}: {cells.iloc[row][:40]!r} is not a time."
    return f"{sheet.path}: no one spelling reads all the times in column {columns[0]!r}."
