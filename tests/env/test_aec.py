import copy
import pickle

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, render_test, seed_test

import otonakodomo_agents
from helpers import position
from otonakodomo_env import BatchEnv, IllegalActionError, MalformedActionError, States, env, raw_env


def play(aec, steps=10**6):
    """Greedy plays on. Returns what each agent was told at each of its turns."""
    greedy, told = otonakodomo_agents.make("greedy", 0), []
    for agent in aec.agent_iter(steps):
        seen, reward, terminated, truncated, _ = aec.last()
        told.append((agent, seen["observation"].tobytes(), reward, terminated, truncated))
        aec.step(None if terminated or truncated else greedy.act(aec.game))
    return told


@pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")
@pytest.mark.parametrize("players", [2, 3, 4])
def test_pettingzoos_own_tests(players):
    api_test(env(players=players, max_rounds=5), num_cycles=200)
    api_test(raw_env(players=players, max_rounds=5, shaping=1, gamma=0.9), num_cycles=200)
    seed_test(lambda: env(players=players), num_cycles=100)


def test_pettingzoos_render_test_and_registry():
    render_test(env)
    if hasattr(pettingzoo, "make"):
        assert pettingzoo.make("aec", "Otonakodomo-v0", players=3).unwrapped.rules.players == 3


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_winner_gets_one_and_the_others_share_the_loss(players):
    (aec := env(players=players)).reset(seed=1)
    paid = {agent: reward for agent, _, reward, terminated, _ in play(aec) if terminated}
    assert paid.pop(f"player_{aec.game.winner}") == 1
    assert list(paid.values()) == [-1 / (players - 1)] * (players - 1)


def test_the_round_limit_truncates():
    (aec := env(max_rounds=2)).reset(seed=1)
    assert [told[2:] for told in play(aec)[-2:]] == [(0, False, True)] * 2


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda aec: pickle.loads(pickle.dumps(aec))])
def test_a_copy_taken_mid_turn_plays_on_identically(clone):
    (aec := env(players=3, shaping=1, gamma=0.99)).reset(seed=2)
    while aec.game.phase != "land":
        play(aec, 1)
    assert play(clone(aec)) == play(aec)


def test_dice_do_not_depend_on_the_play_and_are_those_of_the_batch():
    def rolls(choice):
        (aec := env(max_rounds=5)).reset(seed=7, options={"game_number": 2})
        seen = {}
        while not aec.game.is_over:
            seen.setdefault((aec.game.rounds, len(aec.game.dice) // 5), aec.game.pool)
            aec.step(aec.game.legal_actions()[choice])
        return seen

    (batch := BatchEnv(3, seed=7)).reset()
    assert rolls(0) == rolls(-1) and rolls(0)[0, 0] == batch.game(2).pool


def test_starting_from_a_position():
    start, aec = position(pool=12, player=1), env(render_mode="ansi")
    aec.reset(seed=0, options={"position": start.to_text(), "options": 1})
    assert aec.agent_selection == "player_1" and "player 1 to play" in aec.render()
    assert np.array_equal(aec.state(), start.observe(0)["observation"])
    with pytest.raises(ValueError, match="players=3"):
        aec.reset(options={"position": position(players=3, pool=123)})
    assert aec.game == start


@pytest.mark.parametrize("gamma", [1.0, 0.9])
def test_discounted_shaping_adds_up_to_minus_the_first_potential(gamma):
    def returns(**shaping):
        (aec := env(**shaping)).reset(seed=3)
        paid = [reward for agent, _, reward, *_ in play(aec) if agent == "player_0"]
        return sum(gamma**t * reward for t, reward in enumerate(paid[1:])), np.count_nonzero(paid)

    shaped, payments = returns(shaping=2, gamma=gamma)
    assert shaped == pytest.approx(returns()[0], abs=1e-5) and payments > 10  # the start is level
    with pytest.raises(ValueError, match="gamma"):
        env(shaping=1)


@pytest.mark.filterwarnings("ignore:An illegal action")
@pytest.mark.parametrize("ending", ["centre", "nearest", "forfeit"])
def test_progress_pays_every_winner_for_its_whole_distance(ending):
    limit = {"max_rounds": 2, "limit": "nearest"} if ending == "nearest" else {}
    (aec := env(reward="progress", illegal="forfeit", **limit)).reset(seed=1)
    whole, told = States.start(1).distances()[0, 0], []
    if ending == "forfeit":
        told += play(aec, 30)
        told.append((aec.agent_selection, None, aec.last()[1]))
        aec.step(31)
    told += play(aec)
    winner = f"player_{aec.game.winner}"
    assert aec.game.outcome.reason == ending
    assert sum(reward for agent, _, reward, *_ in told if agent == winner) == pytest.approx(
        1 + 0.1 * whole, abs=1e-4
    )


def test_illegal_actions_in_each_mode():
    (aec := env(players=3)).reset(seed=0)
    before = aec.game.copy()
    with pytest.raises(IllegalActionError):
        aec.step(114)
    with pytest.raises(MalformedActionError):
        aec.step(None)
    assert aec.game == before

    (aec := env(players=3, illegal="forfeit")).reset(seed=0)
    with pytest.warns(UserWarning, match="mask"):
        aec.step(114)
    assert list(aec.rewards.values()) == [-1, 0.5, 0.5] and all(aec.terminations.values())

    (aec := env(illegal="random")).reset(seed=0)
    with pytest.warns(UserWarning, match="mask") as warned:
        aec.step(114), aec.step(114)
    assert len(warned) == 1 and len(aec.game.dice) == 2


def test_use_before_reset_is_explained():
    for use in (lambda aec: aec.step(0), lambda aec: aec.last(), lambda aec: aec.agents):
        with pytest.raises((RuntimeError, AttributeError), match="reset"):
            use(env())
