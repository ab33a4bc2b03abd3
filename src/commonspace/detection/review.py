"""All that a detector makes of some rows. Every output of the commands only shows one of these."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from commonspace.core.views import Views
from commonspace.detection.incidents.table import INCIDENT_COLUMNS
from commonspace.detection.layout import HasLayout
from commonspace.detection.normal import Normal
from commonspace.detection.sources import Source, unit_of
from commonspace.detection.summary import POSITIONS, Summary, count_empty
from commonspace.detection.watch import Judged, Watch

if TYPE_CHECKING:
    from commonspace.detection.detector import Detector


@dataclass(frozen=True)
class Details:
    """The part of a review that has a line for every row."""

    sources: list[Source]  # each with its table as a frame of the model's columns
    rows: pd.DataFrame
    is_scored: np.ndarray  # whether each row has any measurement
    hindsight: pd.Series
    views: Views
    expected: pd.DataFrame | None  # It and `normal` are None for a model of commonspace 0.2.
    normal: Normal | None  # of the columns of `expected`


@dataclass(frozen=True, eq=False, repr=False)
class Review:
    """What `review` of a `Detector`, a `Monitor` or a `Stream` returns.

    It unpacks as `rows, incidents`, and prints as `commonspace score` does. A stream keeps no rows,
    so its review lacks `rows`, `hindsight`, `expected` and `to_html`.

    Parameters
    ----------
    summary : Summary
        The findings, by the rows' positions. Only `review` makes these four.
    labels : pandas.Series or None
        What the attributes call the row at each position. None keeps the positions.
    spans : list of slice
        The positions of each recording's rows.
    details : Details or None
        What was found in every row.

    Attributes
    ----------
    healthy : bool
        Whether there is no incident, no extreme reading, and no clear excess of alarms.
    incidents : pandas.DataFrame of shape (n_incidents, 15)
        As from `incidents`.
    rows : pandas.DataFrame of shape (n_samples, 5)
        As from `assess`.
    hindsight : pandas.Series of shape (n_samples,)
        Higher is more normal, as with the rows' `score`. A `Monitor`'s may use later rows, and so
        places a fault better. It ranks the rows, and is no probability.
    expected : pandas.DataFrame of shape (n_samples, n_sensors)
        As from `expected`.
    gaps : pandas.DataFrame of shape (n_gaps, 4)
        The last row before each leap in time as `start`, the first after it as `end`, the `seconds`
        that are missing, and the `recording`.
    extremes : pandas.DataFrame of shape (n_extremes, 6)
        Up to 20 single readings that lie very far from their expected values, worst first: the
        `row`, `sensor`, `reading`, `expected`, the `deviations` between them, and the `recording`.
    units : pandas.DataFrame of shape (n_units, 5) or None
        A fleet's units, worst first: the `unit`, its number of `incidents`, their highest
        `severity`, its `rows`, and the `alarm_share` among them.

    Examples
    --------
    >>> import numpy as np
    >>> from commonspace import Monitor
    >>> X = np.random.default_rng(0).normal(size=(1000, 4))
    >>> X[900:920, 2] += 30
    >>> review = Monitor().fit(X[:700]).review(X[700:])
    >>> review.healthy
    False
    >>> review.incidents[["start", "end", "sensor"]]
       start  end  sensor
    0    200  219       2
    >>> review.to_html("today.html")
    """

    summary: Summary
    labels: pd.Series | None
    spans: list[slice]
    details: Details | None

    @property
    def healthy(self) -> bool:
        summary = self.summary
        return (
            summary.incidents.empty and summary.extremes.empty and not summary.has_too_many_alarms
        )

    @cached_property
    def incidents(self) -> pd.DataFrame:
        return self._labelled("incidents")[INCIDENT_COLUMNS]

    @cached_property
    def gaps(self) -> pd.DataFrame:
        return self._labelled("gaps")

    @cached_property
    def extremes(self) -> pd.DataFrame:
        return self._labelled("extremes")

    @property
    def units(self) -> pd.DataFrame | None:
        return self.summary.units

    @property
    def rows(self) -> pd.DataFrame:
        return self._kept().rows

    @property
    def hindsight(self) -> pd.Series:
        return self._kept().hindsight

    @property
    def expected(self) -> pd.DataFrame | None:
        return self._kept().expected

    def _kept(self) -> Details:
        if self.details is None:
            raise ValueError("A stream keeps no rows. Pass them all to the model's own `review`.")
        return self.details

    def _labelled(self, kind: str) -> pd.DataFrame:
        table, labels = getattr(self.summary, kind), self.labels
        if labels is None:
            return table.copy()
        return table.assign(**{name: labels.loc[table[name]].array for name in POSITIONS[kind]})

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write the report, as one page that works offline.

        Parameters
        ----------
        path : str or path-like
            A file that exists is replaced.
        """
        self._kept()
        _report("page").write_report(self, path)

    def __str__(self) -> str:
        return "\n".join(_report("text").lines(self))

    def __repr__(self) -> str:
        return (
            f"<Review of {self.summary.counts.rows:,} rows: {_report('sentences').headline(self)}>"
        )

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return iter((self.rows, self.incidents))

    def __getitem__(self, position: int) -> pd.DataFrame:
        return (self.rows, self.incidents)[position]


