import copy
import pickle
import random

import numpy as np
import pytest

from helpers import BOARDS, after, damaged, decisions, position, record_of
from otonakodomo_env import Game, IllegalActionError, MalformedActionError, Plane, Rules, env
from otonakodomo_env.engine.state import Phase
from otonakodomo_env.envs.options import observation_space


@pytest.fixture(scope="module")
def positions():
    every = [Rules(2), Rules(3, "held"), Rules(4, board="11x11"), Rules(board=BOARDS["7x7"])]
    every += [Rules(4), Rules(2, max_rounds=2)]
    return [game for seed, r in enumerate(every) for game in record_of(r, seed).positions()]


def test_text_round_trips_in_every_phase(positions):
    assert {game.phase for game in positions} == {phase.name.lower() for phase in Phase}
    for game in positions:
        twin = Game.from_text(game.to_text())
        assert (twin.legal_actions(), twin.outcome) == (game.legal_actions(), game.outcome)
        assert np.array_equal(twin.observe()["observation"], game.observe()["observation"])
        assert twin == game


def test_a_forfeit_round_trips_from_every_phase(positions):
    for game in {game.phase: game.copy() for game in positions if not game.is_over}.values():
        offender, share = game.player, 1 / (game.rules.players - 1)
        game.forfeit()
        assert Game.from_text(game.to_text()).outcome == game.outcome
        assert game.outcome[::2] == ("forfeit", offender)
        assert game.rewards() == [-1 if p == offender else share for p in range(game.rules.players)]


def test_observations_are_in_bounds_and_only_the_actor_has_a_mask(positions):
    for game in positions[::7]:
        for player in range(game.rules.players):
            seen = game.observe(player)
            assert observation_space(game.rules, "planes").contains(seen["observation"])
            ids = np.flatnonzero(seen["action_mask"]).tolist()
            assert ids == (game.legal_actions() if player == game.player else [])


def test_positions_that_differ_in_more_than_the_round_have_different_planes(positions):
    meanings = {}
    for game in positions:
        if not game.is_over:
            text = [word for word in game.to_text().split() if "rounds=" not in word]
            assert meanings.setdefault(game.observe(0)["observation"].tobytes(), text) == text


def test_every_seat_sees_its_own_start_alike():
    game = Game(Rules(4))
    for _ in range(4):
        game.roll([1, 2, 3, 4, 5])
        for pose in (0, 5, 10, 15, 16):
            game.apply(pose)
    views = [game.observe(player)["observation"][: Plane.CHOSEN] for player in range(4)]
    assert all(np.array_equal(view, views[0]) for view in views)


def test_names_and_ids_are_inverses_in_the_boards_frame():
    game = position(pool=12, player=1)
    assert [game.action_id(game.action_name(action)) for action in range(115)] == list(range(115))
    assert (game.action_name(34), game.action_name(35)) == ("i9", "h9")
    with pytest.raises(MalformedActionError, match="'z9' names no action"):
        game.action_id("z9")


def test_possible_rolls():
    rolls = dict(Game().possible_rolls())
    assert len(rolls) == 252 and sum(rolls.values()) == pytest.approx(1)
    assert rolls[1, 1, 2, 3, 3] == pytest.approx(30 / 6**5)
    assert position(pool=1234).possible_rolls() == []


def test_kinds_of_option():
    kinds = {option.kind for option in position("d \n 9 R2n1", pool=1234).options()}
    assert kinds == {"move", "set", "pass", "swap"}
    assert {o.kind for o in position(cube=0, phase="lead").options()} == {"roll", "cube_move"}


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_copies_are_equal_and_apart(clone):
    game = after(position(pool=1234), "c3")
    twin = clone(game)
    assert twin == game
    twin.apply(0)
    assert twin != game


@pytest.mark.parametrize("action", [-1, 115, 2**70, 1.0, True, None, "c3", [3], np.array([1, 2])])
def test_a_malformed_action_changes_nothing(action):
    game = position(pool=1234)
    with pytest.raises(MalformedActionError, match=r"from 0 to 114.*24 \(take1\)"):
        game.apply(action)
    assert game == position(pool=1234)


def test_an_illegal_action_says_what_was_chosen_and_what_is_legal():
    game = position(pool=1234)
    with pytest.raises(IllegalActionError, match=r"29 \(take6\) is illegal.*24 \(take1\)"):
        game.apply(np.int32(29))
    assert game == position(pool=1234)
    with pytest.raises(IllegalActionError, match="must first roll 5 dice"):
        Game().apply(0)


@pytest.mark.parametrize("faces", [[1] * 4, [1] * 6, [0] * 5, [7] * 5, [1.0] * 5, 5, "12345", None])
def test_an_impossible_roll_changes_nothing(faces):
    game = Game()
    with pytest.raises(ValueError, match=r"5 dice must be rolled|from 1 to 6"):
        game.roll(faces)
    assert game == Game()


@pytest.mark.parametrize(
    ("diagram", "fields", "cause"),
    [
        ("a \n 1 R1n2", {}, "a1 is foreign to red"),
        ("e \n 5 R1n2", {}, "two pieces stand on e5"),
        ("c \n 5 R1n6", {}, "'1n6' is not a pose"),
        ("i \n 9 R1n2", {}, "framed corner"),
        ("", {"pool": 123}, "4 purple dice must be left"),
        ("", {"pool": 2222}, "flags=warp"),
        ("", {"dealer": 1}, "the dealer is player 0"),
        ("", {"qualified": "red,blue"}, "two players have qualified"),
        ("", {"phase": "die", "die": "g7"}, "are not legal"),
        ("", {"dealr": 0}, "Did you mean 'dealer'"),
    ],
)
def test_an_impossible_position_is_refused_with_the_cause(diagram, fields, cause):
    with pytest.raises(ValueError, match=cause):
        position(diagram, **{"pool": 1234} | fields)


def test_a_damaged_position_is_refused_or_plays_on():
    rng, texts, accepted = random.Random(0), [game.to_text() for game in decisions()], 0
    for _ in range(3000):
        try:
            game = Game.from_text(damaged(rng.choice(texts), rng))
        except ValueError:
            continue
        accepted += 1
        for _ in range(20):
            if game.dice_to_roll:
                game.roll(rng.choice(game.possible_rolls())[0])
            elif not game.is_over:
                game.apply(rng.choice(game.legal_actions()))
        assert Game.from_text(game.to_text()) == game
    assert 20 < accepted < 1000
    with pytest.raises(ValueError, match="limit of 10,000"):
        Game.from_text("dicemond/1" + " " * 10**6)


def test_a_seeded_roll_is_the_environments():
    aec, game = env(), Game()
    aec.reset(seed=7)
    while game.rounds < 3:
        game.roll_seeded(7)
        assert game == aec.unwrapped.game
        assert game.mid_option == (game.phase not in ("setup", "act"))
        aec.step(action := game.legal_actions()[-1])
        game.apply(action)
