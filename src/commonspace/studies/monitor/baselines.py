"""The control charts of PCA, and of dynamic PCA."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data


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
        self.axes_, self.variances_ = axes[:count], variances[:count]
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        centred = self._lagged(validate_data(self, X, reset=False)) - self.mean_
        along = centred @ self.axes_.T
        if self.statistic == "t2":
            return -(along**2 / self.variances_).sum(axis=1)
        return -((centred - along @ self.axes_) ** 2).sum(axis=1)
