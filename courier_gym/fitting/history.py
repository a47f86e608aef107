"""A log laid out by day, quarter-hour and zone, and the record of what was learnt from it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.fitting.log import OrderLog
from courier_gym.models import find_zones, nearest
from courier_gym.models.selection import PARTS
from courier_gym.parameters import check_number
from courier_gym.scenarios.city import CityMap
from courier_gym.scenarios.day import DAY_MINUTES, HOURS, QUARTERS
from courier_gym.scenarios.travel import Travel

Source = Literal["measured", "estimated", "assumed", "given"]
Evidence = tuple[Source, str]  # a value's `source` and `how`
FEWEST_TO_MEASURE = 50  # orders
RAINING = 0.1  # less counts as dry
MOST_ZONES = 200
MOST_ZONE_DAYS = 100_000
_MOST_DEFAULT_ZONES = 60
_STRAY_SHARE = 0.05
_MORNING_HOUR = 8
_MOST_BY_MORNING = 0.15  # share of orders; few cities have more between midnight and that hour


@dataclass(frozen=True)
class FittedValue:
    """One of a fitted city's values, and where it came from.

    Attributes:
        what: Its name, such as "speed".
        value: The value as text, with its unit.
        source: "measured", "estimated" (inferred from other columns), "assumed" or "given".
        how: The evidence, or why there is none.
    """

    what: str
    value: str
    source: Source
    how: str


@dataclass(frozen=True, eq=False)
class History:
    log: OrderLog
    orders: (
        pd.DataFrame
    )  # the log's, with `zone` (the restaurant's), `hour` and `distance_km` (by the usual vehicle)
    map: CityMap
    starts: Array  # (days + 1,) each day's first row
    counts: Array  # (days, QUARTERS, zones) orders placed
    rain: Array  # (days, HOURS)
    weekdays: Array | None  # (days,) None where the log has no dates
    fitted_days: int  # the days after these are held out

    @property
    def day_count(self) -> int:
        return len(self.counts)

    @property
    def fitted(self) -> pd.DataFrame:
        return self.orders.iloc[: self.starts[self.fitted_days]]

    @property
    def spanned(self) -> Array:
        """(days, QUARTERS) true between the log's first order and its last: an export may cut a day short."""
        quarters = np.arange(self.day_count * QUARTERS)
        busy = np.flatnonzero(self.counts.any(axis=2))
        return np.asarray((quarters >= busy[0]) & (quarters <= busy[-1])).reshape(-1, QUARTERS)

    @property
    def proper_days(self) -> Array:
        """The days that are more than a few stray orders, which would pass for days without demand."""
        totals = np.diff(self.starts)
        usual = np.median(totals[self.fitted["day"]])
        return np.flatnonzero(totals >= _STRAY_SHARE * usual)

    @property
    def parts(self) -> Array:
        """(orders,) "train", "calibration" or "test". Without held-out days, the last fifth tests."""
        rows = len(self.orders)
        return label_parts(len(self.fitted) if self.fitted_days < self.day_count else rows - rows // 5, rows)

    @property
    def clock(self) -> Array:
        """(orders,) the minute of placement, counted through all the days."""
        dates = [day.date.toordinal() for day in self.log.days if day.date]
        numbers = np.arange(self.day_count) if self.weekdays is None else np.array(dates)
        return np.asarray(numbers[self.orders["day"]] * DAY_MINUTES + self.orders["placed"].to_numpy())

    def column(self, field: str) -> Array:
        """(orders,) a field's numbers, with NaN where the log has none."""
        return (
            self.orders[field].to_numpy(float) if field in self.orders else np.full(len(self.orders), np.nan)
        )

    @property
    def delivery_minutes(self) -> Array:
        """(orders,) click-to-door, and NaN for an order that was not delivered."""
        return np.where(self.column("cancelled") == 1, np.nan, self.column("delivered"))

    @property
    def prep_minutes(self) -> Array:
        """(orders,) minutes until the food was ready or, where the log does not say, the quote."""
        actual = self.column("ready")
        return np.where(np.isnan(actual), self.column("quoted_prep"), actual)

    def rows(self, day: int) -> slice:
        return slice(self.starts[day], self.starts[day + 1])

    def weekday(self, day: int) -> int:
        return 0 if self.weekdays is None else int(self.weekdays[day])

    def has(self, field: str, least: int = 1) -> bool:
        """Whether at least so many fitted orders have a value in the field."""
        if field not in self.orders:
            return False
        values = self.fitted[field]
        return int((values.notna() & (values != "")).sum()) >= least


def trip_ends(log: OrderLog) -> tuple[Array, Array]:
    """(orders, 2) each order's restaurant, and the same for its door."""
    return log.restaurants[log.orders["restaurant"]], log.orders[["x", "y"]].to_numpy()


def label_parts(fitted_rows: int, rows: int) -> Array:
    """The last quarter of the fitted rows calibrates, and the rows after them test."""
    calibration = fitted_rows // 4
    return np.repeat(np.array(PARTS, object), [fitted_rows - calibration, calibration, rows - fitted_rows])


def count_fitted_days(log: OrderLog) -> int:
    """All but the last fifth, which must hold a tenth of the orders; or all, if under a quarter are left."""
    days = len(log.days)
    last_tenth = int(log.orders["day"].iloc[len(log.orders) * 9 // 10])
    fitted = min(days - max(round(days / 5), 1), last_tenth)
    return fitted if (log.orders["day"] < fitted).mean() >= 0.25 else days


def time_zone_question(log: OrderLog) -> list[str]:
    """Ask about a log that is busy at night, and would not be if its times were UTC."""
    hours, ahead = log.orders["placed"] / 60, round(log.reading.origin[1] / 15)  # by the sun
    early, by_the_sun = (((hours + shift) % HOURS < _MORNING_HOUR).mean() for shift in (0, ahead))
    is_settled = log.reading.timezone and log.reading.bare_times_are_utc
    if is_settled or early <= max(_MOST_BY_MORNING, 2 * by_the_sun):
        return []
    return [
        f"Are the times UTC? {early:.0%} of orders come between midnight and {_MORNING_HOUR}:00, and this "
        f"longitude's clocks are near UTC{ahead:+d}. If so, fit again with --utc and the city's time zone, "
        "as in --timezone Europe/Helsinki: otherwise hours are wrong, and midnight cuts busy hours in two."
    ]


def draw_map(log: OrderLog, fitted_days: int, zones: int | None, travel: Travel) -> CityMap:
    """Zones of restaurants, weighted by their orders on the fitted days."""
    restaurants = log.orders["restaurant"][log.orders["day"] < fitted_days]
    if zones is None:
        zones = int(np.clip(round(np.sqrt(len(restaurants) / fitted_days) / 3), 2, _MOST_DEFAULT_ZONES))
        zones = min(zones, MOST_ZONE_DAYS // len(log.days))
    zones = check_number("zones", zones, 1, MOST_ZONES, whole=True)
    found = find_zones(log.restaurants, zones, np.bincount(restaurants, minlength=len(log.restaurants)))
    return CityMap(
        np.ascontiguousarray(log.restaurants),
        found.of_points,
        found.hubs,
        restaurant_names=log.restaurant_names,
        origin=tuple(log.reading.origin),
        travel=travel,
    )


def lay_out(log: OrderLog, city_map: CityMap, fitted_days: int) -> History:
    days, zones = len(log.days), city_map.zone_count
    if days * zones > MOST_ZONE_DAYS:
        raise CourierGymError(
            f"{days:,} days in {zones} zones are more than the limit of {MOST_ZONE_DAYS:,} zone-days."
        )
    restaurant, day, placed = (log.orders[field].to_numpy() for field in ("restaurant", "day", "placed"))
    zone = nearest(log.restaurants, city_map.restaurants[city_map.hubs])[restaurant]
    distance = city_map.travel.metres(*trip_ends(log))
    orders = log.orders.assign(zone=zone, hour=(placed // 60).astype(int), distance_km=distance / 1000)
    cells = (day * QUARTERS + (placed // 15).astype(int)) * zones + zone
    dates = [logged.date for logged in log.days if logged.date is not None]
    return History(
        log=log,
        orders=orders,
        map=city_map,
        starts=np.searchsorted(day, np.arange(days + 1)),
        counts=np.bincount(cells, minlength=days * QUARTERS * zones).reshape(days, QUARTERS, zones),
        rain=_rain_by_hour(orders, days),
        weekdays=np.array([date.weekday() for date in dates]) if len(dates) == days else None,
        fitted_days=fitted_days,
    )


def _rain_by_hour(orders: pd.DataFrame, days: int) -> Array:
    """An hour's first reading, kept through hours without orders."""
    if "rain" not in orders:
        return np.zeros((days, HOURS))
    readings = orders.groupby(["day", "hour"])["rain"].first().unstack()
    return readings.reindex(index=range(days), columns=range(HOURS)).ffill(axis=1).fillna(0).to_numpy()
