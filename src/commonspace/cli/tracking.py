"""Recording results in MLflow, from the parent process only.

A data set is an experiment. Each row of a results table is a run, with the means over the splits
and its search as an artifact. The model selected on each split is a run nested under it.
"""

import json
import logging
import os
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from commonspace.experiments.pieces import code_fingerprint, fingerprint
from commonspace.experiments.runner import Result
from commonspace.experiments.settings import LABELS

_TRAINING_RUNS = {"mlflow.experimentKind": "custom_model_development"}


def _commit() -> str:
    """The commit of the checkout that this code runs from, if it does."""
    root = Path(__file__).parents[3]
    if not (root / ".git").exists():
        return "unknown"
    answer = subprocess.run(["git", "rev-parse", "HEAD"], cwd=root, capture_output=True, text=True)
    return answer.stdout.strip() if answer.returncode == 0 else "unknown"


class Tracker:
    """An open MLflow store."""

    def __init__(self, uri: str) -> None:
        os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # MLflow reads it on import.
        import mlflow

        logging.getLogger("mlflow").setLevel(logging.WARNING)
        self._artifacts = None
        if uri.startswith("sqlite:///"):
            database = Path(uri.removeprefix("sqlite:///")).resolve()
            uri, self._artifacts = f"sqlite:///{database}", database.with_name("mlartifacts")
        self._entities = mlflow.entities
        self._client = mlflow.MlflowClient(uri)
        self._commit = _commit()

    def log(self, results: Sequence[Result], profile: str | None = None) -> None:
        """Record the results, replacing earlier runs of the same configs if they differ."""
        for result in results:
            study = result.study
            experiment = self._experiment(study.data.name)
            for labels, members in study.cells().items():
                cell = dict(zip(study.separately, labels, strict=True))
                rows = result.rows[(result.rows[list(cell)] == list(labels)).all(axis=1)]
                self._log_cell(experiment, result, cell, members, rows, profile)

    def _experiment(self, name: str) -> str:
        if (experiment := self._client.get_experiment_by_name(name)) is None:
            folder = self._artifacts and (self._artifacts / fingerprint(name)[:12]).as_uri()
            return self._client.create_experiment(name, folder, _TRAINING_RUNS)
        if experiment.lifecycle_stage != "active":
            self._client.restore_experiment(experiment.experiment_id)
        return experiment.experiment_id

    def _log_cell(
        self,
        experiment: str,
        result: Result,
        cell: dict[str, str],
        members: list[int],
        rows: pd.DataFrame,
        profile: str | None,
    ) -> None:
        study, client = result.study, self._client
        candidates = [study.candidates[i] for i in members]
        given = study.names | cell | {"grid": study.config["grid"]["name"], "profile": profile}
        names: dict[str, Any] = {k: v for k, v in given.items() if v}
        names["seed"] = study.config["seed"]
        setup = study.data.checksum, study.config["protocol"], candidates
        # A profile has one run for a table's row. Runs by hand are told apart by all they tried.
        identity = fingerprint(names, None if profile else setup)
        content = fingerprint(setup, code_fingerprint())
        earlier = client.search_runs([experiment], f"tags.identity = '{identity}'")
        complete = all(run.info.status == "FINISHED" for run in earlier)
        if earlier and complete and {run.data.tags["content"] for run in earlier} == {content}:
            return
        for run in earlier:
            client.delete_run(run.info.run_id)

        tags = {
            "identity": identity,
            "content": content,
            "level": "mean",
            "data_sha256": study.data.checksum,
            "mlflow.source.git.commit": self._commit,
        }
        title = " ".join(names[key] for key in ("method", "input", *LABELS) if key in names)
        title += f" ({names['protocol']})" * (names["protocol"] != "published")
        measured = rows.select_dtypes("float").drop(columns=list(study.task.keys), errors="ignore")
        steps = rows.groupby("split").cumcount()
        spread = measured[list(study.task.metrics)].groupby(steps).std().add_suffix("_std")
        parent = self._start(experiment, title, tags, names, measured.groupby(steps).mean(), spread)
        for split, own in rows.groupby("split"):
            chosen = {label: value for label in LABELS if (value := own[label].iloc[0])}
            chosen |= json.loads(own["settings"].iloc[0]) | {"split": split}
            child = self._start(
                experiment,
                f"{title}, split {split}",
                tags | {"mlflow.parentRunId": parent, "level": "split"},
                chosen | names,
                measured.loc[own.index],
            )
            client.set_terminated(child)
        search = pd.DataFrame([candidate.parameters for candidate in candidates])
        for split, scores in enumerate(result.search.scores[members].T):
            search[f"cv_{study.task.criterion}_split{split}"] = scores.round(6)
        with tempfile.TemporaryDirectory() as folder:
            rows.to_csv(Path(folder, "selected.csv"), index=False)
            if study.splits[0].folds:
                search.to_csv(Path(folder, "search.csv"), index=False)
            client.log_artifacts(parent, folder)
        client.set_terminated(parent)

    def _start(
        self,
        experiment: str,
        title: str,
        tags: Mapping[str, str],
        parameters: Mapping[str, Any],
        *metrics: pd.DataFrame,
    ) -> str:
        """Open a run. Each row of `metrics` is one step."""
        run = self._client.create_run(experiment, tags=dict(tags), run_name=title).info.run_id
        now, entities = int(1000 * time.time()), self._entities
        values = [
            entities.Metric(str(name), value, now, step)
            for table in metrics
            for name, column in table.items()
            for step, value in enumerate(column)
            if pd.notna(value)
        ]
        settings = [entities.Param(name, str(value)) for name, value in parameters.items()]
        self._client.log_batch(run, values, settings)
        return run
