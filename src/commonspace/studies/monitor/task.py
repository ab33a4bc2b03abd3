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
from commonspace.datasets.dataset import CALIBRATION, TRAIN, Dataset
from commonspace.experiments.splits import Split
from commonspace.experiments.task import Task, timed
from commonspace.studies.monitor.alarms import Watcher, rows_for
from commonspace.studies.monitor.figures import Scored, by_incident, by_row, named_column

_LEAST_TRAINING_ROWS = 100


@dataclass(frozen=True)
class Monitoring(Task):
    """If the data have a part "train", one model is fitted on it and scores every recording.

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
    keys: ClassVar[tuple[str, ...]] = ("mean_rows",)
    metrics: ClassVar[tuple[str, ...]] = (
        *("auc", "f1", "false_alarms", "detected"),
        *("faults", "caught", "false_incidents", "delay", "named", "nameable"),
        *("healthy_alarms", "healthy_incidents"),
    )
    counts = ("faults", "caught", "false_incidents", "named", "nameable", "healthy_incidents")

    def splits(self, data: Dataset, seed: int, protocol: Mapping[str, Any]) -> list[Split]:
        if protocol["folds"]:
            raise InputError("protocol=series searches no settings. Give each parameter one value.")
        if not data.target:
            raise InputError(
                "Set dataset.target to the label of the normal rows, one of: "
                f"{', '.join(np.unique(data.y)[:30])}."
            )
        is_training = np.isin(data.parts, [TRAIN, CALIBRATION])
        if not is_training.any():
            is_normal = data.is_target
            for part in np.unique(data.parts).tolist():
                rows = np.flatnonzero(data.parts == part)
                name = data.name if len(rows) == len(data.parts) else part
                is_training[rows[: self._count_training_rows(name, is_normal[rows])]] = True
        elif self.training_rows is not None:
            raise InputError(f"{data.name} has its own training part, so omit training_rows.")
        return [Split(np.flatnonzero(is_training), np.flatnonzero(~is_training), [])]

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

    def assess(self, model: BaseEstimator, train: Dataset, test: Dataset) -> list[dict[str, Any]]:
        calibration = train.X[train.parts == CALIBRATION]
        watchers: dict[str, Watcher] = {}
        scored: dict[int, list[Scored]] = defaultdict(list)
        times = {"train_ms": 0.0, "test_ms": 0.0}
        for part in dict.fromkeys(test.parts.tolist()):
            source = TRAIN if TRAIN in train.parts else part
            if source not in watchers:
                X = rows_for(model, train.rows(train.parts == source))
                fit = partial(Watcher, model, X, calibration, self.false_alarm_rate)
                watchers[source], spent = timed(fit)
                times["train_ms"] += spent
            recording = test.rows(test.parts == part)
            by_mean, spent = timed(partial(watchers[source].findings, rows_for(model, recording)))
            times["test_ms"] += spent
            for rows, findings in by_mean.items():
                scored[rows].append(Scored(part, ~recording.is_target, findings))
        return [{"mean_rows": k} | self._figures(own, test) | times for k, own in scored.items()]

    def _figures(self, recordings: list[Scored], test: Dataset) -> dict[str, Any]:
        row = dict.fromkeys(self.metrics, np.nan)
        if others := [own for own in recordings if own.name != self.healthy]:
            row |= by_row(others) | by_incident(others) | self._naming(others, test)
        if healthy := [own for own in recordings if own.name == self.healthy]:
            row["healthy_alarms"] = by_row(healthy)["false_alarms"]
            row["healthy_incidents"] = by_incident(healthy)["false_incidents"]
        return row

    def _naming(self, recordings: list[Scored], test: Dataset) -> dict[str, float]:
        """Of the faults whose sensors are known, how many had one of them named."""
        if not self.faulty_sensors or recordings[0].findings.sensors is None:
            return {}
        views = self.columns if test.joined else test.views
        names = [name for view in views for name in self.columns[view]]
        right = []
        for pattern, sensors in self.faulty_sensors.items():
            for own in recordings:
                if fnmatchcase(own.name, pattern):
                    column = named_column(own, self.naming_incident)
                    right.append(column is not None and names[column] in sensors)
        return {"named": sum(right), "nameable": len(right)}
