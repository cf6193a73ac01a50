"""Plays chunks, wherever it is put: in this process, in a worker or on a cluster."""

from typing import Any, NamedTuple, Self

import numpy as np

from otonakodomo_agents import play_games
from otonakodomo_env import Progress, Record, States
from otonakodomo_env.engine import Array

from .answers import AnswerLog
from .guarded import GuardedAgent
from .luck import Judge, Luck
from .plan import Entrant, Plan, agent_seed
from .seated import SeatedAgent, trial_position

DRAW = -1  # a game's code is this, the winner's seat, or `FORFEIT - seat`
FORFEIT = -2


class Fault(NamedTuple):
    """A forfeit. `Game.from_text(position)` is what the agent was given."""

    game: int
    agent: str
    cause: str
    position: str


class Report(NamedTuple):
    """Of one chunk."""

    number: int
    faults: list[Fault]
    codes: Array  # int64 (games,)
    reasons: Array  # text (games,), as `States.reason`
    winners: Array  # int64 (games,), as `States.winner`
    rounds: Array  # int64 (games,)
    steps: Array  # int64 (games, players)
    seconds: Array  # float64 (games, players)
    progress: Array  # float64 (games, players, 3): the last fields of a `Standing`
    records: list[str]
    cpu_seconds: Array  # float64 (games, players): each agent's, shared equally among its seats
    luck: Array  # float64 (games, players); 0 where it was not judged
    moves: list[Array]  # int16: the ids of each game
    replies: list[list[dict[str, Any]]]  # of language models in each game, as in replies.jsonl

    def first(self, games: int, first_game: int) -> Self:
        """Of the chunk's first `games` only."""
        faults = [fault for fault in self.faults if fault.game < first_game + games]
        columns: Any = (column[:games] for column in self[2:])
        return type(self)(self.number, faults, *columns)


def _by_game(history: list[tuple[Array, Array]], lengths: Array) -> list[Array]:
    games, ids = map(np.concatenate, zip(*history, strict=True))
    return np.split(ids[games.argsort(kind="stable")].astype(np.int16), lengths.cumsum()[:-1])


class Table:
    """A user's agent has a copy for each rotation, so that no copy meets the same dice twice."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._referees = [
            GuardedAgent(e, plan) for e in plan.entrants for _ in range(plan.rules.players)
        ]

    def check(self) -> None:
        """Raise now if an agent cannot be made, or cannot play under these rules."""
        for entrant, referee in enumerate(self._referees[:: self.plan.rules.players]):
            referee.begin(agent_seed(self.plan.seed, 0, entrant))
        if self.plan.judge:
            self._judge(self.plan.judge, 0)(trial_position(self.plan.rules))

    def _judge(self, judge: Entrant, seed: int) -> Judge:
        judge.check_unchanged(modules=False)
        return SeatedAgent(judge, seed, self.plan.rules, self.plan.trust_pickle).judge

    def play(self, number: int) -> Report:
        plan, chunk, players = self.plan, self.plan.chunk(number), self.plan.rules.players
        rules = plan.boards.rules_of(chunk.first_game, plan.rules) if plan.boards else plan.rules
        remember = (not (e.identity.built_in or e.chats) for e in plan.entrants)
        copied = np.array([plan.duplicate and may for may in remember])
        rotations = np.arange(len(chunk.deals))[:, None] % players
        seating = chunk.seating * players + copied[chunk.seating] * rotations  # of the referees
        present = {index: self._referees[index] for index in np.unique(seating).tolist()}
        log = AnswerLog(path) if (path := plan.answers_of(number)) else None
        for index, referee in present.items():
            referee.begin(agent_seed(plan.seed, number, index // players))
            referee.log = log if index // players in plan.logged else None
        replies, steps = [list[dict[str, Any]]() for _ in chunk.deals], np.zeros(len(seating), int)
        names, faults = np.array(plan.names, object)[chunk.seating], list[Fault]()
        history: list[tuple[Array, Array]] = []  # at each step: the games, and their ids
        holders = np.full(len(chunk.deals), -1)  # of the cube: a position forgets who has spent it
        luck = None
        if plan.judge and chunk.table not in plan.unjudged:
            seed = agent_seed(plan.seed, number, len(plan.entrants))
            luck = Luck(self._judge(plan.judge, seed), len(chunk.deals), rules, seed)

        def note(states: States, games: Array, actions: Array) -> None:
            if luck:
                luck.watch(states, games, actions)
            holders[games] = np.maximum(holders[games], states.cube)
            history.append((games, actions))
            if any(referee.exchanges for referee in present.values()):
                for game, seat in zip(games.tolist(), states.player, strict=True):
                    if exchanges := present[seating[game, seat]].exchanges:
                        place = {"game": chunk.first_game + game, "step": int(steps[game])}
                        place["agent"] = names[game, seat]
                        replies[game] += (place | said for said in exchanges.popleft())
            steps[games] += 1
            if any(referee.causes for referee in present.values()):
                for row in np.flatnonzero(
                    states.action_mask()[np.arange(len(games)), actions] == 0
                ):
                    game, position = int(games[row]), states.game(int(row))
                    cause = present[seating[game, position.player]].causes.popleft()
                    name = names[game, position.player]
                    faults.append(Fault(chunk.first_game + game, name, cause, position.to_text()))

        played = play_games(self._referees, seating, rules, plan.seed, chunk.deals, note)
        final, moves = played.final, _by_game(history, played.steps.sum(1))
        games = zip(moves, chunk.deals.tolist(), names.tolist(), strict=True)
        progress = Progress.of(final)
        took_cube = np.maximum(holders, final.cube)[:, None] == np.arange(players)
        cpu_seconds = np.zeros(seating.shape)
        for index, referee in present.items():
            cpu_seconds[seating == index] = referee.cpu_seconds / np.sum(seating == index)
        return Report(
            number,
            sorted(faults),
            np.where(final.reason == "forfeit", FORFEIT - final.player, final.winner),
            final.reason,
            final.winner,
            final.rounds,
            played.steps,
            played.seconds,
            np.stack([progress.distance_covered, progress.qualified, took_cube], 2).astype(float),
            [
                Record.from_seed(rules, ids.tolist(), plan.seed, deal, seated).to_text()
                for ids, deal, seated in (games if plan.records else ())
            ],
            cpu_seconds,
            luck.total() if luck else np.zeros(seating.shape),
            moves,
            replies,
        )

    def close(self) -> None:
        for referee in self._referees:
            referee.close()
