"""From a model's scores to alarms and incidents. As everywhere, a higher score is more normal."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import KFold

from commonspace.datasets.dataset import Dataset
from commonspace.datasets.timed import TimedDataset
from commonspace.detection.monitor import Monitor

MEAN_ROWS = (1, 15)  # the lengths of the peers' moving means
_FOLDS = 3
_JOINED_ROWS = 30

Rows: TypeAlias = np.ndarray | pd.DataFrame


@dataclass(frozen=True)
class Findings:
    """What a model made of one recording."""

    scores: np.ndarray
    alarms: np.ndarray
    spans: list[tuple[int, int]]  # each incident's first and last row
    sensors: list[int] | None = None  # the column that each incident names


def rows_for(model: BaseEstimator, data: Dataset) -> Rows:
    """Only a `Monitor` has a use for the rows' times."""
    if isinstance(model, Monitor) and isinstance(data, TimedDataset):
        return pd.DataFrame(data.X, data.times)
    return data.X


def moving_mean(scores: np.ndarray, rows: int) -> np.ndarray:
    """The mean of each score and those before it, `rows` in all or as many as there are."""
    return pd.Series(scores).rolling(rows, min_periods=1).mean().to_numpy()


def held_out_scores(model: BaseEstimator, X: Rows) -> list[np.ndarray]:
    """The scores of each consecutive fold, by a model that was fitted on the others."""
    folds = KFold(_FOLDS).split(X)
    return [clone(model).fit(X[rest]).decision_function(X[own]) for rest, own in folds]


def joined_runs(alarms: np.ndarray) -> list[np.ndarray]:
    """The alarms' positions, in groups that have no long pause."""
    rows = np.flatnonzero(alarms)
    return np.split(rows, np.flatnonzero(np.diff(rows) > _JOINED_ROWS) + 1)


def peer_findings(scores: np.ndarray, normal: np.ndarray, rate: float) -> Findings:
    """An incident is a run with more alarms than any that the `normal` scores have."""
    threshold = np.quantile(normal, rate)
    most = max(map(len, joined_runs(normal < threshold)))
    alarms = scores < threshold
    spans = [(int(run[0]), int(run[-1])) for run in joined_runs(alarms) if len(run) > most]
    return Findings(scores, alarms, spans)


class Watcher:
    """A model fitted on `X`, with the normal scores that set its threshold.

    They are those of `calibration`, if it has rows. Otherwise a `Monitor` keeps its own threshold,
    and another model's comes from held-out rows of `X`.
    """

    def __init__(self, model: Any, X: Rows, calibration: np.ndarray, rate: float) -> None:
        self.model, self.rate = clone(model).fit(X), rate
        self.normal: list[np.ndarray] = []
        if len(calibration):
            self.normal = [self.model.decision_function(calibration)]
        elif not isinstance(model, Monitor):
            self.normal = held_out_scores(model, X)

    def findings(self, X: Rows) -> dict[int, Findings]:
        """By the length of the moving mean. A `Monitor` is given none."""
        if isinstance(self.model, Monitor):
            assessed, incidents = self.model.review(X, positions=True)
            scores = assessed["score"].to_numpy() - self.model.offset_
            threshold = np.quantile(self.normal[0], self.rate) if self.normal else 0.0
            spans = list(zip(incidents["start"], incidents["end"], strict=True))
            return {1: Findings(scores, scores < threshold, spans, list(incidents["sensor"]))}
        scores, normal = self.model.decision_function(X), np.concatenate(self.normal)
        return {
            rows: peer_findings(moving_mean(scores, rows), moving_mean(normal, rows), self.rate)
            for rows in MEAN_ROWS
        }
