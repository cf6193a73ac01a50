"""The network of the agent `ppo`."""

from torch import Tensor, nn

from .._util.checks import check_int
from ..core.rules import Rules
from .positions import decode
from .sparse import ActionHead, SparseRows


class PolicyNetwork(nn.Module):
    """`SparseRows`, two dense layers, an `ActionHead`, and a value for every player.

    Args:
        rules: those of the games.
        width: of the dense layers. Multiples of 64 are much the fastest.

    Examples:
        >>> from otonakodomo_env import BatchEnv, Rules
        >>> step = BatchEnv(8, players=3).reset()
        >>> logits, values = PolicyNetwork(Rules(players=3))(step.observation, step.action_mask)
        >>> logits.shape, values.shape
        (torch.Size([8, 115]), torch.Size([8, 3]))
    """

    def __init__(self, rules: Rules, width: int = 64) -> None:
        super().__init__()
        self.rules = rules = Rules.of(rules)
        self._own_colours = int(rules.tables["actions"][0])  # of each player
        colours = self._own_colours * rules.players
        width = check_int("width", width, 1)
        colour_width = (width + 1) // 2
        self.rows = SparseRows(rules, width, colour_width)
        self.mix = nn.Linear(colours * colour_width, width)
        self.hidden = nn.Linear(width, width)
        self.context = nn.Linear(width, self._own_colours * ActionHead.WIDTH)
        self.colour_context = nn.Linear(colour_width, ActionHead.WIDTH)
        self.head = ActionHead(rules)
        self.strength = nn.Linear(colour_width, 1)
        self.value = nn.Linear(width, colours + rules.players)
        self.value.weight.data *= 0.1

    def forward(
        self, observation: Tensor, action_mask: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Logits, (n, ids), and values, (n, players) in turn order from the observer.

        Args:
            observation: int8 (n, planes, size, size).
            action_mask: not needed, as it follows from the planes.
        """
        players = self.rules.players
        positions = decode(observation, self.rules)

        # The trunk.
        board, colours = self.rows(positions)  # (n, width), (n, colours, colour_width)
        colours = colours.relu()
        trunk = (board + self.mix(colours.flatten(1))).relu()
        trunk = trunk + self.hidden(trunk).relu()

        # The policy has a context for each of the observer's colours.
        own = self.colour_context(colours[:, : self._own_colours].contiguous())
        logits, gain = self.head(own + self.context(trunk).view_as(own), positions)

        # The values. Each colour's log-odds of reaching the centre first are mostly its own affair,
        # and the observer's rise with how good its options are.
        rivalry, offsets = self.value(trunk).split([colours.shape[1], players], 1)
        log_odds = self.strength(colours)[..., 0] + rivalry
        log_odds = log_odds.unflatten(1, (players, -1))  # (n, players, colours of each)
        log_odds = log_odds + nn.functional.pad(gain[:, None, None], (0, 0, 0, players - 1))
        chances = log_odds.flatten(1).softmax(1).view_as(log_odds).sum(2)
        values = chances * (players / (players - 1)) + offsets  # shaped returns have no bounds
        return logits, values - values.mean(1, keepdim=True)
