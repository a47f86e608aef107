"""The arrays of one or more days in play."""

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.jit import kernel
from courier_gym.scenarios.city import City
from courier_gym.scenarios.day import CLOSING, ORDER, QUARTERS, SHIFT, Day, by_start_of_shift
from courier_gym.sim.decisions import assign_earliest_pickup
from courier_gym.sim.minute import is_over, tick
from courier_gym.sim.opening import open_day
from courier_gym.sim.ranking import LANES
from courier_gym.sim.rules import packed_rules
from courier_gym.sim.state import (
    BOARD_LINES,
    CLOCK,
    COURIER_STATE,
    LEG,
    NONE,
    ORDER_STATE,
    ZONE_STATE,
    World,
    world_at,
)

_ROOM_TO_GROW = 1.25
MOST_ORDERS_IN_PLAY = 20_000_000  # over all sub-envs: about 6 GB


class Simulation:
    """`count` days side by side. Trips are recorded only where there is one."""

    def __init__(self, city: City, count: int = 1) -> None:
        self.city = city
        self.days: dict[int, Day] = {}
        self._restaurants = np.ascontiguousarray(
            np.column_stack([city.map.restaurants, city.map.restaurant_zones]), float
        )
        self._segments = np.ones((len(city.segments.weights), 2))
        self._segments[:, 0] = city.segments.weights
        if city.segments.patience is not None:
            self._segments[:, 1] = city.segments.patience
        self._zones = _empty_zones(city)
        self.worlds = World(
            clock=np.zeros(count, CLOCK),
            rules=packed_rules(city),
            orders=np.zeros((count, 0), ORDER_STATE),
            couriers=np.zeros((count, 0), COURIER_STATE),
            zones=np.zeros((count, len(self._zones)), ZONE_STATE),
            open_orders=np.zeros((count, 0), np.int64),
            on_duty=np.zeros((count, 0), np.int64),
            board=np.zeros((count, BOARD_LINES, 0)),
            keys=np.zeros(0, np.int64),
            forecasts=np.zeros((count, QUARTERS, len(self._zones))),
            legs=np.zeros((count, 0), LEG),
        )

    def start(self, index: int, day: Day, key: int) -> None:
        self.days[index] = day = by_start_of_shift(day)
        self._make_room(day)
        worlds = self.worlds
        # As bytes, records are written many times faster.
        worlds.clock[index : index + 1].view(np.uint8)[:] = 0
        worlds.couriers[index].view(np.uint8)[:] = 0
        worlds.zones[index].view(np.uint8)[:] = self._zones.view(np.uint8)
        worlds.clock["true_rain"][index] = day.rain
        worlds.forecasts[index] = day.forecast
        orders, shifts = np.ascontiguousarray(day.orders, ORDER), np.ascontiguousarray(day.shifts, SHIFT)
        open_day(worlds, index, key, orders, shifts, self._restaurants, self._segments)

    def world(self, index: int = 0) -> World:
        return world_at(self.worlds, index)

    def _make_room(self, day: Day) -> None:
        orders, shifts = len(day.orders), len(day.shifts)
        if (in_play := len(self.worlds.clock) * max(orders, shifts)) > MOST_ORDERS_IN_PLAY:
            raise CourierGymError(
                f"{in_play:,} orders at once pass the limit of {MOST_ORDERS_IN_PLAY:,}: use fewer envs."
            )
        needs = {"orders": orders, "open_orders": orders, "couriers": shifts, "on_duty": shifts}
        needs |= {"board": shifts, "keys": max(shifts, len(self._zones)) + LANES}
        if len(self.worlds.clock) == 1:
            # Two trips for each order, and at most one move for each minute of a shift.
            on, off = day.shifts["on"], np.minimum(day.shifts["off"], CLOSING)
            needs["legs"] = 2 * orders + int(np.maximum(off - on, 0).sum())
        for name, need in needs.items():
            old = getattr(self.worlds, name)
            if need > old.shape[-1]:
                new = np.zeros((*old.shape[:-1], int(need * _ROOM_TO_GROW)), old.dtype)
                new[..., : old.shape[-1]].view(np.uint8)[:] = old.view(np.uint8)
                self.worlds = self.worlds._replace(**{name: new})


def play_day(city: City, day: Day, key: int) -> Simulation:
    """A whole day under the earliest-pickup rule, with no moves."""
    simulation = Simulation(city)
    simulation.start(0, day, key)
    _play_to_the_end(simulation.worlds, np.zeros(1, np.int64))
    return simulation


@kernel
def _play_to_the_end(worlds: World, scratch: Array) -> None:
    world = world_at(worlds, 0)
    while not is_over(world.clock):
        tick(world)
        assign_earliest_pickup(world, scratch)


def _empty_zones(city: City) -> Array:
    zones = np.zeros(city.map.zone_count, ZONE_STATE)
    zones["hub"] = city.map.hubs
    zones["x"], zones["y"] = city.map.restaurants[city.map.hubs].T
    zones["restaurants"] = np.bincount(city.map.restaurant_zones, minlength=len(zones))
    of_zones = city.segments.of_zones
    zones["segment"] = NONE if of_zones is None else of_zones
    zones["weight"] = 1.0 if of_zones is None else city.segments.weights[of_zones]
    return zones
