"""PSRO: grow a population by best responses to its equilibrium, which SciPy finds.

python psro.py [ROUNDS [GAMES]]

It follows Lanctot et al. (2017), with `exploit` as the oracle for a best response.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.optimize import linprog

from otonakodomo_experiments import exploit, tournament


def equilibrium(payoffs):
    """The mixture whose worst payoff, against any one member, is the highest."""
    # The variables are each member's share, and then that worst payoff.
    count = len(payoffs)
    found = linprog(
        [0] * count + [-1],  # maximise it,
        A_ub=np.c_[-payoffs.T, np.ones(count)],  # while it is at most the payoff against each,
        b_ub=np.zeros(count),
        A_eq=[[1] * count + [0]],  # and the shares add up to 1
        b_eq=[1],
        bounds=[(0, 1)] * count + [(None, None)],
    )
    return found.x[:count]


def psro(folder, rounds=4, games=2000):
    """Yields each round's mixture, and by how much its best response beats it."""
    population = ["random", "greedy:epsilon=0.5"]
    for number in range(rounds):
        matrix = tournament(population, games=games, seed=number).win_matrix
        wins = np.array(
            [[matrix[a][b].rate if a != b else 0 for b in population] for a in population]
        )
        shares = zip(population, equilibrium(payoffs=wins - wins.T), strict=True)
        mixture = {agent: share for agent, share in shares if share > 1e-6}

        out = str(Path(folder, f"response-{number}"))
        results = exploit(mixture, train_games=5 * games, games=games, seed=number, out=out)
        yield mixture, results["best response"].win_rate
        population.append(out)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for mixture, wins in psro(folder, *map(int, sys.argv[1:])):
            members = ", ".join(f"{Path(a).name} {share:.0%}" for a, share in mixture.items())
            print(f"A best response wins {wins} against {members}")
