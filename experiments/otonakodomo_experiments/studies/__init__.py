"""Studies of the game and its agents. Each writes a table and a figure; see docs/studies.md."""

import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from otonakodomo_env._util.checks import check_choice, check_float, check_int
from otonakodomo_env._util.files import write_atomically

from ..remote import Remote
from ..statistics import Rate
from . import questions
from .findings import Finding, Size, figure, to_markdown

STUDIES = {
    "leaderboard": questions.leaderboard,
    "seats": questions.seats,
    "wins": questions.wins,
    "blocking": questions.blocking,
    "rulings": questions.rulings,
}


def study(name: str, out: str | os.PathLike[str], scale: float, workers: int, seed: int) -> str:
    """Write `name`.md and `name`.png in `out`, and return the former's text."""
    size = Size(check_float("scale", scale, 1e-6, 1e4), check_int("seed", seed, 0, 2**62))
    jobs, folder = STUDIES[check_choice("a study", name, STUDIES)](size), Path(out)
    workers = check_int("workers", workers, 1, 1024)
    folder.mkdir(parents=True, exist_ok=True)
    remotes: list[Remote] = []
    kept = [folder / f".{name}-{size.scale}-{size.seed}-{n}.json" for n in range(len(jobs))]

    def run(job: Callable[[], list[Finding]], path: Path) -> list[Finding]:
        """A job's findings are kept until the study ends, so that an interrupted one resumes."""
        if not path.exists():
            if workers == 1:
                found = job()
            else:
                with closing(Remote()) as remote:
                    remotes.append(remote)
                    found = remote.call(job)
            write_atomically(path, json.dumps(found))
        stored = (Finding(*fields) for fields in json.loads(path.read_text()))
        return [finding._replace(estimate=Rate(*finding.estimate)) for finding in stored]

    threads = ThreadPoolExecutor(workers)
    try:
        done = threads.map(run, jobs, kept) if workers > 1 else map(run, jobs, kept)
        findings = [finding for found in tqdm(done, name, len(jobs)) for finding in found]
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for remote in remotes:
            remote.close()
    write_atomically(folder / f"{name}.png", figure(findings))
    write_atomically(folder / f"{name}.md", to_markdown(findings))
    for path in kept:
        path.unlink()
    return to_markdown(findings)
