"""Sums of table rows, with gradients: compiled for float32 on the CPU, and else in plain torch.

torch's own sparse operations are several times slower on a CPU, above all in the backward pass.
`_pool_in_torch` says most plainly what the compiled pooling does. A name such as `d_table` is the
gradient of the loss by that value.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic
from torch import Tensor
from torch.autograd.function import once_differentiable

from ..engine import Array, compiled, kernel
from .features import OPTION_SLOTS, Entry

LANES = 32  # floats that are added at once; the width of the options' table
LIMIT = 60.0  # how far an option may score below the best, so that its weight fits a float32
NEGLIGIBLE = 1e-3  # of the mean: an option with a smaller gradient is left out of the backward pass
TINY = 1e-36  # what an id with no option pools, so that its logit is finite
ZERO = np.float32(0)


#: What autograd hands from a forward pass to its backward pass. It takes any attribute.
Saved: TypeAlias = Any

_intrinsic: Callable[..., Callable[..., None]] = intrinsic


@_intrinsic
def add_lanes(
    typing: Context, a: types.Array, i: types.Integer, b: types.Array, j: types.Integer
) -> tuple[Signature, Callable[..., None]]:
    """Add the `j`-th LANES floats of array `b` to the `i`-th of `a`, as one vector."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: "Sequence[ir.Value]"
    ) -> None:
        def address(array_type: types.Array, index_type: types.Integer, place: int) -> ir.Value:
            data = context.make_array(array_type)(context, builder, values[place]).data
            vectors = builder.bitcast(data, ir.VectorType(ir.FloatType(), LANES).as_pointer())
            index = context.cast(builder, values[place + 1], index_type, types.int64)
            return builder.gep(vectors, [index])

        target = address(a, i, 0)
        source = address(b, j, 2)
        total = builder.fadd(builder.load(target, align=4), builder.load(source, align=4))
        builder.store(total, target, align=4)

    return types.none(a, i, b, j), emit


def _is_compiled(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype == torch.float32


def _array(tensor: Tensor) -> Array:
    return tensor.detach().contiguous().numpy()


# Bags of rows


@kernel
def _add_rows(table: Array, rows: Array, sums: Array, backward: bool) -> None:
    """Add each bag's rows to its sum or, `backward`, its sum to its rows."""
    parts = table.shape[1] // LANES
    for bag in range(len(rows)):
        for slot in range(rows.shape[1]):
            row = rows[bag, slot]
            if row < 0:
                break
            for part in range(parts):
                if backward:
                    add_lanes(table, row * parts + part, sums, bag * parts + part)
                else:
                    add_lanes(sums, bag * parts + part, table, row * parts + part)


class _SumRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Saved, table: Tensor, rows: Array) -> Tensor:
        ctx.rows = rows
        ctx.shape = table.shape
        sums = table.new_zeros(len(rows), table.shape[1])
        _add_rows(_array(table), rows, sums.numpy(), False)
        return sums

    @staticmethod
    @once_differentiable
    def backward(ctx: Saved, d_sums: Tensor) -> tuple[Tensor, None]:
        d_table = d_sums.new_zeros(ctx.shape)
        _add_rows(d_table.numpy(), ctx.rows, _array(d_sums), True)
        return d_table, None


def sum_rows(table: Tensor, rows: Array) -> Tensor:
    """(..., width), from integers (..., slots) that are padded at the end with -1."""
    bags = rows.reshape(-1, rows.shape[-1])
    if _is_compiled(table) and table.shape[1] % LANES == 0:
        sums = _SumRows.apply(table, bags)
    else:
        indices = torch.from_numpy(bags).to(table.device).long()
        sums = torch.nn.functional.embedding_bag(
            indices.clamp(min=0), table, mode="sum", per_sample_weights=(indices >= 0).to(table)
        )
    return sums.unflatten(0, rows.shape[:-1])


# Options


class _Inputs(NamedTuple):
    """The tensors of `pool_options` as arrays, or their gradients. Each has LANES columns."""

    table: Array
    contexts: Array
    faces: Array
    head: Array


@compiled(fastmath=True, inline=True)
def _hidden(table: Array, contexts: Array, faces: Array, entry: Entry, lane: int) -> np.float32:
    total = contexts[entry.context, lane] + faces[entry.face, lane]
    for slot in range(OPTION_SLOTS):
        total += table[entry.rows[slot], lane]
    return total if total > 0 else ZERO


@compiled(fastmath=True, inline=True)
def _score_and_gain(inputs: _Inputs, entry: Entry) -> tuple[np.float32, np.float32]:
    table, contexts, faces, head = inputs
    score = gain = ZERO
    for lane in range(LANES):
        hidden = _hidden(table, contexts, faces, entry, lane)
        score += hidden * head[0, lane]
        gain += hidden * head[1, lane]
    return score, gain


@kernel
def _pool(
    inputs: _Inputs, entries: Array, weights: Array, own_gains: Array, pooled: Array, gains: Array
) -> None:
    """`weights` and `own_gains` are filled by entry, and `pooled` and `gains` are added to."""
    first = 0
    while first < len(entries):
        # The entries of one position. For the moment `weights` holds their scores.
        position = entries[first].position
        best = np.float32(-np.inf)
        last = first
        while last < len(entries) and entries[last].position == position:
            weights[last], own_gains[last] = _score_and_gain(inputs, entries[last])
            if weights[last] > best:
                best = weights[last]
            last += 1
        for index in range(first, last):
            behind = weights[index] - best
            weights[index] = np.exp(np.float32(-LIMIT) if behind < -LIMIT else behind)
            pooled[position, entries[index].action] += weights[index]
            gains[position] += weights[index] * own_gains[index]
        first = last


