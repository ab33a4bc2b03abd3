"""Results as MLflow's runs.

A data set is an experiment. Each row of a results table is a run, with the means over the splits
and its search as an artifact. The model selected on each split is a run nested under it.
"""

import json
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from commonspace.experiments.config import as_text
from commonspace.experiments.pieces import fingerprint
from commonspace.experiments.runner import Result
from commonspace.experiments.settings import LABELS
from commonspace.experiments.task import Task
from commonspace.runs.record import values_tried
from commonspace.runs.selected import Selected
from commonspace.tracking.store import Run, Store

_LONGEST_TITLE = 230  # MLflow allows 250 characters, and a nested run appends its split.


@dataclass(frozen=True)
class Entry:
    """One row of a results table."""

    names: Mapping[str, Any]  # the data set, method, protocol and so on
    task: Task
    rows: pd.DataFrame  # the model selected on each split, with its scores and times
    data_sha256: str
    search: str | None  # every candidate's cross-validated scores, as CSV
    setup: Any = None  # the settings that distinguish entries with the same names
    overrides: Mapping[str, str] = field(
        default_factory=dict
    )  # the values given on the command line
    grid: Mapping[str, list[Any]] = field(default_factory=dict)  # each parameter's values
    selected: Selected | None = None  # the run's selected model, if it belongs to this row

    @cached_property
    def identity(self) -> str:
        """A digest that is equal for two runs of the same experiment."""
        return fingerprint(dict(self.names), self.setup)

    @cached_property
    def content(self) -> str:
        """A digest that is equal for two runs that gave the same scores on the same data."""
        repeatable = [name for name in self.rows if not name.endswith(("_ms", "_mb"))]
        return fingerprint(self.data_sha256, self.rows[repeatable].to_numpy().tolist())


def entries_of(
    result: Result, overrides: Mapping[str, str] | None = None, selected: Selected | None = None
) -> Iterator[Entry]:
    """The entries of one job of `python -m run`. Their identity includes the whole grid."""
    study, best = result.study, result.best()
    for (cell, search), members in zip(result.searches(), study.cells().values(), strict=True):
        rows = result.rows[(result.rows[list(cell)] == list(cell.values())).all(axis=1)]
        names = cell | {"grid": study.config["grid"]["name"], "seed": study.config["seed"]}
        checksum, candidates = study.data.checksum, [study.candidates[i] for i in members]
        yield Entry(
            {key: value for key, value in names.items() if value != ""},
            study.task,
            rows,
            checksum,
            search.to_csv(index=False) if study.splits[0].folds else None,
            (checksum, study.config["protocol"], study.config["method"], candidates),
            overrides or {},
            values_tried(candidates),
            selected if best and best[0] in candidates else None,
        )


def log(store: Store, entries: Iterable[Entry]) -> int:
    """Record the entries that the store does not hold yet, and return how many those were."""
    by_data_set = defaultdict(list)
    for entry in entries:
        by_data_set[entry.names["dataset"]].append(entry)
    count = 0
    for name, group in by_data_set.items():
        logged = store.logged(name)  # Building a run is slow, so those in the store are skipped.
        if new := [entry for entry in group if (entry.identity, entry.content) not in logged]:
            count += store.record(name, list(map(run_of, new))).n_new
    return count


@cache
def _commit() -> str:
    """The commit of the checkout that this code runs from, or "unknown" if there is none."""
    root = Path(__file__).parents[3]
    if not (root / ".git").exists():
        return "unknown"
    answer = subprocess.run(["git", "rev-parse", "HEAD"], cwd=root, capture_output=True, text=True)
    return answer.stdout.strip() if answer.returncode == 0 else "unknown"


def _metrics(names: Iterable[str], steps: np.ndarray) -> list[tuple[str, float, int]]:
    """MLflow's metrics, from an array with a row for each step and a column for each name."""
    return [
        (name, float(value), step)
        for name, column in zip(names, steps.T, strict=True)
        for step, value in enumerate(column)
        if not np.isnan(value)
    ]


def run_of(entry: Entry) -> Run:
    """The run that holds the entry's means, with a nested run for each split."""
    names, rows = entry.names, entry.rows
    title = " ".join(names[key] for key in ("method", "input", *LABELS) if key in names)
    if names["protocol"] != "published":
        title += f" ({names['protocol']})"
    # What differs from the usual is named too, unless an override does so.
    usual, given = (
        {"target": None, "grid": "paper", "profile": "standard", "seed": 0},
        {key.rpartition(".")[2] for key in entry.overrides},
    )
    for key, value in usual.items():
        if names.get(key, value) != value and key not in given:
            title += f" {key}={names[key]}"
    title += "".join(f" {key.rpartition('.')[2]}={text}" for key, text in entry.overrides.items())
    title, names = title[:_LONGEST_TITLE], {**names, **entry.overrides}
    tags = {
        "identity": entry.identity,
        "content": entry.content,
        "data_sha256": entry.data_sha256,
        "mlflow.source.git.commit": _commit(),
    }
    measured = rows.drop(columns=["split", *entry.task.keys]).select_dtypes("number")
    values, splits = measured.to_numpy(float), rows["split"].to_numpy()
    records, children, settings = rows.to_dict("records"), [], []
    steps = np.zeros(len(rows), int)
    for split in np.unique(splits).tolist():
        in_split = np.flatnonzero(splits == split)
        steps[in_split], first = range(len(in_split)), records[in_split[0]]
        chosen = {label: first[label] for label in LABELS if first[label]}
        settings.append(json.loads(first["settings"]))
        chosen = settings[-1] | chosen | {"split": split, **names}
        metrics = _metrics(measured, values[in_split])
        children.append(Run(f"{title}, split {split}", tags | {"level": "split"}, chosen, metrics))

    by_step = pd.DataFrame(values).groupby(steps)
    metrics = _metrics(measured, by_step.mean().to_numpy())
    spreads = by_step.std().to_numpy()[:, measured.columns.get_indexer(entry.task.metrics)]
    metrics += _metrics((f"{name}_std" for name in entry.task.metrics), spreads)
    artifacts = {"selected.csv": rows.to_csv(index=False)}
    if entry.search:
        artifacts["search.csv"] = entry.search
    parameters = {f"grid.{name}": as_text(values) for name, values in entry.grid.items()}
    parameters |= _chosen(settings) | names
    model = None
    if entry.selected:
        best, model = entry.selected.parameters, entry.selected.file
        parameters |= {f"selected.{key}": as_text(best[key]) for key in best if key != "views"}
    return Run(title, tags | {"level": "mean"}, parameters, metrics, artifacts, children, model)


def _chosen(settings: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """Each parameter's value on every split, or just once if they all chose the same."""
    chosen = {}
    for name in dict.fromkeys(name for setting in settings for name in setting):
        values = [setting.get(name) for setting in settings]
        is_same = all(value == values[0] for value in values)
        chosen[f"chosen.{name}"] = as_text(values[0] if is_same else values)
    return chosen
