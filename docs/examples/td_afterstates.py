"""TD learning on afterstates with a torch network, on public names alone.

python td_afterstates.py [SWEEPS]
otonakodomo match td_afterstates:Agent greedy

An afterstate is the position that an option leads to, before any dice are rolled. As in TD-Gammon
(Tesauro, 1995), the agent plays the option whose afterstate it values most, and each afterstate's
value learns from the next one's. This is TD(0), with no traces.
"""

import sys
import time

import numpy as np
import torch

from otonakodomo_env import Plane, PlanesId, States

GAMES = 256
MAX_ROUNDS = 30  # of a game in training
WIDTH = 32
LEARNING_RATE = 2e-3
DISCOUNT = 0.995

POSES = 24  # the lowest ids, four for each top face
CELLS = 81
DIE_ROWS = 4 * CELLS * 7  # by colour and square: one for any die, and one for each top
FACTS = len(Plane) - Plane.POOL_1  # the planes that are the same on every square
FACT_VALUES = 16


class Value(torch.nn.Module):
    """What a position is worth, from -1 to 1, to the player whose option has just led to it.

    Random play never ends a game, so the network starts from the lead in distance still to go,
    and learns what to add to that.
    """

    def __init__(self):
        super().__init__()
        self.rows = torch.nn.EmbeddingBag(DIE_ROWS + FACTS * FACT_VALUES, WIDTH, mode="sum")
        self.head = torch.nn.Linear(WIDTH, 1)
        torch.nn.init.normal_(self.rows.weight, std=0.02)

    def hidden(self, planes):
        """The sum of a row for each die's square, one for its top there, and one for each fact."""
        position, cell = np.nonzero(planes[:, Plane.DIE_COLOUR])
        colour = planes[position, Plane.DIE_COLOUR, cell].astype(int) - 1
        top = planes[position, Plane.DIE_TOP, cell]
        square_row = 7 * (CELLS * colour + cell)
        die_rows = np.stack([square_row, square_row + top], 1).ravel()
        first_of_position = 2 * np.searchsorted(position, np.arange(len(planes)))
        dice = self.rows(torch.from_numpy(die_rows), torch.from_numpy(first_of_position))

        fact_rows = DIE_ROWS + FACT_VALUES * np.arange(FACTS) + planes[:, Plane.POOL_1 :, 0]
        facts = self.rows(torch.from_numpy(fact_rows))
        return (dice + facts).relu()

    def forward(self, after, movers):
        planes = after.observe(movers)["observation"].reshape(len(after), len(Plane), CELLS)
        learned = self.head(self.hidden(planes))[:, 0]
        positions = np.arange(len(after))
        leads = torch.from_numpy(after.potentials()[positions, movers])
        rewards = torch.from_numpy(after.rewards()[positions, movers])
        return torch.where(
            torch.from_numpy(after.is_over), rewards, torch.tanh(3 * leads + learned)
        )


def worth_valuing(options):
    """The rows of the options but for swaps, with one pose of each top: it sees no facings."""
    tops_for_poses = np.where(options.steps < POSES, options.steps // 4, options.steps)
    outline = np.column_stack([options.parent, tops_for_poses])
    differs_from_last = np.append(True, (outline[1:] != outline[:-1]).any(1))
    return np.flatnonzero(differs_from_last & (options.kind != "swap"))


@torch.no_grad()
def best_options(value, states):
    """Each position's best option: its ids, its afterstate and its value."""
    options = states.options()
    rows = worth_valuing(options)
    parents = options.parent[rows]
    after = options.after[rows]
    values = value(after, states.player[parents]).numpy()
    by_parent_then_value = np.lexsort((-values, parents))
    best = by_parent_then_value[np.searchsorted(parents, np.arange(len(states)))]
    return options.steps[rows[best]], after[best], values[best]


def train(sweeps):
    """In a sweep each game plays an option, whose value is the last afterstate's target."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    value = Value()
    optimizer = torch.optim.Adam(value.parameters(), LEARNING_RATE)
    after = States.start(GAMES)
    movers = np.zeros(GAMES, int)
    for sweep in range(sweeps):
        states = after.roll(rng)
        _, next_after, next_values = best_options(value, states)

        # What the other player gains, the mover loses.
        targets = DISCOUNT * np.where(states.player == movers, next_values, -next_values)
        loss = torch.nn.functional.mse_loss(value(after, movers), torch.from_numpy(targets))
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - sweep / sweeps)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

        # New games take the place of those that have ended.
        running = ~next_after.is_over & (next_after.rounds < MAX_ROUNDS)
        new_games = GAMES - running.sum()
        after = States.concatenate([next_after[running], States.start(new_games)])
        movers = np.pad(states.player[running], (0, new_games))
    return value


class Agent:
    def __init__(self):
        self.value = Value()
        self.value.load_state_dict(torch.load("td_afterstates.pt"))

    def act(self, game):
        return PlanesId(self.act_many(States.of([game]))[0])

    def act_many(self, states):
        steps, _, _ = best_options(self.value, states)
        return steps[:, 0]


if __name__ == "__main__":
    torch.set_num_threads(1)
    began = time.process_time()
    value = train(int(sys.argv[1]) if len(sys.argv) > 1 else 1500)
    torch.save(value.state_dict(), "td_afterstates.pt")
    print(f"Trained in {time.process_time() - began:.0f} s of CPU time.")
