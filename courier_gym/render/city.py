"""One moment of a city, as a picture or as text."""

import functools
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from courier_gym.arrays import Array
from courier_gym.render.sketch import font
from courier_gym.render.sprites import Sprite, lettering, marker
from courier_gym.scenarios.city import CityMap
from courier_gym.scenarios.day import positions_of
from courier_gym.scenarios.streets import VEHICLES
from courier_gym.scenarios.travel import Travel
from courier_gym.sim.simulation import Simulation
from courier_gym.sim.state import CANCELLED, COLLECTED, DELIVERED, DELIVERING, FETCHING, MOVING, NONE, Known

COURIER_KINDS = ("idle", "moving to a zone", "fetching", "delivering", "on a break")
_KIND_OF_STAGE = np.array([0, 1, 2, 2, 3, 4])
ORDER_KINDS = ("under 15 min old", "15 to 30 min", "over 30 min")
_AGE_LIMITS = (15, 31)
HEAT_STEPS = 2.0 ** np.arange(-1, 7)  # orders an hour on a square km; one scale for every city
_CELLS = 132
_MARGIN_METRES = 2200  # about one delivery
_BLUR_METRES = 450
_COLUMNS, _ROWS = 56, 28  # a character is about twice as tall as wide
_HEAT_MARKS, _COURIER_MARKS, _ORDER_MARKS = " .:", "imfdb", "+*#"
_RESTAURANT, _STREET, _BRIDGE, _WATER = "#8791b3", "#9aa4bd68", "#9aa4bd", "#14456ee6"
_SHARPNESS = 3  # streets are drawn this much larger, and shrunk
_CROWDED = 400  # couriers on duty, from which markers shrink and routes are left out
_INSET = 8  # pixels between the picture's edge and a marker's centre
_FAN = 6  # pixels from a restaurant to its orders
_GOLDEN_ANGLE = 2.39996
SIDE, WIDTH = 544, 800  # the map is a square, and as high as the picture
NIGHT, QUIET = "#0e1322", "#9aa4bd"
_PANEL, _BRIGHT, _RAIN = "#1a2136", "#f2f5fb", "#6cc4ff"
_COURIER_COLOURS = ("#f2f5fb", "#c9a2ff", "#4db5ff", "#3ddc97", "#7b8499")
ROUTE_COLOURS = tuple(f"{colour}a0" for colour in _COURIER_COLOURS)
_STOPS = (("pickup to come", _COURIER_COLOURS[2]), ("drop-off to come", _COURIER_COLOURS[3]))
_LATER_LEG = "#f2f5fb50"
_ORDER_COLOURS = ("#ffe066", "#ff9a3c", "#ff4059")
_HEAT = (NIGHT, "#161d3a", "#202650", "#2e2c65", "#413075", "#58337f", "#713683", "#8c3a82", "#a8407d")
HEAT_COLOURS = np.array([ImageColor.getrgb(colour) for colour in _HEAT], np.uint8)

_LEFT, _RIGHT, _LINE = SIDE + 20, WIDTH - 20, 21
_TALLY_TOP, _COURIERS_TOP, _ORDERS_TOP, _HEAT_TOP = 156, 236, 376, 474


class Legs(NamedTuple):
    """Trips as straight pieces, in the order in which they are driven."""

    pieces: Array  # (pieces, 2, 2) metres
    trips: Array  # (pieces,) the row of each one's trip


class Scene(NamedTuple):
    """What a picture shows. It holds only what is known at the current minute."""

    title: str
    map: CityMap
    clock: str
    rain: float
    forecast: Array  # (zones,) orders in this quarter-hour
    couriers: Array  # (on duty, 2) metres
    under_way: Legs  # what is left of each one's leg
    courier_kinds: Array  # rows of COURIER_KINDS
    stops: Array  # (stops, 2) of stacked routes
    is_dropoff: Array  # (stops,)
    later: Legs  # to each stop, from the one before
    stacking: bool
    orders: Array  # (uncollected, 2) the restaurants
    order_ids: Array
    order_kinds: Array  # rows of ORDER_KINDS
    avoidable_minutes: float  # of the orders that have ended
    tally: dict[str, str]


