"""Reads a spec: its text, and once and for all the model that it names.

A command makes its agents again for each chunk of games, and an environment at each seeded reset.
Meanwhile a training job may write a newer model to the same path, or the working folder may change.
So a `Spec` carries the model with it, also into other processes.
"""

import ast
import enum
import json
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from otonakodomo_env._util.checks import check_name, check_text
from otonakodomo_env._util.entry_points import registered_factory, registered_names

from .adapters.onnx import OnnxFile
from .common.digests import file_digest
from .common.imports import IMPORTED, name_of
from .training.weights import Weights, load_weights

#: How the names of files that hold a model end.
MODEL_SUFFIXES = (".safetensors", ".zip", ".pt", ".pth", ".ckpt", ".onnx", ".keras", ".h5")

_MAX_LENGTH = 4096
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_CHAT_TEXTS = ("model", "url", "key_env")  # "1.10" names a model, and is no number
_UNREADABLE = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError)


def split_spec(spec: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    """A spec's name or path, and its parameters, as `make` reads them.

    A value is a Python literal if it can be read as one, and else text. Quotes keep a comma in it.

    Examples:
        >>> split_spec("search:budget=500")
        ('search', {'budget': 500})
        >>> split_spec("chat:model=1.10,logprobs=true")
        ('chat', {'model': '1.10', 'logprobs': True})
    """
    text = _as_text(spec)
    name, rest = _cut(text, "[:,]")
    parameters = {}
    while rest:
        key, _, rest = rest.partition("=")
        if key in parameters:
            raise ValueError(f"{text} gives {key} twice")
        typed, rest = _cut(rest, ",")
        parameters[key] = _read_value(name, key, typed)
    return name, parameters


def _as_text(spec: object) -> str:
    text = os.fspath(spec) if isinstance(spec, os.PathLike) else spec
    return str(check_text("an agent", text, _MAX_LENGTH))


def _cut(text: str, marks: str) -> tuple[str, str]:
    """Before the first `key=` that is not within quotes, or within a path that exists."""
    ends = [found.start() for found in re.finditer(rf"{marks}\w+=", text)] + [len(text)]
    whole = [end for end in ends if _exists(text[:end]) or _QUOTED.fullmatch(text[:end])]
    end = max(whole, default=ends[0])
    return text[:end], text[end + 1 :]


def _read_value(name: str, key: str, typed: str) -> Any:
    if name == "chat" and key in _CHAT_TEXTS:
        return typed[1:-1] if _QUOTED.fullmatch(typed) else typed
    if key == "weights" and _exists(typed) and not IMPORTED.fullmatch(name):
        return typed  # a run's folder may be called 2024
    with suppress(*_UNREADABLE):
        return ast.literal_eval(typed)
    if name == "chat":
        with suppress(*_UNREADABLE):
            return json.loads(typed)
    return typed


def _exists(text: str) -> bool:
    return os.path.exists(text)  # noqa: PTH110 (unlike Path's, it takes any text)


def _file_named(value: object) -> Path | None:
    """The file that a value names, which for a run's folder is its model."""
    if isinstance(value, str) and value:
        for path in (value, f"{value}/model.safetensors"):
            if os.path.isfile(path):  # noqa: PTH113 (unlike Path's, it takes any text)
                return Path(path).absolute()
    return None


def working_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:  # it has been deleted, which most agents do not mind
        return Path()


class Kind(enum.Enum):
    """What a spec names."""

    BUILT_IN = "a built-in agent, perhaps with weights from a file"
    CHAT = "a language model at a server"
    ONNX = "an ONNX file"
    SB3 = "a Stable-Baselines3 model"
    CODE = "a user's code, as module:attribute or by a name that its package registers"


class Spec(str):
    """A spec whose model has been read. From it `make` always gives the same agent.

    It is a `str` in every way. `make` says what a spec can be.

    Examples:
        >>> spec = Spec("search:budget=500")
        >>> agents = [make(spec, seed) for seed in range(3)]
    """

    kind: Kind
    name: str  # as it was typed, without the parameters
    parameters: dict[str, Any]  # `weights` of a built-in agent are loaded
    maker: str  # a registered name or module:attribute; "" for the other kinds
    model: OnnxFile | bytes | None  # the content of an ONNX file, or of a zip
    folder: Path  # where its relative paths start
    files: dict[str, Path]  # those that it names, by their text in it
    digests: dict[str, str]  # of those of `files` that the user's code will open by itself

    def __new__(cls, spec: str | os.PathLike[str]) -> Self:
        if isinstance(spec, cls):
            return spec
        self = super().__new__(cls, _as_text(spec))
        self.name, typed = split_spec(spec)
        self.parameters = {}
        self.maker = ""
        self.model = None
        self.folder = working_folder()
        self.files = {}
        self.digests = {}
        self.kind = self._read_name(typed)
        self._read_parameters(typed)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _unread, (str(self),), vars(self)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # it never changes, and its model may be large

    @property
    def code(self) -> str:
        """As module:attribute, the user's code that makes the agent; "" for the other kinds."""
        if self.kind is not Kind.CODE:
            return ""
        if IMPORTED.fullmatch(self.maker):
            return self.maker
        return name_of(registered_factory(self.maker))

    def changed(self, **attributes: Any) -> "Spec":
        """A copy with other attributes, for which nothing is read again."""
        copy = _unread(str(self))
        vars(copy).update(vars(self) | attributes)
        return copy

    def with_parameters(self, parameters: Mapping[str, Any]) -> "Spec":
        """A copy in which these parameters join, or replace, those that were typed."""
        copy = self.changed(
            parameters=dict(self.parameters), files=dict(self.files), digests=dict(self.digests)
        )
        copy._read_parameters(parameters)
        return copy

    def check_unchanged(self) -> None:
        """The user's code opens a model by itself, so all that can be done is to notice a change.

        Other files may change, since an agent may keep a log.
        """
        for text, digest in self.digests.items():
            if self.files[text].suffix.lower() in MODEL_SUFFIXES:
                check_unchanged(self.files[text], digest, self.name)

    def _read_name(self, typed: Mapping[str, Any]) -> Kind:
        name = self.name
        if name == "chat" and (typed.keys() & {"model", "url"} or not _file_named(name)):
            return Kind.CHAT
        if name not in registered_names() and _exists(name):
            return self._read_model()
        if (code := IMPORTED.fullmatch(name)) and not code[1].endswith(".py"):
            self.maker = name
            return Kind.CODE
        if script := re.search(r"(\w+)\.py(:.+)?$", name):
            meant = script[1] + (script[2] or ":attribute")
            raise ValueError(f"give {name} as {meant}, from its folder")
        if re.search(r"[/\\]|\.(zip|safetensors|onnx)$", name):
            raise FileNotFoundError(f"there is no model at {name}")
        what = "an agent that is no model's path or module:attribute"
        self.maker = check_name(what, name, registered_names())
        is_ours = registered_factory(name).__module__.startswith(f"{__package__}.")
        return Kind.BUILT_IN if is_ours else Kind.CODE

    def _read_model(self) -> Kind:
        path = Path(self.name)
        if path.suffix.lower() == ".zip":
            self.model = path.read_bytes()
            self.files[self.name] = path.absolute()
            return Kind.SB3
        if path.suffix.lower() == ".onnx":
            self.model = OnnxFile.read(path)
            self.files[self.name] = path.absolute()
            for location in self.model.external_data:
                beside = path.parent / location
                self.files[str(beside)] = beside.absolute()
            return Kind.ONNX
        weights = self._read_weights(self.name)
        self.parameters["weights"] = weights
        self.maker = weights.agent
        return Kind.BUILT_IN

    def _read_parameters(self, parameters: Mapping[str, Any]) -> None:
        for key, value in parameters.items():
            if self.kind is Kind.BUILT_IN and key == "weights":
                if self.name != self.maker:
                    raise ValueError(f"{self.name} holds the weights already: leave out weights=")
                if isinstance(value, str | os.PathLike):
                    value = self._read_weights(os.fspath(value))
            elif self.kind is Kind.CODE and (file := _file_named(value)):
                self.files[value] = file
                self.digests[value] = file_digest(file)
            self.parameters[key] = value

    def _read_weights(self, text: str) -> Weights:
        weights = load_weights(text)
        self.files[text] = Path(weights.source).absolute()
        # The file is opened outside Python, and `identify` listens for this event.
        sys.audit("open", weights.source, "rb", os.O_RDONLY)
        return weights


def _unread(text: str) -> Spec:
    """A `Spec` that is yet to be given its attributes. Pickles name this function."""
    return str.__new__(Spec, text)


def check_unchanged(path: Path, digest: str, agent: str) -> None:
    """Refuse to make an agent from a file that is no longer what it was."""
    if file_digest(path) != digest:
        raise ValueError(f"{path} changed while it was in use; let {agent} play a copy")
