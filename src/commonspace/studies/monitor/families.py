"""The families of time series that the study measures, each with its protocol and its figures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from commonspace.datasets.catalogue import load_dataset
from commonspace.datasets.dataset import Dataset
from commonspace.datasets.download import download
from commonspace.datasets.families import READERS, tsb_ad
from commonspace.experiments.config import composed, resolved
from commonspace.experiments.folders import DATA
from commonspace.studies.monitor.figures import (
    Scored,
    at_equal_rate,
    by_alert,
    by_hindsight,
    by_incident,
    by_warning,
)
from commonspace.studies.monitor.hot_weeks import by_hot_week, with_hot_weeks
from commonspace.studies.monitor.task import Monitoring

BENCHMARKS = ("skab", "batadal", "tep")
"""The families that also have a detailed table of their own."""


@dataclass(frozen=True)
class Family:
    name: str
    series: Mapping[str, Dataset]  # No model is shared between two of them.
    task: Monitoring
    figures: Sequence[Callable[[Sequence[Scored]], dict[str, float]]]
    held_back: frozenset[str] = frozenset()  # the series on which `Monitor` was not tuned


def _dataset_and_task(name: str) -> tuple[dict[str, Any], Monitoring]:
    config = resolved(composed([f"dataset={name}", "method=monitor"]))
    return config["dataset"], Monitoring(**config["protocol"]["options"])


def _benchmark(name: str, folder: Path) -> Family:
    config, task = _dataset_and_task(name)
    return Family(name, {name: load_dataset(config, folder)}, task, [task.figures, at_equal_rate])


def _unrelated_series(name: str, folder: Path) -> Family:
    config, task = _dataset_and_task(name)
    series = READERS[name](download(config, folder))
    held_back = frozenset(sorted(series)[1::2])
    return Family(name, series, task, [by_alert, by_hindsight, by_incident], held_back)


def _tsb_ad(spacecraft: Family, servers: Family, folder: Path) -> Family:
    """A file goes by the name of the series that it was made from, and is held back with it."""
    files = pd.read_csv(folder / "published" / "tsb_ad_auc_pr.csv", index_col="series")
    sources = {**spacecraft.series, **servers.series}
    series = {name: tsb_ad(sources[name], rows) for name, rows in files["training_rows"].items()}
    held_back = (spacecraft.held_back | servers.held_back).intersection(series)
    return Family("tsb_ad", series, spacecraft.task, [by_hindsight], held_back)


def _turbofan(folder: Path) -> Family:
    config, task = _dataset_and_task("turbofan")
    return Family("turbofan", {"turbofan": load_dataset(config, folder)}, task, [by_warning])


def _ett(folder: Path, seed: int) -> Family:
    config, task = _dataset_and_task("ett")
    data = with_hot_weeks(load_dataset(config, folder), seed)
    return Family("ett", {"ett": data}, task, [by_hot_week])


def load_families(folder: Path = DATA, seed: int = 0) -> dict[str, Family]:
    """Every family, by name. `folder` is a checkout's `data`, and gets the files that it lacks.

    The seed places the transformer's hot weeks.
    """
    families = {name: _unrelated_series(name, folder) for name in READERS}
    families["tsb_ad"] = _tsb_ad(families["spacecraft"], families["servers"], folder)
    families |= {"turbofan": _turbofan(folder), "ett": _ett(folder, seed)}
    return families | {name: _benchmark(name, folder) for name in BENCHMARKS}
