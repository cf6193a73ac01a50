"""Writes the observations of the flat encoding. docs/flat.md says what each field holds."""

from .bits import has, top, wide
from .distance import colour_distance, team_of
from .flat_ids import place_of, write_flat_mask
from .flat_layout import SCALES, Colour, Die, Field, Position, Square
from .flat_reach import could_win, find_targets, is_cube_move_open, saving
from .jit import compiled
from .observation import cube_seen, has_chosen_die, has_chosen_target, seat_seen
from .rules import areas_held, centre_is_open, next_player
from .state import DICE, EMPTY, FACES, NO_DIE, NOWHERE, Array, Phase, Scratch, State, Tables


@compiled
def colour_seen(tables: Tables, observer: int, colour: int) -> int:
    """Counted clockwise from the observer's first."""
    return (colour - wide(tables.first_colour[observer])) & 3


@compiled
def write_coordinates(tables: Tables, colour: int, square: int, out: Array, at: int) -> None:
    """File and rank in a colour's frame, from -1 to 1."""
    seen = tables.square_in_frame[colour, square]
    out[at], out[at + 1] = tables.coordinates[seen, 0], tables.coordinates[seen, 1]


@compiled
def is_front(tables: Tables, colour: int, square: int) -> bool:
    fronts = tables.fronts
    near = (square == fronts[colour, 0]) | (square == fronts[colour, 1])
    return near | (square == fronts[colour, 2]) | (square == fronts[colour, 3])


@compiled
def is_side(tables: Tables, colour: int, square: int) -> bool:
    return (square == tables.sides[colour, 0]) | (square == tables.sides[colour, 1])


@compiled
def write_square(
    state: State, tables: Tables, colour: int, square: int, out: Array, at: int
) -> None:
    """Where a square is, and how it lies to a colour's goals."""
    unit, corner = 1 / tables.width, tables.fronts[colour, 0]
    to_front = tables.distance[square, corner]
    for index in range(1, 4):
        front = tables.fronts[colour, index]
        if front == square or state.occupant[front] == EMPTY:
            to_front = min(to_front, tables.distance[square, front])
    write_coordinates(tables, colour, square, out, at + Square.FILE)
    out[at + Square.TO_CORNER] = unit * tables.distance[square, corner]
    out[at + Square.TO_FRONT] = unit * to_front
    for index in range(2):
        side = tables.sides[colour, index]
        out[at + Square.TO_SIDES + index] = unit * tables.distance[square, side]
    out[at + Square.TO_CENTRE] = unit * tables.distance[square, tables.centre]
    out[at + Square.IS_FRONT] = is_front(tables, colour, square)
    out[at + Square.IS_SIDE] = is_side(tables, colour, square)


@compiled
def colours_yet_to_act(state: State, tables: Tables) -> int:
    """Those that may still take one of the purple dice now left."""
    if not Phase.ACT <= state.phase <= Phase.SWAP_PARTNER_POSE and state.phase != Phase.DISCARD:
        return 0
    colours = wide(tables.owned[state.player] if state.actions_left == 2 else state.may_act)
    player = next_player(tables, state.player)
    while player != state.dealer:
        colours |= tables.owned[player]
        player = next_player(tables, player)
    return colours


@compiled
def write_reach(
    trial: State, tables: Tables, scratch: Scratch, die: int, before: int, out: Array, at: int
) -> None:
    """What an own die can reach: with the purple dice left, or by the cube move."""
    colour, origin, best = die // DICE, trial.square[die], 0.0
    find_targets(trial, tables, scratch, die)
    if not scratch.reached_count:
        return
    others, front, side = team_of(trial, tables, colour, die), False, False
    for index in range(scratch.reached_count):
        square = scratch.reached[index]
        if square != origin:
            best = max(best, saving(trial, tables, die, square, before, others))
            front |= is_front(tables, colour, square)
            side |= is_side(tables, colour, square)
    out[at + Die.SAVING] = best
    out[at + Die.REACHES_FRONT], out[at + Die.REACHES_SIDE] = front, side
    out[at + Die.REACHES_CORNER] = scratch.arrivals[tables.fronts[colour, 0]] != 0
    out[at + Die.REACHES_CENTRE] = scratch.arrivals[tables.centre] != 0


@compiled
def write_colour(
    trial: State, tables: Tables, scratch: Scratch, observer: int, colour: int, out: Array
) -> None:
    """A colour's block, its dice's positions and, if it is the observer's, their blocks."""
    seen = colour_seen(tables, observer, colour)
    at, owner = Field.COLOURS + seen * Colour.SIZE, tables.owner[colour]
    yet_to_act = has(colours_yet_to_act(trial, tables), colour)
    distance = colour_distance(trial, tables, colour)
    fronts, sides = areas_held(trial, tables, colour, NO_DIE)
    out[at + Colour.MAY_ACT] = has(trial.may_act, colour)
    out[at + Colour.YET_TO_ACT] = yet_to_act
    out[at + Colour.QUALIFIED] = has(trial.qualified, colour)
    out[at + Colour.FRONTS], out[at + Colour.SIDES] = fronts / 2, sides / 2
    out[at + Colour.DISTANCE] = in_units = distance / (3 * tables.width)
    out[Field.DISTANCES + seat_seen(tables, observer, owner)] += in_units / tables.actions
    warp, is_acting = trial.warp, owner == trial.player
    trial.warp = warp and is_acting
    for die in range(DICE * colour, DICE * (colour + 1)):
        square, face = trial.square[die], top(trial.pose[die])
        if square == NOWHERE:
            continue
        place = DICE * seen + place_of(trial, tables, die)
        position = Field.POSITIONS + Position.SIZE * place
        runner = centre_is_open(trial, tables, die)
        threat = runner and could_win(trial, tables, scratch, die, square, face)
        matched = yet_to_act and trial.pool[face - 1] != 0
        north = tables.north[tables.pose_in_frame[colour, trial.pose[die]]]
        write_coordinates(tables, colour, square, out, position + Position.FILE)
        out[position + Position.TOP], out[position + Position.NORTH] = face / FACES, north / FACES
        out[position + Position.MATCHED] = matched
        if not is_front(tables, colour, square):
            out[at + Colour.TOPS + face - 1] = 1
        if threat:
            out[at + Colour.WINNING_FACES + face - 1] = 1
        if owner == observer:
            block = Field.DICE + place * Die.SIZE
            write_square(trial, tables, colour, square, out, block + Die.SQUARE)
            out[block + Die.TOP + face - 1] = 1
            out[block + Die.RUNNER], out[block + Die.THREAT] = runner, threat
            out[block + Die.MATCHED] = matched
            if yet_to_act or (is_acting and is_cube_move_open(trial)):
                write_reach(trial, tables, scratch, die, distance, out, block)
    trial.warp = warp


