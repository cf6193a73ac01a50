"""The network of the agent `ppo`."""

from torch import Tensor, nn

from ..core.rules import Rules
from ..engine.state import COLOURS
from .positions import decode
from .sparse import ActionHead, SparseRows


class PolicyNetwork(nn.Module):
    """`SparseRows`, two dense layers, an `ActionHead`, and a value for every player.

    Args:
        rules: those of the games.
        width: of the dense layers. Multiples of 64 are much the fastest.

    Example:
        >>> from otonakodomo_env import BatchEnv, Rules
        >>> step = BatchEnv(8, players=3).reset()
        >>> logits, values = PolicyNetwork(Rules(players=3))(step.observation, step.action_mask)
        >>> logits.shape, values.shape
        (torch.Size([8, 115]), torch.Size([8, 3]))
    """

    def __init__(self, rules: Rules, width: int = 64) -> None:
        super().__init__()
        self.rules = rules = Rules.of(rules)
        colour_width, self._own_colours = (width + 1) // 2, int(rules.tables["actions"][0])
        self.rows = SparseRows(rules, width, colour_width)
        self.mix = nn.Linear(COLOURS * colour_width, width)
        self.hidden = nn.Linear(width, width)
        self.context = nn.Linear(width, self._own_colours * ActionHead.WIDTH)
        self.colour_context = nn.Linear(colour_width, ActionHead.WIDTH)
        self.head = ActionHead(rules)
        self.value = nn.Linear(width, rules.players)
        self.value.weight.data *= 0.1

    def forward(
        self, observation: Tensor, action_mask: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Logits, (n, ids), and values, (n, players) in turn order from the observer.

        Args:
            observation: int8 (n, planes, size, size).
            action_mask: not needed, as it follows from the planes.
        """
        positions, players = decode(observation, self.rules), self.rules.players
        board, colours = self.rows(positions)
        colours = colours.relu()
        trunk = (board + self.mix(colours.flatten(1))).relu()
        trunk = trunk + self.hidden(trunk).relu()
        own = self.colour_context(colours[:, : self._own_colours].contiguous())
        logits, gain = self.head(own + self.context(trunk).view_as(own), positions)
        chances = (self.value(trunk) + nn.functional.pad(gain[:, None], (0, players - 1))).softmax(
            1
        )
        return logits, (players * chances - 1) / (players - 1)  # the reward that those promise