def scene_of(simulation: Simulation, index: int) -> Scene:
    (known, _, indexes), city = simulation.world(index), simulation.city(index)
    minute = int(known.clock["minute"])
    couriers = known.couriers.take(indexes.on_duty[: known.clock["on_duty"]])
    placed = known.orders[: known.clock["placed"]]
    status = np.where(placed["earlier"], COLLECTED, placed["status"])  # in no count
    ids, ended = np.flatnonzero(status < COLLECTED), status >= DELIVERED
    ended_count = max(np.count_nonzero(ended), 1)
    positions, under_way = _legs_under_way(city.map.travel, couriers, known)
    return Scene(
        city.name,
        city.map,
        f"{minute // 60 % 24:02}:{minute % 60:02}",
        float(known.clock["rain"]),
        known.zones["forecast"].copy(),
        positions,
        under_way,
        _KIND_OF_STAGE[couriers["stage"]],
        *_later_stops(city.map.travel, couriers, known),
        city.rules.stacking,
        city.map.restaurants[known.stops["restaurant"][2 * ids]],
        ids,
        np.digitize(minute - placed["placed"][ids], _AGE_LIMITS),
        placed["minutes"][ended].sum() / ended_count,
        {
            "delivered": f"{np.count_nonzero(status == DELIVERED):,}",
            "lost or cancelled": f"{np.count_nonzero(status >= CANCELLED):,}",
            "promises kept": f"{1 - placed['broken'][ended].sum() / ended_count:.0%}",
        },
    )


def _legs_under_way(travel: Travel, couriers: Array, known: Known) -> tuple[Array, Legs]:
    """Each courier's position and the rest of its leg, by expected times: the true ones are hidden."""
    arrival = couriers["due"] - known.rules["before_dropoff"] * (couriers["stage"] == DELIVERING)
    done = (known.clock["minute"] - couriers["since"]) / np.maximum(arrival - couriers["since"], 1)
    done = np.where(np.isin(couriers["stage"], (MOVING, FETCHING, DELIVERING)), done.clip(0, 1), 1)
    starts = np.column_stack([couriers["from_x"], couriers["from_y"]])
    return _legs(travel, starts, positions_of(couriers), couriers["vehicle"], done)


def _later_stops(travel: Travel, couriers: Array, known: Known) -> tuple[Array, Array, Legs]:
    """With stacking: the stops of all routes, which are drop-offs, and the legs that are yet to start."""
    stops, after, owners = [], [], []
    for row, stop in enumerate(couriers["route"].tolist() if known.rules["stacking"] else ()):
        before = NONE
        while stop != NONE:
            stops.append(stop)
            after.append(before)
            owners.append(row)
            before, stop = stop, int(known.stops["next"][stop])
    listed, earlier, own = np.array(stops, int), np.array(after, int), couriers[np.array(owners, int)]
    ends = positions_of(known.stops[listed])
    starts = np.where((earlier == NONE)[:, None], positions_of(own), positions_of(known.stops[earlier]))
    return ends, listed % 2 == 1, _legs(travel, starts, ends, own["vehicle"], np.zeros(len(ends)))[1]


def _legs(travel: Travel, starts: Array, ends: Array, vehicles: Array, done: Array) -> tuple[Array, Legs]:
    """Where each trip is when the share `done` of it has passed, and what is left of it."""
    points = (1 - done[:, None]) * starts + done[:, None] * ends
    moving = np.flatnonzero((points != ends).any(axis=1))
    if travel.streets is None or not len(moving):
        return points, Legs(np.stack([points[moving], ends[moving]], axis=1), moving)
    pieces = []
    for row in moving.tolist():
        corners = travel.path(starts[row], ends[row], vehicles[row])
        so_far = np.append(0, np.hypot(*np.diff(corners, axis=0).T).cumsum())
        metres = done[row] * so_far[-1]
        points[row] = [np.interp(metres, so_far, axis) for axis in corners.T]
        ahead = np.vstack([points[row], corners[so_far > metres]])
        pieces.append(np.stack([ahead[:-1], ahead[1:]], axis=1))
    return points, Legs(np.concatenate(pieces), moving.repeat([len(own) for own in pieces]))


