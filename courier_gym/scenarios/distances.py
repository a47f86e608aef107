"""The compiled part of travel. It is a file of its own so that a city can be loaded without Numba."""

import math
from typing import Any, NamedTuple

from courier_gym.arrays import Array
from courier_gym.jit import inlined, kernel

OFF_TABLE = -1  # the place of a point that has none within reach


class Distances(NamedTuple):
    """A city's travel as compiled code reads it: pass `travel.distances` to a kernel.

    Attributes:
        table: Metres, flattened from (vehicles, to, from), so that all trips to one place lie side by side.
        by_east: (places, 3) each place's x, y and row, sorted by x.
        reach: Metres from a point to its place, at most.
        detour: Multiplies the straight line where the table does not apply.
        least_detour: No trip is shorter than this times the straight line between its places.
    """

    table: Array
    by_east: Array
    reach: float
    detour: float
    least_detour: float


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
    if is_listed(start[2], end[2]):
        count = len(distances.by_east)
        return float(distances.table[(vehicle * count + end[2]) * count + start[2]])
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
    """The nearest place within reach. The search spreads east and west until no place can be nearer.

    Args:
        distances: The city's `travel.distances`.
        x: Metres east of the point.
        y: Metres north of it.
    """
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
def is_listed(start: Any, end: Any) -> Any:
    return (start != end) & (start != OFF_TABLE) & (end != OFF_TABLE)


@kernel
def locate_all(distances: Distances, points: Array, found: Array) -> None:
    for row in range(len(points)):
        found[row] = locate(distances, points[row, 0], points[row, 1])


@kernel
def drop_detours(starts: Array, heads: Array, metres: Array, arc_to: Array) -> None:
    """Zero each arc that two others beat. No shortest way needs it, and shortcuts would breed from it."""
    for tail in range(len(starts) - 1):
        for arc in range(starts[tail], starts[tail + 1]):
            arc_to[heads[arc]] = arc
        for first in range(starts[tail], starts[tail + 1]):
            for second in range(starts[heads[first]], starts[heads[first] + 1]):
                direct = arc_to[heads[second]]
                if direct >= starts[tail] and abs(metres[first]) + abs(metres[second]) < metres[direct]:
                    metres[direct] *= -1
    for arc in range(len(metres)):
        metres[arc] = max(metres[arc], 0.0)
