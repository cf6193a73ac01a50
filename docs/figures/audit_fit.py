"""Sets `audit` beside the ladder: how well it ranks agents, and from how few decisions.

python docs/figures/audit_fit.py
"""

import itertools

import numpy as np
from scipy import stats

from otonakodomo_agents import make, play_games
from otonakodomo_env import Rules
from otonakodomo_experiments import audit, evaluate

AGENTS = "random blocker greedy:epsilon=0.7 greedy:epsilon=0.3 greedy mcts:simulations=20 mcts"
AGENTS += " distilled ppo-flat ppo td search:budget=2000 search expert:budget=0 expert"
THREE = "greedy", "ppo", "td"


def apart(intervals):
    ordered = sorted(intervals)
    return all(one[1] < other[0] for one, other in itertools.pairwise(ordered))


def decisions_a_game():
    counts = []

    def count(states, *_):
        starts = np.isin(states.phase, ("setup", "lead", "act", "discard"))
        counts.append(np.sum(starts & (states.player == 0)))

    play_games([make("ppo"), make("greedy")], [[0, 1]] * 200, Rules(), 0, watch=count)
    return sum(counts) / 200


if __name__ == "__main__":
    audits = {agent: audit(agent) for agent in AGENTS.split()}
    elos = np.array([evaluate(agent, margin=50).rating.elo for agent in audits])
    errors = np.array([100 * result.error.mean for result in audits.values()])
    for (agent, result), elo in zip(audits.items(), elos, strict=True):
        print(agent, result.error, f"{elo:+.0f}")
    print("rank correlation", stats.spearmanr(-errors, elos).statistic)
    for name, rows in (("all", elos > -np.inf), ("from greedy up", elos > -100)):
        line = stats.linregress(errors[rows], elos[rows])
        miss = np.std(elos[rows] - line.intercept - line.slope * errors[rows], ddof=2)
        print(f"{name}: Elo = {line.intercept:.0f} {line.slope:+.0f} a point, error {miss:.0f}")
    for one, other in itertools.pairwise(THREE):
        gaps = np.subtract(audits[one].costs, audits[other].costs)
        print(f"{one} and {other}: {(1.96 * gaps.std() / gaps.mean()) ** 2:.0f} decisions, paired")
    for games in itertools.count(48, 48):
        ratings = [evaluate(agent, games=games).rating for agent in THREE]
        if apart((rating.low, rating.high) for rating in ratings):
            print(f"evaluate: {games} games, {games * decisions_a_game():.0f} decisions")
            break
