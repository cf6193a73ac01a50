"""What the environments share: their spaces, and the options for illegal actions and shaping."""

import warnings
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from gymnasium import spaces

from .._util.checks import check_choice, check_float
from ..core.rules import Rules
from ..engine.observation import PLANE_HIGH

IllegalMode: TypeAlias = Literal["raise", "forfeit", "random"]


def planes_space(rules: Rules) -> spaces.Box:
    high = np.broadcast_to(np.array(PLANE_HIGH, np.int8)[:, None, None], rules.observation_shape)
    return spaces.Box(0, high.copy(), dtype=np.int8)


class IllegalPolicy:
    """An `illegal=` mode, with its one warning."""

    def __init__(self, mode: Any) -> None:
        self.mode = check_choice("illegal", mode, ("raise", "forfeit", "random"))
        self._warned = False

    def warn(self) -> None:
        if not self._warned:
            effect = "loses the game" if self.mode == "forfeit" else "is replaced by a random one"
            warnings.warn(
                f"An illegal action was chosen, which with illegal={self.mode!r} {effect}. Few ids "
                "are legal at any step: use the action mask, for example with MaskablePPO. "
                "This environment will not warn again.",
                stacklevel=4,
            )
            self._warned = True


class Shaping(NamedTuple):
    """Potential-based shaping, which leaves the best policy unchanged."""

    weight: float
    gamma: float

    @classmethod
    def checked(cls, shaping: Any, gamma: Any) -> "Shaping | None":
        weight = check_float("shaping", float(shaping) if isinstance(shaping, bool) else shaping)
        discount = None if gamma is None else check_float("gamma", gamma, 0, 1)
        if not weight:
            return None
        if discount is None:
            raise ValueError("shaping needs the learner's discount too, such as gamma=0.99")
        return cls(weight, discount)

    def reward(self, before: Any, after: Any) -> Any:
        return self.weight * (self.gamma * after - before)
