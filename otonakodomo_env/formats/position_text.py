"""The one-line text of a position. docs/formats.md describes it."""

import re
from collections.abc import Sequence

import numpy as np

from .._util.checks import brief, check_choice, check_id, check_name, check_text
from .._util.text import normalise
from ..engine import single
from ..engine.observation import has_chosen_die, has_chosen_target
from ..engine.state import (
    DICE,
    EMPTY,
    FACES,
    NOWHERE,
    ON_CENTRE,
    SPENT,
    STATE,
    Array,
    Ending,
    Phase,
    State,
    Tables,
)
from . import consistency
from .board import COLOUR_NAMES, square_name, square_number
from .names import POSE_NAMES, colour_names, pose_number
from .position import Position

HEADER = "dicemond/1"
MAX_TEXT = 10_000  # characters

_PHASES = {phase.name.lower(): phase for phase in Phase}
_ENDINGS = {ending.name.lower(): ending for ending in Ending}
_CUBE = {"centre": ON_CENTRE, "spent": SPENT}
_FLAGS = ("swapped", "warp", "extra")
_KEYS = (
    *COLOUR_NAMES,
    *("rounds", "dealer", "player", "phase", "pool", "cube", "qualified"),
    *("actions_left", "may_act", "flags", "die", "target", "ending"),
)


def write(position: Position, rules: str) -> str:
    """`rules` is their text."""
    state = position._state.view(np.recarray)[0]
    size = position._size
    fields: dict[str, object] = {
        "rounds": state.rounds,
        "dealer": state.dealer,
        "player": state.player,
        "phase": Phase(state.phase).name.lower(),
    }
    dice = list(zip(state.square.tolist(), state.pose.tolist(), strict=True))
    for colour, name in enumerate(COLOUR_NAMES):
        own = sorted(die for die in dice[DICE * colour :][:DICE] if die[0] != NOWHERE)
        fields[name] = ",".join(f"{square_name(s, size)}:{POSE_NAMES[pose]}" for s, pose in own)
    fields |= {
        "pool": "".join(str(face) * n for face, n in enumerate(state.pool.tolist(), 1)),
        "cube": {ON_CENTRE: "centre", SPENT: "spent"}.get(int(state.cube), state.cube),
        "qualified": ",".join(colour_names(state.qualified)),
        "actions_left": state.actions_left or "",
        "may_act": ",".join(colour_names(state.may_act)),
        "flags": ",".join(flag for flag in _FLAGS if state[flag]),
        "die": square_name(dice[state.die][0], size) if has_chosen_die(state) else "",
        "target": square_name(int(state.target), size) if has_chosen_target(state) else "",
        "ending": Ending(state.ending).name.lower() if state.ending else "",
    }
    given = (f"{key}={value}" for key, value in fields.items() if str(value))
    return " ".join([HEADER, rules, *given])


def split(text: str, rule_names: Sequence[str]) -> dict[str, str]:
    """The text of each field."""
    line = " ".join(normalise(check_text("a position", text, MAX_TEXT)).lower().split())
    line = re.sub(r" ?([=:,]) ?", r"\1", line.strip("\"'` "))
    words = re.sub(r",(?=\w+=|$)|;", " ", line).split()  # fields may be listed with commas too
    if not words or words[0] != HEADER:
        newer = words and words[0].startswith("dicemond/")
        hint = "; a later release of otonakodomo-env may read it" if newer else ""
        raise ValueError(f"a position starts with {HEADER!r}, not {brief(text[:20])}{hint}")
    fields: dict[str, str] = {}
    for word in words[1:]:
        key, _, value = word.partition("=")
        check_name("a position's field", key, [*rule_names, *_KEYS])
        if not value or "=" in value or key in fields:
            raise ValueError(f"a position needs one value for {key}")
        fields[key] = value
    return fields


