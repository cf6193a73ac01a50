import json

import numpy as np
import pytest

import user_agents
from helpers import DATA, interrupted
from otonakodomo_agents import make, play_games
from otonakodomo_env import Rules, States
from otonakodomo_experiments import Results, match, tournament
from otonakodomo_experiments.cli import main
from otonakodomo_experiments.runner.luck import Luck, luck_of
from otonakodomo_experiments.statistics import adjusted_rate, luck_sums, rate


class Judge(user_agents.First):
    """A bad network: it is sure that high dice help the player to act, whatever the position."""

    def win_chances(self, states):
        pips = states.records["pool"] @ np.arange(1, 7)
        return 0.9 + pips[:, None] / 20 * np.eye(states.rules.players)[states.player]


class Broken(user_agents.First):
    def win_chances(self, states):
        return np.full((len(states), 2), np.nan)


@pytest.mark.parametrize("players", [2, 3])
def test_a_rolls_luck_is_zero_on_average_whatever_the_judge(players):
    def judge(states):
        return (states.keys()[:, None] % np.array([7, 11, 13][:players], np.uint64)) ** 2.0

    before, rng = States.start(1, players=players), np.random.default_rng(0)
    _, probability, after = before.possible_rolls()
    rows = rng.choice(len(after), 4000, p=probability)
    luck = luck_of(judge, before[0 * rows], after[rows], rng)
    noise = luck - (judge(after)[rows] - probability @ judge(after))  # that of sampling the rolls
    assert (np.abs(noise.mean(0)) < 3 * noise.std(0) / np.sqrt(len(rows))).all()
    assert (noise.var(0) < luck.var(0) / 10).all()


def test_every_roll_of_a_game_is_judged_once(monkeypatch):
    seen, rules = [], Rules(3, max_rounds=4)
    monkeypatch.setattr(
        "otonakodomo_experiments.runner.luck.luck_of",
        lambda _, before, after, rng: seen.append((before, after)) or np.ones((len(before), 3)),
    )
    luck = Luck(None, 100, rules, 0)
    play_games([make("blocker", 0)], np.zeros((100, 3), int), rules, 0, watch=luck.watch)
    assert (luck.total() == 3 + 4).all() and len(seen) > 1
    for before, after in seen:
        parent, _, rolled = before.possible_rolls()
        assert parent[rolled.keys() == after.keys()[parent]].tolist() == list(range(len(before)))


@pytest.mark.parametrize("chance", [0.5, 0.9])
@pytest.mark.parametrize("judge", ["good", "useless", "reversed", "skewed"])
def test_adjusted_rates_are_unbiased_cover_and_are_never_worse(judge, chance):
    rng, found = np.random.default_rng(0), []
    for _ in range(500):
        after_dice = rng.beta(0.3 * chance, 0.3 * (1 - chance), 200)
        wins, luck = (rng.random(200) < after_dice) * 1.0, after_dice - chance
        luck = {
            "good": luck,
            "useless": rng.normal(0, 3, 200),
            "reversed": -luck,
            "skewed": 0.2 * luck + 0.1 * (rng.exponential(1, 200) - 1),
        }[judge]
        plain = rate(wins)
        found.append([plain, adjusted_rate(luck_sums(wins, np.ones(200), luck), plain)[0]])
    (plain, mean), (plain_low, low), (plain_high, high) = np.transpose(found)
    assert abs(mean.mean() - chance) < 3 * mean.std() / np.sqrt(500)
    assert 0.92 < np.mean((low <= chance) & (chance <= high)) < 0.98
    assert (high - low <= plain_high - plain_low + 1e-12).all()
    assert mean.var() <= {"good": 0.3, "skewed": 0.95}.get(judge, 1.001) * plain.var()


@pytest.mark.slow
def test_a_bad_judge_agrees_with_a_long_plain_match():
    agents, options = ["greedy", "greedy:epsilon=0.3"], {"duplicate": False}
    long = match(agents, games=3000, seed=1, **options)["greedy"].win_rate
    found = match(agents, games=1000, judge=Judge(), **options)["greedy"]
    (mean, low, high), plain = found.adjusted_win_rate, found.win_rate
    assert abs(mean - long.rate) < np.hypot(high - low, long.high - long.low) / 2
    assert high - low <= plain.high - plain.low


def test_td_takes_most_of_the_luck_out_of_its_own_games_and_changes_none():
    options = {"games": 100, "duplicate": False}
    plain, adjusted = (match(["td", "td"], luck_adjusted=x, **options) for x in (False, True))
    assert plain["td"].adjusted_win_rate is None and plain.lengths == adjusted.lengths
    mean, low, high = adjusted["td"].adjusted_win_rate
    assert low < 0.5 < high and adjusted["td"].luck_gain > 2.5
    assert mean + adjusted["td#2"].adjusted_win_rate.rate == pytest.approx(1)


def test_a_perfect_score_is_left_as_it_is(capsys):
    assert main(["match", "greedy", "random", "--games=4", "--luck-adjusted", "--json"]) == 0
    for row in json.loads(capsys.readouterr().out)["ratings"]:
        assert row["adjusted_win_rate"] == row["win_rate"] and row["luck_gain"] == 1


@pytest.mark.slow
def test_workers_and_an_interruption_change_nothing(tmp_path):
    agents = ["greedy", "greedy:epsilon=0.1", user_agents.FaultyBatch("illegal")]
    options = {"games": 16, "max_rounds": 12, "judge": DATA / "v0" / "td", "time_limit": None}
    expected = tournament(agents, workers=2, **options)
    assert expected["FaultyBatch"].forfeits

    with interrupted("progress.json", 8):
        tournament(agents, out=tmp_path, **options)
    for other, cause in ((None, "luck_adjusted = True and not False"), ("td", "another judge")):
        with pytest.raises(ValueError, match=cause):
            tournament(agents, out=tmp_path, **options | {"judge": other})
    assert tournament(agents, out=tmp_path, **options) == expected == Results.load(tmp_path)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"judge": "greedy"}, "greedy cannot judge luck"),
        ({"judge": Broken()}, "must be finite numbers"),
        ({"luck_adjusted": "yes"}, "luck_adjusted"),
        ({"luck_adjusted": True, "board": "11x11"}, "Train weights for it"),
    ],
)
def test_a_judge_that_will_not_do_is_refused_before_any_game(options, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        match(["greedy", "random"], out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
