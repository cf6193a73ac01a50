"""The potentials whose change is paid, by `shaping` and by `reward="progress"`."""

from .distance import player_distance
from .jit import compiled
from .rules import winner
from .state import Array, Phase, State, Tables


@compiled
def write_leads(state: State, tables: Tables, out: Array) -> None:
    """Each player's lead in distance over the others' mean; 0 once the game is decided.

    The unit is about the distance at the start of a game.
    """
    unit, total = 6.0 * tables.width, 0.0
    for player in range(tables.players):
        decided = state.phase == Phase.OVER
        out[player] = 0.0 if decided else player_distance(state, tables, player)
        total += out[player]
    for player in range(tables.players):
        out[player] = ((total - out[player]) / (tables.players - 1) - out[player]) / unit


@compiled
def write_progress(state: State, tables: Tables, out: Array) -> None:
    """Minus each player's own distance. The winner has none left, so all wins earn the same."""
    for player in range(tables.players):
        has_won = winner(state, tables) == player
        out[player] = 0.0 if has_won else -player_distance(state, tables, player)


@compiled
def write_potentials(state: State, tables: Tables, progress: bool, out: Array) -> None:
    if progress:
        write_progress(state, tables, out)
    else:
        write_leads(state, tables, out)
