"""For Stable-Baselines3: a native `VecEnv`, and a feature extractor for the planes.

    env = SB3VecEnv(256, encoding="flat", reward="progress")
    model = MaskablePPO("MlpPolicy", env, n_steps=32, batch_size=1024)

docs/libraries.md has tuned settings, and a recipe for the planes.
"""

from typing import Any, Unpack

import numpy as np
from gymnasium import spaces

from ._util.extras import require
from .core.progress import Progress
from .core.rules import Rules
from .core.states import States
from .engine.observation import PLANE_HIGH, Plane
from .engine.state import COLOURS, FACES, Array
from .envs.fixed import Fixed, FixedOptions
from .envs.opponents import Opponent
from .envs.options import VectorOptions
from .envs.renderer import Renderer
from .envs.vector import SingleSeatVectorEnv

require("stable_baselines3", "train")

import torch  # noqa: E402
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor  # noqa: E402
from stable_baselines3.common.vec_env import VecEnv  # noqa: E402
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices  # noqa: E402

__all__ = ["PlanesExtractor", "SB3VecEnv"]

_SHARED = "opponent", "starts", "render_mode", "metadata", "spec", "batch"  # beside the options
_UNCHANGED = (
    "The planes hold indices and counts, and must reach the network as they are: take off any "
    "wrapper that changes them, and give VecNormalize norm_obs=False."
)


class _Games(SingleSeatVectorEnv):
    def _warn_of_miscount(self) -> None:
        """Gymnasium's wrappers never see these."""


class SB3VecEnv(FixedOptions, VecEnv):
    """One seat of many games, as a native `VecEnv`: far faster than a `DummyVecEnv` of them.

    To train a learner, pass `encoding="flat"` and `reward="progress"`. The default reward is the
    result alone, and a new learner never wins.

    When a game ends its `info` has "outcome", "is_success", and "episode" as by `Monitor`, though
    without the time. Do not normalise the planes, which are indices and counts.

    Args:
        num_envs: how many games.
        rules: a `Rules`. Its keywords, such as `players=3`, may be given in its place, and `board`
            may then be a range such as "random:train".
        **options: those of `Otonakodomo-v0`, such as `opponent` and `encoding`, and `threads`.

    Examples:
        >>> env = SB3VecEnv(4, opponent="random")
        >>> env.reset().shape, env.action_masks().shape
        ((4, 24, 9, 9), (4, 115))
        >>> env.opponent = "greedy"
    """

    def __init__(
        self, num_envs: int, rules: Rules | None = None, **options: Unpack[VectorOptions]
    ) -> None:
        if "autoreset_mode" in options:
            raise ValueError("a VecEnv always restarts in the same step: leave out autoreset_mode")
        env = _Games(num_envs, rules, **options)
        self._env = env
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)
        self.metadata["render_fps"] = env.metadata["render_fps"]
        self._returns = np.zeros(env.num_envs)  # of the episodes being played
        self._lengths = np.zeros(env.num_envs, int)

    @property
    def _core(self) -> SingleSeatVectorEnv:
        return self._env

    @Fixed
    def seat(self) -> int | str:
        """As it was given. `get_attr("seat")` has the learner's seat in each game."""
        return self._env.seat

    @Fixed
    def threads(self) -> int | None:
        """As it was given."""
        return self._env.threads

    @property
    def opponent(self) -> Opponent:
        """As it was given. Set it, and the new one plays from the next step on."""
        return self._env.opponent

    @opponent.setter
    def opponent(self, opponent: Opponent) -> None:
        self._env.opponent = opponent

    @property
    def starts(self) -> States | None:
        """The positions that games start from. Set them, and every later start uses them."""
        return self._env.starts

    @starts.setter
    def starts(self, starts: States | None) -> None:
        self._env.starts = starts

    def reset(self) -> Array:
        options = self._options[0]
        if any(other != options for other in self._options):
            raise ValueError("all the games take the same options: give set_options one dict")
        self._reset_options()
        observations, info = self._env.reset(seed=self._seeds[0], options=options)
        self._reset_seeds()
        self._masks = info["action_mask"].view(bool)
        self._returns[:] = 0
        self._lengths[:] = 0
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self._env.step(self._actions)
        self._masks = info["action_mask"].view(bool)
        self._returns += rewards
        self._lengths += 1

        # Gymnasium has one dict of arrays, and Stable-Baselines3 a dict for each game.
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        extras = [key for key in (*Progress._fields, "opponent") if key in info]
        for key in extras:
            for one, value in zip(infos, info[key].tolist(), strict=True):
                one[key] = value
        ended = terminated | truncated
        for game in np.flatnonzero(ended):
            final = info["final_info"]
            infos[game] = {
                "terminal_observation": info["final_obs"][game],
                "TimeLimit.truncated": bool(truncated[game]),
                "outcome": final["outcome"][game],
                "episode": {"r": float(self._returns[game]), "l": int(self._lengths[game])},
                **{key: final[key].item(game) for key in ("is_success", *extras)},
            }
        self._returns[ended] = 0
        self._lengths[ended] = 0
        return observations, rewards, ended, infos

    def action_masks(self) -> Array:
        """The legal ids, bool (games, ids)."""
        return self._masks.copy()

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call `action_masks`, `render`, `get_wrapper_attr` or `set_wrapper_attr` of each game."""
        games = self._games(indices)
        if method_name == "action_masks":
            return list(self._masks[games])
        if method_name == "render":
            return [self._render(game, self.render_mode) for game in games]
        if method_name == "get_wrapper_attr":
            return self.get_attr(args[0], games)
        if method_name == "set_wrapper_attr":
            self.set_attr(args[0], args[1], games)
            return [True for _ in games]
        raise AttributeError(f"the games are not separate objects, and have no {method_name!r}")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """An attribute of each game, as a single `Otonakodomo-v0` would have it."""
        env = self._env
        games = self._games(indices)
        if attr_name in ("observation_space", "action_space"):
            return [getattr(env, f"single_{attr_name}") for _ in games]
        if attr_name == "game":
            return [env.game(game) for game in games]
        if attr_name == "rules" and env._board_range:
            return [env.game(game).rules for game in games]
        if attr_name == "seat":
            return env.seats[games].tolist()
        if attr_name == "action_masks":
            return [lambda game=game: self._masks[game].copy() for game in games]
        if attr_name in _SHARED or isinstance(getattr(type(env), attr_name, None), Fixed):
            return [getattr(env, attr_name) for _ in games]
        raise AttributeError(f"the games have no attribute {attr_name!r}")

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set `opponent` or `starts`, for all the games."""
        if attr_name not in ("opponent", "starts"):
            raise AttributeError(f"cannot set {attr_name!r}, only opponent and starts")
        if len(set(self._games(indices))) != self.num_envs:
            raise ValueError(f"all the games share their {attr_name}: leave out indices")
        setattr(self, attr_name, value)

    def _games(self, indices: VecEnvIndices) -> list[int]:
        games = np.arange(self._env.num_envs)
        if indices is not None:
            games = games[np.atleast_1d(np.asarray(indices)).tolist()]
        return games.tolist()

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._games(indices)]

    def render(self, mode: str | None = None) -> Any:
        """All the games, as one text or one image."""
        if (mode or self.render_mode) == "ansi":
            return "\n\n".join(self._render(game, "ansi") for game in range(self.num_envs))
        return super().render(mode)

    def get_images(self) -> list[Array | None]:
        return [self._render(game, "rgb_array") for game in range(self.num_envs)]

    def _render(self, game: int, mode: str | None) -> Any:
        return Renderer(mode, self._env.metadata["render_fps"]).render(self._env.game(game))

    def close(self) -> None:
        self._env.close()


