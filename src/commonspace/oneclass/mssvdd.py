"""Subspace support vector data description, on several views or on one."""

from collections.abc import Callable, Hashable, Mapping
from numbers import Integral, Real
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin

from commonspace.core.estimator import read_training
from commonspace.core.kernels import MOST_EXACT_ROWS, ViewMap, project_views
from commonspace.core.scaling import Standardize
from commonspace.core.sklearn_private import (
    ComponentNamesMixin,
    Constraints,
    Interval,
    StrOptions,
)
from commonspace.core.stored import Key, Matrix, Vector
from commonspace.core.threads import threads_for
from commonspace.core.views import Blocks, ViewSpec
from commonspace.oneclass.base import SphereEstimator
from commonspace.oneclass.boundary import Ellipsoids
from commonspace.oneclass.decisions import decide, rule_of
from commonspace.oneclass.ellipsoid import Ellipsoid
from commonspace.oneclass.pooling import Pool
from commonspace.oneclass.problem import SHAPING, TRAINING, Problem
from commonspace.oneclass.regularizers import OMEGAS, PSIS


class SubspaceEstimator(ComponentNamesMixin, TransformerMixin, SphereEstimator):
    """A boundary around a learned subspace. S-SVDD is the case of one view."""

    _constraints: ClassVar[Constraints] = {
        "n_components": [None, Interval(Integral, 1, None, closed="left")],
        "beta": [Interval(Real, 0, None, closed="left")],
        "eta": [Interval(Real, 0, None, closed="left")],
        "max_iter": [Interval(Integral, 0, 10**7, closed="both")],
        "variant": [StrOptions({"linear", "kernel", "npt"})],
        "boundary": [StrOptions({"ellipsoid", "sphere"})],
    }

    views: ViewSpec = None
    decision: Hashable = "and"

    maps_: Annotated[list[ViewMap], Key("maps")]
    components_: Annotated[list[Matrix], Key("components")]
    center_: Annotated[Vector, Key("centre")]
    dual_coef_: Annotated[Matrix, Key("dual_coef")]
    objective_history_: Annotated[Vector, Key("objective_history")]
    n_iter_: Annotated[int, Key("n_iter")]
    ellipsoids_: Annotated[list[Ellipsoid], Key("ellipsoids", optional=True)]
    pool_: Annotated[Pool, Key("pool", optional=True)]

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Describe the rows of `X`, which are all of the target class.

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
        blocks = read_training(self, X, self.views)
        rule_of(self.decision, self.views_)
        n_rows, side = len(blocks.present), max(array.shape[1] for array in blocks.arrays)
        if self.variant != "linear":
            side = max(side, min(n_rows, MOST_EXACT_ROWS))
        with threads_for(n_rows * side**2):
            return self._train(blocks)

    def _train(self, blocks: Blocks) -> Self:
        shaping = {name: getattr(self, name) for name in SHAPING}
        problem = Problem(blocks, self.views_, **shaping, n_components=self.n_components)
        subspace = problem.solve(**{name: getattr(self, name) for name in TRAINING})
        self.scalings_, self.maps_ = problem.scalings, problem.maps
        self.components_ = subspace.projections
        self.center_ = subspace.sphere.centre
        self.dual_coef_ = problem.row_weights(subspace)
        self.objective_history_ = subspace.objective_history
        self.n_iter_ = len(subspace.objective_history)
        if self.boundary == "sphere":
            self.offset_ = -subspace.sphere.squared_radius
        else:
            ellipsoids = Ellipsoids.around(problem, subspace.projections)
            self.ellipsoids_ = ellipsoids.by_view
            if pool := ellipsoids.pool(self.decision, self.nu):
                self.pool_ = pool
            self.offset_ = -ellipsoids.squared_radius(self.decision, self.nu)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The views' projections side by side; NaN where a row lacks the view.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_views * n_components)
        """
        return np.hstack(self._project(X))

    def view_scores(self, X: ArrayLike) -> np.ndarray:
        """`R²` less each view's squared distance, rows by views; NaN where a view is lacking.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_views)
            Negative where a view is outside the boundary.
        """
        return self._closeness(X) - self.offset_

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Minus the row's squared distance under the `decision` rule: higher is more normal.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        closeness = self._closeness(X)
        if self.decision == "pooled" and hasattr(self, "pool_"):
            return -self.pool_(-closeness)
        return decide(closeness, self.decision, self.views_)

    def _project(self, X: ArrayLike) -> list[np.ndarray]:
        blocks = self._read_prepared(X, keep_outliers=True)
        return project_views(blocks, self.maps_, self.components_)

    def _closeness(self, X: ArrayLike) -> np.ndarray:
        """Minus each view's squared distance, rows by views."""
        if hasattr(self, "ellipsoids_"):
            blocks = self._read_prepared(X, keep_outliers=True)
            distances = [
                blocks.padded(m, ellipsoid(self.maps_[m], blocks.rows_with(m)))
                for m, ellipsoid in enumerate(self.ellipsoids_)
            ]
            return -np.array(distances).T
        offsets = np.array([Y.T for Y in self._project(X)])
        offsets -= self.center_[:, None]
        return -np.einsum("vcn,vcn->vn", offsets, offsets).T


