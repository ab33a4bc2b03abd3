"""Writing runs to an MLflow store. This is the only module that imports MLflow."""

import getpass
import itertools
import logging
import os
import sqlite3
import tempfile
import time
import uuid
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock

from commonspace.core.extras import require
from commonspace.experiments.pieces import fingerprint

MODEL = "model"
"""The name under which a run's model is logged."""

_LONGEST_VALUE = 6000  # characters
_TRAINING_RUNS = {"mlflow.experimentKind": "custom_model_development"}


@dataclass(frozen=True)
class Run:
    """A finished run, with those that are nested under it."""

    name: str
    tags: Mapping[str, str]
    parameters: Mapping[str, Any]
    metrics: Sequence[tuple[str, float, int]]  # name, value and step, with the steps in order
    artifacts: Mapping[str, str] = field(default_factory=dict)  # each file's text
    children: Sequence[Run] = ()
    model: Path | None = None  # a saved estimator

    def renamed(self, name: str) -> Run:
        """The nested runs' names start with this run's, and follow it."""
        children = [replace(c, name=name + c.name.removeprefix(self.name)) for c in self.children]
        return replace(self, name=name, children=children)


@dataclass(frozen=True)
class Recorded:
    """The outcome of `Store.record`."""

    experiment: str  # its name
    n_new: int  # the number of runs that were not in the store yet
    model: str | None  # the URI for `mlflow.pyfunc.load_model`, if one of the runs has a model


def imported_mlflow() -> Any:
    require("mlflow", "Logging to MLflow")
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # MLflow reads it on import.
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")  # two lines a run
    import mlflow

    logging.getLogger("mlflow").setLevel(logging.WARNING)
    logging.getLogger("mlflow.utils.environment").setLevel(
        logging.ERROR
    )  # It warns if pip is absent.
    return mlflow


