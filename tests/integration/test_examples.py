"""Each example trains, and its policy then plays a match, by the commands in its docstring."""

import json
import os
import runpy
import shlex
import shutil
import subprocess
import sys

import pytest

from helpers import ROOT
from otonakodomo_agents import from_chat, from_sb3
from otonakodomo_env import env
from otonakodomo_experiments import audit, dataset, match
from readers import reader

EXAMPLES = ROOT / "docs" / "examples"
RUNS = ["sb3_maskable fork", "sb3_maskable spawn", "sb3_plain", "sb3_planes", "sb3_recipe 9000"]
RUNS += ["torchrl_ppo 5000", "tianshou_dqn 1000", "cleanrl_ppo 20000", "rllib_selfplay 4000 0 2"]
RUNS += ["td_afterstates 20", "compiled_agent", "mctx_search"]
RUNS += ["alphazero --steps 10000 --eval-games 2", "pettingzoo_selfplay 0 1000"]


def test_no_example_is_left_out():
    others = {"jax_ppo", "psro", "behaviour_cloning", "inspect_task"}  # these measure themselves
    assert {run.split()[0] for run in RUNS} | others == {
        path.stem for path in EXAMPLES.glob("*.py")
    }


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def test_ppo_in_jax_learns_to_beat_random():
    script = example("jax_ppo")
    agents = {"jax": script["as_agent"](script["train"]()), "random": "random"}
    assert match(agents, games=200, time_limit=None)["jax"].win_rate.rate > 0.9


def test_self_play_through_pettingzoo_learns_to_beat_random(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["pettingzoo_selfplay.py"])
    agents = {"mine": from_sb3(example("pettingzoo_selfplay")["model"]), "random": "random"}
    assert match(agents, games=200, time_limit=None)["mine"].win_rate.rate > 0.9


def test_psros_best_response_gains_less_as_the_population_grows(tmp_path):
    first, second = (wins for _, wins in example("psro")["psro"](tmp_path, rounds=2, games=200))
    assert first.low > second.high


def test_a_clone_of_td_errs_less_than_random(tmp_path):
    script = example("behaviour_cloning")
    dataset(["td"], tmp_path, games=400, encoding="flat")
    data = script["transitions"](tmp_path)
    going = data["next"] >= 0
    assert all(
        (data[key][data["next"][going]] == data[key][going]).all() for key in ("game", "player")
    )
    clone = audit(script["clone"](data), games=0, time_limit=None)
    assert clone.error.mean < audit("random", games=0).error.low


def test_inspect_scores_a_model_as_audit_does(tmp_path):
    from inspect_ai import eval
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def answer(messages, *_):
        output = ModelOutput.from_content("mock", reader([{"content": m.text} for m in messages]))
        return output.model_copy(update={"usage": ModelUsage()})

    model = get_model("mockllm/model", custom_outputs=answer)
    (log,) = eval(
        example("inspect_task")["dicemond"](21), model, log_dir=str(tmp_path), display="none"
    )
    expected = audit(from_chat(reader), positions=21).error.mean
    assert log.results.scores[0].metrics["mean"].value == pytest.approx(expected, abs=1e-5)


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
