"""Build the city presets that ship in the package.

Maps and orders are invented. Their shapes are measured on the full-size Grubhub days 2 to 4: demand by hour,
distances, preparation times, restaurants' popularity, speed, and orders per courier-hour.
"""

import dataclasses
from dataclasses import dataclass, field

import numpy as np
from common import Rows, data_folder, destination, table

import courier_gym
from courier_gym import storage
from courier_gym.arrays import Array
from courier_gym.draws import first_key
from courier_gym.fitting.one_courier import choose_one_courier
from courier_gym.models import DemandModel, demand_profile, find_zones, fit_delivery_time
from courier_gym.scenarios.city import TYPICAL_ORDER, City, CityMap, Demand, Segments, promise_features
from courier_gym.scenarios.day import HOURS, QUARTERS, SHIFT
from courier_gym.scenarios.dealing import Dealer
from courier_gym.scenarios.loading import PRESET_FOLDER
from courier_gym.scenarios.rules import Rules, WhatIf
from courier_gym.sim.records import order_table
from courier_gym.sim.simulation import play_day

FIRST_HOUR = 6  # the instances have no clock; this puts their two peaks at noon and 18:30
HISTORY_SEED = 20_200_801  # the days that the models are fitted on
EVERYTHING = Rules(
    traffic=True,
    late_kitchens=True,
    cancellations=True,
    declines=True,
    breaks=True,
    pickup_limit=True,
    max_pickup_km=8,
)
# Assumed: roads are slowest at the morning and evening commutes.
SLOWDOWN = np.interp(np.arange(HOURS), [5, 8, 10, 15, 17.5, 21], [0.9, 1.1, 1.0, 1.0, 1.1, 0.9])


@dataclass(frozen=True)
class Shapes:
    by_quarter: Array  # sums to 1
    metres: Array  # the orders' distances
    prep: Array
    popularity_spread: float  # of restaurants' log orders
    speed: float
    usual_load: float  # orders per courier-hour, over the three days
    heaviest_load: float


@dataclass(frozen=True)
class Plan:
    orders: int
    restaurants: int
    zones: int
    radius: float  # standard deviation of restaurants' positions, metres
    load: float  # orders per courier-hour
    shift_hours: tuple[int, ...] = (2, 3, 3, 4)
    history_days: int = 200
    rules: Rules = EVERYTHING
    what_if: WhatIf = field(default_factory=WhatIf)
    demand: dict[str, float] = field(default_factory=dict)


