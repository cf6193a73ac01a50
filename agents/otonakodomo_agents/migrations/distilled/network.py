"""The policy and value network."""

import torch
from torch import Tensor, nn

from otonakodomo_env import Rules

from ...td.features import NOTHING
from .inputs import ROWS, SKETCHES, TERMS, table_sizes

FIXED_SCALE = 4.0  # a fixed score is a single weight, so Adam would move it too slowly


class Network(nn.Module):
    """An id's logit pools the scores of its sketches with a score for the bare id."""

    def __init__(self, rules: Rules, width: int) -> None:
        super().__init__()
        rows, terms, fixed = table_sizes(rules.size)
        self.rows = nn.EmbeddingBag(rows, width, mode="sum")
        self.hidden = nn.Linear(width, width)
        self.scores = nn.Linear(width, terms + rules.num_actions)
        self.value = nn.Linear(width, 1)
        self.fixed = nn.Parameter(torch.zeros(fixed))
        self._terms = terms
        with torch.no_grad():
            self.rows.weight.normal_(0, 0.03)[NOTHING] = 0
            self.scores.weight.mul_(0.1)
            self.value.weight.mul_(0.1)

    def forward(self, inputs: Tensor, legal: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities (n, ids) and values (n,), from inputs and a bool mask of ids."""
        first = self.rows(inputs[:, :ROWS].int()).relu()
        hidden = first + self.hidden(first).relu()
        scores = self.scores(hidden)  # (n, terms + ids)
        ids = scores.shape[1] - self._terms

        # Each sketch that was written, and the sum of its terms' scores
        written = torch.arange(SKETCHES, device=inputs.device) < inputs[:, ROWS, None]
        game, number = written.nonzero(as_tuple=True)
        sketches = inputs[:, ROWS + 1 :].unflatten(1, (SKETCHES, TERMS))[game, number].long()
        varying = game[:, None] * scores.shape[1] + sketches[:, 1:4]
        terms = scores.flatten().index_select(0, varying.flatten())
        terms = terms + FIXED_SCALE * self.fixed.index_select(0, sketches[:, 4:].flatten())

        # An id's odds are those of the bare id, plus those of the sketches that it starts.
        bare = (scores[:, self._terms :] - 4).clamp(-30, 30).exp()
        sketched = terms.view(-1, 3).sum(1).clamp(-60, 60).exp()
        pooled = bare.flatten().index_add(0, game * ids + sketches[:, 0], sketched)
        logits = pooled.view(-1, ids).log().masked_fill(~legal, -1e8)
        return logits.log_softmax(1), self.value(hidden)[:, 0]
