"""The names and files of earlier releases, turned into today's."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle

from otonakodomo_agents import Identity, identify, split_spec
from otonakodomo_agents.legacy.identity import digest_in_0_2
from otonakodomo_env import Rules
from otonakodomo_env._util.moved import keep_importable

from ..runner.plan import Entrant

# Pickles, stored specs and entry points name these modules.
keep_importable(
    "otonakodomo_experiments",
    {
        "_cli": "cli",
        "_statistics": "statistics",
        "_tournament": "tournaments.tournament",
        "_tournament.results": "tournaments.results tournaments.standings",
        "_tournament.table": "runner.table",
    },
)


def released_spec(stored: str) -> str | None:
    """Today's spec for an agent that release 0.1 stored; None if a later release stored it."""
    if re.fullmatch("[0-9a-f]{32}", stored):
        return None
    return re.sub(
        r"^ppo(?=$|[:,]\w+=)", "distilled", re.sub(r" \([0-9a-f]{12}\)$|#\d+$", "", stored)
    )


def digests(entrant: Entrant, rules: Rules) -> Iterator[str]:
    """Those by which a folder may know an agent."""
    yield entrant.identity.digest
    yield digest_in_0_2(entrant.spec, rules)


def agent_difference(name: str, stored: str, entrant: Entrant, rules: Rules) -> str | None:
    """How the agent that a folder calls `name`, and knows as `stored`, differs from this one."""
    spec, identity = entrant.spec, entrant.identity
    if not identity.is_known:
        return f"an agent that may differ: {name} cannot be told from others without fingerprint()"
    if stored in digests(entrant, rules) or _is_released_as(stored, spec, identity, rules):
        return None
    if stored.partition(":")[0] == "ppo":
        return f"agents that differ: its {name} is the agent now called distilled"
    return f"agents that differ: its {name} had other code, weights or parameters"


def _is_released_as(stored: str, spec: Any, identity: Identity, rules: Rules) -> bool:
    """Release 0.1 stored a spec as it was typed, with a hash of its files or of its pickle."""
    if (renamed := released_spec(stored)) is None:
        return False
    old, hashed = re.fullmatch(
        r"(.*?)(?:#\d+)?(?: \(([0-9a-f]{12})\))?", stored, re.DOTALL
    ).groups()  # type: ignore[union-attr]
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
