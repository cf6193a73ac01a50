"""Jobs that are stopped by SIGTERM, start side by side, and save through symbolic links."""

import errno
import os
import signal
import subprocess
import sys
import threading

import pytest

from helpers import interrupted
from otonakodomo_env import Record, Rules
from otonakodomo_env._util.claims import LOCK, locked
from otonakodomo_env._util.files import replacing, write_atomically
from otonakodomo_experiments import Results, match
from otonakodomo_experiments.cli import main

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it has other signals and locks")

SMALL = "--games 4 --max-rounds 2"
COMMANDS = [
    f"match greedy random {SMALL}",
    f"tournament greedy random {SMALL}",
    f"exploit greedy --train-games 1 {SMALL}",
    f"dataset greedy {SMALL}",
    "evaluate greedy --games 48",
    "audit greedy --positions 3",
    "study blocking --agent greedy --scale 0.001",
    f"train --algo td --width 2 --intervals 2 --eval-games 1 --threads 1 {SMALL} --resume",
]


@pytest.fixture
def no_flock(monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr("fcntl.flock", unsupported)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
def test_sigterm_stops_a_command_and_the_same_line_ends_it(
    command, tmp_path, monkeypatch, capsys, no_flock
):
    words = [*command.split(), "--out", str(tmp_path)]
    fsync = os.fsync
    writes = []

    def sigterm_at_the_second(file):
        fsync(file)
        writes.append(file)
        if len(writes) == 2:
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(os, "fsync", sigterm_at_the_second)
    assert main(words) == 143 and "Interrupted." in capsys.readouterr().err
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    assert not [*tmp_path.rglob("*.lock"), *tmp_path.rglob("*.partial")]
    assert main(words) == 0
    assert not list(tmp_path.rglob("*.kept-*"))


def test_from_python_sigterm_frees_the_folder_and_ends_the_program(tmp_path, no_flock):
    unwound = []
    with pytest.raises(SystemExit) as stop, locked(tmp_path):
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            signal.raise_signal(signal.SIGTERM)  # the one that was sent to the whole group
            unwound.append(True)
    assert stop.value.code == 143 and unwound and not list(tmp_path.iterdir())


def test_a_programs_own_handler_stays_in_charge(tmp_path):
    heard = []
    before = signal.signal(signal.SIGTERM, lambda *_: heard.append(True))
    try:
        with locked(tmp_path):
            signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert heard


KILLED = """
import errno, fcntl, os, pathlib, socket, sys
def unsupported(*_):
    raise OSError(errno.ENOSYS, "no flock")
fcntl.flock = unsupported
socket.gethostname = lambda: "another-node"
from otonakodomo_env._util.claims import locked
with locked(pathlib.Path(sys.argv[1])):
    os._exit(9)
"""


def test_a_lock_that_a_killed_job_left_names_its_file(tmp_path, no_flock):
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path]).returncode == 9
    with pytest.raises(OSError, match=f"delete {tmp_path / LOCK}"):
        match(["greedy", "random"], games=2, max_rounds=1, out=tmp_path)
    (tmp_path / LOCK).unlink()
    assert match(["greedy", "random"], games=2, max_rounds=1, out=tmp_path).games == 2


def test_a_job_that_starts_beside_another_is_told_that_the_folder_is_in_use(tmp_path):
    """And not that it is the user's, whatever the first has written there so far."""
    with locked(tmp_path), pytest.raises(OSError, match="in use by another process"):
        (tmp_path / "games.csv").touch()
        match(["greedy", "random"], games=2, out=tmp_path)


def test_two_jobs_that_save_one_file_do_not_mix_their_bytes(tmp_path):
    path = tmp_path / "model"
    with replacing(path) as first:
        first.write(b"the first job's")
        first.flush()
        second = threading.Thread(target=write_atomically, args=(path, "the second's"))
        second.start()
        second.join()
        assert path.read_text() == "the second's"
    assert path.read_text() == "the first job's" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("exists", [True, False])
def test_a_record_is_saved_through_a_link(exists, tmp_path):
    link, target = tmp_path / "latest.txt", tmp_path / "elsewhere" / "game.txt"
    target.parent.mkdir()
    link.symlink_to("elsewhere/game.txt")
    if exists:
        target.touch(0o600)
    Record(Rules(), []).save(link)
    assert link.is_symlink() and Record.load(target) == Record(Rules(), [])
    assert not exists or target.stat().st_mode & 0o777 == 0o600


def test_what_is_no_plain_file_is_never_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    for name in ("pipe", "loop"):
        with pytest.raises(OSError, match="must be a file"):
            write_atomically(tmp_path / name, "text")
    assert (tmp_path / "pipe").is_fifo() and (tmp_path / "loop").is_symlink()


def test_a_match_keeps_its_links_and_what_they_held(tmp_path):
    out, scratch = tmp_path / "out", tmp_path / "scratch"
    out.symlink_to(scratch)  # which is not there yet
    options = {"games": 16, "max_rounds": 2, "out": out}
    with interrupted("progress.json", 3):
        match(["greedy", "random"], **options)
    for name in ("progress.json", "games.csv"):
        (out / name).symlink_to((out / name).rename(tmp_path / name))
    (tmp_path / "results.json").write_text("mine")
    (out / "results.json").symlink_to(tmp_path / "results.json")
    with pytest.warns(UserWarning, match="kept as results.kept-1.json"):
        results = match(["greedy", "random"], **options)
    assert all((out / name).is_symlink() for name in ("progress.json", "games.csv", "results.json"))
    assert Results.load(tmp_path / "results.json") == results
    assert (scratch / "results.kept-1.json").read_text() == "mine"
    assert len((tmp_path / "games.csv").read_text().splitlines()) == 1 + 16
