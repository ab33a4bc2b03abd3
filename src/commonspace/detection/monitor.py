"""The detector for rows in time order."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from commonspace.core.estimator import table_for
from commonspace.core.sklearn_private import Constraints, Options, StrOptions, check_parameters
from commonspace.core.stored import Key
from commonspace.core.threads import threads_for
from commonspace.detection.calibration import rows_needed
from commonspace.detection.detector import Detector, count_empty_cells
from commonspace.detection.history import History
from commonspace.detection.incidents.evidence import Cause
from commonspace.detection.incidents.finder import Finder
from commonspace.detection.layout import Layout
from commonspace.detection.sample import Sample
from commonspace.detection.series.hindsight import Hindsight
from commonspace.detection.series.model import Findings, SeriesModel
from commonspace.detection.series.windows import SHORT
from commonspace.detection.timing import Pace, first_rows, seconds_of
from commonspace.detection.verdict import Verdict
from commonspace.detection.watch import Judged

MOST_SENSORS = 1000
KEPT_ROWS, _BLOCK = 50_000, 2_000


class Monitor(Detector):
    """A `Detector` for time series, which judges each row by those before it and finds incidents.

    It has the parameters, attributes and methods of `Detector`. History restarts with each call,
    and no window reaches across a gap in an index of times.

    Parameters
    ----------
    views : list of int, mapping or None, default=None
        As in `Detector`. Rows may be wholly empty.
    false_alarm_rate : float in (0, 1), default=0.05
        The share of normal rows that raise an alarm. Incidents do not depend on it.
    random_state : int, RandomState or None, default=0
        Picks the rows and the windows that are kept.
    standardize : {"auto", "readings"} or True, default="auto"
        All mean the same: a monitor judges each column as a sensor with a scale of its own.

    Attributes
    ----------
    offset_ : float
        `log10(false_alarm_rate)`: rows whose `score_samples` is below it are alarms.
    faulty_rows_ : ndarray of shape (n_faulty,)
        The positions of the training rows that look faulty. This and the rest are as in `Detector`.

    Notes
    -----
    Each sensor's windows are compared with their nearest training windows, as in the matrix
    profile, and its residuals with held-out ones. The manual's page on time series describes it.

    References
    ----------
    C.-C. M. Yeh and others, "Matrix Profile I: All Pairs Similarity Joins for Time Series", 2016.

    E. S. Page, "Continuous Inspection Schemes", Biometrika, 1954.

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

    _constraints: ClassVar[Constraints] = {
        "standardize": [StrOptions({"auto", "readings"}), Options(bool, {True})],
    }

    model_: Annotated[SeriesModel, Key("series")]  # type: ignore[assignment]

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
        X, recording, layout = self._read_training(X, recording)
        if len(layout.sensors) > MOST_SENSORS:
            raise ValueError(f"A Monitor takes {MOST_SENSORS:,} sensors. Use a Detector for more.")
        sample = Sample.empty(len(layout.columns) + 1, self._seed())
        return self._learn_series(X, recording, layout, sample, None)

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
        X, recording = self._normal_rows(X, recording)
        X, model = table_for(self, X), self.model_
        check_parameters(self)
        return self._learn_series(
            X, recording, model.layout.with_categories_of(X), model.sample, model
        )

    def _learn_series(
        self,
        X: Any,
        recording: ArrayLike | None,
        layout: Layout,
        sample: Sample,
        earlier: SeriesModel | None,
    ) -> Self:
        table, seconds = layout.table(X, empty_rows=True), seconds_of(X)
        pace = earlier.pace if earlier and earlier.pace.step else Pace.fit(seconds)
        elapsed = pace.elapsed(first_rows(recording, len(table)), seconds, np.nan)
        capacity = max(KEPT_ROWS, 2 * rows_needed(self.false_alarm_rate))
        sample = sample.with_rows(np.column_stack([table, elapsed]), capacity, _BLOCK)
        n_normal = self._count_normal(X, layout, sample.table[:, :-1])
        with threads_for(len(sample.table) * table.shape[1] ** 2):
            model, faulty = SeriesModel.fit(
                layout, self.n_features_in_, sample, pace, (table, elapsed), earlier
            )
        self.n_empty_cells_ += count_empty_cells(table, layout)
        self.n_normal_, self.faulty_rows_, self.model_ = n_normal, faulty, model
        return self

    def _examine(self, X: Any, history: History, expect: bool) -> Iterator[Findings]:
        """Rows that are refused leave the history as it was."""
        table, seconds = self.model_.layout.table(X, empty_rows=True), seconds_of(X)
        is_first = np.arange(history.n_rows, history.n_rows + len(table)) == 0
        elapsed = self.model_.pace.elapsed(is_first, seconds, history.last_time)
        history.last_time = np.nan if seconds is None else seconds[-1]
        return self.model_.examine(table, elapsed, history, expect)

    def _judge(self, X: Any, *, blame: bool) -> Verdict:
        verdict, start = Verdict.blank(len(X), len(self.views_), self.n_features_in_, blame), 0
        for findings in self._examine(X, History(), expect=False):
            verdict.put(
                slice(start, start := start + len(findings.verdict.scores)), findings.verdict
            )
        return verdict

    def _expected(self, X: Any) -> np.ndarray:
        findings = self._examine(X, History(), expect=True)
        values = np.vstack([found.evidence.expected for found in findings])
        return self.model_.layout.in_columns_of_X(values, self.n_features_in_)

    def _finder(self) -> Finder:
        silence = self.model_.silence
        return Finder({Cause.FROZEN: silence.most_unchanged, Cause.DEAD: silence.most_empty})

    def _burst(self) -> float:
        return SHORT

    def _training_step(self) -> float | None:
        return self.model_.pace.step

    def _hindsight(self) -> Hindsight:
        return Hindsight(len(self.model_.layout.columns))

    def _follow(self, X: Any, history: History) -> Iterator[Judged]:
        for findings in self._examine(X, history, expect=True):
            views, columns = findings.verdict.most_to_blame(self.views_)
            yield Judged(findings.verdict.scores, views, columns, findings.evidence, findings)
