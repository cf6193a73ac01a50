"""Plays chunks, wherever it is put: in this process, in a worker or on a cluster."""

from typing import Any, NamedTuple, Self

import numpy as np

from otonakodomo_agents import Played, play_games
from otonakodomo_env import Progress, Record, Rules, States
from otonakodomo_env.engine import Array

from .answers import ReplyLog
from .guarded import GuardedAgent, ready_to_guard
from .luck import Judge, Luck
from .plan import Chunk, Plan, agent_seed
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
    """Of one chunk. Each field after `faults` has a row for each game."""

    number: int
    faults: list[Fault]
    codes: Array  # int64 (games,)
    reasons: Array  # text (games,), as `States.reason`
    winners: Array  # int64 (games,), as `States.winner`
    rounds: Array  # int64 (games,)
    steps: Array  # int64 (games, players)
    seconds: Array  # float64 (games, players)
    progress: Array  # float64 (games, players, 3): distance covered, qualified, took the cube
    records: list[str]  # empty unless the plan asks for them
    cpu_seconds: Array  # float64 (games, players): each agent's, shared equally among its seats
    luck: Array  # float64 (games, players); 0 where it was not judged
    moves: list[Array]  # int16: the ids of each game
    replies: list[list[dict[str, Any]]]  # of language models in each game, as in replies.jsonl

    def first(self, games: int, first_game: int) -> Self:
        """Of the chunk's first `games` only."""
        faults = [fault for fault in self.faults if fault.game < first_game + games]
        columns = {name: getattr(self, name)[:games] for name in self._fields[2:]}
        return self._replace(faults=faults, **columns)


