"""Cross-modal factor analysis, and its supervised form."""

from collections.abc import Callable, Mapping
from functools import partial
from numbers import Integral, Real
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, TransformerMixin

from commonspace.core.estimator import KERNEL_CONSTRAINTS, Estimator, read, read_training
from commonspace.core.kernels import ViewMap, project_views
from commonspace.core.labels import encode_labels, require_two_classes
from commonspace.core.rows import squared_lengths
from commonspace.core.sklearn_private import (
    ComponentNamesMixin,
    Constraints,
    Interval,
    StrOptions,
)
from commonspace.core.stored import Key, Labels, Matrix, Vector
from commonspace.core.threads import threads_for
from commonspace.core.views import Blocks, ViewSpec, average
from commonspace.crossmodal.features import Features, common_factors
from commonspace.crossmodal.published import alternate
from commonspace.solvers.classifier.squared_hinge import Matrices, Objective, minimise

_COUPLING = {"ovr": 0.01, "published": 100.0}


class FactorEstimator(ComponentNamesMixin, TransformerMixin, Estimator):
    """One orthonormal projection for each view, into a space where the views agree."""

    _constraints: ClassVar[Constraints] = {
        **KERNEL_CONSTRAINTS,
        "views": [None, "array-like", Mapping],
        "n_components": [None, Interval(Integral, 1, None, closed="left")],
    }
    _fitted = "components_"

    maps_: Annotated[list[ViewMap], Key("maps")]
    components_: Annotated[list[Matrix], Key("components")]

    def _fit(self, blocks: Blocks, refine: Callable[..., Matrices] | None = None) -> Self:
        """Fit CFA. `refine` takes the features and its projections further."""
        options = {name: getattr(self, name) for name in KERNEL_CONSTRAINTS}
        features = Features.fit(blocks, **options)
        d = features.dimension(self.n_components, self.views_)
        features, bases = features.narrowed(d)
        projections: Matrices = common_factors(features, d)
        if refine:
            with threads_for(d * sum(array.size for array in features.arrays)):
                projections = refine(features, projections)
        self.maps_ = features.maps
        self.components_ = [
            np.ascontiguousarray((omega if basis is None else basis @ omega).T)
            for basis, omega in zip(bases, projections, strict=True)
        ]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The views' projections side by side; NaN where a row lacks the view."""
        return np.hstack(project_views(read(self, X), self.maps_, self.components_))


class CFA(FactorEstimator):
    """Cross-modal factor analysis (Li, Dimitrova, Li and Sethi, 2003).

        minimise  |X_1 Ω_1 − X_2 Ω_2|²    over orthonormal Ω_1, Ω_2

    As is usual, the projections are the leading singular vectors of `X_1ᵀ X_2`. With one view
    this is PCA. With more than two, they come from the block matrix of all cross-products.

    Parameters
    ----------
    views : list of int, mapping or None
        As in `MSSVDD`.
    n_components : int, optional
        The dimension of the common space. By default the lowest rank of a view.
    kernel, sigma, standardize
        As in `SVDD`, for each view. The features are always centred.

    Attributes
    ----------
    components_ : list of ndarray of shape (n_components, n_view_features)
    """

    def __init__(
        self,
        views: ViewSpec = None,
        n_components: int | None = None,
        kernel: str | Callable[..., Any] = "linear",
        sigma: float | str = "scale",
        standardize: bool = True,
    ) -> None:
        self.views = views
        self.n_components = n_components
        self.kernel = kernel
        self.sigma = sigma
        self.standardize = standardize

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._start_fit()
        return self._fit(read_training(self, X, self.views))


