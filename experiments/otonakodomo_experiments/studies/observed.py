"""Games of one agent against itself, with what happened in them."""

from typing import NamedTuple

import numpy as np

import otonakodomo_agents
from otonakodomo_agents import play_games
from otonakodomo_env import Rules, States
from otonakodomo_env.engine import COLOURS, DICE, Array

SWAP, ROLL_EXTRA, CUBE_MOVE = 30, 32, 33  # action ids


class Observed(NamedTuple):
    """Each field has an entry for each game."""

    winner: Array  # the seat, or -1
    rounds: Array
    cube_taker: Array  # the seat, or -1
    by_sides: Array  # the winning colour qualified with two fronts and two sides
    swapped: Array  # somebody did
    rolled_extra: Array
    cube_moved: Array


def self_play(spec: str, rules: Rules, games: int, seed: int, agent_seed: int = 0) -> Observed:
    table, taker = rules.tables[0], np.full(games, -1)
    fronts_at_entry = np.zeros((games, COLOURS), int)
    used = np.zeros((3, games), bool)

    def note(positions: States, running: Array, actions: Array) -> None:
        states = positions.records
        used[:, running] |= actions == np.array([[SWAP], [ROLL_EXTRA], [CUBE_MOVE]])
        taker[running] = np.maximum(taker[running], states["cube"])
        for colour in range(COLOURS):
            new = (states["qualified"] >> colour & 1 == 1) & (fronts_at_entry[running, colour] == 0)
            standing = states["occupant"][new][:, table["fronts"][colour]] // DICE == colour
            fronts_at_entry[running[new], colour] = standing.sum(1)

    agents = [otonakodomo_agents.make(spec, agent_seed)]
    seating = np.zeros((games, rules.players), int)
    final = play_games(agents, seating, rules, seed, watch=note).final
    colour = np.minimum(final.records["occupant"][:, table["centre"]] // DICE, COLOURS - 1)
    by_sides = fronts_at_entry[np.arange(games), colour] == 2
    return Observed(final.winner, final.rounds, taker, by_sides, *used)
