"""progress.json: which tournament a folder holds, and how far it has got."""

from typing import Annotated, Any, NamedTuple, Self

import msgspec

from otonakodomo_env import Rules
from otonakodomo_env._util.claims import TOURNAMENT
from otonakodomo_env._util.folder import Check, Manifest, unchecked

from ..migrations import manifests
from ..runner.plan import Boards, Plan
from ..runner.tally import Tally
from ..statistics import SequentialTest
from ..storage.agents import same_agents, same_helper
from ..storage.games import FILES


class StoredPlan(msgspec.Struct):
    """Fields with defaults came after release 0.1."""

    agents: list[tuple[str, str]]  # each one's name, and the digest of its identity
    rules: dict[str, Any]
    games: int
    seed: int
    time_limit: float | None
    records: bool
    sequential: dict[str, float] | None
    duplicate: bool = True
    tables: int | None = None
    luck_adjusted: bool = False
    judge: str | None = None  # the digest of its identity
    boards: Boards | None = None

    @classmethod
    def of(cls, plan: Plan, test: SequentialTest | None) -> Self:
        return cls(
            agents=[(entrant.name, entrant.identity.digest) for entrant in plan.entrants],
            rules=plan.rules.to_dict(),
            games=plan.games,
            seed=plan.seed,
            time_limit=plan.time_limit,
            records=plan.records,
            sequential=vars(test) if test else None,
            duplicate=plan.duplicate,
            tables=len(plan.tables),
            luck_adjusted=plan.judge is not None,
            judge=plan.judge.identity.digest if plan.judge else None,
            boards=plan.boards,
        )

    @property
    def names(self) -> list[str]:
        return [name for name, _ in self.agents]


class _TablesSoFar(NamedTuple):
    """All that is known of the tables of release 0.1, which did not count them."""

    met: set[tuple[int, ...]]
    chunks: int


class Progress(Manifest):
    KIND = TOURNAMENT
    INDENT = None

    plan: StoredPlan
    sizes: dict[str, Annotated[int, msgspec.Meta(ge=0)]]  # how much of each journal counts
    tally: dict[str, Any]
    sha256: str | None = None  # release 0.1 had no checksum

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        progress = super().from_fields(manifests.tournament(fields))
        tally = Tally.from_json(progress.tally)
        if not progress.sizes.keys() >= set(FILES):
            raise ValueError("it lacks the size of a file")
        if not len(tally.steps) == len(tally.seconds) == len(progress.plan.agents):
            raise ValueError("its parts count different agents")
        return progress

    def work(self) -> dict[str, Any]:
        # The rules are compared first, since they decide which weights a name stands for.
        work = {"rules": None} | msgspec.structs.asdict(self.plan)
        work["rules"] = Rules.from_dict(self.plan.rules)
        if self.plan.tables is None:
            tally = Tally.from_json(self.tally)
            work["tables"] = _TablesSoFar(manifests.tables_met(tally.kinds), tally.chunks)
        return work


def checks(plan: Plan) -> dict[str, Check]:
    """Where a stored tournament may differ from this plan in its letter, and still be the same."""

    def same_tables(stored: int | _TablesSoFar) -> str | None:
        if isinstance(stored, _TablesSoFar):
            same = stored.met == set(plan.tables[: stored.chunks])
        else:
            same = stored == len(plan.tables)
        return None if same else "other tables"

    found: dict[str, Check] = {
        "agents": same_agents(plan.entrants, plan.rules),
        "tables": same_tables,
        "judge": same_helper(plan.judge, "another judge of luck"),
        "boards": lambda stored: None if stored == plan.boards else "other boards",
    }
    if not plan.records:  # a folder that has begun to save them goes on doing so
        found["records"] = unchecked
    if all(entrant.identity.built_in for entrant in plan.entrants):  # it does not bind these
        found["time_limit"] = unchecked
    return found
