"""Settings as TOML, read as people type it.

A file may have been through a word processor or a Japanese keyboard, so it is read a line at a
time, and forgives curly quotes, full-width characters and a word without quotes.
"""

import json
import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from otonakodomo_env._util.checks import brief, check_name
from otonakodomo_env._util.text import DOUBLE_QUOTES, SINGLE_QUOTES, normalise, read_text

from ..migrations import stored as migrations

MAX_FILE = 100_000  # bytes
_QUOTES = f"\"'{DOUBLE_QUOTES}{SINGLE_QUOTES}"
_BLANKS = r"[\s\u200b-\u200f\u2060\ufeff]*"
_QUOTED = re.compile(rf"{_BLANKS}[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]{_BLANKS}(?:[#\uff03].*)?")
_EQUALS = re.compile("[=\uff1d]")
_WORDS = re.compile(r"""\[[a-z\s,"']*\]|[a-z]+ ?,[a-z, ]+""", re.IGNORECASE)


def read_settings(path: str | os.PathLike[str], known: Collection[str]) -> dict[str, Any]:
    """The values in a file of `name = value` lines, by the `known` names.

    TOML's reader is given one value at a time, as it takes quadratic time on dotted keys.
    """
    values: dict[str, Any] = {}
    lines = enumerate(_lines_of(path), 1)
    for number, line in lines:
        if normalise(line).lstrip()[:1] in ("", "#", "`"):  # the last is a fence of Markdown
            continue
        try:
            if not _EQUALS.search(line):
                raise ValueError(f"expected name = value, not {brief(line.strip())}")
            name = _name_in(line)
            if name not in migrations.DISTILLED_SETTINGS:
                check_name("a setting", name, known)
            if name in values:
                raise ValueError(f"{name} is given twice")
            typed = _continued(_EQUALS.split(line, maxsplit=1)[1].strip(), lines)
            values[name] = _as_word(_value(name, typed))
        except ValueError as error:
            raise ValueError(f"{path}: line {number}: {error}") from None
    try:
        return migrations.current_settings(values)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def settings_text(values: Mapping[str, Any]) -> str:
    """The inverse of `read_settings`. None, which TOML lacks, and an empty list are left out."""
    given = {name: value for name, value in values.items() if value not in (None, ())}
    return "".join(f"{_line(name, value)}\n" for name, value in given.items())


def edited_text(path: str | os.PathLike[str], changes: Mapping[str, Any]) -> str:
    """A file's text with new values for some settings. The user's other lines stay as they are."""
    missing = dict(changes)
    lines = []
    for line in _lines_of(path):
        name = _name_in(line)
        if name in missing:
            lines.append(_line(name, missing.pop(name)))
        else:
            lines.append(line)
    return "\n".join(lines).rstrip("\n") + "\n" + settings_text(missing)


def _lines_of(path: str | os.PathLike[str]) -> list[str]:
    return re.split(r"\r\n?|\n", read_text(path, MAX_FILE))


def _line(name: str, value: object) -> str:
    return f"{name} = {json.dumps(value, ensure_ascii=False)}"


def _name_in(line: str) -> str:
    key = _EQUALS.split(line, maxsplit=1)[0]
    return normalise(key).strip().strip("\"'").lower().replace("-", "_")


def _continued(typed: str, lines: Iterator[tuple[int, str]]) -> str:
    """A list, or a board's diagram in triple quotes, goes on until it is closed."""
    if typed.startswith(('"""', "'''")):
        closing = typed[:3]
    elif typed.startswith("["):
        closing = "]"
    else:
        return typed
    parts = [typed]
    if closing not in typed[len(closing) :]:
        for _, line in lines:
            parts.append(line)
            if closing in line:
                break
    return "\n".join(parts)


def _value(name: str, typed: str) -> Any:
    """What stands between quotes is kept as it is, for it may be a path."""
    plain = re.sub("#.*", "", normalise(typed)).strip()
    if _WORDS.fullmatch(plain):
        return re.findall(r"[a-zA-Z]+", plain)
    if not plain.startswith(("[", "{")):  # which no other setting is, and may nest without end
        with suppress(ValueError):
            return _toml_value(typed)
        if quoted := _QUOTED.fullmatch(typed):
            return quoted[1]
        if re.fullmatch(r"[\w.+-]+", plain):
            with suppress(ValueError):
                return _toml_value(plain.lower())
            if re.fullmatch(r"[a-z][\w-]*|\d+x\d+", plain.lower()):
                return plain
    raise ValueError(
        f'{name} must be a number such as 0.5 or 20_000, or "text in quotes", not {brief(typed)}'
    )


def _toml_value(text: str) -> Any:
    return tomllib.loads(f"value = {text}")["value"]


def _as_word(value: Any) -> Any:
    """One word is plain letters even in quotes, unless a file has that very name."""
    if not isinstance(value, str) or os.path.exists(value):  # noqa: PTH110 (it never raises)
        return value
    word = normalise(value)
    return word if word.isalnum() else value
