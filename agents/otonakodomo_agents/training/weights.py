"""Weights on disk: safetensors, with a JSON header. docs/formats.md describes them."""

import dataclasses
import functools
import hashlib
import json
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from otonakodomo_env import Rules
from otonakodomo_env._util.checks import brief, check_choice, check_int, check_path
from otonakodomo_env._util.files import write_atomically
from otonakodomo_env.engine import Array

from ..legacy import stored as legacy
from .algorithms import ALGORITHMS

FORMAT = 1
KEY = "otonakodomo"
MAX_BYTES = 2**30
MAX_WIDTH = 1024
SHIPPED = Path(__file__).parents[1] / "weights"


class Weights(NamedTuple):
    algo: str
    rules: Rules
    width: int
    tensors: dict[str, Array]
    notes: dict[str, Any]  # how far the training had got; for `ppo`, a user's network's name
    source: str = "the network"

    def check_fit(self, rules: Rules, shapes: Mapping[str, tuple[int, ...]]) -> None:
        """Refuse rules under which the tensors have the wrong shapes, and warn of other rules."""
        found = {name: self.tensors[name].shape for name in shapes if name in self.tensors}
        same = (
            dataclasses.replace(self.rules, max_rounds=rules.max_rounds, limit=rules.limit) == rules
        )
        if found != shapes and same:
            raise ValueError(f"{self.source} is damaged: its tensors are not those of {self.algo}")
        difference = (
            f"was trained with {self.rules.to_text()}, and this game has {rules.to_text()}. "
            f"Train weights for it with: otonakodomo train --algo {self.algo} "
            f"--players {rules.players} --entry {rules.entry} --board '{rules.board}'"
        )
        if found != shapes:
            raise ValueError(
                f"the shapes of {self.source} do not fit: it {difference}\n"
                "The shipped expert plays on any board, and --algo expert trains the strongest."
            )
        if not same:
            warnings.warn(f"{self.source} {difference}", stacklevel=5)


def _digest(tensors: Mapping[str, Array]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].tobytes())
    return digest.hexdigest()


def stored_tensors(weights: Weights, dtype: str) -> dict[str, Array]:
    """Floats as `dtype`, but for a user's network, which may need all of float32."""
    dtype = "float32" if weights.notes.get("network") else dtype
    return {
        name: np.array(array, dtype if array.dtype.kind == "f" else None, order="C")
        for name, array in weights.tensors.items()
    }


def _is_sound(tensors: Mapping[str, Array], notes: Mapping[str, Any]) -> bool:
    """A user's network may also hold counts, and the infinities of a mask."""
    if notes.get("network"):
        return not any(np.isnan(array).any() for array in tensors.values())
    return all(array.dtype.kind == "f" and np.isfinite(array).all() for array in tensors.values())


def save_weights(path: Path, weights: Weights, dtype: str = "float32") -> None:
    tensors = stored_tensors(weights, dtype)
    if not _is_sound(tensors, weights.notes):
        raise ValueError("the training has diverged; try a lower learning_rate")
    header = {
        "format": FORMAT,
        "algo": weights.algo,
        "rules": dataclasses.asdict(weights.rules),
        "width": weights.width,
        "notes": weights.notes,
        "sha256": _digest(tensors),
    }
    write_atomically(path, safetensors.numpy.save(tensors, {KEY: json.dumps(header)}))


def load_weights(source: str | os.PathLike[str]) -> Weights:
    """Read a weights file, or the model in a run's folder. Nothing is unpickled."""
    path = check_path("weights", source)
    path = path / "model.safetensors" if path.is_dir() else path
    if path.stat().st_size > MAX_BYTES or not path.is_file():
        raise ValueError(f"{path} is not a file within the limit of {MAX_BYTES:,} bytes")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[KEY])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        version = header["format"]
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not a weights file: {brief(error)}") from None
    if version != FORMAT:
        raise ValueError(f"{path} has format {brief(version)}; a later release may read it")
    try:
        if header.get("sha256") != _digest(tensors):
            raise ValueError("its checksum is wrong")
        notes = dict(header.get("notes", {}))
        if not _is_sound(tensors, notes):
            raise ValueError("it holds values that are not finite numbers")
        algo = check_choice("algo", header.get("algo"), ALGORITHMS)
        return Weights(
            legacy.algorithm(algo, notes),
            Rules.from_dict(header.get("rules")),
            check_int("width", header.get("width"), 1, MAX_WIDTH),
            {
                name: a.astype(np.float32) if a.dtype.kind == "f" else a
                for name, a in tensors.items()
            },
            notes,
            str(path),
        )
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def given_weights(algo: str, source: Any) -> Weights | None:
    """What an agent was given as `weights=`."""
    weights = source if source is None or isinstance(source, Weights) else load_weights(source)
    if weights and weights.algo != algo:
        raise ValueError(f"{weights.source} holds {weights.algo} weights, not {algo}")
    return weights


@functools.cache
def shipped_weights(algo: str, players: int) -> Weights:
    weights = load_weights(SHIPPED / f"{algo}-{players}p.safetensors")
    return weights._replace(source=f"the shipped {algo} network")
