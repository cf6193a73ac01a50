"""Tells whether two agents are the same, however each was named."""

import inspect
import os
import re
import secrets
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env._util.entry_points import registered_factory, registered_names

from ..adapters.chat import from_server
from ..base import BuiltInAgent
from ..registry import split_spec
from ..training.weights import Weights, load_weights, shipped_weights
from .objects import Digester
from .sources import OURS, file_digest

_IMPORTED = re.compile(r"([^\W\d][\w.]*):([^\W\d][\w.]*)")
_SHIPPED_WITH = {"search": "td"}  # else an agent's shipped weights bear its own name
_UNKNOWN = "0" * 8  # starts the digest of an agent that cannot be read


class Identity(NamedTuple):
    """What `identify` returns.

    Attributes:
        digest: equal for agents that have the same code, weights and parameters.
        built_in: the name of the built-in agent that it is, or "" if it runs anyone else's code.
        parameters: as given; of a built-in agent, those that differ from their defaults, but
            for its weights.
        files: the files that its spec names, by their text there.
        modules: the source files of the user's code that it runs, by their import paths.
        trained: for how many "steps" or "games", if it has weights that `train` made.

    Examples:
        >>> identify("search:budget=500")[1:3]
        ('search', {'budget': 500})
    """

    digest: str
    built_in: str
    parameters: dict[str, Any]
    files: dict[str, Path]
    modules: dict[str, Path]
    trained: dict[str, int]

    @property
    def is_known(self) -> bool:
        """False if the agent could not be read through. Its digest is then like no other."""
        return not self.digest.startswith(_UNKNOWN)


def identify(agent: Any, rules: Rules | None = None) -> Identity:
    """What an agent is made of, to tell later whether it is still the same. It is not run.

    A file counts by what it holds, and a name by the weights behind it. What a user's code opens
    by itself is not seen, unless a parameter names the file. An object counts by its class's source
    and its attributes, but for those named as caches. If it has a method `fingerprint()`, what that
    returns stands for all its attributes.

    Args:
        agent: a spec, as `make` takes, or an agent.
        rules: the game's, which decide the shipped weights that it would use.

    Examples:
        >>> identify("search:budget=15000").digest == identify("search").digest
        True
    """
    return read_identity(agent, Rules.of(rules), Digester)


def read_identity(agent: Any, rules: Rules, digester: type[Digester]) -> Identity:
    reader = _Reader(rules, digester)
    if isinstance(agent, str | os.PathLike):
        name, parameters, parts = reader.spec(os.fspath(agent))
    else:
        name, parameters, parts = reader.made(agent) or ("", {}, [agent])
    trained = reader.trained  # before the digester meets any agents inside this one
    try:
        digest = reader.digester.digest(parts)
    except Exception:
        digest = _UNKNOWN + secrets.token_hex(12)
    return Identity(digest, name, parameters, reader.files, reader.digester.modules, trained)


#: The name of a built-in agent or "", its parameters, and all that makes it what it is.
Reading = tuple[str, dict[str, Any], list[Any]]


def _not_default(given: dict[str, Any], factory: Any) -> dict[str, Any]:
    """Defaults are left out, so that a parameter which is added later changes nothing."""
    usual = inspect.signature(factory).parameters
    return {k: v for k, v in given.items() if k not in usual or v != usual[k].default}


def _chat(given: dict[str, Any]) -> Reading:
    """How many requests run at once, and how long each may take, change no reply."""
    from otonakodomo_env import text

    parameters = _not_default(given, from_server)
    parts = {k: v for k, v in parameters.items() if k not in ("concurrency", "timeout")}
    return "chat", parameters, ["chat", text.VERSION, parts]


class _Reader:
    def __init__(self, rules: Rules, digester: type[Digester]) -> None:
        self._rules, self.files, self.trained = rules, dict[str, Path](), dict[str, int]()
        self.digester = digester(lambda value: (made := self.made(value)) and made[2])

    def spec(self, spec: str) -> Reading:
        name, parameters = split_spec(spec)
        if name == "chat" and parameters.keys() & {"model", "url"}:
            return _chat(parameters)
        if name.lower().endswith(".onnx"):  # torch writes the weights beside the graph
            parts = [self._meaning(name), parameters]
            if os.path.isfile(f"{name}.data"):  # noqa: PTH113 (it never raises)
                parts.append(self._meaning(f"{name}.data"))
            return "", parameters, parts
        if name not in registered_names() and not name.lower().endswith(".zip"):
            if weights := self._weights(name):
                return self._built_in(weights.algo, parameters | {"weights": weights})
        elif name in registered_names():
            factory = registered_factory(name)
            if factory.__module__.startswith(OURS[1]):
                return self._built_in(name, parameters)
            name = f"{factory.__module__}:{getattr(factory, '__qualname__', name)}"
        given = {key: self._meaning(value) for key, value in parameters.items()}
        return "", parameters, [self._meaning(name), given]

    def made(self, agent: Any) -> Reading | None:
        """Of a built-in agent that `make` has made."""
        if isinstance(agent, BuiltInAgent) and "_made_with" in vars(agent):
            if vars(agent).keys() & {"act", "act_many", "act_batch"}:  # the user has replaced one
                return None
            factory, parameters = vars(agent)["_made_with"]
            if factory is from_server:
                return _chat(parameters)
            for name in registered_names():
                if registered_factory(name) is factory:
                    return self._built_in(name, parameters)
        return None

    def _built_in(self, name: str, given: dict[str, Any]) -> Reading:
        parameters = _not_default(given, factory := registered_factory(name))
        parts = {k: self._meaning(v) for k, v in parameters.items() if k != "weights"}
        if "weights" in inspect.signature(factory).parameters:
            weights = parameters.get("weights")
            if weights is None:
                weights = shipped_weights(_SHIPPED_WITH.get(name, name), self._rules.players)
            weights = weights if isinstance(weights, Weights) else self._weights(str(weights))
            parts["weights"] = weights and weights.tensors
            notes = weights.notes if weights else {}
            self.trained = {u: notes[u] for u in ("steps", "games") if type(notes.get(u)) is int}
            name = weights.algo if weights and name == "ppo" else name  # it also plays distilled's
        parameters.pop("weights", None)
        return "" if "network" in parameters else name, parameters, [name, parts]

    def _weights(self, path: str) -> Weights | None:
        if not os.path.exists(path):  # noqa: PTH110 (it never raises)
            return None
        self.files[path] = Path(path, "model.safetensors") if Path(path).is_dir() else Path(path)
        return load_weights(path)

    def _meaning(self, value: Any) -> Any:
        """What a parameter stands for: the content of a file or a module that it names."""
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, float) and value.is_integer():
            return int(value)
        if not isinstance(value, str):
            return value
        for path in (value, f"{value}/model.safetensors"):
            if os.path.isfile(path):  # noqa: PTH113 (it never raises)
                self.files[value] = Path(path)
                return [file_digest(Path(path))]
        found = _IMPORTED.fullmatch(value)
        return (
            [*sources, found[2]] if found and (sources := self.digester.module(found[1])) else value
        )
