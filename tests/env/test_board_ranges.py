"""`board="random:train"` draws a board for each game, in every environment."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from pettingzoo.test import api_test

from otonakodomo_agents import make
from otonakodomo_env import Game, IllegalActionError, Progress, Rules, States, boards, env
from otonakodomo_env.sb3 import SB3VecEnv

ID = "otonakodomo_env:OtonakodomoDense-v0"
RANGE = "random:3-8"
BOARDS = {Rules(board=board).board for board in boards(RANGE)}
ONE_GAME = {"aec": env, "single": lambda **options: gymnasium.make(ID, **options).unwrapped}


@pytest.mark.parametrize("view", ONE_GAME)
def test_each_game_has_a_board_from_the_seed(view):
    def drawn(seed):
        made.reset(seed=seed)
        seen = []
        for _ in range(50):
            assert made.rules == made.game.rules and made.rules.players == 3
            seen.append(made.rules.board)
            made.reset()
        return seen

    made = ONE_GAME[view](board=RANGE, players=3)
    first = drawn(0)
    assert first == drawn(0) != drawn(1) and set(first) == BOARDS and made.board == RANGE
    made.reset(seed=0, options={"game_number": 7})
    assert made.rules.board == first[7]


@pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")
def test_pettingzoos_own_test_passes():
    api_test(env(board="random:test", max_rounds=2), num_cycles=50)


@pytest.mark.parametrize("view", ONE_GAME)
def test_a_position_may_be_on_any_board_of_the_size(view):
    made = ONE_GAME[view](board=RANGE)
    made.reset(options={"position": Game(Rules(board="random:5"))})
    assert made.rules == Rules(board="random:5")
    for rules in (Rules(board="11x11"), Rules(board="random:5", players=3)):
        with pytest.raises(ValueError, match="the position has"):
            made.reset(options={"position": Game(rules)})


@pytest.mark.parametrize(
    "maker", [env, ONE_GAME["single"], lambda **options: SB3VecEnv(2, **options)]
)
def test_what_cannot_go_with_a_range_is_refused(maker):
    with pytest.raises(ValueError, match="either starts or a range"):
        maker(board=RANGE, starts=States.start(1, board="random:3"))
    with pytest.raises(ValueError, match="either rules or board"):
        maker(rules=Rules(), board=RANGE)
    with pytest.raises(ValueError, match="reversed"):
        maker(board="random:8-3")
    assert maker(board="random:3-3").rules == Rules(board="random:3")


def games_of(vector):
    return [vector.game(index) for index in range(vector.num_envs)]


@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
def test_a_vector_tells_of_each_game_on_its_own_board(mode):
    options = {"max_rounds": 2, "limit": "nearest", "progress": True, "illegal": "raise"}
    vector = gymnasium.make_vec(ID, 5, board=RANGE, autoreset_mode=mode, **options)
    observations, info = vector.reset(seed=0)
    agent, waiting = make("random", 0), np.zeros(5, bool)
    played = [[game.rules.board] for game in games_of(vector)]
    assert len({first for (first,) in played}) > 1
    returns = np.zeros(5)
    before = games_of(vector)
    starts = [distance(game, seat) for game, seat in zip(before, info["seat"], strict=True)]
    while min(map(len, played)) < 12:
        for slot in np.flatnonzero(~waiting):
            game, seat = before[slot], info["seat"][slot]
            seen = game.observe(encoding="flat")
            assert game.player == seat and game.rules.board == played[slot][-1]
            assert np.array_equal(observations[slot], seen["observation"])
            assert np.array_equal(info["action_mask"][slot], seen["action_mask"])
            assert info["distance_covered"][slot] == Progress.of(game).distance_covered[seat]
            assert returns[slot] == pytest.approx(
                0.1 * (starts[slot] - distance(game, seat)), abs=1e-4
            )
        observations, rewards, terminated, truncated, info = vector.step(
            list(map(agent.act, before))
        )
        returns += rewards
        before = games_of(vector)
        for slot in np.flatnonzero(terminated | truncated):
            assert before[slot].phase == "setup"
            played[slot].append(before[slot].rules.board)
            returns[slot], starts[slot] = 0, distance(before[slot], vector.seats[slot])
        waiting = (terminated | truncated) & (mode == "NextStep")
    assert {board for slot in played for board in slot} == BOARDS
    assert all(len(set(slot)) >= 3 for slot in played)


def distance(game, seat):
    return States.of([game]).distances()[0, seat]


def test_a_vector_follows_from_its_seed_and_a_copy_plays_on():
    def played(vector, steps):
        for _ in range(steps):
            vector.step(vector.action_masks().argmax(1))
        return games_of(vector)

    vector = gymnasium.make_vec(ID, 4, board="random:train", max_rounds=1)
    vector.reset(seed=5)
    first = played(vector, 40)
    copies = copy.deepcopy(vector), pickle.loads(pickle.dumps(vector))
    assert played(copies[0], 40) == played(copies[1], 40) == played(vector, 40)
    vector.reset(seed=5)
    assert played(vector, 40) == first
    vector.reset(seed=6)
    assert {game.rules for game in played(vector, 40)} != {game.rules for game in first}


def test_a_refused_id_moves_no_game_on_any_board():
    vector = gymnasium.make_vec(ID, 4, board="random:train", illegal="raise")
    vector.reset(seed=0)
    before, actions = games_of(vector), vector.action_masks().argmax(1)
    actions[3] = 30
    with pytest.raises(IllegalActionError, match="game 3"):
        vector.step(actions)
    assert games_of(vector) == before
    with pytest.raises(AttributeError, match=r"game\(index\)"):
        vector.batch  # noqa: B018


def test_the_vec_env_answers_with_each_games_rules():
    view = SB3VecEnv(4, board="random:train", encoding="flat")
    view.seed(0)
    view.reset()
    rules = view.get_attr("rules")
    assert rules == [game.rules for game in view.get_attr("game")] and len(set(rules)) > 1
    assert view.get_attr("board", 0) == ["random:0-99"]
