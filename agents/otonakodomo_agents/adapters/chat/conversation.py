"""What is said about one choice: the question, and replies until one is legal or none is left.

`otonakodomo_env.text` is imported only where it is used, since it imports TextArena, which is slow.
"""

import contextlib
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from otonakodomo_env import Game, IllegalActionError, MalformedActionError, Option

from .server import Messages, Reply, RequestRefusedError

QUOTED = 1000  # the most characters of a refused reply that a retry sends back
CUT_OFF = "The reply was cut off, so it states no move. Reply more briefly."

#: One call, as a line of replies.jsonl has it. It has "prompt", "reply", "refusal" (None if the
#: reply was legal), "retry", "prompt_tokens" and "reply_tokens". Where they apply it also has
#: "system" (the system message, on a choice's first call), "cut_off", and "replacement" (the name
#: of the random option that was played for the model).
Exchange = dict[str, Any]


class Model(Protocol):
    def reply(self, messages: Messages, stop: threading.Event) -> Reply: ...

    def fingerprint(self) -> object: ...


class Transcript(NamedTuple):
    """The calls of one conversation that were made before, and where to keep each new one."""

    calls: Sequence[Exchange]
    keep: Callable[[Exchange], None]


#: Gives the transcript of the next conversation that opens with a prompt.
Memory = Callable[[str], Transcript]


@dataclass(frozen=True)
class Manner:
    """How a model is asked. `from_chat` describes the fields."""

    language: str
    choices: bool
    retries: int
    system: bool


class Conversation:
    """The calls for one position. Those that `memory` has are not made again.

    Attributes:
        option: what the model chose, or None until it has stated a legal one.
        exchanges: one for each call so far.
    """

    def __init__(self, game: Game, manner: Manner, memory: Memory | None) -> None:
        from otonakodomo_env import text

        self.game = game
        self.option: Option | None = None
        self.exchanges: list[Exchange] = []
        self._manner = manner

        rules = text.rules(game.rules, manner.language)
        prompt = text.prompt(game, manner.choices)
        if manner.system:
            self._opening = [_message("system", rules), _message("user", prompt)]
        else:
            self._opening = [_message("user", f"{rules}\n\n{prompt}")]
        self._messages = list(self._opening)

        self._transcript = memory(prompt) if memory else Transcript((), lambda call: None)
        for call in self._transcript.calls:
            if not self.is_over:
                self._judge(call)

    @property
    def is_over(self) -> bool:
        return self.option is not None or len(self.exchanges) > self._manner.retries

    def call(self, model: Model, stop: threading.Event) -> Exchange:
        """Get the next reply. This changes nothing, so it may run in any thread."""
        messages = self._messages
        try:
            reply = model.reply(messages, stop)
        except RequestRefusedError:
            if not self.exchanges:
                raise
            # The retry may not fit the context, and never would. The opening was accepted.
            messages = self._opening
            reply = model.reply(messages, stop)
        call: Exchange = {
            "prompt": messages[-1]["content"],
            "reply": reply.text,
            "prompt_tokens": reply.prompt_tokens,
            "reply_tokens": reply.reply_tokens,
        }
        if reply.cut_off:
            call["cut_off"] = True
        return call

    def hear(self, call: Exchange) -> None:
        """Keep what `call` returned, and then read it."""
        self._transcript.keep(call)
        self._judge(call)

    def _judge(self, call: Exchange) -> None:
        from otonakodomo_env import text

        refusal = None
        if call.get("cut_off"):
            refusal = CUT_OFF
        else:
            try:
                self.option = text.parse(self.game, call["reply"])
            except (IllegalActionError, MalformedActionError) as error:
                refusal = str(error)

        retry = len(self.exchanges)
        exchange = call | {"refusal": refusal, "retry": retry}
        if retry == 0 and self._manner.system:
            exchange["system"] = self._opening[0]["content"]
        self.exchanges.append(exchange)

        if not self.is_over:
            tries_left = self._manner.retries - retry
            self._messages.append(_message("assistant", _quoted(call["reply"])))
            self._messages.append(_message("user", f"{refusal} Tries left: {tries_left}."))


def _message(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}


def _quoted(reply: str) -> str:
    """A reply as a retry sends it back. A whole one may fill the context, and none may be empty."""
    answer = reply.rpartition("</think>")[2].strip()
    if len(answer) > QUOTED:
        return f"...{answer[-QUOTED:]}"
    return answer or "(no reply)"


def hold(conversations: Iterable[Conversation], model: Model, concurrency: int) -> None:
    """Make calls until every conversation is over, at most `concurrency` at a time."""
    waiting = deque(talk for talk in conversations if not talk.is_over)
    stop = threading.Event()
    try:
        if concurrency > 1:
            _hold_side_by_side(waiting, model, concurrency, stop)
            return
        for conversation in waiting:  # in this thread, as a user's function may need
            while not conversation.is_over:
                conversation.hear(conversation.call(model, stop))
    finally:
        stop.set()


def _hold_side_by_side(
    waiting: deque[Conversation], model: Model, concurrency: int, stop: threading.Event
) -> None:
    """Only this thread starts calls and keeps replies, so Ctrl-C ends both at once.

    Each call has a daemon thread, as Python would wait at exit for those of a pool. After a failure
    no call is started, but those under way are awaited and kept, since they are paid for.
    """
    finished = queue.SimpleQueue[tuple[Conversation, Exchange | BaseException]]()
    failures: list[BaseException] = []
    under_way = 0

    def call(conversation: Conversation) -> None:
        try:
            finished.put((conversation, conversation.call(model, stop)))
        except BaseException as error:
            finished.put((conversation, error))

    while under_way or (waiting and not failures):
        while waiting and not failures and under_way < concurrency:
            threading.Thread(target=call, args=[waiting.popleft()], daemon=True).start()
            under_way += 1
        with contextlib.suppress(queue.Empty):
            # On Windows a wait with no timeout would not see Ctrl-C.
            conversation, outcome = finished.get(timeout=0.2)
            under_way -= 1
            if isinstance(outcome, BaseException):
                failures.append(outcome)
                stop.set()
            else:
                conversation.hear(outcome)
                if not conversation.is_over:
                    waiting.appendleft(conversation)
    if failures:
        raise failures[0]
