"""What a flat observation says about the dice that takes work to find: places, reach and savings.

None of it changes while a player goes from choosing a die to choosing its pose, so a batch finds
it once for each action. Where a function takes a `trial`, it changes that to ask "what if", and
leaves it as it was.
"""

from .bitboards import Squares, is_empty, load, meet, minus, only
from .bits import has, lowest, top, wide
from .distance import colour_distance
from .flat_ids import lag, lags_of, place_among
from .jit import compiled
from .reach import action_targets, cube_move_targets, occupied, winning_tops
from .rules import areas_held, centre_is_open, dice_of, next_player
from .savings import least_distance
from .state import DICE, NO_DIE, NOWHERE, Facts, Phase, State, Tables

# The bits of `Facts.reaches`, in the order of their fields in a die's block.
FRONT = 1
CORNER = 2
SIDE = 4
CENTRE = 8


@compiled(inline=True)
def continues_action(state: State) -> bool:
    """Whether the last step only chose a die or a target, and so left the facts as they were."""
    return state.phase == Phase.DIE or state.phase == Phase.LAND


@compiled(inline=True)
def is_cube_move_open(state: State) -> bool:
    """Whether the player to act may make the cube move, or is about to choose its die or square."""
    phase = state.phase
    return phase == Phase.LEAD or phase == Phase.CUBE_DIE or phase == Phase.CUBE_TARGET


@compiled(inline=True)
def colours_yet_to_act(state: State, tables: Tables) -> int:
    """The set of the colours that may still take one of the purple dice now left.

    Examples:
        ```python
        is_waiting = has(colours_yet_to_act(state, tables), colour)
        ```
    """
    if not Phase.ACT <= state.phase <= Phase.SWAP_PARTNER_POSE and state.phase != Phase.DISCARD:
        return 0
    colours = wide(tables.owned[state.player] if state.actions_left == 2 else state.may_act)
    player = next_player(tables, state.player)
    while player != state.dealer:
        colours |= tables.owned[player]
        player = next_player(tables, player)
    return colours


@compiled(inline=True)
def targets_of(state: State, tables: Tables, pieces: Squares, die: int) -> Squares:
    """Where a die can go: with the purple dice left, or by the cube move."""
    if is_cube_move_open(state):
        return cube_move_targets(state, tables, pieces)
    return action_targets(state, tables, pieces, die)


@compiled(inline=True)
def note_colour(state: State, tables: Tables, colour: int, facts: Facts) -> None:
    facts.distance[colour] = colour_distance(state, tables, colour)
    facts.fronts[colour], facts.sides[colour] = areas_held(state, tables, colour, NO_DIE)
    lags = lags_of(state, tables, colour)
    for index in range(DICE):
        die = DICE * colour + index
        facts.place[die] = place_among(lags, lag(state, tables, colour, index))
        facts.matched |= (state.pool[top(state.pose[die]) - 1] != 0) << die


@compiled(inline=True)
def note_runner(state: State, tables: Tables, pieces: Squares, die: int, facts: Facts) -> None:
    """Whether the centre is open to a die, and whether its top could take it there."""
    square = state.square[die]
    if square != NOWHERE and centre_is_open(state, tables, die):
        face = top(state.pose[die])
        facts.runners |= 1 << die
        tops = winning_tops(state, tables, pieces, die, square, face)
        facts.threats |= has(tops, face - 1) << die


@compiled(inline=True)
def note_reach(trial: State, tables: Tables, pieces: Squares, die: int, facts: Facts) -> None:
    """Which goals a die can get to, and the most distance that it can save."""
    colour = die // DICE
    targets = targets_of(trial, tables, pieces, die)
    elsewhere = minus(targets, only(tables, trial.square[die]))
    facts.reaches[die] = (
        FRONT * meet(elsewhere, load(tables.front_squares[colour]))
        | CORNER * meet(targets, only(tables, tables.fronts[colour, 0]))
        | SIDE * meet(elsewhere, load(tables.side_squares[colour]))
        | CENTRE * meet(targets, only(tables, tables.centre))
    )
    if not is_empty(elsewhere):
        now = wide(facts.distance[colour])
        facts.saving[die] = now - least_distance(trial, tables, die, elsewhere, now)


@compiled(inline=True)
def dice_that_can_go(state: State, tables: Tables, observer: int, facts: Facts) -> int:
    """Those of the observer's that have a matching purple die, a warp or the cube move."""
    own = dice_of(tables.owned[observer])
    if observer == state.player and is_cube_move_open(state):
        return own
    if observer == state.player and state.warp:
        return own & dice_of(facts.yet_to_act)
    return own & facts.matched


@compiled
def find_facts(trial: State, tables: Tables, observer: int, facts: Facts) -> None:
    facts.yet_to_act = colours_yet_to_act(trial, tables)
    facts.matched = facts.runners = facts.threats = 0
    for die in range(len(facts.saving)):
        facts.saving[die] = facts.reaches[die] = 0
    for colour in range(tables.colours):
        note_colour(trial, tables, colour, facts)
    facts.matched &= dice_of(facts.yet_to_act)

    pieces = occupied(trial, tables)
    dice = dice_of(trial.qualified)
    while dice:
        note_runner(trial, tables, pieces, lowest(dice), facts)
        dice &= dice - 1
    dice = dice_that_can_go(trial, tables, observer, facts)
    while dice:
        note_reach(trial, tables, pieces, lowest(dice), facts)
        dice &= dice - 1
    facts.known = True
