"""How the solvers are compiled, and where the machine code is kept.

Only this module reaches into Numba's internals, so it is the first to check after an upgrade.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, codegen, config, event
from numba.extending import overload_method
from platformdirs import user_cache_path

JIT_IS_DISABLED = bool(config.DISABLE_JIT)
"""Whether `NUMBA_DISABLE_JIT=1` makes the solvers run as Python, for a debugger to step through."""

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
REGISTERS_HOLD_LANES = "+avx512f" in _FEATURES
"""Whether there are 32 registers of eight floats each. Other processors have a quarter of that."""

# Compiled functions allocate nothing. That lets Numba drop reference counting (`_nrt`), which would
# otherwise cost more than the arithmetic on problems of a few dozen points.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}

# Numba checks only a function's own file, so it would reuse code whose callees have changed.
# Naming the folder after all the sources prevents that.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
_CACHE = Path(config.CACHE_DIR or user_cache_path("commonspace")) / (
    "compiled-" + hashlib.sha256(_SOURCES).hexdigest()[:16]
)


def compiled(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use and cache it on disk. It must not allocate arrays."""
    return _compile(function, forceinline=False)


def inlined(function: Callable[..., Any]) -> Any:
    """Like `compiled`, but compiled callers take in the body, so that a call costs nothing."""
    return _compile(function, forceinline=True)


def _compile(function: Callable[..., Any], *, forceinline: bool) -> Any:
    previous, config.CACHE_DIR = config.CACHE_DIR, str(_CACHE)
    try:
        return numba.njit(cache=True, forceinline=forceinline, **_OPTIONS)(function)
    finally:
        config.CACHE_DIR = previous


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
