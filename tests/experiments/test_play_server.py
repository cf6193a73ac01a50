import http.client
import json
import random
import threading

import pytest

from helpers import damaged, record_of
from otonakodomo_env import Game, Record, Rules
from otonakodomo_experiments.web.server import Room, Server


@pytest.fixture
def ask():
    with Server(Room(["human", "human"], Rules(), 0, False), 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def request(name, body=None, **headers):
            connection = http.client.HTTPConnection(*server.server_address)
            data = body if isinstance(body, bytes) else json.dumps(body or {})
            sent = {"Content-Type": "application/json"} | headers
            connection.request("POST", f"/api/{name}", data, sent)
            with connection.getresponse() as response:
                return response.status, json.loads(response.read())

        assert server.server_address[0] == "127.0.0.1"
        yield request
        server.shutdown()


def test_other_origins_are_refused(ask):
    assert ask("state")[0] == 200
    for headers in (
        {"Origin": "http://example.test"},
        {"Origin": "null"},
        {"Host": "example.test"},
    ):
        assert ask("state", **headers)[0] == 403
    assert ask("state", **{"Content-Type": "text/plain"})[0] == 415


def test_a_bad_request_is_explained_and_changes_nothing(ask):
    before, rng = ask("state"), random.Random(0)
    for name, body, cause in (
        ("step", {"action": 114}, "is illegal"),
        ("step", {"action": "c3"}, "whole number"),
        ("step", b"[1", "Expecting"),
        ("step", b"[]", "JSON object"),
        ("undo", {}, "nothing to undo"),
        ("advance", {}, "no agent"),
        ("new", {"seats": ["human", "user_agents:First"]}, "a player must be one of"),
        ("analysis", {"agent": "user_agents:First"}, "an agent must be one of"),
        ("load", {"text": "dicemond-record/1\nrules\n"}, "cut off"),
        ("load", {"text": Record(Rules(board="11x11"), [], ["td", "td"]).to_text()}, "do not fit"),
        ("nothing", {}, "a request must be"),
    ):
        status, reply = ask(name, body)
        assert status == 400 and cause in reply["error"]
    for _ in range(100):
        body = damaged('{"action": 114, "afresh": true}', rng).encode()
        assert ask("step", body)[0] == 400 or ask("undo")[0] == 200
    assert ask("state", b"", **{"Content-Length": "999999999"})[0] == 413
    assert ask("state") == before


def test_every_legal_id_of_every_phase_is_offered(ask):
    record, phases = record_of(seed=0), set()
    for cut, game in enumerate(record.positions()):
        if game.legal_actions() and game.phase not in phases:
            phases.add(game.phase)
            _, shown = ask("load", {"text": Record(game.rules, record.steps[:cut]).to_text()})
            offered = [choice["id"] for choice in shown["choices"] if not choice.get("afresh")]
            assert offered == game.legal_actions() and Game.from_text(shown["position"]) == game
            assert sum(ask("analysis")[1]["chances"]) == pytest.approx(1)
    assert len(phases) >= 9


def test_undo_goes_back_past_the_agents_reply_and_the_dice_stay_the_same(ask):
    _, shown = ask("new", {"seats": ["human", "greedy"]})
    seen = []
    for _ in range(40):
        if shown["agent_to_act"]:
            _, shown = ask("advance")
        else:
            seen.append(shown)
            _, shown = ask("step", {"action": shown["choices"][0]["id"]})
    for earlier in reversed(seen[-4:]):
        assert ask("undo")[1] == earlier
    assert (
        ask("step", {"action": earlier["choices"][0]["id"]})[1]["position"] != earlier["position"]
    )
