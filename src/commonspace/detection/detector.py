"""The multi-view anomaly detector, as a scikit-learn estimator."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin
from sklearn.utils import Tags, check_random_state

from commonspace.core.estimator import Estimator, read, read_training
from commonspace.core.rows import chunks
from commonspace.core.sklearn_private import (
    Constraints,
    Interval,
)
from commonspace.core.stored import Key
from commonspace.core.threads import side_by_side
from commonspace.core.views import Blocks, ViewSpec
from commonspace.detection.calibration import Calibration, rows_needed
from commonspace.detection.evidence import Evidence
from commonspace.detection.folds import equal_rows, folds
from commonspace.detection.gaps import GapFiller

MOST_VIEWS = 100
_CALIBRATION_ROWS = 100_000
_CALIBRATION_VALUES = 10**7


class Detector(OutlierMixin, Estimator):
    """Alarms at a known false-alarm rate, learned from normal rows alone.

    A row is strange if one of its views is unlike that view's normal rows, or if two of its
    views do not belong together. Its p-value is the share of normal rows that are as strange,
    each scored by a model that did not see it.

    Parameters
    ----------
    views : list of int, mapping or None
        As in `MSSVDD`. A row in which a view is all NaN lacks that view; other NaN are filled.
    false_alarm_rate : float in (0, 1)
        The share of normal rows that raise an alarm. It takes `1 / rate - 1` distinct rows, and
        may be changed with `set_params` after fitting.
    random_state : int, RandomState or None
        Picks the sample that large data are fitted on.

    Attributes
    ----------
    offset_ : float
        `log10(false_alarm_rate)`: rows whose `score_samples` is below it are alarms.
    n_normal_ : int
        The distinct rows that calibrate the least attested view, which bound the rate.
    n_empty_cells_ : int
        How many single cells of the training rows were filled.
    """

    _constraints: ClassVar[Constraints] = {
        "views": [None, "array-like", Mapping],
        "false_alarm_rate": [Interval(Real, 0, 1, closed="neither")],
        "random_state": ["random_state"],
    }
    _fitted = "calibration_"

    n_normal_: Annotated[int, Key("n_normal")]
    n_empty_cells_: Annotated[int, Key("n_empty_cells")]
    fillers_: Annotated[list[GapFiller], Key("gap_fillers")]
    evidence_: Annotated[Evidence, Key("evidence")]
    calibration_: Annotated[Calibration, Key("calibration")]

    def __init__(
        self, views: ViewSpec = None, false_alarm_rate: float = 0.05, random_state: Any = 0
    ) -> None:
        self.views = views
        self.false_alarm_rate = false_alarm_rate
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn from normal rows. Give a time series in its own order."""
        self._start_fit()
        blocks = read_training(self, X, self.views, scattered_nan=True)
        return self._learn(blocks, check_random_state(self.random_state))

    def _learn(self, blocks: Blocks, random: np.random.RandomState) -> Self:
        n, n_views = blocks.present.shape
        if n_views > MOST_VIEWS:
            raise ValueError(f"There are {n_views} views; the limit is {MOST_VIEWS}.")
        groups = equal_rows(blocks)
        self.n_empty_cells_, self.n_normal_, self.fillers_ = 0, n, []
        for m in range(n_views):
            rows = blocks.rows_with(m)
            empty = np.isnan(rows)
            self._check_view(m, blocks, groups, empty)
            self.n_empty_cells_ += int(np.count_nonzero(empty))
            self.fillers_.append(GapFiller.fit(rows, empty))
        blocks = self._filled(blocks)

        most = min(_CALIBRATION_ROWS, 2 * _CALIBRATION_VALUES // (n_views * (n_views + 1)))
        share = max(most, 2 * rows_needed(self.false_alarm_rate)) / blocks.present.sum(axis=0)
        scored = random.uniform(size=n) < (blocks.present.T * share[:, None]).max(axis=0)

        def fit_and_score(job: tuple[np.ndarray, np.ndarray]) -> tuple[Evidence, list[Any]]:
            train, held = job
            evidence = Evidence.fit(blocks, train, seed)
            rows = blocks.take(scored & held)
            return evidence, [evidence(rows.take(part)) for part in _chunks(rows)]

        seed, everything = random.randint(2**31), np.ones(n, bool)
        jobs = [(everything, ~everything), *folds(blocks, groups)]
        (self.evidence_, _), *by_fold = side_by_side(fit_and_score, jobs)
        held_out = [chunk for _, scores in by_fold for chunk in scores]
        self.calibration_ = Calibration.fit(*map(np.vstack, zip(*held_out, strict=True)))
        self.n_normal_ = min(self.n_normal_, self.calibration_.n_rows)
        return self

    def _check_view(self, view: int, blocks: Blocks, groups: np.ndarray, empty: np.ndarray) -> None:
        distinct = np.count_nonzero(np.bincount(groups[blocks.present[:, view]]))
        self.n_normal_ = min(int(distinct), self.n_normal_)
        self._check_rate("" if blocks.complete else f" with view {self.views_.names[view]!r}")
        if empty[0].any() and (hollow := empty.all(axis=0)).any():
            column = int(self.views_.columns[view][hollow.argmax()])
            name = getattr(self, "feature_names_in_", range(column + 1))[column]
            raise ValueError(f"Column {name!r} has no value in any training row.")

    def _check_rate(self, whose: str = "") -> None:
        if not 0 < self.false_alarm_rate < 1:
            raise ValueError(
                f"false_alarm_rate must be between 0 and 1; got {self.false_alarm_rate!r}."
            )
        if (needed := rows_needed(self.false_alarm_rate)) > self.n_normal_:
            raise ValueError(
                f"A false-alarm rate of {self.false_alarm_rate:g} needs at least {needed} distinct "
                f"normal rows, but there are only {self.n_normal_} sample(s){whose} to calibrate "
                "on. Fit on more rows, or accept a higher rate."
            )

    @property
    def offset_(self) -> float:
        self._check_rate()
        return math.log10(self.false_alarm_rate)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Higher is more normal: log10 of the p-value, carried on below the least possible one."""
        return self._judge(X, blame=False)[0]

    def p_values(self, X: ArrayLike) -> np.ndarray:
        """The chance that a normal row with the same views is at least as strange."""
        return self._p_values(self.score_samples(X))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """`score_samples` less `offset_`: negative for alarms."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> np.ndarray:
        """+1 for normal rows and -1 for alarms."""
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def explain(self, X: ArrayLike) -> pd.DataFrame:
        """Each view's blame, rows by views: about 0 if normal, and NaN if the row lacks it."""
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(self._judge(X, blame=True)[1], index, list(self.views_.names))

    def assess(self, X: ArrayLike) -> pd.DataFrame:
        """Each row's `score`, `p_value`, `alarm` and the view most to `blame`, in one pass."""
        scores, blame = self._judge(X, blame=True)
        names = pd.Series(self.views_.names).to_numpy()[np.nanargmax(blame, axis=1)]
        columns = {"score": scores, "p_value": self._p_values(scores)}
        columns |= {"alarm": scores < self.offset_, "blame": names}
        return pd.DataFrame(columns, X.index if isinstance(X, pd.DataFrame) else None)

    def _p_values(self, scores: np.ndarray) -> np.ndarray:
        return np.maximum(10**scores, 1 / (len(self.calibration_.z) + 1))

    def _filled(self, blocks: Blocks) -> Blocks:
        parts = zip(self.fillers_, blocks.arrays, blocks.present.T, strict=True)
        return Blocks([fill(rows, present) for fill, rows, present in parts], blocks.present)

    def _judge(self, X: ArrayLike, *, blame: bool) -> tuple[np.ndarray, np.ndarray]:
        def judge(part: Blocks) -> tuple[np.ndarray, np.ndarray]:
            z = calibration.standardised(*self.evidence_(self._filled(part)))
            return calibration.strangeness(z), calibration.blame(z) if blame else z[:0]

        blocks, calibration = read(self, X, scattered_nan=True), self.calibration_
        if len(parts := _chunks(blocks)) == 1:
            strangeness, blames = judge(blocks)
        else:
            judged = side_by_side(judge, map(blocks.take, parts))
            strangeness, blames = map(np.concatenate, zip(*judged, strict=True))
        return calibration.log_p(strangeness, blocks.present), blames

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _chunks(blocks: Blocks) -> list[slice]:
    n, n_views = blocks.present.shape
    values = sum(array.shape[1] for array in blocks.arrays) + n_views * (n_views + 20)
    return list(chunks(n, values // 4))
