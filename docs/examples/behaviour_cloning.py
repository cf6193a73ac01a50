"""Imitate `td` from a dataset of its games, and audit the copy.

python behaviour_cloning.py [GAMES]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import nn

from otonakodomo_agents import from_policy
from otonakodomo_experiments import audit, dataset

BATCH_SIZE = 256
LEARNING_RATE = 2e-3


def transitions(folder):
    """All the shards' steps, as one tensor for each column.

    `next` is the row of the same seat's following step, for offline RL, or -1 at a game's end.
    """
    shards = [dict(np.load(file)) for file in sorted(Path(folder).glob("*.npz"))]
    earlier_rows = 0
    for shard in shards:
        shard["next"] = np.where(shard["next"] < 0, -1, shard["next"] + earlier_rows)
        earlier_rows += len(shard["next"])
    return {
        column: torch.from_numpy(np.concatenate([shard[column] for shard in shards]))
        for column in shards[0]
    }


class Network(nn.Module):
    def __init__(self, features, ids):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(features, 256), nn.ReLU(), nn.Linear(256, ids))

    def forward(self, observation, action_mask):
        return self.layers(observation).masked_fill(action_mask == 0, -1e9)


def clone(data, epochs=4):
    """An agent whose network has learned to predict the dataset's ids."""
    observations = data["observation"]
    masks = data["action_mask"]
    actions = data["action"].long()
    network = Network(features=observations.shape[1], ids=masks.shape[1])
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    for _ in range(epochs):
        for rows in torch.randperm(len(actions)).split(BATCH_SIZE):
            logits = network(observations[rows], masks[rows])
            loss = nn.functional.cross_entropy(logits, actions[rows])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return from_policy(network, encoding="flat")


if __name__ == "__main__":
    torch.manual_seed(0)
    games = int(sys.argv[1]) if len(sys.argv) > 1 else 1500
    with tempfile.TemporaryDirectory() as folder:
        dataset(["td"], folder, games=games, encoding="flat")
        agent = clone(transitions(folder))
    print(audit(agent, time_limit=None))