@kernel
def _pool_backward(
    inputs: _Inputs,
    entries: Array,
    weights: Array,
    d_pooled: Array,
    d_gains: Array,
    gradients: _Inputs,
    lanes: Array,
) -> None:
    """Add to `gradients`. `lanes` is room for one entry's hidden units, and then their gradient."""
    table, contexts, faces, head = inputs
    d_table, d_contexts, d_faces, d_head = gradients
    total = 0.0
    for index in range(len(entries)):
        total += abs(weights[index] * d_pooled[entries[index].position, entries[index].action])
    for index in range(len(entries)):
        entry = entries[index]
        d_score = weights[index] * d_pooled[entry.position, entry.action]
        d_gain = weights[index] * d_gains[entry.position]
        if (abs(d_score) + abs(d_gain)) * len(entries) < NEGLIGIBLE * total:
            continue

        # The hidden units are summed again, so that the forward pass need not store them.
        for lane in range(LANES):
            lanes[lane] = 0
        add_lanes(lanes, 0, contexts, entry.context)
        add_lanes(lanes, 0, faces, entry.face)
        for slot in range(OPTION_SLOTS):
            add_lanes(lanes, 0, table, entry.rows[slot])

        for lane in range(len(lanes)):
            hidden = lanes[lane] if lanes[lane] > 0 else ZERO
            d_head[0, lane] += d_score * hidden
            d_head[1, lane] += d_gain * hidden
            d_hidden = d_score * head[0, lane] + d_gain * head[1, lane]
            lanes[lane] = d_hidden * np.float32(hidden > 0)  # with no branch, this is vector code
        add_lanes(d_contexts, entry.context, lanes, 0)
        add_lanes(d_faces, entry.face, lanes, 0)
        for slot in range(OPTION_SLOTS):
            add_lanes(d_table, entry.rows[slot], lanes, 0)


class _PoolOptions(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Saved, entries: Array, shape: tuple[int, int], *tensors: Tensor
    ) -> tuple[Tensor, Tensor]:
        weights, own_gains = np.empty((2, len(entries)), np.float32)
        pooled = tensors[0].new_full(shape, TINY)
        gains = tensors[0].new_zeros(shape[0])
        inputs = _Inputs(*map(_array, tensors))
        _pool(inputs, entries, weights, own_gains, pooled.numpy(), gains.numpy())
        ctx.save_for_backward(*tensors)
        ctx.entries = entries
        ctx.weights = weights
        return pooled, gains

    @staticmethod
    @once_differentiable
    def backward(ctx: Saved, d_pooled: Tensor, d_gains: Tensor) -> tuple[Tensor | None, ...]:
        inputs = _Inputs(*map(_array, ctx.saved_tensors))
        gradients = _Inputs(*map(np.zeros_like, inputs))
        lanes = np.empty(LANES, np.float32)
        _pool_backward(
            inputs, ctx.entries, ctx.weights, _array(d_pooled), _array(d_gains), gradients, lanes
        )
        return None, None, *map(torch.from_numpy, gradients)


def _pool_in_torch(
    entries: Array,
    shape: tuple[int, int],
    table: Tensor,
    contexts: Tensor,
    faces: Tensor,
    head: Tensor,
) -> tuple[Tensor, Tensor]:
    position, context, face, action = (
        torch.from_numpy(entries[name].astype(np.int64)).to(table.device)
        for name in ("position", "context", "face", "action")
    )
    rows = sum_rows(table, entries["rows"].astype(np.int16))
    hidden = (contexts[context] + faces[face] + rows).relu()
    scores, own_gains = (hidden @ head.T).to(table).unbind(1)

    lowest = table.new_full(shape[:1], -torch.inf)
    best = lowest.scatter_reduce(0, position, scores.detach(), "amax")
    behind = (scores.detach() - best[position]).clamp(min=-LIMIT)
    weights = (behind + (scores - scores.detach())).exp()  # the gradient passes the clamp

    pooled = table.new_full(shape, TINY).index_put((position, action), weights, accumulate=True)
    gains = table.new_zeros(shape[0]).index_add(0, position, weights.detach() * own_gains)
    return pooled, gains


def pool_options(
    entries: Array,
    shape: tuple[int, int],
    table: Tensor,
    contexts: Tensor,
    faces: Tensor,
    head: Tensor,
) -> tuple[Tensor, Tensor]:
    """Sum each entry's rows, context and face. After a ReLU, `head` gives its score and gain.

    An entry's weight is exp(its score less the best in its position): only differences matter, so
    in a long run the scores drift far from 0. Returns the sums of the weights by position and id,
    which have `shape`, and of gain * weight by position. The second has no gradient with respect
    to the scores. The entries of a position must be together.
    """
    if _is_compiled(table) and _is_compiled(contexts):
        return _PoolOptions.apply(entries, shape, table, contexts, faces, head)
    return _pool_in_torch(entries, shape, table, contexts, faces, head)
