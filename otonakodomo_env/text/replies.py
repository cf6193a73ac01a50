"""Finds the move that a reply states.

Every pattern here is possessive or is tried on a few characters, so time is linear in the reply.
"""

import re
from typing import NamedTuple

from .._util.checks import brief
from .._util.text import normalise
from ..core.errors import IllegalActionError, MalformedActionError
from ..core.game import Game, Option
from .notation import Words, check_choosing, name_square, options_by_words, square_to_fill
from .refusals import broken_rule

#: The most characters that `parse` reads.
MAX_REPLY = 200_000

_MARKUP = re.compile(r"\\(?:text[a-z]{0,2}|math[a-z]{2}|[a-z]{0,9}arrow|to|quad|u2192|[ ,;])")
_END = r"(?![a-z0-9])"
_SQUARE = rf"[a-mo-z][0-9]{{1,2}}(?:{_END}|(?=[a-m][0-9]))"
_POSE = rf"[0-9](?:\W{{0,12}}n(?:orth)?\W{{0,3}}[0-9])?{_END}"
_FILLER = (
    "(?:move|set|warp|place|red|yellow|blue|green|purple|die|square|from|to|target|on|at|as|with"
    f"|pose|top|face|facing){_END}"
)
_LINK = rf"""(?:,\s++|[ \t,:=>()_~\-←-⇿➔-➿⟵-⟿\ufe0f]|から|[へにを]|{_FILLER}|"{_FILLER}" ?:)*+"""
_GAP = rf"""(?:[*`"'}}]++{_LINK}[*`"'{{]*+|{_LINK})"""  # each word may have its own quotes
_MOVE = re.compile(
    rf"""(?<![a-z0-9])(?:
        swap{_END} (?:{_GAP}(?:and\ )?{_SQUARE})*+ (?:{_GAP}{_POSE}){{0,2}}
        | (?:cube{_END}|{_SQUARE}) (?:{_GAP}{_SQUARE})*+ (?:{_GAP}{_POSE})?
        | (?:take|pass|discard) (?:{_GAP}[0-9])?{_END}
        | roll (?:\ ?\+\ ?[0-9])?{_END}
        | {_POSE}
    )""",
    re.VERBOSE,
)
_WORD = re.compile(rf"(?<![a-z])(?:swap|cube|take|pass|discard|roll)|{_SQUARE}|{_POSE}")
_OPENER = re.compile(rf"""(?:[\[{{【`*_"'>]|\n|answer|action|choice|move|play|choose|答え?は?|手は?)
    (?:\ is)?{_LINK}\Z""", re.VERBOSE)  # fmt: skip
_CLOSER = re.compile(r"""[ \t)]{0,9}(?:[\]}】`*_"'<\r\n!。]|\.(?!\d)|です)""")
_OR = re.compile(r"[^\w\n]{0,6}(?:or|[|/]|か|または)[^\w\n]{0,6}")
_AND = re.compile(rf"{_LINK}|[^\w\n]{{0,6}}(?:and|then|and then|[,;&+と])[^\w\n]{{0,6}}{_LINK}")
_SHAPE = re.compile(r"P|SP|SSP?|swapSSP{0,2}|cubeSSP?|take\d?|roll(\+\d)?")
_VERBS = "take", "roll"
_ASK = "End your reply with one choice in square brackets, written as the prompt shows."


class _Mention(NamedTuple):
    words: Words
    start: int
    end: int


