"""The value network: a sum of rows, a ReLU, and one logit for each rival against the viewer.

A softmax over 0 and those logits gives each player's chance to win, a draw being shared equally.
Positions that are scored in turn differ in few rows, so the sum is updated and not made anew.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env.engine.jit import compiled
from otonakodomo_env.engine.observation import seat_seen
from otonakodomo_env.engine.options import MAX_OPTIONS, OPTION
from otonakodomo_env.engine.state import SCRATCH, STATE, Array, Ending, State, Tables

from ..weights import MAX_WIDTH
from .features import NOTHING, SLOTS, row_count, write_features

#: `rows`, float32 (row_count, width), and `heads`, float32 (players - 1, width).
Network: TypeAlias = tuple[Array, Array]

# What one thread needs to score options. Index 1 of a pair is for the action after a swap.
MIND = np.dtype(
    [
        ("sums", np.float32, MAX_WIDTH),  # of the rows in `summed`
        ("summed", np.uint16, SLOTS),
        ("wanted", np.uint16, SLOTS),
        ("options", OPTION, (2, MAX_OPTIONS)),
        ("odds", np.float32, (2, MAX_OPTIONS)),  # against the mover, after each option
        ("poses", np.int8, (2, MAX_OPTIONS)),  # the best of each option
        ("spare", STATE, (2, 1)),
        ("scratch", SCRATCH),
        ("barred", np.int64),  # a set of action ids that no option may start with, for studies
        ("scored", np.int64),  # how many positions so far
    ],
    align=True,
)
Mind: TypeAlias = Any


def new_network(rules: Rules, width: int, rng: np.random.Generator) -> Network:
    rows = rng.normal(0, 0.015, (row_count(rules.size), width)).astype(np.float32)
    rows[NOTHING] = 0
    heads = rng.normal(0, 1 / math.sqrt(width), (rules.players - 1, width)).astype(np.float32)
    return aligned(rows), aligned(heads)


def aligned(array: Array) -> Array:
    """A copy that starts on a cache line."""
    raw = np.empty(array.nbytes + 64, np.uint8)
    copy = raw[-raw.ctypes.data % 64 :][: array.nbytes].view(array.dtype).reshape(array.shape)
    copy.view(np.uint8)[...] = array.view(np.uint8)
    return copy


def new_minds(count: int = 1) -> Array:
    return aligned(np.zeros(count, MIND))


@compiled
def forget(network: Network, mind: Mind) -> None:
    """Empty the sum, so that no rounding and no old weight carries over."""
    for slot in range(SLOTS):
        mind.summed[slot] = NOTHING
    for unit in range(network[0].shape[1]):
        mind.sums[unit] = 0


@compiled(fastmath=True)
def sum_wanted(network: Network, mind: Mind) -> None:
    rows, sums = network[0], mind.sums
    for slot in range(SLOTS):
        if mind.summed[slot] != mind.wanted[slot]:
            old, new = rows[mind.summed[slot]], rows[mind.wanted[slot]]
            for unit in range(rows.shape[1]):
                sums[unit] += new[unit] - old[unit]
            mind.summed[slot] = mind.wanted[slot]


@compiled(fastmath=True)
def odds_of(network: Network, mind: Mind, rival: int, first: int, second: int) -> float:
    """A rival's odds against the viewer, with two more rows in the sum."""
    rows, heads = network
    one, two, head, sums = rows[np.uint64(first)], rows[np.uint64(second)], heads[rival], mind.sums
    logit = np.float32(0)
    for unit in range(rows.shape[1]):
        total = sums[unit] + one[unit] + two[unit]
        logit += head[unit] * (total if total > 0 else np.float32(0))
    return math.exp(min(max(logit, np.float32(-30)), np.float32(30)))


@compiled
def odds_against(network: Network, mind: Mind, first: int, second: int) -> float:
    """The odds that the viewer does not win."""
    mind.scored += 1
    odds = np.float32(0)
    for rival in range(len(network[1])):
        odds += odds_of(network, mind, rival, first, second)
    return odds  # type: ignore[return-value]


@compiled
def write_chances(
    network: Network, mind: Mind, state: State, tables: Tables, viewer: int, chances: Array
) -> None:
    """Each seat's chance to win, judged in the view of the player who has just chosen."""
    total = 0.0
    if state.ending == Ending.NONE:
        write_features(state, tables, viewer, mind.wanted)
        sum_wanted(network, mind)
    for seat in range(tables.players):
        rival = seat_seen(tables, viewer, seat) - 1
        if state.ending == Ending.CENTRE:
            chances[seat] = seat == state.player
        elif state.ending == Ending.NONE and rival >= 0:
            chances[seat] = odds_of(network, mind, rival, NOTHING, NOTHING)
        else:
            chances[seat] = 1.0
        total += chances[seat]
    for seat in range(tables.players):
        chances[seat] /= total
