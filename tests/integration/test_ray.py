import json
import os
import shutil
import subprocess
import sys
import time

import psutil
import pytest
import ray

import user_agents
from helpers import DATA, ROOT
from otonakodomo_experiments import evaluate, tournament
from otonakodomo_experiments.tournaments.folder import Folder

MINE = """
from helper import INDEX
class Agent:
    def act(self, game):
        return game.legal_actions()[INDEX]
"""


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """The folder of the workers, which have a mine.py of their own."""
    folder = tmp_path_factory.mktemp("node")
    (folder / "mine.py").write_text("raise KeyError('the wrong copy')")
    return folder


@pytest.fixture(scope="module")
def address(node, ray_home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(node))
        patch.setenv("HOME", str(ray_home))
        patch.chdir(node)
        cluster = ray.init(
            "local", num_cpus=1, include_dashboard=False, _node_ip_address="127.0.0.1"
        )
        patch.chdir(ROOT)
        yield cluster.address_info["address"]
        ray.shutdown()


def test_ray_gives_the_same_results_even_when_a_worker_dies(address, tmp_path):
    assert address.startswith("127.0.0.1:")
    marker = tmp_path / "alive"
    agents = ["greedy", "td", user_agents.KillsItsWorkerOnce(str(marker))]
    expected = tournament(agents, games=4, time_limit=None)
    marker.touch()
    assert tournament(agents, games=4, time_limit=None, ray=address) == expected
    assert not marker.exists()


@pytest.mark.parametrize("limit", ["0", "30"])
def test_a_worker_in_another_folder_plays_the_commands_files(address, tmp_path, limit):
    shutil.copytree(DATA / "v0" / "td", tmp_path / "runs" / "mine")
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "helper.py").write_text("INDEX = -1")
    command = "-m otonakodomo_experiments match runs/mine mine:Agent --games 2 --json --time-limit"
    environment = os.environ | {"PYTHONSAFEPATH": "1", "PYTHONPATH": ""}  # as an installed command
    found = [
        subprocess.check_output(
            [sys.executable, *command.split(), limit, *more], cwd=tmp_path, env=environment
        )
        for more in ([], ["--ray", address])
    ]
    assert json.loads(found[0])["ratings"] == json.loads(found[1])["ratings"]


def test_ray_gives_the_same_score_card_and_luck(address):
    assert evaluate("greedy", games=96, ray=address) == evaluate("greedy", games=96)
    options = {"games": 12, "judge": DATA / "v0" / "td"}
    agents = ["greedy", "greedy:epsilon=0.1"]
    assert tournament(agents, ray=address, **options) == tournament(agents, **options)


def test_a_worker_that_is_lost_for_good_gets_one_line(address):
    with pytest.raises(OSError, match=r"^a worker of the Ray cluster was lost \(\w+\)$"):
        tournament(["greedy", user_agents.KillsItsWorker()], games=2, time_limit=None, ray=address)


def test_tasks_end_with_the_tournament(address, tmp_path, monkeypatch):
    def interrupted(*_):
        while not (pids := [path.name for path in tmp_path.glob("[0-9]*")]):
            time.sleep(0.1)
        sleepers.extend(psutil.Process(int(pid)) for pid in pids)
        raise KeyboardInterrupt

    sleepers, agents = [], ["greedy", "random", user_agents.Sleeper(str(tmp_path))]
    monkeypatch.setattr(Folder, "add", interrupted)
    with pytest.raises(KeyboardInterrupt):
        tournament(agents, games=2, time_limit=None, ray=address, out=tmp_path / "out")
    assert psutil.wait_procs(sleepers, 60)[1] == []
