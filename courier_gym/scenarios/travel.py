"""How far it is from one point of a city to another: by straight lines, or by a table of places."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from courier_gym.arrays import Array
from courier_gym.jit import inlined, kernel

OFF_TABLE = -1  # the place of a point that has none within reach


class Distances(NamedTuple):
    """A city's travel as compiled code reads it: pass `travel.distances` to a kernel.

    Attributes:
        table: (vehicles, to, from) metres, so that all trips to one place lie side by side.
        by_east: (places, 3) each place's x, y and row, sorted by x.
        reach: Metres from a point to its place, at most.
        detour: Multiplies the straight line where the table does not apply.
    """

    table: Array
    by_east: Array
    reach: float
    detour: float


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
    """

    places: Array = field(default_factory=lambda: np.zeros((0, 2)))
    table: Array = field(default_factory=lambda: np.zeros((1, 0, 0), np.float32))
    vehicles: tuple[str, ...] = ("any",)
    reach: float = 300.0
    detour: float = 1.0

    @functools.cached_property
    def distances(self) -> Distances:
        """The same for kernels, which pass it to `trip_metres`."""
        rows = np.argsort(self.places[:, 0], kind="stable")
        by_east = np.ascontiguousarray(np.column_stack([self.places[rows], rows]), float)
        table = np.ascontiguousarray(self.table.transpose(0, 2, 1), np.float32)
        return Distances(table, by_east, float(self.reach), float(self.detour))

    def locate(self, points: Any) -> Array:
        """Each point's row of `places`, or -1 where none is within reach.

        Args:
            points: (..., 2) metres east and north.
        """
        points = np.asarray(points, float)
        found = np.full(points.shape[:-1], OFF_TABLE)
        if len(self.places):
            _locate_all(self.distances, np.array(points.reshape(-1, 2), order="C"), found.reshape(-1))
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
        start, end = self.locate(starts), self.locate(ends)
        return np.where(_is_listed(start, end), self.table[vehicle, start, end], straight)


@inlined
def metres_between(x: float, y: float, other_x: float, other_y: float) -> float:
    """The straight line between two points, whatever the city's streets.

    Args:
        x: Metres east of the first point.
        y: Metres north of it.
        other_x: Metres east of the second point.
        other_y: Metres north of it.
    """
    return math.sqrt((x - other_x) * (x - other_x) + (y - other_y) * (y - other_y))


@inlined
def trip_metres(
    distances: Distances, vehicle: int, start: tuple[float, float, int], end: tuple[float, float, int]
) -> float:
    """`Travel.metres` for one trip, in a kernel.

    Args:
        distances: The city's `travel.distances`.
        vehicle: A row of the city's `travel.vehicles`.
        start: The x, y and place at which the trip begins.
        end: The x, y and place at which it ends.
    """
    if _is_listed(start[2], end[2]):
        return float(distances.table[vehicle, end[2], start[2]])
    return metres_between(start[0], start[1], end[0], end[1]) * distances.detour


@inlined
def travel_minutes(metres: float, speed: float, pace: float) -> int:
    """The whole minutes that a trip takes, rounded up.

    Args:
        metres: The trip's length.
        speed: Metres a minute on empty, dry roads.
        pace: The factor by which traffic and rain slow it.
    """
    return math.ceil(metres * pace / speed)


@inlined
def locate(distances: Distances, x: float, y: float) -> int:
    """The nearest place within reach. The search spreads east and west until no place can be nearer."""
    places = distances.by_east
    low, high = 0, len(places)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if places[middle, 0] < x else (low, middle)
    nearest, least = OFF_TABLE, distances.reach**2
    for step in (-1, 1):
        row = low + min(step, 0)
        while 0 <= row < len(places) and (places[row, 0] - x) ** 2 <= least:
            squared = (places[row, 0] - x) ** 2 + (places[row, 1] - y) ** 2
            if squared < least or (squared == least and nearest == OFF_TABLE):
                nearest, least = int(places[row, 2]), squared
            row += step
    return nearest


@inlined
def _is_listed(start: Any, end: Any) -> Any:
    return (start != end) & (start != OFF_TABLE) & (end != OFF_TABLE)


@kernel
def _locate_all(distances: Distances, points: Array, found: Array) -> None:
    for row in range(len(points)):
        found[row] = locate(distances, points[row, 0], points[row, 1])
