"""The weakest baseline."""

import numpy as np

from otonakodomo_env import States
from otonakodomo_env.engine import (
    Array,
    Phase,
    State,
    Tables,
    compiled,
    kernel,
    list_options,
    lowest,
    mix,
)

from ..base import BuiltInAgent
from ..common.lookahead import AGENT_STREAM, Workspace, below, uniform


@compiled
def random_id(mask: Array, bits: int) -> int:
    """One of the ids that a mask allows, from an output of `mix`."""
    legal = 0
    for allowed in mask:
        legal += allowed
    skipped, action = below(bits, legal), -1
    while skipped >= 0:
        action += 1
        skipped -= mask[action]
    return action


@kernel
def _draw(masks: Array, seed: int, drawn: int, actions: Array) -> None:
    for row in range(len(masks)):
        actions[row] = random_id(masks[row], mix(mix(seed, AGENT_STREAM), drawn + row))


@compiled
def random_option(state: State, tables: Tables, workspace: Workspace, key: int) -> tuple[int, int]:
    """At the lead, the two rolls are as likely as all cube moves together."""
    total = list_options(state, tables, workspace.scratch, workspace.options)
    rolling = state.phase == Phase.LEAD and uniform(key, 2) < 0.5
    index = below(mix(key, 3), 2 if rolling else total)
    return index, lowest(workspace.options[index].poses)


class RandomAgent(BuiltInAgent):
    """Picks uniformly among the legal ids at each step."""

    _drawn = 0

    def _choose(self, states: States) -> Array:
        actions, draws = np.empty(len(states), np.int64), len(states)
        first, self._drawn = self._drawn, self._drawn + draws  # at once, as threads may share it
        _draw(states.action_mask(), self._seed, first, actions)
        return actions
