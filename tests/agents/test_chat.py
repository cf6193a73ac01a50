"""Language models as agents, against a server of the test's own on the loopback address."""

import json
import pickle
import re
import signal
import sys
import threading
import time
import zlib
from collections import Counter
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

from otonakodomo_agents import from_chat, identify, make, play_games
from otonakodomo_agents.adapters.chat import server as client
from otonakodomo_env import Game, PlanesId, Rules, States, env, text
from otonakodomo_experiments import audit, evaluate, exploit, match
from otonakodomo_experiments.cli import main
from otonakodomo_experiments.runner.answers import ReplyLog
from readers import listed_choices, reader

KEY = "sk-never-to-be-written"
OPENAI_KEY = "sk-only-for-openai"


class Request(NamedTuple):
    path: str
    headers: dict
    body: dict


class Server(ThreadingHTTPServer):
    """Replies as `answer(messages)` does: with text, an error's status, or a status and a body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = reader
        self.requests = []
        self.replies = 0
        self.busy = 0
        self.most_busy = 0
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.spec = f"chat:model=org/small:v1,url={self.url},key_env=MY_KEY"

    def handle_error(self, *_):
        pass  # a client that has given up


def completion(content, finish_reason="stop", **fields):
    choice = {"message": {"content": content}, "finish_reason": finish_reason, **fields}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 2}}


def error(status, message=f"bad key {KEY}"):
    return status, {"error": {"message": message}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(Request(self.path, dict(self.headers), asked))
            server.busy += 1
            server.most_busy = max(server.most_busy, server.busy)
        said = server.answer(asked["messages"])
        if not isinstance(said, tuple):
            said = error(said) if isinstance(said, int) else completion(said)
        status, body = said
        with server.lock:
            server.busy -= 1
            server.replies += status == 200
        self.send_response(status)
        self.send_header("Location", f"{server.url}/elsewhere")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, OPENAI_KEY)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with Server() as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


def placing():
    game = Game()
    game.roll([3, 3, 1, 6, 2])
    return game


def turn_of(spec):
    (turn,) = make(spec).converse(States.of([placing()]))
    return turn


def played_by(spec):
    return placing().action_name(make(spec).act(placing()))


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
    assert "makes 14 calls" in caplog.text
    assert {request.headers["Authorization"] for request in server.requests} == {f"Bearer {KEY}"}
    assert (server.replies, server.most_busy, result.illegal) == (14, 3, 0)
    assert (result.replies["prompt_tokens"], result.replies["reply_tokens"]) == (140, 28)


@pytest.mark.parametrize(
    "command",
    [["match", "greedy", "--games", "2", "--max-rounds", "3"], ["audit", "--positions", "30"]],
)
def test_an_outage_is_no_forfeit_and_the_same_command_goes_on(server, command, tmp_path, capsys):
    def run(out):
        code = main([command[0], server.spec, *command[1:], "--out", str(tmp_path / out)])
        return code, "".join(capsys.readouterr())

    assert run("whole")[0] == 0
    calls = server.replies
    server.replies = 0
    server.answer = lambda messages: 503 if server.replies >= calls - 10 else reader(messages)
    code, said = run("cut")
    assert code == 2 and "gave no reply" in said and KEY not in said
    server.answer = reader
    assert run("cut")[0] == 0 and server.replies == calls
    whole, cut = ((tmp_path / out / "replies.jsonl").read_text() for out in ("whole", "cut"))
    assert whole == cut and KEY not in everything_in(tmp_path)


def test_a_request_that_takes_too_long_is_an_outage(server, monkeypatch):
    monkeypatch.setattr(client, "PAUSES", [0])
    server.answer = lambda messages: time.sleep(0.3) or 500
    agent = make(f"{server.spec},timeout=0.05")
    with pytest.raises(ConnectionError, match="Timeout"):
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
        assert frame["said"][1]["reply"].strip("*[]").lower() == frame["notation"]


def test_evaluate_counts_a_models_replies_and_pays_once_for_each(server, tmp_path):
    def run():
        return evaluate(f"{server.spec},retries=0", first_rung="random", games=48, out=tmp_path)

    server.answer = lambda messages: "no idea" if server.replies < 20 else 402
    with pytest.raises(ConnectionError, match="402"):
        run()
    server.answer = lambda messages: "no idea"
    card = run()
    assert server.replies == 48
    assert card.agents[0].replies["illegal"] == 48 and "48 illegal" in str(card)
    assert len((tmp_path / "replies.jsonl").read_text().splitlines()) == 48


def test_a_digest_has_the_model_and_not_the_key(server, monkeypatch):
    before = identify(server.spec).digest
    monkeypatch.setenv("ANOTHER", "another key")
    agent = make(f"{server.spec.replace('MY_KEY', 'ANOTHER')},concurrency=2")
    assert identify(agent).digest == before and b"another key" not in pickle.dumps(agent)
    others = [f"{server.spec},{more}" for more in ("temperature=1", "top_k=1", "system=false")]
    others.append(server.spec.replace("small", "large"))
    assert len({before, *(identify(spec).digest for spec in others)}) == 5


@dataclass
class Wrapper:
    model: str
    base_url: str = "http://127.0.0.1:8000/v1"
    api_key: str = "none"

    def __call__(self, messages):
        return self.model


class OtherWrapper(Wrapper):
    pass


def test_two_models_behind_one_address_or_two_wrappers_are_two_agents():
    functions = [Wrapper("a"), Wrapper("b"), OtherWrapper("a"), Wrapper("a").__call__]
    functions += [Wrapper("b").__call__, lambda messages: "a", lambda messages: "b"]
    agents = [from_chat(function) for function in functions]
    agents += [from_chat(Wrapper("a"), system=False), from_chat(Wrapper("a"), illegal="random")]
    assert len({identify(agent).digest for agent in agents}) == len(agents)
    assert identify(from_chat(Wrapper("a"), concurrency=4)).digest == identify(agents[0]).digest


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("chat:model=small", "url"),
        ("chat", "model"),
        ("chat:model=small,url=127.0.0.1", "url must be"),
        ("chat:model=small,url=http://me:secret@127.0.0.1:9", "key_env"),
        ("chat:model=small,url=http://127.0.0.1:9,api_key=x", "api_key"),
        ("chat:model=small,url=http://127.0.0.1:9,language=fr", "language"),
        ("chat:model=small,url=http://127.0.0.1:port", "url must be"),
        ("chat:model=small,url=http://127.0.0.1:9,key_env=NO_SUCH_KEY", "NO_SUCH_KEY is not set"),
        ("chat:model=small,url=http://127.0.0.1:9,key_env=sk-secret", "that variable is not set"),
        ("chat:model=small,url=http://127.0.0.1:9,retires=1", "Did you mean 'retries'"),
        ("chat:model=small,url=http://127.0.0.1:9,system=Be brief", "True or False"),
        ("chat:model=small,url=http://127.0.0.1:9,stream=true", "no stream"),
        ("chat:model=small,url=http://127.0.0.1:9,max_tokens=many", "whole number"),
    ],
)
def test_a_bad_spec_is_named(spec, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        make(spec)
    assert "secret" not in str(caught.value)


def test_another_server_gets_no_credentials_and_its_401_says_so(server):
    server.answer = lambda messages: 401
    with pytest.raises(ConnectionError, match=r"HTTP 401.*sent no key.*key_env=NAME"):
        played_by(f"chat:model=m,url={server.url}")
    with pytest.raises(ConnectionError, match=r"bad key \[key\].*the key in MY_KEY"):
        played_by(server.spec)
    keyless, keyed = server.requests  # so neither was retried
    assert "Authorization" not in keyless.headers
    assert OPENAI_KEY not in str([keyless, keyed])


@pytest.mark.parametrize(
    ("url", "headers"),
    [
        ("https://api.openai.com/v1", 3),
        ("https://eu.api.openai.com/v1", 3),
        ("http://api.openai.com/v1", 0),
        ("https://api.openai.com.example/v1", 0),
        ("https://example.org/api.openai.com/v1", 0),
    ],
)
def test_openais_credentials_are_for_its_address_only(url, headers, server):
    """No request is made."""
    credentials = client.Server("m", url, None, 1, {}).credentials()
    assert len(credentials) == str(credentials).count(OPENAI_KEY) == headers


def test_a_redirect_is_not_followed(server):
    server.answer = lambda messages: 307
    with pytest.raises(ConnectionError, match=r"points to .*/elsewhere"):
        played_by(server.spec)
    assert len(server.requests) == 1


@pytest.mark.parametrize("model", ["1.10", "1e5", "007", "True", "None", "@cf/a:b=c"])
def test_a_name_reaches_the_server_as_it_was_typed(model, server):
    played_by(f"chat:model={model},url={server.url}")
    assert server.requests[0].body["model"] == model


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_an_azure_address_keeps_its_query_and_gets_its_header(ending, server):
    query = "?api-version=2024-10-21&team=a@b"
    played_by(f"chat:model=m,url={server.url}{ending}{query},key_env=MY_KEY")
    assert server.requests[0].path == f"/v1/chat/completions{query}"
    assert server.requests[0].headers["api-key"] == KEY


def test_any_request_parameter_is_passed_on(server):
    typed = 'max_completion_tokens=2e3,reasoning_effort=low,seed=7,stop=["]]","x"],logprobs=false'
    played_by(f'{server.spec},{typed},chat_template_kwargs={{"enable_thinking":false}}')
    del server.requests[0].body["messages"]
    assert json.dumps(server.requests[0].body) == json.dumps(
        {
            "model": "org/small:v1",
            "max_completion_tokens": 2000,
            "reasoning_effort": "low",
            "seed": 7,
            "stop": ["]]", "x"],
            "logprobs": False,
            "chat_template_kwargs": {"enable_thinking": False},
        }
    )


def test_a_model_that_takes_no_system_message_can_play(server):
    refusal = error(400, "System role not supported")
    server.answer = lambda messages: refusal if messages[0]["role"] == "system" else "[6n2]"
    with pytest.raises(ConnectionError, match=r"not supported.*system=false"):
        played_by(server.spec)
    (exchange,) = turn_of(f"{server.spec},system=false").exchanges
    assert exchange["prompt"] == f"{text.rules()}\n\n{text.prompt(placing())}"
    assert exchange["refusal"] is None and "system" not in exchange


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (completion("[1n2]", "error", error={"code": 502, "message": "lost"}), "lost"),
        (completion("[1n2]", "error"), "finish_reason 'error'"),
        (completion("[1n2]", "abort"), "finish_reason 'abort'"),
        (completion("", None), "finish_reason None"),
        ((200, {"error": {"message": "failed", "metadata": {"raw": "busy"}}}), "failed.*busy"),
        ((200, {"choices": []}), "no choice"),
        ((200, b"<html>Sign in"), "no chat completion.*Sign in"),
        ((503, {"detail": "loading"}), "HTTP 503: loading"),
    ],
)
def test_a_failure_is_retried_and_then_raised_with_the_servers_words(answer, cause, server):
    server.answer = lambda messages: answer
    with pytest.raises(ConnectionError, match=cause):
        played_by(server.spec)
    assert len(server.requests) == 1 + len(client.PAUSES)
    server.answer = lambda messages: answer if len(server.requests) % 2 else "[6n2]"
    assert [exchange["reply"] for exchange in turn_of(server.spec).exchanges] == ["[6n2]"]


def test_content_may_be_a_list_of_parts_or_absent(server):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "[1n2]"}]}
    answers = [
        (200, {"choices": [{"message": {"reasoning": "[1n2]"}, "finish_reason": "stop"}]}),
        completion([thought, {"type": "text", "text": "[6"}, {"type": "text", "text": "n2]"}]),
    ]
    server.answer = lambda messages: answers.pop(0)
    assert [exchange["reply"] for exchange in turn_of(server.spec).exchanges] == ["", "[6n2]"]
    assert all(message["content"] for message in server.requests[1].body["messages"])


@pytest.mark.parametrize("reason", ["length", "model_length", "content_filter"])
def test_a_cut_off_reply_states_no_move_and_is_counted_apart(reason, server):
    def answer(messages):
        return completion(f"I could play {first(messages)} but", reason) if messages[2:] else "Hm."

    server.answer = answer
    result = audit(f"{server.spec},retries=2,illegal=random", positions=2)
    counts = [result.replies[name] for name in ("replies", "illegal", "cut_off", "replaced")]
    assert counts == [6, 2, 4, 2]


@pytest.mark.parametrize(("room", "requests"), [(3000, 3), (10, 5)])
def test_a_reply_that_fills_the_context_does_not_block_the_retries(room, requests, server):
    context = len(text.rules() + text.prompt(placing())) + room

    def answer(messages):
        free = context - sum(len(message["content"]) for message in messages)
        return completion("x" * free, "length") if free > 0 else error(400, "too many tokens")

    server.answer = answer
    assert len(turn_of(server.spec).exchanges) == 3 and len(server.requests) == requests


def test_what_is_kept_has_the_system_prompt_and_names_a_random_replacement():
    agent = from_chat(lambda messages: "no idea", retries=1, illegal="random", language="ja")
    ((action, (asked, retried)),) = agent.converse(States.of([placing()]))
    assert asked["system"] == text.rules(language="ja") and "replacement" not in asked
    assert retried["replacement"] == placing().action_name(action)


@pytest.mark.parametrize("encoding", ["planes", "flat"])
def test_it_plays_and_forfeits_in_either_encoding(encoding):
    def outcome(agent):
        table = env(encoding=encoding, illegal="forfeit", max_rounds=2)
        table.reset(seed=0)
        game = table.unwrapped.game
        while not game.is_over:
            action = agent.act(game)
            assert isinstance(action, PlanesId)
            table.step(action)
        return game.outcome.reason

    assert outcome(from_chat(reader)) == "round_limit"
    with pytest.warns(UserWarning):
        assert outcome(from_chat(lambda messages: "no idea")) == "forfeit"


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal to a thread")
@pytest.mark.parametrize("answer", ["no idea", 503])
def test_ctrl_c_waits_for_no_request_and_nothing_more_is_sent(answer, server):
    all_asked = threading.Barrier(3)
    interrupted = threading.Event()

    def hang(messages):
        if all_asked.wait(60) == 0:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        interrupted.wait(60)
        return answer

    server.answer = hang
    agent = make(f"{server.spec},concurrency=3")
    threads = set(threading.enumerate())
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            agent.act_many(States.of([placing()] * 5))
    finally:
        signal.signal(signal.SIGINT, handler)
    assert server.busy == 3
    interrupted.set()
    for thread in set(threading.enumerate()) - threads:
        assert thread.daemon  # else Python would wait for it at exit
        thread.join(60)
    assert len(server.requests) == 3


class Model:
    """Its reply depends only on its name and the messages."""

    def __init__(self, name, calls, fails_at=None):
        self.name = name
        self.calls = calls
        self.fails_at = fails_at

    def fingerprint(self):
        return self.name

    def __call__(self, messages):
        if len(self.calls) == self.fails_at:
            raise ConnectionError("outage")
        self.calls.append(json.dumps([self.name, messages[1:]]))
        choices = ["no idea", *re.findall(r"\[.+?\]", messages[1]["content"])]
        return choices[zlib.crc32(self.calls[-1].encode()) % len(choices)]


def test_a_match_resumed_many_times_plays_the_same_games_and_pays_for_no_call_twice(tmp_path):
    def play(folder, calls, fails_at=None):
        models = {name: Model(name, calls, fails_at) for name in "ab"}
        agents = {name: from_chat(m, retries=1, illegal="random") for name, m in models.items()}
        match(agents, games=2, max_rounds=3, out=tmp_path / folder)

    whole, cut = [], []
    play("whole", whole)
    for fails_at in range(len(whole) - 30, len(whole), 7):
        with pytest.raises(ValueError, match="outage"):
            play("cut", cut, fails_at)
    play("cut", cut)
    assert Counter(cut) == Counter(whole)
    for name in ("moves.txt", "replies.jsonl"):
        assert (tmp_path / "cut" / name).read_text() == (tmp_path / "whole" / name).read_text()


@pytest.mark.slow
def test_learning_against_a_model_pays_for_no_call_twice(tmp_path):
    def learn(folder, calls, fails_at=None):
        agent = from_chat(Model("a", calls, fails_at), retries=0, illegal="random")
        exploit(agent, train_games=2, games=2, max_rounds=1, out=tmp_path / folder)

    whole, cut = [], []
    learn("whole", whole)
    with pytest.raises(ValueError, match="outage"):
        learn("cut", cut, fails_at=9)
    learn("cut", cut)
    assert Counter(cut) == Counter(whole)


def replies_through(log, *replies):
    """Of two games in one position, when the model has only these replies left to give."""
    left = list(replies)
    agent = from_chat(lambda messages: left.pop(0))
    turns = agent.converse(States.of([placing()] * 2), ReplyLog(log).of("model"))
    assert not left
    return [[exchange["reply"] for exchange in turn.exchanges] for turn in turns]


def test_the_log_loses_only_the_calls_whose_lines_are_damaged(tmp_path):
    log = tmp_path / "log"
    assert replies_through(log, "no", "[6n2]", "[3n1]") == [["no", "[6n2]"], ["[3n1]"]]
    log.write_bytes(log.read_bytes().replace(b'"[6n2]"', b'"[6n3]"')[:-9])
    assert replies_through(log, "[1n2]", "[2n1]") == [["no", "[1n2]"], ["[2n1]"]]
    assert replies_through(log) == [["no", "[1n2]"], ["[2n1]"]]


def test_the_calls_that_release_0_3_logged_are_not_made_again(tmp_path):
    exchange = {"prompt": text.prompt(placing()), "reply": "[6n2]", "refusal": None, "retry": 0}
    (tmp_path / "log").write_text(f"1234abcd{json.dumps([[20], [], 0.1, [[exchange]]])}\n")
    assert replies_through(tmp_path / "log", "[3n1]") == [["[6n2]"], ["[3n1]"]]
