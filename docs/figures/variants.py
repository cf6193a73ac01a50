"""Prints what leaving out each part does to the game, and to a learner.

python docs/figures/variants.py runs/variants

For each part and seed, `td` learns from 15,000 games, and then plays 600 against `greedy` on dice
that it has not seen. The length of a game is that of 600 between two `greedy` agents.
"""

import sys
from pathlib import Path

import numpy as np

from otonakodomo_agents import Settings, make, play_games, train
from otonakodomo_env import Rules

VARIANTS = ["", "jump", "tumble", "swap", "warp", "cube", "entry", "cube,entry"]
SEEDS = [1, 2, 3]
TRAINING_GAMES = 15_000
GAMES = 600
DICE = 20261231  # plus the seed


def rounds_a_game(rules, seed):
    seating = np.zeros((GAMES, 2), int)
    final = play_games([make("greedy", seed)], seating, rules, DICE + seed).final
    # `rounds` leaves out the one in which the game was won.
    return np.mean(final.rounds + (final.winner >= 0))


def wins_after_training(without, seed, folder):
    settings = Settings(
        algo="td", without=without, seed=seed, games=TRAINING_GAMES, intervals=1, threads=1
    )
    model = train(settings, folder / f"{without or 'nothing'}-{seed}", progress=False)
    seats = np.arange(GAMES) % 2  # td's
    seating = np.stack([seats, 1 - seats], axis=1)
    agents = [make(str(model)), make("greedy", seed)]
    final = play_games(agents, seating, settings.rules, DICE + seed).final
    return np.mean(final.winner == seats)


if __name__ == "__main__":
    for without in VARIANTS:
        rounds = [rounds_a_game(Rules(without=without), seed) for seed in SEEDS]
        wins = [wins_after_training(without, seed, Path(sys.argv[1])) for seed in SEEDS]
        print(
            without or "nothing",
            ", ".join(f"{each:.1f}" for each in rounds),
            ", ".join(f"{each:.0%}" for each in wins),
            sep=" | ",
            flush=True,
        )
