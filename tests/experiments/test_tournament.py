import csv
import json
import random
import warnings
from collections import Counter, UserList
from types import MappingProxyType
from unittest import mock

import numpy as np
import pytest

import user_agents
from helpers import damaged, interrupted
from otonakodomo_agents import make
from otonakodomo_agents.training.weights import shipped_weights
from otonakodomo_env import Game, Progress, Record, Rules, States
from otonakodomo_env._util.claims import locked
from otonakodomo_experiments import Results, SequentialTest, exploit, match, tournament
from otonakodomo_experiments.runner import workers
from otonakodomo_experiments.runner.entrants import by_name, entrants_from
from otonakodomo_experiments.runner.plan import Plan, balanced_tables


def games_in(folder):
    with (folder / "games.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(("agents", "players"), [(3, 2), (5, 3), (5, 4), (2, 4), (3, 4)])
def test_every_agent_has_every_seat_and_every_neighbour_equally_often(agents, players):
    entrants = entrants_from(by_name(["greedy"] * agents), Rules(players))
    tables = balanced_tables(agents, players)
    plan = Plan(entrants, tables, Rules(players), 18, 0, None, False, False)
    chunks = [plan.chunk(number) for number in range(plan.chunks)]
    seating = np.vstack([chunk.seating for chunk in chunks])
    assert len({count for seat in seating.T for count in Counter(seat).values()}) == 1
    assert len(set(Counter((a, b) for a, b in seating[:, :2] if a != b).values())) == 1
    deals = np.concatenate([chunk.deals for chunk in chunks])
    assert deals.tolist() == [game // players for game in range(plan.games)]
    assert [chunk.first_game for chunk in chunks] == [players * chunk.deals[0] for chunk in chunks]


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_summary_the_rows_and_the_records_agree(players, tmp_path):
    agents = ["random", "greedy", "td"]
    results = tournament(
        agents, players=players, games=12, max_rounds=13, out=tmp_path, records=True
    )
    rows = games_in(tmp_path)
    assert len(rows) == results.games and Results.load(tmp_path) == results
    assert Counter(row["winner"] for row in rows) == Counter(
        {"": results.draws} | {agent: results[agent].wins for agent in agents}
    )
    for seat, wins in enumerate(results.seat_wins):
        assert wins.rate == pytest.approx(np.mean([r["winner_seat"] == str(seat) for r in rows]))
    assert results["greedy"].elo == 0 and results.ratings[0].agent == "td"
    rolls = {}
    for row in rows:
        record = Record.load(tmp_path / "records" / f"{int(row['game']):06}.txt")
        assert record.players == tuple(row[f"player_{seat}"] for seat in range(players))
        assert (str(record.game.winner), record.game.rounds) == (
            row["winner_seat"] or "None",
            int(row["rounds"]),
        )
        assert rolls.setdefault(row["deal"], record.steps[0]) == record.steps[0]


def test_the_nearest_player_wins_in_the_rows_and_progress_is_that_of_the_records(tmp_path):
    options = {"games": 12, "max_rounds": 9, "limit": "nearest", "records": True}
    results, rows = match(["greedy", "random"], **options, out=tmp_path), games_in(tmp_path)
    records = [Record.load(path) for path in sorted(tmp_path.glob("records/*"))]
    games = [record.game for record in records]
    assert [(row["outcome"], row["winner_seat"]) for row in rows] == [
        (game.outcome.reason, str(game.winner)) for game in games
    ]
    held = [[any(g.cube == seat for g in r.positions()) for seat in (0, 1)] for r in records]
    assert "nearest" in {row["outcome"] for row in rows} and np.any(held)
    progress, loaded = Progress.of(States.of(games)), Results.load(tmp_path)
    assert loaded.rules.limit == "nearest" and loaded["greedy"].wins == 12
    for agent in results:
        seats = np.array([[row[f"player_{seat}"] == agent for seat in (0, 1)] for row in rows])
        for name, values in zip(
            ("distance_covered", "qualified", "took_cube"),
            (*progress[:2], np.array(held)),
            strict=True,
        ):
            assert getattr(loaded[agent], name) == pytest.approx(values[seats].mean(), abs=1e-5)
    assert f"{results['greedy'].distance_covered:.1%}" in str(results)


def test_duplicate_play_removes_all_luck_between_twins():
    results = match(["td", "td"], games=40)
    assert (results["td"].wins, results["td#2"].wins, results.variance_removed) == (20, 20, 1)


@pytest.mark.slow
def test_results_do_not_depend_on_the_workers(tmp_path, capfd):
    agents = ["greedy", "random", "user_agents:Unseeded"]
    found = [
        tournament(agents, games=8, max_rounds=3, workers=n, out=tmp_path / str(n), records=True)
        for n in (1, 2)
    ]
    texts = [[p.read_text() for p in sorted(tmp_path.glob(f"{n}/*/*.txt"))] for n in (1, 2)]
    assert found[0] == found[1] and texts[0] == texts[1] and len(texts[0]) == 24
    assert capfd.readouterr().out == ""


def test_an_interrupted_tournament_resumes_with_no_game_lost_or_repeated(tmp_path):
    options = {"agents": ["greedy", "random", "greedy"], "games": 32}
    whole = tournament(**options, out=tmp_path / "whole")

    with interrupted("progress.json", 6):  # which leaves rows that it does not count
        tournament(**options, out=tmp_path / "cut")
    with pytest.raises(ValueError, match="another tournament, with seed = 0"):
        tournament(**options, seed=1, out=tmp_path / "cut")
    for _ in range(2):
        assert tournament(**options, out=tmp_path / "cut") == whole
        assert games_in(tmp_path / "cut") == games_in(tmp_path / "whole")
    with pytest.raises(FileExistsError):
        tournament(**options, out=tmp_path)


@pytest.mark.filterwarnings("ignore:mine failed on a batch")
@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ("Faulty:how=raise", "KeyError: '<no idea>'"),
        ("Faulty:how=illegal", "114 (i9) is illegal"),
        ("Faulty:how=malformed", "not 'c3'"),
        ("Faulty:how=hang", "no answer within 2 s"),
        ("Faulty:how=crash", "exit status 3"),
        ("FaultyBatch:how=raise", "KeyError"),
    ],
)
@pytest.mark.slow
def test_a_faulty_agent_forfeits_only_that_game(agent, cause, tmp_path):
    limit = 2 if "hang" in agent or "crash" in agent else None
    agents = {"mine": f"user_agents:{agent}", "other": "random"}
    results = match(agents, games=12, max_rounds=1, time_limit=limit, out=tmp_path)
    forfeits = [row for row in games_in(tmp_path) if row["outcome"] == "forfeit"]
    assert 0 < len(forfeits) == results["mine"].forfeits == results["other"].wins < 6
    assert results.games == 12 and all(row["winner"] == "other" for row in forfeits)
    for fault in results.faults:
        assert cause in fault.cause and Game.from_text(fault.position).pool[-2:] == [6, 6]
    assert results.faults[0].position in str(results)
    assert len((tmp_path / "faults.jsonl").read_text().splitlines()) == len(forfeits)


