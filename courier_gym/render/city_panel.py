"""The colours of a city's picture, and the panel beside its map: clock, score and legend."""

import functools

import numpy as np
from PIL import ImageColor

from courier_gym.arrays import Array
from courier_gym.render.city_ground import HEAT_STEPS
from courier_gym.render.city_scene import COURIER_KINDS, ORDER_KINDS, Scene
from courier_gym.render.sketch import font
from courier_gym.render.stamps import Stamp, lettering, marker

SIDE, WIDTH = 544, 800  # the map is a square, and as high as the picture
NIGHT, QUIET = "#0e1322", "#9aa4bd"
_PANEL, _BRIGHT, _RAIN = "#1a2136", "#f2f5fb", "#6cc4ff"
_COURIER_COLOURS = ("#f2f5fb", "#c9a2ff", "#4db5ff", "#3ddc97", "#7b8499")
ROUTE_COLOURS = tuple(f"{colour}a0" for colour in _COURIER_COLOURS)
_ORDER_COLOURS = ("#ffe066", "#ff9a3c", "#ff4059")
_HEAT = (NIGHT, "#161d3a", "#202650", "#2e2c65", "#413075", "#58337f", "#713683", "#8c3a82", "#a8407d")
HEAT_COLOURS = np.array([ImageColor.getrgb(colour) for colour in _HEAT], np.uint8)

_LEFT, _RIGHT, _LINE = SIDE + 20, WIDTH - 20, 21
_TALLY_TOP, _COURIERS_TOP, _ORDERS_TOP, _HEAT_TOP = 156, 236, 376, 474


def courier_marker(kind: int, size: float = 1.0) -> Stamp:
    return marker(_COURIER_COLOURS[kind], 4.2 * size, NIGHT if size > 0.5 else None)


def order_marker(kind: int, size: float = 1.0) -> Stamp:
    return marker(_ORDER_COLOURS[kind], (4 + 0.8 * kind) * size, NIGHT if size > 0.5 else None, corners=4)


@functools.cache
def empty_picture() -> Array:
    pixels = np.full((SIDE, WIDTH, 3), ImageColor.getrgb(_PANEL), np.uint8)
    lettering("avoidable minutes", QUIET, 13).press(pixels, (_LEFT + 98, 108))
    lettering("an order", QUIET, 13).press(pixels, (_LEFT + 98, 124))
    for heading, top, names, marker_of in (
        ("Couriers", _COURIERS_TOP, COURIER_KINDS, courier_marker),
        ("Uncollected orders", _ORDERS_TOP, ORDER_KINDS, order_marker),
    ):
        _write_heading(pixels, heading, top)
        for kind, name in enumerate(names):
            marker_of(kind).press(pixels, (_LEFT + 6, top + (kind + 1) * _LINE))
            lettering(name, QUIET, 14).press(pixels, (_LEFT + 20, top + (kind + 1) * _LINE))
    _draw_heat_scale(pixels)
    return pixels


def write_figures(pixels: Array, scene: Scene) -> None:
    lettering(_shortened(scene.title), QUIET, 14).press(pixels, (_LEFT, 24))
    lettering(scene.clock, _BRIGHT, 40, bold=True).press(pixels, (_LEFT - 2, 60))
    if scene.rain:
        lettering("rain", _RAIN, 16, "rm", bold=True).press(pixels, (_RIGHT, 60))
    score = f"{scene.avoidable_minutes:.{int(scene.avoidable_minutes < 99.95)}f}"
    lettering(score, _ORDER_COLOURS[0], 34, bold=True).press(pixels, (_LEFT, 116))
    for line, (name, value) in enumerate(scene.tally.items()):
        lettering(name, QUIET, 14).press(pixels, (_LEFT, _TALLY_TOP + line * _LINE))
        _write_value(pixels, value, _TALLY_TOP + line * _LINE)
    for top, kinds, names in (
        (_COURIERS_TOP, scene.courier_kinds, COURIER_KINDS),
        (_ORDERS_TOP, scene.order_kinds, ORDER_KINDS),
    ):
        for kind, count in enumerate(np.bincount(kinds, minlength=len(names)).tolist()):
            _write_value(pixels, f"{count:,}", top + (kind + 1) * _LINE)


def _draw_heat_scale(pixels: Array) -> None:
    _write_heading(pixels, "Forecast", _HEAT_TOP)
    lettering("orders an hour per km²", QUIET, 12, "rm").press(pixels, (_RIGHT, _HEAT_TOP))
    width = (_RIGHT - _LEFT) // len(HEAT_COLOURS)
    pixels[_HEAT_TOP + 14 : _HEAT_TOP + 28, _LEFT:_RIGHT] = HEAT_COLOURS.repeat(width, axis=0)
    for step in range(1, len(HEAT_STEPS), 2):
        spot = _LEFT + (step + 1) * width, _HEAT_TOP + 40
        lettering(f"{HEAT_STEPS[step]:g}", QUIET, 12, "mm").press(pixels, spot)


def _write_heading(pixels: Array, heading: str, row: int) -> None:
    lettering(heading, _BRIGHT, 13, bold=True).press(pixels, (_LEFT, row))


def _write_value(pixels: Array, value: str, row: int) -> None:
    lettering(value, _BRIGHT, 14, "rm").press(pixels, (_RIGHT, row))


@functools.lru_cache(16)
def _shortened(title: str) -> str:
    title = " ".join(title.split())[:40] or "a city"
    while font(14, False).getlength(title) > _RIGHT - _LEFT:
        title = title[:-2] + "…"
    return title