class Store:
    """An open MLflow store."""

    def __init__(self, uri: str) -> None:
        mlflow = imported_mlflow()
        self._database = None
        if uri.startswith("sqlite:///"):
            self._database = Path(uri.removeprefix("sqlite:///")).resolve()
            # SQLAlchemy would read a folder called `My%20Data` as `My Data`.
            uri = f"sqlite:///{quote(str(self._database), safe='/:\\ ')}"
            self._database.parent.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(f"{self._database}.lock") if self._database else nullcontext()
        self._mlflow = mlflow
        with self.locked():  # Opening a new store creates its tables.
            self.client = mlflow.MlflowClient(uri)

    def locked(self) -> AbstractContextManager[object]:
        """Lock a SQLite store against other processes. A server needs no lock."""
        return self._lock

    def experiment(self, name: str) -> str:
        """The id of the experiment with this name, which is created if need be.

        A deleted one stays deleted but keeps its name, so the next is called "name (2)".
        """
        titles = itertools.chain([name], (f"{name} ({n})" for n in itertools.count(2)))
        with self.locked():
            while experiment := self.client.get_experiment_by_name(title := next(titles)):
                if experiment.lifecycle_stage == "active":
                    return str(experiment.experiment_id)
            folder = None
            if self._database:
                digest = fingerprint(title)[:12]
                folder = (self._database.with_name("mlartifacts") / digest).as_uri()
            return str(self.client.create_experiment(title, folder, _TRAINING_RUNS))

    def logged(self, data_set: str) -> set[tuple[str, str]]:
        """The `identity` and `content` of each run that `record` would not add again."""
        return _finished(self._current(self.experiment(data_set)))

    def record(self, data_set: str, runs: Sequence[Run]) -> Recorded:
        """Add the runs that the store does not hold yet, going by their `identity` and `content`.

        Earlier runs with the same identity stay, since a person may have annotated them, but their
        `level` becomes "superseded".
        """
        with self.locked():
            experiment = self.experiment(data_set)
            known = self._current(experiment)
            logged = _finished(known)
            new = [r for r in runs if (r.tags["identity"], r.tags["content"]) not in logged]
            for run in new:
                if (identity := run.tags["identity"]) in known:
                    for earlier in self.search(experiment, f"tags.identity = '{identity}'"):
                        self.client.set_tag(earlier.info.run_id, "level", "superseded")
            self.add(experiment, _with_distinct_names(new, known))
        model = None
        if chosen := next((run for run in runs if run.model), None):
            run_id = self._current(experiment)[chosen.tags["identity"]].info.run_id
            model = f"runs:/{run_id}/{MODEL}"
        return Recorded(self.client.get_experiment(experiment).name, len(new), model)

    def _current(self, experiment: str) -> dict[str, Any]:
        """The top-level runs that are not superseded, by their identity."""
        runs = self.search(experiment, "tags.level = 'mean'")
        return {run.data.tags.get("identity"): run for run in runs}

    def search(self, experiment: str, condition: str) -> list[Any]:
        """All the runs that meet the condition, however many pages they take."""
        runs = list(page := self.client.search_runs([experiment], condition))
        while page.token:
            page = self.client.search_runs([experiment], condition, page_token=page.token)
            runs += page
        return runs

    def add(self, experiment: str, runs: Sequence[Run]) -> None:
        """Record the runs. Each counts as finished only once its artifacts are there too."""
        if self._database:
            location = self.client.get_experiment(experiment).artifact_location
            ids = [uuid.uuid4().hex for _ in runs]
            repositories = self._mlflow.store.artifact.artifact_repository_registry
            for run_id, run in zip(ids, runs, strict=True):
                with _artifacts_of(run) as folder:
                    uri = _artifact_uri(location, run_id)
                    repositories.get_artifact_repository(uri).log_artifacts(folder)
            _insert(self._database, experiment, location, dict(zip(ids, runs, strict=True)))
        else:
            ids = [self._create(experiment, run, {}) for run in runs]
            for run_id, run in zip(ids, runs, strict=True):
                with _artifacts_of(run) as folder:
                    self.client.log_artifacts(run_id, folder)
        for run_id, run in zip(ids, runs, strict=True):
            if run.model:
                self._log_model(experiment, run_id, run, run.model)
            if run.model or not self._database:
                self.client.set_terminated(run_id)

    def _log_model(self, experiment: str, run_id: str, run: Run, file: Path) -> None:
        """Log it as a model of the experiment, with the run's scores and its named inputs."""
        from commonspace.io.models.pyfunc import input_types

        mlflow, client = self._mlflow, self.client
        selected = {
            k: str(v)[:_LONGEST_VALUE]
            for k, v in run.parameters.items()
            if k.startswith("selected.")
        }
        logged = client.create_logged_model(experiment, MODEL, run_id, params=selected)
        signature = None
        if types := input_types(file):
            columns = [mlflow.types.ColSpec(kind, name) for name, kind in types.items()]
            signature = mlflow.models.ModelSignature(mlflow.types.Schema(columns))
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            # An example would put a row of the person's data into the store.
            warnings.filterwarnings("ignore", ".*An input example was not provided")
            # commonspace is not on PyPI, so the model must not list it as a requirement.
            mlflow.pyfunc.save_model(
                Path(folder, MODEL),
                loader_module="commonspace.io.models.pyfunc",
                data_path=str(file),
                pip_requirements=[],
                signature=signature,
                mlflow_model=mlflow.models.Model(run_id=run_id, model_id=logged.model_id),
            )
            client.log_model_artifacts(logged.model_id, str(Path(folder, MODEL)))
        client.finalize_logged_model(logged.model_id, "READY")
        client.log_outputs(run_id, [mlflow.entities.LoggedModelOutput(logged.model_id, step=0)])
        now, of_model = _now(), {"model_id": logged.model_id}
        scores = [mlflow.entities.Metric(n, v, now, step, **of_model) for n, v, step in run.metrics]
        client.log_batch(run_id, scores)

    def _create(self, experiment: str, run: Run, nesting: Mapping[str, str]) -> str:
        client, entities, now = self.client, self._mlflow.entities, _now()
        run_id = client.create_run(
            experiment, now, {**run.tags, **nesting, "mlflow.user": _user()}, run.name
        ).info.run_id
        metrics = [entities.Metric(name, value, now, step) for name, value, step in run.metrics]
        parameters = [
            entities.Param(name, str(value)[:_LONGEST_VALUE])
            for name, value in run.parameters.items()
        ]
        client.log_batch(run_id, metrics, parameters)
        for child in run.children:
            client.set_terminated(self._create(experiment, child, {"mlflow.parentRunId": run_id}))
        return run_id


