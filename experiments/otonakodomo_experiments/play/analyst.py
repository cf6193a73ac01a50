"""The one place that says how good a position or a choice is, for hints and reviews."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import otonakodomo_agents
from otonakodomo_env import Game, Rules, States
from otonakodomo_env.engine import COLOURS, DICE
from otonakodomo_env.render import Event

from .players import training_command, whole_option

Chances = NDArray[np.float64]

LAST_ROUNDS = 5  # in which the limit, which the network does not see, may decide the game


class Analyst:
    """`expert`, which plays on every board.

    Attributes:
        note: says whose opinion it is, and how.
        doubt: says where it cannot tell.
    """

    name = "expert"
    margin = 0.03  # smaller changes of a chance are not worth remarking on
    doubt = (
        "The judge cannot tell the chances while dice stand on all four sides of the centre, or "
        f"in the last {LAST_ROUNDS} rounds before the limit."
    )

    def __init__(self, rules: Rules) -> None:
        self._agent = otonakodomo_agents.make("expert", 0)
        self._unsearched = otonakodomo_agents.make("expert", budget=0)
        self.note = (
            f"Judged by {self.name}. Its chances are estimates, for players as good as itself, "
            "who share a draw."
        )
        if command := training_command(rules):
            self.note = (
                f"Judged by {self.name}, which learned under the default rules and not these. "
                f"To train one for them: {command}"
            )

    def choose(self, game: Game) -> tuple[int, ...]:
        """The steps of the option that it would play."""
        return whole_option(self._agent, game)

    def chances(self, states: States) -> Chances:
        """Each seat's chance to win, or NaN. Where dice are due, it is the mean over every roll."""
        table = states.rules.tables[0]
        beside = states.records["occupant"][:, table["neighbour"][table["centre"]]]
        walled = (beside < COLOURS * DICE).all(1)
        late = states.rounds >= states.rules.max_rounds - LAST_ROUNDS
        known = states.is_over | ~(walled | late)
        chances = np.full((len(states), states.rules.players), np.nan)
        chances[known] = _over_rolls(self._agent.win_chances, states[known])
        chances[states.is_over & (states.winner < 0) & (states.reason != "forfeit")] = 0
        return chances

    def rate(self, events: Sequence[Event[Game]]) -> list[float]:
        """The chance with which each of some choices leaves its player.

        It looks as far as `expert` does, but at every roll where that takes a sample.
        """
        if events[0].before.phase.startswith("setup"):
            chances = self._agent.win_chances(States.of([event.after for event in events]))
        else:
            ends = [self._finish_round(event.after) for event in events]
            chances = _over_rolls(self._agent.round_chances, States.of(ends))
        return chances[:, events[0].before.player].astype(float).round(4).tolist()

    def best(self, game: Game, count: int, besides: Sequence[int] = ()) -> list[tuple[int, ...]]:
        """The steps of the few options that look best at a glance, but for those like `besides`."""
        _, padded, after, kinds = States.of([game]).options()
        options = [tuple(step for step in steps if step >= 0) for steps in padded.tolist()]
        ratings, swaps = self._agent.win_chances(after, game.player), kinds == "swap"
        ratings[swaps] = self._agent.win_chances(after[swaps])  # by the action that follows
        # Equal ratings are facings, which the network does not see, or swaps that change nothing.
        first = np.lexsort((swaps, [option != tuple(besides) for option in options]))
        rows = first[np.unique(-ratings[first, game.player].round(4), return_index=True)[1]]
        return [options[row] for row in rows if options[row] != tuple(besides)][:count]

    def _finish_round(self, game: Game) -> Game:
        game = game.copy()
        while not game.is_over and not game.dice_to_roll:
            game.apply(self._unsearched.act(game))
        return game


def _over_rolls(estimate: Callable[[States], NDArray[Any]], states: States) -> Chances:
    chances, due = np.zeros((len(states), states.rules.players)), states.dice_to_roll > 0
    chances[~due] = estimate(states[~due])
    parent, probability, rolled = states.possible_rolls()
    np.add.at(chances, parent, probability[:, None] * estimate(rolled))
    return chances