class Table:
    """Makes the agents afresh for each chunk, so that no chunk depends on another.

    A user's agent has a copy for each rotation, so that no copy meets the same dice twice. Copy `k`
    of entrant `e` is agent `e * players + k`.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        entrants = [ready_to_guard(entrant, plan) for entrant in plan.entrants]
        copies = range(plan.rules.players)
        self._agents = [GuardedAgent(entrant, plan) for entrant in entrants for _ in copies]

    def check(self) -> None:
        """Raise now if an agent cannot be made, or cannot play under these rules."""
        for entrant, agent in enumerate(self._agents[:: self.plan.rules.players]):
            agent.begin(agent_seed(self.plan.seed, 0, entrant))
        if self.plan.judge:
            self._judge(seed=0)(trial_position(self.plan.rules))

    def play(self, number: int) -> Report:
        plan = self.plan
        chunk = plan.chunk(number)
        rules = plan.boards.rules_of(chunk.first_game, plan.rules) if plan.boards else plan.rules
        seating = self._seat_agents(chunk)
        notes = _Notes(chunk, plan.names, self._agents, seating, self._luck(chunk, rules))
        played = play_games(self._agents, seating, rules, plan.seed, chunk.deals, notes.watch)

        final = played.final
        moves = notes.moves(played)
        return Report(
            number=number,
            faults=sorted(notes.faults),
            codes=np.where(final.reason == "forfeit", FORFEIT - final.player, final.winner),
            reasons=final.reason,
            winners=final.winner,
            rounds=final.rounds,
            steps=played.steps,
            seconds=played.seconds,
            progress=notes.progress(final),
            records=self._records(chunk, rules, moves) if plan.records else [],
            cpu_seconds=self._cpu_seconds(seating),
            luck=notes.luck.total() if notes.luck else np.zeros(seating.shape),
            moves=moves,
            replies=notes.replies,
        )

    def close(self) -> None:
        for agent in self._agents:
            agent.close()

    def _seat_agents(self, chunk: Chunk) -> Array:
        """Make those that play in a chunk. Returns the agent in each seat, (games, players)."""
        plan = self.plan
        players = plan.rules.players
        has_copies = np.array([plan.duplicate and not e.is_trusted for e in plan.entrants])
        rotations = np.arange(len(chunk.deals))[:, None] % players
        seating = chunk.seating * players + np.where(has_copies[chunk.seating], rotations, 0)
        path = plan.answers_of(chunk.number)
        log = ReplyLog(path) if path else None
        for index in np.unique(seating).tolist():
            entrant = index // players
            self._agents[index].begin(agent_seed(plan.seed, chunk.number, entrant))
            self._agents[index].log = log
        return seating

    def _judge(self, seed: int) -> Judge:
        plan = self.plan
        assert plan.judge
        return SeatedAgent(plan.judge, seed, plan.rules, plan.trust_pickle).judge

    def _luck(self, chunk: Chunk, rules: Rules) -> Luck | None:
        plan = self.plan
        if not plan.judge or chunk.table in plan.unjudged:
            return None
        seed = agent_seed(plan.seed, chunk.number, len(plan.entrants))
        return Luck(self._judge(seed), len(chunk.deals), rules, seed)

    def _records(self, chunk: Chunk, rules: Rules, moves: list[Array]) -> list[str]:
        names = self.plan.names
        records = []
        for ids, deal, entrants in zip(moves, chunk.deals.tolist(), chunk.seating, strict=True):
            players = [names[entrant] for entrant in entrants]
            record = Record.from_seed(rules, ids.tolist(), self.plan.seed, deal, players)
            records.append(record.to_text())
        return records

    def _cpu_seconds(self, seating: Array) -> Array:
        cpu_seconds = np.zeros(seating.shape)
        for index in np.unique(seating).tolist():
            seats = seating == index
            cpu_seconds[seats] = self._agents[index].cpu_seconds / seats.sum()
        return cpu_seconds


class _Notes:
    """What happens in a chunk's games that their last positions do not show."""

    def __init__(
        self,
        chunk: Chunk,
        names: list[str],
        agents: list[GuardedAgent],
        seating: Array,
        luck: Luck | None,
    ) -> None:
        games = len(chunk.deals)
        self.luck = luck
        self.faults: list[Fault] = []
        self.replies: list[list[dict[str, Any]]] = [[] for _ in range(games)]
        self._first_game = chunk.first_game
        self._names = np.array(names, object)[chunk.seating]
        self._agents = {index: agents[index] for index in np.unique(seating).tolist()}
        self._seating = seating
        self._steps = np.zeros(games, int)
        self._history: list[tuple[Array, Array]] = []  # at each step: the games, and their ids
        self._cube_holders = np.full(games, -1)  # a position forgets who has spent the cube
        self._was_briefed = np.zeros(seating.shape, bool)  # a seat's system prompt has been noted

    def watch(self, states: States, games: Array, actions: Array) -> None:
        """For `play_games`: these games are about to play these ids."""
        if self.luck:
            self.luck.watch(states, games, actions)
        self._cube_holders[games] = np.maximum(self._cube_holders[games], states.cube)
        self._history.append((games, actions))
        if any(agent.exchanges for agent in self._agents.values()):
            self._note_replies(states, games)
        if any(agent.causes for agent in self._agents.values()):
            self._note_faults(states, games, actions)
        self._steps[games] += 1

    def _note_replies(self, states: States, games: Array) -> None:
        for game, seat in zip(games.tolist(), states.player.tolist(), strict=True):
            agent = self._agents[self._seating[game, seat]]
            if not agent.exchanges:
                continue
            place = {
                "game": self._first_game + game,
                "step": int(self._steps[game]),
                "agent": self._names[game, seat],
            }
            for exchange in agent.exchanges.popleft():
                line = {**place, **exchange}
                if self._was_briefed[game, seat]:
                    line.pop("system", None)  # it is long, and the same all through a game
                self._was_briefed[game, seat] = True
                self.replies[game].append(line)

    def _note_faults(self, states: States, games: Array, actions: Array) -> None:
        is_legal = states.action_mask()[np.arange(len(games)), actions]
        for row in np.flatnonzero(is_legal == 0).tolist():
            game = int(games[row])
            position = states.game(row)
            agent = self._agents[self._seating[game, position.player]]
            name = self._names[game, position.player]
            cause = agent.causes.popleft()
            self.faults.append(Fault(self._first_game + game, name, cause, position.to_text()))

    def moves(self, played: Played) -> list[Array]:
        """The ids of each game."""
        games, ids = map(np.concatenate, zip(*self._history, strict=True))
        by_game = ids[games.argsort(kind="stable")].astype(np.int16)
        ends = played.steps.sum(1).cumsum()
        return np.split(by_game, ends[:-1])

    def progress(self, final: States) -> Array:
        """As `Report.progress`."""
        progress = Progress.of(final)
        holders = np.maximum(self._cube_holders, final.cube)
        took_cube = holders[:, None] == np.arange(final.rules.players)
        return np.stack([progress.distance_covered, progress.qualified, took_cube], 2).astype(float)