class PlanesExtractor(BaseFeaturesExtractor):
    """Decodes the planes' indices and counts into one-hot features, and applies a first layer.

    The features are each square's die (by colour, and by colour and top), its north face and its
    mark of choice, and the value of each plane that is the same on every square. It refuses planes
    that a wrapper such as `VecNormalize` has changed.

    Args:
        observation_space: that of the environment, (planes, size, size).
        features_dim: the width of its output, (n, features_dim).

    Examples:
        >>> from sb3_contrib import MaskablePPO
        >>> extractor = {"features_extractor_class": PlanesExtractor}
        >>> model = MaskablePPO("MlpPolicy", SB3VecEnv(2), n_steps=32, policy_kwargs=extractor)
    """

    def __init__(self, observation_space: spaces.Box, features_dim: int = 256) -> None:
        shape = observation_space.shape or ()
        if len(shape) != 3 or shape != (len(Plane), shape[1], shape[1]):
            raise ValueError(f"PlanesExtractor cannot read {observation_space}. {_UNCHANGED}")
        super().__init__(observation_space, features_dim)
        # Each feature has a row of the embedding for each value that it can take.
        square_values = [
            COLOURS + 1,
            (COLOURS + 1) * (FACES + 1),
            FACES + 1,
            PLANE_HIGH[Plane.CHOSEN] + 1,
        ]
        by_square = np.repeat(square_values, shape[1] ** 2)
        by_plane = np.add(PLANE_HIGH[Plane.POOL_1 :], 1)
        counts = np.concatenate([by_square, by_plane])
        self._by_square = len(by_square)
        self.register_buffer("offsets", torch.as_tensor(counts.cumsum() - counts))
        self.rows = torch.nn.EmbeddingBag(int(counts.sum()), features_dim, mode="sum")
        torch.nn.init.normal_(self.rows.weight, std=0.1)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        _check_unchanged(observations)
        planes = observations.flatten(2).long()
        colour, top, north, chosen = planes[:, Plane.DIE_COLOUR : Plane.POOL_1].unbind(1)
        facts = planes[:, Plane.POOL_1 :, 0]
        values = torch.cat([colour, colour * (FACES + 1) + top, north, chosen, facts], 1)
        present = values > 0  # most squares are empty, and need no row
        present[:, self._by_square :] = True
        counts = present.sum(1)
        rows = (values + self.get_buffer("offsets"))[present]
        return self.rows(rows, counts.cumsum(0) - counts).relu()


def _check_unchanged(observations: torch.Tensor) -> None:
    """A wrapper changes every row, so a few tell. Zeros and a space's samples pass."""
    planes = observations[:4].detach().flatten(2).cpu().numpy()
    high = np.array(PLANE_HIGH)[:, None]
    in_range = (planes == planes.round()) & (planes >= 0) & (planes <= high)
    has_centre = (planes[:, Plane.GROUND] == PLANE_HIGH[Plane.GROUND]).any(1)
    is_blank = ~planes.any((1, 2))
    if not (in_range.all() and (has_centre | is_blank).all()):
        raise ValueError(f"these are not the environment's planes. {_UNCHANGED}")
