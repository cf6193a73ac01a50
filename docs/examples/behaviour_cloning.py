"""Imitate `td` from a dataset, and audit the copy."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch

from otonakodomo_agents import from_policy
from otonakodomo_experiments import audit, dataset


def transitions(folder):
    """Each seat's steps. `next` is the row of its following one, for offline RL; -1 ends a game."""
    shards, rows = [dict(np.load(file)) for file in sorted(Path(folder).glob("*.npz"))], 0
    for shard in shards:
        shard["next"] = np.where(shard["next"] < 0, -1, shard["next"] + rows)
        rows += len(shard["next"])
    return {name: torch.from_numpy(np.concatenate([s[name] for s in shards])) for name in shards[0]}


class Network(torch.nn.Sequential):
    def forward(self, observation, action_mask):
        logits = super().forward(observation).masked_fill(action_mask == 0, -1e9)
        return logits, logits.new_zeros(len(logits), 2)


def clone(data, epochs=4):
    features, ids = data["observation"].shape[1], data["action_mask"].shape[1]
    network = Network(torch.nn.Linear(features, 256), torch.nn.ReLU(), torch.nn.Linear(256, ids))
    optimizer = torch.optim.Adam(network.parameters(), 2e-3)
    for _ in range(epochs):
        for rows in torch.randperm(len(data["action"])).split(256):
            logits, _ = network(data["observation"][rows], data["action_mask"][rows])
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits, data["action"][rows].long()).backward()
            optimizer.step()
    return from_policy(network, encoding="flat")


if __name__ == "__main__":
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        dataset(["td"], folder, games=int(sys.argv[1]) if sys.argv[1:] else 1500, encoding="flat")
        agent = clone(transitions(folder))
    print(audit(agent, time_limit=None))
