"""`States` against `Game`, which the other tests hold to the slow model."""

import pickle

import numpy as np
import pytest

from helpers import BOARDS, position, record_of
from otonakodomo_agents import make, play_games
from otonakodomo_env import (
    BatchEnv,
    Game,
    IllegalActionError,
    MalformedActionError,
    Rules,
    States,
    act_many,
    engine,
)
from otonakodomo_env.core import successors

RULES = [
    Rules(2, max_rounds=25),
    Rules(3, "held", 25),
    Rules(4, max_rounds=25, board="11x11"),
    Rules(2, "held", 25, BOARDS["7x7"]),
    Rules(3, max_rounds=6, board=BOARDS["13x13"], limit="nearest"),
]
BETWEEN_OPTIONS = {"setup_roll", "setup", "lead", "roll", "act", "discard", "over"}


@pytest.fixture(scope="module", params=RULES, ids=lambda rules: f"{rules.players}p{rules.size}")
def games(request):
    found = [game for seed in (2, 3) for game in record_of(request.param, seed).positions()]
    (forfeited := found[40].copy()).forfeit()
    return [*found, forfeited]


def games_of(states):
    return [states.game(row) for row in range(len(states))]


def walked(game, steps=()):
    """The options, found by trying every id."""
    for action in game.legal_actions():
        (after := game.copy()).apply(action)
        if after.phase in BETWEEN_OPTIONS:
            yield (*steps, action), after
        else:
            yield from walked(after, (*steps, action))


def test_the_sample_has_every_phase():
    seen = {g.phase for rules in RULES for s in (2, 3) for g in record_of(rules, s).positions()}
    assert seen == {phase.name.lower() for phase in engine.Phase}


def test_states_tell_what_games_do(games):
    states = States.of(games)
    for name in ("player", "dice_to_roll", "is_over", "rounds", "phase"):
        assert getattr(states, name).tolist() == [getattr(game, name) for game in games]
    assert states.winner.tolist() == [-1 if g.winner is None else g.winner for g in games]
    assert states.reason.tolist() == [g.outcome.reason if g.outcome else "" for g in games]
    assert states.cube.tolist() == [{"centre": -1, "spent": -2}.get(g.cube, g.cube) for g in games]
    assert states.qualified.any(1).tolist() == [bool(game.qualified) for game in games]
    assert np.allclose(states.rewards(), [game.rewards() for game in games])
    for player in (None, 1):
        for name, found in states.observe(player).items():
            assert np.array_equal(found, [game.observe(player)[name] for game in games])
    assert np.array_equal(states.action_mask(), states.observe()["action_mask"])


def test_apply_and_roll_do_what_games_do_and_change_nothing(games):
    states, rng = States.of(games), np.random.default_rng(0)
    before, faces = states.records.tobytes(), rng.integers(1, 7, (len(games), 5))
    acting = states.action_mask().any(1)
    actions = (states.action_mask() * rng.random(states.action_mask().shape)).argmax(1)
    rolled, applied = (
        games_of(states.roll(faces)),
        iter(games_of(states[acting].apply(actions[acting]))),
    )
    for game, dice, action, found in zip(games, faces, actions, rolled, strict=True):
        after = game.copy()
        if game.dice_to_roll:
            after.roll(dice[: game.dice_to_roll])
        assert (found, found.legal_actions()) == (after, after.legal_actions())
        if game.legal_actions():
            after.apply(action)
            assert next(applied) == after
    assert states.records.tobytes() == before


def test_options_are_those_that_the_ids_lead_to(games):
    rare = {game.phase: game for game in games}
    sample = [*games[::23], *rare.values()]
    options = States.of(sample).options()
    expected = [(row, *found) for row, game in enumerate(sample) for found in walked(game)]
    assert options.parent.tolist() == [row for row, _, _ in expected]
    assert options.steps.tolist() == [[*s, -1, -1, -1, -1][:5] for _, s, _ in expected]
    afterstates = States.of([after for _, _, after in expected])
    assert options.after == afterstates
    assert np.array_equal(options.after.action_mask(), afterstates.action_mask())
    listed = [option for game in sample for option in game.options()]
    assert [(o.kind, o.steps) for o in listed] == list(
        zip(options.kind, (s for _, s, _ in expected), strict=True)
    )
    assert [(o.game.player, o.game.is_over) for o in listed] == [
        (g.player, g.is_over) for _, _, g in expected
    ]


