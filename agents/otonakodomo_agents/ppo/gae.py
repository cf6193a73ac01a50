"""Generalized advantage estimation (Schulman et al., 2016), for every seat of a game with dice.

It differs from the paper so:

- It runs along all steps of a game for each seat, whoever took them. The critic has a value for
  every player at every step, so nothing need wait for a player's next turn.
- The discount and λ apply once for each action of the game, and not for each of the steps in which
  a player spells it out. Otherwise a long move would look worse than a pass.
- A roll changes the values by luck, whose mean is zero. Leaving that change out adds no bias, and
  takes out much of the noise. So a step that ends a round looks ahead to the value before the roll.
- Shaping is a head start for the critic: a position's value is the network's plus its potential.
  That gives the same advantages as adding the change in potential to the reward.
- The round limit is no ending. The step that meets it keeps its own value, and so has no advantage.
"""

from typing import NamedTuple

import numpy as np

from otonakodomo_env.engine import Array


class Transitions(NamedTuple):
    """What GAE needs. The first three have one more time, to bootstrap from."""

    values: Array  # float32 (time + 1, games, seats)
    values_before_roll: Array  # the same, but for the times at which dice have just been rolled
    potentials: Array  # the same shape, and already weighted
    rewards: Array  # float32 (time, games, seats)
    terminated: Array  # bool (time, games), as are the rest
    truncated: Array
    action_ended: Array


def estimate_advantages(steps: Transitions, gamma: float, gae_lambda: float) -> Array:
    """Each seat's advantage at each step, float32 (time, games, seats)."""
    advantages = np.zeros_like(steps.values)
    for t in reversed(range(len(steps.rewards))):
        action_ended = steps.action_ended[t, :, None]
        discount = np.where(action_ended, gamma, 1)
        decay = np.where(action_ended, gae_lambda, 1)

        next_value = steps.values_before_roll[t + 1] + steps.potentials[t + 1]
        bootstrapped = discount * (next_value + decay * advantages[t + 1])
        # Only a game's last step has a reward.
        lambda_return = np.where(steps.terminated[t, :, None], steps.rewards[t], bootstrapped)

        advantage = lambda_return - steps.values[t] - steps.potentials[t]
        advantages[t] = np.where(steps.truncated[t, :, None], 0, advantage)
    return advantages[:-1]
