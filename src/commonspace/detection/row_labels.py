"""What a stream's rows are called, in a memory that does not grow with their number."""

from collections.abc import Callable
from typing import Any, Self

import pandas as pd

from commonspace.detection.incidents.finder import REACH
from commonspace.detection.snapshot import labels_from, labels_to_plain

_MOST_PIECES = 200


class RowLabels:
    """The labels of the latest rows, and of the older ones that a review names."""

    def __init__(self) -> None:
        self._pieces: list[pd.Index] = []
        self._first = self._stop = 0  # the positions that the pieces span
        self._older: dict[int, Any] = {}

    def add(self, labels: pd.Index, named: Callable[[], set[int]]) -> None:
        """`named` gives the positions whose labels are needed however old they get."""
        self._pieces.append(labels)
        self._stop += len(labels)
        if len(self._pieces) > _MOST_PIECES:
            self._joined()
        if self._stop - self._first > 2 * REACH + 2:
            self._older = {position: self.of(position) for position in named()}
            self._pieces, self._first = [self._joined()[-REACH - 1 :]], self._stop - REACH - 1

    def _joined(self) -> pd.Index:
        if len(self._pieces) > 1:
            self._pieces = [self._pieces[0].append(self._pieces[1:])]
        return self._pieces[0]

    def of(self, position: int) -> Any:
        is_recent = position >= self._first
        return self._joined()[position - self._first] if is_recent else self._older[position]

    def to_plain(self) -> dict[str, Any]:
        return {
            "first": self._first,
            "recent": labels_to_plain(self._joined()),
            "older_positions": list(self._older),
            "older": labels_to_plain(pd.Index(list(self._older.values()))),
        }

    @classmethod
    def from_plain(cls, stored: dict[str, Any]) -> Self:
        labels, recent = cls(), labels_from(stored["recent"])
        labels._pieces, labels._first = [recent], stored["first"]
        labels._stop = stored["first"] + len(recent)
        older = labels_from(stored["older"])
        labels._older = dict(zip(stored["older_positions"], older, strict=True))
        return labels