class Ground:
    """It depends on the restaurants alone, so its extent tells nothing of the day's orders."""

    def __init__(self, city_map: CityMap) -> None:
        low, high = np.quantile(city_map.restaurants, [0.02, 0.98], axis=0)
        span = float((high - low).max())
        self.metres = span + 2 * max(_MARGIN_METRES, 0.15 * span)
        self._centre = (low + high) / 2
        travel = city_map.travel
        self.dot_gap = 6 if travel.streets is None else 4  # pixels; closer where routes turn corners
        if travel.streets is not None:  # a town smaller than that fills the picture
            low, high = np.quantile(travel.places, [0.005, 0.995], axis=0)
            if (needed := 1.15 * float((high - low).max()) + 200) < self.metres and _all_placed(city_map):
                self.metres, self._centre = needed, (low + high) / 2
        self._zones = city_map.restaurant_zones
        self._shares = 1 / np.bincount(self._zones)[self._zones]
        columns, rows = self.cells(city_map.restaurants, _CELLS, _CELLS).T
        self._cells = rows * _CELLS + columns
        cell = self.metres / _CELLS
        spread = max(_BLUR_METRES, 1.5 * cell)
        gaps = np.subtract.outer(np.arange(_CELLS), np.arange(_CELLS)) * cell
        self._blur = np.exp(-0.5 * (gaps / spread) ** 2) / (np.sqrt(2 * np.pi) * spread / 1000)

    def unit(self, points: Array) -> Array:
        """From metres to a square of side 1, with y downwards."""
        return np.asarray(0.5 + (points - self._centre) / self.metres * (1, -1))

    def cells(self, points: Array, columns: int, rows: int) -> Array:
        """The column and row of each point. What lies outside is pinned to the edge."""
        return np.asarray(np.clip(self.unit(points), 0, 1 - 1e-9) * (columns, rows), np.int64)

    def heat(self, forecast: Array) -> Array:
        """A grid of orders an hour on a square km. A zone's forecast is shared among its restaurants."""
        hourly = np.bincount(self._cells, 4 * forecast[self._zones] * self._shares, _CELLS * _CELLS)
        return np.asarray(self._blur @ hourly.reshape(_CELLS, _CELLS) @ self._blur, np.float32)


def _all_placed(city_map: CityMap) -> bool:
    return bool(np.mean(city_map.travel.locate(city_map.restaurants) >= 0) > 0.98)


@functools.lru_cache(4)
def ground_of(city_map: CityMap) -> Ground:
    return Ground(city_map)


def render_city(simulation: Simulation, index: int, mode: str) -> Any:
    scene = scene_of(simulation, index)
    if mode == "ansi":
        return _text(scene)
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
    streets = scene.map.travel.streets
    if streets is not None and len(streets.water):
        water = Image.new("L", (_COLUMNS * _SHARPNESS, _ROWS * _SHARPNESS))
        ImageDraw.Draw(water).polygon((ground.unit(streets.water) * water.size).ravel().tolist(), 255)
        grid[np.asarray(water.reduce(_SHARPNESS)) > 100] = "~"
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


def picture(scene: Scene) -> Array:
    pixels = _backdrop(scene.map, scene.forecast.tobytes()).copy()
    ground = ground_of(scene.map)
    couriers, orders = ground.unit(scene.couriers) * SIDE, ground.unit(scene.orders) * SIDE
    size = 1.0 if len(couriers) < _CROWDED else 0.6 if len(couriers) < 4 * _CROWDED else 0.3
    if size == 1:
        _draw_routes(pixels, scene, ground)
        if scene.stacking:
            size = 1.0 if len(couriers) + len(scene.stops) < _CROWDED else 0.7
            _draw_stops(pixels, scene, ground, size)
    for kind in range(len(COURIER_KINDS)):
        courier_marker(kind, size).draw(pixels, _pinned(couriers[scene.courier_kinds == kind]))
    # A restaurant's orders stand around it, each in a place of its own.
    turns = scene.order_ids * _GOLDEN_ANGLE
    orders = orders + size * _FAN * np.column_stack([np.cos(turns), np.sin(turns)])
    for kind in range(len(ORDER_KINDS)):
        order_marker(kind, size).draw(pixels, _pinned(orders[scene.order_kinds == kind]))
    write_figures(pixels, scene)
    return pixels


