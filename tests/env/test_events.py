# ruff: noqa: E501
import functools
import itertools
import re

import pytest

from helpers import after, position, record_of
from otonakodomo_env import Game, Record, Rules, render
from otonakodomo_env.render import Event

NAMES = ["td", "You"]
JUMPS = "c f \n 6 . B6n2 \n 5 R1n4 ."
NEARLY = "f h i \n 9 . . . \n 8 R3n1 R6n2 R6n2"


def event(game, steps):
    ids, reached = [], game
    for name in steps.split():
        ids.append(reached.legal_actions()[0] if name == "?" else reached.action_id(name))
        reached = after(reached, name)
    return Event(game, ids, reached)


@functools.cache
def events_of(players, seed):
    record = record_of(Rules(players), seed)
    return record, render.list_events(record.positions(), record.steps)


@pytest.mark.parametrize(
    ("diagram", "fields", "steps", "sentence"),
    [
        (JUMPS, {"pool": 1234}, "c5 f7 2n4", "takes the purple 1, and moves red from c5 to f7, jumping twice; it now shows 2, with 4 to the north."),
        (JUMPS, {"pool": 1234}, "c5 3n1", "takes the purple 3, and sets red on c5 to show 3, with 1 to the north."),
        (JUMPS, {"pool": 1234}, "c5 1n2", "takes the purple 1, and sets red on c5 to 1 again, with 2 to the north."),
        (JUMPS, {"pool": 1234}, "take4", "takes the purple 4, and passes."),
        ("", {"pool": 2222, "flags": "warp"}, "c3 f6 2n3", "takes the purple 2, and warps red from c3 to f6; it now shows 2, with 3 to the north."),
        ("d \n 9 R2n1", {"pool": 1234}, "swap d9 c1 6n4 2n3", "swaps the tops of red on d9 and c1, to show 6 and 2, with 4 and 3 to the north."),
        ("", {"phase": "lead", "cube": 0}, "roll+1", "keeps the cube, and chooses to roll one more purple die."),
        ("", {"phase": "lead", "cube": 0}, "cube a7 d4 6n5", "spends the cube and the whole round to put yellow from a7 on d4, with 5 to the north."),
        ("", {"phase": "discard", "cube": 0, "flags": "extra", "pool": 125}, "take5", "takes the extra purple 5 away, unused."),
        (NEARLY, {"pool": 1234, "qualified": "blue"}, "f8 h9 ?", "Red has qualified for the centre. td gets the cube, which leaves the centre."),
        ("d \n 5 R1n4", {"pool": 1234, "cube": "spent", "qualified": "red"}, "d5 e5", "takes the purple 1, and moves red from d5 to the centre."),
    ],
)  # fmt: skip
def test_each_kind_of_action_has_its_sentence(diagram, fields, steps, sentence):
    told = event(position(diagram, **fields), steps).describe(NAMES)
    assert told.startswith("td ") and told.endswith(sentence)


def test_the_second_person_and_advice():
    passed = event(position(pool=1234), "take4")
    assert passed.describe(["You", "td"]) == "You take the purple 4, and pass."
    assert event(position(JUMPS, pool=1234), "c5 c6 3n1").advise() == (
        "Take the purple 1, and move red from c5 to c6; it will show 3, with 1 to the north."
    )


@pytest.mark.parametrize("players", [2, 3, 4])
def test_events_are_a_records_lines_and_name_the_purple_die_that_went(players):
    record, events = events_of(players, 0)
    assert tuple(step for e in events for step in e.steps) == record.steps
    text = record.to_text()
    for e in events:
        assert e.notation in text
        if e.faces and e.kind != "roll" and e.after.phase != "over":
            assert sorted([*e.after.pool, *e.faces]) == e.before.pool
            assert f"purple {e.faces[0]}" in e.describe()


def test_every_event_is_marked_where_it_happened_and_nowhere_else():
    first = {e.kind: e for seed in range(4) for e in events_of(2, seed)[1]}
    assert len(first) == 10  # all but the forfeit
    for kind, e in first.items():
        plain, marked = render.board_svg(e.after), render.board_svg(e.after, [e])
        assert len(marked) > len(plain), kind
        changed = {die.square for die in set(e.after.dice) - set(e.before.dice)}
        assert changed <= set(e.squares)
        assert marked.count('width="62" height="62" rx="11"') == (
            2 if kind == "swap" else bool(e.squares)
        )
        lines = marked.count("<polyline") - plain.count("<polyline")
        assert bool(lines) == (kind in ("move", "swap"))


