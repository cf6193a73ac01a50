"""A user's Stable-Baselines3 model as an agent: it plays as it was trained, or is refused."""

import pickle
import random
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from sb3_contrib import QRDQN, TRPO, MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from helpers import BOARDS, DATA, decisions, position
from otonakodomo_agents import from_sb3, make
from otonakodomo_agents.sb3 import NetworkPolicy, SelfPlay
from otonakodomo_env import PlanesId, Rules, States
from otonakodomo_env.sb3 import PlanesExtractor, SB3VecEnv

ZIP = DATA / "v0" / "maskable.zip"
EXTRACTOR = {"features_extractor_class": PlanesExtractor}


def trained(env, policy="MlpPolicy", **policy_kwargs):
    small = {"n_steps": 16, "batch_size": 16, "n_epochs": 1}
    return MaskablePPO(policy, env, seed=0, policy_kwargs=policy_kwargs, **small).learn(16)


def reloaded(model, folder):
    model.save(folder / "model.zip")
    return make(folder / "model.zip", trust_pickle=True)


def predicted(model, game, transform=lambda planes: planes):
    planes, mask = game.observe().values()
    return model.predict(transform(planes), action_masks=mask, deterministic=True)[0]


def changed(function):
    single = gymnasium.make("Otonakodomo-v0")
    return wrappers.TransformObservation(single, function, single.observation_space)


@pytest.fixture(scope="module")
def games():
    return decisions()[::5]


CHANGED = {
    "VecNormalize": lambda: VecNormalize(SB3VecEnv(2)),
    "VecFrameStack": lambda: VecFrameStack(SB3VecEnv(2), 2, "first"),
    "flattened": lambda: wrappers.FlattenObservation(gymnasium.make("Otonakodomo-v0")),
    "normalised": lambda: wrappers.NormalizeObservation(gymnasium.make("Otonakodomo-v0")),
    "halved": lambda: changed(lambda planes: planes // 2),
    "clipped": lambda: changed(lambda planes: planes.clip(0, 1)),
}


@pytest.mark.parametrize("name", CHANGED)
def test_changed_observations_are_noticed(name, tmp_path):
    with pytest.raises(ValueError, match="must reach the network as they are"):
        trained(CHANGED[name](), **EXTRACTOR)
    model = trained(CHANGED[name]())
    for agent in (lambda: from_sb3(model), lambda: reloaded(model, tmp_path)):
        with pytest.raises(ValueError, match="transform="):
            agent()


def test_mirrored_or_partly_hidden_planes_are_noticed(tmp_path, games):
    for function in (
        lambda p: p[:, ::-1].copy(),
        lambda p: p * (np.arange(24) != 4)[:, None, None],
    ):
        model = trained(changed(function))
        with pytest.raises(ValueError, match="TransformObservation"):
            from_sb3(model)
        with pytest.raises(ValueError, match="transform="):
            reloaded(model, tmp_path).act(games[0])


def test_wrappers_that_leave_the_values_alone_are_accepted(tmp_path, games):
    floats = wrappers.DtypeObservation(gymnasium.make("Otonakodomo-v0"), np.float32)
    for env in (VecNormalize(SB3VecEnv(2), norm_obs=False), floats):
        model = trained(env, **EXTRACTOR)
        for agent in (from_sb3(model), reloaded(model, tmp_path)):
            assert all(agent.act(game) == predicted(model, game) for game in games[:20])


def test_every_real_observation_is_taken_for_one():
    model = trained(SB3VecEnv(1))
    for rules in (Rules(), Rules(3, "held"), Rules(4)):
        model._last_obs = np.stack([game.observe()["observation"] for game in decisions(rules)])
        assert from_sb3(model).act(decisions(rules)[0]) in decisions(rules)[0].legal_actions()


def test_a_transform_repeats_the_change(games):
    model = trained(env := CHANGED["VecNormalize"]())
    agent = from_sb3(model, transform=env.normalize_obs)
    assert all(agent.act(game) == predicted(model, game, env.normalize_obs) for game in games)
    with pytest.raises(ValueError, match="transform must return"):
        from_sb3(model, transform=np.ravel).act(games[0])


class Scaled(MaskableActorCriticPolicy):
    def __init__(self, *arguments, scale, **options):
        super().__init__(*arguments, **options)
        self.scale = scale

    def _get_action_dist_from_latent(self, latent):
        return super()._get_action_dist_from_latent(self.scale * latent)


class Last(MaskableActorCriticPolicy):
    def _predict(self, observation, deterministic=False, action_masks=None):
        return torch.as_tensor(np.atleast_2d(action_masks).cumsum(1).argmax(1))


@pytest.mark.parametrize(("policy", "options"), [(Scaled, {"scale": -1}), (Last, {})])
def test_a_policy_subclass_plays_as_it_predicts(policy, options, tmp_path, games):
    model = trained(SB3VecEnv(1), policy, **options)
    agent = reloaded(model, tmp_path)
    assert all(agent.act(game) == predicted(model, game) for game in games)


@pytest.mark.filterwarnings("ignore:An illegal action")
@pytest.mark.parametrize("algorithm", [A2C, TRPO, DQN, QRDQN])
def test_other_algorithms(algorithm, tmp_path, games):
    small = {"buffer_size": 10} if "DQN" in algorithm.__name__ else {"n_steps": 128}
    model = algorithm("MlpPolicy", SB3VecEnv(1, illegal="random"), seed=0, **small).learn(8)
    agent = reloaded(model, tmp_path)
    for game in games:
        wanted = model.predict(game.observe()["observation"], deterministic=True)[0]
        chosen, legal = agent.act(game), game.legal_actions()
        assert chosen == from_sb3(model).act(game) in legal
        assert chosen == wanted or wanted not in legal


def test_a_recurrent_model_is_refused_at_once(tmp_path):
    model = RecurrentPPO("MlpLstmPolicy", SB3VecEnv(1), policy_kwargs={"lstm_hidden_size": 2})
    for agent in (lambda: from_sb3(model), lambda: reloaded(model, tmp_path)):
        with pytest.raises(ValueError, match=r"recurrent.*use MaskablePPO"):
            agent()


def test_another_board_is_refused_and_other_rulings_get_a_warning(tmp_path):
    agent = reloaded(trained(SB3VecEnv(1, board=BOARDS["7x7"])), tmp_path)
    other_sides = BOARDS["7x7"].replace("..X#", ".X.#")
    for board in ("9x9", other_sides):
        with pytest.raises(ValueError, match="does not fit"):
            agent.act(decisions(Rules(board=board, max_rounds=1))[0])
    with pytest.warns(UserWarning, match="players=2 entry=latched, but plays players=3"):
        agent.act(decisions(Rules(3, board=BOARDS["7x7"], max_rounds=1))[0])


def test_a_diverged_model_is_named():
    model = trained(SB3VecEnv(1))
    model.policy.action_net.bias.data[:] = np.nan
    with pytest.raises(ValueError, match=r"not a number|logits"):
        from_sb3(model).act(position(pool=1234))


@pytest.mark.parametrize("tail", ["trust=false", "trust=True", "trust_pickle=True", "path=x"])
def test_no_spec_gives_consent(tail, monkeypatch):
    monkeypatch.setattr(zipfile, "ZipFile", None)
    with pytest.raises(ValueError, match="--trust-pickle"):
        make(f"{ZIP}:{tail}")
    with pytest.raises(ValueError, match="True or False"):
        make(ZIP, trust_pickle="false")


def test_sampling_follows_the_seed():
    def choices(tail, seed):
        agent, game = make(f"{ZIP}:{tail}", seed, trust_pickle=True), position(pool=1234)
        return [agent.act(game) for _ in range(20)]

    assert choices("deterministic=false", 0) == choices("deterministic=False", 0)
    assert choices("deterministic=false", 0) != choices("deterministic=false", 1)
    assert len(set(choices("deterministic=true", 0))) == 1
    with pytest.raises(ValueError, match="True or False"):
        choices("deterministic=flase", 0)


def test_a_damaged_zip_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("data", "{}")
    (tmp_path / "cut.zip").write_bytes(ZIP.read_bytes()[:-50])
    for name in ("other.zip", "cut.zip"):
        with pytest.raises(ValueError, match="damaged"):
            make(tmp_path / name, trust_pickle=True)


def test_loading_and_playing_leave_the_process_as_it_was():
    def process():
        generators = random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()
        settings = torch.get_num_threads(), torch.backends.cudnn.deterministic
        return pickle.dumps((generators, settings, torch.is_grad_enabled()))

    before = process()
    make(ZIP, trust_pickle=True, deterministic=False).act(position(pool=1234))
    assert process() == before


def test_threads_may_share_an_agent(games):
    agent, interval = from_sb3(trained(SB3VecEnv(1))), sys.getswitchinterval()
    expected = [agent.act(game) for game in games]
    assert np.mean(agent.act_many(States.of(games)) == expected) > 0.95  # sums round differently
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(agent.act, games * 10)) == expected * 10
    finally:
        sys.setswitchinterval(interval)


