"""A recorded game as a page to step through.

The page's script gets one frame for each position: frame 0 is the empty board, and frame n follows
event n - 1. Whoever has judged the game hands in a `Review`, which becomes the graph and its marks.
"""

import base64
import functools
import gzip
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from otonakodomo_env import Game, Record, render
from otonakodomo_env.render import Event

from .frames import Json, ending, frame, rules_in_words, told_apart
from .render import render as render_page

MARK = "Dicemond replay"  # a page's title and a GIF's comment: by it a later replay knows its own
MAX_FRAMES = 2000
AT_RANDOM = "Chosen at random, as every reply was refused:"


class Moment(NamedTuple):
    """A lucky roll or a mistake."""

    kind: Literal["luck", "mistake"]
    event: int  # its index among the game's events
    seat: int
    size: float  # the chance of winning that was gained or lost
    better: Event[Game] | None = None  # what should have been played


class Review(NamedTuple):
    """A judge's opinion of a game."""

    #: Each seat's chance to win before each event, and at the end. None where it is not known.
    chances: Sequence[Sequence[float] | None]
    moments: Sequence[Moment]
    note: str  # whose opinion it is


@dataclass(frozen=True)
class Replay:
    """A game, and what else is known of it.

    Attributes:
        record: the game.
        title: such as "Game 3".
        names: one for each seat; by default the record's.
        cause: of its forfeit, if that is known.
        replies: what language models were asked and said, as in replies.jsonl.
        review: a judge's opinion.
        how_to_review: with no review, the end of a sentence that says how to get one.
    """

    record: Record
    title: str = ""
    names: Sequence[str] | None = None
    cause: str = ""
    replies: Sequence[Json] = ()
    review: Review | None = None
    how_to_review: str = ""

    @functools.cached_property
    def events(self) -> list[Event[Game]]:
        return render.list_events(self.record.positions(), self.record.steps)

    def check_length(self) -> None:
        """To be called before the slow work of judging and drawing it."""
        if (count := len(self.positions)) > MAX_FRAMES:
            raise ValueError(f"the game has {count:,} positions; the limit is {MAX_FRAMES:,}")

    @functools.cached_property
    def positions(self) -> list[Game]:
        """That of each frame."""
        return [Game(self.record.rules), *(event.after for event in self.events)]

    @functools.cached_property
    def players(self) -> Sequence[str]:
        """The names that are shown."""
        return self.names or told_apart(self.record.players)

    @functools.cached_property
    def result(self) -> str:
        end = self.positions[-1]
        if not end.outcome:
            return "Unfinished."
        cause = self.cause
        offender = end.outcome.offender
        players = self.record.players
        if cause and offender is not None and players.count(players[offender]) > 1:
            cause += " (The tournament gives its other seats no share.)"
        return ending(end, self.players, cause)

    @functools.cached_property
    def set_up(self) -> int:
        """The frame in which the set-up has ended, or else the last."""
        for number, game in enumerate(self.positions):
            if not game.phase.startswith("setup"):
                return number
        return len(self.events)

    @functools.cached_property
    def exchanges(self) -> dict[int, list[Json]]:
        """The replies, by event. They count steps without the rolls."""
        event_of_step: list[int] = []
        for number, event in enumerate(self.events):
            if event.kind != "roll":
                event_of_step += [number] * len(event.steps)
        by_event = defaultdict(list)
        for exchange in self.replies:
            if exchange["step"] < len(event_of_step):
                by_event[event_of_step[exchange["step"]]].append(exchange)
        return dict(by_event)

    def was_random(self, event: int) -> bool:
        return is_random(self.events[event], self.exchanges.get(event, ()))


def is_random(event: Event[Game], exchanges: Sequence[Json]) -> bool:
    """A language model whose last reply was refused has forfeited, or had a move chosen for it."""
    return bool(exchanges and exchanges[-1]["refusal"]) and event.kind != "forfeit"


def replay_page(replay: Replay, pause: int = 800, skip_setup: bool = True) -> str:
    """A page that needs no other file. When it plays, each action lasts `pause` milliseconds."""
    game = page_data(replay) | {"pause": pause, "opens_at": replay.set_up if skip_setup else 0}
    return render_page("replay.html", inline=True, game=game)


