"""Plays the games of self-play, and turns them into samples in which every seat learns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from otonakodomo_env.engine import Array

from ..common.inference import check_shapes, choose
from ..common.torch_state import copied, inputs_for
from ..training.settings import Settings
from .arena import Arena
from .rolls import is_just_rolled, undo_roll


class Transitions(NamedTuple):
    """What GAE needs, by (time, game). The first three have one more time, to bootstrap from."""

    values: Array  # float32 (time + 1, games, seats)
    expected: Array  # the same; but where dice were just rolled, the values before the roll
    potentials: Array  # the same shape, and already weighted
    rewards: Array  # float32 (time, games, seats)
    terminated: Array  # bool (time, games), as are the rest
    truncated: Array
    action_ended: Array


def advantages(steps: Transitions, gamma: float, trace: float) -> Array:
    """GAE for every seat, along all steps of a game; float32 (time, games, seats).

    The discount and λ apply once for each action, however many steps it takes. The change of value
    that a roll brings is luck, whose mean is zero, so it is left out. The round limit is no ending:
    the step that meets it keeps its own value. Shaping is a head start for the values.
    """
    result = np.zeros_like(steps.values)
    for t in reversed(range(len(steps.rewards))):
        discount, kept = (np.where(steps.action_ended[t, :, None], x, 1) for x in (gamma, trace))
        ahead = steps.expected[t + 1] + steps.potentials[t + 1] + kept * result[t + 1]
        target = np.where(steps.terminated[t, :, None], steps.rewards[t], discount * ahead)
        result[t] = (target - steps.values[t] - steps.potentials[t]) * ~steps.truncated[t, :, None]
    return result[:-1]


class Samples(NamedTuple):
    """A rollout, with time and games flattened into rows."""

    seen: Array  # (rows, ...), as the encoding has them
    masks: Array  # int8 (rows, ids)
    actions: Array  # int64 (rows,)
    log_probs: Array  # float32 (rows,)
    advantages: Array  # float32 (rows,), of the player who chose
    returns: Array  # float32 (rows, players), in turn order from that player
    choices: Array  # the rows in which the learner chose among several ids
    rolls: Array  # the rows that follow a roll; the position before it learns the same return
    games_ended: int


class Decision(NamedTuple):
    """One step of every game."""

    mask: Array  # int8 (games, ids)
    player: Array  # int64 (games,)
    learning: Array  # bool (games,): the learner chose, and no opponent from the pool
    action: Array  # int64 (games,)
    log_prob: Array  # float32 (games,)
    values: Array  # float32 (games, players), in turn order from `player`
    potentials: Array  # float32 (games, seats), already weighted


def _stacked(by_time: Sequence[Sequence[Array]]) -> list[Array]:
    return [np.stack(field) for field in zip(*by_time, strict=True)]


def _rows(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1, *array.shape[2:])


class Actor:
    """`network` plays every seat or, in the pool's rollouts, one seat against `past`."""

    def __init__(self, settings: Settings, network: Any) -> None:
        self.network, self.past = copied(network).eval(), copied(network).eval()
        self._settings, self._rules, games = settings, settings.rules, settings.num_envs
        self._arena = Arena(settings)
        self._own_seat = np.arange(games) % self._rules.players
        # Two rollouts' observations, as one may be learned from while the next is played.
        seen = self._arena.step.observation
        self._buffers = [np.empty((settings.rollout + 1, *seen.shape), seen.dtype) for _ in (0, 1)]

    def start(self, steps_done: int) -> None:
        """Start new games, on dice that the run has not seen."""
        self._arena.start(steps_done)
        self._rng = np.random.default_rng([self._settings.seed, steps_done])

    def _logits_and_values(self, network: Any, seen: Array, masks: Array) -> tuple[Array, Array]:
        inputs = inputs_for(network, seen, masks)
        logits, values = check_shapes(network(*inputs), masks, self._rules)
        return logits.detach().float().cpu().numpy(), values.detach().float().cpu().numpy()

    def _act(self, network: Any, seen: Array, masks: Array) -> tuple[Array, Array, Array]:
        logits, values = self._logits_and_values(network, seen, masks)
        return *choose(logits, values, masks, self._rng), values

    def _play(self, seen: Array, shaping: float) -> tuple[Decision, list[Array]]:
        """Fill `seen`, and stack the rest by time. The last decision is not played."""
        against_past = self._rng.random() < self._settings.pool
        decisions, results, arena = [], [], self._arena
        arena.next_boards()
        for t in range(len(seen)):
            seen[t], mask, player = arena.step.observation, *map(np.array, arena.step[1:3])
            actions, log_probs, values = self._act(self.network, seen[t], mask)
            learning = (player == self._own_seat) | (not against_past)
            potentials = shaping * arena.potentials()
            decisions.append(
                Decision(mask, player, learning, actions, log_probs, values, potentials)
            )
            if t < len(seen) - 1:
                if (past := ~learning).any():
                    actions[past] = self._act(self.past, seen[t, past], mask[past])[0]
                arena.play(actions)
                results.append([np.array(field) for field in arena.step[3:]])
        return Decision(*_stacked(decisions)), _stacked(results)

    @torch.no_grad()
    def collect(self, shaping: float) -> Samples:
        """Play `rollout` steps of every game."""
        self._buffers.reverse()
        seen = self._buffers[0]
        made, outcomes = self._play(seen, shaping)
        rolled, expected = is_just_rolled(seen, self._rules.players), made.values.copy()
        expected[rolled] = self._values_before_roll(seen[rolled], made.mask[rolled])

        # The network's values start with the player to act, and rewards go by seat.
        seats, players = np.arange(self._rules.players), self._rules.players
        by_seat, in_turn = ((seats + sign * made.player[..., None]) % players for sign in (-1, 1))
        values, expected = (np.take_along_axis(v, by_seat, 2) for v in (made.values, expected))
        steps = Transitions(values, expected, made.potentials, *outcomes)
        gains = advantages(steps, self._settings.gamma, self._settings.trace)
        gains = np.take_along_axis(gains, in_turn[:-1], 2)
        free = made.learning & (made.mask.sum(2, np.uint8) > 1)
        return Samples(
            seen=_rows(seen[:-1]),
            masks=_rows(made.mask[:-1]),
            actions=_rows(made.action[:-1]),
            log_probs=_rows(made.log_prob[:-1]),
            advantages=_rows(gains[..., 0]),
            returns=_rows(gains + made.values[:-1]),
            choices=np.flatnonzero(free[:-1]),
            rolls=np.flatnonzero(rolled[:-1]),
            games_ended=int((steps.terminated | steps.truncated).sum()),
        )

    def _values_before_roll(self, seen: Array, masks: Array) -> Array:
        undo_roll(seen, masks, np.arange(len(seen)))
        values = np.empty((len(seen), self._rules.players), np.float32)
        for first in range(0, len(seen), self._settings.num_envs):
            rows = slice(first, first + self._settings.num_envs)
            values[rows] = self._logits_and_values(self.network, seen[rows], masks[rows])[1]
        if not np.isfinite(values).all():
            raise ValueError(
                "a policy's values must be finite before a roll too, where the mask is empty, "
                f"and one is {values[~np.isfinite(values)][0]}"
            )
        return values