@contextmanager
def _artifacts_of(run: Run) -> Iterator[str]:
    """A temporary folder with the run's files."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in run.artifacts.items():
            Path(folder, name).write_text(text, encoding="utf-8", newline="")
        yield folder


def _artifact_uri(location: str, run_id: str) -> str:
    return f"{location}/{run_id}/artifacts"


def _with_distinct_names(runs: Sequence[Run], current: Mapping[str, Any]) -> list[Run]:
    """Number a run whose name is taken by another experiment, such as one on an edited file."""
    owners = {run.info.run_name: identity for identity, run in current.items()}
    renamed = []
    for run in runs:
        identity = run.tags["identity"]
        names = itertools.chain([run.name], (f"{run.name} #{n}" for n in itertools.count(2)))
        renamed.append(
            run.renamed(next(n for n in names if owners.setdefault(n, identity) == identity))
        )
    return renamed


def _finished(current: Mapping[str, Any]) -> set[tuple[str, str]]:
    """The `identity` and `content` of the finished runs. An unfinished one may lack artifacts."""
    return {
        (identity, run.data.tags.get("content"))
        for identity, run in current.items()
        if run.info.status == "FINISHED"
    }


@cache
def _user() -> str:
    """The user's name on the MLflow server, or else on this machine."""
    try:
        return os.environ.get("MLFLOW_TRACKING_USERNAME") or getpass.getuser()
    except KeyError, OSError:  # A container may run under a user id that has no name.
        return "unknown"


def _now() -> int:
    return int(1000 * time.time())


def _insert(database: Path, experiment: str, location: str, runs: Mapping[str, Run]) -> None:
    """`Store._create` for many runs by their ids, in one transaction on MLflow's tables.

    MLflow's client takes three transactions for each run, so thousands of runs would take minutes.
    """
    now = _now()

    def insert(table: str, columns: str, rows: Sequence[tuple[Any, ...]]) -> None:
        marks = ", ".join("?" for _ in columns.split(","))
        connection.executemany(f"INSERT OR REPLACE INTO {table} ({columns}) VALUES ({marks})", rows)

    def insert_run(run_id: str, run: Run, parent: str | None) -> None:
        about = {
            "run_uuid": run_id,
            "name": run.name,
            "experiment_id": int(experiment),
            "artifact_uri": _artifact_uri(location, run_id),
            "user_id": _user(),
            "source_type": "UNKNOWN",
            "lifecycle_stage": "active",
            "status": "RUNNING" if run.model else "FINISHED",  # Its model is still to be logged.
            "start_time": now,
            "end_time": None if run.model else now,
        }
        insert("runs", ", ".join(about), [tuple(about.values())])
        tags = {**run.tags, "mlflow.runName": run.name, "mlflow.user": _user()}
        if parent:
            tags["mlflow.parentRunId"] = parent
        for table, pairs in ("tags", tags), ("params", run.parameters):
            insert(
                table,
                "run_uuid, key, value",
                [(run_id, k, str(v)[:_LONGEST_VALUE]) for k, v in pairs.items()],
            )
        # `latest_metrics` has one row for each name, so each step replaces the one before it.
        for table in "metrics", "latest_metrics":
            rows = [(run_id, *metric, now, False) for metric in run.metrics]
            insert(table, "run_uuid, key, value, step, timestamp, is_nan", rows)
        for child in run.children:
            insert_run(uuid.uuid4().hex, child, run_id)

    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        for run_id, run in runs.items():
            insert_run(run_id, run, None)
