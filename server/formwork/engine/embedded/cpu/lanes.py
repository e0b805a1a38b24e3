"""Several float32 numbers as one value in numba's code, which LLVM keeps in the processor's vector registers.

numba vectorises only innermost loops, and through memory. A matrix product needs its sums to stay in registers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16  # of the widest register


class Lanes(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Lanes({width})")
        self.width = width


def _floats(width: int) -> Any:
    return ir.VectorType(ir.FloatType(), width)


def _integers(numbers: list[int]) -> Any:
    return ir.VectorType(cgutils.int32_t, len(numbers))(numbers)


register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _floats(kind.width)))


def _of_lanes(emit: Callable[..., Any]) -> Any:
    """A function of two values for compiled code. One may be a plain number, which stands for itself in every lane."""

    def typed(_: Any, first: Any, second: Any) -> Any:
        lanes = first if isinstance(first, Lanes) else second

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            return emit(builder, *(_spread(context, builder, value, kind, lanes.width) for value, kind in pairs))

        return lanes(first, second), generate

    return intrinsic(typed)


def _spread(context: Any, builder: Any, value: Any, kind: Any, width: int) -> Any:
    if isinstance(kind, Lanes):
        return value
    number = context.cast(builder, value, kind, types.float32)
    single = builder.insert_element(_floats(width)(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(single, single, _integers([0] * width))


def _define(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    # "contract" lets a product and a sum become one fused instruction.
    function = _of_lanes(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    overload(symbol)(lambda a, b: (lambda a, b: function(a, b)) if Lanes in (type(a), type(b)) else None)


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
    return builder.select(builder.fcmp_ordered("<", tested, value.type(None)), value, value.type(None))


@_of_lanes
def times_two_to(builder: Any, value: Any, exponent: Any) -> Any:
    """`exponent` holds whole numbers from -127, which gives zero, to 127."""
    bias, mantissa_bits = (_integers([number] * value.type.count) for number in (127, 23))
    bits = builder.shl(builder.add(builder.fptosi(exponent, bias.type), bias), mantissa_bits)
    return builder.fmul(value, builder.bitcast(bits, value.type))


def _zeros(_: Any, width: Any) -> Any:
    """`width` is a constant."""
    return Lanes(width.literal_value)(width), lambda *_: _floats(width.literal_value)(None)


def _width_of(_: Any, lanes: Any) -> Any:
    return types.intp(lanes), lambda *_: cgutils.intp_t(lanes.width)


def _hadamard(_: Any, lanes: Any) -> Any:
    """The product with the Hadamard matrix of this width."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        [value], every = values, range(lanes.width)
        for distance in (1 << bit for bit in range(lanes.width.bit_length() - 1)):
            partners = builder.shuffle_vector(value, value, _integers([lane ^ distance for lane in every]))
            signs = value.type([-1.0 if lane & distance else 1.0 for lane in every])
            value = builder.fadd(partners, builder.fmul(value, signs))
        return value

    return lanes(lanes), generate


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(builder.bitcast(data, values[2].type.as_pointer()), [values[1]])


def _load(_: Any, array: Any, row: Any, like: Any) -> Any:
    """A row of a contiguous float32 array whose rows are as wide as `like`."""
    return like(array, types.intp, like), lambda *call: call[1].load(_address(*call), align=4)


def _store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.none(array, types.intp, lanes), generate


def _prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Begin to bring the cache line at this many bytes into the array from memory."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = builder.bitcast(context.make_array(array)(context, builder, values[0]).data, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        reading, second_level, of_data = map(cgutils.int32_t, (0, 2, 1))
        builder.call(function, [builder.gep(data, [values[1]]), reading, second_level, of_data])

    return types.none(array, types.intp), generate


zeros: Any = intrinsic(prefer_literal=True)(_zeros)
width_of: Any = intrinsic(_width_of)
hadamard: Any = intrinsic(_hadamard)
load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
prefetch: Any = intrinsic(_prefetch)
