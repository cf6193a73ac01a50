"""The dice-checkers game Dicemond (ダイスモンド) as a reinforcement-learning environment.

The names below are the public interface, with those of `render`, `sb3` and `openspiel`.
"""

import gymnasium
import pettingzoo

from . import (
    engine,
    migrations,  # noqa: F401
)
from .core.encodings import PlanesId
from .core.errors import IllegalActionError, MalformedActionError
from .core.game import Game, Observation, Option
from .core.progress import Progress
from .core.record import Record
from .core.rules import RuleOptions, Rules
from .core.states import Options, Rolls, States
from .engine.observation import Plane
from .envs.aec import env, raw_env
from .envs.agents import Agent, act_many
from .envs.batch import BatchEnv, BatchStep
from .formats.position import Die, Outcome
from .formats.random_boards import boards

__version__ = "0.4.0"
__all__ = [
    "Agent",
    "BatchEnv",
    "BatchStep",
    "Die",
    "Game",
    "IllegalActionError",
    "MalformedActionError",
    "Observation",
    "Option",
    "Options",
    "Outcome",
    "Plane",
    "PlanesId",
    "Progress",
    "Record",
    "Rolls",
    "RuleOptions",
    "Rules",
    "States",
    "act_many",
    "boards",
    "engine",
    "env",
    "raw_env",
]

for _name, _options in (
    ("Otonakodomo-v0", {}),
    ("OtonakodomoDense-v0", {"encoding": "flat", "reward": "progress"}),
):
    gymnasium.register(
        _name,
        entry_point="otonakodomo_env.envs.single_seat:SingleSeatEnv",
        vector_entry_point="otonakodomo_env.envs.vector:SingleSeatVectorEnv",
        kwargs=_options,
    )
if hasattr(pettingzoo, "register"):  # older releases have no registry
    pettingzoo.register("aec", "Otonakodomo-v0", "otonakodomo_env:env")
