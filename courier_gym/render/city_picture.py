"""A city's map as pixels: forecast heat, then routes, couriers and orders."""

import functools

import numpy as np
from PIL import Image

from courier_gym.arrays import Array
from courier_gym.render import city_panel
from courier_gym.render.city_ground import HEAT_STEPS, ground_of
from courier_gym.render.city_panel import HEAT_COLOURS, QUIET, SIDE, courier_marker, order_marker
from courier_gym.render.city_scene import COURIER_KINDS, ORDER_KINDS, Scene
from courier_gym.render.stamps import lettering, marker
from courier_gym.scenarios.city import CityMap

_RESTAURANT = "#8791b3"
_CROWDED = 400  # couriers on duty, from which markers shrink and routes are left out
_INSET = 8  # pixels between the picture's edge and a marker's centre
_DOT_GAP, _FAN = 6, 6  # pixels between a route's dots, and from a restaurant to its orders
_GOLDEN_ANGLE = 2.39996


def picture(scene: Scene) -> Array:
    pixels = _backdrop(scene.map, scene.forecast.tobytes()).copy()
    ground = ground_of(scene.map)
    couriers, goals, orders = (ground.unit(at) * SIDE for at in (scene.couriers, scene.goals, scene.orders))
    size = 1.0 if len(couriers) < _CROWDED else 0.6 if len(couriers) < 4 * _CROWDED else 0.3
    for kind in range(len(COURIER_KINDS) if size == 1 else 0):
        travelling = (scene.courier_kinds == kind) & (abs(goals - couriers).max(axis=1) > _DOT_GAP)
        dots = _dots(_pinned(couriers[travelling]), _pinned(goals[travelling]))
        marker(city_panel.ROUTE_COLOURS[kind], 0.9).press(pixels, _pinned(dots))
    for kind in range(len(COURIER_KINDS)):
        courier_marker(kind, size).press(pixels, _pinned(couriers[scene.courier_kinds == kind]))
    # A restaurant's orders stand around it, each in a place of its own.
    turns = scene.order_ids * _GOLDEN_ANGLE
    orders = orders + size * _FAN * np.column_stack([np.cos(turns), np.sin(turns)])
    for kind in range(len(ORDER_KINDS)):
        order_marker(kind, size).press(pixels, _pinned(orders[scene.order_kinds == kind]))
    city_panel.write_figures(pixels, scene)
    return pixels


@functools.lru_cache(4)
def _backdrop(city_map: CityMap, forecast: bytes) -> Array:
    """All that stays the same for a quarter of an hour."""
    ground, pixels = ground_of(city_map), city_panel.empty_picture().copy()
    heat = Image.fromarray(ground.heat(np.frombuffer(forecast))).resize(
        (SIDE, SIDE), Image.Resampling.BICUBIC
    )
    levels = np.sum(np.asarray(heat) >= HEAT_STEPS[:, None, None], axis=0, dtype=np.uint8)
    pixels[:, :SIDE] = HEAT_COLOURS.take(levels, axis=0)
    radius = 1.3 if len(city_map.restaurants) < 1000 else 0.5
    marker(_RESTAURANT, radius).press(pixels, _pinned(ground.unit(city_map.restaurants) * SIDE))
    _draw_scale(pixels, ground.metres)
    return pixels


def _draw_scale(pixels: Array, metres: float) -> None:
    km = max(length for length in (0.5, 1, 2, 5, 10, 20, 50, 100) if 1000 * length < metres / 5)
    right = 16 + round(1000 * km / metres * SIDE)
    pixels[SIDE - 18 : SIDE - 16, 16:right] = 140
    lettering(f"{km} km", QUIET, 12).press(pixels, (right + 6, SIDE - 17))


def _dots(starts: Array, ends: Array) -> Array:
    """Counted back from each end, so that the dots stand still while a courier eats them up."""
    lengths = np.hypot(*(starts - ends).T)
    routes, steps = (np.arange(0, SIDE * 1.5, _DOT_GAP) < lengths[:, None]).nonzero()
    return np.asarray(ends[routes] + (starts - ends)[routes] * (steps * _DOT_GAP / lengths[routes])[:, None])


def _pinned(spots: Array) -> Array:
    return np.asarray(np.clip(spots.round(), _INSET, SIDE - 1 - _INSET), np.int64)
