"""Small cities for tests: one to work out by hand, and seeded awkward ones."""

import dataclasses

import numpy as np

from courier_gym.models import DemandModel
from courier_gym.scenarios.city import City, CityMap, Segments
from courier_gym.scenarios.day import HOURS, ORDER, QUARTERS, SHIFT, Day
from courier_gym.scenarios.travel import Travel

SWITCHES = ("traffic", "late_kitchens", "cancellations", "declines", "breaks", "pickup_limit")
# Harsh enough that each rule bites many times in a short day.
EVERYTHING_ON = dict.fromkeys(SWITCHES, True) | {
    "travel_noise": 0.3,
    "late_share": 0.4,
    "patience_minutes": 12,
    "decline_share": 0.15,
    "break_after_minutes": 50,
    "break_minutes": 7,
    "max_pickup_km": 2.5,
    "lost_order_cost": 9,
}

# Couriers cover 100 metres a minute, both services take 4 minutes, and the target is 30.
TERMS = (100, 4, 4, 30, 90, 10, 15)
RESTAURANTS = [("r1", 0, 0), ("r2", 2000, 0)]
COURIERS = [("c1", 0, 300, 600, 720), ("c2", 2000, 1500, 600, 660)]
ORDERS = [
    ("o1", 0, 1000, 600, "r1", 610),
    ("o2", 0, 1500, 602, "r1", 612),
    ("o3", 2000, -800, 605, "r2", 606),
]
_HEADERS = {
    "instance_parameters": "meters_per_minute,pickup service minutes,dropoff service minutes,"
    "target click-to-door,maximum click-to-door,pay per order,guaranteed pay per hour",
    "restaurants": "restaurant,x,y",
    "couriers": "courier,x,y,on_time,off_time",
    "orders": "order,x,y,placement_time,restaurant,ready_time",
}


def write_town(folder, orders=ORDERS, couriers=COURIERS, restaurants=RESTAURANTS, terms=TERMS):
    """A Grubhub instance: by default the three-order town."""
    folder.mkdir(exist_ok=True)
    for (name, header), rows in zip(_HEADERS.items(), ([terms], restaurants, couriers, orders), strict=True):
        lines = ["\t".join(map(str, row)) + "\n" for row in [header.split(","), *rows]]
        (folder / f"{name}.txt").write_text("".join(lines))
    return folder


def awkward_town(seed, streets=False):
    """Two hours with too few couriers or too many, trips of no length, odd services, and some at midnight.

    With `streets`, two vehicles have tables of their own, in which a trip and its return differ, and
    some doors lie beyond the reach of any place.
    """
    rng = np.random.default_rng(seed)
    start, count, fleet = rng.choice([0, 600, 1320]), rng.integers(20, 70), rng.integers(2, 20)
    points = rng.integers(-4, 5, (5, 2)) * 400.0
    points[4] = points[3]
    city_map = CityMap(points, np.array([0, 1, 2, 2, 2]), np.arange(3), rng.uniform(0.8, 1.4, HOURS))

    orders = np.zeros(count, ORDER)
    orders["placed"] = start + np.sort(rng.integers(120, size=count))
    orders["ready"] = orders["placed"] + rng.choice(
        [0, 1, 5, 12, 25, 130], count, p=[0.1, 0.1, 0.3, 0.3, 0.17, 0.03]
    )
    orders["restaurant"], orders["segment"] = rng.integers(5, size=count), rng.integers(2, size=count)
    reach = rng.choice([0, 1, 1, 1], (count, 1)) * rng.integers(-2000, 2000, (count, 2))
    orders["x"], orders["y"] = (points[orders["restaurant"]] + reach).T
    orders["promise"] = rng.uniform(15, 50, count)

    shifts = np.zeros(fleet, SHIFT)
    shifts["on"] = np.maximum(start + rng.integers(-20, 110, fleet), 0)
    shifts["off"] = shifts["on"] + rng.choice([0, 30, 90, 150, 300], fleet)
    shifts["x"], shifts["y"] = rng.integers(-4, 5, (2, fleet)) * 400
    shifts["speed"], shifts["capacity"] = rng.choice([200, 320], fleet), rng.choice([1, 2, 3, 99], fleet)

    if streets:
        places = np.unique(np.vstack([points, rng.integers(-7, 8, (60, 2)) * 400.0]), axis=0)
        table = np.linalg.norm(places[:, None] - places, axis=2) * rng.uniform(
            0.9, 1.8, (2, len(places), len(places))
        )
        travel = Travel(places, table.astype(np.float32), ("bicycle", "car"), reach=450.0, detour=1.3)
        city_map, shifts["vehicle"] = (
            dataclasses.replace(city_map, travel=travel),
            rng.integers(2, size=fleet),
        )

    day = Day(orders, shifts, rng.uniform(0, 3, (QUARTERS, 3)), rng.choice([0, 0.7], HOURS))
    segments = Segments(("homes", "offices"), np.array([1.0, 1.5]), np.array([0, 1, 0]), np.array([1.0, 0.7]))
    city = City(f"town {seed}", city_map, DemandModel.without_history(3), days=(day,), segments=segments)
    return {
        "scenario": city,
        "pickup_minutes": rng.choice([0, 3, 4]),
        "dropoff_minutes": rng.choice([0, 3, 4]),
    }
