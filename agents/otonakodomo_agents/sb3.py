"""A user's Stable-Baselines3 model as an agent."""

import json
import zipfile
from typing import Any

import numpy as np

from otonakodomo_env import Agent, BatchEnv, Game
from otonakodomo_env._util.checks import brief
from otonakodomo_env.engine.state import Array

from .base import awaiting_action


class _SB3Agent:
    def __init__(self, model: Any, deterministic: bool) -> None:
        self._policy, self._deterministic = model.policy, deterministic

    def act(self, game: Game) -> int:
        awaiting_action(game)
        seen = game.observe()
        return int(self._choose(seen["observation"][None], seen["action_mask"][None])[0])

    def act_batch(self, batch: BatchEnv, indices: Any = None) -> Array:
        seen = batch.observe(indices)
        return self._choose(seen["observation"], seen["action_mask"])

    def _choose(self, planes: Any, masks: Any) -> Array:
        import torch

        policy, shape = self._policy, tuple(planes.shape[1:])
        if shape != policy.observation_space.shape:
            raise ValueError(
                f"the model takes {policy.observation_space.shape}, not planes {shape}"
            )
        policy.set_training_mode(False)
        with torch.no_grad():
            planes = torch.as_tensor(planes, device=policy.device)
            if hasattr(policy, "q_net"):
                scores = policy.q_net(planes)
            else:
                scores = policy.get_distribution(planes).distribution.logits
            illegal = torch.as_tensor(masks, device=policy.device) == 0
            scores = scores.masked_fill(illegal, -np.inf)
            if self._deterministic:
                return scores.argmax(1).cpu().numpy()
            return torch.multinomial(scores.softmax(1), 1)[:, 0].cpu().numpy()


def from_sb3(model: Any, deterministic: bool = True) -> Agent:
    """An agent from a MaskablePPO, PPO, A2C or DQN model that was trained on `Otonakodomo-v0`.

    It chooses among the legal ids only, whether or not the model was trained with masks.
    """
    policy = getattr(model, "policy", None)
    if not (hasattr(policy, "get_distribution") or hasattr(policy, "q_net")):
        raise ValueError(f"expected a Stable-Baselines3 model, not {brief(model)}")
    return _SB3Agent(model, deterministic)


def load_zip(path: str) -> Any:
    """This unpickles."""
    from sb3_contrib import MaskablePPO
    from stable_baselines3 import DQN, PPO

    try:
        with zipfile.ZipFile(path) as archive:
            module = json.loads(archive.read("data"))["policy_class"]["__module__"]
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError):
        raise ValueError(f"{path} is damaged, or is not a Stable-Baselines3 model") from None
    algorithm: Any = MaskablePPO if "maskable" in module else DQN if "dqn" in module else PPO
    return algorithm.load(path, device="cpu")