class MSSVDD(SubspaceEstimator):
    """Multimodal subspace SVDD (Sohrab, Raitoharju, Iosifidis and Gabbouj, 2021).

    Each view gets an orthonormal projection into one space, where a single sphere holds all the
    projected rows. Training alternates an exact SVDD solve with a gradient step on
    `L = Σ α |y|² − |a|² + beta * ω`. New rows are then judged by the `boundary`.

    Parameters
    ----------
    views : list of int, mapping or None, default=None
        The views' widths, or their names mapped to columns: names, positions, or patterns such as
        `"Accel*"`. None is one view. A row in which a view is all NaN lacks that view.
    n_components : int or None, default=None
        The dimension of the common space. By default 10, or the narrowest view's width if less.
    C : float or None, default=None
        The most weight one point (a view of a row) may carry in training. By default
        `1 / (nu * n_points)`.
    nu : float in (0, 1], default=0.1
        For the ellipsoid, the share of unseen target rows that are rejected. For the sphere, the
        largest share of training points left outside, unless `C` is given.
    regularizer : {"omega0", ..., "omega6"}, default="omega1"
        `ω` is nothing (0), or the squared length of each view's projected rows (1), of their
        weighted sum (2), or of that sum over the points on the sphere (3). The last three are 1
        to 3 with the views added up first, which couples them.
    beta : float, default=100
        The regularizer's weight.
    eta : float, default=0.1
        The step size.
    max_iter : int, default=100
        The number of steps. Training ends sooner only if the rest would change nothing.
    variant : {"linear", "kernel", "npt"}, default="linear"
        No kernel, the kernel trick, or the nonlinear projection trick.
    kernel : str or callable, default="rbf"
        As in `SVDD`. Each view has its own. The linear variant ignores `kernel` and `sigma`.
    sigma : float or "scale", default="scale"
        The kernel's width, as in `SVDD`.
    standardize : {"auto", "readings", "counts"}, bool or mapping, default="auto"
        How each view is scaled. "auto" takes a view that is wide and mostly zeros as "counts",
        whose rows become vectors of length 1, and any other as "readings", whose columns are
        standardised without their wild values. `True` standardises on all values, as the paper
        does, and `False` leaves them as they are. A mapping chooses by a view's name or index.
    solver : {"auto", "cvxpy"}, default="auto"
        "cvxpy" is the slow reference.
    decision : {"pooled", "and", "or", "majority"}, or a view's name or index, default="pooled"
        How the views' distances decide. "pooled" rejects a row that is a little strange in many
        views or very strange in one; with the sphere it is "and". The others say which views must
        be inside the boundary. The paper's "ds1" to "ds4" work too.
    boundary : {"ellipsoid", "sphere"}, default="ellipsoid"
        An ellipsoid for each view, which also counts what lies off the subspace; or the paper's
        sphere, which sees the projections alone.

    Attributes
    ----------
    view_kinds_ : dict
        How each view is scaled, by its name: "readings", "counts", "standardized" or "unscaled".
    components_ : list of ndarray of shape (n_components, n_view_features)
        The projections. They act on the scaled features, or on their kernel map.
    center_ : ndarray of shape (n_components,)
        The centre of the sphere that training ended on.
    radius_ : float
        The boundary's. The ellipsoids' distances put nine in ten target rows of a view within 1.
    offset_ : float
        `-radius_**2`.
    dual_coef_ : ndarray of shape (n_samples, n_views)
        Each training point's weight `α`.
    objective_history_ : ndarray of shape (n_iter,)
        `L` before each step. It need not fall.
    n_iter_ : int
        The number of steps that were taken.

    References
    ----------
    Sohrab, Raitoharju, Iosifidis and Gabbouj (2021), "Multimodal Subspace Support Vector Data
    Description", Pattern Recognition.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from commonspace import MSSVDD
    >>> columns = ["Fx", "Fy", "Tx", "Ty"]
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=columns)
    >>> model = MSSVDD(views={"force": "F*", "torque": "T*"}).fit(X)
    >>> rows = pd.DataFrame([[0, 0, 0, 0], [0, 0, 9, 0]], columns=columns)
    >>> model.predict(rows)
    array([ 1, -1])
    >>> model.view_scores(rows) > 0  # the second row's torque is outside
    array([[ True,  True],
           [ True, False]])
    >>> np.allclose(model.decision_function(rows), model.score_samples(rows) - model.offset_)
    True
    >>> model.transform(rows).shape
    (2, 4)
    """

    _constraints: ClassVar[Constraints] = {
        "views": [None, "array-like", Mapping],
        "regularizer": [StrOptions(set(OMEGAS))],
        "decision": [str, Integral],
    }

    def __init__(
        self,
        views: ViewSpec = None,
        n_components: int | None = None,
        C: float | None = None,
        nu: float = 0.1,
        regularizer: str = "omega1",
        beta: float = 100.0,
        eta: float = 0.1,
        max_iter: int = 100,
        variant: str = "linear",
        kernel: str | Callable[..., Any] = "rbf",
        sigma: float | str = "scale",
        decision: str | int = "pooled",
        standardize: Standardize = "auto",
        solver: str = "auto",
        boundary: str = "ellipsoid",
    ) -> None:
        self.views = views
        self.n_components = n_components
        self.C = C
        self.nu = nu
        self.regularizer = regularizer
        self.beta = beta
        self.eta = eta
        self.max_iter = max_iter
        self.variant = variant
        self.kernel = kernel
        self.sigma = sigma
        self.decision = decision
        self.standardize = standardize
        self.solver = solver
        self.boundary = boundary


