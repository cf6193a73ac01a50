import csv
import os
import random
import subprocess
import sys
import warnings
import zipfile
from collections import UserList
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import otonakodomo_agents
from helpers import damaged, interrupted
from otonakodomo_agents import Settings, make, resume, train
from otonakodomo_agents.playing import win_and_draw_rates
from otonakodomo_agents.training import scores
from otonakodomo_agents.training.weights import load_weights, shipped_weights
from otonakodomo_env import Rules, States, boards
from otonakodomo_experiments.cli import main

TINY = {
    "td": {"games": 60, "guided_games": 40, "width": 16},
    "expert": {"games": 60, "guided_games": 40, "pool": 0.3},
    "ppo": {"steps": 3072, "num_envs": 32, "rollout": 32, "batch_size": 256, "width": 16},
}
TINY["ppo-flat"] = TINY["ppo"]


def tiny(algo, **changes):
    usual = {"intervals": 3, "eval_games": 4, "threads": 1, "max_rounds": 15, "device": "cpu"}
    return Settings(algo=algo, **usual | TINY[algo] | changes)


def metrics(folder):
    with (folder / "metrics.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("algo", TINY)
@pytest.mark.slow
def test_a_seed_decides_the_run(algo, tmp_path):
    models = [
        train(tiny(algo, seed=seed, players=3), tmp_path / str(n), progress=False).read_bytes()
        for n, seed in enumerate((1, 1, 2))
    ]
    assert models[0] == models[1] != models[2]
    names = {path.name for path in (tmp_path / "0").iterdir()}
    files = {"settings.toml", "run.json", "metrics.csv", "curve.png", "model.safetensors"}
    assert names == files | {"checkpoints", "tensorboard"}
    assert Settings.from_toml(tmp_path / "0" / "settings.toml") == tiny(algo, seed=1, players=3)
    with pytest.raises(FileExistsError, match="--resume"):
        train(tiny(algo), tmp_path / "0")
    assert (tmp_path / "0" / "model.safetensors").read_bytes() == models[0]


@pytest.mark.parametrize("algo", TINY)
def test_an_interrupted_run_resumes(algo, tmp_path):
    whole = train(tiny(algo), tmp_path / "whole", progress=False)
    with interrupted("checkpoints/*", 2):
        train(tiny(algo), tmp_path / "cut", progress=False)
    before = metrics(tmp_path / "cut")
    model, unit = resume(tmp_path / "cut", progress=False), next(iter(TINY[algo]))
    rows = metrics(tmp_path / "cut")
    assert len(before) == 2 and rows[:2] == before
    assert [row[unit] for row in rows] == [row[unit] for row in metrics(tmp_path / "whole")]
    logged = EventAccumulator(str(tmp_path / "cut" / "tensorboard")).Reload()
    assert [event.step for event in logged.Scalars(unit)] == [int(row[unit]) for row in rows]
    if algo == "td":
        assert model.read_bytes() == whole.read_bytes()


@pytest.mark.slow
def test_a_short_run_of_td_learns_to_beat_random(tmp_path):
    quick = {"games": 6000, "guided_games": 3000, "width": 32}
    settings = Settings(algo="td", intervals=1, eval_games=2, threads=1, **quick)
    agent = make(train(settings, tmp_path, progress=False))
    assert win_and_draw_rates(agent, make("random", 0), Rules(), 100, 99)[0] >= 0.9


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("lerning_rate = 0.1", "Did you mean 'learning_rate'"),
        ("steps = 0", "steps must be"),
        ("algo = 'td'\nclip = 0.1", "clip is not a setting of td"),
        ("players = '2'", "players must be"),
        ("seed = ", "line 1|end of document"),
    ],
)
def test_wrong_settings_are_refused_with_the_cause(text, cause, tmp_path):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(ValueError, match=cause):
        Settings.from_toml(tmp_path / "s.toml")


def test_damaged_settings_are_refused_or_round_trip(tmp_path):
    rng, path, accepted = random.Random(0), tmp_path / "s.toml", 0
    for _ in range(500):
        path.write_bytes(damaged(Settings().to_toml(), rng).encode())
        try:
            settings = Settings.from_toml(path)
        except ValueError:
            continue
        accepted += 1
        path.write_bytes(settings.to_toml().replace("\n", "\r\n").encode("utf-8-sig"))
        assert Settings.from_toml(path) == settings
    assert accepted > 10


