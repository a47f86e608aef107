"""How a log's couriers get about: their routes and loads, their speeds, and traffic."""

import dataclasses
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.fitting.history import (
    FEWEST_TO_MEASURE,
    RAINING,
    Evidence,
    FittedValue,
    History,
    Source,
    trip_ends,
)
from courier_gym.fitting.log import OrderLog
from courier_gym.models.regressors import Line, fit_line
from courier_gym.scenarios.day import ANY_NUMBER, HOURS
from courier_gym.scenarios.rules import Rules

_USUAL_SPEED = 320.0  # straight-line metres a minute, as in the Grubhub instances
_SLOWER = {"walking": 0.25, "bicycle": 0.65}
_PLAUSIBLE_SPEEDS = (30, 1500)  # metres a minute
_KINDS = {  # the first whose pattern is in a vehicle's name
    "motorbike": r"moto|moped|scooter",
    "walking": r"walk|foot|pedestrian",
    "bicycle": r"bike|cycl",
    "car": r"\b(car|cars|van|auto|automobile|truck)\b",
}
_MOST_VEHICLES = 12
_EVENTS = {"picked_up": "pickup", "ready": "the ready time", "quoted_prep": "the quoted ready time"}
_HOUR_PRIOR_ORDERS = 100
_NORMAL_QUARTILES = 1.35  # standard deviations between them

_SAME_PLACE_METRES = 30  # one restaurant's logged positions differ by less
_STRAY_SHARE = 0.05  # of orders; so many seem stacked when couriers report a delivery late
_FEWEST_STACKED = 5  # orders
_USUAL_CAPACITY = 3
_FULL_LOAD = 0.999  # the quantile of loads that is the capacity; the rest may be wrong times


@dataclass(frozen=True)
class VehicleFit:
    speed: float  # metres a minute
    evidence: Evidence  # of the speed
    capacity: int
    row: int  # of the map's `travel.vehicles`


@dataclass(frozen=True, eq=False)
class TravelFit:
    vehicles: dict[str, VehicleFit]  # by the log's name, and "" for a courier whose vehicle is unknown
    timed: bool  # trips' minutes come from pickup times, and so hold no waiting for a courier
    on_streets: bool
    rules: Rules
    slowdown_by_hour: Array
    other_values: tuple[FittedValue, ...]

    @property
    def speed(self) -> float:
        return self.vehicles[""].speed

    @property
    def values(self) -> list[FittedValue]:
        way = "along the streets" if self.on_streets else "as the crow flies"
        speeds = (
            FittedValue(
                f"speed by {name}" if name else "speed", f"{own.speed * 0.06:.1f} km/h {way}", *own.evidence
            )
            for name, own in self.vehicles.items()
        )
        return [*speeds, *self.other_values]

    def faster(self, factor: float) -> "TravelFit":
        evidence: Evidence = ("estimated", "to match the latest fitted days' delivery times")
        vehicles = {
            name: dataclasses.replace(own, speed=own.speed * factor, evidence=evidence)
            for name, own in self.vehicles.items()
        }
        return dataclasses.replace(self, vehicles=vehicles)

    def equip(self, shifts: Array, names: "pd.Series[str]") -> None:
        """Give each shift its vehicle's speed, capacity and streets."""
        for name, own in self.vehicles.items():
            for field, value in (("speed", own.speed), ("capacity", own.capacity), ("vehicle", own.row)):
                shifts[field][(names == name).to_numpy(bool)] = value


