"""Keeping BLAS to one thread where more would be slower.

NumPy and SciPy each bring a pool of threads that spin while they wait. Alternating between the
two on small matrices can take ten times as long as using one thread.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (The controller sees only the libraries that are loaded.)
from threadpoolctl import ThreadpoolController

_WORTH_THREADS = 3e9


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    """Set the limit now; as a context, also lift it afterwards."""
    return _pools().limit(limits=1)


def threads_for(operations: float) -> AbstractContextManager[object]:
    """One thread, unless a single step takes this many multiplications or more."""
    return one_thread() if operations < _WORTH_THREADS else nullcontext()


def side_by_side(function: Callable[..., Any], jobs: Iterable[Any]) -> list[Any]:
    """`function` of each job, spending BLAS's threads on whole jobs. Any limit on those holds."""
    count = min((pool.num_threads for pool in _pools().lib_controllers), default=1)
    with one_thread():
        if count == 1:
            return list(map(function, jobs))
        with ThreadPoolExecutor(count) as threads:
            return list(threads.map(function, jobs))
