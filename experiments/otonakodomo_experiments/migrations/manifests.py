"""Turns the fields of earlier releases' manifests into today's."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

import msgspec

from otonakodomo_env import Rules
from otonakodomo_env._util.folder import CHANGED

Fields = dict[str, Any]


def _vouched_for(fields: Fields, summed: bytes) -> Fields:
    """Release 0.2 had a `checksum` of its own for each kind of file."""
    if fields.get("checksum") != hashlib.sha256(summed).hexdigest()[:16]:
        raise ValueError(CHANGED)
    return fields | {"sha256": fields["checksum"]}


def tournament(fields: Fields) -> Fields:
    """Of progress.json. Release 0.1 kept no moves and no checksum."""
    plan = fields.get("plan")
    sizes = fields.get("sizes")
    if "sha256" in fields or not isinstance(plan, dict) or not isinstance(sizes, dict):
        return fields
    if "checksum" not in fields:
        return fields | {"sizes": {"moves.txt": 0} | sizes}
    summed = [plan | {"rules": None}, sizes, fields.get("tally")]
    return _vouched_for(fields, json.dumps(summed, sort_keys=True).encode())


def tables_met(kinds: Iterable[tuple[int, ...]]) -> set[tuple[int, ...]]:
    """Release 0.1 did not say which tables it played, but the kinds of its deals show them.

    The first half of a kind is who sat at the table.
    """
    return {tuple(sorted(kind[: len(kind) // 2])) for kind in kinds}


def evaluation(fields: Fields) -> Fields:
    """Of evaluation.json, which release 0.2 brought."""
    if "sha256" in fields:
        return fields
    summed = {name: fields.get(name) for name in ("work", "chunks")}
    return _vouched_for(fields, msgspec.json.encode(summed))


def dataset_games(written: int, asked: int, rules: Rules) -> int:
    """Release 0.1 did not say how many games it meant to write. Only its last shard was short."""
    full_shard = max(1, min(500, 12_000 // rules.max_rounds))
    may_have_been_cut_off = written % full_shard == 0
    return asked if asked > written and may_have_been_cut_off else written
