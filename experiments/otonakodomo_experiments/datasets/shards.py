"""The games of one shard as arrays, with a row for each step, game by game."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from otonakodomo_agents import play_games
from otonakodomo_env import BatchEnv, Game, Rules, States
from otonakodomo_env.engine import Array

from .players import Player

Columns = dict[str, Array]


@dataclass(frozen=True)
class Games:
    """Some games of a dataset.

    Attributes:
        table: the agent in each seat of game 0. The seats rotate from game to game.
        numbers: those of the games, which with the seed give their dice.
    """

    rules: Rules
    seed: int
    encoding: Literal["planes", "flat"]
    table: tuple[int, ...]
    numbers: range

    @property
    def seating(self) -> Array:
        """The agent in each seat, (games, players)."""
        seats = np.arange(self.rules.players)
        rotations = np.array(self.numbers)[:, None]
        return np.array(self.table)[(seats - rotations) % self.rules.players]

    def play(self, players: Sequence[Player]) -> tuple[Columns, list[int]]:
        """The shard's arrays, and the numbers of the games that were forfeited."""
        steps = defaultdict[str, list[Array]](list)

        def note(states: States, games: Array, actions: Array) -> None:
            legal = _is_legal(states, actions)  # a forfeit is no action, and gets no row
            states = states[legal]
            actions = actions[legal]
            seen = states.observe(encoding=self.encoding)
            steps["observation"].append(seen["observation"])
            steps["action_mask"].append(seen["action_mask"])
            steps["action"].append(states.to_flat(actions) if self.encoding == "flat" else actions)
            steps["player"].append(states.player)
            steps["game"].append(games[legal])

        agents = [_InEncoding(player, self.encoding) for player in players]
        numbers = np.array(self.numbers)
        seating = self.seating
        final = play_games(agents, seating, self.rules, self.seed, numbers, note).final

        by_game = np.argsort(np.concatenate(steps["game"]), kind="stable")
        rows = {name: np.concatenate(parts)[by_game] for name, parts in steps.items()}
        game = rows["game"]
        player = rows["player"]

        # A forfeited game has no result on the board, so it counts as cut short.
        forfeited = final.reason == "forfeit"
        cut_short = (forfeited | (final.reason == "round_limit"))[game]
        outcome = np.where(forfeited[game], np.float32(0), final.rewards()[game, player])
        ends_game = _ends_game(game)
        following = _next_of_same_seat(game, player)
        ends_seat = following < 0
        columns = {
            "observation": rows["observation"],
            "action_mask": rows["action_mask"],
            "action": rows["action"].astype(np.int16),
            "player": player.astype(np.int8),
            "agent": seating[game, player].astype(np.int8),
            "game": numbers[game],
            "outcome": outcome,
            "terminated": ends_game & ~cut_short,
            "truncated": ends_game & cut_short,
            "next": following,
            "reward": outcome * ends_seat,
            "seat_terminated": ends_seat & ~cut_short,
            "seat_truncated": ends_seat & cut_short,
        }
        return columns, numbers[forfeited].tolist()

    def are_in(self, file: Path, steps: int) -> bool:
        """Whether a file is whole and has true games on these dice. For those with no digest."""
        try:
            with file.open("rb") as opened, np.load(opened) as shard:
                columns = dict(shard)  # which checks the checksum of each array
            return len(columns["game"]) == steps and self._can_replay(columns)
        except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
            return False

    def _can_replay(self, columns: Columns) -> bool:
        numbers, rows = np.unique(columns["game"], return_index=True)
        if numbers.tolist() != list(self.numbers):
            return False
        seated = self.seating[columns["game"] - self.numbers.start, columns["player"]]
        if not np.array_equal(columns["agent"], seated):
            return False

        ends_game = _ends_game(columns["game"])
        batch = BatchEnv(
            len(numbers), self.rules, encoding=self.encoding, illegal="raise", threads=1
        )
        batch.reset(self.seed, game_numbers=numbers)
        games = np.arange(len(numbers))
        while len(games):
            seen = batch.states(games).observe(encoding=self.encoding)
            if not np.array_equal(seen["observation"], columns["observation"][rows]):
                return False
            if not np.array_equal(seen["action_mask"], columns["action_mask"][rows]):
                return False
            step = batch.step(columns["action"][rows], games)
            ended = step.terminated | step.truncated
            if not np.array_equal(ended, ends_game[rows]):
                return False
            games = games[~ended]
            rows = rows[~ended] + 1
        return True


class _InEncoding:
    """Plays what a player's ids come to in an encoding. A flat id cannot decline a win."""

    def __init__(self, player: Player, encoding: str) -> None:
        self._player = player
        self._encoding = encoding
        self.batched = player.batched

    def act(self, game: Game) -> int:
        return int(self.act_many(States.of([game]))[0])

    def act_many(self, states: States) -> Array:
        actions = np.array(self._player.choose(states))
        if self._encoding == "flat":
            legal = _is_legal(states, actions)
            actions[legal] = states[legal].from_flat(states[legal].to_flat(actions[legal]))
        return actions


def _is_legal(states: States, actions: Array) -> Array:
    return states.action_mask()[np.arange(len(actions)), actions].astype(bool)


def _ends_game(game: Array) -> Array:
    return np.diff(game, append=-1) != 0


def _next_of_same_seat(game: Array, player: Array) -> Array:
    """For each row, that of its seat's next step in the game, or -1."""
    by_seat = np.lexsort((player, game))  # stable, so each seat's steps stay in order
    earlier = by_seat[:-1]
    later = by_seat[1:]
    same_seat = (game[earlier] == game[later]) & (player[earlier] == player[later])
    following = np.full(len(game), -1, np.int32)
    following[earlier[same_seat]] = later[same_seat]
    return following
