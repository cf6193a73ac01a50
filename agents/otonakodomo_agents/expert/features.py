"""A position as a list of row numbers for each colour, in that colour's own view.

All colours share the rows, so each game teaches each row several times. A set of faces is held
with a byte for each face, as `prospects` gives it.
"""

import math
from typing import Any, TypeAlias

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

from ..common.lookahead import turns_after, waiting_colours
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

Block: TypeAlias = tuple[int, ...]
NO_VICTIM = -1


class Layout:
    """Hands out the rows of a table. Row 0 stands for nothing."""

    def __init__(self) -> None:
        self.rows = 1

    def block(self, *shape: int) -> Block:
        """A row for each combination of up to six small numbers: its first row, and its shape."""
        first, self.rows = self.rows, self.rows + math.prod(shape)
        return first, *shape, *[1] * (6 - len(shape))


@compiled(inline=True)
def row(block: Block, a: int, b: int = 0, c: int = 0, d: int = 0, e: int = 0, f: int = 0) -> int:
    index = (((a * block[2] + b) * block[3] + c) * block[4] + d) * block[5] + e
    return block[0] + index * block[6] + f


STAGES = 4  # twice whether the colour has qualified, plus whether the cube has left the centre
SUPPLIES = 6  # see `supply`
GOALS = 7  # the best that a top reaches, or none

_layout = Layout()
# For each die.
SQUARE = _layout.block(NOWHERE, 2)  # square, qualified
TOP = _layout.block(NOWHERE, FACES)
NEXT_MOVE = _layout.block(PLACES, GOALS, 4, 2)  # place, goal of this top, its supply, qualified
ANY_TOP = _layout.block(3, 4, 3, 2, 4, STAGES)  # see `describe_die`
# For each colour. A goal's block starts with the number of faces that reach it, and their supply.
PROGRESS = _layout.block(5, 3, 2, 4, 2, 2)  # fronts, sides, qualified, cube, rival has, corner
TIMING = _layout.block(COLOURS, COLOURS, 2, 4, 2, 2)  # see `describe_timing`
IDENTITY = _layout.block(COLOURS, 3, 2)  # colour; no spoilers, a spoiler, their victim; swapped
TO_FRONT = _layout.block(FACES + 1, SUPPLIES, 5)  # then the fronts held, or 4 once qualified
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
SLOTS = DIE_SLOTS * DICE + 12

#: A position as last described. The fields after `rows` are by colour, and are for the ranker.
FEATURES = np.dtype(
    [
        ("reach", REACH),
        ("rows", np.uint16, (COLOURS, SLOTS)),  # from the first colour of the player to act
        ("winning", np.int64, COLOURS),  # the faces that would win at once
        ("useful", np.int64, COLOURS),  # those that would gain a front, or the cube
        ("tops", np.int64, COLOURS),  # those of the dice that have still to move
        ("fronts", np.int64, COLOURS),  # how many are held, or 4 once qualified
        ("sides", np.int64, COLOURS),
    ],
    align=True,
)
Features: TypeAlias = Any


@compiled(inline=True)
def only(face: int) -> int:
    """The byte of one face."""
    return 255 << 8 * (face - 1)


@compiled(inline=True)
def faces_to(goal: int, found: int) -> int:
    return found >> goal & EVERY_TOP


@compiled(inline=True)
def best_goal(found: int, face: int) -> int:
    return lowest(found >> 8 * (face - 1) | 1 << GOALS - 1)


@compiled(inline=True)
def stage_of(state: State, colour: int) -> int:
    return 2 * has(state.qualified, colour) + (state.cube != ON_CENTRE)


@compiled(inline=True)
def turn_place(tables: Tables, player: int, colour: int) -> int:
    """Where a colour comes in the order that starts with a player's first."""
    place = colour - tables.first_colour[player]
    return place + tables.colours * (place < 0)


@compiled(inline=True)
def supply(faces: int, pool: int, turn: int) -> int:
    """How the purple dice left suit some faces.

    0 if the colour has no action left in this round; 1 to 3 for none, one or more of them if it
    acts later; and 4 or 5 for none or some if it acts now. `turn` is 0, 1 or 2 for those cases.
    """
    matching = (faces * 255 & pool) * EVERY_TOP >> 8 * (FACES - 1) & 255
    return (turn == 1) * (1 + min(matching, 2)) + (turn == 2) * (4 + min(matching, 1))


@compiled(inline=True)
def goal_row(block: Block, faces: int, pool: int, turn: int, first: int, second: int = 0) -> int:
    return row(block, count(faces), supply(faces, pool, turn), first, second)


@compiled(inline=True)
def describe_die(found: int, face: int, place: int, stage: int) -> int:
    """Its place, and how many tops reach a front, the cube and the centre; and whether its own."""
    to_corner = min(count(faces_to(CORNER, found)), 2) * (stage & 1 == 0)
    to_front, to_centre = min(count(faces_to(FRONT, found)), 3), faces_to(CENTRE, found)
    aimed, role = has(to_centre, 8 * (face - 1)), min(max(place, ON_FRONT), AWAY) - ON_FRONT
    return row(ANY_TOP, role, to_front, to_corner, aimed, min(count(to_centre), 3), stage)


@compiled
def describe_timing(state: State, tables: Tables, player: int, waiting: bool) -> int:
    phase = (state.phase == Phase.ROLL) + 2 * (state.phase == Phase.LEAD)
    phase += 3 * (state.phase == Phase.DISCARD)
    now, dealer = turns_after(tables, state.player, player), state.dealer
    return row(
        TIMING, now, turns_after(tables, dealer, player), waiting, phase, state.extra, state.warp
    )


