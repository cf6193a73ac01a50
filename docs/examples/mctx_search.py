"""mctx's Gumbel search over `States`, which JAX reaches through a callback.

python mctx_search.py
otonakodomo match mctx_search:Agent random

mctx backs up one number, so it needs two players. It has no chance nodes either, so each edge of
its tree keeps the roll that it first met.
"""

import jax
import mctx
import numpy as np

from otonakodomo_agents import make, play_games
from otonakodomo_env import PlanesId, Rules, States

BATCH = 32  # JAX compiles for one shape, so smaller batches are padded
SIMULATIONS = 48


def evaluate(states):
    """Put your network here: logits, and the value for the player to act. This has no prior."""
    logits = np.where(states.action_mask(), 0, -1e9).astype(np.float32)
    leads = states.potentials()[np.arange(len(states)), states.player]
    return logits, np.tanh(3 * leads)


def searcher(rules):
    """A jitted search under those rules. In its tree a position is a row of `States.to_array`."""

    def step(rows, actions, faces):
        states = States.from_array(rows, rules)
        actions = np.asarray(actions)
        playing = states.action_mask()[np.arange(BATCH), actions] == 1
        moving = np.flatnonzero(playing)
        finished = np.flatnonzero(~playing)  # these stay as they are
        after = States.concatenate([states[moving].apply(actions[moving]), states[finished]])
        original_order = np.concatenate([moving, finished]).argsort()
        after = after[original_order].roll(faces)

        rewards = after.rewards()[np.arange(BATCH), states.player] * playing
        # A player takes several steps in a row, so the value flips only when the turn passes.
        discounts = np.where(after.player == states.player, 1, -1) * ~after.is_over
        logits, values = evaluate(after)
        return after.to_array(), mctx.RecurrentFnOutput(
            reward=rewards, discount=discounts.astype(np.float32), prior_logits=logits, value=values
        )

    @jax.jit
    def search(key, rows, logits, values):
        shapes = mctx.RecurrentFnOutput(
            reward=values, discount=values, prior_logits=logits, value=values
        )

        def recurrent(_parameters, key, actions, rows):
            faces = jax.random.randint(key, (BATCH, 5), 1, 7)
            rows, output = jax.pure_callback(step, (rows, shapes), rows, actions, faces)
            return output, rows

        root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=rows)
        found = mctx.gumbel_muzero_policy(
            None, key, root, recurrent, SIMULATIONS, invalid_actions=logits < 0
        )
        return found.action

    return search


class Agent:
    def __init__(self, seed=0):
        self.key = jax.random.key(seed)
        self.searchers = {}

    def act(self, game):
        return PlanesId(self.act_many(States.of([game]))[0])

    def act_many(self, states):
        if states.rules not in self.searchers:
            self.searchers[states.rules] = searcher(states.rules)
        search = self.searchers[states.rules]
        actions = []
        for first in range(0, len(states), BATCH):
            padded = states[np.minimum(np.arange(first, first + BATCH), len(states) - 1)]
            self.key, key = jax.random.split(self.key)
            actions.append(search(key, padded.to_array(), *evaluate(padded)))
        return np.concatenate(actions)[: len(states)]


if __name__ == "__main__":
    rules = Rules(max_rounds=5, limit="nearest")
    final = play_games([Agent(), make("random", 0)], [[0, 1]] * BATCH, rules, seed=0).final
    print(f"After 5 rounds it led random in {np.sum(final.winner == 0)} of {BATCH} games.")
    assert np.mean(final.winner == 0) > 0.8
