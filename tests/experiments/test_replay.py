import json
import re

import numpy as np
import pytest
from PIL import Image

from helpers import BOARDS, record_of
from otonakodomo_agents import from_chat, make, play_games
from otonakodomo_env import Game, Record, Rules, States, render, text
from otonakodomo_experiments import decision_costs, match
from otonakodomo_experiments.cli import main
from otonakodomo_experiments.pages.replay import AT_RANDOM
from otonakodomo_experiments.play.analyst import Analyst
from otonakodomo_experiments.play.api import Api


def replay(source, *flags):
    return main(["replay", str(source), *map(str, flags)])


def stored(page):
    return json.loads(re.search(r"var stored = (.*);\n", page.read_text())[1])


@pytest.fixture
def short(tmp_path):
    rules = Rules(max_rounds=1)
    Record(rules, record_of(rules).steps, ["</script>", "$b%s\\1"]).save(tmp_path / "game.txt")
    return tmp_path / "game.txt"


def test_a_page_stands_alone_and_keeps_names_as_text(short):
    assert replay(short, "--no-review") == 0
    page = short.with_suffix(".html")
    html, game = page.read_text(), stored(page)
    assert html.count("</script>") == 1 and "src=" not in html and "stylesheet" not in html
    assert game["title"] == "</script> against $b%s\\1"
    assert not any(frame["chances"] for frame in game["frames"])
    assert game["note"].endswith("the mistakes, leave out --no-review.")
    assert game["frames"][-1]["text"].endswith("within the limit of 1 round.")


def test_a_gif_has_a_frame_for_each_event(short):
    record, out = Record.load(short), short.with_suffix(".gif")
    events = render.list_events(record.positions(), record.steps)
    for flags, frames in (([], 1 + len(events)), (["--skip-setup"], 5)):
        assert replay(short, "--out", out, *flags) == 0
        with Image.open(out) as gif:
            assert gif.n_frames == frames


def test_only_a_replay_is_replaced_unasked(short, capsys):
    report, photo = short.with_name("report.html"), short.with_name("photo.gif")
    report.write_text("<title>A tournament</title>")
    Image.new("P", (8, 8)).save(photo)
    for out in (report, photo):
        before = out.read_bytes()
        assert replay(short, "--out", out, "--no-review") == 2 and out.read_bytes() == before
        assert f"{out} exists and is no replay" in capsys.readouterr().err
    assert replay(short, "--out", report, "--no-review", "--force") == 0
    assert replay(short, "--out", report, "--no-review") == 0


def test_a_tournaments_game_has_its_number_and_its_forfeits_cause(tmp_path):
    agents = "user_agents:illegal", "greedy"
    match(agents, games=2, records=True, time_limit=None, out=tmp_path)
    source = sorted((tmp_path / "records").iterdir())[1]
    assert replay(source) == 0
    game = stored(source.with_suffix(".html"))
    assert game["about"].startswith("Game 1 · 2 players · 9x9 board")
    assert game["result"].startswith("greedy wins") and "114" in game["result"]


def test_a_forfeit_is_shared_as_the_tournament_counts_it(tmp_path):
    match(["greedy", "user_agents:illegal"], players=4, games=4, time_limit=None, out=tmp_path)
    assert replay(tmp_path, "--game", 0, "--no-review") == 0
    result = stored(tmp_path / "game-0.html")["result"]
    assert result.startswith("The others share the win") and "other seats no share" in result


def test_only_a_person_is_called_you(tmp_path):
    match({"human": "greedy", "other": "greedy"}, games=2, records=True, out=tmp_path)
    record = tmp_path / "records" / "000000.txt"
    Record.load(record).save(tmp_path / "saved.txt")
    for source, name in (
        ([tmp_path, "--game", 0], "human"),
        ([record], "human"),
        ([tmp_path / "saved.txt"], "You"),
    ):
        assert replay(*source, "--no-review", "--out", tmp_path / "out.html") == 0
        assert stored(tmp_path / "out.html")["title"] == f"{name} against other"


def test_the_chances_that_are_shown_hold_in_games_with_walls():
    seen, seating = [], np.array([[0, 1], [1, 0]] * 20)

    def watch(states, games, _):
        turn = (states.phase == "act") & (states.rounds % 3 == 0)
        seen.append((states[turn], games[turn]))

    final = play_games([make("td", 0), make("blocker", 0)], seating, Rules(), 0, None, watch).final
    states, games = States.concatenate(s for s, _ in seen), np.concatenate([g for _, g in seen])
    blocker = seating.argmax(1)[games]
    score = np.where(final.winner[games] < 0, 0.5, final.winner[games] == blocker)
    chance = Analyst(Rules()).chances(states)[np.arange(len(games)), blocker]
    shown = ~np.isnan(chance)
    assert (final.winner < 0).sum() > 10 and shown[states.rounds == 0].all()
    assert abs(chance[shown].mean() - score[shown].mean()) < 0.15
    assert (chance[shown] > 0.75).mean() < 0.05


def test_nothing_is_judged_behind_a_wall_or_just_before_the_limit(tmp_path):
    match(["td", "blocker"], games=20, max_rounds=30, records=True, out=tmp_path)
    drawn = next(
        p for p in sorted(tmp_path.glob("records/*")) if Record.load(p).game.winner is None
    )
    assert replay(drawn) == 0
    review, record = stored(drawn.with_suffix(".html")), Record.load(drawn)
    chances = [frame["chances"] for frame in review["frames"]]
    assert "cannot tell" in review["note"] and chances[-1] == [0, 0]
    assert chances[review["first"]] and not any(chances[-60:-1]) and review["moments"]
    assert all(chances[m["frame"]] and chances[m["frame"] - 1] for m in review["moments"])

    ask = Api(["human", "human"], Rules(), 0, False).answer
    for whole, rounds in ((record, 20), (record_of(Rules(max_rounds=3)), 1)):
        cut = next(n for n, game in enumerate(whole.positions()) if game.rounds == rounds)
        ask("load", {"text": Record(whole.rules, whole.steps[:cut]).to_text()})
        found = ask("analysis", {})
        assert "cannot tell" in found["note"] and not found["chances"]
        assert {option["chance"] for option in found["options"]} == {None}


