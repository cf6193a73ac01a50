"""Settings as TOML, read as people type it."""

import json
import os
import tomllib
from collections.abc import Collection, Mapping
from typing import Any

from otonakodomo_env._util.checks import check_choice
from otonakodomo_env._util.text import read_text

MAX_FILE = 100_000  # bytes


def read_settings(path: str | os.PathLike[str], known: Collection[str]) -> dict[str, Any]:
    """The values in a file of `name = value` lines, by the `known` names."""
    text, values = read_text(path, MAX_FILE).replace("\r\n", "\n").replace("\r", "\n"), {}
    try:
        for key, value in tomllib.loads(text).items():
            name = check_choice("a setting", key.lower().replace("-", "_"), known)
            if name in values:
                raise ValueError(f"{name} is given twice")
            values[name] = value
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None
    return values


def settings_text(values: Mapping[str, Any]) -> str:
    """The inverse of `read_settings`. TOML has no None, so such values are left out."""
    given = ((name, value) for name, value in values.items() if value is not None)
    return "".join(f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in given)
