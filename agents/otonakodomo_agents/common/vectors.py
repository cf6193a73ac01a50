"""Short float32 vectors as values, which stay in the processor's registers.

Numba unrolls a loop over 16 or 32 floats and then runs it one float at a time, and it writes a
running sum back to memory at every step. These few operations are several times as fast. The
order of their sums is fixed. A number given for a vector stands for that many copies of it.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import binding, ir
from numba import float32, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from otonakodomo_env.engine import Array

Vector: TypeAlias = Any


def aligned_zeros(size: int) -> Array:
    """Bytes that start on a cache line."""
    raw = np.zeros(size + 64, np.uint8)
    return raw[-raw.__array_interface__["data"][0] % 64 :][:size]


def aligned(array: Array) -> Array:
    copy = aligned_zeros(array.nbytes).view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


class VectorType(types.Type):
    def __init__(self, length: int) -> None:
        self.length = length
        super().__init__(f"Vector({length})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.FloatType(), kind.length))


def _operation(definition: Callable[..., Any]) -> Callable[..., Any]:
    """It is given a typing context and its arguments' types, and returns the code to emit."""
    return intrinsic(prefer_literal=True)(definition)


def _lanes(indices: Any) -> Any:
    return ir.Constant(ir.VectorType(ir.IntType(32), len(indices)), list(indices))


def _address(context: Any, builder: Any, kind: Any, array: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(data, vector.as_pointer())


def _as_vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    shape, vectors = context.get_value_type(signature.return_type), []
    for kind, value in zip(signature.args, arguments, strict=True):
        if kind != signature.return_type:
            number = context.cast(builder, value, kind, float32)
            first = builder.insert_element(shape(None), number, ir.IntType(32)(0))
            value = builder.shuffle_vector(first, first, _lanes([0] * shape.count))
        vectors.append(value)
    return vectors


@_operation
def load(typing: Any, array: Any, length: Any) -> Any:
    """The first floats of a contiguous array. `length` is a constant power of two."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, array, arguments[0], shape), align=4)

    return VectorType(length.literal_value)(array, length), generate


@_operation
def load_at(typing: Any, array: Any, start: Any) -> Any:
    """Eight floats from an index on, without the checks that a slice would make."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.gep(
            _address(context, builder, array, arguments[0], ir.FloatType()), arguments[1:]
        )
        shape = context.get_value_type(signature.return_type)
        return builder.load(builder.bitcast(first, shape.as_pointer()), align=4)

    return VectorType(8)(array, types.int64), generate


@_operation
def store(typing: Any, array: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, arguments[0], arguments[1].type)
        builder.store(arguments[1], address, align=4)

    return types.none(array, vector), generate


@_operation
def add(typing: Any, vector: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*_as_vectors(context, builder, signature, arguments))

    return vector(vector, other), generate


@_operation
def times(typing: Any, vector: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fmul(*_as_vectors(context, builder, signature, arguments))

    return vector(vector, other), generate


def _call(builder: Any, name: str, vectors: Any) -> Any:
    shape = vectors[0].type
    kind, name = ir.FunctionType(shape, [shape] * 3), f"llvm.{name}.v{shape.count}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), vectors)


@_operation
def add_product(typing: Any, vector: Any, left: Any, right: Any) -> Any:
    """`vector + left * right`, in one instruction where there is one."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start, *factors = _as_vectors(context, builder, signature, arguments)
        return _call(builder, "fmuladd", [*factors, start])

    return vector(vector, left, right), generate


_FUSED = """declare float @llvm.fma.f32(float, float, float)
define float @probe(float %x) {
  %y = call float @llvm.fma.f32(float %x, float %x, float %x)
  ret float %y
}"""


@_operation
def add_product_exactly(typing: Any, vector: Any, left: Any, right: Any) -> Any:
    """As `add_product`, but rounded once on every processor.

    Where that would be a slow call of `fmaf`, it is worked out in float64, which is the same
    unless the result lies just halfway between two float32.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors, shape = [*arguments[1:], arguments[0]], arguments[0].type
        if "fmaf" not in context.codegen()._tm.emit_assembly(binding.parse_assembly(_FUSED)):
            return _call(builder, "fma", vectors)
        wide, long, short = (
            ir.VectorType(kind, shape.count)
            for kind in (ir.DoubleType(), ir.IntType(64), ir.IntType(32))
        )
        one, two, start = (builder.fpext(each, wide) for each in vectors)
        summed = builder.fadd(builder.fmul(one, two), start)
        result = cgutils.alloca_once_value(builder, builder.fptrunc(summed, shape))
        lost = builder.shl(builder.trunc(builder.bitcast(summed, long), short), short(3))
        halfway = builder.icmp_unsigned("==", lost, short(1 << 31))
        halfway = builder.bitcast(halfway, ir.IntType(shape.count))
        with builder.if_then(cgutils.is_true(builder, halfway), likely=False):
            builder.store(_call(builder, "fma", vectors), result)
        return builder.load(result)

    return vector(vector, vector, vector), generate


@_operation
def where_positive(typing: Any, gate: Any, values: Any) -> Any:
    """`values` where `gate` is above 0, and else 0. With one vector for both, it is a ReLU."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tested, kept = _as_vectors(context, builder, signature, arguments)
        zero = tested.type(None)
        return builder.select(builder.fcmp_ordered(">", tested, zero), kept, zero)

    return gate(gate, values), generate


@_operation
def total(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rest = arguments[0]
        while rest.type.count > 1:
            half = rest.type.count // 2
            low = builder.shuffle_vector(rest, rest, _lanes(range(half)))
            high = builder.shuffle_vector(rest, rest, _lanes(range(half, 2 * half)))
            rest = builder.fadd(low, high)
        return builder.extract_element(rest, ir.IntType(32)(0))

    return float32(vector), generate
