import copy
import pickle

import numpy as np
import pytest
import torch
from onnx import TensorProto, helper, load, numpy_helper, save
from sb3_contrib import MaskablePPO
from scipy.special import erf
from stable_baselines3 import DQN

from helpers import decisions
from otonakodomo_agents import export, from_policy, from_sb3, identify, make
from otonakodomo_agents.adapters.onnx import rules_note
from otonakodomo_env import Rules, States
from otonakodomo_env.nn import PolicyNetwork
from otonakodomo_env.sb3 import SB3VecEnv
from otonakodomo_experiments import match
from otonakodomo_experiments.cli import main
from user_networks import Conv, Mlp

STATES = States.of(decisions())
WEIGHTS = np.random.default_rng(0).normal(size=(620, 125)).astype(np.float32)


def written(path, name="observation", shape=("n", 620), output="logits", weights=WEIGHTS, **saving):
    """A linear policy, as any framework might write it."""
    graph = helper.make_graph(
        [helper.make_node("MatMul", [name, "weights"], [output])],
        "linear",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    save(model, path, **saving)
    return path


@pytest.mark.parametrize("rows", ["n", 1, 64])
def test_anyones_file_plays(rows, tmp_path):
    agent, seen = (
        make(written(tmp_path / "a.onnx", shape=(rows, 620))),
        STATES.observe(encoding="flat"),
    )
    best = np.where(seen["action_mask"], seen["observation"] @ WEIGHTS, -np.inf).argmax(1)
    for player in (agent, pickle.loads(pickle.dumps(agent))):
        assert np.array_equal(player.act_many(STATES), STATES.from_flat(best))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"name": "obs"}, r"inputs \['obs'\].*'observation'"),
        ({"output": "scores"}, r"outputs \['scores'\].*'logits'"),
        ({"shape": ("n", 1, 620)}, "'observation'.*has shape"),
        ({"shape": ("n", 600), "weights": WEIGHTS[:600]}, r"'observation'.*600.*620"),
        ({"weights": WEIGHTS[:, :115]}, "logits must have shape.*125"),
    ],
)
def test_a_wrong_file_is_refused_by_name(changes, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        make(written(tmp_path / "a.onnx", **changes)).act_many(STATES)


def test_what_is_missing_is_named(tmp_path):
    with pytest.raises(ValueError, match="no output named 'values'"):
        make(written(tmp_path / "a.onnx"), simulations=8)
    (tmp_path / "a.onnx").write_text("text")
    with pytest.raises(ValueError, match="not an ONNX model"):
        make(tmp_path / "a.onnx")
    with pytest.raises(FileNotFoundError, match="no model at"):
        make("absent.onnx")


def best_ids(weights):
    seen = STATES.observe(encoding="flat")
    logits = np.where(seen["action_mask"], seen["observation"] @ weights, -np.inf)
    return STATES.from_flat(logits.argmax(1)).tolist()


@pytest.mark.parametrize(
    "saving",
    [
        {},
        {"save_as_external_data": True, "location": "model.onnx.data"},
        {"save_as_external_data": True, "location": "model.onnx_data"},
        {"save_as_external_data": True, "all_tensors_to_one_file": False},
    ],
)
def test_an_agent_is_the_weights_that_it_read_wherever_the_file_keeps_them(saving, tmp_path):
    path, agents, digests = tmp_path / "model.onnx", [], []
    for weights in (WEIGHTS, -WEIGHTS):
        agents.append(make(written(path, weights=weights, **saving)))
        digests.append(identify(path).digest)
        for file in tmp_path.iterdir():
            file.unlink()
    assert [identify(agent).digest for agent in agents] == digests and len(set(digests)) == 2
    for agent, weights in zip(agents, (WEIGHTS, -WEIGHTS), strict=True):
        for player in (agent, copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))):
            assert player.act_many(STATES).tolist() == best_ids(weights)


def test_a_match_plays_weights_beside_the_graph_and_names_them_if_they_are_missing(tmp_path):
    path = written(tmp_path / "a.onnx", save_as_external_data=True, location="b")
    assert not match([path, "random"], games=2, max_rounds=3, duplicate=False).faults
    (tmp_path / "b").unlink()
    with pytest.raises(FileNotFoundError, match=r"keeps weights in .*b, which is missing"):
        make(path)


