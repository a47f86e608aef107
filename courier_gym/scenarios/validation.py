"""The kernels trust a city's indices and shapes, so one that was built by hand is checked first."""

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.scenarios.city import TYPICAL_ORDER, City
from courier_gym.scenarios.day import DAY_MINUTES, HOURS, ORDER, QUARTERS, SHIFT, Day
from courier_gym.scenarios.streets import VEHICLES, Streets
from courier_gym.scenarios.travel import MOST_PLACES, MOST_VEHICLES, Travel

FARTHEST_METRES = 1e8
_LONGEST_MINUTES = 1e6


def check_city(city: City) -> None:
    try:
        _check_map(city)
        _check_travel(city.map.travel)
        _check_segments(city)
        _check_demand(city)
        for day in city.days:
            _check_day(city, day)
    except CourierGymError as error:
        raise CourierGymError(f"the city {city.name!r} cannot be played: {error}") from None


def _check_map(city: City) -> None:
    city_map, zones = city.map, city.map.zone_count
    _require(zones > 0, "it has no zone")
    _shaped("restaurants", city_map.restaurants, len(city_map.restaurant_zones), 2)
    _shaped("slowdown_by_hour", city_map.slowdown_by_hour, HOURS)
    _shaped("the demand profile", city.demand_model.profile, len(city.demand_model.profile), QUARTERS, zones)
    _within("a restaurant's position", city_map.restaurants, -FARTHEST_METRES, FARTHEST_METRES)
    _within("a restaurant's zone", city_map.restaurant_zones, 0, zones - 1)
    _within("a hub", city_map.hubs, 0, len(city_map.restaurants) - 1)
    _within("slowdown_by_hour", city_map.slowdown_by_hour, 0.01, 100)


def _check_travel(travel: Travel) -> None:
    count, vehicles = len(travel.places), len(travel.vehicles)
    _require(1 <= vehicles <= MOST_VEHICLES, f"it must have 1 to {MOST_VEHICLES} vehicles, not {vehicles}")
    _require(count <= MOST_PLACES, f"it must have at most {MOST_PLACES:,} places, not {count:,}")
    _shaped("the travel's places", travel.places, count, 2)
    _within("a place's position", travel.places, -FARTHEST_METRES, FARTHEST_METRES)
    _shaped("the travel table", travel.table, vehicles if count else len(travel.table), count, count)
    _within("a distance in the travel table", travel.table, 0, FARTHEST_METRES)
    _within("the travel's reach", np.array(travel.reach), 0, FARTHEST_METRES)
    _within("the travel's detour", np.array(travel.detour), 0.01, 100)
    if travel.streets is not None:
        _require(set(travel.vehicles) <= set(VEHICLES), f"on streets, the vehicles must be among {VEHICLES}")
        _check_streets(travel.streets)


def _check_streets(streets: Streets) -> None:
    count = len(streets.doorless)
    _shaped("the streets' nodes", streets.nodes, len(streets.nodes), 2)
    _shaped("the streets' segments", streets.segments, count, 2)
    _shaped("the streets' access", streets.access, count, len(VEHICLES), 2)
    _within("a street's node", streets.segments, 0, len(streets.nodes) - 1)


def _check_segments(city: City) -> None:
    segments, count = city.segments, len(city.segments.weights)
    _within("a segment's weight", segments.weights, 0, 1e6)
    if segments.of_zones is not None:
        _shaped("the zones' segments", segments.of_zones, city.map.zone_count)
        _within("a zone's segment", segments.of_zones, 0, count - 1)
    if segments.patience is not None:
        _shaped("the segments' patience", segments.patience, count)
        _within("a segment's patience", segments.patience, 0, 1e6)


def _check_demand(city: City) -> None:
    for roster in city.rosters:
        _check_shifts(city, roster)
    if city.demand is not None:
        _shaped("the demand rates", city.demand.rates, len(city.demand.rates), QUARTERS, city.map.zone_count)
        _within("a demand rate", city.demand.rates, 0, 1e9)
        _check_orders(city, city.demand.typical_orders, TYPICAL_ORDER)
        _within("a preparation time", city.demand.typical_orders["prep"], 0, _LONGEST_MINUTES)


def _check_day(city: City, day: Day) -> None:
    _check_orders(city, day.orders, ORDER)
    _check_shifts(city, day.shifts)
    _within("a placement minute", day.orders["placed"], 0, DAY_MINUTES - 1)
    _require(bool((np.diff(day.orders["placed"]) >= 0).all()), "a day's orders are not sorted by placement")
    _require(
        bool((day.orders["ready"] >= day.orders["placed"]).all()), "an order is ready before it is placed"
    )
    _within("a promise", day.orders["promise"], 0, _LONGEST_MINUTES)
    _shaped("a day's forecast", day.forecast, QUARTERS, city.map.zone_count)
    _shaped("a day's rain", day.rain, HOURS)
    _within("a day's rain", day.rain, 0, 1)


def _check_orders(city: City, orders: Array, dtype: np.dtype[np.void]) -> None:
    _require(orders.dtype == dtype, f"orders must have the fields {dtype}")
    _within("an order's restaurant", orders["restaurant"], 0, len(city.map.restaurants) - 1)
    _within("an order's segment", orders["segment"], 0, len(city.segments.weights) - 1)
    _within("an order's lateness", orders["lateness"], -_LONGEST_MINUTES, _LONGEST_MINUTES)
    for axis in "xy":
        _within("a drop-off position", orders[axis], -FARTHEST_METRES, FARTHEST_METRES)


def _check_shifts(city: City, shifts: Array) -> None:
    _require(shifts.dtype == SHIFT, f"shifts must have the fields {SHIFT}")
    _within("a courier's speed", shifts["speed"], 1, 1e5)
    _within("a courier's capacity", shifts["capacity"], 1, 1e6)
    _within("a courier's vehicle", shifts["vehicle"], 0, len(city.map.travel.vehicles) - 1)
    for axis in "xy":
        _within("a courier's position", shifts[axis], -FARTHEST_METRES, FARTHEST_METRES)


def _shaped(what: str, values: Array, *shape: int) -> None:
    _require(values.shape == shape, f"{what} must have the shape {shape}, not {values.shape}")


def _within(what: str, values: Array, low: float, high: float) -> None:
    if values.size and not low <= values.min() <= values.max() <= high:
        raise CourierGymError(f"{what} must be from {low:,.10g} to {high:,.10g}.")


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise CourierGymError(f"{problem}.")
