"""Plays chunks, wherever it is put: in this process, in a worker or on a cluster."""

from typing import Any, NamedTuple

import numpy as np

from otonakodomo_agents.playing import play_games
from otonakodomo_env import Record, States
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
        self._referees: list[Any] = [Referee(entrant, plan) for entrant in plan.entrants]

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

        faults: list[Fault] = []

        def note(states: States, games: Array, actions: Array) -> None:
            if any(referee.faults for referee in self._referees):
                illegal = states.action_mask()[np.arange(len(games)), actions] == 0
                for game, seat in zip(games[illegal].tolist(), states.player[illegal], strict=True):
                    entrant = chunk.seating[game, seat]
                    position, cause = self._referees[entrant].faults.pop(0)
                    faults.append(
                        Fault(chunk.first_game + game, plan.names[entrant], cause, position)
                    )
            for game, action in (
                zip(games.tolist(), actions.tolist(), strict=True) if plan.records else ()
            ):
                history[game].append(action)

        played = play_games(self._referees, chunk.seating, plan.rules, plan.seed, chunk.deals, note)
        final, names = played.final.records, np.array(plan.names, object)
        forfeited = final["ending"] == Ending.FORFEIT
        codes = np.where(forfeited, FORFEIT - final["player"].astype(int), played.final.winner)
        faults.sort()
        records = [
            Record.from_seed(plan.rules, actions, plan.seed, int(deal), list(seated))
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
