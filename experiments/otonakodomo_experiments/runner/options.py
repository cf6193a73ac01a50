"""The options of some games, and the plan that they make."""

import dataclasses
import math
import os

from otonakodomo_env import RuleOptions, Rules
from otonakodomo_env._util.checks import check_bool, check_float, check_int, check_path, check_text

from .entrants import Entrant, Given, by_name, entrants_from
from .plan import Plan

_MAX_ADDRESS = 2048  # characters


class Keywords(RuleOptions, total=False):
    """Those of `tournament`, for a type checker."""

    rules: Rules | None
    games: int
    seed: int
    duplicate: bool
    workers: int
    ray: str | None
    time_limit: float | None
    trust_pickle: bool
    out: str | os.PathLike[str] | None
    records: bool
    progress: bool
    luck_adjusted: bool
    judge: Given | None


@dataclasses.dataclass(frozen=True)
class Options:
    """What `match` and `tournament` take beside the rules; see `tournament`.

    Each is checked, and kept in its plain form: `games=1e4` becomes an int.
    """

    games: int = 1000
    seed: int = 0
    duplicate: bool = True
    workers: int = 1
    ray: str | None = None
    time_limit: float | None = 30.0
    trust_pickle: bool = False
    out: str | os.PathLike[str] | None = None
    records: bool = False
    progress: bool = False
    luck_adjusted: bool = False
    judge: Given | None = None
    boards: str | None = None  # a range that was given as `board`

    def __post_init__(self) -> None:
        fields = vars(self)  # the way to set those of a frozen dataclass
        fields["games"] = check_int("games", self.games, 1, 10**12)
        fields["seed"] = check_int("seed", self.seed, 0, 2**63 - 1)
        fields["workers"] = check_int("workers", self.workers, 1, 1024)
        for name in ("duplicate", "trust_pickle", "records", "progress", "luck_adjusted"):
            fields[name] = check_bool(name, fields[name])
        if self.time_limit is None or check_float("time_limit", self.time_limit, 0, 1e6) == 0:
            fields["time_limit"] = None
        else:
            fields["time_limit"] = check_float("time_limit", self.time_limit, 1e-3, 1e6)
        if self.ray is not None:
            check_text("ray, the address of a cluster,", self.ray, _MAX_ADDRESS)
        if self.out is not None:
            check_path("out", self.out)
        elif self.records:
            raise ValueError("records need a folder to be saved in: give out")


def planned(
    entrants: tuple[Entrant, ...],
    tables: tuple[tuple[int, ...], ...],
    rules: Rules,
    options: Options,
    chunk_games: int,
) -> Plan:
    """The plan, with its entrants ready for any workers."""
    judge = None
    if options.luck_adjusted or options.judge is not None:
        spec = "td" if options.judge is None else options.judge
        (judge,) = entrants_from(by_name([spec], least=1), rules)
    plan = Plan(
        entrants,
        tables,
        rules,
        deals=math.ceil(options.games / rules.players),
        seed=options.seed,
        time_limit=options.time_limit,
        trust_pickle=options.trust_pickle,
        records=options.records,
        duplicate=options.duplicate,
        chunk_games=chunk_games,
        judge=judge,
    )
    if options.boards:
        plan = plan.on_boards(options.boards)
    if min(options.workers, plan.chunks) > 1 or (options.ray and not plan.chats):
        return plan.with_involved([entrant.packed(must_go=True) for entrant in plan.involved])
    return plan
