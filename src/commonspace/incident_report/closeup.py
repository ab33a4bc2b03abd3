"""The readings around an incident, of its sensor and of the others that are off."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from commonspace.incident_report.axis import Axis
from commonspace.incident_report.readings import Readings

_MOST_SENSORS = 4
_LEAST_CONTEXT = 60  # rows on each side
_MOST_POINTS, _POINTS_IN_ALL = 1000, 10_000  # in one close-up, and in those of a page

Numbers = list[float | None]


@dataclass(frozen=True)
class Curve:
    """One column at each point of a close-up. Categories are text, and have nothing else."""

    sensor: str
    readings: list[Any]
    # The lowest and the highest reading up to the next point, if rows are skipped.
    extremes: list[Numbers] | None = None
    normal: tuple[float, float] | None = None  # the range in training
    expected: Numbers | None = None
    margin: float | None = None
    nearest: Numbers | None = None  # the most similar training stretch, beside a pattern


@dataclass(frozen=True)
class Closeup:
    places: list[float]
    span: tuple[float, float]  # of the incident
    rows_per_point: int  # at most
    curves: list[Curve]  # the most to blame first


class Closeups:
    def __init__(self, readings: Readings, axis: Axis, count: int) -> None:
        """The more of them that a page is to have, the fewer points each gets."""
        self._readings, self._axis = readings, axis
        self._n_points = min(_MOST_POINTS, _POINTS_IN_ALL // max(count, 1))
        self._breaks = np.union1d(readings.gaps, [*readings.starts, readings.n_rows])

    def _stretch(self, row: int) -> range:
        """The rows around one that no gap and no new recording parts from it."""
        after = np.searchsorted(self._breaks, row, side="right")
        return range(self._breaks[after - 1], self._breaks[after])

    def of(self, incident: Any) -> Closeup:
        faulty = range(incident.start, incident.end + 1)
        context = max(_LEAST_CONTEXT, len(faulty) // 2)
        start = max(self._stretch(incident.start).start, faulty.start - context)
        stop = min(self._stretch(incident.end).stop, faulty.stop + context)
        stride = math.ceil((stop - start) / self._n_points)
        # No point mixes rows of the incident with others.
        points = np.union1d(np.arange(start, stop, stride), [faulty.start, faulty.stop, stop - 1])
        points = points[points < stop]
        curves = [self._curve(column, points) for column in self._columns(incident)[:_MOST_SENSORS]]
        if incident.kind == "pattern":
            curves[0] = replace(curves[0], nearest=self._nearest(incident.sensor, faulty, points))
        places = self._axis.places
        span = float(places[incident.start]), float(places[incident.end])
        return Closeup(places[points].tolist(), span, stride, curves)

    def _columns(self, incident: Any) -> list[Any]:
        """A model of commonspace 0.2 names only a view, so its first columns are shown."""
        if not pd.isna(incident.sensor):
            return [incident.sensor, *incident.others]
        details = self._readings.details
        positions = details.views.columns[list(details.views.names).index(incident.view)]
        return list(details.sources[0].table.columns[positions])

    def _curve(self, column: Any, points: np.ndarray) -> Curve:
        readings, start, stop = self._readings, points[0], points[-1] + 1
        if readings.is_category(column):
            cells = readings.cells(column, start, stop).iloc[points - start]
            return Curve(str(column), readings.texts(cells))
        values, extremes = readings.numbers(column, start, stop), None
        if len(points) < len(values):
            extremes = [_listed(end.reduceat(values, points - start)) for end in (np.fmin, np.fmax)]
        shown = _listed(values[points - start])
        curve = Curve(str(column), shown, extremes, readings.training_range(column))
        expected, normal = readings.details.expected, readings.details.normal
        if expected is None or normal is None:
            return curve
        margin = _listed(normal.margins[expected.columns == column])[0]
        return replace(curve, expected=_listed(expected[column].to_numpy()[points]), margin=margin)

    def _nearest(self, column: Any, faulty: range, points: np.ndarray) -> Numbers | None:
        normal, sensor = self._readings.details.normal, self._readings.sensor_number(column)
        if normal is None or sensor is None:
            return None
        values = self._readings.numbers(column, faulty.start, faulty.stop)
        if (stretch := normal.nearest_stretch(sensor, values)) is None:
            return None
        return _listed(pd.Series(stretch).reindex(points - faulty.start).to_numpy())


def _listed(values: np.ndarray) -> Numbers:
    """Short numbers for JSON, which has no NaN."""
    known = np.isfinite(values).tolist()
    return [float(f"{v:.9g}") if k else None for v, k in zip(values.tolist(), known, strict=True)]
