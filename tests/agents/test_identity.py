import os
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest
import torch

from helpers import DATA
from otonakodomo_agents import from_policy, identify, make, names
from otonakodomo_agents.training.weights import SHIPPED
from otonakodomo_env import Rules, States
from user_agents import First

RUN = DATA / "v0" / "td"


def digest(agent, players=2):
    return identify(agent, Rules(players)).digest


def test_each_group_is_one_agent_and_no_two_groups_are(tmp_path):
    copy = shutil.copytree(RUN, tmp_path / "copy")
    shipped = SHIPPED / "td-2p.safetensors"
    used = Rules()
    assert used.size == 9  # which it now has cached
    groups = [
        ["td", make("td"), shipped, f"td:weights={shipped}"],
        [RUN, f"{RUN}/", os.path.relpath(RUN), copy / "model.safetensors", make(copy)],
        ["search", "search:budget=15000", "search,budget=15_000"],
        ["search:budget=5", make("search", budget=5)],
        [f"search:budget=5,weights={RUN}", f"search:weights={copy},budget=5"],
        ["mcts:exploration=1", "mcts:exploration=1.0"],
        ["greedy", make("greedy"), "greedy:epsilon=0"],
        [make("greedy", 1), "greedy:seed=1"],
        ["user_agents:First:skip=1"],
        ["user_agents:First"],
        ["user_agents:function"],
        [First(1), First(1)],
        [First(2)],
        [First(Rules()), First(used)],
        [make(DATA / "v0/maskable.zip", trust_pickle=True) for _ in range(2)],
    ]
    found = [{digest(agent) for agent in group} for group in groups]
    assert [len(digests) for digests in found] == [1] * len(groups)
    assert len(set.union(*found)) == len(groups)
    assert digest("td", 3) != digest("td") and digest("greedy", 3) == digest("greedy")


@pytest.mark.parametrize("name", names())
def test_a_built_in_agent_is_known_by_name_and_as_an_object(name):
    assert identify(name) == identify(make(name)) and identify(name).built_in == name


def test_a_subclass_is_not_built_in():
    assert not identify(type("Mine", (type(make("greedy")),), {})()).built_in


def test_a_module_counts_with_what_it_imports_and_is_not_run(tmp_path, monkeypatch):
    files = {
        "ann/__init__.py": "",
        "ann/agent.py": "import numpy\nfrom . import tools\nraise SystemExit\n",
        "ann/tools.py": "def later():\n    import anns_helper\n",
        "anns_helper.py": "DEPTH = 1\n",
    }
    (tmp_path / "ann").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    before = identify("ann.agent:Agent")
    assert before.modules.keys() == files.keys()
    (tmp_path / "anns_helper.py").write_bytes(b"DEPTH = 1\r\n")
    assert digest("ann.agent:Agent") == before.digest
    (tmp_path / "anns_helper.py").write_text("DEPTH = 2\n")
    assert digest("ann.agent:Agent") != before.digest


def test_an_object_counts_by_value_even_if_it_cannot_be_pickled():
    def holding(seed):
        torch.manual_seed(seed)
        return First([torch.nn.Linear(2, 2), threading.Lock(), make("td")])

    with torch.random.fork_rng([]):
        assert digest(holding(0)) == digest(holding(0)) != digest(holding(1))


def test_a_class_in_a_script_is_the_same_in_another_process():
    script = """
from otonakodomo_agents import identify
def choose(game): return game.legal_actions()[INDEX]
class Mine:
    def __init__(self): self.words = set("abcdef")
    def act(self, game): return super() and choose(game)
for INDEX in (0, -1): print(identify(Mine()).digest)
"""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        ).split()
        for seed in "12"
    )
    assert first == second and first[0] != first[1]


def uniform(observation, mask):
    return mask * 0.0, mask[:, :2] * 0.0


def test_a_seed_counts_and_how_far_it_has_got_does_not():
    sampling = [from_policy(uniform, seed=seed, deterministic=False) for seed in (1, 1, 2, None)]
    sampling[0].act_many(States.start(1).roll([[1, 2, 3, 4, 5]]))
    first, same, *others = map(digest, [*sampling, from_policy(uniform, seed=1)])
    assert first == same and len({first, *others}) == 4
    assert digest(First(np.random.default_rng(1))) != digest(First(np.random.default_rng(2)))
    assert digest(First(np.random.default_rng())) == digest(First(np.random.default_rng()))


def test_a_cache_does_not_count_and_a_fingerprint_stands_for_the_rest():
    agent = First(1)
    before, agent.value_cache = digest(agent), {"seen": 1}
    assert digest(agent) == before

    class Said(First):
        def fingerprint(self):
            return self.version

    said = [Said(n) for n in range(3)]
    said[0].version, said[1].version, said[2].version = "a", "a", "b"
    assert digest(said[0]) == digest(said[1]) != digest(said[2])


def test_what_cannot_be_read_is_like_no_other():
    class Handle:
        __slots__ = ()

        def __reduce_ex__(self, protocol):
            raise TypeError

    agent = First(Handle())
    assert not identify(agent).is_known and digest(agent) != digest(agent)
