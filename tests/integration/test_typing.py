"""What `make` returns passes a user's mypy, and mistakes with it do not."""

import os

from mypy import api

from helpers import ROOT

PROGRAM = """
from otonakodomo_agents import make
from otonakodomo_env import BatchEnv, Game, States

states, batch = States.start(4), BatchEnv(4)
make("td").win_chances(Game()), make("search", 0, budget=9).win_chances(states)
make("td:seed=1").win_chances(states)
seen = states.observe()
make("ppo").policy(seen["observation"], seen["action_mask"]), make("runs/mine").policy
make("greedy").act_many(states), make("greedy:epsilon=0.5").act_batch(batch)
make("distilled").act_many(states), make("m.zip", trust_pickle=True).act_many(states)
make("greedy").win_chances(states)  # type: ignore[attr-defined]
make("td").act_many(batch)  # type: ignore[arg-type]
make("ppo").polcy  # type: ignore[attr-defined]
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
