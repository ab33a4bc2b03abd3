"""The multi-view anomaly detector, as a scikit-learn estimator."""

from collections.abc import Mapping
from numbers import Real
from typing import ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin
from sklearn.utils import Tags, check_random_state

from commonspace.core.estimator import Estimator, read, read_training
from commonspace.core.sklearn_private import (
    Constraints,
    Interval,
)
from commonspace.core.views import Blocks
from commonspace.detection.monitor import Monitor


class Detector(Monitor, OutlierMixin, Estimator):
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

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn from normal rows. Give a time series in its own order."""
        self._start_fit()
        blocks = read_training(self, X, self.views, scattered_nan=True)
        return self._learn(blocks, check_random_state(self.random_state))

    def _read(self, X: ArrayLike) -> Blocks:
        return read(self, X, scattered_nan=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
