import http.client
import itertools
import json
import random
import threading

import pytest

from helpers import damaged, record_of
from otonakodomo_agents import from_chat
from otonakodomo_env import Game, Record, Rules, render
from otonakodomo_experiments.pages.replay import AT_RANDOM
from otonakodomo_experiments.play.api import Api, StaleError
from otonakodomo_experiments.play.lessons import LESSONS
from otonakodomo_experiments.play.opening import first_dealer, in_words
from otonakodomo_experiments.play.server import Server
from user_agents import First


@pytest.fixture
def ask():
    with Server(Api(["human", "human"], Rules(), 0, False), 0) as server:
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
        ("redo", {}, "nothing to redo"),
        ("advance", {}, "no agent"),
        ("new", {"seats": ["human", "user_agents:First"]}, "a player must be one of"),
        ("analysis", {"agent": "user_agents:First"}, "an agent must be one of"),
        ("load", {"text": "dicemond-record/1\nrules\n"}, "cut off"),
        ("load", {"text": Record(Rules(board="11x11"), [], ["td", "td"]).to_text()}, "do not fit"),
        ("analysis", {"agent": "td:weights=runs"}, "an agent must be one of"),
        ("choose", {"steps": "c3"}, "a list of up to"),
        ("choose", {"steps": [c["id"] for c in before[1]["choices"][::4]]}, "more than one"),
        ("lesson", {"number": 99}, "a lesson's number"),
        ("lesson", {"number": 0, "steps": [0]}, "is illegal"),
        ("restore", {}, "no game has been replaced"),
        ("nothing", {}, "a request must be"),
    ):
        status, reply = ask(name, body)
        assert status == 400 and cause in reply["error"]
    assert ask("state", b"", **{"Content-Length": "999999999"})[0] == 413
    assert ask("state") == before
    for _ in range(100):
        body = damaged('{"action": 114, "afresh": true}', rng).encode()
        assert ask("step", body)[0] == 400 or ask("undo")[0] == 200
    assert ask("state") == (200, before[1] | {"can_redo": True})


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
        assert ask("undo")[1] == earlier | {"can_redo": True}
    assert (
        ask("step", {"action": earlier["choices"][0]["id"]})[1]["position"] != earlier["position"]
    )


@pytest.mark.parametrize(
    ("faces", "dealer"),
    [([2, 5], 1), ([6, 6, 3], 2), ([5, 1, 5, 4], 3), ([4, 4], None), ([6, 6, 2, 2], None)],
)
def test_the_opening_roll(faces, dealer):
    assert first_dealer(faces) == dealer


def test_a_tie_in_the_opening_roll_is_explained():
    assert "if that is tied, the next highest" in in_words([[3, 6, 6]], "ABC")
    assert in_words([[6, 3, 3]], "ABC") == (
        "Opening roll: A 6, B 3, C 3. The highest face wins. A will deal first."
    )


def table(*who, **rules):
    answer = Api(who, Rules(**rules), 0, False).answer
    return lambda request, **body: answer(request, body)


def cut_record(phase, players=("human", "human"), seed=0, rounds=2):
    """The text of a game up to a phase in a later round."""
    record = record_of(seed=seed)
    games = enumerate(record.positions())
    cut = next(n for n, game in games if game.phase == phase and game.rounds >= rounds)
    return Record(record.rules, record.steps[:cut], players).to_text()


def by_role(shown, *roles):
    return [choice for choice in shown["choices"] if choice["role"] in roles]


def test_a_request_for_an_old_position_is_refused(ask):
    _, old = ask("state")
    _, new = ask("step", {"action": old["choices"][0]["id"], "version": old["version"]})
    for request in ("step", "choose", "undo", "advance", "quick_setup", "analysis"):
        body = {"action": new["choices"][0]["id"], "steps": [], "version": old["version"]}
        assert ask(request, body)[0] == 409
    assert ask("state")[1] == new


def test_a_half_made_choice_belongs_to_its_tab():
    ask = table("human", "human")
    shown = ask("load", text=cut_record("act"))
    first, second = (ask("choose", steps=c["steps"]) for c in by_role(shown, "mover", "setter")[:2])
    assert ask("state") == shown and first["position"] != second["position"]
    played = ask("choose", steps=by_role(first, "pose")[0]["steps"], version=first["version"])
    assert played["story"][-1]["notation"].startswith(by_role(shown, "mover", "setter")[0]["name"])
    with pytest.raises(StaleError):
        ask("choose", steps=by_role(second, "pose")[0]["steps"], version=second["version"])


def test_a_replaced_game_can_be_brought_back():
    ask = table("human", "human")
    before = ask("quick_setup")["position"]
    for request in (
        lambda: ask("new", seats=["human"] * 3),
        lambda: ask("load", text=cut_record("act")),
    ):
        assert request()["position"] != before
        assert ask("restore")["position"] == before