def read(fields: dict[str, str], tables: Array) -> Array:
    """A one-element STATE array, from what `split` gave."""
    states = np.zeros(1, STATE)
    table = tables.view(np.recarray)[0]
    single.start(states, tables)
    try:
        state = states.view(np.recarray)[0]
        _read_dice(fields, table, state)
        _read_turn(fields, table, state)
        consistency.check(states, tables)
    except ValueError as error:
        raise ValueError(f"impossible position: {error}") from None
    return states


def _items(fields: dict[str, str], key: str) -> list[str]:
    return fields[key].split(",") if key in fields else []


def _number(fields: dict[str, str], key: str, default: int, high: int) -> int:
    value = fields.get(key, str(default))
    digits = value.isascii() and value.isdigit() and len(value) < 10
    return check_id(key, int(value) if digits else value, 0, high)


def _colours(fields: dict[str, str], key: str, table: Tables) -> int:
    in_play = COLOUR_NAMES[: table.colours]
    return sum(
        {1 << in_play.index(check_choice(key, name, in_play)) for name in _items(fields, key)}
    )


def _read_dice(fields: dict[str, str], table: Tables, state: State) -> None:
    """The cube and the qualified colours are as at the start, unless they are given."""
    if "cube" in fields:
        cube = check_choice("cube", fields["cube"], [*_CUBE, *map(str, range(table.players))])
        state.cube = _CUBE[cube] if cube in _CUBE else int(cube)
    if state.cube != ON_CENTRE:
        state.occupant[table.centre] = EMPTY
    for colour, name in enumerate(COLOUR_NAMES):
        items = _items(fields, name)
        if len(items) > DICE:
            raise ValueError(f"{name} has {len(items)} dice, not {DICE}")
        for die, item in enumerate(items, DICE * colour):
            where, _, pose = item.partition(":")
            square = square_number(where, int(table.width))
            if state.occupant[square] != EMPTY:
                raise ValueError(f"two pieces stand on {where}")
            state.square[die] = square
            state.pose[die] = pose_number(pose)
            state.occupant[square] = die
    if "qualified" in fields:
        state.qualified = _colours(fields, "qualified", table)


def _read_turn(fields: dict[str, str], table: Tables, state: State) -> None:
    """Fields that are left out describe the start of the dealer's turn."""
    state.phase = _PHASES[check_choice("phase", fields.get("phase", "act"), _PHASES)]
    state.ending = _ENDINGS[check_choice("ending", fields.get("ending", "none"), _ENDINGS)]
    state.rounds = _number(fields, "rounds", 0, table.max_rounds)
    state.dealer = _number(fields, "dealer", state.rounds % table.players, table.players - 1)
    state.player = _number(fields, "player", state.dealer, table.players - 1)
    in_turn = Phase.ACT <= state.phase <= Phase.SWAP_PARTNER_POSE
    state.actions_left = _number(fields, "actions_left", table["actions"] * in_turn, 2)
    state.may_act = _colours(fields, "may_act", table) or table["owned"][state.player] * in_turn
    for flag in _items(fields, "flags"):
        state[check_choice("a flag", flag, _FLAGS)] = True
    pool = fields.get("pool", "")
    if len(pool) > DICE or pool.strip("123456"):
        raise ValueError(f"pool must be up to {DICE} faces, such as 1336, not {brief(pool)}")
    state.pool[:] = [pool.count(str(face)) for face in range(1, FACES + 1)]

    for key, wanted in (("die", has_chosen_die(state)), ("target", has_chosen_target(state))):
        if wanted != (key in fields):
            phase = Phase(state.phase).name.lower()
            raise ValueError(f"phase {phase} {'needs a' if wanted else 'has no'} {key}")
    if "die" in fields:
        state.die = state.occupant[square_number(fields["die"], int(table.width))]
        if state.die >= len(state.square):
            raise ValueError(f"no die stands on {fields['die']}")
    else:  # the next to be placed, if this is the set-up
        state.die = (state.square != NOWHERE).sum()
    if "target" in fields:
        state.target = square_number(fields["target"], int(table.width))
