"""Multi-agent self-play in RLlib, with env runners on Ray. All seats share one policy.

python rllib_selfplay.py [ADDRESS]      (without an address it starts a Ray on this machine)
otonakodomo match rllib_selfplay:Trained random
"""

import os
import sys

import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune.registry import register_env
from torch import nn

import otonakodomo_env


def make_network():
    """115 logits, then the value."""
    return nn.Sequential(nn.Flatten(-3), nn.Linear(24 * 81, 64), nn.ReLU(), nn.Linear(64, 116))


class Masked(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        self.network = make_network()

    def _forward(self, batch, **kwargs):
        logits = self.network(batch["obs"]["observation"] / 6)[:, :-1]
        return {"action_dist_inputs": logits.masked_fill(batch["obs"]["action_mask"] == 0, -1e9)}

    def compute_values(self, batch, embeddings=None):
        return self.network(batch["obs"]["observation"] / 6)[:, -1]


class Trained:
    def __init__(self):
        self.network = make_network()
        self.network.load_state_dict(torch.load("rllib.pt", weights_only=True))

    def act(self, game):
        logits = self.network(torch.from_numpy(game.observe()["observation"]) / 6).tolist()
        return max(game.legal_actions(), key=logits.__getitem__)


if __name__ == "__main__":
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if len(sys.argv) > 1:
        ray.init(sys.argv[1])
    else:
        ray.init("local", num_cpus=3, include_dashboard=False, _node_ip_address="127.0.0.1")
    # RLlib checks an environment by playing an unmasked action, which must not raise.
    options = {"illegal": "forfeit", "shaping": 2.0, "gamma": 0.99, "max_rounds": 20}
    register_env("dicemond", lambda _: PettingZooEnv(otonakodomo_env.env(**options)))
    algorithm = (
        PPOConfig()
        .environment("dicemond")
        .env_runners(num_env_runners=2, sample_timeout_s=300)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(module_class=Masked))
        .training(gamma=0.99, train_batch_size_per_learner=1000, num_epochs=2)
        .build_algo()
    )
    for _ in range(2):
        print("steps:", algorithm.train()["num_env_steps_sampled_lifetime"])
    torch.save(algorithm.get_module("shared").network.state_dict(), "rllib.pt")
    algorithm.stop()
