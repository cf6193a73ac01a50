"""Modules that sum a few rows of a table: far cheaper on a CPU than a dense first layer."""

import numpy as np
import torch
from torch import Tensor, nn

from .._util.checks import brief, check_int
from ..core.rules import Rules
from ..engine import FACES, MAX_OPTIONS, OPTION, SCRATCH, Array
from . import features
from .features import UNUSED
from .positions import Positions, decode, outside_graphs
from .sums import LANES, pool_options, sum_rows

ENTRIES_EXPECTED = 64  # in a position


class SparseRows(nn.Module):
    """Embeds the board, and each colour, as a sum of learned rows.

    The board has a row for each die's colour and square, and for the value of each plane that is
    the same on every square. A colour has rows for its progress and for its dice: square, top, and
    whether a purple die matches. All colours share these, each as seen from its own corner.

    Args:
        rules: those of the games.
        width: of the board's sum. Multiples of 32 are much the fastest, here and below.
        colour_width: of each colour's sum.

    Examples:
        >>> from otonakodomo_env import BatchEnv, Rules
        >>> board, colours = SparseRows(Rules())(BatchEnv(8).reset().observation)
        >>> board.shape, colours.shape
        (torch.Size([8, 64]), torch.Size([8, 4, 32]))
    """

    def __init__(self, rules: Rules, width: int = 64, colour_width: int = 32) -> None:
        super().__init__()
        self.rules = Rules.of(rules)
        board, colour, _ = features.table_sizes(self.rules.size)
        self.board = _table(board, check_int("width", width, 1), 0.03)
        self.colours = _table(colour, check_int("colour_width", colour_width, 1), 0.05)

    @outside_graphs
    def forward(self, observation: Tensor | Positions) -> tuple[Tensor, Tensor]:
        """(n, width), and (n, colours in play, colour_width) in turn order from the observer."""
        rules, records, observers = decode(observation, self.rules)
        board = np.full((len(records), features.BOARD_SLOTS), UNUSED, np.int16)
        in_play = int(rules.tables["colours"][0])
        colours = np.full((len(records), in_play, features.COLOUR_SLOTS), UNUSED, np.int16)
        places = features.places_on(rules.size)
        features.write_rows(records, observers, rules.tables, places, board, colours)
        return sum_rows(self.board, board), sum_rows(self.colours, colours)


class ActionHead(nn.Module):
    """A logit for each legal id, from a score for each way to finish the action that it starts.

    The engine lists where each die can get to, and with which tops. Each such option sums your
    context and rows for what it does: from where, to where, the tops, the colour's progress, and
    which other dice want the purple die that it takes. A ReLU and a dot product give its score,
    and an id's logit is the log-sum-exp of its options' scores, less the best score of all. So
    choosing a die is worth about as much as the best place that it can reach.

    Args:
        rules: those of the games.

    Examples:
        >>> import torch
        >>> from otonakodomo_env import BatchEnv, Rules
        >>> context = torch.zeros(8, ActionHead.WIDTH)
        >>> logits, gain = ActionHead(Rules())(context, BatchEnv(8).reset().observation)
        >>> logits.shape, gain.shape
        (torch.Size([8, 115]), torch.Size([8]))
    """

    #: Of the context.
    WIDTH = LANES

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        self.rules = Rules.of(rules)
        _, _, rows = features.table_sizes(self.rules.size)
        self.rows = _table(rows, LANES, 0.05)
        # One row for an option's score, and one for its gain.
        self.outputs = nn.Parameter(torch.randn(2, LANES) * torch.tensor([[0.2], [0.02]]))

    @outside_graphs
    def forward(self, context: Tensor, observation: Tensor | Positions) -> tuple[Tensor, Tensor]:
        """Score the options.

        Args:
            context: what your network makes of each position, (n, 32). With two players it may be
                (n, 2, 32): one for each of the observer's colours.
            observation: int8 (n, planes, size, size).

        Returns:
            The logits, (n, ids), which are about -83 for an illegal id. And the gain, (n,): a
            second output for each option, averaged under the policy. A value that adds it knows
            how good the moves at hand are.
        """
        positions = decode(observation, self.rules)
        faces, entries = _describe_options(positions)
        count, colours = faces.shape[:2]
        if not isinstance(context, Tensor):
            raise ValueError(f"context must be a tensor, not {brief(context)}")
        if context.shape not in ((count, LANES), (count, colours, LANES)):
            raise ValueError(
                f"context must have shape {(count, LANES)} or {(count, colours, LANES)}, "
                f"not {tuple(context.shape)}"
            )
        by_colour = context if context.ndim == 3 else context[:, None]
        contexts = by_colour.expand(count, colours, LANES).flatten(0, 1)
        face_sums = sum_rows(self.rows, faces).flatten(0, 2)
        shape = count, self.rules.num_actions
        pooled, gains = pool_options(entries, shape, self.rows, contexts, face_sums, self.outputs)
        return pooled.log(), gains / pooled.detach().sum(1).clamp(min=1)


def _table(rows: int, width: int, deviation: float) -> nn.Parameter:
    return nn.Parameter(torch.randn(rows, width) * deviation)


def _describe_options(positions: Positions) -> tuple[Array, Array]:
    """The rows for each position's purple dice, and an entry for each of its options."""
    rules, records, observers = positions
    colours = int(rules.tables["actions"][0])
    faces = np.full((len(records), colours, FACES, features.FACE_SLOTS), UNUSED, np.int16)
    places = features.places_on(rules.size)
    scratch = np.zeros(1, SCRATCH)
    options = np.empty(MAX_OPTIONS, OPTION)

    # The number of entries is not known beforehand, so a full array is followed by another.
    parts: list[Array] = []
    done = 0
    while done < len(records) or not parts:
        entries = np.empty(ENTRIES_EXPECTED * len(records) + features.MAX_ENTRIES, features.ENTRY)
        done, written = features.write_options(
            records, observers, rules.tables, places, scratch, options, faces, entries, done
        )
        parts.append(entries[:written])
    if len(parts) > 1:  # NumPy copies bytes much faster than records
        return faces, np.concatenate([part.view(np.uint8) for part in parts]).view(features.ENTRY)
    return faces, parts[0]