def _report(module: str) -> Any:
    """The report builds on this package, and nothing that fits or scores needs it."""
    return import_module(f"commonspace.incident_report.{module}")


def review_of(detector: Detector, sources: Sequence[Source], positions: bool) -> Review:
    """Judge each recording by itself. Its table is one that `table_for` has made."""
    model, names = detector.model_, detector._column_names(sources[0].table)
    cuts = list(accumulate((len(source.table) for source in sources), initial=0))
    spans = [slice(start, stop) for start, stop in pairwise(cuts)]
    sensors = names[model.layout.sensors] if isinstance(model, HasLayout) else names[:0]
    expected = np.empty((cuts[-1], len(sensors)))
    parts = [
        _one_recording(detector, source, expected[rows])
        for source, rows in zip(sources, spans, strict=True)
    ]
    summaries, assessed, hindsight = zip(*parts, strict=True)

    has_index = isinstance(sources[0].table, pd.DataFrame)
    rows = pd.concat(assessed, ignore_index=not has_index)
    framed = [
        replace(source, table=_framed(source.table, rows.index[span], names))
        for source, span in zip(sources, spans, strict=True)
    ]
    details = Details(
        framed,
        rows,
        np.concatenate([count_empty(source.table, detector.views_)[1] for source in sources]),
        pd.Series(np.concatenate(hindsight), rows.index, name="hindsight"),
        detector.views_,
        pd.DataFrame(expected, rows.index, sensors, copy=False) if len(sensors) else None,
        model.normal if isinstance(model, HasLayout) else None,
    )
    labels = pd.Series(rows.index.to_flat_index()) if has_index and not positions else None
    recordings = [source.label for source in sources]
    units = [unit_of(source.table) for source in sources]
    return Review(Summary.joined(summaries, cuts[:-1], recordings, units), labels, spans, details)


def _framed(table: Any, index: pd.Index, names: pd.Index) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table.copy(deep=False)  # It does not change if the original does.
    return pd.DataFrame(table, index, names, copy=False)


def _one_recording(
    detector: Detector, source: Source, expected: np.ndarray
) -> tuple[Summary, pd.DataFrame, np.ndarray]:
    """Its summary, its rows and their hindsight. The `expected` values are filled in."""
    watch, hindsight = Watch(detector), detector._hindsight()

    def keep(judged: Judged, rows: slice) -> None:
        expected[rows] = judged.evidence.expected
        if hindsight and judged.windows:
            hindsight.add(judged.windows)

    assessed = watch.add(source.table, keep)
    scores = hindsight.scores() if hindsight else assessed["score"].to_numpy()
    return watch.summary(source.name, source.notes), assessed, scores
