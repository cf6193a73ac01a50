"""Each example trains, and its policy then plays a match, by the commands in its docstring."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from helpers import ROOT
from otonakodomo_env import env

EXAMPLES = ROOT / "docs" / "examples"
RUNS = ["sb3_maskable fork", "sb3_maskable spawn", "sb3_plain", "sb3_planes", "sb3_recipe 9000"]
RUNS += ["torchrl_ppo 5000", "tianshou_dqn 1000", "cleanrl_ppo 20000", "rllib_selfplay 4000 0 2"]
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


@pytest.mark.parametrize("encoding", ["planes", "flat"])
def test_the_libraries_pettingzoo_wrappers_play_a_game(encoding):
    from tianshou.env import PettingZooEnv
    from torchrl.envs import PettingZooWrapper

    aec = env(encoding=encoding, max_rounds=2)
    played = PettingZooWrapper(aec, use_mask=True, categorical_actions=True).rollout(200)
    assert aec.game.is_over and played["next", "done"][-1]
    wrapped = PettingZooEnv(aec)
    seen, truncated = wrapped.reset()[0], False
    while not truncated:
        seen, _, _, truncated, _ = wrapped.step(seen["mask"].index(True))
    assert aec.game.rounds == 2
