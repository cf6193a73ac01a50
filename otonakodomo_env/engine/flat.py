"""Writes the observations of the flat encoding. `flat_layout` says where each field is.

Where a function takes a `trial`, it changes that to ask "what if", and leaves it as it was.
"""

from .bitboards import is_empty, pop
from .bits import has, top, wide
from .distance import TRIP, free_fronts
from .facts import find_facts, targets_of
from .flat_ids import write_flat_mask
from .flat_layout import SCALES, Colour, Die, Field, Position, Square
from .jit import compiled
from .observation import cube_seen, has_chosen_die, has_chosen_target, seat_seen
from .reach import occupied, winning_tops
from .savings import distance_on, fellows_of
from .state import (
    COLOURS,
    DICE,
    FACES,
    NO_DIE,
    NOWHERE,
    SET_WORDS,
    Array,
    Facts,
    Phase,
    Scratch,
    State,
    Tables,
)

UNIT = 4  # of distance. It makes savings the largest inputs, which are learned from first


@compiled(inline=True)
def colour_seen(tables: Tables, observer: int, colour: int) -> int:
    """Counted clockwise from the observer's first."""
    return (colour - wide(tables.first_colour[observer])) % COLOURS


@compiled(inline=True)
def die_block(seen_colour: int, place: int) -> int:
    return Field.DICE + (DICE * seen_colour + place) * Die.SIZE


@compiled(inline=True)
def is_front(tables: Tables, colour: int, square: int) -> bool:
    return tables.square_block[colour, square, Square.IS_FRONT.value] != 0


@compiled(inline=True)
def write_flags(tables: Tables, bits: int, count: int, out: Array, at: int) -> None:
    """A 0 or a 1 for each of up to six bits. Copying them is quicker than making them."""
    for offset in range(count):
        out[at + offset] = tables.flags[bits & 63, offset]


@compiled(inline=True)
def write_square(tables: Tables, colour: int, square: int, free: int, out: Array, at: int) -> None:
    """Where a square is, and how it lies to a colour's goals. `free` is its `free_fronts`."""
    for offset in range(Square.SIZE.value):
        out[at + offset] = tables.square_block[colour, square, offset]
    steps = max(0, wide(tables.trip_to_front[colour, free, square]) - TRIP)
    out[at + Square.TO_FRONT] = tables.per_width * steps


@compiled(inline=True)
def write_colour(
    state: State, tables: Tables, facts: Facts, observer: int, colour: int, out: Array
) -> None:
    """A colour's block, and a position block for each of its dice."""
    seen = colour_seen(tables, observer, colour)
    block = Field.COLOURS + seen * Colour.SIZE
    distance = facts.distance[colour] / (3 * tables.width)
    out[block + Colour.MAY_ACT] = has(state.may_act, colour)
    out[block + Colour.YET_TO_ACT] = has(facts.yet_to_act, colour)
    out[block + Colour.QUALIFIED] = has(state.qualified, colour)
    out[block + Colour.FRONTS] = facts.fronts[colour] / 2
    out[block + Colour.SIDES] = facts.sides[colour] / 2
    out[block + Colour.DISTANCE] = distance
    seat = seat_seen(tables, observer, tables.owner[colour])
    out[Field.DISTANCES + seat] += distance / tables.actions

    tops = winning_faces = 0
    for index in range(DICE):
        die = DICE * colour + index
        square = state.square[die]
        pose = state.pose[die]
        if square == NOWHERE:
            continue
        at = Field.POSITIONS + (DICE * seen + facts.place[die]) * Position.SIZE
        out[at + Position.FILE] = tables.square_block[colour, square, Square.FILE.value]
        out[at + Position.RANK] = tables.square_block[colour, square, Square.RANK.value]
        out[at + Position.TOP] = tables.pose_block[colour, pose, 0]
        out[at + Position.NORTH] = tables.pose_block[colour, pose, 1]
        out[at + Position.MATCHED] = has(facts.matched, die)
        tops |= (not is_front(tables, colour, square)) << top(pose) - 1
        winning_faces |= has(facts.threats, die) << top(pose) - 1
    write_flags(tables, tops, FACES, out, block + Colour.TOPS)
    write_flags(tables, winning_faces, FACES, out, block + Colour.WINNING_FACES)


@compiled(inline=True)
def write_own_dice(
    state: State, tables: Tables, facts: Facts, seen: int, colour: int, out: Array
) -> None:
    """A die block for each die of one of the observer's colours."""
    free = free_fronts(state, tables, colour, NO_DIE)
    for index in range(DICE):
        die = DICE * colour + index
        if state.square[die] == NOWHERE:
            continue
        block = die_block(seen, facts.place[die])
        write_square(tables, colour, state.square[die], free, out, block + Die.SQUARE)
        out[block + Die.TOP + top(state.pose[die]) - 1] = 1
        out[block + Die.RUNNER] = has(facts.runners, die)
        out[block + Die.THREAT] = has(facts.threats, die)
        out[block + Die.MATCHED] = has(facts.matched, die)
        out[block + Die.SAVING] = facts.saving[die] / UNIT
        write_flags(tables, facts.reaches[die], 4, out, block + Die.REACHES_FRONT)


