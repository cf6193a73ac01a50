"""Gradients of the two networks' cross-entropies, by hand, and Adam."""

import math
from typing import Any

import numpy as np

from otonakodomo_env.engine import COLOURS, Array, Tables, compiled, kernel

from ..common.vectors import Vector, add, add_product, load, store, times, total, where_positive
from .features import SLOTS
from .network import (
    ACTIVATIONS,
    HIDDEN,
    SUMMARY,
    WIDTH,
    Network,
    add_ranker_rows,
    forward,
    project,
    rank_score,
    relu,
)
from .ranking import RANKER_SLOTS
from .selfplay import WIDE

MOMENTUM, MEMORY = 0.9, 0.995  # Adam's two decay rates
BLOCK = 32  # Adam leaves alone a block of this many weights if none has a gradient

BACKWARD = np.dtype(
    [
        ("activations", ACTIVATIONS),
        ("transposed", np.float32, (SUMMARY, WIDTH)),  # `squeeze`
        ("squeeze", np.float32, (SUMMARY, WIDTH)),  # its gradient, likewise
        ("summaries", np.float32, COLOURS * SUMMARY),  # their gradient
        ("projected", np.float32, (2, HIDDEN)),
        ("to_projected", np.float32, (2, HIDDEN)),
        ("summed", np.float32, (WIDE.most, HIDDEN)),
        ("odds", np.float32, WIDE.most),
        ("value_error", np.float64),  # squared; this and the rest are sums, for the metrics
        ("samples", np.float64),
        ("ranker_loss", np.float64),
        ("lessons", np.float64),
    ],
    align=True,
)


@compiled(inline=True)
def accumulate(gradient: Array, vector: Vector, scale: float) -> None:
    store(gradient, add_product(load(gradient, HIDDEN), vector, scale))


@compiled
def value_gradient(
    network: Network, gradient: Network, work: Any, sample: Any, tables: Tables
) -> None:
    seen = work.activations
    forward(network, sample.rows, tables, seen)
    hidden = load(seen.hidden, HIDDEN)
    to_hidden = times(hidden, 0)
    for place in range(tables.players + 0):
        miss = seen.chances[place] - sample.target[place]
        work.value_error += miss * miss
        accumulate(gradient.heads[place], hidden, miss)
        to_hidden = add_product(to_hidden, load(network.heads[place], HIDDEN), miss)
    to_hidden = where_positive(hidden, to_hidden)
    accumulate(gradient.mix_bias, to_hidden, 1)
    for unit in range(tables.colours * SUMMARY):
        accumulate(gradient.mix[unit], to_hidden, seen.summaries[unit])
        work.summaries[unit] = total(times(to_hidden, load(network.mix[unit], HIDDEN)))
    for colour in range(tables.colours + 0):
        sums = load(seen.sums[colour], WIDTH)
        to_sums = times(sums, 0)
        for unit in range(SUMMARY):
            scale = work.summaries[colour * SUMMARY + unit]
            to_sums = add_product(to_sums, load(work.transposed[unit], WIDTH), scale)
            store(work.squeeze[unit], add_product(load(work.squeeze[unit], WIDTH), sums, scale))
        to_sums = where_positive(sums, to_sums)
        for slot in range(SLOTS):
            row = gradient.rows[sample.rows[colour, slot]]
            store(row, add(load(row, WIDTH), to_sums))
    work.samples += 1


@compiled
def ranker_gradient(network: Network, gradient: Network, work: Any, lesson: Any) -> None:
    """The summaries are inputs here: the ranker never changes the value network."""
    head, best, weight = load(network.ranker_head, HIDDEN), -np.inf, 0.0
    for place in range(2):
        store(work.projected[place], project(network.ranker_mix[place], lesson.summaries))
        store(work.to_projected[place], times(head, 0))
    for index in range(lesson.listed):
        start = load(work.projected[lesson.places[index]], HIDDEN)
        summed = add_ranker_rows(network, start, lesson.rows[index], 0, RANKER_SLOTS)
        store(work.summed[index], summed)
        work.odds[index] = rank_score(network, summed)
        best = max(best, work.odds[index])
    for index in range(lesson.listed):
        work.odds[index] = math.exp(max(work.odds[index] - best, -30))
        weight += work.odds[index]
    for index in range(lesson.listed):
        miss = work.odds[index] / weight - lesson.target[index]
        work.ranker_loss -= lesson.target[index] * math.log(work.odds[index] / weight)
        summed = load(work.summed[index], HIDDEN)
        to_summed = where_positive(summed, head)
        accumulate(gradient.ranker_head, relu(summed), miss)
        accumulate(work.to_projected[lesson.places[index]], to_summed, miss)
        for slot in range(RANKER_SLOTS):
            accumulate(gradient.ranker_rows[lesson.rows[index, slot]], to_summed, miss)
    for place in range(2):
        to_projected = load(work.to_projected[place], HIDDEN)
        for unit in range(COLOURS * SUMMARY):
            accumulate(gradient.ranker_mix[place, unit], to_projected, lesson.summaries[unit])
    work.lessons += 1


@kernel
def add_gradients(
    networks: Array, gradients: Array, works: Array, tables: Array, samples: Array, lessons: Array
) -> None:
    """Add those of some samples and lessons to `gradients[0]`."""
    network, gradient, work = networks[0], gradients[0], works[0]
    for unit in range(WIDTH):
        for out in range(SUMMARY):
            work.transposed[out, unit], work.squeeze[out, unit] = network.squeeze[unit, out], 0
    for index in range(len(samples)):
        value_gradient(network, gradient, work, samples[index], tables[0])
    for unit in range(WIDTH):
        for out in range(SUMMARY):
            gradient.squeeze[unit, out] += work.squeeze[out, unit]
    for index in range(len(lessons)):
        ranker_gradient(network, gradient, work, lessons[index])


@kernel
def adam(rate: float, weights: Array, gradient: Array, mean: Array, square: Array) -> None:
    """One step, which clears the gradient. All arrays are float32 (blocks, BLOCK)."""
    step, tiny = np.float32(rate), np.float32(1e-6)
    momentum, memory = np.float32(MOMENTUM), np.float32(MEMORY)
    for block in range(len(weights)):
        slopes = load(gradient[block], BLOCK)
        if total(times(slopes, slopes)) != 0:
            for unit in range(weights.shape[1]):
                slope = gradient[block, unit]
                average = slope + momentum * (mean[block, unit] - slope)
                size = slope * slope + memory * (square[block, unit] - slope * slope)
                weights[block, unit] -= step * average / math.sqrt(size + tiny)
                # Adding and taking away a small number rounds to 0 what would become subnormal.
                mean[block, unit], square[block, unit] = average + tiny - tiny, size + tiny - tiny
            store(gradient[block], times(slopes, 0))
