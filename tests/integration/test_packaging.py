"""The package as users get it: installed into clean environments, with no torch."""

import os
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from helpers import ROOT

PLAY = """
import otonakodomo_agents
from otonakodomo_env import Game, env
from otonakodomo_experiments import match

aec, agent = env(players=3), otonakodomo_agents.make("greedy", seed=0)
aec.reset(seed=0)
game: Game = aec.game
while not game.is_over:
    aec.step(agent.act(game))
rounds: int = game.rounds
assert game.winner is not None and game.to_image().any()
wins: float = match(["greedy", "random"], games=4)["greedy"].wins
assert wins == 4
assert match(["ppo-flat", "random"], games=2)["ppo-flat"].wins == 2
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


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


def environment(python, folder, *requirements):
    run(python, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", "--quiet", *requirements)
    (folder / "play.py").write_text(PLAY)
    return folder / "venv/bin"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_three_typed_packages(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    packages = {"otonakodomo_env", "otonakodomo_agents", "otonakodomo_experiments"}
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == packages
    assert {f"{package}/py.typed" for package in packages} <= set(names)


def test_the_lowest_declared_versions_on_the_oldest_python(wheel, tmp_path):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lowest = [requirement.replace(">=", "==") for requirement in declared]
    scripts = environment(pythons()[11], tmp_path, wheel, *lowest)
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
