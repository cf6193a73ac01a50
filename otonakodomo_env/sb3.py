"""For Stable-Baselines3: a native `VecEnv`, and a feature extractor for the planes.

env = SB3VecEnv(64, opponent="greedy", shaping=1.0, gamma=0.99)
extractor = {"features_extractor_class": PlanesExtractor}
MaskablePPO("MlpPolicy", env, gamma=0.99, policy_kwargs=extractor).learn(1_000_000)
"""

from typing import Any

import numpy as np
from gymnasium import spaces

from ._util.extras import require
from .core.rules import Rules
from .engine.observation import PLANE_HIGH, Plane
from .engine.state import COLOURS, FACES, Array
from .envs.vector import SingleSeatVectorEnv

require("stable_baselines3", "train")

import torch  # noqa: E402
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor  # noqa: E402
from stable_baselines3.common.vec_env import VecEnv  # noqa: E402

__all__ = ["PlanesExtractor", "SB3VecEnv"]


class SB3VecEnv(VecEnv):
    """One seat of `num_envs` games. It takes the arguments of `Otonakodomo-v0`, and `threads`.

    `info["episode"]` is filled as by `Monitor`, though without the time.
    """

    def __init__(self, num_envs: int, rules: Rules | None = None, **options: Any) -> None:
        self._env = env = SingleSeatVectorEnv(num_envs, rules, **options)
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)
        self._returns, self._lengths = np.zeros((2, env.num_envs))

    def reset(self) -> Array:
        options = next((options for options in self._options if options), None)
        planes, info = self._env.reset(seed=self._seeds[0], options=options)
        self._reset_seeds()
        self._masks = info["action_mask"].view(bool)
        self._returns[:] = self._lengths[:] = 0
        return planes

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        planes, rewards, terminated, truncated, info = self._env.step(self._actions)
        self._masks, ended = info["action_mask"].view(bool), terminated | truncated
        self._returns += rewards
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for game in np.flatnonzero(ended):
            infos[game] = {
                "terminal_observation": info["final_obs"][game],
                "TimeLimit.truncated": bool(truncated[game]),
                "outcome": info["final_info"]["outcome"][game],
                "is_success": bool(info["final_info"]["is_success"][game]),
                "episode": {"r": float(self._returns[game]), "l": int(self._lengths[game])},
            }
        self._returns[ended] = self._lengths[ended] = 0
        return planes, rewards, ended, infos

    def action_masks(self) -> Array:
        """The legal ids, bool (games, ids)."""
        return self._masks.copy()

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        if method_name != "action_masks":
            raise AttributeError(f"the games have no method {method_name!r}, only action_masks")
        return list(self._masks[list(self._get_indices(indices))])

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(f"cannot set {attr_name!r}: the games are not separate objects")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> list[Array | None]:
        return [self._env.batch.game(game).to_image() for game in range(self.num_envs)]

    def close(self) -> None:
        self._env.close()


class PlanesExtractor(BaseFeaturesExtractor):
    """Decodes the planes' indices and counts into one-hot features, and applies a first layer.

    The features are each square's die (by colour, and by colour and top), its north face and its
    mark of choice, and the value of each plane that is the same on every square.
    """

    def __init__(self, observation_space: spaces.Box, features_dim: int = 256) -> None:
        super().__init__(observation_space, features_dim)
        cells = observation_space.shape[1] * observation_space.shape[2]
        sizes = [COLOURS + 1, (COLOURS + 1) * (FACES + 1), FACES + 1, PLANE_HIGH[Plane.CHOSEN] + 1]
        counts = np.concatenate([np.repeat(sizes, cells), np.add(PLANE_HIGH[Plane.POOL_1 :], 1)])
        self._by_square = len(sizes) * cells
        self.register_buffer("offsets", torch.as_tensor(counts.cumsum() - counts))
        self.rows = torch.nn.EmbeddingBag(int(counts.sum()), features_dim, mode="sum")
        torch.nn.init.normal_(self.rows.weight, std=0.1)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        planes = observations.flatten(2).long()
        colour, top, north, chosen = planes[:, Plane.DIE_COLOUR : Plane.POOL_1].unbind(1)
        facts = planes[:, Plane.POOL_1 :, 0]
        values = torch.cat([colour, colour * (FACES + 1) + top, north, chosen, facts], 1)
        present = values > 0  # most squares are empty, and need no row
        present[:, self._by_square :] = True
        counts = present.sum(1)
        rows = (values + self.get_buffer("offsets"))[present]
        return self.rows(rows, counts.cumsum(0) - counts).relu()