def packed(replay: Replay) -> str:
    """A game as the macro `viewer` of parts.html takes it, to show within another page."""
    data = gzip.compress(json.dumps(page_data(replay)).encode(), 6, mtime=0)
    return base64.b64encode(data).decode()


def page_data(replay: Replay) -> Json:
    """What `startReplay` of replay.js takes."""
    frames = _frames(replay)
    review = replay.review
    if review:
        note = review.note
    else:
        wanted = "For a graph of the chances, the lucky rolls and the mistakes,"
        note = f"{wanted} {replay.how_to_review}" if replay.how_to_review else ""
        review = Review([None] * len(frames), [], note)
    for shown, chances in zip(frames, review.chances, strict=True):
        shown["chances"] = chances

    in_order = sorted(review.moments, key=lambda moment: moment.event)
    moments = [_moment(replay, review, moment) for moment in in_order]
    system_prompts = _add_exchanges(replay, frames)
    pieces = _share_pieces([*frames, *(m["better"] for m in moments if "better" in m)])
    return {
        "title": " against ".join(replay.players),
        "about": " · ".join(filter(None, [replay.title, rules_in_words(replay.record.rules)])),
        "result": replay.result,
        "note": note,
        "first": replay.set_up,
        "frames": frames,
        "pieces": pieces,
        "moments": moments,
        "system_prompts": system_prompts,
    }


def _stage(game: Game) -> str:
    return "Set-up" if game.phase.startswith("setup") else f"Round {game.rounds + 1}"


def _frames(replay: Replay) -> list[Json]:
    names = replay.players
    start = frame(replay.positions[0], names)
    frames = [start | {"headline": "Set-up", "text": "The empty board."}]
    for number, event in enumerate(replay.events):
        text = event.describe(names)
        if replay.was_random(number):
            text = f"{AT_RANDOM} {text}"
        if event.after.is_over:
            text = f"{text} {replay.result}"
        words = {"headline": _stage(event.before), "text": text, "notation": event.notation}
        frames.append(frame(event.after, names, [event], turn=event.before) | words)
    return frames


def _moment(replay: Replay, review: Review, moment: Moment) -> Json:
    """A mistake has a whole frame of its own: the position before it, with the better choice."""
    before = replay.events[moment.event].before
    name = replay.players[moment.seat]
    who = "you" if name == "You" else name
    if moment.kind == "luck":
        what = "a lucky roll for"
    elif replay.was_random(moment.event):
        what = "a poor choice, made at random for"
    else:
        what = "a mistake by"
    shown: Json = {
        "kind": moment.kind,
        "frame": moment.event + 1,
        "seat": moment.seat,
        "size": moment.size,
        "text": f"{_stage(before)}: {what} {who}",
    }
    if moment.better:
        shown["better"] = frame(before, replay.players, planned=moment.better) | {
            "headline": _stage(before),
            "text": moment.better.advise(),
            "chances": review.chances[moment.event],
        }
    return shown


def _add_exchanges(replay: Replay, frames: list[Json]) -> list[str]:
    """Put each reply in its frame. The system prompts are long, so frames hold only an index."""
    system_prompts: dict[str, int] = {}
    by_seat: dict[int, int] = {}  # a file may have a seat's only once
    for number, exchanges in sorted(replay.exchanges.items()):
        seat = replay.events[number].before.player
        if system := exchanges[0].get("system"):
            by_seat[seat] = system_prompts.setdefault(system, len(system_prompts))
        shown = frames[number + 1]
        shown["system"] = by_seat.get(seat)
        shown["said"] = [
            {key: exchange[key] for key in ("prompt", "reply", "refusal")} for exchange in exchanges
        ]
    return list(system_prompts)


def _share_pieces(frames: list[Json]) -> list[str]:
    """Most of an SVG recurs in the next, so each becomes a list of indices into shared pieces."""
    pieces: dict[str, int] = {}
    for shown in frames:
        shown["svg"] = [pieces.setdefault(tag, len(pieces)) for tag in shown["svg"].split("><")]
    return list(pieces)
