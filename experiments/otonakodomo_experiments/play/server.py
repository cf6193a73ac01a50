"""Serves the page on loopback, to itself alone."""

import contextlib
import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import resources
from typing import Any, Self

from otonakodomo_env._util.checks import brief

from ..pages.render import STATIC, render
from .api import Api, StaleError

#: It is fixed, because a browser keeps an unsaved game under the page's address.
DEFAULT_PORT = 8946
SPARE_PORTS = 20  # after it, for further servers
MAX_BODY = 4_000_000  # bytes: room for the longest record
KINDS = {"html": "text/html", "js": "text/javascript", "css": "text/css"}
POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"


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
        with contextlib.suppress(ConnectionError):  # the tab may have closed meanwhile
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
        path = self.path.partition("?")[0]
        name = "/play.html" if path == "/" else path
        if name not in self.server.files:
            self._refuse(404, f"there is no page {brief(path)}")
            return
        self._send(200, self.server.files[name], KINDS.get(name.rpartition(".")[2], "text/plain"))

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
                reply = self.server.api.answer(self.path.removeprefix("/api/"), body)
            except StaleError as error:
                self._refuse(409, str(error))
            except (ValueError, RecursionError, ImportError) as error:
                self._refuse(400, str(error))
            except Exception as error:  # a user's agent may raise anything
                self._refuse(500, f"{type(error).__name__}: {error}")
            else:
                self._send(200, json.dumps(reply).encode(), "application/json")


class Server(ThreadingHTTPServer):
    request_queue_size = 32  # a page asks for all its files at once
    allow_reuse_address = sys.platform != "win32"  # there it would share a port that is in use

    def __init__(self, api: Api, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.api = api
        self.url = f"http://127.0.0.1:{self.server_port}/"
        files = *STATIC.iterdir(), *(resources.files(__package__) / "static").iterdir()
        self.files = {f"/{file.name}": file.read_bytes() for file in files}
        self.files["/replay.html"] = render("replay.html", inline=False).encode()

    @classmethod
    def on_port(cls, api: Api, port: int | None) -> Self:
        """On that port, or else on the first that is free from the default on."""
        ports = range(DEFAULT_PORT, DEFAULT_PORT + SPARE_PORTS + 1) if port is None else [port]
        for candidate in ports:
            try:
                return cls(api, candidate)
            except OSError as error:
                cause = error.strerror
        raise OSError(f"cannot use port {ports[0]} ({cause}); try --port 0")
