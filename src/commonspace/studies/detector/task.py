"""Detectors with their default settings: ranking, false alarms, mismatched views and blame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import roc_auc_score

from commonspace.datasets.dataset import Dataset
from commonspace.detection.detector import Detector
from commonspace.experiments.task import Task, timed

ALL = "all"
MOST_NORMAL, MOST_ANOMALIES = 4000, 2000  # rows to test on
FAULTY_SHARE = 0.02
_NOISE = 3.0  # standard deviations


@dataclass(frozen=True)
class Detection(Task):
    """With `each_class`, every class takes its turn as the normal one.

    With `all_classes`, they are also all normal at once, which leaves only mismatches to find.
    """

    each_class: bool = False
    all_classes: bool = False

    criterion = "auc"
    keys: ClassVar[tuple[str, ...]] = ("target",)
    metrics: ClassVar[tuple[str, ...]] = (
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
        rows = [
            {"target": "+".join(target)}
            | judge(clone(model), train.X[np.isin(train.y, target)], test, np.isin(test.y, target))
            for target in targets
        ]
        if self.all_classes:
            rows.append({"target": ALL, "swapped_auc": _mismatch_auc(model.fit(train.X), test)})
        return rows

    def warm_up(self, estimator: BaseEstimator) -> None:
        if isinstance(estimator, Detector):
            Detector(false_alarm_rate=0.5).fit(np.arange(12.0).reshape(6, 2) ** 2 % 7)


@dataclass(frozen=True)
class Halves(Detection):
    """Tests on the other half of the normal rows, and on the anomalies of both halves.

    A `Detector` is also fitted with faulty rows among the normal ones, and tested on the rest.
    """

    keys = ()
    metrics = ("auc", "false_alarms", "faulty_auc")

    def assess(self, model: BaseEstimator, train: Dataset, test: Dataset) -> list[dict[str, Any]]:
        random = np.random.default_rng(0)
        X, normal = (random.permutation(part.X[part.is_target]) for part in (train, test))
        anomalies = random.permutation(np.vstack([p.X[~p.is_target] for p in (train, test)]))
        normal = normal[:MOST_NORMAL]

        def auc_against(others: np.ndarray) -> float:
            scores = model.decision_function(np.vstack([normal, others[:MOST_ANOMALIES]]))
            return float(roc_auc_score(np.arange(len(scores)) < len(normal), scores))

        _, train_ms = timed(lambda: model.fit(X))
        auc, test_ms = timed(lambda: auc_against(anomalies))
        row = dict.fromkeys(self.metrics, np.nan) | {"auc": auc}
        if isinstance(model, Detector):
            row["false_alarms"] = np.mean(model.predict(normal) < 0)
            count = min(round(FAULTY_SHARE * len(X)), len(anomalies) // 2)
            model.fit(random.permutation(np.vstack([X, anomalies[:count]])))
            row["faulty_auc"] = auc_against(anomalies[count:])
        return [row | {"train_ms": train_ms, "test_ms": test_ms}]


def _in_turn(n_rows: int, widths: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """One view for each row, and the mask of those views' cells."""
    changed = np.arange(n_rows) % len(widths)
    return changed, np.repeat(np.arange(len(widths)), widths) == changed[:, None]


def _swapped_auc(model: BaseEstimator, normal: np.ndarray, swapped: np.ndarray) -> float:
    both = model.decision_function(np.vstack([normal, swapped]))
    return float(roc_auc_score(np.arange(len(both)) < len(normal), both))


def _mismatch_auc(model: BaseEstimator, test: Dataset) -> float:
    """Of the test rows against themselves with one view taken from a row of another class."""
    random = np.random.default_rng(0)
    donors = [random.choice(np.flatnonzero(test.y != label)) for label in test.y]
    _, cells = _in_turn(len(test.X), test.joined or tuple(test.views.values()))
    return _swapped_auc(model, test.X, np.where(cells, test.X[donors], test.X))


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
    random, (changed, cells) = np.random.default_rng(0), _in_turn(len(normal), widths)
    swapped = np.where(cells, random.choice(others, len(normal)), normal)
    row["swapped_auc"] = _swapped_auc(model, normal, swapped)
    if isinstance(model, Detector) and len(model.views_) == len(widths):
        row["false_alarms_lacking"] = np.mean(model.predict(np.where(cells, np.nan, normal)) < 0)
        noisy = normal + cells * _NOISE * np.nanstd(X, axis=0) * random.normal(size=normal.shape)
        for name, rows in ("blame_swapped", swapped), ("blame_noisy", noisy):
            verdicts = model.assess(rows)
            row[name] = (verdicts["blame"] == changed)[verdicts["alarm"]].mean()
    return row
