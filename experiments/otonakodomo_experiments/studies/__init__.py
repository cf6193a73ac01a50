"""Studies of the game and its agents. Each writes a table and a figure; see docs/studies.md."""

import hashlib
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any

from tqdm import tqdm

from otonakodomo_agents import identify
from otonakodomo_env import Rules, __version__
from otonakodomo_env._util.checks import check_choice, check_float, check_int, check_path
from otonakodomo_env._util.files import set_aside
from otonakodomo_env._util.folder import WorkFolder, reading

from ..legacy.stored import study_jobs
from ..runner.remote import Remote
from ..statistics import Rate
from . import questions
from .findings import Finding, Size, figure, to_markdown
from .ladder import ladder
from .questions import PLAYERS, Jobs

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
    jobs, path = STUDIES[check_choice("a study", name, STUDIES)](size), check_path("out", out)
    workers = check_int("workers", workers, 1, 1024)
    agents = [(spec, Rules(n)) for spec in (*questions.AGENTS, agent or "td") for n in PLAYERS]
    digests = [identify(*each).digest for each in agents]
    work = hashlib.sha256(repr([__version__, size, digests]).encode()).hexdigest()[:12]
    with WorkFolder.open(path / f".{name}.json", "study", shared=True) as folder:
        files = study_jobs(path, name, size, agents)
        found = {file.stem.rpartition("-")[2]: findings for file, findings in files.items()}
        findings = _run(name, jobs, folder, work, found | _found(folder, work), workers)
        folder.publish(f"{name}.png", figure(findings))
        folder.publish(f"{name}.md", to_markdown(findings))
        for file in (*files, folder.manifest):
            file.unlink(missing_ok=True)
    return to_markdown(findings)


def _found(folder: WorkFolder, work: str) -> dict[str, Any]:
    """The findings of the jobs that are done already, by their numbers."""
    if folder.is_new:
        return {}
    with suppress(ValueError), reading(folder.manifest) as stored:
        if stored.get("work") == work and "sha256" in stored:
            return stored["findings"]
    set_aside(folder.manifest)
    return {}


def _run(
    name: str, jobs: Jobs, folder: WorkFolder, work: str, found: dict[str, Any], workers: int
) -> list[Finding]:
    """Each job's findings are kept until the study ends, so that it can resume."""
    remotes, saving = list[Remote](), threading.Lock()

    def run(number: int) -> list[Finding]:
        if str(number) not in found:
            if workers == 1:
                findings = jobs[number]()
            else:
                with closing(Remote()) as remote:
                    remotes.append(remote)
                    findings = remote.call(jobs[number])
            with saving:
                found[str(number)] = findings
                folder.save({"work": work, "findings": found})
        stored = (Finding(*fields) for fields in found[str(number)])
        return [finding._replace(estimate=Rate(*finding.estimate)) for finding in stored]

    threads = ThreadPoolExecutor(workers)
    try:
        done = (threads.map if workers > 1 else map)(run, range(len(jobs)))
        return [finding for each in tqdm(done, name, len(jobs)) for finding in each]
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for remote in remotes:
            remote.close()
