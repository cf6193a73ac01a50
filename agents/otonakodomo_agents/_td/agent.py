"""The agent that plays the value network's favourite option."""

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env._engine.jit import kernel
from otonakodomo_env._engine.options import next_step
from otonakodomo_env._engine.state import Array
from otonakodomo_env._rules import tables_for

from .._base import BuiltInAgent
from .network import Network, forget, new_minds
from .policy import td_option


@kernel()
def _choose(network: Network, minds: Array, states: Array, tables: Array, actions: Array) -> None:
    for row in range(len(states)):
        forget(network, minds[0])
        index, pose = td_option(network, minds[0], states[row], tables[0])
        actions[row] = next_step(states[row], tables[0], minds[0].options[0, index], pose)


class TDAgent(BuiltInAgent):
    def __init__(self, net):
        self.net=net; self._minds=new_minds()
    def _choose(self, states: Array, rules: Rules) -> Array:
        actions = np.empty(len(states), np.int64)
        _choose(self.net, self._minds, states, tables_for(rules), actions)
        return actions
