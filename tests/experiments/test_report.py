"""The report says who is best, its figures agree, and every game can be reached."""

import base64
import csv
import dataclasses
import gzip
import json
import re
import shutil

import pytest

import user_agents
from helpers import DATA
from otonakodomo_env import Record
from otonakodomo_experiments import Results, evaluate, match, tournament
from otonakodomo_experiments.cli import main
from otonakodomo_experiments.cli.lookup import stored_game

V0 = DATA / "v0"


def rows_of(folder):
    with (folder / "games.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def cells(results, agent):
    """An agent's row of the printed table, by column."""
    head, *lines = (re.split(r"  +", line) for line in str(results).splitlines()[1:])
    return dict(zip(head, next(line for line in lines if line[0] == agent), strict=True))


def test_the_lead_has_the_interval_of_the_difference():
    results = tournament(["greedy:epsilon=0.2", "td", "greedy:epsilon=0.1"], games=60)
    first, second, _ = results.ratings
    assert results.lead.elo == pytest.approx(first.elo - second.elo, abs=0.2)
    assert first.low - second.high < results.lead.low < results.lead.elo < results.lead.high
    opening = f"td is the strongest: it leads {second.agent} by {results.lead.elo:.0f} Elo"
    assert opening in str(results) and "since greedy did not play" in str(results)
    assert 0 < results.to_html().index(opening) < results.to_html().index("<h2>")

    results = match(["greedy", "td"], games=60)
    assert (results.lead.low, results.lead.high) == (results["td"].low, results["td"].high)
    assert "Elo is 0 at greedy." in str(results) and "bound" not in str(results)


def test_equals_are_not_told_apart():
    assert "are level at the top" in str(match(["td", "td"], games=8))
    said = str(match(["greedy", "greedy:seed=1"], games=20))
    assert "do not tell the two apart" in said and "strongest" not in said


def test_a_clean_sweep_gives_only_a_bound_that_agrees_with_the_win_rate():
    results = match(["random", "greedy"], games=10)
    bound = -int(cells(results, "random")["Elo (95%)"].removeprefix("below "))
    assert 1 / (1 + 10 ** (-bound / 400)) == pytest.approx(results["greedy"].win_rate.low, abs=0.01)
    assert f"the lead is only a bound: above {bound} Elo" in str(results)

    results = tournament(["td", "greedy", "random"], games=40)
    shown = [cells(results, agent)["Elo (95%)"] for agent in results]
    assert " to " in shown[0] and shown[1] == "0" and shown[2].startswith("below -")


def test_an_agent_in_several_seats_has_its_games_counted_once(tmp_path):
    results = tournament(["td", "greedy"], players=4, games=8, out=tmp_path)
    won, row = sum(row["winner"] == "td" for row in rows_of(tmp_path)), cells(results, "td")
    assert (row["games"], row["seats"], row["wins"]) == ("24", "48", str(won))
    assert row["games won"] == f"{won / 24:.1%}"
    assert row["win rate a seat (95%)"].startswith(f"{won / 48:.1%}")
    assert f">{won / 24:.1%}<small>" in results.to_html()
    assert f"lost {24 - won} and drew 0 of 24 games" in (tmp_path / "report.html").read_text()


def test_there_is_no_matrix_where_every_agent_is_in_every_game():
    agents = ["greedy", "random", "blocker", "td"]
    for players, has_matrix in ((4, False), (3, True)):
        report = tournament(agents, players=players, games=players, max_rounds=2).to_html()
        assert ("against 2" in report) == has_matrix != ("in every game" in report)


def test_shared_wins_are_shown_as_fractions():
    results = match(["user_agents:illegal", "greedy", "td"], games=3, time_limit=None)
    row = cells(results, "td")
    assert row["wins"] == "1.5" and row["win rate (95%)"].startswith("50.0%")


def test_the_matrix_has_the_draws_and_no_variance_is_negative(tmp_path):
    results = tournament(["greedy", "random", "td"], games=20, max_rounds=11, out=tmp_path)
    for one, other in (("greedy", "random"), ("td", "greedy")):
        met = [r for r in rows_of(tmp_path) if {r["player_0"], r["player_1"]} == {one, other}]
        drawn = sum(not row["winner"] for row in met) / len(met)
        assert 0 < drawn == results.draw_matrix[one][other].rate
        assert f"{drawn:.1%} drawn" in results.to_html()
    assert Results.load(tmp_path).to_html() == results.to_html()
    stored = json.loads(results.to_json()) | {"variance_removed": -0.59}
    (tmp_path / "results.json").write_text(json.dumps(stored))
    assert "no measurable difference" in str(Results.load(tmp_path))


def test_names_are_whole_and_what_differs_is_marked():
    names = [f"runs/ppo-lr{rate}-width64-seed1/model.safetensors" for rate in (0.001, 0.003)]
    page = tournament(dict.fromkeys([*names, "td"], "random"), games=2, max_rounds=1).to_html()
    marked = re.findall(r'<bdi class="name">(.*?<mark>.*?)</bdi>', page)
    assert names[1].replace("lr0.003", "<mark>lr0.003</mark>") in marked


def test_results_store_and_name_what_is_left_out_only_if_something_is(tmp_path):
    plain = match(["greedy", "random"], games=2, max_rounds=1)
    assert "without" not in plain.to_json() + str(plain) and "took the cube" in str(plain)
    short = match(["greedy", "random"], games=4, without="entry,cube", board="7x7", out=tmp_path)
    assert json.loads(short.to_json())["rules"]["without"] == ["cube", "entry"]
    assert Results.load(tmp_path) == short
    for shown in (str(short), (tmp_path / "report.html").read_text("utf-8").split("<script>")[0]):
        assert "without=cube,entry" in shown
        assert "took the cube" not in shown and "qualified" not in shown
    assert main(["replay", str(tmp_path), "--game", "3", "--no-review"]) == 0
    assert "without cube, entry" in (tmp_path / "game-3.html").read_text("utf-8")


def test_replies_that_were_cut_off_are_counted_apart():
    counts = {"replies": 9, "illegal": 1, "retries": 3, "prompt_tokens": 0, "reply_tokens": 0}
    results = match(["greedy", "random"], games=2, max_rounds=1)
    older = dataclasses.replace(results, replies={"m": counts})
    assert "m gave 9 replies, 1 illegal, 3 retries." in str(older)
    newer = dataclasses.replace(results, replies={"m": counts | {"cut_off": 4, "replaced": 2}})
    for shown in (str(newer), newer.to_html()):
        assert "1 illegal, 4 cut off, 3 retries, 2 moves replaced at random." in shown


def test_the_report_lists_the_losses_and_holds_some_to_watch(tmp_path):
    match(["td", "greedy"], games=40, out=tmp_path)
    report, rows = (tmp_path / "report.html").read_text("utf-8"), rows_of(tmp_path)
    for winner in ("td", "greedy"):
        lost = [row["game"] for row in rows if row["winner"] == winner]
        assert f">{', '.join(lost)}</dd>" in report and f'data-game="{lost[0]}"' in report
    games = json.loads(re.search(r"const replays = (.*);\n", report)[1])["games"]
    for number, packed in games.items():
        game = json.loads(gzip.decompress(base64.b64decode(packed)))
        when = re.search(f"Game {number}</b>.*?(in round \\d+)</button>", report)[1]
        assert game["result"].startswith(f"{rows[int(number)]['winner']} wins {when}:")
        assert game["note"].endswith(f"mistakes, run: otonakodomo replay FOLDER --game {number}")
    assert 4 < len(games) <= 8 and len(report) < 500_000


def test_any_game_opens_without_records_or_agents(tmp_path):
    agents = {"=mine": user_agents.Unseeded(), "bad": user_agents.Faulty("raise"), "g": "greedy"}
    tournament(agents, games=12, max_rounds=3, time_limit=None, out=tmp_path, records=True)
    records = (tmp_path / "records").rename(tmp_path / "elsewhere")
    causes = set()
    for number in range(36):
        record, cause = stored_game(tmp_path, number)
        assert record == Record.load(records / f"{number:06}.txt")
        causes.add(cause[:8])
    assert causes == {"", "KeyError"}
    assert main(["replay", str(tmp_path), "--game", "35", "--no-review"]) == 0
    assert '"about":"Game 35' in (tmp_path / "game-35.html").read_text("utf-8")


def test_each_forfeit_that_a_score_card_numbers_opens_as_that_forfeit(tmp_path):
    agents = {"good": "greedy", "bad": "user_agents:illegal"}
    card = evaluate(agents, games=48, time_limit=None, out=tmp_path)
    for shown in (str(card), (tmp_path / "card.html").read_text("utf-8")):
        numbers = re.findall(r"bad forfeited game (\d+)", shown)
        assert numbers
        for number in numbers:
            record, cause = stored_game(tmp_path, int(number))
            assert record.players[record.game.outcome.offender] == "bad" and "illegal" in cause


@pytest.mark.parametrize(
    ("flags", "edit", "error"),
    [
        ([], None, "say which of its games"),
        (["--game", "8"], None, "they go from 0 to 7"),
        (["--game", "-1"], None, "--game must be"),
        (["--game", "1"], ("games.csv", b",12\r", b",x\r"), "line 2 of"),
        (["--game", "0"], ("moves.txt", b"", b"0 2 AAAA\n"), "moves.txt is damaged"),
    ],
)
def test_a_game_that_cannot_be_shown_truly_is_refused(flags, edit, error, tmp_path, capsys):
    folder = shutil.copytree(V0 / "tournament", tmp_path / "copy")
    if edit:
        (path := folder / edit[0]).touch()
        path.write_bytes(path.read_bytes().replace(*edit[1:], 1))
    assert main(["replay", str(folder), *flags]) == 2
    assert error in capsys.readouterr().err and not list(folder.glob("*.html"))
