"""`Rules.without`, and the 7x7 board. test_against_models.py compares whole games."""

import pickle

import numpy as np
import pytest

from helpers import after, legal, position, squares
from otonakodomo_env import BatchEnv, Game, Record, Rules, States
from otonakodomo_env.core.rules import PARTS
from otonakodomo_env.formats.board import BUILT_IN

HURDLE = """
     d    e    f
  4  R1n2 .    B1n2
"""


@pytest.mark.parametrize(
    "typed", ["swap,jump", "jump, swap", "JUMP swap", ["swap", "jump", "swap"], {"jump", "swap"}]
)
def test_parts_are_equal_however_they_are_typed(typed):
    rules = Rules(without=typed)
    assert rules.without == ("jump", "swap") and hash(rules) == hash(Rules(without="jump,swap"))
    assert rules.to_text().endswith(" without=jump,swap")
    assert Rules.from_dict(rules.to_dict()) == rules == pickle.loads(pickle.dumps(rules))


@pytest.mark.parametrize("wrong", ["jumps", ["jump", 3], 3, None, {"jump": False}])
def test_an_unknown_part_is_answered_with_the_six(wrong):
    with pytest.raises(ValueError, match="jump, tumble, swap, warp, cube, entry"):
        Rules(without=wrong)


def test_the_published_game_stores_nothing_new():
    assert "without" not in Rules().to_dict() and "without" not in Game().to_text()
    assert b"without" not in pickle.dumps(States.start(1))


def test_a_record_takes_the_parts_with_spaces():
    text = Record(Rules(without="jump,swap"), []).to_text().replace("jump,swap", "jump, swap")
    assert Record.from_text(text).rules.without == ("jump", "swap")


def test_without_jumps_and_tumbles():
    assert "g4" in squares(after(position(HURDLE, pool=1122), "d4"))
    no_jumps = after(position(HURDLE, pool=1122, without="jump"), "d4")
    assert squares(no_jumps) == {"c4", "d3", "d5", "e4"}
    assert "1n2" not in legal(after(position(HURDLE, pool=1122), "d4 d5"))
    assert legal(after(position(HURDLE, pool=1122, without="tumble"), "d4 d5")) == {"1n2"}


@pytest.mark.parametrize("entry", ["latched", "held"])
def test_in_the_short_game_the_first_die_on_the_centre_wins(entry):
    game = position("e\n 4 R1n2", pool=1122, without="entry,cube", entry=entry)
    assert after(game, "e4 e5").winner == 0
    assert "e5" not in squares(after(position("e\n 4 R1n2", pool=1122, without="entry"), "e4"))


@pytest.mark.parametrize(
    "fields",
    [
        {"without": "cube", "cube": 0},
        {"without": "entry", "qualified": "red"},
        {"without": "swap", "flags": "swapped", "may_act": "red"},
        {"without": "warp", "flags": "warp"},
    ],
)
def test_a_position_cannot_hold_what_is_left_out(fields):
    with pytest.raises(ValueError, match=f"without={fields['without']}"):
        position(pool=1111, **fields)


@pytest.mark.parametrize("part", PARTS)
def test_flat_steps_are_the_planes_steps_without_a_part(part):
    flat = BatchEnv(32, seed=0, encoding="flat", without=part, board="7x7", max_rounds=5)
    step = flat.reset()
    for _ in range(120):
        states, ids = flat.states(), flat.random_actions()
        assert np.array_equal(step.observation, states.observe(encoding="flat")["observation"])
        assert states.action_mask()[np.arange(32), states.from_flat(ids)].all()
        step = flat.step(ids)


def test_the_small_board_is_its_diagram():
    assert Rules(board=BUILT_IN["7x7"]) == Rules(board="7×7")
    assert Rules(board="7x7").shapes("flat") == ((588,), 93)
