"""MaskablePPO learns from the planes, with a network of ours that calls the move generator.

python sb3_planes.py
otonakodomo match planes.zip greedy --trust-pickle
"""

import torch
from sb3_contrib import MaskablePPO

from otonakodomo_agents.sb3 import NetworkPolicy
from otonakodomo_env.sb3 import SB3VecEnv

torch.set_num_threads(1)  # the network is too small to gain from more
torch.set_flush_denormal(True)  # Adam's averages of rare inputs decay into them, and are slow

# An opponent that a beginner can beat, and no discount, so that putting off a loss gains nothing.
ENV = {"num_envs": 512, "opponent": "greedy:epsilon=0.25", "shaping": 4, "gamma": 1}
PPO = {
    "learning_rate": lambda remaining: 0.012 * max(remaining, 0.02),
    "n_steps": 16,
    "batch_size": 512,
    "n_epochs": 1,
    "gamma": 1,
    "gae_lambda": 0.85,
    "ent_coef": 0.03,
    "vf_coef": 2,
    "max_grad_norm": 100,
}
STEPS = 1_000_000

if __name__ == "__main__":
    model = MaskablePPO(NetworkPolicy, SB3VecEnv(**ENV), seed=0, verbose=1, **PPO)
    model.learn(STEPS, log_interval=20).save("planes.zip")
