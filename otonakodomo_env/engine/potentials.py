"""The potentials whose change is paid, by `shaping` and by `reward="progress"`."""

from .bits import is_legal
from .distance import player_distance
from .jit import compiled
from .rules import winner
from .state import SQUARE, Array, Phase, State, Tables


@compiled
def write_leads(state: State, tables: Tables, out: Array) -> None:
    """Each player's lead in distance over the others' mean; 0 once the game is decided.

    The unit is about the distance at the start of a game.
    """
    unit = 6.0 * tables.width
    total = 0.0
    for player in range(tables.players):
        decided = state.phase == Phase.OVER
        out[player] = 0.0 if decided else player_distance(state, tables, player)
        total += out[player]
    for player in range(tables.players):
        out[player] = ((total - out[player]) / (tables.players - 1) - out[player]) / unit


@compiled
def progress_of(state: State, tables: Tables, player: int) -> float:
    """Minus a player's own distance. The winner has none left, so all wins earn the same."""
    has_won = winner(state, tables) == player
    return 0.0 if has_won else -player_distance(state, tables, player)


@compiled
def may_change_progress(state: State, tables: Tables, action: int) -> bool:
    """Whether an id may move a die or end the game. Four steps in five do neither."""
    moves = state.phase == Phase.LAND or state.phase == Phase.CUBE_POSE
    may_end = action == SQUARE + tables.centre or state.rounds + 1 >= tables.max_rounds
    return moves or may_end or not is_legal(state, action)


@compiled
def write_potentials(state: State, tables: Tables, progress: bool, out: Array) -> None:
    if progress:
        for player in range(tables.players):
            out[player] = progress_of(state, tables, player)
    else:
        write_leads(state, tables, out)