def test_no_two_options_have_the_same_words_or_the_same_picture():
    games = {e.kind: e.before for seed in range(2) for e in events_of(2, seed)[1]}
    kinds = set()
    for game in games.values():
        options = [Event(game, option.steps, option.game) for option in game.options()]
        assert len({e.advise() for e in options}) == len(options)
        kinds |= {e.kind for e in options}
        few = [list(alike)[:4] for _, alike in itertools.groupby(options, lambda e: e.kind)]
        drawn = {e.after.to_text(): e for e in itertools.chain(*few) if e.squares}.values()
        assert len({render.board_svg(game, planned=e) for e in drawn}) == len(drawn)
    assert len(kinds) == 9  # all but rolls and forfeits


def boxes(svg, ending):
    """The left, top, right and bottom of each rectangle whose tag ends so."""
    found = re.findall(rf'<rect x="(\S+)" y="(\S+)" width="(\S+)" height="(\S+)"[^>]*{ending}', svg)
    return [(x, y, x + w, y + h) for x, y, w, h in (map(float, box) for box in found)]


def test_numbers_cover_no_face_nor_each_other_and_chips_stay_on_the_picture():
    def overlap(a, b):
        return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]

    events = events_of(4, 0)[1][24:]
    for last in range(12, len(events), 3):
        game = events[last - 1].after
        svg = render.board_svg(game, events[last - 12 : last])
        tags = boxes(svg, 'fill="#22252b" stroke="#ffffff"')
        assert tags and not any(overlap(*pair) for pair in itertools.combinations(tags, 2))
        for x, y, _ in (render.square_box(game, die.square) for die in game.dice):
            cross = (x + 20, y + 3, x + 44, y + 61), (x + 3, y + 20, x + 61, y + 44)
            assert not any(overlap(tag, arm) for tag in tags for arm in cross)
    svg = render.board_svg(game, [event(position(pool=1234), "take4")] * 12)
    assert ">12</text>" in svg and max(box[2] for box in boxes(svg, 'rx="6"')) < 628


def test_a_chips_number_is_not_part_of_its_words():
    events = events_of(4, 0)[1]
    last = next(n for n, e in enumerate(events) if e.kind == "roll" and e.before.rounds == 1)
    svg = render.board_svg(events[last].after, events[last - 2 : last + 1])
    assert ">roll</text>" in svg and "3 roll" not in svg
    assert re.search(r'fill="#ffffff" text-anchor="middle">3</text><text[^>]*>roll<', svg)


def test_several_paths_have_their_dices_colours_and_share_no_stretch():
    inks = {"red": "#a52c24", "yellow": "#86620a", "blue": "#1d4f8c", "green": "#1a6a49"}
    moves = [e for e in events_of(4, 0)[1] if e.kind == "move"]
    for first in range(0, len(moves) - 6, 3):
        shown = moves[first : first + 6]
        svg = render.board_svg(shown[-1].after, shown)
        lines = re.findall(r'points="([^"]*)" fill="none" stroke="(\S+)" stroke-width="3"', svg)
        moved = {die.colour for e in shown for die in e.after.dice if die.square == e.squares[-1]}
        assert {ink for _, ink in lines} == {inks[colour] for colour in moved}
    svg = render.board_svg(moves[0].after, [moves[0]] * 6)
    lines = re.findall(r'points="([^"]*)" fill="none" stroke="\S+" stroke-width="3"', svg)
    assert len(set(lines)) == len(lines) >= 6


@pytest.mark.parametrize("without", ["jump", "tumble", "entry", "jump,tumble,swap,warp,cube"])
def test_paths_and_sentences_leave_out_what_the_rules_do(without):
    rules, moves = Rules(without=without, max_rounds=20), 0
    banned = {"jump": "jump", "tumble": " moves ", "cube": "cube", "entry": "qualif"}
    banned |= {"swap": "swap", "warp": "warp"}
    for seed in range(3):
        record = record_of(rules, seed)
        for e in render.list_events(record.positions(), record.steps):
            words = e.describe() + " ".join(goal.task for goal in render.list_goals(e.after))
            assert not [part for part in rules.without if banned[part] in words], words
            if e.kind == "warp":
                assert e.before._get("warp")
            moves += e.kind == "move"
    assert moves > 10


