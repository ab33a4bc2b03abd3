"""Where each row lies along the charts' horizontal axis."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from commonspace.cli.report.wording import counted
from commonspace.cli.scored import Scored
from commonspace.detection.timing import Pace

_DAY = 86_400_000  # milliseconds
_HOUR = _DAY // 24


@dataclass(frozen=True)
class Axis:
    kind: str  # "date" or "time of day", both in milliseconds; or "number"
    title: str
    places: np.ndarray  # (rows,)
    step: float  # the usual distance between rows
    gaps: np.ndarray  # the position of the first row after each

    @classmethod
    def of(cls, scored: Scored) -> Self:
        """The clock, or else the file's row numbers. Both may restart where a recording does."""
        if scored.clock is None:
            return cls._without_gaps("row of the file", scored.row_numbers)
        times, title = scored.clock.times.ffill().bfill(), " ".join(scored.clock.columns)
        if times.dtype.kind not in "mM":
            kind, places = "number", times.to_numpy(float)
        else:
            places = times.dt.as_unit("us").astype("int64").to_numpy() / 1000
            if times.dtype.kind == "M":
                kind = "date"
            elif places.min() >= 0 and places.max() < _DAY:
                kind = "time of day"
            else:
                kind, title, places = "number", f"{title} (hours)", places / _HOUR
        pace = Pace.fit(places)
        gaps = np.flatnonzero(pace.is_gap(len(places), places))
        return cls(kind, title, places, pace.step or 1.0, gaps)

    @classmethod
    def _without_gaps(cls, title: str, numbers: np.ndarray) -> Self:
        return cls("number", title, np.asarray(numbers, float), 1.0, np.empty(0, int))

    def running_forward(self) -> Self:
        """Recordings whose times overlap cannot share a time axis, so their rows are counted."""
        if (self.places[1:] >= self.places[:-1]).all():
            return self
        title = "rows, one recording after another"
        return self._without_gaps(title, np.arange(1, len(self.places) + 1))

    def longest_gaps(self, count: int) -> np.ndarray:
        lengths = self.places[self.gaps] - self.places[self.gaps - 1]
        return self.gaps[np.argsort(-lengths, kind="stable")[:count]]

    def duration(self, first: int, last: int) -> str:
        """From one row's start to another's end, in its two largest units; or else in rows."""
        if self.kind == "number":
            return counted(last - first + 1, "row")
        seconds = (self.places[last] - self.places[first] + self.step) / 1000
        if seconds < 60:
            return f"{seconds:.3g} s"
        minutes, seconds = divmod(round(seconds), 60)
        hours, minutes = divmod(minutes, 60)
        days, hours = divmod(hours, 24)
        parts = [(days, "d"), (hours, "h"), (minutes, "min"), (seconds, "s")]
        while not parts[0][0]:
            del parts[0]
        return " ".join(f"{count} {unit}" for count, unit in parts[:2] if count)
