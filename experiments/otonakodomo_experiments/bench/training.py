"""How fast PPO trains: in this project's loop, and in MaskablePPO's with the same network."""

import dataclasses
import tempfile
import time
from typing import Any

from otonakodomo_agents import Settings, train


def own_speed(settings: Settings) -> float:
    """Steps a second in a run's second half, with its checkpoint. The first half compiles."""
    marks = []
    with tempfile.TemporaryDirectory() as folder:
        train(
            dataclasses.replace(settings, intervals=2, eval_games=2),
            folder,
            callback=lambda row: marks.append((row["steps"], time.perf_counter())),
            progress=False,
        )
    (first, began), (last, ended) = marks
    return (last - first) / (ended - began)


def maskable_speed(settings: Settings) -> float:
    """With the same games, rollouts, minibatches and epochs, against the cheapest opponent."""
    from sb3_contrib import MaskablePPO

    from otonakodomo_agents.sb3 import NetworkPolicy
    from otonakodomo_env.sb3 import SB3VecEnv

    shaping: Any = {"shaping": settings.shaping, "gamma": settings.gamma}
    model = MaskablePPO(
        NetworkPolicy,
        SB3VecEnv(settings.num_envs, opponent="random", encoding=settings.encoding, **shaping),
        learning_rate=settings.learning_rate,
        n_steps=settings.rollout,
        batch_size=settings.batch_size,
        n_epochs=settings.epochs,
        device=settings.device,
    )
    model.learn(1)  # one rollout, which compiles
    began = time.perf_counter()
    model.learn(settings.steps // 6)
    return model.num_timesteps / (time.perf_counter() - began)


def env_share(steps: int) -> float:
    """With `MlpPolicy` and SB3's defaults, but for a short rollout; flat, and against `greedy`."""
    from sb3_contrib import MaskablePPO

    from otonakodomo_env.sb3 import SB3VecEnv

    env = SB3VecEnv(64, opponent="greedy", encoding="flat", reward="progress")
    spent = [0.0]

    def timed(method: Any) -> Any:
        def call(*arguments: Any, **keywords: Any) -> Any:
            began = time.perf_counter()
            result = method(*arguments, **keywords)
            spent[0] += time.perf_counter() - began
            return result

        return call

    vars(env).update({name: timed(getattr(env, name)) for name in ("step", "env_method")})
    model = MaskablePPO("MlpPolicy", env, n_steps=64, device="cpu").learn(1)
    spent[0] = 0.0
    began = time.perf_counter()
    model.learn(steps)
    return spent[0] / (time.perf_counter() - began)
