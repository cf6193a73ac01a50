"""The judge as the play page and the replays consult it, with the words that they show."""

from collections.abc import Sequence

import numpy as np

import otonakodomo_agents
from otonakodomo_env import Game, Rules, States
from otonakodomo_env.engine import Array
from otonakodomo_env.render import Event

from ..judge.chances import DECIMALS, DOUBT, chances_a_round_later, chances_of, expert
from .players import training_command, whole_option


class Analyst:
    """`expert`, which plays on every board.

    Attributes:
        note: says whose opinion it is, and how.
        doubt: says where it cannot tell.
    """

    name = "expert"
    margin = 0.03  # smaller changes of a chance are not worth remarking on
    doubt = DOUBT

    def __init__(self, rules: Rules) -> None:
        self._agent = otonakodomo_agents.make(self.name, 0)
        if command := training_command(rules):
            self.note = (
                f"Judged by {self.name}, which learned under the default rules and not these. "
                f"To train one for them: {command}"
            )
        else:
            self.note = (
                f"Judged by {self.name}. Its chances are estimates, for players as good as itself, "
                "who share a draw."
            )

    def choose(self, game: Game) -> tuple[int, ...]:
        """The steps of the option that it would play."""
        return whole_option(self._agent, game)

    def chances(self, states: States) -> Array:
        """Each seat's chance to win, or NaN. Once a game is drawn, nobody has any."""
        chances = chances_of(states)
        drawn = states.is_over & (states.winner < 0) & (states.reason != "forfeit")
        chances[drawn] = 0
        return chances

    def rate(self, events: Sequence[Event[Game]]) -> list[float]:
        """The chance with which each of some choices leaves its player.

        It looks as far as `expert` does, but at every roll where that takes a sample.
        """
        before = events[0].before
        after = States.of([event.after for event in events])
        if before.phase.startswith("setup"):
            chances = expert(budget=0).win_chances(after)
        else:
            chances = chances_a_round_later(after)
        return chances[:, before.player].astype(float).round(DECIMALS).tolist()

    def best(self, game: Game, count: int, besides: Sequence[int] = ()) -> list[tuple[int, ...]]:
        """The steps of the few options that look best at a glance, but for those like `besides`."""
        options = States.of([game]).options()
        steps = [tuple(step for step in padded if step >= 0) for padded in options.steps.tolist()]
        is_swap = options.kind == "swap"
        is_other = np.array([option != tuple(besides) for option in steps])

        chances = expert(budget=0).win_chances(options.after, game.player)
        # A swap is worth what the action after it is.
        chances[is_swap] = expert(budget=0).win_chances(options.after[is_swap])
        ratings = chances[:, game.player].round(DECIMALS)

        # Equal ratings are facings, which the network does not see, or swaps that change nothing.
        # One of them stands for all: `besides` if it is among them, and else one that is no swap.
        preferred = np.lexsort((is_swap, is_other))
        _, best_first = np.unique(-ratings[preferred], return_index=True)
        return [steps[row] for row in preferred[best_first] if is_other[row]][:count]
