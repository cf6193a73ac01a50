"""Networks as users write them, for `--network module:Class`."""

import torch
from torch import nn

from otonakodomo_env.nn import OneHotSquares


class Conv(nn.Module):
    """With what makes weights awkward: counts, dropout, a lazy layer and a mask of -inf."""

    def __init__(self, rules, channels=2):
        super().__init__()
        squares, self.ids = OneHotSquares(rules), rules.num_actions
        self.layers = nn.Sequential(
            squares,
            nn.Conv2d(squares.channels, channels, 1),
            nn.BatchNorm2d(channels),
            nn.Flatten(),
            nn.Dropout(0.1),
            nn.LazyLinear(self.ids + rules.players),
        )
        self.register_buffer("large", torch.tensor([2**40 + 1]))
        self.register_buffer("blocked", torch.tensor(-torch.inf))

    def forward(self, observation, action_mask):
        outputs = self.layers(observation)
        logits = torch.where(action_mask > 0, outputs[:, : self.ids], self.blocked)
        return logits, outputs[:, self.ids :]


def wider(rules):
    return Conv(rules, 3)


class OneValue(Conv):
    def forward(self, observation, action_mask):
        logits, values = super().forward(observation, action_mask)
        return logits, values[:, 0]


class NanLogits(Conv):
    def forward(self, observation, action_mask):
        logits, values = super().forward(observation, action_mask)
        return logits * torch.nan, values


class NanInTraining(Conv):
    def forward(self, observation, action_mask):
        logits, values = super().forward(observation, action_mask)
        return logits, values * (torch.nan if self.training else 1)


class NanWithoutMask(Conv):
    def forward(self, observation, action_mask):
        logits, values = super().forward(observation, action_mask)
        return logits, values / action_mask.sum(1, keepdim=True)


class Mlp(nn.Module):
    """For the flat encoding."""

    def __init__(self, rules):
        super().__init__()
        (features,), self.ids = rules.shapes("flat")
        last = nn.Linear(16, self.ids + rules.players)
        self.layers = nn.Sequential(nn.Linear(features, 16), nn.Tanh(), last)

    def forward(self, observation, action_mask):
        outputs = self.layers(observation)
        return outputs[:, : self.ids], outputs[:, self.ids :]
