"""Gradients of the two networks' cross-entropies, by hand, and Adam.

`network` has the forward passes. A name such as `d_hidden` is the gradient of the loss by that
value. Unlike the usual Adam, this one skips the weights that a batch did not touch, which are most
of them, and has no bias correction: the learner warms the rate up in its place.
"""

import math
from typing import TypeAlias

import numpy as np

from otonakodomo_env.engine import COLOURS, Array, Tables, compiled, kernel

from ..common.lookahead import Record, signed
from ..common.vectors import (
    Vector,
    add,
    add_product,
    load,
    relu,
    store,
    times,
    total,
    where_positive,
)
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
)
from .ranking import RANKER_SLOTS
from .selfplay import WIDE, Lesson, Sample

BETA_1 = np.float32(0.9)  # the decay of Adam's mean gradient
BETA_2 = np.float32(0.995)  # and of its mean square
TINY = np.float32(1e-6)
BLOCK = 32  # Adam leaves alone a block of this many weights if none has a gradient

#: The memory of the backward passes.
BACKWARD = np.dtype(
    [
        ("activations", ACTIVATIONS),
        ("squeeze", np.float32, (SUMMARY, WIDTH)),  # transposed, so that its rows are long vectors
        ("d_squeeze", np.float32, (SUMMARY, WIDTH)),
        ("d_summaries", np.float32, COLOURS * SUMMARY),
        ("projected", np.float32, (2, HIDDEN)),  # by the player's colour
        ("d_projected", np.float32, (2, HIDDEN)),
        ("summed", np.float32, (WIDE.most, HIDDEN)),  # by candidate: the ranker's, before its ReLU
        ("odds", np.float32, WIDE.most),
        ("value_error", np.float64),  # squared; this and the rest are sums, for the metrics
        ("samples", np.float64),
        ("ranker_loss", np.float64),
        ("lessons", np.float64),
    ],
    align=True,
)
Backward: TypeAlias = Record


@compiled(inline=True)
def accumulate(gradient: Array, vector: Vector, scale: float) -> None:
    """`gradient += vector * scale`, for HIDDEN floats."""
    store(gradient, add_product(load(gradient, HIDDEN), vector, scale))


@compiled
def value_gradient(
    network: Network, gradient: Network, work: Backward, sample: Sample, tables: Tables
) -> None:
    """Add that of one sample, layer by layer from the last."""
    activations = work.activations
    forward(network, sample.rows, tables, activations)

    # The heads.
    hidden = load(activations.hidden, HIDDEN)
    d_hidden = times(hidden, 0)
    for place in range(signed(tables.players)):
        d_logit = activations.chances[place] - sample.target[place]
        work.value_error += d_logit * d_logit
        accumulate(gradient.heads[place], hidden, d_logit)
        d_hidden = add_product(d_hidden, load(network.heads[place], HIDDEN), d_logit)
    d_hidden = where_positive(hidden, d_hidden)

    # The layer over all colours.
    accumulate(gradient.mix_bias, d_hidden, 1)
    for unit in range(tables.colours * SUMMARY):
        accumulate(gradient.mix[unit], d_hidden, activations.summaries[unit])
        work.d_summaries[unit] = total(times(d_hidden, load(network.mix[unit], HIDDEN)))

    # Each colour's squeeze, and its rows.
    for colour in range(signed(tables.colours)):
        sums = load(activations.sums[colour], WIDTH)
        d_sums = times(sums, 0)
        for unit in range(SUMMARY):
            d_summary = work.d_summaries[colour * SUMMARY + unit]
            d_sums = add_product(d_sums, load(work.squeeze[unit], WIDTH), d_summary)
            d_squeeze = work.d_squeeze[unit]
            store(d_squeeze, add_product(load(d_squeeze, WIDTH), sums, d_summary))
        d_sums = where_positive(sums, d_sums)
        for slot in range(SLOTS):
            d_row = gradient.rows[sample.rows[colour, slot]]
            store(d_row, add(load(d_row, WIDTH), d_sums))
    work.samples += 1


