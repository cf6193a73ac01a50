"""A record as an animated GIF, or as a page to step through."""

import bisect
import io
import itertools
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from otonakodomo_env import Game, Record, render
from otonakodomo_env._util.files import write_atomically
from otonakodomo_env.render import Event

from ..legacy.stored import is_replay_gif
from ..pages.render import render as render_page
from .analyst import Analyst
from .players import display_names, told_apart
from .review import check_length, review
from .view import Json

MARK = "Dicemond replay"  # a page's title and a GIF's comment: by it a later replay knows its own
STATIC = resources.files(__package__).joinpath("static")


class Origin(NamedTuple):
    """Where a record comes from."""

    title: str
    cause: str = ""  # of its forfeit, if that is known
    among_agents: bool = True  # so that one which is named "human" is not taken for a person
    replies: Sequence[Json] = ()  # of language models, as in replies.jsonl

    def names(self, record: Record) -> tuple[str, ...]:
        return (told_apart if self.among_agents else display_names)(record.players)

    def replay(self, record: Record, events: Sequence[Event[Game]], analyst: Analyst | str) -> Json:
        """What the page shows. A text in the analyst's place says how to get its review."""
        cause, outcome = self.cause, events[-1].after.outcome if events else None
        offender = outcome.offender if outcome else None
        if cause and offender is not None and record.players.count(record.players[offender]) > 1:
            cause += " (The tournament gives its other seats no share.)"
        known = record.rules, events, self.names(record)
        if isinstance(analyst, Analyst):
            game = review(*known, analyst, self.title, cause)
        else:
            note = f"For a graph of the chances, the lucky rolls and the mistakes, {analyst}"
            game = review(*known, None, self.title, cause) | {"note": note}
        lengths = (0 if event.kind == "roll" else len(event.steps) or 1 for event in events)
        ends = list(itertools.accumulate(lengths))
        for said in self.replies:
            frame = game["frames"][min(bisect.bisect(ends, said["step"]) + 1, len(events))]
            frame.setdefault("said", []).append([said[k] for k in ("prompt", "reply", "refusal")])
        return game


def write_replay(
    record: Record,
    origin: Origin,
    out: Path,
    seconds: float,
    *,
    skip_setup: bool,
    with_review: bool,
    force: bool,
) -> None:
    """Write a GIF or a page, as the name of `out` says.

    `seconds` is how long each action is shown. `with_review` adds the review to a page.
    """
    is_gif = out.suffix.lower() == ".gif"
    if not is_gif and out.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"the output must end in .gif or .html, unlike {out}")
    if out.is_file() and not force and not _is_replay(out):
        raise FileExistsError(f"{out} exists and is no replay; give another --out, or --force")
    events = render.list_events(record.positions(), record.steps)
    check_length(events)

    pause = round(1000 * seconds)
    if is_gif:
        content = _gif([Game(record.rules), *events], origin.names(record), pause, skip_setup)
    else:
        analyst = Analyst(record.rules) if with_review else "leave out --no-review."
        game = origin.replay(record, events, analyst)
        game |= {"pause": pause, "opens_at": game["first"] * skip_setup}
        content = replay_page(game).encode()
    write_atomically(out, content)


def _is_replay(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(2048)
    if not head.startswith(b"GIF8"):
        return f"<title>{MARK}</title>".encode() in head
    return MARK.encode() in head or is_replay_gif(head)


def _gif(
    frames: list[Game | Event[Game]], names: Sequence[str], pause: int, skip_setup: bool
) -> bytes:
    from PIL import Image

    setting_up = sum(isinstance(f, Game) or f.before.phase.startswith("setup") for f in frames)
    pauses = [max(20, pause // 5)] * setting_up + [pause] * (len(frames) - setting_up)
    pauses[-1] = 4 * pause
    first = min(setting_up, len(frames) - 1) if skip_setup else 0
    frames, pauses = frames[first:], pauses[first:]

    def image(frame: Game | Event[Game]) -> Image.Image:
        return Image.fromarray(render.event_image(frame, names))

    samples = [image(frame) for frame in frames[:: max(1, len(frames) // 6)]]
    strip = Image.new("RGB", (samples[0].width, samples[0].height * len(samples)))
    for row, sample in enumerate(samples):
        strip.paste(sample, (0, row * sample.height))
    palette = strip.quantize(128, Image.Quantize.FASTOCTREE)
    images = (image(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    data, options = io.BytesIO(), {"duration": pauses, "loop": 0, "comment": MARK}
    next(images).save(data, "GIF", save_all=True, append_images=images, **options)
    return data.getvalue()


def replay_page(game: dict[str, object] | None) -> str:
    """The page that the server also shows, with its styles, its scripts and the game put in.

    With no game, it waits for a call of its `startReplay`.
    """
    files = {file.name: file.read_text("utf-8") for file in STATIC.iterdir()}
    return render_page("replay.html", files=files, game=game)
