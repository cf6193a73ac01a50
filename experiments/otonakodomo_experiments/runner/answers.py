"""What agents answer, and the log that keeps a language model's calls from being paid for twice."""

import hashlib
import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from otonakodomo_agents.internal import Exchange, Memory, Transcript
from otonakodomo_env._util.files import naming

CHECKSUM = 8  # hexadecimal digits that open each line of a log


class Answer(NamedTuple):
    """For some positions."""

    ids: list[int]
    causes: list[str]  # of each illegal id
    cpu_seconds: float
    exchanges: list[list[Exchange]]  # of a language model: those for each position


def count_replies(replies: Iterable[Exchange]) -> dict[str, int]:
    """Of a language model's exchanges: the counts that `Results.replies` has."""
    counts = Counter[str]()
    for exchange in replies:
        cut_off = bool(exchange.get("cut_off"))
        counts["replies"] += 1
        counts["illegal"] += bool(exchange["refusal"]) and not cut_off
        counts["cut_off"] += cut_off
        counts["retries"] += exchange["retry"] > 0
        counts["replaced"] += "replacement" in exchange
        counts["prompt_tokens"] += exchange.get("prompt_tokens", 0)
        counts["reply_tokens"] += exchange.get("reply_tokens", 0)
    return dict(counts)


class _Place(NamedTuple):
    """Which conversation a call belongs to."""

    agent: str  # its digest, or "" in a line of release 0.3, which does not say
    prompt: str  # a digest of the one that opened the conversation
    repeat: int  # how many conversations opened with that prompt before


class ReplyLog:
    """A file with a line for each call of a language model, written as soon as the call returns.

    Stopped work is resumed by playing its games again from their start. A model is then given its
    earlier replies, which are found by their prompts, and is called only where there is none.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._calls = defaultdict[_Place, dict[int, Exchange]](dict)  # by their "retry"
        self._opened = Counter[str]()
        self._size = 0  # of the whole lines; a crash may have left part of one after them
        with suppress(FileNotFoundError):
            self._read(path.read_bytes())

    @property
    def has_any(self) -> bool:
        return self._size > 0

    def of(self, agent: str) -> Memory:
        """The memory to give to `converse`, for the agent that has this digest."""
        return lambda prompt: self._transcript(agent, _digest(prompt))

    def _transcript(self, agent: str, prompt: str) -> Transcript:
        place = _Place(agent, prompt, repeat=self._opened[prompt])
        self._opened[prompt] += 1
        found = self._calls.pop(place._replace(agent=""), {}) | self._calls.pop(place, {})
        calls: list[Exchange] = []
        while len(calls) in found:
            calls.append(found[len(calls)])

        def keep(call: Exchange) -> None:
            self._append({"place": place, "retry": len(calls), "call": call})
            calls.append(call)

        return Transcript(tuple(calls), keep)

    def _append(self, fields: dict[str, object]) -> None:
        text = json.dumps(fields).encode()
        with naming(self._path), self._path.open("ab") as file:
            file.truncate(self._size)
            self._size += file.write(_checksum(text) + text + b"\n")

    def _read(self, content: bytes) -> None:
        """A damaged line is passed over, and its call is made again."""
        self._size = content.rfind(b"\n") + 1
        opened = Counter[str]()
        for line in content[: self._size].splitlines():
            text = line[CHECKSUM:]
            if line.startswith(_checksum(text)):
                fields = json.loads(text)
                self._calls[_Place(*fields["place"])][fields["retry"]] = fields["call"]
            elif text.startswith(b"["):
                with suppress(ValueError, TypeError, KeyError):
                    self._read_batch(Answer(*json.loads(text)), opened)

    def _read_batch(self, answer: Answer, opened: Counter[str]) -> None:
        """Release 0.3 wrote a line for each batch of positions, in the order of their asking."""
        for exchanges in filter(None, answer.exchanges):
            prompt = _digest(exchanges[0]["prompt"])
            self._calls[_Place("", prompt, opened[prompt])] = dict(enumerate(exchanges))
            opened[prompt] += 1


def _digest(prompt: str) -> str:
    return hashlib.sha256(prompt.encode()).hexdigest()[:32]


def _checksum(text: bytes) -> bytes:
    return b"%0*x" % (CHECKSUM, zlib.crc32(text))
