"""Self-play PPO in one file, in the manner of CleanRL. One network plays and learns every seat.

python cleanrl_ppo.py [STEPS]
otonakodomo match cleanrl.onnx greedy

It differs from single-agent PPO (Schulman et al., 2017) in one way. The players take turns, so the
critic gives a value for every seat, and advantages are estimated for all seats at once. Each step
then trains the policy on the advantage of the seat that acted.
"""

import sys
from typing import NamedTuple

import torch
from torch import nn

from otonakodomo_env import BatchEnv, Rules

RULES = Rules(players=2, max_rounds=40)
(FEATURES,), IDS = RULES.shapes("flat")
SEATS = torch.arange(RULES.players)

STEPS = 1_000_000
NUM_ENVS = 256
NUM_STEPS = 32  # of each game, in a rollout
MINIBATCHES = 16
LEARNING_RATE = 2e-3
GAMMA = 0.985  # for each step of any seat; an action takes about three
GAE_LAMBDA = 0.8
CLIP = 0.2
ENT_COEF = 0.02
VF_COEF = 0.5


class Batch(NamedTuple):
    observations: torch.Tensor  # (n, FEATURES)
    masks: torch.Tensor  # (n, IDS)
    actions: torch.Tensor  # (n,)
    log_probs: torch.Tensor  # (n,)
    advantages: torch.Tensor  # (n,): of the player who acted
    returns: torch.Tensor  # (n, players): in turn order from that player


def layer(inputs, outputs, std=2**0.5):
    linear = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(linear.weight, std)
    nn.init.zeros_(linear.bias)
    return linear


def mlp(outputs, std):
    return nn.Sequential(
        layer(FEATURES, 64), nn.Tanh(), layer(64, 64), nn.Tanh(), layer(64, outputs, std)
    )


class Agent(nn.Module):
    def __init__(self):
        super().__init__()
        self.actor = mlp(IDS, std=0.01)
        self.critic = mlp(RULES.players, std=1.0)  # its values start with the player to act

    def policy(self, observations, masks):
        logits = self.actor(observations).masked_fill(masks == 0, -1e9)
        return torch.distributions.Categorical(logits=logits)


def by_seat(in_turn_order, players):
    """Reorder values that start with the player to act, so that they go by seat as rewards do."""
    return in_turn_order.gather(-1, (SEATS - players[..., None]) % RULES.players)


def in_turn_order(by_seat, players):
    """The inverse of `by_seat`."""
    return by_seat.gather(-1, (SEATS + players[..., None]) % RULES.players)


@torch.no_grad()
def collect(agent, envs, step):
    """Play NUM_STEPS of every game. Returns the batch, and the step to go on from."""
    shape = NUM_STEPS, NUM_ENVS
    observations = torch.zeros(*shape, FEATURES)
    masks = torch.zeros(*shape, IDS, dtype=torch.int8)
    players = torch.zeros(shape, dtype=torch.int64)
    actions = torch.zeros(shape, dtype=torch.int64)
    log_probs = torch.zeros(shape)
    rewards = torch.zeros(*shape, RULES.players)
    terminated = torch.zeros(shape, dtype=torch.bool)
    truncated = torch.zeros(shape, dtype=torch.bool)
    values = torch.zeros(NUM_STEPS + 1, NUM_ENVS, RULES.players)  # by seat

    # Play
    for t in range(NUM_STEPS):
        observations[t] = torch.from_numpy(step.observation)
        masks[t] = torch.from_numpy(step.action_mask)
        players[t] = torch.from_numpy(step.player)
        values[t] = by_seat(agent.critic(observations[t]), players[t])
        policy = agent.policy(observations[t], masks[t])
        actions[t] = policy.sample()
        log_probs[t] = policy.log_prob(actions[t])
        step = envs.step(actions[t].numpy())
        rewards[t] = torch.from_numpy(step.rewards)
        terminated[t] = torch.from_numpy(step.terminated)
        truncated[t] = torch.from_numpy(step.truncated)
    last_values = agent.critic(torch.from_numpy(step.observation))
    values[-1] = by_seat(last_values, torch.from_numpy(step.player))

    # Estimate the advantages. The round limit is no ending, so that step keeps its own value.
    advantages = torch.zeros_like(values)
    for t in reversed(range(NUM_STEPS)):
        ahead = GAMMA * (values[t + 1] + GAE_LAMBDA * advantages[t + 1])
        target = rewards[t] + ahead * ~terminated[t, :, None]
        advantages[t] = (target - values[t]) * ~truncated[t, :, None]
    returns = in_turn_order(advantages[:-1] + values[:-1], players)
    own_advantages = in_turn_order(advantages[:-1], players)[..., 0]

    batch = Batch(observations, masks, actions, log_probs, own_advantages, returns)
    return Batch(*(column.flatten(0, 1) for column in batch)), step


def update(agent, optimizer, batch):
    """One epoch of clipped policy gradients."""
    for rows in torch.randperm(NUM_STEPS * NUM_ENVS).chunk(MINIBATCHES):
        minibatch = Batch(*(column[rows] for column in batch))
        policy = agent.policy(minibatch.observations, minibatch.masks)
        ratio = (policy.log_prob(minibatch.actions) - minibatch.log_probs).exp()
        advantages = minibatch.advantages
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        policy_loss = -torch.min(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
        value_loss = (agent.critic(minibatch.observations) - minibatch.returns).square().mean()
        loss = (policy_loss - ENT_COEF * policy.entropy()).mean() + VF_COEF * value_loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def train(steps=STEPS, seed=0):
    """After each update, yields the steps so far and the network of the logits."""
    torch.manual_seed(seed)
    envs = BatchEnv(NUM_ENVS, RULES, encoding="flat", reward="progress", seed=seed, threads=1)
    agent = Agent()
    optimizer = torch.optim.Adam(agent.parameters(), eps=1e-5, fused=True)
    step = envs.reset()
    for done in range(0, steps, NUM_ENVS * NUM_STEPS):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        batch, step = collect(agent, envs, step)
        update(agent, optimizer, batch)
        yield done + NUM_ENVS * NUM_STEPS, agent.actor


if __name__ == "__main__":
    for done, network in train(*map(int, sys.argv[1:])):  # noqa: B007
        print(f"{done:,} steps", end="\r")
    names = {"input_names": ["observation"], "output_names": ["logits"]}
    torch.onnx.export(network.eval(), torch.zeros(64, FEATURES), "cleanrl.onnx", **names)
