"""Cross-modal factor analysis, and its supervised form."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, TransformerMixin

from commonspace.core.errors import StateError
from commonspace.core.estimator import KERNEL_CONSTRAINTS, ScalingEstimator, read_training
from commonspace.core.kernels import ViewMap, project_views
from commonspace.core.labels import encode_labels, require_two_classes
from commonspace.core.rows import squared_lengths
from commonspace.core.scaling import Standardize
from commonspace.core.sklearn_private import (
    ComponentNamesMixin,
    Constraints,
    Interval,
    StrOptions,
)
from commonspace.core.stored import Key, Labels, Matrix, Vector
from commonspace.core.threads import threads_for
from commonspace.core.views import Blocks, ViewSpec, average
from commonspace.crossmodal.calibration import Calibration
from commonspace.crossmodal.features import Features, common_factors
from commonspace.crossmodal.published import alternate
from commonspace.crossmodal.retrieval import Retrieval
from commonspace.solvers.classifier.softmax import softmax
from commonspace.solvers.classifier.squared_hinge import Matrices, Objective, minimise

_COUPLING = {"ovr": 0.01, "published": 100.0}
# The classifier uses one direction for each class. Many more only slow the fit down.
_ENOUGH_COMPONENTS = 10
_MAX_ITER = {"ovr": 500, "published": 100}

Bases = list[np.ndarray | None]


class FactorEstimator(ComponentNamesMixin, TransformerMixin, ScalingEstimator):
    """One orthonormal projection for each view, into a space where the views agree."""

    _constraints: ClassVar[Constraints] = {
        **KERNEL_CONSTRAINTS,
        "views": [None, "array-like", Mapping],
        "n_components": [None, Interval(Integral, 1, None, closed="left")],
    }
    _fitted = "components_"

    maps_: Annotated[list[ViewMap], Key("maps")]
    components_: Annotated[list[Matrix], Key("components")]

    def _factorise(
        self, blocks: Blocks, enough: int | None = None, balance: bool = False
    ) -> tuple[Features, Bases, Matrices]:
        """The features and bases of `Features.narrowed`, and CFA's projections of them."""
        options = {name: getattr(self, name) for name in KERNEL_CONSTRAINTS}
        features = Features.fit(blocks, self.views_, **options, balance=balance)
        d = features.dimension(self.n_components, self.views_, enough)
        features, bases = features.narrowed(d)
        return features, bases, common_factors(features, d)

    def _finish_fit(self, features: Features, bases: Bases, projections: Matrices) -> Self:
        self.scalings_, self.maps_ = features.scalings, features.maps
        self.components_ = [
            np.ascontiguousarray((omega if basis is None else basis @ omega).T)
            for basis, omega in zip(bases, projections, strict=True)
        ]
        return self

    def _read(self, X: ArrayLike) -> Blocks:
        return self._read_prepared(X, keep_outliers=False)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The views' projections side by side; NaN where a row lacks the view.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_views * n_components)
        """
        return np.hstack(project_views(self._read(X), self.maps_, self.components_))


class CFA(FactorEstimator):
    """Cross-modal factor analysis (Li, Dimitrova, Li and Sethi, 2003).

    ::

        minimise  |X_1 Ω_1 − X_2 Ω_2|²    over orthonormal Ω_1, Ω_2

    As is usual, the projections are the leading singular vectors of `X_1ᵀ X_2`. With one view
    this is PCA. With more than two, they come from the block matrix of all cross-products.

    Parameters
    ----------
    views : list of int, mapping or None, default=None
        The views' widths, or their names mapped to columns: names, positions, or patterns such as
        `"Accel*"`. None is one view. A row in which a view is all NaN lacks that view.
    n_components : int or None, default=None
        The dimension of the common space. By default the lowest rank of a view.
    kernel : str or callable, default="linear"
        As in `SVDD`. Each view has its own.
    sigma : float or "scale", default="scale"
        The kernel's width, as in `SVDD`.
    standardize : bool, str or mapping, default="auto"
        How each view is scaled, as in `MSSVDD`. Views are always centred.

    Attributes
    ----------
    view_kinds_ : dict
        How each view is scaled, by its name: "readings", "counts", "standardized" or "unscaled".
    components_ : list of ndarray of shape (n_components, n_view_features)
        The projections. They act on the centred features, or on their kernel map.

    References
    ----------
    Li, Dimitrova, Li and Sethi (2003), "Multimedia Content Processing through Cross-Modal
    Association", ACM Multimedia.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from commonspace import CFA
    >>> X, y = load_iris(return_X_y=True)
    >>> points = CFA(views=[2, 2], n_components=1).fit(X).transform(X)
    >>> points.shape  # a column for the sepal, and one for the petal
    (150, 2)
    """

    def __init__(
        self,
        views: ViewSpec = None,
        n_components: int | None = None,
        kernel: str | Callable[..., Any] = "linear",
        sigma: float | str = "scale",
        standardize: Standardize = "auto",
    ) -> None:
        self.views = views
        self.n_components = n_components
        self.kernel = kernel
        self.sigma = sigma
        self.standardize = standardize

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Learn the projections from rows whose views belong together.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : None, default=None
            Ignored.

        Returns
        -------
        self
        """
        self._start_fit()
        return self._finish_fit(*self._factorise(read_training(self, X, self.views)))


