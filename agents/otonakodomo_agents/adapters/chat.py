"""Agents that are language models."""

import os
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, NamedTuple

import numpy as np

from otonakodomo_env import Game, IllegalActionError, MalformedActionError, States
from otonakodomo_env._util.checks import (
    brief,
    check_bool,
    check_choice,
    check_float,
    check_int,
    check_text,
)
from otonakodomo_env._util.extras import require
from otonakodomo_env.engine import Array

from ..base import BuiltInAgent, check_awaiting_action

Chat = Callable[[list[dict[str, str]]], str]
Illegal = Literal["forfeit", "random"]


class Turn(NamedTuple):
    """One step of a language model.

    Attributes:
        action: its id, which is illegal if the model forfeits.
        exchanges: one for each call that it took: "prompt", "reply", "refusal" (None if the reply
            was legal), "retry", and the "prompt_tokens" and "reply_tokens" that a server counted.
    """

    action: int
    exchanges: list[dict[str, Any]]


class ChatAgent(BuiltInAgent):
    """What `from_chat` returns. It is asked once for each whole option, unless that is forced."""

    batched = True

    def __init__(
        self,
        function: Chat,
        seed: int | None,
        language: str,
        choices: bool,
        retries: int,
        illegal: Illegal,
        concurrency: int,
    ) -> None:
        from otonakodomo_env import text  # only now, as it imports TextArena where that is

        super().__init__(seed)
        if not callable(function):
            raise ValueError(f"expected a function from messages to text, not {brief(function)}")
        text.rules(language=language)  # which checks it
        self._function, self._language, self._version = function, language, text.VERSION
        self._choices, self._retries = check_bool("choices", choices), check_int("retries", retries)
        self._illegal = check_choice("illegal", illegal, ("forfeit", "random"))
        self._concurrency = check_int("concurrency", concurrency, 1, 1024)
        self._plan_cache = defaultdict[str, list[Sequence[int]]](list)  # options under way

    def converse(self, states: States) -> list[Turn]:
        """As `act_many`, with what was said. An error of the function is raised as it is."""
        check_awaiting_action(states)
        games = [states.game(row) for row in range(len(states))]
        chosen = [self._planned(game) for game in games]
        asked = [game for game, steps in zip(games, chosen, strict=True) if not steps]
        threads = ThreadPoolExecutor(self._concurrency)
        try:
            answers = iter(list((threads.map if self._concurrency > 1 else map)(self._ask, asked)))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        turns = []
        for game, planned in zip(games, chosen, strict=True):
            (first, *rest), exchanges = (planned, []) if planned else next(answers)
            if rest:
                game.apply(first)
                self._plan_cache[game.to_text()].append(rest)
            turns.append(Turn(first, exchanges))
        return turns

    def _choose(self, states: States) -> Array:
        return np.array([turn.action for turn in self.converse(states)], np.int64)

    def _planned(self, game: Game) -> Sequence[int]:
        if plans := self._plan_cache.pop(position := game.to_text(), None):
            if plans[1:]:  # several games are at this position
                self._plan_cache[position] = plans[1:]
            return plans[0]
        first, *others = game.options()
        return () if others else first.steps

    def _ask(self, game: Game) -> tuple[Sequence[int], list[dict[str, Any]]]:
        from otonakodomo_env import text

        messages = [{"role": "system", "content": text.rules(game.rules, self._language)}]
        prompt, exchanges = text.prompt(game, self._choices), []
        for retry in range(self._retries + 1):
            messages.append({"role": "user", "content": prompt})
            reply = self._function([dict(message) for message in messages])
            if not isinstance(reply, str):
                raise ValueError(f"a chat function must return text, not {brief(reply)}")
            said = {"prompt": prompt, "reply": str(reply), "refusal": None, "retry": retry}
            exchanges.append(said | getattr(reply, "tokens", {}))
            try:
                return text.parse(game, reply).steps, exchanges
            except (IllegalActionError, MalformedActionError) as error:
                exchanges[-1]["refusal"] = str(error)
                prompt = f"{error} Tries left: {self._retries - retry}."
                messages.append({"role": "assistant", "content": reply[: text.MAX_REPLY]})
        if self._illegal == "forfeit":
            return [int(States.of([game]).action_mask().argmin())], exchanges
        return random.Random(f"{self._seed}{game.to_text()}").choice(
            game.options()
        ).steps, exchanges


def from_chat(
    function: Chat,
    *,
    language: str = "en",
    choices: bool = True,
    retries: int = 2,
    illegal: Illegal = "forfeit",
    concurrency: int = 1,
    seed: int | None = None,
) -> ChatAgent:
    """An agent that plays what a language model replies.

    Args:
        function: takes messages, `[{"role": ..., "content": ...}, ...]`, and returns the reply. If
            it raises, the games stop and can be resumed: that is no forfeit.
        language: of the rules, "en" or "ja".
        choices: list the legal choices in each prompt.
        retries: how many more replies it may give, at each choice, after one is refused.
        illegal: whether with no retry left it forfeits, or plays an option at random.
        concurrency: the most calls at a time, each in a thread and for a different game.
        seed: decides those random options.

    Examples:
        >>> game = Game()
        >>> game.roll([3, 3, 1, 6, 2])
        >>> game.apply(from_chat(lambda messages: "I place [6n2].").act(game))
    """
    return ChatAgent(function, seed, language, choices, retries, illegal, concurrency)


class _Counted(str):
    """A reply, with the tokens that it took."""

    tokens: dict[str, int]


def from_server(
    model: str,
    url: str,
    seed: int | None = None,
    *,
    temperature: float | None = None,
    max_tokens: int | None = None,
    timeout: float = 600.0,
    language: str = "en",
    choices: bool = True,
    retries: int = 2,
    illegal: Illegal = "forfeit",
    concurrency: int = 8,
) -> ChatAgent:
    """The agent `chat:model=NAME,url=URL`, at a server with OpenAI's interface."""
    openai: Any = require("openai", "chat")
    if not check_text("url", url, 2048).startswith(("http://", "https://")) or "@" in url:
        raise ValueError(
            "url must be like http://127.0.0.1:8000/v1, with any key in OPENAI_API_KEY"
        )
    key, options = os.environ.get("OPENAI_API_KEY", "").strip(), dict[str, Any](model=str(model))
    if temperature is not None:
        options["temperature"] = check_float("temperature", temperature, 0, 100)
    if max_tokens is not None:
        options["max_tokens"] = check_int("max_tokens", max_tokens, 1)
    timeout = check_float("timeout", timeout, 1e-3, 1e6)
    client = openai.OpenAI(base_url=url, api_key=key or "none", timeout=timeout, max_retries=5)

    def hidden(said: str) -> str:
        """A server may quote the key. One too short to be a secret could be part of a move."""
        return said.replace(key, "[key]") if len(key) >= 8 else said

    def chat(messages: list[dict[str, str]]) -> str:
        try:
            answer = client.chat.completions.create(messages=messages, **options)
            reply, usage = _Counted(hidden(answer.choices[0].message.content or "")), answer.usage
        except (openai.OpenAIError, ValueError, LookupError, TypeError, AttributeError) as error:
            cause = " ".join(hidden(f"{type(error).__name__}: {error}").split())[:300]
            raise ConnectionError(f"{model} at {url} gave no reply ({cause})") from None
        counts = (usage.prompt_tokens, usage.completion_tokens) if usage else (0, 0)
        reply.tokens = {"prompt_tokens": counts[0] or 0, "reply_tokens": counts[1] or 0}
        return reply

    return ChatAgent(chat, seed, language, choices, retries, illegal, concurrency)
