"""Running independent jobs on every core, or on a cluster."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from threading import Event
from typing import Any, Self

from joblib import Parallel, delayed, parallel_config

from commonspace.core.errors import InputError
from commonspace.core.threads import one_thread
from commonspace.experiments.cluster import connect
from commonspace.experiments.lifeline import follow_parent
from commonspace.experiments.pieces import code_fingerprint
from commonspace.experiments.progress import Progress, Silent
from commonspace.experiments.task import timed

_LEAST_QUEUED = 256
_FEW_JOBS = 256
_WORTH_PROCESSES = 4.0  # seconds of work; a process takes about two to import and load the code
_WORTH_THREADS = 16.0  # seconds; threads start at once, but beyond this processes catch up
_started = Event()  # Joblib keeps its processes, so later jobs get them for nothing.


def _job(
    number: int, function: Callable[..., Any], arguments: tuple[Any, ...], code: str | None
) -> tuple[int, Any]:
    if code and code != code_fingerprint():
        raise InputError(
            "A worker has other versions of commonspace, NumPy, SciPy, scikit-learn or Numba. "
            "Install the same ones everywhere, or the results would depend on the worker."
        )
    # The number of BLAS threads changes rounding, and rounding decides the chaotic fits. The
    # limit stays, because another job may be running in another thread.
    one_thread()
    return number, function(*arguments)


@dataclass(frozen=True)
class Workers:
    """`count` processes, or with -1 one for each core; or the workers of a Dask `cluster`."""

    count: int = -1
    cluster: str | None = None
    progress: Progress = field(default_factory=Silent)

    def __post_init__(self) -> None:
        if not isinstance(self.count, int) or not self.count:
            raise InputError(f"workers must be a number of processes, or -1; got {self.count!r}.")

    @classmethod
    def of(cls, config: Mapping[str, Any], progress: Progress) -> Self:
        return cls(config["workers"], config["cluster"], progress)

    def _results(self, calls: Iterator[Any], total: int, in_threads: bool) -> Iterator[Any]:
        """By default, jobs run here for as long as that looks quicker than starting processes."""
        done, spent = 0, 0.0

        def is_within(seconds: float) -> bool:
            return spent * (total - done) <= seconds * done

        if self.count == -1 and not (self.cluster or total > _FEW_JOBS or _started.is_set()):
            while done < total and is_within(_WORTH_PROCESSES):
                function, arguments, _ = next(calls)
                result, milliseconds = timed(partial(function, *arguments))
                done, spent = done + 1, spent + milliseconds / 1000
                yield result
                if in_threads and is_within(_WORTH_THREADS):
                    yield from Parallel(-1, "threading", return_as="generator_unordered")(calls)
                    return
        if done < total:
            _started.set()
            with self._parallel() as parallel:
                yield from parallel(calls)

    @contextmanager
    def _parallel(self) -> Iterator[Parallel]:
        if not self.cluster:
            tie = {"initializer": follow_parent, "initargs": (os.getpid(),)}
            yield Parallel(self.count, return_as="generator_unordered", max_nbytes=None, **tie)
            return
        client = connect(self.cluster, self.count)
        if not client.nthreads():
            self.progress.say(f"Waiting for a worker to join {self.cluster}.")
            client.wait_for_workers(1)
        with parallel_config(backend="dask", client=client):
            # Workers may join later, so more is queued than those present could take.
            queued = max(_LEAST_QUEUED, 4 * sum(client.nthreads().values()))
            yield Parallel(-1, return_as="generator_unordered", batch_size=1, pre_dispatch=queued)

    def each(
        self,
        function: Callable[..., Any],
        jobs: Iterable[tuple[Any, ...]],
        total: int,
        title: str,
        *,
        in_threads: bool = False,
    ) -> Iterator[tuple[int, Any]]:
        """Call `function` on each job's arguments; yield its number and result as it ends.

        `in_threads` promises that jobs can share a process, and mostly leave its interpreter free.
        """
        if not total:
            return
        code = code_fingerprint() if self.cluster else None
        calls = (delayed(_job)(number, function, job, code) for number, job in enumerate(jobs))
        with one_thread():
            yield from self.progress.track(self._results(calls, total, in_threads), total, title)
