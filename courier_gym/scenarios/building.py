"""A city from a user's own tables. Nothing is estimated here, as it is by `fit`: the tables are the city."""

import dataclasses
import math
import os
import re
import unicodedata
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError, unknown
from courier_gym.models import DemandModel, demand_profile, find_zones, forecast_days, nearest
from courier_gym.parameters import check_number
from courier_gym.scenarios.city import TYPICAL_ORDER, City, CityMap, Demand, changed_city
from courier_gym.scenarios.day import (
    ANY_NUMBER,
    DAY_MINUTES,
    HOURS,
    MOST_DAYS,
    ORDER,
    QUARTERS,
    SHIFT,
    Day,
    check_rows,
    no_names,
    positions_of,
)
from courier_gym.scenarios.osm import read_streets
from courier_gym.scenarios.streets import VEHICLES
from courier_gym.scenarios.synthetic import fit_on_sampled_days, invent_orders, one_courier_for
from courier_gym.scenarios.travel import (
    MOST_PLACES,
    MOST_VEHICLES,
    Travel,
    measured_detour,
    street_travel,
    to_metres,
)
from courier_gym.scenarios.validation import check_city
from courier_gym.tables import (
    as_names,
    as_text,
    find_column,
    match_column,
    numbers,
    read_table,
    text_column,
    words_of,
)

_ARRAY_COLUMNS = {  # of a table that is given as rows of numbers
    "restaurants": ("x", "y"),
    "places": ("x", "y"),
    "orders": ("restaurant", "x", "y", "placed", "ready"),
    "couriers": ("x", "y", "start", "end", "speed"),
    "demand": ("start", "end", "orders"),
}
_OTHER_NAMES = {
    "lat": ("latitude",),
    "lon": ("longitude", "lng"),
    "start": ("on", "on_time"),
    "end": ("off", "off_time"),
    "placed": ("placement_time",),
    "ready": ("ready_time",),
    "day": ("date",),
    "metres": ("meters",),
    **{name: (f"{name}_id",) for name in ("restaurant", "order", "courier", "place")},
}
_OTHER_UNITS = re.compile(
    r"[(\[]\s*(km|mi|miles|ft|s|secs?|seconds|h|hrs?|hours|km/h|kmh|kph|mph|m/s)\s*[)\]]$"
)
_IDLE_HEADER = re.compile(r"(?i)unnamed.*|(order|courier)(.?id)?")  # these may go unused without a word
_CLOCK = r"^(?:(\d) days?,? )?(\d{1,2}):([0-5]\d)(?::([0-5]\d))?$"  # a spreadsheet's 25:30 has a day
_LATEST_MINUTE = 2 * DAY_MINUTES
_LATEST_HOUR = 30  # if all shifts end by this minute, their times are hours
_FARTHEST_METRES = 200_000  # from the middle of the city
_LEAST_METRES = 50  # across a city; a smaller one was given in degrees or kilometres
_SPEEDS = (60, 3000)  # metres a minute; a lower one was given in km/h or metres a second
_SPEED_FOR_MINUTES = 250.0  # turns a matrix of minutes into metres where couriers have no speed
_TYPICAL_ORDERS = 20_000


