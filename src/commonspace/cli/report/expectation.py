"""What a detector expected of a few chosen rows, and how far normal readings lie from that."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from commonspace.detection.detector import Detector
from commonspace.detection.model import RowModel
from commonspace.detection.monitor import Monitor

COVERAGE = 0.99  # the share of normal readings within the expected range
LEAD = 100  # rows, after which a Monitor has forgotten a reading
_NORMAL_ROWS = 2000


def can_expect(detector: Detector) -> bool:
    """Those that were saved by commonspace 0.2 cannot."""
    return isinstance(detector.model_, RowModel)


class Expectation:
    """Its arrays have the columns of the `table`, and NaN in those that are no sensors."""

    def __init__(self, detector: Detector, table: pd.DataFrame) -> None:
        self._detector, self._model, self._table = detector, detector.model_, table

    def at(self, rows: np.ndarray, start: int, suspect: int, faulty: range) -> np.ndarray:
        """The values at the sorted `rows`, of a stretch that begins at `start`.

        The `suspect` column has no say in the `faulty` rows, as in the table of incidents.
        """
        detector, model = self._detector, self._model
        if not isinstance(detector, Monitor):
            return model.expected(self._table.iloc[rows])
        read, levels = rows, detector.series_.levels
        if len(levels.wandering):  # Their course comes from the rows just before.
            recent = rows[:, None] - np.arange(2 * levels.span)
            read = np.union1d(recent, np.arange(faulty.start - LEAD, faulty.start))
            read = read[read >= start]
        is_faulty = (read >= max(faulty.start, start + 1)) & (read < faulty.stop)
        suspects = np.outer(is_faulty, model.layout.sensors == suspect)
        table = model.layout.table(self._table.iloc[read])
        values = detector.series_.expected(model, table, suspects)[np.searchsorted(read, rows)]
        return model.layout.in_columns_of_X(values, model.n_columns)

    @cached_property
    def margins(self) -> np.ndarray:
        """For each column, the distance from expected that `COVERAGE` of training stays within."""
        model, n_sensors = self._model, len(self._model.layout.sensors)
        if isinstance(self._detector, Monitor):
            series = self._detector.series_
            table = series.sample.table[np.argsort(series.sample.positions), :-1]
            expected = series.expected(model, table, np.zeros((len(table), n_sensors), bool))
        else:
            sample = model.sample.take(model.used[:: 1 + len(model.used) // _NORMAL_ROWS])
            table = sample.table
            # With its position, a training row is not its own neighbour.
            queries = replace(model.queries(table), positions=sample.positions)
            scaled = model.terms.expected(queries, np.zeros(queries.values.shape, bool))
            expected = model.scaling.inverse(scaled, queries.modes)
        distances = pd.DataFrame(np.abs(table[:, :n_sensors] - expected))
        margins = distances.quantile(COVERAGE).to_numpy()
        return model.layout.in_columns_of_X(margins[None], model.n_columns)[0]
