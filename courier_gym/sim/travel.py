"""Distances and travel times."""

import math

from courier_gym.arrays import Array
from courier_gym.jit import inlined
from courier_gym.scenarios.travel import metres_between as metres_between
from courier_gym.scenarios.travel import travel_minutes as travel_minutes
from courier_gym.sim.state import Record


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
