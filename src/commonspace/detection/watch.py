"""The one pass over a recording, which serves files and streams alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from commonspace.detection.extremes import ExtremeFinder
from commonspace.detection.gaps import GapFinder
from commonspace.detection.history import History
from commonspace.detection.incidents.episodes import Incident
from commonspace.detection.incidents.evidence import Evidence
from commonspace.detection.incidents.table import incident_table
from commonspace.detection.layout import HasLayout
from commonspace.detection.summary import Counts, Summary, count_empty
from commonspace.detection.timing import seconds_of

if TYPE_CHECKING:
    from commonspace.detection.detector import Detector
    from commonspace.detection.series.model import Findings

_OTHER_RATE = 2  # times as fast or as slow as in training


@dataclass(frozen=True)
class Judged:
    """What a model makes of some consecutive rows. A row that it cannot judge has NaN and -1."""

    scores: np.ndarray
    views: np.ndarray  # the number of the view that is most to blame
    columns: np.ndarray  # the position in `X` of that view's worst column
    evidence: Evidence
    windows: Findings | None = None  # a Monitor's, from which the hindsight is made


class Watch:
    """Scores each row once, and keeps only what a `Summary` needs."""

    def __init__(self, detector: Detector) -> None:
        self._detector, self.history, self.finder = detector, History(), detector._finder()
        self._names = detector._column_names(None)
        self._counts, self._gaps = Counts(), GapFinder()
        self._unfamiliar: Counter[Any] = Counter()  # each input's rows outside its training range
        self._lacks_dates = False
        self.first_row = 0  # A watch that goes on from a saved state tells of the rows from here.
        model = detector.model_
        self._model = model if isinstance(model, HasLayout) else None  # unless it is from 0.2
        self._extremes = ExtremeFinder(self._model.normal) if self._model else None

    @property
    def n_rows(self) -> int:
        return self.finder.n_rows

    def add(self, X: Any, keep: Callable[[Judged, slice], None] | None = None) -> pd.DataFrame:
        """`assess` for the next rows. `keep` is shown each chunk of them, and its positions.

        Rows that are refused leave everything as it was.
        """
        detector, seconds = self._detector, seconds_of(X)
        threshold, blamed = detector.offset_, []
        for judged in detector._follow(X, self.history):
            first, evidence = self.n_rows, judged.evidence
            self.finder.add(evidence)
            if self._extremes:
                self._extremes.add(evidence, judged.scores, first)
            if judged.windows and judged.windows.is_unfamiliar.any():
                sensors = detector.model_.layout.sensors[judged.windows.is_unfamiliar.nonzero()[0]]
                self._unfamiliar += _counted(sensors, detector._column_names(X))
            if keep:
                keep(judged, slice(first, self.n_rows))
            blamed.append((judged.scores, judged.views, judged.columns))
        scores, views, columns = map(np.concatenate, zip(*blamed, strict=True))
        self._names = detector._column_names(X)
        self._lacks_dates |= not isinstance(getattr(X, "index", None), pd.DatetimeIndex)
        if seconds is not None:
            self._gaps.add(seconds)
        n_empty, is_scored = count_empty(X, detector.views_)
        is_alarm = is_scored & (scores < threshold)
        self._counts += Counts(
            len(scores),
            int(is_scored.sum()),
            int(n_empty.sum()),
            int(is_alarm.sum()),
            _counted(views[is_alarm], detector.views_.names),
            _counted(columns[is_alarm], self._names),
        )
        return detector._assessment(X, scores, views, columns)

    def positions(self) -> set[int]:
        """The rows so far that a summary names, or may come to name."""
        named = self.finder.positions() | set(self._gap_table()[["start", "end"]].to_numpy().flat)
        return named | self._extremes.positions() if self._extremes else named

    def _gap_table(self) -> pd.DataFrame:
        gaps = self._gaps.gaps()
        return gaps.assign(**gaps[["start", "end"]] + self.first_row) if self.first_row else gaps

    def incidents(self, among: list[Incident] | None = None) -> pd.DataFrame:
        found, views = self.finder.descriptions(among), self._detector.views_
        if self._model is None:
            firsts = [int(columns[0]) for columns in views.columns]
            return incident_table(found, views, firsts, [None] * len(firsts), None)
        positions = self._model.layout.columns.tolist()
        return incident_table(found, views, positions, self._names[positions], self._model.normal)

    def _extreme_table(self) -> pd.DataFrame:
        lines = []
        if self._model and self._extremes:
            names = self._names[self._model.layout.columns]
            lines = [vars(one) | {"sensor": names[one.column]} for one in self._extremes.extremes()]
        numbers = {"row": int, "reading": float, "expected": float, "deviations": float}
        table = pd.DataFrame(lines, columns=["row", "sensor", "reading", "expected", "deviations"])
        return table.astype(numbers)

    def _pace_notes(self, name: str | None) -> Iterator[str]:
        """A `Monitor` knows how rows follow each other only at the rate that it was fitted on."""
        known, step = self._detector._training_step(), self._gaps.pace.step
        subject = name or "The recording"
        if known and self._counts.rows and not self._gaps.has_times:
            yield f"{subject} has no times, so its rows are judged in the order that they have."
        elif known and step and not 1 / _OTHER_RATE < step / known < _OTHER_RATE:
            yield (
                f"{subject} has a row every {step:g} s, but the model was fitted on one every "
                f"{known:g} s. Its scores do not hold at another rate."
            )

    def _unfamiliar_notes(self, name: str | None) -> Iterator[str]:
        conditions = getattr(self._model, "conditions", None)
        if conditions and conditions.profiles and self._lacks_dates:
            yield (
                f"{name or 'The recording'} has no dates, so the sensors that follow the calendar "
                "were checked only for gross faults."
            )
        for column, n_rows in self._unfamiliar.items():
            yield (
                f"Unfamiliar conditions{f' in {name}' if name else ''}: the input {column} is "
                f"outside its training range, or missing, in {n_rows:,} row(s). The sensors that "
                "it explains were checked only for gross faults there."
            )

    def summary(
        self, name: str | None, notes: Sequence[str] = (), *, only_current: bool = False
    ) -> Summary:
        """Of the rows so far. `name` and `notes` are as in `Source`.

        `only_current` leaves out the incidents that had ended before the `first_row`.
        """
        incidents = self.incidents()
        if only_current:
            is_told_of = (incidents["end"] >= self.first_row) | (
                incidents["raised"] >= self.first_row
            )
            incidents = incidents[is_told_of | incidents["ongoing"]]
        return Summary(
            incidents,
            self._gap_table(),
            self._extreme_table(),
            self._counts,
            self._gaps.duration,
            [*notes, *self._pace_notes(name), *self._unfamiliar_notes(name)],
            self._detector.false_alarm_rate,
            self._detector._burst(),
        )


def _counted(positions: np.ndarray, names: Any) -> Counter[Any]:
    found, counts = np.unique(positions[positions >= 0], return_counts=True)
    return Counter({names[at]: n for at, n in zip(found.tolist(), counts.tolist(), strict=True)})
