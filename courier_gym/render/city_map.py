"""One moment of a city, as a picture or as text."""

from typing import Any

import numpy as np

from courier_gym.arrays import Array
from courier_gym.render.city_ground import HEAT_STEPS, ground_of
from courier_gym.render.city_scene import COURIER_KINDS, ORDER_KINDS, Scene, scene_of
from courier_gym.sim.simulation import Simulation

_COLUMNS, _ROWS = 56, 28  # a character is about twice as tall as wide
_HEAT_MARKS, _COURIER_MARKS, _ORDER_MARKS = " .:", "imfdb", "+*#"


def render_city(simulation: Simulation, index: int, mode: str) -> Any:
    scene = scene_of(simulation, index)
    if mode == "ansi":
        return _text(scene)
    from courier_gym.render.city_picture import picture

    return picture(scene)


def _text(scene: Scene) -> str:
    edge = f"+{'-' * _COLUMNS}+"
    lines = [
        f"{scene.clock}  {scene.title}{'  rain' * (scene.rain > 0)}",
        f"{scene.avoidable_minutes:.1f} avoidable minutes an order",
        ", ".join(f"{value} {name}" for name, value in scene.tally.items()),
        edge,
        *(f"|{''.join(row)}|" for row in _grid(scene)),
        edge,
        f"Couriers: {_legend(_COURIER_MARKS, COURIER_KINDS, scene.courier_kinds)}",
        f"Uncollected orders: {_legend(_ORDER_MARKS, ORDER_KINDS, scene.order_kinds)}",
        f"Forecast: . some  : heavy.  The map is {ground_of(scene.map).metres / 1000:.0f} km wide.",
    ]
    return "\n".join(lines) + "\n"


def _grid(scene: Scene) -> Array:
    ground = ground_of(scene.map)
    heat = ground.heat(scene.forecast)
    rows, columns = (
        ((np.arange(count) + 0.5) / count * len(heat)).astype(int) for count in (_ROWS, _COLUMNS)
    )
    grid: Array = np.array(list(_HEAT_MARKS))[np.digitize(heat[np.ix_(rows, columns)], HEAT_STEPS[1::4])]
    for points, kinds, marks in (
        (scene.couriers, scene.courier_kinds, _COURIER_MARKS),
        (scene.orders, scene.order_kinds, _ORDER_MARKS),
    ):
        for kind, mark in enumerate(marks):
            columns, rows = ground.cells(points[kinds == kind], _COLUMNS, _ROWS).T
            grid[rows, columns] = mark
    return grid


def _legend(marks: str, names: tuple[str, ...], kinds: Array) -> str:
    counts = np.bincount(kinds, minlength=len(names))
    return "  ".join(
        f"{mark} {name} ({count:,})" for mark, name, count in zip(marks, names, counts, strict=True)
    )
