"""Sixteen float32 numbers as one value in numba's code, which LLVM keeps in the processor's vector registers.

numba vectorises only innermost loops, and through memory. A matrix product needs its sums to stay in registers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
FLOATS, INTEGERS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(ir.IntType(32), WIDTH)


class LanesType(types.Type):
    pass


Lanes = LanesType("Lanes")
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


def _of_lanes(emit: Callable[..., Any]) -> Any:
    """A function of two values for compiled code, in which a plain number stands for itself in every lane."""

    def typed(_: Any, first: Any, second: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            return emit(builder, *(_spread(context, builder, value, kind) for value, kind in pairs))

        return Lanes(first, second), generate

    return intrinsic(typed)


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == Lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    single = builder.insert_element(FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, INTEGERS(None))


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    # "contract" lets a product and a sum become one fused instruction.
    function = _of_lanes(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    overload(symbol)(lambda a, b: (lambda a, b: function(a, b)) if Lanes in (a, b) else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@_of_lanes
def larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), b, a)


@_of_lanes
def where_negative(builder: Any, tested: Any, value: Any) -> Any:
    """`value` in the lanes where `tested` is below zero, and zero in the others."""
    return builder.select(builder.fcmp_ordered("<", tested, FLOATS(None)), value, FLOATS(None))


@_of_lanes
def times_two_to(builder: Any, value: Any, exponent: Any) -> Any:
    """`exponent` holds whole numbers from -127, which gives zero, to 127."""
    biased = builder.add(builder.fptosi(exponent, INTEGERS), INTEGERS([127] * WIDTH))
    return builder.fmul(value, builder.bitcast(builder.shl(biased, INTEGERS([23] * WIDTH)), FLOATS))


def _hadamard(_: Any, value: Any) -> Any:
    """The product with the Hadamard matrix of this width."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = values[0]
        for distance in (1, 2, 4, 8):
            partners = builder.shuffle_vector(lanes, lanes, INTEGERS([lane ^ distance for lane in range(WIDTH)]))
            signs = FLOATS([-1.0 if lane & distance else 1.0 for lane in range(WIDTH)])
            lanes = builder.fadd(partners, builder.fmul(lanes, signs))
        return lanes

    return Lanes(Lanes), generate


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(builder.bitcast(data, FLOATS.as_pointer()), [values[1]])


def _load(_: Any, array: Any, row: Any) -> Any:
    """A row of a contiguous float32 array that is `WIDTH` wide."""
    return Lanes(array, types.intp), lambda *call: call[1].load(_address(*call), align=4)


def _store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.none(array, types.intp, Lanes), generate


def _prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Begin to bring the cache line at this many bytes into the array from memory."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = builder.bitcast(context.make_array(array)(context, builder, values[0]).data, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        reading, second_level, of_data = map(cgutils.int32_t, (0, 2, 1))
        builder.call(function, [builder.gep(data, [values[1]]), reading, second_level, of_data])

    return types.none(array, types.intp), generate


hadamard: Any = intrinsic(_hadamard)
prefetch: Any = intrinsic(_prefetch)
load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