def fit_travel(history: History) -> TravelFit:
    fitted = len(history.fitted)
    start, trips = read_trips(history)
    trips = trips.iloc[:fitted]
    stacking, stacking_value = _stacking(trips["stacked"].dropna())
    direct = trips[trips["direct"]]
    line = _trip_line(direct)
    timed = start == "picked_up" and line is not None

    source: Source = "measured" if timed else "estimated"
    event = _EVENTS.get(start, "placement")
    known = (source, f"minutes from {event} to the door{' on direct trips' * timed}, against distance")
    assumed: Evidence = ("assumed", "too few delivery times that grow with distance")
    usual = _USUAL_SPEED * history.map.travel.detour
    speed = 1000 / line.slopes[0] if line else usual
    capacity = _capacity(trips["load"].dropna(), _USUAL_CAPACITY, stacking=stacking)
    vehicles = {"": VehicleFit(speed, known if line else assumed, capacity, 0)}
    for name in sorted(vehicle_counts(history.log, history.fitted_days).index):
        own = _trip_line(direct[direct["vehicle"] == name])
        loads = trips["load"][trips["vehicle"] == name].dropna()
        vehicles[name] = VehicleFit(
            1000 / own.slopes[0] if own else min(usual * _SLOWER.get(kind_of(name), np.inf), speed),
            known if own else assumed,
            _capacity(loads, capacity, stacking=stacking) if len(loads) >= FEWEST_TO_MEASURE else capacity,
            _table_row(name, history),
        )

    speeds = direct["vehicle"].map({name: own.speed for name, own in vehicles.items()}).fillna(speed)
    rules, slowdown, traffic = _fit_traffic(direct.assign(speed=speeds), line, timed=timed)
    if start == "picked_up" and line is None and len(direct) >= FEWEST_TO_MEASURE:
        rules, service = _service_at_speed(rules, direct.assign(speed=speeds))
        traffic, timed = (service, *traffic[1:]), rules.pickup_minutes > 0
    return TravelFit(
        vehicles=vehicles,
        timed=timed,
        on_streets=history.map.travel.streets is not None,
        rules=dataclasses.replace(rules, stacking=stacking),
        slowdown_by_hour=slowdown,
        other_values=(*traffic, stacking_value, _capacity_value(vehicles, stacking=stacking)),
    )


# Vehicles


def vehicle_counts(log: OrderLog, fitted_days: int) -> "pd.Series[int]":
    """How often the fitted orders and the shifts name each vehicle, the commonest first."""
    tables = (log.orders[log.orders["day"] < fitted_days], log.shifts)
    named = [table["vehicle"] for table in tables if table is not None and "vehicle" in table]
    names = pd.concat(named) if named else pd.Series([], dtype=str)
    return names[names != ""].value_counts().iloc[:_MOST_VEHICLES]


def kind_of(vehicle: str) -> str:
    """Which of the streets' vehicles a log's name means, or "" if it says none."""
    words = vehicle.replace("_", " ")
    return next((kind for kind, pattern in _KINDS.items() if re.search(pattern, words)), "")


def _table_row(vehicle: str, history: History) -> int:
    kinds = history.map.travel.vehicles
    return kinds.index(kind_of(vehicle)) if kind_of(vehicle) in kinds else 0


def _vehicles(log: OrderLog) -> "pd.Series[str]":
    """Each order's vehicle: its own column, or its courier's in the shifts."""
    orders, shifts = log.orders, log.shifts
    if "vehicle" in orders:
        return orders["vehicle"]
    if "courier" in orders and shifts is not None and {"courier", "vehicle"} <= set(shifts):
        return orders["courier"].map(shifts.groupby("courier")["vehicle"].first()).fillna("")
    return pd.Series("", orders.index)


# Trips and routes


def read_trips(history: History) -> tuple[str, pd.DataFrame]:
    """The latest event before the door that the log has, and a row for each order.

    A row has the `minutes` from that event to the door, the `vehicle` and its `distance_km`, the `hour`, the
    `rain`, and the columns of `_routes`. Only a trip that is `direct` tells of speed.
    """
    start = next((field for field in _EVENTS if history.has(field, FEWEST_TO_MEASURE)), "placed")
    orders, travel = history.orders, history.map.travel
    trips = orders[["distance_km", "hour"]].assign(
        minutes=history.delivery_minutes - (0 if start == "placed" else history.column(start)),
        rain=history.rain[orders["day"], orders["hour"]],
        vehicle=_vehicles(history.log),
    )
    if len(travel.vehicles) > 1:
        codes, names = pd.factorize(trips["vehicle"])
        rows = np.array([_table_row(name, history) for name in names])[codes]
        trips["distance_km"] = travel.metres(*trip_ends(history.log), rows) / 1000
    trips = trips.join(_routes(history))
    direct: Any = True
    if start == "picked_up":
        # Where the couriers stack, an order without one may have gone any way.
        unrouted = _first_of_bundle(history) & (
            not _stacking(trips["stacked"][: len(history.fitted)].dropna())[0]
        )
        direct = np.where(trips["direct"].isna(), unrouted, trips["direct"] == 1)
    return start, trips.assign(direct=trips["minutes"].notna() & direct)


