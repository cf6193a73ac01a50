"""Plants a flaw in an agent, and sees whether `audit` lays the copy's loss on that kind of choice.

python docs/figures/planted_flaws.py [--games N] [--players 2 4] [--agents td] [--flaws "no cube"]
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


def shun_the_cube_move(states, ids, copy):
    ids[ids == CUBE_MOVE] = ROLL_USUAL


def shun_swaps(states, ids, copy):
    swaps = ids == SWAP
    ids[swaps] = shortest_steps(states[swaps], but="swap")


def spoil_sets(states, ids, copy):
    """It sets the die that it meant to, but with any of the purple dice."""
    sets = (states.phase == "die") & (ids < POSES)
    legal = states[sets].action_mask()[:, :POSES]
    ids[sets] = np.argmax(legal * copy.rng.random(legal.shape), axis=1)


def shun_sets(states, ids, copy):
    """It passes where it has chosen a die in order to set it."""
    after = states.apply(ids)
    sets = after.phase == "die"
    if sets.any():
        sets[sets] = act_many(copy.agent, after[sets]) < POSES
    ids[sets] = first_pass(states[sets])


def first_pass(states):
    return TAKE + states.action_mask()[:, TAKE:].argmax(axis=1)


def dawdle_to_the_centre(states, ids, copy):
    """Once it has qualified, it passes half of the time."""
    qualified = states.qualified[np.arange(len(states)), states.player]
    passes = qualified & (states.phase == "act") & (copy.rng.random(len(states)) < 0.5)
    ids[passes] = first_pass(states[passes])


#: Each name ends in the kind of decision that it spoils. A flaw changes the agent's ids in place.
FLAWS = {
    "no cube": shun_the_cube_move,
    "no swap": shun_swaps,
    "no set": shun_sets,
    "any set": spoil_sets,
    "slow centre": dawdle_to_the_centre,
}
AGENTS = "shortest", "greedy", "td", "expert:budget=0"
#: These agents make no such choice, so the copy would be the same agent.
NO_FLAW = {"shortest": ("no swap", "no set", "any set"), "greedy": ("no swap",)}


class Flawed(Batched):
    """A copy of an agent with one flaw, or with none."""

    def __init__(self, agent, flaw=None):
        self.agent = Shortest() if agent == "shortest" else make(agent, 0)
        self.flaw = flaw
        self.rng = np.random.default_rng(0)

    def act_many(self, states):
        ids = np.array(act_many(self.agent, states))
        if self.flaw:
            FLAWS[self.flaw](states, ids, self)
        return ids


def compare(agent, flaw, players, games, seed=0):
    """The audit of the flawed copy, against that of the agent."""
    options = {"players": players, "games": games, "seed": seed, "time_limit": None}
    return audit(Flawed(agent, flaw), against=Flawed(agent), positions=0, **options)


def row(agent, flaw, players, result):
    def shown(difference):
        return difference.in_points() + (" ✓" if difference.settled else "")

    by_kind = {name: each for name, each in result.differences.items() if name != "all"}
    most = max(by_kind, key=lambda name: by_kind[name].mean)
    wins = f"{result.against.wins.rate:.0%} → {result.wins.rate:.0%}"
    figures = by_kind[flaw.split()[-1]], result.differences["all"]
    return [str(players), agent, flaw, wins, *map(shown, figures), most]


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
            for flaw in given.flaws:
                if flaw not in NO_FLAW.get(agent, ()):
                    result = compare(agent, flaw, players, given.games, given.seed)
                    print(" | ".join(row(agent, flaw, players, result)), flush=True)
