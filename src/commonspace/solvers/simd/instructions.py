"""The LLVM vector instructions that the operations of `lanes` compile to.

LLVM lowers them to whatever vector registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from commonspace.solvers.compilation import element_pointer, llvm_function, stack_array

LANES = 8
SCRATCH_VECTORS = 10
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_lanes = _Lanes()


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointer = element_pointer(context, builder, signature.args[0], args[0], args[1])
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
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8, typ=_VECTOR)

    return _lanes(array, types.unliteral(index)), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return types.void(array, types.unliteral(index), value), generate


@intrinsic
def registers(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return stack_array(context, builder, signature.return_type, _VECTOR, SCRATCH_VECTORS)

    return types.float64[::1](), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), args[0], ir.IntType(32)(0))
        return _shuffle(builder, first, [0] * LANES)

    return _lanes(types.float64), generate


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        name = f"llvm.fmuladd.v{LANES}f64"
        return builder.call(llvm_function(builder, kind, name), args)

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


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b))

    @overload(symbol, strict=False)
    def implement(a: Any, b: Any) -> Any:
        return (lambda a, b: apply(a, b)) if a == b == _lanes else None


maximum = _lanewise(_larger)
total = _across(_add)
largest = _across(_larger)
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
