"""A language model as an agent: from a function of the user's, or from a server's address."""

import dataclasses
import difflib
import json
import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from threading import Event
from typing import Any, Literal, NamedTuple

import numpy as np

from otonakodomo_env import Game, States
from otonakodomo_env._util.checks import (
    brief,
    check_bool,
    check_choice,
    check_float,
    check_int,
    is_sequence,
)
from otonakodomo_env.engine import Array

from ...base import BuiltInAgent, check_awaiting_action
from .conversation import Conversation, Exchange, Manner, Memory, Model, hold
from .server import Messages, Reply, Server

Illegal = Literal["forfeit", "random"]

#: The parameters of a spec that change no reply, and so may differ when work is resumed.
UNCOUNTED = ("concurrency", "timeout", "key_env")

_OWN_PARAMETERS = (*UNCOUNTED, "language", "choices", "retries", "illegal", "system")
_NOT_FOR_A_REQUEST = {
    "api_key": "a key is not given in a spec; key_env=NAME names the variable that holds it",
    "messages": "the agent writes the messages",
    "stream": "the agent reads each reply whole",
}
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Turn(NamedTuple):
    """One step of a language model.

    Attributes:
        action: its id, which is illegal if the model forfeits.
        exchanges: one for each call that the step took.
    """

    action: int
    exchanges: list[Exchange]


