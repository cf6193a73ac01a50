"""The chunks that `evaluate` has played, by agent. In a folder, they let it resume."""

import dataclasses
import functools
import hashlib
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec

import otonakodomo_agents
import otonakodomo_env
from otonakodomo_env._util.folder import WorkFolder, difference, reading

from ..legacy import digests
from ..legacy import stored as legacy
from ..runner.plan import Chunk, Plan
from ..runner.table import Fault, Report
from ..runner.tally import count_replies, deals_of
from ..storage.games import GameLog
from .protocol import RUNGS, Protocol, protocol_for


class Games(msgspec.Struct, omit_defaults=True):
    """One chunk, as it went for entrant 0: game by game, and then in sum."""

    scores: list[float]  # with a tie shared equally
    luck: list[float]
    wins: int
    at_limit: int
    distance_covered: float
    steps: int
    cpu_seconds: float
    faults: list[Fault]
    replies: dict[str, int] = {}  # of a language model

    @classmethod
    def of(cls, chunk: Chunk, report: Report) -> Self:
        own, deals = chunk.seating == 0, deals_of(chunk, report.codes)
        wins = deals.by_seat.reshape(own.shape)[own]
        return cls(
            (wins + deals.drawn.ravel() / own.shape[1]).tolist(),
            report.luck[own].tolist(),
            int(wins.sum()),
            int((report.reasons == "nearest").sum()),
            float(report.progress[own, 0].sum()),
            int(report.steps[own].sum()),
            float(report.cpu_seconds[own].sum()),
            report.faults,
            count_replies(reply for replies in report.replies for reply in replies),
        )

    def course(self) -> tuple[Any, ...]:
        """What is the same whenever the same moves are played."""
        return self.scores, self.steps, self.at_limit


Play = Callable[[list[int]], Iterator[Report]]


class _Stored(msgspec.Struct, omit_defaults=True):
    work: dict[str, Any]
    chunks: dict[str, dict[int, Games]]  # by the digest of the agent's identity, and by number
    played_by: dict[str, str] = {}  # for each of those digests, the `_release` that vouches for it
    games: int = 0  # in games.csv
    sizes: dict[str, int] = {}  # of that file and those that go with it


def _read(path: Path) -> _Stored:
    with reading(path) as fields:
        return msgspec.convert(legacy.evaluation(fields), _Stored, str_keys=True)


def stored_protocol(folder: Path) -> Protocol | None:
    """That of the score card in a folder, if it holds one."""
    if not (path := folder / "evaluation.json").exists():
        return None
    name = _read(path).work.get("protocol")
    return next((p for p in map(protocol_for, (2, 3, 4)) if p.name == name), None)


@functools.cache
def _release() -> str:
    """A digest of the installed code and weights, which can change under one version number."""
    packages = otonakodomo_env, otonakodomo_agents, sys.modules[__name__.partition(".")[0]]
    files = (path for p in packages for path in sorted(Path(p.__path__[0]).rglob("*")))
    seen = hashlib.sha256()
    for path in files:
        if path.suffix == ".py" or path.match("td-*.safetensors"):
            seen.update(path.read_bytes())
    return seen.hexdigest()[:16]


class Ledger:
    def __init__(self, folder: WorkFolder | None, work: dict[str, Any]) -> None:
        self.folder, self._stored = folder, _Stored(work, {})
        self._log: GameLog | None = None  # until a game is added
        if folder and not folder.is_new:
            self._stored = _read(folder.manifest)
            folder.require_same(difference(self._stored.work, work))
        self._save()

    @classmethod
    @contextmanager
    def open(cls, path: Path | None, work: dict[str, Any]) -> Iterator[Self]:
        """In a new folder, or one with the same `work`, which is locked; or else in memory."""
        if path is None:
            yield cls(None, work)
            return
        with WorkFolder.open(path / "evaluation.json", "evaluation") as folder:
            ledger = cls(folder, work)
            try:
                yield ledger
            finally:
                ledger._save()

    def logging(self, plan: Plan) -> Plan:
        """The plan, with each answer saved as it comes unless the agent is quick and built in."""
        agent = plan.entrants[0]
        if not self.folder or (agent.identity.built_in and not agent.chats):
            return plan
        return dataclasses.replace(plan, answers=self.folder.path.absolute(), logged=frozenset([0]))

    def chunks(self, plan: Plan, play: Play) -> dict[int, Games]:
        """Those of another release count only if the first against each rung goes as it did."""
        agent, stored = plan.entrants[0], self._stored
        digest = agent.identity.digest
        if digest not in stored.chunks:
            earlier = (d for d in digests(agent, plan.rules) if d in stored.chunks)
            stored.chunks[digest] = stored.chunks.pop(next(earlier, ""), {}) if self.folder else {}
        known = stored.chunks[digest]
        if self.folder and not agent.identity.is_known:
            warnings.warn(
                f"{agent.name} cannot be told from other agents, so its games are never reused; "
                "give it a method fingerprint()",
                stacklevel=4,
            )
        if self.folder and stored.played_by.get(digest) != _release() and not agent.chats:
            reports = list(play([number for number in known if number < len(RUNGS)]))
            again = (known[r.number].course() == _games(plan, r).course() for r in reports)
            if not all(again):
                warnings.warn(
                    f"the games of {agent.name} in {self.folder.path} are of another release, "
                    "and do not repeat with this one, so they are played anew",
                    stacklevel=4,
                )
                known.clear()
            for report in reports:
                self.add(plan, report)
            stored.played_by[digest] = _release()
        return known

    def add(self, plan: Plan, report: Report) -> None:
        stored, chunk, agent = self._stored, plan.chunk(report.number), plan.entrants[0]
        known = stored.chunks[agent.identity.digest]
        if self.folder and report.number not in known:
            if not self._log or agent.chats:  # which adds a file
                self._log = GameLog(self.folder.path, stored.sizes, agent.chats)
            self._log.add(plan, chunk, report, stored.games)
            stored.games, stored.sizes = stored.games + len(report.codes), self._log.sizes()
        known.setdefault(report.number, _games(plan, report))
        if self.folder and (self.folder.save_is_due or plan.logged):
            self._save()
        if answers := plan.answers_of(report.number):
            answers.unlink(missing_ok=True)

    def _save(self) -> None:
        if self._log:
            self._log.flush()
        if self.folder:
            self.folder.save(msgspec.to_builtins(self._stored))
        if self._log:
            self._log.show()


def _games(plan: Plan, report: Report) -> Games:
    return Games.of(plan.chunk(report.number), report)
