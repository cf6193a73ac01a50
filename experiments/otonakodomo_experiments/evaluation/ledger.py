"""The chunks that `evaluate` has played, by agent. In a folder, they let it resume."""

import dataclasses
import functools
import hashlib
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, Self

import msgspec

from otonakodomo_env._util.claims import EVALUATION
from otonakodomo_env._util.folder import Manifest, WorkFolder

from ..migrations import manifests
from ..runner.entrants import Entrant
from ..runner.plan import Chunk, Plan
from ..runner.table import Fault, Report
from ..runner.tally import count_replies, deals_of
from ..storage.agents import digests_of
from ..storage.archive import Archive
from ..storage.games import GameLog, lags_behind
from .protocol import RUNGS, Protocol, protocol_for

NO_NUMBER = -1  # a fault's `game`, if no folder has that game

Play = Callable[[list[int]], Iterator[Report]]  # plays the chunks of those numbers


class Games(msgspec.Struct, omit_defaults=True):
    """One chunk, as it went for entrant 0: game by game, and then in sum."""

    scores: list[float]  # with a tie shared equally
    luck: list[float]
    wins: int
    at_limit: int
    distance_covered: float
    steps: int
    cpu_seconds: float
    faults: list[Fault]  # each `game` is a number in games.csv, or NO_NUMBER
    replies: dict[str, int] = {}  # of a language model

    @classmethod
    def of(cls, chunk: Chunk, report: Report, first_game: int | None = None) -> Self:
        """`first_game` is the number in games.csv of the chunk's first game, if it is there."""

        def number(game: int) -> int:
            return NO_NUMBER if first_game is None else first_game + game - chunk.first_game

        own = chunk.seating == 0
        deals = deals_of(chunk, report.codes)
        wins = deals.by_seat.reshape(own.shape)[own]
        players = own.shape[1]
        return cls(
            scores=(wins + deals.drawn.ravel() / players).tolist(),
            luck=report.luck[own].tolist(),
            wins=int(wins.sum()),
            at_limit=int((report.reasons == "nearest").sum()),
            distance_covered=float(report.progress[own, 0].sum()),
            steps=int(report.steps[own].sum()),
            cpu_seconds=float(report.cpu_seconds[own].sum()),
            faults=[fault._replace(game=number(fault.game)) for fault in report.faults],
            replies=count_replies(reply for replies in report.replies for reply in replies),
        )

    def course(self) -> tuple[list[float], int, int]:
        """What is the same whenever the same moves are played."""
        return self.scores, self.steps, self.at_limit


class Evaluation(Manifest, omit_defaults=True):
    """evaluation.json. An agent's key is its digest, with "#2" for a second one that has it."""

    KIND = EVALUATION
    INDENT = None

    options: dict[str, Any] = msgspec.field(name="work")
    chunks: dict[str, dict[int, Games]]  # by the agent's key, and by number
    # For each key, the `_release` that vouches for its chunks.
    played_by: dict[str, str] = msgspec.field(default_factory=dict)
    games: int = 0  # in games.csv
    sizes: dict[str, int] = msgspec.field(default_factory=dict)  # of that file and its fellows
    numbered: bool = False  # before release 0.4, a fault gave its game by the number of its dice

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        return super().from_fields(manifests.evaluation(fields))

    def work(self) -> dict[str, Any]:
        return self.options

    @property
    def protocol(self) -> Protocol:
        name = self.options.get("protocol")
        for protocol in map(protocol_for, (2, 3, 4)):
            if protocol.name == name:
                return protocol
        raise ValueError(f"the protocol {name} is unknown; a later release may have it")

    def archive(self, folder: Path) -> Archive:
        """Its games. It has any number of agents, whose names only games.csv keeps."""
        return Archive(folder, self.protocol.rules, self.protocol.seed, names=[])


