"""Where each row lies along the charts' horizontal axis, and what the page calls it."""

from dataclasses import dataclass
from datetime import timedelta, timezone
from typing import Any, Self

import numpy as np
import pandas as pd

from commonspace.detection.clock_changes import changes_before
from commonspace.detection.sources import Source
from commonspace.detection.timing import usual_step
from commonspace.incident_report.wording import counted, duration

_MINUTE, _HOUR, _DAY = 60_000, 3_600_000, 86_400_000  # milliseconds
_MOST_OFFSETS = 1000  # A clock whose offset changes more often than this is shown in UTC.


@dataclass(frozen=True)
class Axis:
    # "date" and "time of day" have places in milliseconds, those of dates in UTC if the zone is
    # known. "row" has the rows' numbers, and "number" times in some other unit.
    kind: str
    title: str
    places: np.ndarray  # (rows,)
    utc_offsets: np.ndarray | None = None  # each row's, in minutes
    has_zone: bool = True  # Without one, the offsets only tell where the clock was put back.

    @classmethod
    def of(cls, sources: list[Source]) -> Self:
        """The rows' times, or else their numbers. Both may restart where a recording does."""
        indexes = [source.table.index for source in sources]
        title = str(indexes[0].name or "time")
        if all(isinstance(index, pd.DatetimeIndex) for index in indexes):
            places, offsets = _milliseconds(indexes), _utc_offsets(sources)
            put_back = changes_before(places / 1000, usual_step(places / 1000)).cumsum()
            if offsets is None and put_back.any():
                minutes = (-put_back // 60).astype(int)
                return cls("date", title, places + 1000 * put_back, minutes, has_zone=False)
            return cls("date", title, places, offsets)
        if not all(isinstance(index, pd.TimedeltaIndex) for index in indexes):
            title = "row" if sources[0].row_numbers is None else "row of the file"
            return cls("row", title, np.concatenate([_row_numbers(one) for one in sources]))
        places = _milliseconds(indexes)
        if sources[0].has_unitless_times:
            return cls("number", title, places / 1000)
        if places.min() >= 0 and places.max() < _DAY:
            return cls("time of day", title, places)
        return cls("number", f"{title} (hours)", places / _HOUR)

    def running_forward(self) -> Self:
        """Recordings whose times overlap cannot share a time axis, so their rows are counted."""
        if (self.places[1:] >= self.places[:-1]).all():
            return self
        numbers = np.arange(1.0, len(self.places) + 1)
        return type(self)("row", "rows, one recording after another", numbers)

    @property
    def step(self) -> float:
        """The usual distance between rows."""
        return usual_step(self.places[:100_000]) or 1.0

    def for_charts(self) -> dict[str, Any]:
        """`offsets` has each place from which the clock is ahead of UTC by a new amount."""
        offsets = []
        if self.utc_offsets is not None:
            rows = np.flatnonzero(np.diff(self.utc_offsets, prepend=np.nan))
            offsets = sorted(zip(self.places[rows], self.utc_offsets[rows] * _MINUTE, strict=True))
        return {"kind": self.kind, "title": self.title, "step": self.step, "offsets": offsets}

    def name(self, row: int) -> str:
        place = float(self.places[row])
        if self.kind in ("row", "number"):
            return f"{place:.12g}"
        time = pd.Timestamp(round(place * 1000), unit="us")
        if self.utc_offsets is not None:
            zone = timezone(timedelta(minutes=int(self.utc_offsets[row])))
            time = time.tz_localize("UTC").tz_convert(zone)
            time = time if self.has_zone else time.tz_localize(None)
        digits = "milliseconds" if time.microsecond and not time.microsecond % 1000 else "auto"
        text = str(time.isoformat(" ", digits))
        return text if self.kind == "date" else text.partition(" ")[2]

    def name_rows(self, first: int, last: int) -> str:
        if first == last:
            return f"row {self.name(first)}" if self.kind == "row" else self.name(first)
        span = f"{self.name(first)} to {self.name(last)}"
        return f"rows {span}" if self.kind == "row" else span

    def length(self, first: int, last: int) -> str:
        """From one row's start to another's end, as a duration or else in rows."""
        if self.kind in ("row", "number"):
            return counted(last - first + 1, "row")
        return duration((self.places[last] - self.places[first] + self.step) / 1000)


def _milliseconds(indexes: list[Any]) -> np.ndarray:
    return np.concatenate([index.as_unit("us").asi8 for index in indexes]) / 1000


def _row_numbers(source: Source) -> np.ndarray:
    if source.row_numbers is not None:
        return np.asarray(source.row_numbers, float)
    if pd.api.types.is_integer_dtype(index := source.table.index):
        return np.asarray(index, float)
    return np.arange(len(index), dtype=float)


def _utc_offsets(sources: list[Source]) -> np.ndarray | None:
    """Those that the files have, or else those of the frames' time zone."""
    parts = []
    for source in sources:
        index = source.table.index
        if source.utc_offsets is not None:
            parts.append(source.utc_offsets)
        elif index.tz is not None:
            parts.append((index.tz_localize(None) - index.tz_convert(None)).total_seconds() // 60)
        else:
            return None
    offsets = np.concatenate(parts).astype(int)
    return offsets if np.count_nonzero(np.diff(offsets)) < _MOST_OFFSETS else 0 * offsets
