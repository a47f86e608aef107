"""A city: the map, demand, fleet, rules and fitted models from which days are sampled."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError, unknown
from courier_gym.models import DeliveryTimeModel, DemandModel
from courier_gym.parameters import check_parameters, number, parameters_of, with_settings
from courier_gym.scenarios.day import HOURS, QUARTERS, Day, no_names
from courier_gym.scenarios.rules import Costs, OneCourier, Rules, WhatIf
from courier_gym.scenarios.travel import Travel

TYPICAL_ORDER = np.dtype(
    [
        ("restaurant", np.int64),
        ("x", np.float64),  # drop-off, metres
        ("y", np.float64),
        ("prep", np.int64),  # quoted minutes from placement to ready
        ("segment", np.int64),
        ("lateness", np.int64),  # as in ORDER
    ]
)
_SWITCH_OF = {
    **dict.fromkeys(("travel_noise", "rain_slowdown", "rain"), "traffic"),
    **dict.fromkeys(("late_share", "late_minutes"), "late_kitchens"),
    "patience_minutes": "cancellations",
    **dict.fromkeys(("decline_share", "decline_per_km"), "declines"),
    **dict.fromkeys(("break_after_minutes", "break_minutes"), "breaks"),
    "max_pickup_km": "pickup_limit",
}


@dataclass(frozen=True, eq=False)
class CityMap:
    """Positions are metres east and north of an origin. A point lies in the zone of its nearest hub."""

    restaurants: Array  # (restaurants, 2)
    restaurant_zones: Array  # (restaurants,)
    hubs: Array  # (zones,) the restaurant at which a courier sent to the zone waits
    slowdown_by_hour: Array = field(default_factory=lambda: np.ones(HOURS))  # multiplies travel times
    restaurant_names: Array = field(default_factory=no_names)
    origin: tuple[float, ...] | None = None  # latitude and longitude, for a fitted city
    travel: Travel = field(default_factory=Travel)

    @property
    def zone_count(self) -> int:
        return len(self.hubs)

    def count_orders(self, orders: Array) -> Array:
        """(QUARTERS, zones) a day's orders by placement and restaurant, as a demand model takes them."""
        counts = np.zeros((QUARTERS, self.zone_count))
        np.add.at(counts, (orders["placed"] // 15, self.restaurant_zones[orders["restaurant"]]), 1)
        return counts


@dataclass(frozen=True, eq=False)
class Demand:
    """What generated days are drawn from. Agents see the forecast, never this."""

    rates: Array  # (7 weekdays, or 1 for all alike, QUARTERS, zones) mean orders
    typical_orders: Array  # of TYPICAL_ORDER; a generated order copies one from its zone
    day_spread: float = number(0.1, 0, 2, "standard deviation of a day's log demand")
    zone_spread: float = number(0.15, 0, 2, "the same for each zone, on top of the day's")
    rain_chance: float = number(0.2, 0, 1, "share of generated days with a spell of rain")
    rain_demand: float = number(0.2, -1, 5, "share that a downpour adds to demand")

    def __post_init__(self) -> None:
        check_parameters(self)


@dataclass(frozen=True, eq=False)
class Segments:
    """Groups of customers or zones. An order's segment weights its avoidable minutes."""

    names: tuple[str, ...] = ("all",)
    weights: Array = field(default_factory=lambda: np.ones(1))  # (segments,)
    of_zones: Array | None = None  # (zones,) each zone's segment; None where zones have none
    patience: Array | None = None  # (segments,) multiplies `patience_minutes`; None where all are alike


@dataclass(frozen=True, eq=False)
class City:
    name: str
    map: CityMap
    demand_model: DemandModel
    demand: Demand | None = None  # None where days can only be replayed
    rosters: tuple[Array, ...] = ()  # of SHIFT, for generated days: one for all, or one for each weekday
    days: tuple[Day, ...] = ()  # logged, oldest first
    test_days: int = 0  # how many of the last logged days `split="test"` plays
    promise_model: DeliveryTimeModel | None = None  # on the columns of `promise_features`
    segments: Segments = field(default_factory=Segments)
    rules: Rules = field(default_factory=Rules)
    costs: Costs = field(default_factory=Costs)
    what_if: WhatIf = field(default_factory=WhatIf)
    one_courier: OneCourier = field(default_factory=OneCourier)
    fleet_range: tuple[int, ...] | None = None  # fewest, fitted and most shifts, where the log can't tell
    fleet_range_prep: tuple[int, ...] = ()  # the `extra_prep_minutes` with which each of those fits the log
    group: str = ""  # cities with the same group are variants of one real day


def promise_features(orders: Array, city_map: CityMap, day: Day) -> dict[str, Array]:
    """What a promise may use: known at placement, and beyond any agent's influence."""
    start = city_map.restaurants[orders["restaurant"]]
    placed = orders["placed"]
    return {
        "distance_km": city_map.travel.metres(start, np.column_stack([orders["x"], orders["y"]])) / 1000,
        "prep_minutes": orders["ready"] - placed,
        "hour": placed / 60,
        "weekday": np.full(len(orders), day.weekday),
        "rain": day.rain[placed // 60],
        "city_forecast": day.forecast.sum(axis=1)[placed // 15],
    }


def city_parameters(city: City) -> dict[str, Any]:
    unread = {*parameters_of(city.one_courier), *_unread_by_replay(city)}
    return {name: value for name, value in parameters_of(city).items() if name not in unread}


def changed_city(city: City, settings: dict[str, Any], others: tuple[str, ...] = ()) -> City:
    """`others` are the caller's own keywords, to suggest."""
    before = parameters_of(city)
    for name in settings:
        if name in parameters_of(city.one_courier):
            raise CourierGymError(f"{name} is an argument of CourierAllocation-v0 alone.")
        if name not in before:
            raise unknown("argument", name, [*others, *city_parameters(city)])
    changed = with_settings(city, settings)
    for name in settings:
        if name in _unread_by_replay(changed):
            raise CourierGymError(f"{name} shapes generated days, and these are logged: set replay=false.")
        # A switch that is given, even as false, may be swept with its numbers held.
        switch = _SWITCH_OF.get(name)
        if switch and not (switch in settings or before[switch] or settings[name] == before[name]):
            raise CourierGymError(f"{name} needs {switch}=true as well: {city.name!r} has that rule off.")
    return changed


def _unread_by_replay(city: City) -> dict[str, Any]:
    return parameters_of(city.demand) if city.what_if.replay and city.demand else {}
