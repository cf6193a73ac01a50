"""The checks on what the public functions of this package are given."""

from collections.abc import Sequence

from .._util.checks import brief, is_sequence
from ..formats.position import Position


def check_kind(name: str, value: object, kind: type = Position) -> None:
    if not isinstance(value, kind):
        wanted = "Game" if kind is Position else kind.__name__
        raise ValueError(f"{name} must be of type {wanted}, not {brief(value)}")


def seat_names(position: Position, names: Sequence[str] | None) -> Sequence[str]:
    """A name for each seat: those given, or "Player 0" and so on."""
    check_kind("position", position)
    if names is None:
        return [f"Player {seat}" for seat in range(position._players)]
    listed = is_sequence(names) and all(isinstance(name, str) for name in names)
    if not listed or len(names) != position._players:
        raise ValueError(f"names must be {position._players} names, not {brief(names)}")
    return [str(name) for name in names]
