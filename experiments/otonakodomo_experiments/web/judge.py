"""The one place that says how good a position or a choice is, for hints and reviews."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import otonakodomo_agents
from otonakodomo_env import Game, Rules, States
from otonakodomo_env.render import Event

from .players import fits, whole_option

Chances = NDArray[np.float64]

JUDGE = "td"  # any agent with the same `win_chances` will do
STAND_IN = "greedy"  # plays on every board
PLAYOUTS, HORIZON = 200, 30  # the stand-in's games from each position, and their most rounds


class Judge:
    """`td` where it fits the board. Elsewhere `greedy` stands in, and plays positions out.

    Attributes:
        name: the agent's.
        note: says who judges, and how.
        margin: smaller changes of a chance are not worth remarking on.
    """

    def __init__(self, rules: Rules) -> None:
        self._estimates = fits(JUDGE, rules)
        self.name, self.margin = (JUDGE, 0.03) if self._estimates else (STAND_IN, 0.15)
        self._agent: Any = otonakodomo_agents.make(self.name, 0)
        if not self._estimates:
            self.note = (
                f"{JUDGE} does not fit this board, so the weaker {STAND_IN} judges: a chance is "
                f"the share of {PLAYOUTS} games that it plays out, and is rough."
            )
        elif rules == Rules(rules.players, max_rounds=rules.max_rounds):
            self.note = f"Judged by {JUDGE}. Its chances are estimates."
        else:
            self.note = f"Judged by {JUDGE}, which learned under the default rules and not these."

    def choose(self, game: Game) -> tuple[int, ...]:
        """The steps of the option that it would play."""
        return whole_option(self._agent, game)

    def chances(self, states: States) -> Chances:
        """Each seat's chance to win. Where dice are due, it is the mean over every roll."""
        chances = (states.winner[:, None] == np.arange(states.rules.players)).astype(float)
        going, due = ~states.is_over, states.dice_to_roll > 0
        if not self._estimates:
            chances[going] = self._play_out(states[going])
            return chances
        chances[going & ~due] = self._agent.win_chances(states[going & ~due])
        parent, probability, rolled = states.possible_rolls()
        np.add.at(chances, parent, probability[:, None] * self._agent.win_chances(rolled))
        return chances

    def rate(self, events: Sequence[Event[Game]]) -> list[float]:
        """The chance with which each of one or more choices leaves its player."""
        after = States.of([event.after for event in events])
        seats = np.array([event.before.player for event in events])
        return self._rate(after, seats, np.array([event.kind for event in events])).tolist()

    def best(self, game: Game, count: int) -> list[tuple[int, ...]]:
        """The steps of the best few options; none where rating them all would take too long."""
        if not self._estimates:
            return []
        _, steps, after, kinds = States.of([game]).options()
        ratings = self._rate(after, np.full(len(after), game.player), kinds)
        # Equal ratings are facings, which the network does not see, or swaps that change nothing.
        plain_first = np.argsort(kinds == "swap", kind="stable")
        rows = plain_first[np.unique(-ratings[plain_first], return_index=True)[1][:count]]
        return [tuple(step for step in steps[row].tolist() if step >= 0) for row in rows]

    def _rate(self, after: States, seats: NDArray[Any], kinds: NDArray[Any]) -> Chances:
        """As `td` compares options: by the afterstate, and a swap by the action after it."""
        if self._estimates:
            chances, swaps = self._agent.win_chances(after, seats), kinds == "swap"
            chances[swaps] = self._agent.win_chances(after[swaps])
        else:
            chances = self.chances(after)
        return chances[np.arange(len(after)), seats].astype(float).round(4)

    def _play_out(self, starts: States) -> Chances:
        wins, rng = np.zeros((len(starts), starts.rules.players)), np.random.default_rng(0)
        origin = np.repeat(np.arange(len(starts)), PLAYOUTS)
        states, last_round = starts[origin], starts.rounds + HORIZON
        while len(states):
            states = states.roll(rng)
            states = states.apply(self._agent.act_many(states))
            won = states.winner >= 0
            np.add.at(wins, (origin[won], states.winner[won]), 1)
            going = np.flatnonzero(~states.is_over & (states.rounds < last_round[origin]))
            states, origin = states[going], origin[going]
        return wins / PLAYOUTS
