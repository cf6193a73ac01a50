"""A whole game as frames to step through, with each player's chance, the luck and the mistakes."""

from collections.abc import Sequence

import numpy as np

from otonakodomo_env import Game, Rules, States
from otonakodomo_env.render import Event

from ..judge.costs import ROLLOUTS, cost_of_event, event_of
from .analyst import Analyst
from .hints import suggestion
from .view import Json, ending, frame

MARKED = 5  # mistakes, and as many lucky rolls
MAX_FRAMES = 2000
WORDS = {"luck": "a lucky roll for", "mistake": "a mistake by"}


def check_length(events: Sequence[Event[Game]]) -> None:
    if len(events) >= MAX_FRAMES:
        raise ValueError(f"the game has {len(events) + 1:,} positions; the limit is {MAX_FRAMES:,}")


def review(
    rules: Rules,
    events: Sequence[Event[Game]],
    names: Sequence[str],
    analyst: Analyst | None,
    title: str = "",
    fault: str = "",
) -> Json:
    """Frame 0 is the start, and frame n follows event n - 1. `fault` is a forfeit's cause.

    The chances of a frame are None where the analyst cannot tell.
    """
    check_length(events)
    games = [Game(rules), *(event.after for event in events)]
    frames = [
        frame(games[0], names, (), games[0]) | {"headline": "Set-up", "text": "The empty board."}
    ]
    for event in events:
        shown, before = frame(event.after, names, [event], event.before), event.before
        stage = "Set-up" if before.phase.startswith("setup") else f"Round {before.rounds + 1}"
        text = event.describe(names)
        text += f" {ending(event.after, names, fault)}" if event.after.is_over else ""
        frames.append(shown | {"headline": stage, "text": text, "notation": event.notation})

    set_up = (n for n, game in enumerate(games) if not game.phase.startswith("setup"))
    first = next(set_up, len(events))
    chances, moments, note = [], [], analyst.note if analyst else ""
    if analyst and first < len(events):
        rows = analyst.chances(States.of(games[first:])).round(4)
        chances = [None if np.isnan(row).any() else row.tolist() for row in rows]
        note = f"{analyst.doubt} {note}" if None in chances else note
        played = dict(enumerate(events[first:], first + 1))
        by_frame = {n: row for n, row in enumerate(chances, first) if row}
        moments = _luck(played, by_frame, analyst) + _mistakes(played, by_frame, analyst)
    moments.sort(key=lambda moment: moment["frame"])
    for moment in moments:
        when, who = frames[moment["frame"]]["headline"], names[moment["seat"]]
        moment["text"] = f"{when}: {WORDS[moment['kind']]} {'you' if who == 'You' else who}"
    pieces = _share_pieces(
        [*frames, *(moment["better"] for moment in moments if "better" in moment)]
    )
    return {
        "title": " against ".join(names),
        "about": " · ".join(filter(None, [title, _rules_in_words(rules)])),
        "result": ending(games[-1], names, fault) if games[-1].is_over else "Unfinished.",
        "note": note,
        "first": first,  # the frame in which the set-up ends, and the chances begin
        "frames": frames,
        "pieces": pieces,
        "chances": chances,
        "moments": moments,
    }


def _luck(
    events: dict[int, Event[Game]], chances: dict[int, list[float]], analyst: Analyst
) -> list[Json]:
    """A roll's luck is how far it lifts a player's chance. Both tables are by frame."""
    found = []
    for number, event in events.items():
        if event.kind == "roll" and number in chances and number - 1 in chances:
            gains = np.subtract(chances[number], chances[number - 1])
            seat = int(gains.argmax())
            found.append(
                {"kind": "luck", "frame": number, "seat": seat, "size": float(gains[seat])}
            )
    return _largest(found, analyst)


def _mistakes(
    events: dict[int, Event[Game]], chances: dict[int, list[float]], analyst: Analyst
) -> list[Json]:
    """A mistake's size is its cost, as `decision_costs` has it."""
    found, best = [], {}
    for number, event in events.items():
        if number in chances and number - 1 in chances and (cost := cost_of_event(event, ROLLOUTS)):
            _, size, _, steps = cost
            best[number] = event.before, steps[steps >= 0].tolist()
            seat = event.before.player
            found.append({"kind": "mistake", "frame": number, "seat": seat, "size": float(size)})
    largest = _largest(found, analyst)
    return [m | {"better": suggestion(event_of(*best[m["frame"]]))} for m in largest]


def _largest(moments: list[Json], analyst: Analyst) -> list[Json]:
    notable = [moment for moment in moments if moment["size"] >= analyst.margin]
    return sorted(notable, key=lambda moment: -moment["size"])[:MARKED]


def _share_pieces(pictures: list[Json]) -> list[str]:
    """Most of an SVG recurs in the next, so each becomes a list of indices into shared pieces."""
    pieces: dict[str, int] = {}
    for picture in pictures:
        picture["svg"] = [pieces.setdefault(tag, len(pieces)) for tag in picture["svg"].split("><")]
    return list(pieces)


def _rules_in_words(rules: Rules) -> str:
    board = rules.board if "/" not in rules.board else f"custom {rules.size}x{rules.size}"
    then = "drawn" if rules.limit == "draw" else "won by the nearest"
    return (
        f"{rules.players} players · {board} board · {rules.entry} entry · "
        f"{then} if round {rules.max_rounds} ends"
    )
