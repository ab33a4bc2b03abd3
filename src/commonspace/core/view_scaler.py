"""The estimators' scaling as a scikit-learn transformer, so that every baseline gets it too."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from commonspace.core.scaling import Standardize, fit_scalings, prepare
from commonspace.core.views import ViewSpec, split, split_training


class ViewScaler(TransformerMixin, BaseEstimator):
    """Scales each view as suits its kind. `keep_outliers` is for one-class models' new rows."""

    def __init__(
        self, views: ViewSpec = None, standardize: Standardize = "auto", keep_outliers: bool = False
    ) -> None:
        self.views = views
        self.standardize = standardize
        self.keep_outliers = keep_outliers

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        self.fit_views(X)
        return self

    def fit_views(self, X: np.ndarray) -> list[np.ndarray]:
        """Fit, and return each view's scaled training rows."""
        self.views_, blocks = split_training(X, self.views)
        self.scalings_ = fit_scalings(blocks, self.views_, self.standardize)
        blocks = prepare(blocks, self.scalings_, keep_outliers=False)
        self.scalers_ = [s.scaler(blocks.rows_with(m)) for m, s in enumerate(self.scalings_)]
        return self._scaled(blocks.arrays)

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.hstack(self.transform_views(X))

    def transform_views(self, X: np.ndarray) -> list[np.ndarray]:
        blocks = prepare(split(X, self.views_), self.scalings_, keep_outliers=self.keep_outliers)
        return self._scaled(blocks.arrays)

    def _scaled(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        return [scaler(rows) for scaler, rows in zip(self.scalers_, arrays, strict=True)]
