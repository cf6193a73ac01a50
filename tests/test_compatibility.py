"""What has been released. The files in data/v0 never change: a new format gets a new folder."""

import hashlib
import json
import os
import pickle
import re
import shutil
import subprocess
import sys

import gymnasium
import numpy as np
import pytest

from helpers import DATA, ROOT
from otonakodomo_agents import Settings, make, resume
from otonakodomo_agents.playing import play_games
from otonakodomo_env import BatchEnv, Game, Plane, Record, Rules, env
from otonakodomo_env.engine.observation import PLANE_HIGH
from otonakodomo_env.engine.state import Phase
from otonakodomo_experiments import Results, match, tournament

V0 = DATA / "v0"
EXPECTED = json.loads((V0 / "expected.json").read_text())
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


@pytest.mark.parametrize("name", GOLDEN_RULES)
def test_golden_episodes_and_greedy_games(name):
    rules = GOLDEN_RULES[name]
    assert [episode(rules), greedy_games(rules)] == json.loads((V0 / "golden.json").read_text())[
        name
    ]


@pytest.mark.parametrize("players", ["2", "3", "4"])
@pytest.mark.parametrize(
    "spec", ["random", "blocker", "blocker:target=front", "mcts", "td", "search"]
)
def test_an_agent_chooses_as_it_did(spec, players):
    games = Record.load(V0 / "choices" / f"{players}p.txt").positions()
    stored = json.loads((V0 / "choices" / "choices.json").read_text())[players][spec].split()
    agent = make(spec, 0)
    assert [agent.act(game) for game in games if game.legal_actions()] == list(map(int, stored))


TD_GAMES = """
import hashlib
from otonakodomo_agents import make, play_games
from otonakodomo_env import Rules
td, seen = make("td"), hashlib.sha256()
watch = lambda states, _, ids: seen.update(ids.tobytes() + td.win_chances(states).tobytes())
play_games([td], [[0, 0, 0]] * 100, Rules(3), 8, watch=watch)
print(seen.hexdigest()[:16])
"""


@pytest.mark.parametrize("processor", [{}, {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}])
@pytest.mark.slow
def test_td_plays_and_judges_to_the_last_bit_as_it_did_with_avx2(processor):
    printed = subprocess.check_output([sys.executable, "-c", TD_GAMES], env=os.environ | processor)
    assert printed.strip() == b"2739323a68cfb8ba"


def unpickled(name):
    return pickle.loads((V0 / "pickles" / f"{name}.pickle").read_bytes())


def test_pickled_games_and_records():
    assert unpickled("game") == Game.from_text((V0 / "position.txt").read_text())
    assert unpickled("record") == Record.load(V0 / "record.txt")


def test_a_pickled_environment_plays_on():
    aec = unpickled("env")
    for _ in range(40):
        aec.step(aec.game.legal_actions()[-1])
    assert [aec.game.to_text(), aec.last()[1]] == pytest.approx(EXPECTED["env"])


def test_the_stored_spec():
    spec = gymnasium.envs.registration.EnvSpec.from_json((V0 / "env_spec.json").read_text())
    assert gymnasium.make(spec).unwrapped.rules == Rules(3)
    assert gymnasium.make_vec(spec, 2).reset(seed=0)[0].shape == (2, 24, 9, 9)


def test_the_stored_sb3_model():
    agent, record = make(V0 / "maskable.zip", trust_pickle=True), Record.load(V0 / "record.txt")
    chosen = [agent.act(game) for game in record.positions() if game.legal_actions()]
    assert np.mean(np.equal(chosen, EXPECTED["maskable"])) > 0.95


def test_a_half_done_tournament_resumes(tmp_path):
    shutil.copytree(V0 / "half_tournament", tmp_path / "copy")
    results = tournament(["greedy", "td", "random"], games=8, out=tmp_path / "copy")
    assert {s.agent: s.wins for s in results.ratings} == EXPECTED["half_tournament"]
    assert len((tmp_path / "copy" / "games.csv").read_text().splitlines()) == 1 + 24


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
def test_a_stored_run_plays(algo):
    agent, games = make(V0 / algo), list(Record.load(V0 / "record.txt").positions())
    chosen = [agent.act(game) for game in games if game.legal_actions()]
    stored = json.loads((V0 / "golden.json").read_text())[algo]
    assert np.mean(np.equal(chosen, stored)) > 0.95  # torch rounds differently on some processors
    assert algo != "td" or chosen == stored


def test_the_stored_run_of_td_resumes(tmp_path):
    shutil.copytree(V0 / "td", tmp_path / "run")
    resume(tmp_path / "run", progress=False)
    rows = (tmp_path / "run" / "metrics.csv").read_text().splitlines()
    assert len(rows) == 1 + Settings.from_toml(V0 / "td" / "settings.toml").intervals == 3


def test_the_docs_list_every_plane_and_phase():
    spec = (ROOT / "docs" / "encodings.md").read_text("utf-8")
    planes = spec[spec.index("| channel | name |") :]
    rows = re.findall(r"^\| (\d+) \| `(\w+)` \| (\d+) \|", planes, re.MULTILINE)
    assert rows == [(str(plane.value), plane.name, str(PLANE_HIGH[plane])) for plane in Plane]
    phases = spec[spec.index("| value | phase |") : spec.index("## The flat encoding")]
    rows = re.findall(r"^\| (\d+) \| `([a-z_]+)` \|", phases, re.MULTILINE)
    assert rows == [(str(phase.value), phase.name.lower()) for phase in Phase]
