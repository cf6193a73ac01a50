"""Turns a reply into the option that it states, or into the reason why it is refused.

A refusal costs a model one retry, while a guess would corrupt a result. So only the last statement
is read, all of it must be understood, and a reply that goes on to doubt it is refused.
"""

import re

from .._util.checks import brief
from ..core.errors import IllegalActionError, MalformedActionError
from ..core.game import Game, Option
from ..render.words import colours_of
from .notation import (
    Words,
    check_choosing,
    is_pose,
    is_square,
    name_square,
    options_by_words,
    square_to_fill,
)
from .refusals import broken_rule
from .statements import Statement, mentions, plain, read_words, statements

#: The most characters that `parse` reads.
MAX_REPLY = 200_000

_ASK = "End your reply with one choice in square brackets, written as the prompt shows."
_NO_MOVE = f"The reply states no move. {_ASK}"
_SEVERAL = f"The reply leaves more than one move open. {_ASK}"

# The forms of an option, with S for a square and P for a pose.
_WHOLE = re.compile(r"P|SP|SSP?|swapSSP{0,2}|cubeSSP?|take\d?|roll(\+\d)?")

# What stands between two statements that are offered together.
_JOINED = re.compile(r"[^\w\n]{0,8}(?:(?:or|and|then|and then|か|または|と)[^\w\n]{0,8})?")

# Just before and just after the last statement: words that make it an example, or reject it.
_NOT_MEANT = re.compile(
    r"(?:\b(?:not|never|avoid|than|instead of|also|alternative(?:ly)?|or|such as)|n't)"
    r"(?: (?:play|do|choose|consider|try))?[^\w\n.!?]{0,6}\Z"
)
_REJECTED = re.compile(r"[^\w\n.]{0,6}(?:is|would be) (?:not|poor|bad|worse|weak|illegal)")

# After the last statement: one that was begun and not ended, or words that take it back.
_SECOND_THOUGHT = re.compile(
    r"[\[【]|\\boxed|<answer>|\b(?:actually|instead(?! of)|second thought|wait[,.!]|pass[.!]?$)",
    re.MULTILINE,
)
_FULL_POSE = re.compile(r"(?<![a-z0-9])[0-9]n[0-9]")
_FACE = re.compile(
    r"(?:facing|north|top|pose)\W{1,4}[0-9]|[0-9] (?:on top|facing|(?:to the )?north)"
)


def parse(game: Game, reply: str) -> Option:
    """The option that a reply states last. The game is left as it is.

    A move is stated in square brackets, `\\boxed{}`, `<answer>` tags, the field "move" or "action"
    of a JSON object, or after "Answer:". With none of those, it is the last code fence or else the
    whole reply. A move within a sentence is never played, and `<think>` blocks are passed over.
    A facing or pose that is left out is the lowest legal one.

    Raises:
        MalformedActionError: it states no move, its last statement is not wholly one move, it goes
            on to name another, or it is longer than `MAX_REPLY`.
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

    text = plain(reply)
    stated = statements(text)
    if not stated and not read_words(text):
        raise MalformedActionError(_NO_MOVE)
    *earlier, last = stated or [Statement(text, 0, len(text))]
    words = _whole_move(game, last.text)
    if earlier and _JOINED.fullmatch(text, earlier[-1].end, last.start):
        other = read_words(earlier[-1].text)
        if other and not _fits(other, words):
            raise MalformedActionError(_SEVERAL)

    options = options_by_words(game)
    fitting = [words] if words in options else [full for full in options if _fits(words, full)]
    if words == ("take",) and len(fitting) > 1:
        raise MalformedActionError(f"Say which purple die you take, as in [{min(fitting)[0]}].")
    if not fitting:
        raise IllegalActionError(f"[{' '.join(words)}] is illegal: {broken_rule(game, words)}.")

    chosen = min(fitting)
    rest = text[last.end :]
    if _NOT_MEANT.search(text, max(0, last.start - 40), last.start) or _REJECTED.match(rest):
        raise MalformedActionError(_SEVERAL if earlier else _NO_MOVE)
    if _SECOND_THOUGHT.search(rest) or _names_another_move(game, rest, chosen):
        raise MalformedActionError(_SEVERAL)
    if len(fitting) > 1 and _gives_a_pose(last.aside + rest, chosen):
        raise MalformedActionError(_SEVERAL)
    return options[chosen]


def _whole_move(game: Game, statement: str) -> Words:
    words = _essential(game, read_words(statement) or ())
    if not _WHOLE.fullmatch("".join(map(_shape, words))):
        shown = " ".join(words or statement.split())
        raise MalformedActionError(f"{brief(shown)} is not one whole choice. {_ASK}")
    return words


def _essential(game: Game, words: Words) -> Words:
    """Without the square of a placement or the pose of a winning move, which choose nothing."""
    if game.phase == "setup" and len(words) == 2:
        others = tuple(word for word in words if word != square_to_fill(game))
        if len(others) == 1 and is_pose(others[0]):
            return others
    centre = name_square(game, game.rules.size**2 // 2)
    if "".join(map(_shape, words)) == "SSP" and words[1] == centre:
        return words[:2]
    return words


def _shape(word: str) -> str:
    if is_pose(word):
        return "P"
    return "S" if is_square(word) else word


def _fits(stated: Words, full: Words) -> bool:
    """Whether `stated` is `full`, but for poses or faces that it leaves out."""
    if len(stated) > len(full):
        return False
    for word, whole in zip(stated, full, strict=False):
        leaves_a_face_out = word.isdigit() or word == "take"
        if word != whole and not (leaves_a_face_out and whole.startswith(word)):
            return False
    return True


def _names_another_move(game: Game, prose: str, chosen: Words) -> bool:
    """Whether a text names a move of this player's, legal or not, that is not the chosen one."""
    if game.phase == "setup":
        return any(pose != chosen[0] for pose in _FULL_POSE.findall(prose))
    colours = colours_of(game, game.player)
    own_squares = {die.square for die in game.dice if die.colour in colours}
    for words in mentions(prose):
        move = _move_in(words, own_squares, game.phase == "lead")
        if move and not _fits(_essential(game, move), chosen):
            return True
    return False


def _move_in(words: Words, own_squares: set[str], may_roll: bool) -> Words:
    """The move that some words of a sentence amount to, if any."""
    if len(words) == 1:
        is_move = words[0][:-1] == "take" or (may_roll and words[0].startswith("roll"))
        return words if is_move else ()
    if words[:1] in (("swap",), ("cube",)):
        return words if len(words) > 2 else ()
    for start, word in enumerate(words[:-1]):
        if word in own_squares:  # of a path, only where it ends matters
            later_squares = [other for other in words[start + 1 :] if is_square(other)]
            return (word, *later_squares[-1:], *filter(is_pose, words))
    return ()


def _gives_a_pose(prose: str, chosen: Words) -> bool:
    """Whether a text may supply a pose that the statement left out, other than the lowest."""
    return bool(_FACE.search(prose)) or not set(_FULL_POSE.findall(prose)) <= set(chosen)
