"""An audit's folder: which audit it holds, and the games and answers that are already there."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from otonakodomo_env import Rules
from otonakodomo_env._util.claims import AUDIT
from otonakodomo_env._util.folder import Check, Manifest, WorkFolder, difference, unchecked

from ..runner.entrants import Entrant
from ..storage.agents import same_agents
from .suite import suite_name


class Work(NamedTuple):
    """What `audit` was asked for, once it has been checked."""

    agents: tuple[Entrant, ...]  # the first, and the one that it is set against
    opponent: Entrant | None  # None if there are no games
    rules: Rules
    games: int  # for each agent
    positions: int  # of the suite
    seed: int

    @property
    def suite(self) -> str | None:
        return suite_name(self.rules.players) if self.positions else None


class Answer(NamedTuple):
    """What an agent did in one position of the suite."""

    steps: list[int]
    fault: str | None


class Progress(Manifest, kw_only=True, omit_defaults=True):
    """progress.json. Release 0.3 wrote only the fields that have no default."""

    KIND = AUDIT
    INDENT = None

    agent: str
    identity: str
    suite: str | None
    positions: int
    seed: int
    games: int | None = None
    rules: dict[str, Any] | None = None  # of the games
    opponent: list[tuple[str, str]] | None = None  # its name and digest
    against: list[tuple[str, str]] | None = None  # likewise

    names: list[str] = msgspec.field(default_factory=list)  # as in games.csv
    played: int = 0  # the first agent's games come first
    sizes: dict[str, int] = msgspec.field(default_factory=dict)  # of that file and its fellows
    # In the suite, of a user's agent: 0 is the first, and 1 the second.
    answers: dict[int, list[Answer]] = msgspec.field(default_factory=dict)

    def work(self) -> dict[str, Any]:
        return {
            "rules": self.rules and Rules.from_dict(self.rules),
            "suite": self.suite,
            "positions": self.positions,
            "seed": self.seed,
            "games": self.games,
            "agents": [(self.agent, self.identity)],
            "opponent": self.opponent,
            "against": self.against,
        }


AuditFolder = WorkFolder[Progress]


@contextmanager
def open_folder(path: Path, work: Work) -> Iterator[AuditFolder]:
    """A folder that has no games yet, or no second agent, may be given them."""
    first, *second = work.agents
    opponents = [work.opponent] if work.opponent else []
    new = Progress(
        agent=first.name,
        identity=first.identity.digest,
        suite=work.suite,
        positions=work.positions,
        seed=work.seed,
        games=work.games or None,
        rules=work.rules.to_dict() if work.games else None,
        opponent=_named(opponents),
        against=_named(second),
    )

    def unless_absent(name: str, asked: object) -> Check:
        return lambda stored: stored and difference({name: stored}, {name: asked})

    with WorkFolder.open(
        path,
        new,
        agents=same_agents([first], work.rules),
        games=unless_absent("games", work.games),
        rules=unless_absent("rules", work.rules),
        opponent=unless_absent("opponent", same_agents(opponents, work.rules)),
        against=unless_absent("against", same_agents(second, work.rules) if second else unchecked),
    ) as folder:
        stored = folder.manifest
        stored.games = new.games
        stored.rules = new.rules
        stored.opponent = new.opponent
        stored.against = new.against or stored.against
        yield folder


def _named(entrants: Sequence[Entrant]) -> list[tuple[str, str]] | None:
    return [(entrant.name, entrant.identity.digest) for entrant in entrants] or None
