import contextlib
import pickle

import numpy as np
import pytest

import otonakodomo_agents
import otonakodomo_env
from helpers import BOARDS, decisions, position, record_of
from otonakodomo_agents import Settings, make, train
from otonakodomo_agents.playing import play_games, win_and_draw_rates
from otonakodomo_env import BatchEnv, Game, PlanesId, Rules, States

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


@pytest.mark.parametrize("spec", SPECS)
def test_an_agent_plays_the_same_game_in_either_encoding(spec):
    ends = []
    for encoding in ("planes", "flat"):
        agent = make(spec, seed=0)
        env = otonakodomo_env.env(encoding=encoding, max_rounds=3)
        env.reset(seed=0)
        game = env.unwrapped.game
        while not game.is_over:
            action = agent.act(game)
            assert isinstance(action, PlanesId)
            env.step(action)
        ends.append(game)
    assert ends[0] == ends[1] and ends[0].outcome.reason == "round_limit"


@pytest.mark.parametrize("spec", SPECS[1:])
def test_playing_does_not_change_an_agents_pickle(spec):
    agent, states = make(spec, seed=0), States.of(decisions()[::20])
    before = pickle.dumps(agent)
    actions = agent.act_many(states)
    assert pickle.dumps(agent) == before
    assert np.array_equal(pickle.loads(before).act_many(states), actions)


VARIANTS = [Rules(without=part) for part in ("jump", "tumble", "swap", "warp", "cube", "entry")]
VARIANTS += [Rules(3, "held", without="jump,tumble,swap,warp,cube,entry")]


@pytest.mark.parametrize("spec", SPECS)
def test_an_agent_is_legal_without_any_part_and_says_if_it_learned_with_it(spec):
    has_learned = spec.partition(":")[0] not in ("random", "greedy", "blocker", "mcts")
    for rules in VARIANTS:
        states = States.of(decisions(rules)[::4])
        command = f"--without {','.join(rules.without)}"
        with pytest.warns(UserWarning, match=command) if has_learned else contextlib.nullcontext():
            actions = make(spec, seed=0).act_many(states)
        assert states.action_mask()[np.arange(len(states)), actions].all()


@pytest.mark.parametrize("rules", [*VARIANTS[:6], Rules(board="7x7")], ids=Rules.to_text)
def test_greedy_is_competent_in_every_variant(rules):
    final = play_games([make("greedy", 0)], np.zeros((100, 2), int), rules, 0).final
    assert (final.reason == "centre").all() and np.median(final.rounds) <= 18
    assert win_and_draw_rates(make("greedy", 0), make("random", 0), rules, 60, 0)[0] > 0.9


@pytest.mark.slow
@pytest.mark.filterwarnings("error:.*was trained with")
@pytest.mark.parametrize(("algo", "games"), [("td", 3000), ("expert", 1500)])
def test_a_learner_beats_greedy_in_a_variant_on_the_small_board(algo, games, tmp_path):
    rules = {"board": "7x7", "without": "jump,swap,entry"}
    brief = {"games": games, "guided_games": games // 4, "intervals": 1, "eval_games": 2}
    run = train(Settings(algo=algo, threads=1, **brief, **rules), tmp_path, progress=False)
    agent = make(run, budget=0) if algo == "expert" else make(run)
    assert win_and_draw_rates(agent, make("greedy", 0), Rules(**rules), 300, 99)[0] > 0.5


def points_by_the_docs(game, option):
    """What `GreedyAgent` says that an option scores. With four players a seat is a colour."""
    seat, after = game.player, option.game
    if after.winner == seat:
        return 1000
    if option.kind not in ("move", "set", "cube_move"):
        return {"swap": -1000, "roll": 65 if option.name == "roll+1" else 0}.get(option.kind, 0)

    def tops_worth(position):
        states, colour = States.of([position]), ("red", "yellow", "blue", "green")[seat]
        is_open = states.qualified[0, seat] and states.cube[0] != -1
        scoring = set()
        for die in (die for die in position.dice if die.colour == colour):
            distance = abs(ord(die.square[0]) - ord("e")) + abs(int(die.square[1]) - 5)
            if is_open and die.top - distance in (0, 2, 4):
                scoring.add(die.top)
            if not is_open and die.square not in FRONTS[seat]:
                scoring.add(die.top)
        return is_open, 64 * len(scoring) if is_open else sum(scoring)

    (was_open, before), (is_open, now) = tops_worth(game), tops_worth(after)
    distances = States.of([game, after]).distances()[:, seat]
    return 16 * (distances[0] - distances[1]) + now - before if was_open == is_open else None


FRONTS = "h8 i8 h9 i9", "h1 i1 h2 i2", "a1 b1 a2 b2", "a8 b8 a9 b9"


def test_greedy_plays_by_the_formula_that_it_gives():
    greedy, checked = make("greedy", 0), 0
    for game in decisions(Rules(4), seed=2, noise=0.05):
        if game.phase not in ("act", "lead"):
            continue
        options = game.options()
        points = [points_by_the_docs(game, option) for option in options]
        if None not in points:  # none opens the centre, which changes what the other tops are worth
            after, steps = game.copy(), ()
            while steps not in (listed := [option.steps for option in options]):
                steps += (greedy.act(after),)
                after.apply(steps[-1])
            assert points[listed.index(steps)] == max(points)
            checked += 1
    assert checked > 40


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
    "ppo-flat": (0.82, 0.49, 0.34),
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
