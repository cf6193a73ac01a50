"""What an agent's decisions lost in its own games, added up game by game and kind by kind."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from otonakodomo_env.engine import Array

from ..judge.chances import chances_after_random_play
from ..judge.costs import AT_ONCE, Costs, fall_in_chance, judge_games
from ..judge.kinds import KINDS
from ..pages.replay import Replay
from .figures import ALL, WORST, Decision, KeptGame
from .playing import OwnGame

#: The kinds of which every agent has about as many. Of the others, it has the more the longer it
#: puts off the cube move or the win, so their stakes would grow with that very fault.
ORDINARY = ("move", "set", "swap")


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
    """It keeps a row of figures for each game, and of the games only those of the worst slips.

    Attributes:
        lost: the chance of winning that the agent lost; float64 (games, kinds).
        stakes: what random play would have lost in its ordinary decisions; float64 (games,).
    """

    def __init__(self) -> None:
        self.lost = np.empty((0, len(KINDS)))
        self.stakes = np.empty(0)
        self.won: list[bool] = []
        self.forfeits = 0
        self.decisions = 0
        self.ordinary_decisions = 0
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
        lost = np.zeros((len(games), len(KINDS)))
        np.add.at(lost, costs.game, costs.cost[:, None] * (costs.kind[:, None] == KINDS))
        self.lost = np.vstack([self.lost, lost])

        judged = ~np.isnan(costs.value)
        ordinary = judged & np.isin(costs.kind, ORDINARY)
        stakes = fall_in_chance(costs.value[ordinary], chances_after_random_play(before[ordinary]))
        self.stakes = np.append(self.stakes, np.bincount(costs.game[ordinary], stakes, len(games)))
        self.decisions += len(before)
        self.ordinary_decisions += len(stakes)
        self.unjudged += int(np.sum(~judged))

        for row in np.argsort(-costs.cost, kind="stable")[:WORST]:
            if costs.cost[row]:
                slip = Slip(games[costs.game[row]], Costs._make(column[row] for column in costs))
                self.worst.append(slip)
        self.worst = sorted(self.worst, key=lambda slip: -slip.row.cost)[:WORST]

    def kept_games(self) -> dict[int, KeptGame]:
        games = (slip.game for slip in self.worst)
        return {g.number: KeptGame(g.record.to_text(), g.cause, g.replies) for g in games}

    def of_kind(self, kind: str) -> Array:
        """What was lost in each game: in one kind of decision, or in `ALL`."""
        return self.lost.sum(axis=1) if kind == ALL else self.lost[:, KINDS.index(kind)]

    @property
    def ordinary(self) -> Array:
        """What was lost in each game's ordinary decisions, to set beside `stakes`."""
        return sum((self.of_kind(kind) for kind in ORDINARY), np.zeros(len(self.lost)))

    @property
    def mean_stake(self) -> float:
        """Of one ordinary decision."""
        return float(self.stakes.sum() / max(1, self.ordinary_decisions))
