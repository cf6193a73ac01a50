import random

import gymnasium
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO

from helpers import damaged, decisions, position
from otonakodomo_agents import from_sb3, make, split_spec
from otonakodomo_agents.training.weights import SHIPPED, load_weights, save_weights
from otonakodomo_env import Rules


@pytest.mark.parametrize(
    ("spec", "index"),
    [("First", 0), ("First:skip=2", 2), ("instance", 0), ("factory", 1), ("function", -1)],
)
def test_module_and_attribute(spec, index):
    game = position(pool=1234)
    assert make(f"user_agents:{spec}", seed=1).act(game) == game.legal_actions()[index]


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
    for copy in copies:
        (tmp_path / "w.safetensors").write_bytes(copy)
        with pytest.raises(ValueError, match="damaged"):
            make(tmp_path / "w.safetensors")


@pytest.mark.parametrize("name", ["td", "search", "ppo", "distilled"])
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
    for pattern, files in (("[!e]*", 12), ("expert*", 3)):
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