def test_a_loaded_game_keeps_its_agents_and_names_or_says_why_not():
    ask = table("human", "human")
    shown = ask("load", text=cut_record("act", ("search:budget=5000", "human")))
    assert shown["seats"] == ("search:budget=5000", "human") and not shown["notice"]
    for name in ("user_agents:First", "td:weights=runs", "search:bugdet=1"):
        shown = ask("load", text=cut_record("act", ("greedy", name)))
        assert shown["seats"] == ("greedy", "human") and name in shown["notice"]
        assert Record.from_text(ask("record")["text"]).players == ("greedy", name)


def test_people_keep_their_letters_and_their_order_across_a_save():
    ask, who, dealers = table("human", "human"), ("human", "greedy", "human"), set()
    for _ in range(12):
        new = ask("new", seats=list(who))
        loaded = ask("load", text=new["copy"]["text"])
        assert loaded["cards"] == new["cards"] and loaded["seats"] == new["seats"]
        assert new["listed"] == loaded["listed"] == who and not loaded["notice"]
        dealers.add(new["cards"][0]["name"])
    assert dealers == {"Person A", "greedy", "Person B"}
    for players in (("human", "human"), ("human", "Person B")):  # earlier releases saved the first
        old = ask("load", text=cut_record("act", players))
        assert [card["name"] for card in old["cards"]] == ["Person A", "Person B"]


def test_redo_goes_forward_until_something_else_is_played():
    ask = table("human", "greedy")
    seen = [ask("load", text=cut_record("act", ("human", "greedy"), rounds=4))]
    seen += [ask("undo"), ask("undo")]
    assert len({shown["position"] for shown in seen}) == 3
    assert [ask("redo"), ask("redo")] == seen[1::-1]
    shown = ask("undo")
    while shown["version"] == seen[1]["version"]:
        shown = ask("choose", steps=shown["choices"][0]["steps"])
    assert seen[1]["can_redo"] and not shown["can_redo"]


def test_a_loaded_game_keeps_its_dice_across_an_undo():
    ask, text = table("human", "human"), cut_record("act", rounds=3)
    loaded = ask("load", text=text)
    ask("undo")
    steps = Record.from_text(text).steps
    for action in steps[len(Record.from_text(ask("record")["text"]).steps) : -1]:
        shown = ask("step", action=action)
    assert isinstance(steps[-1], tuple) and shown["position"] == loaded["position"]


def test_all_that_the_opponent_did_is_told_and_marked():
    ask, longest = table("human", "greedy"), 0
    shown, since = ask("state"), 0
    while "Round 4" not in shown["headline"]:
        if shown["agent_to_act"]:
            shown, since = ask("advance"), since + (shown["phase"] != "setup")
            continue
        if since:
            assert sum("greedy takes" in told["text"] for told in shown["recent"]) == since
            assert shown["svg"].count('width="62" height="62" rx="11"') == since
        longest, since = max(longest, since), 0
        shown = ask("step", action=shown["choices"][0]["id"])
    assert longest == 4


def test_with_four_players_nothing_since_the_last_choice_is_left_out():
    ask, record = table("human", "human"), record_of(Rules(4), 0)
    events = render.list_events(record.positions(), record.steps)
    own = [n for n, e in enumerate(events) if e.before.player == 0 and e.kind != "roll"]
    turns = [pair for pair in itertools.pairwise(own[5:]) if pair[1] - pair[0] > 7]
    for last, now in turns:
        steps = [step for event in events[:now] for step in event.steps]
        shown = ask("load", text=Record(record.rules, steps, ["human", *["greedy"] * 3]).to_text())
        assert [e["notation"] for e in shown["recent"]] == [
            e.notation for e in events[last + 1 : now]
        ]
    assert max(now - last for last, now in turns) > 8


def test_a_die_that_cannot_move_says_why():
    ask = table("human", "human")
    shown = ask("load", text=cut_record("act"))
    stuck = ask("choose", steps=by_role(shown, "setter")[0]["steps"])
    assert "cannot move" in stuck["prompt"] and not by_role(stuck, "target", "goal")
    assert "Click where" in ask("choose", steps=by_role(shown, "mover")[0]["steps"])["prompt"]
    second = ask("choose", steps=by_role(stuck, "pose")[0]["steps"])
    assert sum("has had its action" in remark["text"] for remark in second["remarks"]) == 5


