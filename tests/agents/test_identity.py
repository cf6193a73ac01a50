import dataclasses
import functools
import importlib
import os
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest
import safetensors.numpy
import torch

from helpers import DATA, decisions
from otonakodomo_agents import from_chat, from_policy, identify, make, names
from otonakodomo_agents.training.weights import SHIPPED
from otonakodomo_env import Rules
from user_agents import First

RUN = DATA / "v0" / "td"


def digest(agent, players=2):
    identity = identify(agent, Rules(players))
    assert identity.is_known
    return identity.digest


def assert_groups(groups):
    """Each group is one agent, and no two groups are."""
    found = [{digest(agent) for agent in group} for group in groups]
    assert [len(digests) for digests in found] == [1] * len(groups)
    assert len(set.union(*found)) == len(groups)


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files into the working folder. Modules from it are forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    written = []

    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
        written.append((tmp_path / name).stem)
        importlib.invalidate_caches()

    yield write
    for module in written:
        sys.modules.pop(module, None)


def test_a_spec_counts_by_its_parameters_and_the_bytes_of_its_files(tmp_path):
    copy = shutil.copytree(RUN, tmp_path / "copy")
    shipped = SHIPPED / "td-2p.safetensors"
    zipped = DATA / "v0/maskable.zip"
    assert_groups(
        [
            ["td", make("td"), shipped, f"td:weights={shipped}"],
            [RUN, f"{RUN}/", os.path.relpath(RUN), copy / "model.safetensors", make(copy)],
            ["search", "search:budget=15000", "search,budget=15_000"],
            ["search:budget=5", make("search", budget=5)],
            [f"search:budget=5,weights={RUN}", f"search:weights={copy},budget=5"],
            ["mcts:exploration=1", "mcts:exploration=1.0"],
            ["greedy", make("greedy"), "greedy:epsilon=0"],
            [make("greedy", 1), "greedy:seed=1"],
            [zipped, make(zipped, trust_pickle=True)],
        ]
    )
    assert digest("td", 3) != digest("td") and digest("greedy", 3) == digest("greedy")


@pytest.mark.parametrize(
    ("spec", "stored"),
    [
        ("greedy:epsilon=0.3", "f06db68d29de978c6fbd5552661bc4ae"),
        ("search:budget=500", "6b6f38b345ae86a3f9600bfe593b845e"),
        (DATA / "v0/ppo", "03226018d7fd019dd562b98398e078fe"),
        (DATA / "v0/maskable.zip", "329f4eb3c349effb498c3258ce1b71cc"),
    ],
)
def test_a_spec_has_the_digest_that_release_0_3_stored(spec, stored):
    assert identify(spec).spec_digest == stored


@pytest.mark.parametrize("name", names())
def test_a_built_in_agent_is_known_by_name_and_as_an_object_that_has_played(name):
    agent = make(name)
    agent.act(decisions()[0])
    assert identify(name) == identify(agent) and identify(name).built_in == name


def test_a_built_in_agent_that_the_user_has_changed_is_another():
    subclass = type("Mine", (type(make("greedy")),), {})()
    patched = make("greedy")
    patched.act = First().act
    replaced = make("ppo-flat")
    replaced.policy = uniform
    for agent in subclass, patched, replaced:
        assert not identify(agent).built_in
        assert digest(agent) not in (digest("greedy"), digest("ppo-flat"))


def uniform(observation, mask):
    return mask * 0.0


@dataclasses.dataclass
class Client:
    model: str
    base_url: str = "http://127.0.0.1:1/v1"
    api_key: str = "none"

    def __call__(self, messages):
        return self.model


def linear(seed):
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        return torch.nn.Linear(2, 2)


def with_cache(use_cache):
    agent = First()
    agent.use_cache = use_cache
    return agent


def test_an_object_counts_by_its_whole_state():
    used = Rules()
    assert used.size == 9  # which it now has cached
    assert_groups(
        [
            [First(1), First(1), make("user_agents:First:skip=1")],
            [First(2)],
            [First(Rules()), First(used)],
            [with_cache(True)],
            [with_cache(False)],
            [First([linear(0), make("td")]), First([linear(0), make("td")])],
            [First([linear(1), make("td")])],
            [First([linear(0), make(RUN)])],
            [First(np.random.default_rng(1)), First(np.random.default_rng(1))],
            [First(np.random.default_rng(2))],
            [First(functools.partial(uniform, mask=0))],
            [First(functools.partial(uniform, mask=1))],
            [First(lambda: 1)],
            [First(lambda: 2)],
            [from_chat(Client("good")), from_chat(Client("good"))],
            [from_chat(Client("bad"))],
            [from_policy(uniform), from_policy(uniform)],
            [from_policy(uniform, seed=1, deterministic=False)],
            [from_policy(uniform, seed=2, deterministic=False)],
        ]
    )


