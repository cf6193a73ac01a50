"""The seats of the Gymnasium views: where the learner sits, and who plays the others."""

import inspect
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._util.checks import brief, check_bool, check_int
from .._util.entry_points import make_agent
from .._util.mixtures import agent_names, check_mixture
from ..engine.state import Array
from .agents import Agent

_MOST_PASSED_OVER = 1000


class _Mixture(NamedTuple):
    members: list[Agent]
    names: Array  # of str objects (members,)
    ends: Array  # float64 (members,): the running total of their shares
    drawn: Array  # int64 (games,): who plays in each game


class Opponents:
    """`agents[k]` sits `k + 1` turns after the learner. It is an agent, or a mixture of them.

    Those given by a spec are made anew from each seed, so that an episode follows from it alone.
    Their own seeds are draws from a generator, and so tell nothing of the seed of the dice.
    """

    _trust_pickle = False
    _games = 1
    _mixtures: tuple[_Mixture, ...] = ()

    def __init__(
        self, opponent: Any, seat: Any, players: int, trust_pickle: bool, games: int = 1
    ) -> None:
        self._players, self._games = players, games
        self._trust_pickle = check_bool("trust_pickle", trust_pickle)
        self.random_seat = seat is None or (isinstance(seat, str) and seat == "random")
        self._seat = (
            0 if self.random_seat else check_int('seat (or "random")', seat, 0, players - 1)
        )
        self.replace(opponent, np.random.default_rng())

    @property
    def given(self) -> Any:
        """One opponent as it was given, or a tuple of them."""
        return self._given[0] if len(self._given) == 1 else tuple(self._given)

    def replace(self, opponent: Any, rng: np.random.Generator) -> None:
        """If this raises, the opponents stay as they were."""
        given = list(opponent) if isinstance(opponent, list | tuple) else [opponent]
        if len(given) not in (1, self._players - 1):
            raise ValueError(f"expected one opponent or {self._players - 1}, not {len(given)}")
        given = [dict(one) if isinstance(one, Mapping) else one for one in given]
        made = [(self._mix if isinstance(one, dict) else self._make)(one, rng) for one in given]
        self._given = given
        self._mixtures = tuple(one for one in made if isinstance(one, _Mixture))
        self.agents: list[Agent | _Mixture] = made * ((self._players - 1) // len(made))
        self.draw(np.arange(self._games), rng)

    def _mix(self, given: dict[Any, Any], rng: np.random.Generator) -> _Mixture:
        members, shares = check_mixture(given)
        made, names = [self._make(one, rng) for one in members], agent_names(members)
        return _Mixture(made, np.array(names, object), shares.cumsum(), np.zeros(self._games, int))

    def _make(self, given: Any, rng: np.random.Generator) -> Agent:
        if isinstance(given, str | os.PathLike):
            return make_agent(given, int(rng.integers(2**63)), self._trust_pickle)
        if not isinstance(given, Agent) or inspect.isclass(given):
            raise ValueError(
                "an opponent is a spec, as otonakodomo_agents.make takes, an object with "
                f"act(game), or a dict from those to weights, not {brief(given)}"
            )
        return given

    def reseed(self, rng: np.random.Generator) -> None:
        self.replace(self._given, rng)

    def draw(self, games: Array, rng: np.random.Generator) -> None:
        """Draw from each mixture for games that start."""
        for mixture in self._mixtures:
            mixture.drawn[games] = mixture.ends[:-1].searchsorted(rng.random(len(games)), "right")

    def info(self, games: Array) -> dict[str, Array]:
        """Who was drawn for those games, if there is a mixture."""
        if not self._mixtures:
            return {}
        first, *others = (mixture.names[mixture.drawn[games]] for mixture in self._mixtures)
        return {"opponent": sum((", " + names for names in others), first)}

    def agent(self, turns_after: int) -> Agent:
        """Who plays a seat of the only game."""
        one = self.agents[turns_after - 1]
        return one.members[one.drawn[0]] if isinstance(one, _Mixture) else one

    def to_act(self, games: Array, turns_after: Array) -> Iterator[tuple[Agent, Array]]:
        """Each agent, with a mask of those games in which it is to act."""
        for offset, one in enumerate(self.agents, 1):
            seated = turns_after == offset
            if isinstance(one, _Mixture):
                drawn = one.drawn[games]
                yield from ((agent, seated & (drawn == n)) for n, agent in enumerate(one.members))
            else:
                yield one, seated

    def seats_for(self, to_act: Array, from_position: bool, rng: np.random.Generator) -> Array:
        """The learner's seats in new games. From a position, "random" is the player to act."""
        if not self.random_seat:
            return np.full(len(to_act), self._seat)
        drawn = rng.integers(self._players, size=len(to_act))
        return to_act.copy() if from_position else drawn


def check_passed_over(games: int) -> None:
    """Give up on start positions from which the learner never gets a turn."""
    if games > _MOST_PASSED_OVER:
        raise ValueError(
            f"from these start positions {_MOST_PASSED_OVER} games in a row ended before the "
            'learner could act: start earlier, or let it be the player to act, with seat="random"'
        )
