"""The Gymnasium view: alone, as a vector, and as an SB3 VecEnv."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import otonakodomo_agents
from otonakodomo_env import IllegalActionError, Rules
from otonakodomo_env.sb3 import PlanesExtractor, SB3VecEnv

ID = "otonakodomo_env:Otonakodomo-v0"


class First:
    def act(self, game):
        return game.legal_actions()[0]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_libraries_checkers(players):
    check_env(gymnasium.make(ID, players=players).unwrapped, skip_render_check=players > 2)
    sb3_check_env(gymnasium.make(ID, players=players))


@pytest.mark.parametrize("seat", [0, 2])
def test_the_learner_is_paid_its_own_reward(seat):
    for opponent, mine, paid in ((First(), "greedy", 1), ("greedy", "random", -0.5)):
        env = gymnasium.make(ID, players=3, opponent=opponent, seat=seat)
        agent, done = otonakodomo_agents.make(mine, 0), False
        env.reset(seed=0)
        while not done:
            assert env.unwrapped.game.player == seat
            _, reward, done, _, info = env.step(agent.act(env.unwrapped.game))
            assert np.array_equal(info["action_mask"], env.get_wrapper_attr("action_masks")())
        assert (reward, info["is_success"]) == (paid, paid == 1)


def test_a_random_seat_varies():
    env = gymnasium.make(ID, players=4)
    assert {env.reset(seed=seed)[1]["seat"] for seed in range(30)} == {0, 1, 2, 3}


def test_an_opponents_illegal_action_raises():
    class Wrong:
        def act(self, game):
            return 114

    for make in (gymnasium.make, gymnasium.make_vec):
        with pytest.raises(IllegalActionError, match="opponent"):
            make(ID, opponent=Wrong(), seat=1).reset(seed=0)
    with pytest.raises(ValueError, match="Did you mean 'greedy'"):
        gymnasium.make(ID, opponent="gredy")


@pytest.mark.parametrize("max_rounds", [3, 100])
def test_the_vector_plays_as_single_environments_do(max_rounds):
    options = {"opponent": First(), "seat": 1, "shaping": 1, "gamma": 0.9, "max_rounds": max_rounds}
    vector, greedy = gymnasium.make_vec(ID, 2, **options), otonakodomo_agents.make("greedy", 0)
    single, ended = gymnasium.make(ID, **options), False
    assert np.array_equal(vector.reset(seed=4)[0][0], single.reset(seed=4)[0])
    while not ended:
        actions = greedy.act_batch(vector.unwrapped.batch)
        planes, rewards, terminated, truncated, info = vector.step(actions)
        seen, reward, *flags, _ = single.step(actions[0])
        assert (rewards[0], [terminated[0], truncated[0]]) == (
            pytest.approx(reward, abs=1e-6),
            flags,
        )
        ended = any(flags)
        assert np.array_equal(info["final_obs"][0] if ended else planes[0], seen)
    assert flags == [max_rounds == 100, max_rounds == 3]


def test_the_vec_env_gives_what_sb3_needs_at_the_round_limit():
    env, dones = SB3VecEnv(3, max_rounds=1, seat=0, opponent="random"), [False]
    env.seed(0)
    planes = env.reset()
    assert env.has_attr("action_masks") and not env.has_attr("missing")
    while not dones[0]:
        kept, before = planes.copy(), planes
        planes, _, dones, infos = env.step(np.stack(env.env_method("action_masks")).argmax(1))
        assert np.array_equal(before, kept)
    assert infos[0]["TimeLimit.truncated"] and infos[0]["episode"]["l"] >= 12
    assert not np.array_equal(infos[0]["terminal_observation"], planes[0])


def test_the_extractor_notices_every_plane_that_varies():
    env = SB3VecEnv(1)
    planes, extractor = torch.as_tensor(env.reset()).float(), PlanesExtractor(env.observation_space)
    for plane in range(2, planes.shape[1]):
        changed = planes.clone()
        changed[0, plane, 0, 0] = planes[0, plane, 0, 0] == 0
        assert not torch.equal(extractor(changed), extractor(planes))


@pytest.mark.slow
def test_a_stock_learner_learns_the_short_game_from_the_result_alone():
    """Even an untrained flat policy beats `random` here, since a die that can win must."""

    def wins_against(rival):
        agents = [otonakodomo_agents.from_sb3(model), otonakodomo_agents.make(rival, 0)]
        seats = np.arange(400) % 2
        seating = np.where(seats[:, None] == [0, 1], 0, 1)
        final = otonakodomo_agents.play_games(agents, seating, rules, 1).final
        return np.mean(final.winner == seats)

    rules = Rules(without=("entry", "cube"))
    env = SB3VecEnv(64, rules, encoding="flat", opponent="random")
    model = MaskablePPO("MlpPolicy", env, n_steps=32, batch_size=256, seed=0)
    assert wins_against("greedy") < 0.2
    model.learn(30_000)
    assert wins_against("greedy") > 0.4 and wins_against("random") > 0.95
