"""The words that diagrams, pictures and sentences share."""

from collections.abc import Iterable, Sequence

from ..engine.state import DICE
from ..formats.board import COLOUR_NAMES
from ..formats.position import Position
from .checks import seat_names

YOU = "You"  # the one name that takes verbs in the second person


def colours_of(position: Position, player: int) -> list[str]:
    owned = position._tables["owned"][0, player]
    return [name for colour, name in enumerate(COLOUR_NAMES) if owned >> colour & 1]


def colour_setting_up(position: Position) -> str:
    return COLOUR_NAMES[position._get("may_act").bit_length() - 1]


def verb_ending(name: str) -> str:
    return "" if name == YOU else "s"


def listed(items: Iterable[object]) -> str:
    """As in "1, 2 and 3"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def stage(position: Position) -> str:
    return "Set-up" if position.phase.startswith("setup") else f"Round {position.rounds + 1}"


def headline(position: Position) -> str:
    """The line under a diagram or a picture."""
    outcome = position.outcome
    if outcome is None:
        verb = "roll" if position.dice_to_roll else "play"
        return f"{stage(position)}: player {position.player} to {verb}"
    if outcome.reason == "forfeit":
        return f"Player {outcome.offender} forfeits"
    if outcome.reason == "centre":
        return f"Player {outcome.winner} wins in round {position.rounds + 1}"
    played = counted(position.rounds, "round")
    if outcome.winner is not None:
        return f"Player {outcome.winner} wins as the nearest after {played}"
    if outcome.reason == "nearest":
        return f"Drawn after {played}, tied for nearest"
    return f"Drawn after {played}"


def describe(position: Position, names: Sequence[str] | None = None) -> str:
    """Whose turn it is or, at the end, who won and why.

    Args:
        position: a `Game`.
        names: one for each seat; by default "Player 0" and so on. "You" is addressed as such.

    Examples:
        >>> from otonakodomo_env import Game
        >>> describe(Game(), ["Ann", "Bo"])
        'Set-up: Ann to roll'
    """
    names = seat_names(position, names)
    outcome = position.outcome
    if outcome is None:
        verb = "roll" if position.dice_to_roll else "play"
        return f"{stage(position)}: {names[position.player]} to {verb}"
    winner = None if outcome.winner is None else names[outcome.winner]
    result = (
        f"{winner} win{verb_ending(winner)}" if winner is not None else "The others share the win"
    )
    if outcome.offender is not None:
        return f"{result}: {names[outcome.offender]} forfeited in round {position.rounds + 1}."
    if outcome.reason == "centre":
        centre = position._get("occupant")[position._tables["centre"][0]]
        colour = COLOUR_NAMES[centre // DICE]
        return f"{result} in round {position.rounds + 1}: a {colour} die reached the centre."
    limit = f"the limit of {counted(position.rounds, 'round')}"
    if outcome.reason == "round_limit":
        return f"A draw: nobody reached the centre within {limit}."
    if winner is None:
        return f"A draw: at {limit}, players were tied for the least distance still to go."
    return f"{result} at {limit}, with the least distance still to go."


def pool_label(position: Position) -> str:
    return "to place" if position.phase == "setup" else "purple dice"
