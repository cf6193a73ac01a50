"""The agent that plays the value network's favourite option."""

import os
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from otonakodomo_env import Game, Rules, States
from otonakodomo_env._util.checks import check_seats
from otonakodomo_env.engine import (
    DICE,
    STATE,
    Array,
    Ending,
    Phase,
    State,
    Tables,
    compiled,
    dice_to_roll,
    kernel,
    next_step,
)

from ..base import BuiltInAgent, as_states, check_states
from ..common.lookahead import try_option
from ..training.weights import given_weights, shipped_weights
from .network import Network, clear_sum, network_of, new_scorer, write_chances
from .policy import NOW, play_round, td_option

NO_VIEWER = -1


@kernel
def _choose(
    network: Network, scorers: Array, records: Array, tables: Array, actions: Array
) -> None:
    scorer = scorers[0]
    for row in range(len(records)):
        clear_sum(network, scorer)
        index, pose = td_option(network, scorer, records[row], tables[0])
        actions[row] = next_step(records[row], tables[0], scorer.options[NOW, index], pose)


@compiled
def last_chooser(state: State, tables: Tables) -> int:
    """In whose view the network has learned to evaluate a position where dice are due."""
    if state.phase == Phase.SETUP_ROLL:
        last_colour = max(state.die // DICE - 1, 0)
        return tables.owner[last_colour]
    if state.cube == state.dealer:  # who has just chosen a roll
        return state.dealer
    turns_back = 2 if state.rounds else 1  # the last round's last player, or the last to set up
    return (state.dealer + tables.players - turns_back) % tables.players


@kernel
def _estimate(
    network: Network, scorers: Array, records: Array, tables: Array, viewers: Array, chances: Array
) -> None:
    """Where there is NO_VIEWER, a player to act first chooses as `td` would."""
    scorer = scorers[0]
    for row in range(len(records)):
        clear_sum(network, scorer)
        state = records[row]
        viewer = viewers[row]
        if viewer == NO_VIEWER:
            if state.ending != Ending.NONE or dice_to_roll(state, tables[0]):
                viewer = last_chooser(state, tables[0])
            else:
                viewer = state.player
                index, pose = td_option(network, scorer, state, tables[0])
                try_option(state, tables[0], scorer.options[NOW, index], pose, scorer.trial[NOW])
                state = scorer.trial[NOW, 0]
        write_chances(network, scorer, state, tables[0], viewer, chances[row])


@kernel
def _estimate_round(
    network: Network, scorers: Array, records: Array, tables: Array, games: Array, chances: Array
) -> None:
    """`games` is room for one position, in which each is played on."""
    scorer = scorers[0]
    game = games[0]
    for row in range(len(records)):
        clear_sum(network, scorer)
        games[0] = records[row]
        viewer = play_round(network, scorer, game, tables[0], last_chooser(game, tables[0]))
        write_chances(network, scorer, game, tables[0], viewer, chances[row])


class TDAgent(BuiltInAgent):
    """Plays the option after which its network most expects to win. It does not use its seed.

    Args:
        weights: a file or a run's folder; by default the shipped network for the players at hand.
    """

    def __init__(
        self, seed: int | None = None, weights: str | os.PathLike[str] | None = None
    ) -> None:
        super().__init__(seed)
        self._weights = given_weights("td", weights)
        self._networks: dict[Rules, Network] = {}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_networks": {}}  # so that playing does not change its pickle

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _networks={})  # stored opponents may hold these in an older form

    @overload
    def win_chances(self, game: Game, viewer: int | None = None) -> list[float]: ...
    @overload
    def win_chances(self, game: States, viewer: ArrayLike | None = None) -> Array: ...
    def win_chances(
        self, game: Game | States, viewer: ArrayLike | None = None
    ) -> list[float] | Array:
        """Each seat's estimated chance to win, at any moment. A draw is shared equally.

        Args:
            game: a `Game`, which gives a list; or `States`, which give float32 (n, players).
            viewer: by default, a player who is to act first chooses as `td` would. Given the seat
                whose option has just led to each position, the network evaluates it as it stands,
                which is far quicker, and is how `td` compares afterstates.

        Examples:
            >>> len(TDAgent().win_chances(Game(Rules(players=3))))
            3
        """
        states = game if isinstance(game, States) else as_states(game)
        rules = states.rules
        if viewer is None:
            viewers = np.full(len(states), NO_VIEWER)
        else:
            viewers = check_seats("viewer", viewer, len(states), rules.players)
        chances = np.empty((len(states), rules.players), np.float32)
        _estimate(
            self._network(rules), new_scorer(), states.records, rules.tables, viewers, chances
        )
        return chances if isinstance(game, States) else chances[0].tolist()

    def round_chances(self, states: States) -> Array:
        """`win_chances`, float32 (n, players), once `td` has played on until dice are due.

        That takes longer, but tells far better what a roll is worth.
        """
        check_states(states)
        rules = states.rules
        chances = np.empty((len(states), rules.players), np.float32)
        games = np.zeros(1, STATE)
        network = self._network(rules)
        _estimate_round(network, new_scorer(), states.records, rules.tables, games, chances)
        return chances

    def _network(self, rules: Rules) -> Network:
        if rules not in self._networks:
            weights = self._weights or shipped_weights("td", rules.players)
            self._networks[rules] = network_of(weights, rules)
        return self._networks[rules]

    def _choose(self, states: States) -> Array:
        rules = states.rules
        actions = np.empty(len(states), np.int64)
        _choose(self._network(rules), new_scorer(), states.records, rules.tables, actions)
        return actions
