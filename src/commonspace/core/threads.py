"""Keeping BLAS to one thread where more would be slower.

NumPy and SciPy each bring a pool of threads that spin while they wait. Alternating between the
two on small matrices can take ten times as long as using one thread.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import cache
from threading import Lock, current_thread
from typing import Any

import scipy.linalg  # noqa: F401  (The controller sees only the libraries that are loaded.)
from threadpoolctl import ThreadpoolController

_WORTH_THREADS = 3e9
_HELPER = "commonspace-helper"


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


class _SharedLimit:
    """One BLAS thread while anyone is inside. Separate limits that overlap would restore 1."""

    def __init__(self) -> None:
        self._lock, self._users, self._limit, self._count = Lock(), 0, ExitStack(), 1

    def __enter__(self) -> int:
        """Return how many threads the caller may start: BLAS's, or in a helper thread just one."""
        with self._lock:
            if not self._users:
                blas = _pools().select(user_api="blas")
                self._count = min((pool.num_threads for pool in blas.lib_controllers), default=1)
                self._limit.enter_context(blas.limit(limits=1))
            self._users += 1
        return 1 if current_thread().name.startswith(_HELPER) else self._count

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.close()


_single = _SharedLimit()


def one_thread() -> AbstractContextManager[object]:
    """Limit every pool, OpenMP's too, from now on; as a context, until it ends."""
    return _pools().limit(limits=1)


def threads_for(operations: float) -> AbstractContextManager[object]:
    """One thread, unless a single step takes this many multiplications or more."""
    return _single if operations < _WORTH_THREADS else nullcontext()


def side_by_side(function: Callable[..., Any], jobs: Iterable[Any]) -> list[Any]:
    """Return `function` of each job, running as many jobs at once as BLAS has threads.

    BLAS is limited to one thread meanwhile, and a user's limit holds. A lone job runs in the
    caller's thread, and keeps whatever BLAS threads the caller has.
    """
    jobs = list(jobs)
    if len(jobs) < 2:
        return list(map(function, jobs))
    with _single as count:
        if count == 1:
            return list(map(function, jobs))
        with ThreadPoolExecutor(count, _HELPER) as threads:
            return list(threads.map(function, jobs))


def one_ahead(items: Iterator[Any]) -> Iterator[Any]:
    """The items, which are never None. Another thread makes each while the last one is used."""
    with _single as count, ThreadPoolExecutor(1, _HELPER) as thread:
        if count == 1:
            yield from items
            return
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
