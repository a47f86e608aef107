"""A city: the map, demand, fleet, rules and fitted models from which days are sampled."""

import os
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from courier_gym import storage
from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError, unknown
from courier_gym.models import DeliveryTimeModel, DemandModel
from courier_gym.parameters import check_parameters, number, parameters_of, with_settings
from courier_gym.scenarios.day import HOURS, QUARTERS, Day, no_names, positions_of
from courier_gym.scenarios.rules import Costs, OneCourier, Rules, WhatIf
from courier_gym.scenarios.travel import Travel

CITY_FILE = "city.npz"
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
    """Where things are. Positions are metres east and north of an origin.

    Attributes:
        restaurants: (restaurants, 2) positions.
        restaurant_zones: (restaurants,) each one's zone. Any other point lies in the zone of its nearest hub.
        hubs: (zones,) the restaurant at which a courier who is sent to the zone waits.
        slowdown_by_hour: (24,) multiplies travel times, with the rule `traffic`.
        restaurant_names: (restaurants,) the user's ids, or empty.
        origin: The latitude and longitude of (0, 0), where the city has them.
        travel: How far it is from one point to another.
    """

    restaurants: Array
    restaurant_zones: Array
    hubs: Array
    slowdown_by_hour: Array = field(default_factory=lambda: np.ones(HOURS))
    restaurant_names: Array = field(default_factory=no_names)
    origin: tuple[float, ...] | None = None
    travel: Travel = field(default_factory=Travel)

    @property
    def zone_count(self) -> int:
        """The number of zones."""
        return len(self.hubs)

    def count_orders(self, orders: Array) -> Array:
        """(96, zones) a day's orders by quarter-hour and restaurant's zone, as a demand model takes them.

        Args:
            orders: A day's `orders`.
        """
        cells = orders["placed"] // 15 * self.zone_count + self.restaurant_zones[orders["restaurant"]]
        return np.bincount(cells, minlength=QUARTERS * self.zone_count).reshape(QUARTERS, -1).astype(float)


@dataclass(frozen=True, eq=False)
class Demand:
    """What generated days are drawn from. Agents see the forecast, never this.

    Attributes:
        rates: (7 weekdays, or 1 for all alike, 96 quarter-hours, zones) mean orders.
        typical_orders: Records of `restaurant`, `x`, `y`, `prep`, `segment` and `lateness`. A generated order
            copies one from its zone.
        day_spread: Standard deviation of a day's log demand.
        zone_spread: The same for each zone, on top of the day's.
        rain_chance: Share of generated days with a spell of rain.
        rain_demand: Share that a downpour adds to demand.
    """

    rates: Array
    typical_orders: Array
    day_spread: float = number(0.1, 0, 2, "standard deviation of a day's log demand")
    zone_spread: float = number(0.15, 0, 2, "the same for each zone, on top of the day's")
    rain_chance: float = number(0.2, 0, 1, "share of generated days with a spell of rain")
    rain_demand: float = number(0.2, -1, 5, "share that a downpour adds to demand")

    def __post_init__(self) -> None:
        check_parameters(self)


@dataclass(frozen=True, eq=False)
class Segments:
    """Groups of customers or zones.

    Attributes:
        names: A name for each.
        weights: (segments,) multiplies the avoidable minutes of its orders.
        of_zones: (zones,) each zone's segment, or None where zones have none.
        patience: (segments,) multiplies `patience_minutes`, or None where all are alike.
    """

    names: tuple[str, ...] = ("all",)
    weights: Array = field(default_factory=lambda: np.ones(1))
    of_zones: Array | None = None
    patience: Array | None = None


@dataclass(frozen=True, eq=False)
class Promises:
    """One way of promising delivery times.

    Attributes:
        model: Promises generated orders, as `City.promise_model` does.
        by_day: For each logged day, its orders' promised minutes.
    """

    model: DeliveryTimeModel | None
    by_day: tuple[Array, ...]


@dataclass(frozen=True)
class FitRecord:
    """What `fit` found that every result on its city should carry.

    Attributes:
        promise: Whose promise the city plays: "log", "given", "model" or "assumed".
        target_minutes: The rule of that name, as it was fitted.
        logged_on_time: The share of the test days' orders that really kept the log's or the given promise.
        doubt: The fit's verdict, unless the city matched its log.
        rows_per_shift: The days' rows of shifts for each shift. One that runs past midnight has two.
    """

    promise: str
    target_minutes: float
    logged_on_time: float | None = None
    doubt: str = ""
    rows_per_shift: float = 1.0


