"""Stock MaskablePPO and its own MLP, with tuned settings, learn to play about as well as `greedy`.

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
PPO = {
    "learning_rate": lambda remaining: 2e-3 * remaining,
    "n_steps": 32,
    "batch_size": 512,
    "n_epochs": 1,
    "gamma": 0.99,
    "gae_lambda": 0.6,
    "ent_coef": 0.01,
    "policy_kwargs": {"net_arch": [128, 128], "activation_fn": torch.nn.ReLU},
}
STEPS = 7_000_000

if __name__ == "__main__":
    steps = int(sys.argv[1]) if len(sys.argv) > 1 else STEPS
    model = MaskablePPO("MlpPolicy", SB3VecEnv(**ENV), seed=0, verbose=1, **PPO)
    model.learn(steps, log_interval=20).save("recipe.zip")
