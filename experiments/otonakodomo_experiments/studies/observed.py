"""Games of one agent against itself, with what happened in them."""

from typing import NamedTuple

import numpy as np

from otonakodomo_agents import make, play_games
from otonakodomo_env import Rules, States
from otonakodomo_env.engine import COLOURS, DICE, Array

SWAP = 30  # ids of the planes
ROLL_EXTRA = 32
CUBE_MOVE = 33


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
    tables = rules.tables[0]
    cube_taker = np.full(games, -1)
    fronts_at_entry = np.zeros((games, COLOURS), int)  # 0 until the colour has qualified
    used = {action: np.zeros(games, bool) for action in (SWAP, ROLL_EXTRA, CUBE_MOVE)}

    def note(positions: States, running: Array, actions: Array) -> None:
        states = positions.records
        for action, in_game in used.items():
            in_game[running] |= actions == action
        # While nobody holds the cube, the field is negative.
        cube_taker[running] = np.maximum(cube_taker[running], states["cube"])
        for colour in range(COLOURS):
            has_qualified = (states["qualified"] >> colour) & 1 == 1
            is_new = has_qualified & (fronts_at_entry[running, colour] == 0)
            on_fronts = states["occupant"][is_new][:, tables["fronts"][colour]]
            fronts_at_entry[running[is_new], colour] = (on_fronts // DICE == colour).sum(1)

    seating = np.zeros((games, rules.players), int)
    final = play_games([make(spec, agent_seed)], seating, rules, seed, watch=note).final
    on_centre = final.records["occupant"][:, tables["centre"]]
    winning_colour = np.minimum(on_centre // DICE, COLOURS - 1)  # any colour, in a drawn game
    return Observed(
        winner=final.winner,
        rounds=final.rounds,
        cube_taker=cube_taker,
        by_sides=fronts_at_entry[np.arange(games), winning_colour] == 2,
        swapped=used[SWAP],
        rolled_extra=used[ROLL_EXTRA],
        cube_moved=used[CUBE_MOVE],
    )