@dataclass(frozen=True, eq=False)
class DrawnPrep:
    """Preparation times that a log lacks: `mean + hour_effect + spread * draws`, from 1 to `latest`.

    Attributes:
        draws: (orders,) with mean 0 and spread 1, from no order's outcome. NaN where the log has the time.
        hour_effect: (orders,) minutes that the hour adds.
        latest: (orders,) whole minutes until the pickup, or infinity.
    """

    draws: Array
    hour_effect: Array
    latest: Array

    def minutes(self, mean: float, spread: float, rows: slice | Array) -> Array:
        """Whole minutes from placement until the food is ready, or NaN.

        Args:
            mean: The kitchens' mean, in minutes.
            spread: Their standard deviation.
            rows: Which of the log's orders.
        """
        drawn = np.maximum(mean + self.hour_effect[rows] + spread * self.draws[rows], 1)
        return np.asarray(np.rint(np.minimum(drawn, self.latest[rows])))


@dataclass(frozen=True, eq=False)
class Fleets:
    """The fleets that a log without shifts may have had, each with the kitchens that then fit the log.

    Attributes:
        plans: For each weekday, shifts with the most useful first. A fleet of N has the first N.
        sizes: The numbers of shifts that were tried, ascending.
        means: For each of them, the kitchens' mean minutes.
        spreads: And their standard deviation.
        prep: What those apply to, or None where the kitchens are the same for every fleet.
        typical_rows: The logged order that each of the demand's `typical_orders` copies.
    """

    plans: tuple[Array, ...]
    sizes: Array
    means: Array
    spreads: Array
    prep: DrawnPrep | None
    typical_rows: Array

    def rosters(self, size: int) -> tuple[Array, ...]:
        """Each weekday's shifts.

        Args:
            size: The number of shifts a day.
        """
        return tuple(np.sort(np.resize(plan, size), order="on", kind="stable") for plan in self.plans)

    def kitchens(self, size: int) -> tuple[float, float]:
        """The mean and the spread of preparation times, between those of the nearest fleets tried.

        Args:
            size: The number of shifts a day.
        """
        mean, spread = (float(np.interp(size, self.sizes, own)) for own in (self.means, self.spreads))
        return mean, spread


