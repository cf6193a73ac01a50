"""A right program passes a user's mypy, and each mistake in it is caught."""

import inspect
import os

import pytest
from mypy import api

from helpers import ROOT
from otonakodomo_env import RuleOptions, Rules, raw_env
from otonakodomo_env.envs.options import EnvOptions, VectorOptions
from otonakodomo_env.envs.vector import SingleSeatVectorEnv

PROGRAM = """
from otonakodomo_agents import Settings, endgames, make
from otonakodomo_env import BatchEnv, Game, Rules, States, env, raw_env
from otonakodomo_env.sb3 import SB3VecEnv

states, batch = States.start(4), BatchEnv(4)
make("td").win_chances(Game()), make("search", 0, budget=9).win_chances(states)
make("td:seed=1").win_chances(states)
seen = states.observe()
make("ppo").policy(seen["observation"], seen["action_mask"]), make("runs/mine").policy
make("greedy").act_many(states), make("greedy:epsilon=0.5").act_batch(batch)
make("m.zip", trust_pickle=True).act_many(states)
make("greedy").win_chances(states)  # type: ignore[attr-defined]
make("td").act_many(batch)  # type: ignore[arg-type]
make("ppo").polcy  # type: ignore[attr-defined]
env(shaping=1, gamma=0.9, illegal="random"), SB3VecEnv(2, opponent="td", encoding="flat")
env(encoding="flatt")  # type: ignore[arg-type]
SB3VecEnv(2, oponent="td")  # type: ignore[call-arg]
Settings(learning_rat=0.1)  # type: ignore[call-arg]
"""
TAKE_RULES = ["Rules(", "Rules.of(", "Settings(", "env(", "raw_env(", "BatchEnv(2, "]
TAKE_RULES += ["SB3VecEnv(2, ", "States.start(2, ", "States.from_array([], ", "endgames(2, 2, "]
for call in TAKE_RULES:
    PROGRAM += f"""
{call}players=3, entry="held", max_rounds=9, board="11x11", limit="nearest", without=["jump"])
{call}playres=3)  # type: ignore[call-arg]
{call}entry="hled")  # type: ignore[arg-type]
"""


def test_a_users_program_passes_strict_mypy(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(PROGRAM)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MYPYPATH", os.pathsep.join([str(ROOT), str(ROOT / "agents")]))
    options = [
        "--strict",
        "--follow-imports=silent",
        f"--cache-dir={ROOT / '.mypy_cache' / 'user'}",
    ]
    report, _, status = api.run([*options, "mine.py"])
    assert status == 0, report


@pytest.mark.parametrize(
    ("typed", "taker"),
    [(RuleOptions, Rules), (EnvOptions, raw_env), (VectorOptions, SingleSeatVectorEnv)],
)
def test_the_typed_keywords_are_those_that_are_taken(typed, taker):
    taken = {*inspect.signature(taker).parameters, *inspect.signature(Rules).parameters}
    assert set(typed.__annotations__) == taken - {
        "rules",
        "rule_options",
        "num_envs",
        "autoreset_mode",
    }