def make_city(
    restaurants: Any,
    orders: Any = None,
    couriers: Any = None,
    *,
    demand: Any = None,
    trip_metres: tuple[float, float] = (2000, 1000),
    prep_minutes: tuple[float, float] = (15, 5),
    places: Any = None,
    metres: Any = None,
    minutes: Any = None,
    roads: str | os.PathLike[str] | None = None,
    name: str = "city",
    zones: int | None = None,
    test_days: int | None = None,
    **settings: Any,
) -> City:
    """Build a city from tables of your own, for `scenario=`.

    A table is a file, a DataFrame, a dict of columns, a list of dicts, or an array. A position is the columns
    `x` and `y` in metres, or `lat` and `lon`, or `place`. A time is minutes after midnight, or such as 18:30.

    Args:
        restaurants: A position, and perhaps the id `restaurant`. Without one, they count from 0.
        orders: `restaurant`, the door's position, `placed`, and `ready` or `prep` minutes. Perhaps `day`, the
            id `order`, the `promise` in minutes, and `lateness`: minutes from `ready` until it really is.
        couriers: A row for each shift: `start`, `end`, and `speed` in metres a minute or `speed_kmh`. Perhaps
            a starting position, `capacity`, `vehicle`, `day` and the id `courier`.
        demand: Makes a new day for each episode. It is the mean orders in each of the 24 hours, or a table of
            `start`, `end`, `orders` and perhaps `restaurant`. `orders` then holds examples to copy.
        trip_metres: For `demand` without examples: the mean and standard deviation of the straight line.
        prep_minutes: The same for preparation times.
        places: The rows and columns of a matrix: a position, and perhaps the id `place`.
        metres: A matrix from each place to each place, as an array, a square table, or a table of `from`,
            `to`, `metres` and perhaps `vehicle`. Or a dict with a matrix for each vehicle.
        minutes: The same in minutes, instead.
        roads: An OpenStreetMap file, instead. It needs `lat` and `lon`, and each courier's `vehicle`:
            walking, bicycle, motorbike or car.
        name: For tables and pictures.
        zones: How many. By default, twice the square root of the number of restaurants.
        test_days: How many of the last days only `split="test"` plays. By default a fifth, rounded up.
        **settings: Any parameter of a city, such as `stacking=True`. Every switch is off unless it is set.
    """
    if couriers is None or (orders is None and demand is None):
        raise CourierGymError("a city needs restaurants, couriers, and either orders or demand.")
    if sum(source is not None for source in (metres, minutes, roads)) > 1:
        raise CourierGymError("give only one of metres, minutes and roads.")
    matrix, unit = (metres, "metres") if minutes is None else (minutes, "minutes")
    if (matrix is None) != (places is None):
        raise CourierGymError("a matrix of metres or minutes and its places go together: give both.")

    tables = _CityTables(restaurants, orders, couriers, places)
    points, restaurant_ids = tables.positions(tables.restaurants), tables.restaurants.ids("restaurant")
    shifts, vehicles = _shifts(tables, points, needs_speed=minutes is None)
    if demand is None:
        listed = _orders(tables, restaurant_ids)
        if (last := listed["placed"].max()) <= _LATEST_HOUR < shifts["on"].min() - 60:
            raise CourierGymError(
                f"every order is placed by minute {last}, long before any shift. "
                "`placed` must be minutes after midnight or a time such as 18:30, and no number of hours."
            )
    else:
        rates = _rates(demand, restaurant_ids, tables)
        listed, rates = _typical_orders(tables, points, restaurant_ids, rates, trip_metres, prep_minutes)

    ends = [points, points[listed["restaurant"]], positions_of(listed), positions_of(shifts)]
    travel = Travel(table=np.zeros((len(vehicles), 0, 0), np.float32), vehicles=vehicles)
    if matrix is not None:
        travel = _matrix_travel(matrix, unit, tables, shifts, vehicles)
    elif roads is not None:
        travel = _road_travel(roads, tables, np.concatenate(ends), vehicles)
    elif 0 < (span := np.ptp(np.concatenate(ends), axis=0).max()) < _LEAST_METRES:
        raise CourierGymError(f"the city is {span:.3g} metres wide. Give x and y in metres, or lat and lon.")

    found = find_zones(points, round(2 * math.sqrt(len(points))) if zones is None else zones)
    city_map = CityMap(
        points,
        found.of_points,
        found.hubs,
        restaurant_names=restaurant_ids,
        origin=tables.origin,
        travel=travel,
    )
    city = City(str(name), city_map, DemandModel.without_history(city_map.zone_count))
    if demand is None:
        city = _with_days(city, tables, listed, shifts, test_days, settings)
    else:
        city = _with_demand(city, listed, rates, shifts, test_days, settings)
    check_city(city)
    for message in (*tables.unread(), *_off_table(travel, points, positions_of(listed))):
        warnings.warn(message, stacklevel=2)
    return city


