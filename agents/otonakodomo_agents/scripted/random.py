"""The weakest baseline, and the random choices that other agents and learners borrow."""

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

ROLLS = 2  # the cube holder's first options: the usual roll, and that with one more die


@compiled
def random_id(mask: Array, bits: int) -> int:
    """One of the ids that a mask allows, from an output of `mix`."""
    legal = 0
    for allowed in mask:
        legal += allowed
    to_skip = below(bits, legal)
    action = -1
    while to_skip >= 0:
        action += 1
        to_skip -= mask[action]
    return action


@kernel
def _draw(masks: Array, seed: int, drawn: int, actions: Array) -> None:
    """`drawn` is how many ids the agent has drawn before these."""
    key = mix(seed, AGENT_STREAM)
    for row in range(len(masks)):
        actions[row] = random_id(masks[row], mix(key, drawn + row))


@compiled
def random_option(state: State, tables: Tables, workspace: Workspace, key: int) -> tuple[int, int]:
    """Which of the options, as left in `workspace`, to play, and in which pose."""
    choices = list_options(state, tables, workspace.scratch, workspace.options)
    # There are hundreds of cube moves, so half of the time only the rolls are drawn from.
    if state.phase == Phase.LEAD and uniform(key, 2) < 0.5:
        choices = ROLLS
    index = below(mix(key, 3), choices)
    return index, lowest(workspace.options[index].poses)


class RandomAgent(BuiltInAgent):
    """Picks uniformly among the legal ids at each step."""

    _drawn = 0

    def _choose(self, states: States) -> Array:
        count = len(states)
        # Nothing is called between these two lines, so threads do not get the same numbers.
        first = self._drawn
        self._drawn = first + count
        actions = np.empty(count, np.int64)
        _draw(states.action_mask(), self._seed, first, actions)
        return actions
