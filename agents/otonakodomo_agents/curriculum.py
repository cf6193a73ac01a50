"""Start positions near the end of a game, where a new learner can win by chance."""

import os
from typing import Unpack

import numpy as np

from otonakodomo_env import Agent, RuleOptions, Rules, States
from otonakodomo_env._util.checks import check_int, seed_key
from otonakodomo_env.engine import Array

from .playing import play_games
from .registry import make

_GAMES_AT_ONCE = 1024


def endgames(
    count: int,
    rounds: int,
    rules: Rules | None = None,
    *,
    agent: str | os.PathLike[str] | Agent = "greedy",
    seed: int | None = None,
    **rule_options: Unpack[RuleOptions],
) -> States:
    """Positions from generated games, each `rounds` rounds before its game ended: for `starts=`.

    Each is the first choice of a round. A game shorter than that gives its first round.

    Args:
        count: how many games, and positions.
        rounds: 1 gives the start of the round in which the game ended, 2 the one before, and so on.
        rules: a `Rules`. Its keywords, such as `players=3`, may be given in its place.
        agent: who plays every seat: a spec, as `make` takes, or an agent.
        seed: decides the games.

    Examples:
        >>> import gymnasium
        >>> envs = gymnasium.make_vec("Otonakodomo-v0", 8, starts=endgames(100, rounds=3, seed=0))
    """
    count = check_int("count", count, 1, 2**22)
    rounds = check_int("rounds", rounds, 1, 10**6)
    rules = Rules.of(rules, **rule_options)
    # Not `seed` itself, or an environment with that seed would go on with these games' own dice.
    dice_seed, agent_seed = np.random.default_rng(seed_key(seed)).integers(2**63, size=2).tolist()
    player = agent if isinstance(agent, Agent) else make(agent, agent_seed)
    chunks = np.split(np.arange(count), range(_GAMES_AT_ONCE, count, _GAMES_AT_ONCE))
    return States.concatenate(_play(player, rules, dice_seed, chunk, rounds) for chunk in chunks)


def _play(agent: Agent, rules: Rules, seed: int, numbers: Array, rounds: int) -> States:
    """One position of each of the games `numbers`, in their order."""
    last_round = np.full(len(numbers), -1)
    openings: list[States] = []  # of every round
    owners: list[Array] = []  # and the games that they belong to

    def watch(states: States, games: Array, _: Array) -> None:
        opening = (states.rounds > last_round[games]) & (states.phase != "setup")
        if opening.any():
            last_round[games[opening]] = states.rounds[opening]
            openings.append(states[opening])
            owners.append(games[opening])

    play_games([agent], np.zeros((len(numbers), rules.players), int), rules, seed, numbers, watch)
    if (last_round < 0).any():
        raise ValueError("the agent played an illegal action in the set-up")
    states = States.concatenate(openings)
    games = np.concatenate(owners)
    wanted_round = np.maximum(last_round + 1 - rounds, 0)
    wanted = np.flatnonzero(states.rounds == wanted_round[games])
    return states[wanted[games[wanted].argsort()]]
