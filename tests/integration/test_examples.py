"""Each example trains, and its policy then plays a match, by the commands in its docstring."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from helpers import ROOT

EXAMPLES = ROOT / "docs" / "examples"
RUNS = ["sb3_maskable fork", "sb3_maskable spawn", "sb3_plain", "torchrl_ppo", "tianshou_dqn"]
RUNS += ["cleanrl_ppo --steps 20000", "rllib_selfplay", "sb3_recipe"]
RUNS += ["td_afterstates 20", "compiled_agent", "mctx_search"]
RUNS += ["alphazero --steps 10000 --eval-games 2"]


def test_no_example_is_left_out():
    assert {run.split()[0] for run in RUNS} == {path.stem for path in EXAMPLES.glob("*.py")}


@pytest.mark.parametrize("run", RUNS)
def test_example(run, tmp_path, monkeypatch, ray_home):
    name, *arguments = run.split()
    monkeypatch.setenv("HOME", str(ray_home))
    script = shutil.copy(EXAMPLES / f"{name}.py", tmp_path)
    # RLlib pins an older Gymnasium, so .ci/run gives it an environment of its own.
    python = os.environ.get("RLLIB_PYTHON", sys.executable) if "rllib" in name else sys.executable
    subprocess.run([python, script, *arguments], cwd=tmp_path, check=True, timeout=900)
    lines = (EXAMPLES / f"{name}.py").read_text().splitlines()
    command = shlex.split(next(line for line in lines if line.startswith("otonakodomo match")))
    small = ["--games", "2", "--max-rounds", "10", "--json"]
    printed = subprocess.check_output(
        [python, "-m", "otonakodomo_experiments", *command[1:], *small], cwd=tmp_path
    )
    assert (json.loads(printed)["games"], json.loads(printed)["faults"]) == (2, [])
