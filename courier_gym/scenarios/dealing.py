"""From a city, its what-ifs and an episode's key to the day that is played."""

import dataclasses
import math

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.scenarios.city import City
from courier_gym.scenarios.day import HOURS, SHIFT, Day, by_start_of_shift, check_rows, no_names
from courier_gym.scenarios.generator import Generator, draw_copies
from courier_gym.scenarios.rules import WhatIf


class Dealer:
    def __init__(self, city: City, split: str) -> None:
        self._what_if = city.what_if
        self._generator: Generator | None = None
        self._days: list[Day] = []
        if city.demand is not None and not city.what_if.replay:
            self._generator = Generator(city, city.demand)
            self._rosters = [_changed_fleet(roster, city.what_if) for roster in city.rosters]
            self._rosters = self._rosters or [np.zeros(0, SHIFT)]
        else:
            self._days = [
                _changed_day(_with_target(day, city), city.what_if) for day in _days_of(city, split)
            ]
            self._rosters = [day.shifts for day in self._days]
        self.day_count = len(self._days) or None  # None where days are generated
        self.most_shifts = max(map(len, self._rosters))

    def deal(self, key: int, number: int) -> Day:
        """`number` picks among logged days, so that consecutive ones play each day once."""
        if self._generator is not None:
            return self._generator.day(key, self._rosters)
        day = self._days[number % len(self._days)]
        return (
            day if self._what_if.demand_scale == 1 else _scaled_demand(day, self._what_if.demand_scale, key)
        )


def _days_of(city: City, split: str) -> tuple[Day, ...]:
    if not city.days:
        raise CourierGymError(f"{city.name!r} has no logged days to replay: leave out replay.")
    first_test = len(city.days) - city.test_days
    return (city.days[first_test:] if split == "test" else city.days[:first_test]) or city.days


def _with_target(day: Day, city: City) -> Day:
    """Where every order has the same promise and no model made it, it is the target, which may be set."""
    promises = day.orders["promise"]
    if city.promise_model is not None or (promises != promises[:1]).any():
        return day
    orders = day.orders.copy()
    orders["promise"] = city.rules.target_minutes
    return dataclasses.replace(day, orders=orders)


def _changed_day(day: Day, what_if: WhatIf) -> Day:
    check_rows("orders", len(day.orders) * max(what_if.demand_scale, 1))
    day = by_start_of_shift(day)
    orders, shifts = day.orders, _changed_fleet(day.shifts, what_if)
    if what_if.extra_prep_minutes:
        orders = orders.copy()
        orders["ready"] = np.maximum(orders["ready"] + what_if.extra_prep_minutes, orders["placed"])
    names = day.courier_names if len(shifts) == len(day.shifts) else no_names()
    rain = day.rain if what_if.rain is None else np.full(HOURS, what_if.rain)
    return dataclasses.replace(day, orders=orders, shifts=shifts, rain=rain, courier_names=names)


def _changed_fleet(shifts: Array, what_if: WhatIf) -> Array:
    """Shifts are dropped or repeated evenly over the day."""
    count = round((len(shifts) if what_if.fleet is None else what_if.fleet) * what_if.fleet_scale)
    check_rows("shifts", count)
    if count and not len(shifts):
        raise CourierGymError("fleet needs shifts to copy, and this scenario has a day with none.")
    rows = ((np.arange(count) + 0.5) * len(shifts) / max(count, 1)).astype(np.int64)
    changed: Array = shifts[np.argsort(shifts["on"], kind="stable")[rows]].view(SHIFT)
    changed["speed"] *= what_if.speed_scale
    if what_if.capacity is not None:
        changed["capacity"] = what_if.capacity
    return changed


def _scaled_demand(day: Day, scale: float, key: int) -> Day:
    """Thin the orders, or add some at the same minutes that are like earlier ones."""
    copies = np.empty(len(day.orders), np.int64)
    donors = np.empty((len(day.orders), math.ceil(scale)), np.int64)
    draw_copies(key, scale, copies, donors)
    orders = day.orders[donors[np.arange(donors.shape[1]) < copies[:, None]]]
    placed = np.repeat(day.orders["placed"], copies)
    orders["ready"] += placed - orders["placed"]
    orders["placed"] = placed
    return dataclasses.replace(day, orders=orders, forecast=day.forecast * scale, order_names=no_names())
