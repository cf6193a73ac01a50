"""An option as words. They are those of a record, such as "c3 d5 2n6"."""

from typing import TypeAlias

from .._util.checks import brief
from ..core.game import Game, Option
from ..formats.board import square_name

Words: TypeAlias = tuple[str, ...]

#: For each phase within an option: the verb that opens the option, and how many words after it have
#: been chosen. Those are, in order, the die's square, the target and the die's pose.
_CHOSEN: dict[str, tuple[Words, int]] = {
    "die": ((), 1),
    "land": ((), 2),
    "swap_die": (("swap",), 0),
    "swap_partner": (("swap",), 1),
    "swap_pose": (("swap",), 2),
    "swap_partner_pose": (("swap",), 3),
    "cube_die": (("cube",), 0),
    "cube_target": (("cube",), 1),
    "cube_pose": (("cube",), 2),
}


def is_pose(word: str) -> bool:
    """Whether a word is like "2n6", or like "2", which leaves the facing out."""
    return word[0].isdigit()


def is_square(word: str) -> bool:
    return word[0].isalpha() and word[1].isdigit()


def check_choosing(game: Game) -> None:
    if not isinstance(game, Game):
        raise ValueError(f"expected a Game, not {brief(game)}")
    if game.is_over or game.dice_to_roll:
        raise ValueError(f"there is nothing to choose: {game._situation()}")


def name_square(game: Game, square: int) -> str:
    return square_name(int(square), game.rules.size)


def square_to_fill(game: Game) -> str:
    """The start square that the set-up has come to."""
    return name_square(game, game._tables["starts"].flat[game._get("die")])


def words_chosen(game: Game) -> Words:
    """The words so far of an option that has been begun."""
    if not game.mid_option:
        return ()
    verb, count = _CHOSEN[game.phase]
    words = []
    if count >= 1:
        words.append(name_square(game, game._get("square")[game._get("die")]))
    if count >= 2:
        words.append(name_square(game, game._get("target")))
    if count >= 3:
        die = next(die for die in game.dice if die.square == words[0])
        words.append(f"{die.top}n{die.north}")
    return (*verb, *words)


def options_by_words(game: Game) -> dict[Words, Option]:
    chosen = words_chosen(game)
    return {(*chosen, *option.name.split()): option for option in game.options()}


def spell(game: Game, option: Option) -> str:
    """One of `game.options()` as a reply would give it: its name, in square brackets.

    In the midst of an option, the words that have been chosen already come first.

    Examples:
        >>> game = Game()
        >>> game.roll([3, 3, 1, 6, 2])
        >>> spell(game, game.options()[0])
        '[1n2]'
    """
    check_choosing(game)
    if not isinstance(option, Option):
        raise ValueError(f"expected one of game.options(), not {brief(option)}")
    game.copy().apply(option)
    return f"[{' '.join((*words_chosen(game), option.name))}]"
