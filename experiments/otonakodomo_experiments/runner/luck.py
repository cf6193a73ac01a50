"""The luck of the dice: what each roll was worth, less what a roll was worth there on average.

Whatever the judge thinks a position is worth, that difference has a mean of zero, since the dice
are fair. So luck can be taken from a result without bias, as backgammon programs do.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from otonakodomo_env import Rules, States
from otonakodomo_env.engine import Array

SAMPLES = 32  # of the 56 to 252 possible rolls; all of them would remove little more variance
BLOCK = 512  # rolls judged at a time

#: Each seat's chance to win, (n, players), in positions where the dice have just been rolled.
Judge = Callable[[States], Array]


def judged(name: str, agent: object, states: States) -> Array:
    """What an agent says as a `Judge`."""
    chances = getattr(agent, "round_chances", None) or getattr(agent, "win_chances", None)
    if not chances:
        raise ValueError(f"{name} cannot judge luck, for it has no win_chances(states)")
    values = np.asarray(chances(states), float)
    shape = (len(states), states.rules.players)
    if values.shape != shape or not np.isfinite(values).all():
        raise ValueError(f"the win_chances of {name} must be finite numbers of shape {shape}")
    return values


def luck_of(judge: Judge, before: States, after: States, rng: np.random.Generator) -> Array:
    """Each seat's luck, (n, players), in the rolls that led from `before` to `after`.

    The average is over a systematic sample: with the rolls' probabilities laid end to end, those
    under a comb of `SAMPLES` teeth at a random offset. That is exact in expectation.
    """
    parent, probability, rolled = before.possible_rolls()
    ends = SAMPLES * probability.cumsum() + rng.random(len(before))[parent]
    teeth = np.floor(ends) - np.floor(ends - SAMPLES * probability)
    was_rolled = rolled.keys() == after.keys()[parent]
    weights = was_rolled - teeth / SAMPLES
    rows = np.flatnonzero(weights)  # the only rolls that need judging
    luck = np.zeros((len(before), before.rules.players))
    np.add.at(luck, parent[rows], weights[rows, None] * judge(rolled[rows]))
    return luck


class _Roll(NamedTuple):
    game: int
    before: States
    after: States


class Luck:
    """Adds up each seat's luck in the games that `play_games` shows to `watch`."""

    def __init__(self, judge: Judge, games: int, rules: Rules, seed: int) -> None:
        self._judge = judge
        self._rng = np.random.default_rng(seed)
        self._total = np.zeros((games, rules.players))
        start = States.start(1, rules)
        self._due = dict.fromkeys(range(games), start)  # where each game awaits dice, if it does
        self._unjudged: list[_Roll] = []

    def watch(self, states: States, games: Array, actions: Array) -> None:
        """It is never shown a position before a roll, so it finds those by playing the actions."""
        for row, game in enumerate(games.tolist()):
            if game in self._due:
                self._unjudged.append(_Roll(game, self._due.pop(game), states[row]))
        legal = states.action_mask()[np.arange(len(games)), actions] != 0  # the others forfeit
        going_on = games[legal]
        after = states[legal].apply(actions[legal])
        for row in np.flatnonzero(after.dice_to_roll).tolist():
            self._due[int(going_on[row])] = after[row]
        if len(self._unjudged) >= BLOCK:
            self._judge_rolls()

    def total(self) -> Array:
        """So far; float64 (games, players)."""
        if self._unjudged:
            self._judge_rolls()
        return self._total

    def _judge_rolls(self) -> None:
        rolls = self._unjudged
        self._unjudged = []
        before = States.concatenate([roll.before for roll in rolls])
        after = States.concatenate([roll.after for roll in rolls])
        luck = luck_of(self._judge, before, after, self._rng)
        np.add.at(self._total, [roll.game for roll in rolls], luck)
