"""An order log from a simulated city, for trying `fit` and `check` where the truth is known."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.draws import first_key
from courier_gym.parameters import check_number
from courier_gym.scenarios.city import City, changed_city
from courier_gym.scenarios.day import Day
from courier_gym.scenarios.loading import load_city
from courier_gym.scenarios.sampling import DaySampler
from courier_gym.sim.records import order_table
from courier_gym.sim.simulation import play_day

_ORIGIN = (45.0, 10.0)  # latitude and longitude, for a city that has none
_METRES_A_DEGREE = 111_195
_FIRST_MONDAY = datetime.date(2024, 1, 1)


def simulate_log(
    scenario: Any = "dinner-rush", days: int = 14, *, seed: int = 0, **settings: Any
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The orders and the shifts of `days` days under the earliest-pickup rule, as a platform exports them.

    Args:
        scenario: A city: a preset's name, a folder or a `City`.
        days: How many days to play.
        seed: Picks the days.
        **settings: The scenario's parameters, as for `gym.make`.
    """
    city = changed_city(load_city(scenario), settings)
    sampler, key = DaySampler(city, "train"), first_key(seed, "train")
    orders, shifts = [], []
    date = _FIRST_MONDAY - datetime.timedelta(1)
    for number in range(check_number("days", days, 1, 3650, whole=True)):
        day = sampler.sample(key + number, number)
        date += datetime.timedelta(1)
        if len(city.demand_model.profile) > 1:
            date += datetime.timedelta((day.weekday - date.weekday()) % 7)
        orders.append(_orders(city, day, key + number, date))
        times = {
            "courier": _names(date, np.arange(len(day.shifts))),
            "start": _times(date, day.shifts["on"]),
            "end": _times(date, day.shifts["off"]),
        }
        shifts.append(pd.DataFrame(times | _degrees(city, "", day.shifts["x"], day.shifts["y"])))
    return pd.concat(orders, ignore_index=True), pd.concat(shifts, ignore_index=True)


def _orders(city: City, day: Day, key: int, date: datetime.date) -> pd.DataFrame:
    played = order_table(play_day(city, day, key))
    fields = {"placed": "placed", "ready": "ready", "picked_up": "pickup", "delivered": "dropoff"}
    return pd.DataFrame(
        {
            **{name: _times(date, played[field]) for name, field in fields.items()},
            **_degrees(city, "restaurant_", *city.map.restaurants[played["restaurant"]].T),
            **_degrees(city, "dropoff_", played["x"], played["y"]),
            "rain": day.rain[played["placed"] // 60],
            "quoted_prep": played["quoted_ready"] - played["placed"],
            "estimate": played["promise"],
            "courier": np.where(played["courier"] >= 0, _names(date, played["courier"]), ""),
            "cancelled": played["outcome"] != "delivered",
        }
    )


def _names(date: datetime.date, couriers: Array) -> Array:
    """Each shift is a courier of its own."""
    return np.char.add(f"c{date:%m%d}-", couriers.astype(str))


def _times(date: datetime.date, minutes: Array) -> Array:
    return np.asarray(np.datetime64(date, "s") + (60.0 * minutes).astype("timedelta64[s]"))


def _degrees(city: City, prefix: str, x: Array, y: Array) -> dict[str, Array]:
    latitude, longitude = city.map.origin or _ORIGIN
    return {
        f"{prefix}lat": latitude + y / _METRES_A_DEGREE,
        f"{prefix}lon": longitude + x / _METRES_A_DEGREE / np.cos(np.radians(latitude)),
    }
