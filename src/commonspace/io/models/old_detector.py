"""The scores of a `Detector` that release 0.1 or 0.2 fitted. Nothing here can be fitted anew.

Such a model has one term for each view, from its kernel principal components, and one for each
pair of views, from their canonical variates.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, NoReturn

import numpy as np

from commonspace.core.caching import Caching
from commonspace.core.kernels import KernelMap
from commonspace.core.rbf import rbf_by_products
from commonspace.core.rows import Scaler, chunks, squared_lengths
from commonspace.core.state import from_state
from commonspace.core.stored import Integers, Key, Labels, Mask, Matrix, Vector, attributes_from
from commonspace.core.views import Blocks, Views, split
from commonspace.detection.calibration import log_tail
from commonspace.detection.detector import Detector
from commonspace.detection.verdict import Verdict


@dataclass(frozen=True)
class GapFiller:
    """Fills single empty cells from the training rows that are most alike."""

    donors: Annotated[Matrix, Key("donors")]
    neighbours: Annotated[int, Key("neighbours")]

    def __call__(self, rows: np.ndarray, present: np.ndarray) -> np.ndarray:
        """`rows` with no gaps in those that are `present`; a copy, if there were any."""
        empty = np.isnan(rows)
        if not empty.any() or not len(holed := np.flatnonzero(empty.any(axis=1) & present)):
            return rows
        scaler = Scaler.fit(self.donors)
        donors, filled = scaler(self.donors), rows.copy()
        squares, k = donors.T**2, min(self.neighbours, len(donors))
        for part in chunks(len(holed), len(donors)):
            index = holed[part]
            # Squared distances over the cells that a row has, less a constant for that row.
            distances = ~empty[index] @ squares - 2 * np.nan_to_num(scaler(rows[index])) @ donors.T
            nearest = np.argpartition(distances, k - 1, axis=1)[:, :k]
            guess = np.median(self.donors[nearest], axis=1)
            filled[index] = np.where(empty[index], guess, rows[index])
        return filled


@dataclass(frozen=True)
class ViewTerm:
    scaler: Annotated[Scaler, Key("scaler")]
    constant: Annotated[Integers, Key("constant_columns")]
    kernel_map: Annotated[KernelMap, Key("kernel_map")]
    n_components: Annotated[int, Key("n_components")]
    residual_floor: Annotated[float, Key("residual_floor")]
    distance_floor: Annotated[float, Key("distance_floor")]
    move_tolerance: Annotated[float, Key("move_tolerance")]
    value_limit: Annotated[float, Key("value_limit")]

    def moved(self, rows: np.ndarray) -> np.ndarray:
        """Whether a row differs in a column that was constant."""
        value = self.scaler.mean[self.constant]
        tolerance = self.move_tolerance * np.abs(value)
        return (np.abs(rows[:, self.constant] - value) > tolerance).any(axis=1)

    def __call__(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows' components and their term: the residual, times the distance from the centre."""
        own, points = self.kernel_map, self.scaler(rows).clip(-self.value_limit, self.value_limit)
        k = rbf_by_products(own.kernel.gamma, own.landmarks)(points)
        components = (k - own.mean) @ own.basis
        residual = 1 + (own.mean - 2 * k) @ own.weights - squared_lengths(components)
        distance = own.kernel.gamma * squared_lengths(points) + self.distance_floor
        return components, np.log((np.maximum(residual, 0) + self.residual_floor) * distance)


