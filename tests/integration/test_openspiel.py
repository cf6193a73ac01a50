import inspect
import re

import numpy as np
import pyspiel
import pytest

from helpers import DATA, position
from otonakodomo_env import Game, openspiel
from otonakodomo_env.openspiel import BotAgent, mcts_agent, to_state
from otonakodomo_experiments import tournament


@pytest.mark.parametrize("players", [2, 3, 4])
def test_openspiels_random_simulation(players):
    game = pyspiel.load_game("python_dicemond", {"players": players, "max_rounds": 4})
    pyspiel.random_sim_test(game, num_sims=3, serialize=True, verbose=False)
    assert game.num_players() == players


def test_a_state_is_the_game():
    game = position(pool=1234)
    state = to_state(game)
    assert state.legal_actions() == game.legal_actions() and Game.from_text(str(state)) == game
    assert np.array_equal(state.observation_tensor(1), game.observe(1)["observation"].ravel())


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
    assert bot.act(game) in game.legal_actions()


def test_no_released_parameter_has_gone():
    lines = (DATA / "v0" / "more_names.txt").read_text()
    found = re.findall(r"otonakodomo_env\.openspiel\.(\w+)\((\w+)\)", lines)
    assert found
    for name, parameter in found:
        assert parameter in inspect.signature(getattr(openspiel, name)).parameters
