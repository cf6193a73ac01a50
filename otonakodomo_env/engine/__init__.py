"""The compiled rules, for people who write agents in Numba. docs/compiled.md is the guide.

The names below are public and permanent; the modules inside this package are not. The functions
are called from a `kernel`. None of them allocates, holds random numbers or checks its arguments,
so take positions from `States.records` and tables from `Rules.tables`.
"""

from .bits import count, has, lowest, top
from .chance import mix, play_roll, roll_dice
from .decoding import read_planes
from .distance import colour_distance, player_distance
from .flat import write_flat
from .flat_ids import from_flat, to_flat
from .jit import compiled, kernel
from .moves import find_arrivals
from .observation import write_planes
from .options import MAX_OPTIONS, OPTION, Kind, Option, list_options, next_step, play_option
from .rules import centre_is_open, dice_to_roll, reward, winner
from .state import (
    COLOURS,
    DICE,
    FACES,
    NOWHERE,
    ON_CENTRE,
    SCRATCH,
    SPENT,
    STATE,
    Array,
    Ending,
    Ground,
    Phase,
    Scratch,
    State,
    Tables,
)
from .steps import list_steps, play_step
from .threads import in_threads

__all__ = [
    "COLOURS",
    "DICE",
    "FACES",
    "MAX_OPTIONS",
    "NOWHERE",
    "ON_CENTRE",
    "OPTION",
    "SCRATCH",
    "SPENT",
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
    "centre_is_open",
    "colour_distance",
    "compiled",
    "count",
    "dice_to_roll",
    "find_arrivals",
    "from_flat",
    "has",
    "in_threads",
    "kernel",
    "list_options",
    "list_steps",
    "lowest",
    "mix",
    "next_step",
    "play_option",
    "play_roll",
    "play_step",
    "player_distance",
    "read_planes",
    "reward",
    "roll_dice",
    "to_flat",
    "top",
    "winner",
    "write_flat",
    "write_planes",
]