def test_each_kind_of_option():
    kinds = {"take1": "pass", "c1 1n2": "set", "d9 d8 4n1": "move", "swap d9 c1 6n2 1n2": "swap"}
    found = {o.name: o.kind for o in position("d \n 9 R1n2", pool=1234).options()}
    found["d9 d8 4n1"] = next(kind for name, kind in found.items() if name.startswith("d9 d8"))
    assert {name: found[name] for name in kinds} == kinds
    assert {o.kind for o in position(cube=0, phase="lead").options()} == {"roll", "cube_move"}
    discarding = position(cube=0, phase="discard", pool=123, flags="extra")
    assert {option.kind for option in discarding.options()} == {"discard"}


def test_possible_rolls(games):
    sample = [game for game in games if game.dice_to_roll][::5] + games[1:3]
    parent, probability, after = States.of(sample).possible_rolls()
    expected = [(n, *roll) for n, game in enumerate(sample) for roll in game.possible_rolls()]
    assert list(zip(parent, probability, strict=True)) == [(n, p) for n, _, p in expected]
    for row in range(0, len(expected), 17):
        (game := sample[expected[row][0]].copy()).roll(expected[row][1])
        assert after.game(row) == game


def test_a_generator_rolls_fair_dice():
    pools = States.start(6000).roll(np.random.default_rng(0)).records["pool"]
    assert (pools.sum(1) == 5).all() and np.abs(pools.sum(0, int) - 5000).max() < 250


def test_keys_tell_positions_apart_however_they_were_reached(games):
    games = games + games_of(States.of(games[50:53]).options().after)
    texts, keys = [game.to_text() for game in games], States.of(games).keys()
    assert keys.dtype == np.uint64
    assert len(set(texts)) == len(set(keys)) == len(set(zip(texts, keys, strict=True)))
    assert np.array_equal(States.of(map(Game.from_text, texts[:400:5])).keys(), keys[:400:5])


def test_arrays_and_pickles_come_back_whole(games):
    states = States.of(games)
    for back in (
        States.from_array(states.to_array(), states.rules),
        pickle.loads(pickle.dumps(states)),
    ):
        assert back == states
        for field in ("legal", "occupant", "trail"):
            assert np.array_equal(back.records[field], states.records[field])


def test_no_changed_byte_gets_in():
    array = States.of([position(pool=1234)] * 2).to_array()
    for column in range(array.shape[1]):
        (changed := array.copy())[1, column] ^= 1
        with pytest.raises(ValueError, match="row 1 is not"):
            States.from_array(changed)
    for wrong in (array * 0, array[0], array[:, 1:], array.astype(int), None):
        with pytest.raises(ValueError, match=r"never filled|expected what to_array"):
            States.from_array(wrong)
    with pytest.raises(ValueError, match="other rules"):
        States.from_array(array, players=4)


def test_indexing_and_empty_states():
    states = States.start(4).roll(np.arange(1, 5)[:, None].repeat(5, 1))
    for index, faces in [(slice(None, None, -2), [4, 2]), ([3, -4], [4, 1]), (1, [2]), ([], [])]:
        assert [game.pool[0] for game in games_of(states[index])] == faces
    assert States.concatenate([states[:1], states[np.arange(4) > 0]]) == states
    for wrong in ([4], [0.5], [[0]], [True]):
        with pytest.raises(IndexError):
            states[wrong]
    empty = States.from_array(states[:0].to_array()).apply([]).roll(np.random.default_rng(0))
    assert len(empty.options().after) == len(empty.possible_rolls().after) == 0
    assert empty.observe()["observation"].shape == (0, 24, 9, 9)


def test_states_keep_apart_from_the_games_and_arrays_round_them():
    states = States.of([game := position(pool=1234)])
    game.apply(24), states.game(0).apply(24)
    assert states.game(0) == position(pool=1234)
    with pytest.raises(ValueError, match="read-only"):
        states.records["player"] = 9


