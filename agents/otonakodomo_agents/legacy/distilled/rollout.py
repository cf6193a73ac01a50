"""Self-play experience in which every seat learns, from its own steps and its own rewards."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from torch import Tensor


class Transition(NamedTuple):
    """One step of every game; a rollout stacks these along a first axis of time."""

    inputs: Tensor  # int16 (games, LENGTH)
    legal: Tensor  # bool (games, ids)
    player: Tensor  # int64 (games,)
    learning: Tensor  # bool (games,): the learner chose, and no opponent from the pool
    action: Tensor  # int64 (games,)
    log_prob: Tensor  # float32 (games,)
    value: Tensor  # float32 (games,), for `player`
    potential: Tensor  # float32 (games,), for `player`, before the step and already weighted
    rewards: Tensor  # float32 (games, players)
    terminated: Tensor  # bool (games,)
    truncated: Tensor  # bool (games,)


def advantages(steps: Transition, gamma: float, trace: float) -> tuple[Tensor, Tensor]:
    """GAE along each seat's own steps, and which steps have one; both (time, games).

    A seat's last step before the round limit or the end of the rollout has no successor. It only
    lends its value to the step before.
    """
    following = torch.zeros_like(steps.rewards[0])  # by seat: reward and discounted value to come
    carried = torch.zeros_like(following)  # the advantage of the seat's next step
    known = torch.zeros_like(following, dtype=torch.bool)
    result, usable = torch.zeros_like(steps.value), torch.zeros_like(steps.learning)
    for t in reversed(range(len(result))):
        won, stopped = steps.terminated[t, :, None], steps.truncated[t, :, None]
        following = torch.where(won, steps.rewards[t], following)
        carried, known = carried * ~won, (known | won) & ~stopped
        seat, value, potential = steps.player[t, :, None], steps.value[t], steps.potential[t]
        usable[t] = known.gather(1, seat)[:, 0]
        ahead = (following + gamma * trace * carried).gather(1, seat)[:, 0]
        result[t] = (ahead - potential - value) * usable[t]
        following.scatter_(1, seat, gamma * (value + potential)[:, None])
        carried.scatter_(1, seat, result[t, :, None])
        known.scatter_(1, seat, True)
    return result, usable & steps.learning


class Rollout:
    """What MaskablePPO.train reads of a rollout buffer. It stays on the device."""

    def __init__(self, transitions: list[Transition], gamma: float, trace: float) -> None:
        stacked = Transition(*map(torch.stack, zip(*transitions, strict=True)))
        gains, usable = advantages(stacked, gamma, trace)
        self._rows = usable.flatten().nonzero()[:, 0]
        columns = MaskableRolloutBufferSamples(
            observations=stacked.inputs,
            actions=stacked.action,
            old_values=stacked.value,
            old_log_prob=stacked.log_prob,
            advantages=gains,
            returns=gains + stacked.value,
            action_masks=stacked.legal,
        )
        self._columns = [column.flatten(0, 1) for column in columns]
        self.values = columns.old_values[usable].cpu().numpy()
        self.returns = columns.returns[usable].cpu().numpy()

    def __len__(self) -> int:
        return len(self._rows)

    def get(self, batch_size: int) -> Iterator[MaskableRolloutBufferSamples]:
        shuffled = self._rows[torch.randperm(len(self), device=self._rows.device)]
        for rows in shuffled.tensor_split(max(1, len(self) // batch_size)):
            yield MaskableRolloutBufferSamples(*(c.index_select(0, rows) for c in self._columns))
