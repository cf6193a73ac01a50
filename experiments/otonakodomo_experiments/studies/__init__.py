"""Studies of the game and its agents. Each writes a table and a figure; see docs/studies.md."""

import hashlib
import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from tqdm import tqdm

from otonakodomo_agents import identify
from otonakodomo_env import Rules, __version__
from otonakodomo_env._util.checks import check_choice, check_float, check_int, check_path
from otonakodomo_env._util.files import locked, write_atomically, write_keeping

from ..measures.statistics import Rate
from ..runner.remote import Remote
from . import questions
from .findings import Finding, Size, figure, to_markdown
from .ladder import ladder

STUDIES = {
    "leaderboard": questions.leaderboard,
    "ladder": ladder,
    "seats": questions.seats,
    "wins": questions.wins,
    "blocking": questions.blocking,
    "rulings": questions.rulings,
}


def study(
    name: str,
    out: str | os.PathLike[str],
    scale: float,
    workers: int,
    seed: int,
    agent: str | None = None,
) -> str:
    """Write `name`.md and `name`.png in `out`, and return the former's text.

    Files of those names that hold anything else are kept under other names.
    """
    size = Size(check_float("scale", scale, 1e-6, 1e4), check_int("seed", seed, 0, 2**62), agent)
    jobs, folder = STUDIES[check_choice("a study", name, STUDIES)](size), check_path("out", out)
    workers = check_int("workers", workers, 1, 1024)
    folder.mkdir(parents=True, exist_ok=True)
    specs = [*questions.AGENTS, agent or "td"]
    agents = [identify(spec, Rules(p)).digest for spec in specs for p in questions.PLAYERS]
    work = hashlib.sha256(repr([__version__, size, agents]).encode()).hexdigest()[:12]
    kept = [folder / f".{name}-{work}-{number}.json" for number in range(len(jobs))]
    with locked(folder, f".{name}.lock"):
        findings = _run(name, jobs, kept, workers)
        write_keeping(folder / f"{name}.png", figure(findings))
        write_keeping(folder / f"{name}.md", to_markdown(findings))
        for path in kept:
            path.unlink()
    return to_markdown(findings)


def _run(name: str, jobs: questions.Jobs, kept: list[Path], workers: int) -> list[Finding]:
    """Each job's findings are kept in a file until the study ends, so that it can resume."""
    remotes: list[Remote] = []

    def read(path: Path) -> list[Finding]:
        stored = (Finding(*fields) for fields in json.loads(path.read_bytes()))
        return [finding._replace(estimate=Rate(*finding.estimate)) for finding in stored]

    def run(job: Callable[[], list[Finding]], path: Path) -> list[Finding]:
        with suppress(FileNotFoundError, ValueError, TypeError):
            return read(path)
        if workers == 1:
            found = job()
        else:
            with closing(Remote()) as remote:
                remotes.append(remote)
                found = remote.call(job)
        write_atomically(path, json.dumps(found))
        return read(path)

    threads = ThreadPoolExecutor(workers)
    try:
        done = threads.map(run, jobs, kept) if workers > 1 else map(run, jobs, kept)
        return [finding for found in tqdm(done, name, len(jobs)) for finding in found]
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for remote in remotes:
            remote.close()
