"""PPO in JAX, by self-play in one jitted scan, and then a rating. It needs `optax` too.

python jax_ppo.py [STEPS]

One network plays both seats. It gives a value for each, and advantages are estimated for both at
once. Each step then trains the policy on the advantage of the seat that acted.
"""

import sys
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from pgx.experimental import auto_reset

from otonakodomo_agents import from_policy
from otonakodomo_env import jax as dicemond
from otonakodomo_experiments import evaluate, match

STEPS = 1_000_000
NUM_ENVS = 256
NUM_STEPS = 32  # of each game, in a rollout
MINIBATCHES = 8
LEARNING_RATE = 2e-3
GAMMA = 0.9
GAE_LAMBDA = 0.7
CLIP = 0.2
ENT_COEF = 0.02
VF_COEF = 0.5

env = dicemond.make(encoding="flat", reward="progress")
step = jax.vmap(auto_reset(env.step, env.init))


class Transition(NamedTuple):
    """One step of every game."""

    observations: jax.Array  # (n, features)
    masks: jax.Array  # (n, ids)
    players: jax.Array  # (n,)
    actions: jax.Array  # (n,)
    log_probs: jax.Array  # (n,)
    values: jax.Array  # (n, 2), by seat
    rewards: jax.Array  # (n, 2), by seat
    terminated: jax.Array  # (n,)


def init_layers(keys):
    """The weights and the bias of each layer of an MLP."""
    sizes = *env.observation_shape, 128, 128, env.num_actions + 2
    layers = []
    for key, inputs, outputs, scale in zip(keys, sizes[:-1], sizes[1:], (1, 1, 0.1), strict=True):
        weights = jax.random.normal(key, (inputs, outputs)) * scale / inputs**0.5
        layers.append((weights, jnp.zeros(outputs)))
    return layers


def network(layers, x):
    """The logits, and two values: for the player to act, and for the other."""
    for weights, bias in layers[:-1]:
        x = jnp.tanh(x @ weights + bias)
    weights, bias = layers[-1]
    x = x @ weights + bias
    return x[..., :-2], x[..., -2:]


def log_policy(logits, masks):
    return jax.nn.log_softmax(jnp.where(masks, logits, -1e9))


def reorder(pairs, players):
    """From the order of the network's values to that of the seats, or back."""
    return jnp.where(players[..., None] == 0, pairs, pairs[..., ::-1])


def play(layers, state, key):
    """NUM_STEPS of every game. Returns the state to go on from, and the transitions."""

    def play_once(state, key):
        action_key, dice_key = jax.random.split(key)
        logits, values = network(layers, state.observation)
        log_probs = log_policy(logits, state.legal_action_mask)
        actions = jax.random.categorical(action_key, log_probs)
        after = step(state, actions, jax.random.split(dice_key, NUM_ENVS))
        return after, Transition(
            observations=state.observation,
            masks=state.legal_action_mask,
            players=state.current_player,
            actions=actions,
            log_probs=log_probs[jnp.arange(NUM_ENVS), actions],
            values=reorder(values, state.current_player),
            rewards=after.rewards,
            terminated=after.terminated,
        )

    return jax.lax.scan(play_once, state, jax.random.split(key, NUM_STEPS))


def gae(transitions, last_values):
    """The advantages of both seats, (NUM_STEPS, n, 2)."""

    def look_back(later, now):
        next_values, next_advantages = later
        ahead = GAMMA * ~now.terminated[:, None] * (next_values + GAE_LAMBDA * next_advantages)
        advantages = now.rewards + ahead - now.values
        return (now.values, advantages), advantages

    last = last_values, jnp.zeros_like(last_values)
    _, advantages = jax.lax.scan(look_back, last, transitions, reverse=True)
    return advantages


def loss(layers, transitions, advantages):
    returns = reorder(advantages + transitions.values, transitions.players)
    own = reorder(advantages, transitions.players)[:, 0]
    own = (own - own.mean()) / (own.std() + 1e-6)

    logits, values = network(layers, transitions.observations)
    log_probs = log_policy(logits, transitions.masks)
    ratio = jnp.exp(log_probs[jnp.arange(len(own)), transitions.actions] - transitions.log_probs)
    policy_loss = -jnp.minimum(ratio * own, ratio.clip(1 - CLIP, 1 + CLIP) * own).mean()
    value_loss = ((values - returns) ** 2).mean()
    entropy = -(jnp.exp(log_probs) * log_probs).sum(1).mean()
    return VF_COEF * value_loss + policy_loss - ENT_COEF * entropy


def train(steps=STEPS, seed=0):
    """Returns the network's layers."""
    updates = max(1, steps // (NUM_ENVS * NUM_STEPS))
    optimizer = optax.adam(optax.linear_schedule(LEARNING_RATE, 0, updates * MINIBATCHES))

    def learn(carried, minibatch):
        layers, optimizer_state = carried
        gradients = jax.grad(loss)(layers, *minibatch)
        changes, optimizer_state = optimizer.update(gradients, optimizer_state)
        return (optax.apply_updates(layers, changes), optimizer_state), None

    def update(carried, key):
        layers, optimizer_state, state = carried
        state, transitions = play(layers, state, key)
        _, last_values = network(layers, state.observation)
        advantages = gae(transitions, reorder(last_values, state.current_player))

        order = jax.random.permutation(jax.random.fold_in(key, 0), NUM_ENVS * NUM_STEPS)
        rows = order.reshape(MINIBATCHES, -1)
        minibatches = jax.tree.map(
            lambda column: column.reshape(-1, *column.shape[2:])[rows], (transitions, advantages)
        )
        (layers, optimizer_state), _ = jax.lax.scan(learn, (layers, optimizer_state), minibatches)
        return (layers, optimizer_state, state), None

    *layer_keys, games_key, updates_key = jax.random.split(jax.random.key(seed), 5)
    layers = init_layers(layer_keys)
    state = jax.vmap(env.init)(jax.random.split(games_key, NUM_ENVS))
    first = layers, optimizer.init(layers), state
    (layers, _, _), _ = jax.lax.scan(update, first, jax.random.split(updates_key, updates))
    return layers


def as_agent(layers):
    def policy(observations, masks):
        # JAX compiles for each shape, so pad the batch to a multiple of 64.
        count = len(observations)
        logits, values = network(layers, np.pad(observations, [(0, -count % 64), (0, 0)]))
        return np.array(logits)[:count], np.array(values)[:count]

    return from_policy(policy, encoding="flat")


if __name__ == "__main__":
    agent = as_agent(train(*map(int, sys.argv[1:])))
    print(match({"jax": agent, "random": "random"}, games=400, time_limit=None))
    print(evaluate({"jax": agent}, margin=50, time_limit=None))
