"""Eight floats as one value, for compiled loops too short for automatic vectorisation.

LLVM lowers these to whatever vector registers the processor has. Arrays that `load` and `store`
touch have a contiguous last axis whose length is a multiple of `LANES`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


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


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_lanes = _Lanes()


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    index = cgutils.unpack_tuple(builder, args[1]) if kind.ndim > 1 else [args[1]]
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(pointer, _VECTOR.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), LANES), order)
    return builder.shuffle_vector(vector, vector, mask)


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The `LANES` values that start at `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8, typ=_VECTOR)

    return _lanes(array, types.unliteral(index)), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write `value` from `array[index]` onwards."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=8)
        return context.get_dummy_value()

    return types.void(array, types.unliteral(index), value), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """`value` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), args[0], ir.IntType(32)(0))
        return _shuffle(builder, first, [0] * LANES)

    return _lanes(types.float64), generate


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        name = f"llvm.fmuladd.v{LANES}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return _lanes(a, b, c), generate


def _lanewise(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanes(a, b), lambda context, builder, signature, args: combine(builder, *args)

    return apply


def _across(combine: Callable[..., Any]) -> Any:
    @intrinsic
    def reduce(_: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = args[0]
            for stride in (4, 2, 1):
                swapped = _shuffle(builder, vector, [lane ^ stride for lane in range(LANES)])
                vector = combine(builder, vector, swapped)
            return builder.extract_element(vector, ir.IntType(32)(0))

        return types.float64(value), generate

    return reduce


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b))

    @overload(symbol, strict=False)
    def implement(a: Any, b: Any) -> Any:
        return (lambda a, b: apply(a, b)) if a == b == _lanes else None


maximum = _lanewise(_larger)
total = _across(_add)
largest = _across(_larger)
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
