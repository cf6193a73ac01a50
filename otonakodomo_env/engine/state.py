"""What the engine works on: action ids, and the layout of a position, a board and scratch space.

Squares are `rank * size + file` and poses are pose ids, both in the board's own frame (red's
view). Only action ids and observations are turned to a player's view.
"""

from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np

COLOURS = 4
DICE = 5  # of each colour; die number `d` has colour `d // DICE`
FACES = 6
POSES = 24
HEADINGS = 4  # north, east, south, west; the reverse of `h` is `h ^ 2`
MAX_SIZE = 13
NOWHERE = MAX_SIZE**2  # the square beyond every edge, and of a die not yet placed
SQUARES = NOWHERE + 1
STRIDE = MAX_SIZE + 1  # bits to a rank, in a set of squares; see `bitboards`
SET_WORDS = 3  # in such a set

# Action ids. Those below TAKE are poses.
TAKE = 24  # + face - 1
SWAP = 30
ROLL_USUAL = 31
ROLL_EXTRA = 32
CUBE_MOVE = 33
SQUARE = 34  # + square

# `State.occupant` is a die's number or one of these.
CUBE = COLOURS * DICE
EDGE = CUBE + 1
EMPTY = CUBE + 2

# `State.cube` is the holder's number or one of these.
ON_CENTRE = -1
SPENT = -2

NOBODY = -1  # in place of a winner
NO_DIE = -1


class Phase(IntEnum):
    """What the next step decides. docs/encodings.md describes each.

    Examples:
        ```python
        if state.phase == Phase.ACT: ...
        ```
    """

    SETUP_ROLL = 0
    SETUP = 1
    LEAD = 2
    ROLL = 3
    ACT = 4
    DIE = 5
    LAND = 6
    SWAP_DIE = 7
    SWAP_PARTNER = 8
    SWAP_POSE = 9
    SWAP_PARTNER_POSE = 10
    CUBE_DIE = 11
    CUBE_TARGET = 12
    CUBE_POSE = 13
    DISCARD = 14
    OVER = 15


class Ending(IntEnum):
    """Why a game is over.

    Examples:
        ```python
        while state.ending == Ending.NONE: ...
        ```
    """

    NONE = 0
    CENTRE = 1  # `State.player` won
    ROUND_LIMIT = 2
    FORFEIT = 3  # `State.player` gave up
    NEAREST = 4  # `State.player` was the nearest to the goal at the round limit
    TIE = 5  # several were


class Ground(IntEnum):
    """The kinds of square.

    Examples:
        ```python
        on_side = tables.ground[0, square] == Ground.SIDE
        ```
    """

    PLAIN = 0
    START = 1
    FRONT = 2
    CORNER = 3  # the framed front
    SIDE = 4
    CENTRE = 5


class Goal(IntEnum):
    """What a die can be sent to, when the distance still to go is counted."""

    CORNER = 0
    FRONT = 1  # and the next two: the fronts beside the corner
    LEFT_SIDE = 4
    RIGHT_SIDE = 5
    CENTRE = 6
    NONE = 7  # it stays where it is


# What it takes to draw the last move. No rule reads it.
TRAIL = np.dtype(
    [
        ("origin", np.uint8),  # NOWHERE if the last thing to happen was no move
        ("target", np.uint8),
        ("pose_before", np.uint8),
        ("pose_after", np.uint8),
        ("cube_on_centre", np.bool_),
        ("centre_open", np.bool_),
        ("cube_move", np.bool_),  # or a warp: the die was lifted, and did not tumble
    ]
)

STATE = np.dtype(
    [
        ("legal", np.uint64, 4),  # the legal ids, as a bit set
        ("rounds", np.int32),
        ("phase", np.int8),
        ("ending", np.int8),
        ("player", np.uint8),
        ("dealer", np.uint8),
        ("cube", np.int8),
        ("qualified", np.uint8),  # bit set of the colours that have met the entry condition
        ("may_act", np.uint8),  # bit set of the colours free for this action, or being set up
        ("actions_left", np.uint8),
        ("swapped", np.bool_),  # a swap came before this action
        ("warp", np.bool_),  # the acting player may warp
        ("extra", np.bool_),  # one more purple die is to be rolled, or still to be taken
        ("die", np.uint8),  # the die being placed, moved or swapped
        ("target", np.uint8),  # the square it is going to, or of its swap partner
        ("pool", np.uint8, FACES),  # by face - 1: purple dice left or, in set-up, dice to place
        ("square", np.uint8, COLOURS * DICE),
        ("pose", np.uint8, COLOURS * DICE),
        ("occupant", np.uint8, SQUARES),
        ("trail", TRAIL),
    ],
    align=True,
)

