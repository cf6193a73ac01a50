"""Gumbel AlphaZero in one file, for any network with a policy's signature.

python alphazero.py --steps 500000 --network otonakodomo_env.nn:PolicyNetwork
otonakodomo match alphazero:agent greedy
"""

import argparse
import pkgutil
from collections import deque

import numpy as np
import torch

from otonakodomo_agents import from_policy, gumbel_search, make, play_games
from otonakodomo_env import Rules, States
from otonakodomo_env.nn import decode

RULES = Rules(players=2)
NETWORK = "otonakodomo_env.nn:PolicyNetwork"  # any module:Class, which is called with the rules
SIMULATIONS, CONSIDERED, VALUE_SCALE = 16, 8, 50.0
NUM_GAMES, NUM_STEPS = 256, 32  # of self-play, in each iteration
WINDOW, UPDATES, BATCH_SIZE = 8, 48, 512  # iterations that are kept; minibatches in each
LEARNING_RATE, VALUE_WEIGHT, LAMBDA = 6e-3, 10.0, 0.9
SHAPING = 3.0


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
    acting, rolling, over = map(np.flatnonzero, (actions >= 0, states.dice_to_roll, states.is_over))
    parts = [states[acting].apply(actions[acting]), states[rolling].roll(rng)]
    parts.append(States.start(len(over), RULES))
    return States.concatenate(parts)[np.concatenate([acting, rolling, over]).argsort()]


def self_play(network, states, rng):
    """Returns the samples, and the positions to go on from. Those before a roll teach values."""
    history, seats, samples = [], np.arange(RULES.players), []
    options = {"noise": True, "considered": CONSIDERED, "value_scale": VALUE_SCALE}
    for _ in range(NUM_STEPS):
        found = gumbel_search(network, states, SIMULATIONS, seed=rng.integers(2**63), **options)
        history.append((states, found))
        states = advance(states, found.actions, rng)

    # The values' target is a λ-return of the searches' values, which in the end are the rewards.
    returns = None
    for before, found in reversed(history):
        player, over = before.player[:, None], before.is_over
        by_seat = np.take_along_axis(found.values, (seats - player) % RULES.players, 1)
        later = by_seat if returns is None else np.where(over[:, None], by_seat, returns)
        returns = (1 - LAMBDA) * by_seat + LAMBDA * later
        in_turn = np.take_along_axis(returns, (seats + player) % RULES.players, 1)
        seen = before.observe()
        columns = seen["observation"], seen["action_mask"], found.policy, in_turn
        samples.append([torch.from_numpy(column[~over]) for column in columns])
    return [torch.cat(column) for column in zip(*samples, strict=True)], states


def update(network, optimizer, replay):
    columns = [torch.cat(column) for column in zip(*replay, strict=True)]
    for rows in torch.randint(len(columns[0]), (UPDATES, BATCH_SIZE)):
        observation, mask, policy, returns = (column[rows] for column in columns)
        logits, values = network(observation, mask)
        log_probs = logits.masked_fill(mask == 0, -1e9).log_softmax(1)
        policy_loss, value_loss = -(policy * log_probs).sum(1), (values - returns).square()
        loss = policy_loss.mean() + VALUE_WEIGHT * value_loss.mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def wins_against_greedy(network, games):
    """With no search, in each seat in turn."""
    seats = np.arange(games) % RULES.players
    seating = (np.arange(RULES.players) != seats[:, None]).astype(int)
    played = play_games([from_policy(network), make("greedy", 0)], seating, RULES, seed=0)
    return float(np.mean(played.final.winner == seats))


def train(steps=500_000, seed=0, network=NETWORK, eval_games=300, out="alphazero.pt"):
    """Yields the ids played so far, and the share of games won, after each tenth of the run."""
    torch.manual_seed(seed)
    network, rng, replay = Shaped(network), np.random.default_rng(seed), deque(maxlen=WINDOW)
    optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
    states, done, tenths = States.start(NUM_GAMES, RULES), 0, 0
    while done < steps:
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        samples, states = self_play(network, states, rng)
        replay.append(samples)
        update(network, optimizer, replay)
        done += int(samples[1].any(1).sum())
        if 10 * done // steps > tenths:
            tenths = 10 * done // steps
            torch.save(network.state_dict(), out)
            yield done, wins_against_greedy(network, eval_games)


def agent(seed=0, simulations=32, network=NETWORK, weights="alphazero.pt"):
    network = Shaped(network)
    network.load_state_dict(torch.load(weights, weights_only=True))
    return from_policy(network, simulations=simulations, seed=seed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(argument_default=argparse.SUPPRESS)
    for flag, kind in (("steps", int), ("seed", int), ("network", str), ("eval-games", int)):
        parser.add_argument(f"--{flag}", type=kind)
    for done, wins in train(**vars(parser.parse_args())):
        print(f"steps={done} wins_against_greedy={wins:.3f}")
