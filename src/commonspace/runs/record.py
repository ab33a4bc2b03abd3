"""The files that a run leaves in its folder."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from commonspace.experiments.pieces import fingerprint
from commonspace.experiments.runner import Result
from commonspace.experiments.settings import Candidate
from commonspace.io.atomic import atomic, write_csv
from commonspace.reporting.runs import is_lower_better
from commonspace.runs.selected import Selected

SELECTED_FILE = "selected.json"


def values_tried(candidates: Sequence[Candidate]) -> dict[str, list[Any]]:
    """The grid: each parameter's values."""
    tried: dict[str, dict[str, Any]] = {}
    for candidate in candidates:
        for name, value in candidate.parameters.items():
            tried.setdefault(name, {})[repr(value)] = value
    return {name: list(values.values()) for name, values in tried.items()}


def _write_json(content: Mapping[str, Any], path: Path) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8", newline="\n")


def write_tables(results: Sequence[Result], overrides: Mapping[str, str], folder: Path) -> None:
    """Write scores.csv and splits.csv, for one result or for those of all classes."""
    config = results[0].study.config
    setup = {"grid": config["grid"]["name"], "seed": config["seed"], **overrides}
    summaries, rows = [r.summary() for r in results], [r.rows for r in results]
    write_csv(pd.concat(summaries).assign(**setup), folder / "scores.csv")
    write_csv(pd.concat(rows).assign(**setup), folder / "splits.csv")


def write_results(
    result: Result, overrides: Mapping[str, str], checksum: str, folder: Path
) -> None:
    """Write scores.csv, splits.csv and run.json.

    `checksum` is that of the whole data set, even if the method was given only some of its views.
    """
    study = result.study
    write_tables([result], overrides, folder)
    record = study.names | {
        "seed": study.config["seed"],
        "target": "" if study.task.classifies else "+".join(study.data.target),
        "criterion": study.task.criterion,
        "lower_is_better": list(filter(is_lower_better, study.task.metrics)),
        "data_sha256": checksum,
        "splits_sha256": fingerprint([np.sort(split.test).tolist() for split in study.splits]),
        "train_rows": float(np.mean([len(split.train) for split in study.splits])),
        "test_rows": float(np.mean([len(split.test) for split in study.splits])),
        "separately": study.separately,
        "keys": study.task.keys,
        "overrides": overrides,
        "grid": values_tried(study.candidates),
        "variants": list(dict.fromkeys(candidate.variant for candidate in study.candidates)),
        "n_settings": max(map(len, study.cells().values())),
    }
    _write_json(record, folder / "run.json")


def write_selected(selected: Selected, folder: Path) -> None:
    content = {key: value for key, value in vars(selected).items() if key != "file"}
    _write_json(content, folder / SELECTED_FILE)
