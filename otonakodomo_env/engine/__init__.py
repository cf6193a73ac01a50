"""The compiled rules, for people who write agents in Numba. docs/search.md is the guide.

The names below are public and permanent; the modules inside this package are not. The functions
are called from a `kernel`. None of them allocates, holds random numbers or checks its arguments,
so take positions from `States.records` and tables from `Rules.tables`.
"""

from .bits import count, facings, has, lowest, top
from .chance import mix, play_roll, roll_dice
from .decoding import read_planes
from .distance import colour_distance, player_distance
from .facts import colours_yet_to_act
from .flat import write_flat
from .flat_ids import from_flat, to_flat
from .jit import compiled, kernel
from .moves import find_arrivals
from .observation import colours_seen, cube_seen, seat_seen, write_planes
from .options import MAX_OPTIONS, OPTION, Kind, Option, list_options, next_step, play_option
from .rules import (
    areas_held,
    centre_is_open,
    dice_to_roll,
    meets_entry,
    next_player,
    reward,
    winner,
)
from .state import (
    COLOURS,
    DICE,
    FACES,
    NO_DIE,
    NOWHERE,
    ON_CENTRE,
    POSES,
    SCRATCH,
    SPENT,
    SQUARE,
    STATE,
    Array,
    Ending,
    Ground,
    Phase,
    Scratch,
    State,
    Tables,
)
from .steps import is_turning, list_steps, play_step
from .threads import in_threads

__all__ = [
    "COLOURS",
    "DICE",
    "FACES",
    "MAX_OPTIONS",
    "NOWHERE",
    "NO_DIE",
    "ON_CENTRE",
    "OPTION",
    "POSES",
    "SCRATCH",
    "SPENT",
    "SQUARE",
    "STATE",
    "Array",
    "Ending",
    "Ground",
    "Kind",
    "Option",
    "Phase",
    "Scratch",
    "State",
    "Tables",
    "areas_held",
    "centre_is_open",
    "colour_distance",
    "colours_seen",
    "colours_yet_to_act",
    "compiled",
    "count",
    "cube_seen",
    "dice_to_roll",
    "facings",
    "find_arrivals",
    "from_flat",
    "has",
    "in_threads",
    "is_turning",
    "kernel",
    "list_options",
    "list_steps",
    "lowest",
    "meets_entry",
    "mix",
    "next_player",
    "next_step",
    "play_option",
    "play_roll",
    "play_step",
    "player_distance",
    "read_planes",
    "reward",
    "roll_dice",
    "seat_seen",
    "to_flat",
    "top",
    "winner",
    "write_flat",
    "write_planes",
]
