"""The multi-view anomaly detector, as a scikit-learn estimator."""

import hashlib
import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from commonspace.core.errors import InfeasibleSettingError
from commonspace.core.estimator import SCALING_CONSTRAINTS, Estimator, table_for, training_table
from commonspace.core.scaling import READINGS, Standardize
from commonspace.core.sklearn_private import Constraints, Interval, check_parameters
from commonspace.core.stored import Integers, Key
from commonspace.core.tables import column_labels, with_columns
from commonspace.core.threads import threads_for
from commonspace.core.views import Views, ViewSpec
from commonspace.detection.calibration import rows_needed
from commonspace.detection.history import History
from commonspace.detection.incidents.evidence import Cause
from commonspace.detection.incidents.finder import Finder
from commonspace.detection.incidents.runs import evidence_of_rows, evidence_of_views
from commonspace.detection.layout import HasLayout, Layout, column_name
from commonspace.detection.order import decorrelation_lag
from commonspace.detection.ranges import Ranges
from commonspace.detection.review import Review, review_of
from commonspace.detection.rows.kinds import Kinds
from commonspace.detection.rows.model import MEMORY_ROWS, RowModel
from commonspace.detection.sample import Sample
from commonspace.detection.sources import is_files, split_recordings, take_rows
from commonspace.detection.stream import Stream
from commonspace.detection.summary import count_empty
from commonspace.detection.verdict import Verdict
from commonspace.detection.watch import Judged

if TYPE_CHECKING:
    from commonspace.detection.series.hindsight import Hindsight

MOST_VIEWS = 100

_CHUNK_CELLS, _LEAST_CHUNK_ROWS = 2**20, 8192


