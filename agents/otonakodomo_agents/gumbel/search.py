"""`gumbel_search`: passes leaves from the compiled trees to the policy, and its answers back."""

from typing import NamedTuple, cast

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

from ..common.inference import (
    ENCODINGS,
    Encoding,
    Policy,
    as_policy,
    infer,
    naming_a_wrong_encoding,
    refuse_not_finite,
)
from .flat import evaluate_leaves
from .forest import Forest, grow, harvest, new_forest, plant
from .tree import NONE

MAX_SIMULATIONS = 1_000_000
MAX_NODES = 2**20  # at once, which take about 500 MB
VALUE_SCALE = 100.0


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


class _Settings(NamedTuple):
    """The arguments of `gumbel_search`, once they are checked."""

    simulations: int
    encoding: Encoding
    seed: int
    noise: bool
    considered: int
    value_scale: float


def gumbel_search(
    policy: Policy,
    states: States,
    simulations: int = 32,
    *,
    encoding: Encoding = "planes",
    seed: int | None = None,
    noise: bool = False,
    considered: int | None = None,
    value_scale: float = VALUE_SCALE,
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
    if considered is None:
        considered = _usually_considered(simulations)
    settings = _Settings(
        simulations=simulations,
        encoding=cast(Encoding, check_choice("encoding", encoding, ENCODINGS)),
        seed=seed_key(seed),
        noise=check_bool("noise", noise),
        considered=check_int("considered", considered, 1, MAX_SIMULATIONS),
        value_scale=check_float("value_scale", value_scale, 0, 1e6),
    )
    return _search(policy, states, states.keys().view(np.int64), settings)


def sample_by_search(
    policy: Policy, states: States, simulations: int, encoding: Encoding, rng: np.random.Generator
) -> Array:
    """The ids of a search with noise, in which even equal positions get samples of their own."""
    settings = _Settings(
        simulations=simulations,
        encoding=encoding,
        seed=0,
        noise=True,
        considered=_usually_considered(simulations),
        value_scale=VALUE_SCALE,
    )
    return _search(policy, states, rng.integers(2**63, size=len(states)), settings).actions


def _usually_considered(simulations: int) -> int:
    return max(4, simulations // 6)


def _search(policy: Policy, states: States, keys: Array, settings: _Settings) -> Searched:
    """With the seed, each position's key, int64 (n,), decides its noise and its order of rolls."""
    rules = states.rules
    found = Searched(
        actions=np.full(len(states), NONE, np.int64),
        policy=np.zeros((len(states), rules.num_actions), np.float32),
        values=np.empty((len(states), rules.players), np.float32),
    )
    trees_at_once = MAX_NODES // (1 + settings.simulations)
    for first in range(0, len(states), trees_at_once):
        rows = slice(first, first + trees_at_once)
        roots = states[rows]
        forest = new_forest(
            len(roots),
            settings.simulations,
            rules.num_actions,
            settings.considered,
            settings.value_scale,
        )
        plant(forest, roots.records, keys[rows], settings.seed)
        with naming_a_wrong_encoding(policy, roots, settings.encoding):
            _grow_fully(forest, policy, rules, settings)
        harvest(forest, found.actions[rows], found.policy[rows], found.values[rows])
    return _in_flat_ids(found, states) if settings.encoding == "flat" else found


def _grow_fully(forest: Forest, policy: Policy, rules: Rules, settings: _Settings) -> None:
    """The trees and the policy take turns, until no tree has a leaf to ask about."""
    scratch = np.zeros(1, SCRATCH)
    leaves = len(forest.trees)
    logits = values = np.empty((0, 0), np.float32)  # nothing has been asked yet
    last_masks = np.empty((0, 0), np.int8)
    while True:
        # These are new arrays each time, as the policy may keep them.
        planes = np.empty((leaves, rules.observation_shape[0], rules.size**2), np.int8)
        masks = np.zeros((leaves, rules.num_actions), np.int8)
        leaves, bad_row = grow(
            forest, rules.tables, scratch, settings.noise, logits, values, planes, masks
        )
        if bad_row != NONE:
            refuse_not_finite(logits, values, last_masks, bad_row)
        if not leaves:
            return
        if settings.encoding == "flat":
            logits, values = evaluate_leaves(policy, forest, rules, scratch)
        else:
            observations = planes[:leaves].reshape(leaves, *rules.observation_shape)
            logits, values = infer(policy, observations, masks[:leaves], rules)
        last_masks = masks


def _in_flat_ids(found: Searched, states: States) -> Searched:
    """Several ids of the planes can have one flat id, so their shares of the policy are added."""
    _, flat_ids = states.rules.shapes("flat")
    policy = np.zeros((len(states), flat_ids), np.float32)
    rows, ids = found.policy.nonzero()
    np.add.at(policy, (rows, states[rows].to_flat(ids)), found.policy[rows, ids])
    choosing = np.flatnonzero(found.actions != NONE)
    found.actions[choosing] = states[choosing].to_flat(found.actions[choosing])
    return found._replace(policy=policy)
