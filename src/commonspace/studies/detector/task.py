"""Detectors with their default settings: ranking, false alarms, mismatched views and blame."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import roc_auc_score

from commonspace.datasets.dataset import Dataset
from commonspace.detection.detector import Detector
from commonspace.experiments.task import Task, timed

_NOISE = 3.0  # standard deviations


@dataclass(frozen=True)
class Detection(Task):
    """With `each_class`, every class takes its turn as the normal one."""

    each_class: bool = False

    criterion = "auc"
    keys = ("target",)
    metrics = (
        "auc",
        "swapped_auc",
        "detected",
        "false_alarms",
        "false_alarms_lacking",
        "blame_swapped",
        "blame_noisy",
    )

    def strata(self, data: Dataset) -> np.ndarray:
        return data.y if self.each_class else data.target_or_outlier()

    def assess(self, model: BaseEstimator, train: Dataset, test: Dataset) -> list[dict[str, Any]]:
        targets = [(c,) for c in np.unique(train.y)] if self.each_class else [train.target]
        return [
            {"target": "+".join(target)}
            | judge(clone(model), train.X[np.isin(train.y, target)], test, np.isin(test.y, target))
            for target in targets
        ]


def judge(
    model: BaseEstimator, X: np.ndarray, test: Dataset, is_normal: np.ndarray
) -> dict[str, float]:
    """Fit on the normal rows `X`. Only a `Detector` gets the figures that need a threshold."""
    _, train_ms = timed(lambda: model.fit(X))
    scores, test_ms = timed(lambda: model.decision_function(test.X))
    normal, others = test.X[is_normal], test.X[~is_normal]
    widths = test.joined or tuple(test.views.values())
    row: dict[str, Any] = dict.fromkeys(Detection.metrics, np.nan) | {
        "train_ms": train_ms,
        "test_ms": test_ms,
    }
    if len(others):
        row["auc"] = roc_auc_score(is_normal, scores)
    if isinstance(model, Detector):
        row["false_alarms"] = np.mean(scores[is_normal] < 0)
        row["detected"] = np.mean(scores[~is_normal] < 0) if len(others) else np.nan
    if len(widths) < 2 or not len(others):
        return row

    # Each normal row has one view changed, and the views take turns.
    random, changed = np.random.default_rng(0), np.arange(len(normal)) % len(widths)
    cells = np.repeat(np.arange(len(widths)), widths) == changed[:, None]
    swapped = np.where(cells, random.choice(others, len(normal)), normal)
    both = model.decision_function(np.vstack([normal, swapped]))
    row["swapped_auc"] = roc_auc_score(np.arange(len(both)) < len(normal), both)
    if isinstance(model, Detector) and len(model.views_) == len(widths):
        row["false_alarms_lacking"] = np.mean(model.predict(np.where(cells, np.nan, normal)) < 0)
        noisy = normal + cells * _NOISE * np.nanstd(X, axis=0) * random.normal(size=normal.shape)
        for name, rows in ("blame_swapped", swapped), ("blame_noisy", noisy):
            verdicts = model.assess(rows)
            row[name] = (verdicts["blame"] == changed)[verdicts["alarm"]].mean()
    return row
