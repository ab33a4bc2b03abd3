"""All that a stream remembers of one machine's rows."""

from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from commonspace.detection import snapshot
from commonspace.detection.events import Teller
from commonspace.detection.history import History
from commonspace.detection.row_labels import RowLabels
from commonspace.detection.seen import Seen
from commonspace.detection.sources import name_of, unit_of
from commonspace.detection.watch import Watch

if TYPE_CHECKING:
    from commonspace.detection.detector import Detector

_KEPT_INCIDENTS = 200  # in a saved state


class Feed:
    def __init__(self, detector: Detector) -> None:
        self.watch, self.labels = Watch(detector), RowLabels()
        self.seen, self._teller = Seen(), Teller()
        self.source: str | None = None  # the name of the file that the latest rows came from
        self.unit: str | None = None
        self._has_dates = False

    def assess(self, rows: Any, labels: pd.Index) -> pd.DataFrame:
        assessed = self.watch.add(rows)
        self.labels.add(labels, self.watch.positions)
        self.source, self.unit = name_of(rows), unit_of(rows)
        self._has_dates = isinstance(getattr(rows, "index", None), pd.DatetimeIndex)
        return assessed

    def events(self, is_over: bool) -> list[dict[str, Any]]:
        """Describing incidents takes time, so only those that may have news are described."""
        finder = self.watch.finder
        if not (found := [one for one in finder.incidents if self._teller.may_have_news(one)]):
            return []
        return self._teller.events(
            self.watch.incidents(found),
            finder.n_rows - 1,
            self.labels.of,
            self.unit,
            has_dates=self._has_dates,
            is_over=is_over,
        )

    def to_plain(self) -> dict[str, Any]:
        finder = self.watch.finder.without_old(_KEPT_INCIDENTS, self._teller.may_have_news)
        teller = self._teller.only_of(finder.incidents)
        return snapshot.parts_to_plain(self.watch.history, self.seen, teller) | {
            "finder": snapshot.finder_to_plain(finder),
            "labels": self.labels.to_plain(),
            "unit": self.unit,
            "has_dates": self._has_dates,
        }

    @classmethod
    def from_plain(cls, detector: Detector, stored: dict[str, Any], is_updated: bool) -> Self:
        """An updated model has other scales and windows, so its history restarts as after a gap."""
        feed = cls(detector)
        history, feed.seen, feed._teller = snapshot.parts_from(stored)
        feed.watch.history = History() if is_updated else history
        snapshot.restore_finder(feed.watch.finder, stored["finder"])
        feed.watch.first_row, feed.labels = (
            feed.watch.n_rows,
            RowLabels.from_plain(stored["labels"]),
        )
        feed.unit, feed._has_dates = stored["unit"], stored["has_dates"]
        return feed
