"""Sums of table rows, with gradients: compiled for float32 on the CPU, and else in plain torch.

torch's own sparse operations are several times slower on a CPU, above all in the backward pass.
"""

from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from torch import Tensor
from torch.autograd.function import once_differentiable

from ..engine import Array, compiled, kernel
from .features import OPTION_SLOTS

LANES = 32  # floats that are added at once; the width of the options' table
LIMIT = 60.0  # how far an option may score below the best, so that its weight fits a float32
NEGLIGIBLE = 1e-3  # of the mean: an option with a smaller gradient is left out of the backward pass
TINY = 1e-36  # what an id with no option pools, so that its logit is finite
ZERO = np.float32(0)


_intrinsic: Any = intrinsic


@_intrinsic
def add_lanes(context: Any, a: Any, i: Any, b: Any, j: Any) -> Any:
    """Add the `j`-th LANES floats of array `b` to the `i`-th of `a`, as one vector."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def address(array: int) -> Any:
            kind, index_kind = signature.args[array : array + 2]
            data = context.make_array(kind)(context, builder, arguments[array]).data
            vectors = builder.bitcast(data, ir.VectorType(ir.FloatType(), LANES).as_pointer())
            index = context.cast(builder, arguments[array + 1], index_kind, types.int64)
            return builder.gep(vectors, [index])

        total = builder.fadd(builder.load(address(0), align=4), builder.load(address(2), align=4))
        builder.store(total, address(0), align=4)

    return types.none(a, i, b, j), generate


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
    def forward(ctx: Any, table: Tensor, rows: Array) -> Tensor:
        ctx.rows, ctx.shape, sums = rows, table.shape, table.new_zeros(len(rows), table.shape[1])
        _add_rows(_array(table), rows, sums.numpy(), False)
        return sums

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        table = gradient.new_zeros(ctx.shape)
        _add_rows(table.numpy(), ctx.rows, _array(gradient), True)
        return table, None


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


@compiled(fastmath=True, inline=True)
def _hidden(table: Array, contexts: Array, faces: Array, entry: Any, lane: int) -> Any:
    total = contexts[entry.context, lane] + faces[entry.face, lane]
    for slot in range(OPTION_SLOTS):
        total += table[entry.rows[slot], lane]
    return total if total > 0 else ZERO


@compiled(fastmath=True, inline=True)
def _outputs(inputs: tuple[Array, ...], entry: Any) -> tuple[Any, Any]:
    table, contexts, faces, head = inputs
    score = gain = ZERO
    for lane in range(LANES):
        hidden = _hidden(table, contexts, faces, entry, lane)
        score += hidden * head[0, lane]
        gain += hidden * head[1, lane]
    return score, gain


@kernel
def _pool(
    inputs: tuple[Array, ...], entries: Array, work: Array, pooled: Array, gains: Array
) -> None:
    """`work` is (2, entries). Its first row is left with their weights."""
    weights, own_gains, first = work[0], work[1], 0
    while first < len(entries):
        position, last, best = entries[first].position, first, np.float32(-np.inf)
        while last < len(entries) and entries[last].position == position:
            weights[last], own_gains[last] = _outputs(inputs, entries[last])
            best = weights[last] if weights[last] > best else best
            last += 1
        for index in range(first, last):
            behind = weights[index] - best
            weights[index] = np.exp(np.float32(-LIMIT) if behind < -LIMIT else behind)
            pooled[position, entries[index].action] += weights[index]
            gains[position] += weights[index] * own_gains[index]
        first = last


@kernel
def _pool_backward(
    inputs: tuple[Array, ...],
    entries: Array,
    weights: Array,
    of_pooled: Array,
    of_gains: Array,
    gradients: tuple[Array, ...],
    lanes: Array,
) -> None:
    (table, contexts, faces, head), (of_table, of_contexts, of_faces, of_head) = inputs, gradients
    total = 0.0
    for index in range(len(entries)):
        total += abs(weights[index] * of_pooled[entries[index].position, entries[index].action])
    for index in range(len(entries)):
        entry = entries[index]
        of_score = weights[index] * of_pooled[entry.position, entry.action]
        of_gain = weights[index] * of_gains[entry.position]
        if (abs(of_score) + abs(of_gain)) * len(entries) < NEGLIGIBLE * total:
            continue
        for lane in range(LANES):
            lanes[lane] = 0
        add_lanes(lanes, 0, contexts, entry.context)
        add_lanes(lanes, 0, faces, entry.face)
        for slot in range(OPTION_SLOTS):
            add_lanes(lanes, 0, table, entry.rows[slot])
        for lane in range(len(lanes)):
            hidden = lanes[lane] if lanes[lane] > 0 else ZERO
            of_head[0, lane] += of_score * hidden
            of_head[1, lane] += of_gain * hidden
            lanes[lane] = (of_score * head[0, lane] + of_gain * head[1, lane]) * np.float32(
                hidden > 0
            )
        add_lanes(of_contexts, entry.context, lanes, 0)
        add_lanes(of_faces, entry.face, lanes, 0)
        for slot in range(OPTION_SLOTS):
            add_lanes(of_table, entry.rows[slot], lanes, 0)


class _PoolOptions(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, entries: Array, shape: tuple[int, int], *inputs: Tensor) -> Any:
        ctx.save_for_backward(*inputs)
        work = np.empty((2, len(entries)), np.float32)
        ctx.entries, ctx.weights = entries, work[0]
        pooled, gains = inputs[0].new_full(shape, TINY), inputs[0].new_zeros(shape[0])
        _pool(tuple(map(_array, inputs)), entries, work, pooled.numpy(), gains.numpy())
        return pooled, gains

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, of_pooled: Tensor, of_gains: Tensor) -> Any:
        inputs = tuple(map(_array, ctx.saved_tensors))
        gradients, lanes = tuple(map(np.zeros_like, inputs)), np.empty(LANES, np.float32)
        _pool_backward(
            inputs, ctx.entries, ctx.weights, _array(of_pooled), _array(of_gains), gradients, lanes
        )
        return None, None, *map(torch.from_numpy, gradients)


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
    position, context, face, action = (
        torch.from_numpy(entries[name].astype(np.int64)).to(table.device)
        for name in ("position", "context", "face", "action")
    )
    hidden = (
        contexts[context] + faces[face] + sum_rows(table, entries["rows"].astype(np.int16))
    ).relu()
    scores, gains = (hidden @ head.T).to(table).unbind(1)
    best = table.new_full(shape[:1], -torch.inf).scatter_reduce(
        0, position, scores.detach(), "amax"
    )
    weights = (
        (scores.detach() - best[position]).clamp(min=-LIMIT) + (scores - scores.detach())
    ).exp()
    pooled = table.new_full(shape, TINY).index_put((position, action), weights, accumulate=True)
    return pooled, table.new_zeros(shape[0]).index_add(0, position, weights.detach() * gains)


def _is_compiled(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype == torch.float32


def _array(tensor: Tensor) -> Array:
    return tensor.detach().contiguous().numpy()
