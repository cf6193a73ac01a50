"""A run's folder: nothing of the user's is lost, and no damage gives a wrong run."""

import errno
import os
import shutil
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from helpers import DATA
from otonakodomo_agents import Settings, resume, train

TINY = Settings(
    algo="td",
    games=30,
    guided_games=20,
    width=4,
    intervals=3,
    eval_games=2,
    threads=1,
    max_rounds=5,
)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return train(TINY, tmp_path_factory.mktemp("run"), progress=False).parent


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda run: shutil.rmtree(run / "checkpoints"), "has no checkpoint"),
        (lambda run: [p.write_bytes(b"") for p in run.glob("checkpoints/*")], "is damaged"),
        (lambda run: (run / "settings.toml").write_text(""), "it has no algo"),
        (lambda run: edit(run / "settings.toml", "seed = 0", "seed = 1"), "with seed = 0"),
        (lambda run: edit(run / "settings.toml", "players = 2", "players = 3"), "players = 2"),
        (lambda run: edit(run / "settings.toml", "guided_games = 20", ""), "guided_games = 20"),
    ],
)
def test_a_run_that_cannot_go_on_is_left_as_it_is(run, damage, cause):
    damage(run)
    before = contents(run)
    with pytest.raises(ValueError, match=cause):
        resume(run, progress=False)
    assert contents(run) == before


def test_the_settings_of_a_released_run_are_checked_too(tmp_path):
    run = shutil.copytree(DATA / "v0" / "td", tmp_path / "run")
    edit(run / "settings.toml", "max_rounds = 20", "max_rounds = 30")
    with pytest.raises(ValueError, match="with max_rounds = 20"):
        resume(run, progress=False)


def test_a_cut_checkpoint_falls_back_on_the_one_before(run, finished):
    os.truncate(run / "checkpoints" / "000003.safetensors", 100)
    with pytest.warns(UserWarning) as told:
        model = resume(run, progress=False)
    assert "the checkpoint before" in str(told[0].message)
    whole = (finished / "model.safetensors").read_bytes()
    assert model.read_bytes() == (run / "model.kept-1.safetensors").read_bytes() == whole


def test_a_run_made_longer_keeps_the_users_files(run):
    mine = ["checkpoints/000002-best.safetensors", "checkpoints/1.safetensors", "tensorboard/x"]
    for name in mine:
        shutil.copy(run / "checkpoints" / "000002.safetensors", run / name)
    edit(run / "metrics.csv", "seconds", "seconds,my notes")
    edit(run / "settings.toml", "games = 30", "games = 90")
    table = (run / "metrics.csv").read_bytes()
    with pytest.warns(UserWarning, match="kept as metrics.kept-1.csv"):
        resume(run, progress=False)
    assert all((run / name).exists() for name in mine)
    assert [path.read_bytes() for path in run.glob("*kept*")] == [table]
    assert (run / "metrics.csv").read_text().splitlines()[-1].startswith("90,")


@pytest.mark.parametrize("files", [[], [".settings.toml.partial"], ["settings.toml"]])
def test_a_run_killed_in_its_first_moments_starts_again(files, finished, tmp_path):
    for name in [".otonakodomo.lock", *files]:
        shutil.copy(finished / "settings.toml", tmp_path / name)
    assert train(TINY, tmp_path, progress=False).exists()
    assert contents(tmp_path).keys() == contents(finished).keys()


def test_a_table_held_open_does_not_end_the_run(tmp_path, monkeypatch):
    replace = Path.replace

    def as_on_windows(source, target):
        if target.name == "metrics.csv" and target.exists():
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="open in another"):
        patch.setattr(Path, "replace", as_on_windows)
        train(TINY, tmp_path, progress=False)
    resume(tmp_path, progress=False)
    assert len((tmp_path / "metrics.csv").read_text().splitlines()) == 1 + 3
    assert not list(tmp_path.glob("*kept*"))


def test_tensorboard_has_each_interval_at_once(tmp_path):
    seen = []

    def look(row):
        events = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("games")
        seen.append([event.value for event in events])

    train(TINY, tmp_path, callback=look, progress=False)
    assert seen == [[10], [10, 20], [10, 20, 30]]


def test_a_full_disk_is_named(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*settings\.toml"):
        train(TINY, tmp_path, progress=False)
    assert not list(tmp_path.iterdir())
