"""An instance of the Grubhub meal-delivery problem: four tables, in metres and whole minutes."""

import math
import re
from pathlib import Path

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.models import DemandModel, find_zones
from courier_gym.scenarios.city import City, CityMap
from courier_gym.scenarios.day import ANY_NUMBER, DAY_MINUTES, ORDER, SHIFT, Day, check_rows
from courier_gym.scenarios.rules import Rules
from courier_gym.tables import as_text, find_column, matching, number_column, read_table, text_column

_PARAMETERS = {
    "pickup_minutes": "pickup service minutes",
    "dropoff_minutes": "dropoff service minutes",
    "target_minutes": "target click-to-door",
    "pay_per_order": "pay per order",
    "pay_per_hour": "guaranteed pay per hour",
}
_INSTANCE_NAME = re.compile(r"(\d)[or]\d+t\d+s\dp\d+")  # the first digit is the real day
_TOTALS = ("total", "totals", "grand total", "sum")
_LATEST_MINUTE = 2 * DAY_MINUTES
_FARTHEST_METRES = 10_000_000


def read_instance(folder: Path) -> City:
    parameters, restaurants, orders, couriers = (
        read_table(folder / f"{name}.txt", may_be_empty=name in ("orders", "couriers"))
        for name in ("instance_parameters", "restaurants", "orders", "couriers")
    )
    if len(parameters) != 1:
        raise CourierGymError(f"{parameters.attrs['source']} must have one row, not {len(parameters)}.")
    check_rows("orders", len(orders))
    check_rows("shifts", len(couriers))
    rules = Rules(**{name: number_column(parameters, header).item() for name, header in _PARAMETERS.items()})
    city_map = _map(restaurants)
    shifts = _shifts(couriers, _within(parameters, "meters_per_minute", 1, 10_000).item())
    listed = _orders(orders, city_map, rules)
    by_placement = np.argsort(listed["placed"], kind="stable")

    # An instance has no other days, so its forecast comes from the part of today that has passed.
    model = DemandModel.without_history(city_map.zone_count)
    name = folder.resolve().name
    day = Day(
        listed[by_placement],
        shifts,
        model.through_day(city_map.count_orders(listed)),
        name=name,
        order_names=_ids(orders, "order")[by_placement],
        courier_names=_ids(couriers, "courier"),
    )
    group = f"Grubhub day {found[1]}" if (found := _INSTANCE_NAME.fullmatch(name)) else ""
    return City(name, city_map, model, days=(day,), rules=rules, group=group)


def _map(table: pd.DataFrame) -> CityMap:
    names = _ids(table, "restaurant")
    _refuse(table, np.isin(np.char.lower(names), _TOTALS), "a row of totals is no restaurant")
    points = np.column_stack(_position(table))
    zones = find_zones(points, round(2 * math.sqrt(len(points))))
    return CityMap(points, zones.of_points, zones.hubs, restaurant_names=names)


def _orders(table: pd.DataFrame, city_map: CityMap, rules: Rules) -> Array:
    orders = np.zeros(len(table), ORDER)
    orders["x"], orders["y"] = _position(table)
    orders["placed"] = _minutes(table, "placement_time", DAY_MINUTES - 1)
    orders["ready"] = _minutes(table, "ready_time", _LATEST_MINUTE)
    _refuse(table, orders["ready"] < orders["placed"], "ready_time is before placement_time")
    named = pd.Index(text_column(table, "restaurant"))
    orders["restaurant"] = pd.Index(city_map.restaurant_names).get_indexer(named)
    _refuse(table, orders["restaurant"] < 0, "its restaurant is not in restaurants.txt")
    orders["promise"] = rules.target_minutes
    return orders


def _shifts(table: pd.DataFrame, speed: float) -> Array:
    shifts = np.zeros(len(table), SHIFT)
    shifts["x"], shifts["y"] = _position(table)
    shifts["on"] = _minutes(table, "on_time", _LATEST_MINUTE)
    shifts["off"] = _minutes(table, "off_time", _LATEST_MINUTE)
    _refuse(table, shifts["off"] < shifts["on"], "off_time is before on_time")
    shifts["speed"], shifts["capacity"] = speed, ANY_NUMBER
    return shifts


def _ids(table: pd.DataFrame, column: str) -> Array:
    ids = text_column(table, column)
    _refuse(table, pd.Index(ids).duplicated(), f"this {column} was listed before")
    return ids


def _position(table: pd.DataFrame) -> list[Array]:
    position = [_within(table, axis, -_FARTHEST_METRES, _FARTHEST_METRES) for axis in "xy"]
    for axis, metres in zip("xy", position, strict=True):
        if (is_fraction := metres % 1 != 0).any():
            cells = as_text(table[find_column(table, axis)])[is_fraction]
            if matching(cells, r"-?[1-9]\d{0,2}\.\d{3}").all():
                _refuse(table, is_fraction, f"{axis} may be thousands or a fraction. Write whole metres")
    return position


def _minutes(table: pd.DataFrame, column: str, latest: int) -> Array:
    minutes = _within(table, column, 0, latest)
    _refuse(table, minutes % 1 != 0, f"{column} must be a whole minute")
    return minutes


def _within(table: pd.DataFrame, column: str, low: int, high: int) -> Array:
    values = number_column(table, column)
    _refuse(table, (values < low) | (values > high), f"{column} must be from {low:,} to {high:,}")
    return values


def _refuse(table: pd.DataFrame, wrong: Array, problem: str) -> None:
    if wrong.any():
        raise CourierGymError(f"{table.attrs['source']}, line {table.index[wrong][0]}: {problem}.")
