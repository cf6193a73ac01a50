"""The lines of a record's text, which `Record` then plays out. docs/formats.md describes them."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._util.checks import brief, check_text
from .._util.text import normalise

HEADER = "dicemond-record/1"
MAX_TEXT = 2_000_000  # characters; a game of 100 rounds takes about 8,000


class Line(NamedTuple):
    """`value` is the rules' fields, a player's name, faces, steps' names or the ending."""

    number: int
    kind: str  # rules, player, dice, steps or end
    value: Any
    seat: int = 0


def quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=not name.isprintable())


def read_lines(text: str) -> Iterator[Line]:
    """From the rules to the end, without the header, comments and blank lines."""
    previous = ""
    last = 1
    for number, line in enumerate(re.split(r"\r\n?|\n", check_text("a record", text, MAX_TEXT)), 1):
        spaced = " ".join(normalise(line).lower().split())
        if not spaced or spaced.startswith("#"):
            continue
        words = re.sub(" ?= ?", "=", spaced).replace(" :", ":").replace(":", ": ").split()
        try:
            found = Line(number, *_read(previous, words, line))
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
        if previous:
            yield found
        previous = found.kind
        last = number
    if previous != "end":
        raise ValueError(f"line {last}: the record is cut off; its last line must be 'end ...'")


def _read(previous: str, words: list[str], line: str) -> tuple[Any, ...]:
    """The kind, value and seat of a line that follows one of the kind `previous`."""
    first, *rest = words
    if not previous:
        if words != [HEADER]:
            newer = re.fullmatch(r"dicemond-record/([2-9]|\d\d+)", first)
            hint = "; a later release of otonakodomo-env may read it" if newer else ""
            raise ValueError(f"a record starts with {HEADER!r}, not {brief(line)}{hint}")
        return "header", None
    if previous == "end":
        raise ValueError("nothing may follow the 'end' line")
    if previous == "header":
        rest = re.sub(r" ?, (?=\w+(?![\w=]))", ",", " ".join(rest)).split()  # without=jump, swap
        fields = dict(word.rstrip(",").partition("=")[::2] for word in rest)
        if first != "rules" or len(fields) != len(rest):
            raise ValueError("expected the rules, each once, such as 'rules players=2'")
        return "rules", fields
    if first == "player" and previous in ("rules", "player"):
        if len(rest) < 2 or not re.fullmatch(r"[0-9]", rest[0]) or len(line.split(None, 2)) < 3:
            raise ValueError("expected a seat and a name, such as 'player 0 \"Ann\"'")
        return "player", _name(line.split(None, 2)[2].strip()), int(rest[0])
    if first in ("dice", "dice:"):
        faces = "".join(rest).replace(",", "")
        return "dice", [int(face) if face in "0123456789" else face for face in faces]
    if first == "end":
        return "end", " ".join(rest)
    steps = " ".join(rest).replace(",", " ").split()
    if not re.fullmatch(r"[0-9]:", first) or not steps:
        raise ValueError(f"expected 'dice', 'end' or a seat's steps, not {brief(first)}")
    return "steps", steps, int(first[0])


def _name(typed: str) -> str:
    """A name may stand bare, in JSON's quotes, or in those that an editor has put for them."""
    if len(typed) > 1 and normalise(typed[0] + typed[-1]) == '""':
        typed = f'"{typed[1:-1]}"'
    try:
        return json.loads(typed, strict=False) if typed.startswith('"') else typed
    except ValueError:
        raise ValueError(f"the name {brief(typed)} is not closed by one '\"'") from None
