"""How the solvers are compiled, and where the machine code is kept.

Only this module reaches into Numba's internals, so it is the first to check after an upgrade.
"""

import hashlib
import os
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba.core import caching, cgutils, codegen, config, event
from numba.extending import overload_method
from platformdirs import user_cache_path

JIT_IS_DISABLED = bool(config.DISABLE_JIT)
"""Whether `NUMBA_DISABLE_JIT=1` makes the solvers run as Python, for a debugger to step through."""

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
REGISTERS_HOLD_LANES = "+avx512f" in _FEATURES
"""Whether there are 32 registers of eight floats each. Other processors have a quarter of that."""

# Compiled functions allocate nothing. That lets Numba drop reference counting (`_nrt`), which would
# otherwise cost more than the arithmetic on problems of a few dozen points. No C code calls
# them, so they need no wrapper for that.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# Numba checks only a function's own file, so it would reuse code whose callees have changed.
# Naming the folder after all the sources prevents that.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_CACHE_NAME = "compiled-" + hashlib.sha256(_SOURCES).hexdigest()[:16]


def _usual_folder() -> Path:
    if config.CACHE_DIR:
        return Path(config.CACHE_DIR)
    if not (folder := user_cache_path("commonspace")).is_absolute():  # `~` was not expanded.
        raise FileNotFoundError("This user has no home folder.")
    return folder


def _private_temporary_folder() -> Path:
    """A folder that no other user can write to, since what is loaded from a cache is run."""
    if sys.platform == "win32":  # There, each user has a separate temporary folder.
        return Path(tempfile.gettempdir(), "commonspace-cache")
    folder = Path(tempfile.gettempdir(), f"commonspace-cache-{os.geteuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise PermissionError(f"{folder} is not private.")
    return folder


def _writable_cache() -> Path | None:
    """The folder for the machine code. Without one, each process compiles what it needs."""
    for parent in _usual_folder, _private_temporary_folder:
        with suppress(OSError, RuntimeError):  # platformdirs may raise the latter without a home.
            folder = parent() / _CACHE_NAME
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


_CACHE = _writable_cache()


class _OptionalCache(caching.FunctionCache):
    """A cache only saves time, so a full disk or an unreadable file in it must not stop a fit."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


def compiled(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use and cache it on disk. It must not allocate arrays."""
    return _compile(function, forceinline=False)


def inlined(function: Callable[..., Any]) -> Any:
    """Like `compiled`, but compiled callers take in the body, so that a call costs nothing."""
    return _compile(function, forceinline=True)


def _compile(function: Callable[..., Any], *, forceinline: bool) -> Any:
    dispatcher = numba.njit(forceinline=forceinline, **_OPTIONS)(function)
    if _CACHE is None or JIT_IS_DISABLED:
        return dispatcher
    previous, config.CACHE_DIR = config.CACHE_DIR, str(_CACHE)
    try:
        # If Numba cannot write to its subfolder, it raises this error or picks another folder.
        # That one is not named after the sources, and so could hold stale code.
        with suppress(RuntimeError):
            cache = _OptionalCache(function)
            if Path(cache.cache_path).is_relative_to(_CACHE):
                dispatcher._cache = cache
    finally:
        config.CACHE_DIR = previous
    return dispatcher


def compiled_method(method: Callable[..., Any]) -> Callable[..., Any]:
    """Let compiled code call this method of a `NamedTuple`. Python calls it as it is written."""
    options = {**_OPTIONS, "forceinline": True}

    @overload_method(numba.types.NamedTuple, method.__name__, jit_options=options, strict=False)
    @wraps(method)  # Numba matches a call's arguments to this signature.
    def implement(owner: Any, *_: Any) -> Any:
        is_own = getattr(owner.instance_class, method.__name__, None) is method
        return method if is_own else None

    return method


def element_pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    """Within an intrinsic, the address of `array[index]`."""
    fields = context.make_array(array_type)(context, builder, array)
    indices = cgutils.unpack_tuple(builder, index) if array_type.ndim > 1 else [index]
    return cgutils.get_item_pointer(context, builder, array_type, fields, indices)


def stack_array(context: Any, builder: Any, array_type: Any, vector: Any, count: int) -> Any:
    """Within an intrinsic, an array of floats on the stack that holds `count` LLVM vectors."""
    memory = cgutils.alloca_once(builder, ir.ArrayType(vector, count))
    length, step = (context.get_constant(numba.intp, n) for n in (count * vector.count, 8))
    array = context.make_array(array_type)(context, builder)
    data = builder.bitcast(memory, array.data.type)
    context.populate_array(
        array, data=data, shape=[length], strides=[step], itemsize=step, meminfo=None
    )
    return array._getvalue()


def llvm_function(builder: Any, function_type: Any, name: str) -> Any:
    """Within an intrinsic, the LLVM function called `name`."""
    return cgutils.get_or_insert_function(builder.module, function_type, name)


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
