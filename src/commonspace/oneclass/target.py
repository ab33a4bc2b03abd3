"""A one-class model as a classifier, so that scikit-learn's searches can tune it."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    MetaEstimatorMixin,
    clone,
    is_outlier_detector,
)
from sklearn.metrics import recall_score
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.validation import check_is_fitted, column_or_1d

from commonspace.core.labels import encode_labels
from commonspace.core.tables import select_columns


class TargetOnly(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Fit a one-class estimator on the target rows alone, and answer in the labels of `y`.

    A one-class estimator ignores `y`, so a search would train it on the outliers too. This
    wrapper is a classifier: folds are stratified, and with two labels every scorer that needs no
    probabilities works, whichever label is the target.

    With more labels, `score` still judges target against rest. scikit-learn's own scorers cannot:
    "roc_auc" refuses, and "accuracy" wants the very class, which a one-class model does not know.
    For those, pass `np.isin(y, target)` as `y`, and `target=True`.

    Parameters
    ----------
    estimator : outlier detector
        Such as `SVDD`, or a `Pipeline` that ends in one. Put preprocessing in here, so that it
        does not see the outliers either.
    target : label or list of labels
        The rows to train on. Each label must be in `y`.
    outlier : label, default=None
        What `predict` calls a rejected row. By default the commonest other label in `y`, so it is
        needed if a training part holds targets alone.

    Attributes
    ----------
    estimator_ : outlier detector
        The fitted clone. This is the model to `save`.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels, with `outlier` among them.
    is_target_ : ndarray of shape (n_classes,)
        Which of `classes_` are targets.
    target_label_ : label
        What `predict` calls an accepted row. Of several targets, the commonest.
    outlier_label_ : label
        What `predict` calls a rejected row.

    Notes
    -----
    This is commonspace's own wrapper, and follows no paper.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import GridSearchCV
    >>> from commonspace import SVDD, TargetOnly
    >>> X, y = load_iris(return_X_y=True)
    >>> search = GridSearchCV(TargetOnly(SVDD(), target=0), {"estimator__nu": [0.05, 0.2]})
    >>> model = search.fit(X, y).best_estimator_
    >>> model.predict(X[[0, 60]])
    array([0, 1])
    >>> model.decision_function(X).shape
    (150, 3)
    >>> model.score(X, y) > 0.9
    True
    """

    def __init__(self, estimator: BaseEstimator, target: Any, *, outlier: Any = None) -> None:
        self.estimator = estimator
        self.target = target
        self.outlier = outlier

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        tags.classifier_tags.poor_score = True  # It never tells one outlier class from another.
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "estimator_" in vars(self)

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Fit a clone of `estimator` on the rows of `X` whose label in `y` is a target.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,), default=None
            Each row's class. None is an error.

        Returns
        -------
        self
        """
        self.__dict__.pop("estimator_", None)  # A fit that fails leaves no earlier model.
        self._check_estimator()
        rows: Any = indexable(X)[0]
        if not hasattr(rows, "shape"):
            rows = np.asarray(rows)
        classes, positions = encode_labels(y, rows.shape[0])
        is_target, counts = self._find_targets(classes), np.bincount(positions)
        self.target_label_ = classes[np.argmax(counts * is_target)]
        self.outlier_label_ = self.outlier
        if self.outlier is None and not is_target.all():
            self.outlier_label_ = classes[np.argmax(counts * ~is_target)]
        self.classes_ = self._with_outlier(classes, is_target)
        self.is_target_ = np.isin(self.classes_, classes[is_target])
        targets = _take_rows(rows, np.flatnonzero(is_target[positions]))
        self.estimator_ = clone(self.estimator).fit(targets)
        return self

    def _check_estimator(self) -> None:
        has_scores = hasattr(self.estimator, "decision_function")
        if not (has_scores and is_outlier_detector(self.estimator)):
            raise ValueError(
                "TargetOnly needs an outlier detector with a decision_function, such as SVDD() or "
                f"LocalOutlierFactor(novelty=True); got {self.estimator!r}."
            )

    def _find_targets(self, classes: np.ndarray) -> np.ndarray:
        """Which of `classes` are targets."""
        is_one_label = isinstance(self.target, str | bytes) or not np.iterable(self.target)
        wanted = [self.target] if is_one_label else list(self.target)
        if not wanted:
            raise ValueError("target is empty: it must name at least one label.")
        labels = classes.tolist()
        for label in wanted:
            if label not in labels:
                raise ValueError(f"No row of y has the target {label!r}; its labels are {labels}.")
        return np.array([label in wanted for label in labels])

    def _with_outlier(self, classes: np.ndarray, is_target: np.ndarray) -> np.ndarray:
        """The sorted classes, with `outlier` among them."""
        if self.outlier is None:
            return classes
        if np.ndim(self.outlier) or isinstance(self.outlier, str) != isinstance(classes[0], str):
            raise ValueError(
                f"outlier={self.outlier!r} must be one label like those of y, {classes.tolist()}."
            )
        if self.outlier in classes[is_target].tolist():
            raise ValueError(f"outlier={self.outlier!r} is also a target.")
        return np.union1d(classes, [self.outlier])

    @property
    def n_features_in_(self) -> int:
        """The number of columns that `estimator_` was fitted on."""
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        """Their names, if they had any."""
        return self.estimator_.feature_names_in_

    def _selected(self, X: ArrayLike) -> Any:
        """The training columns of a frame, which another library's estimator would not pick."""
        return select_columns(X, getattr(self, "feature_names_in_", None))

    def _named_classes(self) -> tuple[int, int]:
        """The positions in `classes_` of the labels for an accepted and for a rejected row."""
        check_is_fitted(self)
        if self.outlier_label_ is None:
            raise ValueError(
                "y had no class but the target, so there is no label for a rejected row. Name one "
                "with TargetOnly(..., outlier=label), or use estimator_ directly."
            )
        labels = list(self.classes_)
        return labels.index(self.target_label_), labels.index(self.outlier_label_)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Label each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
            `target_label_` where `estimator_` accepts the row, and else `outlier_label_`.
        """
        accepted, rejected = self._named_classes()
        is_accepted = self.estimator_.predict(self._selected(X)) == 1
        return self.classes_[np.where(is_accepted, accepted, rejected)]

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The scores of `estimator_`, with the signs that scorers expect of a classifier.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, positive for `classes_[1]`, **even if that is the outlier**. With
            more, a column for each. `estimator_.decision_function` is always positive for targets.
        """
        named = self._named_classes()
        normality = self.estimator_.decision_function(self._selected(X))
        scores = np.outer(normality, np.where(self.is_target_, 1, -1))
        if len(self.classes_) == 2:
            return scores[:, 1]
        # The classes that `predict` never gives must not tie with those that it does.
        return scores - np.isin(np.arange(len(self.classes_)), named, invert=True)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The balanced accuracy of target against rest, which accepting every row cannot win.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Each row's class.
        sample_weight : array-like of shape (n_samples,), default=None
            By default all rows count alike.

        Returns
        -------
        float
            The mean of the shares of targets accepted and of other rows rejected. If `y` has only
            one of the two kinds, its share.
        """
        check_is_fitted(self)
        labels = column_or_1d(y)
        if isinstance(labels[0], str) != isinstance(self.classes_[0], str):
            raise ValueError(f"y has labels unlike those of training, {self.classes_.tolist()}.")
        truth = np.isin(labels, self.classes_[self.is_target_])
        accepted = self.estimator_.predict(self._selected(X)) == 1
        options = {"labels": np.unique(truth), "average": "macro", "sample_weight": sample_weight}
        return float(recall_score(truth, accepted, **options))


def _take_rows(X: Any, positions: np.ndarray) -> Any:
    if isinstance(X, list | tuple):
        return [X[position] for position in positions]
    return X.iloc[positions] if hasattr(X, "iloc") else X[positions]
