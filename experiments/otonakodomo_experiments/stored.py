"""What the folders of matches, datasets and exploits share: their JSON, and "the same work"."""

import dataclasses
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from otonakodomo_agents import Identity
from otonakodomo_env import Rules
from otonakodomo_env._util.checks import brief
from otonakodomo_env._util.text import read_text

from .legacy import is_released_as

FORMAT = 1
MAX_FILE = 50_000_000  # bytes


@contextmanager
def reading(path: Path, object_hook: Callable[[Any], Any] | None = None) -> Iterator[Any]:
    """The fields of a JSON file. A ValueError in the block is put down to damage in that file."""
    text = read_text(path, MAX_FILE)
    try:
        stored = json.loads(text, object_hook=object_hook)
        version = stored.get("format") if isinstance(stored, dict) else None
        if version is None:
            raise ValueError("it does not give its format")
        if version == FORMAT:
            yield stored
    except (ValueError, RecursionError) as error:  # msgspec's errors are ValueErrors
        raise ValueError(f"{path} is damaged: {error}") from None
    if version != FORMAT:
        raise ValueError(f"{path} has format {brief(version)}; a later release may read it")


def difference(stored: Mapping[str, Any], asked: Mapping[str, Any]) -> str | None:
    """The first way in which stored work differs from that asked for, such as "seed = 0 and not 1".

    A `Rules` is compared option by option, so one that was added since has its default.
    """
    for key, value in asked.items():
        if isinstance(value, Rules):
            if found := difference(dataclasses.asdict(stored[key]), dataclasses.asdict(value)):
                return found
        elif stored[key] != value:
            return f"{key} = {stored[key]} and not {value}"
    return None


def agent_difference(
    name: str, stored: str, spec: Any, identity: Identity, rules: Rules
) -> str | None:
    """How the agent that a folder calls `name`, and knows as `stored`, differs from this one."""
    if stored == identity.digest or is_released_as(stored, spec, identity, rules):
        return None
    if stored.partition(":")[0] == "ppo":
        return f"agents that differ: its {name} is the agent now called distilled"
    return f"agents that differ: its {name} had other code, weights or parameters"
