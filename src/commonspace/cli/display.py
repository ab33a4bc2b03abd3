"""A finished study as tables on the terminal."""

import json
from functools import partial

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from commonspace.experiments.runner import Result
from commonspace.experiments.settings import LABELS
from commonspace.experiments.task import Task


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{value:.4g}"
    return str(value)


def _score(task: Task, metric: str, value: float) -> str:
    if metric in task.counts:
        return f"{value:.0f}"
    return format(value, ".0e" if metric == "angle" else ".1f" if metric.endswith("_ms") else ".3f")


def _print(console: Console, title: str, frame: pd.DataFrame) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in frame:
        table.add_column(str(column), no_wrap=True)
    for row in frame.itertuples(index=False):
        table.add_row(*(Text(_cell(value)) for value in row))
    console.print(f"\n{title}", style="bold", markup=False)
    console.print(table)


def show(result: Result) -> None:
    """Print the test scores, and the settings that cross-validation chose."""
    study, rows, summary = result.study, result.rows, result.summary()
    task, n_splits = study.task, len(study.splits)
    console = Console(highlight=False, width=250)
    varying = [label for label in study.separately if rows[label].nunique() > 1]
    fixed = [rows[label].iloc[0] for label in study.separately if label not in varying]
    details = ", ".join(filter(None, [f"input {study.modality}", *fixed]))
    if study.turn:
        details += f", target {study.turn}"
    title = "{method} on {dataset} ({details}), {protocol} protocol".format(
        **study.names, details=details
    )

    metrics = [metric for metric in task.metrics if summary[metric].notna().any()]
    if len(summary) == 1:
        scores = pd.DataFrame({"": ["mean", "std"] if n_splits > 1 else ["test"]})
        for metric in metrics:
            values = summary.loc[0, [metric, f"{metric}_std"]].iloc[: len(scores)]
            scores[metric] = [_score(task, metric, value) for value in values]
    else:
        scores = summary[[*varying, *task.keys]].copy()
        for metric in metrics:
            scores[metric] = summary[metric].map(partial(_score, task, metric))
            if n_splits > 1 and (len(metrics) < 5 or metric in (task.criterion, "auc")):
                scores[metric] += summary[f"{metric}_std"].map(" ± {:.3f}".format)
            scores[metric] = scores[metric].where(summary[metric].notna(), "")
    counted = "1 split" if n_splits == 1 else f"{n_splits} splits"
    _print(console, f"{title}\nTest scores over {counted}", scores)

    if study.splits[0].folds:
        models = rows.drop_duplicates([*varying, "split"]).reset_index(drop=True)
        settings = pd.DataFrame([json.loads(text) for text in models["settings"]])
        tried = pd.DataFrame([candidate.parameters for candidate in study.candidates])
        settings = settings.drop(columns=list(LABELS), errors="ignore")
        searched = [name for name in settings if tried[name].astype(str).nunique() > 1]
        free = [label for label in LABELS if label not in study.separately and any(rows[label])]
        columns = models[[*varying, "split", *free]], settings[searched]
        chosen = pd.concat([*columns, models[f"cv_{task.criterion}"]], axis=1)
        folds = len(study.splits[0].folds)
        _print(console, f"Settings chosen by {folds}-fold cross-validation", chosen)