def test_a_run_that_cannot_start_leaves_no_folder(tmp_path):
    with pytest.raises(ValueError, match="no such GPU"):
        train(tiny("ppo", device="cuda:99"), tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_a_run_is_not_given_a_second_folder_or_other_weights(tmp_path, capsys):
    train(tiny("td", games=3), tmp_path, progress=False)
    assert main(["train", "--resume", str(tmp_path), "--out", str(tmp_path / "other")]) == 2
    assert "leave out --out" in capsys.readouterr().err
    with pytest.raises(ValueError, match="leave out weights="):
        make(f"{tmp_path}:weights=other")


def test_settings_come_as_a_config_has_them(tmp_path):
    plain = Settings(algo="ppo-flat", steps=1_000_000, learning_rate=0.0003, without="jump,swap")
    typed = {"encoding": "FLAT", "device": "Auto", "entry": "LATCHED", "learning_rate": "3e-4"}
    configured = Settings(algo="PPO", steps=1e6, without=UserList(["swap", "JUMP"]), **typed)
    assert configured.to_toml() == plain.to_toml()
    path = tmp_path / "s.toml"
    for parts in (
        '["jump", "swap"]',
        '[\n "swap", # why\n "jump",\n]',
        '"jump,swap"',
        "jump, swap",
    ):
        path.write_text(f"algo = PPO-flat\nwithout = {parts}\nsteps = 1e6\nlearning_rate = 3e-4\n")
        assert Settings.from_toml(path) == plain
    path.write_text(plain.to_toml())
    assert Settings.from_toml(path) == plain


def first_move(agent, rules):
    return agent.act_many(States.start(1, rules).roll(np.random.default_rng(0)))


@pytest.mark.parametrize("algo", TINY)
def test_a_run_holds_the_parts_left_out_only_when_there_are_any(algo, tmp_path):
    assert "without" not in tiny(algo).to_toml()
    settings = tiny(algo, without="entry,cube", intervals=1, max_rounds=3)
    model = train(settings, tmp_path, progress=False)
    assert load_weights(model).rules.without == ("cube", "entry")
    first_move(make(model), settings.rules)
    with pytest.warns(UserWarning, match="trained with .*without=cube,entry.*--without jump$"):
        first_move(make(model), Rules(without="jump"))
    path = tmp_path / "settings.toml"
    path.write_text(path.read_text().replace("without", "# without"))
    with pytest.raises(ValueError, match="was trained with without = "):
        resume(tmp_path, progress=False)


def warnings_on(agent, board_range):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("default")
        for board in boards(board_range):
            first_move(agent, Rules(board=board))
    return [str(warning.message) for warning in said]


def test_an_agent_warns_once_of_boards_that_it_never_learned(tmp_path):
    settings = tiny("ppo-flat", board="random:0-3", steps=1, max_rounds=2)
    agent = make(train(settings, tmp_path, progress=False))
    assert warnings_on(agent, "random:0-3") == []
    (warning,) = warnings_on(agent, "random:4-8")
    assert "trained with players=2 entry=latched max_rounds=2 board=random:0-3" in warning
    assert len(warnings_on(make("td"), "random:0-4")) == 1


def test_a_run_on_a_range_is_scored_all_over_it(monkeypatch):
    play, met = scores.play_games, []

    def noting(agents, seating, rules, *others):
        met.extend([rules.board] * len(seating))
        return play(agents, seating, rules, *others)

    monkeypatch.setattr(scores, "play_games", noting)
    settings = tiny("ppo-flat", board="random:0-19", eval_games=20, max_rounds=1)
    row = scores.scores(
        shipped_weights("ppo-flat", 2).with_notes(boards="random:0-19"), settings, None
    )
    assert sorted(met) == sorted([Rules(board=f"random:{n}").board for n in range(0, 20, 2)] * 4)
    assert row["draws_against_greedy"] == 1 and row["wins_against_greedy"] == 0


def test_shipped_weights_are_read_from_an_archive(tmp_path):
    package = Path(otonakodomo_agents.__file__).parent
    with zipfile.ZipFile(tmp_path / "agents.zip", "w") as archive:
        for path in [*package.rglob("*.py"), package / "weights" / "ppo-flat-2p.safetensors"]:
            archive.write(path, path.relative_to(package.parent))
    program = (
        "from otonakodomo_agents.training import weights;"
        "print(weights.__file__, weights.shipped_weights('ppo-flat', 2).algo)"
    )
    variables = os.environ | {"PYTHONPATH": str(tmp_path / "agents.zip")}
    printed = subprocess.check_output([sys.executable, "-c", program], env=variables, text=True)
    assert "agents.zip" in printed and printed.split()[-1] == "ppo-flat"