@compiled(inline=True)
def write_target_savings(trial: State, tables: Tables, die: int, now: int, out: Array) -> None:
    """`now` is the distance of the die's colour."""
    targets = targets_of(trial, tables, occupied(trial, tables), die)
    if is_empty(targets):
        return
    fellows = fellows_of(trial, tables, die)
    for word in range(SET_WORDS):
        bits = targets[word]
        while bits:
            square, bits = pop(tables, word, bits)
            saved = now - distance_on(trial, tables, die, fellows, square)
            out[Field.TARGET_SAVINGS + tables.square_in_frame[die // DICE, square]] = saved / UNIT


@compiled(inline=True)
def write_choice(trial: State, tables: Tables, facts: Facts, observer: int, out: Array) -> None:
    """The action in progress: its die, and the target or the targets that it has."""
    die = wide(trial.die)
    phase = trial.phase
    colour = die // DICE
    seen = colour_seen(tables, observer, colour)
    free = free_fronts(trial, tables, colour, NO_DIE)

    out[Field.CHOSEN_OWN_COLOUR + colour - tables.first_colour[tables.owner[colour]]] = 1
    for offset in range(Colour.SIZE.value):
        out[Field.CHOSEN_COLOUR + offset] = out[Field.COLOURS + seen * Colour.SIZE + offset]
    fellows_tops = 0
    for other in range(DICE * colour, DICE * colour + DICE):
        square = trial.square[other]
        counts = (other != die) & (square != NOWHERE) & (not is_front(tables, colour, square))
        fellows_tops |= counts << top(trial.pose[other]) - 1
    write_flags(tables, fellows_tops, FACES, out, Field.FELLOWS_TOPS.value)
    if phase == Phase.SETUP or has_chosen_target(trial):
        target = tables.starts[colour, die % DICE] if phase == Phase.SETUP else trial.target
        out[Field.HAS_TARGET.value] = 1
        write_square(tables, colour, target, free, out, Field.TARGET.value)
    if phase == Phase.SETUP:
        return

    if tables.owner[colour] == observer:
        block = die_block(seen, facts.place[die])
        for offset in range(Die.SIZE.value):
            out[Field.CHOSEN_DIE + offset] = out[block + offset]
    else:
        write_square(tables, colour, trial.square[die], free, out, Field.CHOSEN_DIE + Die.SQUARE)
    if phase == Phase.DIE or phase == Phase.CUBE_TARGET:
        write_target_savings(trial, tables, die, facts.distance[colour], out)
    if has(facts.runners, die):
        is_landing = phase == Phase.LAND or phase == Phase.CUBE_POSE
        square = trial.target if is_landing else trial.square[die]
        tops = winning_tops(trial, tables, occupied(trial, tables), die, square, FACES)
        write_flags(tables, tops, FACES, out, Field.WINNING_TOPS.value)


@compiled(inline=True)
def write_turn(state: State, tables: Tables, observer: int, out: Array) -> None:
    out[Field.PHASE + state.phase] = 1
    for face in range(FACES):
        out[Field.POOL + face] = state.pool[face] / 2
    out[Field.ACTOR + seat_seen(tables, observer, state.player)] = 1
    out[Field.DEALER + seat_seen(tables, observer, state.dealer)] = 1
    out[Field.CUBE + cube_seen(state, tables, observer)] = 1
    out[Field.ACTIONS_LEFT.value] = state.actions_left / 2
    out[Field.SWAPPED.value] = state.swapped
    out[Field.WARP.value] = state.warp
    out[Field.EXTRA.value] = state.extra
    out[Field.ROUNDS_LEFT.value] = max(0.0, 1 - state.rounds / tables.max_rounds)
    out[Field.PLAYERS + wide(tables.players) - 2] = 1
    out[Field.HELD.value] = tables.held
    out[Field.NEAREST.value] = tables.nearest
    for offset in range(len(tables.board_block)):
        out[Field.BOARD + offset] = tables.board_block[offset]


@compiled
def write_vector(trial: State, tables: Tables, facts: Facts, observer: int, out: Array) -> None:
    """Write every number of a flat observation, from the facts of its position and observer."""
    for index in range(len(out)):
        out[index] = 0
    write_turn(trial, tables, observer, out)
    for colour in range(tables.colours):
        write_colour(trial, tables, facts, observer, colour, out)
    for seen in range(tables.actions):  # as many as the observer has colours
        write_own_dice(trial, tables, facts, seen, tables.first_colour[observer] + seen, out)
    if has_chosen_die(trial) or trial.phase == Phase.SETUP:
        write_choice(trial, tables, facts, observer, out)
    for index in range(len(SCALES)):
        out[index] *= SCALES[index]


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
    if len(vector):
        find_facts(trial, tables, observer, scratch.facts)
        write_vector(trial, tables, scratch.facts, observer, vector)
