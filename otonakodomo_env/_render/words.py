"""The words that diagrams and pictures share."""

from .._board import COLOUR_NAMES
from .._game import Game


def colours_of(game: Game, player: int) -> list[str]:
    owned = game._tables["owned"][0, player]
    return [name for colour, name in enumerate(COLOUR_NAMES) if owned >> colour & 1]


def headline(game: Game) -> str:
    outcome = game.outcome
    if outcome is None:
        stage = "Set-up" if game.phase.startswith("setup") else f"Round {game.rounds + 1}"
        return f"{stage}: player {game.player} to {'roll' if game.dice_to_roll else 'play'}"
    if outcome.reason == "round_limit":
        return f"Drawn after {game.rounds} rounds"
    if outcome.reason == "forfeit":
        return f"Player {outcome.offender} forfeits"
    return f"Player {outcome.winner} wins in round {game.rounds + 1}"


def pool_label(game: Game) -> str:
    return "to place" if game.phase == "setup" else "purple dice"
