"""The weakest baseline."""

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env.engine.chance import AGENT_STREAM, mix
from otonakodomo_env.engine.jit import kernel
from otonakodomo_env.engine.slots import random_action
from otonakodomo_env.engine.state import Array

from ..base import BuiltInAgent


@kernel
def _draw(states: Array, seed: int, drawn: int, actions: Array) -> None:
    for row in range(len(states)):
        actions[row] = random_action(states[row], mix(mix(seed, AGENT_STREAM), drawn + row))


class RandomAgent(BuiltInAgent):
    """Picks uniformly among the legal ids at each step."""

    _drawn = 0

    def _choose(self, states: Array, rules: Rules) -> Array:
        actions = np.empty(len(states), np.int64)
        _draw(states, self._seed, self._drawn, actions)
        self._drawn += len(states)
        return actions
