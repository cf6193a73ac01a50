"""A client for servers with OpenAI's chat interface: OpenAI, OpenRouter, vLLM, Ollama and others.

It posts the request itself, since OpenAI's own client adds OpenAI's credentials to requests for any
address, and goes on retrying after Ctrl-C.
"""

import json
import os
import random
import re
from collections.abc import Mapping
from http import HTTPStatus
from threading import Event
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

import msgspec

from otonakodomo_env._util.checks import brief, check_float, check_text
from otonakodomo_env._util.extras import require

if TYPE_CHECKING:
    from requests import PreparedRequest, Response

Messages = list[dict[str, str]]

PAUSES = (0.5, 1.0, 2.0, 4.0, 8.0)  # seconds before each retry, unless the server names its own
LONGEST_PAUSE = 120.0

_OPENAI = re.compile(r"https://([a-z]+\.)?api\.openai\.com(:443)?(/|$)", re.IGNORECASE)
_AZURE = re.compile(r"^https://[\w.-]+\.azure\.(com|us|cn)/|[?&]api-version=", re.IGNORECASE)
_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}

# Values of `finish_reason`. Any other means that the model ended its reply itself.
_CUT_OFF = ("length", "model_length", "max_tokens", "content_filter", "repetition")
_FAILED = ("error", "abort", "insufficient_system_resource")

_WORTH_A_RETRY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)
_BAD_REQUEST = (400, 413, 422)  # how servers refuse what a request holds, such as too many tokens


class Reply(NamedTuple):
    """What a model said, and the tokens that a server counted."""

    text: str
    cut_off: bool = False
    prompt_tokens: int = 0
    reply_tokens: int = 0


class RequestRefusedError(ConnectionError):
    """The server works, but does not take these messages or parameters."""


