import itertools
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np

from helpers import BOARDS, after, position, record_of
from otonakodomo_env import Game, Rules
from otonakodomo_env.formats.board import square_name
from otonakodomo_env.render.route import last_route


def route(game):
    squares, tumbles = last_route(game)
    return [square_name(square, game.rules.size) for square in squares], tumbles


def test_the_route_of_a_tumble_and_two_jumps():
    game = position("c f \n 6 . B6n2 \n 5 R1n4 .", pool=1234)
    assert route(game) == ([], 0)
    assert route(after(game, "c5 f7 2n4")) == (["c5", "d5", "f5", "f7"], 1)
    assert route(after(position(pool=2222, flags="warp"), "c3 f6 ?")) == (["c3", "f6"], 0)


def test_every_move_that_the_engine_allows_has_a_route():
    moves = 0
    for seed in range(6):
        for before, game in itertools.pairwise(record_of(Rules(), seed).positions()):
            if before.phase == "land" and not before._get("warp"):
                assert route(game)[1] == before._get("pose")[before._get("die")] // 4 + 1
                moves += 1
    assert moves > 200


def test_each_fact_shows_in_the_picture_and_the_diagram():
    games = [
        position("c \n 5 R1n4", pool=1234),
        position("c \n 5 R1n2", pool=1234),
        position("c \n 5 R1n4", pool=1235),
        position("c \n 5 R1n4", pool=1234, qualified="blue"),
        position("c \n 5 R1n4", pool=1234, cube=1),
        position("c \n 5 R1n4", pool=1234, cube="spent"),
        position("c \n 5 R1n4", pool=1234, rounds=1),
    ]
    for draw in (str, Game.to_svg, lambda game: game.to_image().tobytes()):
        assert len(set(map(draw, games))) == len(games)


def test_the_svg_and_the_image_have_one_size_that_suits_video():
    for board in ("9x9", *BOARDS.values()):
        game = record_of(Rules(4, board=board, max_rounds=2)).game
        svg, image = ElementTree.fromstring(game._repr_svg_()), game.to_image()
        assert image.shape == (int(svg.get("height")), int(svg.get("width")), 3)
        assert image.dtype == np.uint8 and image.shape[0] % 16 == image.shape[1] % 16 == 0


def test_playing_loads_no_drawing_or_learning_library():
    script = """
import sys, otonakodomo_env, otonakodomo_agents, otonakodomo_experiments
aec = otonakodomo_env.env(render_mode="ansi"); aec.reset(); aec.render()
print([name for name in ("PIL", "matplotlib", "pygame", "torch") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
