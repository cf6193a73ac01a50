import hashlib
import itertools
import json
import random
from importlib import resources

import numpy as np
import pytest

from otonakodomo_agents import make
from otonakodomo_env import Game, States
from otonakodomo_experiments import Audit, audit
from otonakodomo_experiments.audits.estimates import Error
from otonakodomo_experiments.audits.suite import GREEDYS_ERROR, shipped_suite
from otonakodomo_experiments.cli import main
from otonakodomo_experiments.judge.kinds import KINDS
from otonakodomo_experiments.judge.values import ROUNDS
from otonakodomo_experiments.studies.suites import ROLLOUTS, make_suite

FROZEN = {2: "71e192c555c0", 3: "4722f9fa656b", 4: "56f5c909409c"}


@pytest.mark.parametrize("players", FROZEN)
def test_a_suite_is_frozen_balanced_and_has_every_option(players):
    folder = resources.files("otonakodomo_experiments.audits")
    data, suite = (folder / f"decisions-{players}p-v1.npz").read_bytes(), shipped_suite(players)
    assert hashlib.sha256(data).hexdigest()[:12] == FROZEN[players]
    assert suite.kinds.tolist() == list(KINDS) * (len(suite.kinds) // len(KINDS))
    assert np.array_equal(np.concatenate(suite.steps), suite.positions.options().steps)


@pytest.mark.slow
def test_the_command_remakes_the_suite():
    again, suite = make_suite(2, 1, ROLLOUTS), shipped_suite(2)
    assert again.positions == suite.positions[:7]
    assert [v.max() for v in again.values] == pytest.approx(
        [v.max() for v in suite.values[:7]], abs=0.02
    )


def test_stronger_agents_lose_less_and_even_expert_loses_something():
    errors = [
        audit(agent, games=0).error for agent in ("expert:budget=0", "td", "greedy", "random")
    ]
    means = [error.mean for error in errors]
    assert means == sorted(means) and errors[0].low > 0 and errors[2].high < errors[3].low


class Scripted:
    """Plays the suite's best option, or its worst."""

    def __init__(self, pick):
        suite, self.steps = shipped_suite(2), {}
        for row in range(14):
            game = suite.positions.game(row)
            for step in suite.steps[row][pick(suite.values[row])]:
                if step >= 0:
                    self.steps[game.to_text()] = int(step)
                    game.apply(step)

    def act(self, game):
        return self.steps[game.to_text()]


def test_a_cost_is_the_best_value_less_that_of_the_option_played():
    best, worst = (
        audit(Scripted(f), positions=14, time_limit=None) for f in (np.argmax, np.argmin)
    )
    assert best.costs == [0] * 14 and not best.worst
    assert worst.costs == pytest.approx([np.ptp(v) for v in shipped_suite(2).values[:14]])
    assert worst.error.mean == pytest.approx(np.mean(worst.costs), abs=1e-6)
    assert worst.by_kind["move"].mean == pytest.approx(np.mean(worst.costs[1::7]), abs=1e-6)


class Illegal:
    def act(self, game):
        raise RuntimeError("<script>no</script>")


def test_no_legal_option_costs_the_whole_game_and_its_cause_stays_text():
    result = audit(Illegal(), positions=7, time_limit=None)
    assert result.illegal == 7 and result.costs == [v.max() for v in shipped_suite(2).values[:7]]
    assert "&lt;script&gt;no" in result.to_html() and "<script>" not in result.to_html()


@pytest.mark.parametrize("count", [21, 70, 210])
def test_the_interval_covers_the_mean_of_the_whole_suite(count):
    costs, rng = np.reshape(audit("td", games=0).costs, (-1, 7)), np.random.default_rng(0)
    parts = (rng.choice(costs, count // 7).ravel() for _ in range(400))
    errors = [Error.of_positions(part, np.tile(KINDS, count // 7)) for part in parts]
    assert np.mean([e.low <= costs.mean() <= e.high for e in errors]) > 0.9


def test_the_command_prints_json_and_draws_the_worst(tmp_path, capsys):
    flags = ["--players=3", "--positions=35", "--json", f"--out={tmp_path}"]
    assert main(["audit", "greedy", *flags]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["suite"] == "decisions-3p-v1" and printed["positions"] == 35
    assert printed["unit"] == "wins" and printed["lost"] is None and not printed["games"]
    assert not (tmp_path / "games.csv").exists()
    assert printed["error"]["low"] < printed["error"]["mean"] < printed["error"]["high"]
    worst = Audit.load(tmp_path).worst
    assert worst[0].cost == max(printed["costs"])
    assert Game.from_text(worst[0].position).rules.players == 3
    assert (tmp_path / "audit.html").read_text().count("<svg") == 2 * len(worst)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"positions": 5000}, "has 1,050 positions"),
        ({"positions": 0}, "positions"),
        ({"players": 5}, "players"),
        ({"games": -1}, "games"),
        ({"games": 2.5}, "games"),
        ({"positions": 7, "without": "jump"}, "not of without=jump"),
        ({"games": 0, "limit": "nearest"}, "not of limit=nearest"),
        ({"positions": 7, "opponent": "td"}, "opponent, workers and ray are for games"),
        ({"opponent": "gredy"}, "Did you mean 'greedy'"),
        ({"against": 3}, "an agent is a name"),
        ({"gmes": 3}, "gmes"),
    ],
)
def test_bad_input_is_named(bad, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        audit("greedy", out=tmp_path / "out", **bad)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("number", "steps"), [(True, [0]), (1050, [0]), (1, "c3"), (1, [1.5])])
def test_a_suite_gives_no_cost_for_an_argument_of_the_wrong_kind(number, steps):
    with pytest.raises(ValueError, match=r"number|step"):
        shipped_suite(2).cost(number, steps)


@pytest.mark.parametrize("players", FROZEN)
def test_the_suite_says_when_an_error_is_beyond_its_range(players):
    inside, beyond = (audit(a, players=players, games=0) for a in ("greedy", "greedy:epsilon=0.3"))
    assert inside.error.mean == pytest.approx(GREEDYS_ERROR[inside.suite], abs=0.001)
    assert "beyond the range" in str(beyond) and "beyond the range" not in str(inside)
    assert f"{100 * inside.error.mean:.1f} points is {inside.error.mean:.3f}" in str(inside)


def test_two_agents_are_paired_position_by_position():
    result = audit("greedy", against="td", positions=210)
    gaps = np.subtract(result.costs, audit("td", positions=210).costs)
    assert result.differences["all"].mean == pytest.approx(gaps.mean())
    assert result.differences["set"].mean == pytest.approx(gaps[2::7].mean())
    assert result.differences["all"].settled and "greedy errs more" in str(result)


class Drawing:
    """Draws from its own generator, and is stopped after so many calls in all."""

    calls = itertools.count()
    stop_at = None

    def __init__(self):
        self.rng = random.Random(0)

    def fingerprint(self):
        return "drawing"

    def act(self, game):
        if next(Drawing.calls) == Drawing.stop_at:
            raise KeyboardInterrupt
        return self.rng.choice(game.legal_actions())


@pytest.mark.parametrize("part", [{"positions": 160}, {"games": 6, "positions": 0}])
def test_a_resumed_audit_of_a_random_agent_is_the_unbroken_one(part, tmp_path, monkeypatch):
    def run(out=None, stop_at=None):
        monkeypatch.setattr(Drawing, "calls", itertools.count())
        monkeypatch.setattr(Drawing, "stop_at", stop_at)
        return audit(Drawing(), time_limit=None, out=out, **part), next(Drawing.calls)

    whole, calls = run()
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, stop_at=calls - 5)
    resumed, calls_again = run(tmp_path)
    assert resumed == whole and 5 <= calls_again < calls / 2
    assert run(tmp_path) == (whole, 0)


@pytest.mark.slow
def test_rollouts_foretell_plain_games_better_than_experts_own_opinion():
    expert, rng = make("expert", 0, budget=0), np.random.default_rng(0)
    starts = shipped_suite(2).positions[:84]
    starts = starts[starts.phase != "setup"]
    while (going := starts.action_mask().any(1)).any():  # to the end of the round
        moved = starts[going].apply(expert.act_many(starts[going]))
        starts = States.concatenate([starts[~going], moved])
    starts = starts[~starts.is_over]
    rows = np.arange(len(starts)).repeat(60)
    states, wins = starts[rows], np.zeros(len(starts))
    while len(states):
        states = states.roll(rng)
        states = states.apply(expert.act_many(states))
        np.add.at(wins, rows, (states.winner == 0) / 60)
        states, rows = states[~states.is_over], rows[~states.is_over]
    rolled = expert.rollouts(starts, 64, ROUNDS)[:, :, 0].mean(1)
    assert np.std(rolled - wins) < 0.9 * np.std(expert.round_chances(starts)[:, 0] - wins)
