"""Small tools for compiled agents that try out options."""

import numpy as np

from otonakodomo_env.engine.bits import facings, lowest
from otonakodomo_env.engine.chance import AGENT_STREAM, mix
from otonakodomo_env.engine.jit import compiled
from otonakodomo_env.engine.options import MAX_OPTIONS, OPTION, Kind, Option, play_option
from otonakodomo_env.engine.state import SCRATCH, STATE, Array, State, Tables

RANKING = np.dtype([("score", np.int64), ("pose", np.int64)])
Workspace = tuple[Array, Array, Array, Array]


def workspace() -> Workspace:
    """Scratch space, room for a position's options, a position to try one in, and their scores."""
    options, ranking = np.zeros(MAX_OPTIONS, OPTION), np.zeros(MAX_OPTIONS, RANKING)
    return np.zeros(1, SCRATCH), options, np.zeros(1, STATE), ranking


@compiled
def best_ranked(ranking: Array, total: int) -> tuple[int, int]:
    """The index of the option with the highest score, and its pose."""
    best = 0
    for index in range(1, total):
        if ranking[index].score > ranking[best].score:
            best = index
    return best, ranking[best].pose


@compiled
def try_option(state: State, tables: Tables, option: Option, pose: int, spare: Array) -> None:
    """Put the position after an option in `spare[0]`."""
    spare[0] = state
    play_option(spare[0], tables, option, pose)


@compiled
def first_facing(poses: int) -> tuple[int, int]:
    """One pose of a set, and what is left of the set without that pose's top face."""
    pose = lowest(poses)
    return pose, poses & ~facings((pose >> 2) + 1)


@compiled
def position_key(state: State, seed: int) -> int:
    """A hash that is the same at every step of an action, however the dice are numbered."""
    board = 0
    for die in range(len(state.square)):
        board += (state.square[die] + 1) * (state.pose[die] + 7) * (state.square[die] + 131)
    return mix(mix(mix(seed, AGENT_STREAM), board), 4 * state.rounds + state.actions_left)


@compiled
def tie_break(state: State, option: Option, key: int) -> int:
    """A number below 2**16 to break ties between options."""
    has_die = option.kind != Kind.TAKE and option.kind != Kind.LEAD
    origin = state.square[option.die] if has_die else 0
    return mix(key, option.kind << 16 | origin << 8 | option.target) & 0xFFFF