@functools.lru_cache(4)
def _backdrop(city_map: CityMap, forecast: bytes) -> Array:
    """All that stays the same for a quarter of an hour."""
    ground, pixels = ground_of(city_map), empty_picture().copy()
    heat = Image.fromarray(ground.heat(np.frombuffer(forecast))).resize(
        (SIDE, SIDE), Image.Resampling.BICUBIC
    )
    levels = np.sum(np.asarray(heat) >= HEAT_STEPS[:, None, None], axis=0, dtype=np.uint8)
    pixels[:, :SIDE] = HEAT_COLOURS.take(levels, axis=0)
    if (streets := city_map.travel.streets) is not None:
        ink, clear = _street_layer(city_map)
        pixels[:, :SIDE] = pixels[:, :SIDE] * clear + ink
        if streets.credit:
            lettering(streets.credit, QUIET, 11, "rm").draw(pixels, (SIDE - 10, SIDE - 17))
    radius = 1.3 if len(city_map.restaurants) < 1000 else 0.5
    marker(_RESTAURANT, radius).draw(pixels, _pinned(ground.unit(city_map.restaurants) * SIDE))
    _draw_scale(pixels, ground.metres)
    return pixels


@functools.lru_cache(4)
def _street_layer(city_map: CityMap) -> tuple[Array, Array]:
    """The river and the streets in use: their ink, and the share of the heat that shows through."""
    ground, travel, side = ground_of(city_map), city_map.travel, _SHARPNESS * SIDE
    assert travel.streets is not None
    image = Image.new("RGBA", (side, side))
    pen = ImageDraw.Draw(image)
    if len(travel.streets.water):
        pen.polygon((ground.unit(travel.streets.water) * side).ravel().tolist(), _WATER)
    used = travel.streets.access[:, [VEHICLES.index(name) for name in travel.vehicles]].any(axis=(1, 2))
    lines = ground.unit(travel.streets.lines()) * side
    shown = used & ((lines.max(axis=1) > 0) & (lines.min(axis=1) < side)).all(axis=1)
    is_bridge = travel.streets.doorless & bool(len(travel.streets.water))
    for line, bridge in zip(lines[shown].reshape(-1, 4).tolist(), is_bridge[shown].tolist(), strict=True):
        pen.line(line, _BRIDGE if bridge else _STREET, 3 * _SHARPNESS if bridge else 2)
    layer = np.asarray(image.reduce(_SHARPNESS), np.float32)
    opacity = layer[..., 3:] / 255
    return layer[..., :3] * opacity, 1 - opacity


def _draw_scale(pixels: Array, metres: float) -> None:
    km = max(
        length for length in (0.02, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100) if 1000 * length < metres / 5
    )
    right = 16 + round(1000 * km / metres * SIDE)
    pixels[SIDE - 18 : SIDE - 16, 16:right] = 140
    lettering(f"{km} km", QUIET, 12).draw(pixels, (right + 6, SIDE - 17))


def _draw_routes(pixels: Array, scene: Scene, ground: Ground) -> None:
    """Dots along each leg under way, and fainter ones along the later legs of stacked routes."""
    if scene.stacking:
        marker(_LATER_LEG, 0.7).draw(pixels, _dots(scene.later, ground)[0])
    dots, trips = _dots(scene.under_way, ground)
    for kind, colour in enumerate(ROUTE_COLOURS):
        marker(colour, 0.9).draw(pixels, dots[scene.courier_kinds[trips] == kind])


def _draw_stops(pixels: Array, scene: Scene, ground: Ground, size: float) -> None:
    """With their legend, in the map's corner."""
    for dropoff, (name, colour) in enumerate(_STOPS):
        spots = _pinned(ground.unit(scene.stops[scene.is_dropoff == dropoff]) * SIDE)
        marker(NIGHT, 2 * size, colour).draw(pixels, spots)
        marker(NIGHT, 2, colour).draw(pixels, (18, 18 + 16 * dropoff))
        lettering(name, QUIET, 12).draw(pixels, (28, 18 + 16 * dropoff))


def _dots(legs: Legs, ground: Ground) -> tuple[Array, Array]:
    """Pixels, and their trips. Counted back from each end, they stand still as a courier eats them up."""
    starts, ends = np.clip(ground.unit(legs.pieces[::-1]) * SIDE, _INSET, SIDE - 1 - _INSET).swapaxes(0, 1)
    trips, lengths = legs.trips[::-1], np.hypot(*(starts - ends).T)
    before = lengths.cumsum() - lengths
    left = before - before[np.searchsorted(-trips, -trips)]  # from each piece's end to its trip's
    first, last = (np.ceil(far / ground.dot_gap).astype(np.int64) for far in (left, left + lengths))
    rows = np.arange(len(trips)).repeat(last - first)
    shares = (
        (first[rows] + np.arange(len(rows)) - rows.searchsorted(rows)) * ground.dot_gap - left[rows]
    ) / lengths[rows]
    return _pinned(ends[rows] + (starts - ends)[rows] * shares[:, None]), trips[rows]


