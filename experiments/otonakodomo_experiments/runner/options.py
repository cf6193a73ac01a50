"""The options of some games, and the plan that they make once they are checked."""

import dataclasses
import math
import os
from collections.abc import Sequence
from typing import Any

import cloudpickle

from otonakodomo_env import RuleOptions, Rules
from otonakodomo_env._util.checks import check_bool, check_float, check_int

from .plan import Entrant, Plan, by_name, entrants_from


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
    judge: Any


@dataclasses.dataclass(frozen=True)
class Options:
    """What `match` and `tournament` take beside the rules; see `tournament`."""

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
    judge: Any = None
    boards: str | None = None  # a range that was given as `board`

    def __post_init__(self) -> None:
        if type(self.time_limit) in (int, float) and self.time_limit == 0:
            object.__setattr__(self, "time_limit", None)


def planned(
    entrants: tuple[Entrant, ...],
    tables: tuple[tuple[int, ...], ...],
    rules: Rules,
    options: Options,
    chunk_games: int,
) -> Plan:
    """The plan, once every option has been checked."""
    limit, judge = options.time_limit, None
    if check_bool("luck_adjusted", options.luck_adjusted) or options.judge is not None:
        spec = "td" if options.judge is None else options.judge
        (judge,) = entrants_from(by_name([spec], least=1), rules)
    plan = Plan(
        entrants,
        tables,
        rules,
        deals=math.ceil(check_int("games", options.games, 1, 10**12) / rules.players),
        seed=check_int("seed", options.seed, 0, 2**63 - 1),
        time_limit=None if limit is None else check_float("time_limit", limit, 1e-3, 1e6),
        trust_pickle=check_bool("trust_pickle", options.trust_pickle),
        records=bool(options.records),
        duplicate=check_bool("duplicate", options.duplicate),
        chunk_games=chunk_games,
        judge=judge,
    )
    plan = plan.on_boards(options.boards) if options.boards else plan
    workers = check_int("workers", options.workers, 1, 1024)
    if plan.records and options.out is None:
        raise ValueError("records need a folder to be saved in: give out")
    if min(workers, plan.chunks) > 1 or options.ray:
        _check_picklable(plan.involved)
    elif plan.time_limit:
        _check_picklable([entrant for entrant in plan.involved if not entrant.chats])
    return plan


def _check_picklable(entrants: Sequence[Entrant]) -> None:
    for name, spec, *_ in entrants:
        try:
            cloudpickle.dumps(spec)
        except Exception as error:
            raise ValueError(
                f"{name} cannot be sent to another process ({error}); give it as "
                "module:attribute, or use workers=1 and time_limit=None"
            ) from None
