"""Short float32 vectors as values, which stay in the processor's registers.

Numba unrolls a loop over 16 or 32 floats and then runs it one float at a time, and it writes a
running sum back to memory at every step. These few operations are several times as fast. The
order of their sums is fixed. A number given for a vector stands for that many copies of it.

To read the networks you need only the operations' docstrings. Each is a Numba intrinsic: it is
called with its arguments' types, and returns its signature and a function that emits LLVM code.
"""

from __future__ import annotations  # so that the cache need not read the types of `emit`

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from llvmlite import binding, ir
from numba import float32, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, models, register_model

from otonakodomo_env.engine import Array, compiled

#: What compiled code holds; its Numba type is a `VectorType`.
Vector: TypeAlias = Any

_Values: TypeAlias = Sequence[ir.Value]
_Emit: TypeAlias = Callable[[BaseContext, ir.IRBuilder, Signature, _Values], ir.Value | None]
_Definition: TypeAlias = tuple[Signature, _Emit]

CACHE_LINE = 64  # bytes


def aligned_zeros(size: int) -> Array:
    """Bytes that start on a cache line, so that no vector lies across two."""
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.__array_interface__["data"][0] % CACHE_LINE
    return raw[start : start + size]


def aligned(array: Array) -> Array:
    """A copy that starts on a cache line."""
    copy = aligned_zeros(array.nbytes).view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