def test_the_review_finds_a_thrown_win_and_little_fault_in_expert(tmp_path):
    game, steps, expert = Game(), [], make("expert", 0)
    while not any(option.game.is_over for option in game.options()):
        if game.dice_to_roll:
            game.roll_seeded(3)
            steps.append(game.pool)
        else:
            steps.append(expert.act(game))
            game.apply(steps[-1])
    options = [option for option in game.options() if option.kind == "set"]
    thrown = [*steps, *min(options, key=lambda o: expert.win_chances(o.game)[game.player]).steps]
    Record(game.rules, thrown, ["expert", "expert"]).save(tmp_path / "game.txt")
    assert replay(tmp_path / "game.txt") == 0

    review = stored(tmp_path / "game.html")
    assert review["note"].startswith("Judged by expert")
    for frame in review["frames"][review["first"] :]:
        assert sum(frame["chances"]) == pytest.approx(1, abs=1e-3)
    *slips, mistake = [moment for moment in review["moments"] if moment["kind"] == "mistake"]
    costs = decision_costs(Record.load(tmp_path / "game.txt"))
    assert all(m["size"] == costs.cost[costs.event == m["frame"] - 1] for m in [*slips, mistake])
    assert costs.cost.argmax() == len(costs.cost) - 1 and costs.cost[:-1].mean() < 0.02
    assert mistake["frame"] == len(review["frames"]) - 1 and mistake["seat"] == game.player
    assert "to the centre" in mistake["better"]["text"]
    for luck in (moment for moment in review["moments"] if moment["kind"] == "luck"):
        assert review["frames"][luck["frame"]]["notation"].startswith("dice")


def test_another_board_is_judged_too(tmp_path):
    record_of(Rules(board=BOARDS["7x7"], max_rounds=2)).save(tmp_path / "game.txt")
    assert replay(tmp_path / "game.txt") == 0
    review = stored(tmp_path / "game.html")
    assert review["note"].endswith(f"train --algo expert --board '{BOARDS['7x7']}'")
    assert "custom 7x7 board" in review["about"]
    assert sum(bool(frame["chances"]) for frame in review["frames"]) == 1


def test_all_that_a_frame_shows_belongs_to_one_position(tmp_path):
    record = record_of(noise=0.3)
    record.save(tmp_path / "game.txt")
    assert replay(tmp_path / "game.txt") == 0
    game = stored(tmp_path / "game.html")
    events = render.list_events(record.positions(), record.steps)

    def check(frame, position):
        svg = "><".join(game["pieces"][piece] for piece in frame["svg"])
        assert svg.split(">")[0] == render.board_svg(position).split(">")[0]  # with its label
        assert frame["pool"] == ([] if position.phase == "setup" else position.pool)
        tasks = [colour["task"] for card in frame["cards"] for colour in card["colours"]]
        assert tasks == [goal.task for goal in render.list_goals(position)]
        holders = [n for n, card in enumerate(frame["cards"]) if "has the cube" in card["badges"]]
        assert holders == [seat for seat in range(2) if seat == position.cube]

    for frame, event in zip(game["frames"][1:], events, strict=True):
        check(frame, event.after)
    mistakes = [moment for moment in game["moments"] if "better" in moment]
    for moment in mistakes:
        check(moment["better"], events[moment["frame"] - 1].before)
        assert moment["better"]["chances"] == game["frames"][moment["frame"] - 1]["chances"]
    assert len(mistakes) == 5


def test_a_move_made_at_random_for_a_model_says_so_wherever_it_is_shown(tmp_path, monkeypatch):
    def passes_only(messages):
        return "[take 6]"

    model = from_chat(passes_only, retries=0, illegal="random")
    match({"model": model, "g": "greedy"}, games=2, max_rounds=9, records=True, out=tmp_path)
    for source in ([tmp_path, "--game", 1], [tmp_path / "records" / "000001.txt"]):
        assert replay(*source, "--out", tmp_path / "out.html") == 0
        game = stored(tmp_path / "out.html")
        asked = [frame for frame in game["frames"] if "said" in frame]
        for frame in game["frames"]:
            refused = "said" in frame and frame["said"][-1]["refusal"] is not None
            assert frame["text"].startswith(AT_RANDOM) == refused
        own = [frame for frame in asked if not frame["text"].startswith(AT_RANDOM)]
        assert {frame["notation"] for frame in own} == {"take6"} and len(own) < len(asked)
        assert {game["system_prompts"][f["system"]] for f in asked} == {
            text.rules(Rules(max_rounds=9))
        }
        for moment in game["moments"]:
            if game["frames"][moment["frame"]]["text"].startswith(AT_RANDOM):
                assert moment["text"].endswith("made at random for model")
        assert any("at random" in moment["text"] for moment in game["moments"])

    prefaces = []
    tiny = np.zeros((8, 8, 3), np.uint8)
    monkeypatch.setattr(render, "event_image", lambda *given: prefaces.append(given[2:]) or tiny)
    assert replay(tmp_path, "--game", 1, "--out", tmp_path / "out.gif") == 0
    assert prefaces.count((AT_RANDOM,)) >= len(asked) - len(own)
