"""Turns the fields of files that earlier releases stored into today's."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from otonakodomo_agents.legacy.identity import digest_in_0_2
from otonakodomo_env import Rules
from otonakodomo_env._util.folder import CHANGED


def _vouched_for(fields: dict[str, Any], summed: bytes) -> dict[str, Any]:
    """Release 0.2 had a `checksum` of its own for each kind of file."""
    if fields.get("checksum") != hashlib.sha256(summed).hexdigest()[:16]:
        raise ValueError(CHANGED)
    return fields | {"sha256": fields["checksum"]}


def progress(fields: dict[str, Any]) -> dict[str, Any]:
    """Of progress.json. Release 0.1 kept no moves and no checksum."""
    plan, sizes = fields.get("plan"), fields.get("sizes")
    if "sha256" in fields or not (isinstance(plan, dict) and isinstance(sizes, dict)):
        return fields
    if "checksum" not in fields:
        return fields | {"sizes": {"moves.txt": 0} | sizes}
    parts = [plan | {"rules": None}, sizes, fields.get("tally")]
    return _vouched_for(fields, json.dumps(parts, sort_keys=True).encode())


def had_tables(kinds: Iterable[tuple[int, ...]], tables: Sequence[tuple[int, ...]]) -> bool:
    """Release 0.1 did not say which tables it played, but the kinds of its deals show them."""
    return {tuple(sorted(kind[: len(kind) // 2])) for kind in kinds} == set(tables)


def evaluation(fields: dict[str, Any]) -> dict[str, Any]:
    """Of evaluation.json."""
    if "sha256" in fields:
        return fields
    return _vouched_for(fields, msgspec.json.encode({k: fields.get(k) for k in ("work", "chunks")}))


def dataset_games(written: int, asked: int, rules: Rules) -> int:
    """Release 0.1 did not say how many games it meant to write. Only its last shard was short."""
    full_shard = max(1, min(500, 12_000 // rules.max_rounds))
    return asked if asked > written and not written % full_shard else written


def study_jobs(
    folder: Path, name: str, size: Any, agents: Iterable[tuple[str, Rules]]
) -> dict[Path, Any]:
    """The findings of a study's finished jobs, by the file that release 0.2 kept for each."""
    found = {}
    if any(folder.glob(f".{name}-*.json")):
        work = repr(["0.2.0", size, [digest_in_0_2(*agent) for agent in agents]])
        for path in folder.glob(f".{name}-{hashlib.sha256(work.encode()).hexdigest()[:12]}-*.json"):
            with suppress(ValueError):
                found[path] = json.loads(path.read_bytes())
    return found


def is_replay_gif(head: bytes) -> bool:
    """Release 0.1 left no comment in a GIF, so its own are known by their sizes."""
    size = int.from_bytes(head[6:8], "little"), int.from_bytes(head[8:10], "little")
    return size in ((512, 624), (640, 752), (768, 880), (896, 1008))
