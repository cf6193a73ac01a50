"""The roll by which people at a table choose the first dealer. The environments start after it."""

import random
from collections.abc import Sequence


def first_dealer(faces: Sequence[int]) -> int | None:
    """Who wins a roll of one die each, or None if all must roll again.

    The highest face wins or, if it is tied, the next highest.
    """
    for face in sorted(set(faces), reverse=True)[:2]:
        if faces.count(face) == 1:
            return faces.index(face)
    return None


def roll_for_deal(players: int, rng: random.Random) -> tuple[int, list[list[int]]]:
    """The first dealer, and every roll that it took to find one."""
    rolls: list[list[int]] = []
    while not rolls or (dealer := first_dealer(rolls[-1])) is None:
        rolls.append([rng.randint(1, 6) for _ in range(players)])
    return dealer, rolls


def in_words(rolls: Sequence[Sequence[int]], names: Sequence[str]) -> str:
    """The faces and the names are by seat, so the first has won."""
    told = (", ".join(map("{} {}".format, names, faces)) for faces in rolls)
    tied = rolls[0].count(max(rolls[0])) > 1
    ties = ""
    if tied:
        ties = "; if that is tied, the next highest; if nobody has that alone, all roll again"
    return (
        f"Opening roll: {'; again: '.join(told)}. The highest face wins{ties}. "
        f"{names[0]} will deal first."
    )