def test_mistakes_are_named(monkeypatch):
    states = States.of([position(pool=1234)] * 600)
    with pytest.raises(IllegalActionError, match=r"position 599: action 29 \(take6\) is illegal"):
        states.apply([24] * 599 + [29])
    for wrong in ([24], [-1] * 600, [2**40] * 600, [24.0] * 600):
        with pytest.raises(MalformedActionError):
            states.apply(wrong)
    with pytest.raises(IllegalActionError, match="must first roll"):
        States.start(1).apply([0])
    for wrong in ([[1, 2, 3, 4]], [[1, 2, 3, 4, 7]], [1, 2, 3, 4, 5], 0, None):
        with pytest.raises(ValueError, match="faces"):
            States.start(1).roll(wrong)
    with pytest.raises(ValueError, match=r"mixed.*players=2.*players=3"):
        States.concatenate([states, States.start(1, players=3)])
    with pytest.raises(ValueError, match="limit of one result is 4 GiB"):
        States.start(10**12)
    monkeypatch.setattr(successors, "MAX_BYTES", 10**6)
    for work in (states.options, states.observe, States.start(600).possible_rolls):
        with pytest.raises(ValueError, match="slice at a time"):
            work()


def test_threads_change_no_result():
    states = States.of([g for g in record_of(seed=1).positions() if g.legal_actions()] * 4)
    whole, parts = states.options(), [states[row].options() for row in range(len(states))]
    assert np.array_equal(whole.steps, np.concatenate([part.steps for part in parts]))
    assert whole.after == States.concatenate([part.after for part in parts])


def test_a_batch_starts_and_restarts_from_given_positions():
    won = position("d \n 5 R1n2", pool=1234, qualified="red", cube="spent")
    starts = States.of([won, position(pool=5566), position(phase="roll")])
    batch = BatchEnv(2, seed=0, illegal="forfeit", warn=False)
    batch.reset(starts=starts)
    assert batch.states() == starts[:2]
    batch.step([won.action_id("d5"), 28])
    step = batch.step([won.action_id("e5"), 29])
    assert step.terminated.tolist() == [True, False] and len(batch.game(0).pool) == 4
    final = batch.final_states()
    assert final.winner.tolist() == [0] and final.game(0) == batch.finished_game(0)
    for player in (None, 1):
        seen = batch.final_observation(player=player)["observation"]
        assert np.array_equal(seen, final.observe(player)["observation"])
    batch.step([114, 114])
    assert batch.states() == starts[[1, 0]]  # games 4 and 3
    batch.starts = starts[1]
    batch.step([114, 114])
    assert batch.states() == starts[[1, 1]]
    for wrong, cause in [
        (final, "is over"),
        (States.start(1, players=3), "players=3"),
        ([won], "be States"),
    ]:
        with pytest.raises(ValueError, match=cause):
            batch.reset(starts=wrong)


def test_an_agent_with_act_batch_is_not_shown_the_real_dice():
    class Peeker:
        def act(self, game):
            raise AssertionError

        def act_batch(self, batch, indices):
            assert batch.states(indices) == states
            for _ in range(5):
                batch.step(batch.random_actions())
            self.rolls = batch.states().records["pool"]
            return states.action_mask().argmax(1)

    (real := BatchEnv(50, seed=0)).reset()
    states = real.states()
    act_many(peeker := Peeker(), states)
    assert real.states() == states
    for _ in range(5):
        real.step(real.random_actions())
    assert (peeker.rolls == real.states().records["pool"]).all(1).mean() < 0.2


def test_every_route_to_finished_games_gives_the_same_states():
    rules, greedy = Rules(3, max_rounds=3, limit="nearest"), make("greedy", 0)
    (batch := BatchEnv(8, rules, seed=0)).reset()
    routes = [play_games([greedy], np.zeros((8, 3), int), rules, 0).final]
    while len(routes) < 6:
        step = batch.step(greedy.act_batch(batch))
        if (step.terminated | step.truncated).any():
            routes.append(batch.final_states())
            assert not batch.final_observation()["action_mask"].any()
    for states in routes:
        rebuilt = States.of([states.game(row) for row in range(len(states))])
        assert states.is_over.all() and not states.action_mask().any()
        assert np.array_equal(states.keys(), rebuilt.keys())
        assert pickle.dumps(states) == pickle.dumps(rebuilt)
        for action in range(rules.num_actions):
            with pytest.raises(ValueError, match="over"):
                states[:1].apply([action])
