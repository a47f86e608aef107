"""New days, drawn from a city's demand."""

import math

import numpy as np

from courier_gym.arrays import Array
from courier_gym.draws import factor, uniform
from courier_gym.jit import kernel
from courier_gym.scenarios.city import City, Demand, promise_features
from courier_gym.scenarios.day import HOURS, ORDER, QUARTERS, Day, check_rows

_WEEKDAY, _RAIN, _DAY_LEVEL, _ZONE_LEVEL, _GAP, _ZONE, _TYPICAL = range(11, 18)
_RAIN_HOURS = (2, 7)  # the shortest and longest spell
_LIGHTEST_RAIN = 0.3


class Generator:
    def __init__(self, city: City, demand: Demand) -> None:
        self._city, self._demand = city, demand
        zones = city.map.restaurant_zones[demand.typical_orders["restaurant"]]
        self._typical = demand.typical_orders[np.argsort(zones, kind="stable")]
        self._typical["prep"] = np.maximum(self._typical["prep"] + city.what_if.extra_prep_minutes, 0)
        counts = np.bincount(zones, minlength=city.map.zone_count)
        self._zone_starts = np.concatenate([[0], counts.cumsum()])
        self._rates = np.ascontiguousarray(demand.rates * (counts > 0) * city.what_if.demand_scale)
        check_rows("orders", self._rates.sum(axis=(1, 2)).max())

    def day(self, key: int, rosters: list[Array]) -> Day:
        demand, what_if = self._demand, self._city.what_if
        rain, rates = np.zeros(HOURS), np.empty(self._rates.shape[1:])
        weekday = _draw_weather(key, demand.rain_chance, rain)
        if what_if.rain is not None:
            rain[:] = what_if.rain
        usual = self._rates[weekday % len(self._rates)]
        mean = _draw_rates(key, usual, rain, demand.day_spread, demand.zone_spread, demand.rain_demand, rates)
        check_rows("orders", mean)
        orders, counts = np.empty(int(mean + 10 * math.sqrt(mean)) + 20, ORDER), np.zeros_like(rates)
        orders = orders[: _draw_orders(key, rates, self._typical, self._zone_starts, orders, counts)]
        day = Day(orders, rosters[weekday % len(rosters)], self._forecast(counts, weekday), rain, weekday)
        orders["promise"] = self._promises(day)
        return day

    def _forecast(self, counts: Array, weekday: int) -> Array:
        scale = self._city.what_if.demand_scale
        return scale * self._city.demand_model.through_day(counts / (scale or 1.0), weekday)

    def _promises(self, day: Day) -> Array | float:
        city = self._city
        if city.promise_model is None or not len(day.orders):
            return city.rules.target_minutes
        return city.promise_model.promise(promise_features(day.orders, city.map, day))


@kernel
def _draw_weather(key: int, rain_chance: float, rain: Array) -> int:
    """Fill in a spell of rain, if the day has one, and return the weekday."""
    if uniform(key, _RAIN, 0) < rain_chance:
        length = _RAIN_HOURS[0] + int(uniform(key, _RAIN, 1) * (_RAIN_HOURS[1] - _RAIN_HOURS[0] + 1))
        start = int(uniform(key, _RAIN, 2) * HOURS)
        for hour in range(start, start + length):
            rain[hour % HOURS] = _LIGHTEST_RAIN + (1 - _LIGHTEST_RAIN) * uniform(key, _RAIN, 3)
    return int(7 * uniform(key, _WEEKDAY, 0))


@kernel
def _draw_rates(
    key: int,
    usual: Array,
    rain: Array,
    day_spread: float,
    zone_spread: float,
    rain_demand: float,
    rates: Array,
) -> float:
    """Fill in today's rates, summed along each quarter-hour's zones, and return the day's mean orders."""
    for zone in range(usual.shape[1]):
        level = factor(key, _DAY_LEVEL, 0, day_spread) * factor(key, _ZONE_LEVEL, zone, zone_spread)
        for quarter in range(QUARTERS):
            rate = usual[quarter, zone] * level * (1.0 + rain_demand * rain[quarter // 4])
            rates[quarter, zone] = rate + (rates[quarter, zone - 1] if zone else 0.0)
    mean = 0.0
    for quarter in range(QUARTERS):
        mean += rates[quarter, usual.shape[1] - 1]
    return mean


@kernel
def _draw_orders(key: int, rates: Array, typical: Array, starts: Array, orders: Array, counts: Array) -> int:
    """A Poisson process: the gaps between orders are exponential on a scale of mean orders."""
    count, position = 0, -math.log(uniform(key, _GAP, 0))
    for quarter in range(QUARTERS):
        total = rates[quarter, rates.shape[1] - 1]
        while position < total and count < len(orders):
            zone, drawn = 0, uniform(key, _ZONE, count) * total
            for other in range(rates.shape[1] - 1):
                zone += rates[quarter, other] <= drawn
            like = typical[
                starts[zone] + int(uniform(key, _TYPICAL, count) * (starts[zone + 1] - starts[zone]))
            ]
            order = orders[count]
            order.placed = 15 * quarter + min(int(15 * position / total), 14)
            order.ready, order.restaurant = order.placed + like.prep, like.restaurant
            order.x, order.y, order.segment, order.lateness = like.x, like.y, like.segment, like.lateness
            counts[quarter, zone] += 1
            count += 1
            position -= math.log(uniform(key, _GAP, count))
        position -= total
    return count


@kernel
def draw_copies(key: int, scale: float, copies: Array, donors: Array) -> None:
    """For scaling a logged day: how many times each order occurs, and whose details its extras take."""
    for row in range(len(copies)):
        copies[row] = int(scale + uniform(key, _GAP, row))
        for extra in range(donors.shape[1]):
            earlier = int(uniform(key, _TYPICAL, row * 32 + extra) * (row + 1))
            donors[row, extra] = earlier if extra else row
