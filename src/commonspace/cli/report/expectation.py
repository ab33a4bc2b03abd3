"""What a detector expected of a few chosen rows, and how far normal readings lie from that."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from commonspace.detection.detector import Detector
from commonspace.detection.memory import Queries
from commonspace.detection.model import RowModel
from commonspace.detection.monitor import Monitor
from commonspace.detection.series.incidents import MEMORY

COVERAGE = 0.99  # the share of normal readings within the expected range
_NORMAL_ROWS = 1000


def can_expect(detector: Detector) -> bool:
    """Those that were saved by commonspace 0.2 cannot."""
    return isinstance(detector.model_, RowModel)


class Expectation:
    """Columns are positions in the `table`."""

    def __init__(self, detector: Detector, table: pd.DataFrame) -> None:
        self._detector, self._model, self._table = detector, detector.model_, table
        self._margins: dict[int, float] = {}

    def at(self, rows: np.ndarray, start: int, columns: list[int], faulty: range) -> np.ndarray:
        """The `columns` at the sorted `rows`, of a stretch that begins at `start`.

        The first column has no say in the `faulty` rows, as in the table of incidents. Categories
        get NaN.
        """
        detector, model, read = self._detector, self._model, rows
        if isinstance(detector, Monitor) and len(detector.series_.levels.wandering):
            # A wandering sensor's course comes from the rows just before.
            recent = rows[:, None] - np.arange(2 * detector.series_.levels.span)
            read = np.union1d(recent, np.arange(faulty.start - MEMORY, faulty.start))
            read = read[read >= start]
        is_faulty = (read >= max(faulty.start, start + 1)) & (read < faulty.stop)
        suspects = np.outer(is_faulty, model.layout.sensors == columns[0])
        table = model.layout.table(self._table.iloc[read], empty_rows=True)
        if isinstance(detector, Monitor):
            values = detector.series_.expected(model, table, suspects)[np.searchsorted(read, rows)]
        else:
            values, queries = np.full(suspects.shape, np.nan), model.queries(table)
            for sensor in np.flatnonzero(np.isin(model.layout.sensors, columns)).tolist():
                values[:, sensor] = self._without_own_say(queries, suspects, sensor)
        return model.layout.in_columns_of_X(values, model.n_columns)[:, columns]

    def _without_own_say(self, queries: Queries, suspects: np.ndarray, sensor: int) -> np.ndarray:
        """A reading that chose its own neighbours would be expected, whatever it was."""
        suspects = suspects | (np.arange(suspects.shape[1]) == sensor)
        scaled = self._model.terms.expected(queries, suspects)
        return self._model.scaling.inverse(scaled, queries.modes)[:, sensor]

    def margin(self, column: int) -> float:
        """The distance from expected within which `COVERAGE` of its training readings lie."""
        if column not in self._margins:
            sensor = self._model.layout.sensors.tolist().index(column)
            if isinstance(self._detector, Monitor):
                errors = self._errors_in_series[:, sensor]
            else:
                errors = self._errors_in_rows(sensor)
            self._margins[column] = pd.Series(np.abs(errors)).quantile(COVERAGE)
        return self._margins[column]

    @cached_property
    def _errors_in_series(self) -> np.ndarray:
        assert isinstance(self._detector, Monitor)
        series = self._detector.series_
        table = series.sample.table[np.argsort(series.sample.positions), :-1]
        readings = table[:, : len(self._model.layout.sensors)]
        return readings - series.expected(self._model, table, np.zeros(readings.shape, bool))

    def _errors_in_rows(self, sensor: int) -> np.ndarray:
        model = self._model
        sample = model.sample.take(model.used[:: 1 + len(model.used) // _NORMAL_ROWS])
        # With its position, a training row is not its own neighbour.
        queries = replace(model.queries(sample.table), positions=sample.positions)
        suspects = np.zeros(queries.values.shape, bool)
        return sample.table[:, sensor] - self._without_own_say(queries, suspects, sensor)
