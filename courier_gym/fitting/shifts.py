"""Each day's shifts: as logged, or as traced from couriers' orders."""

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.fitting.history import History
from courier_gym.fitting.travel import Travel
from courier_gym.scenarios.city import CityMap
from courier_gym.scenarios.day import CLOSING, DAY_MINUTES, SHIFT

CAPACITY = 3  # orders in one bundle
_BREAK_MINUTES = 90  # a courier without an order for so long had gone off duty
_APPROACH_MINUTES = 10
_LEAST_TRACED = 0.8  # share of orders that must name their courier


def traced_shifts(history: History) -> pd.DataFrame | None:
    """A shift for each unbroken run of one courier's orders, where the log says who delivered and when."""
    least = int(np.ceil(_LEAST_TRACED * len(history.fitted)))
    if not (history.has("courier", least) and history.has("delivered", least)):
        return None
    orders = history.orders[(history.orders["courier"] != "") & history.orders["delivered"].notna()]
    set_off = (
        (orders["picked_up"] - _APPROACH_MINUTES).clip(lower=0).fillna(0) if "picked_up" in orders else 0
    )
    jobs = orders.filter(["day", "courier", "vehicle"]).assign(
        on=(orders["placed"] + set_off).clip(upper=DAY_MINUTES - 1),
        off=orders["placed"] + orders["delivered"],
    )
    jobs = jobs.sort_values(["day", "courier", "on"], kind="stable")
    rest = jobs["on"] - jobs.groupby(["day", "courier"])["off"].shift()
    runs = jobs.groupby((~(rest < _BREAK_MINUTES)).cumsum())
    return runs.first().assign(off=runs["off"].max(), x=np.nan, y=np.nan)


def shifts_by_day(
    table: pd.DataFrame, history: History, city_map: CityMap, travel: Travel
) -> list[tuple[Array, Array]]:
    """Each day's SHIFT array and courier names."""
    table = table.sort_values(["day", "on"], kind="stable")
    on, off = (table[end].round().to_numpy() for end in ("on", "off"))
    shifts = new_shifts(on, off, history, city_map, travel)
    for axis in "xy":
        shifts[axis] = np.where(table[axis].isna(), shifts[axis], table[axis])
    if "vehicle" in table:
        shifts["speed"] = travel.speeds(table["vehicle"])
    names = table["courier"].to_numpy(str) if "courier" in table else np.zeros(0, str)
    ends = np.searchsorted(table["day"], np.arange(1, history.day_count))
    return list(zip(np.split(shifts, ends), np.split(names, ends), strict=True))


def new_shifts(on: Array, off: Array, history: History, city_map: CityMap, travel: Travel) -> Array:
    """Shifts at the city's speed, which start at hubs in proportion to their zones' orders."""
    orders = history.counts[: history.fitted_days].sum(axis=(0, 1))
    zones = np.random.default_rng(0).choice(len(orders), len(on), p=orders / orders.sum())
    shifts = np.zeros(len(on), SHIFT)
    shifts["on"], shifts["off"] = on, np.minimum(off, CLOSING)
    shifts["x"], shifts["y"] = city_map.restaurants[city_map.hubs[zones]].T
    shifts["speed"], shifts["capacity"] = travel.speed, CAPACITY
    return shifts