def measure() -> Shapes:
    cities = [
        courier_gym.load_scenario(data_folder() / "grubhub" / f"{day}o100t100s1p100") for day in (2, 3, 4)
    ]
    days = [city.days[0] for city in cities]
    orders = np.concatenate([day.orders for day in days])
    features = [promise_features(day.orders, city.map, day) for city, day in zip(cities, days, strict=True)]
    by_hour = np.bincount(orders["placed"] // 60 + FIRST_HOUR, minlength=HOURS)
    by_quarter = np.interp((np.arange(QUARTERS) + 0.5) / 4, np.arange(HOURS) + 0.5, by_hour)
    by_quarter[: 4 * 10] = by_quarter[4 * 23 :] = 0  # open from 10:00 to 23:00
    hours = np.array([(day.shifts["off"] - day.shifts["on"]).sum() / 60 for day in days])
    counts = np.concatenate([np.bincount(day.orders["restaurant"]) for day in days])
    return Shapes(
        by_quarter / by_quarter.sum(),
        np.concatenate([columns["distance_km"] for columns in features]) * 1000,
        orders["ready"] - orders["placed"],
        float(np.log(counts[counts > 0]).std()),
        float(np.mean([day.shifts["speed"][0] for day in days]).round(-1)),
        len(orders) / hours.sum(),
        max(len(day.orders) / own for day, own in zip(days, hours, strict=True)),
    )


def like(values: Array, count: int, rng: np.random.Generator) -> Array:
    """Draws from the gamma distribution with the mean and variance of `values`."""
    return rng.gamma(values.mean() ** 2 / values.var(), values.var() / values.mean(), count)


def invent_city(name: str, plan: Plan, shapes: Shapes) -> City:
    rng = np.random.default_rng(plan.restaurants)  # presets of one size share a map
    streets = rng.normal(0, plan.radius, (max(plan.restaurants // 8, 3), 2))
    points = streets[rng.integers(len(streets), size=plan.restaurants)]
    points = (points + rng.normal(0, 350, points.shape)).round()
    popularity = rng.lognormal(0, shapes.popularity_spread, plan.restaurants)
    zones = find_zones(points, plan.zones, popularity)
    city_map = CityMap(points, zones.of_points, zones.hubs, SLOWDOWN)

    # Assumed: a quarter of the zones serve offices, which order more at lunch and mind waiting more.
    offices = (rng.permutation(len(zones.hubs)) % 4 == 0).astype(np.int64)
    segments = Segments(("homes", "offices"), np.array([1.0, 1.5]), offices, np.array([1.0, 0.7]))
    lunch = np.exp(-0.5 * ((np.arange(QUARTERS) / 4 - 12.5) / 1.5) ** 2)
    shares = np.bincount(zones.of_points, popularity) * (1 + np.outer(2 * lunch - 0.4, offices))
    rates = plan.orders * shapes.by_quarter[:, None] * shares / shares.sum(axis=1, keepdims=True)

    typical = np.zeros(min(20 * plan.orders, 40_000), TYPICAL_ORDER)
    typical["restaurant"] = rng.choice(plan.restaurants, len(typical), p=popularity / popularity.sum())
    offsets = like(shapes.metres, len(typical), rng) * np.exp(2j * np.pi * rng.random(len(typical)))
    typical["x"], typical["y"] = np.add(points[typical["restaurant"]].T, [offsets.real, offsets.imag]).round()
    typical["prep"] = like(shapes.prep, len(typical), rng).round()
    typical["segment"] = offices[zones.of_points[typical["restaurant"]]]

    demand = Demand(rates[None].astype(np.float32).astype(float), typical, **plan.demand)
    roster = invent_roster(plan, shapes, typical, rng)
    model = DemandModel.without_history(len(zones.hubs))
    return City(
        name, city_map, model, demand, (roster,), segments=segments, rules=plan.rules, what_if=plan.what_if
    )


def invent_roster(plan: Plan, shapes: Shapes, typical: Array, rng: np.random.Generator) -> Array:
    """Each shift in turn takes the hours in which there are fewest couriers for the work."""
    shifts = np.zeros(round(plan.orders / plan.load / np.mean(plan.shift_hours)), SHIFT)
    # An order needs a courier at some time in the hour after it is placed.
    work = np.max([np.roll(np.pad(shapes.by_quarter, (0, 4)), lag) for lag in range(5)], axis=0)
    on_duty = np.zeros_like(work)
    for row in range(len(shifts)):
        length = 4 * plan.shift_hours[row % len(plan.shift_hours)]
        start = np.convolve((work / (on_duty + 0.25)) ** 4, np.ones(length), "valid").argmax()
        on_duty[start : start + length] += 1
        shifts["on"][row], shifts["off"][row] = 15 * start, 15 * (start + length)
    homes = rng.choice(typical, len(shifts))
    shifts["x"], shifts["y"], shifts["speed"], shifts["capacity"] = homes["x"], homes["y"], shapes.speed, 3
    return shifts[np.argsort(shifts["on"], kind="stable")]


def with_models(city: City, history_days: int) -> City:
    """Fit the forecast on generated days, and then the promise on those days under earliest pickup."""
    keys = [first_key(HISTORY_SEED, "train") + number for number in range(history_days)]
    dealer = Dealer(city, "train")
    counts = np.array([city.map.count_orders(dealer.deal(key, 0).orders) for key in keys])
    city = dataclasses.replace(city, demand_model=DemandModel(demand_profile(counts)))

    dealer, tables = Dealer(city, "train"), []
    for key in keys:
        day = dealer.deal(key, 0)
        minutes = order_table(play_day(city, day, key))["click_to_door"]
        tables.append(promise_features(day.orders, city.map, day) | {"minutes": minutes})
    table = {name: np.concatenate([part[name] for part in tables]) for name in tables[0]}
    features = [
        "distance_km",
        "prep_minutes",
        "city_forecast",
        *(["rain"] if table["rain"].std() > 1e-9 else []),
    ]
    promise = fit_delivery_time(table, "minutes", features, candidates=("linear",)).model
    city = dataclasses.replace(city, promise_model=promise)
    return dataclasses.replace(city, one_courier=choose_one_courier(city).one_courier)


def plans(shapes: Shapes) -> dict[str, Plan]:
    usual = Plan(orders=1000, restaurants=160, zones=24, radius=2000, load=shapes.usual_load)
    stormy = dataclasses.replace(EVERYTHING, travel_noise=0.2, decline_share=0.06)
    return {
        "tiny": Plan(orders=50, restaurants=10, zones=4, radius=1200, load=1.0),
        "dinner-rush": usual,
        "shortage": dataclasses.replace(usual, load=shapes.heaviest_load),
        "storm": dataclasses.replace(usual, rules=stormy, what_if=WhatIf(rain=0.8)),
        "metropolis": Plan(
            orders=100_000,
            restaurants=6000,
            zones=256,
            radius=8000,
            load=2.0,
            shift_hours=(4, 5, 6, 5),
            history_days=8,
            demand={"day_spread": 0.01, "zone_spread": 0.1, "rain_chance": 0.0},
        ),
    }


@table
def presets() -> Rows:
    """Rebuild the city presets that ship, and list them."""
    shapes, rows = measure(), []
    for name, plan in plans(shapes).items():
        city = with_models(invent_city(name, plan, shapes), plan.history_days)
        storage.save(city, destination(PRESET_FOLDER / f"{name}.npz"))
        orders = city.demand_model.profile.sum()
        hours = (city.rosters[0]["off"] - city.rosters[0]["on"]).sum() / 60
        rows.append(
            {
                "Preset": f"`{name}`",
                "Orders a day": f"{orders:,.0f}",
                "Shifts": f"{len(city.rosters[0]):,}",
                "Orders per courier-hour": f"{orders / hours:.2f}",
                "Restaurants": f"{plan.restaurants:,}",
                "Zones": city.map.zone_count,
            }
        )
    return rows
