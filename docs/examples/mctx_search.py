"""mctx's Gumbel search over `States`, which JAX reaches through a callback.

python mctx_search.py
otonakodomo match mctx_search:Agent random
"""

import jax
import mctx
import numpy as np

from otonakodomo_agents import make, play_games
from otonakodomo_env import Rules, States

BATCH, SIMULATIONS = 32, 48  # JAX compiles for one shape, so smaller batches are padded
FIELDS = "reward", "discount", "prior_logits", "value"


def evaluate(states):
    """Put your network here: logits, and the value for the player to act. This has no prior."""
    logits = np.where(states.action_mask(), 0, -1e9).astype(np.float32)
    return logits, np.tanh(3 * states.potentials()[np.arange(len(states)), states.player])


def searcher(rules):
    """mctx backs up one number, so it needs two players. It has no chance nodes either, so each
    edge of its tree keeps the roll that it first met.
    """

    def step(rows, actions, faces):
        states = States.from_array(rows, rules)
        playing = states.action_mask()[np.arange(BATCH), actions] == 1  # a finished game stays
        parts = [states[playing].apply(np.asarray(actions)[playing]), states[~playing]]
        after = States.concatenate(parts)[np.argsort(np.argsort(~playing, stable=True))].roll(faces)
        reward = after.rewards()[np.arange(BATCH), states.player] * playing
        discount = np.where(after.player == states.player, 1, -1) * ~after.is_over
        return after.to_array(), reward, discount.astype(np.float32), *evaluate(after)

    @jax.jit
    def search(key, rows, logits, values):
        def recurrent(_, key, actions, rows):
            faces = jax.random.randint(key, (BATCH, 5), 1, 7)
            like = rows, values, values, logits, values
            rows, *output = jax.pure_callback(step, like, rows, actions, faces)
            return mctx.RecurrentFnOutput(**dict(zip(FIELDS, output, strict=True))), rows

        root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=rows)
        return mctx.gumbel_muzero_policy(
            None, key, root, recurrent, SIMULATIONS, invalid_actions=logits < 0
        ).action

    return search


class Agent:
    def __init__(self, seed=0):
        self.key, self.searchers = jax.random.key(seed), {}

    def act(self, game):
        return int(self.act_many(States.of([game]))[0])

    def act_many(self, states):
        if states.rules not in self.searchers:
            self.searchers[states.rules] = searcher(states.rules)
        search, actions = self.searchers[states.rules], []
        for first in range(0, len(states), BATCH):
            part = states[np.minimum(np.arange(first, first + BATCH), len(states) - 1)]
            self.key, key = jax.random.split(self.key)
            actions.append(search(key, part.to_array(), *evaluate(part)))
        return np.concatenate(actions)[: len(states)]


if __name__ == "__main__":
    rules = Rules(max_rounds=5, limit="nearest")
    final = play_games([Agent(), make("random", 0)], [[0, 1]] * BATCH, rules, seed=0).final
    print(f"After 5 rounds it led random in {np.sum(final.winner == 0)} of {BATCH} games.")
    assert np.mean(final.winner == 0) > 0.8
