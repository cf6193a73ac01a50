"""The engine with no Python round it, through the door that users have."""

from otonakodomo_env.engine import (
    Array,
    Ending,
    kernel,
    list_options,
    lowest,
    mix,
    play_option,
    roll_dice,
    write_planes,
)


@kernel
def play_out(
    opening: Array, tables: Array, scratch: Array, options: Array, game: Array, key: int
) -> int:
    """Play one game of random options to its end, and return how many it took."""
    game[0], state, played = opening[0], game[0], 0
    while state.ending == Ending.NONE:
        roll_dice(state, tables[0], key)
        option = options[mix(key, played) % list_options(state, tables[0], scratch[0], options)]
        play_option(state, tables[0], option, lowest(option.poses))
        played += 1
    return played


@kernel
def write_all_planes(records: Array, tables: Array, planes: Array) -> None:
    for row in range(len(records)):
        write_planes(records[row], tables[0], 0, planes[row])
