"""Plays an ONNX file, whoever wrote it. docs/flat.md says what the file must hold."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from otonakodomo_env import Rules
from otonakodomo_env._util.extras import require
from otonakodomo_env.engine import Array

from ..common.inference import Encoding, Policy
from .policy import PolicyAgent

INPUTS, OUTPUTS = ("observation", "action_mask"), ("logits", "values")
RULES_KEY = "otonakodomo.rules"  # in the file's metadata
_NUMPY_NAMES = {"float": "float32", "double": "float64"}


class OnnxPolicy:
    """A policy of NumPy arrays. If the file has no values, they are 0."""

    def __init__(self, path: str | Path) -> None:
        runtime, self._path = require("onnxruntime", "onnx"), Path(path).absolute()
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4  # safe to fork, and quiet
        try:
            self._session = runtime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise ValueError(f"{path} is damaged, or is not an ONNX model: {error}") from None
        self._inputs = {port.name: port for port in self._session.get_inputs()}
        outputs = [port.name for port in self._session.get_outputs()]
        if INPUTS[0] not in self._inputs or set(self._inputs) - set(INPUTS):
            raise ValueError(
                f"{path} has the inputs {list(self._inputs)}, but a policy's are named "
                "'observation' and, if it uses the mask, 'action_mask'"
            )
        if OUTPUTS[0] not in outputs:
            raise ValueError(f"{path} has the outputs {outputs}, and none is named 'logits'")
        self._outputs = [name for name in OUTPUTS if name in outputs]
        self.has_values = "values" in outputs
        shape = self._inputs["observation"].shape
        if len(shape) not in (2, 4):
            raise ValueError(
                f"the input 'observation' of {path} has shape {shape}, and must be (n, features) "
                "for the flat encoding, or (n, planes, size, size)"
            )
        self.encoding: Encoding = "flat" if len(shape) == 2 else "planes"
        if self.encoding == "flat" and self._dtype("observation").kind != "f":
            raise ValueError(f"the input 'observation' of {path} is flat, and must be of floats")
        self._rows = shape[0] if isinstance(shape[0], int) else None  # if the file fixes them

    def __reduce__(self) -> Any:
        return OnnxPolicy, (self._path,)

    def _dtype(self, name: str) -> np.dtype[Any]:
        kind = self._inputs[name].type.removeprefix("tensor(").removesuffix(")")
        try:
            return np.dtype(_NUMPY_NAMES.get(kind, kind))
        except TypeError:
            raise ValueError(f"the input {name!r} of {self._path} cannot be {kind}") from None

    def check_fit(self, rules: Rules) -> None:
        """Refuse a board with other shapes, and warn of other rules than `export` was given."""
        shape, ids = rules.shapes(self.encoding)
        for name, port in self._inputs.items():
            wanted, found = list(shape if name == "observation" else [ids]), port.shape[1:]
            fits = (a == b or not isinstance(a, int) for a, b in zip(found, wanted, strict=True))
            if len(found) != len(wanted) or not all(fits):
                raise ValueError(
                    f"the input {name!r} of {self._path} has shape {port.shape}, but with "
                    f"{rules.to_text()} the {self.encoding} encoding has {['n', *wanted]}"
                )
        meant = self._session.get_modelmeta().custom_metadata_map.get(RULES_KEY)
        if meant not in (None, rules_note(rules)):
            warnings.warn(
                f"{self._path} was exported for {meant}, and this game has {rules_note(rules)}",
                stacklevel=2,
            )

    def __call__(self, observation: Array, action_mask: Array, players: int = 2) -> Any:
        count, given = len(observation), dict(zip(INPUTS, (observation, action_mask), strict=True))
        step = self._rows or max(1, count)
        parts = []
        for first in range(0, count, step):
            rows = np.arange(first, first + step).clip(max=count - 1)  # the last fills a batch
            feed = {name: np.asarray(given[name], self._dtype(name))[rows] for name in self._inputs}
            try:
                parts.append(self._session.run(self._outputs, feed))
            except Exception as error:
                raise ValueError(f"{self._path} failed on {step} positions: {error}") from None
        outputs = [np.concatenate(part) for part in zip(*parts, strict=True)]
        logits, *values = (output[: len(output) - (-count % step)] for output in outputs)
        return logits, values[0] if values else np.zeros((count, players), np.float32)


def rules_note(rules: Rules) -> str:
    """The rules that a policy depends on: all but the round limit."""
    return f"players={rules.players} entry={rules.entry} board={rules.board}"


class OnnxAgent(PolicyAgent):
    """What `make("model.onnx")` returns."""

    policy: OnnxPolicy

    def __init__(
        self, path: str, seed: int | None = None, deterministic: bool = True, simulations: int = 0
    ) -> None:
        policy = OnnxPolicy(path)
        super().__init__(policy, seed, deterministic, simulations, policy.encoding)
        if simulations and not policy.has_values:
            raise ValueError(f"a search needs values, and {path} has no output named 'values'")
        self._fits: Rules | None = None

    def _policy_for(self, rules: Rules) -> Policy:
        if rules != self._fits:
            self.policy.check_fit(rules)
            self._fits = rules
        return lambda observation, mask: self.policy(observation, mask, rules.players)
