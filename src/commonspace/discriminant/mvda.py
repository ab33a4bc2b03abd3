"""Multi-view discriminant analysis, batch and incremental, on vectors and on images."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import copy
from numbers import Integral, Real
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from commonspace.core.estimator import SCALING_CONSTRAINTS, ScalingEstimator, read, read_training
from commonspace.core.labels import encode_labels, merge_classes, require_two_classes
from commonspace.core.rows import squared_lengths
from commonspace.core.scaling import COUNTS, UNSCALED, Scaling, Standardize, kinds_of, prepare
from commonspace.core.sklearn_private import (
    ComponentNamesMixin,
    Constraints,
    Interval,
    StrOptions,
    check_parameters,
)
from commonspace.core.stored import Key, Labels
from commonspace.core.threads import threads_for
from commonspace.core.views import Blocks, ViewSpec, average
from commonspace.discriminant.ridge import DEFAULT_RIDGE, best_ridge
from commonspace.discriminant.solution import Cutoffs, Ridge, Solution, Solved, solve
from commonspace.discriminant.statistics import Statistics

_BY_VIEW = ("scalings_", "chosen_ridges_", "solved_ridges_")
"""The attributes, besides the statistics and the cache, that have an item for each view."""


def _samples(blocks: Blocks, view: int) -> np.ndarray:
    """The view's samples as (rows, features, width)."""
    rows = blocks.rows_with(view)
    return rows[:, :, None] if rows.ndim == 2 else rows


