"""What is measured is the agent that the user holds, in any process and after any pause."""

import importlib
import json
import pickle
import random
import re
import shutil
import sys
import threading
from unittest import mock

import cloudpickle
import numpy as np
import pytest
import torch

from helpers import DATA, ROOT, interrupted
from otonakodomo_agents import from_chat
from otonakodomo_agents.training.weights import SHIPPED
from otonakodomo_env import Rules
from otonakodomo_experiments import match
from otonakodomo_experiments.runner import parcels, shipping
from otonakodomo_experiments.runner.entrants import entrants_from
from otonakodomo_experiments.runner.options import Options, planned
from otonakodomo_experiments.runner.remote import Remote
from otonakodomo_experiments.tournaments.folder import Folder
from user_agents import First

QUICK = {"games": 4, "max_rounds": 2, "duplicate": False}


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes a module into the working folder, and imports it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    names = []

    def module(name, text):
        (tmp_path / f"{name}.py").write_text(text)
        names.append(name)
        importlib.invalidate_caches()
        return importlib.import_module(name)

    yield module
    for name in names:
        sys.modules.pop(name, None)


def moves(agent, out, **options):
    results = match({"mine": agent, "other": "greedy"}, out=out, **QUICK | options)
    assert not results.faults
    return (out / "moves.txt").read_text()


HOLDER = """
import functools, helper
INDEX, TABLE = 0, [0]
@functools.cache
def cached(): return INDEX
def default(table=TABLE): return table[0]
class Agent:
    index = 0
    @functools.cached_property
    def own(self): return self.index
    def act(self, game):
        from late import INDEX as late
        return INDEX, self.own, cached(), default(), helper.INDEX, late
"""


def act_on(entrant):
    return entrant.new_agent(0, False).act(None)


@pytest.mark.slow
def test_an_agent_arrives_with_all_that_the_script_has_done_to_its_modules(module, tmp_path):
    helper, late = module("helper", "INDEX = 0"), module("late", "INDEX = 0")
    holder, remote = module("holder", HOLDER), Remote()

    def arrived(agent):
        (entrant,) = entrants_from({"mine": agent}, Rules())
        return remote.call(act_on, entrant.packed(must_go=True))

    try:
        assert arrived(holder.Agent()) == (0, 0, 0, 0, 0, 0)
        holder.INDEX, holder.Agent.index, holder.TABLE[0], helper.INDEX, late.INDEX = 1, 2, 3, 4, 5
        assert arrived(holder.Agent()) == arrived("holder:Agent") == (1, 2, 1, 3, 4, 5)
    finally:
        remote.close()
    assert not cloudpickle.list_registry_pickle_by_value()


PICKER = """
INDEX = 0
class Agent:
    def act(self, game): return game.legal_actions()[INDEX]
"""


@pytest.mark.slow
def test_neither_workers_nor_an_edit_of_its_file_change_an_agent(module, tmp_path):
    picker = module("picker", PICKER)
    picker.INDEX = -1
    (tmp_path / "picker.py").write_text("raise KeyError('half edited')")
    expected = moves(First(999), tmp_path / "expected", time_limit=0)
    assert moves(picker.Agent(), tmp_path / "workers", workers=2) == expected


def test_an_agent_whose_module_cannot_be_sent_plays_here(module, tmp_path):
    picker = module("picker", PICKER.replace("[INDEX]", "[INDEX[0]]"))
    picker.INDEX = [-1, threading.Lock()]
    expected = moves(First(999), tmp_path / "expected", time_limit=0)
    with pytest.warns(UserWarning, match="module of mine cannot be sent.*lock.*no time limit"):
        assert moves(picker.Agent(), tmp_path / "limited") == expected
    with pytest.raises(ValueError, match=r"mine cannot be sent.*workers=1"):
        moves(picker.Agent(), tmp_path / "workers", workers=2)
    with pytest.raises(ValueError, match=r"mine cannot be sent.*time_limit=None"):
        moves(First(threading.Lock()), tmp_path / "object")


def test_compiled_code_that_is_as_imported_is_sent_by_name(module):
    example = module("compiled", (ROOT / "docs/examples/compiled_agent.py").read_text())
    parcel = parcels.pack(example.Agent())
    del sys.modules["compiled"]
    arrived = parcel.open()
    assert type(arrived) is sys.modules["compiled"].Agent is not example.Agent


