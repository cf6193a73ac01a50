"""An agent in Numba: it plays the option that leaves it furthest ahead in distance.

python compiled_agent.py
otonakodomo match compiled_agent:Agent random
"""

import numpy as np

from otonakodomo_agents import make, play_games
from otonakodomo_env import Rules, States, engine


@engine.compiled
def score(after, tables, player):
    if engine.winner(after, tables) == player:
        return np.inf
    return -engine.player_distance(after, tables, player)


@engine.kernel
def choose(records, tables, scratch, options, trial, actions):
    for row in range(len(records)):
        state, best = records[row], -np.inf
        for index in range(engine.list_options(state, tables[0], scratch[0], options)):
            option = options[index]
            for pose in range(24):
                if engine.has(option.poses, pose):
                    trial[0] = state
                    engine.play_option(trial[0], tables[0], option, pose)
                    # The noise breaks ties, so that the dice get to show all their faces.
                    noise = engine.mix(state.rounds, 24 * index + pose) % 1000 / 10_000
                    value = score(trial[0], tables[0], state.player) + noise
                    if value > best:
                        best, actions[row] = value, engine.next_step(state, tables[0], option, pose)


class Agent:
    def act(self, game):
        return int(self.act_many(States.of([game]))[0])

    def act_many(self, states):
        scratch, options = np.zeros(1, engine.SCRATCH), np.zeros(engine.MAX_OPTIONS, engine.OPTION)
        trial, actions = np.zeros(1, engine.STATE), np.empty(len(states), np.int64)
        choose(states.records, states.rules.tables, scratch, options, trial, actions)
        return actions


if __name__ == "__main__":
    final = play_games([Agent(), make("random", 0)], [[0, 1]] * 100, Rules(), seed=0).final
    print(f"It won {np.mean(final.winner == 0):.0%} of 100 games against random.")
    assert np.mean(final.winner == 0) > 0.9
