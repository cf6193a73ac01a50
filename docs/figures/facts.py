"""Prints the size of the game, as a paper's methods section would give it.

python docs/figures/facts.py

The games are 300 of `td` against itself, under the default rules.
"""

import numpy as np

from otonakodomo_agents import make, play_games
from otonakodomo_env import Rules, States

GAMES, SEED = 300, 20261229


def facts(players):
    seen, seating = [], np.zeros((GAMES, players), int)
    played = play_games(
        [make("td")], seating, Rules(players), SEED, watch=lambda states, *_: seen.append(states)
    )
    steps = States.concatenate(seen)
    actions, ids = steps[steps.phase == "act"], steps.action_mask().sum(1)
    return {
        "rounds a game": played.final.rounds.mean(),
        "steps a game, of all seats": len(steps) / GAMES,
        "legal ids a step": ids.mean(),
        "steps with one legal id (%)": 100 * np.mean(ids == 1),
        "options at the start of an action": len(actions.options().parent) / len(actions),
    }


if __name__ == "__main__":
    for players in (2, 3, 4):
        print(players, "players:", {name: round(float(x), 1) for name, x in facts(players).items()})
