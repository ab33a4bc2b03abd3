"""What can be unusual about a row, judged by its neighbours among normal rows.

shape     its residual from their prediction, weighed against normal residuals: a broken relation
relative  that, against the shapes of those neighbours: a small fault where rows are usually tidy
distance  from the mean of the nearest: a gap between states, or a far row
column    the largest deviation of one sensor: a fault in one among many
crowd     the distance to a twentieth of the rows: faulty training rows that vouch for each other
depth     how far one sensor reads from the states on either side, if it has several
view      `shape` on one view: a fault spread over it
link      a view's misfit with the others: views that do not belong together
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
import scipy.sparse

from commonspace.core.rows import chunks
from commonspace.core.stored import Integers, Key, Vector
from commonspace.core.threads import side_by_side
from commonspace.detection.calibration import Terms
from commonspace.detection.links import Links
from commonspace.detection.memory import Memory, Queries
from commonspace.detection.precision import Precision, say_of
from commonspace.detection.states import Gaps

_RIDGE, _VIEW_RIDGE = 0.001, 0.1
_LINK_WEIGHT, _ROWS_FOR_HALF_OF_IT = 1.3, 60


@dataclass(frozen=True)
class Prediction:
    """What the memory says of some rows."""

    neighbours: np.ndarray
    distances: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, memory: Memory, queries: Queries) -> Self:
        neighbours, distances = memory.neighbours(queries)
        return cls(neighbours, distances, memory.predict(queries, neighbours))


def _predict_in_parts(memory: Memory, own: Queries, positions: np.ndarray) -> Prediction:
    def one(part: slice) -> Prediction:
        return Prediction.of(memory, Queries(own.values[part], own.modes[part], positions[part]))

    parts = side_by_side(one, chunks(len(own.values), 256))
    return Prediction(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))


@dataclass(frozen=True)
class RowTerms:
    """The models behind the terms."""

    weights: Annotated[Vector, Key("weights")]  # each scaled column's, in distances
    memory: Annotated[Memory, Key("memory")]
    gaps: Annotated[Gaps, Key("gaps")]
    precision: Annotated[Precision, Key("precision")]
    says: Annotated[Vector, Key("says")]  # each training row's weight in the precisions
    shapes: Annotated[Vector, Key("shapes")]  # each training row's `shape`
    bandwidth: Annotated[float, Key("bandwidth")]  # of the mean in `distance`
    views: Annotated[list[Integers], Key("views")]  # none if there is only one
    view_precisions: Annotated[list[Precision], Key("view_precisions")]
    links: Annotated[Links | None, Key("links")]
    link_says: Annotated[Vector, Key("link_says")]
    floor: Annotated[float, Key("floor")] = 0.01  # inside each log, since equal rows give 0
    link_floor: Annotated[float, Key("link_floor")] = 0.001

    @classmethod
    def fit(
        cls,
        scaled: np.ndarray,
        left_out: Queries,
        spans: np.ndarray,
        views: Sequence[np.ndarray],
        reach: int,
        capacity: int,
    ) -> tuple[Self, Terms]:
        """The models of `scaled` rows in random order, and those rows' own terms."""
        # A wide view must not drown a narrow one, nor a column with long tails an even one.
        weights = spans**-0.5
        for own in views:
            weights[own] = spans[own] ** -0.5 * len(own) ** -0.25
        weights /= np.sqrt(np.mean(weights**2))
        assert left_out.positions is not None
        queries, positions = replace(left_out, values=left_out.values * weights), left_out.positions
        missing, points = np.isnan(scaled), np.nan_to_num(scaled * weights)
        for left in range(2 if missing.any() else 0, -1, -1):
            memory = Memory(
                points[:capacity], queries.modes[:capacity], positions[:capacity], reach
            )
            prediction = _predict_in_parts(memory, queries, positions)
            residuals = queries.values - prediction.values
            precision = Precision.fit(residuals, says := say_of(residuals), _RIDGE)
            weighed = precision.weigh(residuals, says)
            if left:
                points = np.where(missing, prediction.values + weighed.implied, points)

        views = list(views) if len(views) > 1 else []
        filled = np.where(missing, points, queries.values)
        link_says = say_of(filled) if views else np.empty(0)
        nearest = prediction.distances[:, 0]
        model = cls(
            weights,
            memory,
            Gaps.fit(scaled),
            precision,
            says,
            np.log(np.nan_to_num(weighed.shape, nan=1) + cls.floor),
            2 * float(np.median(np.nan_to_num(nearest, posinf=0))) + 1e-9,
            views,
            [Precision.fit(residuals[:, own], says, _VIEW_RIDGE) for own in views],
            Links.fit(filled, link_says, views) if views else None,
            link_says,
        )
        return model, model._terms(left_out, prediction, np.arange(len(scaled)))

    @property
    def link_weight(self) -> float:
        """On few rows the links are mostly noise."""
        return _LINK_WEIGHT / (1 + (_ROWS_FOR_HALF_OF_IT / len(self.says)) ** 2)

    def __call__(self, rows: Queries, own: np.ndarray | None = None) -> Terms:
        """The terms of scaled rows. Training rows give their numbers as `own`, and are left out."""
        queries = replace(rows, values=rows.values * self.weights)
        return self._terms(rows, Prediction.of(self.memory, queries), own)

    def _terms(self, rows: Queries, prediction: Prediction, own: np.ndarray | None) -> Terms:
        queries = replace(rows, values=rows.values * self.weights)
        missing, says = np.isnan(rows.values), None if own is None else self.says[own]
        n_present = np.maximum(missing.shape[1] - missing.sum(axis=1), 1)
        residuals = queries.values - prediction.values
        weighed = self.precision.weigh(residuals, says)
        depths = self.gaps.depths(rows.values)
        depth, deviations = depths.max(axis=1), np.maximum(np.abs(weighed.deviations), depths)

        is_found = prediction.neighbours >= 0
        around = (self.shapes[prediction.neighbours] * is_found).sum(axis=1)
        shape = np.log(weighed.shape + self.floor)
        whole = [
            self.column_term(np.fmax.reduce(np.abs(weighed.deviations), axis=1)),
            shape,
            shape - around / np.maximum(is_found.sum(axis=1), 1),
            np.log(np.sqrt(self._off_nearest(queries, prediction) / n_present) + self.floor),
            np.log(np.sqrt(self.memory.crowd_distances(queries) / n_present) + self.floor),
        ]
        if self.links is None:
            return Terms(np.column_stack(whole), [], depth, deviations)

        pairs = zip(self.view_precisions, self.views, strict=True)
        by_view = np.column_stack([p.weigh(residuals[:, view], says).shape for p, view in pairs])
        filled = np.where(missing, prediction.values + weighed.implied, queries.values)
        misfits = self.links.misfits(filled, self.views, own, self.link_says)
        lacking = np.isnan(by_view)
        misfits[lacking | (np.count_nonzero(~lacking, axis=1) < 2)[:, None]] = np.nan
        grouped = [np.log(by_view + self.floor), np.log(np.abs(misfits) + self.link_floor)]
        return Terms(np.column_stack(whole), grouped, depth, deviations)

    def misfit(self, scaled: np.ndarray, modes: np.ndarray) -> np.ndarray:
        """Minus twice the log of the normal rows' density around each row, but for a constant."""
        distances = self.memory.neighbours(Queries(scaled * self.weights, modes))[1][:, -1]
        return np.count_nonzero(~np.isnan(scaled), axis=1) * np.log(distances + 1e-12)

    def column_term(self, deviations: np.ndarray) -> np.ndarray:
        return np.log(deviations**2 + self.floor)

    def _off_nearest(self, queries: Queries, prediction: Prediction) -> np.ndarray:
        """The squared distance from the neighbours' mean, in which the nearest count most."""
        distances = np.nan_to_num(prediction.distances, posinf=1e300)
        weights = np.exp((distances[:, :1] - distances).clip(-1e290) / self.bandwidth)
        weights /= weights.sum(axis=1, keepdims=True)
        starts = np.arange(0, weights.size + 1, weights.shape[1])
        entries = weights.ravel(), prediction.neighbours.clip(0).ravel(), starts
        mixing = scipy.sparse.csr_array(entries, shape=(len(weights), len(self.memory.points)))
        return np.nansum((queries.values - mixing @ self.memory.points) ** 2, axis=1)

    def expected(self, rows: Queries, suspects: np.ndarray) -> np.ndarray:
        """What each scaled reading should be, by the row's other readings less the `suspects`."""
        queries = replace(rows, values=np.where(suspects, np.nan, rows.values * self.weights))
        values = Prediction.of(self.memory, queries).values
        expected = (values + self.precision.weigh(queries.values - values).implied) / self.weights
        self.gaps.avoid(expected)
        return expected
