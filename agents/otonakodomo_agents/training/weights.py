"""Weights on disk: safetensors, with a JSON header. docs/formats.md describes them."""

import dataclasses
import functools
import hashlib
import json
import os
import warnings
from collections.abc import Mapping
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from otonakodomo_env import Rules, boards
from otonakodomo_env._util.checks import brief, check_int, check_name, check_path
from otonakodomo_env._util.files import write_atomically
from otonakodomo_env.engine import Array

from ..migrations import stored as migrations
from .algorithms import ALGORITHMS

FORMAT = 1
KEY = "otonakodomo"  # of the header, in the file's metadata
MAX_BYTES = 2**30
MAX_WIDTH = 1024
SHIPPED = resources.files("otonakodomo_agents") / "weights"


class Weights(NamedTuple):
    """A trained network, apart from any framework."""

    algo: str
    rules: Rules  # that it learned; of a range of boards they have the first, and `notes` the range
    width: int
    tensors: dict[str, Array]
    notes: dict[str, Any]  # how far the training had got, and whatever else the algorithm needs
    source: str = "the network"  # for messages

    @property
    def agent(self) -> str:
        """The name of the agent that plays them."""
        return "ppo" if self.algo == migrations.DISTILLED else self.algo

    def with_notes(self, **notes: Any) -> "Weights":
        """A copy that has these notes too."""
        return self._replace(notes=self.notes | notes)

    def check_fit(self, rules: Rules, shapes: Mapping[str, tuple[int, ...]]) -> None:
        """Refuse rules under which the tensors have the wrong shapes, and warn of other rules."""
        found = {name: self.tensors[name].shape for name in shapes if name in self.tensors}
        if self._has_learned(rules):
            if found != shapes:
                raise ValueError(
                    f"{self.source} is damaged: its tensors are not those of {self.algo}"
                )
        elif found != shapes:
            raise ValueError(
                f"the shapes of {self.source} do not fit: it {self._difference(rules)}\n"
                "The shipped expert plays on any board, and --algo expert trains the strongest."
            )
        else:
            warnings.warn(f"{self.source} {self._difference(rules)}", stacklevel=1)

    def _has_learned(self, rules: Rules) -> bool:
        """The round limit does not count, since it changes little in how to play."""
        board = self.rules.board
        if "boards" in self.notes and rules.board in _diagrams(self.notes["boards"]):
            board = rules.board
        alike = dataclasses.replace(
            self.rules, board=board, max_rounds=rules.max_rounds, limit=rules.limit
        )
        return alike == rules

    def _difference(self, rules: Rules) -> str:
        """It leaves out the game's diagram, so that Python shows it once for a range of boards."""
        learned = self.rules.to_text()
        if "boards" in self.notes:
            learned = learned.replace(f"board={self.rules.board}", f"board={self.notes['boards']}")
        game = rules.to_text()
        board = rules.board
        if "/" in board and board != self.rules.board:
            game = game.replace(f" board={board}", "") + " on another board"
            board = "BOARD"
        command = f"--algo {self.agent} --players {rules.players} --entry {rules.entry}"
        command += f" --board '{board}'"
        if rules.without:
            command += f" --without {','.join(rules.without)}"
        return (
            f"was trained with {learned}, and this game has {game}. "
            f"Train weights for it with: otonakodomo train {command}"
        )


@functools.lru_cache(maxsize=4)
def _diagrams(board_range: str) -> frozenset[str]:
    """The boards of a range, as `Rules` keeps them."""
    return frozenset(Rules(board=name).board for name in boards(board_range))


def stored_tensors(weights: Weights, dtype: str) -> dict[str, Array]:
    """Floats as `dtype`, but for a user's network, which may need all of float32."""
    if weights.notes.get("network"):
        dtype = "float32"
    return {name: _with_floats_as(dtype, array) for name, array in weights.tensors.items()}


def save_weights(path: Path, weights: Weights, dtype: str = "float32") -> None:
    """Write the whole file or, if that fails, leave what was there."""
    tensors = stored_tensors(weights, dtype)
    if not _is_sound(tensors, weights.notes):
        raise ValueError("the training has diverged; try a lower learning_rate")
    header = {
        "format": FORMAT,
        "algo": weights.algo,
        "rules": weights.rules.to_dict(),
        "width": weights.width,
        "notes": weights.notes,
        "sha256": _digest(tensors),
    }
    write_atomically(path, safetensors.numpy.save(tensors, {KEY: json.dumps(header)}))


def load_weights(source: str | os.PathLike[str]) -> Weights:
    """Read a weights file, or the model in a run's folder. Nothing is unpickled."""
    path = check_path("weights", source)
    if path.is_dir():
        path = path / "model.safetensors"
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
        return _checked(header, tensors, source=str(path))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def given_weights(algo: str, source: str | os.PathLike[str] | Weights | None) -> Weights | None:
    """What an agent was given as `weights=`."""
    if source is None:
        return None
    weights = source if isinstance(source, Weights) else load_weights(source)
    if weights.algo != algo:
        raise ValueError(f"{weights.source} holds {weights.algo} weights, not {algo}")
    return weights


def shipped_file(algo: str, players: int) -> Traversable:
    """It is no path where the package is imported from an archive."""
    return SHIPPED / f"{algo}-{players}p.safetensors"


@functools.cache
def shipped_weights(algo: str, players: int) -> Weights:
    """Read once, and shared."""
    with resources.as_file(shipped_file(algo, players)) as path:
        weights = load_weights(path)
    return weights._replace(source=f"the shipped {algo} network")


def _checked(header: Mapping[str, Any], tensors: Mapping[str, Array], source: str) -> Weights:
    if header.get("sha256") != _digest(tensors):
        raise ValueError("its checksum is wrong")
    notes = dict(header.get("notes", {}))
    if not _is_sound(tensors, notes):
        raise ValueError("it holds values that are not finite numbers")
    algo = check_name("algo", header.get("algo"), [*ALGORITHMS, migrations.DISTILLED])
    return Weights(
        algo=migrations.algorithm(algo, notes),
        rules=Rules.from_dict(header.get("rules", "")),
        width=check_int("width", header.get("width"), 1, MAX_WIDTH),
        tensors={name: _with_floats_as("float32", array) for name, array in tensors.items()},
        notes=notes,
        source=source,
    )


def _with_floats_as(dtype: str, array: Array) -> Array:
    """A copy in C order, which is the only one that safetensors writes rightly."""
    return np.array(array, dtype if array.dtype.kind == "f" else None, order="C")


def _digest(tensors: Mapping[str, Array]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].tobytes())
    return digest.hexdigest()


def _is_sound(tensors: Mapping[str, Array], notes: Mapping[str, Any]) -> bool:
    """A user's network may also hold counts, and the infinities of a mask."""
    if notes.get("network"):
        return not any(np.isnan(array).any() for array in tensors.values())
    return all(array.dtype.kind == "f" and np.isfinite(array).all() for array in tensors.values())