class _UserTable:
    """One of the user's tables. Each error names the table, the line and the cause."""

    def __init__(self, source: Any, kind: str) -> None:
        self.frame = read_table(_as_source(source, kind), f"{kind} table")
        self.source: str = self.frame.attrs["source"]
        self.unread = [header for header in map(str, self.frame) if not _IDLE_HEADER.fullmatch(header)]
        first = as_text(self.frame.iloc[:, 0]).str.fullmatch("(?i)(grand )?totals?:?|sum")
        self.refuse(first.to_numpy(bool, na_value=False), "a row of totals is no data")

    def __len__(self) -> int:
        return len(self.frame)

    def find(self, name: str) -> str | None:
        return match_column(self.frame, [name, *_OTHER_NAMES.get(name, ())])

    def column(self, name: str) -> pd.Series:
        header = self.find(name)
        if header is None:
            raise CourierGymError(
                f"{self.source} has no column {name!r}, only {', '.join(self.frame.columns):.300}."
            )
        if other := _OTHER_UNITS.search(header.casefold()):
            raise CourierGymError(
                f"{self.source}: {header!r} is in {other[1]}. Convert it to metres and minutes."
            )
        self.unread = [unread for unread in self.unread if unread != header]
        column = self.frame[header]
        self.refuse(column.isna().to_numpy(), f"{header!r} is empty")
        return column

    def numbers(self, name: str, low: float, high: float, hint: str = "") -> Array:
        column = self.column(name)
        values = numbers(column, small=name in ("lat", "lon"))
        problem = f"{column.name!r} must be a number from {low:,} to {high:,}{hint}"
        self.refuse(~((values >= low) & (values <= high)), problem, column)
        return values

    def times(self, name: str, latest: int) -> Array:
        """Minutes after midnight."""
        column = self.column(name)
        clock = as_text(column).str.extract(_CLOCK).astype(float).to_numpy()
        is_number = np.isnan(clock[:, 1])
        values = np.where(is_number, numbers(column), np.nan_to_num(clock) @ (DAY_MINUTES, 60, 1, 1 / 60))
        problem = f"{column.name!r} must be minutes after midnight or a time such as 18:30"
        self.refuse(~((values >= 0) & (values < latest)), f"{problem}, before {latest // 60}:00", column)
        self.refuse((values % 1 > 0) & (values.max() < 2), f"{problem}, and no fraction of a day", column)
        in_hours = is_number & (name == "end") & (values.max() <= _LATEST_HOUR)
        self.refuse(in_hours, f"{problem}, and no number of hours", column)
        return values

    def text(self, name: str) -> Array:
        return text_column(self.frame, str(self.column(name).name))

    def vehicles(self) -> Array:
        rows, names = pd.factorize(self.text("vehicle"))
        return np.array([_vehicle_name(name) for name in names])[rows]

    def ids(self, name: str) -> Array:
        """The column `name` or `id`, or else the row numbers."""
        header = next((header for header in (name, "id", "name") if self.find(header)), None)
        ids = np.arange(len(self)).astype(str) if header is None else self.text(header)
        self.refuse(pd.Index(ids).duplicated(), f"this {name} was listed before")
        return ids

    def rows_in(self, name: str, ids: Array, where: str) -> Array:
        rows = pd.Index(ids).get_indexer(pd.Index(self.text(name)))
        self.refuse(rows < 0, f"{name!r} must be one of {where}", self.column(name))
        return rows

    def refuse(self, wrong: Array, problem: str, cells: pd.Series | None = None) -> None:
        if wrong.any():
            row = int(wrong.argmax())
            held = "" if cells is None else f", not {str(cells.iloc[row])[:40]!r}"
            raise CourierGymError(f"{self.source}, line {self.frame.index[row]}: {problem}{held}.")


def _vehicle_name(name: object) -> str:
    return " ".join(words_of(unicodedata.normalize("NFKC", str(name)).lower()))


