"""The planes as inputs for convolutions and for transformers."""

import numpy as np
import torch
from torch import Tensor, nn

from .._util.checks import check_int
from ..core.rules import Rules
from ..engine import COLOURS, DICE, FACES
from ..engine.observation import CHOSEN_DIE, PLANE_HIGH, Plane
from .positions import checked_planes

_BIT_SETS = (Plane.CHOSEN, Plane.QUALIFIED, Plane.MAY_ACT)


class OneHotSquares(nn.Module):
    """Channels of 0 and 1: one for each value of a plane but 0, or for each bit of a set.

    One more marks the dice whose top is among the purple dice. It has no weights.

    Args:
        rules: those of the games.

    Attributes:
        channels: how many there are.

    Examples:
        >>> from otonakodomo_env import BatchEnv, Rules
        >>> from torch import nn
        >>> squares = OneHotSquares(Rules())
        >>> stem = nn.Sequential(squares, nn.Conv2d(squares.channels, 32, 3, padding=1))
        >>> stem(BatchEnv(8).reset().observation).shape
        torch.Size([8, 32, 9, 9])
    """

    planes: Tensor
    bits: Tensor
    values: Tensor

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.rules = Rules.of(rules)
        tests = []  # a channel is `plane & bits == value`
        for plane, high in enumerate(PLANE_HIGH):
            if plane in _BIT_SETS:
                tests += [(plane, 1 << bit, 1 << bit) for bit in range(high.bit_length())]
            else:
                tests += [(plane, -1, value) for value in range(1, high + 1)]
        planes, bits, values = torch.tensor(tests).T
        self.register_buffer("planes", planes.clone(), persistent=False)
        self.register_buffer("bits", bits.to(torch.int8)[:, None, None], persistent=False)
        self.register_buffer("values", values.to(torch.int8)[:, None, None], persistent=False)
        self.channels = len(tests) + 1

    def forward(self, observation: Tensor) -> Tensor:
        """float32 (n, channels, size, size), from int8 (n, planes, size, size)."""
        planes = checked_planes(observation, self.rules)
        marks = (planes.index_select(1, self.planes) & self.bits) == self.values
        return torch.cat([marks, _matched(planes)[:, None]], 1).float()


class DieTokens(nn.Module):
    """A token for each die, and a last one for the turn, for attention.

    A die's token sums embeddings of its colour and square, its top and north faces, and whether it
    is chosen and matches a purple die. The turn's sums one for the chosen target, and for each
    plane that is the same on every square.

    Args:
        rules: those of the games.
        width: of a token.

    Examples:
        >>> from otonakodomo_env import BatchEnv, Rules
        >>> from torch import nn
        >>> tokens, squares = DieTokens(Rules(), 32)(BatchEnv(8).reset().observation)
        >>> layer = nn.TransformerEncoderLayer(32, 4, batch_first=True)
        >>> layer(tokens, src_key_padding_mask=squares < 0).shape
        torch.Size([8, 21, 32])
    """

    starts: Tensor

    def __init__(self, rules: Rules, width: int = 64) -> None:
        super().__init__()
        self.rules = Rules.of(rules)
        width = check_int("width", width, 1)
        cells = self.rules.size**2
        # The turn's table has a row for each value of each plane. These are the planes' first rows.
        starts = np.cumsum([0, *(high + 1 for high in PLANE_HIGH[Plane.POOL_1 :])])
        self.place = nn.Embedding((COLOURS + 1) * cells, width)
        self.pose = nn.Embedding((FACES + 1) ** 2, width)
        self.marks = nn.Embedding(4, width)
        self.target = nn.Embedding(1 + cells, width)
        self.turn = nn.Embedding(int(starts[-1]), width)
        self.register_buffer("starts", torch.tensor(starts[:-1]), persistent=False)
        for table in self.parameters():
            nn.init.normal_(table, std=0.2)

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        """Make the tokens.

        Args:
            observation: int8 (n, planes, size, size).

        Returns:
            The tokens, (n, 21, width), and their squares, int64 (n, 21). The id that chooses a die
            is 34 plus its square. The dice come in the order of their squares; a token with no die
            has the square -1, and the turn's has size * size.
        """
        planes = checked_planes(observation, self.rules)
        matched = _matched(planes).flatten(1)
        planes = planes.flatten(2)  # (n, planes, cells)
        cells = planes.shape[2]

        # Sorting puts the squares with dice first.
        is_empty = planes[:, Plane.DIE_COLOUR] == 0
        squares = is_empty.argsort(dim=1, stable=True)[:, : COLOURS * DICE]
        colour, top, north, chosen = (
            planes[:, plane].gather(1, squares).long()
            for plane in (Plane.DIE_COLOUR, Plane.DIE_TOP, Plane.DIE_NORTH, Plane.CHOSEN)
        )
        dice = self.place(colour * cells + squares) + self.pose(top * (FACES + 1) + north)
        dice = dice + self.marks(2 * matched.gather(1, squares) + (chosen & CHOSEN_DIE))

        has_target, target = (planes[:, Plane.CHOSEN] > CHOSEN_DIE).max(1)
        turn = self.turn(planes[:, Plane.POOL_1 :, 0] + self.starts).sum(1)
        turn = turn + self.target(torch.where(has_target, 1 + target, 0))

        tokens = torch.cat([dice, turn[:, None]], 1)
        dice_squares = squares.masked_fill(colour == 0, -1)
        return tokens, nn.functional.pad(dice_squares, (0, 1), value=cells)


def _matched(planes: Tensor) -> Tensor:
    """The squares of the dice whose top is among the purple dice, bool (n, size, size)."""
    pool = nn.functional.pad(planes[:, Plane.POOL_1 : Plane.POOL_6 + 1, 0, 0], (1, 0)) > 0
    tops = planes[:, Plane.DIE_TOP]
    return pool.gather(1, tops.flatten(1).long()).view_as(tops)
