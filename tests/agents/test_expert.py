import subprocess
import sys

import numpy as np
import pytest
import torch

from helpers import BOARDS, decisions, position, record_of
from otonakodomo_agents import Settings, make, train
from otonakodomo_agents.expert import reach
from otonakodomo_agents.expert.descent import BACKWARD, add_gradients
from otonakodomo_agents.expert.learner import ExpertLearner
from otonakodomo_agents.expert.network import NETWORK
from otonakodomo_agents.expert.weights import zeros
from otonakodomo_agents.playing import win_and_draw_rates
from otonakodomo_agents.training.weights import SHIPPED
from otonakodomo_env import Rules, States
from otonakodomo_env.engine import NOWHERE, SCRATCH, find_arrivals, kernel, top


@kernel
def estimate_and_truth(records, tables, geometry, swept, scratch, estimate, truth):
    for row in range(len(records)):
        state, table = records[row], tables[0]
        state.warp = False
        state.pool[:] = 1
        for die in range(5 * table.colours):
            square, colour, face = state.square[die], die // 5, top(state.pose[die])
            find_arrivals(state, table, scratch[0], die)
            for index in range(scratch[0].reached_count):
                cell = geometry[0].cell[scratch[0].reached[index]]
                truth[row, die] |= geometry[0].goals[cell] >> 8 * colour & 255
            state.square[die] = NOWHERE
            reach.find_reach(swept[0], state, table, geometry[0])
            found = reach.prospects(swept[0], geometry[0], colour, square)
            estimate[row, die], state.square[die] = found >> 8 * (face - 1) & 255, square


@pytest.mark.parametrize(
    "rules",
    [Rules(), Rules(3), Rules(without="jump"), *(Rules(4, board=b) for b in BOARDS.values())],
)
def test_reach_is_the_engines_once_a_die_is_lifted(rules):
    states = States.of([game for game in decisions(rules) if game.phase == "act"])
    estimate, truth = np.zeros((2, len(states), 20), np.int64)
    memory = reach.geometry_of(rules), np.zeros(1, reach.REACH), np.zeros(1, SCRATCH)
    estimate_and_truth(states.records.copy(), rules.tables, *memory, estimate, truth)
    qualified = states.records["qualified"][:, None] >> np.arange(20) // 5 & 1  # by die
    opened = (qualified == 1) & (states.cube != -1)[:, None]
    compared = np.full(truth.shape, 255 ^ 1 << reach.CENTRE)  # the estimate takes it for open
    compared[opened] = 255
    assert np.array_equal(estimate & compared, truth) and len(np.unique(truth)) > 8


@pytest.mark.parametrize("players", [2, 3])
def test_the_gradients_are_those_that_torch_finds(players):
    learner = ExpertLearner(Settings(algo="expert", players=players, guided_games=0), 1)
    learner.advance(0, 2)
    episode, network, gradient = learner._episodes[0], learner._network, zeros(NETWORK)
    samples, lessons = episode["samples"][:30], episode["lessons"][: episode["taught"]]
    assert np.allclose(samples["target"].sum(1), 1, atol=1e-3)
    samples["target"] /= samples["target"].sum(1, keepdims=True)  # a swap's is a shade less
    add_gradients(network, gradient, zeros(BACKWARD), Rules(players).tables, samples, lessons)

    w = {name: torch.tensor(network[name][0], requires_grad=True) for name in NETWORK.names}
    rows = samples["rows"][:, : 3 if players == 3 else 4].astype(int)
    summaries = (w["rows"][torch.tensor(rows)].sum(2).relu() @ w["squeeze"]).flatten(1)
    hidden = (summaries @ w["mix"][: summaries.shape[1]] + w["mix_bias"]).relu()
    logits = hidden @ w["heads"][:players].T
    loss = -(torch.tensor(samples["target"][:, :players].copy()) * logits.log_softmax(1)).sum()
    for lesson in lessons:
        rows, places = (lesson[name][: lesson["listed"]].astype(int) for name in ("rows", "places"))
        projected = torch.tensor(lesson["summaries"]) @ w["ranker_mix"]
        summed = projected[places] + w["ranker_rows"][torch.tensor(rows)].sum(1)
        ranks = summed.relu() @ w["ranker_head"]
        loss -= (torch.tensor(lesson["target"][: len(rows)]) * ranks.log_softmax(0)).sum()
    loss.backward()
    for name, weights in w.items():
        assert weights.grad.abs().max() > 1e-3
        assert np.allclose(gradient[name][0], weights.grad, atol=2e-5), name