@compiled
def describe_wall(state: State, tables: Tables, player: int, way_in: bool) -> int:
    own = rivals = behind = 0
    for heading in range(4):
        beside = tables.neighbour[tables.centre, heading]
        near, far = state.occupant[beside], state.occupant[tables.neighbour[beside, heading]]
        theirs = tables.owned[player] ^ 2**COLOURS - 1  # an empty square has no such colour
        own += has(tables.owned[player], near // DICE)
        rivals, behind = rivals + has(theirs, near // DICE), behind + has(theirs, far // DICE)
    return row(WALL, own, rivals, behind, way_in)


@compiled
def describe_colour(
    features: Features,
    state: State,
    tables: Tables,
    geometry: Geometry,
    colour: int,
    pool: int,
    turn: int,
) -> None:
    """Fill in all of a colour's rows but the last."""
    rows, player = features.rows[turn_place(tables, state.player, colour)], tables.owner[colour]
    stage, qualified = stage_of(state, colour), has(state.qualified, colour)
    # Prospects are joined over all dice, over those not on fronts, and over those on sides.
    fronts = sides = corner = tops = away_tops = side_tops = 0
    every = away = side = every_now = away_now = 0
    for index in range(DICE):
        die = DICE * colour + index
        square, face = state.square[die], top(state.pose[die])
        found = prospects(features.reach, geometry, colour, square)
        place, own = geometry.place[colour, square], geometry.own[colour, square]
        if tables.held and stage == STAGES - 1 and not centre_is_open(state, tables, die):
            found &= ~(EVERY_TOP << CENTRE)
        due = (turn > 0) * (1 + turn * (pool & only(face) != 0))
        rows[DIE_SLOTS * index] = row(SQUARE, own, qualified)
        rows[DIE_SLOTS * index + 1] = row(TOP, own, face - 1)
        rows[DIE_SLOTS * index + 2] = row(NEXT_MOVE, place, best_goal(found, face), due, qualified)
        rows[DIE_SLOTS * index + 3] = describe_die(found, face, place, stage)
        travels, on_side = place > ON_FRONT, place == ON_SIDE
        fronts, sides, corner = fronts + 1 - travels, sides + on_side, corner + (place == ON_CORNER)
        every, away, side = every | found, away | found * travels, side | found * on_side
        every_now, away_now = (
            every_now | found & only(face),
            away_now | found * travels & only(face),
        )
        tops, away_tops = tops | only(face), away_tops | only(face) * travels
        side_tops |= only(face) * on_side
    if not (state.swapped and turn == 2):  # a swap lends the side dice's tops, and lends them any
        every_now |= every & side_tops | side & tops
        away_now |= away & side_tops | side & tops

    cube = (state.cube != ON_CENTRE) + (state.cube == player) + 2 * (state.cube == SPENT)
    rival_qualified, held = state.qualified & ~tables.owned[player] != 0, min(fronts, 3)
    held, runners, runners_now = (4, every, every_now) if qualified else (held, away, away_now)
    to_front, to_corner = faces_to(FRONT, away_now), faces_to(CORNER, every_now)
    to_centre, moving = faces_to(CENTRE, runners_now), tops if qualified else away_tops
    rest = rows[DIE_SLOTS * DICE :]
    rest[0] = row(PROGRESS, fronts, sides, qualified, cube, rival_qualified, corner)
    rest[1] = describe_timing(state, tables, player, turn > 0)
    rest[2] = goal_row(TO_FRONT, to_front, pool, turn, held)
    rest[3] = goal_row(TO_FRONT_IF_SET, faces_to(FRONT, away), pool, turn, held)
    rest[4] = goal_row(TO_CORNER, to_corner, pool, turn, stage)
    rest[5] = goal_row(TO_SIDE, faces_to(SIDE, away_now), pool, turn, held, sides)
    rest[6] = goal_row(TO_CENTRE, to_centre, pool, turn, held, stage & 1)
    rest[7] = goal_row(TO_CENTRE_IF_SET, faces_to(CENTRE, runners), pool, turn, stage)
    rest[8] = goal_row(TO_GATE, faces_to(WITHIN_2, away_now), pool, turn, held)
    rest[9] = goal_row(TRAVELLING, moving & EVERY_TOP, pool, turn, stage)
    rest[10] = describe_wall(state, tables, player, faces_to(BESIDE_CENTRE, every_now) != 0)
    features.winning[colour] = to_centre * (stage == STAGES - 1)
    features.useful[colour] = to_front * (stage < 2) | to_corner * (stage & 1 == 0)
    features.tops[colour], features.fronts[colour], features.sides[colour] = moving, held, sides


@compiled
def describe(
    features: Features, state: State, tables: Tables, geometry: Geometry, victim: int
) -> None:
    """Describe a position after the set-up. In training, all but a `victim` may be spoilers."""
    find_reach(features.reach, state, tables, geometry)
    waiting, pool = waiting_colours(state, tables), 0
    for index in range(FACES):
        pool |= state.pool[index] << 8 * index
    for colour in range(tables.colours + 0):
        player = tables.owner[colour]
        turn = has(waiting, colour) * (1 + (player == state.player))
        describe_colour(features, state, tables, geometry, colour, pool, turn)
        role = (victim != NO_VICTIM) * (1 + (player == victim))
        unlike = colour if tables.players == 3 else colour - tables.first_colour[player]
        features.rows[turn_place(tables, state.player, colour), SLOTS - 1] = row(
            IDENTITY, unlike, role, state.swapped & (turn == 2)
        )
