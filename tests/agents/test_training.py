import csv
import random

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from helpers import damaged, interrupted
from otonakodomo_agents import Settings, make, resume, train
from otonakodomo_agents.legacy.distilled.rollout import Transition, advantages
from otonakodomo_agents.playing import win_and_draw_rates
from otonakodomo_env import Rules
from otonakodomo_experiments.cli import main

TINY = {
    "td": {"games": 60, "guided_games": 40, "width": 16},
    "expert": {"games": 60, "guided_games": 40, "pool": 0.3},
    "ppo": {"steps": 3072, "num_envs": 32, "rollout": 32, "batch_size": 256, "width": 16},
}
TINY["distilled"] = TINY["ppo-flat"] = TINY["ppo"]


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


@pytest.mark.parametrize(
    "settings",
    [
        {"algo": "td", "games": 6000, "guided_games": 3000},
        {"algo": "distilled", "steps": 300_000, "num_envs": 128, "batch_size": 512},
        {"steps": 50_000, "num_envs": 256, "imitate": 1},
    ],
    ids=["td", "distilled", "imitation"],
)
@pytest.mark.slow
def test_a_short_run_learns_to_beat_random(settings, tmp_path):
    settings = Settings(width=32, intervals=1, eval_games=2, threads=1, **settings)
    agent = make(train(settings, tmp_path, progress=False))
    assert win_and_draw_rates(agent, make("random", 0), Rules(), 100, 99)[0] >= 0.9


def test_each_seat_is_credited_with_its_own_reward_and_the_limit_is_no_ending():
    """Two games of four steps: seat 1 wins the first, and the second meets the round limit."""
    no, zeros = torch.zeros(4, 2, dtype=torch.bool), torch.zeros(4, 2)
    player = torch.tensor([[0, 0], [0, 1], [1, 0], [1, 1]])
    value = torch.tensor([[0.1, 0.1], [0.2, 0.2], [0.3, 0.3], [0.4, 0.4]])
    rewards, terminated, truncated = torch.zeros(4, 2, 2), no.clone(), no.clone()
    rewards[3, 0], terminated[3, 0], truncated[3, 1] = torch.tensor([-1.0, 1.0]), True, True
    steps = Transition(
        None, None, player, ~no, None, None, value, zeros, rewards, terminated, truncated
    )
    gains, usable = advantages(steps, gamma=0.5, trace=1.0)
    assert (gains + value)[:, 0].tolist() == pytest.approx([-0.5, -1, 0.5, 1])
    assert usable.T.tolist() == [[True] * 4, [True, True, False, False]]
    assert (gains + value)[:2, 1].tolist() == pytest.approx([0.15, 0.2])
    shaped, _ = advantages(steps._replace(potential=value, value=zeros), gamma=0.5, trace=1.0)
    assert torch.allclose(shaped, gains)  # shaping is the same as a head start for the values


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
    for settings in (tiny("ppo", device="cuda:99"), tiny("ppo", imitate=0.5, board="11x11")):
        with pytest.raises(ValueError, match=r"no such GPU|do not fit"):
            train(settings, tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_a_run_is_not_given_a_second_folder_or_other_weights(tmp_path, capsys):
    train(tiny("td", games=3), tmp_path, progress=False)
    assert main(["train", "--resume", str(tmp_path), "--out", str(tmp_path / "other")]) == 2
    assert "leave out --out" in capsys.readouterr().err
    with pytest.raises(ValueError, match="leave out weights="):
        make(f"{tmp_path}:weights=other")
