"""Recognises the agents in folders of release 0.1, which had no digests.

It stored a spec as it was typed, such as "runs/mine#2 (0123456789ab)": the number tells repeats
apart, and the hash is of the files that the spec names.
"""

import hashlib
import re
from pathlib import Path

from otonakodomo_agents import Identity, identify, split_spec
from otonakodomo_env import Rules

_BUILT_IN = ("random", "greedy", "blocker", "mcts", "td", "search", "ppo")
_STORED = re.compile(r"(?P<spec>.*?)(#\d+)?( \((?P<hash>[0-9a-f]{12})\))?", re.DOTALL)


def _parts(stored: str) -> tuple[str, str | None]:
    found = _STORED.fullmatch(stored)
    assert found  # any text matches
    return found["spec"], found["hash"]


def is_shipped_ppo(stored: str) -> bool:
    """Whether it is that release's `ppo` with its shipped weights, which today's is not."""
    typed, files = _parts(stored)
    return files is None and re.match(r"ppo($|[:,])", typed) is not None


def is_stored_as(stored: str, spec: str, identity: Identity, rules: Rules) -> bool:
    """Whether release 0.1 meant this agent by `stored`."""
    typed, files = _parts(stored)
    if is_shipped_ppo(stored):
        return False
    try:
        if files and _is_bare_path(typed) and _is_bare_path(spec):
            return _hash_of_files(spec) == files  # wherever the model has moved to
        if _hash_of_files(typed) != files:
            return False
        if split_spec(typed) == split_spec(spec):
            return True
        return _runs_only_our_code(typed) and identify(typed, rules).digest == identity.digest
    except (ValueError, OSError):  # it is no spec, or its files have gone
        return False


def _is_bare_path(spec: str) -> bool:
    return not re.search("[:=]", spec)


def _runs_only_our_code(spec: str) -> bool:
    """No folder may decide which of the user's modules is imported."""
    name, parameters = split_spec(spec)
    return (name in _BUILT_IN or _is_bare_path(name)) and "network" not in parameters


def _hash_of_files(spec: str) -> str | None:
    name, parameters = split_spec(spec)
    named = [value for value in parameters.values() if isinstance(value, str)]
    if name not in _BUILT_IN:
        module = name.partition(":")[0]
        named += [name, module.replace(".", "/") + ".py"]
    paths = [path for text in named for path in (Path(text), Path(text, "model.safetensors"))]
    digests = [hashlib.sha256(path.read_bytes()).digest() for path in paths if path.is_file()]
    return hashlib.sha256(b"".join(digests)).hexdigest()[:12] if digests else None
