"""The digests by which the folders of release 0.2 know their agents."""

from types import CodeType, FunctionType
from typing import Any

from otonakodomo_env import Rules

from ..identity import read_identity
from ..identity.objects import Digester


def digest_in_0_2(agent: Any, rules: Rules) -> str:
    return read_identity(agent, rules, _ByBytecode).digest


class _ByBytecode(Digester):
    """It counted a script's code by its bytecode, and caches, but no seed."""

    def _code(self, function: FunctionType) -> CodeType:
        return function.__code__

    def _seed(self, generator: Any) -> list[Any]:
        return []

    def _attributes(self, state: Any, ours: bool) -> Any:
        later = ("_seed", "_given_seed", "encoding")
        return {name: v for name, v in state.items() if name not in later} if ours else state