def _routes(history: History) -> pd.DataFrame:
    """Each courier's pickups and deliveries in sequence, as a row for each order that has all three.

    `load` is the orders carried once it was collected. It is `stacked` if the courier came with food from
    another restaurant, and `direct` if its door was the next stop.
    """
    orders = history.orders
    pickups, deliveries = history.column("picked_up"), history.delivery_minutes
    rows = np.flatnonzero(
        (pickups < deliveries) & (orders["courier"] != "" if "courier" in orders else False)
    )
    if not len(rows):
        return pd.DataFrame(columns=["load", "stacked", "direct"], dtype=float)
    placed = history.clock[rows]
    seconds = np.rint(60 * np.concatenate([placed + pickups[rows], placed + deliveries[rows]]))
    collects, couriers = (
        np.repeat([True, False], len(rows)),
        np.tile(pd.factorize(orders["courier"].iloc[rows])[0], 2),
    )
    sequence = np.lexsort((collects, seconds, couriers))  # at one moment, a delivery comes first
    order, collects, seconds = np.tile(rows, 2)[sequence], collects[sequence], seconds[sequence]
    load = np.cumsum(np.where(collects, 1, -1))  # every courier ends empty, so one sum serves them all

    # A stop is a run of pickups at one restaurant.
    picks = np.flatnonzero(collects)
    restaurants = trip_ends(history.log)[0][order[picks]]
    moved = np.append(True, np.hypot(*np.diff(restaurants, axis=0).T) > _SAME_PLACE_METRES)
    opens = moved | np.append(True, np.diff(picks) > 1)
    stop = np.cumsum(opens) - 1
    last = picks[np.append(opens[1:], True)][stop]
    routes = {
        "load": load[last],
        "stacked": (moved & (load[picks] > 1))[opens][stop],
        "direct": (order[last + 1] == order[picks]) & (seconds[last] - seconds[picks] <= 60),
    }
    return pd.DataFrame(routes, orders.index[order[picks]], dtype=float)


def _first_of_bundle(history: History) -> "pd.Series[bool]":
    """Orders that left a restaurant together may be a bundle, of which only the first goes straight."""
    orders = history.orders
    left = (orders["placed"] + orders["picked_up"]).round()
    arrived = orders["placed"] + history.delivery_minutes
    return arrived == arrived.groupby([left, orders["day"], orders["restaurant"]]).transform("min")


def _stacking(stacked: "pd.Series[float]") -> tuple[bool, FittedValue]:
    if len(stacked) < FEWEST_TO_MEASURE:
        how = "too few orders with a courier, a pickup and a delivery time"
        return False, FittedValue("stacking", "off", "assumed", how)
    stacking = bool(stacked.mean() > _STRAY_SHARE and stacked.sum() >= _FEWEST_STACKED)
    how = f"{stacked.mean():.1%} of orders were collected while carrying another restaurant's food"
    return stacking, FittedValue("stacking", "on" if stacking else "off", "measured", how)


def _capacity(loads: "pd.Series[float]", usual: int, *, stacking: bool) -> int:
    """Small bundles say little about a bag's size, so without stacking a load can only raise it."""
    if len(loads) < FEWEST_TO_MEASURE:
        return usual
    full = min(int(np.quantile(loads, _FULL_LOAD, method="higher")), ANY_NUMBER)
    return full if stacking else max(full, _USUAL_CAPACITY)


def _capacity_value(vehicles: dict[str, VehicleFit], *, stacking: bool) -> FittedValue:
    usual = vehicles[""].capacity
    others = "".join(f", {own.capacity} by {name}" for name, own in vehicles.items() if own.capacity != usual)
    if stacking or others or usual != _USUAL_CAPACITY:
        return FittedValue(
            "capacity", f"{usual} orders at once{others}", "measured", "the fullest loads; bags may hold more"
        )
    return FittedValue("capacity", f"{usual} orders in a bundle", "assumed", "the log shows no larger load")


# Speed and traffic


def robust_line(inputs: Array, minutes: Array, km: Array) -> tuple[Line, Array]:
    """A line through all but the outliers, and which trips those are not."""
    kept = km <= np.quantile(km, 0.995)  # one wrong address would carry the whole line
    misses = np.abs(minutes - fit_line(inputs[kept], minutes[kept]).predict(inputs))
    kept &= misses <= 5 * np.median(misses[kept])
    return fit_line(inputs[kept], minutes[kept]), kept


