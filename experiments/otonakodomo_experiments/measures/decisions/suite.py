"""The frozen suites of positions, each with the value of every option."""

import functools
import io
from importlib import resources
from typing import NamedTuple, Self

import numpy as np

from otonakodomo_env import Game, States
from otonakodomo_env.engine import Array

SCALE = 10_000  # values are stored as whole numbers up to this


class Suite(NamedTuple):
    """The kinds take turns, so any first part is balanced."""

    positions: States
    kinds: Array  # text (n,)
    steps: list[Array]  # of each position's options, as `Options.steps`
    values: list[Array]  # likewise: the chance with which each leaves the player who chose

    def to_bytes(self) -> bytes:
        games = map(self.positions.game, range(len(self.positions)))
        np.savez_compressed(
            file := io.BytesIO(),
            positions=np.array([game.to_text().encode() for game in games]),
            kinds=self.kinds.astype(bytes),
            counts=list(map(len, self.values)),
            steps=np.concatenate(self.steps).astype(np.int16).T.copy(),
            values=np.rint(np.concatenate(self.values) * SCALE).astype(np.int16),
        )
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with np.load(io.BytesIO(data)) as stored:
            positions = States.of(map(Game.from_text, stored["positions"].astype(str).tolist()))
            ends = stored["counts"].cumsum()[:-1]
            options = np.split(stored["steps"].T, ends), np.split(stored["values"] / SCALE, ends)
            return cls(positions, stored["kinds"].astype(str), *options)


def suite_name(players: int) -> str:
    return f"decisions-{players}p-v1"


@functools.cache
def shipped_suite(players: int) -> Suite:
    file = resources.files(__package__).joinpath(f"{suite_name(players)}.npz")
    return Suite.from_bytes(file.read_bytes())
