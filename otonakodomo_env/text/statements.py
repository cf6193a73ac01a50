"""Finds where a reply states a move, and reads the words there. It knows nothing of the position.

Every pattern is possessive, bounded, or stops where its next match would start, so the time is
linear in the length of the reply.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .._util.text import normalise
from .notation import Words

_LATEX = re.compile(r"\\(?:[a-z]{0,9}arrow|text[a-z]{0,2}|math[a-z]{2}|left|right|to|quad|u2192)")

_MARKED = re.compile(
    r"""
      [\[【] (?P<brackets> [^\[\]【】]*+ ) [\]】]
    | \\boxed\s?\{ (?P<boxed> (?: [^{}]++ | \{ [^{}]*+ \} ){0,20}+ ) \}
    | <answer> (?P<tag> (?: [^<]++ | <(?!/?answer>) )*+ ) </answer>
    | \{ (?= [^{}]*? ["'](?:move|action|answer|choice)["']\s?: ) (?P<json> [^{}]*+ ) \}
    | \b (?:answer | final\ (?:move|choice)) [*_]{0,2} : [\s*_`]{0,20}+
      (?P<label> [^\n\[【{<]{1,200}+ ) (?=\n)
    """,
    re.VERBOSE,
)
_JSON_FIELD = re.compile(
    r"""["'](?:move|action|answer|choice|from|to|pose)["'] \s?: \s{0,9}+
    (?P<value> "[^"]{0,200}+" | '[^']{0,200}+' | \[ [^\]]{0,200}+ \] | [^,]{0,200}+ )""",
    re.VERBOSE,
)
_FENCE = re.compile(r"```(?:(?:text|plaintext|txt)\r?\n)?(?P<fence>[^`]*+)```")

_END = r"(?![a-z0-9])"
_SQUARE = rf"[a-mo-z][0-9]{{1,2}}(?:{_END}|(?=[a-m][0-9]))"  # as in "c3", and twice in "c3c5"
_POSE = rf"[0-9](?:[ ,]{{0,2}}n(?:orth)? ?[0-9])?{_END}"  # as in "5", "5n6" and "5, north 6"
_VERB = rf"(?:swap|cube|(?:take|pass|discard)(?: ?[0-9])?|roll(?: ?\+ ?[0-9])?){_END}"

# What may stand between the words of a move, as it cannot change which move they are.
_FILLER = (
    rf"(?:i|play|move|set|warp|place|die|from|to|on|as|landing|pose|top){_END}|から|[へに]|です"
)
_MARK = r"""[ \t,:=>()*_`"'$\\{}~\-←-⇿➔-➿⟵-⟿\ufe0f「」]"""
_GAP = rf"(?:{_MARK}|{_FILLER})*+"

_TOKEN = re.compile(
    rf"(?P<word>{_VERB}|{_SQUARE}|{_POSE})|{_FILLER}|(?:{_MARK}|[\s.!。\[\]【】]|boxed)++"
)
_ON_SQUARES = rf"(?:(?:swap|cube){_GAP})?(?:{_SQUARE}{_GAP}(?:and )?)++(?:{_POSE}{_GAP})*+"
_MENTION = re.compile(rf"(?<![a-z0-9])(?:{_ON_SQUARES}|{_VERB})")


class Statement(NamedTuple):
    """Text that a reply gives as its move.

    Attributes:
        text: what stands within the marks.
        start, end: where the marks stand in the reply.
        aside: the other fields of a JSON object.
    """

    text: str
    start: int
    end: int
    aside: str = ""


def plain(reply: str) -> str:
    """The reply without its thinking and LaTeX's commands, in lower case, ending in a new line."""
    answer = normalise(reply).lower().rpartition("</think>")[2].partition("<think>")[0]
    return _LATEX.sub(" ", answer).replace("\\n", "\n") + "\n"


def statements(reply: str) -> list[Statement]:
    """All that a `plain` reply marks as a move or, failing that, puts in a code fence."""
    matches = list(_MARKED.finditer(reply)) or list(_FENCE.finditer(reply))
    return [_statement(match) for match in matches]


def _statement(match: re.Match[str]) -> Statement:
    content = match[match.lastgroup or 0]
    if match.lastgroup != "json":
        return Statement(content, *match.span())
    values = [field["value"] for field in _JSON_FIELD.finditer(content)]
    return Statement(" ".join(values), *match.span(), aside=_JSON_FIELD.sub("", content))


def read_words(text: str) -> Words | None:
    """The words of a text as `spell` has them, or None if any part of it is not understood."""
    words = []
    position = 0
    while position < len(text):
        token = _TOKEN.match(text, position)
        if token is None:
            return None
        if token["word"]:
            words.append(_spelt(token["word"]))
        position = token.end()
    return tuple(words)


def mentions(prose: str) -> Iterator[Words]:
    """Each run of words in a text that could be a move."""
    for match in _MENTION.finditer(prose):
        yield read_words(match[0].replace("and ", "")) or ()


def _spelt(word: str) -> str:
    if word[0].isdigit():
        return "n".join(re.findall("[0-9]", word))
    return re.sub("pass|discard", "take", word).replace(" ", "")
