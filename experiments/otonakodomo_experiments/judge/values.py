"""What every option of one position is worth: a first look, corrected by rollouts.

The suites of `audit` were valued in this way. It is far slower than the judgement of `chances`,
which values only the option that was played.
"""

import math
from collections.abc import Iterable

import numpy as np

from otonakodomo_env import Options, States
from otonakodomo_env.engine import FACES, POSES, Array

from .chances import expert
from .kinds import SWAP_STEPS

FACINGS = POSES // FACES  # the first ids are the poses, so many for each top
ROUNDS = 4  # that a rollout plays, before the network evaluates
STAGES = 4  # among which the rollouts are shared; each drops the worse half of the options
MARGIN = 0.15  # an option this far below the best gets no more rollouts
FIRST_LOOK = 10  # the first look errs about as much as the mean of this many rollouts


def option_values(position: States, rollouts: int, seed: int = 0) -> Array:
    """The mover's chance to win after each of the `options()` of one position; float64.

    Options that look just alike once the round is played out share a value. Those are the same
    option with another facing, the same two actions in another order, and idle swaps.
    """
    options = position.options()
    seat = int(position.player[0])
    ends = _round_ends(options)
    first_look = expert(budget=0).round_chances(ends)[:, seat].astype(float)

    order = np.argsort(options.kind == "swap", kind="stable")  # no idle swap stands for its group
    _, first, group = np.unique(first_look[order], return_index=True, return_inverse=True)
    distinct = order[first]
    seed = (int(position.keys()[0]) >> 8) + STAGES * seed
    values = np.empty(len(first_look))
    values[order] = _corrected(first_look[distinct], ends[distinct], seat, rollouts, seed)[group]
    return values


def best_option(position: States, values: Array) -> Array:
    """Its steps. Of equals, one that wins at once comes first, and one that only waits last."""
    options = position.options()
    idle = np.isin(options.kind, ("pass", "swap"))
    return options.steps[np.lexsort((idle, ~options.after.is_over, -values))[0]]


def row_of(options: Array, steps: Iterable[int]) -> int | None:
    """Which of some options, given as `Options.steps`, has these steps."""
    padded = list(steps)
    if len(padded) > SWAP_STEPS:
        return None
    padded += [-1] * (SWAP_STEPS - len(padded))
    rows = np.flatnonzero((options == padded).all(axis=1))
    return int(rows[0]) if len(rows) else None


def _round_ends(options: Options) -> States:
    """Where each option stands when dice are next due. Only a swap's facings matter before then."""
    is_pose = (options.steps < POSES) & (options.kind != "swap")[:, None]
    without_facings = np.where(is_pose, options.steps // FACINGS, options.steps)
    _, first, group = np.unique(without_facings, axis=0, return_index=True, return_inverse=True)

    states = options.after[first]
    rows = np.arange(len(first))
    ends, rows_of_ends = [], []
    while len(states):
        going = states.action_mask().any(axis=1) & (states.phase != "setup")
        ends.append(states[~going])
        rows_of_ends.append(rows[~going])
        states = states[going]
        rows = rows[going]
        states = states.apply(expert(budget=0).act_many(states))
    in_order = np.concatenate(rows_of_ends).argsort()
    return States.concatenate(ends)[in_order[group.ravel()]]


def _corrected(first_look: Array, after: States, seat: int, rollouts: int, seed: int) -> Array:
    """Sequential halving, in which the options of a stage meet the same rolls.

    So a stage tells how its options differ far better than how high they all stand. The
    differences update those options alone, and the mean surprise of all stages moves every option.
    """
    values = first_look.copy()
    undecided = (first_look > 0) & (first_look < 1)
    if not rollouts or not undecided.any():
        return values.clip(0, 1)

    alive = np.flatnonzero(undecided)
    width = math.isqrt(rollouts) // 2  # how many options the first stage has
    weight = FIRST_LOOK  # of the values so far, in rollouts
    total_surprise = 0.0
    for stage in range(STAGES):
        ranked = alive[np.argsort(-values[alive], kind="stable")]
        alive = ranked[: max(2, width >> stage)]
        alive = alive[values[alive] >= values[alive[0]] - MARGIN]
        count = max(1, rollouts // STAGES // max(2, len(alive)))
        results = expert(budget=0).rollouts(after[alive], count, ROUNDS, seed + stage)[:, :, seat]
        surprise = results.mean(axis=1, dtype=float) - values[alive]
        weight += count
        values[alive] += (surprise - surprise.mean()) * count / weight
        total_surprise += surprise.mean() * count
        if len(alive) == 1:
            break
    values[undecided] += total_surprise / weight
    return values.clip(0, 1)
