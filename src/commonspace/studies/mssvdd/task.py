"""The one-class task: models see target rows only, and are judged on every class."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import roc_auc_score

from commonspace.core.errors import InputError
from commonspace.datasets.dataset import Dataset
from commonspace.experiments.task import Setting, Task, timed
from commonspace.oneclass.mssvdd import SubspaceEstimator
from commonspace.oneclass.sweep import sweep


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
        if data.is_target.all() or not data.is_target.any():
            raise InputError(
                "A one-class experiment needs target rows and other rows. Set dataset.target to "
                f"some of the labels: {', '.join(np.unique(data.y)[:30])}."
            )
        return np.where(data.is_target, "target", "outlier")

    def width_limit(self, data: Dataset) -> float:
        return min(data.views.values())

    def validate(
        self, estimator: BaseEstimator, settings: Sequence[Setting], train: Dataset, test: Dataset
    ) -> tuple[np.ndarray, int]:
        if not isinstance(estimator, SubspaceEstimator):
            return super().validate(estimator, settings, train, test)
        decisions, fits = sweep(estimator, settings, train.X[train.is_target], test.X)
        scores = rates(decisions >= 0, test.is_target)[self.criterion]
        return np.where(np.isnan(decisions[:, 0]), np.nan, scores), fits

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
