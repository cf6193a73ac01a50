"""A position as a list of row numbers for each colour, in that colour's own view.

All colours share the rows, so each game teaches each row several times. A row stands for a
combination of small counts, such as "two faces would reach a front, and one of them is among the
purple dice", so the network need not learn to combine them.

Whatever is by face is one integer with a byte for each face: `prospects`, a set of faces, and the
counts of the purple dice. One operation then serves all six.
"""

import math
from typing import TypeAlias

import numpy as np

from otonakodomo_env.engine import (
    COLOURS,
    DICE,
    FACES,
    NOWHERE,
    ON_CENTRE,
    SPENT,
    Phase,
    State,
    Tables,
    centre_is_open,
    compiled,
    count,
    has,
    lowest,
    top,
)

from ..common.lookahead import Record, signed, turns_after, waiting_colours
from .reach import (
    AWAY,
    BESIDE_CENTRE,
    CENTRE,
    CORNER,
    EVERY_TOP,
    FRONT,
    ON_CORNER,
    ON_FRONT,
    ON_SIDE,
    PLACES,
    REACH,
    SIDE,
    WITHIN_2,
    Geometry,
    find_reach,
    prospects,
)

#: A block of rows: the number of its first, and then its shape, which has six axes.
Block: TypeAlias = tuple[int, ...]

#: In some training games all seats but one, the *victim*, are spoilers that play only for a draw.
NO_VICTIM = -1


class Layout:
    """Hands out the rows of a table. Row 0 stands for nothing."""

    def __init__(self) -> None:
        self.rows = 1

    def block(self, *shape: int) -> Block:
        """A row for each combination of up to six small numbers."""
        first = self.rows
        self.rows += math.prod(shape)
        padding = [1] * (6 - len(shape))
        return first, *shape, *padding


@compiled(inline=True)
def row(block: Block, a: int, b: int = 0, c: int = 0, d: int = 0, e: int = 0, f: int = 0) -> int:
    """The row of a block for some numbers, as `numpy.ravel_multi_index` would find it."""
    first, _, size_b, size_c, size_d, size_e, size_f = block
    return first + ((((a * size_b + b) * size_c + c) * size_d + d) * size_e + e) * size_f + f


STAGES = 4  # twice whether the colour has qualified, plus whether the cube has left the centre
OPEN = STAGES - 1  # the stage with both
ENTERED = 4  # in place of the fronts held, once a colour has qualified
NO_ACTION, ACTS_LATER, ACTS_NOW = range(3)  # a colour's turn in this round
SUPPLIES = 6  # see `supply`
GOALS = 7  # the best that a top reaches, or none

_layout = Layout()
# For each die.
SQUARE = _layout.block(NOWHERE, 2)  # square, qualified
TOP = _layout.block(NOWHERE, FACES)  # square, top
NEXT_MOVE = _layout.block(PLACES, GOALS, 4, 2)  # place, goal of this top, its supply, qualified
ANY_TOP = _layout.block(3, 4, 3, 2, 4, STAGES)  # see `any_top_row`
# For each colour. A goal's block starts with the number of faces that reach it, and their supply.
PROGRESS = _layout.block(5, 3, 2, 4, 2, 2)  # fronts, sides, qualified, cube, rival has, corner
TIMING = _layout.block(COLOURS, COLOURS, 2, 4, 2, 2)  # see `timing_row`
IDENTITY = _layout.block(COLOURS, 3, 2)  # colour; no spoilers, a spoiler, their victim; swapped
TO_FRONT = _layout.block(FACES + 1, SUPPLIES, 5)  # then the fronts held, or ENTERED
TO_FRONT_IF_SET = _layout.block(FACES + 1, SUPPLIES, 5)
TO_CORNER = _layout.block(FACES + 1, SUPPLIES, STAGES)
TO_SIDE = _layout.block(FACES + 1, SUPPLIES, 5, 3)  # then the sides held
TO_CENTRE = _layout.block(FACES + 1, SUPPLIES, 5, 2)  # then whether the cube has gone
TO_CENTRE_IF_SET = _layout.block(FACES + 1, SUPPLIES, STAGES)
TO_GATE = _layout.block(FACES + 1, SUPPLIES, 5)  # within two tumbles of the fronts
TRAVELLING = _layout.block(FACES + 1, SUPPLIES, STAGES)  # the tops of dice not on fronts
WALL = _layout.block(5, 5, 5, 2)  # next to the centre: own dice, rivals', rivals' behind; a way in
ROWS = _layout.rows

