"""Plays the games of self-play, and turns them into samples from which every seat learns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from otonakodomo_env.engine import Array

from ..common.inference import check_shapes, choose
from ..common.torch_state import copied, inputs_for
from ..training.settings import Settings
from .arena import Arena, Outcome
from .gae import Transitions, estimate_advantages
from .rolls import is_just_rolled, undo_roll


class Rollout(NamedTuple):
    """What an update learns from. Time and games are flattened into rows, one for each step."""

    observations: Array  # (rows, ...), as the encoding has them
    masks: Array  # int8 (rows, ids)
    actions: Array  # int64 (rows,)
    log_probs: Array  # float32 (rows,)
    advantages: Array  # float32 (rows,), of the player who chose
    returns: Array  # float32 (rows, players), in turn order from that player
    choice_rows: Array  # where the learner chose among several ids
    roll_rows: Array  # those that follow a roll; the position before it learns the same return
    game_lengths: list[int]  # in steps, of the games that ended

    @property
    def sample_count(self) -> int:
        """A row may be two samples: a choice, and the position before its roll."""
        return len(self.choice_rows) + len(self.roll_rows)


class Decision(NamedTuple):
    """One step of every game or, stacked, of every time and game."""

    masks: Array  # int8 (games, ids)
    players: Array  # int64 (games,): who is to act
    is_learner: Array  # bool (games,): that is the present policy, and not a past one
    actions: Array  # int64 (games,)
    log_probs: Array  # float32 (games,)
    values: Array  # float32 (games, players), in turn order from the player to act
    potentials: Array  # float32 (games, seats), already weighted


class Actor:
    """Plays with copies of the network, so that the learner can change its own meanwhile.

    Attributes:
        network: plays every seat or, in a share `pool` of the rollouts, one seat of each game.
        past_network: plays the other seats of those rollouts.
    """

    def __init__(self, settings: Settings, network: nn.Module) -> None:
        self.network = copied(network).eval()
        self.past_network = copied(network).eval()
        self._settings = settings
        self._rules = settings.rules
        self._arena = Arena(settings)
        self._learner_seats = np.arange(settings.num_envs) % settings.players
        # Two rollouts' observations, as one may be learned from while the next is played.
        observations = self._arena.step.observation
        shape = (settings.rollout + 1, *observations.shape)
        self._buffers = [np.empty(shape, observations.dtype) for _ in range(2)]
        self.start(steps_done=0)

    def start(self, steps_done: int) -> None:
        """Start new games, on dice that the run has not seen."""
        self._arena.start(steps_done)
        self._rng = np.random.default_rng([self._settings.seed, steps_done])

    @torch.no_grad()
    def collect(self, shaping: float) -> Rollout:
        """Play `rollout` steps of every game. `shaping` is the weight of the potentials."""
        self._buffers.reverse()
        observations = self._buffers[0]  # (time + 1, games, ...)
        decisions, outcomes = self._play(observations, shaping)

        # What the critic thought of each roll's position before the dice fell
        just_rolled = is_just_rolled(observations, self._rules.players)
        values_before_roll = decisions.values.copy()
        values_before_roll[just_rolled] = self._values_before_roll(
            observations[just_rolled], decisions.masks[just_rolled]
        )

        # Advantages go by seat, as rewards do, whereas the network starts with the player to act.
        transitions = Transitions(
            values=_rotated(decisions.values, -decisions.players),
            values_before_roll=_rotated(values_before_roll, -decisions.players),
            potentials=decisions.potentials,
            rewards=outcomes.rewards,
            terminated=outcomes.terminated,
            truncated=outcomes.truncated,
            action_ended=outcomes.action_ended,
        )
        by_seat = estimate_advantages(transitions, self._settings.gamma, self._settings.trace)
        advantages = _rotated(by_seat, decisions.players[:-1])

        # A step with one legal id has nothing to teach the policy.
        is_choice = decisions.is_learner & (decisions.masks.sum(axis=2, dtype=np.uint8) > 1)
        return Rollout(
            observations=_as_rows(observations[:-1]),
            masks=_as_rows(decisions.masks[:-1]),
            actions=_as_rows(decisions.actions[:-1]),
            log_probs=_as_rows(decisions.log_probs[:-1]),
            advantages=_as_rows(advantages[..., 0]),
            returns=_as_rows(advantages + decisions.values[:-1]),
            choice_rows=np.flatnonzero(is_choice[:-1]),
            roll_rows=np.flatnonzero(just_rolled[:-1]),
            game_lengths=outcomes.lengths[outcomes.terminated | outcomes.truncated].tolist(),
        )

    def _play(self, observations: Array, shaping: float) -> tuple[Decision, Outcome]:
        """Fill `observations`, and stack all else by time."""
        arena = self._arena
        arena.next_boards()
        is_self_play = self._rng.random() >= self._settings.pool
        decisions = []
        outcomes = []
        for t in range(len(observations)):
            observations[t] = arena.step.observation
            masks = arena.step.action_mask.copy()  # the arena reuses its arrays
            players = arena.step.player.copy()
            is_learner = is_self_play | (players == self._learner_seats)

            logits, values = self._infer(self.network, observations[t], masks)
            actions, log_probs = choose(logits, values, masks, self._rng)
            potentials = shaping * arena.potentials()
            decisions.append(
                Decision(masks, players, is_learner, actions, log_probs, values, potentials)
            )
            if t == self._settings.rollout:  # this last position is only to bootstrap from
                break

            is_past = ~is_learner
            if is_past.any():
                actions[is_past] = self._past_actions(observations[t, is_past], masks[is_past])
            outcomes.append(arena.play(actions))
        return Decision(*_stacked(decisions)), Outcome(*_stacked(outcomes))

    def _past_actions(self, observations: Array, masks: Array) -> Array:
        logits, values = self._infer(self.past_network, observations, masks)
        actions, _ = choose(logits, values, masks, self._rng)
        return actions

    def _values_before_roll(self, observations: Array, masks: Array) -> Array:
        """It changes both arrays."""
        undo_roll(observations, masks, np.arange(len(observations)))
        values = np.empty((len(observations), self._rules.players), np.float32)
        at_once = self._settings.num_envs  # as many as the network is known to have room for
        for first in range(0, len(observations), at_once):
            rows = slice(first, first + at_once)
            _, values[rows] = self._infer(self.network, observations[rows], masks[rows])
        if not np.isfinite(values).all():
            raise ValueError(
                "a policy's values must be finite before a roll too, where the mask is empty, "
                f"and one is {values[~np.isfinite(values)][0]}"
            )
        return values

    def _infer(self, network: nn.Module, observations: Array, masks: Array) -> tuple[Array, Array]:
        outputs = network(*inputs_for(network, observations, masks))
        logits, values = check_shapes(outputs, masks, self._rules)
        return logits.detach().float().cpu().numpy(), values.detach().float().cpu().numpy()


def _rotated(by_player: Array, shifts: Array) -> Array:
    """Of (time, games, players): each row, begun at its own index in `shifts` (time, games)."""
    players = by_player.shape[2]
    order = (np.arange(players) + shifts[..., None]) % players
    return np.take_along_axis(by_player, order, axis=2)


def _stacked(by_time: Sequence[Sequence[Array]]) -> list[Array]:
    return [np.stack(field) for field in zip(*by_time, strict=True)]


def _as_rows(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1, *array.shape[2:])
