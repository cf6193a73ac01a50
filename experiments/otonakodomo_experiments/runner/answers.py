"""An agent's answers in a chunk that is under way, kept so that none is paid for twice."""

import json
import zlib
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from otonakodomo_env import States
from otonakodomo_env._util.files import naming


class Answer(NamedTuple):
    """For some positions."""

    ids: list[int]
    causes: list[str]  # of each illegal id
    cpu_seconds: float
    exchanges: list[list[dict[str, Any]]]  # of a language model: those for each position


class AnswerLog:
    """A line for each answer. They are given again for as long as the same positions come."""

    def __init__(self, path: Path) -> None:
        self._path, self._size, self._lines = path, 0, deque[bytes]()
        with suppress(FileNotFoundError):
            self._lines.extend(path.read_bytes().splitlines(keepends=True))

    @property
    def has_any(self) -> bool:
        return bool(self._lines)

    def answer(self, states: States, ask: Callable[[States], Answer]) -> Answer:
        if self._lines:
            line = self._lines.popleft()
            if line == _line(states, text := line[8:-1]):
                self._size += len(line)
                return Answer(*json.loads(text))
            self._lines.clear()
        line = _line(states, json.dumps(answer := ask(states)).encode())
        with naming(self._path), self._path.open("ab") as file:
            file.truncate(self._size)
            self._size += file.write(line)
        return answer


def _line(states: States, text: bytes) -> bytes:
    return b"%08x%s\n" % (zlib.crc32(states.keys().tobytes() + text), text)