class SupCFA(ClassifierMixin, FactorEstimator):
    """Supervised CFA: one linear classifier in the common space, for any single view.

    ::

        minimise  ½|W|² + C1 Σ_m loss(X_m Ω_m W, y) + C2 Σ_m<n |X_m Ω_m − X_n Ω_n|²

    Parameters
    ----------
    views : list of int, mapping or None, default=None
        The views' widths, or their names mapped to columns: names, positions, or patterns such as
        `"Accel*"`. None is one view. A row in which a view is all NaN lacks that view.
    n_components : int or None, default=None
        The dimension of the common space. By default the number of classes, or 10 if that is more,
        but at most the lowest rank of a view. With `standardize=True` or `False`, that rank.
    C1 : float or None, default=None
        The weight of the loss. By default the inverse of the features' mean squared length.
    C2 : float or None, default=None
        The weight of the views' distance from each other. By default `C1 / 100`, and for the
        published loss `100 * C1`.
    h : float, default=1.0
        The margin.
    loss : {"ovr", "published"}, default="ovr"
        A one-against-rest squared hinge with an intercept, whose objective never rises; or the
        paper's `max(0, h − f yᵀ)` and its alternation, which take exactly two views.
    max_iter : int or None, default=None
        The most iterations: by default 500, and 100 for the published loss. The default loss has
        converged once ten iterations lower the objective by less than 0.03%, and warns if it has
        not. The published alternation need not settle, so it ends here without a warning.
    kernel : str or callable, default="linear"
        As in `CFA`.
    sigma : float or "scale", default="scale"
        The kernel's width, as in `CFA`.
    standardize : bool, str or mapping, default="auto"
        How each view is scaled, as in `MSSVDD`.

    Attributes
    ----------
    view_kinds_ : dict
        How each view is scaled, by its name: "readings", "counts", "standardized" or "unscaled".
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    components_ : list of ndarray of shape (n_components, n_view_features)
        The projections. They act on the centred features, or on their kernel map.
    coef_ : ndarray of shape (n_classes, n_components)
        The classifier's weights, `Wᵀ`.
    intercept_ : ndarray of shape (n_classes,)
        The classifier's intercepts.
    objective_history_ : ndarray of shape (n_iter,)
        The objective at each iteration.
    n_iter_ : int
        The number of iterations.
    calibration_ : Calibration
        What `predict_proba` has learned.
    retrieval_ : Retrieval
        What `similarity` has learned.

    References
    ----------
    Wang, Zhou, Duan, Wang and Bensmail (2015), "Supervised Cross-Modal Factor Analysis for Multiple
    Modal Data Classification", IEEE International Conference on Systems, Man, and Cybernetics.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_iris
    >>> from commonspace import SupCFA
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SupCFA(views=[2, 2]).fit(X, y)
    >>> petals = X[[0, 120]]
    >>> petals[:, :2] = np.nan  # these rows lack the first view
    >>> model.predict(petals)
    array([0, 2])
    >>> model.predict_proba(petals).shape, model.decision_function(petals).shape
    ((2, 3), (2, 3))
    >>> model.similarity(petals, X).shape
    (2, 150)
    >>> model.transform(X).shape
    (150, 4)
    """

    _constraints: ClassVar[Constraints] = {
        "C1": [None, Interval(Real, 0, None, closed="neither")],
        "C2": [None, Interval(Real, 0, None, closed="left")],
        "h": [Interval(Real, 0, None, closed="neither")],
        "loss": [StrOptions({"ovr", "published"})],
        "max_iter": [None, Interval(Integral, 1, None, closed="left")],
    }

    classes_: Annotated[Labels, Key("classes")]
    coef_: Annotated[Matrix, Key("coef")]
    intercept_: Annotated[Vector, Key("intercept")]
    objective_history_: Annotated[Vector, Key("objective_history")]
    n_iter_: Annotated[int, Key("n_iter")]
    calibration_: Annotated[Calibration, Key("calibration")]
    retrieval_: Annotated[Retrieval, Key("retrieval")]

    def __init__(
        self,
        views: ViewSpec = None,
        n_components: int | None = None,
        C1: float | None = None,
        C2: float | None = None,
        h: float = 1.0,
        loss: str = "ovr",
        max_iter: int | None = None,
        kernel: str | Callable[..., Any] = "linear",
        sigma: float | str = "scale",
        standardize: Standardize = "auto",
    ) -> None:
        self.views = views
        self.n_components = n_components
        self.C1 = C1
        self.C2 = C2
        self.h = h
        self.loss = loss
        self.max_iter = max_iter
        self.kernel = kernel
        self.sigma = sigma
        self.standardize = standardize

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the projections and the classifier together.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Each row's class.

        Returns
        -------
        self
        """
        self._start_fit()
        blocks = read_training(self, X, self.views)
        self.classes_, labels = encode_labels(y, len(blocks.present))
        require_two_classes(self.classes_)
        if self.loss == "published" and len(self.views_) != 2:
            raise ValueError(f'loss="published" takes exactly two views, not {len(self.views_)}.')
        enough = max(_ENOUGH_COMPONENTS, len(self.classes_))
        features, bases, start = self._factorise(blocks, enough, balance=self.loss == "ovr")
        with threads_for(start[0].shape[1] * sum(array.size for array in features.arrays)):
            projections = self._supervise(labels, features, start)
            self._fit_probabilities(labels, features, bases, projections)
        return self._finish_fit(features, bases, projections)

    def _supervise(self, labels: np.ndarray, features: Features, start: Matrices) -> Matrices:
        Y = 2.0 * (labels[:, None] == np.arange(len(self.classes_))) - 1
        Ys = [Y[has] for has in features.present.T]
        length = sum(squared_lengths(F).sum() for F in features.arrays) / features.present.sum()
        C1 = float(self.C1 or 1 / (length or 1))
        C2 = float(C1 * _COUPLING[self.loss] if self.C2 is None else self.C2)
        S = features.scatter()
        problem = Objective(features.arrays, Ys, S, C1, C2, float(self.h), start[0].shape[1])
        solve = minimise if self.loss == "ovr" else alternate
        result = solve(problem, start, self.max_iter or _MAX_ITER[self.loss])
        self.coef_, self.intercept_ = (
            np.ascontiguousarray(result.weights.T),
            result.intercept.copy(),
        )
        self.objective_history_ = result.objective_history
        self.n_iter_ = len(result.objective_history)
        return result.projections

    def _fit_probabilities(
        self, labels: np.ndarray, features: Features, bases: Bases, projections: Matrices
    ) -> None:
        """Learn what `predict_proba` and `similarity` need beyond the classifier."""
        present = features.present
        members = (np.arange(len(self.classes_))[:, None] == labels).astype(float)
        scores = [np.zeros(members.shape) for _ in projections]
        for m, omega in enumerate(projections):
            scores[m][:, present[:, m]] = self._scores(features.arrays[m] @ omega)
        retrieval, logits = Retrieval.fit(features, members, [own / self.h for own in scores])
        by_view, pooled = list(map(softmax, logits)), retrieval.probabilities(logits, present)
        self.calibration_ = Calibration.fit(scores, present, by_view, pooled)
        self.retrieval_ = retrieval.widened(bases)

    def _check_restored(self) -> None:
        super()._check_restored()
        if len(self.calibration_.sharpness) != len(self.views_):
            raise StateError("fitted.calibration should have a sharpness for each view.")
        readouts = self.retrieval_.readouts
        shapes = [(len(self.classes_), omega.shape[1]) for omega in self.components_]
        if readouts is not None and [readout.weights.shape for readout in readouts] != shapes:
            raise StateError(f"fitted.retrieval should have readouts of the shapes {shapes}.")

    def _points(self, blocks: Blocks) -> np.ndarray:
        """The mean of each row's projections."""
        return average(project_views(blocks, self.maps_, self.components_), blocks.present)

    def _scores(self, points: np.ndarray) -> np.ndarray:
        """Each class's score at points of the common space, as (classes, rows)."""
        return self.coef_ @ points.T + self.intercept_[:, None]

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Each class's score, averaged over a row's views. Two classes give one column.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            With two classes, positive for `classes_[1]`.
        """
        scores = self._scores(self._points(self._read(X)))
        return (scores[1] - scores[0]) / 2 if len(scores) == 2 else scores.T

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The best-scoring class, from whichever views a row has.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        positions = self._scores(self._points(self._read(X))).argmax(axis=0)
        return self.classes_.take(positions)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each class's probability, from whichever views a row has.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`. A row's largest entry is the class that `predict` gives.
        """
        blocks = self._read(X)
        return self.calibration_.probabilities(self._scores(self._points(blocks)), blocks.present).T

    def similarity(self, A: ArrayLike, B: ArrayLike) -> np.ndarray:
        """How alike each row of `A` is to each row of `B`, for retrieval across views.

        Parameters
        ----------
        A : array-like of shape (n_rows_a, n_features)
            Laid out like the training data. Each row may have any of the views.
        B : array-like of shape (n_rows_b, n_features)
            Likewise.

        Returns
        -------
        ndarray of shape (n_rows_a, n_rows_b)
            The chance that the two rows share a class, plus 0.01 times their cosine in the common
            space. The chance comes from a readout for each view, and not from `predict_proba`.
        """
        return self._embed(A) @ self._embed(B).T

    def _embed(self, X: ArrayLike) -> np.ndarray:
        blocks = self._read(X)
        points, readouts = self._points(blocks), self.retrieval_.readouts
        if readouts is None:
            probabilities = self.calibration_.probabilities(self._scores(points), blocks.present)
        else:
            products = project_views(blocks, self.maps_, [each.weights for each in readouts])
            logits = [own.T + each.intercept for own, each in zip(products, readouts, strict=True)]
            probabilities = self.retrieval_.probabilities(logits, blocks.present)
        return self.retrieval_.embed(probabilities, points)