def test_a_remembered_plan_is_the_one_that_would_be_made():
    remembering = make("expert:budget=300", 0)
    for game in decisions(seed=4)[30:130]:
        assert remembering.act(game) == make("expert:budget=300", 0).act(game)


@pytest.mark.parametrize("players", [2, 3, 4])
def test_it_has_an_opinion_at_every_moment(players):
    expert, games = make("expert"), list(record_of(Rules(players), seed=1).positions())
    states = States.of(games)
    as_they_stand = expert.win_chances(states, 0)
    for chances in (expert.win_chances(states), expert.round_chances(states), as_they_stand):
        assert np.allclose(chances.sum(1), 1) and chances[-1, games[-1].winner] == 1
        assert chances[0] == pytest.approx(1 / players, abs=0.15)
    assert np.array_equal(as_they_stand[::7], [expert.win_chances(g, 0) for g in games[::7]])


def test_it_takes_the_purple_die_with_which_a_rival_would_win():
    game = position("c \n 5 Y2n1", players=3, pool=246, qualified="yellow", cube="spent")
    expert = make("expert", 0)
    while game.player == 0:
        game.apply(expert.act(game))
    assert not any(option.game.winner == 1 for option in game.options())


def test_without_search_it_beats_td_beyond_doubt():
    assert win_and_draw_rates(make("expert:budget=0"), make("td"), Rules(), 300, 0)[0] > 0.6


def test_it_gets_through_a_wall():
    assert win_and_draw_rates(make("expert:budget=0"), make("blocker", 0), Rules(), 60, 0)[0] > 0.8


@pytest.mark.parametrize("board", ["11x11", *BOARDS.values()])
def test_it_plays_any_board_and_says_how_to_train_for_it(board):
    rules, agents = Rules(board=board), (make("expert:budget=0"), make("greedy", 0))
    named = "BOARD" if "/" in board else board  # so that a range of boards gives one warning
    with pytest.warns(UserWarning, match=f"train --algo expert .*--board '{named}'"):
        assert win_and_draw_rates(*agents, rules, 60, 0)[0] > 0.5


def test_weights_for_other_players_are_refused():
    with pytest.raises(ValueError, match=r"do not fit.*players=2.*players=3"):
        make(SHIPPED / "expert-2p.safetensors").act(position(players=3, pool=123))


@pytest.mark.slow
def test_a_short_run_on_another_board_beats_greedy(tmp_path):
    board = BOARDS["7x7"]
    settings = Settings(algo="expert", board=board, games=5000, intervals=1, eval_games=2)
    agent = make(train(settings, tmp_path, progress=False), budget=0)
    assert win_and_draw_rates(agent, make("greedy", 0), Rules(board=board), 200, 99)[0] > 0.6


def test_threads_do_not_change_a_run():
    learners = [ExpertLearner(Settings(algo="expert", guided_games=20), n) for n in (1, 2)]
    for learner in learners:
        learner.advance(0, 20), learner.advance(0.5, 20)
    assert learners[0]._network.tobytes() == learners[1]._network.tobytes()


def test_it_needs_no_torch():
    code = (
        "import sys; sys.modules['torch'] = None\n"
        "from otonakodomo_agents import make; from otonakodomo_env import Game\n"
        "game = Game(); game.roll_seeded(0); game.apply(make('expert').act(game))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
