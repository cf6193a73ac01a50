"""The value network: a sum of rows, a ReLU, and one logit for each rival against the viewer.

A softmax over 0 and those logits gives each player's chance to win, a draw being shared equally.
Positions that are scored in turn differ in few rows, so the sum is updated and not made anew, as in
NNUE (Nasu, "Efficiently updatable neural-network-based evaluation functions for computer shogi",
2018).

Rounding breaks ties between options, and the play is frozen. So every sum here has a fixed order,
and nothing is left to the processor or to the system's library.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env.engine import (
    MAX_OPTIONS,
    OPTION,
    SCRATCH,
    STATE,
    Array,
    Ending,
    State,
    Tables,
    compiled,
)

from ..common.lookahead import Record, shares_the_win, turns_after
from ..common.vectors import (
    Vector,
    add,
    add_product_exactly,
    aligned,
    aligned_zeros,
    load_at,
    relu,
    total,
)
from ..training.weights import MAX_WIDTH, Weights
from .features import NOTHING, SLOTS, row_count, write_features

MAX_LOGIT = np.float32(30)


class Network(NamedTuple):
    """The weights, by the names that a file gives them."""

    rows: Array  # float32 (row_count, width)
    heads: Array  # float32 (players - 1, width): one for each rival, in turn order from the viewer


#: What one thread needs to score options. A pair has a level for the options at hand, and one for
#: those after a swap.
SCORER = np.dtype(
    [
        ("sums", np.float32, MAX_WIDTH),  # of the rows in `summed`
        ("summed", np.uint16, SLOTS),
        ("wanted", np.uint16, SLOTS),  # the rows of the position to be scored next
        ("options", OPTION, (2, MAX_OPTIONS)),
        ("odds", np.float32, (2, MAX_OPTIONS)),  # against the mover, after each option
        ("poses", np.int8, (2, MAX_OPTIONS)),  # the best of each option
        ("trial", STATE, (2, 1)),
        ("scratch", SCRATCH),
        ("mover", np.int64),  # whose options they are
        ("scored", np.int64),  # how many positions so far
    ],
    align=True,
)
Scorer: TypeAlias = Record


def new_network(rules: Rules, width: int, rng: np.random.Generator) -> Network:
    rows = rng.normal(0, 0.015, (row_count(rules.size), width)).astype(np.float32)
    rows[NOTHING] = 0
    heads = rng.normal(0, 1 / math.sqrt(width), (rules.players - 1, width)).astype(np.float32)
    return Network(aligned(rows), aligned(heads))


def network_of(weights: Weights, rules: Rules) -> Network:
    """A copy of stored weights, if they fit the rules."""
    shapes = {
        "rows": (row_count(rules.size), weights.width),
        "heads": (rules.players - 1, weights.width),
    }
    weights.check_fit(rules, shapes)
    return Network(aligned(weights.tensors["rows"]), aligned(weights.tensors["heads"]))


def new_scorer() -> Array:
    return aligned_zeros(SCORER.itemsize).view(SCORER)


@compiled
def clear_sum(network: Network, scorer: Scorer) -> None:
    """Empty the sum, so that no rounding and no old weight carries over."""
    for slot in range(SLOTS):
        scorer.summed[slot] = NOTHING
    for unit in range(network.rows.shape[1]):
        scorer.sums[unit] = 0


@compiled
def sum_wanted(network: Network, scorer: Scorer) -> None:
    """Make the sum that of `scorer.wanted`, by exchanging only the rows that differ."""
    sums = scorer.sums
    for slot in range(SLOTS):
        if scorer.summed[slot] != scorer.wanted[slot]:
            old = network.rows[scorer.summed[slot]]
            new = network.rows[scorer.wanted[slot]]
            for unit in range(network.rows.shape[1]):
                sums[unit] = sums[unit] + new[unit] - old[unit]
            scorer.summed[slot] = scorer.wanted[slot]


_ZEROS = np.zeros(8, np.float32)
_MOST_STEPS = 44 * 32  # 44 doublings are more than e to the MAX_LOGIT
_POWERS = np.array([2 ** (step / 32) for step in range(-_MOST_STEPS, _MOST_STEPS)])


@compiled(inline=True)
def exp(logit: np.float32) -> np.float32:
    """The same on every system, by the method of glibc's `expf`: a table, and then a cubic."""
    steps = logit * 46.16624130844683  # each a 32nd of a doubling
    whole = np.rint(steps)
    rest = (steps - whole) / 32
    cubic = (0.05550361559341535 * rest + 0.2402284522445722) * rest * rest
    power_of_rest = cubic + (0.6931471806916203 * rest + 1)
    return np.float32(power_of_rest * _POWERS[int(whole) + _MOST_STEPS])


@compiled(inline=True)
def add_units(logits: Vector, layers: tuple[Array, ...], first: int) -> Vector:
    """Add what eight hidden units give."""
    sums, extra, other_extra, head = layers
    units = add(add(load_at(sums, first), load_at(extra, first)), load_at(other_extra, first))
    return add_product_exactly(logits, relu(units), load_at(head, first))


@compiled(inline=True)
def odds_of(network: Network, scorer: Scorer, rival: int, row: int, other_row: int) -> np.float32:
    """A rival's odds against the viewer: exp(head · ReLU(the sum, with two more rows))."""
    width = network.rows.shape[1]
    extra = network.rows[np.uint64(row)]  # an unsigned index needs no test for being negative
    other_extra = network.rows[np.uint64(other_row)]
    head = network.heads[rival]
    layers = scorer.sums, extra, other_extra, head

    # Four partial sums need not wait for each other.
    a = b = c = d = load_at(_ZEROS, 0)
    for unit in range(0, width - 31, 32):
        a = add_units(a, layers, unit)
        b = add_units(b, layers, unit + 8)
        c = add_units(c, layers, unit + 16)
        d = add_units(d, layers, unit + 24)
    logit = total(add(add(a, b), add(c, d)))
    for unit in range(width - width % 32, width):
        hidden = scorer.sums[unit] + extra[unit] + other_extra[unit]
        logit += head[unit] * max(hidden, np.float32(0))
    return exp(min(logit, MAX_LOGIT) if logit > -MAX_LOGIT else -MAX_LOGIT)  # NaN is clipped too


@compiled
def odds_against(network: Network, scorer: Scorer, row: int, other_row: int) -> np.float32:
    """The odds that the viewer does not win, with two more rows in the sum."""
    scorer.scored += 1
    odds = np.float32(0)
    for rival in range(len(network.heads)):
        odds += odds_of(network, scorer, rival, row, other_row)
    return odds


@compiled
def write_chances(
    network: Network, scorer: Scorer, state: State, tables: Tables, viewer: int, chances: Array
) -> None:
    """Each seat's chance to win, evaluated in the view of the player who has just chosen."""
    if state.ending == Ending.NONE:
        write_features(state, tables, viewer, scorer.wanted)
        sum_wanted(network, scorer)
        for seat in range(tables.players):
            if seat == viewer:
                chances[seat] = 1
            else:
                rival = turns_after(tables, viewer, seat) - 1
                chances[seat] = odds_of(network, scorer, rival, NOTHING, NOTHING)
    else:
        for seat in range(tables.players):
            chances[seat] = shares_the_win(state, tables, seat)
    all_odds = 0.0
    for seat in range(tables.players):
        all_odds += chances[seat]
    for seat in range(tables.players):
        chances[seat] /= all_odds
