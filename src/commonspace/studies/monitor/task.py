"""Time series: fit on earlier normal rows, and judge later ones in their order."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from commonspace.core.errors import InputError
from commonspace.datasets.dataset import CALIBRATION, Dataset
from commonspace.datasets.series import is_training_part
from commonspace.experiments.splits import Split
from commonspace.experiments.task import Task, timed
from commonspace.studies.monitor.alarms import Alerting, Watcher
from commonspace.studies.monitor.figures import (
    Scored,
    by_alert,
    by_hindsight,
    by_incident,
    by_row,
    named_column,
    when_healthy,
)

_LEAST_TRAINING_ROWS = 100


@dataclass(frozen=True)
class Monitoring(Task):
    """If the data have training parts, one model is fitted on them and scores every recording.

    Otherwise each recording has a model of its own, fitted on its first `training_rows`.
    """

    false_alarm_rate: float = 0.01
    training_rows: int | None = None  # by default, half of the leading normal rows
    allow_faulty_training: bool = False
    healthy: str | None = None  # a recording that is fitted on its first half and reported apart
    faulty_sensors: Mapping[str, Sequence[Any]] | None = None  # by a pattern of recordings' names
    naming_incident: str = "longest"  # or "first", of those that overlap the fault
    columns: Any = None  # each view's columns, as `faulty_sensors` names them

    criterion = "f1"
    keys: ClassVar[tuple[str, ...]] = Alerting._fields
    metrics: ClassVar[tuple[str, ...]] = (
        *("auc", "f1", "false_alarms", "detected", "average_precision"),
        *("faults", "caught", "false_incidents", "delay", "overlap_f1", "normal_inside"),
        *("alert_f1", "false_alerts", "alert_delay", "repeated_alerts", "named", "nameable"),
        *("healthy_alarms", "healthy_incidents"),
    )
    counts = (
        *("faults", "caught", "false_incidents", "false_alerts", "repeated_alerts"),
        *("named", "nameable", "healthy_incidents"),
    )

    def splits(self, data: Dataset, seed: int, protocol: Mapping[str, Any]) -> list[Split]:
        if protocol["folds"]:
            raise InputError("protocol=series searches no settings. Give each parameter one value.")
        return [self.split(data)]

    def split(self, data: Dataset) -> Split:
        if not data.target:
            raise InputError(
                "Set dataset.target to the label of the normal rows, one of: "
                f"{', '.join(np.unique(data.y)[:30])}."
            )
        is_training = is_training_part(data.parts) | (data.parts == CALIBRATION)
        if not is_training.any():
            is_normal = data.is_target
            for part in np.unique(data.parts).tolist():
                rows = np.flatnonzero(data.parts == part)
                name = data.name if len(rows) == len(data.parts) else part
                is_training[rows[: self._count_training_rows(name, is_normal[rows])]] = True
        elif self.training_rows is not None:
            raise InputError(f"{data.name} has its own training part, so omit training_rows.")
        return Split(np.flatnonzero(is_training), np.flatnonzero(~is_training), [])

    def _count_training_rows(self, name: str, is_normal: np.ndarray) -> int:
        leading = len(is_normal) if is_normal.all() else int(is_normal.argmin())
        count, option = self.training_rows, "protocol.options.training_rows"
        if count is None or name == self.healthy:
            count = max(leading // 2, _LEAST_TRAINING_ROWS)
        if not isinstance(count, int) or count < _LEAST_TRAINING_ROWS:
            raise InputError(
                f"{option} must be a whole number, {_LEAST_TRAINING_ROWS} or more; got {count!r}."
            )
        if count > leading and not self.allow_faulty_training:
            advice = f"Lower {option}."
            if leading < _LEAST_TRAINING_ROWS:
                advice = "Give a recording with a longer normal start, or check dataset.target."
            raise InputError(
                f"Too few rows: {name} starts with {leading:,} normal rows, and fitting takes "
                f"{count:,}. {advice}"
            )
        if count >= len(is_normal):
            raise InputError(
                f"Too few rows: {name} has {len(is_normal):,}, and fitting on {count:,} leaves "
                "none to score."
            )
        return count

    def watch(
        self, model: BaseEstimator, train: Dataset, test: Dataset
    ) -> tuple[dict[Alerting, list[Scored]], dict[str, float]]:
        """Fit `model`, and give what it finds in each recording, and the times that this took."""
        calibration = train.X[train.parts == CALIBRATION]
        is_shared = is_training_part(train.parts)
        watcher: Watcher | None = None
        scored: dict[Alerting, list[Scored]] = defaultdict(list)
        times = {"train_ms": 0.0, "test_ms": 0.0}
        for part in dict.fromkeys(test.parts.tolist()):
            if watcher is None or not is_shared.any():
                normal = train.rows(is_shared if is_shared.any() else train.parts == part)
                fit = partial(Watcher, model, normal, calibration, self.false_alarm_rate)
                watcher, spent = timed(fit)
                times["train_ms"] += spent
            recording = test.rows(test.parts == part)
            found, spent = timed(partial(watcher.findings, recording))
            times["test_ms"] += spent
            is_faulty = ~recording.is_target
            for alerting, findings in found.items():
                scored[alerting].append(Scored(part, is_faulty, findings))
        return scored, times

    def figures(self, recordings: Sequence[Scored]) -> dict[str, float]:
        row: dict[str, float] = {}
        if others := [scored for scored in recordings if scored.name != self.healthy]:
            row |= by_row(others) | by_hindsight(others) | by_incident(others) | by_alert(others)
        if healthy := [scored for scored in recordings if scored.name == self.healthy]:
            row |= when_healthy(healthy)
        return row

    def assess(self, model: BaseEstimator, train: Dataset, test: Dataset) -> list[dict[str, Any]]:
        scored, times = self.watch(model, train, test)
        rows = []
        for alerting, recordings in scored.items():
            figures = self.figures(recordings) | self._naming(recordings, test)
            rows.append(alerting._asdict() | dict.fromkeys(self.metrics, np.nan) | figures | times)
        return rows

    def _naming(self, recordings: list[Scored], test: Dataset) -> dict[str, float]:
        """Of the faults whose sensors are known, how many had one of them named."""
        if not self.faulty_sensors or recordings[0].findings.sensors is None:
            return {}
        views = self.columns if test.joined else test.views
        names = [name for view in views for name in self.columns[view]]
        right = []
        for pattern, sensors in self.faulty_sensors.items():
            for scored in recordings:
                if fnmatchcase(scored.name, pattern):
                    column = named_column(scored, self.naming_incident)
                    right.append(column is not None and names[column] in sensors)
        return {"named": sum(right), "nameable": len(right)}