def _as_source(source: Any, kind: str) -> Any:
    if isinstance(source, str | os.PathLike | pd.DataFrame):
        return source
    try:
        is_row = isinstance(source, Mapping) and all(map(np.isscalar, source.values()))
        frame = pd.DataFrame([source] if is_row else source)
    except (TypeError, ValueError) as error:
        raise CourierGymError(f"cannot read the {kind} as a table: {error}.") from error
    if isinstance(frame.columns, pd.RangeIndex) and len(frame):
        names = _ARRAY_COLUMNS[kind]
        if frame.shape[1] != len(names):
            raise CourierGymError(f"as an array, the {kind} must have the columns {', '.join(names)}.")
        frame.columns = pd.Index(names)
    return frame


class _CityTables:
    """The tables of one city, which share their places and their way to give a position."""

    def __init__(self, restaurants: Any, orders: Any, couriers: Any, places: Any) -> None:
        self.all: list[_UserTable] = []
        self.restaurants, self.couriers = (
            self.read(restaurants, "restaurants"),
            self.read(couriers, "couriers"),
        )
        self.orders = None if orders is None else self.read(orders, "orders")
        self.origin: tuple[float, ...] | None = None
        self.places, self.place_ids = np.zeros((0, 2)), no_names()
        first = self.restaurants if places is None else self.read(places, "places")
        if first.find("lat") and not first.find("x"):
            self.origin = tuple(np.quantile(self._degrees(first), 0.5, axis=0, method="lower").tolist())
        if places is not None:
            check_number("the number of places", len(first), 1, MOST_PLACES, whole=True)
            self.places, self.place_ids = self.positions(first), first.ids("place")
            first.refuse(pd.DataFrame(self.places).duplicated().to_numpy(), "another place has this position")

    def read(self, source: Any, kind: str) -> _UserTable:
        self.all.append(_UserTable(source, kind))
        return self.all[-1]

    def positions(self, table: _UserTable) -> Array:
        if len(self.places) and table.find("place"):
            return np.asarray(self.places[table.rows_in("place", self.place_ids, "the places")])
        if self.origin is None:
            return np.column_stack([table.numbers(axis, -(10**7), 10**7) for axis in "xy"])
        points = to_metres(self._degrees(table), self.origin)
        far = f"this is over {_FARTHEST_METRES // 1000} km from the city. Are lat and lon the right way round"
        table.refuse(np.hypot(*points.T) > _FARTHEST_METRES, f"{far}? Mend or drop the row")
        return points

    def unread(self) -> list[str]:
        """A misspelt column would otherwise go unnoticed."""
        return [
            f"{table.source}: these columns were not used: {', '.join(table.unread):.300}."
            for table in self.all
            if table.unread
        ]

    @staticmethod
    def _degrees(table: _UserTable) -> Array:
        return np.column_stack([table.numbers("lat", -90, 90), table.numbers("lon", -180, 180)])


def _shifts(tables: _CityTables, restaurants: Array, needs_speed: bool) -> tuple[Array, tuple[str, ...]]:
    """Couriers without a position start at the restaurants, in turn."""
    table = tables.couriers
    shifts = np.zeros(len(table), SHIFT)
    has_position = any(map(table.find, ("x", "y", "lat", "lon", "place")))
    starts = tables.positions(table) if has_position else np.resize(restaurants, (len(table), 2))
    shifts["x"], shifts["y"] = starts.T
    on, off = (table.times(name, _LATEST_MINUTE) for name in ("start", "end"))
    table.refuse(off < on, "the shift ends before it starts. After midnight, write such as 25:30")
    shifts["on"], shifts["off"] = _whole(on), _whole(off)
    shifts["speed"], shifts["capacity"] = _SPEED_FOR_MINUTES, ANY_NUMBER
    if table.find("speed_kmh"):
        shifts["speed"] = table.numbers("speed_kmh", 1, 180) * 1000 / 60
    elif needs_speed or table.find("speed"):
        shifts["speed"] = table.numbers("speed", *_SPEEDS, " metres a minute (for km/h, name it speed_kmh)")
    if table.find("capacity"):
        capacities = table.numbers("capacity", 1, 1_000_000)
        table.refuse(capacities % 1 > 0, "a capacity must be a whole number of orders")
        shifts["capacity"] = np.minimum(capacities, ANY_NUMBER)
    if not table.find("vehicle"):
        return shifts, ("any",)
    shifts["vehicle"], names = pd.factorize(table.vehicles())
    table.refuse(shifts["vehicle"] >= MOST_VEHICLES, f"a city has at most {MOST_VEHICLES} kinds of vehicle")
    return shifts, tuple(map(str, names))


