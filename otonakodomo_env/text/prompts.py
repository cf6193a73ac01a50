"""What a model reads: the rules, and a position with its choices."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable
from importlib import resources

from .._util.checks import check_bool, check_choice
from ..core.game import Game
from ..core.rules import Rules
from ..formats.board import COLOUR_NAMES
from ..formats.names import colour_names
from ..render.words import colours_of, listed
from .notation import (
    Words,
    check_choosing,
    name_square,
    options_by_words,
    square_to_fill,
    words_chosen,
)

#: Of the wording of `rules`, `prompt` and the refusals of `parse`.
VERSION = 1
LANGUAGES = "en", "ja"

#: By `Option.kind`: how it is written, and an example for when no choices are listed.
_FORMS = {
    "place": ("Place a die: POSE", "3n1"),
    "roll": ("Roll as usual, or one more purple die: roll or roll+1", "roll"),
    "cube_move": ("Cube move: cube FROM TO POSE", "cube c3 d6 3n1"),
    "move": ("Move or warp: FROM TO POSE", "c3 d5 2n6"),
    "set": ("Set: SQUARE POSE", "c3 2n6"),
    "swap": ("Swap: swap SIDE OTHER, then the new POSE on each", "swap d5 c3 2n6 4n1"),
    "pass": ("Pass: take and a purple face", "take3"),
    "discard": ("Take a purple die away, unused: take and its face", "take3"),
}
_KINDS = {"setup": ["place"], "lead": ["roll", "cube_move"], "discard": ["discard"]}
_KINDS |= {"cube": ["cube_move"], "swap": ["swap"], "act": ["move", "set", "swap", "pass"]}
_HOW_TO_READ = (
    "The legal choices follow. Where | divides words, pick one of them. "
    "A pose that is one digit may face any way."
)
_HOW_TO_REPLY = (
    "End your reply with one choice in square brackets; the last one counts. If you leave out the "
    "facing (2 for 2n6) or the whole pose, the lowest legal one is taken."
)


def rules(rules: Rules | None = None, language: str = "en") -> str:
    """The rules in about 600 words, as they are under some options and on their board.

    Args:
        rules: by default `Rules()`.
        language: "en" or "ja". The Japanese gives the English terms that `prompt` uses.

    Examples:
        >>> rules(Rules(players=3))[:44]
        'Dicemond is a race with dice for 3 players. '
    """
    return _rules(Rules.of(rules), check_choice("language", language, LANGUAGES))


@functools.lru_cache(maxsize=64)
def _rules(rules: Rules, language: str) -> str:
    import jinja2  # slow to import

    game, table = Game(rules), rules.tables[0]
    colours = [
        {"name": name, "player": table["owner"][colour]}
        | {
            kind: [name_square(game, square) for square in table[kind][colour]]
            for kind in ("starts", "fronts", "sides")
        }
        for colour, name in enumerate(COLOUR_NAMES[: table["colours"]])
    ]
    source = resources.files(__package__).joinpath(f"rules.{language}.jinja").read_text("utf-8")
    return jinja2.Template(source, trim_blocks=True, undefined=jinja2.StrictUndefined).render(
        rules=rules,
        colours=colours,
        centre=name_square(game, table["centre"]),
        last=name_square(game, table["cells"] - 1),
    )


def prompt(game: Game, choices: bool = True) -> str:
    """The position, for the player to act, and how to reply. With `rules`, no more is needed.

    Args:
        game: a player must be to act.
        choices: list the legal choices. Leave them out to test whether a model can apply the rules.

    Examples:
        >>> game = Game()
        >>> game.roll([3, 3, 1, 6, 2])
        >>> prompt(game).splitlines()[-4:-2]
        ['Place a die: POSE, such as [1n2]', '  1|2|3|6']
    """
    check_choosing(game)
    if check_bool("choices", choices):
        forms = [_HOW_TO_READ, *_choices(game)]
    else:
        kinds = _KINDS.get(game.phase.split("_")[0], ["move", "set"])
        forms = ["The choices are written as follows. The examples may not be legal here."]
        forms += ["{}, such as [{}]".format(*_FORMS[kind]) for kind in kinds]
    return "\n\n".join(map("\n".join, [_board(game), _situation(game), forms, [_HOW_TO_REPLY]]))


def _board(game: Game) -> list[str]:
    """A map that shows each die by its colour's letter and its top, then the dice in full."""
    size, dice = game.rules.size, game.dice
    marks = {die.square: f"{die.colour[0].upper()}{die.top}" for die in dice}
    marks[name_square(game, size**2 // 2)] = "#" if game.cube == "centre" else "*"
    rows = [[name_square(game, rank * size + file) for file in range(size)] for rank in range(size)]
    lines = [[row[0][1:], *(marks.get(square, ".") for square in row)] for row in reversed(rows)]
    lines.append(["", *(square[0] for square in rows[0])])
    return [
        "The board (R3 is a red die with 3 on top, # the cube, * the empty centre):",
        *(" ".join(f"{cell:2}" for cell in line).rstrip() for line in lines),
        *(
            f"{colour}: {', '.join(f'{die.square} {die.top}n{die.north}' for die in own)}"
            for colour, own in itertools.groupby(dice, lambda die: die.colour)
        ),
    ]


def _situation(game: Game) -> list[str]:
    you = f"You are player {game.player} ({listed(colours_of(game, game.player))})."
    pool, free = " ".join(map(str, game.pool)), " or ".join(colour_names(game._get("may_act")))
    if game.phase == "setup":
        return [f"Set-up. {you}", f"Put a {free} die on {square_to_fill(game)}. Tops left: {pool}."]
    cube = {"centre": "is on the centre", "spent": "has been spent"}.get(str(game.cube))
    facts = {
        f"Round {game.rounds + 1} of {game.rules.max_rounds}. {you}": True,
        f"Player {game.dealer} is the dealer.": True,
        f"The cube {cube or f'is held by player {game.cube}'}.": True,
        f"Qualified: {listed(game.qualified or ['no colour'])}.": True,
        f"Purple dice left: {pool}.": pool,
        f"Actions left in your turn: {game._get('actions_left')}. Now act with {free}.": free,
        "You have swapped before this action.": game._get("swapped"),
        "You may warp.": game._get("warp"),
        "One more purple die was rolled, so you end by taking one away.": game._get("extra"),
        f"Your choice must begin with: {' '.join(words_chosen(game))}": game.mid_option,
    }
    return [fact for fact, holds in facts.items() if holds]


def _choices(game: Game) -> Iterable[str]:
    by_kind = defaultdict[str, list[Words]](list)
    for words, option in sorted(options_by_words(game).items()):
        by_kind[option.kind].append(words)
    for kind in filter(by_kind.__contains__, _FORMS):
        rows = by_kind[kind]
        yield f"{_FORMS[kind][0]}, such as [{' '.join(rows[0])}]"
        by_die = (list(group) for _, group in itertools.groupby(rows, lambda row: row[0]))
        for group in by_die if kind == "move" else [rows]:
            yield "  " + "; ".join(map(" ".join, _merged(group)))


def _merged(rows: list[Words]) -> list[Words]:
    """The same options in fewer words: four facings become their top, and alternatives a|b."""
    columns = range(max(map(len, rows)))[::-1]
    for column in columns:
        tops = [(*row[:column], *map(_top, row[column:][:1]), *row[column + 1 :]) for row in rows]
        facings = Counter(tops)
        pairs = zip(tops, rows, strict=True)
        rows = list(dict.fromkeys(top if facings[top] == 4 else row for top, row in pairs))
    for column in columns:
        alike = defaultdict[tuple[Words, Words, bool], list[str]](list)
        for row in rows:  # a winning move has no pose, and so is short of a column
            alike[row[:column], row[column + 1 :], column < len(row)] += row[column:][:1]
        rows = [(*a, *["|".join(words)] * has, *b) for (a, b, has), words in alike.items()]
    return rows


def _top(word: str) -> str:
    return word[0] if word[0].isdigit() else word
