"""The two networks, in one record.

The value network sums each colour's rows, and squeezes the result into that colour's summary.
One more layer reads all the summaries, and gives a logit for each player. The ranker adds an
option's rows to a projection of the summaries, and scores the ReLU of that:

    sums      = ReLU(rows[features].sum(slots))        (colours, WIDTH)
    summaries = (sums @ squeeze).ravel()               (colours * SUMMARY,)
    hidden    = ReLU(summaries @ mix + mix_bias)       (HIDDEN,)
    chances   = softmax(heads @ hidden)                (players,)
    rank      = ranker_head · ReLU(summaries @ ranker_mix + ranker_rows[option].sum(slots))
"""

import math
from typing import TypeAlias

import numpy as np

from otonakodomo_env.engine import COLOURS, Array, Tables, compiled

from ..common.lookahead import Record, signed
from ..common.vectors import Vector, add, add_product, load, relu, store, times, total
from .features import ROWS, SLOTS
from .ranking import RANKER_ROWS

WIDTH = 128
SUMMARY = 16
HIDDEN = 32  # of the layer over all colours, and of the ranker
MAX_LOGIT = np.float32(14)

NETWORK = np.dtype(
    [
        ("rows", np.float32, (ROWS, WIDTH)),
        ("squeeze", np.float32, (WIDTH, SUMMARY)),
        ("mix", np.float32, (COLOURS * SUMMARY, HIDDEN)),
        ("mix_bias", np.float32, HIDDEN),
        ("heads", np.float32, (COLOURS, HIDDEN)),  # by player, from the one to act
        ("ranker_rows", np.float32, (RANKER_ROWS, HIDDEN)),
        ("ranker_mix", np.float32, (2, COLOURS * SUMMARY, HIDDEN)),  # by the player's colour
        ("ranker_head", np.float32, HIDDEN),
    ]
)
ACTIVATIONS = np.dtype(
    [
        ("sums", np.float32, (COLOURS, WIDTH)),  # after the ReLU; zero for an absent colour
        ("summaries", np.float32, COLOURS * SUMMARY),
        ("hidden", np.float32, HIDDEN),
        ("chances", np.float32, 16),  # as `heads`; the rest fills a cache line
    ]
)
Network: TypeAlias = Record
Activations: TypeAlias = Record


@compiled(inline=True)
def project(matrix: Array, summaries: Array) -> Vector:
    """`summaries @ matrix`, in two sums that need not wait for each other."""
    even = times(load(matrix[0], HIDDEN), summaries[0])
    odd = times(load(matrix[1], HIDDEN), summaries[1])
    for unit in range(2, COLOURS * SUMMARY, 2):
        even = add_product(even, load(matrix[unit], HIDDEN), summaries[unit])
        odd = add_product(odd, load(matrix[unit + 1], HIDDEN), summaries[unit + 1])
    return add(even, odd)


@compiled
def summarise(network: Network, rows: Array, tables: Tables, out: Activations) -> None:
    """Fill `out.sums` and `out.summaries`. Those have no ReLU, so none of their few units dies."""
    for colour in range(signed(tables.colours)):
        summed = load(network.rows[rows[colour, 0]], WIDTH)
        for slot in range(1, SLOTS):
            summed = add(summed, load(network.rows[rows[colour, slot]], WIDTH))
        store(out.sums[colour], relu(summed))

    # All four colours are squeezed together, so that each row of weights is loaded once.
    first = second = third = fourth = times(load(network.squeeze[0], SUMMARY), 0)
    for unit in range(WIDTH):
        weights = load(network.squeeze[unit], SUMMARY)
        first = add_product(first, weights, out.sums[0, unit])
        second = add_product(second, weights, out.sums[1, unit])
        third = add_product(third, weights, out.sums[2, unit])
        fourth = add_product(fourth, weights, out.sums[3, unit])
    store(out.summaries, first)
    store(out.summaries[SUMMARY:], second)
    store(out.summaries[2 * SUMMARY :], third)
    store(out.summaries[3 * SUMMARY :], fourth)


@compiled
def forward(network: Network, rows: Array, tables: Tables, out: Activations) -> None:
    """Leave each player's chance to win in `out.chances`. A draw is shared equally."""
    summarise(network, rows, tables, out)
    hidden = relu(add(project(network.mix, out.summaries), load(network.mix_bias, HIDDEN)))
    store(out.hidden, hidden)

    # The softmax, from each player's odds against the first.
    players = signed(tables.players)
    first_logit = total(times(hidden, load(network.heads[0], HIDDEN)))
    out.chances[0] = all_odds = np.float32(1)
    for place in range(1, players):
        logit = total(times(hidden, load(network.heads[place], HIDDEN))) - first_logit
        out.chances[place] = math.exp(min(max(logit, -MAX_LOGIT), MAX_LOGIT))
        all_odds += out.chances[place]
    for place in range(players):
        out.chances[place] /= all_odds


@compiled(inline=True)
def add_ranker_rows(network: Network, start: Vector, rows: Array, first: int, last: int) -> Vector:
    """`start`, plus the rows of the slots from `first` up to `last`."""
    for slot in range(first, last):
        start = add(start, load(network.ranker_rows[rows[slot]], HIDDEN))
    return start


@compiled(inline=True)
def rank_score(network: Network, summed: Vector) -> float:
    return total(times(relu(summed), load(network.ranker_head, HIDDEN)))
