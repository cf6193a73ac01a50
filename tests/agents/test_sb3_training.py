"""The policy for MaskablePPO, and self-play."""

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from helpers import decisions
from otonakodomo_agents import from_sb3, make, play_games
from otonakodomo_agents.sb3 import NetworkPolicy, SelfPlay
from otonakodomo_env import Plane, Progress, Rules, States
from otonakodomo_env.sb3 import SB3VecEnv

SMALL = {"n_steps": 8, "batch_size": 16, "n_epochs": 1, "seed": 0}


class Counting(torch.nn.Module):
    """A user's network, whose value for the observer is the number of legal ids."""

    def __init__(self, rules):
        super().__init__()
        self.logits, self.players = (
            torch.nn.Parameter(torch.randn(rules.num_actions)),
            rules.players,
        )

    def forward(self, observation, action_mask):
        assert observation.dtype == action_mask.dtype == torch.int8
        assert (observation[:, Plane.PLAYERS] == self.players).all()
        values = action_mask.sum(1, keepdim=True) * torch.eye(self.players)[0]
        return self.logits.expand(len(observation), -1), values


def model_of(env, network=None, **options):
    own = {"rules": env.get_attr("rules")[0], "network": network}
    return MaskablePPO(NetworkPolicy, env, policy_kwargs=own, **SMALL | options)


@pytest.mark.parametrize("network", [None, Counting])
@pytest.mark.parametrize("rules", [Rules(max_rounds=1), Rules(3, board="11x11")])
def test_a_network_trains_and_its_zip_plays_as_it_predicts(network, rules, tmp_path):
    model = model_of(SB3VecEnv(2, rules, illegal="raise"), network).learn(64)
    model.save(tmp_path / "model.zip")
    states = States.of(decisions(rules)[::4])
    planes, masks = states.observe().values()
    chosen = make(tmp_path / "model.zip", trust_pickle=True).act_many(states)
    again = MaskablePPO.load(tmp_path / "model.zip")
    assert np.array_equal(chosen, model.predict(planes, action_masks=masks, deterministic=True)[0])
    assert np.array_equal(chosen, again.predict(planes, deterministic=True)[0])


def test_the_policy_agrees_with_sb3s_own_distribution():
    policy = model_of(SB3VecEnv(2), Counting).policy
    planes, masks = map(torch.as_tensor, States.of(decisions()[::4]).observe().values())
    actions, values, log_probs = policy(planes, action_masks=masks.numpy())
    stock = policy.get_distribution(planes, masks)
    _, again, entropy = policy.evaluate_actions(planes, actions, masks.float())
    assert torch.allclose(log_probs, stock.log_prob(actions), atol=1e-5) and again.equal(log_probs)
    assert torch.allclose(entropy, stock.entropy(), atol=1e-5)
    assert values.equal(policy.predict_values(planes)) and values[:, 0].equal(masks.sum(1).float())
    drawn = policy(planes[:1].expand(4000, -1, -1, -1), action_masks=masks[:1].expand(4000, -1))[0]
    shares = torch.bincount(drawn, minlength=115) / 4000
    assert torch.allclose(shares, stock.distribution.probs[0], atol=0.04)


def test_what_the_policy_cannot_read_is_refused():
    for env in (SB3VecEnv(2, players=3), SB3VecEnv(2, board="11x11"), VecNormalize(SB3VecEnv(2))):
        with pytest.raises(ValueError, match=r"env\.rules.*norm_obs=False"):
            MaskablePPO(NetworkPolicy, env, **SMALL).learn(16)
    with pytest.raises(ValueError, match="not net_arch"):
        MaskablePPO(NetworkPolicy, SB3VecEnv(2), policy_kwargs={"net_arch": [8]}, **SMALL)
    with pytest.raises(ValueError, match="values must have shape"):
        model_of(SB3VecEnv(2), lambda rules: TooFewValues(rules)).learn(16)
    (model := model_of(SB3VecEnv(2), Counting)).policy.network.logits.data[:] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.learn(16)


class TooFewValues(Counting):
    def forward(self, *seen):
        logits, values = super().forward(*seen)
        return logits, values[:, 0]


def test_the_policy_learns():
    def covered():
        agents, rules = [from_sb3(model, False, seed=0), make("random", 0)], Rules(max_rounds=8)
        return Progress.of(play_games(agents, [[0, 1]] * 64, rules, 1).final).distance_covered[:, 0]

    env = SB3VecEnv(128, opponent="random", shaping=4, gamma=1)
    model = model_of(env, gamma=1, gae_lambda=0.5, batch_size=256, learning_rate=0.01)
    before = covered().mean()
    model.learn(24_000)
    assert covered().mean() > before + 0.1


@pytest.mark.parametrize("native", [True, False])
def test_self_play_faces_frozen_snapshots(native):
    env = SB3VecEnv(2) if native else make_vec_env("Otonakodomo-v0", 2)
    model, callback = model_of(env, Counting, learning_rate=1.0), SelfPlay(16, pool_size=3)
    states = States.of(decisions()[::4])
    first = from_sb3(model).act_many(states)
    model.learn(16, callback=callback)
    oldest = callback.pool[0]
    model.learn(160, callback=callback)
    opponents = env.env_method("get_wrapper_attr", "opponent")
    assert len(callback.pool) == 3 and all(isinstance(o, type(oldest)) for o in opponents)
    assert not np.array_equal(from_sb3(model).act_many(states), first)
    oldest._agent._deterministic = True
    assert np.array_equal(oldest.act_many(states), first)


def test_self_play_draws_on_the_pool_and_follows_the_seed():
    def opponents(latest):
        env, seen = SB3VecEnv(2, opponent="random"), []
        model, callback = MaskablePPO("MlpPolicy", env, **SMALL), SelfPlay(1, latest, 100)
        for _ in range(3):
            model.learn(16, callback=callback)
            seen.append(callback.pool.index(env.opponent))
        return seen

    assert opponents(1) == [8, 17, 26]
    assert opponents(0) == opponents(0) and all(np.less(opponents(0), [8, 17, 26]))


def test_self_play_refuses_what_it_would_get_wrong():
    for env, cause in (
        (VecNormalize(SB3VecEnv(2)), "VecNorm"),
        (gymnasium.make("CartPole-v1"), "SB3"),
    ):
        with pytest.raises(ValueError, match=cause):
            MaskablePPO("MlpPolicy", env, **SMALL).learn(16, callback=SelfPlay())