DIE_SLOTS = 4
COLOUR_SLOTS = 12
SLOTS = DIE_SLOTS * DICE + COLOUR_SLOTS

#: A position as last described. The fields after `rows` are by colour, and are for the ranker.
FEATURES = np.dtype(
    [
        ("reach", REACH),
        ("rows", np.uint16, (COLOURS, SLOTS)),  # from the first colour of the player to act
        ("winning", np.int64, COLOURS),  # the faces that would win at once
        ("useful", np.int64, COLOURS),  # those that would gain a front, or the cube
        ("tops", np.int64, COLOURS),  # those of the dice that have still to move
        ("fronts", np.int64, COLOURS),  # how many are held, or ENTERED
        ("sides", np.int64, COLOURS),
    ],
    align=True,
)
Features: TypeAlias = Record


@compiled(inline=True)
def byte_of(face: int) -> int:
    """All the bits of one face's byte."""
    return 255 << (8 * (face - 1))


@compiled(inline=True)
def includes(by_face: int, face: int) -> bool:
    """Whether a face's byte is not 0."""
    return by_face & byte_of(face) != 0


@compiled(inline=True)
def faces_to(goal: int, reachable: int) -> int:
    """From some `prospects`, the set of the tops that reach a goal."""
    return (reachable >> goal) & EVERY_TOP


@compiled(inline=True)
def best_goal(reachable: int, face: int) -> int:
    """From some `prospects`, the best goal that one top reaches; GOALS - 1 for none."""
    return lowest((reachable >> (8 * (face - 1))) | (1 << (GOALS - 1)))


@compiled(inline=True)
def stage_of(state: State, colour: int) -> int:
    return 2 * has(state.qualified, colour) + (state.cube != ON_CENTRE)


@compiled(inline=True)
def turn_place(tables: Tables, player: int, colour: int) -> int:
    """Where a colour comes in the order that starts with a player's first."""
    place = colour - tables.first_colour[player]
    return place + tables.colours if place < 0 else place


@compiled(inline=True)
def supply(faces: int, pool: int, turn: int) -> int:
    """How the purple dice left suit some faces.

    0 if the colour has no action left in this round; 1 to 3 for none, one or more of them if it
    acts later; and 4 or 5 for none or some if it acts now.
    """
    counts = (faces * 255) & pool
    matching = ((counts * EVERY_TOP) >> (8 * (FACES - 1))) & 255  # the product adds up the bytes
    if turn == ACTS_NOW:
        return 4 + min(matching, 1)
    if turn == ACTS_LATER:
        return 1 + min(matching, 2)
    return 0


@compiled(inline=True)
def goal_row(block: Block, faces: int, pool: int, turn: int, first: int, second: int = 0) -> int:
    """The row of a goal's block: how many faces reach it, their supply, and two more numbers."""
    return row(block, count(faces), supply(faces, pool, turn), first, second)


@compiled(inline=True)
def any_top_row(reachable: int, face: int, place: int, stage: int) -> int:
    """A die's place, and how many tops reach a front, the cube and the centre; and if its own."""
    role = min(max(place, ON_FRONT), AWAY) - ON_FRONT  # on a front, on a side, or away
    to_front = min(count(faces_to(FRONT, reachable)), 3)
    cube_is_there = stage % 2 == 0
    to_cube = min(count(faces_to(CORNER, reachable)), 2) if cube_is_there else 0
    to_centre = faces_to(CENTRE, reachable)
    aimed = includes(to_centre, face)
    return row(ANY_TOP, role, to_front, to_cube, aimed, min(count(to_centre), 3), stage)