def _pinned(spots: Array) -> Array:
    return np.asarray(np.clip(spots.round(), _INSET, SIDE - 1 - _INSET), np.int64)


def courier_marker(kind: int, size: float = 1.0) -> Sprite:
    return marker(_COURIER_COLOURS[kind], 4.2 * size, NIGHT if size > 0.5 else None)


def order_marker(kind: int, size: float = 1.0) -> Sprite:
    return marker(_ORDER_COLOURS[kind], (4 + 0.8 * kind) * size, NIGHT if size > 0.5 else None, corners=4)


@functools.cache
def empty_picture() -> Array:
    pixels = np.full((SIDE, WIDTH, 3), ImageColor.getrgb(_PANEL), np.uint8)
    lettering("avoidable minutes", QUIET, 13).draw(pixels, (_LEFT + 98, 108))
    lettering("an order", QUIET, 13).draw(pixels, (_LEFT + 98, 124))
    for heading, top, names, marker_of in (
        ("Couriers", _COURIERS_TOP, COURIER_KINDS, courier_marker),
        ("Uncollected orders", _ORDERS_TOP, ORDER_KINDS, order_marker),
    ):
        _write_heading(pixels, heading, top)
        for kind, name in enumerate(names):
            marker_of(kind).draw(pixels, (_LEFT + 6, top + (kind + 1) * _LINE))
            lettering(name, QUIET, 14).draw(pixels, (_LEFT + 20, top + (kind + 1) * _LINE))
    _draw_heat_scale(pixels)
    return pixels


def write_figures(pixels: Array, scene: Scene) -> None:
    lettering(_shortened(scene.title), QUIET, 14).draw(pixels, (_LEFT, 24))
    lettering(scene.clock, _BRIGHT, 40, bold=True).draw(pixels, (_LEFT - 2, 60))
    if scene.rain:
        lettering("rain", _RAIN, 16, "rm", bold=True).draw(pixels, (_RIGHT, 60))
    score = f"{scene.avoidable_minutes:.{int(scene.avoidable_minutes < 99.95)}f}"
    lettering(score, _ORDER_COLOURS[0], 34, bold=True).draw(pixels, (_LEFT, 116))
    for line, (name, value) in enumerate(scene.tally.items()):
        lettering(name, QUIET, 14).draw(pixels, (_LEFT, _TALLY_TOP + line * _LINE))
        _write_value(pixels, value, _TALLY_TOP + line * _LINE)
    for top, kinds, names in (
        (_COURIERS_TOP, scene.courier_kinds, COURIER_KINDS),
        (_ORDERS_TOP, scene.order_kinds, ORDER_KINDS),
    ):
        for kind, count in enumerate(np.bincount(kinds, minlength=len(names)).tolist()):
            _write_value(pixels, f"{count:,}", top + (kind + 1) * _LINE)


def _draw_heat_scale(pixels: Array) -> None:
    _write_heading(pixels, "Forecast", _HEAT_TOP)
    lettering("orders an hour per km²", QUIET, 12, "rm").draw(pixels, (_RIGHT, _HEAT_TOP))
    width = (_RIGHT - _LEFT) // len(HEAT_COLOURS)
    pixels[_HEAT_TOP + 14 : _HEAT_TOP + 28, _LEFT:_RIGHT] = HEAT_COLOURS.repeat(width, axis=0)
    for step in range(1, len(HEAT_STEPS), 2):
        spot = _LEFT + (step + 1) * width, _HEAT_TOP + 40
        lettering(f"{HEAT_STEPS[step]:g}", QUIET, 12, "mm").draw(pixels, spot)


def _write_heading(pixels: Array, heading: str, row: int) -> None:
    lettering(heading, _BRIGHT, 13, bold=True).draw(pixels, (_LEFT, row))


def _write_value(pixels: Array, value: str, row: int) -> None:
    lettering(value, _BRIGHT, 14, "rm").draw(pixels, (_RIGHT, row))


@functools.lru_cache(16)
def _shortened(title: str) -> str:
    title = " ".join(title.split())[:40] or "a city"
    while font(14, False).getlength(title) > _RIGHT - _LEFT:
        title = title[:-2] + "…"
    return title