def test_what_cannot_be_pickled_is_like_no_other_unless_it_has_a_fingerprint():
    agent = First(threading.Lock())
    assert not identify(agent).is_known and identify(agent).digest != identify(agent).digest

    class Said(First):
        def fingerprint(self):
            return self.skip[0]

    class Other(Said):
        pass

    def said(kind, version):
        return kind([version, threading.Lock()])

    assert_groups([[said(Said, "a"), said(Said, "a")], [said(Said, "b")], [said(Other, "a")]])


AGENT = "MODEL = 0\nclass Agent:\n    def act(self, game): return MODEL\n"


def test_installed_classes_of_one_name_are_two_and_count_with_their_modules_state(write, tmp_path):
    write("site-packages/good.py", AGENT)
    write("site-packages/bad.py", AGENT)
    sys.path.insert(0, str(tmp_path / "site-packages"))
    good, bad = importlib.import_module("good"), importlib.import_module("bad")
    untrained = digest(good.Agent())
    good.MODEL = 1
    assert len({untrained, digest(good.Agent()), digest(bad.Agent())}) == 3


def test_an_object_counts_with_what_its_methods_import(write):
    write("late.py", "class Agent:\n    def act(self, game):\n        from weights import W\n")
    write("weights.py", "W = 0\n")
    agent, weights = importlib.import_module("late").Agent(), importlib.import_module("weights")
    before = digest(agent)
    weights.W = 1
    assert digest(agent) != before


READER = """
import pathlib, safetensors.numpy
from otonakodomo_agents import make
BOOK = pathlib.Path("book.txt").read_text()
class Agent:
    def __init__(self):
        self.table = safetensors.numpy.load_file("table.safetensors")
        self.inner = make("run")
        with open("log.txt", "a") as log: log.write("made")
    def act(self, game):
        import later
"""


@pytest.mark.slow
def test_a_users_spec_counts_by_every_file_that_making_it_reads(write):
    write("reader.py", READER)
    write("later.py", "DEPTH = 1\n")
    write("book.txt", "a")
    shutil.copytree(RUN, "run")
    safetensors.numpy.save_file({"w": np.zeros(1)}, "table.safetensors")
    first = identify("reader:Agent")
    assert first.modules.keys() == {"reader.py", "later.py"} and "reader" not in sys.modules
    write("later.py", "DEPTH = 1\r\n")
    importlib.import_module("reader")
    assert digest("reader:Agent") == first.digest
    del sys.modules["reader"]

    digests = [first.digest]
    for change in (
        lambda: write("later.py", "DEPTH = 2\n"),
        lambda: write("book.txt", "b"),
        lambda: safetensors.numpy.save_file({"w": np.ones(1)}, "table.safetensors"),
        lambda: shutil.copy(SHIPPED / "td-2p.safetensors", "run/model.safetensors"),
    ):
        change()
        digests.append(digest("reader:Agent"))
    assert len(set(digests)) == 5


@pytest.mark.slow
def test_a_spec_counts_with_what_the_script_has_done_to_its_module(write):
    write("held.py", AGENT)
    as_imported = identify("held:Agent")
    importlib.import_module("held").MODEL = 1
    trained = identify("held:Agent")
    assert trained.is_known and trained.digest != as_imported.digest
    assert as_imported.spec_digest not in ("", as_imported.digest) and not trained.spec_digest
    write("broken.py", "import os\nos._exit(3)\n")
    assert not identify("broken:Agent").is_known


SCRIPT = """
import dataclasses, enum, functools, torch
from otonakodomo_agents import identify
class Side(enum.Enum): LEFT = 1
@functools.cache
def choose(count): return INDEX % count
@dataclasses.dataclass
class Mine:
    words: set
    network: torch.nn.Module
    side: Side = Side.LEFT
    @functools.cached_property
    def size(self): return 1
    @torch.no_grad()
    def act(self, game): return super() and choose(2)
torch.manual_seed(0)
agent = Mine(set("abcdef"), torch.nn.Linear(2, 2))
for INDEX in (0, -1): print(identify(agent).digest)
"""


@pytest.mark.slow
def test_an_object_of_a_script_is_the_same_in_another_process():
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", "\n" * int(seed) + SCRIPT],
            env=os.environ | {"PYTHONHASHSEED": seed},
        ).split()
        for seed in "12"
    )
    assert first == second and first[0] != first[1]
