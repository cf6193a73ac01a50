"""A picture as pixels."""

import functools
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from .shapes import Box, Line, Picture, Text

SCALE = 2  # Pillow does not smooth edges, so it draws large and shrinks
_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}


@functools.cache
def _font(size: float) -> Any:
    return ImageFont.load_default(size * SCALE)


def to_image(picture: Picture) -> Image.Image:
    image = Image.new("RGB", (picture.width * SCALE, picture.height * SCALE))
    draw = ImageDraw.Draw(image)
    for shape in picture.shapes:
        if isinstance(shape, Box):
            (x, y), across, down = shape.centre, shape.width / 2, shape.height / 2
            left, top, right, bottom = (
                round(SCALE * edge) for edge in (x - across, y - down, x + across, y + down)
            )
            box, thickness = (left, top, right - 1, bottom - 1), round(SCALE * shape.thickness)
            if shape.radius >= max(across, down):
                draw.ellipse(box, shape.fill, shape.outline, thickness)
            else:
                radius = round(SCALE * shape.radius)
                draw.rounded_rectangle(box, radius, shape.fill, shape.outline, thickness)
        elif isinstance(shape, Text):
            at = SCALE * shape.at[0], SCALE * (shape.at[1] + 0.36 * shape.size)
            draw.text(at, shape.text, shape.colour, _font(shape.size), _ANCHORS[shape.anchor])
        else:
            points = [(SCALE * x, SCALE * y) for x, y in shape.points]
            if isinstance(shape, Line):
                draw.line(points, shape.colour, round(SCALE * shape.thickness), "curve")
            else:
                draw.polygon(points, shape.fill)
    return image.reduce(SCALE)
