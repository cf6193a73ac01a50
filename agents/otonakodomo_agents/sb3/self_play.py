"""Self-play for the single-seat views."""

from collections.abc import Callable
from types import SimpleNamespace

import cloudpickle
import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from otonakodomo_env import Agent
from otonakodomo_env._util.checks import check_float, check_int, seed_key

from ..adapters.sb3 import SB3Agent, from_sb3, frozen


class SelfPlay(BaseCallback):
    """A callback that makes a frozen copy of the model the opponent, and renews it as it learns.

    It works on `SB3VecEnv`, and on any `VecEnv` of `Otonakodomo-v0`, in either encoding.
    Snapshots sample their ids.

    Args:
        every: the steps from one snapshot to the next, each of which brings a new opponent.
        latest: how often that is the new snapshot, and not one from the pool.
        pool_size: how many snapshots the pool keeps, evenly drawn from the whole run.
        seed: decides the draws and the snapshots' samples; by default the model's seed does.

    Attributes:
        pool: the snapshots, as agents.

    Examples:
        >>> from sb3_contrib import MaskablePPO
        >>> from otonakodomo_env.sb3 import SB3VecEnv
        >>> model = MaskablePPO("MlpPolicy", SB3VecEnv(8), n_steps=8)
        >>> model = model.learn(128, callback=SelfPlay(every=64))
    """

    def __init__(
        self, every: int = 20_000, latest: float = 0.8, pool_size: int = 10, seed: int | None = None
    ) -> None:
        super().__init__()
        self._every = check_int("every", every, 1)
        self._latest = check_float("latest", latest, 0, 1)
        self._pool_size = check_int("pool_size", pool_size, 1)
        self._seed = None if seed is None else seed_key(seed)
        self.pool: list[Agent] = []
        self._taken = 0  # how many snapshots so far

    def _on_training_start(self) -> None:
        if not self._taken:
            seed = seed_key(self.model.seed) if self._seed is None else self._seed
            self._rng = np.random.default_rng([seed, 1])  # unlike the environment's own draws
        try:
            self.training_env.env_method("get_wrapper_attr", "opponent")
        except AttributeError:
            raise ValueError("SelfPlay needs SB3VecEnv, or a VecEnv of Otonakodomo-v0") from None
        from_sb3(self.model)  # refuses changed observations, which snapshots would not be given
        self._renew()

    def _on_step(self) -> bool:
        if self.num_timesteps >= self._due:
            self._renew()
        return True

    def _renew(self) -> None:
        snapshot = SimpleNamespace(policy=frozen(self.model.policy))
        seed = int(self._rng.integers(2**63))
        newest: Agent = _ByValue(from_sb3(snapshot, deterministic=False, seed=seed))
        opponent = newest
        if self.pool and self._rng.random() >= self._latest:
            opponent = self.pool[self._rng.integers(len(self.pool))]
        self.training_env.env_method("set_wrapper_attr", "opponent", opponent)
        self._due = self.model.num_timesteps + self._every
        self._offer_to_pool(newest)

    def _offer_to_pool(self, snapshot: Agent) -> None:
        """Reservoir sampling: every snapshot so far is as likely as any other to be in the pool."""
        self._taken += 1
        if len(self.pool) < self._pool_size:
            self.pool.append(snapshot)
        elif (place := self._rng.integers(self._taken)) < self._pool_size:
            self.pool[place] = snapshot


class _ByValue:
    """Pickles as an agent whose network may be from a notebook or a lambda, for subprocesses."""

    def __init__(self, agent: SB3Agent) -> None:
        self._agent = agent
        self.act = agent.act
        self.act_many = agent.act_many
        self.act_batch = agent.act_batch

    def __reduce__(self) -> tuple[Callable[[bytes], SB3Agent], tuple[bytes]]:
        return cloudpickle.loads, (cloudpickle.dumps(self._agent),)
