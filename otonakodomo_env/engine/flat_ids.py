"""The ids of the flat encoding, and their translation from and to those of the planes.

A die is named by its place in its colour, the furthest forward first. Squares and poses are in the
frame of the die's own colour, in which every colour heads for the top right corner.
"""

from .bits import WORDS, is_legal, lowest, wide
from .jit import compiled
from .state import COLOURS, DICE, SQUARE, TAKE, Array, Phase, State, Tables

OWN_DICE = 2 * DICE  # of a player with two colours
FIRST_DIE = SQUARE  # the ids below it are the poses and the words, as in the planes' ids
FIRST_TARGET = FIRST_DIE + OWN_DICE
NO_ID = -1


@compiled(inline=True)
def lag(state: State, tables: Tables, colour: int, index: int) -> int:
    """What orders a colour's dice. Those that are not yet placed come last, by their number."""
    return wide(tables.lag[colour, state.square[DICE * colour + index]]) + index


@compiled(inline=True)
def lags_of(state: State, tables: Tables, colour: int) -> tuple[int, ...]:
    return (
        lag(state, tables, colour, 0),
        lag(state, tables, colour, 1),
        lag(state, tables, colour, 2),
        lag(state, tables, colour, 3),
        lag(state, tables, colour, 4),
    )


@compiled(inline=True)
def place_among(lags: tuple[int, ...], own: int) -> int:
    return (lags[0] < own) + (lags[1] < own) + (lags[2] < own) + (lags[3] < own) + (lags[4] < own)


@compiled(inline=True)
def place_of(state: State, tables: Tables, die: int) -> int:
    """How many dice of its colour are ahead of a die."""
    colour = die // DICE
    own = lag(state, tables, colour, die - DICE * colour)
    return place_among(lags_of(state, tables, colour), own)


@compiled(inline=True)
def die_in_place(state: State, tables: Tables, colour: int, place: int) -> int:
    """The inverse of `place_of`."""
    lags = lags_of(state, tables, colour)
    die = DICE * colour
    for index in range(DICE):
        die += index * (place_among(lags, lag(state, tables, colour, index)) == place)
    return die


@compiled(inline=True)
def names_dice(state: State) -> bool:
    """Whether the step's squares stand for the dice on them, and are not targets."""
    return state.phase != Phase.DIE and state.phase != Phase.CUBE_TARGET


@compiled(inline=True)
def must_win(state: State, tables: Tables) -> bool:
    """Whether the chosen die can end on the centre, which is then the only flat id."""
    return state.phase == Phase.DIE and is_legal(state, SQUARE + tables.centre)


@compiled(inline=True)
def pose_id(state: State, tables: Tables, action: int) -> int:
    return tables.pose_in_frame[state.die // DICE, tables.pose_meant[state.player, action]]


@compiled(inline=True)
def square_id(state: State, tables: Tables, action: int) -> int:
    square = tables.square_meant[state.player, action - SQUARE]
    if not names_dice(state):
        return FIRST_TARGET + tables.square_in_frame[state.die // DICE, square]
    die = state.occupant[square]
    own_colour = die // DICE - tables.first_colour[state.player]
    return FIRST_DIE + DICE * own_colour + place_of(state, tables, die)


@compiled
def to_flat(state: State, tables: Tables, action: int) -> int:
    """The flat id of a legal id of the planes. One that declines a win gives the winning id.

    Examples:
        ```python
        logit = logits[row, to_flat(state, tables, ids[0])]
        ```
    """
    if must_win(state, tables):
        return FIRST_TARGET + tables.centre
    if action >= SQUARE:
        return square_id(state, tables, action)
    return pose_id(state, tables, action) if action < TAKE else action


@compiled(inline=True)
def planes_id(state: State, tables: Tables, flat_id: int) -> int:
    """The id that a flat id would mean at this step, legal or not; NO_ID if it means nothing."""
    player = state.player
    out_of_frame = -(state.die // DICE) % COLOURS  # the turn that undoes the colour's own
    if 0 <= flat_id < TAKE:
        return tables.pose_seen[player, tables.pose_in_frame[out_of_frame, flat_id]]
    if flat_id < FIRST_DIE:
        return flat_id
    if not names_dice(state):
        if not FIRST_TARGET <= flat_id < FIRST_TARGET + tables.cells:
            return NO_ID
        square = tables.square_in_frame[out_of_frame, flat_id - FIRST_TARGET]
        return SQUARE + tables.square_seen[player, square]
    own_colour, place = divmod(flat_id - FIRST_DIE, DICE)
    if own_colour >= tables.actions or state.phase == Phase.SETUP:
        return NO_ID
    die = die_in_place(state, tables, tables.first_colour[player] + own_colour, place)
    return SQUARE + tables.square_seen[player, state.square[die]]


@compiled
def from_flat(state: State, tables: Tables, flat_id: int) -> int:
    """The planes' id of a legal flat id, and -1 for any other integer.

    Examples:
        ```python
        play_step(trial[0], tables, scratch, from_flat(trial[0], tables, flat_id))
        ```
    """
    if must_win(state, tables):
        return SQUARE + tables.centre if flat_id == FIRST_TARGET + tables.centre else NO_ID
    action = planes_id(state, tables, flat_id)
    return action if is_legal(state, action) else NO_ID


@compiled(inline=True)
def write_flat_mask(state: State, tables: Tables, observer: int, mask: Array) -> None:
    """A player who waits gets an empty mask."""
    for flat_id in range(len(mask)):
        mask[flat_id] = 0
    if observer != state.player:
        return
    if must_win(state, tables):
        mask[FIRST_TARGET + tables.centre] = 1
        return
    poses = wide(state.legal[0]) & (1 << TAKE) - 1
    while poses:
        mask[pose_id(state, tables, lowest(poses))] = 1
        poses &= poses - 1
    for action in range(TAKE, SQUARE):
        mask[action] = wide(state.legal[0]) >> action & 1
    for word in range(WORDS):
        squares = wide(state.legal[word]) & (-1 if word else -1 << SQUARE)
        while squares:
            mask[square_id(state, tables, 64 * word + lowest(squares))] = 1
            squares &= squares - 1


@compiled
def translate(state: State, tables: Tables, action: int, is_of_planes: bool) -> int:
    """Any integer as an id of the other encoding, or NO_ID if it is not legal in its own."""
    if not is_of_planes:
        return from_flat(state, tables, action)
    return to_flat(state, tables, action) if is_legal(state, action) else NO_ID
