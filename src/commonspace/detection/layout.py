"""Which columns of `X` are sensors, which are categories, and how both become numbers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from commonspace.core.caching import Caching
from commonspace.core.stored import Integers, Key
from commonspace.core.views import Views, split
from commonspace.detection.normal import Normal
from commonspace.detection.ranges import Ranges
from commonspace.detection.sample import Sample

MOST_CATEGORIES = 100
UNSEEN = -1.0
"""The code of a category that training never showed. That of a missing one is NaN."""


def column_name(X: Any, position: int) -> Any:
    return X.columns[position] if isinstance(X, pd.DataFrame) else int(position)


def _is_categorical(cells: pd.Series) -> bool:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return True
    if not pd.api.types.is_string_dtype(cells.dtype):
        return False
    # A text column whose values are mostly numbers counts as a sensor. A stray word in it is then
    # reported as an error, instead of turning the column into a category.
    values = cells.dropna().drop_duplicates().iloc[:1000]
    return bool(2 * pd.to_numeric(values, errors="coerce").count() < len(values))


def _factorize_as_text(X: Any, position: int) -> tuple[np.ndarray, list[str]]:
    """Return each row's index into a column's distinct values (-1 if empty), and those as text."""
    indices, values = pd.factorize(X.iloc[:, position] if hasattr(X, "iloc") else X[:, position])
    is_whole = (isinstance(value, float) and value.is_integer() for value in values)
    return indices, [str(int(v) if whole else v) for v, whole in zip(values, is_whole, strict=True)]


@dataclass(frozen=True)
class Layout(Caching):
    """Maps `X` to the models' table: the sensors' readings, then the categorical columns' codes."""

    views: Annotated[Views, Key("views")]
    sensors: Annotated[Integers, Key("sensors")]  # positions in X
    categorical: Annotated[Integers, Key("categorical")]  # positions in X
    categories: Annotated[list[list[str]], Key("categories")]  # each column's, in code order

    @classmethod
    def of(cls, X: Any, views: Views) -> Self:
        used = np.unique(np.concatenate(views.columns))
        is_text = np.zeros(len(used), bool)
        if isinstance(X, pd.DataFrame):
            kinds = X.dtypes.to_numpy()
            is_text[:] = [kinds[j].kind == "O" and _is_categorical(X.iloc[:, j]) for j in used]
        if is_text.all():
            raise ValueError("The views hold only categories. At least one column must be numbers.")
        empty: list[list[str]] = [[] for _ in used[is_text]]
        return cls(views, used[~is_text], used[is_text], empty).with_categories_of(X)

    def with_categories_of(self, X: Any) -> Self:
        """Return this layout, extended by the categories that occur in `X`."""
        categories = []
        for position, known in zip(self.categorical, self.categories, strict=True):
            categories.append(known + sorted(set(_factorize_as_text(X, position)[1]) - set(known)))
            if len(categories[-1]) > MOST_CATEGORIES:
                raise ValueError(
                    f"Column {column_name(X, position)!r} is text with {len(categories[-1]):,} "
                    f"values, but a category may have {MOST_CATEGORIES}. Leave it out of the views."
                )
        return replace(self, categories=categories)

    @cached_property
    def columns(self) -> np.ndarray:
        """The position in `X` of each column of the table."""
        return np.concatenate([self.sensors, self.categorical])

    @cached_property
    def members(self) -> list[np.ndarray]:
        """Each view's columns of the table."""
        return [np.flatnonzero(np.isin(self.columns, view)) for view in self.views.columns]

    @cached_property
    def sensor_groups(self) -> list[np.ndarray]:
        """The sensors of each view that has any."""
        groups = (view[view < len(self.sensors)] for view in self.members)
        return [view for view in groups if len(view)]

    def table(self, X: Any, empty_rows: bool = False) -> np.ndarray:
        """Check `X` and return it as the models' table, which may share memory with it."""
        if len(self.categorical):
            X = pd.DataFrame(X).copy(deep=False)
            for position, known in zip(self.categorical, self.categories, strict=True):
                indices, texts = _factorize_as_text(X, position)
                codes = [known.index(text) if text in known else UNSEEN for text in texts]
                X.isetitem(position, np.array([*codes, np.nan])[indices])
        whole = Views((0,), (self.columns,))
        return split(X, whole, scattered_nan=True, empty_rows=empty_rows).arrays[0]

    def excess(self, table: np.ndarray, ranges: Ranges) -> np.ndarray:
        """Return `Ranges.excess` for every column. An unseen category counts as a gross reading."""
        values, codes = np.hsplit(table, [len(self.sensors)])
        return np.hstack([ranges.excess(values), np.where(codes == UNSEEN, 2.0, 0)])

    def in_columns_of_X(self, values: np.ndarray, n_columns: int) -> np.ndarray:
        """Put table columns back in the order of `X`, with NaN for those that `values` lacks."""
        placed = np.full((len(values), n_columns), np.nan)
        placed[:, self.columns[: values.shape[1]]] = values
        return placed


class HasLayout:
    """What both kinds of model tell of their columns."""

    layout: Layout
    sample: Sample

    @cached_property
    def normal(self) -> Normal:
        raise NotImplementedError

    @property
    def categories(self) -> dict[int, list[str]]:
        """The known values of each categorical column, by its position in `X`."""
        return dict(zip(self.layout.categorical.tolist(), self.layout.categories, strict=True))

    def typical_values(self) -> dict[int, float]:
        """Return each sensor's median training reading, by its position in `X`."""
        medians = np.nanmedian(self.sample.table[:, : len(self.layout.sensors)], axis=0)
        return dict(zip(self.layout.sensors.tolist(), medians, strict=True))
