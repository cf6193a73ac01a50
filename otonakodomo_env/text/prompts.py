"""What a model reads: the rules, and a position with its choices."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from importlib import resources
from typing import NamedTuple

from .._util.checks import check_bool, check_choice
from ..core.game import Game
from ..core.rules import PARTS, Rules
from ..formats.board import COLOUR_NAMES
from ..formats.names import colour_names
from ..render.words import colours_of, listed
from .notation import (
    Words,
    check_choosing,
    is_pose,
    name_square,
    options_by_words,
    square_to_fill,
    words_chosen,
)

#: Of the wording of `rules`, `prompt` and the refusals of `parse`.
VERSION = 1
LANGUAGES = "en", "ja"


class _Form(NamedTuple):
    written: str
    example: str  # for when no choices are listed


#: By `Option.kind`, in the order in which a prompt lists them.
_FORMS = {
    "place": _Form("Place a die: POSE", "3n1"),
    "roll": _Form("Roll as usual, or one more purple die: roll or roll+1", "roll"),
    "cube_move": _Form("Cube move: cube FROM TO POSE", "cube c3 d6 3n1"),
    "move": _Form("Move or warp: FROM TO POSE", "c3 d5 2n6"),
    "set": _Form("Set: SQUARE POSE", "c3 2n6"),
    "swap": _Form("Swap: swap SIDE OTHER, then the new POSE on each", "swap d5 c3 2n6 4n1"),
    "pass": _Form("Pass: take and a purple face", "take3"),
    "discard": _Form("Take a purple die away, unused: take and its face", "take3"),
}
#: The kinds of option that can be begun or finished, by the first word of the phase's name.
_KINDS = {
    "setup": ["place"],
    "lead": ["roll", "cube_move"],
    "cube": ["cube_move"],
    "act": ["move", "set", "swap", "pass"],
    "die": ["move", "set"],
    "land": ["move", "set"],
    "swap": ["swap"],
    "discard": ["discard"],
}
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

    game = Game(rules)
    table = rules.tables[0]
    colours = []
    for colour, name in enumerate(COLOUR_NAMES[: table["colours"]]):
        squares = {
            kind: [name_square(game, square) for square in table[kind][colour]]
            for kind in ("starts", "fronts", "sides")
        }
        colours.append({"name": name, "player": table["owner"][colour], **squares})
    source = resources.files(__package__).joinpath(f"rules.{language}.jinja").read_text("utf-8")
    return jinja2.Template(source, trim_blocks=True, undefined=jinja2.StrictUndefined).render(
        rules=rules,
        has={part: part not in rules.without for part in PARTS},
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
    forms = _choices(game) if check_bool("choices", choices) else _examples(game)
    paragraphs = [_board(game), _situation(game), forms, [_HOW_TO_REPLY]]
    return "\n\n".join("\n".join(lines) for lines in paragraphs)


def _board(game: Game) -> Iterator[str]:
    """A map that shows each die by its colour's letter and its top, then the dice in full."""
    size = game.rules.size
    dice = game.dice
    marks = {die.square: f"{die.colour[0].upper()}{die.top}" for die in dice}
    marks[name_square(game, size**2 // 2)] = "#" if game.cube == "centre" else "*"

    cube = "" if "cube" in game.rules.without else "# the cube, "
    yield f"The board (R3 is a red die with 3 on top, {cube}* the empty centre):"
    for rank in reversed(range(size)):
        squares = [name_square(game, rank * size + file) for file in range(size)]
        yield _row(str(rank + 1), [marks.get(square, ".") for square in squares])
    yield _row("", [name_square(game, file)[0] for file in range(size)])
    for colour, own in itertools.groupby(dice, lambda die: die.colour):
        yield f"{colour}: {', '.join(f'{die.square} {die.top}n{die.north}' for die in own)}"


def _row(label: str, cells: list[str]) -> str:
    return " ".join(f"{cell:2}" for cell in [label, *cells]).rstrip()


def _situation(game: Game) -> Iterator[str]:
    you = f"You are player {game.player} ({listed(colours_of(game, game.player))})."
    pool = " ".join(map(str, game.pool))
    may_act = " or ".join(colour_names(game._get("may_act")))
    if game.phase == "setup":
        yield f"Set-up. {you}"
        yield f"Put a {may_act} die on {square_to_fill(game)}. Tops left: {pool}."
        return

    yield f"Round {game.rounds + 1} of {game.rules.max_rounds}. {you}"
    yield f"Player {game.dealer} is the dealer."
    if "cube" not in game.rules.without:
        unheld = {"centre": "is on the centre", "spent": "has been spent"}
        yield f"The cube {unheld.get(str(game.cube), f'is held by player {game.cube}')}."
    if "entry" not in game.rules.without:
        yield f"Qualified: {listed(game.qualified or ['no colour'])}."
    if pool:
        yield f"Purple dice left: {pool}."
    if may_act:
        yield f"Actions left in your turn: {game._get('actions_left')}. Now act with {may_act}."
    if game._get("swapped"):
        yield "You have swapped before this action."
    if game._get("warp"):
        yield "You may warp."
    if game._get("extra"):
        yield "One more purple die was rolled, so you end by taking one away."
    if game.mid_option:
        yield f"Your choice must begin with: {' '.join(words_chosen(game))}"


def _form(game: Game, kind: str, example: str) -> str:
    form = _FORMS[kind].written
    if "warp" in game.rules.without:
        form = form.replace(" or warp", "")
    return f"{form}, such as [{example}]"


def _examples(game: Game) -> Iterator[str]:
    yield "The choices are written as follows. The examples may not be legal here."
    for kind in _KINDS[game.phase.partition("_")[0]]:
        if kind not in game.rules.without:
            yield _form(game, kind, _FORMS[kind].example)


def _choices(game: Game) -> Iterator[str]:
    yield _HOW_TO_READ
    by_kind = defaultdict[str, list[Words]](list)
    for words, option in sorted(options_by_words(game).items()):
        by_kind[option.kind].append(words)
    for kind in _FORMS:
        rows = by_kind[kind]
        if not rows:
            continue
        yield _form(game, kind, " ".join(rows[0]))
        lines = [rows]
        if kind == "move":  # they are many, so each die gets a line
            lines = [list(own) for _, own in itertools.groupby(rows, lambda row: row[0])]
        for line in lines:
            yield "  " + "; ".join(" ".join(words) for words in _merged(line))


def _merged(rows: list[Words]) -> list[Words]:
    """The same options in fewer words."""
    columns = range(max(map(len, rows)))
    for column in reversed(columns):
        rows = _without_free_facings(rows, column)
    for column in reversed(columns):
        rows = _with_alternatives(rows, column)
    return rows


def _without_free_facings(rows: list[Words], column: int) -> list[Words]:
    """Four rows that differ only in the facing in this column become one, with the top alone."""
    shortened = [
        (*row[:column], row[column][0], *row[column + 1 :])
        if column < len(row) and is_pose(row[column])
        else row
        for row in rows
    ]
    facings = Counter(shortened)
    kept = [
        short if facings[short] == 4 else row for short, row in zip(shortened, rows, strict=True)
    ]
    return list(dict.fromkeys(kept))


def _with_alternatives(rows: list[Words], column: int) -> list[Words]:
    """Rows that differ only in this column become one, with "a|b" there."""
    alike = defaultdict[tuple[Words, Words | None], list[str]](list)  # by what is before and after
    for row in rows:
        if column < len(row):
            alike[row[:column], row[column + 1 :]].append(row[column])
        else:  # a winning move has no pose, and so is short of a column
            alike[row, None] = []
    return [
        before if after is None else (*before, "|".join(words), *after)
        for (before, after), words in alike.items()
    ]
