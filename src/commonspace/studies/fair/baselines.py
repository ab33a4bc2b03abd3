"""Strong one-class baselines, each with a threshold set on left-out training rows.

Equal rows count once, so that none vouches for its copy.
"""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors

from commonspace.core.errors import InfeasibleSettingError
from commonspace.core.rows import Scaler


class _LeaveOneOut(OutlierMixin, BaseEstimator, ABC):
    """A detector that rejects the share `nu` of unseen target rows."""

    nu: float

    @abstractmethod
    def _learn(self, X: np.ndarray) -> np.ndarray:
        """Fit, and give each row's strangeness as if it had been left out."""

    @abstractmethod
    def _strangeness(self, X: np.ndarray) -> np.ndarray: ...

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        left_out = self._learn(np.unique(X, axis=0))
        self.threshold_ = np.quantile(left_out, 1 - self.nu, method="weibull")
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.threshold_ - self._strangeness(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.where(self.decision_function(X) >= 0, 1, -1)


class Neighbours(_LeaveOneOut):
    """The distance to the k-th neighbour ("knn"), or the local outlier factor ("lof")."""

    def __init__(
        self, model: str = "knn", n_neighbors: int = 5, nu: float = 0.1, standardize: bool = True
    ) -> None:
        self.model = model
        self.n_neighbors = n_neighbors
        self.nu = nu
        self.standardize = standardize

    def _learn(self, X: np.ndarray) -> np.ndarray:
        if self.n_neighbors >= len(X):
            raise InfeasibleSettingError(f"n_neighbors={self.n_neighbors} needs more rows.")
        self.scaler_ = Scaler.fit(X, standardize=self.standardize)
        if self.model == "lof":
            self.model_ = LocalOutlierFactor(self.n_neighbors, novelty=True).fit(self.scaler_(X))
            return -self.model_.negative_outlier_factor_
        self.model_ = NearestNeighbors(n_neighbors=self.n_neighbors).fit(self.scaler_(X))
        return self.model_.kneighbors()[0][:, -1]

    def _strangeness(self, X: np.ndarray) -> np.ndarray:
        if self.model == "lof":
            return -self.model_.score_samples(self.scaler_(X))
        return self.model_.kneighbors(self.scaler_(X))[0][:, -1]


class KernelMahalanobis(_LeaveOneOut):
    """Each view's distance `k(x, x) − kᵀ (K + λ)⁻¹ k`, with no subspace. The strangest decides.

    `width` is the RBF kernel's `2σ²` as a multiple of the rows' mean squared distance, or None for
    the linear kernel. Either has a mean diagonal of 1, and `λ` is `ridge` times the rows.
    """

    def __init__(
        self,
        views: list[int] | None = None,
        width: float | None = 1.0,
        ridge: float = 0.01,
        nu: float = 0.1,
        standardize: bool = True,
    ) -> None:
        self.views = views
        self.width = width
        self.ridge = ridge
        self.nu = nu
        self.standardize = standardize

    def _split(self, X: np.ndarray) -> list[np.ndarray]:
        return np.hsplit(self.scaler_(X), np.cumsum(self.views or [0])[:-1])

    def _kernel(self, m: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows' kernel values with themselves, and with view `m`'s training rows."""
        points = self.points_[m]
        variance = np.mean(np.sum(points**2, axis=1)) or 1.0
        if self.width is None:
            return np.sum(rows**2, axis=1) / variance, rows @ points.T / variance
        squares = cdist(rows, points, "sqeuclidean")
        return np.ones(len(rows)), np.exp(-squares / (2 * self.width * variance))

    def _learn(self, X: np.ndarray) -> np.ndarray:
        scaler, ridge = Scaler.fit(X), self.ridge * len(X)
        self.scaler_ = scaler if self.standardize else Scaler(scaler.mean, np.ones(X.shape[1]))
        self.points_ = self._split(X)
        self.inverses_ = [
            np.linalg.inv(self._kernel(m, points)[1] + ridge * np.eye(len(X)))
            for m, points in enumerate(self.points_)
        ]
        logs = _logs([1 / np.diagonal(inverse) - ridge for inverse in self.inverses_])
        self.log_scaler_ = Scaler.fit(logs)
        return self.log_scaler_(logs).max(axis=1)

    def _strangeness(self, X: np.ndarray) -> np.ndarray:
        distances = []
        for m, rows in enumerate(self._split(X)):
            own, k = self._kernel(m, rows)
            distances.append(own - np.sum((k @ self.inverses_[m]) * k, axis=1))
        return self.log_scaler_(_logs(distances)).max(axis=1)


def _logs(distances: list[np.ndarray]) -> np.ndarray:
    return np.log(np.maximum(np.transpose(distances), 1e-12))