def test_a_warp_is_not_told_as_a_jump_that_the_rules_forbid():
    warped = event(position(JUMPS, pool=1111, flags="warp", without="tumble,jump"), "c5 f7 1n4")
    jumped = event(position(JUMPS, pool=1111, flags="warp", without="tumble"), "c5 f7 1n4")
    assert (warped.kind, jumped.kind) == ("warp", "move")
    slid = event(position(JUMPS, pool=1234, without="tumble"), "c5 f7 1n4")
    assert slid.describe(NAMES).endswith("and slides red from c5 to f7, jumping twice.")


def test_a_move_that_ends_the_last_round_is_not_told_as_a_win():
    game = after(position("f \n 6 B1n2", pool=1234, max_rounds=1), "take2 take3 take4")
    last = event(game, "f6 f7 ?")
    assert last.after.is_over and "moves blue from f6 to f7" in last.describe()


def test_a_position_shows_no_path_unless_a_move_led_to_it():
    moved = 0
    for e in events_of(2, 0)[1]:
        has_path = e.after.to_svg() != Game.from_text(e.after.to_text()).to_svg()
        assert has_path == (e.kind in ("move", "warp", "cube_move")), e
        moved += has_path
    assert moved > 25


def ended(limit, ahead=False):
    game = position("d \n 6 R1n4" * ahead, pool=1234, max_rounds=1, limit=limit)
    return after(game, "take1 take2 take3 take4")


def test_the_end_says_who_and_why():
    won = after(position("d \n 5 R1n4", pool=1234, cube="spent", qualified="red"), "d5 e5")
    gave_up = position(pool=1234)
    one_of_three = position(players=3, pool=123)
    gave_up.forfeit(), one_of_three.forfeit()
    assert render.describe(one_of_three).startswith("The others share the win: Player 0 forfeited")
    for game, sentence, headline in (
        (won, "td wins in round 1: a red die reached the centre.", "Player 0 wins in round 1"),
        (gave_up, "You win: td forfeited in round 1.", "Player 0 forfeits"),
        (ended("draw"), "A draw: nobody reached the centre within", "Drawn after 1 round"),
        (ended("nearest"), "were tied for the least distance", "tied for nearest"),
        (
            ended("nearest", ahead=True),
            "td wins at the limit of 1 round, with",
            "0 wins as the nearest",
        ),
    ):
        assert sentence in render.describe(game, NAMES)
        assert headline in str(game) and headline in game.to_svg()


def test_each_colour_is_told_what_it_needs():
    def red(diagram, **fields):
        return render.list_goals(position(diagram, pool=1234, **fields))[0]

    assert red("").squares == ["i9", "h9", "i8", "h8"]
    assert red(NEARLY).task == "needs 1 more in its far corner, or 2 on its diamonds"
    assert set(red(NEARLY).squares) == {"h9", "i9", "d9", "i4"}
    assert red("", qualified="red").squares == ["i9"]
    assert red("", qualified="red", cube=1).squares == ["e5"]
    assert "needs 3 more" in red("", qualified="red", cube=1, entry="held").task


def test_the_frames_of_an_animation_have_one_size():
    record = record_of(Rules(4, board="7x7", max_rounds=1))
    events = render.list_events(record.positions(), record.steps)
    names = ["a very\nlong \ud800名前 " * 9] * 4
    shapes = {render.event_image(e, names).shape for e in (events[0].before, *events[-2:])}
    assert shapes == {(704, 512, 3)}


def test_bad_arguments_are_named():
    game, record = position(pool=1234), Record(Rules(), [(1, 2, 3, 4, 5)])
    for call, cause in (
        (lambda: render.describe(game, ["one"]), "2 names"),
        (lambda: render.board_svg(record), "position must be of type Game"),
        (lambda: render.board_svg(game, [game]), "of type Event"),
        (lambda: Event(game, [-1], game), "a step must be"),
        (lambda: event(game, "c1"), "whole option"),
        (lambda: render.list_events([game], record.steps), "need 2 positions"),
        (lambda: render.list_events([3, 4], record.steps), "each position must be of type Game"),
        (lambda: render.list_events(record, record.steps), "expected positions and steps"),
        (lambda: Event(game, "take1", game), "steps must be a list"),
        (lambda: Event(game, [24.0], game), "a step must be"),
        (lambda: render.event_image(game, None, 3), "preface must be of type str"),
        (lambda: render.square_box(game, "z9"), "not a square"),
    ):
        with pytest.raises(ValueError, match=cause):
            call()
