"""Invented cities: a map, streets, demand and shifts from a few numbers. The presets are made alike."""

import dataclasses
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from courier_gym.arrays import Array
from courier_gym.models import DeliveryTimeModel, DemandModel, demand_profile, find_zones, nearest
from courier_gym.models.regressors import Line
from courier_gym.parameters import check_number
from courier_gym.scenarios.city import TYPICAL_ORDER, City, CityMap, Demand, Segments
from courier_gym.scenarios.day import HOURS, QUARTERS, SHIFT, positions_of
from courier_gym.scenarios.rules import OneCourier, Rules, WhatIf
from courier_gym.scenarios.streets import VEHICLES, Streets, VehicleNetwork
from courier_gym.scenarios.travel import Travel, street_travel

# Assumed: roads are slowest at the morning and evening commutes.
SLOWDOWN = np.interp(np.arange(HOURS), [5, 8, 10, 15, 17.5, 21], [0.9, 1.1, 1.0, 1.0, 1.1, 0.9])

_QUARTER_HOURS = (np.arange(QUARTERS) + 0.5) / 4
_HISTORY_DAYS = 28  # behind a random city's forecast
_ONE_COURIERS_ORDERS = 75  # a day, in `CourierAllocation-v0`
_KINDS = {  # the ranges of speed, in metres a minute, and of capacity without stacking
    "walking": ((80, 100), (1, 2)),
    "bicycle": ((190, 280), (2, 3)),
    "motorbike": ((280, 420), (2, 4)),
    "car": ((280, 450), (3, 5)),
}


class CourierType(NamedTuple):
    name: str  # one of VEHICLES
    speed: float  # metres a minute
    capacity: int
    share: float = 1.0  # of the shifts


class Grid(NamedTuple):
    """Invented streets."""

    block_metres: float
    doors: int  # distinct addresses
    one_way: float  # share of the streets
    missing: float  # share of the blocks' sides that have no street
    bridges: int  # over the river; with 0 there is no river


@dataclass(frozen=True)
class Blueprint:
    orders: float  # on a usual day
    by_quarter: Array  # (QUARTERS,) their shares
    trip_metres: tuple[float, float]  # mean and standard deviation of the straight line to the door
    prep_minutes: tuple[float, float]  # the same
    restaurants: int
    zones: int
    radius: float  # standard deviation of the positions of the restaurants' clusters, metres
    shifts: int
    vehicles: tuple[CourierType, ...]
    rules: Rules
    cluster_size: int = 8  # restaurants
    cluster_metres: float = 350  # standard deviation of their positions in it
    popularity_spread: float = 1.0  # standard deviation of restaurants' log orders
    shift_hours: tuple[int, ...] = (2, 3, 3, 4)
    typical_orders: int = 20_000
    grid: Grid | None = None  # None for straight lines
    what_if: WhatIf = field(default_factory=WhatIf)
    demand: dict[str, float] = field(default_factory=dict)  # the parameters of `Demand`


def random_city(seed: int) -> City:
    """A new city for each seed, with its own map, size, load, vehicles, streets and rules.

    It has 150 to 3,000 orders on a usual day, and generates a new day for each episode. Its forecast is
    fitted on days that no episode plays.

    Args:
        seed: A whole number from 0. The same one always gives the same city.
    """
    seed = check_number("seed", seed, 0, 2**53, whole=True)
    rng = np.random.default_rng(seed)
    plan = _random_blueprint(rng)
    city = invent_city(f"random-{seed}", plan, rng)
    assert city.demand is not None
    slack = rng.uniform(6, 16)
    # Not every platform promises by the order: some give all customers the same time.
    target = round(plan.prep_minutes[0] + plan.prep_minutes[1] / 2 + _trip_minutes(city, plan) + slack)
    speed = _mean_speed(plan.vehicles)
    promise = linear_promise(speed, plan.rules, slack) if rng.random() < 0.7 else None
    shifts = _enough_shifts(city, plan, rng.uniform(0, 1))
    roster = invent_roster(dataclasses.replace(plan, shifts=shifts), city.demand.typical_orders, rng)
    return dataclasses.replace(
        city,
        demand_model=fit_on_sampled_days(city.demand, rng),
        rosters=(roster,),
        promise_model=promise,
        rules=dataclasses.replace(city.rules, target_minutes=target),
        one_courier=one_courier_for(plan.orders),
    )


