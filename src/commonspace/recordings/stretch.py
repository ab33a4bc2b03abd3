"""The rows from one time to another, which `update --from --to` learns."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.detection.conditions.context import local_seconds_of
from commonspace.detection.timing import seconds_of
from commonspace.io.tables.names import key
from commonspace.io.tables.sheet import listed
from commonspace.recordings.recording import Recording

_DATE = r"\d{4}-\d\d-\d\d"
_LAST_MOMENT = 86_400 - 1e-6  # of a day, in seconds


@dataclass(frozen=True)
class Stretch:
    """Both ends belong to it. Each is a time or, in a file without times, a row's number."""

    start: str
    end: str
    unit: str | None = None

    def of(self, recordings: Sequence[Recording]) -> list[Recording]:
        found = []
        for one in recordings:
            if self.unit is None or key(self.unit) == key(one.unit or ""):
                is_inside = (_past(one, self.start) >= 0) & (_past(one, self.end, is_end=True) <= 0)
                found += [one.rows(np.flatnonzero(is_inside))] if is_inside.any() else []
        if not found:
            of_unit = f" of the unit {self.unit!r}" if self.unit else ""
            first = recordings[0]
            raise InputError(
                f"There are no rows{of_unit} from {self.start} to {self.end}. {first.source} runs "
                f"from {first.as_typed.iloc[0]} to {first.as_typed.iloc[-1]}."
            )
        if len(units := list(dict.fromkeys(str(one.unit) for one in found))) > 1:
            raise InputError(f"That stretch has the units {listed(units)}. Name one with --of.")
        return found


def _past(recording: Recording, text: str, is_end: bool = False) -> np.ndarray:
    """How far each row lies after the time in `text`. As an end, a date is its whole day."""
    frame = recording.frame
    seconds = seconds_of(frame)
    if seconds is not None and (is_same := recording.as_typed.eq(text).to_numpy(bool)).any():
        return np.asarray(seconds - seconds[is_same][-1 if is_end else 0])
    has_dates = isinstance(frame.index, pd.DatetimeIndex)
    with suppress(ValueError):
        if not has_dates:
            return np.asarray((recording.row_numbers if seconds is None else seconds) - float(text))
        if re.match(_DATE, text):
            time = pd.Timestamp(text)
            is_absolute = time.tz is not None and frame.index.tz is not None
            limit = (time if is_absolute else time.tz_localize(None)).timestamp()
            limit += _LAST_MOMENT if is_end and re.fullmatch(_DATE, text) else 0
            return np.asarray((seconds if is_absolute else local_seconds_of(frame)) - limit)
    if has_dates:
        raise InputError(f"{text!r} is no time. Write it like 2027-03-04 or '2027-03-04 14:30'.")
    what = "a row's number" if seconds is None else "a number of seconds"
    raise InputError(f"{recording.source} has no dates, so {text!r} should be {what}.")
