import json
import re

import pytest
from PIL import Image

from helpers import BOARDS, record_of
from otonakodomo_agents import make
from otonakodomo_env import Game, Record, Rules, render
from otonakodomo_experiments import match
from otonakodomo_experiments.cli import main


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
    text, game = page.read_text(), stored(page)
    assert text.count("</script>") == 1 and "src=" not in text and "stylesheet" not in text
    assert game["title"] == "</script> against $b%s\\1" and not game["chances"]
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


def test_the_review_finds_a_thrown_win_and_no_fault_in_the_judge(tmp_path):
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
    assert len(review["chances"]) == len(review["frames"]) - review["first"]
    assert all(sum(row) == pytest.approx(1, abs=1e-3) for row in review["chances"])
    (mistake,) = [moment for moment in review["moments"] if moment["kind"] == "mistake"]
    assert mistake["frame"] == len(review["frames"]) - 1 and mistake["seat"] == game.player
    assert "to the centre" in mistake["better"]["text"]
    for luck in (moment for moment in review["moments"] if moment["kind"] == "luck"):
        assert review["frames"][luck["frame"]]["notation"].startswith("dice")


def test_another_board_is_judged_too(tmp_path):
    record_of(Rules(board=BOARDS["7x7"], max_rounds=2)).save(tmp_path / "game.txt")
    assert replay(tmp_path / "game.txt") == 0
    review = stored(tmp_path / "game.html")
    assert review["note"].endswith(f"train --algo expert --board '{BOARDS['7x7']}'")
    assert "custom 7x7 board" in review["about"] and len(review["chances"]) == 11
