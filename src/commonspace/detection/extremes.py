"""The single readings that lie furthest from their expected values, in or outside incidents."""

from dataclasses import dataclass

import numpy as np

from commonspace.detection.incidents.evidence import Evidence
from commonspace.detection.normal import Normal

MOST_KEPT = 20
# The row's score must be below this, too. An expected value is unsure where a related reading is
# missing, or lies outside its range, and only the score allows for that.
_STRANGE = -2.0
_JOINED = 64  # rows. Of a sensor's extreme readings that come this close, only the worst is kept.


@dataclass(frozen=True)
class Extreme:
    row: int
    column: int  # of the model's table
    reading: float
    expected: float
    deviations: float


def _worst_first(extremes: list[Extreme]) -> list[Extreme]:
    return sorted(extremes, key=lambda extreme: (-extreme.deviations, extreme.row))[:MOST_KEPT]


class ExtremeFinder:
    """Takes the rows of one recording as they come, and finds the same in chunks of any size."""

    def __init__(self, normal: Normal) -> None:
        self._normal = normal
        self._closed: list[Extreme] = []
        self._open: dict[int, tuple[Extreme, int]] = {}  # by column: the worst, and the last row

    def add(self, evidence: Evidence, scores: np.ndarray, first_row: int) -> None:
        """Only a row's worst sensor counts, since its fault disturbs what the others expect."""
        strange = np.flatnonzero(scores < _STRANGE)
        readings, expected = evidence.readings[strange], evidence.expected[strange]
        errors = np.abs(readings - expected).clip(max=1e200)
        is_extreme = errors > self._normal.limits
        if not len(rows := np.flatnonzero(is_extreme.any(axis=1))):
            return
        sizes = np.where(is_extreme[rows], errors[rows] / self._normal.deviations, 0)
        columns, sizes = sizes.argmax(axis=1), sizes.max(axis=1)
        positions = first_row + strange[rows]
        for column in np.unique(columns).tolist():
            at = np.flatnonzero(columns == column)
            for group in np.split(at, np.flatnonzero(np.diff(positions[at]) > _JOINED) + 1):
                worst = group[sizes[group].argmax()]
                cell = rows[worst], column
                first, row, last = positions[[group[0], worst, group[-1]]].tolist()
                extreme = Extreme(row, column, readings[cell], expected[cell], sizes[worst])
                self._take(extreme, first, last)
        self._closed = _worst_first(self._closed)

    def _take(self, extreme: Extreme, first: int, last: int) -> None:
        """Take the worst of one sensor's extreme readings between two rows."""
        if extreme.column in self._open:
            earlier, earlier_last = self._open[extreme.column]
            if first - earlier_last > _JOINED:
                self._closed.append(earlier)
            elif earlier.deviations >= extreme.deviations:
                extreme = earlier
        self._open[extreme.column] = extreme, last

    def extremes(self) -> list[Extreme]:
        return _worst_first([*self._closed, *(extreme for extreme, _ in self._open.values())])

    def positions(self) -> set[int]:
        """The rows that `extremes` names, or may come to name."""
        return {one.row for one in self._closed} | {one.row for one, _ in self._open.values()}
