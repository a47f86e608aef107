"""Sampling the day that is played: a logged one, a generated one, or the rest of one that has begun."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from courier_gym.arrays import Array
from courier_gym.draws import factor, uniform
from courier_gym.errors import CourierGymError
from courier_gym.jit import kernel
from courier_gym.scenarios.city import (
    TYPICAL_ORDER,
    City,
    Demand,
    promise_features,
    promises_differ,
    with_columns,
)
from courier_gym.scenarios.day import (
    HOURS,
    ORDER,
    QUARTERS,
    SHIFT,
    Day,
    by_start_of_shift,
    check_rows,
    no_names,
)
from courier_gym.scenarios.rules import WhatIf

_WEEKDAY, _RAIN, _DAY_LEVEL, _ZONE_LEVEL, _GAP, _ZONE, _TYPICAL = range(11, 18)
_RAIN_HOURS = (2, 7)  # the shortest and longest spell
_LIGHTEST_RAIN = 0.3
_WEATHER_TRIES = 3000  # to draw a day whose rain began as today's did
_LATENESS_VALUES = 1000
_PROFILE_SPREAD = 0.1  # of a day's log demand: the demand model's own error, on top of `day_spread`


class DaySoFar(NamedTuple):
    """What the rest of a day is drawn from, besides the city's demand model."""

    minute: int
    weekday: int
    counts: Array  # (QUARTERS, zones) orders
    rain: Array  # (HOURS,) up to the present one
    recent: Array  # of ORDER: the latest orders
    shifts: Array  # of SHIFT: the roster


class _Examples(NamedTuple):
    """The orders whose details new ones copy."""

    orders: Array  # of TYPICAL_ORDER, by zone
    starts: Array  # (zones + 1,) each zone's first


