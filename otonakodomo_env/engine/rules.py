"""The course of a game: set-up, rounds, turns, entry and the cube. Moves are in `reach`.

[R1] to [R17] are the rulings in docs/rules.md.
"""

from .bits import has, top
from .distance import nearest_player
from .jit import compiled
from .state import (
    COLOURS,
    CUBE,
    DICE,
    EDGE,
    EMPTY,
    FACES,
    NO_DIE,
    NOBODY,
    NOWHERE,
    ON_CENTRE,
    SPENT,
    Ending,
    Phase,
    State,
    Tables,
)


@compiled
def start_game(state: State, tables: Tables) -> None:
    state.rounds = state.player = state.dealer = state.actions_left = 0
    state.swapped = state.warp = state.extra = False
    state.phase = Phase.SETUP_ROLL
    state.ending = Ending.NONE
    state.cube = tables.cube_at_start
    state.qualified = tables.qualified_at_start
    state.may_act = 1
    state.die = 0
    state.target = state.trail.origin = NOWHERE
    for face in range(FACES):
        state.pool[face] = 0
    for die in range(COLOURS * DICE):
        state.square[die] = NOWHERE
        state.pose[die] = 0
    list_occupants(state, tables)


@compiled
def list_occupants(state: State, tables: Tables) -> None:
    """Fill `state.occupant`, from the dice's squares and the cube."""
    for square in range(NOWHERE):
        state.occupant[square] = EMPTY
    state.occupant[tables.centre] = CUBE if state.cube == ON_CENTRE else EMPTY
    for die in range(COLOURS * DICE):
        state.occupant[state.square[die]] = die
    state.occupant[NOWHERE] = EDGE


@compiled
def dice_to_roll(state: State, tables: Tables) -> int:
    """How many dice are due; 0 when a player is to act, or the game is over.

    Examples:
        ```python
        if dice_to_roll(state, tables): ...  # a chance node
        ```
    """
    if state.phase == Phase.SETUP_ROLL:
        return DICE
    if state.phase == Phase.ROLL and state.ending == Ending.NONE:
        return tables.colours + (1 if state.extra else 0)
    return 0


@compiled
def accept_roll(state: State, tables: Tables) -> None:
    """Go on, once the caller has put the dice that were rolled into `state.pool`."""
    if state.phase == Phase.SETUP_ROLL:
        state.phase = Phase.SETUP
        return
    rolled = dice_to_roll(state, tables)
    for face in range(FACES):
        if state.pool[face] == rolled:
            state.warp = tables.warps
    start_turn(state, tables, state.dealer)


@compiled
def put(state: State, die: int, square: int, pose: int) -> None:
    if state.square[die] != NOWHERE:
        state.occupant[state.square[die]] = EMPTY
    state.occupant[square] = die
    state.square[die] = square
    state.pose[die] = pose


@compiled
def place(state: State, tables: Tables, pose: int) -> None:
    """Set-up: fill the next start square."""
    colour = state.die // DICE
    index = state.die % DICE
    put(state, state.die, tables.starts[colour, index], pose)
    state.pool[top(pose) - 1] -= 1
    state.die += 1
    if index < DICE - 1:
        return
    if colour + 1 < tables.colours:
        state.phase = Phase.SETUP_ROLL
        state.player = tables.owner[colour + 1]
        state.may_act = 1 << (colour + 1)
    else:
        start_round(state, tables)


@compiled
def start_round(state: State, tables: Tables) -> None:
    state.player = state.dealer
    state.may_act = 0
    state.actions_left = 0
    state.phase = Phase.ROLL
    if state.rounds >= tables.max_rounds:
        stop_at_limit(state, tables)
    elif state.cube == state.dealer:
        state.phase = Phase.LEAD


@compiled
def stop_at_limit(state: State, tables: Tables) -> None:
    """The round limit gives a draw, or the win to the player nearest to the goal [R14]."""
    if not tables.nearest:
        state.ending = Ending.ROUND_LIMIT
        return
    nearest = nearest_player(state, tables)
    if nearest == NOBODY:
        stop_game(state, Ending.TIE)
    else:
        state.player = nearest
        stop_game(state, Ending.NEAREST)


