"""PPO in JAX, by self-play in one jitted scan, and then a rating. It needs `optax` too."""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import optax
from pgx.experimental import auto_reset

from otonakodomo_agents import from_policy
from otonakodomo_env import jax as dicemond
from otonakodomo_experiments import evaluate, match

STEPS, GAMES, ROLLOUT, MINIBATCHES = 1_000_000, 256, 32, 8
GAMMA, LAMBDA, CLIP, ENTROPY = 0.9, 0.7, 0.2, 0.02
env = dicemond.make(encoding="flat", reward="progress")
step = jax.vmap(auto_reset(env.step, env.init))


def network(layers, x):
    """Logits, and then a value for the player to act and one for the other."""
    for weights, bias in layers[:-1]:
        x = jnp.tanh(x @ weights + bias)
    x = x @ layers[-1][0] + layers[-1][1]
    return x[..., :-2], x[..., -2:]


def log_policy(logits, mask):
    return jax.nn.log_softmax(jnp.where(mask, logits, -1e9))


def swapped(pairs, player):
    """From seats to the order of the network's values, or back."""
    return jnp.where(player[..., None] == 0, pairs, pairs[..., ::-1])


def collect(layers, state, key):
    def act(state, key):
        choosing, rolling = jax.random.split(key)
        logits, values = network(layers, state.observation)
        logs = log_policy(logits, state.legal_action_mask)
        action = jax.random.categorical(choosing, logs)
        after = step(state, action, jax.random.split(rolling, GAMES))
        chosen = state.observation, state.legal_action_mask, action, logs[jnp.arange(GAMES), action]
        going = ~(after.terminated | after.truncated)[:, None]
        player = state.current_player
        return after, (chosen, player, (swapped(values, player), after.rewards, going))

    def look_back(later, now):
        (value_after, gain), (values, rewards, going) = later, now
        gain = rewards + GAMMA * going * (value_after + LAMBDA * gain) - values
        return (values, gain), gain

    state, (chosen, player, paid) = jax.lax.scan(act, state, jax.random.split(key, ROLLOUT))
    last = swapped(network(layers, state.observation)[1], state.current_player)
    gains = jax.lax.scan(look_back, (last, jnp.zeros_like(last)), paid, reverse=True)[1]
    samples = *chosen, swapped(gains, player)[..., 0], swapped(gains + paid[0], player)
    return state, jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), samples)


def loss(layers, observation, mask, action, old_log, gain, returns):
    logits, values = network(layers, observation)
    logs, gain = log_policy(logits, mask), (gain - gain.mean()) / (gain.std() + 1e-6)
    ratio = jnp.exp(logs[jnp.arange(len(action)), action] - old_log)
    objective = jnp.minimum(ratio * gain, ratio.clip(1 - CLIP, 1 + CLIP) * gain).mean()
    entropy = -(jnp.exp(logs) * logs).sum(1).mean()
    return 0.5 * ((values - returns) ** 2).mean() - objective - ENTROPY * entropy


def train(steps=STEPS, seed=0):
    updates, keys = max(1, steps // (GAMES * ROLLOUT)), jax.random.split(jax.random.key(seed), 5)
    sizes = *env.observation_shape, 128, 128, env.num_actions + 2
    layers = [
        (jax.random.normal(key, (rows, columns)) * scale / rows**0.5, jnp.zeros(columns))
        for key, rows, columns, scale in zip(keys, sizes, sizes[1:], (1, 1, 0.1), strict=False)
    ]
    optimizer = optax.adam(optax.linear_schedule(2e-3, 0, updates * MINIBATCHES))

    def learn(learner, minibatch):
        change, moments = optimizer.update(jax.grad(loss)(learner[0], *minibatch), learner[1])
        return (optax.apply_updates(learner[0], change), moments), None

    def update(carried, key):
        state, samples = collect(carried[0][0], carried[1], key)
        order = jax.random.permutation(jax.random.fold_in(key, 0), GAMES * ROLLOUT)
        minibatches = jax.tree.map(lambda x: x[order.reshape(MINIBATCHES, -1)], samples)
        return (jax.lax.scan(learn, carried[0], minibatches)[0], state), None

    first = (layers, optimizer.init(layers)), jax.vmap(env.init)(jax.random.split(keys[3], GAMES))
    return jax.lax.scan(update, first, jax.random.split(keys[4], updates))[0][0][0]


def as_agent(layers):
    def policy(observation, action_mask):
        padded = np.pad(observation, [(0, -len(observation) % 64), (0, 0)])  # few shapes to compile
        return [np.array(out)[: len(observation)] for out in network(layers, padded)]

    return from_policy(policy, encoding="flat")


if __name__ == "__main__":
    agent = as_agent(train(*map(int, sys.argv[1:])))
    print(match({"jax": agent, "random": "random"}, games=400, time_limit=None))
    print(evaluate({"jax": agent}, margin=50, time_limit=None))
