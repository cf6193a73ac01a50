"""Language models as agents, against a server of the test's own on the loopback address."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from otonakodomo_agents import from_chat, identify, make, play_games
from otonakodomo_env import Rules
from otonakodomo_experiments import audit, evaluate, match
from otonakodomo_experiments.cli import main
from readers import listed_choices, reader

KEY = "sk-never-to-be-written"


class Server(ThreadingHTTPServer):
    """Replies as `answer(messages)` does; a number from that is an error's status."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer, self.calls, self.busy, self.most_busy = reader, 0, 0, 0
        self.lock, self.keys = threading.Lock(), set()
        self.spec = f"chat:model=org/small:v1,url=http://127.0.0.1:{self.server_port}/v1"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, asked = (
            self.server,
            json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
        )
        with server.lock:
            server.keys.add((asked["model"], self.headers["Authorization"]))
            server.busy += 1
            server.most_busy = max(server.most_busy, server.busy)
        said = server.answer(asked["messages"])
        with server.lock:
            server.busy, server.calls = server.busy - 1, server.calls + (not isinstance(said, int))
        usage = {"prompt_tokens": 10, "completion_tokens": 2}
        reply = {"choices": [{"message": {"content": said}}], "usage": usage}
        failed = isinstance(said, int)
        body = json.dumps({"error": {"message": f"bad key {KEY}"}} if failed else reply).encode()
        self.send_response(said if failed else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with Server() as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


def first(messages):
    return f"[{listed_choices(messages[1]['content'])[0]}]"


def everything_in(folder):
    return "".join(path.read_text(errors="replace") for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_player_that_only_reads_the_text_plays_whole_games_and_is_never_refused(players):
    agents = {"reader": from_chat(reader), "random": "random"}
    results = match(agents, players=players, games=players, max_rounds=30, limit="nearest")
    counts = results.replies["reader"]
    assert counts["replies"] > 20 and counts["illegal"] == 0 and results["reader"].wins == players


def test_it_is_asked_once_for_a_whole_option():
    calls = []
    result = audit(from_chat(lambda messages: calls.append(1) or reader(messages)), positions=28)
    assert len(calls) == result.replies["replies"] == 28 and not result.illegal


def test_a_refusal_is_told_and_then_it_forfeits_or_plays_at_random():
    seen = []

    def stubborn(messages):
        seen.append(messages)
        return "I pass the salt."

    results = match([from_chat(stubborn, retries=1), "greedy"], games=2)
    assert results["ChatAgent"].forfeits == 2 and len(seen) == 4
    assert [m["role"] for m in seen[1]] == ["system", "user", "assistant", "user"]
    assert seen[1][-1]["content"] == f"{results.faults[0].cause} Tries left: 1."
    assert [results.replies["ChatAgent"][name] for name in ("illegal", "retries")] == [4, 2]
    agent = from_chat(stubborn, illegal="random", retries=0, seed=0)
    assert play_games([agent], [[0, 0]], Rules(max_rounds=2), 0).final.reason == "round_limit"


def test_a_server_is_asked_side_by_side_and_its_errors_are_retried(server, caplog):
    troubles = [429, 500, 503]

    def slow(messages):
        time.sleep(0.05)
        return troubles.pop() if troubles else first(messages)

    server.answer = slow
    result = audit(f"{server.spec},concurrency=3", positions=14)
    assert "makes 14 calls" in caplog.text and server.keys == {("org/small:v1", f"Bearer {KEY}")}
    assert (server.calls, server.most_busy, result.illegal) == (14, 3, 0)
    assert (result.replies["prompt_tokens"], result.replies["reply_tokens"]) == (140, 28)


@pytest.mark.parametrize(
    "command",
    [["match", "greedy", "--games", "2", "--max-rounds", "3"], ["audit", "--positions", "60"]],
)
def test_an_outage_is_no_forfeit_and_the_same_command_goes_on(server, command, tmp_path, capsys):
    def run(out):
        code = main([command[0], server.spec, *command[1:], "--out", str(tmp_path / out)])
        return code, "".join(capsys.readouterr())

    assert run("whole")[0] == 0
    calls, server.calls = server.calls, 0
    server.answer = lambda messages: 503 if server.calls >= calls - 3 else reader(messages)
    code, said = run("cut")
    assert code == 2 and "gave no reply" in said and KEY not in said
    server.answer = reader
    assert run("cut")[0] == 0 and calls <= server.calls < calls + 4
    whole, cut = ((tmp_path / out / "replies.jsonl").read_text() for out in ("whole", "cut"))
    assert whole == cut and KEY not in everything_in(tmp_path)


def test_a_request_that_takes_too_long_is_an_outage(server):
    server.answer = lambda messages: time.sleep(0.3) or 500
    agent = make(f"{server.spec},timeout=0.05")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ConnectionError, match="Timeout"):
        patch.setattr("openai._base_client.BaseClient._calculate_retry_timeout", lambda *_: 0)
        audit(agent, positions=1)


def test_sloppy_replies_are_kept_and_shown_as_text(server, tmp_path):
    server.answer = lambda m: "</script><b>hm</b>" if len(m) == 2 else f"**{first(m).upper()}**"
    results = match({"model": server.spec, "greedy": "greedy"}, games=2, max_rounds=1, out=tmp_path)
    counts = results.replies["model"]
    assert counts["illegal"] == counts["retries"] == counts["replies"] / 2 and not results.faults
    assert main(["replay", str(tmp_path), "--game", "1", "--no-review"]) == 0
    page = (tmp_path / "game-1.html").read_text()
    assert "<b>hm" not in page
    frames = json.loads(page.partition("var stored = ")[2].partition(";\n")[0])["frames"]
    spoken = [frame for frame in frames if "said" in frame]
    assert len(spoken) == len((tmp_path / "replies.jsonl").read_text().split('"game": 1,')) // 2
    for frame in spoken:
        assert frame["said"][1][1].strip("*[]").lower() == frame["notation"]


def test_evaluate_counts_a_models_replies(tmp_path):
    agent = from_chat(lambda messages: "no idea", retries=0)
    card = evaluate(agent, first_rung="random", games=48, out=tmp_path)
    assert card.agents[0].replies["illegal"] == 48 and "48 illegal" in str(card)
    assert len((tmp_path / "replies.jsonl").read_text().splitlines()) == 48


def test_a_digest_has_the_model_and_not_the_key(server, monkeypatch):
    before = identify(server.spec).digest
    monkeypatch.setenv("OPENAI_API_KEY", "another")
    assert identify(make(f"{server.spec},concurrency=2")).digest == before
    assert identify(f"{server.spec},temperature=1").digest != before


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("chat:model=small", "url"),
        ("chat", "model"),
        ("chat:model=small,url=127.0.0.1", "url must be"),
        ("chat:model=small,url=http://me:secret@127.0.0.1:9", "OPENAI_API_KEY"),
        ("chat:model=small,url=http://127.0.0.1:9,api_key=x", "api_key"),
        ("chat:model=small,url=http://127.0.0.1:9,language=fr", "language"),
    ],
)
def test_a_bad_spec_is_named(spec, cause):
    with pytest.raises(ValueError, match=cause):
        make(spec)
