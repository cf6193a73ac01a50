import numpy as np
import pytest

import otonakodomo_agents
from helpers import BOARDS, decisions, position, record_of
from otonakodomo_agents import make
from otonakodomo_agents.playing import play_games, win_and_draw_rates
from otonakodomo_env import BatchEnv, Game, Rules, States

SPECS = ["random", "greedy", "blocker", "mcts:simulations=20", "td", "search:budget=2000"]
SPECS += ["ppo", "ppo-flat", "expert:budget=300"]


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
    one, many, bulk = (make(spec, seed=3) for _ in range(3))
    for _ in range(50):
        actions = many.act_batch(batch, [5, 0, 2])
        assert actions.tolist() == [one.act(batch.game(slot)) for slot in (5, 0, 2)]
        assert np.array_equal(actions, bulk.act_many(batch.states([5, 0, 2])))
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
        assert np.median(played.final.rounds) <= 14
    assert win_and_draw_rates(make("greedy", 0), make("random", 0), Rules(), 200, 0)[0] >= 0.99


#: With 2, 3 and 4 players: each agent's measured wins against greedy, less 3 standard errors here.
LEAST_WINS = {
    "td": (0.87, 0.49, 0.39),
    "ppo": (0.79, 0.53, 0.34),
    "ppo-flat": (0.77, 0.46, 0.34),
    "expert:budget=0": (0.94, 0.68, 0.55),
}


@pytest.mark.parametrize("spec", LEAST_WINS)
@pytest.mark.parametrize("players", [2, 3, 4])
def test_shipped_weights_are_well_above_greedy(spec, players):
    wins, _ = win_and_draw_rates(make(spec), make("greedy", 0), Rules(players), 600, 0)
    assert wins > max(1.4 / players, LEAST_WINS[spec][players - 2])


@pytest.mark.parametrize(
    ("spec", "rival", "games"), [("search", "td", 150), ("mcts", "greedy", 600)]
)
@pytest.mark.slow
def test_strength_beyond_doubt(spec, rival, games):
    """An agent no better than its rival passes once in 100 times."""
    wins, _ = win_and_draw_rates(make(spec, 0), make(rival, 0), Rules(), games, 0)
    assert wins > 0.5 + 2.33 * 0.5 / games**0.5


def test_blocker_holds_greedy_up():
    assert win_and_draw_rates(make("greedy", 0), make("blocker", 0), Rules(), 40, 0)[1] > 0.2


def test_epsilon_is_the_share_of_whole_actions_played_at_random():
    seen = []
    play_games(
        [make("greedy", 0)], np.zeros((60, 2), int), Rules(), 0, watch=lambda s, *_: seen.append(s)
    )
    states = States.concatenate(seen)
    states = states[states.phase == "act"]
    usual, wild, mixed = (make("greedy", 0, epsilon=epsilon) for epsilon in (0, 1, 0.3))
    for _ in range(2):  # the first step of each action, and then the second
        best, drawn, played = (agent.act_many(states) for agent in (usual, wild, mixed))
        assert ((played == best) | (played == drawn)).all()
        at_random = (played == drawn)[best != drawn]
        if states.phase[0] == "act":
            assert at_random.mean() == pytest.approx(0.3, abs=0.03)
            states = states.apply(played)[best != drawn][at_random]
            states = states[states.phase == "die"]
    assert len(at_random) > 100 and at_random.all()


@pytest.mark.parametrize("players", [2, 3, 4])
def test_td_has_an_opinion_at_every_moment(players):
    td, games = make("td"), list(record_of(Rules(players), seed=1, noise=0).positions())
    states = States.of(games)
    chances = td.win_chances(states)
    assert np.allclose(chances.sum(1), 1) and chances[-1, games[-1].winner] == 1
    assert np.array_equal(chances[::7], [td.win_chances(game) for game in games[::7]])
    # Where dice are due it says what it thought when the last option was chosen.
    rows = np.flatnonzero((states.dice_to_roll[1:] > 0) & (states.phase[:-1] != "cube_pose"))
    assert len(rows) > 10
    assert np.array_equal(chances[rows + 1], td.win_chances(states[rows + 1], states.player[rows]))


@pytest.mark.parametrize(
    "spec", ["greedy", "td", "search:budget=300", "mcts:simulations=20", "expert"]
)
def test_an_agent_takes_the_lead_in_the_last_action_under_the_nearest_limit(spec):
    fields = {"max_rounds": 1, "limit": "nearest", "player": 1, "actions_left": 1, "pool": 6}
    game, agent = position("d \n 4 R6n2", **fields), make(spec, 0)
    assert {option.game.winner for option in game.options()} == {None, 0, 1}
    while not game.is_over:
        game.apply(agent.act(game))
    assert game.outcome == ("nearest", 1, None) and game.rewards() == [-1, 1]


@pytest.mark.parametrize("spec", ["td", "expert"])
def test_an_agent_swaps_to_win(spec):
    fields = {"pool": 1134, "qualified": "red", "cube": "spent"}
    game, agent = position("d \n 9 R1n2 \n 5 R2n1", **fields), make(spec)
    assert agent.act(game) == game.action_id("swap")
    while not game.is_over and game.player == 0:
        game.apply(agent.act(game))
    assert game.winner == 0


@pytest.mark.parametrize("players", [2, 3, 4])
def test_tds_incremental_scores_are_those_of_the_whole_positions(players):
    td = make("td")
    for game in decisions(Rules(players), seed=1)[::4]:
        options = [option for option in game.options() if option.kind != "swap"]
        if options and not game.phase.startswith("swap"):
            best = max(
                td.win_chances(States.of([o.game for o in options]), game.player)[:, game.player]
            )
            if game.action_name(td.act(game)) != "swap":
                assert td.win_chances(game)[game.player] == pytest.approx(best, abs=1e-4)