class _FailureError(Exception):
    """One attempt gave no reply. `status` is None where the server gave no error's code."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status
        self.retry_after: float | None = None

    @property
    def may_pass(self) -> bool:
        return self.status is None or self.status >= 500 or self.status in _WORTH_A_RETRY


# The parts of an answer that are read. Any other field is passed over.
class _Part(msgspec.Struct):
    type: str = "text"
    text: str | None = None


class _Message(msgspec.Struct):
    content: str | list[_Part | str] | None = None


class _Choice(msgspec.Struct):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice | None] | None = None
    usage: _Usage | None = None
    error: Any = None


class Server:
    """One model at one address. It holds the name of the key's variable, and never the key.

    Args:
        model: the model's name, as the server knows it.
        url: the address, with or without "/chat/completions". A query is kept.
        key_env: the environment variable that holds the key. Without it, only OpenAI gets a key.
        timeout: seconds to wait for the server.
        request: more fields of each request.
    """

    def __init__(
        self, model: str, url: str, key_env: str | None, timeout: float, request: Mapping[str, Any]
    ) -> None:
        require("requests", "chat")
        self._model = check_text("model", model, 2048)
        self._url = check_text("url", url, 2048)
        self._endpoint = _endpoint(url)
        self._timeout = check_float("timeout", timeout, 1e-3, 1e6)
        self._request = dict(request)
        self._is_openai = bool(_OPENAI.match(url))
        self._key_env = "OPENAI_API_KEY" if key_env is None and self._is_openai else key_env
        if key_env is not None:
            self._require_key(check_text("key_env", key_env, 2048))

    def fingerprint(self) -> tuple[str, str, str]:
        return self._model, self._endpoint, json.dumps(self._request, sort_keys=True)

    def reply(self, messages: Messages, stop: Event) -> Reply:
        """Ask, and retry the failures that may pass. Nothing is sent once `stop` is set.

        Raises:
            ConnectionError: there was no reply. It has the server's own message.
        """
        pauses = list(PAUSES)
        while not stop.is_set():
            try:
                return self._attempt(messages)
            except _FailureError as failure:
                if not pauses or not failure.may_pass:
                    raise self._explained(failure) from None
                # A random part keeps requests that failed together from coming back together.
                pause = pauses.pop(0) * random.SystemRandom().uniform(0.75, 1.25)
                stop.wait(pause if failure.retry_after is None else failure.retry_after)
        raise ConnectionError(f"the request to {self._model} was given up")

    def _attempt(self, messages: Messages) -> Reply:
        import requests

        try:
            response = requests.post(
                self._endpoint,
                json={"model": self._model, "messages": messages, **self._request},
                auth=self._authorise,  # which also keeps requests from adding those of ~/.netrc
                timeout=self._timeout,
                allow_redirects=False,
            )
        except requests.RequestException as error:
            raise _FailureError(f"{type(error).__name__}: {error}") from None
        try:
            reply = _read_reply(response)
        except _FailureError as failure:
            failure.retry_after = _retry_after(response)
            raise
        return reply._replace(text=self._without_key(reply.text))

    def _key(self) -> str:
        return os.environ.get(self._key_env, "").strip() if self._key_env else ""

    def _require_key(self, key_env: str) -> None:
        # What is not written like a variable's name may be the key itself, so it is not repeated.
        name = key_env if re.fullmatch(r"[A-Z][A-Z0-9_]*", key_env) else "that variable"
        if not self._key():
            raise ValueError(
                f"key_env names the environment variable that holds the key, and {name} is not set"
            )
        if not re.fullmatch(r"[ -~]+", self._key()):
            raise ValueError(f"the key in {name} has a line break or a character that is not ASCII")

    def credentials(self) -> dict[str, str]:
        """The headers that say who is asking."""
        headers = {}
        if key := self._key():
            headers["Authorization"] = f"Bearer {key}"
            if _AZURE.search(self._endpoint):
                headers["api-key"] = key
        if self._is_openai:
            for header, variable in _OPENAI_ACCOUNT.items():
                if value := os.environ.get(variable, "").strip():
                    headers[header] = value
        return headers

    def _authorise(self, request: "PreparedRequest") -> "PreparedRequest":
        request.headers.update(self.credentials())
        return request

    def _without_key(self, text: str) -> str:
        """A server may quote the key. One too short to be a secret could be part of a move."""
        key = self._key()
        return text.replace(key, "[key]") if len(key) >= 8 else text

    def _explained(self, failure: _FailureError) -> ConnectionError:
        cause = " ".join(self._without_key(str(failure)).split())[:500]
        message = f"{self._model} at {self._url} gave no reply ({cause})"
        if failure.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            if self._key():
                message += f"; it was sent the key in {self._key_env}"
            elif self._key_env:
                message += f"; set {self._key_env}, or name another variable with key_env=NAME"
            else:
                message += (
                    "; it was sent no key, as OPENAI_API_KEY goes only to OpenAI: "
                    "add key_env=NAME, the environment variable that holds this server's key"
                )
        if failure.status not in _BAD_REQUEST:
            return ConnectionError(message)
        if re.search(r"\b(system|developer|roles?)\b", cause, re.IGNORECASE):
            message += "; for a model that takes no system message, add system=false"
        return RequestRefusedError(message)


def _endpoint(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address or "@" in parts.netloc or re.search(r"[\s#\\]", url):
        raise ValueError(
            "url must be like http://127.0.0.1:8000/v1, with no key or password in it; "
            "key_env=NAME names the environment variable that holds a key"
        )
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return parts._replace(path=f"{path}/chat/completions").geturl()


def _read_reply(response: "Response") -> Reply:
    """Raises `_FailureError` for whatever is not the model's doing, even under HTTP 200."""
    status = response.status_code
    body = response.content.decode(errors="replace")
    if response.is_redirect:
        raise _FailureError(f"HTTP {status}: it points to {response.headers['Location']}", status)
    if status >= 300:
        raise _FailureError(f"HTTP {status}: {_message_in(body)}", status)
    try:
        completion = msgspec.convert(json.loads(body), _Completion, strict=False)
    except (ValueError, RecursionError):
        raise _FailureError(f"this is no chat completion: {brief(body)}") from None

    choice = completion.choices[0] if completion.choices else None
    if error := completion.error or (choice and choice.error):
        code = error.get("code") if isinstance(error, dict) else None
        is_status = isinstance(code, int) and 400 <= code < 600
        raise _FailureError(_message_of(error), code if is_status else None)
    if choice is None:
        raise _FailureError(f"the answer has no choice: {_message_in(body)}")

    text = _text_of(choice.message)
    reason = (choice.finish_reason or "").lower()
    if reason in _FAILED or not (reason or text):
        raise _FailureError(f"the generation failed, with finish_reason {choice.finish_reason!r}")
    usage = completion.usage or _Usage()
    return Reply(text, reason in _CUT_OFF, usage.prompt_tokens or 0, usage.completion_tokens or 0)


def _text_of(message: _Message | None) -> str:
    """Content is text, absent, or a list of parts, of which the model's thinking is left out."""
    content = message.content if message else None
    if not isinstance(content, list):
        return content or ""
    parts = [_Part(text=part) if isinstance(part, str) else part for part in content]
    return "".join(part.text or "" for part in parts if part.type in ("text", "output_text"))


def _message_in(body: str) -> str:
    try:
        return _message_of(json.loads(body))
    except (ValueError, RecursionError):
        return body


def _message_of(error: object) -> str:
    """The words of an error, which servers nest under various names."""
    if isinstance(error, dict):
        for name in ("error", "message", "detail"):
            if error.get(name):
                # OpenRouter's message says only that the provider failed; its metadata says why.
                return f"{_message_of(error[name])} {error.get('metadata') or ''}".strip()
    return str(error)


def _retry_after(response: "Response") -> float | None:
    """The seconds that the server asks us to wait, if it gives a number."""
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        value = response.headers.get(header, "")
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
            return min(float(value) * unit, LONGEST_PAUSE)
    return None