TABLES = np.dtype(
    [
        ("max_rounds", np.int32),
        ("players", np.uint8),
        ("colours", np.uint8),  # how many are in play
        ("actions", np.uint8),  # in a turn
        ("held", np.bool_),  # the entry reading
        ("nearest", np.bool_),  # the round limit has a winner
        ("jumps", np.bool_),  # these four are false where `Rules.without` names them
        ("tumbles", np.bool_),
        ("swaps", np.bool_),
        ("warps", np.bool_),
        ("cube_at_start", np.int8),  # as `State.cube`: SPENT in a game without the cube
        ("qualified_at_start", np.uint8),  # as `State.qualified`: all in a game without entry
        ("width", np.uint8),
        ("cells", np.uint8),
        ("centre", np.uint8),
        ("owner", np.uint8, COLOURS),
        ("owned", np.uint8, COLOURS),  # by player: bit set of colours
        ("first_colour", np.uint8, COLOURS),  # by player
        ("starts", np.uint8, (COLOURS, DICE)),  # in the order of filling
        ("fronts", np.uint8, (COLOURS, 4)),  # the framed corner first
        ("sides", np.uint8, (COLOURS, 2)),
        ("foreign", np.uint8, (COLOURS, SQUARES)),  # by player
        ("neutral", np.uint8, SQUARES),  # neither the centre nor an area of a colour in play
        ("neighbour", np.uint8, (SQUARES, HEADINGS)),
        ("distance", np.uint8, (SQUARES, SQUARES)),  # in tumbles, on an empty board
        ("tumbled", np.uint32, (HEADINGS, 3, 256)),  # by byte of a pose set: that set, tumbled
        ("north", np.uint8, POSES),
        ("square_seen", np.uint8, (COLOURS, SQUARES)),  # by player: board frame to view
        ("square_meant", np.uint8, (COLOURS, SQUARES)),  # by player: view to board frame
        ("pose_seen", np.uint8, (COLOURS, POSES)),
        ("pose_meant", np.uint8, (COLOURS, POSES)),
        ("ground", np.int8, (COLOURS, SQUARES)),  # by player, in that player's view
        ("ground_colour", np.int8, (COLOURS, SQUARES)),  # likewise; 1 is the player's first
        ("square_in_frame", np.uint8, (COLOURS, SQUARES)),  # by colour: board frame to its own
        ("pose_in_frame", np.uint8, (COLOURS, POSES)),
        ("coordinates", np.float32, (SQUARES, 2)),  # file and rank, from -1 to 1
        # Sets of squares
        ("square_set", np.uint64, (SQUARES, SET_WORDS)),  # by square: itself alone
        ("square_of_bit", np.uint8, 64 * SET_WORDS),
        ("all_squares", np.uint64, SET_WORDS),
        ("neutral_squares", np.uint64, SET_WORDS),
        ("stopping_squares", np.uint64, (COLOURS, SET_WORDS)),  # by player: those not foreign
        ("front_squares", np.uint64, (COLOURS, SET_WORDS)),
        ("side_squares", np.uint64, (COLOURS, SET_WORDS)),
        ("goal_squares", np.uint64, (COLOURS, SET_WORDS)),  # fronts, sides and the centre
        # The distance still to go, by colour
        ("is_goal", np.uint8, (COLOURS, SQUARES)),
        ("trips", np.uint8, (COLOURS, SQUARES, 8)),  # to each Goal
        ("packed_trips", np.int64, (COLOURS, SQUARES, 2)),  # as bytes; and with the cube fetched
        ("trip_to_front", np.uint8, (COLOURS, 8, SQUARES)),  # by the set of free fronts
        # The flat encoding, by colour
        ("lag", np.int32, (COLOURS, SQUARES)),  # orders the dice, with room for a die's number
        ("square_block", np.float32, (COLOURS, SQUARES, 9)),  # all but the way to a free front
        ("pose_block", np.float32, (COLOURS, POSES, 2)),  # the top and the north face
        ("board_block", np.float32, 22),
        ("flags", np.float32, (64, 8)),  # by a set of six bits: each as a number
        ("per_width", np.float64),
    ],
    align=True,
)

# What `facts` finds for a flat observation. A set of dice has a bit for each die's number.
FACTS = np.dtype(
    [
        ("matched", np.int32),  # the dice that are yet to act, and whose top a purple die shows
        ("runners", np.int32),  # the dice to which the centre is open
        ("threats", np.int32),  # the runners whose top could take them there
        ("known", np.bool_),  # false until the rest has been found
        ("yet_to_act", np.uint8),  # a set of colours
        ("distance", np.uint8, COLOURS),
        ("fronts", np.uint8, COLOURS),  # how many a colour holds
        ("sides", np.uint8, COLOURS),
        ("place", np.uint8, COLOURS * DICE),
        ("saving", np.uint8, COLOURS * DICE),  # 0 for another player's die, as is `reaches`
        ("reaches", np.uint8, COLOURS * DICE),
    ],
    align=True,
)

# Starts as zeros, and serves one thread.
SCRATCH = np.dtype(
    [
        ("rolling", np.uint32, (SQUARES, HEADINGS)),  # pose sets under way; zero between uses
        ("arrivals", np.uint32, SQUARES),  # the pose set in which a move can get to each square
        ("reached", np.uint8, SQUARES),  # the squares with arrivals
        ("reached_count", np.int32),
        ("queue", np.uint8, 256),
        ("queued", np.uint8, SQUARES),  # flags: whether a square is in `queue`, open or a hurdle
        ("facts", FACTS),
    ],
    align=True,
)

# One element of an array of the dtypes above. Compiled code reads the fields as attributes.
State: TypeAlias = Any
Tables: TypeAlias = Any
Scratch: TypeAlias = Any
Facts: TypeAlias = Any
Array: TypeAlias = np.ndarray[Any, Any]
