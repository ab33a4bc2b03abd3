"""Eight floats as one value, for compiled loops too short for automatic vectorisation.

Arrays that `load` and `store` touch have a contiguous last axis whose length is a multiple of
`LANES`. Values can be subtracted and multiplied with `-` and `*`.

The NumPy bodies below say what each operation does. They run only under `NUMBA_DISABLE_JIT=1`.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from commonspace.solvers.compilation import JIT_IS_DISABLED
from commonspace.solvers.simd import instructions
from commonspace.solvers.simd.instructions import LANES

Lanes = np.ndarray
"""`LANES` floats. In compiled code they are a vector register and not an array."""

Index = int | tuple[int, int]


def padded(length: int) -> int:
    """The least multiple of `LANES` that holds `length`."""
    return -(-length // LANES) * LANES


def aligned_zeros(*shape: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    buffer = np.zeros(size + LANES)
    start = -buffer.ctypes.data // buffer.itemsize % LANES
    return buffer[start : start + size].reshape(shape)


def as_columns(rows: np.ndarray) -> np.ndarray:
    """`rows` transposed, with zero columns appended up to a multiple of `LANES`."""
    columns = aligned_zeros(rows.shape[1], padded(len(rows)))
    columns[:, : len(rows)] = rows.T
    return columns


def _compiles_to(instruction: Any) -> Callable[[Callable[..., Any]], Any]:
    """Put `instruction` in the decorated function's place, unless nothing is being compiled."""
    return lambda function: function if JIT_IS_DISABLED else instruction


def _window(array: np.ndarray, index: Index) -> np.ndarray:
    row, first = (array[index[0]], index[1]) if isinstance(index, tuple) else (array, index)
    return row[first : first + LANES]


@_compiles_to(instructions.load)
def load(array: np.ndarray, index: Index) -> Lanes:
    """The `LANES` values that start at `array[index]`."""
    return _window(array, index).copy()


@_compiles_to(instructions.store)
def store(array: np.ndarray, index: Index, value: Lanes) -> None:
    """Write `value` from `array[index]` onwards."""
    _window(array, index)[:] = value


@_compiles_to(instructions.registers)
def registers() -> np.ndarray:
    """A row of scratch. Loaded and stored at constant places only, it never reaches memory."""
    return np.empty(instructions.SCRATCH_VECTORS * LANES)


@_compiles_to(instructions.splat)
def splat(value: float) -> Lanes:
    """`value` in every lane."""
    return np.full(LANES, value)


@_compiles_to(instructions.fma)
def fma(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """Multiply and add. Most processors round once here, where NumPy rounds twice."""
    return a * b + c


@_compiles_to(instructions.maximum)
def maximum(a: Lanes, b: Lanes) -> Lanes:
    """The larger value in each lane."""
    return np.where(a > b, a, b)


@_compiles_to(instructions.total)
def total(value: Lanes) -> float:
    """The sum of the lanes."""
    return value.sum()


@_compiles_to(instructions.largest)
def largest(value: Lanes) -> float:
    """The largest of the lanes."""
    return value.max()
