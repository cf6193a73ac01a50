import numba
import numpy as np
import pytest

import otonakodomo_agents
from helpers import BOARDS, after, decisions, position
from otonakodomo_agents import make
from otonakodomo_agents.lookahead import workspace
from otonakodomo_agents.playing import play_games, win_and_draw_rates
from otonakodomo_env import BatchEnv, Game, Rules
from otonakodomo_env.engine.options import list_options, next_step, play_option

SPECS = ["random", "greedy", "blocker", "mcts:simulations=20", "td", "search:budget=2000", "ppo"]


def test_the_names():
    assert {spec.split(":")[0] for spec in SPECS} <= set(otonakodomo_agents.names())


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("players", [2, 3, 4])
def test_an_agent_is_legal_in_every_phase_and_leaves_the_game_alone(spec, players):
    agent = make(spec, seed=0)
    for game in decisions(Rules(players), seed=players):
        before = game._state.tobytes()
        assert agent.act(game) in game.legal_actions()
        assert game._state.tobytes() == before
    with pytest.raises(ValueError, match="must first roll"):
        agent.act(Game(Rules(players)))


@pytest.mark.parametrize("spec", SPECS[:4])
def test_a_scripted_agent_plays_any_board(spec):
    for board in BOARDS.values():
        for game in decisions(Rules(3, "held", 20, board))[::3]:
            assert make(spec, seed=0).act(game) in game.legal_actions()


@pytest.mark.parametrize("spec", SPECS)
def test_the_batch_path_is_the_same_agent(spec):
    (batch := BatchEnv(6, seed=1)).reset()
    one, many = make(spec, seed=3), make(spec, seed=3)
    for _ in range(50):
        actions = many.act_batch(batch, [5, 0, 2])
        assert actions.tolist() == [one.act(batch.game(slot)) for slot in (5, 0, 2)]
        batch.step(actions, [5, 0, 2])


@pytest.mark.parametrize("spec", SPECS[1:])
def test_an_agent_takes_a_win(spec):
    game, agent = position("c \n 5 R2n1", pool=1234, qualified="red", cube="spent"), make(spec, 0)
    for _ in range(2):
        game.apply(agent.act(game))
    assert game.winner == 0


def test_greedy_plays_the_same_from_a_positions_text():
    greedy = make("greedy", 0)
    assert all(greedy.act(g) == greedy.act(Game.from_text(g.to_text())) for g in decisions())


def test_greedy_is_competent():
    for rules in (Rules(), Rules(entry="held")):
        played = play_games([make("greedy", 0)], np.zeros((200, 2), int), rules, 0, np.arange(200))
        assert np.median(played.final["rounds"]) <= 14
    assert win_and_draw_rates(make("greedy", 0), make("random", 0), Rules(), 200, 0)[0] >= 0.99


@pytest.mark.parametrize("spec", ["td", "ppo"])
@pytest.mark.parametrize("players", [2, 3, 4])
def test_shipped_weights_are_well_above_greedy(spec, players):
    wins, _ = win_and_draw_rates(make(spec), make("greedy", 0), Rules(players), 600, 0)
    assert wins > 1.4 / players


def test_mcts_gains_on_greedy_and_blocker_holds_it_up():
    assert win_and_draw_rates(make("mcts", 0), make("greedy", 0), Rules(), 40, 0)[0] > 0.5
    assert win_and_draw_rates(make("greedy", 0), make("blocker", 0), Rules(), 40, 0)[1] > 0.2


def test_td_swaps_to_win():
    fields = {"pool": 1134, "qualified": "red", "cube": "spent"}
    game, td = position("d \n 9 R1n2 \n 5 R2n1", **fields), make("td")
    assert td.act(game) == game.action_id("swap")
    while not game.is_over and game.player == 0:
        game.apply(td.act(game))
    assert game.winner == 0


@pytest.mark.parametrize("players", [2, 3, 4])
def test_tds_incremental_scores_are_those_of_the_whole_positions(players):
    td = make("td")
    for game in decisions(Rules(players), seed=1)[::4]:
        options = [option for option in game.options() if option.kind != "swap"]
        if options and not game.phase.startswith("swap"):
            best = max(
                td._chances(o.game._state, game.rules, game.player)[0, game.player] for o in options
            )
            if game.action_name(td.act(game)) != "swap":
                assert td.win_chances(game)[game.player] == pytest.approx(best, abs=1e-4)


@numba.njit(_nrt=False)
def _list(states, tables, space):
    return list_options(states[0], tables[0], space[0][0], space[1])


@numba.njit(_nrt=False)
def _step(states, tables, options, pose):
    return next_step(states[0], tables[0], options[0], pose)


@numba.njit(_nrt=False)
def _play(states, tables, options, pose):
    play_option(states[0], tables[0], options[0], pose)


def test_compiled_options_lead_where_their_steps_do():
    space, kinds = workspace(), set()
    for game in [*decisions(seed=2), position(cube=0, phase="lead")]:
        if game.phase in ("setup", "lead", "act", "discard"):
            found, wanted = set(), {o.name for o in game.options() if o.kind != "swap"}
            for index in range(_list(game._state, game._tables, space)):
                option = space[1][index : index + 1]
                kinds.add(int(option["kind"][0]))
                for pose in [p for p in range(24) if option["poses"][0] >> p & 1]:
                    walked, names = game.copy(), []
                    while " ".join(names) not in wanted and names[:1] != ["swap"]:
                        names.append(
                            walked.action_name(_step(walked._state, game._tables, option, pose))
                        )
                        walked = after(walked, names[-1])
                    found.add(" ".join(names))
                    if pose % 7 == 0 and index % 5 == 0 and " ".join(names) in wanted:
                        jumped = game.copy()
                        _play(jumped._state, game._tables, option, pose)
                        assert jumped == walked or walked.is_over
            assert found - {"swap"} == wanted
    assert len(kinds) == 7