def test_a_model_that_is_replaced_during_a_match_goes_on_as_it_was(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SHIPPED / "td-2p.safetensors", "model.safetensors")
    expected, add = moves("td", tmp_path / "expected"), Folder.add

    def meanwhile(*arguments):
        shutil.copy(DATA / "v0/td/model.safetensors", tmp_path)
        monkeypatch.chdir(DATA)
        add(*arguments)

    monkeypatch.setattr(Folder, "add", meanwhile)
    match({"mine": "model.safetensors", "other": "greedy"}, out="replaced", **QUICK)
    assert (tmp_path / "replaced/moves.txt").read_text() == expected


OPENER = """
import pathlib
class Agent:
    def __init__(self, table):
        here = pathlib.Path(__file__).parent
        self.texts = [pathlib.Path(p).read_text() for p in (table, "data/own", here / "beside")]
    def act(self, game): return self.texts
"""


@pytest.mark.slow
def test_the_files_that_a_users_code_opens_go_to_a_node_and_may_not_change(tmp_path, monkeypatch):
    files = {"opener.py": OPENER, "data/own": "own", "beside": "beside", "../table": "table"}
    (project := tmp_path / "project" / "data").mkdir(parents=True)
    monkeypatch.chdir(project.parent)
    for name, text in files.items():
        (project.parent / name).write_text(text)
    entrants = entrants_from({"mine": f"opener:Agent:table={tmp_path}/table"}, Rules())
    shipment = shipping.pack(planned(entrants, (), Rules(), Options(ray="a node"), 2))

    (project / "own").write_text("retrained")
    with pytest.raises(ValueError, match="own changed while it was in use"):
        entrants[0].new_agent(0, False)

    monkeypatch.chdir(DATA)
    shutil.rmtree(project.parent)
    (tmp_path / "table").unlink()
    with shipping.unpacked(pickle.loads(pickle.dumps(shipment))) as plan:
        assert act_on(plan.entrants[0]) == ["table", "own", "beside"]


class Drawing:
    """Draws from a generator of its own, and from each of the global ones."""

    def __init__(self):
        self.rng = random.Random(1)

    def act(self, game):
        draws = self.rng.random(), random.random(), np.random.rand(), torch.rand(1).item()
        return game.legal_actions()[int(sum(draws) % 1 * len(game.legal_actions()))]


def global_states():
    return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()


def test_an_agent_that_draws_plays_the_same_games_after_a_pause(tmp_path):
    options, before = {"games": 16, "time_limit": 0}, global_states()
    whole = moves(Drawing(), tmp_path / "whole", **options)
    assert global_states() == before
    random.random(), np.random.rand(), torch.rand(1)
    with interrupted("progress.json", 3):
        moves(Drawing(), tmp_path / "cut", **options)
    assert moves(Drawing(), tmp_path / "cut", **options) == whole
    assert moves(Drawing(), tmp_path / "other", seed=1, **options) != whole


@pytest.mark.slow
def test_an_agent_that_draws_plays_the_same_games_in_a_process_of_its_own(tmp_path):
    assert moves(Drawing(), tmp_path / "apart") == moves(Drawing(), tmp_path / "here", time_limit=0)


def outage(messages):
    raise ConnectionError("the server is down")


def chatting():
    return from_chat(outage)


class Wrapper:
    def act(self, game):
        return chatting().act(game)


@pytest.mark.parametrize(
    ("agent", "limit"),
    [
        (chatting(), 30),
        (Wrapper(), 0),
        pytest.param(Wrapper(), 30, marks=pytest.mark.slow),
        pytest.param(f"{__name__}:chatting", 30, marks=pytest.mark.slow),
    ],
)
def test_a_servers_failure_stops_a_match_and_is_no_forfeit(agent, limit):
    with pytest.raises((ConnectionError, ValueError), match="the server is down"):
        match([agent, "greedy"], time_limit=limit, **QUICK)


def first_choice(messages):
    return re.search(r"\[.*?\]", messages[1]["content"])[0]


def test_a_language_model_stays_off_ray_where_its_replies_could_not_be_kept(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", ray := mock.Mock())
    with pytest.warns(UserWarning, match="not on Ray"):
        assert match([from_chat(first_choice), "greedy"], ray="a mock", **QUICK).games == 4
    assert not ray.mock_calls


def test_moves_made_at_random_are_counted_and_the_rules_are_stored_once_a_game(tmp_path):
    agent = from_chat(lambda messages: "no idea", retries=0, illegal="random")
    counts = match({"mine": agent, "other": "greedy"}, out=tmp_path, **QUICK).replies["mine"]
    lines = [json.loads(line) for line in (tmp_path / "replies.jsonl").read_text().splitlines()]
    assert counts["replaced"] == counts["illegal"] == len(lines) > 4
    assert all(line["refusal"] and line["replacement"] for line in lines)
    assert [line["game"] for line in lines if "system" in line] == [0, 1, 2, 3]
