"""Strong one-class baselines, each with a threshold set on left-out training rows.

Equal rows count once, so that none vouches for its copy.
"""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors

from commonspace.core.errors import InfeasibleSettingError
from commonspace.core.rows import Scaler
from commonspace.core.scaling import Standardize
from commonspace.core.view_scaler import ViewScaler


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


def _check_enough(n_neighbors: int, X: np.ndarray) -> None:
    if n_neighbors >= len(X):
        raise InfeasibleSettingError(f"n_neighbors={n_neighbors} needs more rows.")


class Neighbours(_LeaveOneOut):
    """The distance to the k-th neighbour ("knn"), or the local outlier factor ("lof")."""

    def __init__(
        self,
        model: str = "knn",
        n_neighbors: int = 5,
        nu: float = 0.1,
        standardize: Standardize = "auto",
    ) -> None:
        self.model = model
        self.n_neighbors = n_neighbors
        self.nu = nu
        self.standardize = standardize

    def _learn(self, X: np.ndarray) -> np.ndarray:
        _check_enough(self.n_neighbors, X)
        self.scaler_ = ViewScaler(None, self.standardize, keep_outliers=True)
        [rows] = self.scaler_.fit_views(X)
        if self.model == "lof":
            self.model_ = LocalOutlierFactor(self.n_neighbors, novelty=True).fit(rows)
            return -self.model_.negative_outlier_factor_
        self.model_ = NearestNeighbors(n_neighbors=self.n_neighbors).fit(rows)
        return self.model_.kneighbors()[0][:, -1]

    def _strangeness(self, X: np.ndarray) -> np.ndarray:
        if self.model == "lof":
            return -self.model_.score_samples(self.scaler_.transform(X))
        return self.model_.kneighbors(self.scaler_.transform(X))[0][:, -1]


class NeighboursByView(_LeaveOneOut):
    """Each view's mean distance to its k nearest rows, standardised and averaged over the views."""

    def __init__(
        self,
        views: list[int] | None = None,
        n_neighbors: int = 5,
        nu: float = 0.1,
        standardize: Standardize = "auto",
    ) -> None:
        self.views = views
        self.n_neighbors = n_neighbors
        self.nu = nu
        self.standardize = standardize

    def _learn(self, X: np.ndarray) -> np.ndarray:
        _check_enough(self.n_neighbors, X)
        self.scaler_ = ViewScaler(self.views, self.standardize, keep_outliers=True)
        self.searches_ = [
            NearestNeighbors(n_neighbors=self.n_neighbors).fit(rows)
            for rows in self.scaler_.fit_views(X)
        ]
        distances = np.transpose([search.kneighbors()[0].mean(axis=1) for search in self.searches_])
        self.distance_scaler_ = Scaler.fit(distances)
        return self.distance_scaler_(distances).mean(axis=1)

    def _strangeness(self, X: np.ndarray) -> np.ndarray:
        views = zip(self.searches_, self.scaler_.transform_views(X), strict=True)
        distances = np.transpose(
            [search.kneighbors(rows)[0].mean(axis=1) for search, rows in views]
        )
        return self.distance_scaler_(distances).mean(axis=1)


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
        standardize: Standardize = "auto",
    ) -> None:
        self.views = views
        self.width = width
        self.ridge = ridge
        self.nu = nu
        self.standardize = standardize

    def _kernel(self, m: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows' kernel values with themselves, and with view `m`'s training rows."""
        points = self.points_[m]
        variance = np.mean(np.sum(points**2, axis=1)) or 1.0
        if self.width is None:
            return np.sum(rows**2, axis=1) / variance, rows @ points.T / variance
        squares = euclidean_distances(rows, points, squared=True)
        return np.ones(len(rows)), np.exp(-squares / (2 * self.width * variance))

    def _learn(self, X: np.ndarray) -> np.ndarray:
        self.scaler_ = ViewScaler(self.views, self.standardize, keep_outliers=True)
        views, ridge = self.scaler_.fit_views(X), self.ridge * len(X)
        self.means_ = [rows.mean(axis=0) for rows in views]  # An unscaled view is not centred yet.
        self.points_ = [rows - mean for rows, mean in zip(views, self.means_, strict=True)]
        self.inverses_ = [
            np.linalg.inv(self._kernel(m, points)[1] + ridge * np.eye(len(X)))
            for m, points in enumerate(self.points_)
        ]
        logs = _logs([1 / np.diagonal(inverse) - ridge for inverse in self.inverses_])
        self.log_scaler_ = Scaler.fit(logs)
        return self.log_scaler_(logs).max(axis=1)

    def _strangeness(self, X: np.ndarray) -> np.ndarray:
        distances = []
        for m, rows in enumerate(self.scaler_.transform_views(X)):
            diagonal, k = self._kernel(m, rows - self.means_[m])
            distances.append(diagonal - np.sum((k @ self.inverses_[m]) * k, axis=1))
        return self.log_scaler_(_logs(distances)).max(axis=1)


def _logs(distances: list[np.ndarray]) -> np.ndarray:
    return np.log(np.maximum(np.transpose(distances), 1e-12))
