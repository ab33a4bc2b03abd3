"""From a model's scores to alarms and incidents. As everywhere, a higher score is more normal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import KFold

from commonspace.datasets.dataset import Dataset
from commonspace.detection.incidents.metrics import joined_runs
from commonspace.detection.monitor import Monitor
from commonspace.studies.monitor.baselines import RangeCheck, WindowDistance

MEAN_ROWS = (1, 15)  # the lengths of the peers' moving means
_FOLDS = 3
_JOINED_ALARM_ROWS = 30
_JOINED_CROSSING_ROWS = 64

type Rows = np.ndarray | pd.DataFrame


class Alerting(NamedTuple):
    """One way to turn a model's scores into incidents."""

    mean_rows: int
    rule: str  # "built-in", the range check's "by sensor", or one of those in `peer_incidents`


BUILT_IN = Alerting(1, "built-in")


class Incident(NamedTuple):
    """Positions in a recording. `start` and `end` are both included."""

    start: int
    end: int
    raised: int  # the row at which a live user is told


@dataclass(frozen=True)
class Findings:
    """What a model made of one recording."""

    scores: np.ndarray
    hindsight: np.ndarray  # scores that may use later rows
    alarms: np.ndarray
    incidents: Sequence[Incident]
    sensors: list[int] | None = None  # the column that each incident names

    @property
    def spans(self) -> list[tuple[int, int]]:
        return [(incident.start, incident.end) for incident in self.incidents]

    @property
    def raised(self) -> list[int]:
        return [incident.raised for incident in self.incidents]


def rows_for(model: BaseEstimator, data: Dataset) -> Rows:
    """Only a `Monitor` has a use for the rows' times."""
    if isinstance(model, Monitor) and data.times is not None:
        return pd.DataFrame(data.X, data.times)
    return data.X


def moving_mean(scores: np.ndarray, rows: int) -> np.ndarray:
    """The mean of each score and those before it, `rows` in all or as many as there are."""
    return pd.Series(scores).rolling(rows, min_periods=1).mean().to_numpy()


def in_hindsight(scores: np.ndarray, rows: int) -> np.ndarray:
    """For scores that each cover the last `rows` rows, the mean of those that cover each row."""
    return moving_mean(scores[::-1], rows)[::-1]


def held_out_scores(model: BaseEstimator, X: Rows) -> list[np.ndarray]:
    """The scores of each consecutive fold, by a model that was fitted on the others."""
    folds = KFold(_FOLDS).split(X)
    return [clone(model).fit(X[rest]).decision_function(X[fold]) for rest, fold in folds]


def incidents_of(alarms: np.ndarray, longest_step: int, tolerated: int = 0) -> list[Incident]:
    """The runs of more than `tolerated` alarms. The first alarm too many raises each."""
    return [
        Incident(int(run[0]), int(run[-1]), int(run[tolerated]))
        for run in joined_runs(alarms, longest_step)
        if len(run) > tolerated
    ]


def peer_incidents(
    scores: np.ndarray, normal: np.ndarray, threshold: float
) -> dict[str, list[Incident]]:
    """A peer's incidents under each rule. No one rule suits both long faults and short spikes.

    "run" takes a run with more alarms than any that the `normal` scores have. "record" takes any
    score below all of those, and "double" one that is twice as far below their median.
    """
    tolerated = max(map(len, joined_runs(normal < threshold, _JOINED_ALARM_ROWS)))
    lowest, median = normal.min(), np.median(normal)
    return {
        "run": incidents_of(scores < threshold, _JOINED_ALARM_ROWS, tolerated),
        "record": incidents_of(scores < lowest, _JOINED_CROSSING_ROWS),
        "double": incidents_of(scores < 2 * lowest - median, _JOINED_CROSSING_ROWS),
    }


class Watcher:
    """A model fitted on `train`, with the normal scores that set its threshold.

    They are those of `calibration`, if it has rows. Otherwise a `Monitor` keeps its own threshold,
    and a peer's comes from held-out rows of `train`. The range check's is always the range.
    """

    def __init__(self, model: Any, train: Dataset, calibration: np.ndarray, rate: float) -> None:
        X = rows_for(model, train)
        recordings = {"recording": train.parts} if isinstance(model, Monitor) else {}
        self.model: Any = clone(model).fit(X, **recordings)
        self.rate = rate
        self.normal = np.empty(0)
        if len(calibration):
            self.normal = self.model.decision_function(calibration)
        elif not isinstance(model, Monitor | RangeCheck):
            self.normal = np.concatenate(held_out_scores(model, X))

    def findings(self, recording: Dataset) -> dict[Alerting, Findings]:
        X = rows_for(self.model, recording)
        if isinstance(self.model, Monitor):
            return {BUILT_IN: self._monitor_findings(X)}
        if isinstance(self.model, RangeCheck):
            return self._range_findings(X)
        return self._peer_findings(X)

    def _monitor_findings(self, X: Rows) -> Findings:
        review = self.model.review(X, positions=True)
        scores = review.rows["score"].to_numpy() - self.model.offset_
        threshold = np.quantile(self.normal, self.rate) if len(self.normal) else 0.0
        positions = review.incidents[list(Incident._fields)].to_numpy(int).tolist()
        incidents = [Incident(*rows) for rows in positions]
        sensors = list(review.incidents["sensor"])
        return Findings(scores, review.hindsight.to_numpy(), scores < threshold, incidents, sensors)

    def _range_findings(self, X: Rows) -> dict[Alerting, Findings]:
        """Joining all sensors' crossings gives fewer alerts, but one sensor can hide another."""
        scores = self.model.decision_function(X)
        joined = Findings(
            scores, scores, scores < 0, incidents_of(scores < 0, _JOINED_CROSSING_ROWS)
        )
        incidents, sensors = [], []
        for sensor, is_outside in enumerate(self.model.sensor_scores(X).T < 0):
            found = incidents_of(is_outside, _JOINED_CROSSING_ROWS)
            incidents += found
            sensors += [sensor] * len(found)
        apart = replace(joined, incidents=incidents, sensors=sensors)
        return {BUILT_IN: joined, Alerting(1, "by sensor"): apart}

    def _peer_findings(self, X: Rows) -> dict[Alerting, Findings]:
        row_scores, found = self.model.decision_function(X), {}
        window = self.model.length if isinstance(self.model, WindowDistance) else 1
        for rows in MEAN_ROWS:
            scores, normal = moving_mean(row_scores, rows), moving_mean(self.normal, rows)
            hindsight = in_hindsight(scores, window + rows - 1)
            threshold = float(np.quantile(normal, self.rate))
            alarms = scores < threshold
            for rule, incidents in peer_incidents(scores, normal, threshold).items():
                found[Alerting(rows, rule)] = Findings(scores, hindsight, alarms, incidents)
        return found
