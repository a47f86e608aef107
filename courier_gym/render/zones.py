"""One scene of `CourierAllocation-v0`, as text and as a picture."""

import functools
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from courier_gym.arrays import Array
from courier_gym.scenarios.zones import ZoneScenario

WIDTH, HEIGHT = 640, 432
_SHARPNESS = 2  # drawn so many times larger, since Pillow's shapes have hard edges
_ROOMY = 24  # the radius from which a zone has room for its name and a dot for each order
_INK, _FAINT, _ORDER, _COURIER = "#1f2933", "#b8c1ca", "#c2185b", "#1565c0"
_QUIET, _BUSY = np.array([244, 246, 248]), np.array([255, 190, 90])


class ZoneScene(NamedTuple):
    day: int
    step: int
    position: int
    served: int
    waiting: Array  # (zones,)


def text(scenario: ZoneScenario, scene: ZoneScene) -> str:
    names, forecast = _names(scenario), _forecast(scenario, scene)
    width = max(map(len, names))
    lines = [_headline(scenario, scene)]
    for zone, name in enumerate(names):
        line = f"{name:<{width}}  [{'#' * scene.waiting[zone]:<{scenario.rules.most_waiting}}]"
        if scenario.has_clock:
            line += f"  forecast {forecast[zone]:.1f}  {'<- courier' * (zone == scene.position)}"
        lines.append(line.rstrip())
    return "\n".join(lines) + "\n"


def picture(scenario: ZoneScenario, scene: ZoneScene) -> Array:
    image = Image.new("RGB", (WIDTH * _SHARPNESS, HEIGHT * _SHARPNESS), "white")
    pen = ImageDraw.Draw(image)
    centres, radius = _layout(scenario)
    heat = np.sqrt(_forecast(scenario, scene) / max(scenario.forecast.max(), 1e-9))
    for zone, centre in enumerate(centres):
        fill = tuple((_QUIET + heat[zone] * (_BUSY - _QUIET)).astype(int))
        here = zone == scene.position and (scenario.has_clock or scene.step > 0)
        _disc(pen, centre, radius, fill=fill, outline=_FAINT, width=2)
        if here:
            _disc(pen, centre, radius + 4, outline=_COURIER, width=8)
        _queue(pen, centre, radius, int(scene.waiting[zone]))
        if radius >= _ROOMY:
            _write(pen, centre - (0, 0.4 * radius), _names(scenario)[zone], min(16, 0.45 * radius), "mm")
    _write(pen, np.array([16, 22]), _headline(scenario, scene), 17, "lm")
    legend = "Red: waiting orders.   Blue ring: the courier." + "   Amber: the forecast." * scenario.has_clock
    _write(pen, np.array([16, HEIGHT - 18]), legend, 13, "lm")
    return np.array(image.reduce(_SHARPNESS))


def _headline(scenario: ZoneScenario, scene: ZoneScene) -> str:
    hour, minute = divmod(round(scenario.opens + scene.step * scenario.step_minutes), 60)
    clock = f"{hour % 24:02}:{minute:02}   " * scenario.has_clock
    return f"{clock}step {scene.step} of {scenario.steps}   served {scene.served}"


def _names(scenario: ZoneScenario) -> tuple[str, ...]:
    return scenario.zone_names or tuple(f"zone {zone}" for zone in range(scenario.zone_count))


def _forecast(scenario: ZoneScenario, scene: ZoneScene) -> Array:
    if scene.step == scenario.steps or scenario.rules.hide_forecast or not scenario.has_clock:
        return np.zeros(scenario.zone_count)
    return np.asarray(scenario.forecast[scene.day, scene.step])


def _layout(scenario: ZoneScenario) -> tuple[Array, float]:
    """Each zone's centre in pixels, and a radius at which few zones overlap."""
    turns = 2 * np.pi * np.arange(scenario.zone_count) / scenario.zone_count
    points = (
        np.column_stack([-np.cos(turns), np.sin(turns)]) if scenario.positions is None else scenario.positions
    )
    points = (points - (points.min(axis=0) + points.max(axis=0)) / 2) * (1, -1)
    margin = 40 + 100 / scenario.zone_count
    room = np.array([WIDTH, HEIGHT - 72]) - 2 * margin
    centres = points * (room / np.maximum(np.ptp(points, axis=0), 1e-9)).min() + (WIDTH / 2, HEIGHT / 2 + 4)
    gaps = np.linalg.norm(centres[:, None] - centres, axis=2) + np.diag(np.full(len(centres), np.inf))
    return centres, float(np.clip(0.48 * np.quantile(gaps.min(axis=1), 0.25), 8, margin - 16))


def _queue(pen: ImageDraw.ImageDraw, centre: Array, radius: float, waiting: int) -> None:
    if waiting and radius < _ROOMY:
        _disc(pen, centre, 0.8 * radius, fill=_ORDER)
        _write(pen, centre, str(waiting), 1.2 * radius, "mm", "white")
        return
    if waiting > 3:
        _write(pen, centre + np.array([0, 0.25 * radius]), str(waiting), 0.7 * radius, "mm", _ORDER)
        return
    for place in np.arange(waiting) - (waiting - 1) / 2:
        _disc(pen, centre + radius * np.array([0.48 * place, 0.25]), 0.2 * radius, fill=_ORDER)


def _disc(pen: ImageDraw.ImageDraw, centre: Array, radius: float, **style: Any) -> None:
    pen.ellipse((np.append(centre - radius, centre + radius) * _SHARPNESS).tolist(), **style)


def _write(
    pen: ImageDraw.ImageDraw, at: Array, words: str, size: float, anchor: str, ink: str = _INK
) -> None:
    pen.text(tuple(at * _SHARPNESS), words, ink, _font(round(size * _SHARPNESS)), anchor)


@functools.cache
def _font(size: int) -> Any:
    return ImageFont.load_default(size)
