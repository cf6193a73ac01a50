"""What an agent would play now, beside the analyst's best options and its chances."""

from collections.abc import Sequence

import numpy as np

from otonakodomo_env import Game, States, render
from otonakodomo_env.render import Event

from ..judge.costs import event_of
from ..pages.frames import Json
from .analyst import Analyst
from .session import Session

SHOWN = 5  # options


def suggestion(event: Event[Game]) -> Json:
    """An option in words and on the board, with the steps that play it."""
    return {
        "text": event.advise(),
        "name": event.notation,
        "steps": event.steps,
        "svg": render.board_svg(event.before, planned=event),
    }


def analysis(session: Session, name: str, steps: Sequence[int], analyst: Analyst) -> Json:
    """`steps` are the choice of the agent `name`, which heads the options. The rest are ranked.

    The analyst is never at odds with its own list: it suggests what it rates highest.
    """
    game = session.game
    options = [steps, *analyst.best(game, SHOWN, besides=steps)]
    events = [event_of(session.settled, (*session.pending, *rest)) for rest in options]
    rated = list(zip(events, analyst.rate(events), strict=True))
    listed = _best_first(rated) if name == analyst.name else [rated[0], *_best_first(rated[1:])]
    pick = listed[0][0]
    verb = "would play" if pick is events[0] else "suggests"

    (chances,) = analyst.chances(States.of([game]))
    known = not np.isnan(chances).any()
    return {
        "advice": f"{name} {verb} {pick.notation}",
        "adviser": name,
        "note": analyst.note if known else f"{analyst.doubt} {analyst.note}",
        "chances": chances.tolist() if known else [],
        "options": [
            suggestion(event) | {"chance": rating if known else None}
            for event, rating in listed[:SHOWN]
        ],
    }


def _best_first(rated: list[tuple[Event[Game], float]]) -> list[tuple[Event[Game], float]]:
    return sorted(rated, key=lambda pair: -pair[1])