@compiled
def rank_lesson(network: Network, work: Backward, lesson: Lesson) -> float:
    """The ranker's forward pass. Its softmax is `work.odds` over their sum, which is returned."""
    for place in range(2):
        store(work.projected[place], project(network.ranker_mix[place], lesson.summaries))
    highest = -np.inf
    for index in range(lesson.listed):
        projected = load(work.projected[lesson.places[index]], HIDDEN)
        summed = add_ranker_rows(network, projected, lesson.rows[index], 0, RANKER_SLOTS)
        store(work.summed[index], summed)
        work.odds[index] = rank_score(network, summed)
        highest = max(highest, work.odds[index])
    all_odds = 0.0
    for index in range(lesson.listed):
        work.odds[index] = math.exp(max(work.odds[index] - highest, -30))
        all_odds += work.odds[index]
    return all_odds


@compiled
def ranker_gradient(network: Network, gradient: Network, work: Backward, lesson: Lesson) -> None:
    """Add that of one lesson. The summaries are inputs: the ranker never changes the values."""
    all_odds = rank_lesson(network, work, lesson)
    head = load(network.ranker_head, HIDDEN)
    for place in range(2):
        store(work.d_projected[place], times(head, 0))
    for index in range(lesson.listed):
        probability = work.odds[index] / all_odds
        work.ranker_loss -= lesson.target[index] * math.log(probability)
        d_rank = probability - lesson.target[index]
        summed = load(work.summed[index], HIDDEN)
        active_head = where_positive(summed, head)
        accumulate(gradient.ranker_head, relu(summed), d_rank)
        accumulate(work.d_projected[lesson.places[index]], active_head, d_rank)
        for slot in range(RANKER_SLOTS):
            accumulate(gradient.ranker_rows[lesson.rows[index, slot]], active_head, d_rank)
    for place in range(2):
        d_projected = load(work.d_projected[place], HIDDEN)
        for unit in range(COLOURS * SUMMARY):
            accumulate(gradient.ranker_mix[place, unit], d_projected, lesson.summaries[unit])
    work.lessons += 1


@kernel
def add_gradients(
    networks: Array, gradients: Array, works: Array, tables: Array, samples: Array, lessons: Array
) -> None:
    """Add those of some samples and lessons to `gradients[0]`."""
    network = networks[0]
    gradient = gradients[0]
    work = works[0]
    for unit in range(WIDTH):
        for out in range(SUMMARY):
            work.squeeze[out, unit] = network.squeeze[unit, out]
            work.d_squeeze[out, unit] = 0
    for index in range(len(samples)):
        value_gradient(network, gradient, work, samples[index], tables[0])
    for unit in range(WIDTH):
        for out in range(SUMMARY):
            gradient.squeeze[unit, out] += work.d_squeeze[out, unit]
    for index in range(len(lessons)):
        ranker_gradient(network, gradient, work, lessons[index])


@kernel
def adam(rate: float, weights: Array, gradient: Array, means: Array, squares: Array) -> None:
    """One step, which clears the gradient. All arrays are float32 (blocks, BLOCK)."""
    step = np.float32(rate)
    for block in range(len(weights)):
        slopes = load(gradient[block], BLOCK)
        if total(times(slopes, slopes)) == 0:
            continue
        for unit in range(weights.shape[1]):
            slope = gradient[block, unit]
            mean = slope + BETA_1 * (means[block, unit] - slope)
            square = slope * slope + BETA_2 * (squares[block, unit] - slope * slope)
            weights[block, unit] -= step * mean / math.sqrt(square + TINY)
            # Adding and taking away a small number rounds to 0 what would be subnormal, and slow.
            means[block, unit] = mean + TINY - TINY
            squares[block, unit] = square + TINY - TINY
        store(gradient[block], times(slopes, 0))