class VectorType(types.Type):
    def __init__(self, length: int) -> None:
        self.length = length
        super().__init__(f"Vector({length})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: object, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.FloatType(), kind.length))


def _operation(definition: Callable[..., _Definition]) -> Callable[..., Any]:
    """A constant argument, such as a length, is known to the definition by its value."""
    return intrinsic(prefer_literal=True)(definition)


def _lanes(indices: Sequence[int]) -> ir.Constant:
    return ir.Constant(ir.VectorType(ir.IntType(32), len(indices)), list(indices))


def _start_of(
    context: BaseContext, builder: ir.IRBuilder, kind: types.Array, array: ir.Value
) -> ir.Value:
    return context.make_array(kind)(context, builder, array).data


def _load(builder: ir.IRBuilder, address: ir.Value, shape: ir.VectorType) -> ir.Value:
    return builder.load(builder.bitcast(address, shape.as_pointer()), align=4)


def _call(builder: ir.IRBuilder, name: str, *vectors: ir.Value) -> ir.Value:
    """One of LLVM's own functions, of some vectors of one length."""
    shape = vectors[0].type
    kind = ir.FunctionType(shape, [shape] * len(vectors))
    function = cgutils.get_or_insert_function(
        builder.module, kind, f"llvm.{name}.v{shape.count}f32"
    )
    return builder.call(function, vectors)


def _lane_by_lane(signature: Signature, combine: Callable[..., ir.Value]) -> _Definition:
    """An operation whose code is `combine(builder, *vectors)`, with numbers made into vectors."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: _Values
    ) -> ir.Value:
        shape = context.get_value_type(signature.return_type)
        vectors = []
        for kind, value in zip(signature.args, values, strict=True):
            if kind != signature.return_type:
                number = context.cast(builder, value, kind, float32)
                first = builder.insert_element(shape(None), number, ir.IntType(32)(0))
                value = builder.shuffle_vector(first, first, _lanes([0] * shape.count))
            vectors.append(value)
        return combine(builder, *vectors)

    return signature, emit


# Loading and storing


@_operation
def load(typing: Context, array: types.Array, length: types.IntegerLiteral) -> _Definition:
    """The first floats of a contiguous array. `length` is a constant power of two."""
    vector = VectorType(length.literal_value)

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: _Values
    ) -> ir.Value:
        address = _start_of(context, builder, array, values[0])
        return _load(builder, address, context.get_value_type(vector))

    return vector(array, length), emit


@_operation
def load_at(typing: Context, array: types.Array, start: types.Integer) -> _Definition:
    """Eight floats from an index on, without the checks that a slice would make."""
    vector = VectorType(8)

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: _Values
    ) -> ir.Value:
        address = builder.gep(_start_of(context, builder, array, values[0]), [values[1]])
        return _load(builder, address, context.get_value_type(vector))

    return vector(array, types.int64), emit


@_operation
def store(typing: Context, array: types.Array, vector: VectorType) -> _Definition:
    """Write a vector at the start of a contiguous array."""

    def emit(context: BaseContext, builder: ir.IRBuilder, _: Signature, values: _Values) -> None:
        address = _start_of(context, builder, array, values[0])
        floats = values[1]
        builder.store(floats, builder.bitcast(address, floats.type.as_pointer()), align=4)

    return types.none(array, vector), emit


# Arithmetic


@_operation
def add(typing: Context, vector: VectorType, other: types.Type) -> _Definition:
    """`vector + other`."""
    return _lane_by_lane(vector(vector, other), lambda builder, a, b: builder.fadd(a, b))


@_operation
def times(typing: Context, vector: VectorType, other: types.Type) -> _Definition:
    """`vector * other`."""
    return _lane_by_lane(vector(vector, other), lambda builder, a, b: builder.fmul(a, b))


@_operation
def add_product(
    typing: Context, vector: VectorType, left: types.Type, right: types.Type
) -> _Definition:
    """`vector + left * right`, in one instruction where there is one."""

    def combine(builder: ir.IRBuilder, start: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
        return _call(builder, "fmuladd", a, b, start)

    return _lane_by_lane(vector(vector, left, right), combine)


_FUSED = """declare float @llvm.fma.f32(float, float, float)
define float @probe(float %x) {
  %y = call float @llvm.fma.f32(float %x, float %x, float %x)
  ret float %y
}"""


def _can_fuse(context: Any) -> bool:
    """Whether the processor has an instruction for `fma`, which otherwise becomes a slow call."""
    return "fmaf" not in context.codegen()._tm.emit_assembly(binding.parse_assembly(_FUSED))


def _fuse_in_float64(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, start: ir.Value) -> ir.Value:
    """That equals `fma` unless a sum lies just halfway between two float32, when it is called."""
    lanes = start.type.count
    doubles = ir.VectorType(ir.DoubleType(), lanes)
    longs = ir.VectorType(ir.IntType(64), lanes)
    words = ir.VectorType(ir.IntType(32), lanes)
    product = builder.fmul(builder.fpext(a, doubles), builder.fpext(b, doubles))
    summed = builder.fadd(product, builder.fpext(start, doubles))
    result = cgutils.alloca_once_value(builder, builder.fptrunc(summed, start.type))
    low_bits = builder.trunc(builder.bitcast(summed, longs), words)
    lost_bits = builder.shl(low_bits, words(3))  # the 29 that a float32 has no room for
    halfway = builder.icmp_unsigned("==", lost_bits, words(1 << 31))
    any_halfway = cgutils.is_true(builder, builder.bitcast(halfway, ir.IntType(lanes)))
    with builder.if_then(any_halfway, likely=False):
        builder.store(_call(builder, "fma", a, b, start), result)
    return builder.load(result)


@_operation
def add_product_exactly(
    typing: Context, vector: VectorType, left: VectorType, right: VectorType
) -> _Definition:
    """As `add_product`, but rounded once on every processor."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: _Values
    ) -> ir.Value:
        start, a, b = values
        if _can_fuse(context):
            return _call(builder, "fma", a, b, start)
        return _fuse_in_float64(builder, a, b, start)

    return vector(vector, vector, vector), emit


@_operation
def where_positive(typing: Context, gate: VectorType, kept: types.Type) -> _Definition:
    """`kept` where `gate` is above 0, and else 0: how a gradient passes back through a ReLU."""

    def combine(builder: ir.IRBuilder, tested: ir.Value, passed: ir.Value) -> ir.Value:
        zero = tested.type(None)
        return builder.select(builder.fcmp_ordered(">", tested, zero), passed, zero)

    return _lane_by_lane(gate(gate, kept), combine)


@compiled(inline=True)
def relu(vector: Vector) -> Vector:
    return where_positive(vector, vector)


@_operation
def total(typing: Context, vector: VectorType) -> _Definition:
    """The sum of a vector's floats, by adding its halves again and again."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: _Values
    ) -> ir.Value:
        rest = values[0]
        while rest.type.count > 1:
            half = rest.type.count // 2
            low = builder.shuffle_vector(rest, rest, _lanes(range(half)))
            high = builder.shuffle_vector(rest, rest, _lanes(range(half, 2 * half)))
            rest = builder.fadd(low, high)
        return builder.extract_element(rest, ir.IntType(32)(0))

    return float32(vector), emit
