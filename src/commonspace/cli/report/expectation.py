"""What a detector expected of a few chosen rows, and how far normal readings lie from that."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from commonspace.detection.detector import Detector
from commonspace.detection.history import History
from commonspace.detection.layout import HasLayout
from commonspace.detection.monitor import Monitor
from commonspace.detection.rows.memory import Queries
from commonspace.detection.series.model import in_order

COVERAGE = 0.99  # the share of normal readings within the expected range
_NORMAL_ROWS = 1000


def can_expect(detector: Detector) -> bool:
    """Those that were saved by commonspace 0.2 cannot."""
    return isinstance(detector.model_, HasLayout)


class Expectation:
    """Columns are positions in the `table`."""

    def __init__(
        self, detector: Detector, table: pd.DataFrame, expected: pd.DataFrame | None
    ) -> None:
        """`expected` is that of a `Monitor`'s review."""
        self._detector, self._model, self._table = detector, detector.model_, table
        self._expected = expected
        self._margins: dict[int, float] = {}

    def at(self, rows: np.ndarray, columns: list[int], faulty: range) -> np.ndarray:
        """The `columns` at the `rows`. Categories get NaN.

        For a `Detector`, the first column has no say in the `faulty` rows.
        """
        model = self._model
        if self._expected is not None:
            values = self._expected.iloc[rows].to_numpy()
        else:
            is_faulty = (rows >= faulty.start) & (rows < faulty.stop)
            suspects = np.outer(is_faulty, model.layout.sensors == columns[0])
            queries = model.queries(model.layout.table(self._table.iloc[rows], empty_rows=True))
            values = np.full(suspects.shape, np.nan)
            for sensor in np.flatnonzero(np.isin(model.layout.sensors, columns)).tolist():
                values[:, sensor] = self._expected_from_others(queries, suspects, sensor)
        return model.layout.in_columns_of_X(values, model.n_columns)[:, columns]

    def _expected_from_others(
        self, queries: Queries, suspects: np.ndarray, sensor: int
    ) -> np.ndarray:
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
        model = self._detector.model_
        table, elapsed = in_order(model.sample)
        findings = model.examine(table, elapsed, History(), expect=True)
        expected = np.vstack([found.expected for found in findings])
        return np.asarray(table[:, : expected.shape[1]] - expected)

    def _errors_in_rows(self, sensor: int) -> np.ndarray:
        model = self._model
        sample = model.sample.take(model.used[:: 1 + len(model.used) // _NORMAL_ROWS])
        # With its position, a training row is not its own neighbour.
        queries = replace(model.queries(sample.table), positions=sample.positions)
        suspects = np.zeros(queries.values.shape, bool)
        return sample.table[:, sensor] - self._expected_from_others(queries, suspects, sensor)