@dataclass(frozen=True)
class PairTerm:
    left: Annotated[Matrix, Key("left")]  # (components, variates)
    right: Annotated[Matrix, Key("right")]
    offset: Annotated[Vector, Key("offset")]

    def squared_gaps(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Rows of `left` and `right` beyond a view's components are filling."""
        gaps = left @ self.left[: left.shape[1]] - right @ self.right[: right.shape[1]]
        return squared_lengths(gaps - self.offset)


@dataclass(frozen=True)
class Evidence:
    """The models behind the terms. One is None if the training rows could not support it."""

    views: Annotated[list[ViewTerm | None], Key("views")]
    pairs: Annotated[list[PairTerm | None], Key("pairs")]
    n_components: Annotated[int, Key("n_components")]
    pair_floor: Annotated[float, Key("pair_floor")]

    def __call__(self, blocks: Blocks) -> tuple[np.ndarray, np.ndarray]:
        """The terms, rows by views and then pairs; and whether a view's constant column moved."""
        n, n_views = blocks.present.shape
        terms, moved = np.full((n, n_views + len(self.pairs)), np.nan), np.zeros((n, n_views), bool)
        components = {}
        for m, model in enumerate(self.views):
            if model is not None:
                own, term = model(blocks.rows_with(m))
                components[m], terms[:, m] = blocks.padded(m, own), blocks.padded(m, term)
                moved[:, m] = model.moved(blocks.arrays[m])
        for k, (a, b) in enumerate(itertools.combinations(range(n_views), 2)):
            if (pair := self.pairs[k]) is not None:
                gaps = pair.squared_gaps(components[a], components[b])
                terms[:, n_views + k] = np.log(gaps + self.pair_floor)
        return terms, moved


@dataclass(frozen=True)
class Calibration(Caching):
    """The terms of normal rows that the models did not see, standardised."""

    mean: Annotated[Vector, Key("mean")]
    deviation: Annotated[Vector, Key("deviation")]
    guarded: Annotated[Mask, Key("guarded")]  # the views whose constant columns never moved
    z: Annotated[Matrix, Key("normal_terms")]
    complete: Annotated[Vector, Key("normal_strangeness")]  # sorted, for rows with every view
    sharpness: Annotated[float, Key("sharpness")]
    term_limit: Annotated[float, Key("term_limit")]
    moved_penalty: Annotated[float, Key("moved_constant_penalty")]
    enough_alike: Annotated[int, Key("enough_alike")]

    @cached_property
    def _membership(self) -> np.ndarray:
        """(pairs, views): 1 where the view is in the pair."""
        pairs = list(itertools.combinations(range(len(self.guarded)), 2))
        return np.eye(len(self.guarded))[np.array(pairs, int).reshape(-1, 2)].sum(axis=1)

    def judge(self, terms: np.ndarray, moved: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's strangeness, and each view's blame: its term plus the mean of its pairs'."""
        z, n_views = (terms - self.mean) / self.deviation, len(self.guarded)
        z[:, :n_views] += self.moved_penalty * (moved & self.guarded)
        pairs, members = z[:, n_views:], self._membership
        shared = np.nan_to_num(pairs) @ members / np.maximum(~np.isnan(pairs) @ members, 1)
        return self._soft_maximum(z, n_views), z[:, :n_views] + shared

    def _soft_maximum(self, z: np.ndarray, n_views: int) -> np.ndarray:
        energy = np.exp(self.sharpness * z.clip(-self.term_limit, self.term_limit))
        means = (
            np.nansum(own, axis=1) / np.maximum(np.count_nonzero(~np.isnan(own), axis=1), 1)
            for own in np.hsplit(energy, [n_views])
        )
        return np.log(sum(means)) / self.sharpness

    def normal(self, views: np.ndarray) -> np.ndarray:
        """The sorted strangeness of the normal rows, were they to have only `views`."""
        if views.all():
            return self.complete
        usable = np.concatenate([views, self._membership @ views == 2])
        has = ~np.isnan(self.z[:, : len(views)][:, views])
        rows = has.all(axis=1)
        if rows.sum() < min(self.enough_alike, len(self.z)):
            rows = has.any(axis=1)
        return np.sort(self._soft_maximum(self.z[np.ix_(rows, usable)], int(views.sum())))


@dataclass(frozen=True)
class OldModel:
    """Stands where a `Detector` keeps its model."""

    fillers: Annotated[list[GapFiller], Key("gap_fillers")]
    evidence: Annotated[Evidence, Key("evidence")]
    calibration: Annotated[Calibration, Key("calibration")]
    views: Annotated[Views, Key("views")]

    @property
    def least_p_value(self) -> float:
        return 1 / (len(self.calibration.z) + 1)

    @property
    def categories(self) -> dict[int, list[str]]:
        return {}

    def typical_values(self) -> dict[int, float]:
        medians = np.concatenate([np.median(filler.donors, axis=0) for filler in self.fillers])
        return dict(zip(np.concatenate(self.views.columns).tolist(), medians, strict=True))

    def judge(self, X: Any, blame: bool) -> Verdict:
        blocks = split(X, self.views, scattered_nan=True)
        strangeness, by_view = np.empty(len(X)), np.empty(blocks.present.shape)
        for part in chunks(len(X), 64 + len(self.evidence.pairs) // 8):
            some = blocks.take(part)
            parts = zip(self.fillers, some.arrays, some.present.T, strict=True)
            filled = Blocks([fill(rows, present) for fill, rows, present in parts], some.present)
            strangeness[part], by_view[part] = self.calibration.judge(*self.evidence(filled))
        scores = np.empty(len(X))
        patterns, kinds = np.unique(blocks.present, axis=0, return_inverse=True)
        for kind, pattern in enumerate(patterns):
            rows = kinds == kind
            scores[rows] = log_tail(strangeness[rows], self.calibration.normal(pattern))
        return Verdict(scores, by_view, by_column=None)

    def expected(self, X: Any) -> NoReturn:
        raise ValueError(Detector.NEEDS_NEW_FIT)


@dataclass(frozen=True)
class _Fitted:
    """What such a detector stores, under the keys that `Detector` gives these attributes."""

    n_features_in_: Annotated[int, Key("n_features")]
    views_: Annotated[Views, Key("views")]
    n_normal_: Annotated[int, Key("n_normal")]
    n_empty_cells_: Annotated[int, Key("n_empty_cells")]
    faulty_rows_: Annotated[Integers, Key("faulty_rows")]
    model_: Annotated[OldModel, Key("model")]
    feature_names_in_: Annotated[Labels, Key("feature_names", optional=True)]


def holds_old_model(state: Any) -> bool:
    fitted = state.get("fitted") if isinstance(state, Mapping) else None
    model = fitted.get("model") if isinstance(fitted, Mapping) else None
    return isinstance(model, Mapping) and "evidence" in model


def restore(state: dict[str, Any]) -> Any:
    """`from_state` for a detector that `holds_old_model`."""
    detector = from_state(Detector, state | {"fitted": None})
    for name, value in attributes_from(_Fitted, state["fitted"], "fitted").items():
        setattr(detector, name, value)
    return detector
