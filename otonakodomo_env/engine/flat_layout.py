"""Where each field of a flat observation is. docs/encodings.md says what they hold.

Each enum gives the offsets of the fields in one kind of block, and ends with the block's size.
"""

import itertools
from enum import IntEnum

import numpy as np

from .state import Array

BOUND = 32  # no number is further from 0, on any board


class Square(IntEnum):
    FILE = 0
    RANK = 1
    TO_CORNER = 2
    TO_FRONT = 3
    TO_SIDES = 4
    TO_CENTRE = 6
    IS_FRONT = 7
    IS_SIDE = 8
    SIZE = 9


class Die(IntEnum):
    SQUARE = 0
    TOP = 9
    RUNNER = 15
    THREAT = 16
    MATCHED = 17
    SAVING = 18
    REACHES_FRONT = 19
    REACHES_CORNER = 20
    REACHES_SIDE = 21
    REACHES_CENTRE = 22
    SIZE = 23


class Position(IntEnum):
    FILE = 0
    RANK = 1
    TOP = 2
    NORTH = 3
    MATCHED = 4
    SIZE = 5


class Colour(IntEnum):
    MAY_ACT = 0
    YET_TO_ACT = 1
    QUALIFIED = 2
    FRONTS = 3
    SIDES = 4
    DISTANCE = 5
    TOPS = 6
    WINNING_FACES = 12
    SIZE = 18


class Field(IntEnum):
    PHASE = 0
    POOL = 16
    ACTOR = 22
    DEALER = 26
    CUBE = 30
    ACTIONS_LEFT = 36
    SWAPPED = 37
    WARP = 38
    EXTRA = 39
    ROUNDS_LEFT = 40
    PLAYERS = 41
    HELD = 44
    NEAREST = 45
    DISTANCES = 46
    BOARD = 50
    POSITIONS = 72
    COLOURS = 172
    DICE = 244
    CHOSEN_OWN_COLOUR = 474
    CHOSEN_COLOUR = 476
    CHOSEN_DIE = 494
    FELLOWS_TOPS = 517
    WINNING_TOPS = 523
    HAS_TARGET = 529
    TARGET = 530
    TARGET_SAVINGS = 539  # one for each square, to the end


_BLOCKS: dict[str, type[IntEnum]] = {
    "positions": Position,
    "colours": Colour,
    "chosen_colour": Colour,
    "dice": Die,
    "chosen_die": Die,
    "square": Square,
    "target": Square,
}


def list_fields(cells: int) -> dict[str, Array]:
    """The indices of each field, by name. Those in a block are named as "dice.square.file" is."""
    return _fields(Field, np.arange(Field.TARGET_SAVINGS + cells))


def _fields(block: type[IntEnum], indices: Array) -> dict[str, Array]:
    fields = {}
    starts = [(field.name.lower(), field.value) for field in block if field.name != "SIZE"]
    for (name, start), (_, end) in itertools.pairwise([*starts, ("", indices.shape[-1])]):
        fields[name] = indices[..., start:end]
        if inner := _BLOCKS.get(name):
            if end - start > inner["SIZE"]:
                fields[name] = fields[name].reshape(-1, inner["SIZE"])
            fields |= {f"{name}.{key}": at for key, at in _fields(inner, fields[name]).items()}
    return fields


def _scales() -> Array:
    """A network learns first from its largest inputs, so the many that are background are small."""
    fields = list_fields(0)
    scales = np.ones(Field.TARGET_SAVINGS, np.float32)
    by_field = {"board": 1 / 8, "positions": 1 / 8, "dice.square": 1 / 4, "dice.top": 1 / 4}
    by_field |= {"colours": 1 / 2, "dice.saving": 2, "chosen_die.saving": 2}
    for name, scale in by_field.items():
        scales[fields[name]] = scale
    return scales


#: What each number before the targets' savings is multiplied by. Powers of two lose nothing.
SCALES = _scales()
