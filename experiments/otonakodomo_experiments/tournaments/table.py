"""Plays chunks, wherever it is put: in this process, in a worker or on a cluster."""

from typing import NamedTuple

import numpy as np

from otonakodomo_agents.playing import play_games
from otonakodomo_env import BatchEnv, Record
from otonakodomo_env.core.record import seeded_steps
from otonakodomo_env.engine.state import Array, Ending

from .plan import Plan
from .referee import Referee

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
    codes: Array  # int64 (games,)
    rounds: Array  # int64 (games,)
    steps: Array  # int64 (games, players)
    seconds: Array  # float64 (games, players)
    faults: list[Fault]
    records: list[str]


class Table:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._referees = [Referee(entrant, plan) for entrant in plan.entrants]

    def check(self) -> None:
        """Raise now if an agent cannot be made."""
        for referee in self._referees:
            referee.begin(0)

    def play(self, number: int) -> Report:
        plan, chunk = self._plan, self._plan.chunk(number)
        present = np.unique(chunk.seating).tolist()
        for entrant in present:
            self._referees[entrant].begin(plan.agent_seed(number, entrant))
        history: list[list[int]] = [[] for _ in chunk.deals]

        def note(batch: BatchEnv, games: Array, actions: Array) -> None:
            for game, action in zip(games.tolist(), actions.tolist(), strict=True):
                history[game].append(action)

        watch = note if plan.records else None
        played = play_games(
            self._referees, chunk.seating, plan.rules, plan.seed, chunk.deals, watch
        )
        final, names = played.final, np.array(plan.names, object)
        forfeited = final["ending"] == Ending.FORFEIT
        codes = np.where(forfeited, FORFEIT - final["player"].astype(int), played.winners)
        faults = sorted(
            Fault(chunk.first_game + game, names[entrant], cause, position)
            for entrant in present
            for game, (position, cause) in self._referees[entrant].faults.items()
        )
        records = [
            Record(
                plan.rules, seeded_steps(plan.rules, plan.seed, int(deal), actions), list(seated)
            )
            for deal, actions, seated in zip(
                chunk.deals, history, names[chunk.seating], strict=True
            )
            if plan.records
        ]
        texts = [record.to_text() for record in records]
        return Report(number, codes, final["rounds"], played.steps, played.seconds, faults, texts)

    def close(self) -> None:
        for referee in self._referees:
            referee.close()