class SSVDD(SubspaceEstimator):
    """Subspace SVDD (Sohrab, Raitoharju, Gabbouj and Iosifidis, 2018): `MSSVDD` on one view.

    Parameters
    ----------
    n_components : int or None, default=None
        The dimension of the subspace. By default 10, or the number of columns if less.
    C : float or None, default=None
        The most weight one row may carry in training. By default `1 / (nu * n_samples)`.
    nu : float in (0, 1], default=0.1
        The share of target rows that are rejected, as in `MSSVDD`.
    regularizer : {"psi1", "psi2", "psi3", "psi4"}, default="psi2"
        Nothing (1), or the squared length of the projected rows (2), of their weighted sum (3),
        or of that sum over the rows on the sphere (4). These are `MSSVDD`'s "omega0" to "omega3".
    beta : float, default=100
        The regularizer's weight.
    eta : float, default=0.1
        The step size.
    max_iter : int, default=100
        The number of steps.
    variant : {"linear", "kernel", "npt"}, default="linear"
        No kernel, the kernel trick, or the nonlinear projection trick.
    kernel : str or callable, default="rbf"
        As in `SVDD`. The linear variant ignores `kernel` and `sigma`.
    sigma : float or "scale", default="scale"
        The kernel's width, as in `SVDD`.
    standardize : bool, str or mapping, default="auto"
        How the columns are scaled, as in `MSSVDD`.
    solver : {"auto", "cvxpy"}, default="auto"
        "cvxpy" is the slow reference.
    boundary : {"ellipsoid", "sphere"}, default="ellipsoid"
        An ellipsoid, which also counts what lies off the subspace, or the paper's sphere.

    Attributes
    ----------
    view_kinds_ : dict
        How each view is scaled, by its name: "readings", "counts", "standardized" or "unscaled".
    components_ : list of one ndarray of shape (n_components, n_features)
        The projection. With a kernel, it acts on the kernel's features.
    center_ : ndarray of shape (n_components,)
        The centre of the sphere that training ended on.
    radius_ : float
        The boundary's.
    offset_ : float
        `-radius_**2`.
    dual_coef_ : ndarray of shape (n_samples, 1)
        Each training row's weight `α`.
    objective_history_ : ndarray of shape (n_iter,)
        The objective before each step.
    n_iter_ : int
        The number of steps that were taken.

    References
    ----------
    Sohrab, Raitoharju, Gabbouj and Iosifidis (2018), "Subspace Support Vector Data Description",
    International Conference on Pattern Recognition.

    Examples
    --------
    >>> import numpy as np
    >>> from commonspace import SSVDD
    >>> X = np.random.default_rng(0).normal(size=(200, 4))
    >>> model = SSVDD(n_components=2).fit(X)
    >>> rows = [[0, 0, 0, 0], [0, 0, 9, 0]]
    >>> model.predict(rows)
    array([ 1, -1])
    >>> model.decision_function(rows) > 0
    array([ True, False])
    >>> model.transform(rows).shape, model.score_samples(rows).shape, model.view_scores(rows).shape
    ((2, 2), (2,), (2, 1))
    """

    _constraints: ClassVar[Constraints] = {
        "regularizer": [StrOptions(set(PSIS))],
    }

    def __init__(
        self,
        n_components: int | None = None,
        C: float | None = None,
        nu: float = 0.1,
        regularizer: str = "psi2",
        beta: float = 100.0,
        eta: float = 0.1,
        max_iter: int = 100,
        variant: str = "linear",
        kernel: str | Callable[..., Any] = "rbf",
        sigma: float | str = "scale",
        standardize: Standardize = "auto",
        solver: str = "auto",
        boundary: str = "ellipsoid",
    ) -> None:
        self.n_components = n_components
        self.C = C
        self.nu = nu
        self.regularizer = regularizer
        self.beta = beta
        self.eta = eta
        self.max_iter = max_iter
        self.variant = variant
        self.kernel = kernel
        self.sigma = sigma
        self.standardize = standardize
        self.solver = solver
        self.boundary = boundary
