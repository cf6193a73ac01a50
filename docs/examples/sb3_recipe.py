"""Stock MaskablePPO and its own MLP, with tuned settings, learn to beat `greedy`.

python sb3_recipe.py [STEPS]
otonakodomo match recipe.zip greedy --trust-pickle
"""

import sys

import torch
from sb3_contrib import MaskablePPO

from otonakodomo_env.sb3 import SB3VecEnv

torch.set_num_threads(1)  # the network is too small to gain from more
torch.set_flush_denormal(True)  # Adam's averages of rare inputs decay into them, and are slow

ENV = {"num_envs": 256, "encoding": "flat", "reward": "progress", "max_rounds": 40, "threads": 1}
PPO = {"gamma": 0.99, "gae_lambda": 0.6, "n_steps": 32, "batch_size": 512, "n_epochs": 1}
PPO |= {"ent_coef": 0.01, "learning_rate": lambda remaining: 2e-3 * remaining}
PPO |= {"policy_kwargs": {"net_arch": [128, 128], "activation_fn": torch.nn.ReLU}}
STEPS = 7_000_000

if __name__ == "__main__":
    model = MaskablePPO("MlpPolicy", SB3VecEnv(**ENV), seed=0, verbose=1, **PPO)
    model.learn(int(sys.argv[1]) if sys.argv[1:] else STEPS, log_interval=20).save("recipe.zip")
