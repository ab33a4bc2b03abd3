"""The detector for rows in time order."""

from copy import copy
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from commonspace.core.stored import Key
from commonspace.core.views import as_table
from commonspace.detection.detector import Detector
from commonspace.detection.sample import Sample
from commonspace.detection.series.history import (
    History,
    restarts,
    seconds_of,
    stretches,
    usual_step,
)
from commonspace.detection.series.incidents import CHUNK, incidents_in, values_of
from commonspace.detection.series.model import BLOCK, KEPT_ROWS, SeriesModel
from commonspace.detection.verdict import Verdict

MOST_SENSORS = 1000
_COLUMNS = ["start", "end", "rows", "p_value", "view", "sensor", "reading", "expected", "kind"]


class Monitor(Detector):
    """A `Detector` for time series, which judges each row by those before it and finds incidents.

    It has the parameters, attributes and methods of `Detector`. History restarts with each call,
    at each recording, and where a `DatetimeIndex` leaps by over ten of the training's median steps.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(3000, 4))
    >>> X[2500:2700, 2] += 2
    >>> Monitor().fit(X[:2000]).incidents(X[2000:])[["sensor", "kind"]]
       sensor       kind
    0       2  deviation
    """

    _fitted = "series_"

    series_: Annotated[SeriesModel, Key("series")]

    def fit(self, X: ArrayLike, y: None = None, recording: ArrayLike | None = None) -> Self:
        """Learn from normal rows in time order. `recording` labels the rows of each recording."""
        super().fit(X)
        if len(self.model_.layout.sensors) > MOST_SENSORS:
            raise ValueError(f"A Monitor takes {MOST_SENSORS:,} sensors. Use a Detector for more.")
        seen = self.model_.sample
        sample = Sample.empty(seen.table.shape[1] + 1, seen.seed)
        return self._learn_series(X, _changes(recording, seen.n_seen), sample, None)

    def partial_fit(self, X: ArrayLike, y: None = None, recording: ArrayLike | None = None) -> Self:
        """Add further normal recordings, and calibrate again."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X, recording=recording)
        starts = _changes(recording, len(self._read(X)))
        seconds_of(X)  # Refuses bad times before anything changes.
        super().partial_fit(X)
        return self._learn_series(X, starts, self.series_.sample, self.series_.step)

    def _learn_series(self, X: Any, starts: np.ndarray, sample: Sample, step: float | None) -> Self:
        table, seconds = self.model_.layout.table(as_table(X)), seconds_of(X)
        step = step or usual_step(seconds)
        marked = np.column_stack([table, starts | restarts(len(table), seconds, step)])
        capacity = max(KEPT_ROWS, len(self.model_.sample.table))
        self.series_ = SeriesModel.fit(self.model_, sample.with_rows(marked, capacity, BLOCK), step)
        return self

    def _table(self, X: Any) -> np.ndarray:
        X = self._read(X)
        return self.model_.layout.table(X)

    def _stretches(self, X: Any, n_rows: int) -> list[slice]:
        return stretches(restarts(n_rows, seconds_of(X), self.series_.step))

    def _judge(self, X: Any, *, blame: bool) -> Verdict:
        return self.stream().judge(X, blame)

    def stream(self) -> "Stream":
        """An object whose `assess(rows)` continues from the rows that it has seen."""
        check_is_fitted(self)
        return Stream(self)

    def _expected(self, X: Any) -> np.ndarray:
        if not self.series_.has_order:
            return super()._expected(X)
        model, table = self.model_, self._table(X)
        blame = self._judge(X, blame=True).by_column
        assert blame is not None
        blame = np.nan_to_num(blame[:, model.layout.sensors])
        suspects = (blame == blame.max(axis=1, keepdims=True)) & (blame > model.suspicious)
        parts = self._stretches(X, len(table))
        values = [self.series_.expected(model, table[part], suspects[part]) for part in parts]
        return model.layout.in_columns_of_X(np.vstack(values), model.n_columns)

    def incidents(self, X: ArrayLike) -> pd.DataFrame:
        """The lasting faults in `X`, one in each row. They do not depend on `false_alarm_rate`.

        `start` and `end` are labels of the index or else positions, and are both included. The
        `kind` is "deviation", "frozen" or "dead". `p_value` estimates the chance of as much
        evidence in a normal recording as long as the training data, and is 0 for a silent sensor.
        """
        table, layout = self._table(X), self.model_.layout
        labels = X.index if isinstance(X, pd.DataFrame) else range(len(table))
        found = []
        for part in self._stretches(X, len(table)):
            for incident in incidents_in(self.model_, self.series_, table[part]):
                view = next(m for m, own in enumerate(layout.members) if incident.column in own)
                found.append(
                    (
                        labels[part.start + incident.first],
                        labels[part.start + incident.last],
                        incident.last - incident.first + 1,
                        incident.p_value,
                        self.views_.names[view],
                        self._column_names(X)[layout.columns[incident.column]],
                        *values_of(self.model_, self.series_, table[part], incident),
                        incident.kind,
                    )
                )
        return pd.DataFrame(found, columns=_COLUMNS)


class Stream:
    """Scores rows as they come, as `Monitor.assess` would score them all at once."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = copy(monitor)  # A later fit must not change the model under the history.
        self._history, self._last_time = History(), np.nan

    def assess(self, rows: ArrayLike) -> pd.DataFrame:
        """`Monitor.assess` for the next rows. Rows that are refused leave the stream as it was."""
        return self._monitor._assessment(rows, self.judge(rows, blame=True))

    def judge(self, rows: Any, blame: bool) -> Verdict:
        model, series = self._monitor.model_, self._monitor.series_
        table, seconds = self._monitor._table(rows), seconds_of(rows)
        starts = restarts(len(table), seconds, series.step, self._last_time)
        self._last_time = np.nan if seconds is None else seconds[-1]
        scores = np.empty(len(table))
        by_view = np.empty((len(table), len(model.layout.views))) if blame else None
        by_column = np.empty((len(table), model.n_columns)) if blame else None
        for part in stretches(starts, CHUNK):
            if starts[part.start]:
                self._history = History()
            verdict = series.judge(model, table[part], self._history)
            scores[part] = verdict.scores
            if by_view is not None and by_column is not None:
                by_view[part], by_column[part] = verdict.by_view, verdict.by_column
        return Verdict(scores, by_view, by_column)


def _changes(recording: ArrayLike | None, n_rows: int) -> np.ndarray:
    """Whether each row is the first of its recording."""
    labels = np.zeros(n_rows) if recording is None else np.asarray(recording)
    if labels.shape != (n_rows,):
        raise ValueError(
            f"recording needs one label for each of the {n_rows:,} rows; got shape {labels.shape}."
        )
    return np.diff(pd.factorize(labels)[0], prepend=-2) != 0
