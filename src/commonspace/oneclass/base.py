"""What the sphere estimators share: their parameters, and the step from scores to labels."""

import math
from numbers import Real
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin

from commonspace.core.errors import InfeasibleSettingError
from commonspace.core.estimator import KERNEL_CONSTRAINTS, ScalingEstimator
from commonspace.core.extras import require
from commonspace.core.sklearn_private import (
    Constraints,
    Interval,
    StrOptions,
)
from commonspace.core.stored import Key


def is_feasible(C: float | None, n_points: float) -> bool:
    """Whether weights of at most `C` can add up to 1."""
    return C is None or C * n_points >= 1 - 1e-12


def weight_bound(C: float | None, nu: float, n_points: float) -> float:
    """The most weight that one point may carry: `C`, or `1 / (nu x n_points)` without it."""
    if C is None:
        return 1 / (nu * n_points)
    if not is_feasible(C, n_points):
        digits = 10 ** (3 + math.ceil(math.log10(n_points)))
        raise InfeasibleSettingError(
            f"C={C:g} is infeasible for {n_points:.0f} points, whose weights must add up to 1. "
            f"The smallest feasible C is {math.ceil(digits / n_points) / digits:g} "
            f"(1/{n_points:.0f})."
        )
    return float(C)


def check_solver(solver: str) -> None:
    if solver == "cvxpy":
        require("cvxpy", 'solver="cvxpy"')


class SphereEstimator(OutlierMixin, ScalingEstimator):
    """A one-class estimator whose `score_samples` is minus a squared distance from a centre."""

    _constraints: ClassVar[Constraints] = {
        **KERNEL_CONSTRAINTS,
        "C": [None, Interval(Real, 0, None, closed="neither")],
        "nu": [Interval(Real, 0, 1, closed="right")],
        "solver": [StrOptions({"auto", "cvxpy"})],
    }

    _fitted = "offset_"
    offset_: Annotated[float, Key("offset")]

    @property
    def radius_(self) -> float:
        """The boundary's radius, with its tolerance."""
        return math.sqrt(-self.offset_)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """`R²` less the squared distance from the centre: negative for outliers.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> np.ndarray:
        """+1 for targets, the boundary included, and -1 for outliers.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return np.where(self.decision_function(X) >= 0, 1, -1)
