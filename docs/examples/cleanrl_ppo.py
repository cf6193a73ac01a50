"""Self-play PPO in one file, in the manner of CleanRL. One network plays and learns every seat.

python cleanrl_ppo.py --steps 2000000
otonakodomo match cleanrl_ppo:agent greedy
"""

import argparse

import torch

from otonakodomo_agents import from_policy
from otonakodomo_env import BatchEnv, Rules
from otonakodomo_env.nn import PolicyNetwork

RULES = Rules(players=2)
NUM_ENVS, NUM_STEPS, MINIBATCHES = 512, 32, 16
LEARNING_RATE, CLIP, ENT_COEF, VF_COEF = 6e-3, 0.2, 0.04, 10.0
GAMMA, GAE_LAMBDA = 0.999, 0.85  # for each step; an action takes about three
SHAPING = 4.0  # the potential is added to the network's values, as a head start


def distribution(logits, mask):
    return torch.distributions.Categorical(logits=logits.masked_fill(mask == 0, -1e9))


@torch.no_grad()
def collect(network, envs, step):
    """Play NUM_STEPS of every game. Returns the samples, and the step to go on from."""
    seats, samples, values, outcomes = torch.arange(RULES.players), [], [], []
    for t in range(NUM_STEPS + 1):
        observation, mask, player = map(torch.from_numpy, step[:3])
        logits, value = network(observation, mask)
        # The network's values start with the player to act. Rewards and potentials go by seat.
        by_seat = value.gather(1, (seats - player[:, None]) % RULES.players)
        values.append(by_seat + SHAPING * torch.from_numpy(envs.potentials()))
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
        target = torch.where(terminated[:, None], rewards, ahead)
        advantages[t] = (target - values[t]) * ~truncated[:, None]

    *columns, value, player = map(torch.cat, zip(*samples, strict=True))
    in_turn = advantages[:-1].flatten(0, 1).gather(1, (seats + player[:, None]) % RULES.players)
    return (*columns, in_turn[:, 0], in_turn + value), step


def update(network, optimizer, samples):
    for rows in torch.randperm(NUM_STEPS * NUM_ENVS).chunk(MINIBATCHES):
        observation, mask, action, old_log_prob, advantage, returns = (s[rows] for s in samples)
        logits, values = network(observation, mask)
        policy = distribution(logits, mask)
        ratio = (policy.log_prob(action) - old_log_prob).exp()
        advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        policy_loss = -torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
        value_loss = (values - returns).square().mean()
        loss = (policy_loss - ENT_COEF * policy.entropy()).mean() + VF_COEF * value_loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return value_loss.item()


def train(steps, seed):
    torch.manual_seed(seed)
    network, envs = PolicyNetwork(RULES), BatchEnv(NUM_ENVS, RULES, seed=seed, threads=1)
    optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
    step, iterations = envs.reset(), max(1, steps // (NUM_ENVS * NUM_STEPS))
    for iteration in range(iterations):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - iteration / iterations)
        samples, step = collect(network, envs, step)
        value_loss = update(network, optimizer, samples)
        print(f"steps={(iteration + 1) * NUM_ENVS * NUM_STEPS} value_loss={value_loss:.4f}")
    torch.save(network.state_dict(), "cleanrl_ppo.pt")


def agent():
    network = PolicyNetwork(RULES)
    network.load_state_dict(torch.load("cleanrl_ppo.pt", weights_only=True))
    return from_policy(network)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=2_000_000)
    parser.add_argument("--seed", type=int, default=0)
    train(**vars(parser.parse_args()))
