"""The baselines of the cross-modal experiments."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from commonspace.core.axes import principal_axes
from commonspace.core.estimator import read_training
from commonspace.core.scaling import Standardize
from commonspace.core.view_scaler import ViewScaler
from commonspace.core.views import ViewSpec, average, split
from commonspace.crossmodal.cfa import CFA
from commonspace.studies.crossmodal.probabilities import pairwise_coupled, recalibrated


class ProjectedSVM(ClassifierMixin, BaseEstimator):
    """CFA, then one linear SVM on all views' projections. With `whiten`, CFA becomes CCA."""

    def __init__(
        self,
        views: ViewSpec = None,
        n_components: int | None = None,
        C: float = 1.0,
        kernel: str = "linear",
        sigma: float | str = "scale",
        standardize: Standardize = True,
        whiten: bool = False,
    ) -> None:
        self.views = views
        self.n_components = n_components
        self.C = C
        self.kernel = kernel
        self.sigma = sigma
        self.standardize = standardize
        self.whiten = whiten

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        blocks = read_training(self, X, self.views)
        self.whitening_ = []
        for rows in map(blocks.rows_with, range(len(self.views_)) if self.whiten else ()):
            rank = len(principal_axes(StandardScaler().fit_transform(rows), np.ones(len(rows))))
            whitening = make_pipeline(StandardScaler(), PCA(rank, whiten=True, svd_solver="full"))
            self.whitening_.append(whitening.fit(rows))
        widths = [step[-1].n_components_ for step in self.whitening_] or self.views
        standardize = False if self.whiten else self.standardize
        self.cfa_ = CFA(widths, self.n_components, self.kernel, self.sigma, standardize)
        points = np.vstack(np.hsplit(self.cfa_.fit_transform(self._input(X)), len(self.views_)))
        has = blocks.present.T.ravel()
        self.unit_ = points[has].std()  # So that one grid of C suits every kernel.
        labels = np.tile(y, len(self.views_))[has]
        self.svm_ = LinearSVC(C=self.C, dual=False).fit(points[has] / self.unit_, labels)
        return self

    def _input(self, X: np.ndarray) -> np.ndarray:
        if not self.whiten:
            return X
        blocks = split(X, self.views_)
        parts = zip(self.whitening_, blocks.arrays, blocks.present.T, strict=True)
        return np.hstack(
            [np.where(has[:, None], f.transform(np.nan_to_num(a)), np.nan) for f, a, has in parts]
        )

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.cfa_.transform(self._input(X))

    def predict(self, X: np.ndarray) -> np.ndarray:
        points = average(
            np.hsplit(self.transform(X), len(self.views_)), split(X, self.views_).present
        )
        return self.svm_.predict(points / self.unit_)


class Separate(ClassifierMixin, BaseEstimator):
    """A classifier for each view. A row is judged by the first view that it has.

    After `fit_joint`, a further classifier judges the rows that have every view.
    """

    def __init__(
        self,
        views: ViewSpec = None,
        model: str = "logistic",
        C: float = 1.0,
        standardize: Standardize = True,
    ) -> None:
        self.views = views
        self.model = model
        self.C = C
        self.standardize = standardize

    def _pipeline(self, views: ViewSpec) -> Pipeline:
        models = {
            "logistic": LogisticRegression(alpha=1 / self.C, max_iter=2000),
            "svm": SVC(C=self.C, decision_function_shape="ovo"),
        }
        return make_pipeline(ViewScaler(views, self.standardize), models[self.model])

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        blocks, self.classes_ = read_training(self, X, self.views), np.unique(y)
        self.models_ = [
            self._pipeline(None).fit(blocks.rows_with(m), y[has])
            for m, has in enumerate(blocks.present.T)
        ]
        self.joint_: Pipeline | None = None
        return self

    def fit_joint(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Learn from all views side by side. The search does not need this, so `fit` does not."""
        is_complete = split(X, self.views_).present.all(axis=1)
        if len(np.unique(y[is_complete])) > 1:
            self.joint_ = self._pipeline(self.views).fit(X[is_complete], y[is_complete])
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        blocks, labels = split(X, self.views_), np.empty(len(X), self.classes_.dtype)
        first, is_complete = blocks.present.argmax(axis=1), blocks.present.all(axis=1)
        for m in np.unique(first):
            labels[first == m] = self.models_[m].predict(blocks.arrays[m][first == m])
        if self.joint_ is not None and is_complete.any():
            labels[is_complete] = self.joint_.predict(X[is_complete])
        return labels

    def calibrate(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Learn probabilities on the training data. It takes five more fits, so `fit` does not."""
        blocks = split(X, self.views_)
        method = pairwise_coupled if self.model == "svm" else recalibrated
        self.probabilities_ = [
            method(self.models_[m], blocks.rows_with(m), y[has])
            for m, has in enumerate(blocks.present.T)
        ]
        return self

    def similarity(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """The chance that two rows share a class, as (rows of A, rows of B). `calibrate` first."""
        return self._probabilities(A) @ self._probabilities(B).T

    def _probabilities(self, X: np.ndarray) -> np.ndarray:
        blocks, result = split(X, self.views_), np.zeros((len(X), len(self.classes_)))
        first = blocks.present.argmax(axis=1)
        for m in np.unique(first):
            known = np.isin(self.classes_, self.models_[m].classes_)
            result[np.ix_(first == m, known)] = self.probabilities_[m](blocks.arrays[m][first == m])
        return result
