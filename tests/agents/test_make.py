import copy
import pickle
import random
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO

import user_agents
from helpers import DATA, damaged, decisions, position
from otonakodomo_agents import Spec, from_sb3, identify, make, split_spec
from otonakodomo_agents.training.weights import SHIPPED, load_weights, save_weights
from otonakodomo_env import PlanesId, Rules, States, act_many


@pytest.mark.parametrize(
    ("spec", "index"),
    [("First", 0), ("First:skip=2", 2), ("instance", 0), ("factory", 1), ("function", -1)],
)
def test_module_and_attribute(spec, index):
    game = position(pool=1234)
    assert make(f"user_agents:{spec}", seed=1).act(game) == game.legal_actions()[index]


class NumPyIds(user_agents.First):
    def act(self, game):
        return np.int64(game.legal_actions()[-1])

    def act_many(self, states):
        self.skip = "asked for many"
        return states.action_mask().argmax(1)


@pytest.mark.parametrize(
    "spec",
    [
        *(f"user_agents:{name}" for name in ("First:skip=2", "instance", "factory", "function")),
        f"{__name__}:NumPyIds",
    ],
)
def test_a_users_agent_plays_its_move_in_the_flat_encoding(spec):
    agent, differing = make(spec, seed=1), 0
    for game in decisions()[::5]:
        action, meant, played = agent.act(game), game.copy(), game.copy()
        differing += game.to_flat(action) != action
        meant.apply(int(action))
        played.apply(action, encoding="flat")
        assert played.to_text() == meant.to_text()
    assert differing and "act" not in vars(user_agents.instance)


def test_a_users_agent_is_still_their_own_object():
    agent, game = make("user_agents:First"), position(pool=1234)
    agent.skip = 2
    for each in agent, copy.deepcopy(agent), pickle.loads(pickle.dumps(agent)):
        assert isinstance(each, user_agents.First) and each.skip == 2
        assert each.act(game) == game.legal_actions()[2] and type(each.act(game)) is PlanesId
    batched = make(f"{__name__}:NumPyIds")
    act_many(batched, States.of([game]))
    assert batched.skip == "asked for many"


@pytest.mark.parametrize("model", ["td/model.safetensors", "maskable.zip"])
def test_a_spec_reads_its_model_once(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = shutil.copy(DATA / "v0" / model, ".")
    spec, states = Spec(name), States.of(decisions())
    expected = make(name, trust_pickle=True).act_many(states).tolist()
    (tmp_path / name).write_text("a later checkpoint, half written")
    monkeypatch.chdir(DATA)
    for each in spec, copy.deepcopy(spec), pickle.loads(pickle.dumps(spec)):
        assert each == name and identify(each).digest == identify(DATA / "v0" / model).digest
        assert make(each, trust_pickle=True).act_many(states).tolist() == expected


class Loading(user_agents.First):
    def __init__(self, path):
        super().__init__(int(Path(path).read_text()))


def test_a_users_code_finds_its_file_after_a_change_of_folder_and_no_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.pt").write_text("1")
    spec = Spec(f"{__name__}:Loading:path=model.pt")
    monkeypatch.chdir(DATA)
    assert make(spec).skip == 1 and DATA.samefile(".")
    (tmp_path / "model.pt").write_text("2")
    with pytest.raises(ValueError, match=r"model\.pt changed while it was in use"):
        make(spec)


@pytest.mark.parametrize("typed", ["1.10", "1e5", "007", "1_000", "True", "None", "7#b", "a/b:8b"])
def test_a_chat_models_name_and_address_stay_as_typed(typed):
    url = "http://127.0.0.1:1/v1?api-version=2024-10-21&b=c"
    _, parameters = split_spec(f'chat:model={typed},url={url},extra={{"a":false,"b":1}},top_p=1e-1')
    assert parameters == {"model": typed, "url": url, "extra": {"a": False, "b": 1}, "top_p": 0.1}
    assert split_spec(f"chat:model='{typed},c=d'")[1] == {"model": f"{typed},c=d"}


def test_a_run_may_be_named_by_a_number(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DATA / "v0/td", "2024")
    assert identify("td:weights=2024").digest == identify(DATA / "v0/td").digest


def test_a_path_may_look_like_parameters(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = "runs/lr=0.01,seed=1"
    for folder in run, "runs/lr=0.01":
        (tmp_path / folder).mkdir(parents=True)
    assert split_spec(f"{run}:network=mine:Net") == (run, {"network": "mine:Net"})
    assert split_spec(f"{run},seed=2") == (run, {"seed": 2})
    assert split_spec(f"td:weights={run},seed=2") == ("td", {"weights": run, "seed": 2})
    assert split_spec("a:B:text='c,d=e',f=") == ("a:B", {"text": "c,d=e", "f": ""})


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("gredy", "Did you mean 'greedy'"),
        ("search:budgit=3", "Did you mean 'budget'"),
        ("search:budget=0", "budget must be"),
        ("runs/missing", "no model at"),
        ("nowhere:thing", "cannot import"),
        ("user_agents:not_an_agent", "has no act"),
        ("user_agents:Faulty", "missing a required argument"),
        (None, "must be text"),
    ],
)
def test_a_wrong_agent_is_refused_with_the_cause(spec, cause):
    with pytest.raises((ValueError, FileNotFoundError), match=cause):
        make(spec)


