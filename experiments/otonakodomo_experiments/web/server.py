"""Serves the page on loopback, to itself alone."""

import json
import random
import threading
from collections.abc import Callable, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import resources
from importlib.util import find_spec
from typing import Any

import otonakodomo_agents
from otonakodomo_agents.registry import is_built_in
from otonakodomo_agents.td.agent import TDAgent
from otonakodomo_env import Agent, Rules
from otonakodomo_env._util.checks import brief, check_choice
from otonakodomo_env.core.record import MAX_TEXT

from .sitting import HUMAN, Sitting
from .view import analysis, view

MAX_BODY = 2 * MAX_TEXT  # bytes
FILES = {
    "/": ("play.html", "text/html"),
    "/play.js": ("play.js", "text/javascript"),
    "/play.css": ("play.css", "text/css"),
}
POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"


class Room:
    """The one game that the server holds. Only agents named when it starts can be asked for."""

    def __init__(self, who: Sequence[str], rules: Rules, seed: int | None, trust: bool) -> None:
        self._rules, self._rng, self._lock = rules, random.Random(seed), threading.Lock()
        built_in = [name for name in otonakodomo_agents.names() if is_built_in(name)]
        offered = [name for name in built_in if name != "ppo" or find_spec("torch")]
        self._names = [name for name in dict.fromkeys([*offered, *who]) if name != HUMAN]
        self._make = lambda name: otonakodomo_agents.make(name, seed, trust_pickle=trust)
        self._agents: dict[str, Agent] = {}
        self._sitting = self._seated(Sitting.start(list(who), self._names, rules, self._rng))

    def _agent(self, name: Any) -> Agent:
        if check_choice("an agent", name, self._names) not in self._agents:
            self._agents[name] = self._make(name)
        return self._agents[name]

    def _seated(self, sitting: Sitting) -> Sitting:
        """Refuse now an agent that cannot play under the game's rules."""
        first = next(game for game in sitting.games if not game.dice_to_roll or game.is_over)
        for name in set(sitting.seats) - {HUMAN}:
            agent = self._agent(name)
            if not first.is_over:
                agent.act(first.copy())
        return sitting

    def answer(self, request: str, body: dict[str, Any]) -> dict[str, Any]:
        with self._lock:
            now, names, rng = self._sitting, self._names, self._rng
            if request == "record":
                return {"text": now.record.to_text()}
            if request == "analysis":
                name = body.get("agent", "td")
                adviser = self._agent(name)
                judge = adviser if isinstance(adviser, TDAgent) else self._agent("td")
                return analysis(now.game, name, adviser, judge)
            changes: dict[str, Callable[[], Sitting]] = {
                "state": lambda: now,
                "new": lambda: self._seated(
                    Sitting.start(body.get("seats"), names, self._rules, rng)
                ),
                "load": lambda: self._seated(Sitting.load(body.get("text"), names, rng)),
                "step": lambda: now.step(body.get("action"), body.get("afresh") is True),
                "advance": lambda: now.advance(self._agents),
                "undo": now.undo,
            }
            changed = changes[
                check_choice("a request", request, [*changes, "record", "analysis"])
            ]()
            shown = view(changed) | {"agents": names}
            self._sitting = changed
            return shown


class _Handler(BaseHTTPRequestHandler):
    server: "Server"
    timeout = 30

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not worth a line each."""

    def _send(self, status: int, content: bytes, kind: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Content-Security-Policy", POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(content)

    def _refuse(self, status: int, cause: str) -> None:
        self._send(status, json.dumps({"error": cause}).encode(), "application/json")

    def _is_foreign(self) -> bool:
        """The host is checked too, as another site can point its own name at loopback."""
        host = self.headers.get("Host", "")
        own = host in (f"{name}:{self.server.server_port}" for name in ("127.0.0.1", "localhost"))
        if own and self.headers.get("Origin", f"http://{host}") == f"http://{host}":
            return False
        self._refuse(403, "requests from other origins are refused")
        return True

    def do_GET(self) -> None:
        if self._is_foreign():
            return
        if (path := self.path.partition("?")[0]) not in FILES:
            self._refuse(404, f"there is no page {brief(path)}")
            return
        name, kind = FILES[path]
        self._send(200, resources.files(__package__).joinpath(name).read_bytes(), kind)

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "0")
        fits = length.isdecimal() and len(length) < 10 and int(length) <= MAX_BODY
        data = self.rfile.read(int(length)) if fits else b""
        if self._is_foreign():
            return
        if not fits:
            self._refuse(413, f"a request needs a Content-Length of at most {MAX_BODY:,} bytes")
        elif self.headers.get_content_type() != "application/json":
            self._refuse(415, "a request must be application/json")
        else:
            try:
                body = json.loads(data or b"{}")
                if not isinstance(body, dict):
                    raise ValueError(f"a request must be a JSON object, not {brief(body)}")
                reply = self.server.room.answer(self.path.removeprefix("/api/"), body)
            except (ValueError, RecursionError, ImportError) as error:
                self._refuse(400, str(error))
            except Exception as error:  # a user's agent may raise anything
                self._refuse(500, f"{type(error).__name__}: {error}")
            else:
                self._send(200, json.dumps(reply).encode(), "application/json")


class Server(ThreadingHTTPServer):
    def __init__(self, room: Room, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise OSError(f"cannot use port {port} ({error.strerror}); try --port 0") from None
        self.room, self.url = room, f"http://127.0.0.1:{self.server_port}/"
