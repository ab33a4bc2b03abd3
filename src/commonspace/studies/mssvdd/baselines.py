"""scikit-learn's estimators with the scaling and the parameter names of ours."""

from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.svm import OneClassSVM

from commonspace.core.estimator import KERNEL_CONSTRAINTS
from commonspace.core.kernels import Kernel
from commonspace.core.rows import Scaler
from commonspace.core.scaling import Standardize
from commonspace.core.sklearn_private import ConstrainedParameters, Constraints
from commonspace.core.view_scaler import ViewScaler


class OCSVM(ConstrainedParameters, OutlierMixin, BaseEstimator):
    """`OneClassSVM` on features that are scaled as ours are.

    With the linear kernel they are scaled but not centred: that model separates the rows from
    the origin, and centring would leave it nothing to separate.
    """

    _constraints: ClassVar[Constraints] = KERNEL_CONSTRAINTS

    def __init__(
        self,
        nu: float = 0.1,
        kernel: str = "rbf",
        sigma: float | str = "scale",
        standardize: Standardize = "auto",
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.sigma = sigma
        self.standardize = standardize

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        self.scaler_ = ViewScaler(None, self.standardize, keep_outliers=True)
        [rows] = self.scaler_.fit_views(X)
        self.uncentring_ = Scaler.fit(rows, standardize=False)
        if self.kernel == "linear":
            [scaler] = self.scaler_.scalers_
            origin = scaler(np.zeros(rows.shape[1]))
            # One factor for all features leaves the model as it is, but LIBSVM's tolerance is
            # absolute, and it never converges on large values.
            size = np.sqrt(np.mean((rows - origin) ** 2)) or 1.0
            self.uncentring_ = Scaler(origin, np.full(len(origin), size))
        rows = self.uncentring_(rows)
        gamma = Kernel.fit(self.kernel, self.sigma, rows).gamma
        self.model_ = OneClassSVM(nu=self.nu, kernel=self.kernel, gamma=gamma).fit(rows)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self.model_.decision_function(self.uncentring_(self.scaler_.transform(X)))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict(self.uncentring_(self.scaler_.transform(X)))