@compiled(inline=True)
def progress_row(
    state: State, tables: Tables, colour: int, fronts: int, sides: int, corner: int
) -> int:
    """The areas that a colour holds, who has the cube, and who has qualified."""
    player = tables.owner[colour]
    if state.cube == ON_CENTRE:
        cube = 0
    elif state.cube == SPENT:
        cube = 3
    else:
        cube = 2 if state.cube == player else 1
    rival_qualified = state.qualified & ~tables.owned[player] != 0
    return row(PROGRESS, fronts, sides, has(state.qualified, colour), cube, rival_qualified, corner)


@compiled
def timing_row(state: State, tables: Tables, player: int, waiting: bool) -> int:
    """How far a player sits from the one to act and from the dealer, and the round's moment."""
    if state.phase == Phase.ROLL:
        moment = 1
    elif state.phase == Phase.LEAD:
        moment = 2
    elif state.phase == Phase.DISCARD:
        moment = 3
    else:
        moment = 0
    after_actor = turns_after(tables, state.player, player)
    after_dealer = turns_after(tables, state.dealer, player)
    return row(TIMING, after_actor, after_dealer, waiting, moment, state.extra, state.warp)


@compiled
def wall_row(state: State, tables: Tables, player: int, way_in: bool) -> int:
    """Whose dice stand around the centre."""
    own_colours = tables.owned[player]
    rival_colours = own_colours ^ (2**COLOURS - 1)
    own = rivals = rivals_behind = 0
    for heading in range(4):
        beside = tables.neighbour[tables.centre, heading]
        behind = tables.neighbour[beside, heading]
        # What is no die has the "colour" COLOURS, which is in neither set.
        own += has(own_colours, state.occupant[beside] // DICE)
        rivals += has(rival_colours, state.occupant[beside] // DICE)
        rivals_behind += has(rival_colours, state.occupant[behind] // DICE)
    return row(WALL, own, rivals, rivals_behind, way_in)


@compiled(inline=True)
def identity_row(state: State, tables: Tables, colour: int, turn: int, victim: int) -> int:
    """What tells a colour from the others. Only with three players do the seats differ."""
    player = tables.owner[colour]
    number = colour if tables.players == 3 else colour - tables.first_colour[player]
    role = 0
    if victim != NO_VICTIM:
        role = 2 if player == victim else 1
    return row(IDENTITY, number, role, state.swapped and turn == ACTS_NOW)


@compiled
def describe_colour(
    features: Features,
    state: State,
    tables: Tables,
    geometry: Geometry,
    colour: int,
    pool: int,
    turn: int,
    victim: int,
) -> None:
    """Fill in a colour's rows, and what the ranker needs to know of it."""
    rows = features.rows[turn_place(tables, state.player, colour)]
    stage = stage_of(state, colour)
    qualified = has(state.qualified, colour)

    # Each die's rows. Meanwhile its prospects are joined to those of all dice, of the travellers,
    # which are those not on fronts, and of those on sides: with any top, and with the one it has.
    fronts = sides = corner = 0
    all_tops = travellers_tops = side_tops = 0
    all_if_set = travellers_if_set = side_if_set = 0
    all_now = travellers_now = 0
    for index in range(DICE):
        die = DICE * colour + index
        square = state.square[die]
        face = top(state.pose[die])
        reachable = prospects(features.reach, geometry, colour, square)
        if tables.held and stage == OPEN and not centre_is_open(state, tables, die):
            reachable &= ~(EVERY_TOP << CENTRE)
        place = geometry.place[colour, square]
        own_square = geometry.own[colour, square]
        due = 0  # then 1 with no purple die of its top; 2 with one, later; 3 with one, now
        if turn != NO_ACTION:
            due = 1 + turn * includes(pool, face)
        slot = DIE_SLOTS * index
        rows[slot] = row(SQUARE, own_square, qualified)
        rows[slot + 1] = row(TOP, own_square, face - 1)
        rows[slot + 2] = row(NEXT_MOVE, place, best_goal(reachable, face), due, qualified)
        rows[slot + 3] = any_top_row(reachable, face, place, stage)

        all_tops |= byte_of(face)
        all_if_set |= reachable
        all_now |= reachable & byte_of(face)
        if place <= ON_FRONT:
            fronts += 1
            corner += place == ON_CORNER
        else:
            travellers_tops |= byte_of(face)
            travellers_if_set |= reachable
            travellers_now |= reachable & byte_of(face)
        if place == ON_SIDE:
            sides += 1
            side_tops |= byte_of(face)
            side_if_set |= reachable

    # A swap gives any die the top of one on a side, and that one the top of any.
    if tables.swaps and not (state.swapped and turn == ACTS_NOW):
        all_now |= (all_if_set & side_tops) | (side_if_set & all_tops)
        travellers_now |= (travellers_if_set & side_tops) | (side_if_set & all_tops)

    # Once a colour has qualified, any of its dice may run for the centre.
    held = ENTERED if qualified else min(fronts, 3)
    runners_tops = all_tops if qualified else travellers_tops
    runners_if_set = all_if_set if qualified else travellers_if_set
    runners_now = all_now if qualified else travellers_now
    to_front = faces_to(FRONT, travellers_now)
    to_corner = faces_to(CORNER, all_now)
    to_centre = faces_to(CENTRE, runners_now)
    cube_gone = state.cube != ON_CENTRE

    player = tables.owner[colour]
    rest = rows[DIE_SLOTS * DICE :]
    rest[0] = progress_row(state, tables, colour, fronts, sides, corner)
    rest[1] = timing_row(state, tables, player, turn != NO_ACTION)
    rest[2] = goal_row(TO_FRONT, to_front, pool, turn, held)
    rest[3] = goal_row(TO_FRONT_IF_SET, faces_to(FRONT, travellers_if_set), pool, turn, held)
    rest[4] = goal_row(TO_CORNER, to_corner, pool, turn, stage)
    rest[5] = goal_row(TO_SIDE, faces_to(SIDE, travellers_now), pool, turn, held, sides)
    rest[6] = goal_row(TO_CENTRE, to_centre, pool, turn, held, cube_gone)
    rest[7] = goal_row(TO_CENTRE_IF_SET, faces_to(CENTRE, runners_if_set), pool, turn, stage)
    rest[8] = goal_row(TO_GATE, faces_to(WITHIN_2, travellers_now), pool, turn, held)
    rest[9] = goal_row(TRAVELLING, runners_tops & EVERY_TOP, pool, turn, stage)
    rest[10] = wall_row(state, tables, player, faces_to(BESIDE_CENTRE, all_now) != 0)
    rest[11] = identity_row(state, tables, colour, turn, victim)

    features.winning[colour] = to_centre if stage == OPEN else 0
    features.useful[colour] = (0 if qualified else to_front) | (0 if cube_gone else to_corner)
    features.tops[colour] = runners_tops
    features.fronts[colour] = held
    features.sides[colour] = sides


@compiled
def describe(
    features: Features, state: State, tables: Tables, geometry: Geometry, victim: int
) -> None:
    """Describe a position after the set-up. In training, all but a `victim` may be spoilers."""
    find_reach(features.reach, state, tables, geometry)
    waiting = waiting_colours(state, tables)
    pool = 0
    for index in range(FACES):
        pool |= state.pool[index] << (8 * index)
    for colour in range(signed(tables.colours)):
        turn = NO_ACTION
        if has(waiting, colour):
            turn = ACTS_NOW if tables.owner[colour] == state.player else ACTS_LATER
        describe_colour(features, state, tables, geometry, colour, pool, turn, victim)
