"""Who plays the other seats of a single-seat environment, and where the learner sits."""

import inspect
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._util.checks import brief, check_bool, check_id, is_sequence
from .._util.entry_points import make_agent, read_spec
from .._util.mixtures import agent_names, check_mixture
from ..core.actions import refuse
from ..core.encodings import PlanesId
from ..core.game import Game
from ..core.states import States
from ..engine.state import Array
from .agents import Agent, act_many

_OneOpponent: TypeAlias = Agent | str | os.PathLike[str] | Mapping[Any, float]
#: What `opponent=` takes: a spec, an agent or a mixture of those, or one such for each other seat.
Opponent: TypeAlias = _OneOpponent | Sequence[_OneOpponent]


class _Mixture(NamedTuple):
    members: list[Agent]
    names: Array  # of str objects (members,)
    ends: Array  # float64 (members,): the running total of their shares
    drawn: Array  # int64 (games,): who plays in each game


class Opponents:
    """`agents[k]` sits `k + 1` turns after the learner. It is an agent, or a mixture of them.

    Those given by a spec are made anew from each seed, so that an episode follows from it alone.
    The files that a spec names are read only once, so a reset never changes who the opponent is.
    Their own seeds are draws from a generator, and so tell nothing of the seed of the dice.
    """

    # These defaults are for pickles from before each option.
    _trust_pickle = False
    _games = 1
    _mixtures: tuple[_Mixture, ...] = ()

    def __init__(
        self,
        opponent: Opponent,
        seat: int | str | None,
        players: int,
        trust_pickle: bool,
        games: int = 1,
    ) -> None:
        self._players = players
        self._games = games
        self._trust_pickle = check_bool("trust_pickle", trust_pickle)
        self.random_seat = seat is None or (isinstance(seat, str) and seat.lower() == "random")
        self._seat = 0
        if not self.random_seat:
            self._seat = check_id('seat (or "random")', seat, 0, players - 1)
        self.replace(opponent, np.random.default_rng())

    # Who they are

    @property
    def given(self) -> Opponent:
        """One opponent as it was given, or a tuple of them."""
        return self._given[0] if len(self._given) == 1 else tuple(self._given)

    def replace(self, opponent: Opponent, rng: np.random.Generator) -> None:
        """Make new opponents. If this raises, the old ones stay."""
        listed: list[Any] = list(opponent) if is_sequence(opponent) else [opponent]
        other_seats = self._players - 1
        if len(listed) not in (1, other_seats):
            raise ValueError(f"expected one opponent or {other_seats}, not {len(listed)}")

        given = [_read(one) for one in listed]
        made: list[Agent | _Mixture] = [
            self._mix(one, rng) if isinstance(one, Mapping) else self._make(one, rng)
            for one in given
        ]

        self._given = given
        self._mixtures = tuple(one for one in made if isinstance(one, _Mixture))
        self.agents = made if len(made) == other_seats else made * other_seats
        self._draw_members(np.arange(self._games), rng)

    def reseed(self, rng: np.random.Generator) -> None:
        self.replace(self._given, rng)

    def _mix(self, mixture: Mapping[Any, float], rng: np.random.Generator) -> _Mixture:
        members, shares = check_mixture(mixture)
        return _Mixture(
            members=[self._make(member, rng) for member in members],
            names=np.array([str(name) for name in agent_names(members)], object),
            ends=shares.cumsum(),
            drawn=np.zeros(self._games, int),
        )

    def _make(self, given: object, rng: np.random.Generator) -> Agent:
        if isinstance(given, str | os.PathLike):
            return make_agent(given, int(rng.integers(2**63)), self._trust_pickle)
        if not isinstance(given, Agent) or inspect.isclass(given):
            raise ValueError(
                "an opponent is a spec, as otonakodomo_agents.make takes, an object with "
                f"act(game), or a dict from those to weights, not {brief(given)}"
            )
        return given

    # Each game's table

    @property
    def seat(self) -> int | str:
        """The learner's, as it was given."""
        return "random" if self.random_seat else self._seat

    def sit_down(
        self, games: Array, to_act: Array, from_position: bool, rng: np.random.Generator
    ) -> Array:
        """Draw the opponents of games that start, and return the learner's seats in them.

        From a position, a "random" seat is that of the player `to_act`.
        """
        if self.random_seat:
            drawn = rng.integers(self._players, size=len(games))
            seats = to_act.copy() if from_position else drawn
        else:
            seats = np.full(len(games), self._seat)
        self._draw_members(games, rng)
        return seats

    def _draw_members(self, games: Array, rng: np.random.Generator) -> None:
        for mixture in self._mixtures:
            mixture.drawn[games] = mixture.ends[:-1].searchsorted(rng.random(len(games)), "right")

    def names(self, games: Array) -> Array | None:
        """Who was drawn for each of those games, or None if there is no mixture."""
        if not self._mixtures:
            return None
        names, *others = (mixture.names[mixture.drawn[games]] for mixture in self._mixtures)
        for more in others:
            names = names + ", " + more
        return names

    # Their moves. An illegal one raises, whatever `illegal` says of the learner's.

    def act(self, game: Game, seat: int) -> PlanesId:
        """The id of the opponent to act in the only game, where the learner has `seat`."""
        agent = self.agents[(game.player - seat) % self._players - 1]
        if isinstance(agent, _Mixture):
            agent = agent.members[agent.drawn[0]]
        action = agent.act(game.copy())
        refuse(game.copy(), action, f"opponent {type(agent).__name__}")
        return PlanesId(game._action_id(action))

    def act_many(self, states: States, games: Array, seats: Array) -> Array:
        """As `act`, for the positions of `games`, with one call to each agent."""
        actions = np.empty(len(games), np.int64)
        for agent, rows in self._to_act(games, (states.player - seats) % self._players):
            if rows.all():
                actions[:] = act_many(agent, states)
            elif rows.any():
                actions[rows] = act_many(agent, states[rows])
        for row in np.flatnonzero(~are_legal(actions, states.action_mask())).tolist():
            refuse(states.game(row), int(actions[row]), f"an opponent in game {games[row]}")
        return actions

    def _to_act(self, games: Array, turns_after: Array) -> Iterator[tuple[Agent, Array]]:
        """Each agent, with a mask of the games in which it is to act."""
        for offset, one in enumerate(self.agents, 1):
            seated = turns_after == offset
            if isinstance(one, _Mixture):
                drawn = one.drawn[games]
                for number, member in enumerate(one.members):
                    yield member, seated & (drawn == number)
            else:
                yield one, seated


def _read(opponent: Any) -> Any:
    """One opponent, with each spec's files read, and with a copy of any mixture."""
    if isinstance(opponent, Mapping):
        return {_read(member): weight for member, weight in opponent.items()}
    if isinstance(opponent, str | os.PathLike):
        return read_spec(opponent)
    return opponent


def are_legal(actions: Array, masks: Array) -> Array:
    """Whether each row's mask allows its id, which may be any integer; bool (n,)."""
    rows, ids = masks.shape
    in_range = (actions >= 0) & (actions < ids)
    return in_range & (masks[np.arange(rows), actions * in_range] != 0)
