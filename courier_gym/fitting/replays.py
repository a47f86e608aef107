"""Logged days as the simulation plays them, and what comes of that under the earliest-pickup rule."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from courier_gym.arrays import Array
from courier_gym.fitting.features import delivery_minutes
from courier_gym.fitting.history import History
from courier_gym.scenarios.city import City
from courier_gym.scenarios.day import ORDER, SHIFT, Day, no_names
from courier_gym.sim.records import order_table
from courier_gym.sim.simulation import play_day


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What became of some orders, in a log or in the simulation."""

    minutes: Array  # click-to-door of those with a delivery time
    cancelled: float  # share
    lost: float  # share that no courier collected in time

    @property
    def mean(self) -> float:
        return float(self.minutes.mean()) if len(self.minutes) else np.nan

    @property
    def p90(self) -> float:
        return float(np.quantile(self.minutes, 0.9)) if len(self.minutes) else np.nan


def logged_days(history: History, forecasts: Array, segments: Array) -> tuple[Day, ...]:
    """The days as far as the log alone gives them: ready times, shifts and promises come later."""
    logged = history.orders
    orders = np.zeros(len(logged), ORDER)
    for field in ("placed", "restaurant", "x", "y"):
        orders[field] = logged[field]
    orders["ready"], orders["segment"] = orders["placed"], segments
    names = logged["order_id"].to_numpy(str) if "order_id" in logged else no_names()
    return tuple(
        Day(
            orders=orders[history.rows(number)],
            shifts=np.zeros(0, SHIFT),
            forecast=forecasts[number],
            # An hour's reading comes with an order placed after its start, so it is played an hour late.
            rain=np.append(0.0, history.rain[number, :-1]),
            weekday=history.weekday(number),
            name=day.name,
            order_names=names[history.rows(number)],
        )
        for number, day in enumerate(history.log.days)
    )


def with_column(day: Day, field: str, values: Array) -> Day:
    orders = day.orders.copy()
    orders[field] = values
    return dataclasses.replace(day, orders=orders)


def latest_days(history: History, days: range, enough_orders: int) -> list[int]:
    """The last of `days`, and those before it until they hold enough orders."""
    end = history.starts[days[-1] + 1]
    return [day for day in days if end - history.starts[day + 1] < enough_orders]


def logged_outcomes(history: History, days: Sequence[int]) -> Outcomes:
    orders = history.orders.iloc[history.starts[days[0]] : history.starts[days[-1] + 1]]
    minutes = delivery_minutes(orders)
    cancelled = float(orders["cancelled"].mean()) if "cancelled" in orders else 0.0
    return Outcomes(minutes[np.isfinite(minutes)], cancelled, 0.0)


def simulated_outcomes(city: City, days: Sequence[Day], most_orders: int) -> Outcomes:
    """A day with more than `most_orders` is played with a like share of its orders and of its shifts."""
    tables = [order_table(play_day(city, _thinned(day, most_orders), key)) for key, day in enumerate(days)]
    outcome, minutes = (
        np.concatenate([table[name] for table in tables]) for name in ("outcome", "click_to_door")
    )
    cancelled, lost = (float((outcome == end).mean()) for end in ("cancelled", "lost"))
    return Outcomes(minutes[np.isfinite(minutes)], cancelled, lost)


def _thinned(day: Day, most_orders: int) -> Day:
    step = len(day.orders) / most_orders
    if step <= 1:
        return day
    orders, shifts = (
        rows[np.arange(0, len(rows) - 0.5, step).astype(int)]
        for rows in (day.orders, np.sort(day.shifts, order="on", kind="stable"))
    )
    return dataclasses.replace(
        day, orders=orders, shifts=shifts, order_names=no_names(), courier_names=no_names()
    )
