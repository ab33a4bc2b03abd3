"""The multi-view anomaly detector, as a scikit-learn estimator."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from commonspace.core.estimator import Estimator
from commonspace.core.sklearn_private import Constraints, Interval, check_parameters
from commonspace.core.stored import Integers, Key
from commonspace.core.threads import threads_for
from commonspace.core.views import Views, ViewSpec, as_table
from commonspace.detection.calibration import rows_needed
from commonspace.detection.layout import Layout, column_name
from commonspace.detection.model import MEMORY_ROWS, RowModel
from commonspace.detection.order import reach_of
from commonspace.detection.sample import Sample
from commonspace.detection.verdict import Verdict

MOST_VIEWS = 100


class Detector(OutlierMixin, Estimator):
    """Alarms at a known false-alarm rate, learned from normal rows alone.

    Each row is predicted from its nearest normal rows, and the residual is weighed against normal
    residuals. Its p-value is the share of normal rows that are as strange, each scored without
    itself.

    Parameters
    ----------
    views : list of int, mapping or None, default=None
        As in `MSSVDD`. Any cell may be NaN. In a DataFrame, a column of text or of dtype
        "category" is an operating mode, within which the readings are judged.
    false_alarm_rate : float in (0, 1), default=0.05
        The share of normal rows that raise an alarm. It takes `1 / rate - 1` distinct rows, and
        may be changed with `set_params` after fitting.
    random_state : int, RandomState or None, default=0
        Picks the rows that are kept.

    Attributes
    ----------
    offset_ : float
        `log10(false_alarm_rate)`: rows whose `score_samples` is below it are alarms.
    faulty_rows_ : ndarray of shape (n_faulty,)
        The positions of the training rows that look faulty, among those that are kept. They count
        on through the calls of `partial_fit`.
    n_normal_ : int
        The rows that calibrate the least attested view, which bound the rate.
    n_empty_cells_ : int
        How many single cells of the training rows were empty.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(500, 4))
    >>> Detector().fit(X).assess([[0, 0, 9, 0]])[["alarm", "sensor"]]
       alarm  sensor
    0   True       2
    """

    NEEDS_NEW_FIT: ClassVar[str] = (
        "This detector was fitted by commonspace 0.2 or earlier, which kept too little to name "
        "sensors, expect values or take more rows. Fit it again."
    )
    _constraints: ClassVar[Constraints] = {
        "views": [None, "array-like", Mapping],
        "false_alarm_rate": [Interval(Real, 0, 1, closed="neither")],
        "random_state": ["random_state"],
    }
    _fitted = "model_"
    _takes_empty_rows: ClassVar[bool] = False

    n_normal_: Annotated[int, Key("n_normal")]
    n_empty_cells_: Annotated[int, Key("n_empty_cells")]
    faulty_rows_: Annotated[Integers, Key("faulty_rows")]
    model_: Annotated[RowModel, Key("model")]

    def __init__(
        self, views: ViewSpec = None, false_alarm_rate: float = 0.05, random_state: Any = 0
    ) -> None:
        self.views = views
        self.false_alarm_rate = false_alarm_rate
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn from normal rows of shape (n_samples, n_features), in the order that they have."""
        self._start_fit()
        self._learn_first(*self._read_training(X))
        return self

    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        """Add normal rows, and calibrate again. If they are refused, the model stays as it was."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        self._learn_more(self._read(X))
        return self

    def _learn_first(self, X: Any, layout: Layout) -> np.ndarray:
        seed = int(check_random_state(self.random_state).randint(2**31))
        return self._learn(X, layout, Sample.empty(len(layout.columns), seed), reach=0)

    def _learn_more(self, X: Any) -> np.ndarray:
        check_parameters(self)
        model = self.model_
        if not isinstance(model, RowModel):
            raise ValueError(self.NEEDS_NEW_FIT)
        return self._learn(X, model.layout.knowing(X), model.sample, model.terms.memory.reach)

    def _read_training(self, X: Any) -> tuple[Any, Layout]:
        X = as_table(X)
        validate_data(self, X, reset=True, skip_check_array=True, y="no_validation")
        labels = list(X.columns) if isinstance(X, pd.DataFrame) else None
        self.views_ = Views.resolve(self.views, X.shape[1], labels)
        if len(self.views_) > MOST_VIEWS:
            raise ValueError(f"There are {len(self.views_)} views; the limit is {MOST_VIEWS}.")
        self.n_empty_cells_ = 0
        return X, Layout.of(X, self.views_)

    def _learn(self, X: Any, layout: Layout, sample: Sample, reach: int) -> np.ndarray:
        """Fit the row model, and give the table that was made of `X`."""
        table, n_sensors = layout.table(X, self._takes_empty_rows), len(layout.sensors)
        sample = sample.with_rows(table, max(MEMORY_ROWS, 2 * rows_needed(self.false_alarm_rate)))
        originals = sample.originals()
        distinct = sample.take(originals == np.arange(len(originals)))
        n_normal = self._count_normal(X, layout, distinct.table)
        if len(sample.table) == sample.n_seen:
            reach = reach_of(distinct.table[np.argsort(distinct.positions), :n_sensors])
        else:
            reach = max(reach, reach_of(table[:, :n_sensors]))
        with threads_for(len(sample.table) * n_sensors**2):
            model, faulty = RowModel.fit(layout, self.n_features_in_, sample, originals, reach)
            model = model.corrected()
        self.n_empty_cells_ += count_empty_cells(table, layout)
        self.n_normal_, self.faulty_rows_, self.model_ = n_normal, faulty, model
        return table

    def _count_normal(self, X: Any, layout: Layout, table: np.ndarray) -> int:
        """The rows of the least attested view, if every view and column has enough."""
        present = ~np.isnan(table)
        has_readings = present[:, : len(layout.sensors)].any(axis=1)
        counts = [int((present[:, m].any(axis=1) & has_readings).sum()) for m in layout.members]
        name = self.views_.names[np.argmin(counts)]
        if not min(counts):
            raise ValueError(f"No training row has view {name!r}: all its values are NaN.")
        if not (is_seen := present.any(axis=0)).all():
            column = column_name(X, layout.columns[is_seen.argmin()])
            raise ValueError(f"Column {column!r} has no value in any training row.")
        self._check_rate(min(counts), f" with view {name!r}" if min(counts) < len(table) else "")
        return min(counts)

    def _check_rate(self, n_normal: int, whose: str = "") -> None:
        if not 0 < self.false_alarm_rate < 1:
            raise ValueError(
                f"false_alarm_rate must be between 0 and 1; got {self.false_alarm_rate!r}."
            )
        if (needed := rows_needed(self.false_alarm_rate)) > n_normal:
            raise ValueError(
                f"A false-alarm rate of {self.false_alarm_rate:g} needs at least {needed} distinct "
                f"normal rows, but there are only {n_normal} sample(s){whose} to calibrate on. "
                "Fit with that rate on enough rows, or accept a higher one."
            )

    def _read(self, X: Any) -> Any:
        check_is_fitted(self)
        X = as_table(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        return X

    def _judge(self, X: Any, *, blame: bool) -> Verdict:
        X = self._read(X)
        return self.model_.judge(X, blame)

    @property
    def offset_(self) -> float:
        self._check_rate(self.n_normal_)
        return math.log10(self.false_alarm_rate)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Higher is more normal: log10 of the p-value, carried on below the least possible one."""
        return self._judge(X, blame=False).scores

    def p_values(self, X: ArrayLike) -> np.ndarray:
        """The chance that a normal row with the same readings present is at least as strange."""
        return self._p_values(self.score_samples(X))

    def _p_values(self, scores: np.ndarray) -> np.ndarray:
        return np.maximum(10**scores, self.model_.least_p_value)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """`score_samples` less `offset_`: negative for alarms."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> np.ndarray:
        """+1 for normal rows and -1 for alarms."""
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def explain(self, X: ArrayLike, by: Literal["view", "column"] = "view") -> pd.DataFrame:
        """Each view's or each column's blame, with NaN for what a row lacks.

        A view's is about 0 or less if it is normal. A column's is the reading's distance from what
        the other columns imply, in normal deviations; columns in no view are left out.
        """
        if by not in ("view", "column"):
            raise ValueError(f'by must be "view" or "column"; got {by!r}.')
        verdict = self._judge(X, blame=True)
        if by == "view":
            return pd.DataFrame(verdict.by_view, _index(X), list(self.views_.names))
        if verdict.by_column is None:
            raise ValueError(self.NEEDS_NEW_FIT)
        used = np.unique(np.concatenate(self.views_.columns))
        return pd.DataFrame(verdict.by_column[:, used], _index(X), self._column_names(X)[used])

    def expected(self, X: ArrayLike) -> Any:
        """The value that each sensor should have had, by the row's other readings.

        The result is shaped like `X`, and is a DataFrame if that is one. Empty cells get a value
        too. Categories, and columns in no view, stay as they are.
        """
        X = self._read(X)
        values = self._expected(X)
        sensors = np.flatnonzero(~np.isnan(values[0]))
        if not isinstance(X, pd.DataFrame):
            return np.where(np.isnan(values), X, values)
        result = X.copy(deep=False)
        result.isetitem(sensors.tolist(), values[:, sensors])
        return result

    def _expected(self, X: Any) -> np.ndarray:
        return self.model_.expected(X)

    def assess(self, X: ArrayLike) -> pd.DataFrame:
        """Each row's `score`, `p_value` and `alarm`, the view most to `blame`, and its `sensor`."""
        return self._assessment(X, *self._blamed(self._judge(X, blame=True)))

    def _blamed(self, verdict: Verdict) -> tuple[np.ndarray, ...]:
        """Each row's score, its view most to blame and, if the model knows, that view's column."""
        assert verdict.by_view is not None
        views = np.nan_to_num(verdict.by_view, nan=-np.inf).argmax(axis=1)
        if verdict.by_column is None:
            return verdict.scores, views
        positions = np.empty(len(views), int)
        for m, columns in enumerate(self.views_.columns):
            blame = np.fmax(verdict.by_column[views == m][:, columns], -np.inf)
            positions[views == m] = columns[blame.argmax(axis=1)]
        return verdict.scores, views, positions

    def _assessment(
        self, X: Any, scores: np.ndarray, views: np.ndarray, columns: np.ndarray | None = None
    ) -> pd.DataFrame:
        table = {
            "score": scores,
            "p_value": self._p_values(scores),
            "alarm": scores < self.offset_,
            "blame": pd.Series(self.views_.names).array.take(views),
            "sensor": None if columns is None else self._column_names(X).take(columns).array,
        }
        return pd.DataFrame(table, _index(X))

    def _column_names(self, X: Any) -> pd.Index:
        if isinstance(X, pd.DataFrame):
            return X.columns
        return pd.Index(getattr(self, "feature_names_in_", range(self.n_features_in_)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _index(X: Any) -> pd.Index | None:
    return X.index if isinstance(X, pd.DataFrame) else None


def count_empty_cells(table: np.ndarray, layout: Layout) -> int:
    """Those of a view that a row lacks altogether do not count."""
    if not (missing := np.isnan(table)).any():
        return 0
    by_view = (missing[:, own] for own in layout.members)
    return sum(int(own[~own.all(axis=1)].sum()) for own in by_view)
