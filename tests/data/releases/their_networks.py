"""A user's network, as the stored folders and pickles knew it. Its bytes are in their digests."""

import torch


class Small(torch.nn.Module):
    def __init__(self, rules):
        super().__init__()
        self.ids, self.last = rules.num_actions, torch.nn.Linear(1, rules.num_actions + 2)

    def forward(self, observation, action_mask):
        outputs = self.last(action_mask.sum(1, keepdim=True) / 8)
        return outputs[:, : self.ids], outputs[:, self.ids :]
