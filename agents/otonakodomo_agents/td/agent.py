"""The agent that plays the value network's favourite option."""

import os

import numpy as np

from otonakodomo_env import Game, Rules
from otonakodomo_env.engine.jit import kernel
from otonakodomo_env.engine.options import next_step
from otonakodomo_env.engine.state import Array

from ..base import BuiltInAgent, awaiting_action
from ..lookahead import try_option
from ..weights import given_weights, shipped_weights
from .features import row_count
from .network import Network, aligned, forget, new_minds, write_chances
from .policy import td_option


@kernel
def _judge(
    network: Network, minds: Array, states: Array, tables: Array, actions: Array, chances: Array
) -> None:
    """`chances` may have no rows, and is then not written."""
    mind = minds[0]
    for row in range(len(states)):
        state = states[row]
        forget(network, mind)
        index, pose = td_option(network, mind, state, tables[0])
        actions[row] = next_step(state, tables[0], mind.options[0, index], pose)
        if len(chances):
            try_option(state, tables[0], mind.options[0, index], pose, mind.spare[0])
            write_chances(network, mind, mind.spare[0, 0], tables[0], state.player, chances[row])


@kernel
def _estimate(
    network: Network, minds: Array, states: Array, tables: Array, viewer: int, chances: Array
) -> None:
    for row in range(len(states)):
        forget(network, minds[0])
        write_chances(network, minds[0], states[row], tables[0], viewer, chances[row])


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
        self._minds = new_minds()

    def win_chances(self, game: Game) -> list[float]:
        """Each player's estimated chance to win, when the player to act chooses as `td` would."""
        return self._advise(awaiting_action(game), game.rules)[1][0].tolist()

    def _network(self, rules: Rules) -> Network:
        if rules not in self._networks:
            weights = self._weights or shipped_weights("td", rules.players)
            rows, heads = (row_count(rules.size), weights.width), (rules.players - 1, weights.width)
            weights.check_fit(rules, {"rows": rows, "heads": heads})
            tensors = weights.tensors
            self._networks[rules] = aligned(tensors["rows"]), aligned(tensors["heads"])
        return self._networks[rules]

    def _advise(self, states: Array, rules: Rules, estimate: bool = True) -> tuple[Array, Array]:
        """The id to play in each position, and each seat's chance after that option."""
        actions = np.empty(len(states), np.int64)
        chances = np.empty((len(states) * estimate, rules.players), np.float32)
        _judge(self._network(rules), self._minds, states, rules.tables, actions, chances)
        return actions, chances

    def _chances(self, states: Array, rules: Rules, viewer: int) -> Array:
        """Each seat's chance in positions that a choice of `viewer` has just led to."""
        chances = np.empty((len(states), rules.players), np.float32)
        _estimate(self._network(rules), self._minds, states, rules.tables, viewer, chances)
        return chances

    def _choose(self, states: Array, rules: Rules) -> Array:
        return self._advise(states, rules, estimate=False)[0]