class Ledger:
    """For each entrant in turn, call `chunks` for those that are known, and `add` the rest."""

    def __init__(self, stored: Evaluation, folder: WorkFolder[Evaluation] | None = None) -> None:
        self.folder = folder
        self._stored = stored
        self._log: GameLog | None = None  # until a game is added
        self._claims = Counter[str]()  # how many entrants of this command have had each digest
        self._key = ""  # of the entrant whose turn it is
        self._is_adding = False  # the manifest and the journals may then disagree
        if folder and not stored.numbered:
            _number_faults(stored, folder.path)

    @classmethod
    @contextmanager
    def open(cls, path: Path | None, work: dict[str, Any]) -> Iterator[Self]:
        """In a new folder, or one with the same `work`, which is locked; or else in memory."""
        new = Evaluation(work, chunks={}, numbered=True)
        if path is None:
            yield cls(new)
            return
        with WorkFolder.open(path, new) as folder:
            ledger = cls(folder.manifest, folder)
            try:
                yield ledger
            finally:
                if not ledger._is_adding:
                    ledger._save()

    def logging(self, plan: Plan) -> Plan:
        """The plan, with each reply of a language model saved in the folder as it comes."""
        if not self.folder:
            return plan
        return dataclasses.replace(plan, answers=self.folder.path.absolute())

    def chunks(self, plan: Plan, play: Play) -> dict[int, Games]:
        """Entrant 0's, by number. No other entrant of this command is ever given the same ones."""
        agent = plan.entrants[0]
        known = self._claim(agent)
        if not self.folder:
            return known
        if not agent.identity.is_known:
            warnings.warn(
                f"{agent.name} cannot be told from other agents, so its games are never reused; "
                "give it a method fingerprint()",
                stacklevel=4,
            )
        if self._stored.played_by.get(self._key) != _release() and not agent.chats:
            self._vouch_for(known, plan, play)
        return known

    def add(self, plan: Plan, report: Report) -> None:
        """Keep a chunk of the entrant for which `chunks` was last called."""
        known = self._stored.chunks[self._key]
        chunk = plan.chunk(report.number)
        if report.number not in known:
            self._is_adding = True
            first_game = self._store_games(plan, chunk, report)
            known[report.number] = Games.of(chunk, report, first_game)
            self._is_adding = False
        answers = plan.answers_of(report.number)
        if self.folder and (answers or self.folder.save_is_due):
            self._save()
        if answers:
            answers.unlink(missing_ok=True)

    def _claim(self, agent: Entrant) -> dict[int, Games]:
        digest, *earlier = digests_of(agent)
        self._claims[digest] += 1
        self._key = digest if self._claims[digest] == 1 else f"{digest}#{self._claims[digest]}"
        chunks = self._stored.chunks
        for old in earlier:
            if self._key not in chunks and old in chunks and old not in self._claims:
                chunks[self._key] = chunks.pop(old)
        return chunks.setdefault(self._key, {})

    def _vouch_for(self, known: dict[int, Games], plan: Plan, play: Play) -> None:
        """Another release's chunks count only if the first against each rung goes as it did."""
        assert self.folder
        reports = list(play([number for number in known if number < len(RUNGS)]))
        again = {report.number: Games.of(plan.chunk(report.number), report) for report in reports}
        if any(games.course() != known[number].course() for number, games in again.items()):
            warnings.warn(
                f"the games of {plan.entrants[0].name} in {self.folder.path} are of another "
                "release, and do not repeat with this one, so they are played anew",
                stacklevel=5,
            )
            known.clear()
        for report in reports:
            self.add(plan, report)
        self._stored.played_by[self._key] = _release()

    def _store_games(self, plan: Plan, chunk: Chunk, report: Report) -> int | None:
        """Add them to games.csv, if there is a folder. Returns the number of the first there."""
        if not self.folder:
            return None
        chats = plan.entrants[0].chats
        if not self._log or chats:  # which adds a file
            self._log = GameLog(self.folder.path, self._stored.sizes, chats)
        first_game = self._stored.games
        self._log.add(plan, chunk, report, first_game)
        self._stored.games += len(report.codes)
        self._stored.sizes = self._log.sizes()
        return first_game

    def _save(self) -> None:
        assert self.folder
        if not self._log and lags_behind(self.folder.path, self._stored.sizes):
            self._log = GameLog(self.folder.path, self._stored.sizes, chats=False)
        if self._log:
            self._log.flush()
        self.folder.save()
        if self._log:
            self._log.show()


def _number_faults(stored: Evaluation, folder: Path) -> None:
    """Give the faults of releases 0.2 and 0.3 their numbers in games.csv, which 0.2 lacks."""
    faulty = [
        games for chunks in stored.chunks.values() for games in chunks.values() if games.faults
    ]
    numbers = {}
    if faulty and stored.games:
        archive = stored.archive(folder)
        deals = {row.game: row.deal for row in archive.rows() if row.offender is not None}
        for fault in archive.faults():
            if fault.game in deals:
                numbers[fault._replace(game=deals[fault.game])] = fault.game
    for games in faulty:
        games.faults = [f._replace(game=numbers.get(f, NO_NUMBER)) for f in games.faults]
    stored.numbered = True


@functools.cache
def _release() -> str:
    """A digest of the installed code and weights, which can change under one version number."""
    seen = hashlib.sha256()
    for package in ("otonakodomo_env", "otonakodomo_agents", "otonakodomo_experiments"):
        for file in _files_in(resources.files(package)):
            if file.name.endswith(".py") or file.name.startswith("td-"):  # the rungs' weights
                seen.update(file.read_bytes())
    return seen.hexdigest()[:16]


def _files_in(folder: Traversable) -> Iterator[Traversable]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from _files_in(entry)
        else:
            yield entry
