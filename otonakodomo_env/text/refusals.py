"""Says which rule a move breaks. The engine has refused it already: nothing here decides that."""

from ..core.game import Game
from ..formats.board import square_number
from ..formats.names import POSE_NAMES, colour_names
from ..formats.position import Die
from ..render.words import colours_of
from .notation import (
    Words,
    is_pose,
    is_square,
    name_square,
    options_by_words,
    square_to_fill,
    words_chosen,
)


def broken_rule(game: Game, words: Words) -> str:
    """`words` have the shape of an option, and fit no legal one."""
    return _spelling_rule(game, words) or _phase_rule(game, words) or _die_rule(game, words)


def _spelling_rule(game: Game, words: Words) -> str | None:
    size = game.rules.size
    for square in filter(is_square, words):
        try:
            square_number(square, size)
        except ValueError:
            return f"{square} is off the board, which ends at {name_square(game, size**2 - 1)}"
    for pose in filter(is_pose, words):
        if not any(name.startswith(pose) for name in POSE_NAMES):
            return f"{pose} is no pose: faces are 1 to 6, and the top and its opposite face no side"
    return None


def _phase_rule(game: Game, words: Words) -> str | None:
    """Why no option of this kind can be chosen now, whichever die it names."""
    first = words[0]
    needs_the_cube = first == "cube" or first.startswith("roll")
    if needs_the_cube and "cube" in game.rules.without:
        return "this game has no cube, so there is no cube move and no choice of roll"
    if first == "swap" and "swap" in game.rules.without:
        return "this game has no swaps"
    begun = words_chosen(game)
    if words[: len(begun)] != begun:
        return f"your choice must begin with {' '.join(begun)}"
    if game.phase == "setup":
        if is_pose(first):
            return f"no die left to place has {first[0]} on top"
        return f"in the set-up you give only the pose of the die for {square_to_fill(game)}"
    if game.phase == "lead":
        if first == "cube":
            return None
        return "you hold the cube, and must first choose roll, roll+1 or the cube move"
    if first.startswith("take"):
        return f"no purple die left shows {first.removeprefix('take')}"
    if game.phase == "discard":
        return "you must now take one purple die away, unused"
    if needs_the_cube and game.pool:
        return "only the cube's holder chooses that, as the dealer and before the roll"
    if is_pose(first):
        return "a pose alone names no die, so give the die's square first"
    return None


def _die_rule(game: Game, words: Words) -> str:
    squares = [word for word in words if is_square(word)]
    dice = {die.square: die for die in game.dice}
    by_cube = words[0] == "cube"
    die = dice.get(squares[0])
    if die is None:
        return f"there is no die on {squares[0]}"
    if die.colour not in colours_of(game, game.player):
        return f"the die on {die.square} is {die.colour}, which is not your colour"
    if not by_cube and die.colour not in colour_names(game._get("may_act")):
        if game._get("swapped"):
            return "the action after a swap belongs to the colour that swapped"
        return f"{die.colour} has had its action in this turn"
    if len(squares) == 1:
        return f"a set needs a purple die with the new top, and none left shows {words[1][0]}"
    if words[0] == "swap":
        return _swap_rule(game, die, dice.get(squares[1]))
    return _move_rule(game, die, squares[1], by_cube)


def _swap_rule(game: Game, die: Die, other: Die | None) -> str:
    if game.phase.endswith("pose"):
        return "the tops have been exchanged already, and only the facings are left to choose"
    if game._get("swapped"):
        return "only one swap may come before an action"
    if not _begins_option(game, "swap", die.square):
        return f"a swap starts from a side square of the die's own colour, and {die.square} is none"
    if other is None or other == die or other.colour != die.colour:
        return f"a swap is with another {die.colour} die"
    return f"a swap exchanges tops, so {die.square} gets {other.top} and {other.square} {die.top}"


def _move_rule(game: Game, die: Die, target: str, by_cube: bool) -> str:
    table = game._tables[0]
    square = square_number(target, game.rules.size)
    to_centre = square == table["centre"]
    if not by_cube and not game._get("warp") and die.top not in game.pool:
        return f"a move needs a purple die like the top, {die.top}, and none is left"
    if any(other.square == target for other in game.dice) and (by_cube or target != die.square):
        return f"{target} is not empty"
    if table["foreign"][game.player, square]:
        return f"{target} is an area of another player, where your die may not end"
    if by_cube:
        return (
            "the cube move cannot go to the centre" if to_centre else "the cube move keeps the top"
        )
    if to_centre and game.cube == "centre":
        return "the centre is closed while the cube is on it"
    if to_centre and die.colour not in game.qualified:
        return f"the centre is closed to {die.colour}, which has not qualified"

    rule = _path_rule(game, die, target)
    if to_centre and table["held"]:
        rule += ", which is open only while the other four dice meet the entry condition"
    if game._get("warp"):
        rule += ", and a warp puts the purple face on top, outside all areas and the centre"
    return rule


def _path_rule(game: Game, die: Die, target: str) -> str:
    slides = "tumble" in game.rules.without
    path = f"no path of exactly {die.top} {'steps' if slides else 'tumbles'}"
    if "jump" not in game.rules.without:
        path += ", and then any jumps,"
    if not _begins_option(game, die.square, target):
        return f"{path} ends on {target}"
    rule = f"{path} ends in that pose on {target}"
    if slides:
        rule += f", as a die slides and keeps its pose, {die.top}n{die.north}"
    return rule


def _begins_option(game: Game, *words: str) -> bool:
    return any(option[: len(words)] == words for option in options_by_words(game))
