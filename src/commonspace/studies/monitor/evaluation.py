"""`Monitor` beside its peers on three benchmarks, defaults against defaults."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from commonspace.datasets.dataset import CALIBRATION, TRAIN, Dataset
from commonspace.experiments.evaluation import Evaluation
from commonspace.experiments.study import Study

_BENCHMARKS = ("skab", "batadal", "tep")
_METHODS = ("pca", "peers", "detector", "monitor")  # The first job runs alone, so it is quick.


def _narrowed(data: Dataset, plan: Mapping[str, Any]) -> Dataset:
    """The first rows of the recordings that a profile lists."""
    is_early = pd.Series(data.parts).groupby(data.parts).cumcount() < plan["most_rows"]
    is_listed = np.isin(data.parts, [TRAIN, CALIBRATION, *plan["recordings"]])
    return data.rows(is_listed & is_early.to_numpy())


def _studies(evaluation: Evaluation) -> Iterator[Study]:
    plan = evaluation.profile.get("series")
    rate = evaluation.config("method=monitor")["method"]["false_alarm_rate"]
    for name in _BENCHMARKS:
        data = _narrowed(evaluation.data(name), plan) if plan else evaluation.data(name)
        for method in plan["methods"] if plan else _METHODS:
            choices = f"method={method}", f"dataset={name}", "protocol=series"
            config = evaluation.config(*choices, f"protocol.options.false_alarm_rate={rate}")
            yield Study.of(config, data)


def evaluate(evaluation: Evaluation) -> None:
    with evaluation.running(list(_studies(evaluation))):
        return
