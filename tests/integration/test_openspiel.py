import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyspiel
import pytest
from open_spiel.python.bots.uniform_random import UniformRandomBot

from helpers import decisions, position
from otonakodomo_env import Game, PlanesId, Rules
from otonakodomo_env.openspiel import BotAgent, mcts_agent, to_state
from otonakodomo_experiments import tournament


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.smoke
def test_openspiels_random_simulation(players):
    game = pyspiel.load_game("python_dicemond", {"players": players, "max_rounds": 4})
    pyspiel.random_sim_test(game, num_sims=3, serialize=True, verbose=False)
    assert game.num_players() == players


@pytest.mark.parametrize("without", ["entry,cube", "cube entry"])
def test_it_leaves_out_parts_of_the_game(without):
    game = pyspiel.load_game("python_dicemond", {"without": without, "max_rounds": 4})
    pyspiel.random_sim_test(game, num_sims=3, serialize=True, verbose=False)
    rules = Rules(without=without, max_rounds=4)
    for same in (game, pyspiel.load_game(str(game)), to_state(Game(rules)).get_game()):
        assert Game.from_text(str(same.new_initial_state())).rules == rules


def test_a_state_is_the_game():
    game = position(pool=1234)
    state = to_state(game)
    assert state.legal_actions() == game.legal_actions() and Game.from_text(str(state)) == game
    assert np.array_equal(state.observation_tensor(1), game.observe(1)["observation"].ravel())


def test_information_states_tell_positions_apart():
    games = decisions(Rules(max_rounds=3))
    states = [to_state(game) for game in games]
    states += [state.child(state.legal_actions()[0]) for state in states]
    assert len({state.information_state_string(0) for state in states}) == 2 * len(games)
    assert states[-1].clone().information_state_string(1).startswith(games[-1].to_text())
    state = pyspiel.load_game("python_dicemond").new_initial_state().child(3)
    assert state.information_state_string(0) == "3"


def test_the_mcts_bot_finds_a_win_and_enters_a_tournament():
    game = position("d \n 5 R1n2", pool=1234, qualified="red", cube="spent", max_rounds=1)
    bot = mcts_agent(0, simulations=600)
    for _ in range(2):
        game.apply(bot.act(game))
    assert game.winner == 0
    agents = ["otonakodomo_env.openspiel:mcts_agent:simulations=3", "greedy", "random"]
    results = tournament(agents, games=2, max_rounds=4)
    assert (results.games, results.faults) == (6, [])


def test_any_bot_can_be_an_agent():
    game, bot = position(pool=1234), BotAgent(lambda _: pyspiel.make_uniform_random_bot(0, 1))
    assert bot.act(game) in game.legal_actions() and isinstance(bot.act(game), PlanesId)


BOUND_BOTS = {
    "in C++": lambda game, seat: pyspiel.make_uniform_random_bot(seat, 1),
    "with a state": lambda game, seat: pyspiel.make_stateful_random_bot(game, seat, 1),
    "in Python": lambda game, seat: UniformRandomBot(seat, np.random.RandomState(1)),
}


@pytest.mark.parametrize("name", BOUND_BOTS)
def test_a_bot_is_told_its_seat_and_is_refused_another(name):
    games, make_bot = decisions(Rules(3, max_rounds=3)), BOUND_BOTS[name]
    agent = BotAgent(make_bot)
    assert all(agent.act(game) in game.legal_actions() for game in games)
    with pytest.raises(ValueError, match="lambda game, seat"):
        BotAgent(lambda game: make_bot(game, 1)).act(games[0])


def test_threads_and_a_forked_child_may_share_a_bot():
    class Slow:
        def restart_at(self, state):
            self.state = state

        def step(self, state):
            asked.set()
            time.sleep(pause)
            return self.state.legal_actions()[-1]

    games, asked, pause = decisions(Rules(max_rounds=3)), threading.Event(), 0.001
    agent, expected = BotAgent(lambda _: Slow()), [game.legal_actions()[-1] for game in games]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(agent.act, games)) == expected
        asked.clear()
        pause = 0.3
        pool.submit(agent.act, games[0])
        asked.wait()
        if not (child := os.fork()):  # while that thread has the bot
            signal.alarm(10)
            os._exit(agent.act(games[-1]))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == expected[-1]
