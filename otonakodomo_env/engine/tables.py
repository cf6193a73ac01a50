"""Builds the look-up tables that stand for a board and the rule options."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .distance import TRIP
from .flat_layout import Square
from .poses import POSE_FACES, tumble, turn
from .state import (
    COLOURS,
    FACES,
    HEADINGS,
    NOWHERE,
    ON_CENTRE,
    POSES,
    SPENT,
    STRIDE,
    TABLES,
    Array,
    Goal,
    Ground,
)


def turned_squares(size: int) -> Array:
    """`result[colour, square]` is red's `square` turned clockwise to that colour's corner."""
    squares = np.arange(size * size).reshape(size, size)
    return np.stack([np.rot90(squares, -colour).ravel() for colour in range(COLOURS)])


def build_tables(rows: Sequence[str], rules: Any) -> Array:
    """A one-element TABLES array. `rows` is a valid diagram of red's squares, north first."""
    tables = np.zeros(1, TABLES)
    table = tables[0]
    _fill_options(table, rules)
    _fill_grid(table, len(rows))
    _fill_poses(table)
    _fill_players(table, np.array(list("".join(reversed(rows)))))
    _fill_sets(table)
    _fill_trips(table)
    _fill_blocks(table)
    tables.flags.writeable = False
    return tables


def _fill_options(table: Array, rules: Any) -> None:
    actions = 2 if rules.players == 2 else 1
    colours = actions * rules.players
    table["players"] = rules.players
    table["actions"] = actions
    table["colours"] = colours
    table["max_rounds"] = rules.max_rounds
    table["nearest"] = rules.limit == "nearest"
    table["held"] = rules.entry == "held" and "entry" not in rules.without
    table["jumps"] = "jump" not in rules.without
    table["tumbles"] = "tumble" not in rules.without
    table["swaps"] = "swap" not in rules.without
    table["warps"] = "warp" not in rules.without
    table["cube_at_start"] = SPENT if "cube" in rules.without else ON_CENTRE
    table["qualified_at_start"] = 2**colours - 1 if "entry" in rules.without else 0


