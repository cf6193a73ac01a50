"""Says which rule a move breaks. The engine has refused it already: nothing here decides that."""

from ..core.game import Game
from ..formats.board import square_number
from ..formats.names import POSE_NAMES, colour_names
from ..formats.position import Die
from ..render.words import colours_of
from .notation import Words, name_square, options_by_words, square_to_fill, words_chosen

_DUE = {
    "lead": "you hold the cube, and must first choose roll, roll+1 or the cube move",
    "discard": "you must now take one purple die away, unused",
}


def broken_rule(game: Game, words: Words) -> str:
    """`words` have the shape of an option, and fit no legal one."""
    squares = [word for word in words if word[0].isalpha() and word[1].isdigit()]
    poses, verb, size = [word for word in words if word[0].isdigit()], words[0][:4], game.rules.size
    for square in squares:
        try:
            square_number(square, size)
        except ValueError:
            return f"{square} is off the board, which ends at {name_square(game, size**2 - 1)}"
    for pose in poses:
        if not any(name.startswith(pose) for name in POSE_NAMES):
            return f"{pose} is no pose: faces are 1 to 6, and the top and its opposite face no side"
    if words[: len(words_chosen(game))] != words_chosen(game):
        return f"your choice must begin with {' '.join(words_chosen(game))}"
    if game.phase == "setup":
        if words == tuple(poses):
            return f"no die left to place has {poses[0][0]} on top"
        return f"in the set-up you give only the pose of the die for {square_to_fill(game)}"
    if verb == "take" and game.phase != "lead":
        return f"no purple die left shows {words[0][4:]}"
    if game.phase in _DUE and not (verb == "cube" and game.phase == "lead"):
        return _DUE[game.phase]
    if verb in ("roll", "cube") and game.pool:
        return "only the cube's holder chooses that, as the dealer and before the roll"

    dice = {die.square: die for die in game.dice}
    if (die := dice.get(squares[0])) is None:
        return f"there is no die on {squares[0]}"
    if die.colour not in colours_of(game, game.player):
        return f"the die on {die.square} is {die.colour}, which is not your colour"
    if verb != "cube" and die.colour not in colour_names(game._get("may_act")):
        if game._get("swapped"):
            return "the action after a swap belongs to the colour that swapped"
        return f"{die.colour} has had its action in this turn"
    if len(squares) == 1:
        return f"a set needs a purple die with the new top, and none left shows {poses[0][0]}"
    if verb == "swap":
        return _swap_rule(game, die, dice.get(squares[1]))
    return _move_rule(game, die, squares[1], verb == "cube")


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
    table, square = game._tables[0], square_number(target, game.rules.size)
    warp = game._get("warp")
    if not by_cube and not warp and die.top not in game.pool:
        return f"a move needs a purple die like the top, {die.top}, and none is left"
    if any(other.square == target for other in game.dice) and (by_cube or target != die.square):
        return f"{target} is not empty"
    if table["foreign"][game.player, square]:
        return f"{target} is an area of another player, where your die may not end"
    if by_cube:
        centre = square == table["centre"]
        return "the cube move cannot go to the centre" if centre else "the cube move keeps the top"
    if square == table["centre"] and game.cube == "centre":
        return "the centre is closed while the cube is on it"
    if square == table["centre"] and die.colour not in game.qualified:
        return f"the centre is closed to {die.colour}, which has not qualified"
    where = f"{'in that pose ' * _begins_option(game, die.square, target)}on {target}"
    rule = f"no path of exactly {die.top} tumbles, and then any jumps, ends {where}"
    if square == table["centre"] and table["held"]:
        rule += ", which is open only while the other four dice meet the entry condition"
    return (
        rule + ", and a warp puts the purple face on top, outside all areas and the centre" * warp
    )


def _begins_option(game: Game, *words: str) -> bool:
    return any(option[: len(words)] == words for option in options_by_words(game))
