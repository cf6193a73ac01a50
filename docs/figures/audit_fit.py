"""Sets `audit` beside the ladder: how well each of its figures ranks agents.

python docs/figures/audit_fit.py [--games N] [--rate] [--agents td ppo]

The ratings are those of the table `audit` in measured.toml, unless --rate measures them anew.
"""

import argparse
import itertools
import tomllib
from importlib import resources

import numpy as np
from scipy import stats

from otonakodomo_agents import make, play_games
from otonakodomo_env import Rules
from otonakodomo_experiments import audit, evaluate

MEASURED = resources.files("otonakodomo_experiments") / "measured.toml"
ROWS = tomllib.loads(MEASURED.read_text("utf-8"))["audit"]["rows"][1:]
RATINGS = {row[0].strip("`"): int(row[-1]) for row in ROWS}
THREE = "greedy", "ppo", "td"  # that the suite and the ladder are both to tell apart
GREEDY_UP = -100  # Elo


def print_correlations(audits, ratings):
    elos = np.array([ratings[agent] for agent in audits])
    figures = {
        "lost": np.array([result.lost.mean for result in audits.values()]),
        "lost_share": np.array([result.lost_share.rate for result in audits.values()]),
        "error": np.array([result.error.mean for result in audits.values()]),
    }
    strong = elos > GREEDY_UP
    for name, values in figures.items():
        of_all = stats.spearmanr(-values, elos).statistic
        of_strong = stats.spearmanr(-values[strong], elos[strong]).statistic
        print(f"rank correlation of {name}: {of_all:.2f}, and {of_strong:.2f} from greedy up")
    points = 100 * figures["error"][strong]
    line = stats.linregress(points, elos[strong])
    miss = np.std(elos[strong] - line.intercept - line.slope * points, ddof=2)
    print(f"from greedy up, Elo = {line.intercept:.0f} {line.slope:+.0f} a point, ±{miss:.0f}")


def print_decisions_of_the_suite(audits):
    for one, other in itertools.pairwise(THREE):
        gaps = np.subtract(audits[one].costs, audits[other].costs)
        print(f"{one} and {other}: {(1.96 * gaps.std() / gaps.mean()) ** 2:.0f} decisions, paired")


def print_decisions_of_the_ladder():
    for games in itertools.count(48, 48):
        ratings = [evaluate(agent, games=games).rating for agent in THREE]
        intervals = sorted((rating.low, rating.high) for rating in ratings)
        if all(one[1] < other[0] for one, other in itertools.pairwise(intervals)):
            print(f"evaluate: {games} games, {games * decisions_a_game():.0f} decisions")
            return


def decisions_a_game():
    counts = []

    def count(states, *_):
        starts = np.isin(states.phase, ("setup", "lead", "act", "discard"))
        counts.append(np.sum(starts & (states.player == 0)))

    play_games([make("ppo"), make("greedy")], [[0, 1]] * 200, Rules(), 0, watch=count)
    return sum(counts) / 200


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", nargs="+", help="only these rows of the table")
    parser.add_argument("--games", type=int, default=100)
    parser.add_argument("--rate", action="store_true")
    given = parser.parse_args()
    audits, ratings = {}, dict(RATINGS)
    print("agent | wins | lost in a game | of the stakes | error in the suite | Elo")
    for agent in given.agents or RATINGS:
        result = audits[agent] = audit(agent, games=given.games)
        if given.rate or agent not in ratings:
            ratings[agent] = evaluate(agent, margin=50).rating.elo
        cells = f"{result.wins.rate:.0%}", result.lost.in_points(0), str(result.lost_share)
        print(
            agent,
            *cells,
            result.error.in_points(2),
            f"{ratings[agent]:+.0f}",
            sep=" | ",
            flush=True,
        )
    if not given.agents:
        print_correlations(audits, ratings)
        print_decisions_of_the_suite(audits)
        if given.rate:
            print_decisions_of_the_ladder()
