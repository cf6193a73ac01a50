"""What an agent's decisions lost in its own games, added up game by game and kind by kind."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from otonakodomo_env.engine import Array

from ..judge.chances import chances_after_random_play
from ..judge.costs import AT_ONCE, Costs, fall_in_chance, judge_games
from ..judge.kinds import KINDS
from ..pages.replay import Replay
from .estimates import Difference, share_by_game
from .figures import ALL, WORST, Decision, KeptGame
from .playing import OwnGame


class Slip(NamedTuple):
    """A decision that may turn out to be among the worst."""

    game: OwnGame
    row: Costs  # with one value in the place of each array

    def in_full(self) -> Decision:
        replay = Replay(self.game.record, replies=self.game.replies)
        number = int(self.row.event)
        event = replay.events[number]
        replies = replay.exchanges.get(number)
        return Decision(
            number=number,
            kind=str(self.row.kind),
            position=event.before.to_text(),
            played=[step for step in event.steps if step != "forfeit"],
            best=self.row.best[self.row.best >= 0].tolist(),
            value=float(self.row.value),
            cost=float(self.row.cost),
            fault=self.game.cause if event.kind == "forfeit" else None,
            reply=replies[-1]["reply"] if replies else None,
            replaced=replay.was_random(number),
            game=self.game.number,
        )


class Losses:
    """It keeps two rows of figures for each game, and of the games only those of the worst slips.

    Attributes:
        lost: the chance of winning that the agent lost; float64 (games, kinds).
        stakes: what random play would have lost in the same positions, likewise.
    """

    def __init__(self) -> None:
        self.lost = np.empty((0, len(KINDS)))
        self.stakes = np.empty((0, len(KINDS)))
        self.won: list[bool] = []
        self.forfeits = 0
        self.decisions = 0
        self.unjudged = 0
        self.replies: list[dict[str, Any]] = []  # the agent's own, if it is a language model
        self.worst: list[Slip] = []

    def add(self, games: Sequence[OwnGame]) -> None:
        for first in range(0, len(games), AT_ONCE):
            self._judge(games[first : first + AT_ONCE])
        for game in games:
            outcome = game.record.game.outcome
            assert outcome
            self.won.append(outcome.winner == game.seat)
            self.forfeits += outcome.offender == game.seat
            name = game.record.players[game.seat]
            self.replies += [reply for reply in game.replies if reply["agent"] == name]

    def _judge(self, games: Sequence[OwnGame]) -> None:
        costs, before = judge_games([game.record for game in games], [game.seat for game in games])
        judged = ~np.isnan(costs.value)
        stakes = np.zeros(len(before))
        stakes[judged] = fall_in_chance(
            costs.value[judged], chances_after_random_play(before[judged])
        )

        def by_game_and_kind(amounts: Array) -> Array:
            sums = np.zeros((len(games), len(KINDS)))
            np.add.at(sums, costs.game, amounts[:, None] * (costs.kind[:, None] == KINDS))
            return sums

        self.lost = np.vstack([self.lost, by_game_and_kind(costs.cost)])
        self.stakes = np.vstack([self.stakes, by_game_and_kind(stakes)])
        self.decisions += len(before)
        self.unjudged += int(np.sum(~judged))

        for row in np.argsort(-costs.cost, kind="stable")[:WORST]:
            if costs.cost[row]:
                slip = Slip(games[costs.game[row]], Costs._make(column[row] for column in costs))
                self.worst.append(slip)
        self.worst = sorted(self.worst, key=lambda slip: -slip.row.cost)[:WORST]

    def kept_games(self) -> dict[int, KeptGame]:
        games = (slip.game for slip in self.worst)
        return {g.number: KeptGame(g.record.to_text(), g.cause, g.replies) for g in games}

    def of_kind(self, kind: str) -> tuple[Array, Array]:
        """What was lost in each game, and what was at stake: in one kind, or in `ALL`."""
        columns = slice(None) if kind == ALL else [KINDS.index(kind)]
        return self.lost[:, columns].sum(axis=1), self.stakes[:, columns].sum(axis=1)


def share_difference(first: Losses, second: Losses, kind: str) -> Difference:
    gaps = share_by_game(*first.of_kind(kind)) - share_by_game(*second.of_kind(kind))
    return Difference.of_pairs(gaps)


def lost_difference(first: Losses, second: Losses, kind: str) -> Difference:
    """It is settled only if the shares of the stakes show the same.

    The weaker agent is sooner in positions with little left to lose. In points alone it could thus
    seem the better at a kind that it plays just as the other does, or even in all.
    """
    points = Difference.of_pairs(first.of_kind(kind)[0] - second.of_kind(kind)[0])
    share = share_difference(first, second, kind)
    agree = share.settled and share.mean * points.mean > 0
    return dataclasses.replace(points, settled=points.settled and agree)
