"""Remakes a suite for `audit`: python -m otonakodomo_experiments.studies.suites PLAYERS FILE."""

import argparse
from pathlib import Path

import numpy as np
from tqdm import tqdm

from otonakodomo_env import Rules
from otonakodomo_env._util.files import write_keeping

from ..audits.positions import choose_positions
from ..audits.suite import Suite
from ..judge.values import option_values

EACH = {2: 150, 3: 50, 4: 50}  # positions of each kind, by players
ROLLOUTS = 1024  # for each position
SEED = 1
CHECKED = 70  # positions whose values are found twice, to measure their noise


def make_suite(players: int, each: int, rollouts: int) -> Suite:
    positions, kinds = choose_positions(Rules(players=players), each, SEED)
    rows = [positions[row] for row in range(len(positions))]
    values = [option_values(row, rollouts) for row in tqdm(rows, unit=" positions")]
    return Suite(positions, kinds, [row.options().steps for row in rows], values)


def noise(suite: Suite, count: int, rollouts: int) -> str:
    """From a second valuation, on other rolls."""
    variances = []
    losses = []
    for row, values in enumerate(suite.values[:count]):
        again = option_values(suite.positions[row], rollouts, seed=1)
        near = values >= values.max() - 0.05
        variances.append(np.var((values - again)[near]) / 2)  # each valuation has half of it
        losses.append(values.max() - values[again.argmax()])
    return (
        "Among options within 5 points of the best, "
        f"the noise is {np.mean(variances) ** 0.5:.2%}. "
        f"A player who chose by the second valuation would lose {np.mean(losses):.2%} a decision."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("players", type=int, choices=EACH)
    parser.add_argument("file", type=Path)
    given = parser.parse_args()
    suite = make_suite(given.players, EACH[given.players], ROLLOUTS)
    write_keeping(given.file, suite._to_bytes())
    print(noise(suite, CHECKED, ROLLOUTS))
