"""The algorithms that `train` knows. To add one, write a `Learner`, and give it a line here."""

from typing import Any, NamedTuple


class Algorithm(NamedTuple):
    """Its name is also that of the agent which plays its weights."""

    learner: str  # module:class, imported only to train
    needs: str | None  # a module that the `train` extra installs
    defaults: dict[str, Any]  # of the settings that it has, beside those that all have


_PPO = {
    "steps": 6_000_000,
    "encoding": "planes",
    "network": "",
    "width": 64,
    "learning_rate": 6e-3,
    "gamma": 0.997,
    "trace": 0.6,
    "pool": 0.1,
    "num_envs": 1024,
    "rollout": 24,
    "batch_size": 2048,
    "epochs": 1,
    "clip": 0.2,
    "entropy": 0.05,
    "shaping": 4.0,
}
_FLAT = {
    "steps": 5_000_000,
    "encoding": "flat",
    "width": 96,
    "learning_rate": 3e-3,
    "trace": 0.8,
    "num_envs": 512,
    "batch_size": 1024,
    "entropy": 0.07,
    "shaping": 6.0,
}

ALGORITHMS = {
    "ppo": Algorithm("ppo.learner:PPOLearner", "torch", _PPO),
    "ppo-flat": Algorithm("ppo.learner:PPOLearner", "torch", _PPO | _FLAT),
    "td": Algorithm(
        "td.learner:TDLearner",
        None,
        {
            "games": 150_000,
            "width": 128,
            "learning_rate": 0.015,
            "gamma": 0.997,
            "trace": 0.5,
            "pool": 0.02,
            "guided_games": 6000,
            "explore": 0.005,
        },
    ),
    "expert": Algorithm(
        "expert.learner:ExpertLearner",
        None,
        {
            "games": 100_000,
            "learning_rate": 4e-3,
            "gamma": 0.99,
            "trace": 0.8,
            "pool": 0.12,
            "guided_games": 2000,
            "explore": 0.01,
            "batch_size": 1024,
            "epochs": 1,
        },
    ),
}