@compiled
def write_choice(trial: State, tables: Tables, scratch: Scratch, observer: int, out: Array) -> None:
    """The action in progress: its die, and the target or the targets that it has."""
    die, phase = wide(trial.die), trial.phase
    colour, square = die // DICE, trial.square[die]
    seen = colour_seen(tables, observer, colour)
    out[Field.CHOSEN_OWN_COLOUR + colour % tables.actions] = 1
    for offset in range(Colour.SIZE.value):
        out[Field.CHOSEN_COLOUR + offset] = out[Field.COLOURS + seen * Colour.SIZE + offset]
    for other in range(DICE * colour, DICE * (colour + 1)):
        standing = trial.square[other]
        if other != die and standing != NOWHERE and not is_front(tables, colour, standing):
            out[Field.FELLOWS_TOPS + top(trial.pose[other]) - 1] = 1
    if phase == Phase.SETUP or has_chosen_target(trial):
        target = tables.starts[colour, die % DICE] if phase == Phase.SETUP else trial.target
        out[Field.HAS_TARGET.value] = 1
        write_square(trial, tables, colour, target, out, Field.TARGET.value)
    if phase == Phase.SETUP:
        return
    if tables.owner[colour] == observer:
        block = Field.DICE + (DICE * seen + place_of(trial, tables, die)) * Die.SIZE
        for offset in range(Die.SIZE.value):
            out[Field.CHOSEN_DIE + offset] = out[block + offset]
    else:
        write_square(trial, tables, colour, square, out, Field.CHOSEN_DIE + Die.SQUARE)
    if phase == Phase.DIE or phase == Phase.CUBE_TARGET:
        before, others = colour_distance(trial, tables, colour), team_of(trial, tables, colour, die)
        find_targets(trial, tables, scratch, die)
        for index in range(scratch.reached_count):
            target = scratch.reached[index]
            at = Field.TARGET_SAVINGS + tables.square_in_frame[colour, target]
            out[at] = saving(trial, tables, die, target, before, others)
    if centre_is_open(trial, tables, die):
        square = trial.target if phase == Phase.LAND or phase == Phase.CUBE_POSE else square
        for face in range(FACES):
            out[Field.WINNING_TOPS + face] = could_win(
                trial, tables, scratch, die, square, face + 1
            )


@compiled
def write_turn(state: State, tables: Tables, observer: int, out: Array) -> None:
    out[Field.PHASE + state.phase] = 1
    for face in range(FACES):
        out[Field.POOL + face] = state.pool[face] / 2
    out[Field.ACTOR + seat_seen(tables, observer, state.player)] = 1
    out[Field.DEALER + seat_seen(tables, observer, state.dealer)] = 1
    out[Field.CUBE + cube_seen(state, tables, observer)] = 1
    out[Field.ACTIONS_LEFT.value] = state.actions_left / 2
    out[Field.SWAPPED.value], out[Field.WARP.value] = state.swapped, state.warp
    out[Field.EXTRA.value] = state.extra
    out[Field.ROUNDS_LEFT.value] = max(0.0, 1 - state.rounds / tables.max_rounds)
    out[Field.PLAYERS + wide(tables.players) - 2] = 1
    out[Field.HELD.value], out[Field.NEAREST.value] = tables.held, tables.nearest
    for index in range(4):
        write_coordinates(tables, 0, tables.fronts[0, index], out, Field.BOARD + 2 * index)
    for index in range(2):
        write_coordinates(tables, 0, tables.sides[0, index], out, Field.BOARD + 8 + 2 * index)
    for index in range(DICE):
        write_coordinates(tables, 0, tables.starts[0, index], out, Field.BOARD + 12 + 2 * index)


@compiled
def write_flat(
    trial: State, tables: Tables, scratch: Scratch, observer: int, vector: Array, mask: Array
) -> None:
    """Write every number of a flat observation, float32 (features,), and of its mask, int8 (ids,).

    `trial` is written to, and left as it was. The mask follows from its legal ids, so after
    `play_step` call `list_steps` first. A vector of no length is left out.

    Examples:
        ```python
        write_flat(trial[0], tables, scratch, trial[0].player, vectors[row], masks[row])
        ```
    """
    write_flat_mask(trial, tables, observer, mask)
    if not len(vector):
        return
    for index in range(len(vector)):
        vector[index] = 0
    write_turn(trial, tables, observer, vector)
    for colour in range(tables.colours):
        write_colour(trial, tables, scratch, observer, colour, vector)
    if has_chosen_die(trial) or trial.phase == Phase.SETUP:
        write_choice(trial, tables, scratch, observer, vector)
    for index in range(len(SCALES)):
        vector[index] *= SCALES[index]
