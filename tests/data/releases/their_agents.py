"""A user's code, as the stored folders and pickles knew it. Its bytes are in their digests."""

import numpy as np


class Nth:
    def __init__(self, n=0):
        self.n = n

    def act(self, game):
        legal = game.legal_actions()
        return legal[self.n % len(legal)]


def lowest(observation, action_mask):
    logits = np.broadcast_to(-np.arange(action_mask.shape[1]), action_mask.shape)
    return logits.astype(np.float32), np.zeros((len(observation), 2), np.float32)
