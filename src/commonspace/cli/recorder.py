"""MLflow in a process of its own, which loads it while this one searches."""

import multiprocessing
import os
import signal
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache

from commonspace.cli.mlflow_store import Recorded, Run, Store, imported_mlflow
from commonspace.core.errors import InputError
from commonspace.experiments.lifeline import follow_parent


@cache
def start() -> ProcessPoolExecutor:
    """Begin to import MLflow. The jobs of a sweep share the process."""
    context = multiprocessing.get_context("spawn")
    process = ProcessPoolExecutor(1, context, follow_parent, (os.getpid(),))
    # The process inherits this, so that Ctrl-C passes it by from its very start.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        process.submit(_import)
    finally:
        signal.signal(signal.SIGINT, handler)
    return process


def prepare(uri: str) -> None:
    """Begin to open the store, since making a new one's tables takes seconds."""
    start().submit(_open, uri)


def record(uri: str, data_set: str, runs: Sequence[Run]) -> Recorded:
    return start().submit(_record, uri, data_set, runs).result()


_store = cache(Store)


def _import() -> None:
    imported_mlflow()


def _open(uri: str) -> None:
    # `record` will say why. To send MLflow's own error back would import it beside the search.
    with suppress(Exception):
        _store(uri)


def _record(uri: str, data_set: str, runs: Sequence[Run]) -> Recorded:
    try:
        return _store(uri).record(data_set, runs)
    except Exception as error:  # Each kind of store has errors of its own.
        raise InputError(f"MLflow could not record the run: {error}") from None