def _orders(tables: _CityTables, restaurant_ids: Array, examples: bool = False) -> Array:
    """In the table's order. Examples that have `prep` need no `placed`."""
    table = tables.orders
    assert table is not None
    orders = np.zeros(len(table), ORDER)
    orders["restaurant"] = table.rows_in(
        "restaurant", restaurant_ids, f"those in {tables.restaurants.source}"
    )
    orders["x"], orders["y"] = tables.positions(table).T
    has_prep = table.find("prep") and not table.find("ready")
    placed = np.zeros(len(table)) if examples and has_prep else table.times("placed", DAY_MINUTES)
    ready = (
        placed + table.numbers("prep", 0, DAY_MINUTES) if has_prep else table.times("ready", _LATEST_MINUTE)
    )
    prep = ready - placed
    table.refuse((prep > 0) & (prep.max() < 0.1), "preparation must be in minutes, and no fraction of a day")
    table.refuse(
        ready < placed, "the order is ready before it is placed. After midnight, write such as 24:10"
    )
    orders["placed"], orders["ready"] = np.minimum(_whole(placed), DAY_MINUTES - 1), _whole(ready)
    if table.find("lateness"):
        orders["lateness"] = table.numbers("lateness", -DAY_MINUTES, DAY_MINUTES).round()
        table.refuse(orders["ready"] + orders["lateness"] < orders["placed"], "`lateness` is before `placed`")
    return orders


def _with_days(
    city: City,
    tables: _CityTables,
    orders: Array,
    shifts: Array,
    test_days: int | None,
    settings: dict[str, Any],
) -> City:
    """Each day's forecast comes from the days before it, and the city's from the training days."""
    table, couriers = tables.orders, tables.couriers
    assert table is not None
    promises = table.numbers("promise", 1, 600, " minutes") if table.find("promise") else np.zeros(0)
    if len(promises) and not np.ptp(promises):  # one promise for all is the target
        settings = {"target_minutes": promises[0], **settings}
        table.refuse(promises != settings["target_minutes"], "`promise` and target_minutes differ: give one")
    city = changed_city(city, settings)
    orders["promise"] = promises if len(promises) else city.rules.target_minutes

    labels, weekdays = _day_labels(table)
    order_days = table.rows_in("day", labels, "the days") if table.find("day") else np.zeros(len(table), int)
    shift_days = (
        couriers.rows_in("day", labels, f"the days in {table.source}") if couriers.find("day") else None
    )
    order_names, courier_names = (
        own.text(name) if own.find(name) else no_names()
        for own, name in ((table, "order"), (couriers, "courier"))
    )
    if len(order_names):
        repeated = pd.MultiIndex.from_arrays([order_days, order_names]).duplicated()
        table.refuse(repeated, "this order was listed before")
    check_rows("orders", np.bincount(order_days).max())
    by_day = np.split(np.lexsort((orders["placed"], order_days)), np.bincount(order_days).cumsum()[:-1])
    counts = np.array([city.map.count_orders(orders[rows]) for rows in by_day])
    days = []
    for number, (rows, forecast) in enumerate(zip(by_day, forecast_days(counts, weekdays), strict=True)):
        own = np.arange(len(shifts)) if shift_days is None else np.flatnonzero(shift_days == number)
        if not len(own):
            raise CourierGymError(f"{couriers.source} has no shift on the day {str(labels[number])!r}.")
        days.append(
            Day(
                orders[rows],
                shifts[own],
                forecast,
                weekday=0 if weekdays is None else int(weekdays[number]),
                name=str(labels[number]),
                order_names=order_names[rows] if len(order_names) else order_names,
                courier_names=courier_names[own] if len(courier_names) else courier_names,
            )
        )
    held_out = min(math.ceil(len(days) / 5), len(days) - 1) if test_days is None else test_days
    held_out = check_number("test_days", held_out, 0, len(days) - 1, whole=True)
    model = city.demand_model
    if held_out:
        model = DemandModel(
            demand_profile(counts[:-held_out], None if weekdays is None else weekdays[:-held_out])
        )
    scale = one_courier_for(len(orders) / len(days))
    return dataclasses.replace(
        city, demand_model=model, days=tuple(days), test_days=held_out, one_courier=scale
    )


