"""The one judgement, and the audit of an agent's own games that rests on it."""

import json
import runpy

import numpy as np
import pytest

from helpers import ROOT
from otonakodomo_agents import from_chat, make
from otonakodomo_env import Game, Record, Rules, States, render
from otonakodomo_experiments import Audit, audit, decision_costs
from otonakodomo_experiments.audits.estimates import Difference, Error
from otonakodomo_experiments.cli import main
from otonakodomo_experiments.cli.lookup import stored_game
from otonakodomo_experiments.judge.chances import chances_of
from otonakodomo_experiments.judge.kinds import KINDS
from otonakodomo_experiments.play.analyst import Analyst
from otonakodomo_experiments.play.review import review

pytestmark = pytest.mark.filterwarnings("ignore:.*learned")


def played(spec, rules, seed=0):
    game, agent, steps = Game(rules), make(spec, 0), []
    while not game.is_over:
        if game.dice_to_roll:
            game.roll_seeded(seed)
            steps.append(game.pool)
        else:
            steps.append(agent.act(game))
            game.apply(steps[-1])
    return Record(rules, steps)


def events_of(record):
    return render.list_events(record.positions(), record.steps)


@pytest.mark.parametrize("players", [2, 4])
def test_the_judges_own_choices_cost_nothing(players):
    costs = decision_costs(played("expert:budget=1", Rules(players)))
    assert len(costs.cost) > 40 and not costs.cost.any()


@pytest.mark.parametrize("rules", [Rules(3), Rules(without="jump,cube")], ids=Rules.to_text)
def test_a_cost_a_mistake_and_the_fall_in_the_graph_are_one_number(rules):
    record = played("greedy", rules)
    costs, found = decision_costs(record), review(events_of(record), Analyst(rules))
    mistakes = [moment for moment in found.moments if moment.kind == "mistake"]
    assert sorted(moment.size for moment in mistakes) == sorted(costs.cost)[-5:]
    for moment in mistakes:
        before, after = (row[moment.seat] for row in found.chances[moment.event :][:2])
        assert moment.size == pytest.approx(before - after)
        assert chances_of(States.of([moment.better.after]))[0, moment.seat] == before


def test_a_games_costs_do_not_depend_on_its_company(capsys):
    records = [played("greedy", Rules(players), seed) for seed, players in enumerate([2, 2, 3, 2])]
    together = decision_costs(iter(records), progress=True)
    assert "4/4" in capsys.readouterr().err
    for number in (1, 2, 3):
        alone = decision_costs(records[number])
        for name in alone._fields[1:]:
            assert np.array_equal(
                getattr(together, name)[together.game == number], getattr(alone, name)
            )


def test_rollouts_give_a_second_opinion_of_the_doubtful_decisions_only():
    record = played("greedy", Rules())
    record = Record(record.rules, record.steps[:45])
    quick, slow = decision_costs(record), decision_costs(record, rollouts=16)
    assert 0 < np.sum(quick.value != slow.value) == np.sum(quick.cost > 0.01)
    assert (slow.cost >= 0).all()


@pytest.mark.parametrize("bad", ["game.txt", [Game()], None, 3, {}])
def test_only_records_are_judged(bad):
    with pytest.raises(ValueError, match="expected a Record"):
        decision_costs(bad)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("audit")


@pytest.fixture(scope="module")
def result(folder):
    """The folder begins with the suite alone, and is then given games and a second agent."""
    audit("greedy", positions=14, out=folder)
    return audit("greedy", against="td", games=8, positions=14, out=folder)


def test_what_is_lost_is_the_sum_of_the_costs_in_the_folders_games(result, folder):
    for first, each in [(0, result), (8, result.against)]:
        costs = decision_costs(stored_game(folder, first + number)[0] for number in range(8))
        own = costs.player == costs.game % 2
        assert each.lost.mean == pytest.approx(costs.cost[own].sum() / 8)
        assert each.lost.low < each.lost.mean < each.lost.high
        for kind in KINDS:
            lost = costs.cost[own & (costs.kind == kind)].sum() / 8
            assert each.lost_by_kind[kind].mean == pytest.approx(lost)
        assert [decision.cost for decision in each.worst] == sorted(costs.cost[own])[::-1][:10]
    assert result.differences["all"].mean == pytest.approx(result.lost.mean - each.lost.mean)
    assert result.error == audit("greedy", positions=14).error


