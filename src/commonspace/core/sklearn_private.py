"""All that we use of scikit-learn's private API, so that a change there is mended here alone."""

from typing import Any, ClassVar

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin
from sklearn.utils._param_validation import Interval as Interval
from sklearn.utils._param_validation import Options as Options
from sklearn.utils._param_validation import StrOptions as StrOptions

Constraints = dict[str, list[Any]]
"""For each parameter, the types, intervals and options of which its value must match one."""


class ConstrainedParameters:
    """A mixin for estimators that list their parameters' valid values in `_constraints`.

    A class lists only the parameters that it adds or redefines, and inherits the rest.
    """

    _constraints: ClassVar[Constraints]
    _parameter_constraints: ClassVar[Constraints] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_constraints" in vars(cls):
            cls._parameter_constraints = cls._parameter_constraints | cls._constraints


def check_parameters(estimator: BaseEstimator) -> None:
    """Raise a `ValueError` if a parameter is invalid, without fitting.

    It takes our estimators, scikit-learn's and anyone else's. One that declares no constraints
    passes.
    """
    if hasattr(estimator, "_parameter_constraints"):
        estimator._validate_params()


class ComponentNamesMixin(ClassNamePrefixFeaturesOutMixin):
    """`get_feature_names_out` for a transformer with one output for each row of `components_`."""

    @property
    def _n_features_out(self) -> int:
        return sum(map(len, self.components_))


OUTPUT_CONFIG = "_sklearn_output_config"
"""The attribute in which `set_output` keeps its choice."""