def _day_labels(table: _UserTable) -> tuple[Array, Array | None]:
    """The days, oldest first, and their weekdays where they are dates."""
    if not table.find("day"):
        return np.array([""]), None
    rows, labels = pd.factorize(pd.Series(table.text("day")))
    check_number("the number of days", len(labels), 1, MOST_DAYS, whole=True)
    counted = numbers(pd.Series(labels))
    if (abs(counted) <= MOST_DAYS).all():  # a larger number is a spreadsheet's date
        return labels.to_numpy(str)[counted.argsort()], None
    dates = pd.to_datetime(labels.str.removesuffix(" 00:00:00"), format="%Y-%m-%d", errors="coerce")
    problem = f"days must all be numbers up to {MOST_DAYS:,}, or each a date such as 2024-03-31"
    table.refuse((dates.isna() | dates.duplicated())[rows], problem, table.column("day"))
    return labels.to_numpy(str)[dates.argsort()], dates.sort_values().day_of_week.to_numpy()


def _rates(demand: Any, restaurant_ids: Array, tables: _CityTables) -> Array:
    """(QUARTERS, restaurants) mean orders, or (QUARTERS, 1) for the whole city."""
    is_list = isinstance(demand, list | tuple | np.ndarray | pd.Series)
    if is_list and all(isinstance(cell, int | float | np.number) for cell in demand):
        if len(demand) != HOURS:
            raise CourierGymError(f"demand must give the orders of {HOURS} hours, not {len(demand)}.")
        starts = 60 * np.arange(HOURS)
        demand = {"start": starts, "end": starts + 60, "orders": np.asarray(demand)}
    table = tables.read(demand, "demand")
    start, end = table.times("start", DAY_MINUTES), table.times("end", _LATEST_MINUTE)
    table.refuse((end <= start) | (end > DAY_MINUTES), "`end` must be after `start`, and by 24:00")
    by_restaurant = bool(table.find("restaurant"))
    owners = np.zeros(len(table), int)
    if by_restaurant:
        owners = table.rows_in("restaurant", restaurant_ids, f"those in {tables.restaurants.source}")
    orders, count = table.numbers("orders", 0, 1_000_000), len(restaurant_ids) if by_restaurant else 1
    if not orders.any():
        raise CourierGymError(f"{table.source} has no orders.")
    so_far = [
        np.bincount(owners, orders * np.clip((15 * quarter - start) / (end - start), 0, 1), count)
        for quarter in range(QUARTERS + 1)
    ]
    return np.diff(so_far, axis=0)


