"""The cross-modal task: train on all views, then classify and retrieve from one at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics.pairwise import cosine_similarity

from commonspace.core.estimator import KERNEL_CONSTRAINTS
from commonspace.core.rows import chunks
from commonspace.core.scaling import prepare
from commonspace.core.views import Blocks, Views
from commonspace.crossmodal.cfa import SupCFA
from commonspace.crossmodal.features import Features
from commonspace.datasets.dataset import Dataset
from commonspace.experiments.task import Setting, Task, timed
from commonspace.studies.crossmodal.baselines import ProjectedSVM, Separate

TOGETHER = "together"
"""The query in which a row has all its views."""


class _LabelsOnly(SupCFA):
    """SupCFA for the search, which judges by `predict` alone."""

    def _fit_probabilities(self, *_: Any, **__: Any) -> None:
        pass


def mean_average_precision(
    queries: np.ndarray,
    query_labels: np.ndarray,
    items: np.ndarray,
    item_labels: np.ndarray,
    similarity: Callable[[np.ndarray, np.ndarray], np.ndarray] = cosine_similarity,
) -> float:
    """Rank `items` by their `similarity` to each query. Those of its class are relevant."""
    precisions = []
    for part in chunks(len(queries), len(items)):
        ranking = np.argsort(-similarity(queries[part], items), axis=1, kind="stable")
        relevant = item_labels[ranking] == query_labels[part, None]
        precision = relevant.cumsum(axis=1) / np.arange(1, len(items) + 1)
        precisions.append((precision * relevant).sum(axis=1) / np.maximum(relevant.sum(axis=1), 1))
    return float(np.concatenate(precisions).mean())


def _single_views(data: Dataset) -> Iterator[np.ndarray]:
    """For each view, the rows that have it, without their other views."""
    owner = np.repeat(np.arange(len(data.views)), list(data.views.values()))
    for m, has in enumerate(data.present.T):
        yield np.where(owner == m, data.X[has], np.nan)


def _hits(model: BaseEstimator, test: Dataset) -> Iterator[np.ndarray]:
    """For each view, whether each row that has it is classified right from it alone."""
    for rows, has in zip(_single_views(test), test.present.T, strict=True):
        yield model.predict(rows) == test.y[has]


def _retrieval(model: BaseEstimator, test: Dataset) -> np.ndarray:
    """Each view's mean average precision in the others; NaN if the model cannot compare views."""
    n_views = len(test.views)
    if n_views > 1 and hasattr(model, "similarity"):
        similarity, arrays = model.similarity, list(_single_views(test))
    elif n_views > 1 and hasattr(model, "transform"):
        spaces = zip(np.hsplit(model.transform(test.X), n_views), test.present.T, strict=True)
        similarity, arrays = cosine_similarity, [points[has] for points, has in spaces]
    else:
        return np.full(n_views, np.nan)
    labels = np.unique(test.y, return_inverse=True)[1]
    sides = [(rows, labels[has]) for rows, has in zip(arrays, test.present.T, strict=True)]
    maps = []
    for side in sides:
        others = (other for other in sides if other is not side)
        maps.append(np.mean([mean_average_precision(*side, *o, similarity) for o in others]))
    return np.array(maps)


def _blocks(data: Dataset) -> Blocks:
    return Blocks([data.view(name) for name in data.views], data.present)


def _mapped(data: Dataset, features: Features) -> Dataset:
    blocks, maps = prepare(_blocks(data), features.scalings, keep_outliers=False), features.maps
    arrays = (blocks.padded(m, view_map(blocks.rows_with(m))) for m, view_map in enumerate(maps))
    return Dataset.of(dict(zip(data.views, arrays, strict=True)), data.y)


class CrossModal(Task):
    """A row for each view as the query, one for all together, and one that pools the first."""

    classifies = True
    criterion = "rate"
    keys = ("query",)
    metrics = ("rate", "map")

    def warm_up(self, estimator: BaseEstimator) -> None:
        if isinstance(estimator, SupCFA):
            X, y = np.arange(40.0).reshape(10, 4) ** 2 % 7, np.arange(10) % 2
            for loss in "ovr", "published":
                SupCFA([2, 2], 1, loss=loss, kernel="rbf").fit(X, y)

    def validate(
        self, estimator: BaseEstimator, settings: Sequence[Setting], train: Dataset, test: Dataset
    ) -> tuple[np.ndarray, int]:
        """Settings with one kernel share its map: on that map, each is the linear method."""
        if type(estimator) not in (SupCFA, ProjectedSVM):  # A subclass may need the raw columns.
            return super().validate(estimator, settings, train, test)
        if type(estimator) is SupCFA:
            estimator = _LabelsOnly(**estimator.get_params())
        groups, defaults = defaultdict(list), estimator.get_params()
        for i, setting in enumerate(settings):
            groups[repr([{**defaults, **setting}[name] for name in KERNEL_CONSTRAINTS])].append(i)
        scores = np.full(len(settings), np.nan)
        for members in groups.values():
            first, parts = {**defaults, **settings[members[0]]}, [train, test]
            shaping = {name: first[name] for name in KERNEL_CONSTRAINTS}
            linear: dict[str, Any] = {}
            if shaping["kernel"] != "linear":
                views = Views.resolve(list(train.views.values()), train.X.shape[1], None)
                features = Features.fit(_blocks(train), views, **shaping)
                parts = [_mapped(part, features) for part in parts]
                widths = list(parts[0].views.values())
                linear = {"kernel": "linear", "standardize": False, "views": widths}
            chosen = [{**settings[i], **linear} for i in members]
            scores[members] = super().validate(estimator, chosen, *parts)[0]
        return scores, int(np.isfinite(scores).sum())

    def score(self, model: BaseEstimator, train: Dataset, test: Dataset) -> float:
        return float(np.concatenate(list(_hits(model.fit(train.X, train.y), test))).mean())

    def assess(self, model: BaseEstimator, train: Dataset, test: Dataset) -> list[dict[str, Any]]:
        _, train_ms = timed(lambda: model.fit(train.X, train.y))
        hits, test_ms = timed(lambda: list(_hits(model, test)))
        if isinstance(model, Separate):
            model.calibrate(train.X, train.y).fit_joint(train.X, train.y)
        maps, n_views = _retrieval(model, test), len(hits)
        rows = list(zip(test.views, (part.mean() for part in hits), maps, strict=True))
        if n_views > 1:
            rows.append((TOGETHER, np.mean(model.predict(test.X) == test.y), np.nan))
        rows.append(("both" if n_views == 2 else "all", np.concatenate(hits).mean(), maps.mean()))
        return [
            {
                "query": name,
                "rate": rate,
                "map": precision,
                "train_ms": train_ms,
                "test_ms": test_ms,
            }
            for name, rate, precision in rows
        ]
