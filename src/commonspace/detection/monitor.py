"""The detector for rows in time order."""

from collections.abc import Callable
from copy import copy
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from commonspace.core.estimator import table_for
from commonspace.core.stored import Key
from commonspace.core.threads import threads_for
from commonspace.detection.detector import Detector
from commonspace.detection.model import RowModel
from commonspace.detection.sample import Sample
from commonspace.detection.series.history import (
    History,
    restarts,
    seconds_of,
    stretches,
    usual_step,
)
from commonspace.detection.series.incidents import Incident, Trace, values_of
from commonspace.detection.series.model import BLOCK, KEPT_ROWS, SeriesModel
from commonspace.detection.verdict import Verdict

MOST_SENSORS = 1000
INCIDENT_COLUMNS = [
    "start",
    "end",
    "rows",
    "p_value",
    "view",
    "sensor",
    "reading",
    "expected",
    "kind",
]


class Monitor(Detector):
    """A `Detector` for time series, which judges each row by those before it and finds incidents.

    It has the parameters, attributes and methods of `Detector`. History restarts with each call,
    at each recording, and where a `DatetimeIndex` leaps by over ten of the training's median steps.

    Parameters
    ----------
    views : list of int, mapping or None, default=None
        As in `Detector`. Rows may be wholly empty.
    false_alarm_rate : float in (0, 1), default=0.05
        The share of normal rows that raise an alarm. Incidents do not depend on it.
    random_state : int, RandomState or None, default=0
        Picks the rows that are kept.

    Attributes
    ----------
    offset_ : float
        `log10(false_alarm_rate)`: rows whose `score_samples` is below it are alarms.
    faulty_rows_ : ndarray of shape (n_faulty,)
        The positions of the training rows that look faulty. This and the rest are as in `Detector`.

    Notes
    -----
    The method is commonspace's own, and follows no paper. The manual's page on time series
    describes it.

    Examples
    --------
    >>> import numpy as np
    >>> from commonspace import Monitor
    >>> X = np.random.default_rng(0).normal(size=(1000, 4))
    >>> normal, today = X[:700], X[700:]
    >>> today[100:200, 2] += 4
    >>> monitor = Monitor().fit(normal[:400]).partial_fit(normal[400:])
    >>> monitor.incidents(today)[["sensor", "kind"]]
       sensor       kind
    0       2  deviation
    >>> assessed, incidents = monitor.review(today)
    >>> assessed.equals(monitor.assess(today))
    True
    >>> monitor.stream().assess(today[:10]).shape
    (10, 5)
    >>> print(monitor.predict(today)[150], monitor.p_values(today)[150] < 0.05)
    -1 True
    >>> monitor.score_samples(today).shape, monitor.decision_function(today).shape
    ((300,), (300,))
    >>> monitor.explain(today).shape, monitor.expected(today).shape
    ((300, 1), (300, 4))
    """

    _fitted = "series_"
    _takes_empty_rows = True  # They are time that passes, and may be a dead logger.

    series_: Annotated[SeriesModel, Key("series")]

    def fit(self, X: ArrayLike, y: None = None, recording: ArrayLike | None = None) -> Self:
        """Learn from normal rows in time order.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : None, default=None
            Ignored.
        recording : array-like of shape (n_samples,), default=None
            A label for each row, where `X` joins several recordings. By default it is one.

        Returns
        -------
        self
        """
        self._start_fit()
        X, layout = self._read_training(X)
        if len(layout.sensors) > MOST_SENSORS:
            raise ValueError(f"A Monitor takes {MOST_SENSORS:,} sensors. Use a Detector for more.")
        starts, seconds = _changes(recording, len(X)), seconds_of(X)
        table = self._learn_first(X, layout)
        sample = Sample.empty(table.shape[1] + 1, self.model_.sample.seed)
        return self._learn_series(table, starts, seconds, sample, usual_step(seconds))

    def partial_fit(self, X: ArrayLike, y: None = None, recording: ArrayLike | None = None) -> Self:
        """Add further normal recordings, and calibrate again.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : None, default=None
            Ignored.
        recording : array-like of shape (n_samples,), default=None
            A label for each row, where `X` joins several recordings. By default it is one.

        Returns
        -------
        self
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, recording=recording)
        X = table_for(self, X)
        starts, seconds = _changes(recording, len(X)), seconds_of(X)
        step = self.series_.step or usual_step(seconds)
        return self._learn_series(self._learn_more(X), starts, seconds, self.series_.sample, step)

    def _checked(self, model: RowModel) -> RowModel:
        """That takes five more fits, so it waits until the row model is known to be the judge."""
        return model

    def _learn_series(
        self,
        table: np.ndarray,
        starts: np.ndarray,
        seconds: np.ndarray | None,
        sample: Sample,
        step: float | None,
    ) -> Self:
        marked = np.column_stack([table, starts | restarts(len(table), seconds, step)])
        capacity = max(KEPT_ROWS, len(self.model_.sample.table))
        sample = sample.with_rows(marked, capacity, BLOCK)
        with threads_for(len(sample.table) * table.shape[1] ** 2):
            self.series_ = SeriesModel.fit(self.model_, sample, step)
            if not self.series_.has_order:
                self.model_ = self.model_.corrected()
        return self

    def _table(self, X: Any) -> np.ndarray:
        return self.model_.layout.table(X, empty_rows=True)

    def _stretches(self, X: Any, n_rows: int) -> list[slice]:
        return stretches(restarts(n_rows, seconds_of(X), self.series_.step))

    def _judge(self, X: Any, *, blame: bool) -> Verdict:
        return self.stream()._judge(X, blame)

    def stream(self) -> "Stream":
        """An object whose `assess(rows)` continues from the rows that it has seen.

        Returns
        -------
        Stream
            It starts with no history, and a later fit of this monitor does not change it.
        """
        check_is_fitted(self)
        return Stream(self)

    def _expected(self, X: Any) -> np.ndarray:
        if not self.series_.has_order:
            return super()._expected(X)
        model, series, values = self.model_, self.series_, []
        table = self._table(X)
        for stretch in self._stretches(X, len(table)):
            findings = series.examine(model, table[stretch], History())
            blame = np.vstack(
                [found.blame[:, : len(model.layout.sensors)] for _, found in findings]
            )
            blame = np.nan_to_num(blame, copy=False)
            suspects = (blame == blame.max(axis=1, keepdims=True)) & (blame > model.suspicious)
            values.append(series.expected(model, table[stretch], suspects))
        return model.layout.in_columns_of_X(np.vstack(values), model.n_columns)

    def incidents(self, X: ArrayLike) -> pd.DataFrame:
        """The lasting faults in `X`, one in each row. They do not depend on `false_alarm_rate`.

        `start` and `end` are labels of the index or else positions, and are both included. The
        `kind` is "deviation", "frozen" or "dead". `p_value` estimates the chance of as much
        evidence in a normal recording as long as the training data, and is 0 for a silent sensor.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        pandas.DataFrame of shape (n_incidents, 9)
            `start`, `end`, `rows`, `p_value`, `view`, `sensor`, `reading`, `expected` and `kind`.
        """
        X = table_for(self, X)
        return _labelled(self._incidents(X, self._table(X), None), X)

    def review(self, X: ArrayLike, positions: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
        """`assess(X)` and `incidents(X)`, in about the time of one.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        positions : bool, default=False
            Whether the incidents' `start` and `end` are positions, whatever the index.

        Returns
        -------
        assessed : pandas.DataFrame of shape (n_samples, 5)
            As from `assess`.
        incidents : pandas.DataFrame of shape (n_incidents, 9)
            As from `incidents`.
        """
        X = table_for(self, X)
        table, verdicts = self._table(X), []
        incidents = self._incidents(
            X, table, lambda verdict: verdicts.append(self._blamed(verdict))
        )
        assessed = self._assessment(X, *map(np.concatenate, zip(*verdicts, strict=True)))
        return assessed, incidents if positions else _labelled(incidents, X)

    def _incidents(
        self, X: Any, table: np.ndarray, take: Callable[[Verdict], None] | None
    ) -> pd.DataFrame:
        """`take` gets the verdict on each chunk of rows, on the way."""
        model, series, described = self.model_, self.series_, []
        for stretch in self._stretches(X, len(table)):
            own = table[stretch]
            trace = Trace(model, series, own)
            for part, found in series.examine(model, own, History()):
                trace.add(part, found)
                if take:
                    take(series.judge(model, own[part], found, blame=True))
            described += [self._described(X, own, stretch.start, i) for i in trace.incidents()]
        return pd.DataFrame(described, columns=INCIDENT_COLUMNS)

    def _described(self, X: Any, table: np.ndarray, offset: int, incident: Incident) -> list[Any]:
        layout = self.model_.layout
        view = next(m for m, own in enumerate(layout.members) if incident.column in own)
        return [
            offset + incident.first,
            offset + incident.last,
            incident.last - incident.first + 1,
            incident.p_value,
            self.views_.names[view],
            self._column_names(X)[layout.columns[incident.column]],
            *values_of(self.model_, self.series_, table, incident),
            incident.kind,
        ]


class Stream:
    """Scores rows as they come, as `Monitor.assess` would score them all at once.

    Parameters
    ----------
    monitor : Monitor
        A fitted one. `Monitor.stream` passes itself.

    Notes
    -----
    The method is commonspace's own, and follows no paper. The manual's page on time series
    describes it.

    Examples
    --------
    >>> import numpy as np
    >>> from commonspace import Monitor
    >>> X = np.random.default_rng(0).normal(size=(200, 4))
    >>> stream = Monitor().fit(X[:180]).stream()
    >>> [len(stream.assess(rows)) for rows in (X[180:181], X[181:])]
    [1, 19]
    """

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = copy(monitor)  # A later fit must not change the model under the history.
        self._history, self._last_time = History(), np.nan

    def assess(self, rows: ArrayLike) -> pd.DataFrame:
        """`Monitor.assess` for the next rows. Rows that are refused leave the stream as it was.

        Parameters
        ----------
        rows : array-like of shape (n_samples, n_features)

        Returns
        -------
        pandas.DataFrame of shape (n_samples, 5)
            With the index of a pandas frame, and otherwise positions.
        """
        monitor = self._monitor
        rows = table_for(monitor, rows)
        return monitor._assessment(rows, *monitor._blamed(self._judge(rows, blame=True)))

    def _judge(self, rows: Any, blame: bool) -> Verdict:
        model, series = self._monitor.model_, self._monitor.series_
        table, seconds = self._monitor._table(rows), seconds_of(rows)
        starts = restarts(len(table), seconds, series.step, self._last_time)
        self._last_time = np.nan if seconds is None else seconds[-1]
        verdict = Verdict.blank(len(table), len(model.layout.views), model.n_columns, blame)
        for stretch in stretches(starts):
            if starts[stretch.start]:
                self._history = History()
            own = table[stretch]
            for part, found in series.examine(model, own, self._history):
                verdict.of_rows(stretch).put(part, series.judge(model, own[part], found, blame))
        return verdict


def _labelled(incidents: pd.DataFrame, X: Any) -> pd.DataFrame:
    if not isinstance(X, pd.DataFrame):
        return incidents
    return incidents.assign(**{end: X.index[incidents[end].tolist()] for end in ("start", "end")})


def _changes(recording: ArrayLike | None, n_rows: int) -> np.ndarray:
    """Whether each row is the first of its recording."""
    labels = np.zeros(n_rows) if recording is None else np.asarray(recording)
    if labels.shape != (n_rows,):
        raise ValueError(
            f"recording needs one label for each of the {n_rows:,} rows; got shape {labels.shape}."
        )
    return np.diff(pd.factorize(labels)[0], prepend=-2) != 0