def test_an_agent_may_keep_a_plan_between_steps():
    assert match([user_agents.Planner(), "greedy"], games=32, max_rounds=1).faults == []


def test_an_agent_gains_nothing_from_the_forfeit_of_its_copy():
    agents = {"fair": make("greedy"), "wrong": user_agents.First(skip=None)}
    results = match(agents, players=4, games=8, time_limit=None)
    assert (results["fair"].wins, results["wrong"].wins, results["fair"].elo) == (8, 0, 0)
    assert "(at user_agents.py:" in results.faults[0].cause


def test_a_folder_is_refused_once_the_agent_has_changed_or_while_it_is_in_use(tmp_path):
    options = {"games": 2, "max_rounds": 1, "time_limit": None, "out": tmp_path}
    match([user_agents.First(0), "greedy"], **options)
    with pytest.raises(ValueError, match="another tournament, with agents"):
        match([user_agents.First(1), "greedy"], **options)
    with locked(tmp_path), pytest.raises(OSError, match="in use"):
        match([user_agents.First(0), "greedy"], **options)


def test_a_worker_that_dies_is_replaced(tmp_path):
    agents = {"mine": user_agents.KillsItsWorkerOnce(str(tmp_path / "alive")), "other": "greedy"}
    expected = match(agents, games=8, time_limit=None)
    (tmp_path / "alive").touch()
    assert match(agents, games=8, time_limit=None, workers=2) == expected
    assert not (tmp_path / "alive").exists()


def test_names_stay_text(tmp_path):
    names = ["=cmd|' /C calc'!A0", "<script>alert(1)</script>\x1b[2J"]
    results = match(dict(zip(names, ["greedy", "random"], strict=True)), games=2, out=tmp_path)
    assert games_in(tmp_path)[0]["player_0"] == "'" + names[0]
    page = (tmp_path / "report.html").read_text()
    assert "<script>alert" not in page and page.count("<script") == page.count("</script") == 1
    assert "&lt;script&gt;" in page and "\x1b" not in str(results)


class FirstId(type(make("greedy"))):
    def act(self, game):
        return game.legal_actions()[0]


class Wrapped:
    act, inner = FirstId.act, make("greedy")

    def __getattr__(self, name):
        return getattr(self.inner, name)


def test_an_act_of_the_users_own_is_asked_before_a_faster_method_of_ours():
    patched, options = make("greedy"), {"games": 4, "max_rounds": 30, "time_limit": 0}
    patched.act = user_agents.First().act
    expected = match({"a": user_agents.First(), "b": "greedy"}, **options).ratings
    for agent in FirstId(), Wrapped(), patched:
        assert match({"a": agent, "b": "greedy"}, **options).ratings == expected


