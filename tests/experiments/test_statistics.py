import itertools

import numpy as np
import pytest

from otonakodomo_experiments.statistics import ELO, SequentialTest, rate, ratings


def simulate(elos, players, deals, rng, stickiness=0.5):
    """Deals in which, with some chance, the luck of the first game repeats in the others."""
    circles = np.repeat(list(itertools.combinations(range(len(elos)), players)), deals, axis=0)
    luck = rng.gumbel(size=(len(circles), players, players))
    luck = np.where(rng.random((len(circles), 1, 1)) < stickiness, luck[:, :1], luck)
    winners = (elos[circles][:, None] / ELO + luck).argmax(2)
    return circles, np.eye(players)[winners].sum(1), np.ones(len(circles))


@pytest.mark.parametrize("players", [2, 3, 4])
def test_rating_intervals_cover_known_strengths_about_95_times_in_100(players):
    rng, elos, covered = np.random.default_rng(0), np.array([0, 150, -100, 300]), []
    for _ in range(300):
        _, low, high = ratings(*simulate(elos, players, 100, rng), anchor=0).T
        covered.append(((low <= elos) & (elos <= high))[1:])
    assert 0.925 < np.mean(covered) < 0.975


def test_two_agents_get_the_textbook_elo():
    found = ratings(np.array([[0, 1]] * 2), np.eye(2), np.array([75_000, 25_000]), anchor=1)
    assert found[0, 0] == pytest.approx(400 * np.log10(3), abs=0.1)
    assert found[1].tolist() == [0, 0, 0]


def test_a_perfect_score_has_a_finite_rating_and_a_wide_interval():
    elo, low, high = ratings(np.array([[0, 1]]), np.array([[2, 0]]), np.array([1000]), 1)[0]
    assert 500 < low < elo - 200 < high < 3000


def test_ratings_do_not_depend_on_the_order_of_games():
    games = simulate(np.array([0, 150, -100]), 2, 50, np.random.default_rng(0))
    assert ratings(*games, None) == pytest.approx(ratings(*(x[::-1] for x in games), None))


@pytest.mark.parametrize("stickiness", [0, 0.9])
def test_win_rate_intervals_cover_whether_or_not_a_deals_games_agree(stickiness):
    rng, covered = np.random.default_rng(0), []
    for _ in range(1000):
        wins = simulate(np.array([ELO * np.log(4), 0]), 2, 100, rng, stickiness)[1][:, 0]
        _, low, high = rate(wins, 2)
        covered.append(low <= 0.8 <= high)
    assert 0.93 < np.mean(covered) < 0.975


def test_a_rate_of_nothing_or_everything_is_not_certain():
    assert rate(np.zeros(50), 2)[:2] == (0, 0) and 0.02 < rate(np.zeros(50), 2).high < 0.1
    assert rate(np.full(50, 2), 2).high == 1 and rate(np.ones(5), 2).high > 0.65


@pytest.mark.parametrize(("chance", "wrong"), [(0.5, "stronger"), (0.6, "not stronger")])
def test_the_sequential_test_keeps_its_error_rates(chance, wrong):
    rng, test, verdicts = np.random.default_rng(0), SequentialTest(0.1, 0.1, 0.1), []
    for _ in range(1500):
        counts = [0, 0]
        while not test.verdict(*counts):
            counts[rng.random() >= chance] += 1
        verdicts.append(test.verdict(*counts))
    assert 0.05 < verdicts.count(wrong) / len(verdicts) < 0.115
