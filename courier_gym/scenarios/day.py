"""One day's orders, shifts and weather, fixed before play. Minute 0 is local midnight."""

from dataclasses import dataclass, field, replace

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError

DAY_MINUTES = 1440  # orders are placed before this minute
CLOSING = DAY_MINUTES + 120  # an order not collected by now is lost; no day differs, so it tells nothing
QUARTERS = 96
HOURS = 24
MOST_DAYS = 3660  # of a log, or of a city's tables
MOST_ROWS = 1_000_000  # orders, or shifts, in one day
ANY_NUMBER = 99  # the capacity of a courier whose bundles have no limit

ORDER = np.dtype(
    [
        ("placed", np.int64),  # minute; a day's orders are sorted by it
        ("ready", np.int64),  # minute that the kitchen quotes, no earlier than `placed`
        ("restaurant", np.int64),  # row of the map's restaurants
        ("x", np.float64),  # drop-off, metres east
        ("y", np.float64),  # drop-off, metres north
        ("segment", np.int64),  # row of the city's segments
        ("promise", np.float64),  # minutes from placement
        ("lateness", np.int64),  # minutes after the quote at which it was really ready; negative if before
    ]
)
SHIFT = np.dtype(
    [
        ("on", np.int64),  # minute
        ("off", np.int64),  # last minute at which a pickup is allowed
        ("x", np.float64),  # starting point, metres
        ("y", np.float64),
        ("speed", np.float64),  # metres a minute on empty, dry roads
        ("capacity", np.int64),  # orders that the courier can carry at once
        ("vehicle", np.int64),  # row of the map's `travel.vehicles`
    ]
)


def positions_of(rows: Array) -> Array:
    """(rows, 2) the doors of orders, or the starting points of shifts."""
    return np.column_stack([rows["x"], rows["y"]])


def no_names() -> Array:
    return np.zeros(0, str)


@dataclass(frozen=True, eq=False)
class Day:
    """One day's orders, shifts and weather, fixed before play. Minute 0 is local midnight.

    Attributes:
        orders: Records of `placed`, `ready`, `restaurant`, `x`, `y`, `segment`, `promise` and `lateness`,
            sorted by `placed`.
        shifts: Records of `on`, `off`, `x`, `y`, `speed`, `capacity` and `vehicle`.
        forecast: (96, zones) orders expected in each quarter-hour, from what was known at its start.
        rain: (24,) by hour, from 0, dry, to 1, a downpour.
        weekday: Monday is 0.
        name: A logged day's date or file.
        order_names: (orders,) the user's ids, or empty.
        courier_names: (shifts,) the user's ids, or empty.
    """

    orders: Array
    shifts: Array
    forecast: Array
    rain: Array = field(default_factory=lambda: np.zeros(HOURS))
    weekday: int = 0
    name: str = ""
    order_names: Array = field(default_factory=no_names)
    courier_names: Array = field(default_factory=no_names)


def by_start_of_shift(day: Day) -> Day:
    """The same day with its shifts in the order that gives couriers their ids."""
    starts = day.shifts["on"]
    if not np.count_nonzero(starts[1:] < starts[:-1]):
        return day
    order = np.argsort(starts, kind="stable")
    names = day.courier_names[order] if len(day.courier_names) else day.courier_names
    return replace(day, shifts=day.shifts[order], courier_names=names)


def check_rows(kind: str, count: float) -> None:
    if count >= MOST_ROWS:
        raise CourierGymError(f"a day of {count:,.0f} {kind} is too large: it must have under {MOST_ROWS:,}.")
