"""The agents of a dataset. A shard's games are the same whether or not those before were played."""

import numpy as np

from otonakodomo_env import Rules, States
from otonakodomo_env.engine import Array

from ..runner.answers import ReplyLog
from ..runner.entrants import Entrant
from ..runner.plan import agent_seed
from ..runner.seated import SeatedAgent, trial_position


class Player:
    """An agent for one shard. A language model's calls go through the shard's log."""

    def __init__(self, agent: SeatedAgent, digest: str, log: ReplyLog) -> None:
        self._agent = agent
        self._memory = log.of(digest)
        self.batched = agent.batched

    def choose(self, states: States) -> Array:
        """An id for each position. Only a language model that forfeits gives an illegal one."""
        if self._agent.chats:
            return np.array(self._agent.converse(states, self._memory).ids)
        return self._agent.act_many(states)


class Players:
    """Makes the agents afresh for each shard, except those that draw from one stream in all."""

    def __init__(
        self, entrants: tuple[Entrant, ...], rules: Rules, seed: int, trust_pickle: bool
    ) -> None:
        self._entrants = entrants
        self._rules = rules
        self._seed = seed
        self._trust_pickle = trust_pickle
        for number in range(len(entrants)):  # so that a faulty one stops us before any file is made
            self._make(number, shard=0).try_out()
        self._lasting = {
            number: self._make(number, shard=0)
            for number, entrant in enumerate(entrants)
            if _draws_at_each_step(entrant) and not _searches(entrant)
        }

    def for_shard(self, shard: int, log: ReplyLog) -> list[Player]:
        players = []
        for number, entrant in enumerate(self._entrants):
            agent = self._lasting.get(number) or self._make(number, shard)
            players.append(Player(agent, entrant.identity.digest, log))
        return players

    def skip(self, actors: Array) -> None:
        """Make the draws of a shard that is not played again, given who acted in each row."""
        for number, agent in self._lasting.items():
            steps = np.count_nonzero(actors == number)
            agent.act_many(trial_position(self._rules)[np.zeros(steps, int)])

    def _make(self, number: int, shard: int) -> SeatedAgent:
        entrant = self._entrants[number]
        samples_by_search = _draws_at_each_step(entrant) and _searches(entrant)
        if entrant.identity.built_in and not samples_by_search:
            # One seed for all shards, so that their size changes no game.
            seed = (self._seed + number) % 2**32
        else:
            seed = agent_seed(self._seed, shard, number)
        return SeatedAgent(entrant, seed, self._rules, self._trust_pickle)


def _draws_at_each_step(entrant: Entrant) -> bool:
    """Of built-in agents. The others of them take their chances from the seed and the position."""
    identity = entrant.identity
    if not identity.built_in or entrant.chats:
        return False
    return identity.built_in == "random" or not identity.parameters.get("deterministic", True)


def _searches(entrant: Entrant) -> bool:
    """How many numbers a search draws depends on the position, so they cannot be skipped."""
    return bool(entrant.identity.parameters.get("simulations"))