def parse(game: Game, reply: str) -> Option:
    """The option that a reply states last. The game is left as it is.

    A move that is set apart (by brackets, `\\boxed{}`, quotes, emphasis, a line of its own or a
    label such as "Answer:") counts before one within a sentence. `<think>` blocks are passed over.
    A facing or pose that is left out is the lowest legal one.

    Raises:
        MalformedActionError: it states no move, leaves two open or is longer than `MAX_REPLY`.
        IllegalActionError: the move breaks a rule. Either message is written for the model.

    Examples:
        >>> game = Game()
        >>> game.roll([3, 3, 1, 6, 2])
        >>> parse(game, 'Not 6n2. {"move": "3N5"}').name
        '3n5'
        >>> parse(game, "[4n1]")
        Traceback (most recent call last):
        IllegalActionError: [4n1] is illegal: no die left to place has 4 on top.
    """
    check_choosing(game)
    if not isinstance(reply, str):
        raise MalformedActionError(f"A reply must be text, not {brief(reply)}.")
    if len(reply) > MAX_REPLY:
        raise MalformedActionError(f"The reply is longer than {MAX_REPLY:,} characters. {_ASK}")
    options = options_by_words(game)
    words = _last_move(game, _plain(reply), options)
    if not _SHAPE.fullmatch("".join(map(_shape, words))):
        raise MalformedActionError(f"{brief(' '.join(words))} is not one whole choice. {_ASK}")
    fitting = _fitting(words, options)
    if words == ("take",) and len(fitting) > 1:
        raise MalformedActionError(f"Say which purple die you take, as in [{min(fitting)[0]}].")
    if not fitting:
        raise IllegalActionError(f"[{' '.join(words)}] is illegal: {broken_rule(game, words)}.")
    return options[min(fitting)]


def _plain(reply: str) -> str:
    answer = normalise(reply).lower().rpartition("</think>")[2].partition("<think>")[0]
    return "\n" + _MARKUP.sub(" ", answer).replace("\\n", "\n") + "\n"


def _last_move(game: Game, text: str, options: dict[Words, Option]) -> Words:
    mentions = [_Mention(_words(game, found[0]), *found.span()) for found in _MOVE.finditer(text)]
    placing = game.phase == "setup"
    moves, set_apart = [], list[_Mention]()
    for mention in mentions:
        words, start, end = mention
        if len(words) == 1 and not words[0].startswith(tuple("0123456789") if placing else _VERBS):
            continue  # only a square, a number or a pose
        apart = bool(_CLOSER.match(text, end) and _OPENER.search(text, max(0, start - 40), start))
        if re.fullmatch(r"\d", text[start:end]):
            apart = apart and text[end] != "." and text[start - 2 : start] != ": "
        if apart or not re.fullmatch(r"\d|roll|pass|take( \d)?|discard", text[start:end]):
            moves.append(mention)  # those are too common in a sentence to be taken for moves
        if apart and not (set_apart and _fits(words, set_apart[-1].words)):  # else it only retells
            set_apart.append(mention)
    if not moves:
        raise MalformedActionError(f"The reply states no move. {_ASK}")

    last, at = (set_apart or moves)[-1], mentions.index((set_apart or moves)[-1])
    rivals = [
        other
        for other in mentions[max(0, at - 1) : at + 2]
        if _OR.fullmatch(text, *(gap := (min(other.end, last.end), max(other.start, last.start))))
        or (other in moves and _AND.fullmatch(text, *gap))
    ]
    if not text[moves[-1].end :].strip(" \r\n.!。]") and _fitting(moves[-1].words, options):
        rivals.append(moves[-1])  # it ends the reply, though another was set apart
    if any(not _fits(other.words, last.words) for other in rivals):
        raise MalformedActionError(f"The reply leaves more than one move open. {_ASK}")
    return last.words


def _words(game: Game, written: str) -> Words:
    """A move's words as `spell` has them, without those that say nothing in this position."""
    words = [
        "n".join(re.findall(r"[0-9]", word)) if word[0].isdigit() else word
        for word in _WORD.findall(re.sub(r"^(take|pass|discard)", r"take ", written))
    ]
    if words[0] in _VERBS:
        return (("+" if words[0] == "roll" else "").join(words),)
    if game.phase == "setup" and words[0] == square_to_fill(game) and len(words) == 2:
        return (words[1],) if words[1][0].isdigit() else tuple(words)
    winning = words[1:2] == [name_square(game, game.rules.size**2 // 2)] and words[-1][0].isdigit()
    return tuple(words[:-1] if winning and len(words) == 3 and words[0] != "swap" else words)


def _shape(word: str) -> str:
    return "P" if word[0].isdigit() else "S" if word[1].isdigit() else word


def _fits(stated: Words, full: Words) -> bool:
    """Whether `stated` is `full`, but for poses or faces that it leaves out."""
    return len(stated) <= len(full) and all(
        word == whole or ((word.isdigit() or word == "take") and whole.startswith(word))
        for word, whole in zip(stated, full, strict=False)
    )


def _fitting(stated: Words, options: dict[Words, Option]) -> list[Words]:
    return [words for words in options if _fits(stated, words)]
