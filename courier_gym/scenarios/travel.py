"""How far it is from one point of a city to another: by straight lines, or by a table of places.

A table is a user's own, or is measured along streets.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError, unknown
from courier_gym.parameters import check_number
from courier_gym.scenarios.streets import VEHICLES, Router, Streets, VehicleNetwork, networks_of

if TYPE_CHECKING:
    from courier_gym.scenarios.distances import Distances

EARTH_METRES = 6_371_000
MOST_VEHICLES = 8
MOST_PLACES = 10_000  # a table of 400 MB for each vehicle
USUAL_REACH = 300.0  # metres; also the farthest that a place lies from a street

_TRIP_METRES = (500, 3000)  # the straight lines on which a detour is measured
_MARGIN_METRES = 10_000  # streets farther than this beyond all points are dropped
_SAME_DOOR_METRES = 10.0
_CENTRING_PASSES = 5
_ROWS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Travel:
    """The distances of a city. With no arguments, they are straight lines.

    A point belongs to the nearest of `places`. A trip between two places takes the table's metres. Any other
    trip, within one place or with an end beyond `reach`, takes the straight line times `detour`.

    Attributes:
        places: (places, 2) metres east and north.
        table: (vehicles, from, to) metres between the places.
        vehicles: A name for each table. A shift's `vehicle` is a row of these.
        reach: Metres from a point to its place, at most.
        detour: Multiplies the straight line where the table does not apply.
        streets: The streets along which the table was measured, if it was.
    """

    places: Array = field(default_factory=lambda: np.zeros((0, 2)))
    table: Array = field(default_factory=lambda: np.zeros((1, 0, 0), np.float32))
    vehicles: tuple[str, ...] = ("any",)
    reach: float = USUAL_REACH
    detour: float = 1.0
    streets: Streets | None = None

    @functools.cached_property
    def distances(self) -> "Distances":
        """The same for kernels, which pass it to `trip_metres`."""
        from courier_gym.scenarios.distances import Distances

        rows = np.argsort(self.places[:, 0], kind="stable")
        by_east = np.ascontiguousarray(np.column_stack([self.places[rows], rows]), float)
        table = np.ascontiguousarray(self.table.transpose(0, 2, 1), np.float32).ravel()
        least = float(self.detour)
        for start in range(0, len(self.places), _ROWS_AT_ONCE):
            some = slice(start, start + _ROWS_AT_ONCE)
            straight = np.hypot(*(np.subtract.outer(axis[some], axis) for axis in self.places.T))
            shortest = self.table[:, some].min(axis=0).astype(np.float32)
            least = float(np.min(shortest[straight > 0] / straight[straight > 0], initial=least))
        return Distances(table, by_east, float(self.reach), float(self.detour), least)

    def locate(self, points: Any) -> Array:
        """Each point's row of `places`, or -1 where none is within reach.

        Args:
            points: (..., 2) metres east and north.
        """
        from courier_gym.scenarios.distances import OFF_TABLE, locate_all

        points = np.asarray(points, float)
        found = np.full(points.shape[:-1], OFF_TABLE)
        if len(self.places):
            locate_all(self.distances, np.array(points.reshape(-1, 2), order="C"), found.reshape(-1))
        return found

    def metres(self, starts: Any, ends: Any, vehicle: Any = 0) -> Array:
        """The length of each trip. The arguments broadcast, as in `metres(hubs[:, None], hubs)`.

        Args:
            starts: (..., 2) where the trips begin, in metres east and north.
            ends: (..., 2) where they end.
            vehicle: A row of `vehicles`, or one for each trip.
        """
        starts, ends = np.asarray(starts, float), np.asarray(ends, float)
        east, north = starts[..., 0] - ends[..., 0], starts[..., 1] - ends[..., 1]
        straight: Array = np.sqrt(east * east + north * north) * self.detour
        if not len(self.places):
            return straight
        from courier_gym.scenarios.distances import is_listed

        start, end = self.locate(starts), self.locate(ends)
        return np.where(is_listed(start, end), self.table[vehicle, start, end], straight)

    def path(self, start: Any, end: Any, vehicle: int = 0) -> Array:
        """(corners, 2) the way that one trip takes: along the streets where they apply, or else straight.

        Args:
            start: Where the trip begins, in metres east and north.
            end: Where it ends.
            vehicle: A row of `vehicles`.
        """
        from courier_gym.scenarios.distances import is_listed

        first, last = self.locate([start, end]).tolist()
        if self.streets is None or not is_listed(first, last):
            return np.array([start, end], float)
        return np.vstack([start, _path(self, vehicle, first, last), end])


def street_travel(
    streets: Streets, points: Any, vehicles: Sequence[str] = ("bicycle",), most_places: int = 2000
) -> Travel:
    """Measure the shortest ways between places that stand for some points.

    Points that are over 300 metres from every street get no place: `travel.locate(points) < 0` finds them.

    Args:
        streets: From `read_streets`.
        points: (points, 2) every order's restaurant and door, in metres. A repeated point weighs more.
        vehicles: Any of "walking", "bicycle", "motorbike" and "car".
        most_places: With more distinct points than this, neighbours share a place.
    """
    most_places = check_number("most_places", most_places, 2, MOST_PLACES, whole=True)
    for name in vehicles or [""]:
        if name not in VEHICLES:
            raise unknown("vehicle", name, VEHICLES)
    points = np.asarray(points, float)
    if points.ndim != 2 or points.shape[1] != 2 or not len(points) or not np.isfinite(points).all():
        raise CourierGymError("points must be one or more rows of two numbers, none missing.")
    doors, weights = _distinct(points, np.ones(len(points)), most_places)
    low, high = doors.min(axis=0) - _MARGIN_METRES, doors.max(axis=0) + _MARGIN_METRES
    lines = streets.lines()
    near = streets.only(((lines.max(axis=1) >= low) & (lines.min(axis=1) <= high)).all(axis=1))
    networks = networks_of(near, vehicles) if len(near.segments) else []
    served = np.any([network.nearest(doors)[2] <= USUAL_REACH for network in set(networks)], axis=0)
    if not served.any():
        km = np.linalg.norm(np.median(streets.nodes, axis=0) - np.median(doors, axis=0)) / 1000
        raise CourierGymError(
            f"no restaurant or door is near a street: the middle of the streets is {km:,.1f} km from theirs. "
            "Is this the right extract, and are latitude and longitude the right way round?"
        )
    places, reach = _places(doors[served], weights[served], most_places)
    table = _table(networks, places)
    return Travel(places, table, tuple(vehicles), reach, measured_detour(places, table), near)


def with_table(travel: Travel) -> Travel:
    """Measure the table again where only the streets and the places were stored."""
    if travel.streets is None or travel.table.size:
        return travel
    return replace(travel, table=_table(networks_of(travel.streets, travel.vehicles), travel.places))


def measured_detour(places: Array, table: Array) -> float:
    """The median ratio of a table's metres to the straight line, over trips of a delivery's length."""
    some = slice(None, None, len(places) // 500 + 1)
    straight = np.linalg.norm(places[some, None] - places[some], axis=-1)
    usual = (straight >= _TRIP_METRES[0]) & (straight <= _TRIP_METRES[1])
    trips = usual if usual.any() else straight > 0
    return float(np.median(table[:, some, some][:, trips] / straight[trips])) if trips.any() else 1.0


def to_metres(degrees: Array, origin: Sequence[float]) -> Array:
    """From (points, 2) latitudes and longitudes to metres east and north of the origin, to the centimetre."""
    east = ((degrees[:, 1] - origin[1] + 180) % 360 - 180) * np.cos(np.radians(origin[0]))
    metres: Array = np.round(np.radians(np.column_stack([east, degrees[:, 0] - origin[0]])) * EARTH_METRES, 2)
    return metres


def _table(networks: list[VehicleNetwork], places: Array) -> Array:
    tables = {network: network.joined(places).table() for network in set(networks)}
    return np.array([tables[network] for network in networks])


def _distinct(points: Array, weights: Array, enough: int) -> tuple[Array, Array]:
    """The distinct points and their weights. Where there are many more than enough, close ones merge."""
    keys, cell = points, _SAME_DOOR_METRES
    while True:
        _, firsts, rows = np.unique(keys[:, 0] + 1j * keys[:, 1], return_index=True, return_inverse=True)
        points, weights = points[firsts], np.bincount(rows, weights)
        if len(points) <= 25 * enough:
            return points, weights
        keys, cell = points // cell, 1.5 * cell


def _places(doors: Array, weights: Array, count: int) -> tuple[Array, float]:
    """At most `count` of the doors, by weighted k-means, and a reach that covers all but stray doors."""
    from scipy.spatial import KDTree

    if len(doors) <= count:
        return doors, USUAL_REACH
    # Start greedily: the next place is the door that loses most by being represented by another.
    (east, north), chosen, squared = doors.T.copy(), [int(weights.argmax())], np.full(len(doors), np.inf)
    while len(chosen) < count:
        squared = np.minimum(squared, (east - east[chosen[-1]]) ** 2 + (north - north[chosen[-1]]) ** 2)
        chosen.append(int((weights * squared).argmax()))
    places, all_doors = doors[chosen], KDTree(doors)
    for _ in range(_CENTRING_PASSES):
        owners = KDTree(places).query(doors)[1]
        sums = np.column_stack([np.bincount(owners, weights * axis) for axis in (east, north)])
        places = doors[np.unique(all_doors.query(sums / np.bincount(owners, weights)[:, None])[1])]
    return places, max(USUAL_REACH, float(np.ceil(np.quantile(KDTree(places).query(doors)[0], 0.999))))


@functools.lru_cache(len(VEHICLES))
def _router(travel: Travel, vehicle: int) -> Router:
    assert travel.streets is not None
    return VehicleNetwork(travel.streets, travel.vehicles[vehicle]).joined(travel.places)


@functools.lru_cache(4096)
def _path(travel: Travel, vehicle: int, start: int, end: int) -> Array:
    return _router(travel, vehicle).path(start, end, travel.table[vehicle, start, end] + 2 * USUAL_REACH)