def test_the_hint_heads_its_own_list_and_swaps_are_listed():
    ask, swaps = table("human", "human"), 0
    record = record_of(seed=0)
    for cut, game in enumerate(record.positions()):
        if game.phase == "act" and game.action_id("swap") in game.legal_actions():
            ask("load", text=Record(game.rules, record.steps[:cut]).to_text())
            found = ask("analysis")
            chances = [option["chance"] for option in found["options"]]
            assert found["advice"].endswith(found["options"][0]["name"])
            assert chances == sorted(chances, reverse=True)
            swaps += any(option["name"].startswith("swap") for option in found["options"])
            played = ask("choose", steps=list(found["options"][0]["steps"]))
            assert found["options"][0]["name"] in [told["notation"] for told in played["story"]]
    assert swaps


@pytest.mark.filterwarnings("ignore:the shipped expert network")
def test_expert_stands_in_where_td_does_not_fit():
    ask = table(board="11x11")
    shown = ask("state")
    assert set(shown["seats"]) == {"human", "expert"} and "td does not fit" in shown["notice"]
    assert "td" not in shown["advisers"]
    found = ask("analysis")
    command = "otonakodomo train --algo expert --board 11x11"
    assert found["advice"].startswith("expert ")
    assert found["note"].endswith(command) and shown["notice"].endswith(command)
    assert sum(found["chances"]) == pytest.approx(1) and min(found["chances"]) > 0.2


def test_an_agents_fault_is_a_forfeit_with_its_cause():
    ask = table("user_agents:illegal", "user_agents:illegal")
    shown = ask("advance")
    assert shown["over"] and "forfeited" in shown["prompt"] and "is illegal" in shown["prompt"]


def test_the_loss_of_a_server_pauses_the_game_and_is_no_forfeit(monkeypatch):
    class Remote(First):
        is_down = False

        def act(self, game):
            if Remote.is_down:
                raise ConnectionError("503: overloaded")
            return super().act(game)

    monkeypatch.setattr("user_agents.REMOTE", Remote(), raising=False)
    ask = table("user_agents:REMOTE", "user_agents:REMOTE")
    before = ask("state")["position"]
    Remote.is_down = True
    shown = ask("advance")
    assert (shown["over"], shown["paused"], shown["position"]) == (False, True, before)
    assert shown["prompt"].endswith("503: overloaded")
    Remote.is_down = False
    assert ask("pause", paused=False)["prompt"].endswith("is playing.")
    assert ask("advance")["position"] != before


def test_the_nearest_wins_in_words():
    record = record_of(Rules(max_rounds=2, limit="nearest"), noise=0)
    ask = table("human", "human")
    assert "least distance still to go" in ask("load", text=record.to_text())["prompt"]
    review = ask("review")
    assert review["result"].startswith(f"player {record.game.winner} wins at the limit")
    assert review["frames"][-1]["chances"][record.game.winner] == 1


@pytest.mark.parametrize("number", range(len(LESSONS)))
def test_each_lesson_can_be_done_and_missed(number):
    ask = table("human", "human")
    start = shown = ask("lesson", number=number, hint=True)
    while not shown["lesson"]["outcome"]:
        steps = [*shown["lesson"]["played"], *shown["lesson"]["hint"]["steps"]]
        shown = ask("lesson", number=number, steps=steps, hint=True)
    assert shown["lesson"]["outcome"] == "done"
    idle = by_role(start, "pass", "word")[0]["steps"]
    assert ask("lesson", number=number, steps=idle)["lesson"]["outcome"] == "missed"


@pytest.mark.parametrize(
    ("title", "names", "cause"),
    [
        ("Moving", "take1", "That was a pass, and the task is a move."),
        ("Moving", "d4 g4 ?", "That die is now on g4, and the task is on d7."),
        ("Setting", "e7 2n1", "The square is right, but the die shows 2, and not 4."),
        ("Passing", "take2", "You took the purple 2, and not the 6."),
    ],
)
def test_a_miss_in_a_lesson_says_what_was_wrong(title, names, cause):
    ask, number = table("human", "human"), [lesson.title for lesson in LESSONS].index(title)
    shown = ask("lesson", number=number)
    for name in names.split():
        choice = next(choice for choice in shown["choices"] if name in ("?", choice["name"]))
        shown = ask("lesson", number=number, steps=choice["steps"])
    assert shown["prompt"] == f"Not quite. {cause}"


def test_the_lesson_on_dark_squares_has_just_one():
    ask, number = table("human", "human"), [each.title for each in LESSONS].index("Dark squares")
    (mover,) = by_role(ask("lesson", number=number), "mover")
    (dark,) = by_role(ask("lesson", number=number, steps=mover["steps"]), "goal")
    assert dark["name"] == LESSONS[number].square


