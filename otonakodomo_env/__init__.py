"""The dice-checkers game Dicemond (ダイスモンド) as a reinforcement-learning environment.

The names below are the public interface, with those of the modules `sb3` and `openspiel`.
"""

import gymnasium
import pettingzoo

from ._aec import env, raw_env
from ._agents import Agent
from ._batch import BatchEnv, BatchStep
from ._checks import IllegalActionError, MalformedActionError
from ._engine.observation import Plane
from ._game import Die, Game, Observation, Option, Outcome
from ._record import Record
from ._rules import Rules

__version__ = "0.1.0"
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
    "Outcome",
    "Plane",
    "Record",
    "Rules",
    "env",
    "raw_env",
]

gymnasium.register(
    "Otonakodomo-v0",
    entry_point="otonakodomo_env._gym:SingleSeatEnv",
    vector_entry_point="otonakodomo_env._vector:SingleSeatVectorEnv",
)
if hasattr(pettingzoo, "register"):  # older releases have no registry
    pettingzoo.register("aec", "Otonakodomo-v0", "otonakodomo_env:env")
