"""The readings around an incident, of its sensor and of the next ones to blame."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from commonspace.cli.report.axis import Axis
from commonspace.cli.report.expectation import Expectation, can_expect
from commonspace.cli.report.wording import text_of
from commonspace.cli.scored import Scored
from commonspace.detection.monitor import Monitor

_SENSORS = 4
_LEAST_CONTEXT = 60  # rows on each side
_MOST_POINTS, _POINTS_IN_ALL = 1000, 10_000  # in one close-up, and in those of a page
_LONGEST_CATEGORY = 40  # characters


@dataclass(frozen=True)
class Curve:
    """One sensor at each point of a close-up. Categories are text, and have no range."""

    sensor: str
    readings: list[Any]
    # The lowest and the highest reading up to the next point, if rows are skipped.
    extremes: list[list[float | None]] | None = None
    expected: list[float | None] | None = None
    margin: float | None = None


@dataclass(frozen=True)
class Closeup:
    places: list[float]
    span: tuple[float, float]  # of the incident
    rows_per_point: int  # at most
    curves: list[Curve]  # the most to blame first


class Closeups:
    def __init__(self, scored: Scored, axis: Axis, count: int) -> None:
        """The more of them that a page is to have, the fewer points each gets."""
        self._scored, self._axis = scored, axis
        self._n_points = min(_MOST_POINTS, _POINTS_IN_ALL // max(count, 1))
        self._breaks = np.union1d(axis.gaps, [0, *scored.starts, len(scored.table)])
        self._expectation = Expectation(scored.detector, scored.table, scored.expected)

    def _stretch(self, row: int) -> range:
        """The rows around one that no gap and no new recording parts from it."""
        after = np.searchsorted(self._breaks, row, side="right")
        return range(self._breaks[after - 1], self._breaks[after])

    def expected_in(self, row: int, column: int) -> float:
        return float(self._expectation.at(np.array([row]), [column], range(row, row + 1))[0, 0])

    def of(self, incident: Any) -> Closeup:
        table, places = self._scored.table, self._axis.places
        faulty = range(incident.first, incident.last + 1)
        start, context = self._stretch(incident.first).start, max(_LEAST_CONTEXT, len(faulty) // 2)
        low = max(start, faulty.start - context)
        high = min(self._stretch(incident.last).stop, faulty.stop + context)
        stride = math.ceil((high - low) / self._n_points)
        # No point mixes rows of the incident with others.
        points = np.union1d(np.arange(low, high, stride), [faulty.start, faulty.stop, high - 1])
        points = points[points < high]

        columns = self._most_blamed(incident, start)
        expected: list[np.ndarray | None] = [None] * len(columns)
        if can_expect(self._scored.detector):
            expected = list(self._expectation.at(points, columns, faulty).T)
        curves = [
            self._curve(table.iloc[low:high, column], points - low, column, values)
            for column, values in zip(columns, expected, strict=True)
        ]
        span = float(places[incident.first]), float(places[incident.last])
        return Closeup(places[points].tolist(), span, stride, curves)

    def _most_blamed(self, incident: Any, start: int) -> list[int]:
        """The incident's column, and the next by their blame in its first rows."""
        detector, table = self._scored.detector, self._scored.table
        if not can_expect(detector):
            return self._furthest_in_view(incident)
        lead = min(_LEAST_CONTEXT, incident.first - start)
        stop = min(incident.last + 1, incident.first + self._n_points // 2)
        window = table.iloc[incident.first - lead : stop]
        is_own = np.arange(len(window)) >= lead
        if not isinstance(detector, Monitor):  # It needs no lead, and refuses empty rows.
            used = np.concatenate(detector.views_.columns)
            window = window[is_own & window.iloc[:, used].notna().any(axis=1).to_numpy()]
            is_own = np.ones(len(window), bool)
        blame = detector.explain(window, by="column")
        means = blame[is_own].mean()
        names = means[means > 0].sort_values(ascending=False, kind="stable").index.tolist()
        if incident.sensor in table.columns:
            names.insert(0, incident.sensor)
        names = list(dict.fromkeys(names or blame.columns))[:_SENSORS]
        return table.columns.get_indexer(names).tolist()

    def _furthest_in_view(self, incident: Any) -> list[int]:
        """The columns of the incident's view that lie furthest from the file's usual readings."""
        views, table = self._scored.detector.views_, self._scored.table
        columns = views.columns[list(map(str, views.names)).index(str(incident.view))]
        usual = table.iloc[:: 1 + len(table) // _POINTS_IN_ALL, columns]
        during = table.iloc[incident.first : incident.last + 1, columns]
        distances = (during.mean() - usual.median()).abs() / usual.std()
        return columns[np.argsort(-distances.to_numpy())[:_SENSORS]].tolist()

    def _curve(
        self, cells: pd.Series, points: np.ndarray, column: int, expected: np.ndarray | None
    ) -> Curve:
        name = str(cells.name)
        if column in self._scored.detector.model_.categories:
            texts = [text_of(cell)[:_LONGEST_CATEGORY] or None for cell in cells.iloc[points]]
            return Curve(name, texts)
        values = cells.to_numpy(float, na_value=np.nan)
        readings, extremes = _listed(values[points]), None
        if len(points) < len(values):
            extremes = [_listed(end.reduceat(values, points)) for end in (np.fmin, np.fmax)]
        if expected is None:
            return Curve(name, readings, extremes)
        (margin,) = _listed(np.array([self._expectation.margin(column)]))
        return Curve(name, readings, extremes, _listed(expected), margin)


def _listed(values: np.ndarray) -> list[float | None]:
    """Short numbers for JSON, which has no NaN."""
    known = np.isfinite(values).tolist()
    return [float(f"{v:.9g}") if k else None for v, k in zip(values.tolist(), known, strict=True)]