class DaySampler:
    """A city's days, under its what-ifs. `split` picks among logged days; a key picks a generated one."""

    def __init__(self, city: City, split: str) -> None:
        self.city, what_if = city, city.what_if
        if city.fit and what_if.fleet:  # a shift that runs past midnight is a row of two days
            what_if = dataclasses.replace(what_if, fleet=round(what_if.fleet * city.fit.rows_per_shift))
        self._days: list[Day] = []
        self._demand = city.demand or Demand(city.demand_model.profile, np.zeros(0, TYPICAL_ORDER))
        self._examples = _by_zone(city, self._demand.typical_orders, what_if.extra_prep_minutes)
        if city.demand is not None and not what_if.replay:
            has_examples = np.diff(self._examples.starts) > 0
            self._rates = np.ascontiguousarray(city.demand.rates * has_examples * what_if.demand_scale)
            check_rows("orders", self._rates.sum(axis=(1, 2)).max())
            self._rosters = [_changed_fleet(roster, what_if) for roster in city.rosters] or [
                np.zeros(0, SHIFT)
            ]
        else:
            self._days = [_changed_day(day, what_if) for day in _with_target(_days_of(city, split), city)]
            self._rosters = [day.shifts for day in self._days]
        self.day_count = len(self._days) or None  # None where days are generated
        self.most_shifts = max(map(len, self._rosters))

    def sample(self, key: int, number: int) -> Day:
        """`number` picks among logged days, so that consecutive ones play each day once."""
        demand, what_if = self._demand, self.city.what_if
        if self._days:
            day = self._days[number % len(self._days)]
            return day if what_if.demand_scale == 1 else _scaled_demand(day, what_if.demand_scale, key)
        rain = np.zeros(HOURS)
        weekday = _draw_weather(key, demand.rain_chance, rain)
        if what_if.rain is not None:
            rain[:] = what_if.rain
        usual = self._rates[weekday % len(self._rates)]
        spreads = np.full(usual.shape[1], demand.zone_spread)
        orders = _new_orders(
            key, usual, 1.0 + demand.rain_demand * rain, demand.day_spread, spreads, self._examples
        )
        shifts = self._rosters[weekday % len(self._rosters)]
        return self._finished(Day(orders, shifts, self.city.map.count_orders(orders), rain, weekday))

    def rest_of_day(self, key: int, seen: DaySoFar) -> tuple[Day, Array]:
        """The orders after `seen.minute`, with the whole day's rain and forecasts. It reads no logged day.

        The second result is some values of `lateness`, to draw from for the orders that are not ready yet.
        """
        city, demand, quarter = self.city, self._demand, min(seen.minute // 15, QUARTERS - 1)
        rain, hour = seen.rain.copy(), min(seen.minute // 60, HOURS - 1)
        if city.what_if.rain is None:
            _continue_weather(key, demand.rain_chance, hour, rain)
        else:
            rain[hour + 1 :] = city.what_if.rain
        # Rain that never changes is in the profile already, or shows in the day's level.
        by_hour = 1.0 + demand.rain_demand * rain * (city.what_if.rain is None)
        profile = city.demand_model.profile
        usual, examples = profile[seen.weekday % len(profile)] * city.what_if.demand_scale, self._examples
        if usual.any():
            usual, day_spread, spreads = _given_orders_so_far(usual, by_hour, seen, demand)
        else:  # no history: any examples are from this very day, and the latest orders stand in for them
            examples = _by_zone(city, np.zeros(0, TYPICAL_ORDER))
            usual = np.outer(_duty_ratio(seen), self._forecast(seen.counts, seen.weekday)[quarter])
            day_spread, spreads = demand.day_spread, np.full(usual.shape[1], demand.zone_spread)
        if not len(examples.orders):
            examples = _by_zone(city, _as_examples(seen.recent))
        usual[:quarter] = 0.0
        with_examples = usual * (np.diff(examples.starts) > 0)
        with_examples *= usual.sum() / (with_examples.sum() or 1.0)
        orders = _new_orders(key, with_examples, by_hour, day_spread, spreads, examples)
        orders = orders[np.searchsorted(orders["placed"], seen.minute, "right") :]
        day = Day(orders, seen.shifts, seen.counts + city.map.count_orders(orders), rain, seen.weekday)
        some = examples.orders["lateness"][:: 1 + len(examples.orders) // _LATENESS_VALUES]
        usual_promise = seen.recent["promise"].mean() if len(seen.recent) else None
        return self._finished(day, usual_promise), some.copy() if len(some) else np.zeros(1, np.int64)

    def _finished(self, day: Day, usual_promise: float | None = None) -> Day:
        """Fill in the forecast and the promises of a day that has its counts in place of a forecast."""
        city = self.city
        day.forecast[:] = self._forecast(day.forecast, day.weekday)
        if city.promise_model is None or not len(day.orders):
            day.orders["promise"] = usual_promise or city.rules.target_minutes
        else:
            day.orders["promise"] = city.promise_model.promise(promise_features(day.orders, city.map, day))
        return day

    def _forecast(self, counts: Array, weekday: int) -> Array:
        scale = self.city.what_if.demand_scale
        return scale * self.city.demand_model.through_day(counts / (scale or 1.0), weekday)


def _by_zone(city: City, typical: Array, extra_prep_minutes: int = 0) -> _Examples:
    zones = city.map.restaurant_zones[typical["restaurant"]]
    orders = typical[np.argsort(zones, kind="stable")]
    orders["prep"] = np.maximum(orders["prep"] + extra_prep_minutes, 0)
    return _Examples(orders, np.append(0, np.bincount(zones, minlength=city.map.zone_count).cumsum()))


def _as_examples(orders: Array) -> Array:
    typical = np.empty(len(orders), TYPICAL_ORDER)
    for field in ("restaurant", "x", "y", "segment", "lateness"):
        typical[field] = orders[field]
    typical["prep"] = orders["ready"] - orders["placed"]
    return typical


def _new_orders(
    key: int, usual: Array, by_hour: Array, day_spread: float, spreads: Array, examples: _Examples
) -> Array:
    """A day's orders, but for their promises, around the (QUARTERS, zones) means `usual` times `by_hour`."""
    rates = np.empty(usual.shape)
    mean = _draw_rates(key, usual, by_hour, day_spread, spreads, rates)
    check_rows("orders", mean)
    orders = np.empty(int(mean + 10 * math.sqrt(mean)) + 20, ORDER)
    return orders[: _draw_orders(key, rates, examples.orders, examples.starts, orders)]


def _given_orders_so_far(
    usual: Array, by_hour: Array, seen: DaySoFar, demand: Demand
) -> tuple[Array, float, Array]:
    """Today's means, and the spreads that remain of the day's and the zones' levels.

    A level of spread s, after n orders where e were expected, has the mean (a + n) / (a + e) and the spread
    1 / sqrt(a + n), with a = 1 / s^2: the Poisson update of a gamma prior.
    """
    passed = np.clip((seen.minute + 1) / 15 - np.arange(QUARTERS), 0, 1) * by_hour.repeat(QUARTERS // HOURS)
    expected, orders = passed @ usual, seen.counts.sum(axis=0)
    of_day, of_zone = 1 / (demand.day_spread**2 + _PROFILE_SPREAD**2), 1 / max(demand.zone_spread, 1e-3) ** 2
    level = (of_day + orders.sum()) / (of_day + expected.sum())
    levels = level * (of_zone + orders) / (of_zone + level * expected)
    return usual * levels, float(of_day + orders.sum()) ** -0.5, (of_zone + orders) ** -0.5


def _duty_ratio(seen: DaySoFar) -> Array:
    """(QUARTERS,) the couriers that the roster has in each quarter-hour, over those that it has now."""
    minutes = np.append(np.maximum(15 * np.arange(QUARTERS), seen.minute), seen.minute)
    begun, ended = (np.searchsorted(np.sort(seen.shifts[end]), minutes, "right") for end in ("on", "off"))
    return np.asarray((begun - ended)[:-1] / max((begun - ended)[-1], 1))


def _days_of(city: City, split: str) -> tuple[Day, ...]:
    if not city.days:
        raise CourierGymError(f"{city.name!r} has no logged days to replay: leave out replay.")
    first_test = len(city.days) - city.test_days
    return (city.days[first_test:] if split == "test" else city.days[:first_test]) or city.days


def _with_target(days: tuple[Day, ...], city: City) -> tuple[Day, ...]:
    """Where all orders have one promise and no model made it, it is the target, which may be set."""
    if city.promise_model is not None or promises_differ(city):
        return days
    return tuple(with_columns(day, promise=np.array(city.rules.target_minutes)) for day in days)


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
    _draw_copies(key, scale, copies, donors)
    orders = day.orders[donors[np.arange(donors.shape[1]) < copies[:, None]]]
    placed = np.repeat(day.orders["placed"], copies)
    orders["ready"] += placed - orders["placed"]
    orders["placed"] = placed
    return dataclasses.replace(day, orders=orders, forecast=day.forecast * scale, order_names=no_names())


@kernel
def _draw_spell(key: int, rain_chance: float) -> tuple[int, int, float]:
    """The hours at which a day's rain starts and ends, and its strength. A dry day has no hours."""
    if uniform(key, _RAIN, 0) >= rain_chance:
        return 0, 0, 0.0
    length = _RAIN_HOURS[0] + int(uniform(key, _RAIN, 1) * (_RAIN_HOURS[1] - _RAIN_HOURS[0] + 1))
    start = int(uniform(key, _RAIN, 2) * HOURS)
    return start, start + length, _LIGHTEST_RAIN + (1 - _LIGHTEST_RAIN) * uniform(key, _RAIN, 3)


@kernel
def _draw_weather(key: int, rain_chance: float, rain: Array) -> int:
    """Fill in a spell of rain, if the day has one, and return the weekday."""
    start, end, strength = _draw_spell(key, rain_chance)
    for hour in range(start, end):
        rain[hour % HOURS] = strength
    return int(7 * uniform(key, _WEEKDAY, 0))


@kernel
def _continue_weather(key: int, rain_chance: float, hour: int, rain: Array) -> None:
    """Fill in the hours after `hour`, from a day that was wet and dry as this one so far."""
    wet, heaviest = 0, 0.0
    for past in range(hour + 1):
        wet, heaviest = wet | (rain[past] > 0) << past, max(heaviest, rain[past])
    for attempt in range(_WEATHER_TRIES):
        start, end, strength = _draw_spell(key ^ (attempt << 40), rain_chance)
        hours = ((1 << end) - (1 << start)) % ((1 << HOURS) - 1)  # those past midnight wrap round
        if hours & ((2 << hour) - 1) == wet:
            for later in range(hour + 1, HOURS):
                rain[later] = (heaviest or strength) * (hours >> later & 1)
            return
    for later in range(hour + 1, HOURS):  # logged weather is of no such kind: it lasts a little longer
        rain[later] = rain[hour] if later <= hour + _RAIN_HOURS[0] else 0.0


@kernel
def _draw_rates(
    key: int, usual: Array, by_hour: Array, day_spread: float, spreads: Array, rates: Array
) -> float:
    """Fill in today's rates, summed along each quarter-hour's zones, and return the day's mean orders."""
    for zone in range(usual.shape[1]):
        level = factor(key, _DAY_LEVEL, 0, day_spread) * factor(key, _ZONE_LEVEL, zone, spreads[zone])
        for quarter in range(QUARTERS):
            rate = usual[quarter, zone] * level * by_hour[quarter // 4]
            rates[quarter, zone] = rate + (rates[quarter, zone - 1] if zone else 0.0)
    mean = 0.0
    for quarter in range(QUARTERS):
        mean += rates[quarter, usual.shape[1] - 1]
    return mean


@kernel
def _draw_orders(key: int, rates: Array, typical: Array, starts: Array, orders: Array) -> int:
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
            count += 1
            position -= math.log(uniform(key, _GAP, count))
        position -= total
    return count


@kernel
def _draw_copies(key: int, scale: float, copies: Array, donors: Array) -> None:
    """For scaling a logged day: how many times each order occurs, and whose details its extras take."""
    for row in range(len(copies)):
        copies[row] = int(scale + uniform(key, _GAP, row))
        for extra in range(donors.shape[1]):
            earlier = int(uniform(key, _TYPICAL, row * 32 + extra) * (row + 1))
            donors[row, extra] = earlier if extra else row
