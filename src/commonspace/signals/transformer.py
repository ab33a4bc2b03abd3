"""What `Cycles` and `Spectra` share: they take pieces, and give a table that knows its views."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from commonspace.core.estimator import Estimator
from commonspace.core.stored import Key
from commonspace.core.views import VIEW_OF_COLUMN, Views
from commonspace.signals.pieces import Piece, Signal


class SignalTransformer(TransformerMixin, Estimator):
    """Its input features are the channels, and its `views_` are those of its output."""

    _fitted = "columns_"
    _column: ClassVar[str]  # of a table that holds the pieces

    file_options_: Annotated[dict, Key("file_options")]
    columns_: Annotated[list[str], Key("columns")]

    def _piece_of(self, values: Any) -> Piece:
        """The piece that an array or a table stands for."""
        raise ValueError(f"{type(self).__name__} takes what cut_frames or read_frames returns.")

    def _pieces(self, X: Any) -> tuple[list[Piece], pd.Index]:
        """The pieces, and the index of the table that `transform` makes of them."""
        if isinstance(X, Mapping):
            X = pd.Series(np.fromiter(X.values(), object), list(X))
        elif isinstance(X, pd.DataFrame):
            if self._column not in X or X[self._column].dtype != object:
                cut = f"cut_{self._column}s"
                raise ValueError(f"Cut this table into {self._column}s first, with {cut}.")
            X = X[self._column]
        if not len(X):
            raise ValueError(f"X has no {self._column}.")
        pieces = [item if isinstance(item, Piece) else self._piece_of(item) for item in X]
        return pieces, X.index if isinstance(X, pd.Series) else pd.RangeIndex(len(pieces))

    def _learn_channels(self, signal: Signal) -> None:
        channels = [name for name in signal.channels if name not in signal.unused]
        if len(set(channels)) < len(channels):
            raise ValueError(f"Two channels have the same name: {', '.join(channels)}.")
        self.feature_names_in_ = np.array(channels, object)
        self.n_features_in_, self.file_options_ = len(channels), dict(signal.file_options)

    def _learn_columns(self, by_view: Mapping[str, list[str]]) -> None:
        """This ends the fit."""
        columns = [name for names in by_view.values() for name in names]
        self.views_ = Views.resolve(by_view, len(columns), columns)
        self.columns_ = columns

    def _table(self, values: np.ndarray, index: pd.Index) -> pd.DataFrame:
        table = pd.DataFrame(values, index, self.columns_, copy=False)
        views = zip(self.views_.names, self.views_.columns, strict=True)
        table.attrs[VIEW_OF_COLUMN] = {self.columns_[j]: v for v, columns in views for j in columns}
        return table

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """The names of the columns that `transform` gives.

        Parameters
        ----------
        input_features : array-like, default=None
            Ignored.

        Returns
        -------
        ndarray of shape (n_columns,)
        """
        check_is_fitted(self)
        return np.array(self.columns_, object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.two_d_array = False
        return tags


def transformer_of(model: Any) -> Any:
    """The `Cycles` or `Spectra` that the model is or starts with, or else None."""
    first = model[0] if isinstance(model, Pipeline) else model
    return first if isinstance(first, SignalTransformer) else None


def fitted_step[T: SignalTransformer](model: Any, kind: type[T]) -> T:
    if not isinstance(step := transformer_of(model), kind):
        raise ValueError(f"The model must be a {kind.__name__}, or a Pipeline that starts with it.")
    check_is_fitted(step)
    return step
