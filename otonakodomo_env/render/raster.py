"""A picture as pixels."""

import functools

from PIL import Image, ImageDraw, ImageFont

from .shapes import Box, Line, Picture, Text

SCALE = 2  # Pillow does not smooth edges, so it draws large and shrinks
_ANCHORS = {"start": "ls", "middle": "ms", "end": "rs"}


@functools.cache
def _font(size: float) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size * SCALE)


def to_image(picture: Picture) -> Image.Image:
    image = Image.new("RGB", (picture.width * SCALE, picture.height * SCALE))
    draw = ImageDraw.Draw(image)
    for shape in picture.shapes:
        if isinstance(shape, Box):
            _draw_box(draw, shape)
        elif isinstance(shape, Text):
            x, y = shape.at
            at = SCALE * x, SCALE * (y + 0.36 * shape.size)  # on the baseline
            draw.text(at, shape.text, shape.colour, _font(shape.size), _ANCHORS[shape.anchor])
        else:
            points = [(SCALE * x, SCALE * y) for x, y in shape.points]
            if isinstance(shape, Line):
                draw.line(points, shape.colour, round(SCALE * shape.thickness), "curve")
            else:
                draw.polygon(points, shape.fill)
    return image.reduce(SCALE)


def _draw_box(draw: ImageDraw.ImageDraw, box: Box) -> None:
    x, y = box.centre
    across = box.width / 2
    down = box.height / 2
    edges = x - across, y - down, x + across, y + down
    left, top, right, bottom = (round(SCALE * edge) for edge in edges)
    bounds = left, top, right - 1, bottom - 1  # Pillow's include both ends
    thickness = round(SCALE * box.thickness)
    if box.radius >= max(across, down):
        draw.ellipse(bounds, box.fill, box.outline, thickness)
    else:
        draw.rounded_rectangle(bounds, round(SCALE * box.radius), box.fill, box.outline, thickness)