@pytest.mark.parametrize("rows", ["n", 64])
@pytest.mark.parametrize("critic", [(620,), (620, 1)])
def test_a_scalar_critic_plays_and_only_a_search_refuses_it(critic, rows, tmp_path):
    model = load(path := written(tmp_path / "a.onnx", shape=(rows, 620)))
    model.graph.initializer.append(numpy_helper.from_array(np.ones(critic, np.float32), "critic"))
    model.graph.node.append(helper.make_node("MatMul", ["observation", "critic"], ["values"]))
    model.graph.output.append(helper.make_tensor_value_info("values", TensorProto.FLOAT, None))
    save(model, path)
    assert make(path).act_many(STATES).tolist() == best_ids(WEIGHTS)
    with pytest.raises(ValueError, match="values"):
        make(path, simulations=4).act_many(STATES)


def test_an_export_says_which_parts_of_the_game_it_lacks():
    assert rules_note(Rules(without="swap,jump")) == rules_note(Rules()) + " without=jump,swap"


@pytest.mark.parametrize("players", [2, 3])
def test_ppo_flat_goes_out_and_comes_back(players, tmp_path):
    path, states = tmp_path / "model.onnx", States.of(decisions(Rules(players)))
    assert main(["export", "ppo-flat", str(path), "--players", str(players)]) == 0
    seen = states.observe(encoding="flat").values()
    for found, wanted in zip(make(path).policy(*seen), make("ppo-flat").policy(*seen), strict=True):
        assert found == pytest.approx(wanted, abs=2e-3)
    states.apply(make(f"{path}:simulations=4").act_many(states))
    assert __file__.encode()[:8] not in path.read_bytes()
    if players == 3:
        with pytest.warns(UserWarning, match="exported for players=3"):
            make(path).act_many(STATES)
            with pytest.raises(ValueError, match="values"):
                make(path, simulations=4).act_many(STATES)


AGENTS = {
    "maskable": lambda: from_sb3(MaskablePPO("MlpPolicy", SB3VecEnv(2, encoding="flat"), seed=0)),
    "planes": lambda: from_sb3(MaskablePPO("MlpPolicy", SB3VecEnv(2), seed=0)),
    "dqn": lambda: from_sb3(DQN("MlpPolicy", SB3VecEnv(2, encoding="flat"), buffer_size=8, seed=0)),
    "mlp": lambda: from_policy(Mlp(Rules()), encoding="flat"),
    "conv": lambda: from_policy(Conv(Rules())),
}


@pytest.mark.parametrize("name", AGENTS)
def test_a_policy_of_tensor_operations_is_exported(name, tmp_path):
    torch.manual_seed(0)
    agent = AGENTS[name]()
    played = make(export(agent, tmp_path / "model.onnx")).act_many(STATES)
    assert np.mean(played == agent.act_many(STATES)) > 0.99  # but for ties, within rounding


class Peeks(Mlp):
    def forward(self, observation, action_mask):
        return super().forward(torch.from_numpy(erf(observation.numpy())), action_mask)


class Exotic(Mlp):
    def forward(self, observation, action_mask):
        return super().forward(torch.special.bessel_j0(observation), action_mask)


class Counts(Mlp):
    calls = 0

    def forward(self, observation, action_mask):
        Counts.calls += 1
        return super().forward(observation * Counts.calls, action_mask)


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ("ppo", "call the engine"),
        (from_policy(PolicyNetwork(Rules(), 8)), "call the engine"),
        ("td", "not a torch network"),
        ("ppo-flat:simulations=8", "a search"),
        ("ppo-flat:deterministic=false", "only the logits"),
        (from_policy(Peeks(Rules()), encoding="flat"), "not only tensor operations"),
        (from_policy(Exotic(Rules()), encoding="flat"), "cannot translate .*bessel_j0"),
        (from_policy(Counts(Rules()), encoding="flat"), "on new positions"),
    ],
)
def test_any_other_is_refused_and_the_old_file_kept(agent, cause, tmp_path):
    (path := tmp_path / "model.onnx").write_text("earlier")
    with pytest.raises(ValueError, match=cause):
        export(agent, path)
    assert path.read_text() == "earlier"
