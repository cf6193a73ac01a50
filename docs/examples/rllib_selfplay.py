"""Multi-agent self-play in RLlib, with its own MLP for all seats. It ends as an ONNX file.

python rllib_selfplay.py [STEPS [SEED [ENV_RUNNERS]]]      (it starts a Ray on this machine)
otonakodomo match rllib.onnx random
"""

import os
import sys

import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.ppo.ppo_catalog import PPOCatalog
from ray.rllib.algorithms.ppo.torch.default_ppo_torch_rl_module import DefaultPPOTorchRLModule
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune.registry import register_env

import otonakodomo_env

STEPS = 100_000
BATCH = 4000


class Catalog(PPOCatalog):
    """RLlib's MLP, for the vector without its mask."""

    def __init__(self, observation_space, **others):
        super().__init__(observation_space["observation"], **others)


class Masked(DefaultPPOTorchRLModule):
    """RLlib's PPO module, with the illegal ids masked out of its logits."""

    def _forward(self, batch, **kwargs):
        outputs = super()._forward({"obs": batch["obs"]["observation"]})
        illegal = batch["obs"]["action_mask"] == 0
        return {"action_dist_inputs": outputs["action_dist_inputs"].masked_fill(illegal, -1e9)}

    _forward_train = _forward

    def compute_values(self, batch, embeddings=None):
        return super().compute_values({"obs": batch["obs"]["observation"]})


def train(steps=STEPS, seed=0, env_runners=0):
    """After each update, yields the steps so far and the network of the logits."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    ray.init("local", num_cpus=3, include_dashboard=False, _node_ip_address="127.0.0.1")

    # RLlib checks an environment by playing an unmasked action, which must not raise.
    options = {"encoding": "flat", "reward": "progress", "illegal": "forfeit", "max_rounds": 40}
    register_env("dicemond", lambda _: PettingZooEnv(otonakodomo_env.env(**options)))
    model = {"fcnet_hiddens": [128, 128], "fcnet_activation": "relu", "vf_share_layers": False}
    algorithm = (
        PPOConfig()
        .environment("dicemond")
        .debugging(seed=seed)
        .env_runners(num_env_runners=env_runners, num_envs_per_env_runner=16, sample_timeout_s=300)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(Masked, catalog_class=Catalog, model_config=model))
        .training(gamma=0.97, lambda_=0.75, lr=1e-3, entropy_coeff=0.01, use_kl_loss=False)
        .training(train_batch_size_per_learner=BATCH, minibatch_size=500, num_epochs=4)
        .build_algo()
    )
    for done in range(0, steps, BATCH):
        algorithm.train()
        module = algorithm.get_module("shared")
        network = torch.nn.Sequential(module.encoder.actor_encoder.net, module.pi.net)
        yield done + BATCH, network
    algorithm.stop()


if __name__ == "__main__":
    for done, network in train(*map(int, sys.argv[1:])):  # noqa: B007
        print(f"{done:,} steps", end="\r")
    names = {"input_names": ["observation"], "output_names": ["logits"]}
    torch.onnx.export(network.eval(), torch.zeros(64, 620), "rllib.onnx", **names)
