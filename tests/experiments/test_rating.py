"""The statistics of `evaluate`, on simulated games."""

from collections import Counter

import numpy as np
import pytest

from otonakodomo_experiments.evaluation.protocol import CHUNK_GAMES, RUNGS, protocol_for
from otonakodomo_experiments.evaluation.rating import (
    Rating,
    Score,
    is_off_the_ladder,
    next_rungs,
    rating_from,
)
from otonakodomo_experiments.evaluation.seeds import across_seeds, compare


def chance(lead, players):
    return 1 / (1 + (players - 1) * 10 ** (-lead / 400))


def climbed(protocol, leads, rng):
    """The rating of an agent that truly leads each rung by `leads`, and its games against each."""
    wins, games, scores = Counter(), Counter(), {}
    while rungs := next_rungs(protocol, scores, 25) if scores else [RUNGS.index("greedy")]:
        for rung in rungs:
            wins[rung] += rng.binomial(CHUNK_GAMES, chance(leads[rung], protocol.rules.players))
            games[rung] += CHUNK_GAMES
            scores[rung] = Score(games[rung], wins[rung] / games[rung], games[rung])
    return rating_from(protocol, scores), games


@pytest.mark.parametrize("players", [2, 3, 4])
def test_intervals_cover_all_along_the_ladder_even_where_elos_curve_is_wrong(players):
    protocol, rng, found = protocol_for(players), np.random.default_rng(0), []
    ladder = np.array(protocol.ratings)
    for truth in np.linspace(ladder[0], ladder[-1], 300):
        rating, games = climbed(protocol, rng.uniform(0.7, 1.4) * (truth - ladder), rng)
        near = np.searchsorted(ladder, truth) + np.arange(-2, 2)
        assert rating.high - rating.low <= 50
        share = sum(games[rung] for rung in near) / games.total()
        found.append([rating.low <= truth <= rating.high, rating.elo - truth, share])
    covered, error, share = np.mean(found, 0)
    assert 0.92 < covered < 0.985 and abs(error) < 3 and share > 0.85


@pytest.mark.parametrize("players", [2, 4])
def test_an_agent_above_the_ladder_is_rated_by_its_top(players):
    protocol, rng = protocol_for(players), np.random.default_rng(0)
    truth = protocol.ratings[-1] + 300
    found = [climbed(protocol, truth - np.array(protocol.ratings), rng)[0] for _ in range(100)]
    assert np.mean([rating.low <= truth <= rating.high for rating in found]) > 0.89


def test_par_against_a_rung_is_that_rungs_rating_whatever_the_other_games():
    protocol, td = protocol_for(3), RUNGS.index("td")
    scores = {td - 1: Score(999, 0.9, 999), td: Score(999, 1 / 3, 999), td + 1: Score(9, 0.1, 9)}
    assert rating_from(protocol, scores).elo == protocol.ratings[td]


def test_one_rung_gives_the_textbook_elo():
    found = rating_from(protocol_for(2), {RUNGS.index("greedy"): Score(10**6, 0.75, 10**6)})
    assert found.elo == round(400 * np.log10(3)) and found.high - found.low <= 3


def test_beating_only_the_top_rungs_earns_nothing():
    protocol = protocol_for(2)
    leads = -400.0 - np.array(protocol.ratings)
    leads[-2:] = 500
    assert abs(climbed(protocol, leads, np.random.default_rng(0))[0].elo + 400) < 50


@pytest.mark.parametrize("lead", [-9000, 9000])
def test_an_agent_that_always_loses_or_wins_soon_stops(lead):
    rating, games = climbed(protocol_for(2), [lead] * len(RUNGS), np.random.default_rng(0))
    assert is_off_the_ladder(protocol_for(2), rating) and games.total() < 1200
    assert rating.low < rating.elo < rating.high and rating.elo * lead > 0


def seeds(elos):
    return [Rating(elo, elo - 25, elo + 25) for elo in elos]


@pytest.mark.parametrize(("count", "spread"), [(3, 100), (5, 100), (10, 100), (5, 0)])
def test_a_methods_interval_covers_even_with_few_seeds(count, spread):
    rng = np.random.default_rng(0)
    samples = rng.normal(0, np.hypot(spread, 25 / 1.96), (150, count))
    assert np.mean([(r := across_seeds(seeds(elos))).low <= 0 <= r.high for elos in samples]) > 0.91


def test_the_interquartile_mean_ignores_a_failed_seed():
    assert across_seeds(seeds([-2000, 100, 120, 500])).elo == 110
    found = across_seeds(seeds(np.linspace(-100, 100, 12)))
    assert -70 < found.low < -35 and 35 < found.high < 70


def test_two_methods_are_compared():
    single = compare(seeds([18]), seeds([0]))  # by one standard error of their difference
    assert single.lead.elo == 18 and single.lead.high == pytest.approx(18 + 35.4, abs=1)
    assert single.chance_better == pytest.approx(0.84, abs=0.01)
    mixed = compare(seeds([0, 400, 800]), seeds([200, 600, -200]))
    assert mixed.probability_of_improvement == 0.667 and 0.6 < mixed.chance_better < 0.8
    assert mixed.lead.low < 0 < mixed.lead.elo == 200


def test_the_probability_of_improvement_is_the_plain_share_of_pairs():
    assert compare(seeds([3, 5, 6]), seeds([1, 2, 4])).probability_of_improvement == 0.889
    assert compare(seeds([1, 2]), seeds([1, 0])).probability_of_improvement == 0.875


def test_a_bound_carries_over_to_all_that_rests_on_it():
    lost = Rating(-795, -1279, -310).opened(True, False)
    assert str(across_seeds([lost, lost])) == "below -310"
    assert across_seeds([lost, *seeds([0, 50])]).bound == "below"
    assert across_seeds([lost, *seeds([0, 50, 90])]).bound is None  # it is the worst quarter
    assert across_seeds([lost, *seeds([-600, 50, 90])]).bound == "below"  # or it may not be
    ahead, open_ = compare(seeds([0]), [lost]), compare(seeds([-2000]), [lost])
    assert ahead.lead.bound == "above" and ahead.lead.low == pytest.approx(285, abs=1)
    assert (ahead.chance_better, ahead.probability_of_improvement) == (1, 1)
    assert (open_.chance_better, open_.probability_of_improvement) == (0.5, 0.5)
    assert str(compare([lost], [lost]).lead) == "unknown"
