import random

import pytest

from helpers import damaged
from otonakodomo_env import Rules

ROWS = [
    ".....X.FF",
    ".......FF",
    ".........",
    "........X",
    "....#....",
    ".........",
    "SSS......",
    "..S......",
    "..S......",
]
PLAIN = "\n".join(ROWS)
TYPED = {
    "crlf": PLAIN.replace("\n", "\r\n").encode(),
    "bom": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "lower case": PLAIN.lower().encode(),
    "tabs": "\n".join("\t".join(row) for row in ROWS).encode(),
    "full width": "".join(c if c == "\n" else chr(ord(c) + 0xFEE0) for c in PLAIN).encode("cp932"),
    "blank lines": PLAIN.replace("\n", "\n\n").encode(),
    "title": f"# Sheet from the box, 2024\nダイスモンド\n{PLAIN}".encode(),
    "banner and legend": f"######## 9x9 ########\n{PLAIN}\nS F X # .".encode(),
    "coordinates": "\n".join(
        [*(f"{9 - n}  {' '.join(row)}" for n, row in enumerate(ROWS)), "   a b c d e f g h i"]
    ).encode(),
}


@pytest.mark.parametrize("typed", TYPED)
def test_a_board_is_the_same_however_it_was_typed(typed, tmp_path):
    (path := tmp_path / "board.txt").write_bytes(TYPED[typed])
    assert Rules(board=path) == Rules(board=str(path)) == Rules(board=PLAIN)
    assert Rules(board=path).board == "/".join(ROWS)


def test_the_diagram_of_a_built_in_board_is_that_board():
    rows = ["...X...FF", *ROWS[1:3], ".........", "....#....", "........X", *ROWS[6:]]
    assert Rules(board="\n".join(rows)) == Rules()


@pytest.mark.parametrize(
    ("line", "row", "cause"),
    [
        (3, "...Q.....", "line 3, column 4: 'Q'"),
        (3, "........", "line 3, column 8: this row has 8 squares"),
        (5, "...#.....", "line 5, column 5: the middle square"),
        (3, "....S....", "found 6 start squares"),
        (1, "X......FF", "line 1, column 1|falls on"),
        (9, "", "found 8 rows"),
    ],
)
def test_a_wrong_board_is_refused_with_the_place(line, row, cause):
    with pytest.raises(ValueError, match=cause):
        Rules(board="\n".join([*ROWS[: line - 1], row, *ROWS[line:]]))


@pytest.mark.parametrize(
    "options",
    [{"players": 5}, {"players": 2.5}, {"entry": "hold"}, {"max_rounds": 0}, {"board": "8x8"}],
)
def test_wrong_options_are_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        Rules(**options)


def test_a_damaged_board_is_refused_or_whole(tmp_path):
    rng, accepted = random.Random(0), 0
    for _ in range(1500):
        try:
            board = Rules(board=damaged(PLAIN, rng)).board
        except ValueError:
            continue
        accepted += 1
        assert [board.count(mark) for mark in "SFX#"] == [5, 4, 2, 1]
    assert accepted > 20
    (tmp_path / "big").write_bytes(b"." * 10**6)
    with pytest.raises(ValueError, match="limit of 20,000"):
        Rules(board=tmp_path / "big")
