import contextlib
import csv
import dataclasses
import hashlib
import json
import re
import warnings
from collections import Counter, UserDict, UserList

import numpy as np
import pytest

import user_agents
from helpers import DATA, interrupted
from otonakodomo_agents import Settings, identify, make, play_games, train
from otonakodomo_env import States, __version__
from otonakodomo_experiments import ScoreCard, evaluate, match
from otonakodomo_experiments.cli import main
from otonakodomo_experiments.cli.lookup import stored_game
from otonakodomo_experiments.evaluation import ledger as ledgers
from otonakodomo_experiments.evaluation.curves import curve_of
from otonakodomo_experiments.evaluation.figure import figure_file
from otonakodomo_experiments.evaluation.protocol import RUNGS, protocol_for
from otonakodomo_experiments.evaluation.rating import Rating, Score, rating_from
from otonakodomo_experiments.runner.table import Table

WEAK, QUICK = "greedy:epsilon=0.4", {"margin": 70}


def frozen(players):
    """All that a protocol's ratings rest on. The networks' choices are given one by one."""
    protocol, seen = protocol_for(players), []
    rules, seating = protocol.rules, np.zeros((4, players), int)
    play_games(
        [make("greedy", 0, epsilon=0.2)], seating, rules, 0, watch=lambda s, *_: seen.append(s)
    )
    states = States.concatenate(seen)
    choices = [bytes(make(rung, 1).act_many(states).tolist()) for rung in RUNGS[:-2]]
    some = states[:: len(states) // 150]
    agent = evaluate(WEAK, players=players, **QUICK).agents[0]
    exact = {
        "protocol": [protocol.name, rules.to_text(), protocol.seed],
        "ladder": dict(zip(RUNGS, protocol.ratings, strict=True)),
        "weights": [identify(name, rules).digest for name in ("td", "search")],
        "choices": [hashlib.sha256(actions).hexdigest()[:12] for actions in choices],
        "evaluation": [str(agent.rating), *([r.rung, r.games, r.wins] for r in agent.rungs)],
    }
    return exact, {name: make(name, 1).act_many(some).tolist() for name in RUNGS[-2:]}


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_protocol_is_frozen(players):
    """If this fails, published ratings have lost their meaning: do not update the file."""
    stored, choices = json.loads((DATA / "ladder-v1.json").read_text())[str(players)]
    assert frozen(players) == (stored, choices)


def test_the_command_gives_the_card_in_every_form(tmp_path, capsys):
    def run(*flags):
        assert main(["evaluate", "greedy", "--margin=70", f"--out={tmp_path}", *flags]) == 0
        return capsys.readouterr().out

    card = json.loads(run("--json"))
    assert (card["protocol"], card["version"]) == ("ladder-2p-v1", __version__)
    assert card["rating"]["low"] < 0 < card["rating"]["high"] <= card["rating"]["low"] + 140
    assert 0 < card["agents"][0]["cpu_seconds_a_step"] < 1e-3
    loaded = ScoreCard.load(tmp_path)
    assert json.loads(loaded.to_json()) == card and f"greedy: {loaded.rating} Elo" in run()
    for flag, name in (("--markdown", "card.md"), ("--latex", "card.tex")):
        assert run(flag) == (tmp_path / name).read_text("utf-8")
    assert f"| greedy | ladder-2p-v1 | {loaded.rating} | 1 |" in run("--markdown")
    assert str(loaded.rating) in (tmp_path / "card.html").read_text("utf-8")
    assert not list(tmp_path.glob("*kept*"))


def test_neither_workers_nor_company_nor_an_interruption_change_a_rating(tmp_path, monkeypatch):
    alone, play, played = evaluate(WEAK, workers=2, **QUICK), Table.play, []
    monkeypatch.setattr(Table, "play", lambda table, n: played.append(n) or play(table, n))
    with interrupted("evaluation.json", 3):
        evaluate(WEAK, out=tmp_path, **QUICK)
    assert evaluate(WEAK, out=tmp_path, **QUICK) == alone
    assert len(played) == alone.agents[0].games // 48

    with warnings.catch_warnings(action="error"):
        card = evaluate(["greedy:epsilon=0.45", WEAK], against="greedy", out=tmp_path, **QUICK)
    assert not list(tmp_path.glob("*kept*")) and ScoreCard.load(tmp_path / "earlier" / "1") == alone
    assert card.agents[1] == alone.agents[0] and card.name == "greedy:epsilon=0.4*"
    assert card.rating.elo == pytest.approx(np.mean([agent.rating.elo for agent in card.agents]))
    assert card.comparison.lead.elo == pytest.approx(card.rating.elo - card.against.rating.elo)
    assert card.comparison.chance_better < 0.3 and ScoreCard.load(tmp_path) == card
    assert len(played) == sum(a.games for a in [*card.agents, *card.against.agents]) // 48


def test_a_folder_of_other_work_is_left_alone(tmp_path):
    evaluate("greedy", games=48, out=tmp_path / "card")
    match(["greedy", "random"], games=2, out=tmp_path / "match")
    before = {path: path.read_bytes() for path in tmp_path.glob("*/*")}
    with pytest.raises(ValueError, match="protocol = ladder-2p-v1 and not ladder-3p-v1"):
        evaluate("greedy", players=3, out=tmp_path / "card")
    with pytest.raises(FileExistsError):
        evaluate("greedy", out=tmp_path / "match")
    assert before == {path: path.read_bytes() for path in tmp_path.glob("*/*")}
    ledger = tmp_path / "card" / "evaluation.json"
    ledger.write_text(ledger.read_text().replace("0.0", "1.0", 1))
    with pytest.raises(ValueError, match="has been changed"):
        evaluate("greedy", out=tmp_path / "card")


def test_luck_is_judged_against_search_unless_it_is_asked_for(monkeypatch):
    plans = []
    monkeypatch.setattr(Table, "check", lambda table: plans.append(table.plan))
    plain = evaluate("greedy", games=48).agents[0].rungs[0]
    adjusted = evaluate("greedy", games=48, luck_adjusted=True).agents[0].rungs[0]
    assert [RUNGS[k] for k in range(len(RUNGS)) if k not in plans[0].unjudged] == ["search"]
    assert plain.wins == adjusted.wins and plain.score == round(plain.wins / 48, 6)
    assert adjusted.luck_adjusted and not plain.luck_adjusted


def test_an_agent_that_forfeits_gets_only_a_bound_and_its_name_stays_text():
    name = "<b>a|b</b> 50%_\\x \x1b"
    card = evaluate({name: "user_agents:illegal"}, time_limit=None)
    agent, text = card.agents[0], str(card)
    assert agent.forfeits == agent.games < 1000 and card.rating.high < protocol_for(2).ratings[0]
    assert "only a bound" in text and "forfeited a game" in text and "\x1b" not in text
    assert "<b>a" not in card.to_html() and r"\<b\>a\|b" in card.to_markdown()
    assert r"\textbar{}b\textless{}/b\textgreater{} 50\%\_\textbackslash{}x" in card.to_latex()


@pytest.mark.parametrize("agent", ["random", "user_agents:illegal"])
def test_with_no_win_every_form_gives_only_a_bound(agent, tmp_path):
    card = evaluate(agent, games=48, time_limit=0, out=tmp_path)
    assert card.rating.bound == "below" and card.rating.low < protocol_for(2).ratings[0]
    for suffix in ("txt", "html", "md", "tex"):
        form = (tmp_path / f"card.{suffix}").read_text("utf-8").replace("$", "")
        assert f"below {card.rating.high:.0f}" in form and f"{card.rating.elo:.0f}" not in form
    (row,) = csv.DictReader((tmp_path / "ratings.csv").read_text().splitlines())
    assert (row["rating"], row["low"], row["bound"]) == ("", "", "below")
    assert float(row["high"]) == card.rating.high
    older = re.sub(r',\s*"bound": "\w+"', "", card.to_json()).replace("-9999.0", "-1279.0")
    (tmp_path / "card.json").write_text(older)
    assert "bound" not in older and ScoreCard.load(tmp_path) == card


def test_with_no_loss_there_is_only_a_bound():
    card = evaluate("greedy", games=48)
    rung = dataclasses.replace(card.agents[0].rungs[0], wins=48)
    rating = rating_from(protocol_for(2), {RUNGS.index("greedy"): Score(48, 1, 48)})
    agent = dataclasses.replace(card.agents[0], rating=rating, rungs=[rung])
    assert str(agent.with_bounds(protocol_for(2)).rating) == f"above {rating.low:+.0f}"


@pytest.mark.parametrize("twins", [["greedy"] * 3, ["td:seed=1", "td:seed=2"], ["random"] * 2])
def test_one_agent_is_one_seed(twins):
    with pytest.warns(UserWarning, match="count as one seed"):
        card = evaluate(twins, against=WEAK, games=48)
    assert card == evaluate(twins[0], against=WEAK, games=48)


def test_a_comparison_names_the_better_method_and_tells_the_two_apart(tmp_path):
    weak, strong = ([f"greedy:seed={n},epsilon={e}" for n in (1, 2, 3)] for e in (0.5, 0.1))
    card = evaluate(weak, against=strong, margin=100)
    assert (card.name, card.against.name) == tuple(s[0].replace("=1", "=*") for s in (weak, strong))
    lead = f"its lead is {-card.comparison.lead.elo:+.0f} (+"
    assert f"{card.against.name} is better, and that is settled: {lead}" in str(card)
    assert f"{card.against.name} is rated higher in 9 of 9 pairs" in str(card)
    colours = Counter(re.findall(r"--blue:(#\w+);", card.to_html()))
    assert sorted(colours.values())[:2] == [1, 1] and len(colours) == 5  # means, seeds and rungs

    near = [f"greedy:seed={n}" for n in range(4)]
    card = evaluate(near[:2], against=near[2:], games=48)
    assert (card.name, card.against.name) == (", ".join(near[:2]), ", ".join(near[2:]))
    assert "not settled" in str(card)
    older = card.to_json().replace(card.name, "greedy*").replace(card.against.name, "greedy*")
    older = older.replace('"leads"', '"unknown"')
    (tmp_path / "card.json").write_text(older)
    assert ScoreCard.load(tmp_path) == card


@pytest.mark.slow
def test_another_releases_games_count_only_if_they_repeat(tmp_path, monkeypatch):
    first, play, played = evaluate(WEAK, out=tmp_path), Table.play, []
    monkeypatch.setattr(Table, "play", lambda table, n: played.append(n) or play(table, n))
    monkeypatch.setattr(ledgers, "_release", lambda: "the next")
    assert evaluate(WEAK, out=tmp_path) == evaluate(WEAK, out=tmp_path) == first
    assert len(played) == len(first.agents[0].rungs) < first.agents[0].games // 48

    monkeypatch.setattr(ledgers, "_release", lambda: "one with other dice")
    monkeypatch.setattr(
        "otonakodomo_experiments.runner.table.play_games",
        lambda agents, seats, rules, seed, *rest: play_games(agents, seats, rules, 1, *rest),
    )
    with pytest.warns(UserWarning) as caught:
        assert evaluate(WEAK, out=tmp_path) == evaluate(WEAK) != first
    assert "do not repeat" in str(caught[0].message)


def test_a_users_agent_plays_in_a_process_of_its_own():
    card = evaluate(user_agents.Faulty("raise"), games=48)
    agent = card.agents[0]
    assert 0 < agent.forfeits < agent.games == 48 and "KeyError" in agent.faults[0]
    assert agent.cpu_seconds_a_step > 0 and "ran out of games" in str(card)


@pytest.mark.parametrize("spec", ["{}", "td:weights={}"])
def test_a_runs_checkpoints_give_a_curve(spec, tmp_path):
    settings = Settings(algo="td", games=30, intervals=3, eval_games=2, threads=1, max_rounds=20)
    kept = 3 if spec == "{}" else 2
    run, out = tmp_path / "run", tmp_path / "card"
    train(dataclasses.replace(settings, checkpoints=kept), run, progress=False)
    with pytest.warns(match="its last 2") if kept == 2 else contextlib.nullcontext():
        card = evaluate(spec.format(run), against="greedy", checkpoints=True, games=48, out=out)
    assert [point.trained["games"] for point in card.agents[0].checkpoints] == [10, 20, 30][-kept:]
    assert "30 games" in card.to_markdown() and "training games" in card.to_html()
    rows = list(csv.DictReader(card.to_csv().splitlines()))
    assert [row["steps"] for row in rows] == [*["10", "20", "30"][-kept:], ""]
    assert [row["final"] for row in rows] == ["False"] * (kept - 1) + ["True"] * 2
    assert (out / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert b"/Type3" not in (out / "curves.pdf").read_bytes()
    assert (out / "curves.pdf").read_bytes() == figure_file(card.to_figure(), "pdf")
    evaluate("greedy", games=48, out=out)
    assert not list(out.glob("curves.*")) and (out / "earlier" / "1" / "curves.pdf").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"agents": []}, "1 to 100 agents"),
        ({"agents": ["greedy", "gredy"]}, "Did you mean 'greedy'"),
        ({"against": 3}, "an agent is a name"),
        ({"players": 5}, "players"),
        ({"margin": 0}, "margin"),
        ({"games": 0}, "games"),
        ({"games": 10}, "at least 48"),
        ({"without": "jump"}, "not without=jump"),
        ({"agents": {"a": ["greedy"], "b": []}}, "'b' has no seeds"),
        ({"agents": {"a": ["greedy"]}, "against": "td"}, "against cannot go with named methods"),
        ({"workers": 0}, "workers"),
        ({"checkpoints": True}, "no checkpoints to rate"),
        ({"agents": DATA / "v0" / "td", "players": 3}, "do not fit"),
    ],
)
def test_a_mistake_is_refused_before_any_game(options, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        evaluate(**{"agents": "greedy", "out": tmp_path / "out"} | options)
    assert not (tmp_path / "out").exists()


def test_games_is_a_cap():
    assert evaluate(WEAK, games=100).agents[0].games == 96


def test_a_name_with_a_star_fits_the_seeds_of_one_method_only():
    card = evaluate(["greedy", "greedy:epsilon=0.1"], against="greedy:epsilon=0.5", games=48)
    assert card.name == "greedy, greedy:epsilon=0.1"


def test_a_forfeits_number_opens_that_game(tmp_path):
    card = evaluate(["greedy", user_agents.Faulty("raise")], games=96, time_limit=0, out=tmp_path)
    assert card.agents[1].faults
    for fault in card.agents[1].faults:
        number, position = re.fullmatch(r"Faulty forfeited game (\d+): .*\n  (.*)", fault).groups()
        record, _ = stored_game(tmp_path, int(number))
        assert list(record.positions())[-2].to_text() == position


class Twin:
    """Claims to be the same agent, whichever it is."""

    def __init__(self, spec):
        self.agent = make(spec, 0)

    def fingerprint(self):
        return "twin"

    def act(self, game):
        return self.agent.act(game)


def test_two_entrants_whose_digests_agree_each_play_their_own_games():
    seeds = {"strong": Twin("greedy"), "weak": Twin("greedy:epsilon=0.7")}
    strong, weak = evaluate(seeds, games=48, time_limit=0).agents
    assert strong.digest == weak.digest and weak.rungs[0].wins < 8 < strong.rungs[0].wins


def test_any_number_of_named_methods_give_one_table(tmp_path, capsys):
    methods = {
        name: [f"greedy:seed={seed},epsilon={epsilon}" for seed in (1, 2, 3)]
        for name, epsilon in [("base", 0.3), ("=calm", 0.05), ("_wild $", 0.6)]
    }
    flags = [word for name, seeds in methods.items() for word in ("--method", name, *seeds)]
    assert main(["evaluate", *flags, "--margin=100", f"--out={tmp_path}"]) == 0
    printed = capsys.readouterr().out
    card = ScoreCard.load(tmp_path)
    as_from_hydra = UserDict({name: UserList(seeds) for name, seeds in methods.items()})
    assert card == evaluate(as_from_hydra, margin="1e2", games=1e4, out=tmp_path)

    assert [method.name for method in card.methods] == list(methods)
    for method in card.methods[1:]:
        lead = card.leads[method.name].lead
        assert lead.elo == pytest.approx(method.rating.elo - card.rating.elo, abs=0.11)
        assert str(lead) in printed and str(lead) in card.to_markdown()
    assert card.leads["=calm"].lead.low > 0 > card.leads["_wild $"].lead.high
    assert json.loads(card.to_json())["leads"]["=calm"]["probability_of_improvement"] == 1
    rows = list(csv.DictReader((tmp_path / "ratings.csv").read_text().splitlines()))
    assert [row["method"] for row in rows[::3]] == ["base", "'=calm", "_wild $"]
    seeds = [seed for method in card.methods for seed in method.agents]
    assert [float(row["rating"]) for row in rows] == [seed.rating.elo for seed in seeds]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "give either"),
        (["td", "--method", "a", "greedy"], "give either"),
        (["--method", "greedy"], "has no agent"),
        (["--method", "a", "td", "--method", "a", "greedy"], "two methods are called a"),
        (["greedy", "--without", "swap"], "not without=swap"),
    ],
)
def test_the_command_refuses_methods_that_are_unclear(words, cause, capsys):
    assert main(["evaluate", *words]) and cause in capsys.readouterr().err


def test_a_curve_is_the_mean_of_the_seeds_where_all_have_trained():
    card = evaluate("greedy", games=48)

    def seed(*points):
        stages = [
            dataclasses.replace(card.agents[0], trained={"steps": steps}, rating=rating)
            for steps, rating in points
        ]
        return dataclasses.replace(stages[-1], checkpoints=stages)

    def about(elo):
        return Rating(elo, elo - 10, elo + 10)

    bound = about(-2000).opened(below=True, above=False)
    seeds = [
        seed((10, bound), (20, about(0)), (40, about(200))),
        seed((10, about(-900)), (30, about(300)), (50, about(500))),
    ]
    card = dataclasses.replace(card, name="_a $b$", agents=seeds)
    curve = curve_of(card, "steps")
    assert [point.trained for point in curve] == [10, 20, 30, 40]
    assert curve[0].rating.bound == "below"
    assert [point.rating.elo for point in curve[1:]] == [-150, 200, 300]

    figure = card.to_figure()
    line, triangle = figure.axes[0].lines
    assert np.array_equal(line.get_ydata(), [np.nan, -150, 200, 300], equal_nan=True)
    assert triangle.get_ydata() == [curve[0].rating.high]
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["_a $b$"]
