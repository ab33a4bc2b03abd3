"""`Monitor` beside its peers on every family of time series, defaults against defaults."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from commonspace.datasets.dataset import CALIBRATION, Dataset
from commonspace.datasets.series import is_training_part
from commonspace.experiments.evaluation import Evaluation
from commonspace.experiments.runner import Result
from commonspace.experiments.study import Study
from commonspace.experiments.task import configured
from commonspace.studies.monitor.families import BENCHMARKS, Family, load_families
from commonspace.studies.monitor.measuring import measure_family

# The first job runs alone, so it is a quick one.
_METHODS = ("pca", "range_check", "peers", "windows", "detector", "monitor")
# These peers would take minutes on the other families.
_ON_BENCHMARKS_ONLY = {"detector", "oneclasssvm", "isolationforest", "lof", "ecod"}


def _first_rows(data: Dataset, plan: Mapping[str, Any]) -> Dataset:
    is_early = pd.Series(data.parts).groupby(data.parts).cumcount() < plan["most_rows"]
    is_listed = is_training_part(data.parts) | np.isin(
        data.parts, [CALIBRATION, *plan["recordings"]]
    )
    return data.rows(is_listed & is_early.to_numpy())


def _narrowed(family: Family, plan: Mapping[str, Any]) -> Family:
    """The family's shortest series, with the first rows of the recordings that a profile lists."""
    name = min(family.series, key=lambda name: len(family.series[name].X))
    return replace(family, series={name: _first_rows(family.series[name], plan)})


def _studies(
    evaluation: Evaluation, benchmarks: Sequence[Family], methods: Sequence[str]
) -> Iterator[Study]:
    for family, method in product(benchmarks, methods):
        choices = f"method={method}", f"dataset={family.name}", "protocol=series"
        rate = f"protocol.options.false_alarm_rate={family.task.false_alarm_rate}"
        yield Study.of(evaluation.config(*choices, rate), family.series[family.name])


def _quick_estimators(studies: Sequence[Study]) -> dict[tuple[str, str], BaseEstimator]:
    """The studies' estimators that also run on the other families, by method and variant."""
    return {
        (study.names["method"], candidate.variant): configured(
            study.estimator, candidate.parameters
        )
        for study in studies
        for candidate in study.candidates
        if _ON_BENCHMARKS_ONLY.isdisjoint([study.names["method"], candidate.variant])
    }


def _measured(
    evaluation: Evaluation, studies: Sequence[Study], families: Sequence[Family]
) -> Iterator[pd.DataFrame]:
    estimators = _quick_estimators(studies)
    pairs = list(product(families, estimators))
    jobs = ((estimators[labels], family) for family, labels in pairs)
    tables = dict(evaluation.workers.each(measure_family, jobs, len(pairs), "Measuring"))
    for number, (_, (method, variant)) in enumerate(pairs):
        yield tables[number].assign(method=method, variant=variant)


def _as_measured(result: Result) -> pd.DataFrame:
    """A benchmark's rows in the form of `measure_family`, which saves fitting its models again."""
    task = result.study.task
    rows = result.rows.rename(columns={"dataset": "family"}).assign(subset="all")
    labels = ["method", "variant", "family", "subset", *task.keys]
    return rows.melt(labels, list(task.metrics), var_name="figure").dropna(subset="value")


def evaluate(evaluation: Evaluation) -> None:
    families, methods = load_families(seed=evaluation.params["seed"]), _METHODS
    if plan := evaluation.profile.get("series"):
        families = {name: _narrowed(family, plan) for name, family in families.items()}
        methods = plan["methods"]
    benchmarks = [families.pop(name) for name in BENCHMARKS]
    studies = list(_studies(evaluation, benchmarks, methods))
    with evaluation.running(studies) as results:
        others = _measured(evaluation, studies, list(families.values()))
        evaluation.write("families", pd.concat([*map(_as_measured, results), *others]))
