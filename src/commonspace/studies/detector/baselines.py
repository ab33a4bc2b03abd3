"""Other libraries' detectors, with their default settings, behind one interface."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.ensemble import IsolationForest
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.svm import OneClassSVM

from commonspace.core.extras import require

_WIDEST_FULL = 256


class ShrunkDistance(BaseEstimator):
    """`LedoitWolf.mahalanobis`, negated, without inverting a matrix as large as the columns."""

    def fit(self, X: np.ndarray) -> Self:
        self.mean_, shrinkage = X.mean(axis=0), ledoit_wolf_shrinkage(X)
        _, deviations, self.axes_ = np.linalg.svd(X - self.mean_, full_matrices=False)
        variances = deviations**2 / len(X)
        total = variances.sum() or 1.0  # Rows that are all equal have no scale.
        self.floor_ = max(shrinkage, 1e-12) * total / X.shape[1]
        self.variances_ = (1 - shrinkage) * variances + self.floor_
        self.offset_ = np.quantile(self._closeness(X), 0.1)
        return self

    def _closeness(self, X: np.ndarray) -> np.ndarray:
        along = (X - self.mean_) @ self.axes_.T
        rest = X - self.mean_ - along @ self.axes_
        return -(along**2) @ (1 / self.variances_) - (rest**2).sum(axis=1) / self.floor_

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self._closeness(X) - self.offset_


class FifthNeighbour(BaseEstimator):
    """The distance to the fifth nearest row, negated. PyOD's `KNN` ranks alike, but fits slowly."""

    def fit(self, X: np.ndarray) -> Self:
        self.model_ = NearestNeighbors(n_neighbors=5).fit(X)
        own = self.model_.kneighbors(X[:: max(1, len(X) // 500)], 6)[0][:, -1]
        self.offset_ = -np.quantile(own, 0.9)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return -self.model_.kneighbors(X)[0][:, -1] - self.offset_


class Mixture(BaseEstimator):
    """The log-density of the Gaussian mixture with the best BIC. On wide rows it is diagonal."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: np.ndarray) -> Self:
        kind = "full" if X.shape[1] <= _WIDEST_FULL else "diag"
        options = {"covariance_type": kind, "reg_covar": 0.01, "random_state": self.random_state}
        least = np.inf
        for count in 1, 2, 4, 8, 16:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model = GaussianMixture(min(count, len(X)), **options).fit(X)
            if (bic := model.bic(X)) >= least:
                break
            least, self.model_ = bic, model
        self.offset_ = np.quantile(self.model_.score_samples(X), 0.1)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.model_.score_samples(X) - self.offset_


def _ecod() -> Any:
    require("pyod", "The detector ecod")
    from pyod.models.ecod import ECOD

    return ECOD()


class Peer(OutlierMixin, BaseEstimator):
    """The detector called `model`, fitted on at most `most_rows` rows, evenly spread.

    It rejects the share `contamination` of its training rows, or by default what its library does.
    """

    def __init__(
        self,
        model: str = "oneclasssvm",
        most_rows: int | None = None,
        contamination: float | None = None,
        random_state: int = 0,
    ) -> None:
        self.contamination = contamination
        self.model = model
        self.most_rows = most_rows
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        makers = {
            "oneclasssvm": OneClassSVM,
            "isolationforest": partial(IsolationForest, random_state=self.random_state),
            "lof": partial(LocalOutlierFactor, novelty=True),
            "knn": FifthNeighbour,
            "ledoitwolf": ShrunkDistance,
            "mixture": partial(Mixture, self.random_state),
            "ecod": _ecod,
        }
        if self.most_rows and len(X) > self.most_rows:
            X = X[np.linspace(0, len(X) - 1, self.most_rows).astype(int)]
        self.model_, self.offset_ = makers[self.model]().fit(X), 0.0
        if self.contamination:
            self.offset_ = np.quantile(self.decision_function(X), self.contamination)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        scores = self.model_.decision_function(X)
        if hasattr(self.model_, "threshold_"):  # PyOD's scores are higher for outliers.
            scores = self.model_.threshold_ - scores
        return scores - self.offset_

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.where(self.decision_function(X) >= 0, 1, -1)
