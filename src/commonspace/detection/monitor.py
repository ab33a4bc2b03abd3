"""The detector for rows in time order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from commonspace.core.estimator import table_for
from commonspace.core.scaling import Standardize
from commonspace.core.sklearn_private import Constraints, Options, StrOptions, check_parameters
from commonspace.core.stored import Key
from commonspace.core.tables import column_labels
from commonspace.core.threads import threads_for
from commonspace.core.views import Views, ViewSpec
from commonspace.detection.calibration import rows_needed
from commonspace.detection.conditions.context import NEW_UNIT, NO_UNIT, Context, local_seconds_of
from commonspace.detection.conditions.inputs import MOST_INPUTS
from commonspace.detection.conditions.model import Roles
from commonspace.detection.detector import Detector, count_empty_cells
from commonspace.detection.history import History
from commonspace.detection.incidents.evidence import Cause
from commonspace.detection.incidents.finder import Finder
from commonspace.detection.layout import Layout, column_name
from commonspace.detection.sample import Sample
from commonspace.detection.series.hindsight import Hindsight
from commonspace.detection.series.model import Findings, SeriesModel
from commonspace.detection.series.windows import SHORT
from commonspace.detection.sources import is_files, unit_of
from commonspace.detection.timing import Pace, first_rows, seconds_of
from commonspace.detection.verdict import Verdict
from commonspace.detection.watch import Judged

MOST_SENSORS = 1000
KEPT_ROWS, _BLOCK = 50_000, 2_000

type Columns = str | int | Sequence[str | int] | None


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
    inputs : str, int, list or None, default=None
        Columns, or patterns, that explain the other sensors and are never blamed, such as the load.
    angles : str, int, list or None, default=None
        Columns, or patterns, in degrees that wrap at 360.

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
    >>> monitor.accept(today[100:200]).incidents(today).empty
    True
    >>> monitor.explain(today).shape, monitor.expected(today).shape
    ((300, 1), (300, 4))
    """

    _constraints: ClassVar[Constraints] = {
        "standardize": [StrOptions({"auto", "readings"}), Options(bool, {True})],
        "inputs": [None, str, int, "array-like"],
        "angles": [None, str, int, "array-like"],
    }

    model_: Annotated[SeriesModel, Key("series")]  # type: ignore[assignment]

    def __init__(
        self,
        views: ViewSpec = None,
        false_alarm_rate: float = 0.05,
        random_state: Any = 0,
        standardize: Standardize = "auto",
        inputs: Columns = None,
        angles: Columns = None,
    ) -> None:
        super().__init__(views, false_alarm_rate, random_state, standardize)
        self.inputs = inputs
        self.angles = angles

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
        units = X.units() if is_files(X) else None
        X, recording, layout = self._read_training(X, recording)
        if len(layout.sensors) > MOST_SENSORS:
            raise ValueError(f"A Monitor takes {MOST_SENSORS:,} sensors. Use a Detector for more.")
        inputs, angles = (self._sensors_in(name, X, layout) for name in ("inputs", "angles"))
        roles = Roles(inputs, angles, units=[])
        if len(roles.inputs) > min(MOST_INPUTS, len(layout.sensors) - 1):
            raise ValueError(
                f"There may be {MOST_INPUTS} inputs, and at least one sensor must be left to watch."
            )
        self._learn_series(X, recording, units, layout, roles, None)
        return self

    def _sensors_in(self, parameter: str, X: Any, layout: Layout) -> np.ndarray:
        """The positions among the sensors of the columns that a parameter names."""
        wanted = getattr(self, parameter)
        wanted = [] if wanted is None else np.atleast_1d(np.array(wanted, object)).tolist()
        if not wanted:
            return np.empty(0, int)
        [columns] = Views.resolve({parameter: wanted}, X.shape[1], column_labels(X)).columns
        if len(others := np.setdiff1d(columns, layout.sensors)):
            name = column_name(X, others[0])
            raise ValueError(
                f"{parameter} names {name!r}, which is no column of numbers in a view."
            )
        return np.unique(layout.sensors.searchsorted(columns))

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
        return self._add(X, recording, accepted=[])

    def accept(self, X: ArrayLike) -> Self:
        """Learn a stretch that raised an incident but was fine, so that its like raises nothing.

        Unlike `partial_fit`, this widens no range, so the same sensor's other faults still show.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows of the stretch alone.

        Returns
        -------
        self
        """
        incidents = self.incidents(X)
        names = [*incidents["sensor"], *(name for names in incidents["others"] for name in names)]
        sensors = self._column_names(None)[self.model_.layout.sensors]
        if isinstance(X, pd.DataFrame) and not hasattr(self, "feature_names_in_"):
            sensors = X.columns[self.model_.layout.sensors]
        return self._add(X, None, accepted=np.flatnonzero(sensors.isin(names)).tolist())

    def _add(self, X: Any, recording: Any, accepted: list[int]) -> Self:
        units = X.for_model(self).units() if is_files(X) else None
        X, recording = self._normal_rows(X, recording)
        X, model = table_for(self, X), self.model_
        check_parameters(self)
        layout = model.layout.with_categories_of(X)
        self._learn_series(X, recording, units, layout, model.roles, model, accepted)
        return self

    def _learn_series(
        self,
        X: Any,
        recording: ArrayLike | None,
        units: np.ndarray | None,
        layout: Layout,
        roles: Roles,
        earlier: SeriesModel | None,
        accepted: list[int] | None = None,
    ) -> None:
        """`units` has each row's unit by name. `accepted` are sensors whose departures are fine."""
        table, seconds = layout.table(X, empty_rows=True), seconds_of(X)
        pace = earlier.pace if earlier and earlier.pace.step else Pace.fit(seconds)
        is_first, codes = first_rows(recording, len(table)), np.full(len(table), NO_UNIT)
        elapsed = pace.elapsed(is_first, seconds, np.nan)
        if units is not None or roles.units:
            units = np.full(len(table), unit_of(X) or "") if units is None else units
            roles = replace(roles, units=list(dict.fromkeys([*roles.units, *pd.unique(units)])))
            codes = pd.Index(roles.units).get_indexer(units) * 1.0
            elapsed[first_rows(codes, len(table))] = 0
        context = Context(local_seconds_of(X), codes, elapsed)
        if earlier and accepted:
            earlier, table = earlier.accepting(table, context, accepted)
        rows = np.hstack([table, context.as_columns()])
        sample = earlier.sample if earlier else Sample.empty(rows.shape[1], self._seed())
        capacity = max(KEPT_ROWS, 2 * rows_needed(self.false_alarm_rate))
        sample = sample.with_rows(rows, capacity, _BLOCK)
        n_normal = self._count_normal(X, layout, sample.table[:, : table.shape[1]])
        with threads_for(len(sample.table) * table.shape[1] ** 2):
            model, faulty = SeriesModel.fit(
                layout, self.n_features_in_, sample, pace, roles, (table, context), earlier
            )
        self.n_empty_cells_ += count_empty_cells(table, layout)
        self._keep_lineage(earlier or model)
        self.n_normal_, self.faulty_rows_, self.model_ = n_normal, faulty, model

    def _examine(self, X: Any, history: History, expect: bool) -> Iterator[Findings]:
        """Rows that are refused leave the history as it was."""
        model = self.model_
        table, seconds = model.layout.table(X, empty_rows=True), seconds_of(X)
        is_first = np.arange(history.n_rows, history.n_rows + len(table)) == 0
        elapsed = model.pace.elapsed(is_first, seconds, history.last_time)
        history.last_time = np.nan if seconds is None else seconds[-1]
        known, unit = model.roles.units, unit_of(X)
        units = np.full(len(table), known.index(unit) if unit in known else NEW_UNIT)
        return model.examine(table, Context(local_seconds_of(X), units, elapsed), history, expect)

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