class ChatAgent(BuiltInAgent):
    """What `from_chat` returns.

    The model is asked once for each whole option, unless that is forced. The agent then remembers
    the option's other steps by the positions in which they are due. A copy remembers none.
    """

    batched = True

    def __init__(
        self,
        model: Model,
        seed: int | None,
        *,
        language: str,
        choices: bool,
        retries: int,
        system: bool,
        illegal: Illegal,
        concurrency: int,
    ) -> None:
        from otonakodomo_env.text.prompts import LANGUAGES

        # With no seed the position alone decides a random option, so that resumed games agree.
        super().__init__(0 if seed is None else seed)
        self._model = model
        self._manner = Manner(
            language=check_choice("language", language, LANGUAGES),
            choices=check_bool("choices", choices),
            retries=check_int("retries", retries),
            system=check_bool("system", system),
        )
        self._illegal = check_choice("illegal", illegal, ("forfeit", "random"))
        self._concurrency = check_int("concurrency", concurrency, 1, 1024)
        # By position: the steps that are left, once for each game that is there.
        self._under_way: dict[str, list[Sequence[int]]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_under_way": {}}

    def fingerprint(self) -> tuple[object, ...]:
        """All that decides its play, for `identify`."""
        from otonakodomo_env import text

        manner = dataclasses.astuple(self._manner)
        seed = self._seed if self._illegal == "random" else None
        return "chat", text.VERSION, manner, self._illegal, seed, self._model.fingerprint()

    def converse(self, states: States, memory: Memory | None = None) -> list[Turn]:
        """As `act_many`, with what was said. An error of the model is raised as it is.

        Args:
            states: the positions.
            memory: gives the calls that were made before, and keeps each new one.
        """
        check_awaiting_action(states)
        games = [states.game(row) for row in range(len(states))]
        steps, followed = self._known_steps(games)
        conversations = {
            row: Conversation(game, self._manner, memory)
            for row, game in enumerate(games)
            if row not in steps
        }
        hold(conversations.values(), self._model, self._concurrency)

        # Only now that no call can fail is anything forgotten.
        for position, count in followed.items():
            del self._under_way[position][:count]
            if not self._under_way[position]:
                del self._under_way[position]

        turns = []
        for row, game in enumerate(games):
            conversation = conversations.get(row)
            first, *rest = self._steps_after(conversation) if conversation else steps[row]
            if rest:
                game.apply(first)
                self._under_way.setdefault(game.to_text(), []).append(rest)
            turns.append(Turn(first, conversation.exchanges if conversation else []))
        return turns

    def _choose(self, states: States) -> Array:
        return np.array([turn.action for turn in self.converse(states)], np.int64)

    def _known_steps(self, games: list[Game]) -> tuple[dict[int, Sequence[int]], Counter[str]]:
        """The steps that need no call, by row; and how many options under way they follow."""
        steps: dict[int, Sequence[int]] = {}
        followed = Counter[str]()
        for row, game in enumerate(games):
            position = game.to_text()
            under_way = self._under_way.get(position, [])
            if followed[position] < len(under_way):
                steps[row] = under_way[followed[position]]
                followed[position] += 1
            elif len(options := game.options()) == 1:
                steps[row] = options[0].steps
        return steps, followed

    def _steps_after(self, conversation: Conversation) -> Sequence[int]:
        if conversation.option:
            return conversation.option.steps
        game = conversation.game
        if self._illegal == "forfeit":
            first_illegal_id = int(States.of([game]).action_mask().argmin())
            return [first_illegal_id]
        option = random.Random(f"{self._seed}{game.to_text()}").choice(game.options())
        conversation.exchanges[-1]["replacement"] = option.name
        return option.steps


class _Function:
    """A user's function as a `Model`."""

    def __init__(self, function: Callable[[Messages], str]) -> None:
        if not callable(function):
            raise ValueError(f"expected a function from messages to text, not {brief(function)}")
        self._function = function

    def reply(self, messages: Messages, stop: Event) -> Reply:
        text = self._function([dict(message) for message in messages])  # it may change them
        if not isinstance(text, str):
            raise ValueError(f"a chat function must return text, not {brief(text)}")
        return Reply(str(text))

    def fingerprint(self) -> object:
        return self._function


def from_chat(
    function: Callable[[Messages], str],
    *,
    language: str = "en",
    choices: bool = True,
    retries: int = 2,
    system: bool = True,
    illegal: Illegal = "forfeit",
    concurrency: int = 1,
    seed: int | None = None,
) -> ChatAgent:
    """An agent that plays what a language model replies.

    Args:
        function: takes messages, `[{"role": ..., "content": ...}, ...]`, and returns the reply. For
            a reply that was cut off it should return "", lest a move that was only considered be
            played. If it raises, the games stop and can be resumed: that is no forfeit.
        language: of the rules, "en" or "ja".
        choices: list the legal choices in each prompt.
        retries: how many more replies it may give, at each choice, after one is refused.
        system: send the rules as a system message. Otherwise they open the user's message.
        illegal: whether with no retry left it forfeits, or plays an option at random.
        concurrency: the most calls at a time, each in a thread and for a different game.
        seed: with the position, it decides those random options.

    Examples:
        >>> game = Game()
        >>> game.roll([3, 3, 1, 6, 2])
        >>> game.apply(from_chat(lambda messages: "I place [6n2].").act(game))
    """
    return ChatAgent(
        _Function(function),
        seed,
        language=language,
        choices=choices,
        retries=retries,
        system=system,
        illegal=illegal,
        concurrency=concurrency,
    )


def from_server(
    agent_seed: int | None,
    /,
    model: str | None = None,
    url: str | None = None,
    *,
    key_env: str | None = None,
    timeout: float = 600.0,
    language: str = "en",
    choices: bool = True,
    retries: int = 2,
    system: bool = True,
    illegal: Illegal = "forfeit",
    concurrency: int = 8,
    **request: Any,
) -> ChatAgent:
    """The agent `chat:model=NAME,url=URL`, at a server with OpenAI's interface.

    `Server` and `from_chat` describe the parameters. Any other, such as `temperature`, goes into
    each request. So does a `seed`, which then also stands for `agent_seed`.
    """
    if not model or not url:
        missing = "url" if model else "model"
        raise ValueError(f"chat needs a {missing}: chat:model=NAME,url=http://127.0.0.1:8000/v1")
    request = _checked_request(request)
    return ChatAgent(
        Server(model, url, key_env, timeout, request),
        request.get("seed", agent_seed),
        language=language,
        choices=_truth(choices),
        retries=retries,
        system=_truth(system),
        illegal=illegal,
        concurrency=concurrency,
    )


def _truth(value: Any) -> Any:
    return _TRUTH.get(value.lower(), value) if isinstance(value, str) else value


def _checked_request(given: Mapping[str, Any]) -> dict[str, Any]:
    """The fields as JSON has them. Many servers pass over an unknown one, so slips stop here."""
    request = {}
    for name, value in given.items():
        if name in _NOT_FOR_A_REQUEST:
            raise ValueError(f"chat takes no {name}: {_NOT_FOR_A_REQUEST[name]}")
        if meant := difflib.get_close_matches(name.lower(), _OWN_PARAMETERS, 1, cutoff=0.75):
            raise ValueError(f"chat has no parameter {name}. Did you mean {meant[0]!r}?")
        if value is None:  # the server's default
            continue
        if name == "temperature":
            value = check_float(name, value, 0, 100)
        elif name in ("max_tokens", "max_completion_tokens"):
            value = check_int(name, value, 1)
        try:
            request[name] = json.loads(json.dumps(value, allow_nan=False, default=_plain))
        except (TypeError, ValueError):
            raise ValueError(f"{name} must be a value of JSON, not {brief(value)}") from None
    return request


def _plain(value: Any) -> Any:
    """What JSON can hold, for the values of NumPy and Hydra."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return dict(value)
    if is_sequence(value):
        return list(value)
    raise TypeError(type(value))
