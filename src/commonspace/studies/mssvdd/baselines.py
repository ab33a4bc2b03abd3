"""scikit-learn's estimators with the scaling and the parameter names of ours."""

from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.svm import OneClassSVM

from commonspace.core.estimator import KERNEL_CONSTRAINTS
from commonspace.core.kernels import Kernel
from commonspace.core.rows import Scaler
from commonspace.core.sklearn_private import ConstrainedParameters, Constraints


class OCSVM(ConstrainedParameters, OutlierMixin, BaseEstimator):
    """`OneClassSVM` on standardised features.

    With the linear kernel they are scaled but not centred: that model separates the rows from
    the origin, and centring would leave it nothing to separate.
    """

    _constraints: ClassVar[Constraints] = KERNEL_CONSTRAINTS

    def __init__(
        self,
        nu: float = 0.1,
        kernel: str = "rbf",
        sigma: float | str = "scale",
        standardize: bool = True,
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.sigma = sigma
        self.standardize = standardize

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        scaler = Scaler.fit(X, standardize=self.standardize)
        if self.kernel == "linear":
            # One factor for all features leaves the model as it is, but LIBSVM's tolerance is
            # absolute, and it never converges on large values.
            size = np.sqrt(np.mean((X / scaler.scale) ** 2)) or 1.0
            scaler = Scaler(0 * scaler.mean, size * scaler.scale)
        self.scaler_, X = scaler, scaler(X)
        gamma = Kernel.fit(self.kernel, self.sigma, X).gamma
        self.model_ = OneClassSVM(nu=self.nu, kernel=self.kernel, gamma=gamma).fit(X)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.model_.decision_function(self.scaler_(X))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict(self.scaler_(X))
