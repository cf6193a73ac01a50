"""A record as an animated GIF, or as a page to step through."""

import io
import json
from collections.abc import Iterator
from html import escape
from importlib import resources
from pathlib import Path
from string import Template

from otonakodomo_env import Game, Record
from otonakodomo_env._util.files import write_atomically
from otonakodomo_env.render import scene, svg, words

MAX_FRAMES = 2000


def write_replay(record: Record, out: Path, seconds: float) -> None:
    """`seconds` is how long each action is shown."""
    writer = {".gif": _gif, ".html": _page, ".htm": _page}.get(out.suffix.lower())
    if writer is None:
        raise ValueError(f"the output must end in .gif or .html, unlike {out}")
    frames = [("start", Game(record.rules)), *record._lines()]
    if len(frames) > MAX_FRAMES:
        raise ValueError(f"the game has {len(frames):,} positions; the limit is {MAX_FRAMES:,}")
    write_atomically(out, writer(record, frames, round(1000 * seconds)))


def _gif(record: Record, frames: list[tuple[str, Game]], pause: int) -> bytes:
    from PIL import Image

    games = [game for _, game in frames]
    samples = [Image.fromarray(game.to_image()) for game in games[:: max(1, len(games) // 6)]]
    strip = Image.new("RGB", (samples[0].width, samples[0].height * len(samples)))
    for row, sample in enumerate(samples):
        strip.paste(sample, (0, row * sample.height))
    palette = strip.quantize(128, Image.Quantize.FASTOCTREE)

    def images() -> Iterator[Image.Image]:
        for game in games:
            yield Image.fromarray(game.to_image()).quantize(
                palette=palette, dither=Image.Dither.NONE
            )

    pauses = [max(20, pause // 5) if game.phase.startswith("setup") else pause for game in games]
    pauses[-1] = 4 * pause
    rest, data = images(), io.BytesIO()
    next(rest).save(data, "GIF", save_all=True, append_images=rest, duration=pauses, loop=0)
    return data.getvalue()


def _page(record: Record, frames: list[tuple[str, Game]], pause: int) -> bytes:
    """Most shapes recur from one position to the next, so each is stored once."""
    shapes: dict[str, int] = {}
    shown = [
        {
            "line": line,
            "headline": words.headline(game),
            "shapes": [
                shapes.setdefault(svg.element(shape), len(shapes))
                for shape in scene.picture(game).shapes
            ],
        }
        for line, game in frames
    ]
    data = json.dumps(
        {"shapes": list(shapes), "frames": shown, "pause": pause}, separators=(",", ":")
    )
    page = Template(resources.files(__package__).joinpath("replay.html").read_text("utf-8"))
    seats = (f"<li>Player {seat}: {escape(name)}</li>" for seat, name in enumerate(record.players))
    filled = page.substitute(
        board=frames[0][1].to_svg(), players="".join(seats), data=data.replace("<", "\\u003c")
    )
    return filled.encode(errors="replace")