def _typical_orders(
    tables: _CityTables, points: Array, ids: Array, rates: Array, trip_metres: Any, prep_minutes: Any
) -> tuple[Array, Array]:
    """The orders that generated days copy, and the rates of each restaurant."""
    rng, totals = np.random.default_rng(0), rates.sum(axis=0)
    if tables.couriers.find("day"):
        raise CourierGymError(
            f"with demand, every day has the same shifts: drop `day` from {tables.couriers.source}."
        )
    if tables.orders is None:
        if len(totals) < len(points):
            rates = rates.repeat(len(points), axis=1) / len(points)
        trip, prep = _spread("trip_metres", trip_metres, 100_000), _spread("prep_minutes", prep_minutes, 600)
        copies = np.ceil(_TYPICAL_ORDERS * rates.sum(axis=0) / rates.sum()).astype(np.int64)
        typical = invent_orders(points, np.arange(len(points)).repeat(copies), trip, prep, rng)
        if len(tables.places):
            typical["x"], typical["y"] = tables.places[nearest(positions_of(typical), tables.places)].T
        return typical, rates

    examples = _orders(tables, ids, examples=True)
    typical = np.zeros(len(examples), TYPICAL_ORDER)
    for name in ("restaurant", "x", "y", "lateness"):
        typical[name] = examples[name]
    typical["prep"] = examples["ready"] - examples["placed"]
    counts = np.bincount(typical["restaurant"], minlength=len(points))
    if len(totals) < len(points):
        return typical, rates * counts / counts.sum()
    tables.restaurants.refuse(
        (totals > 0) & (counts == 0), "this restaurant has demand, but no example order"
    )
    shares = (totals / totals.sum() / np.maximum(counts, 1))[typical["restaurant"]]
    return typical.repeat(np.ceil(shares * max(_TYPICAL_ORDERS, 5 * len(typical))).astype(np.int64)), rates


def _with_demand(
    city: City, typical: Array, rates: Array, shifts: Array, test_days: int | None, settings: dict[str, Any]
) -> City:
    """Orders come at exactly these rates, unless the settings add a spread or rain."""
    if test_days is not None:
        raise CourierGymError(
            "test_days divides listed days. With demand, the test days are always new ones."
        )
    check_rows("orders", rates.sum())
    by_zone = np.zeros((1, QUARTERS, city.map.zone_count))
    np.add.at(by_zone[0].T, city.map.restaurant_zones, rates.T)
    demand = Demand(by_zone, typical, day_spread=0, zone_spread=0, rain_chance=0)
    city = dataclasses.replace(
        city, demand=demand, rosters=(shifts,), one_courier=one_courier_for(rates.sum())
    )
    city = changed_city(city, settings)
    model = fit_on_sampled_days(city.demand or demand, np.random.default_rng(0))
    return dataclasses.replace(city, demand_model=model)


def _road_travel(roads: Any, tables: _CityTables, points: Array, vehicles: tuple[str, ...]) -> Travel:
    if tables.origin is None:
        raise CourierGymError("roads need positions as lat and lon, and these tables have x and y.")
    wrong = ~np.isin(tables.couriers.vehicles(), VEHICLES)
    tables.couriers.refuse(
        wrong, f"on roads, a vehicle is {' or '.join(VEHICLES)}", tables.couriers.column("vehicle")
    )
    return street_travel(read_streets(str(roads), tables.origin), points, vehicles)


def _matrix_travel(
    source: Any, unit: str, tables: _CityTables, shifts: Array, vehicles: tuple[str, ...]
) -> Travel:
    matrices = _matrices(source, unit, tables)
    table = np.empty((len(vehicles), len(tables.places), len(tables.places)), np.float32)
    for row, name in enumerate(vehicles):
        values = matrices.get(name, matrices.get(""))
        if values is None:
            raise CourierGymError(
                f"each courier's `vehicle` needs a matrix: {unknown('vehicle', name, matrices)}"
            )
        np.fill_diagonal(values, 0)
        if (wrong := ~((values >= 0) & (values <= 10**7))).any():
            start, end = np.argwhere(wrong)[0]
            held = "missing" if np.isnan(values[start, end]) else f"{values[start, end]:g}"
            raise CourierGymError(
                f"the {unit} from {str(tables.place_ids[start])!r} to {str(tables.place_ids[end])!r}"
                f"{f' by {name}' * (name in matrices)} are {held}. They must be from 0 to 10 million."
            )
        if unit == "minutes":
            own = shifts["vehicle"] == row
            speed = shifts["speed"][own][0]
            tables.couriers.refuse(own & (shifts["speed"] != speed), "with minutes, a vehicle has one speed")
            values = (
                values * speed * (1 - 1e-6)
            )  # so that no rounding turns 7 minutes into just over 7, and so 8
        table[row] = values
    return Travel(
        tables.places, table, vehicles, detour=min(max(measured_detour(tables.places, table), 0.01), 100)
    )


