"""Drives an ordinary Firefox, which Playwright cannot, over its own protocol, Marionette."""

import base64
import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

KEYS = {"Escape": "\ue00c", "End": "\ue010", "Home": "\ue011", "ArrowRight": "\ue014"}
SETTINGS = """// Any free port, and no calls home.
user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
"""
PATIENCE = 120  # seconds


def eventually(find, what):
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


@contextmanager
def firefox(profile):
    """A tab of a headless Firefox, with a new profile in that folder."""
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    assert path, "these tests need Firefox"
    (profile / "user.js").write_text(SETTINGS)
    command = [path, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            noted = profile / "MarionetteActivePort"
            port = int(eventually(lambda: noted.exists() and noted.read_text(), "Firefox"))
            with socket.create_connection(("127.0.0.1", port), PATIENCE) as connection:
                yield Tab(connection.makefile("rwb"))
        finally:
            process.terminate()


class Tab:
    """The few methods of Playwright's `Page` that the tests use."""

    def __init__(self, stream):
        self._stream, self.keyboard = stream, self
        self._read()
        self._send("NewSession")

    def _read(self):
        return json.loads(self._stream.read(int(b"".join(iter(self._digit, b":")))))

    def _digit(self):
        byte = self._stream.read(1)
        assert byte, "Firefox has gone"
        return byte

    def _send(self, command, **arguments):
        data = json.dumps([0, 0, f"WebDriver:{command}", arguments]).encode()
        self._stream.write(b"%d:%s" % (len(data), data))
        self._stream.flush()
        *_, error, result = self._read()
        assert not error, error
        return result and result.get("value")

    def _find(self, selector):
        return self._send("FindElement", using="css selector", value=selector)

    def goto(self, url):
        self._send("Navigate", url=url)

    def go_back(self):
        self._send("Back")

    def evaluate(self, expression):
        return self._send("ExecuteScript", script=f"return {expression}", args=[])

    def click(self, selector):
        self._send("ElementClick", id=next(iter(self._find(selector).values())))

    def press(self, key):
        actions = [{"type": kind, "value": KEYS[key]} for kind in ("keyDown", "keyUp")]
        self._send("PerformActions", actions=[{"type": "key", "id": "keys", "actions": actions}])

    def set_viewport_size(self, size):
        """As near as it can: a window has a least width."""
        bars = self.evaluate("outerHeight - innerHeight")
        self._send("SetWindowRect", width=size["width"], height=size["height"] + bars)

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self._send("TakeScreenshot", full=False)))
