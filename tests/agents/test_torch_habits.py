"""Users' networks that are compiled, normalised, or in another layout or precision."""

import pickle

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import SubprocVecEnv
from torch import nn
from torch.nn.utils import parametrizations

from helpers import decisions
from otonakodomo_agents import Settings, from_policy, make, resume, train
from otonakodomo_agents.ppo import tensors
from otonakodomo_agents.sb3 import NetworkPolicy, SelfPlay
from otonakodomo_env import BatchEnv, Rules, States
from otonakodomo_env.nn import PolicyNetwork
from otonakodomo_env.sb3 import SB3VecEnv
from user_networks import Mlp

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
TINY = {"steps": 1024, "num_envs": 16, "rollout": 16, "intervals": 2, "eval_games": 2}


def with_first_layer(change):
    def network(rules):
        module = Mlp(rules)
        module.layers[0] = change(module.layers[0])
        return module

    return network


COMPILED = {
    "compiled": lambda rules: torch.compile(Mlp(rules), backend="eager"),
    "partly compiled": with_first_layer(lambda layer: torch.compile(layer, backend="eager")),
}
HABITS = COMPILED | {
    "double": lambda rules: Mlp(rules).double(),
    "bfloat16": lambda rules: Mlp(rules).bfloat16(),
    "weight norm": with_first_layer(nn.utils.weight_norm),
    "spectral norm": with_first_layer(nn.utils.spectral_norm),
    "parametrized": with_first_layer(parametrizations.spectral_norm),
    "batch norm": with_first_layer(lambda layer: nn.Sequential(layer, nn.BatchNorm1d(16))),
}


@pytest.mark.parametrize("habit", HABITS)
def test_it_trains_resumes_and_plays(habit, tmp_path):
    network, states = HABITS[habit], States.of(decisions()[:40])
    settings = Settings(encoding="flat", max_rounds=3, **TINY)
    train(settings, tmp_path, network=network(Rules()), callback=lambda _: False, progress=False)
    first = make(tmp_path, network=network).policy(*states.observe(encoding="flat").values())[0]
    resume(tmp_path, network=Mlp if habit in COMPILED else network, progress=False)
    agent = make(tmp_path, network=network)
    assert not np.allclose(agent.policy(*states.observe(encoding="flat").values())[0], first)
    states.apply(from_policy(network(Rules()), encoding="flat").act_many(states))


def test_adam_goes_on_as_it_would_have_in_any_memory_layout():
    def learner():
        torch.manual_seed(0)
        network = nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last)
        return network, torch.optim.Adam(network.parameters(), 0.1, fused=True)

    def learn(network, optimizer):
        optimizer.zero_grad()
        network(torch.arange(75.0).view(1, 3, 5, 5).sin()).square().sum().backward()
        optimizer.step()

    (network, optimizer), (resumed, new) = learner(), learner()
    learn(network, optimizer)
    saved = tensors.pack("adam", tensors.state_of(optimizer))
    on_disk = {name: np.array(array, order="C") for name, array in saved.items()}
    resumed.load_state_dict(network.state_dict())
    tensors.load_state(new, tensors.unpack("adam", on_disk))
    learn(network, optimizer), learn(resumed, new)
    assert torch.equal(network.weight, resumed.weight)


def test_what_calls_the_engine_compiles_around_it_and_refuses_to_be_traced():
    network, batch = PolicyNetwork(Rules(), 16), BatchEnv(4, seed=0)
    compiled, step = torch.compile(network, backend="eager"), batch.reset()
    for _ in range(2):
        step = batch.step(batch.random_actions())
        inputs = torch.from_numpy(step.observation), torch.from_numpy(step.action_mask)
        assert all(map(torch.allclose, compiled(*inputs), network(*inputs)))
    jit_trace = getattr(torch.jit, "trace", None)  # torch 2.16 no longer has it
    for trace in filter(None, (jit_trace, torch.export.export)):
        with pytest.raises(ValueError, match=r'call the engine.*encoding="flat"'):
            trace(network, inputs)


def test_self_play_sends_a_lambdas_network_to_subprocesses():
    def make_env():
        return gymnasium.make("otonakodomo_env:Otonakodomo-v0", max_rounds=2)

    games = SubprocVecEnv([make_env], "fork")
    options = {"network": lambda rules: PolicyNetwork(rules, 16)}
    model = MaskablePPO(NetworkPolicy, games, n_steps=64, n_epochs=1, policy_kwargs=options)
    model.learn(64, callback := SelfPlay(every=32))
    games.close()
    game = decisions()[20]
    assert pickle.loads(pickle.dumps(callback.pool[-1])).act(game) in game.legal_actions()


def test_self_play_copies_a_normalised_policy():
    model = MaskablePPO("MlpPolicy", SB3VecEnv(2, encoding="flat"), n_steps=32, n_epochs=1)
    nn.utils.weight_norm(model.policy.action_net)
    model.learn(128, callback := SelfPlay(every=64))
    assert len(callback.pool) == 3
