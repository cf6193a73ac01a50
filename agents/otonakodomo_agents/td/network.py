"""The value network: a sum of rows, a ReLU, and one logit for each rival against the viewer.

A softmax over 0 and those logits gives each player's chance to win, a draw being shared equally.
Positions that are scored in turn differ in few rows, so the sum is updated and not made anew.

Rounding breaks ties between options, and the play is frozen. So every sum here has a fixed order,
and nothing is left to the processor or to the system's library.
"""

import math
from typing import Any, TypeAlias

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
    winner,
)

from ..common.lookahead import turns_after
from ..common.vectors import (
    Vector,
    add,
    add_product_exactly,
    aligned,
    aligned_zeros,
    load_at,
    total,
    where_positive,
)
from ..training.weights import MAX_WIDTH
from .features import NOTHING, SLOTS, row_count, write_features

#: `rows`, float32 (row_count, width), and `heads`, float32 (players - 1, width).
Network: TypeAlias = tuple[Array, Array]

# What one thread needs to score options. Index 1 of a pair is for the action after a swap.
SCORER = np.dtype(
    [
        ("sums", np.float32, MAX_WIDTH),  # of the rows in `summed`
        ("summed", np.uint16, SLOTS),
        ("wanted", np.uint16, SLOTS),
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
Scorer: TypeAlias = Any


def new_network(rules: Rules, width: int, rng: np.random.Generator) -> Network:
    rows = rng.normal(0, 0.015, (row_count(rules.size), width)).astype(np.float32)
    rows[NOTHING] = 0
    heads = rng.normal(0, 1 / math.sqrt(width), (rules.players - 1, width)).astype(np.float32)
    return aligned(rows), aligned(heads)


def new_scorer() -> Array:
    return aligned_zeros(SCORER.itemsize).view(SCORER)


@compiled
def clear_sum(network: Network, scorer: Scorer) -> None:
    """Empty the sum, so that no rounding and no old weight carries over."""
    for slot in range(SLOTS):
        scorer.summed[slot] = NOTHING
    for unit in range(network[0].shape[1]):
        scorer.sums[unit] = 0


@compiled
def sum_wanted(network: Network, scorer: Scorer) -> None:
    rows, sums = network[0], scorer.sums
    for slot in range(SLOTS):
        if scorer.summed[slot] != scorer.wanted[slot]:
            old, new = rows[scorer.summed[slot]], rows[scorer.wanted[slot]]
            for unit in range(rows.shape[1]):
                sums[unit] = sums[unit] + new[unit] - old[unit]
            scorer.summed[slot] = scorer.wanted[slot]


_ZEROS = np.zeros(8, np.float32)
_POWERS = np.array([2 ** (step / 32) for step in range(-44 * 32, 44 * 32)])


@compiled(inline=True)
def exp(logit: Any) -> Any:
    """Of a float32 within 30 of 0, by the method of glibc's `expf`."""
    steps = logit * 46.16624130844683  # each a 32nd of a doubling
    whole = np.rint(steps)
    rest = (steps - whole) / 32
    cubic = (0.05550361559341535 * rest + 0.2402284522445722) * rest * rest
    return np.float32((cubic + (0.6931471806916203 * rest + 1)) * _POWERS[int(whole) + 44 * 32])


@compiled(inline=True)
def add_units(logits: Vector, layers: tuple[Array, ...], first: int) -> Vector:
    """Add what eight units give."""
    sums, one, two, head = layers
    units = add(add(load_at(sums, first), load_at(one, first)), load_at(two, first))
    return add_product_exactly(logits, where_positive(units, units), load_at(head, first))


@compiled(inline=True)
def odds_of(network: Network, scorer: Scorer, rival: int, first: int, second: int) -> float:
    """A rival's odds against the viewer, with two more rows in the sum."""
    rows, heads = network
    one, two, head = rows[np.uint64(first)], rows[np.uint64(second)], heads[rival]
    layers, width = (scorer.sums, one, two, head), rows.shape[1]
    a = b = c = d = load_at(_ZEROS, 0)
    for unit in range(0, width - 31, 32):
        a, b = add_units(a, layers, unit), add_units(b, layers, unit + 8)
        c, d = add_units(c, layers, unit + 16), add_units(d, layers, unit + 24)
    logit = total(add(add(a, b), add(c, d)))
    for unit in range(width - width % 32, width):
        logit += head[unit] * max(scorer.sums[unit] + one[unit] + two[unit], np.float32(0))
    return exp(min(logit, np.float32(30)) if logit > -30 else np.float32(-30))


@compiled
def odds_against(network: Network, scorer: Scorer, first: int, second: int) -> float:
    """The odds that the viewer does not win."""
    scorer.scored += 1
    odds = np.float32(0)
    for rival in range(len(network[1])):
        odds += odds_of(network, scorer, rival, first, second)
    return odds  # type: ignore[return-value]


@compiled
def write_chances(
    network: Network, scorer: Scorer, state: State, tables: Tables, viewer: int, chances: Array
) -> None:
    """Each seat's chance to win, evaluated in the view of the player who has just chosen."""
    whole, won = 0.0, winner(state, tables)
    if state.ending == Ending.NONE:
        write_features(state, tables, viewer, scorer.wanted)
        sum_wanted(network, scorer)
    for seat in range(tables.players):
        rival = turns_after(tables, viewer, seat) - 1
        if won >= 0:
            chances[seat] = seat == won
        elif state.ending == Ending.NONE and rival >= 0:
            chances[seat] = odds_of(network, scorer, rival, NOTHING, NOTHING)
        else:
            chances[seat] = state.ending != Ending.FORFEIT or seat != state.player
        whole += chances[seat]
    for seat in range(tables.players):
        chances[seat] /= whole
