"""An agent in Numba: it plays the option that leaves it with the least distance to go.

python compiled_agent.py
otonakodomo match compiled_agent:Agent random
"""

import numpy as np

from otonakodomo_agents import make, play_games
from otonakodomo_env import PlanesId, Rules, States, engine

POSES = 24


@engine.compiled
def score(after, tables, player):
    if engine.winner(after, tables) == player:
        return np.inf
    return -engine.player_distance(after, tables, player)


@engine.compiled
def best_step(state, tables, scratch, options, trial):
    """The next id of the best option. Each is tried on a copy of the position, in `trial`."""
    best_value = -np.inf
    best_action = -1
    for index in range(engine.list_options(state, tables, scratch, options)):
        option = options[index]
        for pose in range(POSES):
            if not engine.has(option.poses, pose):
                continue
            trial[0] = state
            engine.play_option(trial[0], tables, option, pose)
            # The noise breaks ties, so that the dice get to show all their faces.
            noise = engine.mix(state.rounds, POSES * index + pose) % 1000 / 10_000
            value = score(trial[0], tables, state.player) + noise
            if value > best_value:
                best_value = value
                best_action = engine.next_step(state, tables, option, pose)
    return best_action


@engine.kernel
def choose(records, tables, scratch, options, trial, actions):
    for row in range(len(records)):
        actions[row] = best_step(records[row], tables[0], scratch[0], options, trial)


class Agent:
    def act(self, game):
        return PlanesId(self.act_many(States.of([game]))[0])

    def act_many(self, states):
        # Compiled code allocates nothing, so it is handed its working space.
        scratch = np.zeros(1, engine.SCRATCH)
        options = np.zeros(engine.MAX_OPTIONS, engine.OPTION)
        trial = np.zeros(1, engine.STATE)
        actions = np.empty(len(states), np.int64)
        choose(states.records, states.rules.tables, scratch, options, trial, actions)
        return actions


if __name__ == "__main__":
    final = play_games([Agent(), make("random", 0)], [[0, 1]] * 100, Rules(), seed=0).final
    win_rate = np.mean(final.winner == 0)
    print(f"It won {win_rate:.0%} of 100 games against random.")
    assert win_rate > 0.9
