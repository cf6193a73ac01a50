"""What the page shows of a game: the board, the players, and what has just happened."""

from otonakodomo_env import render

from ..pages.frames import Json, ending, frame, rules_in_words
from ..pages.replay import AT_RANDOM, is_random
from . import guide
from .choices import choices, remarks
from .players import HUMAN
from .prompts import prompt, tray_title
from .session import Session

MAX_TOLD = 40


def view(session: Session) -> Json:
    game = session.game
    rules = game.rules
    recent = _recent(session)
    marked = [] if session.pending else [session.events[number] for number in recent]
    acting = session.person_to_act
    story = range(len(session.events))[-MAX_TOLD:]
    return frame(game, session.names, marked) | {
        "headline": "Game over" if game.is_over else render.describe(game, session.names),
        "prompt": _prompt(session),
        "goal": guide.goal(rules),
        "rules": [*guide.rules_in_brief(rules), rules_in_words(rules)],
        "has_swaps": "swap" not in rules.without,
        "phase": game.phase,
        "position": game.to_text(),
        "chosen": session.pending,
        "choices": choices(session) if acting else [],
        "remarks": remarks(session) if acting else [],
        "tray": tray_title(game) if acting else "",
        "seats": session.seats,
        "listed": session.seats[session.first_listed :] + session.seats[: session.first_listed],
        "opening": session.opening if game.phase.startswith("setup") else "",
        "notice": session.notice,
        "recent": [_told(session, number) for number in recent],
        "story": [_told(session, number) for number in story],
        "agent_to_act": session.agent_to_act,
        "paused": session.paused,
        "over": game.is_over,
        "can_undo": session.undo_to is not None,
        "can_redo": session.undone is not None,
    }


def _prompt(session: Session) -> str:
    if session.game.is_over:
        return ending(session.game, session.names, session.fault)
    if session.agent_to_act:
        name = session.names[session.game.player]
        if session.paused and session.outage:
            return f"{name} lost its server. Go on asks it again. The cause: {session.outage}"
        return f"{name} is {'paused' if session.paused else 'playing'}."
    return prompt(session)


def _told(session: Session, number: int) -> Json:
    event = session.events[number]
    text = event.describe(session.names)
    if is_random(event, session.said.get(number, ())):
        text = f"{AT_RANDOM} {text}"
    return {"text": text, "notation": event.notation}


def _recent(session: Session) -> range:
    """The events of the others since a person's last choice; if none, that choice itself."""
    events = session.events
    choosers = [event.before.player for event in events if event.kind != "roll"]
    people = [seat for seat in (*choosers, session.game.player) if session.seats[seat] == HUMAN]
    first = len(events)
    has_choice = False
    for event in reversed(events):
        is_choice = event.kind != "roll"
        is_own = is_choice and (not people or event.before.player == people[-1])
        if is_own and has_choice:
            break
        first -= 1
        has_choice |= is_choice
        if is_own or event.kind == "place" or event.before.phase == "setup_roll":
            break
    return range(first, len(events))
