"""TD learning on afterstates with a torch network, on public names alone.

python td_afterstates.py [SWEEPS]
otonakodomo match td_afterstates:Agent greedy
"""

import sys
import time

import numpy as np
import torch

from otonakodomo_env import Plane, States

GAMES, WIDTH, LEARNING_RATE, DISCOUNT = 256, 32, 2e-3, 0.995
CELLS, FACTS = 81, len(Plane) - Plane.POOL_1


class Value(torch.nn.Module):
    """What a position is worth, from -1 to 1, to the player whose option has just led to it.

    Random play never ends a game, so the network starts from the lead in distance still to go,
    and learns what to add to that.
    """

    def __init__(self):
        super().__init__()
        self.rows = torch.nn.EmbeddingBag(4 * CELLS * 7 + FACTS * 16, WIDTH, mode="sum")
        self.head = torch.nn.Linear(WIDTH, 1)
        torch.nn.init.normal_(self.rows.weight, std=0.02)

    def forward(self, after, mover):
        """It sums a row for each die's square, one for its top there, and one for each fact."""
        planes = after.observe(mover)["observation"].reshape(len(after), len(Plane), CELLS)
        row, cell = np.divmod(np.flatnonzero(planes[:, Plane.DIE_COLOUR] > 0), CELLS)
        die = 7 * (cell + CELLS * (planes[row, Plane.DIE_COLOUR, cell].astype(int) - 1))
        rows = np.stack([die, die + planes[row, Plane.DIE_TOP, cell]], 1).ravel()
        offsets = 2 * np.searchsorted(row, np.arange(len(after)))
        facts = 4 * CELLS * 7 + 16 * np.arange(FACTS) + planes[:, Plane.POOL_1 :, 0]
        total = self.rows(torch.from_numpy(rows), torch.from_numpy(offsets))
        total = total + self.rows(torch.from_numpy(facts))

        own = np.arange(len(after)), mover
        lead, reward, over = map(
            torch.from_numpy, (after.potentials()[own], after.rewards()[own], after.is_over)
        )
        return torch.where(over, reward, torch.tanh(3 * lead + self.head(total.relu())[:, 0]))


@torch.no_grad()
def best_options(value, states):
    """Each position's best option: its ids, its afterstate and its value."""
    options = states.options()
    # The network sees no facings, so one pose of each top will do. It leaves out swaps.
    outline = np.column_stack(
        [options.parent, np.where(options.steps < 24, options.steps // 4, options.steps)]
    )
    new = np.append(True, (outline[1:] != outline[:-1]).any(1))
    rows = np.flatnonzero(new & (options.kind != "swap"))
    parent, after = options.parent[rows], options.after[rows]
    values = value(after, states.player[parent]).numpy()
    best = np.lexsort((-values, parent))[np.searchsorted(parent, np.arange(len(states)))]
    return options.steps[rows[best]], after[best], values[best]


def train(sweeps):
    """In a sweep each game plays an option, whose value is the last afterstate's target."""
    torch.manual_seed(0)
    rng, value = np.random.default_rng(0), Value()
    optimiser = torch.optim.Adam(value.parameters(), LEARNING_RATE)
    after, mover = States.start(GAMES), np.zeros(GAMES, int)
    for sweep in range(sweeps):
        states = after.roll(rng)
        _, following, worth = best_options(value, states)
        target = torch.from_numpy(DISCOUNT * np.where(states.player == mover, worth, -worth))
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - sweep / sweeps)
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(value(after, mover), target).backward()
        optimiser.step()

        running = ~following.is_over & (following.rounds < 30)
        after = States.concatenate([following[running], States.start(GAMES - running.sum())])
        mover = np.pad(states.player[running], (0, GAMES - running.sum()))
    return value


class Agent:
    def __init__(self):
        self.value = Value()
        self.value.load_state_dict(torch.load("td_afterstates.pt"))

    def act(self, game):
        return int(self.act_many(States.of([game]))[0])

    def act_many(self, states):
        return best_options(self.value, states)[0][:, 0]


if __name__ == "__main__":
    torch.set_num_threads(1)
    began = time.process_time()
    torch.save(train(int(sys.argv[1]) if sys.argv[1:] else 1500).state_dict(), "td_afterstates.pt")
    print(f"Trained in {time.process_time() - began:.0f} s of CPU time.")
