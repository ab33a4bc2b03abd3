"""Other libraries' detectors, with their default settings, behind one interface."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM

from commonspace.core.errors import InputError


class ShrunkDistance(BaseEstimator):
    """`LedoitWolf.mahalanobis`, negated, without inverting a matrix as large as the columns."""

    def fit(self, X: np.ndarray) -> Self:
        self.mean_, shrinkage = X.mean(axis=0), ledoit_wolf_shrinkage(X)
        _, deviations, self.axes_ = np.linalg.svd(X - self.mean_, full_matrices=False)
        variances = deviations**2 / len(X)
        self.floor_ = max(shrinkage, 1e-12) * variances.sum() / X.shape[1]
        self.variances_ = (1 - shrinkage) * variances + self.floor_
        self.offset_ = np.quantile(self._closeness(X), 0.1)
        return self

    def _closeness(self, X: np.ndarray) -> np.ndarray:
        along = (X - self.mean_) @ self.axes_.T
        rest = X - self.mean_ - along @ self.axes_
        return -(along**2) @ (1 / self.variances_) - (rest**2).sum(axis=1) / self.floor_

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self._closeness(X) - self.offset_


def _pyod(name: str) -> Any:
    try:
        from pyod.models.ecod import ECOD
        from pyod.models.knn import KNN
    except ImportError as error:
        raise InputError(f'{name} needs PyOD: pip install ".[dvc]" in the checkout.') from error
    return {"knn": KNN, "ecod": ECOD}[name]()


class Peer(OutlierMixin, BaseEstimator):
    """The detector called `model`."""

    def __init__(self, model: str = "oneclasssvm", random_state: int = 0) -> None:
        self.model = model
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        models = {
            "oneclasssvm": OneClassSVM(),
            "isolationforest": IsolationForest(random_state=self.random_state),
            "lof": LocalOutlierFactor(novelty=True),
            "ledoitwolf": ShrunkDistance(),
        }
        self.model_ = (models[self.model] if self.model in models else _pyod(self.model)).fit(X)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        scores = self.model_.decision_function(X)
        return self.model_.threshold_ - scores if hasattr(self.model_, "threshold_") else scores

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.where(self.decision_function(X) >= 0, 1, -1)
