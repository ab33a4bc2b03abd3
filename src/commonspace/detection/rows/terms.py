"""The anomaly terms of a row. Each measures one way in which it can differ from normal rows.

A row is predicted from its nearest neighbours among the training rows, and its residual is its
difference from that prediction. The terms are:

mahalanobis   The Mahalanobis distance of the residual. It detects columns that disagree.
relative      That distance relative to those of the neighbours. It detects a small fault in a
              region where residuals are usually small.
distance      The distance from a weighted mean of the neighbours. It detects a row that is far
              away, or between two clusters.
column        The largest z-score of any one sensor. It detects a fault in one sensor among many.
far neighbour The distance within which 5% of the training rows lie. It detects a fault even if a
              few training rows have the same fault.
depth         How far a reading lies inside a gap between two states of its sensor (see `states`).
view          The Mahalanobis distance within one view. It detects a fault spread over that view.
link          The error in predicting a view from the others (see `links`). It detects views that
              do not belong together.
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
from commonspace.detection.precision import Precision, robust_weights
from commonspace.detection.rows.links import Links
from commonspace.detection.rows.memory import Memory, Queries
from commonspace.detection.rows.states import Gaps

_RIDGE, _VIEW_RIDGE = 0.001, 0.1
_LINK_WEIGHT, _ROWS_FOR_HALF_LINK_WEIGHT = 1.3, 60


@dataclass(frozen=True)
class Prediction:
    """The nearest neighbours of some rows, and the values that are predicted from them."""

    neighbours: np.ndarray
    distances: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, memory: Memory, queries: Queries) -> Self:
        neighbours, distances = memory.neighbours(queries)
        return cls(neighbours, distances, memory.predict(queries, neighbours))


def _predict_in_parts(memory: Memory, training_rows: Queries, positions: np.ndarray) -> Prediction:
    def predict_part(part: slice) -> Prediction:
        return Prediction.of(
            memory, Queries(training_rows.values[part], training_rows.modes[part], positions[part])
        )

    parts = side_by_side(predict_part, chunks(len(training_rows.values), 256))
    return Prediction(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))


@dataclass(frozen=True)
class RowTerms:
    """The fitted models from which the terms are computed."""

    # Each scaled column is multiplied by its weight before any distance is computed.
    column_weights: Annotated[Vector, Key("weights")]
    memory: Annotated[Memory, Key("memory")]
    gaps: Annotated[Gaps, Key("gaps")]
    precision: Annotated[Precision, Key("precision")]
    row_weights: Annotated[Vector, Key("says")]  # each training row's weight in the precisions
    log_mahalanobis: Annotated[Vector, Key("shapes")]  # each training row's `mahalanobis` term
    bandwidth: Annotated[float, Key("bandwidth")]  # of the kernel in the `distance` term
    views: Annotated[list[Integers], Key("views")]  # each view's sensors; empty for a single view
    view_precisions: Annotated[list[Precision], Key("view_precisions")]
    links: Annotated[Links | None, Key("links")]
    link_row_weights: Annotated[Vector, Key("link_says")]
    # The floors are added before taking logarithms, because equal rows have a distance of 0.
    floor: Annotated[float, Key("floor")] = 0.01
    link_floor: Annotated[float, Key("link_floor")] = 0.001

    @classmethod
    def fit(
        cls,
        scaled: np.ndarray,
        leave_one_out: Queries,
        spans: np.ndarray,
        views: Sequence[np.ndarray],
        exclusion_radius: int,
        capacity: int,
        is_count: np.ndarray,
    ) -> tuple[Self, Terms]:
        """Return the fitted models, and the leave-one-out terms of the training rows.

        The `scaled` rows must be in random order, because only the first `capacity` of them are
        kept as neighbours. The columns that `is_count` marks have no states, although a word is
        either absent or far from 0.
        """
        # Columns count less if their view is wide or their range spans many standard deviations.
        # Otherwise wide views and heavy-tailed columns would dominate the distances.
        column_weights = spans**-0.5
        for view in views:
            column_weights[view] = spans[view] ** -0.5 * len(view) ** -0.25
        column_weights /= np.sqrt(np.mean(column_weights**2))
        assert leave_one_out.positions is not None
        queries = replace(leave_one_out, values=leave_one_out.values * column_weights)
        positions = leave_one_out.positions
        missing, points = np.isnan(scaled), np.nan_to_num(scaled * column_weights)
        # Empty cells start at the mean, and are imputed twice from the model fitted so far.
        for remaining in range(2 if missing.any() else 0, -1, -1):
            memory = Memory(
                points[:capacity], queries.modes[:capacity], positions[:capacity], exclusion_radius
            )
            prediction = _predict_in_parts(memory, queries, positions)
            residuals = queries.values - prediction.values
            precision = Precision.fit(residuals, row_weights := robust_weights(residuals), _RIDGE)
            scores = precision.score(residuals, row_weights)
            if remaining:
                points = np.where(missing, prediction.values + scores.conditional_means, points)

        views = list(views) if len(views) > 1 else []
        filled = np.where(missing, points, queries.values)
        link_row_weights = robust_weights(filled) if views else np.empty(0)
        nearest = prediction.distances[:, 0]
        model = cls(
            column_weights,
            memory,
            Gaps.fit(np.where(is_count, 0, scaled) if is_count.any() else scaled),
            precision,
            row_weights,
            np.log(np.nan_to_num(scores.mahalanobis, nan=1) + cls.floor),
            2 * float(np.median(np.nan_to_num(nearest, posinf=0))) + 1e-9,
            views,
            [Precision.fit(residuals[:, view], row_weights, _VIEW_RIDGE) for view in views],
            Links.fit(filled, link_row_weights, views) if views else None,
            link_row_weights,
        )
        return model, model._terms(leave_one_out, prediction, np.arange(len(scaled)))

    @property
    def link_weight(self) -> float:
        """The weight of the link term. It is small with few rows, where links are mostly noise."""
        return _LINK_WEIGHT / (1 + (_ROWS_FOR_HALF_LINK_WEIGHT / len(self.row_weights)) ** 2)

    def __call__(self, rows: Queries, training_indices: np.ndarray | None = None) -> Terms:
        """Return the terms of scaled rows.

        For training rows, pass their `training_indices` to get leave-one-out terms.
        """
        queries = replace(rows, values=rows.values * self.column_weights)
        return self._terms(rows, Prediction.of(self.memory, queries), training_indices)

    def _terms(
        self, rows: Queries, prediction: Prediction, training_indices: np.ndarray | None
    ) -> Terms:
        queries = replace(rows, values=rows.values * self.column_weights)
        missing = np.isnan(rows.values)
        row_weights = None if training_indices is None else self.row_weights[training_indices]
        n_present = np.maximum(missing.shape[1] - missing.sum(axis=1), 1)
        residuals = queries.values - prediction.values
        scores = self.precision.score(residuals, row_weights)
        depths = self.gaps.depths(rows.values)
        depth, deviations = depths.max(axis=1), np.maximum(np.abs(scores.deviations), depths)

        is_found = prediction.neighbours >= 0
        neighbour_sum = (self.log_mahalanobis[prediction.neighbours] * is_found).sum(axis=1)
        mahalanobis = np.log(scores.mahalanobis + self.floor)
        from_local_mean = self._distance_from_local_mean(queries, prediction)
        whole = [
            self.column_term(np.fmax.reduce(np.abs(scores.deviations), axis=1)),
            mahalanobis,
            mahalanobis - neighbour_sum / np.maximum(is_found.sum(axis=1), 1),
            np.log(np.sqrt(from_local_mean / n_present) + self.floor),
            np.log(np.sqrt(self.memory.far_neighbour_distances(queries) / n_present) + self.floor),
        ]
        predicted = prediction.values + scores.conditional_means
        if self.links is None:
            return Terms(np.column_stack(whole), [], depth, deviations, predicted)

        pairs = zip(self.view_precisions, self.views, strict=True)
        by_view = np.column_stack(
            [p.score(residuals[:, view], row_weights).mahalanobis for p, view in pairs]
        )
        filled = np.where(missing, predicted, queries.values)
        link_errors = self.links.errors(filled, self.views, training_indices, self.link_row_weights)
        lacking = np.isnan(by_view)
        link_errors[lacking | (np.count_nonzero(~lacking, axis=1) < 2)[:, None]] = np.nan
        per_view = [np.log(by_view + self.floor), np.log(np.abs(link_errors) + self.link_floor)]
        return Terms(np.column_stack(whole), per_view, depth, deviations, predicted)

    def deviance(self, scaled: np.ndarray, modes: np.ndarray) -> np.ndarray:
        """Return -2 log of the nearest-neighbour density estimate at each row, up to a constant."""
        distances = self.memory.neighbours(Queries(scaled * self.column_weights, modes))[1][:, -1]
        return np.count_nonzero(~np.isnan(scaled), axis=1) * np.log(distances + 1e-12)

    def column_term(self, deviations: np.ndarray) -> np.ndarray:
        return np.log(deviations**2 + self.floor)

    def _distance_from_local_mean(self, queries: Queries, prediction: Prediction) -> np.ndarray:
        """Return the squared distance from the neighbours' mean, weighted by a Gaussian kernel."""
        distances = np.nan_to_num(prediction.distances, posinf=1e300)
        weights = np.exp((distances[:, :1] - distances).clip(-1e290) / self.bandwidth)
        weights /= weights.sum(axis=1, keepdims=True)
        starts = np.arange(0, weights.size + 1, weights.shape[1])
        entries = weights.ravel(), prediction.neighbours.clip(0).ravel(), starts
        mixing = scipy.sparse.csr_array(entries, shape=(len(weights), len(self.memory.points)))
        return np.nansum((queries.values - mixing @ self.memory.points) ** 2, axis=1)

    def expected(self, rows: Queries, predicted: np.ndarray, suspects: np.ndarray) -> np.ndarray:
        """Predict each scaled reading from the row's other readings, ignoring the `suspects`.

        `predicted` is that of the rows' `Terms`, and serves for every row that has no suspect.
        """
        predicted = predicted.copy()
        if len(again := np.flatnonzero(suspects.any(axis=1))):
            values = np.where(suspects[again], np.nan, rows.values[again] * self.column_weights)
            positions = None if rows.positions is None else rows.positions[again]
            local = Prediction.of(self.memory, Queries(values, rows.modes[again], positions)).values
            predicted[again] = local + self.precision.score(values - local).conditional_means
        predicted /= self.column_weights
        self.gaps.snap_to_states(predicted)
        return predicted
