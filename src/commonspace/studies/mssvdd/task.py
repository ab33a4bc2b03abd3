"""The one-class task: models see target rows only, and are judged on every class."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score

from commonspace.datasets.dataset import Dataset
from commonspace.experiments.settings import Axes, Candidate
from commonspace.experiments.task import Setting, Task, timed
from commonspace.oneclass.mssvdd import MSSVDD, SSVDD
from commonspace.oneclass.regularizers import WITHOUT_BETA
from commonspace.oneclass.svdd import SVDD
from commonspace.oneclass.sweep import sweep

_SHARED_SETTINGS_PER_BATCH = 2000


def _can_share_fits(estimator: BaseEstimator) -> bool:
    """`sweep` calls none of the estimator's methods, so it would ignore those of a subclass."""
    return type(estimator) in (MSSVDD, SSVDD)


def rates(accepted: np.ndarray, is_target: np.ndarray) -> dict[str, np.ndarray]:
    """The paper's six metrics along the last axis, with the target as the positive class."""
    targets, outliers = np.count_nonzero(is_target), np.count_nonzero(~is_target)
    hits = np.count_nonzero(accepted & is_target, axis=-1)
    claimed = np.count_nonzero(accepted, axis=-1)
    rejections = outliers - (claimed - hits)
    return {
        "accu": (hits + rejections) / len(is_target),
        "tpr": hits / targets,
        "tnr": rejections / outliers,
        "pre": hits / np.maximum(claimed, 1),
        "f1": 2 * hits / (claimed + targets),
        "gm": np.sqrt(hits * rejections / (targets * outliers)),
    }


class OneClass(Task):
    criterion = "gm"
    metrics = ("accu", "tpr", "tnr", "pre", "f1", "gm", "auc")

    def strata(self, data: Dataset) -> np.ndarray:
        return data.target_or_outlier()

    def narrowed(self, axes: Axes, data: Dataset) -> Axes:
        """A searched dimension stays below the narrowest view's width, as in the paper.

        Parameters that the other settings leave without effect are dropped.
        """
        axes = dict(axes)
        if len(sizes := axes.get("n_components", ())) > 1:
            narrowest = min(data.views.values())
            axes["n_components"] = [d for d in sizes if (d or 0) < narrowest] or [min(sizes)]
        if "regularizer" in axes and all(name in WITHOUT_BETA for name in axes["regularizer"]):
            axes.pop("beta", None)
        if axes.get("boundary") == ["sphere"] and None not in axes.get("C", [None]):
            axes.pop("nu", None)
        return axes

    def warm_up(self, estimator: BaseEstimator) -> None:
        X = np.arange(40.0).reshape(10, 4) ** 2 % 7
        if isinstance(estimator, MSSVDD | SSVDD):
            MSSVDD(max_iter=1, variant="npt").fit(X)
        if isinstance(estimator, SVDD):
            SVDD().fit(X)
            SVDD(kernel="rbf").fit(X)

    def batches(
        self, estimator: BaseEstimator, candidates: Sequence[Candidate]
    ) -> Iterator[list[int]]:
        """Candidates that can share fits stay together."""
        if not _can_share_fits(estimator):
            yield from super().batches(estimator, candidates)
            return
        related = defaultdict(list)
        for i, candidate in enumerate(candidates):
            related[candidate.variant, candidate.parameters.get("n_components")].append(i)
        batch: list[int] = []
        for members in related.values():
            if batch and len(batch) + len(members) > _SHARED_SETTINGS_PER_BATCH:
                yield batch
                batch = []
            batch += members
        yield batch

    def validate(
        self, estimator: BaseEstimator, settings: Sequence[Setting], train: Dataset, test: Dataset
    ) -> tuple[np.ndarray, int]:
        if not _can_share_fits(estimator):
            return super().validate(estimator, settings, train, test)
        # To accept all rows and to accept none both give a gm of 0.
        targets, is_gm = train.X[train.is_target], self.criterion == "gm"
        decisions, fits = sweep(estimator, settings, targets, test.X, skip_blind=is_gm)
        scores = rates(decisions >= 0, test.is_target)[self.criterion]
        return np.where(np.isnan(decisions[:, 0]), np.nan, scores), fits

    def validates_in_threads(self, estimator: BaseEstimator) -> bool:
        return _can_share_fits(estimator)

    def score(self, model: BaseEstimator, train: Dataset, test: Dataset) -> float:
        accepted = model.fit(train.X[train.is_target]).predict(test.X) == 1
        return float(rates(accepted, test.is_target)[self.criterion])

    def assess(self, model: BaseEstimator, train: Dataset, test: Dataset) -> list[dict[str, Any]]:
        targets = train.X[train.is_target]
        # The repeat keeps the loading of compiled code out of the times.
        _, train_ms = timed(lambda: model.fit(targets), repeats=2)
        labels, test_ms = timed(lambda: model.predict(test.X), repeats=2)
        scores = {name: float(value) for name, value in rates(labels == 1, test.is_target).items()}
        auc = roc_auc_score(test.is_target, model.decision_function(test.X))
        return [scores | {"auc": auc, "train_ms": train_ms, "test_ms": test_ms}]
