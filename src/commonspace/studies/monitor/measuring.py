"""One estimator's figures on the families of time series. Nothing here writes a file."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator

from commonspace.datasets.dataset import Dataset
from commonspace.experiments.task import configured
from commonspace.studies.monitor.alarms import Alerting
from commonspace.studies.monitor.families import Family, load_families
from commonspace.studies.monitor.figures import Scored


def _watch(
    estimator: BaseEstimator, family: Family, data: Dataset
) -> Mapping[Alerting, list[Scored]]:
    """The views and the rate of false alarms belong to the protocol, so they are set here."""
    protocol = {
        "views": list(data.views.values()),
        "false_alarm_rate": family.task.false_alarm_rate,
    }
    taken = {name: value for name, value in protocol.items() if name in estimator.get_params()}
    split = family.task.split(data)
    train, test = data.rows(split.train), data.rows(split.test)
    return family.task.watch(configured(estimator, taken), train, test)[0]


def measure_family(estimator: BaseEstimator, family: Family) -> pd.DataFrame:
    """The part of `measure` for one family."""
    pooled: dict[tuple[str, Alerting], list[Scored]] = defaultdict(list)
    for name, data in family.series.items():
        subsets = ["all"]
        if family.held_back:
            subsets.append("held back" if name in family.held_back else "tuning")
        for alerting, recordings in _watch(estimator, family, data).items():
            for subset in subsets:
                pooled[subset, alerting] += recordings
    rows: list[tuple[Any, ...]] = []
    for (subset, alerting), recordings in pooled.items():
        for figures in family.figures:
            rows += [
                (family.name, subset, *alerting, *pair) for pair in figures(recordings).items()
            ]
    return pd.DataFrame(rows, columns=["family", "subset", *Alerting._fields, "figure", "value"])


def measure(estimator: BaseEstimator, families: Iterable[Family] | None = None) -> pd.DataFrame:
    """Fit copies of `estimator` on each family, by default on all, and give a row for each figure.

    The columns are `family`, `subset`, `mean_rows`, `rule`, `figure` and `value`. The subset is
    "all", and where half of a family is held back, also "tuning" and "held back". A `Monitor` has
    one `mean_rows` and one `rule`. Any other estimator needs only `fit` and `decision_function`,
    and is measured with each of the peers' moving means and rules.
    """
    if families is None:
        families = load_families().values()
    return pd.concat([measure_family(estimator, family) for family in families], ignore_index=True)