class Detector(OutlierMixin, Estimator):
    """Alarms at a known false-alarm rate, learned from normal rows alone.

    Each row is predicted from its nearest normal rows, and the residual is weighed against normal
    residuals. Its p-value is the share of normal rows that are as strange, each scored without
    itself.

    Parameters
    ----------
    views : list of int, mapping or None, default=None
        The views' widths, or their names mapped to columns: names, positions, or patterns such as
        `"Accel*"`. None is one view, or those that `read_recordings`, `Cycles` or `Spectra`
        found. Any cell may be NaN.
        In a DataFrame, a column of text or of dtype "category" is an operating mode, within which
        the readings are judged.
    false_alarm_rate : float in (0, 1), default=0.05
        The share of normal rows that raise an alarm. It takes `1 / rate - 1` distinct rows, and
        may be changed with `set_params` after fitting.
    random_state : int, RandomState or None, default=0
        Picks the rows that are kept.
    standardize : bool, str or mapping, default="auto"
        How each view is scaled, as in `MSSVDD`. Wild values set no scale under any choice. With
        `False`, a view's columns keep their ratios, and the view is scaled as a whole.

    Attributes
    ----------
    view_kinds_ : dict
        How each view is scaled, by its name. `partial_fit` does not change it.
    offset_ : float
        `log10(false_alarm_rate)`: rows whose `score_samples` is below it are alarms.
    faulty_rows_ : ndarray of shape (n_faulty,)
        The positions of the training rows that look faulty, among those that are kept. They count
        on through the calls of `partial_fit`.
    n_normal_ : int
        The rows that calibrate the least attested view, which bound the rate.
    n_empty_cells_ : int
        How many single cells of the training rows were empty.
    file_options_ : dict
        If it was fitted on `read_recordings`, how those files were read. Later ones are read alike.

    Notes
    -----
    It joins nearest-neighbour prediction, Mahalanobis distances and conformal p-values. The
    manual's page on the detector describes it, since as a whole it follows no paper.

    Examples
    --------
    >>> import numpy as np
    >>> from commonspace import Detector
    >>> X = np.random.default_rng(0).normal(size=(500, 4))
    >>> detector = Detector().fit(X[:400]).partial_fit(X[400:])
    >>> rows = [[0, 0, 0, 0], [0, 0, 9, 0]]
    >>> detector.predict(rows)
    array([ 1, -1])
    >>> detector.assess(rows).loc[1:, ["alarm", "sensor"]]
       alarm  sensor
    1   True       2
    >>> detector.p_values(rows) < 0.05
    array([False,  True])
    >>> detector.score_samples(rows).shape, detector.decision_function(rows).shape
    ((2,), (2,))
    >>> print(detector.explain(rows, by="column").loc[1].idxmax())
    2
    >>> print(abs(detector.expected(rows)[1, 2]) < 3)  # where the reading was 9
    True
    >>> X[200:220, 1] += 30
    >>> detector.incidents(X)[["start", "end", "sensor"]]
       start  end  sensor
    0    200  219       1
    >>> detector.review(X).healthy, len(detector.stream().assess(X[:10]))
    (False, 10)
    """

    NEEDS_NEW_FIT: ClassVar[str] = (
        "This detector was fitted by commonspace 0.2 or earlier, which kept too little to name "
        "sensors, expect values or take more rows. Fit it again."
    )
    _constraints: ClassVar[Constraints] = {
        "views": [None, "array-like", Mapping],
        "false_alarm_rate": [Interval(Real, 0, 1, closed="neither")],
        "random_state": ["random_state"],
        **SCALING_CONSTRAINTS,
    }
    _fitted = "model_"

    n_normal_: Annotated[int, Key("n_normal")]
    n_empty_cells_: Annotated[int, Key("n_empty_cells")]
    faulty_rows_: Annotated[Integers, Key("faulty_rows")]
    # A digest of the first training rows, which updates keep. It ties a stream's state to a model.
    lineage_: Annotated[str, Key("lineage", optional=True)]
    file_options_: Annotated[dict, Key("file_options", optional=True)]
    model_: Annotated[RowModel, Key("model")]

    def __init__(
        self,
        views: ViewSpec = None,
        false_alarm_rate: float = 0.05,
        random_state: Any = 0,
        standardize: Standardize = "auto",
    ) -> None:
        self.views = views
        self.false_alarm_rate = false_alarm_rate
        self.random_state = random_state
        self.standardize = standardize

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn from normal rows, in the order that they have.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : None, default=None
            Ignored.

        Returns
        -------
        self
        """
        self._start_fit()
        X, _, layout = self._read_training(X)
        self._learn(X, layout, Sample.empty(len(layout.columns), self._seed()), None)
        return self

    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        """Add normal rows, and calibrate again. If they are refused, the model stays as it was.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : None, default=None
            Ignored.

        Returns
        -------
        self
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        X, model = table_for(self, self._normal_rows(X)[0]), self.model_
        check_parameters(self)
        if not isinstance(model, RowModel):
            raise ValueError(self.NEEDS_NEW_FIT)
        self._learn(X, model.layout.with_categories_of(X), model.sample, model)
        return self

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31))

    def _read_training(self, X: Any, recording: Any = None) -> tuple[Any, Any, Layout]:
        views = X.views if self.views is None and is_files(X) else self.views
        if is_files(X):
            self.file_options_ = X.file_options
        X, recording = self._normal_rows(X, recording)
        X = training_table(self, X)
        self.views_ = Views.of_table(X, views)
        if len(self.views_) > MOST_VIEWS:
            raise ValueError(f"There are {len(self.views_)} views; the limit is {MOST_VIEWS}.")
        self.n_empty_cells_ = 0
        return X, recording, Layout.of(X, self.views_)

    def _learn(self, X: Any, layout: Layout, sample: Sample, earlier: RowModel | None) -> None:
        table, n_sensors = layout.table(X), len(layout.sensors)
        sample = sample.with_rows(table, max(MEMORY_ROWS, 2 * rows_needed(self.false_alarm_rate)))
        originals = sample.originals()
        distinct = sample.take(originals == np.arange(len(originals)))
        n_normal = self._count_normal(X, layout, distinct.table)
        readings = distinct.table[np.argsort(distinct.positions), :n_sensors]
        if len(sample.table) == sample.n_seen:
            exclusion_radius = decorrelation_lag(readings)
        else:
            exclusion_radius = max(
                earlier.terms.memory.exclusion_radius if earlier else 0,
                decorrelation_lag(table[:, :n_sensors]),
            )
            # On a first fit, the sample holds no row that the table lacks.
            latest = table[:, :n_sensors]
            readings = np.vstack([readings, latest]) if earlier else latest
        ranges = Ranges.fit(readings, layout.sensor_groups)
        if earlier and earlier.ranges:
            ranges = ranges.including(earlier.ranges)
        if earlier:
            kinds = earlier.kinds.by_view
        else:
            kinds = Kinds.choose(self.standardize, layout, distinct.table)
        with threads_for(len(sample.table) * n_sensors**2):
            model, faulty = RowModel.fit(
                layout, self.n_features_in_, sample, originals, exclusion_radius, kinds
            )
            model = replace(model.recalibrated_on_folds(), ranges=ranges)
        self.n_empty_cells_ += count_empty_cells(table, layout)
        self._keep_lineage(earlier or model)
        self.n_normal_, self.faulty_rows_, self.model_ = n_normal, faulty, model

    def _keep_lineage(self, first_model: Any) -> None:
        self.lineage_ = getattr(self, "lineage_", None) or self._digest(first_model)

    def _identity(self) -> tuple[str, str]:
        """A digest that updates keep, and one that they change."""
        digest = self._digest(self.model_)
        return getattr(self, "lineage_", digest), digest

    def _digest(self, model: Any) -> str:
        """It changes with every fit and update."""
        if not isinstance(model, HasLayout):
            raise ValueError(self.NEEDS_NEW_FIT)
        rows = np.ascontiguousarray(model.sample.table[:: 1 + len(model.sample.table) // 1000])
        about: tuple = type(self).__name__, model.sample.n_seen, np.shape(model.sample.table)
        if roles := getattr(model, "roles", None):
            about += roles.inputs.tolist(), roles.angles.tolist(), roles.units
        return hashlib.sha256(repr(about).encode() + rows.tobytes()).hexdigest()[:16]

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
            raise InfeasibleSettingError(
                f"A false-alarm rate of {self.false_alarm_rate:g} needs at least {needed} distinct "
                f"normal rows, but there are only {n_normal} sample(s){whose} to calibrate on. "
                "Fit with that rate on enough rows, or accept a higher one."
            )

    def _judge(self, X: Any, *, blame: bool) -> Verdict:
        """Like every private method, this takes an `X` that `table_for` has made."""
        return self.model_.judge(X, blame)

    @property
    def view_kinds_(self) -> dict[Hashable, str]:
        if not isinstance(self.model_, RowModel):
            return dict.fromkeys(self.views_.names, READINGS)
        return dict(zip(self.views_.names, self.model_.kinds.by_view, strict=True))

    @property
    def offset_(self) -> float:
        self._check_rate(self.n_normal_)
        return math.log10(self.false_alarm_rate)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Higher is more normal: log10 of the p-value, carried on below the least possible one.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._judge(table_for(self, self._joined(X)), blame=False).scores

    def p_values(self, X: ArrayLike) -> np.ndarray:
        """The chance that a normal row with the same readings present is at least as strange.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._p_values(self.score_samples(X))

    def _p_values(self, scores: np.ndarray) -> np.ndarray:
        return np.maximum(10**scores, self.model_.least_p_value)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """`score_samples` less `offset_`: negative for alarms.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> np.ndarray:
        """+1 for normal rows and -1 for alarms.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def explain(self, X: ArrayLike, by: Literal["view", "column"] = "view") -> pd.DataFrame:
        """Each view's or each column's blame, with NaN for what a row lacks.

        A view's is about 0 or less if it is normal. A column's is the reading's distance from what
        the other columns imply, in normal deviations; columns in no view are left out.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        by : {"view", "column"}, default="view"
            What to blame.

        Returns
        -------
        pandas.DataFrame of shape (n_samples, n_views) or (n_samples, n_used_features)
            Higher is more to blame. Columns are in the order of `X`.
        """
        if by not in ("view", "column"):
            raise ValueError(f'by must be "view" or "column"; got {by!r}.')
        X = self._joined(X)
        table = table_for(self, X)
        verdict = self._judge(table, blame=True)
        if by == "view":
            return pd.DataFrame(verdict.by_view, _index(X), list(self.views_.names))
        if verdict.by_column is None:
            raise ValueError(self.NEEDS_NEW_FIT)
        used = np.unique(np.concatenate(self.views_.columns))
        names = self._column_names(table)[used]
        blame = pd.DataFrame(verdict.by_column[:, used], _index(X), names)
        if table is X or (labels := column_labels(X)) is None:
            return blame
        return blame[[label for label in labels if label in names]]

    def expected(self, X: ArrayLike) -> Any:
        """The value that each sensor should have had, by the row's other readings.

        A pandas or polars frame gives one of its own kind, with its columns in its order. Empty
        cells get a value too. Categories, and columns in no view, stay as they are.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray or DataFrame of shape (n_samples, n_features)
        """
        X = self._joined(X)
        table = table_for(self, X)
        values = self._expected(table)
        if not isinstance(table, pd.DataFrame):
            return np.where(np.isnan(values), table, values)
        sensors = np.flatnonzero(~np.isnan(values[0]))
        return with_columns(X, table, sensors, values[:, sensors])

    def _expected(self, X: Any) -> np.ndarray:
        return self.model_.expected(X)

    def assess(self, X: ArrayLike) -> pd.DataFrame:
        """Each row's `score`, `p_value` and `alarm`, the view most to `blame`, and its `sensor`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        pandas.DataFrame of shape (n_samples, 5)
            With the index of a pandas frame, and otherwise positions.
        """
        X = table_for(self, self._joined(X))
        verdict = self._judge(X, blame=True)
        return self._assessment(X, verdict.scores, *verdict.most_to_blame(self.views_))

    def incidents(self, X: ArrayLike, recording: ArrayLike | None = None) -> pd.DataFrame:
        """The faults in `X`, one in each row. They do not depend on `false_alarm_rate`.

        `start`, `end` and `raised` are labels of the index, or else positions. The manual's page on
        time series defines all the columns.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        recording : array-like of shape (n_samples,), default=None
            A label for each row, where `X` joins several recordings. Each is judged by itself.

        Returns
        -------
        pandas.DataFrame of shape (n_incidents, 15)
            `start`, `end`, `rows`, `p_value`, `view`, `sensor`, `reading`, `expected`, `kind`,
            `raised`, `severity`, `others`, `episodes`, `ongoing` and `recording`.
        """
        return self.review(X, recording=recording).incidents

    def review(
        self, X: ArrayLike, positions: bool = False, recording: ArrayLike | None = None
    ) -> Review:
        """`assess(X)` and `incidents(X)` in one pass. Rows may be wholly empty.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Or the frames of `read_recordings`, which every method takes in place of one table.
        positions : bool, default=False
            Whether the review names rows by position, whatever the index.
        recording : array-like of shape (n_samples,), default=None
            A label for each row, where `X` joins several recordings. Each is judged by itself.

        Returns
        -------
        Review
        """
        if is_files(X):
            _refuse_labels(recording)
            files = X.for_model(self).sources()
            sources = [replace(one, table=table_for(self, one.table)) for one in files]
        else:
            if not len(table := table_for(self, X)):
                raise ValueError("X has no rows to review.")
            sources = split_recordings(table, recording)
        return review_of(self, sources, positions)

    def stream(self) -> Stream:
        """An object whose `assess(rows)` and `incidents()` continue from the rows that it has seen.

        Returns
        -------
        Stream
            It starts with no history, and a later fit of this model does not change it.
        """
        check_is_fitted(self)
        return Stream(self)

    def _finder(self) -> Finder:
        if not isinstance(self.model_, RowModel):
            return Finder(silences={})
        return Finder({Cause.DEAD: self.model_.most_empty})

    def _burst(self) -> float:
        return self.model_.burst if isinstance(self.model_, RowModel) else 1

    def _training_step(self) -> float | None:
        """The seconds between the training rows, if the scores depend on them."""
        return None

    def _hindsight(self) -> Hindsight | None:
        """None, since a row's score depends on no other row."""
        return None

    def _follow(self, X: Any, history: History) -> Iterator[Judged]:
        """Judge rows that follow those in the `history`, in chunks. Rows may be wholly empty."""
        model, has_readings = self.model_, count_empty(X, self.views_)[1]
        if not isinstance(model, RowModel):  # It was saved by commonspace 0.2.
            judge = partial(model.judge, blame=True)
            scores, views, columns = self._blame_where(has_readings, X, judge)
            evidence = evidence_of_views(scores, views, len(self.views_), history)
            yield Judged(scores, views, columns, evidence)
            return
        table, n_sensors = model.layout.table(X, empty_rows=True), len(model.layout.sensors)
        size = max(_CHUNK_CELLS // table.shape[1], _LEAST_CHUNK_ROWS)
        for start in range(0, len(table), size):
            part, is_judged = table[start : start + size], has_readings[start : start + size]
            known = np.empty((is_judged.sum(), n_sensors))
            judge = partial(model.judge_table, blame=True, expected=known)
            scores, views, columns = self._blame_where(is_judged, part, judge)
            expected = np.full((len(part), n_sensors), np.nan)
            expected[is_judged] = known
            evidence = evidence_of_rows(model, part, scores, columns, expected, history)
            yield Judged(scores, views, columns, evidence)

    def _blame_where(
        self, is_judged: np.ndarray, rows: Any, judge: Callable[[Any], Verdict]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scores and `Verdict.most_to_blame` of some rows, with NaN and -1 for the others."""
        scores, (views, columns) = np.full(len(rows), np.nan), np.full((2, len(rows)), -1)
        if is_judged.any():
            verdict = judge(take_rows(rows, is_judged))
            scores[is_judged] = verdict.scores
            views[is_judged], columns[is_judged] = verdict.most_to_blame(self.views_)
        return scores, views, columns

    def _assessment(
        self, X: Any, scores: np.ndarray, views: np.ndarray, columns: np.ndarray
    ) -> pd.DataFrame:
        names_sensors = isinstance(self.model_, HasLayout)
        table = {
            "score": scores,
            "p_value": self._p_values(scores),
            "alarm": scores < self.offset_,
            "blame": _named(pd.Index(self.views_.names), views),
            "sensor": _named(self._column_names(X), columns) if names_sensors else None,
        }
        return pd.DataFrame(table, _index(X))

    def _joined(self, X: Any) -> Any:
        """The frames of `read_recordings` as one. Anything else stays as it is."""
        if not is_files(X):
            return X
        return pd.concat(source.table for source in X.for_model(self).sources())

    def _normal_rows(self, X: Any, recording: Any = None) -> tuple[Any, Any]:
        """`X` and `recording` for learning. The frames of `read_recordings` give both."""
        if not is_files(X):
            return X, recording
        _refuse_labels(recording)
        return (X.for_model(self) if self.__sklearn_is_fitted__() else X).normal_rows()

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


def _refuse_labels(recording: Any) -> None:
    if recording is not None:
        raise ValueError("The frames of read_recordings need no `recording`: each of them is one.")


def _named(names: pd.Index, positions: np.ndarray) -> Any:
    """The position -1, of a row that was not judged, gives a missing value."""
    return names.array.take(positions, allow_fill=True)


def count_empty_cells(table: np.ndarray, layout: Layout) -> int:
    """Those of a view that a row lacks altogether do not count."""
    if not (missing := np.isnan(table)).any():
        return 0
    by_view = (missing[:, columns] for columns in layout.members)
    return sum(int(is_empty[~is_empty.all(axis=1)].sum()) for is_empty in by_view)
