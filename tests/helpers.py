"""Positions and games for tests."""

import itertools
import random
from contextlib import contextmanager
from pathlib import Path

import pytest

import otonakodomo_agents
from otonakodomo_env import Game, Record, Rules
from otonakodomo_env.engine.state import Ground

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
BOARDS = {
    "7x7": "...X.FF/.....FF/......./..X#.../SSS..../..S..../..S....",
    "13x13": "/".join(
        ["...X.......FF", "...........FF"]
        + ["............."] * 4
        + ["......#......", ".............", "..........X..", "............."]
        + ["SSS..........", "..S..........", "..S.........."]
    ),
}
STARTS = {
    "red": "c1 c2 a3 b3 c3",
    "yellow": "a7 b7 c9 c8 c7",
    "blue": "g9 g8 i7 h7 g7",
    "green": "i3 h3 g1 g2 g3",
}


def position(diagram="", players=2, **fields):
    """A game from part of the board, in which R2n1 is a red die with 2 on top and 1 to the north.

    The first line names the files. Dice that are not drawn wait on their start squares, showing 6.
    Other fields are those of a position's text.
    """
    files, *rows = [line.split() for line in diagram.strip().splitlines()] or [[]]
    drawn = {
        file + rank: cell
        for rank, *cells in rows
        for file, cell in zip(files, cells, strict=True)
        if cell != "."
    }
    for colour in list(STARTS)[: 3 if players == 3 else 4]:
        dice = [f"{at}:{cell[1:]}" for at, cell in drawn.items() if cell[0] == colour[0].upper()]
        waiting = [f"{at}:6n2" for at in STARTS[colour].split() if at not in drawn]
        fields[colour] = ",".join((dice + waiting)[:5])
    text = " ".join(f"{key}={value}" for key, value in fields.items())
    return Game.from_text(f"dicemond/1 players={players} {text}")


def after(game, steps):
    """A copy of the game after steps given by name. A name such as ? plays the first legal id."""
    game = game.copy()
    for name in steps.split():
        game.apply(game.legal_actions()[0] if name == "?" else game.action_id(name))
    return game


def legal(game):
    return {game.action_name(action) for action in game.legal_actions()}


def squares(game):
    return {name for name in legal(game) if name[0].isalpha() and name[1].isdigit()}


def steps_of(rules, seed, noise=0.25):
    """The steps of a game of greedy with random ids mixed in, which reaches every phase."""
    rng, game, greedy = random.Random(seed), Game(rules), otonakodomo_agents.make("greedy", seed)
    while not game.is_over:
        if dice := game.dice_to_roll:
            faces = rng.choices(range(1, 7), k=dice)
            step = faces[:1] * dice if rng.random() < 0.05 else faces
            game.roll(step)
        else:
            ids, ground = game.legal_actions(), game.observe()["observation"][0].ravel()
            rare = [a for a in ids if 30 <= a < 34 or (a >= 34 and ground[a - 34] == Ground.SIDE)]
            step = rng.choice(ids) if rng.random() < noise else greedy.act(game)
            step = rng.choice(rare) if rare and rng.random() < 2 * noise else step
            game.apply(step)
        yield step


def record_of(rules=None, seed=0, noise=0.25):
    rules = rules or Rules()
    return Record(rules, steps_of(rules, seed, noise))


def decisions(rules=None, seed=0, noise=0.25):
    """The positions of such a game in which a player is to act."""
    return [game for game in record_of(rules, seed, noise).positions() if game.legal_actions()]


def damaged(text, rng):
    """The text with a few characters cut, changed, doubled or put in."""
    pieces = ["", "", " ", "\n", "=", ",", "-1", "9", "0", "9" * 30, "é", "\0", '"', "[", "٣", "a1"]
    for _ in range(rng.randint(1, 3)):
        at, span = rng.randrange(len(text) + 1), rng.choice([0, 1, 1, 2, 9])
        elsewhere = text[rng.randrange(len(text) + 1) :][: rng.choice([1, 1, 2, 7])]
        text = text[:at] + rng.choice([elsewhere, rng.choice(pieces)]) + text[at + span :]
    return text


@contextmanager
def interrupted(pattern, after):
    """Ctrl-C comes just before a file is put in its place, once `after` such files have been."""
    count, replace = itertools.count(), Path.replace

    def replacing(path, target):
        if target.match(pattern) and next(count) == after:
            raise KeyboardInterrupt
        return replace(path, target)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("otonakodomo_env._util.folder.SAVE_EVERY", -1)
        patch.setattr(Path, "replace", replacing)
        yield
