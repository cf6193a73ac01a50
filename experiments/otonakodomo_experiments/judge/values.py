"""What each option of a position is worth: `expert`'s first look, corrected by rollouts."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

import otonakodomo_agents
from otonakodomo_env import Options, States
from otonakodomo_env.engine import FACES, POSES, Array

FACINGS = POSES // FACES  # the first ids are the poses, so many for each top
ROUNDS = 4  # that a rollout plays, before the network evaluates
STAGES = 4  # among which the rollouts are shared; each drops the worse half of the options
MARGIN = 0.15  # an option this far below the best gets no more rollouts
FIRST_LOOK = 10  # the first look errs about as much as the mean of this many rollouts


@functools.cache
def _expert() -> Any:
    return otonakodomo_agents.make("expert", 0, budget=0)


def option_values(position: States, rollouts: int, seed: int = 0) -> Array:
    """The mover's chance to win after each of the `options()` of one position; float64."""
    return first_look(position)(rollouts, seed)


def first_look(position: States) -> Callable[[int, int], Array]:
    """Play out the round after each option. The result takes the rollouts and a seed.

    Options that look just alike once the round is played out share a value. Those are the same
    option with another facing, the same two actions in another order, and idle swaps.
    """
    options, seat = position.options(), int(position.player[0])
    ends = _round_ends(options)
    look = _expert().round_chances(ends)[:, seat].astype(float)
    order = np.argsort(options.kind == "swap", kind="stable")  # no idle swap stands for its group
    _, first, group = np.unique(look[order], return_index=True, return_inverse=True)

    def with_rollouts(rollouts: int, seed: int) -> Array:
        values, chosen = np.empty(len(look)), order[first]
        seed = (int(position.keys()[0]) >> 8) + STAGES * seed
        values[order] = _corrected(look[chosen], ends[chosen], seat, rollouts, seed)[group]
        return values

    return with_rollouts


def _round_ends(options: Options) -> States:
    """Where each option stands when dice are next due. Only a swap's facings matter before then."""
    turns = (options.steps < POSES) & (options.kind != "swap")[:, None]
    unturned = np.where(turns, options.steps // FACINGS, options.steps)
    _, first, group = np.unique(unturned, axis=0, return_index=True, return_inverse=True)
    states, rows, ends, places = options.after[first], np.arange(len(first)), [], []
    while len(states):
        going = states.action_mask().any(1) & (states.phase != "setup")
        ends.append(states[~going])
        places.append(rows[~going])
        states, rows = states[going], rows[going]
        states = states.apply(_expert().act_many(states))
    return States.concatenate(ends)[np.concatenate(places).argsort()[group.ravel()]]


def _corrected(look: Array, after: States, seat: int, rollouts: int, seed: int) -> Array:
    """Sequential halving, in which the options of a stage meet the same rolls.

    So a stage tells how its options differ far better than how high they all stand. The
    differences update those options alone, and the mean surprise of all stages moves every option.
    """
    values, undecided = look.copy(), (look > 0) & (look < 1)
    alive, width = np.flatnonzero(undecided), math.isqrt(rollouts) // 2
    weight, surprises, counts = FIRST_LOOK, [], []
    for stage in range(STAGES if len(alive) and rollouts else 0):
        alive = alive[np.argsort(-values[alive], kind="stable")[: max(2, width >> stage)]]
        alive = alive[values[alive] >= values[alive[0]] - MARGIN]
        count = max(1, rollouts // STAGES // max(2, len(alive)))
        results = _expert().rollouts(after[alive], count, ROUNDS, seed + stage)[:, :, seat]
        surprise, weight = results.mean(1, float) - values[alive], weight + count
        values[alive] += (surprise - surprise.mean()) * count / weight
        surprises.append(surprise.mean())
        counts.append(count)
        if len(alive) == 1:
            break
    values[undecided] += np.dot(surprises, counts) / weight
    return values.clip(0, 1)