def invent_city(name: str, plan: Blueprint, rng: np.random.Generator) -> City:
    """A city with no history yet, and so with no forecast or promise."""
    clusters = rng.normal(0, plan.radius, (max(plan.restaurants // plan.cluster_size, 3), 2))
    points = clusters[rng.integers(len(clusters), size=plan.restaurants)]
    points = (points + rng.normal(0, plan.cluster_metres, points.shape)).round()
    popularity = rng.lognormal(0, plan.popularity_spread, plan.restaurants)
    zones = find_zones(points, plan.zones, popularity)

    # Assumed: a quarter of the zones serve offices, which order more at lunch and mind waiting more.
    offices = (rng.permutation(len(zones.hubs)) % 4 == 0).astype(np.int64)
    segments = Segments(("homes", "offices"), np.array([1.0, 1.5]), offices, np.array([1.0, 0.7]))
    lunch = np.exp(-0.5 * ((np.arange(QUARTERS) / 4 - 12.5) / 1.5) ** 2)
    shares = np.bincount(zones.of_points, popularity) * (1 + np.outer(2 * lunch - 0.4, offices))
    rates = plan.orders * plan.by_quarter[:, None] * shares / shares.sum(axis=1, keepdims=True)

    owners = rng.choice(plan.restaurants, plan.typical_orders, p=popularity / popularity.sum())
    typical = invent_orders(points, owners, plan.trip_metres, plan.prep_minutes, rng)
    typical["segment"] = offices[zones.of_points[typical["restaurant"]]]

    names = tuple(vehicle.name for vehicle in plan.vehicles)
    travel = Travel(table=np.zeros((len(names), 0, 0), np.float32), vehicles=names)
    if plan.grid is not None:
        doors = positions_of(typical)
        sites = np.concatenate([points, doors[: plan.grid.doors]])
        streets = invent_streets(plan.grid, sites, rng)
        points, addresses = np.split(VehicleNetwork(streets, "car").snapped(sites).round(), [len(points)])
        typical["x"], typical["y"] = addresses[nearest(doors, addresses)].T
        travel = street_travel(streets, np.concatenate([points, addresses]), names, len(sites))

    return City(
        name,
        CityMap(points, zones.of_points, zones.hubs, SLOWDOWN, travel=travel),
        DemandModel.without_history(len(zones.hubs)),
        Demand(rates[None].astype(np.float32).astype(float), typical, **plan.demand),
        (invent_roster(plan, typical, rng),),
        segments=segments,
        rules=plan.rules,
        what_if=plan.what_if,
    )


def invent_orders(
    restaurants: Array,
    owners: Array,
    trip_metres: tuple[float, float],
    prep_minutes: tuple[float, float],
    rng: np.random.Generator,
) -> Array:
    """A typical order for each of `owners`, which are rows of `restaurants`, to a door in any direction."""
    typical = np.zeros(len(owners), TYPICAL_ORDER)
    offsets = _gamma(*trip_metres, len(owners), rng) * np.exp(2j * np.pi * rng.random(len(owners)))
    typical["x"], typical["y"] = np.add(restaurants[owners].T, [offsets.real, offsets.imag]).round()
    typical["restaurant"], typical["prep"] = owners, _gamma(*prep_minutes, len(owners), rng).round()
    return typical


def invent_roster(plan: Blueprint, typical: Array, rng: np.random.Generator) -> Array:
    """Each shift in turn takes the hours in which there are fewest couriers for the work."""
    shifts = np.zeros(plan.shifts, SHIFT)
    # An order needs a courier at some time in the hour after it is placed.
    work = np.max([np.roll(np.pad(plan.by_quarter, (0, 4)), lag) for lag in range(5)], axis=0)
    on_duty = np.zeros_like(work)
    for row in range(len(shifts)):
        length = 4 * plan.shift_hours[row % len(plan.shift_hours)]
        start = np.convolve((work / (on_duty + 0.25)) ** 4, np.ones(length), "valid").argmax()
        on_duty[start : start + length] += 1
        shifts["on"][row], shifts["off"][row] = 15 * start, 15 * (start + length)
    homes = rng.choice(typical, len(shifts))
    _, speeds, capacities, shares = map(np.array, zip(*plan.vehicles, strict=True))
    kinds = rng.permutation((shares.cumsum() * len(shifts)).searchsorted(np.arange(len(shifts)) + 0.5))
    shifts["x"], shifts["y"] = homes["x"], homes["y"]
    shifts["vehicle"], shifts["speed"], shifts["capacity"] = kinds, speeds[kinds], capacities[kinds]
    return shifts[np.argsort(shifts["on"], kind="stable")]


def invent_streets(grid: Grid, sites: Array, rng: np.random.Generator) -> Streets:
    """A crooked grid around the sites. A river runs through their middle, between two of its rows."""
    from scipy.spatial import KDTree

    # Positions are complex numbers here, in blocks, with the river along the real axis.
    block = grid.block_metres * np.exp(1j * rng.uniform(-0.6, 0.6))
    middle = complex(*np.median(sites, axis=0))
    spots = (sites @ (1, 1j) - middle) / block
    columns, rows = (
        np.arange(min(math.floor(low), -2), max(math.ceil(high), 2) + 1)
        for low, high in np.quantile([spots.real, spots.imag], [0.005, 0.995], axis=1).T
    )
    phase, bend = rng.uniform(0, 2 * np.pi), rng.uniform(1, 2.2)

    def placed(east: Array, north: Array) -> Array:
        north = north + bend * np.sin(east / 4.5 + phase) * np.exp(-((north / 9) ** 2))
        metres = middle + block * (east + 1j * north)
        return np.column_stack([metres.real.ravel(), metres.imag.ravel()])

    column, row = (axis.ravel() for axis in np.meshgrid(columns, rows))
    has_river = grid.bridges > 0
    on_bank = has_river & ((row == 0) | (row == 1))
    jitter = rng.uniform(-0.16, 0.16, (2, len(row))) * ~on_bank
    nodes = placed(column + jitter[0], row - 0.5 + jitter[1] + 0.1 * has_river * np.sign(row - 0.5)).round()

    ids = np.arange(len(nodes)).reshape(len(rows), len(columns))
    along, across = np.stack([ids[:, :-1], ids[:, 1:]], -1), np.stack([ids[:-1], ids[1:]], -1)
    segments = np.concatenate([along.reshape(-1, 2), across.reshape(-1, 2)])
    first, second = segments.T
    is_across = row[first] != row[second]
    over_water = is_across & on_bank[first] & on_bank[second]
    bridged = (1.4 * np.quantile(spots.real, (np.arange(grid.bridges) + 0.5) / max(grid.bridges, 1))).round()
    bridged = bridged.clip(columns[0], columns[-1])
    # Quays and the avenues that lead to bridges are whole and two-way, so that the banks stay joined.
    is_main = np.where(is_across, np.isin(column[first], bridged), on_bank[first])
    is_built = KDTree(sites).query(nodes)[0] < 3 * grid.block_metres
    kept = (is_built | on_bank)[segments].all(axis=1)
    kept &= is_main | (~over_water & (rng.random(len(segments)) >= grid.missing))

    street = np.where(is_across, column[first] - columns[0], len(columns) + row[first] - rows[0])
    one_way = (rng.random(len(columns) + len(rows)) < grid.one_way)[street] & ~is_main
    access = np.ones((len(segments), len(VEHICLES), 2), bool)
    access[one_way, VEHICLES.index("bicycle") :, street[one_way] % 2] = False
    stream = np.arange(columns[0] - 20, columns[-1] + 20, 0.5) if has_river else np.zeros(0)
    water = np.concatenate([placed(stream, np.array(0.42)), placed(stream[::-1], np.array(-0.42))])
    return Streets(nodes, segments, access, over_water, water.round()).only(kept)


def fit_on_sampled_days(demand: Demand, rng: np.random.Generator) -> DemandModel:
    """A forecast from four weeks of counts. They have their own random numbers, so no episode plays them."""
    weekdays = np.arange(_HISTORY_DAYS) % len(demand.rates)
    spread = math.hypot(demand.day_spread, demand.zone_spread)
    levels = rng.normal(-(spread**2) / 2, demand.day_spread, (_HISTORY_DAYS, 1, 1))
    levels = levels + rng.normal(0, demand.zone_spread, (_HISTORY_DAYS, 1, demand.rates.shape[2]))
    counts = rng.poisson(demand.rates[weekdays] * np.exp(levels))
    return DemandModel(demand_profile(counts, weekdays if len(demand.rates) > 1 else None))


def one_courier_for(orders: float) -> OneCourier:
    """For a city of so many orders a day, about the share that `fit` finds for the presets."""
    return OneCourier(5, min(_ONE_COURIERS_ORDERS / orders, 1))


def linear_promise(speed: float, rules: Rules, slack: float) -> DeliveryTimeModel:
    """The quoted preparation, then a direct trip, and `slack` minutes more."""
    line = Line((rules.pickup_minutes + rules.dropoff_minutes) / 2, np.array([1.0, 1000 / speed]))
    return DeliveryTimeModel(("prep_minutes", "distance_km"), line, slack)


def _random_blueprint(rng: np.random.Generator) -> Blueprint:
    """Everything but the number of shifts, which depends on the streets."""
    orders, trip, prep = _log_uniform(150, 3000, rng), _log_uniform(900, 3000, rng), rng.uniform(8, 24)
    restaurants = round(orders / _log_uniform(5, 18, rng))
    radius = trip * rng.uniform(0.5, 1.3) * (orders / 1000) ** 0.25
    rules = _random_rules(rng)
    grid = Grid(
        block_metres=max((radius + trip) / 14, 180) * rng.uniform(0.9, 1.3),
        doors=400,
        one_way=rng.uniform(0, 0.6),
        missing=rng.uniform(0, 0.2),
        bridges=int(rng.choice([0, 0, 2, 3, 4])),
    )
    return Blueprint(
        orders,
        _random_hours(rng),
        (trip, trip * rng.uniform(0.4, 0.65)),
        (prep, prep * rng.uniform(0.25, 0.6)),
        restaurants,
        zones=round(math.sqrt(restaurants) * rng.uniform(1.2, 2.2)),
        radius=radius,
        shifts=0,
        vehicles=_random_vehicles(trip, rules.stacking, rng),
        rules=rules,
        cluster_size=int(rng.integers(3, 21)),
        cluster_metres=_log_uniform(100, 600, rng),
        popularity_spread=rng.uniform(0.4, 1.3),
        shift_hours=tuple((rng.integers(2, 5) + rng.integers(0, 3, 4)).tolist()),
        typical_orders=4000,
        grid=grid if rng.random() < 0.4 else None,
        demand={
            "day_spread": rng.uniform(0.03, 0.15),
            "zone_spread": rng.uniform(0.05, 0.3),
            "rain_chance": rng.uniform(0, 0.4),
            "rain_demand": rng.uniform(0, 0.3),
        },
    )


def _random_hours(rng: np.random.Generator) -> Array:
    """A steady trade through the opening hours, with a rush at lunch and one at dinner."""
    shares = np.full(QUARTERS, rng.uniform(0.15, 0.6))
    for hours in ((11.5, 13.5), (18, 20.5)):
        gap = (_QUARTER_HOURS - rng.uniform(*hours)) / rng.uniform(0.7, 1.7)
        shares += rng.uniform(0.2, 1) * np.exp(-0.5 * gap**2)
    shares[: 4 * rng.integers(8, 12)] = shares[4 * rng.integers(22, 25) :] = 0
    return np.asarray(shares / shares.sum())


def _random_vehicles(trip_metres: float, stacking: bool, rng: np.random.Generator) -> tuple[CourierType, ...]:
    """One to three kinds. A few couriers may walk where trips are short."""
    names = rng.permutation(VEHICLES[1:])[: rng.choice([1, 1, 2, 3])].tolist()
    shares = rng.uniform(0.3, 1, len(names)).tolist()
    if trip_metres < 1400 and len(names) < 3 and rng.random() < 0.4:
        names, shares = [*names, "walking"], [*shares, 0.15 * sum(shares)]
    bag = int(rng.integers(1, 5)) * stacking
    return tuple(
        CourierType(
            name,
            round(rng.uniform(*_KINDS[name][0])),
            int(rng.integers(*_KINDS[name][1], endpoint=True)) + bag,
            share / sum(shares),
        )
        for name, share in zip(names, shares, strict=True)
    )


def _random_rules(rng: np.random.Generator) -> Rules:
    return Rules(
        pickup_minutes=int(rng.integers(1, 7)),
        dropoff_minutes=int(rng.integers(1, 7)),
        stacking=rng.random() < 0.5,
        traffic=rng.random() < 0.8,
        travel_noise=rng.uniform(0.03, 0.25),
        rain_slowdown=rng.uniform(0.1, 0.5),
        late_kitchens=rng.random() < 0.75,
        late_share=rng.uniform(0.05, 0.4),
        late_minutes=rng.uniform(2, 8),
        cancellations=rng.random() < 0.6,
        patience_minutes=rng.uniform(15, 60),
        declines=rng.random() < 0.6,
        decline_share=rng.uniform(0, 0.15),
        decline_per_km=rng.uniform(0, 0.04),
        breaks=rng.random() < 0.5,
        break_after_minutes=int(rng.integers(120, 241)),
        break_minutes=int(rng.integers(10, 31)),
        pickup_limit=rng.random() < 0.4,
        max_pickup_km=rng.uniform(6, 12),
    )


def _enough_shifts(city: City, plan: Blueprint, ease: float) -> int:
    """From a fleet that is short at the peaks, at an `ease` of 0, to a comfortable one at 1."""
    rules = plan.rules
    # After a delivery a courier must get back to a restaurant, and a small fleet needs more in reserve.
    minutes = rules.pickup_minutes + rules.dropoff_minutes + 1.7 * _trip_minutes(city, plan)
    busy = plan.orders * plan.by_quarter / 15 * minutes * (0.9 if rules.stacking else 1)
    on_duty = busy * (0.97 + 0.35 * ease) + np.sqrt(busy)
    return math.ceil(float(on_duty.sum() / 4 / np.mean(plan.shift_hours)))


def _trip_minutes(city: City, plan: Blueprint) -> float:
    assert city.demand is not None
    orders = city.demand.typical_orders
    metres = city.map.travel.metres(city.map.restaurants[orders["restaurant"]], positions_of(orders))
    return float(metres.mean()) / _mean_speed(plan.vehicles)


def _mean_speed(vehicles: tuple[CourierType, ...]) -> float:
    return sum(vehicle.speed * vehicle.share for vehicle in vehicles)


def _gamma(mean: float, deviation: float, count: int, rng: np.random.Generator) -> Array:
    if not mean * deviation:
        return np.full(count, float(mean))
    return rng.gamma((mean / deviation) ** 2, deviation**2 / mean, count)


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))
