"""Finding and reading the folders that `python -m run` writes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from commonspace.core.errors import InputError

_LOWER_IS_BETTER = ("false_alarms", "false_incidents", "healthy_", "delay", "angle", "_ms", "_mb")
_NAMES = ("dataset", "protocol", "method", "input")
_GROUPS = ("dataset", "protocol", "method", "modality", "grid")  # The results name these.
_PLACES = ("workers", "cluster", "tracking", "data_dir")
_READING = ("path", "label", "target", "views", "sheet")
_SPLITTING = ("task", "splits", "test_size", "given_split", "group_equal_rows")


def is_lower_better(metric: str) -> bool:
    return any(word in metric for word in _LOWER_IS_BETTER)


@dataclass(frozen=True)
class Origin:
    """Two texts, which are equal for runs on the same data and on the same splits."""

    data: str
    splits: str


@dataclass(frozen=True)
class Run:
    folder: Path
    dataset: str
    method: str
    seed: str
    target: str  # the classes that a one-class run describes; empty if they are not on record
    search: Mapping[str, str]  # its protocol, input, variants and grid, in words
    settings: Mapping[str, str]  # its protocol, input and grid, and the command line's values
    criterion: str
    metrics: Sequence[str]
    lower_is_better: Sequence[str]
    separately: Sequence[str]
    keys: Sequence[str]
    test_to_train: float | None  # the ratio of the parts' sizes
    recorded: Origin | None  # by checksums, which version 0.2.0 did not write
    configured: Origin | None  # by Hydra's copy of the config
    rows: pd.DataFrame  # splits.csv, as text


def find_runs(folders: Sequence[Path]) -> tuple[list[Run], list[Path]]:
    """The runs in and under the folders, and the folders of jobs that left no scores."""
    found: dict[Path, Path] = {}
    for top in (folder.expanduser() for folder in folders):
        if not top.is_dir():
            raise InputError(f"{top} is not a folder. Give the folders that `python -m run` wrote.")
        marks = [*top.rglob(".hydra"), *top.rglob("run.json")]
        for folder in sorted({mark.parent for mark in marks}, key=_in_job_order):
            found.setdefault(folder.resolve(), folder)
    runs, failed = [], []
    # A job in which each class takes a turn holds a run for each, and only sums those up.
    jobs = {folder.parent for folder in found if not (folder / ".hydra").exists()}
    for place, folder in found.items():
        if place in jobs and not (folder / "run.json").exists():
            continue
        if (folder / "scores.csv").exists():
            runs.append(_read(folder))
        elif (folder / ".hydra").exists():
            failed.append(folder)
    if not runs:
        raise InputError(
            f"There is no finished run in {', '.join(map(str, folders))}. Give the folders that "
            "`python -m run` wrote, such as multirun/<date>/<time>."
        )
    return runs, failed


def _in_job_order(folder: Path) -> list[str]:
    return [part.zfill(9) if part.isdigit() else part for part in folder.parts]


def _read(folder: Path) -> Run:
    try:
        return _run_in(folder)
    except (ValueError, LookupError, TypeError, AttributeError, OSError, yaml.YAMLError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"Cannot read the run in {folder}: {reason}") from error


def _hydra(folder: Path, name: str) -> Any:
    for job in folder, folder.parent:
        if (path := job / ".hydra" / f"{name}.yaml").exists():
            return yaml.safe_load(path.read_text(encoding="utf-8"))
    return None


def _run_in(folder: Path) -> Run:
    rows = pd.read_csv(folder / "splits.csv", dtype=str, keep_default_na=False)
    header = list(pd.read_csv(folder / "scores.csv", nrows=0))
    metrics = [name for name in header if f"{name}_std" in header]
    config, typed, recorded = _hydra(folder, "config"), _typed(folder), None
    if (folder / "run.json").exists():
        record = json.loads((folder / "run.json").read_text(encoding="utf-8"))
        recorded = Origin(record["data_sha256"], record["splits_sha256"])
        test_to_train = record["test_rows"] / record["train_rows"]
    else:
        record = _record_from_config(config, header[: header.index(metrics[0])], rows)
        test_to_train = _configured_ratio(config["protocol"])
    settings = {name: record[name] for name in ("protocol", "input")} | typed | record["overrides"]
    if config:
        settings["grid"] = config["grid"]["name"]
    labels = [*record["separately"], *record["keys"]]
    metrics += [name for name in rows.filter(regex="^[a-z_]+_m[sb]$") if name not in metrics]
    unnamed = "seed", "dataset.target", *labels
    return Run(
        folder=folder,
        dataset=str(record["dataset"]),
        method=str(record["method"]),
        seed=str(record["seed"]),
        target=record.get("target", settings.get("dataset.target", "")),
        search=_search(record, config, rows),
        settings={key: text for key, text in settings.items() if key not in unnamed},
        criterion=record["criterion"],
        metrics=metrics,
        lower_is_better=record["lower_is_better"],
        separately=record["separately"],
        keys=record["keys"],
        test_to_train=test_to_train,
        recorded=recorded,
        configured=_configured_origin(config, rows["split"].nunique()) if config else None,
        rows=rows[[*labels, "split", *metrics]],
    )


def _search(record: Mapping[str, Any], config: Any, rows: pd.DataFrame) -> dict[str, str]:
    """Runs before 0.4 recorded neither the variants that they tried nor how many settings."""
    grid, variants = (
        "the method's own",
        record.get("variants", dict.fromkeys(rows.get("variant", ()))),
    )
    if config and "${grid." in repr(config.get("method")):
        grid = config["grid"]["name"]
    return {
        "protocol": record["protocol"],
        "input": record["input"],
        "variant": ", ".join(filter(None, variants)),
        "grid": grid if config else "",
        "settings": f"{record['n_settings']:,}" if "n_settings" in record else "",
    }


def _typed(folder: Path) -> dict[str, str]:
    """The overrides as they were typed. Only these tell of a group such as `regularizer`."""
    pairs = (text.lstrip("+").partition("=") for text in _hydra(folder, "overrides") or [])
    return {key: value for key, _, value in pairs if key not in (*_GROUPS, *_PLACES)}


def _record_from_config(config: Any, labels: list[str], rows: pd.DataFrame) -> dict[str, Any]:
    """What `run.json` would say. `labels` are the columns of scores.csv before the metrics."""
    separately = config["protocol"]["separately"]
    return dict(rows.iloc[0][list(_NAMES)]) | {
        "seed": config["seed"],
        "criterion": rows.filter(regex="^cv_").columns[0].removeprefix("cv_"),
        "lower_is_better": [],
        "separately": separately,
        "keys": [name for name in labels if name not in (*_NAMES, *separately)],
        "overrides": {},
    }


def _configured_ratio(protocol: Mapping[str, Any]) -> float | None:
    share = protocol.get("test_size") or 1 / protocol["splits"]
    return share / (1 - share) if share < 1 else None


def _configured_origin(config: Any, n_splits: int) -> Origin:
    protocol = config["protocol"]
    # The data set's own test rows, and a division in time, are the same for every seed.
    is_fixed = protocol.get("in_time_order") or n_splits < protocol["splits"]
    splitting = [None if is_fixed else config["seed"], *map(protocol.get, _SPLITTING)]
    return Origin(repr([config["dataset"].get(key) for key in _READING]), repr(splitting))