@pytest.mark.parametrize("limit", [0, 30])
def test_an_agent_that_is_not_batched_meets_one_game_at_a_time(limit):
    class Single(type(make("greedy"))):
        batched = False

        def act_many(self, states):
            return super().act_many(states) if len(states) == 1 else np.full(len(states), 0)

    options = {"games": 32, "max_rounds": 1, "time_limit": limit}
    with warnings.catch_warnings(action="error"):
        assert not match([Single(), "greedy"], **options).faults


def test_workers_limit_the_tasks_on_a_cluster(monkeypatch):
    ray, waiting, most = mock.Mock(), [], []
    ray.cluster_resources.return_value, ray.put = {"CPU": 64}, lambda shipment: shipment
    ray.remote()().remote = lambda *task: waiting.append(task) or task[1]
    ray.get = lambda _: most.append(len(waiting)) or workers._play_shipped(*waiting.pop(0))
    monkeypatch.setattr(workers, "require", lambda *_: ray)
    match(["greedy", "random"], games=16, ray="a mock", workers=3)
    assert max(most) == 3 < len(most)


def test_the_sequential_test_stops_early_either_way():
    for agents, verdict in ((["td", "greedy"], "stronger"), (["random", "greedy"], "not stronger")):
        results = match(agents, games=2000, sequential=SequentialTest())
        assert results.verdict == verdict and results.games < 150
    assert match(["td", "td"], games=20, sequential=SequentialTest()).verdict == "unsettled"


def test_options_may_come_from_a_configuration_file(tmp_path):
    agents = ["greedy", "random"]
    expected = match(agents, games=10, seed=1000, max_rounds=20, limit="nearest", without="jump")
    options = {"games": "1e1", "seed": 1e3, "max_rounds": 2e1, "workers": 1.0, "time_limit": "3e1"}
    options |= {"limit": "NEAREST", "without": UserList(["jump"]), "out": tmp_path}
    assert match(UserList(agents), **options) == expected == Results.load(tmp_path)
    assert tournament(MappingProxyType({name: name for name in agents}), **options) == expected
    test = MappingProxyType({"alpha": "1e-2"})
    assert match(agents, sequential=test) == match(agents, alpha=0.01)


@pytest.mark.parametrize(
    "option", [{"records": "no"}, {"progress": "no"}, {"ray": True}, {"time_limit": False}]
)
def test_an_option_of_the_wrong_kind_is_named(option):
    with pytest.raises(ValueError, match=f"^{next(iter(option))}.* must be"):
        match(["greedy", "random"], games=2, **option)


@pytest.mark.filterwarnings("ignore:.*was trained with")
@pytest.mark.parametrize("board", ["9x9", "random:0-1"])
def test_games_lack_the_parts_that_are_left_out(board, tmp_path):
    options = {"games": 8, "board": board, "out": tmp_path, "records": True, "luck_adjusted": True}
    results = tournament(["greedy", "random"], without="entry,cube", **options)
    records = [Record.load(path) for path in tmp_path.glob("records/*")]
    assert {record.rules.without for record in records} == {("cube", "entry")}
    assert results["greedy"].took_cube == 0 < results["greedy"].wins and max(results.lengths) < 10
    assert Results.load(tmp_path).rules.without == ("cube", "entry")
    with pytest.raises(ValueError, match=r"another tournament, with .*without"):
        tournament(["greedy", "random"], **options)


def test_a_tournament_that_cannot_start_leaves_no_folder(tmp_path):
    for agents, options in (
        (["greedy", "gredy"], {}),
        (["greedy", "td"], {"board": "11x11"}),
        (["greedy"], {}),
        (["greedy", "td"], {"games": 0}),
        (["greedy", "td"], {"gmaes": 10}),
    ):
        with pytest.raises(ValueError):
            tournament(agents, out=tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_damaged_results_are_refused_or_can_be_shown(tmp_path):
    rng, text, refused = random.Random(0), match(["greedy", "random"], games=4).to_json(), 0
    assert list(json.loads(text)["ratings"][0])[:4] == ["agent", "elo", "low", "high"]
    for _ in range(600):
        (tmp_path / "results.json").write_text(damaged(text, rng), encoding="utf-8")
        try:
            results = Results.load(tmp_path)
        except ValueError:
            refused += 1
        else:
            assert "win rate" in str(results) and "Win matrix" in results.to_html()
    assert 300 < refused < 600


def test_exploit_learns_what_its_first_network_does_not_know(monkeypatch):
    """With the last layer of the shipped network wiped, all that it wins has been learned."""
    shipped = shipped_weights("td", 2)
    wiped = shipped._replace(tensors=shipped.tensors | {"heads": 0 * shipped.tensors["heads"]})
    monkeypatch.setattr("otonakodomo_agents.td.agent.shipped_weights", lambda *_: wiped)
    before = match(["td", "greedy"], games=60, max_rounds=25)["td"]
    after = exploit("greedy", train_games=360, games=60, max_rounds=25)["best response"]
    assert before.win_rate.high < 0.2 and after.win_rate.low > 0.5
