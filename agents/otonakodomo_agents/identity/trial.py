"""Makes a user's agent once in a fresh process, to see which files that reads.

Only a fresh process shows what is read on import, and there an agent that crashes does no harm.
"""

import importlib
import os
import pickle
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cloudpickle

from otonakodomo_env import Rules

from ..adapters.users import unwrapped
from ..common.digests import file_digest
from ..common.imports import IMPORTED, import_attribute
from ..registry import make, names
from ..specs import Spec
from .reads import Reads
from .sources import OURS
from .specs import new_hasher
from .state import Hasher

START_UP = 600.0  # seconds in which to import and make an agent

_BOOT = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as t; t.serve(sys.argv[1])"

#: A module's name, and that of a variable in it.
Place = tuple[str, str]


class Trial(NamedTuple):
    """What was seen in the fresh process."""

    has_worked: bool
    opened: dict[Path, str]  # the digest of each file that was read
    code_digest: str | None = None  # of `held_code`, as importing leaves it
    fingerprint: str = ""  # the agent's digest, if it has that method
    chats: bool = False


def _places(spec: Spec) -> list[Place]:
    """Where the user's code is that a spec names as module:attribute."""
    places = []
    for text in (spec.code, *spec.parameters.values()):
        code = IMPORTED.fullmatch(text) if isinstance(text, str) else None
        if code and code[1].partition(".")[0] not in OURS:
            places.append((code[1], code[2].partition(".")[0]))
    return places


def held_code(spec: Spec) -> dict[Place, object]:
    """The user's code that a spec names, as far as this process has imported it already."""
    return {
        (module, variable): getattr(sys.modules[module], variable)
        for module, variable in _places(spec)
        if hasattr(sys.modules.get(module), variable)
    }


def digest_of_held(held: dict[Place, object], hasher: Hasher) -> str | None:
    for module, _ in held:
        hasher.adopt(module)
    return hasher.digest_or_none(held)


def make_on_trial(spec: Spec, rules: Rules, held: list[Place], imported: list[str]) -> Trial:
    """`held` and `imported` say which code is to be digested, and which modules that needs.

    If the agent cannot be made, whoever goes on to play it will meet the error, and report it.
    """
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "trial")
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(
                [sys.executable, "-c", _BOOT, str(answer), *sys.path],
                input=cloudpickle.dumps((spec, rules, held, imported)),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=spec.folder if spec.folder.is_dir() else None,
                timeout=START_UP,
            )
        return pickle.loads(answer.read_bytes()) if answer.exists() else Trial(False, {})


def serve(answer: str) -> None:
    """In the fresh process."""
    try:
        Path(answer).write_bytes(pickle.dumps(_try(*pickle.load(sys.stdin.buffer))))
    finally:
        os._exit(0)  # no thread of the agent's may keep it alive


def _try(spec: Spec, rules: Rules, held: list[Place], imported: list[str]) -> Trial:
    names()  # reads every package's metadata, which is no part of the agent
    reads = Reads({module.partition(".")[0] for module, _ in _places(spec)})
    with reads:
        code = {place: import_attribute(*place) for place in held}
        for module in imported:
            importlib.import_module(module)
    code_digest = digest_of_held(code, new_hasher(rules))
    with reads:
        agent = unwrapped(make(spec, 0))
    opened = {path: file_digest(path) for path in reads.files()}
    fingerprint = ""
    if callable(getattr(type(agent), "fingerprint", None)):
        fingerprint = new_hasher(rules).digest(agent)
    return Trial(True, opened, code_digest, fingerprint, hasattr(agent, "converse"))