def test_a_damaged_spec_is_refused_or_an_agent():
    rng, made = random.Random(0), 0
    for _ in range(400):
        try:
            made += hasattr(make(damaged("blocker:target=front,seed=12", rng)), "act")
        except (ValueError, FileNotFoundError):
            continue
    assert 0 < made < 200


def test_damaged_weights_are_refused(tmp_path):
    data, rng = (SHIPPED / "td-2p.safetensors").read_bytes(), random.Random(0)
    copies = [b"", data[:100], data[:-1], b"PK" + data]
    for at in [*rng.sample(range(8), 4), *rng.sample(range(1000, len(data)), 10)]:
        copies.append(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :])
    for damaged_copy in copies:
        (tmp_path / "w.safetensors").write_bytes(damaged_copy)
        with pytest.raises(ValueError, match="damaged"):
            make(tmp_path / "w.safetensors")


@pytest.mark.parametrize("name", ["td", "search", "ppo"])
def test_weights_must_fit_and_warn_of_other_rulings(name):
    with pytest.raises(ValueError, match=r"do not fit.*board=9x9.*board=11x11.*\n.*--algo expert"):
        make(name).act(decisions(Rules(board="11x11", max_rounds=1))[0])
    game = position(pool=1234, entry="held")
    with pytest.warns(UserWarning, match="entry=latched.*entry=held"):
        assert make(name).act(game) in game.legal_actions()


def test_weights_of_the_wrong_kind_or_width(tmp_path):
    with pytest.raises(ValueError, match="holds td weights, not ppo"):
        make("ppo", weights=SHIPPED / "td-2p.safetensors")
    save_weights(tmp_path / "w", load_weights(SHIPPED / "td-2p.safetensors")._replace(width=1024))
    with pytest.raises(ValueError, match="damaged"):
        make(tmp_path / "w").act(position(pool=1234))


def test_shipped_weights_are_small():
    for pattern, files in (("[!e]*", 9), ("expert*", 3)):
        sizes = [path.stat().st_size for path in SHIPPED.glob(f"{pattern}.safetensors")]
        assert len(sizes) == files and sum(sizes) < 15e6


@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO, DQN])
def test_an_sb3_model_is_an_agent_and_its_zip_needs_trust(algorithm, tmp_path):
    small = {"buffer_size": 10} if algorithm is DQN else {"n_steps": 64}
    model = algorithm("MlpPolicy", gymnasium.make("Otonakodomo-v0"), seed=0, **small)
    model.save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="--trust-pickle"):
        make(tmp_path / "model.zip")
    loaded = make(tmp_path / "model.zip", trust_pickle=True)
    for game in decisions()[::9]:
        assert from_sb3(model).act(game) == loaded.act(game) in game.legal_actions()