@compiled
def lead(state: State, extra: bool) -> None:
    """The cube's holder chooses to roll, as usual or with one more die."""
    state.phase = Phase.ROLL
    state.extra = extra
    clear_trail(state)


@compiled
def start_turn(state: State, tables: Tables, player: int) -> None:
    state.phase = Phase.ACT
    state.player = player
    state.may_act = tables.owned[player]
    state.actions_left = tables.actions


@compiled
def next_player(tables: Tables, player: int) -> int:
    """The seat that comes after another.

    Examples:
        ```python
        follower = next_player(tables, state.player)
        ```
    """
    return player + 1 if player + 1 < tables.players else 0


@compiled
def end_round(state: State, tables: Tables) -> None:
    state.rounds += 1
    state.dealer = next_player(tables, state.dealer)
    start_round(state, tables)


@compiled
def end_turn(state: State, tables: Tables) -> None:
    state.warp = False
    following = next_player(tables, state.player)
    if state.extra:  # [R17]
        state.phase = Phase.DISCARD
        state.may_act = 0
    elif following == state.dealer:
        end_round(state, tables)
    else:
        start_turn(state, tables, following)


@compiled
def end_action(state: State, tables: Tables, face: int, used: int) -> None:
    """Take the purple die showing `face`, for an action that used up the colours in `used`."""
    state.pool[face - 1] -= 1
    state.swapped = False
    state.actions_left -= 1
    if state.actions_left == 0:
        end_turn(state, tables)
    else:  # [R15]
        state.phase = Phase.ACT
        state.may_act = tables.owned[state.player] & ~used


@compiled
def pass_action(state: State, tables: Tables, face: int) -> None:
    clear_trail(state)
    end_action(state, tables, face, state.may_act if state.swapped else 0)


@compiled
def discard(state: State, tables: Tables, face: int) -> None:
    state.pool[face - 1] -= 1
    state.extra = False
    clear_trail(state)
    end_turn(state, tables)


