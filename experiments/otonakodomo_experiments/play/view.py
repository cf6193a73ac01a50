"""What the page shows of a game: the board, the players, and what has just happened."""

from collections.abc import Sequence

from otonakodomo_env import Game, render
from otonakodomo_env.render import Event

from ..pages.frames import Json, ending, frame
from .choices import choices, remarks
from .players import HUMAN
from .prompts import prompt, tray_title
from .session import Session

MAX_TOLD = 40


def view(session: Session) -> Json:
    game, names, recent = session.game, session.names, _recent(session)
    shown = frame(game, names, () if session.pending else recent)
    shown["headline"] = render.describe(game, names)
    if game.is_over:
        shown |= {"headline": "Game over", "prompt": ending(game, names, session.fault)}
    elif session.agent_to_act:
        shown["prompt"] = f"{names[game.player]} is {'paused' if session.paused else 'playing'}."
    else:
        shown["prompt"] = prompt(session)

    def told(events: Sequence[Event[Game]]) -> list[dict[str, str]]:
        return [{"text": event.describe(names), "notation": event.notation} for event in events]

    acting = session.person_to_act
    return shown | {
        "phase": game.phase,
        "position": game.to_text(),
        "chosen": session.pending,
        "choices": choices(session) if acting else [],
        "remarks": remarks(session) if acting else [],
        "tray": tray_title(game) if acting else "",
        "seats": session.seats,
        "listed": session.seats[session.first_listed :] + session.seats[: session.first_listed],
        "opening": session.opening,
        "notice": session.notice,
        "recent": told(recent),
        "story": told(session.events[-MAX_TOLD:]),
        "log": [_record_line(event) for event in session.events[-12:]],
        "agent_to_act": session.agent_to_act,
        "paused": session.paused,
        "over": game.is_over,
        "can_undo": session.undo_to is not None,
        "can_redo": session.undone is not None,
    }


def _recent(session: Session) -> list[Event[Game]]:
    """All that the others did since a person's last choice; if nothing, that choice itself."""
    chosen = [event.before.player for event in session.events if event.kind != "roll"]
    people = [seat for seat in (*chosen, session.game.player) if session.seats[seat] == HUMAN]
    recent: list[Event[Game]] = []
    for event in reversed(session.events):
        own = event.kind != "roll" and (not people or event.before.player == people[-1])
        if own and any(later.kind != "roll" for later in recent):
            break
        recent.insert(0, event)
        if own or event.kind == "place" or event.before.phase == "setup_roll":
            break
    return recent


def _record_line(event: Event[Game]) -> str:
    return event.notation if event.kind == "roll" else f"{event.before.player}: {event.notation}"
