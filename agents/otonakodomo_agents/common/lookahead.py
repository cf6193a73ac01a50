"""Small tools for compiled agents that try out options.

An option is a whole action, or another choice that the engine lists, with the set of poses in
which it can end. Sets of poses, faces, dice and colours are the bits of an integer. Random numbers
are hashes, `mix(key, counter)`, so an agent holds no generator and threads may share it.
"""

import threading
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from otonakodomo_env.engine import (
    MAX_OPTIONS,
    OPTION,
    SCRATCH,
    STATE,
    Array,
    Ending,
    Kind,
    Option,
    Phase,
    State,
    Tables,
    compiled,
    count,
    facings,
    lowest,
    mix,
    play_option,
    top,
    winner,
)

#: One element of an array whose dtype has fields. Compiled code reads them as attributes.
Record: TypeAlias = Any

#: A byte of a record as an int64. Numba makes a float of what may be either signed or unsigned.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]

AGENT_STREAM = 3  # keeps an agent's random numbers apart from an environment's with the same seed
TIE_BITS = 16  # the low bits of a score, which hold its `tie_break`

#: The memory in which one thread looks ahead.
WORKSPACE = np.dtype(
    [
        ("scratch", SCRATCH),
        ("options", OPTION, MAX_OPTIONS),
        ("scores", np.int64, MAX_OPTIONS),
        ("poses", np.int8, MAX_OPTIONS),  # the best of each option
        ("trial", STATE, 1),  # where an option is tried
    ],
    align=True,
)
Workspace: TypeAlias = Record


class _Local(threading.local):
    def __init__(self) -> None:
        self.workspace = np.zeros(1, WORKSPACE)


#: `local.workspace` is the calling thread's.
local = _Local()


# Random numbers


@compiled
def below(bits: int, bound: int) -> int:
    """A uniform integer in `range(bound)`, from an output of `mix`."""
    fraction = (bits >> 24) & (2**40 - 1)  # in units of 2**-40
    return (fraction * bound) >> 40


@compiled
def uniform(key: int, counter: int) -> float:
    """A number from 0 up to 1."""
    return below(mix(key, counter), 2**20) / 2**20


@compiled
def random_member(members: int, bits: int) -> int:
    """One of a set that is not empty, from an output of `mix`."""
    for _ in range(below(bits, count(members))):
        members = without_lowest(members)
    return lowest(members)


@compiled
def action_key(state: State, seed: int) -> int:
    """A hash that is the same at every step of an action, however the dice are numbered."""
    board = 0
    for die in range(len(state.square)):
        board += (state.square[die] + 1) * (state.pose[die] + 7) * (state.square[die] + 131)
    moment = 4 * state.rounds + state.actions_left
    return mix(mix(mix(seed, AGENT_STREAM), board), moment)


@compiled
def tie_break(state: State, option: Option, key: int) -> int:
    """A number of TIE_BITS for each option. The frozen agents' play rests on these very values."""
    if option.kind == Kind.ROLL:
        label = (Kind.ROLL.value << 16) | (31 + option.target)
    elif takes_only(option):
        label = (Kind.PASS.value << 16) | option.target
    else:
        label = (option.kind << 16) | (state.square[option.die] << 8) | option.target
    return mix(key, label) & (2**TIE_BITS - 1)


# Options


@compiled(inline=True)
def without_lowest(members: int) -> int:
    """A set, less its smallest member."""
    return members & (members - 1)


@compiled
def first_facing(poses: int) -> tuple[int, int]:
    """One pose of a set, and what is left of the set without the four poses of that top face.

    A loop over these meets each top once, which is all that most agents look at.
    """
    pose = lowest(poses)
    return pose, poses & ~facings(top(pose))


@compiled
def takes_only(option: Option) -> bool:
    """Whether an option does nothing but take a purple die."""
    return option.kind == Kind.PASS or option.kind == Kind.DISCARD


@compiled
def try_option(state: State, tables: Tables, option: Option, pose: int, trial: Array) -> None:
    """Put the position after an option in `trial[0]`."""
    trial[0] = state
    play_option(trial[0], tables, option, pose)


@compiled
def best_scored(workspace: Workspace, total: int) -> tuple[int, int]:
    """Of the first `total` options, the index of the one with the highest score, and its pose."""
    best = 0
    for index in range(1, total):
        if workspace.scores[index] > workspace.scores[best]:
            best = index
    return best, workspace.poses[best]


# Players


@compiled
def shares_the_win(state: State, tables: Tables, seat: int) -> bool:
    """Of a game that is over. All share a draw, and all but the one who gave up a forfeit."""
    if winner(state, tables) >= 0:
        return seat == winner(state, tables)
    return state.ending != Ending.FORFEIT or seat != state.player


@compiled
def turns_after(tables: Tables, viewer: int, player: int) -> int:
    """How many turns after the viewer a player comes."""
    if player < viewer:
        return player - viewer + tables.players
    return player - viewer


@compiled
def waiting_colours(state: State, tables: Tables) -> int:
    """The set of the colours that may still act on the purple dice now left.

    Unlike `colours_yet_to_act`, it leaves out a player's second colour once the first has swapped.
    The shipped weights of `td` and `expert` were trained on that.
    """
    in_an_action = Phase.ACT <= state.phase <= Phase.SWAP_PARTNER_POSE
    if not in_an_action and state.phase != Phase.DISCARD:
        return 0
    acting = turns_after(tables, state.dealer, state.player)
    later = 0
    for player in range(tables.players):
        if turns_after(tables, state.dealer, player) > acting:
            later |= tables.owned[player]
    return state.may_act | later
