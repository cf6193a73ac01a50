"""The frozen suites of positions, each with the value of every option."""

import functools
import io
from collections.abc import Iterable, Iterator
from importlib import resources
from typing import NamedTuple, Self

import numpy as np

from otonakodomo_env import Game, Rules, States
from otonakodomo_env._util.checks import brief, check_id, is_sequence
from otonakodomo_env.engine import Array

from ..judge.values import row_of

SCALE = 10_000  # values are stored as whole numbers up to this
#: Just above the error of `greedy`. Past it, errors level off while ratings go on falling.
GREEDYS_ERROR = {"decisions-2p-v1": 0.127, "decisions-3p-v1": 0.07, "decisions-4p-v1": 0.077}


class Suite(NamedTuple):
    """The positions of `audit`, for other harnesses. The kinds take turns, so a start is balanced.

    Examples:
        >>> suite = Suite.load(players=2)
        >>> 0 <= suite.cost(1, suite.positions.game(1).options()[0].steps) <= 1
        True
    """

    positions: States
    kinds: Array  # text (n,)
    steps: list[Array]  # of each position's options, as `Options.steps`
    values: list[Array]  # likewise: the chance with which each leaves the player who chose

    @classmethod
    def load(cls, players: int = 2) -> "Suite":
        """The shipped one."""
        return shipped_suite(Rules(players=players).players)

    def cost(self, number: int, steps: Iterable[int]) -> float:
        """The chance of winning that some steps lose in a position: all, if illegal or none."""
        number = check_id("a position's number", number, 0, len(self.kinds) - 1)
        values = self.values[number]
        row = row_of(self.steps[number], _checked_steps(steps))
        played = 0 if row is None else values[row]
        return round(float(values.max() - played), 4)

    def _to_bytes(self) -> bytes:
        games = map(self.positions.game, range(len(self.positions)))
        file = io.BytesIO()
        np.savez_compressed(
            file,
            positions=np.array([game.to_text().encode() for game in games]),
            kinds=self.kinds.astype(bytes),
            counts=list(map(len, self.values)),
            steps=np.concatenate(self.steps).astype(np.int16).T.copy(),
            values=np.rint(np.concatenate(self.values) * SCALE).astype(np.int16),
        )
        return file.getvalue()

    @classmethod
    def _from_bytes(cls, data: bytes) -> Self:
        with np.load(io.BytesIO(data)) as stored:
            positions = States.of(map(Game.from_text, stored["positions"].astype(str).tolist()))
            ends = stored["counts"].cumsum()[:-1]
            steps = np.split(stored["steps"].T, ends)
            values = np.split(stored["values"] / SCALE, ends)
            return cls(positions, stored["kinds"].astype(str), steps, values)


def _checked_steps(steps: Iterable[int]) -> list[int]:
    """Whole numbers, which may be padded with -1 and need not be legal."""
    if not is_sequence(steps) and not isinstance(steps, Iterator):
        raise ValueError(f"steps must be a list of action ids, not {brief(steps)}")
    return [check_id("a step", step, -1) for step in steps]


def suite_name(players: int) -> str:
    return f"decisions-{players}p-v1"


@functools.cache
def shipped_suite(players: int) -> Suite:
    file = resources.files(__package__).joinpath(f"{suite_name(players)}.npz")
    return Suite._from_bytes(file.read_bytes())
