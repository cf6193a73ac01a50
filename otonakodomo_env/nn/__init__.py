"""torch modules that decode the observation planes, and the network that `ppo` builds from them.

The planes hold small integers that name things, so a network should look them up, and not scale
them. Each module takes int8 planes, (n, planes, size, size), and sees nothing else of the game.
docs/training.md shows them at work.
"""

from .._util.extras import require

require("torch", "train")

from .dense import DieTokens, OneHotSquares  # noqa: E402
from .network import PolicyNetwork  # noqa: E402
from .positions import Positions, decode  # noqa: E402
from .sparse import ActionHead, SparseRows  # noqa: E402

__all__ = [
    "ActionHead",
    "DieTokens",
    "OneHotSquares",
    "PolicyNetwork",
    "Positions",
    "SparseRows",
    "decode",
]
