"""The kind of each of a detector's views, and the scaling of those that hold counts."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from commonspace.core.counts import Counts, Limits, as_sparse, inverse_document_frequencies
from commonspace.core.scaling import COUNTS, UNSCALED, Standardize, kinds_of
from commonspace.core.stored import Integers, Key
from commonspace.detection.layout import Layout


@dataclass(frozen=True)
class CountedView:
    """A view of counts. It is never reduced, since blame needs its columns. NaN counts as 0."""

    sensors: Annotated[Integers, Key("sensors")]
    counts: Annotated[Counts, Key("counts")]

    @classmethod
    def fit(cls, sensors: np.ndarray, table: np.ndarray) -> Self:
        rows = as_sparse(np.nan_to_num(table[:, sensors]))
        limits = Limits.fit(rows) if rows.nnz else None
        return cls(sensors, Counts(inverse_document_frequencies(rows), limits))

    def features(self, table: np.ndarray) -> np.ndarray:
        values = table[:, self.sensors]
        return np.where(np.isnan(values), np.nan, self.counts(np.nan_to_num(values)))


@dataclass(frozen=True)
class Kinds:
    by_view: Annotated[list[str], Key("by_view")]
    counted: Annotated[list[CountedView], Key("counted")]

    @staticmethod
    def choose(standardize: Standardize, layout: Layout, table: np.ndarray) -> list[str]:
        """Return each view's kind, from the rows of a `Layout.table` that have the view."""
        arrays = [table[:, sensors] for sensors in _sensors_by_view(layout)]
        arrays = [np.nan_to_num(rows[~np.isnan(rows).all(axis=1)]) for rows in arrays]
        return kinds_of(standardize, layout.views, arrays)

    @classmethod
    def fit(cls, by_view: list[str], layout: Layout, table: np.ndarray) -> Self:
        return cls(by_view, [CountedView.fit(s, table) for s in _of(by_view, layout, COUNTS)])

    def sharing_a_scale(self, layout: Layout) -> list[np.ndarray]:
        """Return the sensors of each view whose columns are not standardised one by one."""
        return _of(self.by_view, layout, COUNTS, UNSCALED)

    def is_count(self, n_sensors: int) -> np.ndarray:
        is_count = np.zeros(n_sensors, bool)
        for view in self.counted:
            is_count[view.sensors] = True
        return is_count

    def prepared(self, table: np.ndarray) -> np.ndarray:
        """Return the table with each row of counts as a vector of length 1."""
        features = table.copy() if self.counted else table
        for view in self.counted:
            features[:, view.sensors] = view.features(table)
        return features

    def restore(self, features: np.ndarray, readings: np.ndarray) -> None:
        """Turn prepared values back into counts, in place, at the sizes of the `readings`."""
        for view in self.counted:
            rows = np.nan_to_num(readings[:, view.sensors])
            features[:, view.sensors] = view.counts.inverse(features[:, view.sensors], rows)


def _sensors_by_view(layout: Layout) -> list[np.ndarray]:
    return [view[view < len(layout.sensors)] for view in layout.members]


def _of(by_view: list[str], layout: Layout, *wanted: str) -> list[np.ndarray]:
    views = zip(_sensors_by_view(layout), by_view, strict=True)
    return [sensors for sensors, kind in views if kind in wanted and len(sensors)]
