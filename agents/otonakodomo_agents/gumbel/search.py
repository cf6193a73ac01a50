"""`gumbel_search`: passes leaves from the compiled trees to the policy, and its answers back."""

from typing import NamedTuple

import numpy as np

from otonakodomo_env import Rules, States
from otonakodomo_env._util.checks import (
    brief,
    check_bool,
    check_choice,
    check_float,
    check_int,
    seed_key,
)
from otonakodomo_env.engine import SCRATCH, Array

from ..common.inference import ENCODINGS, Encoding, Policy, as_policy, infer, refuse_not_finite
from .flat import evaluate_leaves
from .forest import Forest, grow, harvest, new_forest, plant
from .tree import NONE

MAX_SIMULATIONS = 1_000_000
MAX_NODES = 2**20  # at once, which take about 500 MB


class Searched(NamedTuple):
    """What `gumbel_search` returns.

    Attributes:
        actions: int64 (n,): the id to play; -1 where dice are due or the game is over.
        policy: float32 (n, ids): the improved policy, which is the target for the logits. It adds
            up to 1 over the legal ids.
        values: float32 (n, players): each player's expected reward, in turn order from
            `states.player`, as a policy's values are.

    Examples:
        >>> states = States.start(8, players=3).roll(np.random.default_rng(0))
        >>> actions, policy, values = gumbel_search(make("ppo").policy, states, 16)
        >>> actions.shape, policy.shape, values.shape
        ((8,), (8, 115), (8, 3))
    """

    actions: Array
    policy: Array
    values: Array


def gumbel_search(
    policy: Policy,
    states: States,
    simulations: int = 32,
    *,
    encoding: Encoding = "planes",
    seed: int | None = None,
    noise: bool = False,
    considered: int | None = None,
    value_scale: float = 100.0,
) -> Searched:
    """Gumbel search with sequential halving, chance nodes and a value for each seat.

    Each position gets a tree of its own, which the other positions do not affect. The policy is
    called with one leaf of every tree that is still growing, `1 + simulations` times at most.

    Args:
        policy: a torch module or a function of NumPy arrays, as `from_policy` takes. Its values
            are expected rewards. It is also asked for them where dice are due, with an empty mask.
        states: any positions. Where only one id is legal, the values are the policy's own.
        simulations: how many nodes each tree may gain. A forced step makes none.
        encoding: that of the policy's observations and ids, and of the ids that are returned.
        seed: with a position, it decides the noise, and the order in which rolls are tried.
        noise: add Gumbel noise to the root's logits, so that the ids are samples, for self-play.
            Give each call a new `seed` then.
        considered: how many of the root's ids the halving starts with; by default one for every
            six simulations, and at least four.
        value_scale: how many logits a unit of value is worth. It doubles over 50 simulations.

    Examples:
        >>> states = States.start(64).roll(np.random.default_rng(0))
        >>> found = gumbel_search(make("ppo").policy, states, 32, seed=0)
        >>> states = states.apply(found.actions)
    """
    policy = as_policy(policy)
    if not isinstance(states, States):
        raise ValueError(f"expected States, such as States.of(games), not {brief(states)}")
    simulations = check_int("simulations", simulations, 1, MAX_SIMULATIONS)
    considered = max(4, simulations // 6) if considered is None else considered
    considered = check_int("considered", considered, 1, MAX_SIMULATIONS)
    value_scale = check_float("value_scale", value_scale, 0, 1e6)
    seed, noise = seed_key(seed), check_bool("noise", noise)
    flat = check_choice("encoding", encoding, ENCODINGS) == "flat"
    count, rules = len(states), states.rules
    found = Searched(
        np.full(count, NONE, np.int64),
        np.zeros((count, rules.num_actions), np.float32),
        np.empty((count, rules.players), np.float32),
    )
    keys, at_once = states.keys().view(np.int64), MAX_NODES // (1 + simulations)
    for first in range(0, count, at_once):
        rows = slice(first, first + at_once)
        forest = new_forest(
            len(keys[rows]), simulations, rules.num_actions, considered, value_scale
        )
        plant(forest, states.records[rows], keys[rows], seed)
        _grow_fully(forest, policy, rules, noise, flat)
        harvest(forest, *(field[rows] for field in found))
    return _in_flat_ids(found, states) if flat else found


def _in_flat_ids(found: Searched, states: States) -> Searched:
    policy = np.zeros((len(states), states.rules.shapes("flat")[1]), np.float32)
    rows, ids = found.policy.nonzero()
    np.add.at(policy, (rows, states[rows].to_flat(ids)), found.policy[rows, ids])
    choosing = np.flatnonzero(found.actions != NONE)
    found.actions[choosing] = states[choosing].to_flat(found.actions[choosing])
    return found._replace(policy=policy)


def _grow_fully(forest: Forest, policy: Policy, rules: Rules, noise: bool, flat: bool) -> None:
    scratch, leaves = np.zeros(1, SCRATCH), len(forest.trees)
    logits = values = masks = np.empty((0, 0), np.float32)
    while True:  # new arrays each time, as the policy may keep them
        planes = np.empty((leaves, rules.observation_shape[0], rules.size**2), np.int8)
        asked, masks = masks, np.zeros((leaves, rules.num_actions), np.int8)
        leaves, fault = grow(forest, rules.tables, scratch, noise, logits, values, planes, masks)
        if fault != NONE:
            refuse_not_finite(logits, values, asked, fault)
        if not leaves:
            return
        if flat:
            logits, values = evaluate_leaves(policy, forest, rules, scratch)
        else:
            seen = planes[:leaves].reshape(leaves, *rules.observation_shape)
            logits, values = infer(policy, seen, masks[:leaves], rules)
