"""How the solvers are compiled, and where the machine code is kept."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numba
from numba.core import config, event
from platformdirs import user_cache_path

# Numba checks only a function's own file, so it would reuse code whose callees have changed.
# Naming the folder after all the sources prevents that.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_CACHE = Path(config.CACHE_DIR or user_cache_path("commonspace")) / (
    "compiled-" + hashlib.sha256(_SOURCES).hexdigest()[:16]
)


def compiled(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use and cache it on disk.

    Compiled functions allocate nothing. That lets Numba drop reference counting, which would
    otherwise cost more than the arithmetic on problems of a few dozen points.
    """
    previous, config.CACHE_DIR = config.CACHE_DIR, str(_CACHE)
    try:
        return numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function)
    finally:
        config.CACHE_DIR = previous


class _FirstCompilation(event.Listener):
    def __init__(self, announce: Callable[[], None]) -> None:
        self._pending = [announce]

    def on_start(self, _: event.Event) -> None:
        if self._pending:
            self._pending.pop()()

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def on_compilation(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once if the block has to compile, instead of loading cached code."""
    with event.install_listener("numba:compile", _FirstCompilation(announce)):
        yield
