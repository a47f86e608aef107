"""Build the city presets that ship in the package.

Maps and orders are invented. Their shapes are measured on the full-size Grubhub days 2 to 4: demand by hour,
distances, preparation times, restaurants' popularity, speed, and orders per courier-hour.
`downtown` takes its distances, preparation, speed, declines and promise from figures of dense delivery.
"""

import dataclasses
from dataclasses import dataclass

import numpy as np
from common import Rows, data_folder, destination, table, task

import courier_gym
from courier_gym import storage
from courier_gym.arrays import Array
from courier_gym.draws import first_key
from courier_gym.fitting.one_courier import choose_one_courier
from courier_gym.models import DemandModel, demand_profile, fit_delivery_time
from courier_gym.scenarios.city import City, promise_features
from courier_gym.scenarios.day import HOURS, QUARTERS
from courier_gym.scenarios.loading import CITY_PRESETS, PRESET_FOLDER
from courier_gym.scenarios.rules import Rules, WhatIf
from courier_gym.scenarios.sampling import DaySampler
from courier_gym.scenarios.synthetic import Blueprint, CourierType, Grid, invent_city, linear_promise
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
DOWNTOWN_SHIFTS = 422
RIVER_SHIFTS = 200
DOWNTOWN_SPEED = 213  # metres a minute: 12.8 km/h


@dataclass(frozen=True)
class Shapes:
    by_quarter: Array  # sums to 1
    metres: Array  # the orders' distances
    prep: Array
    popularity_spread: float  # of restaurants' log orders
    speed: float
    usual_load: float  # orders per courier-hour, over the three days
    heaviest_load: float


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


def with_models(city: City, history_days: int) -> City:
    """Fit the forecast on generated days, and then the promise on those days under earliest pickup."""
    keys = [first_key(HISTORY_SEED, "train") + number for number in range(history_days)]
    sampler = DaySampler(city, "train")
    counts = np.array([city.map.count_orders(sampler.sample(key, 0).orders) for key in keys])
    city = dataclasses.replace(city, demand_model=DemandModel(demand_profile(counts)))
    if city.name == "downtown":  # its source gives the promise: 37.8 minutes on average
        promise = linear_promise(DOWNTOWN_SPEED, city.rules, slack=10.9)
        # Its source's speed is the day's average, traffic included.
        usual = np.average(city.map.slowdown_by_hour.repeat(4), weights=counts.sum(axis=(0, 2)))
        city_map = dataclasses.replace(city.map, slowdown_by_hour=city.map.slowdown_by_hour / usual)
        return dataclasses.replace(city, map=city_map, promise_model=promise)

    sampler, tables = DaySampler(city, "train"), []
    for key in keys:
        day = sampler.sample(key, 0)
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
    return dataclasses.replace(city, promise_model=promise)


def blueprint(
    shapes: Shapes, orders: int, load: float, shift_hours: tuple[int, ...] = (2, 3, 3, 4), **others
) -> Blueprint:
    """A city with Grubhub's shapes, and `load` orders per courier-hour."""
    return Blueprint(
        orders,
        shapes.by_quarter,
        (shapes.metres.mean(), shapes.metres.std()),
        (shapes.prep.mean(), shapes.prep.std()),
        shifts=round(orders / load / np.mean(shift_hours)),
        vehicles=(CourierType("any", shapes.speed, 3),),
        rules=EVERYTHING,
        popularity_spread=shapes.popularity_spread,
        shift_hours=shift_hours,
        typical_orders=min(20 * orders, 40_000),
        **others,
    )


def blueprints(shapes: Shapes) -> dict[str, Blueprint]:
    usual = blueprint(shapes, 1000, shapes.usual_load, restaurants=160, zones=24, radius=2000)
    stormy = dataclasses.replace(EVERYTHING, travel_noise=0.2, decline_share=0.06)
    # With these service times, 2 minutes and the trip, rounded up, pass between a pickup and its drop-off.
    dense = dataclasses.replace(
        EVERYTHING,
        stacking=True,
        pickup_minutes=2,
        dropoff_minutes=2,
        target_minutes=38,
        decline_share=0.12,
        late_share=0.1,
        late_minutes=3,
    )
    return {
        "tiny": blueprint(shapes, 50, 1.0, restaurants=10, zones=4, radius=1200),
        "dinner-rush": usual,
        "shortage": blueprint(shapes, 1000, shapes.heaviest_load, restaurants=160, zones=24, radius=2000),
        "storm": dataclasses.replace(usual, rules=stormy, what_if=WhatIf(rain=0.8)),
        "downtown": dataclasses.replace(
            usual,
            orders=5000,
            shifts=DOWNTOWN_SHIFTS,
            trip_metres=(1360, 780),  # a median of 1.2 km, and 2.4 at the 90th percentile
            prep_minutes=(18.6, 6.3),  # 11, 18 and 27 at the 10th, 50th and 90th
            vehicles=(CourierType("motorbike", DOWNTOWN_SPEED, 8),),
            rules=dense,
            restaurants=300,
            radius=500,
            cluster_size=60,
            cluster_metres=130,  # two restaurants of a cluster are a median 220 m apart
            demand={"day_spread": 0.05, "zone_spread": 0.1, "rain_chance": 0.1},
        ),
        "river": dataclasses.replace(
            usual,
            orders=1200,
            shifts=RIVER_SHIFTS,
            trip_metres=(1700, 900),
            vehicles=(CourierType("bicycle", 250, 2, 0.4), CourierType("motorbike", 350, 3, 0.6)),
            restaurants=180,
            radius=1300,
            cluster_metres=300,
            grid=Grid(block_metres=250, doors=800, one_way=0.4, missing=0.1, bridges=3),
        ),
        "metropolis": blueprint(
            shapes,
            100_000,
            2.0,
            shift_hours=(4, 5, 6, 5),
            restaurants=6000,
            zones=256,
            radius=8000,
            demand={"day_spread": 0.01, "zone_spread": 0.1, "rain_chance": 0.0},
        ),
    }


def write_preset(name: str, plan: Blueprint) -> None:
    rng = np.random.default_rng(plan.restaurants)  # presets of one size share a map
    city = with_models(invent_city(name, plan, rng), history_days=min(200, int(800_000 // plan.orders)))
    # The table of a city with streets is measured again when it is loaded.
    travel = dataclasses.replace(city.map.travel, table=city.map.travel.table[:, :0, :0])
    city = dataclasses.replace(
        city,
        map=dataclasses.replace(city.map, travel=travel),
        one_courier=choose_one_courier(city).one_courier,
    )
    storage.save(city, destination(PRESET_FOLDER / f"{name}.npz"))


@task
def build_presets() -> None:
    """Build the city presets whose files are missing. Delete one to have it built again."""
    for name, plan in blueprints(measure()).items():
        if not destination(PRESET_FOLDER / f"{name}.npz").exists():
            write_preset(name, plan)


@table
def presets() -> Rows:
    """List the city presets."""
    rows = []
    for name in CITY_PRESETS:
        city = courier_gym.load_scenario(name)
        orders = city.demand_model.profile.sum()
        hours = (city.rosters[0]["off"] - city.rosters[0]["on"]).sum() / 60
        rows.append(
            {
                "Preset": f"`{name}`",
                "Orders a day": f"{orders:,.0f}",
                "Shifts": f"{len(city.rosters[0]):,}",
                "Orders per courier-hour": f"{orders / hours:.2f}",
                "Restaurants": f"{len(city.map.restaurants):,}",
                "Zones": city.map.zone_count,
            }
        )
    return rows
