"""A log laid out by day, quarter-hour and zone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.fitting.log import OrderLog
from courier_gym.models import find_zones, nearest
from courier_gym.parameters import check_number
from courier_gym.scenarios.city import CityMap
from courier_gym.scenarios.day import HOURS, QUARTERS

RAINING = 0.1  # less counts as dry
MOST_ZONES = 200
MOST_ZONE_DAYS = 100_000
_MOST_DEFAULT_ZONES = 60
_STRAY_SHARE = 0.05


@dataclass(frozen=True, eq=False)
class History:
    log: OrderLog
    orders: pd.DataFrame  # the log's, with `zone` (the restaurant's), `hour` and `distance_km`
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


def count_fitted_days(log: OrderLog) -> int:
    """All but the last fifth, which must hold a tenth of the orders; or all, if under a quarter are left."""
    days = len(log.days)
    last_tenth = int(log.orders["day"].iloc[len(log.orders) * 9 // 10])
    fitted = min(days - max(round(days / 5), 1), last_tenth)
    return fitted if (log.orders["day"] < fitted).mean() >= 0.25 else days


def draw_map(log: OrderLog, fitted_days: int, zones: int | None) -> CityMap:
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
    )


def lay_out(log: OrderLog, city_map: CityMap, fitted_days: int) -> History:
    days, zones = len(log.days), city_map.zone_count
    if days * zones > MOST_ZONE_DAYS:
        raise CourierGymError(
            f"{days:,} days in {zones} zones are more than the limit of {MOST_ZONE_DAYS:,} zone-days."
        )
    restaurant, day, placed = (log.orders[field].to_numpy() for field in ("restaurant", "day", "placed"))
    start = log.restaurants[restaurant]
    zone = nearest(log.restaurants, city_map.restaurants[city_map.hubs])[restaurant]
    distance = np.hypot(log.orders["x"] - start[:, 0], log.orders["y"] - start[:, 1])
    orders = log.orders.assign(zone=zone, hour=(placed // 60).astype(int), distance_km=distance / 1000)
    cells = (day * QUARTERS + (placed // 15).astype(int)) * zones + zone
    dates = [logged.date for logged in log.days if logged.date is not None]
    return History(
        log=log,
        orders=orders,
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
