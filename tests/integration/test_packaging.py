"""The package as users get it: installed into clean environments, with no torch."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

from installing import PLAY, environment, run

from helpers import ROOT


def pythons():
    """The interpreters at hand, by minor version."""
    folders = [*os.get_exec_path(), *Path.home().glob(".pyenv/versions/*/bin")]
    found = {sys.version_info.minor: sys.executable}
    for path in (
        p for f in folders for p in Path(f).glob("python3.1[1-9]") if "shims" not in str(p)
    ):
        if subprocess.run([path, "-c", "import ensurepip"], capture_output=True).returncode == 0:
            found.setdefault(int(path.suffix[1:]), path)
    return found


def test_the_lowest_declared_versions_on_the_oldest_python(tmp_path):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lowest = [requirement.replace(">=", "==") for requirement in declared]
    scripts = environment(pythons()[11], tmp_path, ROOT, *lowest)
    run(scripts / "python", "play.py", cwd=tmp_path)
    training = ["--algo", "td", "--games", 10, "--intervals", 1, "--eval-games", 2, "--out", "run"]
    run(scripts / "otonakodomo", "train", *training, cwd=tmp_path)
    assert "td" in run(scripts / "otonakodomo", "match", "td", "run", "--games", 2, cwd=tmp_path)


def test_the_newest_versions_from_a_git_url_on_the_newest_python(tmp_path):
    scripts = environment(max(pythons().items())[1], tmp_path, f"git+{ROOT.as_uri()}")

    # Files in the way of every cache folder stop even root from writing there.
    for source in tmp_path.glob("venv/lib/*/site-packages/otonakodomo_*/**/__init__.py"):
        run("rm", "-rf", source.with_name("__pycache__"))
        source.with_name("__pycache__").touch()
    locked = {"HOME": str(tmp_path / "play.py"), "PATH": os.environ["PATH"]}
    assert "NUMBA_CACHE_DIR" in run(scripts / "python", "play.py", cwd=tmp_path, env=locked)

    for command in (["train"], ["match", "ppo", "greedy"]):
        done = subprocess.run(
            [scripts / "otonakodomo", *command], cwd=tmp_path, capture_output=True
        )
        assert done.returncode == 2 and b"'train' extra" in done.stderr

    (tmp_path / "play.py").write_text(PLAY + "wrong: str = game.player\n")
    checker = [sys.executable, "-m", "mypy", "--python-executable", scripts / "python", "play.py"]
    printed = subprocess.run(checker, cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.findall(r"play.py:(\d+): error", printed) == [str(PLAY.count("\n") + 1)], printed
