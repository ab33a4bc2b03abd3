"""Which columns of `X` are sensors, which are categories, and how both become numbers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from commonspace.core.caching import Caching
from commonspace.core.stored import Integers, Key
from commonspace.core.views import Views, split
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
    # Text that mostly spells numbers is a sensor, and a word in it is then an error.
    values = cells.dropna().drop_duplicates().iloc[:1000]
    return bool(2 * pd.to_numeric(values, errors="coerce").count() < len(values))


def _spellings(X: Any, position: int) -> tuple[np.ndarray, list[str]]:
    """Each row's place among a column's distinct values, or -1 if it has none; and their text."""
    places, values = pd.factorize(X.iloc[:, position] if hasattr(X, "iloc") else X[:, position])
    is_whole = (isinstance(value, float) and value.is_integer() for value in values)
    return places, [str(int(v) if whole else v) for v, whole in zip(values, is_whole, strict=True)]


@dataclass(frozen=True)
class Layout(Caching):
    """A table of the sensors' readings, followed by the codes of the categorical columns."""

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
        return cls(views, used[~is_text], used[is_text], empty).knowing(X)

    def knowing(self, X: Any) -> Self:
        """This layout, with the categories that occur in `X` too."""
        categories = []
        for position, known in zip(self.categorical, self.categories, strict=True):
            categories.append(known + sorted(set(_spellings(X, position)[1]) - set(known)))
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
        return [np.flatnonzero(np.isin(self.columns, own)) for own in self.views.columns]

    @cached_property
    def sensor_groups(self) -> list[np.ndarray]:
        """The sensors of each view that has any."""
        groups = (own[own < len(self.sensors)] for own in self.members)
        return [own for own in groups if len(own)]

    def table(self, X: Any, empty_rows: bool = False) -> np.ndarray:
        """The checked values of `X`, which may share its memory."""
        if len(self.categorical):
            X = pd.DataFrame(X).copy(deep=False)
            for position, known in zip(self.categorical, self.categories, strict=True):
                places, texts = _spellings(X, position)
                codes = [known.index(text) if text in known else UNSEEN for text in texts]
                X.isetitem(position, np.array([*codes, np.nan])[places])
        whole = Views((0,), (self.columns,))
        return split(X, whole, scattered_nan=True, empty_rows=empty_rows).arrays[0]

    def excess(self, table: np.ndarray, ranges: Ranges) -> np.ndarray:
        """`Ranges.excess` for the table's sensors. A category never seen is as good as gross."""
        values, codes = np.hsplit(table, [len(self.sensors)])
        return np.hstack([ranges.excess(values), np.where(codes == UNSEEN, 2.0, 0)])

    def in_columns_of_X(self, values: np.ndarray, n_columns: int) -> np.ndarray:
        """Undo `table`'s order. Columns that `values` lack, and those in no view, are NaN."""
        placed = np.full((len(values), n_columns), np.nan)
        placed[:, self.columns[: values.shape[1]]] = values
        return placed


class HasLayout:
    """What the commands ask of either kind of model, to read a file as it needs."""

    layout: Layout
    sample: Sample

    @property
    def categories(self) -> dict[int, list[str]]:
        """The known values of each categorical column, by its position in `X`."""
        return dict(zip(self.layout.categorical.tolist(), self.layout.categories, strict=True))

    def typical_values(self) -> dict[int, float]:
        """Each sensor's usual reading, by its position in `X`."""
        medians = np.nanmedian(self.sample.table[:, : len(self.layout.sensors)], axis=0)
        return dict(zip(self.layout.sensors.tolist(), medians, strict=True))
