"""A whole game's chances, luck and mistakes.

Luck is how far a roll lifts a player's chance, and a mistake is how far a choice lowers it. So the
size of each can be read from the graph of the chances.
"""

import itertools
from collections.abc import Collection, Sequence

import numpy as np

from otonakodomo_env import Game, States
from otonakodomo_env.render import Event

from ..judge.chances import DECIMALS, best_options
from ..judge.costs import event_of, fall_in_chance
from ..pages.replay import Moment, Review
from .analyst import Analyst

MARKED = 5  # mistakes, and as many lucky rolls


def review(events: Sequence[Event[Game]], analyst: Analyst, marked: Collection[int] = ()) -> Review:
    """The events that are `marked` are shown as mistakes, as well as the largest."""
    chances: list[list[float] | None] = [None] * (len(events) + 1)
    first = sum(event.before.phase.startswith("setup") for event in events)
    if first == len(events):
        return Review(chances, [], analyst.note)
    positions = [*(event.before for event in events[first:]), events[-1].after]
    rows = analyst.chances(States.of(positions))
    chances[first:] = [None if np.isnan(row).any() else row.tolist() for row in rows]

    luck, slips = [], []
    for number, (before, after) in enumerate(itertools.pairwise(rows), first):
        event = events[number]
        if np.isnan(before + after).any():
            continue
        if event.kind == "roll":
            gains = (after - before).round(DECIMALS)
            luck.append(Moment("luck", number, int(gains.argmax()), float(gains.max())))
        elif not event.before.dice_to_roll:
            seat = event.before.player
            cost = float(fall_in_chance(before, after)[seat])
            slips.append(Moment("mistake", number, seat, cost))

    largest = _largest(slips, analyst)
    mistakes = [
        slip._replace(better=_better(events[slip.event].before))
        for slip in slips
        if slip in largest or slip.event in marked
    ]
    note = f"{analyst.doubt} {analyst.note}" if np.isnan(rows).any() else analyst.note
    return Review(chances, _largest(luck, analyst) + mistakes, note)


def _better(game: Game) -> Event[Game]:
    return event_of(game, best_options(States.of([game]))[0])


def _largest(moments: list[Moment], analyst: Analyst) -> list[Moment]:
    notable = [moment for moment in moments if moment.size >= analyst.margin]
    return sorted(notable, key=lambda moment: -moment.size)[:MARKED]