def _trip_line(trips: pd.DataFrame) -> Line | None:
    """Minutes as a line in km, km of rain and rain; None unless its speed is believable."""
    km, minutes, rain = (trips[name].to_numpy() for name in ("distance_km", "minutes", "rain"))
    if len(km) < FEWEST_TO_MEASURE:
        return None
    inputs = np.column_stack([km, km * rain, rain])  # rain also lengthens queues
    if not _shows_rain(trips):
        inputs = (km * (1 + Rules.rain_slowdown * rain))[:, None]
    line, kept = robust_line(inputs, minutes, km)
    miss = np.abs(minutes - line.predict(inputs))[kept].mean()
    clear = line.slopes[0] * km[kept].std() * np.sqrt(kept.sum()) > 4 * miss
    return line if clear and _PLAUSIBLE_SPEEDS[0] < 1000 / line.slopes[0] < _PLAUSIBLE_SPEEDS[1] else None


def _shows_rain(trips: pd.DataFrame) -> bool:
    return bool(np.bincount(trips["rain"] > RAINING, minlength=2).min() >= FEWEST_TO_MEASURE)


def _fit_traffic(
    trips: pd.DataFrame, line: Line | None, *, timed: bool
) -> tuple[Rules, Array, tuple[FittedValue, ...]]:
    """Only trips that are `timed` from pickup reveal service times, rush hours and noise."""
    rules, slowdown = Rules(traffic=True), np.ones(HOURS)
    from_pickups: Evidence = ("assumed", "too few times from pickup that grow with distance")
    from_rain: Evidence = ("assumed", "too few wet and dry deliveries")
    if line and _shows_rain(trips):
        rules = dataclasses.replace(rules, rain_slowdown=np.clip(line.slopes[1] / line.slopes[0], 0, 5))
        from_rain = ("measured" if timed else "estimated", "from wet and dry deliveries")
    if line and timed:
        # A trip holds half of each service time, and half a minute from rounding up.
        service = int(np.clip(line.intercept, 0, 30))
        slowdown, noise = _hours_and_noise(trips, line.intercept, rules.rain_slowdown)
        rules = dataclasses.replace(
            rules, pickup_minutes=service, dropoff_minutes=service, travel_noise=noise
        )
        from_pickups = ("measured", "from pickup times")
    spreads = f"hours differ by {np.ptp(slowdown):.0%}, trips by {rules.travel_noise:.0%}"
    values = (
        FittedValue("service", f"{rules.pickup_minutes} min at each end", *from_pickups),
        FittedValue("traffic", spreads, *from_pickups),
        FittedValue("rain", f"a downpour adds {rules.rain_slowdown:.0%} to travel", *from_rain),
    )
    return rules, slowdown, values


def _service_at_speed(rules: Rules, trips: pd.DataFrame) -> tuple[Rules, FittedValue]:
    """Trips that do not show a speed still show how long a trip takes: what is not riding is service."""
    riding = 1000 * trips["distance_km"] / trips["speed"] * (1 + rules.rain_slowdown * trips["rain"])
    service = int(np.clip((trips["minutes"] - riding).median(), 0, 30))
    how = "minutes from pickup to the door, less the ride at the assumed speed"
    value = FittedValue("service", f"{service} min at each end", "estimated", how)
    return dataclasses.replace(rules, pickup_minutes=service, dropoff_minutes=service), value


def _hours_and_noise(trips: pd.DataFrame, fixed_minutes: float, rain_slowdown: float) -> tuple[Array, float]:
    """From the longer half of the trips, in which whole minutes blur least."""
    expected = 1000 * trips["distance_km"] / trips["speed"] * (1 + rain_slowdown * trips["rain"])
    long = (expected >= expected.median()) & (expected > 0)
    ratio, hour = ((trips["minutes"] - fixed_minutes) / expected)[long].clip(0.2, 5), trips["hour"][long]
    by_hour = ratio.groupby(hour).agg(["median", "size"])
    trust = by_hour["size"] / (by_hour["size"] + _HOUR_PRIOR_ORDERS)
    slowdown = np.ones(HOURS)
    slowdown[by_hour.index] = 1 + (by_hour["median"] / ratio.median() - 1) * trust
    low, high = np.quantile(np.log(ratio / slowdown[hour]), [0.25, 0.75])
    return slowdown, float(min((high - low) / _NORMAL_QUARTILES, 1))
