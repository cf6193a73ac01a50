"""The examples and the commands of each release's docs still run. See released.py."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import released
from helpers import ROOT
from otonakodomo_env import Record, Rules
from otonakodomo_experiments.cli import main

pytestmark = pytest.mark.slow

#: What an example would spend minutes on, and what it gets here in its place.
SHORTER = {"STEPS = 1_000_000\n": "STEPS = 1\n", "default=2_000_000": "default=20_000"}
ARGUMENTS = {
    "alphazero": "--steps 10000 --eval-games 2",
    "behaviour_cloning": "10",
    "cleanrl_ppo": "20000",
    "jax_ppo": "10000",
    "psro": "1 10",
    "sb3_recipe": "1",
    "td_afterstates": "4",
    "tianshou_dqn": "1000",
    "torchrl_ppo": "5000",
}
SMALL_MATCH = "--games 2 --max-rounds 2"


def examples():
    """Each once. One that is still just as it was is run by test_examples.py."""
    found = {}
    today = {path.read_text("utf-8") for path in (ROOT / "docs" / "examples").glob("*.py")}
    for version in released.VERSIONS:
        for name, code in released.docs(version, ".py").items():
            if code not in today:
                found.setdefault(code, pytest.param(name, code, id=f"{version}-{name}"))
    return list(found.values())


@pytest.mark.parametrize(("name", "code"), examples())
def test_an_example_runs_and_its_policy_plays(name, code, tmp_path, monkeypatch, ray_home):
    monkeypatch.setenv("HOME", str(ray_home))
    monkeypatch.chdir(tmp_path)
    for long, short in SHORTER.items():
        code = code.replace(long, short)
    Path(f"{name}.py").write_text(code, "utf-8")
    python = sys.executable
    arguments = ARGUMENTS.get(name, "").split()
    if name == "cleanrl_ppo" and "argparse" in code:
        arguments = []
    if name == "rllib_selfplay":  # it pins an older Gymnasium, and so has an environment of its own
        python = os.environ.get("RLLIB_PYTHON", python)
        arguments = ["4000"] if "def train(steps" in code else []  # else one is Ray's address
    subprocess.run([python, f"{name}.py", *arguments], check=True, timeout=900)
    for line in code.splitlines():
        if line.startswith("otonakodomo match"):
            words = shlex.split(f"{line} {SMALL_MATCH} --json")[1:]
            printed = subprocess.check_output([python, "-m", "otonakodomo_experiments", *words])
            assert json.loads(printed)["faults"] == []


#: The flags that make each command brief. They come last, and so replace any that it has.
BRIEF = {
    "match": SMALL_MATCH,
    "tournament": SMALL_MATCH,
    "exploit": f"{SMALL_MATCH} --train-games 1",
    "evaluate": "--games 48",
    "audit": "--positions 7",
    "replay": "",
    "export": "",
}
#: Commands that need a server, or a model or a script that another step makes.
NEED_MORE = ("chat:", "alphazero:", ":network=", "evaluate model.onnx")
MINE = """
class Agent:
    def act(self, game):
        return game.legal_actions()[0]
"""


def command_lines():
    """`play` waits for a person, and other tests have `bench` and `train` with the same flags."""
    lines = {" ".join(words) for v in released.VERSIONS for words in released.commands(v)}
    runnable = (line for line in lines if line.split()[0] in BRIEF)
    return sorted(line for line in runnable if not any(part in line for part in NEED_MORE))


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return released.unpack("0.3", tmp_path_factory.mktemp("stored"))


@pytest.mark.parametrize("line", command_lines())
def test_a_command_runs(line, stored, tmp_path, monkeypatch):
    """Among the files that the docs take the reader to have, as release 0.3 wrote them."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("mine.py").write_text(MINE)
    Record.from_seed(Rules(), [], 0, 0).save("game.txt")
    command, *words = line.split()
    source = {"replay": "whole/tournament", "export": "runs/ppo-flat"}.get(command, "model")
    for flag, word in zip(["", *words], words, strict=False):
        if word.startswith("runs/") and flag != "--out":
            shutil.copytree(stored / source, word)
    assert main([command, *words, *BRIEF[command].split()]) == 0
