"""Judging rows as they come."""

from __future__ import annotations

from copy import copy
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from numpy.typing import ArrayLike

from commonspace.core.errors import InputError
from commonspace.core.estimator import table_for
from commonspace.detection.events import event_table
from commonspace.detection.feed import Feed
from commonspace.detection.incidents.table import INCIDENT_COLUMNS
from commonspace.detection.review import Review
from commonspace.detection.sources import unit_of
from commonspace.detection.summary import Summary

if TYPE_CHECKING:
    from commonspace.detection.detector import Detector


class Stream:
    """Judges rows as they come, as `review` would judge them all at once.

    Parameters
    ----------
    detector : Detector or Monitor
        A fitted one. Its `stream` passes itself.

    Notes
    -----
    Rows whose frame has `attrs["unit"]` get a history of that unit's own. `save` and `load` take a
    stream, with its model. The manual's page on live monitoring has more.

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
    >>> stream.events()[["event", "at", "sensor"]]
        event  at sensor
    0  raised  10      1
    """

    def __init__(self, detector: Detector) -> None:
        self._detector = copy(detector)  # A later fit must not change the model under the history.
        self._feeds: dict[str | None, Feed] = {}  # by unit
        self._untold: dict[Feed, None] = {}  # those that have had rows since the last `events`

    def _feed(self, unit: str | None) -> Feed:
        if unit not in self._feeds:
            self._feeds[unit] = Feed(self._detector)
        return self._feeds[unit]

    def _feeds_with_rows(self) -> list[Feed]:
        return [feed for feed in self._feeds.values() if feed.watch.n_rows]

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
        feed = self._feed(unit_of(rows))
        first, rows = feed.watch.n_rows, table_for(self._detector, rows)
        if labels is None:
            is_frame = isinstance(rows, pd.DataFrame)
            labels = rows.index if is_frame else pd.RangeIndex(first, first + len(rows))
        if len(index := pd.Index(labels)) != len(rows):
            raise ValueError(f"There are {len(rows):,} rows, but {len(index):,} labels.")
        assessed = feed.assess(rows, index)
        self._untold[feed] = None
        return assessed

    def events(self, last: bool = False) -> pd.DataFrame:
        """What was raised, has got clearly worse or has ended since the last call.

        Parameters
        ----------
        last : bool, default=False
            Whether no rows will follow, so that an incident which has stopped has ended.

        Returns
        -------
        pandas.DataFrame of shape (n_events, 14)
            The `event` is "raised", "worsened" or "ended". It has the `id` of its incident, the row
            `at` which it happened, the `unit`, and the main columns of `incidents`.
        """
        feeds, self._untold = self._feeds_with_rows() if last else self._untold, {}
        return event_table([event for feed in feeds for event in feed.events(is_over=last)])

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
        review = self.review()
        return review.summary.incidents[INCIDENT_COLUMNS] if positions else review.incidents

    def review(self) -> Review:
        """The review of all the rows so far. It has no line for each row, since none is kept.

        After `load`, it has the earlier incidents, but counts rows, gaps and extremes anew.

        Returns
        -------
        Review
        """
        return self._review(only_current=False)

    def _review(self, only_current: bool) -> Review:
        feeds = self._feeds_with_rows() or [Feed(self._detector)]
        cuts = list(accumulate((feed.watch.n_rows for feed in feeds), initial=0))
        parts = [feed.watch.summary(feed.source, only_current=only_current) for feed in feeds]
        labels: dict[int, Any] = {}
        for feed, part, first in zip(feeds, parts, cuts[:-1], strict=True):
            labels |= {first + position: feed.labels.of(position) for position in part.positions()}
        units = [feed.unit for feed in feeds]
        summary = Summary.joined(parts, cuts[:-1], units, units)
        spans = [slice(start, stop) for start, stop in pairwise(cuts)]
        return Review(summary, pd.Series(list(labels.values()), list(labels)), spans, details=None)

    def _memory(self) -> dict[str, Any]:
        """All that is needed to go on, besides the model, as plain data."""
        lineage, digest = self._detector._identity()
        feeds = [feed.to_plain() for feed in self._feeds_with_rows()]
        return {"lineage": lineage, "digest": digest, "feeds": feeds}

    @classmethod
    def _resumed(cls, detector: Detector, memory: dict[str, Any]) -> Self:
        stream, (lineage, digest) = cls(detector), detector._identity()
        if memory["lineage"] != lineage:
            raise InputError("It belongs to another model. Delete it, or name another file.")
        for stored in memory["feeds"]:
            feed = Feed.from_plain(stream._detector, stored, is_updated=memory["digest"] != digest)
            stream._feeds[feed.unit], stream._untold[feed] = feed, None
        return stream
