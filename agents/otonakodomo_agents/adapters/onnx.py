"""Plays an ONNX file, whoever wrote it. The manual says what the file must hold."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env._util.extras import require
from otonakodomo_env.engine import Array

from ..common.inference import Encoding, Policy
from .policy import PolicyAgent

if TYPE_CHECKING:
    from google.protobuf.message import Message
    from onnx import ModelProto

INPUTS = ("observation", "action_mask")
OUTPUTS = ("logits", "values")
RULES_KEY = "otonakodomo.rules"  # in the file's metadata
_NUMPY_NAMES = {"float": "float32", "double": "float64"}


class OnnxFile(NamedTuple):
    """The content of an ONNX file, and of the other files in which its graph keeps weights."""

    path: str  # only for messages
    graph: bytes
    external_data: dict[str, bytes]  # by their paths from the graph's folder

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        path = Path(path)
        graph = path.read_bytes()
        external_data = {}
        if b"location" in graph:  # the key by which a graph names a file; few graphs need parsing
            tensors = _external_tensors(_parsed(path, graph))
            for location in sorted({_place_of(tensor).get("location", "") for tensor in tensors}):
                external_data[location] = _read_beside(path, location)
        return cls(str(path), graph, external_data)

    def whole(self) -> bytes:
        """The model, with all its weights inside it."""
        if not self.external_data:
            return self.graph
        model = _parsed(self.path, self.graph)
        for tensor in _external_tensors(model):
            place = _place_of(tensor)
            data = self.external_data[place["location"]]
            start = int(place.get("offset", 0))
            tensor.raw_data = data[start : start + int(place.get("length", len(data)))]
            tensor.data_location = tensor.DEFAULT
            del tensor.external_data[:]
        return model.SerializeToString()


def _parsed(path: str | Path, graph: bytes) -> "ModelProto":
    onnx: Any = require("onnx", "onnx")
    try:
        return onnx.load_model_from_string(graph)
    except Exception as error:
        raise ValueError(f"{path} is damaged, or is not an ONNX model: {error}") from None


def _external_tensors(message: "Message") -> Iterator[Any]:
    """Those whose numbers are in another file, be they in a subgraph, a constant or a function."""
    for field, value in message.ListFields():
        if field.name == "data_location" and value:
            yield message
        elif field.message_type:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _external_tensors(part)


def _place_of(tensor: Any) -> dict[str, str]:
    """Its "location", and perhaps its "offset" and "length" in that file."""
    return {entry.key: entry.value for entry in tensor.external_data}


def _read_beside(path: Path, location: str) -> bytes:
    relative = PureWindowsPath(location)  # which knows both kinds of slash
    if not location or relative.anchor or ".." in relative.parts:
        raise ValueError(f"{path} keeps weights in {location!r}, which is not within its folder")
    file = path.parent.joinpath(*relative.parts)
    if not file.is_file():
        raise FileNotFoundError(f"{path} keeps weights in {file}, which is missing")
    return file.read_bytes()


class OnnxPolicy:
    """A policy of NumPy arrays. It returns logits, or logits and values if the file has those."""

    def __init__(self, file: OnnxFile | str | os.PathLike[str]) -> None:
        runtime: Any = require("onnxruntime", "onnx")
        self._file = file if isinstance(file, OnnxFile) else OnnxFile.read(file)
        self.path = self._file.path
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # so that it is safe to fork
        options.log_severity_level = 4  # only fatal errors
        try:
            self._session = runtime.InferenceSession(
                self._file.whole(), options, ["CPUExecutionProvider"]
            )
        except Exception as error:
            raise ValueError(f"{self.path} is damaged, or is not an ONNX model: {error}") from None
        self._inputs = {port.name: port for port in self._session.get_inputs()}
        outputs = [port.name for port in self._session.get_outputs()]
        self._check_ports(outputs)
        self._outputs = [name for name in OUTPUTS if name in outputs]
        self.has_values = "values" in outputs
        rows, *row_shape = self._inputs["observation"].shape
        self.encoding: Encoding = "flat" if len(row_shape) == 1 else "planes"
        self._fixed_rows = rows if isinstance(rows, int) else None

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxPolicy, (self._file,)  # the content, as the path may hold another model by then

    def _check_ports(self, outputs: list[str]) -> None:
        if "observation" not in self._inputs or set(self._inputs) - set(INPUTS):
            raise ValueError(
                f"{self.path} has the inputs {list(self._inputs)}, but a policy's are named "
                "'observation' and, if it uses the mask, 'action_mask'"
            )
        if "logits" not in outputs:
            raise ValueError(f"{self.path} has the outputs {outputs}, and none is named 'logits'")
        shape = self._inputs["observation"].shape
        if len(shape) not in (2, 4):
            raise ValueError(
                f"the input 'observation' of {self.path} has shape {shape}, and must be "
                "(n, features) for the flat encoding, or (n, planes, size, size)"
            )
        if len(shape) == 2 and self._dtype("observation").kind != "f":
            raise ValueError(
                f"the input 'observation' of {self.path} is flat, and must be of floats"
            )

    def _dtype(self, name: str) -> np.dtype[Any]:
        kind = self._inputs[name].type.removeprefix("tensor(").removesuffix(")")
        try:
            return np.dtype(_NUMPY_NAMES.get(kind, kind))
        except TypeError:
            raise ValueError(f"the input {name!r} of {self.path} cannot be {kind}") from None

    def check_fit(self, rules: Rules) -> None:
        """Refuse a board with other shapes, and warn of other rules than `export` was given."""
        shape, ids = rules.shapes(self.encoding)
        for name, port in self._inputs.items():
            wanted = list(shape) if name == "observation" else [ids]
            if not _fits(port.shape[1:], wanted):
                raise ValueError(
                    f"the input {name!r} of {self.path} has shape {port.shape}, but with "
                    f"{rules.to_text()} the {self.encoding} encoding has {['n', *wanted]}"
                )
        meant = self._session.get_modelmeta().custom_metadata_map.get(RULES_KEY)
        if meant not in (None, rules_note(rules)):
            warnings.warn(
                f"{self.path} was exported for {meant}, and this game has {rules_note(rules)}",
                stacklevel=2,
            )

    def __call__(self, observation: Array, action_mask: Array) -> Any:
        given = {"observation": observation, "action_mask": action_mask}
        inputs = {name: np.asarray(given[name], self._dtype(name)) for name in self._inputs}
        if self._fixed_rows and len(observation):
            outputs = self._run_in_batches(inputs, self._fixed_rows)
        else:
            outputs = self._run(inputs)
        return tuple(outputs) if self.has_values else outputs[0]

    def _run_in_batches(self, inputs: dict[str, Array], size: int) -> list[Array]:
        """For a file that takes only `size` positions. The last position fills the last batch."""
        count = len(inputs["observation"])
        batches = []
        for first in range(0, count, size):
            rows = np.arange(first, first + size).clip(max=count - 1)
            batches.append(self._run({name: array[rows] for name, array in inputs.items()}))
        filling = -count % size
        outputs = [np.concatenate(parts) for parts in zip(*batches, strict=True)]
        return [output[: len(output) - filling] for output in outputs]

    def _run(self, inputs: dict[str, Array]) -> list[Array]:
        try:
            outputs = self._session.run(self._outputs, inputs)
        except Exception as error:
            count = len(inputs["observation"])
            raise ValueError(f"{self.path} failed on {count} positions: {error}") from None
        return [np.atleast_1d(output) for output in outputs]  # a critic may squeeze a single value


def _fits(found: list[int | str | None], wanted: list[int]) -> bool:
    """Whether a shape in the file is the wanted one. A size that is no number can be any."""
    if len(found) != len(wanted):
        return False
    sizes = zip(found, wanted, strict=True)
    return all(size == meant or not isinstance(size, int) for size, meant in sizes)


def rules_note(rules: Rules) -> str:
    """The rules that a policy depends on: all but the round limit."""
    note = f"players={rules.players} entry={rules.entry} board={rules.board}"
    if rules.without:
        note += f" without={','.join(rules.without)}"
    return note


class OnnxAgent(PolicyAgent):
    """What `make("model.onnx")` returns."""

    policy: OnnxPolicy
    _fits: Rules | None = None  # the rules that were checked last

    def __init__(
        self,
        file: OnnxFile,
        seed: int | None = None,
        deterministic: bool = True,
        simulations: int = 0,
    ) -> None:
        policy = OnnxPolicy(file)
        super().__init__(policy, seed, deterministic, simulations, policy.encoding)
        if self._simulations and not policy.has_values:
            raise ValueError(f"a search needs values, and {file.path} has no output named 'values'")

    def _policy_for(self, rules: Rules) -> Policy:
        if rules != self._fits:
            self.policy.check_fit(rules)
            self._fits = rules
        return self.policy