FORKING = """
import os, signal, torch
from sb3_contrib import MaskablePPO
from otonakodomo_agents import from_sb3
from otonakodomo_env import BatchEnv
from otonakodomo_env.sb3 import SB3VecEnv

torch.set_num_threads(2)
agent, batch = from_sb3(MaskablePPO("MlpPolicy", SB3VecEnv(1), n_steps=64)), BatchEnv(200, seed=0)
batch.reset()
expected = agent.act_batch(batch)
if not os.fork():
    signal.alarm(20)
    right = (agent.act_batch(batch) == expected).mean() > 0.98 and torch.get_num_threads() == 2
    os._exit(0 if right else 1)
assert os.wait()[1] == 0
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forking is only safe on Linux")
@pytest.mark.slow
def test_a_forked_child_plays_after_its_parent_has_used_threads():
    subprocess.run([sys.executable, "-c", FORKING], check=True, timeout=300)


def test_a_compiled_policy_plays_and_spars(tmp_path, games):
    model, states = trained(SB3VecEnv(2)), States.of(games)
    wanted = from_sb3(model).act_many(states)
    model.policy = torch.compile(model.policy, backend="eager")
    for agent in (from_sb3(model), reloaded(model, tmp_path)):
        assert np.array_equal(agent.act_many(states), wanted)
        assert isinstance(agent.act(games[0]), PlanesId)
    model.learn(32, callback=(self_play := SelfPlay(every=16)))
    assert len(self_play.pool) > 1


def test_a_model_that_learned_many_boards_plays_any_of_their_size():
    model, states = trained(SB3VecEnv(1)), States.of(decisions(Rules(board="random:1000"))[:9])
    planes = [decisions(Rules(board=f"random:{n}"))[0].observe()["observation"] for n in (0, 1)]
    model._last_obs = np.stack(planes[:1])
    with pytest.raises(ValueError, match="trained on another board"):
        from_sb3(model).act_many(states)
    model._last_obs = np.stack(planes)
    assert states.action_mask()[np.arange(9), from_sb3(model).act_many(states)].all()


def test_a_network_policy_says_that_it_learned_with_other_parts():
    agent = from_sb3(trained(SB3VecEnv(1), NetworkPolicy))
    with pytest.warns(UserWarning, match="but plays .*without=jump"):
        agent.act(decisions(Rules(without="jump"))[0])
