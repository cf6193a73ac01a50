"""A whole game's chances, luck and mistakes."""

from collections.abc import Sequence

import numpy as np

from otonakodomo_env import Game, States
from otonakodomo_env.render import Event

from ..judge.costs import ROLLOUTS, cost_of_event, event_of
from ..pages.replay import Moment, Review
from .analyst import Analyst

MARKED = 5  # mistakes, and as many lucky rolls


def review(events: Sequence[Event[Game]], analyst: Analyst) -> Review:
    played = [n for n, event in enumerate(events) if not event.before.phase.startswith("setup")]
    chances: list[list[float] | None] = [None] * (len(events) + 1)
    if not played:
        return Review(chances, [], analyst.note)
    games = [*(events[n].before for n in played), events[-1].after]
    rows = analyst.chances(States.of(games)).round(4)
    chances[played[0] :] = [None if np.isnan(row).any() else row.tolist() for row in rows]
    luck, mistakes = [], []
    for number in played:
        event, before, after = events[number], chances[number], chances[number + 1]
        if before is None or after is None:
            continue
        if event.kind == "roll":
            gains = np.subtract(after, before)
            luck.append(Moment("luck", number, int(gains.argmax()), float(gains.max())))
        elif cost := cost_of_event(event, ROLLOUTS):
            _, size, _, steps = cost
            better = event_of(event.before, steps[steps >= 0].tolist())
            mistakes.append(Moment("mistake", number, event.before.player, float(size), better))
    note = f"{analyst.doubt} {analyst.note}" if np.isnan(rows).any() else analyst.note
    return Review(chances, _largest(luck, analyst) + _largest(mistakes, analyst), note)


def _largest(moments: list[Moment], analyst: Analyst) -> list[Moment]:
    notable = [moment for moment in moments if moment.size >= analyst.margin]
    return sorted(notable, key=lambda moment: -moment.size)[:MARKED]
