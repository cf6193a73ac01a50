"""A run's folder: nothing of the user's is lost, and no damage gives a wrong run."""

import dataclasses
import errno
import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from helpers import DATA
from otonakodomo_agents import Settings, resume, train
from otonakodomo_agents.td.learner import TDLearner
from otonakodomo_agents.training import reports
from otonakodomo_agents.training.weights import load_weights
from otonakodomo_experiments.cli import main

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


def names(folder):
    """Of its files, but for TensorBoard's, which follow the clock."""
    return {path for path in contents(folder) if path.parent.name != "tensorboard"}


def logged_games(folder):
    events = EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("games")
    return [event.value for event in events]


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
    assert names(tmp_path) == names(finished)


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
        seen.append(logged_games(tmp_path))

    train(TINY, tmp_path, callback=look, progress=False)
    assert seen == [[10], [10, 20], [10, 20, 30]]


def test_a_full_disk_is_named(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*settings\.toml"):
        train(TINY, tmp_path, progress=False)
    assert not list(tmp_path.iterdir())


def assert_ends_as_if_unbroken(folder, finished):
    """Any warning, such as that a file is kept as the user's, fails the test too."""
    model = train(TINY, folder, resume=True, progress=False)
    assert model.read_bytes() == (finished / "model.safetensors").read_bytes()
    assert names(folder) == names(finished)
    assert logged_games(folder) == [10, 20, 30]


class Killed(BaseException):
    """Like SIGKILL, it gives the run no chance to save anything."""


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("stop", [Killed, KeyboardInterrupt])
@pytest.mark.parametrize("files", [1, 2, 3, 4, 7, 8, 11, 12])
def test_a_stop_after_any_file_leaves_nothing_that_seems_the_users(
    stop, files, finished, tmp_path, monkeypatch
):
    """The third, seventh and eleventh files are checkpoints, and the next ones their models."""
    replace, count = Path.replace, itertools.count(1)

    def replacing(path, target):
        replace(path, target)
        if next(count) == files:
            raise stop

    monkeypatch.setattr(reports, "curve", lambda *_: b"")  # which takes most of the time
    with monkeypatch.context() as patch, pytest.raises(stop):
        patch.setattr(Path, "replace", replacing)
        train(TINY, tmp_path, resume=True, progress=False)
    assert_ends_as_if_unbroken(tmp_path, finished)


@pytest.mark.skipif(sys.platform == "win32", reason="there SIGTERM cannot be caught")
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("number", "stop"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]
)
def test_a_signal_in_an_update_loses_nothing(number, stop, finished, tmp_path, monkeypatch):
    """Each job is stopped in its first update, and so before it could finish an interval."""
    advance = TDLearner.advance

    def signalled(learner, *arguments):
        signal.raise_signal(number)
        advance(learner, *arguments)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's job ignores it
    with monkeypatch.context() as patch:
        patch.setattr(TDLearner, "advance", signalled)
        for games in (10, 20, 30):
            with pytest.raises(stop):
                train(TINY, tmp_path, resume=True, progress=False)
            assert load_weights(tmp_path / "stopped.safetensors").notes["games"] == games
            assert not list(tmp_path.glob(".*lock"))
    signal.signal(signal.SIGINT, handler)
    assert_ends_as_if_unbroken(tmp_path, finished)


def test_a_run_that_has_been_stopped_is_not_started_again(run):
    (run / "model.safetensors").rename(run / "stopped.safetensors")
    (run / "metrics.csv").unlink()
    shutil.rmtree(run / "checkpoints")
    with pytest.raises(FileExistsError, match="holds a run already"):
        train(TINY, run, progress=False)


def test_one_command_starts_a_run_and_continues_it(tmp_path, capsys):
    config, run = tmp_path / "config.toml", tmp_path / "run"
    config.write_text(TINY.to_toml())
    assert main(["train", "--resume", str(run)]) == 2
    assert f"give --out {run} --resume" in capsys.readouterr().err and not run.exists()
    command = ["train", "--config", str(config), "--out", str(run), "--resume"]
    assert main(command) == main(command) == 0
    assert logged_games(run) == [10, 20, 30]

    edit(run / "settings.toml", "seed = 0", "# my note\nseed = 0")
    before = contents(run)
    assert main([*command, "--games", "4e1", "--seed", "1"]) == 2
    assert "with seed = 0 and not 1" in capsys.readouterr().err and contents(run) == before
    assert main(["train", "--resume", str(run), "--games", "4e1", "--eval-games", "4"]) == 0
    assert logged_games(run) == [10, 20, 30, 40]
    assert "# my note" in (run / "settings.toml").read_text()
    longer = dataclasses.replace(TINY, games=40, eval_games=4)
    assert Settings.from_toml(run / "settings.toml") == longer


def test_jobs_that_start_in_the_same_second_have_their_own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("time.strftime", lambda *_: "20260101-000000")
    command = [
        "train",
        "--algo",
        "td",
        "--games",
        "1",
        "--width",
        "4",
        "--max-rounds",
        "1",
        "--eval-games",
        "1",
    ]
    assert main(command) == main(command) == 0
    assert len(list(tmp_path.glob("runs/td-2p-*/model.safetensors"))) == 2
