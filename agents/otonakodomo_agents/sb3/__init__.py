"""Training with Stable-Baselines3: a policy that learns the game, and self-play.

The environment is `otonakodomo_env.sb3.SB3VecEnv`, and docs/libraries.md has the recipe.
"""

import importlib
from typing import TYPE_CHECKING, Any

from otonakodomo_env._util.extras import require

if TYPE_CHECKING:
    from .policy import NetworkPolicy
    from .self_play import SelfPlay

__all__ = ["NetworkPolicy", "SelfPlay"]
_MODULES = {"NetworkPolicy": ".policy", "SelfPlay": ".self_play"}


def __getattr__(name: str) -> Any:
    """These import torch, which importing the package must not."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require("sb3_contrib", "train")
    return getattr(importlib.import_module(_MODULES[name], __name__), name)
