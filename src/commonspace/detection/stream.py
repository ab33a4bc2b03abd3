"""Judging rows as they come."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from typing import TYPE_CHECKING, Any

import pandas as pd
from numpy.typing import ArrayLike

from commonspace.core.estimator import table_for
from commonspace.detection.incidents.finder import REACH
from commonspace.detection.incidents.table import INCIDENT_COLUMNS, ROW_COLUMNS
from commonspace.detection.review import Review
from commonspace.detection.sources import name_of
from commonspace.detection.summary import Summary
from commonspace.detection.watch import Watch

if TYPE_CHECKING:
    from commonspace.detection.detector import Detector

_MOST_PIECES = 200


class RowLabels:
    """The labels of the latest rows, and of the older ones that a review names."""

    def __init__(self) -> None:
        self._pieces: list[pd.Index] = []
        self._first = self._stop = 0  # the positions that the pieces span
        self._older: dict[int, Any] = {}

    def add(self, labels: pd.Index, watch: Watch) -> None:
        self._pieces.append(labels)
        self._stop += len(labels)
        if len(self._pieces) > _MOST_PIECES:
            self._joined()
        if self._stop - self._first > 2 * REACH + 2:
            positions = list(watch.positions())
            self._older = dict(zip(positions, self.at(positions), strict=True))
            self._pieces, self._first = [self._joined()[-REACH - 1 :]], self._stop - REACH - 1

    def _joined(self) -> pd.Index:
        self._pieces = [self._pieces[0].append(self._pieces[1:])]
        return self._pieces[0]

    def at(self, positions: list[int]) -> Iterator[Any]:
        for position in positions:
            is_recent = position >= self._first
            yield self._joined()[position - self._first] if is_recent else self._older[position]


class Stream:
    """Judges rows as they come, as `review` would judge them all at once.

    Parameters
    ----------
    detector : Detector or Monitor
        A fitted one. Its `stream` passes itself.

    Notes
    -----
    The manual's page on time series describes the method.

    Examples
    --------
    >>> import numpy as np
    >>> from commonspace import Monitor
    >>> X = np.random.default_rng(0).normal(size=(200, 4))
    >>> X[190:, 1] = 50
    >>> stream = Monitor().fit(X[:180]).stream()
    >>> [len(stream.assess(rows)) for rows in (X[180:181], X[181:])]
    [1, 19]
    >>> stream.incidents()[["start", "sensor", "ongoing"]]
       start  sensor  ongoing
    0     10       1     True
    >>> stream.review().healthy
    False
    """

    def __init__(self, detector: Detector) -> None:
        self._detector = copy(detector)  # A later fit must not change the model under the history.
        self._watch, self._labels = Watch(self._detector), RowLabels()
        self._name: str | None = None

    def assess(self, rows: ArrayLike, labels: ArrayLike | None = None) -> pd.DataFrame:
        """`assess` for the next rows. Rows that are refused leave the stream as it was.

        Parameters
        ----------
        rows : array-like of shape (n_samples, n_features)
        labels : array-like of shape (n_samples,), default=None
            What `incidents` and `review` call these rows. By default it is the index of a pandas
            frame, and otherwise their positions in the stream.

        Returns
        -------
        pandas.DataFrame of shape (n_samples, 5)
            With the index of a pandas frame, and otherwise positions.
        """
        first, rows = self._watch.n_rows, table_for(self._detector, rows)
        if labels is None:
            is_frame = isinstance(rows, pd.DataFrame)
            labels = rows.index if is_frame else pd.RangeIndex(first, first + len(rows))
        if len(index := pd.Index(labels)) != len(rows):
            raise ValueError(f"There are {len(rows):,} rows, but {len(index):,} labels.")
        assessed = self._watch.add(rows)
        self._labels.add(index, self._watch)
        self._name = name_of(rows)
        return assessed

    def incidents(self, positions: bool = False) -> pd.DataFrame:
        """The incidents in all the rows so far.

        Parameters
        ----------
        positions : bool, default=False
            Whether rows are given by their positions in the stream, and not by their labels.

        Returns
        -------
        pandas.DataFrame of shape (n_incidents, 15)
            As from `Monitor.incidents`.
        """
        found = self._watch.incidents()[INCIDENT_COLUMNS]
        if positions or found.empty:
            return found
        return found.assign(
            **{name: list(self._labels.at(found[name].tolist())) for name in ROW_COLUMNS}
        )

    def review(self) -> Review:
        """The review of all the rows so far. It has no line for each row, since none is kept.

        Returns
        -------
        Review
        """
        summary = Summary.joined([self._watch.summary(self._name)], [0], [None])
        positions = summary.positions()
        labels = pd.Series(list(self._labels.at(positions)), positions)
        return Review(summary, labels, [slice(0, self._watch.n_rows)], details=None)
