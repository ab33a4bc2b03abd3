"""Lining runs up split by split, and refusing those that cannot be."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from commonspace.core.errors import InputError
from commonspace.reporting.naming import row_names
from commonspace.reporting.runs import Origin, Run, find_runs, is_lower_better
from commonspace.reporting.scores import Comparison, Problem, counted

_MOST_LISTED = 3


def pair_runs(folders: Sequence[Path], metric: str | None = None) -> Comparison:
    """The runs under `folders`, by `metric` or else by their protocol's criterion."""
    runs, failed = find_runs(folders)
    metric = _checked_metric(runs, metric)
    remarks = []
    if failed:
        remarks.append(f"Left out, with no scores: {counted(len(failed), 'job')} ({_few(failed)}).")
    if old := [run.folder for run in runs if run.recorded is None]:
        remarks.append(
            f"No checksums came with {counted(len(old), 'run')} ({_few(old)}). Their settings "
            "agree, but a change in the data themselves would go unnoticed."
        )
    if len(protocols := sorted({run.settings["protocol"] for run in runs})) > 1:
        remarks.append(f"The runs follow different protocols: {', '.join(protocols)}.")

    rows = _scores(runs, metric)
    rows = _without_repeats(rows, remarks)
    problems = [
        _problem(own, remarks)
        for _, own in rows.groupby(["dataset", "problem"], sort=False)
        if own["score"].notna().any()
    ]
    if not problems:
        raise InputError(f"No run has a value of {metric}. Choose another with --metric.")
    is_lower = is_lower_better(metric) or any(metric in run.lower_is_better for run in runs)
    methods = list(rows["method"].unique())
    remarks = list(dict.fromkeys(remarks))
    return Comparison(metric, is_lower, methods, problems, remarks, _searches(runs))


def _searches(runs: Sequence[Run]) -> pd.DataFrame:
    """What each method searched, with a row for each way in which it was run."""
    found = []
    for run, (methods, _) in zip(runs, row_names(runs), strict=True):
        for method, rows in run.rows.groupby(methods, sort=False):
            variant = {"variant": rows["variant"].iloc[0]} if "variant" in rows else {}
            found.append({"method": method, **run.search, **variant})
    return pd.DataFrame(found).drop_duplicates()


def _few(folders: Sequence[Path]) -> str:
    listed = ", ".join(folder.as_posix() for folder in folders[:_MOST_LISTED])
    return f"{listed} and others" if len(folders) > _MOST_LISTED else listed


def _checked_metric(runs: Sequence[Run], metric: str | None) -> str:
    known = list(dict.fromkeys(name for run in runs for name in run.metrics))
    if metric is None:
        if len(criteria := sorted({run.criterion for run in runs})) > 1:
            raise InputError(
                f"The runs are judged by different metrics ({', '.join(criteria)}). "
                "Run them with one protocol, such as protocol=classify, or choose with --metric."
            )
        return criteria[0]
    if metric not in known:
        raise InputError(f"The runs have no metric {metric!r}. Choose from: {', '.join(known)}.")
    return metric


def _origin(run: Run, runs: Sequence[Run]) -> Origin:
    """By checksums if all runs on its data set have them, and otherwise by the config."""
    peers = [other for other in runs if other.dataset == run.dataset]
    origin = run.recorded if all(other.recorded for other in peers) else run.configured
    if origin is None:
        raise InputError(
            f"Cannot pair {run.folder}, which has no .hydra folder, with runs that have no "
            "run.json. Repeat those runs."
        )
    return origin


def _check_origins(runs: Sequence[Run], origins: Sequence[Origin]) -> None:
    for i, (run, origin) in enumerate(zip(runs, origins, strict=True)):
        for other, theirs in zip(runs[:i], origins[:i], strict=True):
            are_turns = run.target and other.target and run.target != other.target
            if other.dataset != run.dataset or are_turns:
                continue
            refusal = f"Cannot pair {other.folder} with {run.folder}: they ran on different"
            own = origin
            if run.recorded and other.recorded:
                own, theirs = run.recorded, other.recorded
            if own.data != theirs.data:
                raise InputError(
                    f"{refusal} data, both named {run.dataset}. If these are two data sets, give "
                    "each its own dataset.name."
                )
            if run.seed == other.seed and own.splits != theirs.splits:
                raise InputError(
                    f"{refusal} splits of {run.dataset}. Run them with the same protocol."
                )


def _scores(runs: Sequence[Run], metric: str) -> pd.DataFrame:
    """One row for each score. `division` tells one way to split a data set from another."""
    origins = [_origin(run, runs) for run in runs]
    _check_origins(runs, origins)
    parts = []
    for run, origin, (methods, problems) in zip(runs, origins, row_names(runs), strict=True):
        scores = pd.to_numeric(run.rows.get(metric, np.nan), errors="coerce")
        columns = {
            "folder": run.folder,
            "dataset": run.dataset,
            "problem": problems,
            "method": methods,
            "seed": run.seed,
            "division": origin.splits,
            "split": run.rows["split"],
            "test_to_train": run.test_to_train or np.nan,
            "score": np.where(np.isfinite(scores), scores, np.nan).tolist(),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def _without_repeats(rows: pd.DataFrame, remarks: list[str]) -> pd.DataFrame:
    same = ["dataset", "problem", "method", "seed", "split"]
    distinct = rows.drop_duplicates([*same, "score"])
    for _, clash in distinct[distinct.duplicated(same, keep=False)].groupby(same):
        first, second = clash["folder"].iloc[:2]
        raise InputError(
            f"{first} and {second} both hold {clash['method'].iloc[0]} on "
            f"{clash['dataset'].iloc[0]}, with the same overrides but different scores. Leave one "
            "out, or run it under another method.name."
        )
    if repeats := list(rows.drop(distinct.index)["folder"].unique()):
        remarks.append(f"Scores that repeat another run's count once ({_few(repeats)}).")
    return distinct


def _problem(rows: pd.DataFrame, remarks: list[str]) -> Problem:
    dataset, name = rows[["dataset", "problem"]].iloc[0]
    n_methods = rows.groupby("division")["method"].transform("nunique")
    shared = rows[n_methods == rows["method"].nunique()]
    if shared.empty:
        seeds = rows.groupby("method", sort=False)["seed"].unique().map(", ".join)
        listed = "; ".join(f"{method} has seed {own}" for method, own in seeds.items())
        raise InputError(
            f"Cannot pair the runs on {dataset}: they ran on different splits ({listed}). "
            "Run them with the same seed."
        )
    if len(shared) < len(rows):
        unused = ", ".join(rows.drop(shared.index)["seed"].unique())
        remarks.append(f"On {dataset}, seeds that some methods lack are left out ({unused}).")
    if shared["division"].nunique() > 1:
        remarks.append("The splits of several seeds are pooled.")
    cells = shared.groupby(["division", "split", "method"], sort=False)["score"]
    if cells.size().max() > 1:
        remarks.append(f"On {dataset}, seeds share their splits, so their scores are averaged.")
    scores = cells.mean().unstack("method").dropna(how="all").dropna(axis="columns")
    methods = [method for method in rows["method"].unique() if method in scores]
    ratio = shared["test_to_train"].mean()
    return Problem(dataset, name, scores[methods], None if np.isnan(ratio) else float(ratio))
