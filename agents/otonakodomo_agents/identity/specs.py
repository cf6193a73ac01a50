"""The digest of what a spec says, and of the models and source files that it names.

Stored folders know their agents by these digests, so the way in which they are made must stay.
"""

import hashlib
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env._util.entry_points import registered_factory

from ..adapters.chat import UNCOUNTED, from_server
from ..adapters.onnx import OnnxFile
from ..common.digests import file_digest
from ..common.imports import IMPORTED
from ..registry import how_made
from ..specs import Kind, Spec
from ..training.weights import Weights, shipped_weights
from .sources import sources_of
from .state import Hasher

_SHIPPED_WITH = {"search": "td"}  # else an agent's shipped weights bear its own name


def digest_of(value: object, other: Callable[[object], str] | None = None) -> str:
    """Of plain data, by its value: the same in every process. `other` digests anything else."""
    if value is None or type(value) in (bool, int, float, complex, str):
        return ascii(value)
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()[:32]
    if isinstance(value, list | tuple):
        parts = list(value)
    elif isinstance(value, dict):
        parts = sorted(digest_of(item, other) for item in value.items())
    elif isinstance(value, set):
        parts = sorted(digest_of(member, other) for member in value)
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        parts = [str(value.dtype), value.shape, value.tobytes()]
    else:
        assert other, value
        return other(value)
    return digest_of(" ".join(digest_of(part, other) for part in parts).encode())


def new_hasher(rules: Rules) -> Hasher:
    """One for which an agent that `make` made counts as its spec, whatever it has loaded since."""

    def describe(value: object) -> str | None:
        made = how_made(value)
        if made is None or "network" in made.spec.parameters:
            return None
        return SpecDigest(made.spec, rules, made.seed).digest

    return Hasher(describe)


class SpecDigest:
    """The fields of `Identity` that follow from a spec without running any of the user's code.

    `digest` is None if a parameter is an object that cannot be pickled.
    """

    def __init__(self, spec: Spec, rules: Rules, seed: int | None = None) -> None:
        self._spec = spec
        self._rules = rules
        self.built_in = ""
        self.parameters = dict(spec.parameters)
        if seed is not None:
            # In a chat spec, `seed` is a field of each request.
            self.parameters.setdefault("agent_seed" if spec.kind is Kind.CHAT else "seed", seed)
        self.source_files: dict[str, Path] = {}
        self.trained: dict[str, int] = {}
        parts = {
            Kind.BUILT_IN: self._built_in_parts,
            Kind.CHAT: self._chat_parts,
            Kind.ONNX: self._onnx_parts,
            Kind.SB3: self._zip_parts,
            Kind.CODE: self._code_parts,
        }[spec.kind]()
        try:
            self.digest: str | None = digest_of(parts, lambda v: new_hasher(rules).digest(v))
        except Exception:
            self.digest = None

    def _built_in_parts(self) -> list[object]:
        name = self._spec.maker
        factory = registered_factory(name)
        self.parameters = _not_default(self.parameters, factory)
        weights = self.parameters.pop("weights", None)
        parts = self._meanings()
        if "weights" in inspect.signature(factory).parameters:
            if weights is None:
                weights = shipped_weights(_SHIPPED_WITH.get(name, name), self._rules.players)
            if isinstance(weights, Weights):  # `make` refuses anything else
                parts["weights"] = weights.tensors
                self.trained = _training_of(weights)
                if name == "ppo":  # it also plays the weights of release 0.1
                    name = weights.algo
        if "network" not in self.parameters:
            self.built_in = name
        return [name, parts]

    def _chat_parts(self) -> list[object]:
        from otonakodomo_env import text  # only now, as it imports TextArena where that is

        self.built_in = "chat"
        self.parameters = _not_default(self.parameters, from_server)
        counted = {key: value for key, value in self.parameters.items() if key not in UNCOUNTED}
        return ["chat", text.VERSION, counted]

    def _onnx_parts(self) -> list[object]:
        file = self._spec.model
        assert isinstance(file, OnnxFile)
        return [_content(file.graph), self.parameters, *map(_content, file.external_data.values())]

    def _zip_parts(self) -> list[object]:
        assert isinstance(self._spec.model, bytes)
        return [_content(self._spec.model), self._meanings()]

    def _code_parts(self) -> list[object]:
        return [self._meaning(self._spec.code), self._meanings()]

    def _meanings(self) -> dict[str, object]:
        return {key: self._meaning(value) for key, value in self.parameters.items()}

    def _meaning(self, value: object) -> object:
        """What a parameter stands for: the content of a file or a module that it names."""
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and value.is_integer():
            return int(value)
        if not isinstance(value, str):
            return value
        if value in self._spec.digests:
            return [self._spec.digests[value]]
        code = IMPORTED.fullmatch(value)
        if code and (sources := sources_of(code[1], self._spec.folder)):
            self.source_files |= sources
            return [*sorted(map(file_digest, sources.values())), code[2]]
        return value


def _content(data: bytes) -> list[str]:
    """A file's bytes, in the form in which `_meaning` gives a file."""
    return [hashlib.sha256(data).hexdigest()]


def _not_default(given: Mapping[str, Any], factory: Callable[..., object]) -> dict[str, Any]:
    """Defaults are left out, so that a parameter which is added later changes nothing."""
    usual = inspect.signature(factory).parameters
    return {
        key: value
        for key, value in given.items()
        if key not in usual or value != usual[key].default
    }


def _training_of(weights: Weights) -> dict[str, int]:
    notes = weights.notes
    return {unit: notes[unit] for unit in ("steps", "games") if type(notes.get(unit)) is int}
