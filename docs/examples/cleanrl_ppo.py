"""Self-play PPO in one file, in the manner of CleanRL. One network plays and learns every seat.

python cleanrl_ppo.py [STEPS]
otonakodomo match cleanrl.onnx greedy
"""

import sys

import torch
from torch import nn

from otonakodomo_env import BatchEnv, Rules

RULES = Rules(players=2, max_rounds=40)
(FEATURES,), IDS = RULES.shapes("flat")
STEPS, NUM_ENVS, NUM_STEPS, MINIBATCHES = 1_000_000, 256, 32, 16
LEARNING_RATE, CLIP, ENT_COEF, VF_COEF = 2e-3, 0.2, 0.02, 0.5
GAMMA, GAE_LAMBDA = 0.985, 0.8  # for each step of any seat; an action takes about three


def layer(inputs, outputs, std=2**0.5):
    linear = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(linear.weight, std)
    nn.init.zeros_(linear.bias)
    return linear


def mlp(outputs, std):
    hidden = layer(FEATURES, 64), nn.Tanh(), layer(64, 64), nn.Tanh()
    return nn.Sequential(*hidden, layer(64, outputs, std))


class Agent(nn.Module):
    def __init__(self):
        super().__init__()
        self.actor, self.critic = mlp(IDS, 0.01), mlp(RULES.players, 1.0)

    def forward(self, observation):
        return self.actor(observation), self.critic(observation)


def distribution(logits, mask):
    return torch.distributions.Categorical(logits=logits.masked_fill(mask == 0, -1e9))


@torch.no_grad()
def collect(network, envs, step):
    """Play NUM_STEPS of every game. Returns the samples, and the step to go on from."""
    seats, samples, values, outcomes = torch.arange(RULES.players), [], [], []
    for t in range(NUM_STEPS + 1):
        observation, mask, player = map(torch.from_numpy, step[:3])
        logits, value = network(observation)
        # The network's values start with the player to act. Rewards go by seat.
        values.append(value.gather(1, (seats - player[:, None]) % RULES.players))
        if t < NUM_STEPS:
            policy = distribution(logits, mask)
            action = policy.sample()
            samples.append((observation, mask, action, policy.log_prob(action), value, player))
            step = envs.step(action.numpy())
            outcomes.append(map(torch.from_numpy, (step.rewards, step.terminated, step.truncated)))

    # GAE for all seats at once. The round limit is no ending: that step keeps its own value.
    advantages = torch.zeros(NUM_STEPS + 1, NUM_ENVS, RULES.players)
    for t in reversed(range(NUM_STEPS)):
        rewards, terminated, truncated = outcomes[t]
        ahead = GAMMA * (values[t + 1] + GAE_LAMBDA * advantages[t + 1])
        target = rewards + ahead * ~terminated[:, None]
        advantages[t] = (target - values[t]) * ~truncated[:, None]

    *columns, value, player = map(torch.cat, zip(*samples, strict=True))
    in_turn = advantages[:-1].flatten(0, 1).gather(1, (seats + player[:, None]) % RULES.players)
    return (*columns, in_turn[:, 0], in_turn + value), step


def update(network, optimizer, samples):
    for rows in torch.randperm(NUM_STEPS * NUM_ENVS).chunk(MINIBATCHES):
        observation, mask, action, old_log_prob, advantage, returns = (s[rows] for s in samples)
        logits, values = network(observation)
        policy = distribution(logits, mask)
        ratio = (policy.log_prob(action) - old_log_prob).exp()
        advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        policy_loss = -torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
        value_loss = (values - returns).square().mean()
        loss = (policy_loss - ENT_COEF * policy.entropy()).mean() + VF_COEF * value_loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def train(steps=STEPS, seed=0):
    """Yields the steps so far, and the network of the logits."""
    torch.manual_seed(seed)
    envs = BatchEnv(NUM_ENVS, RULES, encoding="flat", reward="progress", seed=seed, threads=1)
    network, step = Agent(), envs.reset()
    optimizer = torch.optim.Adam(network.parameters(), eps=1e-5, fused=True)
    for done in range(0, steps, NUM_ENVS * NUM_STEPS):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        samples, step = collect(network, envs, step)
        update(network, optimizer, samples)
        yield done + NUM_ENVS * NUM_STEPS, network.actor


if __name__ == "__main__":
    *_, (_, network) = train(*map(int, sys.argv[1:]))
    names = {"input_names": ["observation"], "output_names": ["logits"]}
    torch.onnx.export(network.eval(), torch.zeros(64, FEATURES), "cleanrl.onnx", **names)
