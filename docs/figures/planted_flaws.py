"""Plants a flaw in an agent, and sees whether `audit` lays the copy's loss on that kind of choice.

python docs/figures/planted_flaws.py [--games N] [--players 2 4] [--agents td] [--flaws cube]
"""

import argparse

import numpy as np

from otonakodomo_agents import make
from otonakodomo_env import States, act_many
from otonakodomo_env.engine.state import CUBE_MOVE, POSES, ROLL_USUAL, SWAP, TAKE
from otonakodomo_experiments import audit


class Batched:
    """An agent that chooses for many positions at once."""

    def act(self, game):
        return int(self.act_many(States.of([game]))[0])


def shortest_steps(states, but=None):
    """The first step of the option that leaves each mover nearest, of any kind `but` one."""
    options = states.options()
    movers = states.player[options.parent]
    distances = options.after.distances()[np.arange(len(movers)), movers]
    order = np.lexsort((distances, options.kind == but, options.parent))
    _, firsts = np.unique(options.parent[order], return_index=True)
    return options.steps[order[firsts], 0]


class Shortest(Batched):
    """Always shortens its own distance as much as it can."""

    def act_many(self, states):
        return shortest_steps(states)


def shun_the_cube_move(states, ids, rng):
    ids[ids == CUBE_MOVE] = ROLL_USUAL


def shun_swaps(states, ids, rng):
    swaps = ids == SWAP
    ids[swaps] = shortest_steps(states[swaps], but="swap")


def spoil_sets(states, ids, rng):
    """It sets the die that it meant to, but with any of the purple dice."""
    sets = (states.phase == "die") & (ids < POSES)
    legal = states[sets].action_mask()[:, :POSES]
    ids[sets] = np.argmax(legal * rng.random(legal.shape), axis=1)


def dawdle_to_the_centre(states, ids, rng):
    """Once it has qualified, it passes half of the time."""
    qualified = states.qualified[np.arange(len(states)), states.player]
    passes = qualified & (states.phase == "act") & (rng.random(len(states)) < 0.5)
    ids[passes] = TAKE + states[passes].action_mask()[:, TAKE:].argmax(axis=1)


#: By the kind of decision that each spoils. A flaw changes the agent's ids in place.
FLAWS = {
    "cube": shun_the_cube_move,
    "swap": shun_swaps,
    "set": spoil_sets,
    "centre": dawdle_to_the_centre,
}
AGENTS = {"shortest": Shortest, "greedy": lambda: make("greedy", 0), "td": lambda: make("td", 0)}

NO_FLAW = {("shortest", "swap"), ("shortest", "set")}  # it makes neither, so its copy is the same


class Flawed(Batched):
    """A copy of an agent with one flaw, or with none."""

    def __init__(self, agent, kind=None):
        self.agent = AGENTS[agent]()
        self.kind = kind
        self.rng = np.random.default_rng(0)

    def act_many(self, states):
        ids = np.array(act_many(self.agent, states))
        if self.kind:
            FLAWS[self.kind](states, ids, self.rng)
        return ids


def compare(agent, kind, players, games, seed=0):
    """The audit of the flawed copy, against that of the agent."""
    options = {"players": players, "games": games, "seed": seed, "time_limit": None}
    return audit(Flawed(agent, kind), against=Flawed(agent), positions=0, **options)


def row(agent, kind, players, result):
    def shown(difference):
        return difference.in_points() + (" ✓" if difference.settled else "")

    by_kind = {name: each for name, each in result.differences.items() if name != "all"}
    most = max(by_kind, key=lambda name: by_kind[name].mean)
    wins = f"{result.against.wins.rate:.0%} → {result.wins.rate:.0%}"
    figures = by_kind[kind], result.differences["all"]
    return [str(players), agent, kind, wins, *map(shown, figures), most]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--players", type=int, nargs="+", default=[2, 4])
    parser.add_argument("--agents", nargs="+", choices=AGENTS, default=list(AGENTS))
    parser.add_argument("--flaws", nargs="+", choices=FLAWS, default=list(FLAWS))
    given = parser.parse_args()
    print("players | agent | flaw | wins | on that kind | in all | largest kind")
    for players in given.players:
        for agent in given.agents:
            for kind in given.flaws:
                if (agent, kind) not in NO_FLAW:
                    result = compare(agent, kind, players, given.games, given.seed)
                    print(" | ".join(row(agent, kind, players, result)), flush=True)
