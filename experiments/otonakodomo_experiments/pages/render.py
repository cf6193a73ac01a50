"""Pages, Markdown and LaTeX, from templates. A template's suffix decides how it escapes."""

import difflib
import functools
import re
from collections.abc import Iterator, Sequence
from importlib import resources
from typing import TYPE_CHECKING, Any

from .text import printable

if TYPE_CHECKING:
    import jinja2

STATIC = resources.files(__package__) / "static"  # styles and scripts
TEMPLATES = resources.files(__package__) / "templates"
LONG_NAME = 24  # characters
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, `\\` would take these two for its own
    "*": "{*}",
} | {character: "\\" + character for character in "&%$#_{}"}


def render(template: str, **values: Any) -> str:
    suffix = template.rpartition(".")[2]
    return _environment(suffix).get_template(template).render(values)


@functools.cache
def _environment(suffix: str) -> "jinja2.Environment":
    import jinja2  # slow to import

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (TEMPLATES / name).read_text("utf-8")),
        autoescape=suffix == "html",
        finalize={"md": _markdown, "tex": _latex}.get(suffix),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals["static"] = lambda name: (STATIC / name).read_text("utf-8")
    environment.filters |= {
        "words": _marked_words,
        "number": "{:,}".format,
        "share": "{:.1%}".format,
    }
    return environment


def _markdown(cell: str) -> str:
    return re.sub(r"[\\`*_|<>\[\]&~$]", r"\\\g<0>", printable(cell))


def _latex(cell: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in printable(cell))
    return re.sub(r"(?<![^ (])[-+]\d+(?![^ )])", r"$\g<0>$", escaped)  # for a true minus sign


def _marked_words(agent: str, among: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """A name's words. In a long one, those are marked that tell it from names like it."""
    words = _words(agent)
    differing: set[int] = set()
    for other in among if len(agent) > LONG_NAME else ():
        matcher = difflib.SequenceMatcher(None, words, _words(other), autojunk=False)
        if other != agent and matcher.ratio() > 0.6:
            same = {a + i for a, _, size in matcher.get_matching_blocks() for i in range(size)}
            differing |= set(range(len(words))) - same
    return ((word, index in differing) for index, word in enumerate(words))


def _words(agent: str) -> list[str]:
    return re.findall(r"\d+\.\d+|[^\W_]+(?:\.\d+)?|.", agent, re.DOTALL)
