"""A recorded game as an animated GIF."""

import io

from PIL import Image

from otonakodomo_env import render

from .replay import AT_RANDOM, MARK, Replay

COLOURS = 128
SHORTEST_PAUSE = 20  # milliseconds; browsers slow down a GIF that asks for less


def replay_gif(replay: Replay, pause: int, skip_setup: bool) -> bytes:
    """Each action lasts `pause` milliseconds. The set-up is quicker, and the end stays longer."""
    numbers = range(replay.set_up + 1 if skip_setup else 0, len(replay.positions))
    numbers = numbers or range(replay.set_up, replay.set_up + 1)  # no round has begun
    quick = max(SHORTEST_PAUSE, pause // 5)
    pauses = [quick if number <= replay.set_up else pause for number in numbers]
    pauses[-1] = 4 * pause

    # One palette for all frames keeps the colours steady, and the file small.
    samples = numbers[:: max(1, len(numbers) // 6)]
    palette = _palette([_image(replay, number) for number in samples])
    images = (
        _image(replay, number).quantize(palette=palette, dither=Image.Dither.NONE)
        for number in numbers
    )
    data = io.BytesIO()
    next(images).save(
        data, "GIF", save_all=True, append_images=images, duration=pauses, loop=0, comment=MARK
    )
    return data.getvalue()


def _image(replay: Replay, frame: int) -> Image.Image:
    if frame == 0:
        return Image.fromarray(render.event_image(replay.positions[0], replay.players))
    preface = AT_RANDOM if replay.was_random(frame - 1) else ""
    return Image.fromarray(render.event_image(replay.events[frame - 1], replay.players, preface))


def _palette(samples: list[Image.Image]) -> Image.Image:
    width, height = samples[0].size
    strip = Image.new("RGB", (width, height * len(samples)))
    for row, sample in enumerate(samples):
        strip.paste(sample, (0, row * height))
    return strip.quantize(COLOURS, Image.Quantize.FASTOCTREE)
