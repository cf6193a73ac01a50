"""The chat agent against a real server with a small real model, both on this machine.

It needs `transformers[serving]`, and downloads the model (270 MB) the first time.
"""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import requests
from huggingface_hub import snapshot_download

from otonakodomo_agents import make
from otonakodomo_env import Game, States
from otonakodomo_experiments import audit

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
START_UP = 600  # seconds


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "*.safetensors"])
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", MODEL]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    log = tmp_path_factory.mktemp("server") / "log.txt"
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=offline, stdout=output, stderr=output) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("NO_PROXY", "127.0.0.1")
        try:
            wait_until_it_answers(f"http://127.0.0.1:{port}/health", server, log)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def wait_until_it_answers(url, server: subprocess.Popen, log: Path):
    deadline = time.monotonic() + START_UP
    while server.poll() is None and time.monotonic() < deadline:
        try:
            requests.get(url, timeout=60).raise_for_status()
            return
        except requests.ConnectionError:
            time.sleep(1)
    pytest.fail(f"the server did not start:\n{log.read_text()}")


def test_a_cut_off_reply_is_retried_counted_and_kept(url, tmp_path):
    spec = f"chat:model={MODEL},url={url},temperature=0,max_tokens=2,retries=1"
    result = audit(spec, positions=1, out=tmp_path)
    counts = result.replies
    assert (counts["replies"], counts["cut_off"], counts["illegal"]) == (2, 2, 0)
    assert counts["prompt_tokens"] > 2000 and counts["reply_tokens"] == 4
    asked, retried = map(json.loads, (tmp_path / "replies.jsonl").read_text().splitlines())
    assert asked["reply"] and "cut off" in retried["prompt"]
    assert retried["prompt_tokens"] > asked["prompt_tokens"]


def test_a_request_that_the_server_refuses_stops_with_its_message(url):
    game = Game()
    game.roll([3, 3, 1, 6, 2])
    agent = make(f"chat:model={MODEL},url={url},system=false,max_tokens=2,no_such_field=1")
    with pytest.raises(ConnectionError, match=r"HTTP 4.*no_such_field"):
        agent.converse(States.of([game]))