class SupCFA(ClassifierMixin, FactorEstimator):
    """Supervised CFA: one linear classifier in the common space, for any single view.

        minimise  ½|W|² + C1 Σ_m loss(X_m Ω_m W, y) + C2 Σ_m<n |X_m Ω_m − X_n Ω_n|²

    Parameters
    ----------
    views, n_components, kernel, sigma, standardize
        As in `CFA`.
    C1 : float, optional
        The weight of the loss. By default the inverse of the features' mean squared length.
    C2 : float, optional
        The weight of the views' distance from each other. By default `C1 / 100`, and for the
        published loss `100 * C1`.
    h : float
        The margin.
    loss : {"ovr", "published"}
        A one-against-rest squared hinge with an intercept, whose objective never rises; or the
        paper's `max(0, h − f yᵀ)` and its alternation, which take exactly two views.
    max_iter : int
        The most iterations. They end sooner if the objective stops changing.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    components_ : list of ndarray of shape (n_components, n_view_features)
    coef_ : ndarray of shape (n_classes, n_components)
    intercept_ : ndarray of shape (n_classes,)
    objective_history_ : ndarray of shape (n_iter_,)
    n_iter_ : int
    """

    _constraints: ClassVar[Constraints] = {
        "C1": [None, Interval(Real, 0, None, closed="neither")],
        "C2": [None, Interval(Real, 0, None, closed="left")],
        "h": [Interval(Real, 0, None, closed="neither")],
        "loss": [StrOptions({"ovr", "published"})],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
    }

    classes_: Annotated[Labels, Key("classes")]
    coef_: Annotated[Matrix, Key("coef")]
    intercept_: Annotated[Vector, Key("intercept")]
    objective_history_: Annotated[Vector, Key("objective_history")]
    n_iter_: Annotated[int, Key("n_iter")]

    def __init__(
        self,
        views: ViewSpec = None,
        n_components: int | None = None,
        C1: float | None = None,
        C2: float | None = None,
        h: float = 1.0,
        loss: str = "ovr",
        max_iter: int = 100,
        kernel: str | Callable[..., Any] = "linear",
        sigma: float | str = "scale",
        standardize: bool = True,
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
        self._start_fit()
        blocks = read_training(self, X, self.views)
        self.classes_, labels = encode_labels(y, len(blocks.present))
        require_two_classes(self.classes_)
        if self.loss == "published" and len(self.views_) != 2:
            raise ValueError(f'loss="published" takes exactly two views, not {len(self.views_)}.')
        return self._fit(blocks, partial(self._supervise, labels))

    def _supervise(self, labels: np.ndarray, features: Features, start: Matrices) -> Matrices:
        Y = 2.0 * (labels[:, None] == np.arange(len(self.classes_))) - 1
        Ys = [Y[has] for has in features.present.T]
        length = sum(squared_lengths(F).sum() for F in features.arrays) / features.present.sum()
        C1 = float(self.C1 or 1 / (length or 1))
        C2 = float(C1 * _COUPLING[self.loss] if self.C2 is None else self.C2)
        S = features.scatter()
        problem = Objective(features.arrays, Ys, S, C1, C2, float(self.h), start[0].shape[1])
        result = (minimise if self.loss == "ovr" else alternate)(problem, start, self.max_iter)
        self.coef_, self.intercept_ = (
            np.ascontiguousarray(result.weights.T),
            result.intercept.copy(),
        )
        self.objective_history_ = result.objective_history
        self.n_iter_ = len(result.objective_history)
        return result.projections

    def _scores(self, X: ArrayLike) -> np.ndarray:
        """Each class's score at the mean of a row's projections, as (classes, rows)."""
        blocks = read(self, X)
        points = average(project_views(blocks, self.maps_, self.components_), blocks.present)
        return self.coef_ @ points.T + self.intercept_[:, None]

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Each class's score, averaged over a row's views. Two classes give one column."""
        scores = self._scores(X)
        return (scores[1] - scores[0]) / 2 if len(scores) == 2 else scores.T

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The best-scoring class, from whichever views a row has."""
        positions = self._scores(X).argmax(axis=0)
        return self.classes_.take(positions)
