"""What every estimator shares."""

from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Annotated, Any, ClassVar

from sklearn.base import BaseEstimator
from sklearn.metrics.pairwise import kernel_metrics
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from commonspace.core.errors import StateError
from commonspace.core.scaling import KINDS, Scaling, prepare
from commonspace.core.sklearn_private import (
    ConstrainedParameters,
    Constraints,
    Interval,
    StrOptions,
    check_parameters,
)
from commonspace.core.stored import Key, Labels, stored_attributes
from commonspace.core.tables import as_table, column_labels, select_columns
from commonspace.core.views import Blocks, Views, ViewSpec, split, split_training

SCALING_CONSTRAINTS: Constraints = {
    "standardize": ["boolean", StrOptions({"auto", *KINDS}), Mapping],
}
KERNEL_CONSTRAINTS: Constraints = {
    "kernel": [StrOptions(set(kernel_metrics())), callable],
    "sigma": [StrOptions({"scale"}), Interval(Real, 1e-100, 1e100, closed="both")],
    **SCALING_CONSTRAINTS,
}


class Estimator(ConstrainedParameters, BaseEstimator):
    """An estimator that is either fitted or not, and never partly.

    Each class declares its fitted attributes with the keys that they are stored under, as
    `core.stored` describes.
    """

    _fitted: ClassVar[str]
    """The attribute that `fit` sets once nothing can fail any more."""

    n_features_in_: Annotated[int, Key("n_features")]
    feature_names_in_: Annotated[Labels, Key("feature_names", optional=True)]
    views_: Annotated[Views, Key("views")]

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _start_fit(self) -> None:
        """Check the parameters, and drop any earlier model."""
        check_parameters(self)
        # Only declared attributes go: a subclass may have a parameter such as `lambda_`.
        for name in stored_attributes(type(self)):
            if name in vars(self):
                delattr(self, name)

    def _check_restored(self) -> None:
        """Raise a `StateError` if restored attributes, each valid alone, do not fit together."""


class ScalingEstimator(Estimator):
    """An estimator that keeps a `Scaling` for each view."""

    scalings_: Annotated[list[Scaling], Key("scalings")]

    @property
    def view_kinds_(self) -> dict[Hashable, str]:
        """How each view is scaled, by its name. `standardize` takes such a mapping."""
        kinds = (scaling.kind for scaling in self.scalings_)
        return dict(zip(self.views_.names, kinds, strict=True))

    def _read_prepared(self, X: Any, *, keep_outliers: bool) -> Blocks:
        return prepare(read(self, X), self.scalings_, keep_outliers=keep_outliers)

    def _check_restored(self) -> None:
        if len(self.scalings_) != len(self.views_):
            raise StateError("fitted.scalings should have an item for each view.")


def training_table(estimator: BaseEstimator, X: Any, **forms: bool) -> Any:
    """Training data as floats or a pandas frame. Its columns are recorded on the estimator."""
    X = as_table(X, **forms)
    validate_data(estimator, X, reset=True, skip_check_array=True, y="no_validation")
    return X


def table_for(estimator: BaseEstimator, X: Any, **forms: bool) -> Any:
    """Data for a fitted estimator as floats or a pandas frame, with the columns of training."""
    check_is_fitted(estimator)
    names = getattr(estimator, "feature_names_in_", None)
    X = as_table(select_columns(X, names), **forms)
    labels = None if names is None else names.tolist()
    # With the columns of training, `validate_data` has nothing to say, and is slow on one row.
    if column_labels(X) != labels or X.shape[1] != estimator.n_features_in_:
        validate_data(estimator, X, reset=False, skip_check_array=True)
    return X


def read_training(
    estimator: BaseEstimator, X: Any, spec: ViewSpec, *, images: bool = False, **options: bool
) -> Blocks:
    """Split training data, and record its columns and `views_` on the estimator."""
    X = training_table(estimator, X, images=images, keep_sparse=True)
    estimator.views_, blocks = split_training(X, spec, **options)
    return blocks


def read(estimator: BaseEstimator, X: Any, *, images: bool = False, **options: bool) -> Blocks:
    """Split data for a fitted estimator."""
    X = table_for(estimator, X, images=images, keep_sparse=True)
    return split(X, estimator.views_, **options)
