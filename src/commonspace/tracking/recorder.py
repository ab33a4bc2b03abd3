"""Logging to MLflow from a child process, which imports it while the parent runs the search."""

import multiprocessing
import os
import signal
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache

from commonspace.core.errors import InputError
from commonspace.experiments.lifeline import follow_parent
from commonspace.tracking.store import Recorded, Run, Store, imported_mlflow


@cache
def start() -> ProcessPoolExecutor:
    """Begin to import MLflow. The jobs of a sweep share the process."""
    context = multiprocessing.get_context("spawn")
    process = ProcessPoolExecutor(1, context, follow_parent, (os.getpid(),))
    # The child inherits this handler, so it ignores Ctrl-C even while it is starting.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        process.submit(_import)
    finally:
        signal.signal(signal.SIGINT, handler)
    return process


def prepare(uri: str) -> None:
    """Begin to open the store, because creating the tables of a new one takes seconds."""
    start().submit(_open, uri)


def record(uri: str, data_set: str, runs: Sequence[Run]) -> Recorded:
    return start().submit(_record, uri, data_set, runs).result()


_store = cache(Store)


def _import() -> None:
    imported_mlflow()


def _open(uri: str) -> None:
    # `record` reports any failure later. Sending MLflow's exception to the parent now would make
    # the parent import MLflow during the search.
    with suppress(Exception):
        _store(uri)


def _record(uri: str, data_set: str, runs: Sequence[Run]) -> Recorded:
    try:
        return _store(uri).record(data_set, runs)
    except Exception as error:  # Each kind of store raises different exceptions.
        raise InputError(f"MLflow could not record the run: {error}") from None