def test_quick_set_up_is_one_choice_to_undo():
    ask = table("human", "human")
    first = ask("choose", steps=ask("state")["choices"][0]["steps"])
    placed = ask("quick_setup")
    assert len(Game.from_text(placed["position"]).dice) == 10
    assert ask("undo")["position"] == first["position"]
    assert ask("redo")["position"] == placed["position"]
    assert ask("undo")["position"] == first["position"]
    by_hand = [ask("choose", steps=ask("state")["choices"][0]["steps"]) for _ in range(3)]
    assert ask("undo")["position"] == by_hand[1]["position"]


def test_the_default_port_is_fixed_and_a_second_server_takes_the_next(monkeypatch):
    api = Api(["human", "human"], Rules(), 0, False)
    with Server(api, 0) as free:
        port = free.server_port
    monkeypatch.setattr("otonakodomo_experiments.play.server.DEFAULT_PORT", port)
    for _ in range(2):
        with Server.on_port(api, None) as first, Server.on_port(api, None) as second:
            assert first.server_port == port < second.server_port
            with pytest.raises(OSError, match=f"cannot use port {port}"):
                Server.on_port(api, port)


def test_agents_of_one_name_are_told_apart_by_their_colours():
    for who in (["greedy"] * 2, ["greedy"] * 4):
        for card in table(*who)("state")["cards"]:
            colours = " and ".join(colour["colour"] for colour in card["colours"])
            assert card["name"] == f"greedy ({colours})"


def test_an_illegal_move_in_a_record_is_refused_in_the_records_words():
    text = cut_record("act").replace("end unfinished", "0: e5\nend unfinished")
    with pytest.raises(ValueError, match=r"line \d+: 'e5' cannot be played here") as refusal:
        table("human", "human")("load", text=text)
    assert "ids" not in str(refusal.value) and "take" in str(refusal.value)


def test_the_opening_roll_is_told_only_until_the_first_round():
    ask = table("human", "human")
    assert "will deal first" in ask("state")["opening"]
    ask("quick_setup")
    assert not ask("quick_setup")["opening"]


WORDS = {
    "jump": "jump",
    "tumble": "tumble",
    "swap": "swap",
    "warp": "warp",
    "cube": "cube",
    "entry": "qualif",
}


@pytest.mark.parametrize("part", WORDS)
def test_the_page_has_no_word_of_a_part_that_is_left_out(part):
    def words(rules):
        ask, said = table("human", "human"), []
        record = record_of(rules, 1)
        cuts = [n for n, game in enumerate(record.positions()) if game.legal_actions()]
        for cut in cuts[20::4]:
            shown = ask("load", text=Record(rules, record.steps[:cut]).to_text())
            said += [shown["prompt"], shown["goal"], *shown["rules"][:-1], str(shown["cards"])]
            said += [told["text"] for told in shown["recent"]]
        assert shown["has_swaps"] == ("swap" not in rules.without)
        return " ".join(said), shown["rules"][-1]

    assert WORDS[part] in words(Rules(max_rounds=4))[0]
    said, about = words(Rules(max_rounds=4, without=part))
    assert WORDS[part] not in said and f"without {part}" in about


@pytest.mark.filterwarnings("ignore:the shipped expert network")
def test_the_short_game_on_the_small_board_can_be_played_and_reviewed():
    ask = table(board="7x7", without="entry,cube")
    shown = ask("state")
    assert shown["notice"].endswith("--board 7x7 --without cube,entry")
    assert "without cube, entry" in ask("lesson", number=0)["notice"]
    while not shown["over"]:
        if shown["agent_to_act"]:
            shown = ask("advance")
        elif shown["phase"] == "setup":
            shown = ask("quick_setup")
        else:
            shown = ask("choose", steps=list(ask("analysis")["options"][0]["steps"]))
    assert "reached the centre" in shown["prompt"]
    assert "7x7 board · without cube, entry" in ask("review")["about"]


@pytest.mark.parametrize("illegal", ["random", "forfeit"])
def test_a_language_model_gets_no_credit_for_a_move_that_it_did_not_make(illegal, monkeypatch):
    mute = from_chat(lambda messages: "No idea.", retries=0, illegal=illegal)
    monkeypatch.setattr("user_agents.MUTE", mute, raising=False)
    ask = table("user_agents:MUTE", "user_agents:MUTE")
    shown = ask("advance")
    last = ask("review")["frames"][-1]
    assert last["said"][0]["reply"] == "No idea."
    if illegal == "forfeit":
        assert shown["prompt"].endswith(last["said"][0]["refusal"])
        return
    assert shown["recent"][-1]["text"] == last["text"] and last["text"].startswith(AT_RANDOM)
    with pytest.raises(ValueError, match="gave no legal reply"):
        ask("analysis", agent="user_agents:MUTE")
    ask("undo")
    assert not any("said" in frame for frame in ask("review")["frames"])
