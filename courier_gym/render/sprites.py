"""Small smooth shapes and short texts, each rendered once and then copied to an array of pixels."""

import functools
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from courier_gym.arrays import Array
from courier_gym.render.sketch import font

_SHARPNESS = 4


class Sprite(NamedTuple):
    """The pixels that a shape covers, counted from its anchor."""

    columns: Array
    rows: Array
    ink: Array  # (pixels, 3) colour times opacity
    clear: Array  # (pixels, 1) the share of the background that shows

    def draw(self, pixels: Array, spots: Array | tuple[int, int]) -> None:
        """Draw it at each (column, row). The whole shape must lie within the picture."""
        columns, rows = np.reshape(spots, (-1, 2)).T[:, :, None]
        places = (rows + self.rows) * pixels.shape[1] + columns + self.columns
        flat = pixels.reshape(-1, 3)
        flat[places] = flat.take(places, axis=0) * self.clear + self.ink


@functools.cache
def marker(colour: str, radius: float, rim: str | None = None, corners: int = 32) -> Sprite:
    """A disc or, with few corners, a polygon that stands on one."""
    reach = int(radius) + 2
    side = (2 * reach + 1) * _SHARPNESS
    image = Image.new("RGBA", (side, side))
    for fill, size in [(rim, radius + 1.2)] * (rim is not None) + [(colour, radius)]:
        circle = (side - 1) / 2, (side - 1) / 2, size * _SHARPNESS
        ImageDraw.Draw(image).regular_polygon(circle, corners, 180 / corners, fill)
    return _sprite_of(image.reduce(_SHARPNESS), -reach, -reach)


@functools.lru_cache(2048)
def lettering(text: str, colour: str, size: int, anchor: str = "lm", bold: bool = False) -> Sprite:
    left, top, right, bottom = map(int, font(size, bold).getbbox(text, anchor=anchor))
    image = Image.new("RGBA", (right - left, bottom - top), (*ImageColor.getrgb(colour), 0))
    ImageDraw.Draw(image).text((-left, -top), text, colour, font(size, bold), anchor)
    return _sprite_of(image, left, top)


def _sprite_of(image: Image.Image, left: int, top: int) -> Sprite:
    pixels = np.asarray(image, np.float32)
    rows, columns = pixels[..., 3].nonzero()
    opacity = pixels[rows, columns, 3:] / 255
    return Sprite(columns + left, rows + top, pixels[rows, columns, :3] * opacity, 1 - opacity)
