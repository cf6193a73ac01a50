"""Studies of the game and its agents. Each writes a table and a figure; see docs/methods.md."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from tqdm import tqdm

from otonakodomo_agents import identify
from otonakodomo_env import Rules, __version__
from otonakodomo_env._util.checks import check_choice, check_float, check_int, check_path
from otonakodomo_env._util.claims import Kind
from otonakodomo_env._util.folder import Manifest, WorkFolder

from ..runner.workers import process_pool
from . import leaderboard, questions
from .findings import PLAYERS, Finding, Job, Scope, figure, to_markdown
from .ladder import ladder

STUDIES = {
    "leaderboard": leaderboard.leaderboard,
    "ladder": ladder,
    "seats": questions.seats,
    "wins": questions.wins,
    "blocking": questions.blocking,
    "rulings": questions.rulings,
}

Run = Callable[[Iterable[Job]], Iterator[list[Finding]]]


class _Unfinished(Manifest):
    """It is there only until the study has ended."""

    INDENT = None

    digest: str
    findings: dict[int, list[Finding]]  # by the number of their job

    def work(self) -> dict[str, Any]:
        return {"digest": self.digest}


def study(
    name: str,
    out: str | os.PathLike[str],
    scale: float,
    workers: int,
    seed: int,
    agent: str | None = None,
    without: str | Iterable[str] = (),
) -> str:
    """Write `name`.md and `name`.png in `out`, and return the former's text.

    Files of those names that hold anything else are kept under other names.
    """
    name = check_choice("a study", name, STUDIES)
    path = check_path("out", out)
    workers = check_int("workers", workers, 1, 1024)
    scope = Scope(
        scale=check_float("scale", scale, 1e-6, 1e4),
        seed=check_int("seed", seed, 0, 2**62),
        agent=agent,
        without=Rules(without=without).without,
    )
    jobs = STUDIES[name](scope)
    kind = Kind("study", f".{name}.json", shared=True)
    with WorkFolder.open(path, _Unfinished(_digest(scope), findings={}), kind) as folder:
        found = folder.manifest.findings
        left = [number for number in range(len(jobs)) if number not in found]
        with _runner(min(workers, len(left))) as run:
            done = tqdm(run(jobs[number] for number in left), name, len(left))
            for number, findings in zip(left, done, strict=True):
                found[number] = findings
                folder.save()
        findings = [scope.titled(each) for number in sorted(found) for each in found[number]]
        text = to_markdown(findings)
        folder.publish(f"{name}.png", figure(findings))
        folder.publish(f"{name}.md", text)
        folder.file.unlink()
    return text


def _runner(workers: int) -> AbstractContextManager[Run]:
    """A single worker is this process."""
    if workers > 1:
        return process_pool(workers)
    return nullcontext(lambda jobs: (job() for job in jobs))


def _digest(scope: Scope) -> str:
    """Of all that decides a study's findings."""
    specs = [*leaderboard.AGENTS, scope.strong]
    agents = [identify(spec, Rules(players)).digest for spec in specs for players in PLAYERS]
    return hashlib.sha256(repr([__version__, scope, agents]).encode()).hexdigest()[:12]