def _matrices(source: Any, unit: str, tables: _CityTables) -> dict[str, Array]:
    """Each vehicle's (from, to) values, NaN where there is none. One for all vehicles has the name ""."""
    ids = tables.place_ids
    if isinstance(source, Mapping) and "from" not in source:
        return {
            key or _vehicle_name(name): values
            for name, own in source.items()
            for key, values in _matrices(own, unit, tables).items()
        }
    if (
        isinstance(source, pd.DataFrame)
        and source.shape == (len(ids),) * 2
        and not match_column(source, ["to"])
    ):
        is_labelled = not all(isinstance(axis, pd.RangeIndex) for axis in source.axes)
        source = source.rename_axis("from") if is_labelled else source.to_numpy()
    if isinstance(source, np.ndarray | list | tuple):
        try:
            values = np.array(source, float)
        except (TypeError, ValueError) as error:
            raise CourierGymError(f"cannot read the matrix of {unit} as numbers: {error}.") from error
        if values.shape != (len(ids),) * 2:
            raise CourierGymError(
                f"{len(ids):,} places need a square matrix of as many rows, not {values.shape}."
            )
        return {"": values}

    table = tables.read(source, unit)
    if not table.find("to"):  # square: a row for each start, and a column for each end
        first = table.find("from") or table.frame.columns[0]
        starts = table.rows_in(first, ids, "the places")
        table.refuse(pd.Index(starts).duplicated(), "this place was listed before")
        headers = dict(zip(as_names(table.frame.columns.to_series()), table.frame.columns, strict=True))
        values = np.full((len(ids),) * 2, np.nan)
        for end, place in enumerate(ids.tolist()):
            header = headers.get(place) or find_column(table.frame, place)
            values[starts, end] = numbers(table.frame[header])
        table.unread.clear()
        return {"": values}
    kinds, names = pd.factorize(table.vehicles() if table.find("vehicle") else np.full(len(table), ""))
    table.refuse(kinds >= MOST_VEHICLES, f"a city has at most {MOST_VEHICLES} kinds of vehicle")
    trips = kinds, table.rows_in("from", ids, "the places"), table.rows_in("to", ids, "the places")
    table.refuse(pd.MultiIndex.from_arrays(trips).duplicated(), "this trip was listed before")
    values = np.full((len(names), len(ids), len(ids)), np.nan)
    values[trips] = table.numbers(unit, 0, 10**7)
    return dict(zip(map(str, names), values, strict=True))


def _off_table(travel: Travel, restaurants: Array, doors: Array) -> list[str]:
    counts = [np.count_nonzero(travel.locate(points) < 0) for points in (restaurants, doors)]
    if not len(travel.places) or not any(counts):
        return []
    return [
        f"{counts[0]:,} of {len(restaurants):,} restaurants and {counts[1]:,} of {len(doors):,} doors are "
        f"off the {'streets' if travel.streets else 'matrix'}. "
        f"Their trips take {travel.detour:.2f} times the straight line."
    ]


def _spread(name: str, given: Any, most: float) -> tuple[float, float]:
    if np.shape(given) != (2,):
        raise CourierGymError(f"{name} must be a mean and a standard deviation, not {given!r:.40}.")
    return check_number(f"the mean of {name}", given[0], 0, most), check_number(
        f"the deviation of {name}", given[1], 0, most
    )


def _whole(minutes: Array) -> Array:
    """Rounded up, so that nothing is known before it happens."""
    return np.asarray(np.ceil(minutes - 1e-6))
