"""What the folders of matches, datasets and exploits share: their JSON, and "the same work"."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import cloudpickle

from otonakodomo_agents import Identity, identify, split_spec
from otonakodomo_env import Rules
from otonakodomo_env._util.checks import brief
from otonakodomo_env._util.text import read_text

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
    if stored == identity.digest or _is_released_as(stored, spec, identity, rules):
        return None
    if stored.partition(":")[0] == "ppo":
        return f"agents that differ: its {name} is the agent now called distilled"
    return f"agents that differ: its {name} had other code, weights or parameters"


def released_spec(stored: str) -> str | None:
    """Today's spec for an agent that release 0.1 stored; None if a later release stored it."""
    if re.fullmatch("[0-9a-f]{32}", stored):
        return None
    return re.sub(r"^ppo(?=$|[:,]\w+=)", "distilled", re.sub(r" \([0-9a-f]{12}\)$", "", stored))


def _is_released_as(stored: str, spec: Any, identity: Identity, rules: Rules) -> bool:
    """Release 0.1 stored a spec as it was typed, with a hash of its files or of its pickle."""
    if (renamed := released_spec(stored)) is None:
        return False
    old, hashed = re.fullmatch(r"(.*?)(?: \(([0-9a-f]{12})\))?", stored, re.DOTALL).groups()  # type: ignore[union-attr]
    with suppress(Exception):  # whatever cannot be read or pickled now is not known to be the same
        if hashed and not isinstance(spec, str) and old == type(spec).__qualname__:
            return hashlib.sha256(cloudpickle.dumps(spec)).hexdigest().startswith(hashed)
        if (
            hashed
            and isinstance(spec, str)
            and not re.search("[:=]", old + spec)
            and _hash(spec) == hashed
        ):
            return True  # a model that has been moved
        return _hash(old) == hashed and identify(renamed, rules).digest == identity.digest
    return False


def _hash(spec: str) -> str | None:
    name, parameters = split_spec(spec)
    paths = [value for value in parameters.values() if isinstance(value, str)]
    if name not in ("random", "greedy", "blocker", "mcts", "td", "search", "ppo"):
        paths += [name, name.partition(":")[0].replace(".", "/") + ".py"]
    files = [f for p in paths for f in (Path(p), Path(p, "model.safetensors")) if f.is_file()]
    digests = b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(digests).hexdigest()[:12] if files else None
