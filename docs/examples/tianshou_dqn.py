"""DQN in Tianshou against its random player, through its PettingZoo wrapper.

python tianshou_dqn.py
otonakodomo match tianshou_dqn:Trained random
"""

import numpy as np
import torch
from tianshou.algorithm import DQN, MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import otonakodomo_env


def make_env():
    return PettingZooEnv(otonakodomo_env.env(shaping=2.0, gamma=0.99, max_rounds=20))


def make_network():
    return Net(state_shape=(24, 9, 9), action_shape=115, hidden_sizes=[64])


class Trained:
    def __init__(self):
        self.network = make_network()
        self.network.load_state_dict(torch.load("tianshou.pt", weights_only=True))

    def act(self, game):
        values = self.network(game.observe()["observation"][np.newaxis])[0][0].tolist()
        return max(game.legal_actions(), key=values.__getitem__)


if __name__ == "__main__":
    env, network = make_env(), make_network()
    policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.2)
    learner = DQN(policy=policy, optim=AdamOptimizerFactory(lr=1e-4), n_step_return_horizon=8)
    rival = MARLRandomDiscreteMaskedOffPolicyAlgorithm(env.action_space)
    both = MultiAgentOffPolicyAlgorithm(algorithms=[learner, rival], env=env)
    envs, buffer = DummyVectorEnv([make_env] * 4), VectorReplayBuffer(10_000, 4)
    both.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector(both, envs, buffer, exploration_noise=True),
            max_epochs=1,
            epoch_num_steps=1200,
            collection_step_num_env_steps=200,
            update_step_num_gradient_steps_per_sample=0.05,
            multi_agent_return_reduction=lambda returns: returns[:, 0],
        )
    )
    torch.save(network.state_dict(), "tianshou.pt")
