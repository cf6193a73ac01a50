import json
import subprocess
import sys

import pytest
import ray

import user_agents
from helpers import ROOT
from otonakodomo_experiments import tournament


@pytest.fixture
def address(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    cluster = ray.init("local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
    yield cluster.address_info["address"]
    ray.shutdown()


def test_ray_gives_the_same_results_even_when_a_worker_dies(address, tmp_path):
    assert address.startswith("127.0.0.1:")
    marker = tmp_path / "alive"
    agents = ["greedy", "td", user_agents.KillsItsWorkerOnce(str(marker))]
    expected = tournament(agents, games=16, time_limit=None)
    marker.touch()
    assert tournament(agents, games=16, time_limit=None, ray=address) == expected
    assert not marker.exists()


def test_the_command_connects_to_a_cluster(address):
    command = "-m otonakodomo_experiments tournament greedy user_agents:Unseeded --games 4 --json"
    found = [
        json.loads(subprocess.check_output([sys.executable, *command.split(), *more]))["ratings"]
        for more in ([], ["--ray", address])
    ]
    assert found[0] == found[1]
