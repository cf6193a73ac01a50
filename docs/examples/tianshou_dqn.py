"""DQN in Tianshou, with its own MLP, on the Gymnasium environment. It ends as an ONNX file.

python tianshou_dqn.py [STEPS]
otonakodomo match tianshou.onnx random
"""

import sys

import gymnasium
import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.utils.net.common import Net
from tianshou.utils.torch_utils import policy_within_training_step

STEPS = 150_000
GAMES = 32
STEPS_A_ROLLOUT = 4 * GAMES
UPDATES_A_ROLLOUT = 2
BATCH = 256


class Masked(gymnasium.ObservationWrapper):
    """Tianshou takes the mask from the observation, under these keys."""

    def observation(self, observation):
        return {"obs": observation, "mask": self.unwrapped.action_masks()}


def make_env():
    return Masked(gymnasium.make("otonakodomo_env:OtonakodomoDense-v0", max_rounds=40))


def train(steps=STEPS, seed=0):
    """After each update, yields the steps so far and the network of the action values."""
    torch.manual_seed(seed)
    np.random.seed(seed)
    env = make_env()
    envs = DummyVectorEnv([make_env] * GAMES)
    envs.seed(seed * GAMES)  # game `i` gets this plus `i`

    shapes = {"state_shape": env.observation_space.shape, "action_shape": env.action_space.n}
    network = Net(**shapes, hidden_sizes=[128, 128])
    policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space)
    dqn = DQN(
        policy=policy,
        optim=AdamOptimizerFactory(lr=1e-3),
        gamma=0.9,
        n_step_return_horizon=3,
        target_update_freq=50,
    )
    buffer = VectorReplayBuffer(50_000, GAMES)
    collector = Collector(dqn, envs, buffer, exploration_noise=True)
    collector.reset()

    for done in range(0, steps, STEPS_A_ROLLOUT):
        policy.set_eps_training(max(0.05, 1 - 4 * done / steps))  # it falls for a quarter
        with policy_within_training_step(policy):
            collector.collect(n_step=STEPS_A_ROLLOUT)
            for _ in range(UPDATES_A_ROLLOUT):
                dqn.update(buffer, BATCH)
        yield done + STEPS_A_ROLLOUT, network.model.model


if __name__ == "__main__":
    for done, network in train(*map(int, sys.argv[1:])):  # noqa: B007
        print(f"{done:,} steps", end="\r")
    names = {"input_names": ["observation"], "output_names": ["logits"]}
    torch.onnx.export(network.eval(), torch.zeros(64, 620), "tianshou.onnx", **names)