@dataclass(frozen=True, eq=False)
class City:
    """A scenario that is played order by order. Pass it as `scenario=`.

    Get one from `load_scenario`, `make_city`, `random_city` or `fit`.

    Attributes:
        name: For tables and pictures.
        map: Restaurants, zones and travel.
        demand_model: The forecast that agents see.
        demand: What new days are drawn from, or None where days can only be replayed.
        rosters: The shifts of generated days, as in `Day.shifts`: one array for all days, or one for each
            weekday.
        days: The logged days, oldest first.
        test_days: How many of the last logged days `split="test"` plays.
        promise_model: Promises each generated order a time. With None, all are promised
            `rules.target_minutes`.
        segments: Groups of customers or zones.
        rules: Service times, pay and switches.
        costs: What a day's cost adds to avoidable minutes.
        what_if: Changes to the days that are played.
        one_courier: How `CourierAllocation-v0` scales the city down.
        fleet_range: The fewest, fitted and most shifts a day, where a log cannot tell.
        fleet_range_prep: The `extra_prep_minutes` with which each of those fits the log, beyond what
            `fleets` does.
        group: Cities with the same group are variants of one real day.
        fit: What `fit` found, for a city that it made.
        other_promises: Those for which the what-if `model_promise` exchanges the city's.
        fleets: Where a log does not tell its fleet, what `fleet=N` makes of the city.
    """

    name: str
    map: CityMap
    demand_model: DemandModel
    demand: Demand | None = None
    rosters: tuple[Array, ...] = ()
    days: tuple[Day, ...] = ()
    test_days: int = 0
    promise_model: DeliveryTimeModel | None = None
    segments: Segments = field(default_factory=Segments)
    rules: Rules = field(default_factory=Rules)
    costs: Costs = field(default_factory=Costs)
    what_if: WhatIf = field(default_factory=WhatIf)
    one_courier: OneCourier = field(default_factory=OneCourier)
    fleet_range: tuple[int, ...] | None = None
    fleet_range_prep: tuple[int, ...] = ()
    group: str = ""
    fit: FitRecord | None = None
    other_promises: Promises | None = None
    fleets: Fleets | None = None

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the city, so that `scenario=folder` plays it, on the command line too.

        Args:
            folder: A new or empty folder, or one that an earlier `save` wrote. Any other is left alone.
        """
        kind = storage.FolderKind("a saved city", {CITY_FILE: storage.stored_kind("City")})
        with storage.whole_folder(os.fspath(folder), kind) as scratch:
            storage.save(self, scratch / CITY_FILE)


def promise_features(orders: Array, city_map: CityMap, day: Day) -> dict[str, Array]:
    """What a promise may use: known at placement, and beyond any agent's influence."""
    start = city_map.restaurants[orders["restaurant"]]
    placed = orders["placed"]
    return {
        "distance_km": city_map.travel.metres(start, positions_of(orders)) / 1000,
        "prep_minutes": orders["ready"] - placed,
        "hour": placed / 60,
        "weekday": np.full(len(orders), day.weekday),
        "rain": day.rain[placed // 60],
        "city_forecast": day.forecast.sum(axis=1)[placed // 15],
    }


def city_parameters(city: City) -> dict[str, Any]:
    unread = {*parameters_of(city.one_courier), *_unread_by_replay(city)}
    if city.other_promises is None:
        unread.add("model_promise")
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
    if changed.what_if.model_promise != city.what_if.model_promise:
        changed = _with_other_promises(changed)
    if changed.fleets and changed.what_if.fleet not in (None, city.what_if.fleet):
        changed = with_fleet(changed, changed.fleets, changed.what_if.fleet or 0)
    return changed


def with_fleet(city: City, fleets: Fleets, size: int) -> City:
    """The city whose log was made by so many shifts a day. `fit --fleet N` and `fleet=N` both come here."""
    rosters = fleets.rosters(size)
    days, demand = [replace(day, shifts=rosters[day.weekday]) for day in city.days], city.demand
    if fleets.prep is not None:
        orders = np.concatenate([day.orders for day in days])
        drawn = fleets.prep.minutes(*fleets.kitchens(size), slice(None))
        orders["ready"] = np.where(np.isnan(drawn), orders["ready"], orders["placed"] + drawn)
        by_day = np.split(orders, np.cumsum([len(day.orders) for day in days])[:-1])
        days = [replace(day, orders=own) for day, own in zip(days, by_day, strict=True)]
        if demand is not None:
            typical = demand.typical_orders.copy()
            typical["prep"] = (orders["ready"] - orders["placed"])[fleets.typical_rows]
            demand = replace(demand, typical_orders=typical)
    return replace(city, rosters=rosters, days=tuple(days), demand=demand)


def with_promises(city: City, promises: Promises) -> City:
    days = (with_columns(day, promise=own) for day, own in zip(city.days, promises.by_day, strict=True))
    return replace(city, days=tuple(days), promise_model=promises.model)


def with_columns(day: Day, **columns: Array) -> Day:
    orders = day.orders.copy()
    for name, values in columns.items():
        orders[name] = values
    return replace(day, orders=orders)


def _with_other_promises(city: City) -> City:
    if city.other_promises is None:
        raise CourierGymError(
            "model_promise needs a city that was fitted with both a promise of your own and delivery times. "
            f"In {city.name!r}, on time means {whose_promise(city)}."
        )
    own = Promises(city.promise_model, tuple(day.orders["promise"] for day in city.days))
    return replace(with_promises(city, city.other_promises), other_promises=own)


def whose_promise(city: City) -> str:
    """Ends the sentence "On time means ...", for a city with its settings applied."""
    fit, target = city.fit, city.rules.target_minutes
    ours = "our model's promise, which is set so that about 90% of the log's deliveries keep it"
    if city.promise_model is not None:
        if fit is None:
            is_fitted = city.days and city.map.origin
            return f"{ours} (fit again to count your own)" if is_fitted else "the scenario's own promise"
        if fit.promise == "model" or city.what_if.model_promise:
            return ours
    is_flat = city.promise_model is None and not (city.what_if.replay and promises_differ(city))
    if fit is None or (is_flat and target != fit.target_minutes):
        return f"within {target:g} minutes" if is_flat else "the scenario's own promise"
    whose = {
        "log": "the log's own promise" if city.what_if.replay or is_flat else "a model of the log's promise",
        "given": f"the {target:g} minutes given to `fit`",
        "assumed": f"an assumed {target:g} minutes",
    }[fit.promise]
    if fit.logged_on_time is None:
        return whose
    return f"{whose} (as logged, {fit.logged_on_time:.1%} of the test days' orders were on time)"


def promises_differ(city: City) -> bool:
    promises = [day.orders["promise"] for day in city.days]
    return bool(promises) and len(np.unique(np.concatenate(promises))) > 1


def caveats(city: City) -> list[str]:
    """Sentences that belong beside any result on the city, with its settings applied."""
    found = [city.fit.doubt] if city.fit and city.fit.doubt else []
    if not (city.fleets and city.fleet_range):
        return found
    fewest, most, fleet = min(city.fleet_range), max(city.fleet_range), city.what_if.fleet
    fits = f"The log fits any fleet of {fewest:,} to {most:,} shifts a day."
    if fleet is None:
        found.append(
            f"{fits} These results assume {len(city.rosters[0]):,}, and no interval covers that doubt. "
            f"To see how much it matters, try --set fleet={fewest},{most}."
        )
    elif city.fleets.prep is not None:
        found.append(
            f"{fits} fleet=N says how many there really were, and kitchens change with it to fit the log. "
            "For more or fewer couriers than that, set fleet_scale."
        )
    if fleet is not None and not fewest <= fleet <= most:
        found.append(f"A fleet of {fleet:,} is outside the range that was found to fit the log.")
    return found


def _unread_by_replay(city: City) -> dict[str, Any]:
    return parameters_of(city.demand) if city.what_if.replay and city.demand else {}
