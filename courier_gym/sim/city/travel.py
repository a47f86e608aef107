"""Distances and travel times."""

import math

from courier_gym.jit import inlined
from courier_gym.sim.city.state import Record
from courier_gym.storage import Array


@inlined
def metres_between(x: float, y: float, other_x: float, other_y: float) -> float:
    return math.sqrt((x - other_x) * (x - other_x) + (y - other_y) * (y - other_y))


@inlined
def travel_minutes(metres: float, speed: float, pace: float) -> int:
    """The straight line at `speed` metres a minute, slowed by the factor `pace` and rounded up."""
    return math.ceil(metres * pace / speed)


@inlined
def minutes_to_door(x: float, y: float, order: Record, speed: float) -> int:
    return travel_minutes(metres_between(x, y, order.x, order.y), speed, order.pace)


@inlined
def nearest_zone(zones: Array, x: float, y: float) -> int:
    nearest, least = 0, math.inf
    for index in range(len(zones)):
        east, north = zones[index].x - x, zones[index].y - y
        squared = east * east + north * north
        nearest = index if squared < least else nearest
        least = min(least, squared)
    return nearest
