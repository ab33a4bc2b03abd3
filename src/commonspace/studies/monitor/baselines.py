"""Simple detectors for time series. Each scores a row by that row and those before it."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.base import BaseEstimator
from sklearn.metrics import pairwise_distances_argmin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import validate_data

_DESCRIPTIONS = ("values", "shape", "summary")
_MOST_PARTS = 16


class RangeCheck(BaseEstimator):
    """How far a row is inside the training range of every sensor, in widths of that range.

    The score is negative exactly when a reading is outside its range.
    """

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        X = validate_data(self, X)
        self.lowest_, self.highest_ = X.min(axis=0), X.max(axis=0)
        return self

    def sensor_scores(self, X: np.ndarray) -> np.ndarray:
        X = validate_data(self, X, reset=False)
        widths = self.highest_ - self.lowest_
        return np.minimum(X - self.lowest_, self.highest_ - X) / np.where(widths > 0, widths, 1)

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.sensor_scores(X).min(axis=1)


class WindowDistance(BaseEstimator):
    """The distance from the last `length` rows to the nearest training window, negated.

    This is the idea of the matrix profile, on standardised sensors. A window's `description` is its
    "values" (the means of at most 16 equal parts), its "shape" (those less their mean), or its
    "summary" (each sensor's mean, deviation, minimum and maximum). At most `most_windows` training
    windows are kept, evenly spread.
    """

    def __init__(
        self, length: int = 16, description: str = "values", most_windows: int = 3000
    ) -> None:
        self.length = length
        self.description = description
        self.most_windows = most_windows

    def _described(self, X: np.ndarray) -> np.ndarray:
        """A description of the window that ends at each row. The first ones are mirrored."""
        padded = np.pad(self.scaler_.transform(X), [(self.length - 1, 0), (0, 0)], "reflect")
        windows = sliding_window_view(padded, self.length, axis=0)
        if self.description == "summary":
            rolling = pd.DataFrame(padded).rolling(self.length)
            summaries = [rolling.mean(), rolling.std(ddof=0), rolling.min(), rolling.max()]
            return np.hstack(summaries)[self.length - 1 :]
        parts = np.array_split(windows, min(self.length, _MOST_PARTS), axis=2)
        means = np.stack([part.mean(axis=2) for part in parts], axis=2)
        if self.description == "shape":
            means -= means.mean(axis=2, keepdims=True)
        return means.reshape(len(X), -1)

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        if self.description not in _DESCRIPTIONS:
            raise ValueError(
                f"description must be one of {_DESCRIPTIONS}; got {self.description!r}."
            )
        self.scaler_ = StandardScaler().fit(validate_data(self, X))
        windows = self._described(X)
        kept = np.linspace(0, len(windows) - 1, min(self.most_windows, len(windows)))
        self.windows_ = np.unique(windows[kept.astype(int)], axis=0)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        windows = self._described(validate_data(self, X, reset=False))
        nearest = pairwise_distances_argmin(windows, self.windows_)
        # Subtracting gives exactly 0 for equal windows, which the search's products do not.
        return -np.linalg.norm(windows - self.windows_[nearest], axis=1)


class PCAChart(BaseEstimator):
    """Hotelling's T² on the leading components, or Q, the squared distance from them; negated.

    The components are the fewest that explain the share `explained` of the variance, and never
    all. With `lags`, each row is first joined to that many rows before it, which is dynamic PCA.
    """

    def __init__(self, statistic: str = "t2", lags: int = 0, explained: float = 0.9) -> None:
        self.statistic = statistic
        self.lags = lags
        self.explained = explained

    def _lagged(self, X: np.ndarray) -> np.ndarray:
        """The first row stands in for those before it."""
        rows = np.arange(len(X))
        return np.hstack([X[np.maximum(rows - lag, 0)] for lag in range(self.lags + 1)])

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        if self.statistic not in ("t2", "q"):
            raise ValueError(f'statistic must be "t2" or "q"; got {self.statistic!r}.')
        rows = self._lagged(validate_data(self, X))[self.lags :]
        self.mean_ = rows.mean(axis=0)
        _, lengths, axes = np.linalg.svd(rows - self.mean_, full_matrices=False)
        variances = lengths**2 / (len(rows) - 1)
        needed = int(np.searchsorted(np.cumsum(variances), self.explained * variances.sum())) + 1
        count = max(1, min(needed, len(variances) - 1))
        self.axes_ = axes[:count]
        self.variances_ = np.where(variances > 0, variances, 1)[:count]  # Equal rows have no scale.
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        centred = self._lagged(validate_data(self, X, reset=False)) - self.mean_
        along = centred @ self.axes_.T
        if self.statistic == "t2":
            return -(along**2 / self.variances_).sum(axis=1)
        return -((centred - along @ self.axes_) ** 2).sum(axis=1)
