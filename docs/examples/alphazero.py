"""Gumbel AlphaZero in one file, for any network with a policy's signature.

python alphazero.py --steps 500000 --network otonakodomo_env.nn:PolicyNetwork
otonakodomo match alphazero:agent greedy

It follows Danihelka et al. (2022): a small search improves the policy, and the network learns to
predict the improved one. Here the values learn a λ-return of the searches' values, and not the
game's result, because games are long and a new network finishes none.
"""

import argparse
import pkgutil
from collections import deque
from typing import NamedTuple

import numpy as np
import torch

from otonakodomo_agents import from_policy, gumbel_search, make, play_games
from otonakodomo_env import Rules, States
from otonakodomo_env.nn import decode

RULES = Rules(players=2)
SEATS = np.arange(RULES.players)
NETWORK = "otonakodomo_env.nn:PolicyNetwork"  # any module:Class, which is called with the rules

SIMULATIONS = 16
SEARCH = {"noise": True, "considered": 8, "value_scale": 50.0}
NUM_GAMES = 256
NUM_STEPS = 32  # of each game, in an iteration
WINDOW = 8  # the iterations that the replay buffer keeps
UPDATES = 48  # minibatches in an iteration
BATCH_SIZE = 512
LEARNING_RATE = 6e-3
VALUE_WEIGHT = 10.0
LAMBDA = 0.9
SHAPING = 3.0


class Samples(NamedTuple):
    observations: torch.Tensor  # (n, planes, size, size)
    masks: torch.Tensor  # (n, ids): all zero before a roll, where only the values learn
    policies: torch.Tensor  # (n, ids): as the search improved them
    returns: torch.Tensor  # (n, players): in turn order from the player to act


def join(parts):
    return Samples(*(torch.cat(column) for column in zip(*parts, strict=True)))


class Shaped(torch.nn.Module):
    """Adds each player's lead in distance to the values: a new network never wins a game."""

    def __init__(self, network):
        super().__init__()
        self.network = pkgutil.resolve_name(network)(RULES)

    def forward(self, observation, action_mask):
        logits, values = self.network(observation, action_mask)
        return logits, values + SHAPING * decode(observation, RULES).potentials()


def advance(states, actions, rng):
    """Each game plays its id, rolls its dice or starts again."""
    acting = np.flatnonzero(actions >= 0)
    rolling = np.flatnonzero(states.dice_to_roll)
    over = np.flatnonzero(states.is_over)
    after = States.concatenate(
        [
            states[acting].apply(actions[acting]),
            states[rolling].roll(rng),
            States.start(len(over), RULES),
        ]
    )
    original_order = np.concatenate([acting, rolling, over]).argsort()
    return after[original_order]


def self_play(network, states, rng):
    """Play NUM_STEPS of every game. Returns the samples, and the positions to go on from."""
    history = []
    for _ in range(NUM_STEPS):
        found = gumbel_search(network, states, SIMULATIONS, seed=rng.integers(2**63), **SEARCH)
        history.append((states, found))
        states = advance(states, found.actions, rng)

    # Work backwards. A search's values start with the player to act, and the returns go by seat.
    parts = []
    returns = None
    for before, found in reversed(history):
        players = before.player[:, None]
        over = before.is_over  # where a search's values are the rewards
        values = np.take_along_axis(found.values, (SEATS - players) % RULES.players, 1)
        later = values if returns is None else np.where(over[:, None], values, returns)
        returns = (1 - LAMBDA) * values + LAMBDA * later
        targets = np.take_along_axis(returns, (SEATS + players) % RULES.players, 1)
        seen = before.observe()
        columns = seen["observation"], seen["action_mask"], found.policy, targets
        parts.append(Samples(*(torch.from_numpy(column[~over]) for column in columns)))
    return join(parts), states


def update(network, optimizer, replay):
    samples = join(replay)
    for rows in torch.randint(len(samples.masks), (UPDATES, BATCH_SIZE)):
        batch = Samples(*(column[rows] for column in samples))
        logits, values = network(batch.observations, batch.masks)
        log_probs = logits.masked_fill(batch.masks == 0, -1e9).log_softmax(1)
        policy_loss = -(batch.policies * log_probs).sum(1).mean()
        value_loss = (values - batch.returns).square().mean()
        optimizer.zero_grad()
        (policy_loss + VALUE_WEIGHT * value_loss).backward()
        optimizer.step()


def wins_against_greedy(network, games):
    """With no search, in each seat in turn."""
    agents = [from_policy(network), make("greedy", 0)]
    own_seats = np.arange(games) % RULES.players
    seating = np.where(own_seats[:, None] == SEATS, 0, 1)  # which of the agents has each seat
    played = play_games(agents, seating, RULES, seed=0)
    return float(np.mean(played.final.winner == own_seats))


def train(steps=500_000, seed=0, network=NETWORK, eval_games=300, out="alphazero.pt"):
    """Yields the ids played so far, and the share of games won, after each tenth of the run."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    network = Shaped(network)
    optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
    replay = deque(maxlen=WINDOW)
    states = States.start(NUM_GAMES, RULES)
    done = 0
    tenths = 0
    while done < steps:
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        samples, states = self_play(network, states, rng)
        replay.append(samples)
        update(network, optimizer, replay)
        done += int(samples.masks.any(1).sum())
        if 10 * done // steps > tenths:
            tenths = 10 * done // steps
            torch.save(network.state_dict(), out)
            yield done, wins_against_greedy(network, eval_games)


def agent(seed=0, simulations=32, network=NETWORK, weights="alphazero.pt"):
    """The trained network, with a search."""
    network = Shaped(network)
    network.load_state_dict(torch.load(weights, weights_only=True))
    return from_policy(network, simulations=simulations, seed=seed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(argument_default=argparse.SUPPRESS)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--seed", type=int)
    parser.add_argument("--network")
    parser.add_argument("--eval-games", type=int)
    for done, wins in train(**vars(parser.parse_args())):
        print(f"steps={done} wins_against_greedy={wins:.3f}")