def _fill_grid(table: Array, size: int) -> None:
    cells = size * size
    table["width"] = size
    table["cells"] = cells
    table["centre"] = cells // 2
    rank, file = np.divmod(np.arange(cells), size)
    table["distance"][:cells, :cells] = abs(rank[:, None] - rank) + abs(file[:, None] - file)
    table["coordinates"][:cells] = np.stack([file, rank], 1) / (size // 2) - 1
    padded = np.pad(np.arange(cells).reshape(size, size), 1, constant_values=NOWHERE)
    table["neighbour"] = NOWHERE
    for heading, (north, east) in enumerate([(1, 0), (0, 1), (-1, 0), (0, -1)]):
        table["neighbour"][:cells, heading] = padded[1 + rank + north, 1 + file + east]


def _fill_poses(table: Array) -> None:
    table["north"] = [north for _, north, _ in POSE_FACES]
    members = (np.arange(256)[:, None] >> np.arange(8)) & 1
    for heading in range(HEADINGS):
        after = [tumble(pose, heading) if table["tumbles"] else pose for pose in range(POSES)]
        images = 1 << np.array(after)
        table["tumbled"][heading] = images.reshape(3, 8) @ members.T


def _fill_players(table: Array, marks: Array) -> None:
    """Who owns what, and how each player sees it. `marks` is the diagram's letter by square."""
    cells = len(marks)
    players = int(table["players"])
    centre = int(table["centre"])
    each = int(table["colours"]) // players
    turned = turned_squares(int(table["width"]))
    table["starts"] = turned[:, marks == "S"]
    table["fronts"] = turned[:, marks == "F"][:, ::-1]
    table["sides"] = turned[:, marks == "X"]

    ground = np.zeros(cells, int)
    colour_of = np.full(cells, -1)
    for colour in range(players * each):
        table["owner"][colour] = colour // each
        table["owned"][colour // each] |= 1 << colour
        ground[table["starts"][colour]] = Ground.START
        ground[table["fronts"][colour]] = Ground.FRONT
        ground[table["fronts"][colour, 0]] = Ground.CORNER
        ground[table["sides"][colour]] = Ground.SIDE
        colour_of[turned[colour, np.isin(marks, list("SFX"))]] = colour
    area = ground > Ground.START  # an absent colour has none [R2]
    ground[centre] = Ground.CENTRE
    table["neutral"][:cells] = ground <= Ground.START

    poses = [list(range(POSES))]
    for _ in range(COLOURS - 1):
        poses.append([turn(pose) for pose in poses[-1]])
    for colour in range(COLOURS):
        table["square_in_frame"][colour, :cells] = turned[-colour]
        table["pose_in_frame"][colour] = poses[-colour]
    for player in range(players):
        view = table["first_colour"][player] = player * each
        table["foreign"][player, :cells] = area & (colour_of // each != player)  # [R4]
        table["square_meant"][player, :cells] = turned[view]
        table["square_seen"][player, :cells] = turned[-view]
        table["pose_meant"][player] = poses[view]
        table["pose_seen"][player] = poses[-view]
        table["ground"][player, :cells] = ground[turned[view]]
        relative = np.where(colour_of < 0, 0, 1 + (colour_of - view) % COLOURS)
        table["ground_colour"][player, :cells] = relative[turned[view]]


def _goals(table: Array, colour: int) -> list[int]:
    """A colour's squares, in the order of `Goal`."""
    return [*table["fronts"][colour], *table["sides"][colour], int(table["centre"])]


def _fill_sets(table: Array) -> None:
    squares = np.arange(int(table["cells"]))
    rank, file = np.divmod(squares, table["width"])
    bit = rank * STRIDE + file
    table["square_of_bit"][bit] = squares
    table["square_set"][squares, bit // 64] = np.uint64(1) << (bit % 64).astype(np.uint64)

    def set_of(members: Any) -> Array:
        return np.bitwise_or.reduce(table["square_set"][members])

    table["all_squares"] = set_of(squares)
    table["neutral_squares"] = set_of(table["neutral"] != 0)
    for player in range(table["players"]):
        table["stopping_squares"][player] = set_of(table["foreign"][player] == 0)
    for colour in range(COLOURS):
        table["front_squares"][colour] = set_of(table["fronts"][colour])
        table["side_squares"][colour] = set_of(table["sides"][colour])
        table["goal_squares"][colour] = set_of(_goals(table, colour))
        table["is_goal"][colour, _goals(table, colour)] = True


def _fill_trips(table: Array) -> None:
    byte_shifts = 8 * np.arange(8)
    is_free = (np.arange(8)[:, None] >> np.arange(3)) & 1 != 0  # (sets of fronts, fronts)
    for colour in range(COLOURS):
        steps = table["distance"][:, _goals(table, colour)]
        table["trips"][colour, :, : Goal.NONE] = np.where(steps > 0, steps + TRIP, 0)
        trips = table["trips"][colour].astype(np.int64)  # (squares, goals)
        to_corner = trips[:, [Goal.CORNER]]
        table["packed_trips"][colour, :, 0] = (trips << byte_shifts).sum(1)
        table["packed_trips"][colour, :, 1] = (trips + (to_corner + 1) // 2 << byte_shifts).sum(1)

        # A die may head for the corner, for a free front, or for the front that it is on.
        to_fronts = trips[:, Goal.FRONT : Goal.LEFT_SIDE]
        usable = np.where(is_free[:, None] | (to_fronts == 0), to_fronts, to_corner)
        table["trip_to_front"][colour] = np.minimum(usable.min(2), to_corner[:, 0])


def _fill_blocks(table: Array) -> None:
    """The parts of a flat observation that follow from the board alone."""
    per_width = table["per_width"] = 1 / int(table["width"])
    table["flags"] = (np.arange(64)[:, None] >> np.arange(8)) & 1
    marked = [*table["fronts"][0], *table["sides"][0], *table["starts"][0]]
    table["board_block"] = table["coordinates"][marked].ravel()
    for colour in range(COLOURS):
        steps = table["distance"][:, _goals(table, colour)].astype(np.int64)
        in_frame = table["square_in_frame"][colour]
        table["lag"][colour] = (256 * steps[:, Goal.CORNER] + in_frame) * 8
        table["lag"][colour, NOWHERE] = 2**24

        block = table["square_block"][colour]
        block[:, [Square.FILE, Square.RANK]] = table["coordinates"][in_frame]
        block[:, Square.TO_CORNER] = per_width * steps[:, Goal.CORNER]
        block[:, Square.TO_SIDES] = per_width * steps[:, Goal.LEFT_SIDE]
        block[:, Square.TO_SIDES + 1] = per_width * steps[:, Goal.RIGHT_SIDE]
        block[:, Square.TO_CENTRE] = per_width * steps[:, Goal.CENTRE]
        block[table["fronts"][colour], Square.IS_FRONT] = 1
        block[table["sides"][colour], Square.IS_SIDE] = 1

        tops_and_norths = np.array(POSE_FACES)[table["pose_in_frame"][colour], :2]
        table["pose_block"][colour] = tops_and_norths / FACES