class MvDA(ComponentNamesMixin, ClassifierMixin, TransformerMixin, ScalingEstimator):
    """Multi-view discriminant analysis (Kan, Shan, Zhang, Lao and Chen, 2016).

    One projection for each view maps all views into a space where classes are tight and far
    apart: the leading solutions of `D w = λ S w`, for the between- and within-class scatter over
    all views. A row gets the class whose mean is nearest to the mean of its views' projections.

    The model keeps each view's class counts, class means and scatter, so any sequence of updates
    ends where a batch fit on the remaining data would, given the same `view_kinds_` and `ridge_`.
    Those are chosen on a view's first rows, and then stay. Updates are cheap, because the
    projections are solved for only when next needed.

    Parameters
    ----------
    views : list of int, mapping or None, default=None
        The views' widths, or their names mapped to columns: names, positions, or patterns such as
        `"Accel*"`. None is one view. A row in which a view is all NaN lacks that view.
        For images, `X` is rows x stacked heights x width, and the views divide the heights.
    n_components : int or None, default=None
        The dimension of the common space. By default one less than the classes.
    ridge : "auto", float or list of float, default="auto"
        The share of each feature's total scatter that is added to it; at least 1e-10 is. For counts
        and unscaled views it is a share of the view's mean scatter. A list has one for each view.
        "auto" chooses each view's by leaving out one row at a time.
    standardize : bool, str or mapping, default="auto"
        How each view is scaled, as in `MSSVDD`. Counts are not weighted by their rarity.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes that have samples now.
    views_ : Views
        The present views' `names`, and their `columns` in `X`.
    view_kinds_ : dict
        How each view is scaled, by its name.
    ridge_ : list of float
        Each view's ridge.
    components_ : list of ndarray of shape (n_components, n_view_features)
        The projections, which act on each view less its mean. Rows of counts are scaled first.
    eigenvalues_ : ndarray of shape (n_components,)
        Each component's `λ`.

    References
    ----------
    Kan, Shan, Zhang, Lao and Chen (2016), "Multi-view Discriminant Analysis".

    The updates follow the thesis chapter "View Incremental Decremental Multi-view Discriminant
    Analysis".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from commonspace import MvDA
    >>> X, y = load_iris(return_X_y=True)
    >>> sepals, petals = X[:, :2], X[:, 2:]
    >>> model = MvDA(views={"sepal": [0, 1]}).fit(sepals[::2], y[::2])
    >>> model = model.partial_fit(sepals[1::2], y[1::2])
    >>> model = model.add_views(petals, y, views={"petal": [0, 1]})
    >>> model.transform(X).shape
    (150, 4)
    >>> model = model.remove_samples(X[:5], y[:5]).remove_views("sepal")
    >>> model.predict(petals[[0, 60, 120]])
    array([0, 1, 2])
    """

    _constraints: ClassVar[Constraints] = {
        "views": [None, "array-like", Mapping],
        "n_components": [None, Interval(Integral, 1, None, closed="left")],
        "ridge": [StrOptions({"auto"}), Interval(Real, 0, None, closed="left"), "array-like"],
        **SCALING_CONSTRAINTS,
    }
    _fitted = "statistics_"

    classes_: Annotated[Labels, Key("classes")]
    sample_shape_: Annotated[tuple[int, ...], Key("sample_shape")]
    statistics_: Annotated[list[Statistics], Key("statistics")]
    cutoffs_: Annotated[Cutoffs, Key("cutoffs")]
    cache_: Annotated[list[Solved | None], Key("view_solutions")]
    chosen_ridges_: Annotated[list[float], Key("chosen_ridges")]  # for `ridge="auto"`
    # The ridge that each item of the cache was solved for, and the solution's `n_components`
    solved_ridges_: Annotated[list[float], Key("solved_ridges")]
    solved_components_: Annotated[int | None, Key("solved_components")]
    solution_: Annotated[Solution | None, Key("solution")]

    def __init__(
        self,
        views: ViewSpec = None,
        n_components: int | None = None,
        ridge: float | str | Sequence[float] = "auto",
        standardize: Standardize = "auto",
    ) -> None:
        self.views = views
        self.n_components = n_components
        self.ridge = ridge
        self.standardize = standardize

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the projections from labelled rows, forgetting any earlier ones.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            For images, (n_samples, stacked heights, width).
        y : array-like of shape (n_samples,)
            Each row's class.

        Returns
        -------
        self
        """
        self._start_fit()
        model = copy(self)._begin(X, y)
        model._solution()
        self.__dict__.update(vars(model))
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Add one row or many. New classes may arrive at any time, so `classes` is optional.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            For images, (n_samples, stacked heights, width).
        y : array-like of shape (n_samples,)
            Each row's class.
        classes : array-like of shape (n_classes,), default=None
            If given, any other label in `y` is an error.

        Returns
        -------
        self
        """
        if classes is not None:
            given, allowed = (set(np.asarray(labels).ravel().tolist()) for labels in (y, classes))
            if unknown := given - allowed:
                raise ValueError(f"y has the label {unknown.pop()!r}, which is not in classes.")
        if self.__sklearn_is_fitted__():
            return self._update(self._read(X), y, +1)
        check_parameters(self)
        self.__dict__.update(vars(copy(self)._begin(X, y)))
        return self

    def remove_samples(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Take out rows that were added, each with the views that are to forget it.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            For images, (n_samples, stacked heights, width).
        y : array-like of shape (n_samples,)
            Each row's class.

        Returns
        -------
        self
        """
        return self._update(self._read(X), y, -1)

    def add_views(
        self,
        X: ArrayLike,
        y: ArrayLike,
        views: ViewSpec = None,
        standardize: Standardize | None = None,
    ) -> Self:
        """Add views from their columns alone, which come last in `X` from then on.

        The rows need not be those that the other views have seen.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_new_features)
            The new views' columns.
        y : array-like of shape (n_samples,)
            Each row's class.
        views : list of int, mapping or None, default=None
            How this `X` divides into views. None is one view.
        standardize : bool, str or mapping, default=None
            How they are scaled. By default as the model's parameter says, or "auto" if that is a
            mapping.

        Returns
        -------
        self
        """
        check_is_fitted(self)
        if standardize is None:
            standardize = "auto" if isinstance(self.standardize, Mapping) else self.standardize
        ridge = "auto" if isinstance(self.ridge, str) else DEFAULT_RIDGE
        new = MvDA(views, ridge=ridge, standardize=standardize)
        check_parameters(new)
        new._begin(X, y)
        self._check_sample_shape(new.sample_shape_)
        layout = self.views_.followed_by(new.views_, self.n_features_in_)
        labels: list[Any] = [getattr(model, "feature_names_in_", None) for model in (self, new)]
        names = None if any(part is None for part in labels) else np.concatenate(labels)
        if names is not None and (
            shared := set(names[: self.n_features_in_]) & set(new.feature_names_in_)
        ):
            raise ValueError(f"The column name {min(shared)!r} is already in use.")
        classes = merge_classes(self.classes_, new.classes_)
        (ours, cache), (theirs, gaps) = self._laid_out_for(classes), new._laid_out_for(classes)
        self._commit(classes, ours + theirs, cache + gaps)
        self.views_ = layout
        for name in _BY_VIEW:
            setattr(self, name, getattr(self, name) + getattr(new, name))
        self._set_columns(self.n_features_in_ + new.n_features_in_, names)
        return self

    def remove_views(self, views: Hashable | Iterable[Hashable]) -> Self:
        """Drop one view or several, by name or index. `X` lacks their columns from then on.

        Parameters
        ----------
        views : name, index, or a list of them
            At least one view must remain.

        Returns
        -------
        self
        """
        check_is_fitted(self)
        named = [views] if isinstance(views, str) or not isinstance(views, Iterable) else views
        dropped = {self.views_.index(view) for view in named}
        if not (kept := [m for m in range(len(self.views_)) if m not in dropped]):
            raise ValueError("Cannot remove the last view. Add another one first.")
        self.views_, columns = self.views_.keeping(kept, self.n_features_in_)
        self._commit(
            self.classes_, *([part[m] for m in kept] for part in (self.statistics_, self.cache_))
        )
        for name in _BY_VIEW:
            setattr(self, name, [getattr(self, name)[m] for m in kept])
        names = getattr(self, "feature_names_in_", None)
        self._set_columns(len(columns), None if names is None else names[columns])
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The views' projections side by side (for images, stacked); NaN for a lacking view.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            For images, (n_samples, stacked heights, width).

        Returns
        -------
        ndarray of shape (n_samples, n_views * n_components)
            Images keep their width as a third axis.
        """
        points = np.concatenate(self._project(self._read(X)), axis=1)
        return points if self.sample_shape_ else points[:, :, 0]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The nearest class mean, from whichever views a row has.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            For images, (n_samples, stacked heights, width).

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        blocks = self._read(X)
        solution = self._solution()
        centres = solution.class_centres.reshape(len(solution.class_centres), -1)
        closeness = centres @ self._mean_point(blocks).T
        closeness -= squared_lengths(centres)[:, None] / 2
        return self.classes_.take(closeness.argmax(axis=0))

    def _mean_point(self, blocks: Blocks) -> np.ndarray:
        """The mean of each row's projections, over its views that hold samples."""
        trained = [view.holds_samples for view in self.statistics_]
        usable = blocks.present & trained
        if not (judged := usable.any(axis=1)).all():
            raise ValueError(f"Row {judged.argmin()} of X has only views that hold no samples.")
        return average([own.reshape(len(own), -1) for own in self._project(blocks)], usable)

    @property
    def ridge_(self) -> list[float]:
        check_is_fitted(self)
        if isinstance(self.ridge, str):
            return list(self.chosen_ridges_)
        ridges = np.array(self.ridge, float)
        if ridges.shape not in ((), (len(self.views_),)) or not (ridges >= 0).all():
            raise ValueError(
                f"ridge must be a number of at least 0, or one for each of the {len(self.views_)} "
                f"views; got {self.ridge!r}."
            )
        return np.broadcast_to(ridges, len(self.views_)).tolist()

    @property
    def components_(self) -> list[np.ndarray]:
        return self._solution().components

    @property
    def eigenvalues_(self) -> np.ndarray:
        return self._solution().eigenvalues

    def _begin(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Take the first rows. Callers use a copy of the model, in case they are refused."""
        blocks = read_training(self, X, self.views, images=True)
        self.sample_shape_ = blocks.arrays[0].shape[2:]
        self.classes_, positions = encode_labels(y, len(blocks.present))
        width = self.sample_shape_[0] if self.sample_shape_ else 1
        self.statistics_ = [
            Statistics.empty(a.shape[1], len(self.classes_), width) for a in blocks.arrays
        ]
        self.cutoffs_ = Cutoffs()
        self.cache_ = [None] * len(self.views_)
        arrays = [blocks.rows_with(m) for m in range(len(self.views_))]
        kinds = kinds_of(self.standardize, self.views_, arrays)
        self.scalings_ = list(map(Scaling.for_updates, kinds, arrays, strict=True))
        blocks = prepare(blocks, self.scalings_, keep_outliers=False)
        self.chosen_ridges_ = [
            best_ridge(blocks.rows_with(m), positions[blocks.present[:, m]], kind)
            if isinstance(self.ridge, str)
            else DEFAULT_RIDGE
            for m, kind in enumerate(kinds)
        ]
        self.solved_ridges_, self.solved_components_ = list(self.chosen_ridges_), None
        return self._update(blocks, self.classes_[positions], +1)

    def _read(self, X: ArrayLike) -> Blocks:
        blocks = read(self, X, images=True)
        self._check_sample_shape(blocks.arrays[0].shape[2:])
        return prepare(blocks, self.scalings_, keep_outliers=False)

    def _check_sample_shape(self, given: tuple[int, ...]) -> None:
        if given != self.sample_shape_:
            has, holds = (
                f"images of width {s[0]}" if s else "vectors" for s in (given, self.sample_shape_)
            )
            raise ValueError(f"X has {has}, but the model holds {holds}.")

    def _laid_out_for(self, classes: np.ndarray) -> tuple[list[Statistics], list[Solved | None]]:
        """The statistics and the cache, laid out for other classes."""
        if len(classes) == len(self.classes_):
            return list(self.statistics_), list(self.cache_)
        known = {label: k for k, label in enumerate(self.classes_.tolist())}
        positions = np.array([known.get(label, -1) for label in classes.tolist()], int)
        statistics = [view.with_classes(positions) for view in self.statistics_]
        return statistics, [None] * len(statistics)

    def _update(self, blocks: Blocks, y: ArrayLike, sign: int) -> Self:
        own, positions = encode_labels(y, len(blocks.present))
        classes = merge_classes(self.classes_, own)
        labels, (statistics, cache) = (
            classes.searchsorted(own)[positions],
            self._laid_out_for(classes),
        )
        for m in np.flatnonzero(blocks.present.any(axis=0)).tolist():
            view, own_labels = statistics[m], labels[blocks.present[:, m]]
            asked = np.bincount(own_labels, minlength=len(classes))
            if (over := view.counts + sign * asked < 0).any():
                k = over.argmax()
                raise ValueError(
                    f"Cannot remove {asked[k]} row(s) of class {classes.tolist()[k]!r}: view "
                    f"{self.views_.names[m]!r} holds only {view.counts[k]}."
                )
            statistics[m], cache[m] = view.updated(_samples(blocks, m), own_labels, sign), None
        self._commit(classes, statistics, cache)
        return self

    def _commit(self, classes: np.ndarray, statistics: Sequence[Any], cache: Sequence[Any]) -> None:
        """Take on a new state, less any class that has emptied. Nothing here can fail."""
        self.classes_, self.statistics_, self.cache_ = classes, list(statistics), list(cache)
        self.solution_ = None
        left = classes[np.any([view.counts for view in statistics], axis=0)]
        (self.statistics_, self.cache_), self.classes_ = self._laid_out_for(left), left

    def _set_columns(self, count: int, names: np.ndarray | None) -> None:
        self.n_features_in_ = count
        self.__dict__.pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = names

    def _solution(self) -> Solution:
        check_is_fitted(self)
        if (self.solved_ridges_, self.solved_components_) != (self.ridge_, self.n_components):
            check_parameters(self)
            views = zip(self.cache_, self.solved_ridges_, self.ridge_, strict=True)
            self.cache_ = [solved if old == new else None for solved, old, new in views]
            self.solved_ridges_, self.solved_components_ = self.ridge_, self.n_components
            self.solution_ = None
        if self.solution_ is None:
            require_two_classes(self.classes_)
            ridges = [
                Ridge(share, is_of_mean=scaling.kind in (COUNTS, UNSCALED))
                for share, scaling in zip(self.solved_ridges_, self.scalings_, strict=True)
            ]
            with threads_for(max(len(view.means) for view in self.statistics_) ** 3 * 3):
                self.solution_ = solve(
                    self.statistics_, self.cache_, ridges, self.n_components, self.cutoffs_
                )
        return self.solution_

    def _project(self, blocks: Blocks) -> list[np.ndarray]:
        solution, points = self._solution(), []
        for m, Q in enumerate(solution.components):
            X = _samples(blocks, m)
            projected = Q @ X if X.shape[2] > 1 else (X[:, :, 0] @ Q.T)[:, :, None]
            projected -= solution.offsets[m]
            points.append(blocks.padded(m, projected))
        return points

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags
