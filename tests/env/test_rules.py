"""One test for each rule and ruling of docs/rules.md."""

import pytest

from helpers import STARTS, after, legal, position, squares
from otonakodomo_env import Die, Game, Plane, Rules


def die_on(game, square):
    return next((die for die in game.dice if die.square == square), None)


def set_up(players=2):
    game = Game(Rules(players))
    while game.phase.startswith("setup"):
        game.roll([1, 2, 3, 4, 5]) if game.dice_to_roll else game.apply(game.legal_actions()[0])
    return game


def test_r1_the_board():
    planes = Game(Rules(4)).observe(0)["observation"]
    marks = {0: ".....", 1: ".RYBG", 2: ".rybg", 3: ".rybg", 4: ".1234", 5: "#"}
    rows = zip(planes[Plane.GROUND][::-1], planes[Plane.GROUND_COLOUR][::-1], strict=True)
    assert ["".join(marks[g][c] for g, c in zip(*row, strict=True)) for row in rows] == [
        "ggY1.4Brr",
        "ggY...Brr",
        "YYY...BBB",
        "3.......2",
        "....#....",
        "4.......1",
        "RRR...GGG",
        "bbR...Gyy",
        "bbR2.3Gyy",
    ]


def test_set_up_fills_the_start_squares_in_order_with_the_tops_rolled():
    game = Game()
    game.roll([3, 3, 1, 6, 3])
    assert {name[0] for name in legal(game)} == set("136") and len(legal(game)) == 12
    assert {name[0] for name in legal(after(game, "6n2 3n1"))} == set("13")
    tops = {(die.colour, die.square): die.top for die in set_up().dice}
    assert tops == {(c, s): top for c in STARTS for top, s in enumerate(STARTS[c].split(), 1)}


@pytest.mark.parametrize(
    ("players", "order"), [(2, [0, 0, 1, 1]), (3, [0, 1, 2]), (4, [0, 1, 2, 3])]
)
def test_a_round_has_a_purple_die_for_each_action_and_then_the_deal_moves_on(players, order):
    game = set_up(players)
    for dealer in (0, 1):
        assert (game.dealer, game.rounds, game.dice_to_roll) == (dealer, dealer, len(order))
        game.roll(range(1, len(order) + 1))
        for face, turn in enumerate(order, 1):
            assert game.player == (dealer + turn) % players
            game = after(game, f"take{face}")
            assert face not in game.pool


def test_r2_with_three_players_greens_areas_are_ordinary():
    diagram = "a \n 5 R1n2"
    assert "a4" in squares(after(position(diagram, 3, pool=123), "a5"))
    assert "a4" not in squares(after(position(diagram, 4, pool=1234), "a5"))
    assert "a9" in squares(after(position(diagram, 3, pool=222, flags="warp"), "a5"))


def test_r3_the_die_is_right_handed():
    assert die_on(position("c \n 5 R1n4", pool=1234), "c5") == Die("red", "c5", 1, 4, 5)


def test_r4_a_die_may_stop_in_its_partners_areas_where_it_counts_for_nothing():
    game = position(
        """
           h     i
        5  .     G6n2
        3  .     R1n2
        2  Y1n2  .
        1  Y1n2  .
        """,
        pool=1234,
    )
    assert after(game, "i3 i2 ?").qualified == []
    assert "swap" not in legal(position("d \n 1 R1n2", pool=1234))
    assert after(position("i \n 2 R1n2", pool=1234), "i2 i1 ?").cube == "centre"


def test_r5_a_die_tumbles():
    game = after(position("c \n 5 R1n4", pool=1234), "c5")
    arrivals = {square: legal(after(game, square)) for square in ("c6", "d5", "c4", "b5")}
    assert arrivals == {"c6": {"3n1"}, "d5": {"2n4"}, "c4": {"4n6"}, "b5": {"5n4"}}


def test_a_move_needs_the_purple_die_that_matches_and_takes_it():
    assert not squares(after(position("c \n 5 R1n4", pool=2234), "c5"))
    assert after(position("c \n 5 R1n4", pool=1134), "c5 c6 3n1").pool == [1, 3, 4]


def test_r6_a_die_may_not_turn_straight_back_but_may_end_where_it_began():
    assert "c5" not in squares(after(position("c \n 5 R2n1", pool=1234), "c5"))
    assert "c5" in squares(after(position("c \n 5 R4n1", pool=1234), "c5"))


def test_dice_and_the_cube_block_a_tumble():
    game = position(
        """
           c     d     e
        6  .     B6n2  .
        5  Y6n2  R1n2  .
        4  .     G6n2  .
        """,
        pool=1234,
    )
    assert not squares(after(game, "d5"))


def test_r7_jumps_chain_over_dice_and_the_cube_and_keep_the_pose():
    game = position(
        """
           c     d     e     f
        6  .     .     .     B6n2
        5  R1n4  .     .     .
        """,
        pool=1234,
    )
    for square in ("d5", "f5", "f7"):
        assert legal(after(game, f"c5 {square}")) == {"2n4"}


def test_a_jump_needs_a_tumble_first():
    game = after(position("b c \n 5 R1n4 B6n2", pool=1234), "b5")
    assert squares(game) == {"b6", "a5", "b4", "d2", "d8"}  # not d5; these two by b4 and b6


def test_an_empty_centre_cannot_be_jumped_nor_entered_while_closed():
    game = after(position("c \n 5 R1n4", pool=1234, cube="spent"), "c5")
    assert "d5" in squares(game) and "f5" not in squares(game)
    assert not {"e5", "f5"} & squares(after(position("d \n 5 R2n1", pool=1234, cube=1), "d5"))
    landing = position("b c d \n 5 R1n4 . B6n2", pool=1234, cube="spent")
    assert "e5" not in squares(after(landing, "b5"))


def test_r8_a_move_may_touch_a_foreign_square_but_not_end_there():
    game = position(
        """
           a     b
        6  .     R1n2
        5  G6n2  .
        """,
        players=4,
        pool=1234,
    )
    assert not {"a6", "a4"} & squares(after(game, "b6"))
    touching = position("a b \n 6 . B6n2 \n 5 R1n2 .", 4, pool=1234)
    assert "c6" in squares(after(touching, "a5"))


def test_r16_a_set_gives_any_pose_of_a_purple_face_the_present_top_included():
    game = after(position("c \n 5 R1n4", pool=1155), "c5")
    assert legal(game) - squares(game) == {"1n2", "1n3", "1n4", "1n5", "5n1", "5n3", "5n4", "5n6"}
    assert die_on(after(game, "5n1"), "c5").top == 5 and after(game, "5n1").pool == [1, 1, 5]


def test_r9_only_the_dealer_warps_twice_if_need_be_and_never_to_an_area():
    game = set_up()
    game.roll([6, 6, 6, 6])
    targets = squares(after(game, "c1"))
    assert len(targets) == 81 - 20 - 4 * 6 - 1 and not {"h8", "d9", "e5", "c1"} & targets
    assert {name[0] for name in legal(after(game, "c1 f6"))} == {"6"}
    game = after(game, "c1 f6 ? a7 f4 ?")
    assert game.player == 1 and not squares(after(game, "g9"))


def test_purple_dice_that_only_come_to_agree_allow_no_warp():
    game = set_up()
    game.roll([5, 6, 6, 6])
    assert not squares(after(game, "take5 c1"))


def test_r15_each_colour_acts_once_and_a_pass_leaves_either_free():
    game, red, yellow = position(pool=1234), *(set(STARTS[c].split()) for c in ("red", "yellow"))
    assert squares(after(game, "c3 1n2")) == yellow
    assert squares(after(game, "c7 1n2")) == red
    assert squares(after(game, "take1")) == red | yellow


def test_r10_a_swap_exchanges_tops_once_and_binds_the_action_to_its_colour():
    game = position("d e \n 9 R2n1 . \n 8 . R5n1", pool=1234)
    assert legal(after(game, "swap")) == {"d9"}
    assert legal(after(game, "swap d9")) == {"e8", "c1", "c2", "a3"}
    game = after(game, "swap d9 e8 5n3 2n6")
    assert (die_on(game, "d9")[2:4], die_on(game, "e8")[2:4]) == ((5, 3), (2, 6))
    assert "swap" not in legal(game) and squares(game) == {"d9", "e8", "c1", "c2", "a3"}
    assert squares(after(game, "take1")) == set(STARTS["yellow"].split())


TWO_FRONTS = """
   h     i
9  R6n2  .
8  .     R6n2
7  R1n2  .
5  B6n2  .
"""


def test_three_fronts_meet_the_entry_condition():
    game = after(position(TWO_FRONTS, 3, pool=123), "h7 h8 ?")
    assert (game.qualified, game.cube) == (["red"], "centre")


def test_two_fronts_need_both_sides():
    def diagram(side):
        return f"d h i \n 9 {side} R6n2 . \n 8 . . R6n2 \n 5 . . R1n2"

    assert after(position(diagram("R6n2"), pool=1234), "i5 i4 ?").qualified == ["red"]
    assert after(position(diagram("."), pool=1234), "i5 i4 ?").qualified == []


def test_the_framed_corner_takes_the_cube_once():
    assert after(position("i \n 8 R1n2", pool=1234), "i8 i9 ?").cube == 0
    assert after(position("i \n 8 R1n2", pool=1234, cube=1), "i8 i9 ?").cube == 1


@pytest.mark.parametrize(("first", "cube"), [("blue", 0), ("yellow", "centre")])
def test_r11_the_second_player_to_qualify_takes_the_cube(first, cube):
    assert after(position(TWO_FRONTS, pool=1234, qualified=first), "h7 h8 ?").cube == cube


def test_r12_latched_entry_lasts_and_held_entry_needs_the_other_four_dice():
    fields = {"pool": 1234, "qualified": "red", "cube": "spent"}
    alone, held = "d \n 5 R1n2", "d h i \n 9 . R6n2 R6n2 \n 8 . R6n2 . \n 5 R1n2 . ."
    assert "e5" in squares(after(position(alone, **fields), "d5"))
    assert "e5" not in squares(after(position(alone, entry="held", **fields), "d5"))
    assert "e5" in squares(after(position(held, entry="held", **fields), "d5"))
    leaving = position("h i \n 9 R6n2 R6n2 \n 8 R6n2 .", entry="held", **fields | {"pool": 1236})
    assert "e5" not in squares(after(leaving, "h8"))


def test_r13_the_centre_needs_an_exact_count_and_wins_at_once():
    fields = {"pool": 1234, "qualified": "red", "cube": "spent", "rounds": 4}
    crossing = squares(after(position("d \n 5 R2n1", **fields), "d5"))
    assert "f5" in crossing and "e5" not in crossing
    for diagram, steps in (("d \n 5 R1n2", "d5 e5"), ("b d \n 5 R1n2 B6n2", "b5 e5")):
        game = after(position(diagram, **fields), steps)
        assert (game.outcome[:2], game.rounds, game.rewards()) == (("centre", 0), 4, [1, -1])


def test_the_cubes_holder_chooses_only_as_dealer():
    last = {"pool": 1, "player": 1, "actions_left": 1, "may_act": "blue"}
    assert legal(after(position(cube=1, **last), "take1")) == {"roll", "roll+1", "cube"}
    assert after(position(cube=0, **last), "take1").dice_to_roll == 4


def test_r17_with_one_more_die_the_holder_takes_three_of_five():
    game = after(position(cube=0, phase="lead"), "roll+1")
    game.roll([6, 6, 6, 6, 1])
    assert "f6" not in squares(after(game, "c1"))
    game = after(game, "take6 take6")
    assert (game.player, legal(game)) == (0, {"take1", "take6"})
    game = after(game, "take1")
    assert (game.player, game.pool, game.cube) == (1, [6, 6], 0)


def test_the_cube_move_replaces_the_round_and_spends_the_cube():
    game = position("d \n 9 R2n1", cube=0, phase="lead")
    targets = squares(after(game, "cube d9"))
    assert {"i9", "i1", "f5"} <= targets and not {"e5", "a1", "d9"} & targets
    assert legal(after(game, "cube d9 i9")) == {"2n1", "2n3", "2n4", "2n6"}
    assert "swap" not in legal(game) | legal(after(game, "cube"))
    game = after(game, "cube d9 i9 2n6")
    assert (game.cube, game.rounds, game.dealer, game.dice_to_roll) == ("spent", 1, 1, 4)


def test_r14_the_round_limit_is_a_draw():
    game = after(position(pool=1234, max_rounds=1), "take1 take2 take3 take4")
    assert (game.outcome.reason, game.winner, game.rewards()) == ("round_limit", None, [0, 0])
    assert (game.legal_actions(), game.dice_to_roll) == ([], 0)
