"""Settings as TOML, read as people type it."""

import json
import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from otonakodomo_env._util.checks import brief, check_choice
from otonakodomo_env._util.text import DOUBLE_QUOTES, SINGLE_QUOTES, normalise, read_text

MAX_FILE = 100_000  # bytes
_QUOTES = f"\"'{DOUBLE_QUOTES}{SINGLE_QUOTES}"
_BLANKS = r"[\s\u200b-\u200f\u2060\ufeff]*"
_QUOTED = re.compile(rf"{_BLANKS}[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]{_BLANKS}(?:[#\uff03].*)?")


def read_settings(path: str | os.PathLike[str], known: Collection[str]) -> dict[str, Any]:
    """The values in a file of `name = value` lines, by the `known` names.

    TOML's reader is given one value at a time, as it takes quadratic time on dotted keys.
    """
    lines, values = enumerate(re.split(r"\r\n?|\n", read_text(path, MAX_FILE)), 1), {}
    for number, line in lines:
        if normalise(line).lstrip()[:1] in ("", "#", "`"):  # the last is a fence of Markdown
            continue
        key, *value = re.split("[=\uff1d]", line, maxsplit=1)
        try:
            if not value:
                raise ValueError(f"expected name = value, not {brief(line.strip())}")
            name = normalise(key).strip().strip("\"'").lower().replace("-", "_")
            if check_choice("a setting", name, known) in values:
                raise ValueError(f"{name} is given twice")
            values[name] = _as_word(_value(name, _continued(value[0].strip(), lines)))
        except ValueError as error:
            raise ValueError(f"{path}: line {number}: {error}") from None
    return values


def _continued(typed: str, lines: Iterator[tuple[int, str]]) -> str:
    """A value in triple quotes, such as a board's diagram, goes on until they are closed."""
    parts, quotes = [typed], typed[:3]
    if quotes in ('"""', "'''") and quotes not in typed[3:]:
        for _, line in lines:
            parts.append(line)
            if quotes in line:
                break
    return "\n".join(parts)


def _value(name: str, typed: str) -> Any:
    """What stands between quotes is kept as it is, for it may be a path."""
    plain = normalise(typed).partition("#")[0].strip()
    if not plain.startswith(("[", "{")):
        with suppress(ValueError):
            return tomllib.loads(f"value = {typed}")["value"]
        if quoted := _QUOTED.fullmatch(typed):
            return quoted[1]
        if re.fullmatch(r"[\w.+-]+", plain):
            with suppress(ValueError):
                return tomllib.loads(f"value = {plain.lower()}")["value"]
            if re.fullmatch(r"[a-z]\w*|\d+x\d+", plain.lower()):
                return plain
    raise ValueError(
        f'{name} must be a number such as 0.5 or 20_000, or "text in quotes", not {brief(typed)}'
    )


def _as_word(value: Any) -> Any:
    """One word is plain letters even in quotes, unless a file has that very name."""
    is_word = isinstance(value, str) and normalise(value).isalnum() and not os.path.exists(value)  # noqa: PTH110
    return normalise(value) if is_word else value


def settings_text(values: Mapping[str, Any]) -> str:
    """The inverse of `read_settings`. TOML has no None, so such values are left out."""
    given = ((name, value) for name, value in values.items() if value is not None)
    return "".join(f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in given)
