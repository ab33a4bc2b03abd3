"""The stretches of time in which a recording has no rows."""

import numpy as np
import pandas as pd

from commonspace.detection.timing import Pace

_OPENING = 1000  # The first so many rows set a recording's pace, so a pipe finds a file's gaps.


class GapFinder:
    """Takes the times of one recording as they come. Rows are counted from its first."""

    def __init__(self) -> None:
        self._opening = np.empty(0)
        self._pace: Pace | None = None  # known once the opening is complete
        self._n_rows, self._last = 0, np.nan
        self._later: list[tuple[int, float]] = []  # the row after each gap, and the leap in time

    def add(self, seconds: np.ndarray) -> None:
        n_opening = max(0, _OPENING - self._n_rows)
        if n_opening:
            self._opening = np.concatenate([self._opening, seconds[:n_opening]])
        if len(seconds) > n_opening:
            self._pace = self.pace
            leaps = np.diff(seconds, prepend=self._last)[n_opening:]
            self._later += self._gaps_among(leaps, self._n_rows + n_opening)
        self._n_rows, self._last = self._n_rows + len(seconds), seconds[-1]

    @property
    def pace(self) -> Pace:
        return self._pace or Pace.fit(self._opening)

    @property
    def has_times(self) -> bool:
        return self._n_rows > 0

    @property
    def duration(self) -> float:
        """The seconds from the first row to the end of the last row's step."""
        if not self.has_times:
            return 0.0
        return float(abs(self._last - self._opening[0]) + (self.pace.step or 0))

    def _gaps_among(self, leaps: np.ndarray, first_row: int) -> list[tuple[int, float]]:
        rows = np.flatnonzero(leaps > (self.pace.longest_pause or np.inf))
        return list(zip((first_row + rows).tolist(), leaps[rows].tolist(), strict=True))

    def gaps(self) -> pd.DataFrame:
        """The rows on either side of each gap, and the seconds for which rows are missing."""
        found = self._gaps_among(np.diff(self._opening), 1) + self._later
        ends, leaps = np.reshape(found, (-1, 2)).T
        missing = np.round(leaps - (self.pace.step or 0), 6)
        return pd.DataFrame(
            {"start": ends.astype(int) - 1, "end": ends.astype(int), "seconds": missing}
        )
