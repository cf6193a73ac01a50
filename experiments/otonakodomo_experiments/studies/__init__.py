"""Studies of the game and its agents. Each writes a table and a figure; see docs/studies.md."""

import hashlib
import os
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tqdm import tqdm

from otonakodomo_agents import identify
from otonakodomo_env import Rules, __version__
from otonakodomo_env._util.checks import check_choice, check_float, check_int, check_path
from otonakodomo_env._util.files import set_aside
from otonakodomo_env._util.folder import WorkFolder, reading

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
    jobs, path = STUDIES[check_choice("a study", name, STUDIES)](size), check_path("out", out)
    workers = check_int("workers", workers, 1, 1024)
    specs = [*questions.AGENTS, agent or "td"]
    agents = [identify(spec, Rules(p)).digest for spec in specs for p in questions.PLAYERS]
    work = hashlib.sha256(repr([__version__, size, agents]).encode()).hexdigest()[:12]
    with WorkFolder.open(path / f".{name}.json", "study", shared=True) as folder:
        findings = _run(name, jobs, folder, work, workers)
        folder.publish(f"{name}.png", figure(findings))
        folder.publish(f"{name}.md", to_markdown(findings))
        folder.manifest.unlink()
    return to_markdown(findings)


def _run(
    name: str, jobs: questions.Jobs, folder: WorkFolder, work: str, workers: int
) -> list[Finding]:
    """Each job's findings are kept until the study ends, so that it can resume."""
    remotes, found, saving = list[Remote](), dict[str, list[Finding]](), threading.Lock()
    try:
        if not folder.is_new:
            with reading(folder.manifest) as stored:
                found = stored["findings"] if stored["work"] == work else {}
            if stored["work"] != work:
                set_aside(folder.manifest)
    except ValueError as error:
        warnings.warn(f"{error}; the study begins again", stacklevel=1)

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
