"""Support vector data description."""

from collections.abc import Callable
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from commonspace.core.errors import StateError
from commonspace.core.estimator import read_training
from commonspace.core.kernels import Kernel, leading_eigenpairs
from commonspace.core.rows import Distinct, Scaler, chunks
from commonspace.core.scaling import COUNTS, Standardize, fit_scalings, prepare
from commonspace.core.stored import Key, Matrix, Vector
from commonspace.oneclass.base import SphereEstimator, check_solver, weight_bound
from commonspace.oneclass.ellipsoid import quantile
from commonspace.solvers.sphere.explicit import boundary, smallest_sphere, squared_distances_from
from commonspace.solvers.sphere.reference import reference_weights, solve_reference
from commonspace.solvers.sphere.smo import KernelSphere, kernel_sphere


class SVDD(SphereEstimator):
    """The smallest sphere around one class, with slack (Tax and Duin, 2004).

    ::

        maximise  Σ α_i k(x_i, x_i) − Σ α_i α_j k(x_i, x_j)    with  Σ α_i = 1,  0 ≤ α_i ≤ C

    Parameters
    ----------
    C : float or None, default=None
        The most weight one row may carry; at least `1 / n_samples`. By default
        `1 / (nu * n_samples)`.
    nu : float in (0, 1], default=0.1
        The largest share of training rows left outside. Ignored when `C` is given. On counts, the
        radius grows until about this share of unseen target rows is outside.
    kernel : str or callable, default="linear"
        A name from `sklearn.metrics.pairwise.kernel_metrics`, or a function from two matrices
        of rows to their kernel matrix.
    sigma : float or "scale", default="scale"
        The kernel's width, with `gamma = 1 / (2 * sigma**2)`. "scale" sets `2 * sigma**2` to the
        mean squared distance between training rows.
    standardize : bool, str or mapping, default="auto"
        How the columns are scaled, as in `MSSVDD`.
    solver : {"auto", "cvxpy"}, default="auto"
        "cvxpy" is the slow reference.

    Attributes
    ----------
    view_kinds_ : dict
        How each view is scaled, by its name: "readings", "counts", "standardized" or "unscaled".
    dual_coef_ : ndarray of shape (n_samples,)
        Each training row's weight `α`. Equal rows share theirs evenly.
    center_ : ndarray of shape (n_features,)
        The centre, in scaled units. Only with the linear kernel.
    radius_ : float
        The sphere's radius, with the solver's tolerance.
    offset_ : float
        `-radius_**2`.

    References
    ----------
    Tax and Duin (2004), "Support Vector Data Description".

    Examples
    --------
    >>> import numpy as np
    >>> from commonspace import SVDD
    >>> X = np.random.default_rng(0).normal(size=(200, 4))
    >>> model = SVDD(nu=0.05).fit(X)
    >>> rows = [[0, 0, 0, 0], [0, 0, 9, 0]]
    >>> model.predict(rows)
    array([ 1, -1])
    >>> model.decision_function(rows) > 0
    array([ True, False])
    >>> model.score_samples(rows).shape
    (2,)
    """

    scaler_: Annotated[Scaler, Key("scaler")]
    dual_coef_: Annotated[Vector, Key("dual_coef")]
    # The linear kernel has a centre, and any other has the four attributes after it.
    center_: Annotated[Vector, Key("centre", optional=True)]
    kernel_: Annotated[Kernel, Key("kernel", optional=True)]
    support_points_: Annotated[Matrix, Key("support_points", optional=True)]
    support_weights_: Annotated[Vector, Key("support_weights", optional=True)]
    squared_norm_: Annotated[float, Key("squared_norm", optional=True)]

    def __init__(
        self,
        C: float | None = None,
        nu: float = 0.1,
        kernel: str | Callable[..., Any] = "linear",
        sigma: float | str = "scale",
        standardize: Standardize = "auto",
        solver: str = "auto",
    ) -> None:
        self.C = C
        self.nu = nu
        self.kernel = kernel
        self.sigma = sigma
        self.standardize = standardize
        self.solver = solver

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
        check_solver(self.solver)
        blocks = read_training(self, X, None)
        self.scalings_ = fit_scalings(blocks, self.views_, self.standardize)
        distinct = Distinct.of(prepare(blocks, self.scalings_, keep_outliers=False).arrays[0])
        bounds = distinct.counts * weight_bound(self.C, self.nu, len(distinct.inverse))
        self.scaler_ = self.scalings_[0].scaler(distinct.rows, distinct.counts)
        points = self.scaler_(distinct.rows, out=distinct.rows)
        if self.kernel == "linear":
            solver = solve_reference if self.solver == "cvxpy" else None
            sphere = smallest_sphere(points, bounds, solver)
            self.center_ = sphere.centre
            weights, squared_radius = sphere.weights, sphere.squared_radius
        else:
            self.kernel_ = Kernel.fit(self.kernel, self.sigma, points, distinct.counts)
            solve = _reference_sphere if self.solver == "cvxpy" else _cached_sphere
            solution = solve(self.kernel_, points, bounds)
            weights, squared_radius = solution.weights, solution.squared_radius
            self.support_points_, self.support_weights_ = points[weights > 0], weights[weights > 0]
            self.squared_norm_ = solution.squared_norm
        self.dual_coef_ = (weights / distinct.counts)[distinct.inverse]
        if self.scalings_[0].kind == COUNTS:
            # With this many columns, the centre is nearer to the rows that carry it than to any new
            # row. Taking a row out of the centre divides its distance by `1 - α`.
            left_out = self._squared_distances(points) / (1 - weights.clip(max=0.5)) ** 2
            rejected = min(1, 1 / bounds.sum())
            squared_radius = max(squared_radius, quantile(left_out[distinct.inverse], 1 - rejected))
        self.offset_ = -squared_radius
        return self

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Minus the squared distance from the centre: higher is more normal.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        rows = self._read_prepared(X, keep_outliers=True).arrays[0]
        return -self._squared_distances(self.scaler_(rows))

    def _squared_distances(self, points: np.ndarray) -> np.ndarray:
        if hasattr(self, "center_"):
            return squared_distances_from(points, self.center_)
        similarities = self.kernel_.against(self.support_points_)
        pull = np.empty(len(points))
        for part in chunks(len(points), len(self.support_points_)):
            pull[part] = similarities(points[part]) @ self.support_weights_
        return self.kernel_.diagonal(points) - 2 * pull + self.squared_norm_

    def _check_restored(self) -> None:
        super()._check_restored()
        kernel_parts = ("kernel_", "support_points_", "support_weights_", "squared_norm_")
        is_linear = hasattr(self, "center_")
        if any(hasattr(self, name) == is_linear for name in kernel_parts):
            raise StateError(
                "fitted should have either the key 'centre', or all of 'kernel', "
                "'support_points', 'support_weights' and 'squared_norm'."
            )


def _cached_sphere(kernel: Kernel, points: np.ndarray, bounds: np.ndarray) -> KernelSphere:
    against_all = kernel.against(points)

    def block(rows: np.ndarray, columns: np.ndarray | None) -> np.ndarray:
        return (against_all if columns is None else kernel.against(points[columns]))(points[rows])

    return kernel_sphere(block, kernel.diagonal(points), bounds)


def _reference_sphere(kernel: Kernel, points: np.ndarray, bounds: np.ndarray) -> KernelSphere:
    K = kernel.against(points)(points)
    centred = K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean()
    values, vectors = leading_eigenpairs(centred)
    features = np.vstack([(vectors * np.sqrt(values)).T, np.zeros(len(K))])
    alpha = reference_weights(features, bounds)
    squared_norm = float(alpha @ K @ alpha)
    distances = np.diagonal(K) - 2 * K @ alpha + squared_norm
    squared_radius = max(boundary(distances, alpha, bounds), 0.0) * (1 + 1e-8) + 1e-14
    return KernelSphere(alpha, squared_norm, squared_radius)
