"""Telling new rows from those that were seen before, as in exports that overlap."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from commonspace.detection.clock_changes import HOUR, changes_before
from commonspace.detection.timing import seconds_of, usual_step

_MOST_KEPT = 20_000
_MOST_AHEAD = 24 * HOUR  # No time zone is this far ahead of UTC.


@dataclass
class Seen:
    """The times and digests of the latest rows. Only its readings tell a row of the repeated autumn
    hour from one that is sent again."""

    seconds: np.ndarray = field(default_factory=lambda: np.empty(0))
    digests: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    # By sensor of a long table: its latest reading, and the time of the last row that had it.
    latest: dict[str, tuple[float, float]] = field(default_factory=dict)

    def take_new(self, rows: pd.DataFrame) -> np.ndarray:
        """Mark the rows that come after those seen so far, and remember them.

        Only dates tell: rows without times, or with times that count from their file's start, are
        always new.
        """
        if not isinstance(rows.index, pd.DatetimeIndex):
            return np.ones(len(rows), bool)
        seconds = np.asarray(rows.index.as_unit("us").asi8 / 1e6)
        keyed = rows.set_axis(pd.Index(seconds))
        digests = pd.util.hash_pandas_object(keyed).to_numpy()
        is_new = np.ones(len(rows), bool)
        if len(self.seconds):
            is_new = ~np.isin(digests, self.digests) & (seconds >= self.seconds[-1] - HOUR)
            is_new[is_new] = self._are_later(seconds[is_new], is_local=rows.index.tz is None)
        seconds, digests = (
            np.r_[self.seconds, seconds[is_new]],
            np.r_[self.digests, digests[is_new]],
        )
        # A row from a clock that ran years ahead would make all later rows count as seen. Made-up
        # data may lie in the future altogether, and are remembered as usual.
        if (is_past := seconds < time.time() + _MOST_AHEAD).any():
            seconds, digests = seconds[is_past], digests[is_past]
        is_recent = seconds >= seconds[-1] - 2 * HOUR
        is_recent[-2:] = True  # Two rows show the step.
        self.seconds, self.digests = (
            seconds[is_recent][-_MOST_KEPT:],
            digests[is_recent][-_MOST_KEPT:],
        )
        return is_new

    def with_held_readings(self, rows: pd.DataFrame, holds: Mapping[str, float]) -> pd.DataFrame:
        """Fill in each sensor's reading from earlier files, until its first one in these rows.

        `holds` says for how many seconds a reading stands.
        """
        rows, seconds = rows.copy(), seconds_of(rows)
        assert seconds is not None  # A long table has times.
        for name in rows.select_dtypes("number"):
            values = rows[name].to_numpy()
            is_known, (value, taken) = ~np.isnan(values), self.latest.get(name, (np.nan, np.nan))
            is_held = (is_known.cumsum() == 0) & (seconds - taken <= holds.get(name, 0))
            rows[name] = np.where(is_held, value, values)
            if is_known.any():
                self.latest[name] = values[is_known][-1], seconds[is_known][-1]
        return rows

    def _are_later(self, seconds: np.ndarray, *, is_local: bool) -> np.ndarray:
        last, joined = self.seconds[-1], np.r_[self.seconds[-1], seconds]
        steady = joined
        if is_local:
            steady = (
                joined + changes_before(joined, usual_step(np.r_[self.seconds, seconds])).cumsum()
            )
        # A row at the last time is a revision of that row, unless rows here often share a time.
        share_times = (np.diff(self.seconds) == 0).any() or (np.diff(seconds) == 0).any()
        return np.asarray((steady[1:] > last) | (share_times & (steady[1:] == last)))
