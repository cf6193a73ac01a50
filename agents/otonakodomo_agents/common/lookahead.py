"""Small tools for compiled agents that try out options."""

import threading
from typing import Any, TypeAlias

import numpy as np

from otonakodomo_env.engine import (
    MAX_OPTIONS,
    OPTION,
    SCRATCH,
    STATE,
    Array,
    Kind,
    Option,
    Phase,
    State,
    Tables,
    compiled,
    lowest,
    mix,
    play_option,
    top,
)

AGENT_STREAM = 3  # keeps an agent's random numbers apart from an environment's with the same seed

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
Workspace: TypeAlias = Any


class _Local(threading.local):
    def __init__(self) -> None:
        self.workspace = np.zeros(1, WORKSPACE)


#: `local.workspace` is the calling thread's.
local = _Local()


@compiled
def below(bits: int, bound: int) -> int:
    """A uniform integer in `range(bound)`, from an output of `mix`."""
    return (bits >> 24 & 2**40 - 1) * bound >> 40


@compiled
def uniform(key: int, counter: int) -> float:
    """A number from 0 up to 1."""
    return below(mix(key, counter), 2**20) / 2**20


@compiled
def best_scored(workspace: Workspace, total: int) -> tuple[int, int]:
    """The index of the option with the highest score, and its pose."""
    best = 0
    for index in range(1, total):
        if workspace.scores[index] > workspace.scores[best]:
            best = index
    return best, workspace.poses[best]


@compiled
def try_option(state: State, tables: Tables, option: Option, pose: int, trial: Array) -> None:
    """Put the position after an option in `trial[0]`."""
    trial[0] = state
    play_option(trial[0], tables, option, pose)


@compiled
def first_facing(poses: int) -> tuple[int, int]:
    """One pose of a set, and what is left of the set without the four poses of that top face."""
    pose = lowest(poses)
    return pose, poses & ~(0b1111 << 4 * (top(pose) - 1))


@compiled
def turns_after(tables: Tables, viewer: int, player: int) -> int:
    """How many turns after the viewer a player comes."""
    return player - viewer + tables.players * (player < viewer)


@compiled
def waiting_colours(state: State, tables: Tables) -> int:
    """The colours that may still act on the purple dice now left."""
    if not Phase.ACT <= state.phase <= Phase.SWAP_PARTNER_POSE and state.phase != Phase.DISCARD:
        return 0
    colours, acting = 0, turns_after(tables, state.dealer, state.player)
    for player in range(tables.players):
        if turns_after(tables, state.dealer, player) > acting:
            colours |= tables.owned[player]
    return colours | state.may_act


@compiled
def takes_only(option: Option) -> bool:
    """Whether an option does nothing but take a purple die."""
    return option.kind == Kind.PASS or option.kind == Kind.DISCARD


@compiled
def action_key(state: State, seed: int) -> int:
    """A hash that is the same at every step of an action, however the dice are numbered."""
    board = 0
    for die in range(len(state.square)):
        board += (state.square[die] + 1) * (state.pose[die] + 7) * (state.square[die] + 131)
    return mix(mix(mix(seed, AGENT_STREAM), board), 4 * state.rounds + state.actions_left)


@compiled
def tie_break(state: State, option: Option, key: int) -> int:
    """A number below 2**16 for each option. The frozen agents' play rests on these very values."""
    if option.kind == Kind.ROLL:
        label = Kind.ROLL.value << 16 | 31 + option.target
    elif takes_only(option):
        label = Kind.PASS.value << 16 | option.target
    else:
        label = option.kind << 16 | state.square[option.die] << 8 | option.target
    return mix(key, label) & 0xFFFF
