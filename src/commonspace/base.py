"""What every estimator shares."""

from typing import ClassVar

from sklearn.base import BaseEstimator


class Estimator(BaseEstimator):
    """An estimator that is either fitted or not, and never partly."""

    _fitted: ClassVar[str]
    """The attribute that `fit` sets once nothing can fail any more."""

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted in vars(self)

    def _start_fit(self) -> None:
        """Check the parameters, and drop any earlier model."""
        self._validate_params()
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
