"""The parts of a page of results. Every function takes plain text, unless it says HTML."""

import difflib
import re
from collections.abc import Iterable, Sequence
from html import escape
from importlib import resources

from .text import Rows

LONG_NAME = 24  # characters


def page(title: str, parts: Iterable[str]) -> str:
    """One file that loads nothing, from parts that are HTML."""
    style = resources.files(__package__).joinpath("page.css").read_text("utf-8")
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><style>\n{style}</style><h1>{escape(title)}</h1>'
        f"{''.join(parts)}</html>\n"
    )


def paragraph(words: str, kind: str = "") -> str:
    """`kind` is "answer" for what the page is there to say, or "note" for small print."""
    return f'<p class="{kind}">{escape(words)}</p>' if words else ""


def section(heading: str, note: str, body: str) -> str:
    """`body` is HTML. Without one there is no section."""
    return body and f"<h2>{escape(heading)}</h2>{paragraph(note, 'note')}{body}"


def name(agent: str, among: Sequence[str]) -> str:
    """A name in full. In a long one, the words that tell it from those like it stand out."""
    words, differing = _words(agent), set[int]()
    for other in among if len(agent) > LONG_NAME else ():
        matcher = difflib.SequenceMatcher(None, words, _words(other), autojunk=False)
        if other != agent and matcher.ratio() > 0.6:
            same = {a + i for a, _, size in matcher.get_matching_blocks() for i in range(size)}
            differing |= set(range(len(words))) - same
    marked = (
        f"<mark>{escape(word)}</mark>" if index in differing else escape(word)
        for index, word in enumerate(words)
    )
    return f'<bdi class="name">{"".join(marked)}</bdi>'


def _words(agent: str) -> list[str]:
    return re.findall(r"\d+\.\d+|[^\W_]+(?:\.\d+)?|.", agent, re.DOTALL)


def table(rows: Rows) -> str:
    """A heading, then rows of a name and its figures. On a phone each row becomes a card."""
    if not rows:
        return ""
    (head, *body), names = rows, [row[0] for row in rows[1:]]
    lines = ["".join(f"<th>{escape(cell)}</th>" for cell in head)]
    for first, *cells in body:
        figures = (
            f'<td data-label="{escape(label)}">{escape(cell)}</td>'
            for label, cell in zip(head[1:], cells, strict=True)
        )
        lines.append(f"<th>{name(first, names)}</th>{''.join(figures)}")
    kind = "cards" if len(head) > 2 else "plain"
    return grid(lines, kind)


def grid(lines: Iterable[str], kind: str) -> str:
    """A table of the class `kind`, from the HTML of each row's cells."""
    rows = "".join(f"<tr>{line}</tr>" for line in lines)
    return f'<div class="wide"><table class="{kind}">{rows}</table></div>'
