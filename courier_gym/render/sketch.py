"""A few flat shapes on a square of side 1, with y upwards, drawn alike as SVG and as pixels."""

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageColor, ImageDraw, ImageFont

from courier_gym.render.page import Html, tag

INK, PAPER, FAINT = "#1c2530", "#ffffff", "#c9d0d8"
Spot = Sequence[float]


class Polygon(NamedTuple):
    corners: Sequence[Spot]  # two make a line
    fill: str | None
    line: str | None = None
    width: float = 0.005


class Disc(NamedTuple):
    centre: Spot
    radius: float
    fill: str | None
    line: str | None = None
    width: float = 0.005


class Letters(NamedTuple):
    centre: Spot
    text: str
    colour: str = INK
    size: float = 0.05


Shape = Polygon | Disc | Letters


def square(corner: Spot, side: float, fill: str | None, line: str | None = None) -> Polygon:
    x, y = corner
    return Polygon([(x, y), (x + side, y), (x + side, y + side), (x, y + side)], fill, line)


def tint(colour: str, strength: float) -> str:
    """Paper at 0, the colour at 1."""
    return "#" + "".join(f"{round(255 - strength * (255 - part)):02x}" for part in ImageColor.getrgb(colour))


def as_svg(shapes: Iterable[Shape], description: str) -> Html:
    return tag("svg", *map(_element, shapes), viewBox="0 0 1000 1000", role="img", aria_label=description)


def as_image(shapes: Iterable[Shape], side: int) -> Image.Image:
    scale = 3 * side  # drawn large and shrunk, for smooth edges
    image = Image.new("RGB", (scale, scale), PAPER)
    pen = ImageDraw.Draw(image)
    for shape in shapes:
        if isinstance(shape, Letters):
            pen.text(
                _scaled(shape.centre, scale), shape.text, shape.colour, font(shape.size * scale, True), "mm"
            )
        elif isinstance(shape, Disc):
            (x, y), reach = _scaled(shape.centre, scale), (shape.radius + shape.width / 2) * scale
            box = x - reach, y - reach, x + reach, y + reach
            pen.ellipse(box, shape.fill, shape.line, round(shape.width * scale))
        else:
            corners = [_scaled(corner, scale) for corner in shape.corners]
            if shape.fill:
                pen.polygon(corners, shape.fill)
            if shape.line:
                pen.line([*corners, *corners[:2]], shape.line, round(shape.width * scale), "curve")
    return image.reduce(3)


@functools.cache
def font(size: float, bold: bool = False) -> ImageFont.FreeTypeFont:
    import matplotlib

    folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
    return ImageFont.truetype(folder / f"DejaVuSans{'-Bold' * bold}.ttf", size)


def _scaled(spot: Spot, scale: int) -> tuple[int, int]:
    return round(spot[0] * scale), round((1 - spot[1]) * scale)


def _element(shape: Shape) -> Html:
    if isinstance(shape, Letters):
        x, y = _scaled(shape.centre, 1000)
        look = {"font_weight": "bold", "text_anchor": "middle", "dominant_baseline": "central"}
        return tag(
            "text", shape.text, x=x, y=y, fill=shape.colour, font_size=round(shape.size * 1000), **look
        )
    paint = {
        "fill": shape.fill or "none",
        "stroke": shape.line or "none",
        "stroke_width": round(shape.width * 1000),
    }
    if isinstance(shape, Disc):
        x, y = _scaled(shape.centre, 1000)
        return tag("circle", cx=x, cy=y, r=round(shape.radius * 1000), **paint)
    corners = " ".join("{},{}".format(*_scaled(corner, 1000)) for corner in shape.corners)
    return tag("polygon", points=corners, **paint)