@compiled
def set_die(state: State, tables: Tables, die: int, pose: int) -> None:
    state.pose[die] = pose
    clear_trail(state)
    end_action(state, tables, top(pose), 1 << (die // DICE))


@compiled
def warp_face(state: State) -> int:
    """The face that all purple dice show, when `state.warp` is set."""
    face = 1
    while state.pool[face - 1] == 0:
        face += 1
    return face


@compiled
def clear_trail(state: State) -> None:
    """The last thing to happen was no move."""
    state.trail.origin = NOWHERE


@compiled
def leave_trail(state: State, tables: Tables, die: int, square: int, pose: int) -> None:
    trail = state.trail
    trail.origin = state.square[die]
    trail.target = square
    trail.cube_move = False
    trail.pose_before = state.pose[die]
    trail.pose_after = pose
    trail.cube_on_centre = state.cube == ON_CENTRE
    trail.centre_open = centre_is_open(state, tables, die)


@compiled
def move_die(state: State, tables: Tables, die: int, square: int, pose: int) -> None:
    """End a move or a warp on `square`."""
    face = warp_face(state) if state.warp else top(state.pose[die])
    leave_trail(state, tables, die, square, pose)
    state.trail.cube_move = face != top(state.pose[die])  # only a warp can take that face
    put(state, die, square, pose)
    if square == tables.centre:  # [R13]
        state.pool[face - 1] -= 1
        stop_game(state, Ending.CENTRE)
    else:
        note_entry(state, tables, die // DICE)
        end_action(state, tables, face, 1 << (die // DICE))


@compiled
def cube_move(state: State, tables: Tables, die: int, square: int, pose: int) -> None:
    leave_trail(state, tables, die, square, pose)
    put(state, die, square, pose)
    state.cube = SPENT
    state.trail.cube_move = True
    note_entry(state, tables, die // DICE)
    end_round(state, tables)


@compiled
def exchange(state: State, die: int, partner: int) -> None:
    """Swap two dice's top faces, which binds the action to their colour [R10]."""
    state.pose[die], state.pose[partner] = state.pose[partner], state.pose[die]
    state.swapped = True
    state.may_act = 1 << (die // DICE)
    clear_trail(state)


@compiled
def stop_game(state: State, ending: Ending) -> None:
    """End the game, with `state.player` as its winner or offender. The round is cleared away."""
    state.phase = Phase.OVER
    state.ending = ending
    state.may_act = state.actions_left = 0
    state.swapped = state.warp = state.extra = False
    for face in range(FACES):
        state.pool[face] = 0


@compiled
def holds(state: State, square: int, colour: int, without: int) -> int:
    """1 if a die of `colour`, other than die `without`, stands on `square`."""
    die = state.occupant[square]
    return 1 if die // DICE == colour and die != without else 0


@compiled
def areas_held(state: State, tables: Tables, colour: int, without: int) -> tuple[int, int]:
    """On how many of its fronts, and of its sides, a colour stands.

    Examples:
        ```python
        fronts, sides = areas_held(state, tables, colour, NO_DIE)
        ```
    """
    fronts = sides = 0
    for index in range(4):
        fronts += holds(state, tables.fronts[colour, index], colour, without)
    for index in range(2):
        sides += holds(state, tables.sides[colour, index], colour, without)
    return fronts, sides


@compiled
def meets_entry(state: State, tables: Tables, colour: int, without: int) -> bool:
    """Whether a colour's dice, but for die `without`, meet the entry condition.

    Examples:
        ```python
        may_leave = meets_entry(state, tables, die // DICE, die)
        ```
    """
    fronts, sides = areas_held(state, tables, colour, without)
    return fronts >= 3 or (fronts == 2 and sides == 2)


@compiled
def note_entry(state: State, tables: Tables, colour: int) -> None:
    """After a die of `colour` has moved: qualify the colour, and award the cube."""
    player = tables.owner[colour]
    earned = holds(state, tables.fronts[colour, 0], colour, NO_DIE) == 1
    if not has(state.qualified, colour) and meets_entry(state, tables, colour, NO_DIE):
        earned = earned or state.qualified & ~tables.owned[player] != 0  # [R11]
        state.qualified |= 1 << colour
    if earned and state.cube == ON_CENTRE:
        state.cube = player
        state.occupant[tables.centre] = EMPTY


@compiled(inline=True)
def centre_is_open(state: State, tables: Tables, die: int) -> bool:
    """Whether a die may cross the centre, and win by ending on it.

    Examples:
        ```python
        is_runner = centre_is_open(state, tables, die)
        ```
    """
    if state.cube == ON_CENTRE or not has(state.qualified, die // DICE):
        return False
    return not tables.held or meets_entry(state, tables, die // DICE, die)  # [R12]


@compiled
def swappers(state: State, tables: Tables) -> int:
    """The set of dice that can start a swap: on their own side square, and free to act."""
    if state.swapped or not tables.swaps:
        return 0
    dice = 0
    for colour in range(COLOURS):
        if has(state.may_act, colour):
            for index in range(2):
                if holds(state, tables.sides[colour, index], colour, NO_DIE):
                    dice |= 1 << state.occupant[tables.sides[colour, index]]
    return dice


@compiled
def dice_of(colours: int) -> int:
    """The set of all dice of a set of colours."""
    dice = 0
    for colour in range(COLOURS):
        dice |= has(colours, colour) * 0b11111 << DICE * colour
    return dice


@compiled
def winner(state: State, tables: Tables) -> int:
    """The seat that has won, or -1. A forfeit has a winner only where one other player is left.

    Examples:
        ```python
        if winner(trial[0], tables) == state.player: ...
        ```
    """
    if state.ending == Ending.CENTRE or state.ending == Ending.NEAREST:
        return state.player
    if state.ending == Ending.FORFEIT and tables.players == 2:
        return next_player(tables, state.player)
    return NOBODY


@compiled
def reward(state: State, tables: Tables, player: int) -> float:
    """A seat's reward for the outcome; 0 until there is one, and in a draw.

    Examples:
        ```python
        values[seat] = reward(trial[0], tables, seat)
        ```
    """
    if state.phase != Phase.OVER or state.ending == Ending.TIE:
        return 0.0
    share = 1.0 if player == state.player else -1.0 / (tables.players - 1)
    return -share if state.ending == Ending.FORFEIT else share
