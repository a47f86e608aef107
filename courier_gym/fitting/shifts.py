"""Each day's shifts: logged, traced from couriers' orders, or planned around demand."""

import numpy as np
import pandas as pd

from courier_gym.fitting.history import History
from courier_gym.fitting.travel import Travel
from courier_gym.scenarios.city import CityMap
from courier_gym.scenarios.day import CLOSING, DAY_MINUTES, QUARTERS, SHIFT
from courier_gym.storage import Array

CAPACITY = 3  # orders in one bundle
PLANNED_MINUTES = 240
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
    shifts = np.zeros(len(table), SHIFT)
    shifts["on"], shifts["off"] = table["on"].round(), table["off"].round().clip(upper=CLOSING)
    hubs = _starting_points(len(table), history, city_map)
    for axis, hub in zip("xy", hubs.T, strict=True):
        shifts[axis] = np.where(table[axis].isna(), hub, table[axis])
    shifts["speed"] = travel.speeds(table["vehicle"]) if "vehicle" in table else travel.speed
    shifts["capacity"] = CAPACITY
    names = table["courier"].to_numpy(str) if "courier" in table else np.zeros(0, str)
    ends = np.searchsorted(table["day"], np.arange(1, history.day_count))
    return list(zip(np.split(shifts, ends), np.split(names, ends), strict=True))


def planned_shifts(
    rates: Array, job_minutes: float, count: int, history: History, city_map: CityMap, travel: Travel
) -> Array:
    """Shifts for (QUARTERS,) order rates. Each helps most given those before it, so any head is a plan."""
    length = PLANNED_MINUTES // 15
    rates = np.convolve(rates, [0.3, 0.4, 0.3])  # an order needs its courier over the next quarter-hours
    pressure = rates * (rates * job_minutes / 15 + 1) ** 2
    on_duty, window = np.full(len(rates), 0.15), np.ones(length)
    shifts = np.zeros(count, SHIFT)
    for shift in shifts:
        relief = np.convolve(pressure * (on_duty**-2 - (on_duty + 1) ** -2), window)[length - 1 :]
        start = int(relief[:QUARTERS].argmax())
        on_duty[start : start + length] += 1
        shift["on"] = 15 * start
    shifts["off"] = np.minimum(shifts["on"] + PLANNED_MINUTES, CLOSING)
    shifts["x"], shifts["y"] = _starting_points(count, history, city_map).T
    shifts["speed"], shifts["capacity"] = travel.speed, CAPACITY
    return shifts


def _starting_points(count: int, history: History, city_map: CityMap) -> Array:
    """Hubs, in proportion to their zones' orders."""
    orders = history.counts[: history.fitted_days].sum(axis=(0, 1))
    zones = np.random.default_rng(0).choice(len(orders), count, p=orders / orders.sum())
    return np.asarray(city_map.restaurants[city_map.hubs[zones]])
