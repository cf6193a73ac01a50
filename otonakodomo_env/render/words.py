"""The words that diagrams and pictures share."""

from ..formats.board import COLOUR_NAMES
from ..formats.position import Position


def colours_of(position: Position, player: int) -> list[str]:
    owned = position._tables["owned"][0, player]
    return [name for colour, name in enumerate(COLOUR_NAMES) if owned >> colour & 1]


def headline(position: Position) -> str:
    outcome = position.outcome
    if outcome is None:
        stage = "Set-up" if position.phase.startswith("setup") else f"Round {position.rounds + 1}"
        return f"{stage}: player {position.player} to {'roll' if position.dice_to_roll else 'play'}"
    if outcome.reason == "round_limit":
        return f"Drawn after {position.rounds} rounds"
    if outcome.reason == "forfeit":
        return f"Player {outcome.offender} forfeits"
    return f"Player {outcome.winner} wins in round {position.rounds + 1}"


def pool_label(position: Position) -> str:
    return "to place" if position.phase == "setup" else "purple dice"