def test_each_of_the_worst_decisions_is_where_it_says(result, folder):
    for decision in [*result.worst, *result.against.worst]:
        event = events_of(stored_game(folder, decision.game)[0])[decision.number]
        assert (event.before.to_text(), list(event.steps)) == (decision.position, decision.played)


def test_the_command_leads_with_the_games_and_resumes(result, folder, capsys):
    command = ["audit", "greedy", "--against=td", "--positions=14", f"--out={folder}"]
    assert Audit.load(folder) == result
    assert main([*command, "--games=8"]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith(f"greedy loses {100 * result.lost.mean:.1f} (")
    assert "greedy is the worse, and that is settled" in printed
    assert [path.name for path in (folder / "earlier").iterdir()] == ["1"]
    assert json.loads((folder / "audit.json").read_text())["lost"]["mean"] == result.lost.mean

    for other, cause in [("--games=10", "games = 8"), ("--opponent=td", "agents that differ")]:
        assert main([*command, "--games=8", other]) and cause in capsys.readouterr().err


class Illegal:
    def act(self, game):
        return 114


def test_a_forfeit_costs_the_whole_chance_and_flatters_nobody():
    both = audit("greedy", against=Illegal(), games=8, positions=0, time_limit=0)
    assert both.differences["all"].low > 0 and not both.differences["all"].settled
    result = both.against
    assert result.forfeits == 8 and 0.3 < result.lost.mean < 0.7
    assert all(worst.cost == worst.value and worst.fault for worst in result.worst)
    assert "forfeited 8" in str(result) and "Forfeited" in result.to_html()


def test_the_weaker_of_two_that_seldom_win_is_never_called_the_better():
    result = audit("random", against="greedy:epsilon=0.3", games=16, positions=0)
    assert result.differences["all"].high < 0  # it loses fewer points
    assert not any(each.settled and each.mean < 0 for each in result.differences.values())
    assert "random is the worse" in str(result) and "little left to lose" in str(result)


def test_under_other_rules_the_games_are_audited_and_the_suite_is_not():
    result = audit("greedy", games=2, without="swap")
    assert result.error is None and result.lost.mean > 0 == result.lost_by_kind["swap"].mean
    assert "without swap" in str(result) and "learned under the default rules" in str(result)


def test_where_the_judge_cannot_tell_the_audit_says_so():
    result = audit("greedy", games=2, max_rounds=7)
    assert result.unjudged > 0.3 and "cannot tell" in str(result)


@pytest.mark.parametrize("part", [{"positions": 7}, {"games": 2}])
def test_a_random_replacement_is_not_shown_as_the_models_own(part, tmp_path):
    model = from_chat(lambda messages: "I resign.", illegal="random", retries=0)
    result = audit(model, out=tmp_path, **part)
    assert (result.games, result.positions) == (part.get("games", 0), part.get("positions", 0))
    assert result.worst and all(worst.replaced and not worst.fault for worst in result.worst)
    page = result.to_html()
    assert page.count("<b>Chosen at random") == len(result.worst) and "<b>Played" not in page
    assert result.replies["replaced"] == result.replies["replies"] and "random moves" in str(result)


def test_a_language_model_plays_no_games_unless_it_is_asked(monkeypatch):
    def stop(messages):
        raise KeyboardInterrupt

    monkeypatch.setattr("otonakodomo_experiments.runner.table.Table.play", None)
    with pytest.raises(KeyboardInterrupt):
        audit(from_chat(stop))


def test_the_intervals_of_games_cover_the_truth():
    rng = np.random.default_rng(0)
    sparse = rng.exponential(0.2, (400, 50)) * (rng.random((400, 50)) < 0.2)  # as for the cube
    assert np.mean([e.low <= 0.04 <= e.high for e in map(Error.of_games, sparse)]) > 0.92
    gaps = sparse - rng.permutation(sparse)
    assert np.mean([Difference.of_pairs(each).settled for each in gaps]) < 0.08


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "flaw", "players"), [("greedy", "no cube", 2), ("td", "no swap", 4)]
)
def test_a_planted_flaw_is_laid_on_its_kind(agent, flaw, players):
    compare = runpy.run_path(str(ROOT / "docs" / "figures" / "planted_flaws.py"))["compare"]
    difference = compare(agent, flaw, players, games=48).differences[flaw.split()[-1]]
    assert difference.settled and difference.mean > 0
