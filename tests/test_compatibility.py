"""What has been released. The files in data/v0 never change: a new format gets a new folder."""

import hashlib
import importlib
import inspect
import json
import re
import shutil

import numpy as np
import pytest

from helpers import DATA, ROOT
from otonakodomo_agents import Settings, make, resume
from otonakodomo_agents._play import play_games
from otonakodomo_env import BatchEnv, Game, Plane, Record, Rules, env
from otonakodomo_env._engine.observation import PLANE_HIGH
from otonakodomo_env._engine.state import Phase
from otonakodomo_experiments import Results, match
from otonakodomo_experiments._cli import COMMANDS, Parser

V0 = DATA / "v0"
MODULES = [
    "otonakodomo_env",
    "otonakodomo_env.sb3",
    "otonakodomo_agents",
    "otonakodomo_experiments",
]
GOLDEN_RULES = {"2": Rules(), "3 held": Rules(3, "held"), "4 11x11": Rules(4, board="11x11")}


def episode(rules):
    """A hash of all that the environments give out, with greedy playing."""
    aec, greedy, seen = env(rules, shaping=1, gamma=0.99), make("greedy", 0), hashlib.sha256()
    aec.reset(seed=0)
    for agent in aec.agent_iter():
        observation, reward, terminated, truncated, _ = aec.last()
        seen.update(
            b"".join(observation.values()) + f"{agent}{reward + 0:.4f}{terminated}".encode()
        )
        aec.step(None if terminated or truncated else greedy.act(aec.game))
    batch = BatchEnv(8, rules, seed=0)
    seen.update(b"".join(batch.reset()))
    for _ in range(200):
        seen.update(b"".join(batch.step(batch.random_actions())))
    return seen.hexdigest()[:16]


def greedy_games(rules):
    seen, seating = hashlib.sha256(), np.zeros((50, rules.players), int)
    play_games(
        [make("greedy", 1)], seating, rules, 1, np.arange(50), lambda *step: seen.update(step[2])
    )
    return seen.hexdigest()[:16]


def public_names():
    def described(name, thing):
        yield name
        if inspect.isfunction(thing):
            yield from (f"{name}({p})" for p in inspect.signature(thing).parameters if p != "self")
        elif inspect.isclass(thing):
            for member in {*vars(thing), *getattr(thing, "__annotations__", ())}:
                if member == "__init__" or not member.startswith("_"):
                    yield from described(f"{name}.{member}", getattr(thing, member, None))

    names = []
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            names += described(f"{module.__name__}.{name}", getattr(module, name))
    for command, (declare, _) in COMMANDS.items():
        declare(parser := Parser(add_help=False))
        names += [f"otonakodomo {command} {flag}" for flag in parser._option_string_actions]
    return sorted(set(names))


@pytest.mark.parametrize("name", GOLDEN_RULES)
def test_golden_episodes_and_greedy_games(name):
    rules = GOLDEN_RULES[name]
    assert [episode(rules), greedy_games(rules)] == json.loads((V0 / "golden.json").read_text())[
        name
    ]


def test_no_public_name_has_gone():
    assert set((V0 / "names.txt").read_text().splitlines()) <= set(public_names())


def test_the_stored_position_board_and_record():
    text = (V0 / "position.txt").read_text().strip()
    record = Record.load(V0 / "record.txt")
    assert Game.from_text(text) in record.positions() and Game.from_text(text).phase == "land"
    assert record.game.outcome.reason == "centre" and record.players == ("td", "greedy")
    assert Rules(board=V0 / "board.txt") == Rules(board="11x11")


def test_the_stored_tournament(tmp_path):
    stored = Results.load(V0 / "tournament")
    assert (stored.games, stored["greedy"].wins) == (8, 8)
    shutil.copytree(V0 / "tournament", tmp_path / "copy")
    assert match(["greedy", "random"], games=8, out=tmp_path / "copy").ratings == stored.ratings


@pytest.mark.parametrize("algo", ["td", "ppo"])
def test_a_stored_run_plays_and_resumes(algo, tmp_path):
    agent, games = make(V0 / algo), list(Record.load(V0 / "record.txt").positions())
    chosen = [agent.act(game) for game in games if game.legal_actions()]
    stored = json.loads((V0 / "golden.json").read_text())[algo]
    assert np.mean(np.equal(chosen, stored)) > 0.95  # processors round near ties differently
    shutil.copytree(V0 / algo, tmp_path / "run")
    resume(tmp_path / "run", progress=False)
    rows = (tmp_path / "run" / "metrics.csv").read_text().splitlines()
    assert len(rows) == 1 + Settings.from_toml(V0 / algo / "settings.toml").intervals == 3


def test_the_docs_list_every_plane_and_phase():
    spec = (ROOT / "docs" / "environment.md").read_text("utf-8")
    rows = re.findall(r"^\| (\d+) \| `(\w+)` \| (\d+) \|", spec, re.MULTILINE)
    assert rows == [(str(plane.value), plane.name, str(PLANE_HIGH[plane])) for plane in Plane]
    phases = spec[spec.index("| value | phase |") :]
    rows = re.findall(r"^\| (\d+) \| `([a-z_]+)` \|", phases, re.MULTILINE)
    assert rows == [(str(phase.value), phase.name.lower()) for phase in Phase]
