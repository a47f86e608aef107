"""What was known about each logged order when it was placed."""

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.fitting.history import History
from courier_gym.scenarios.day import DAY_MINUTES

ALWAYS_KNOWN = ("distance_km", "city_forecast")  # the simple model's features
_FROM_THE_LOG = ("estimate", "quoted_prep", "items", "value", "rain", "temperature", "wind", "cloud")
_NEVER_STILL = ("temperature", "wind")  # if one of these stops changing, its feed is stuck
_STALE_MINUTES = 2 * DAY_MINUTES
_RECENT_DELIVERIES = 30
_LEAST_FILLED = 0.8


def known_at_placement(history: History, forecasts: Array) -> dict[str, Array]:
    """Columns of features, with NaN for a value that is missing or stale. Outcomes are never among them."""
    orders = history.orders
    day, placed = orders["day"].to_numpy(), orders["placed"].to_numpy()
    clock = _day_numbers(history)[day] * DAY_MINUTES + placed
    features = {
        "distance_km": orders["distance_km"].to_numpy(),
        "city_forecast": forecasts.sum(axis=2)[day, (placed // 15).astype(int)],
        "hour": placed / 60,
        "recent_orders": np.searchsorted(clock, clock) - np.searchsorted(clock, clock - 30),
    }
    if history.weekdays is not None:
        features["weekend"] = history.weekdays[day] >= 5
    if "delivered" in orders:
        features["recent_minutes"] = _recent_minutes(clock, delivery_minutes(orders))
    for field in _FROM_THE_LOG:
        if field in orders:
            values = orders[field].to_numpy(float)
            features[field] = _unless_stuck(values, clock) if field in _NEVER_STILL else values
    return features


def mostly_filled(features: dict[str, Array], rows: Array) -> list[str]:
    return [name for name, values in features.items() if np.isfinite(values[rows]).mean() >= _LEAST_FILLED]


def delivery_minutes(orders: pd.DataFrame) -> Array:
    """Click-to-door, and NaN for an order that was not delivered."""
    if "delivered" not in orders:
        return np.full(len(orders), np.nan)
    minutes = orders["delivered"]
    return (minutes.mask(orders["cancelled"]) if "cancelled" in orders else minutes).to_numpy(float)


def _day_numbers(history: History) -> Array:
    if history.weekdays is None:
        return np.arange(history.day_count)
    return np.array([day.date.toordinal() for day in history.log.days if day.date])


def _recent_minutes(clock: Array, minutes: Array) -> Array:
    """The mean time of the last deliveries that were complete when the order was placed."""
    ended = np.flatnonzero(np.isfinite(minutes))
    ended = ended[np.argsort((clock + minutes)[ended], kind="stable")]
    ends = np.append(-np.inf, (clock + minutes)[ended])
    sums = np.append(0, np.cumsum(minutes[ended]))
    known = np.searchsorted(ends, clock) - 1
    used = np.clip(known, 1, _RECENT_DELIVERIES)
    return np.where(clock - ends[known] < _STALE_MINUTES, (sums[known] - sums[known - used]) / used, np.nan)


def _unless_stuck(values: Array, clock: Array) -> Array:
    changed_at = np.maximum.accumulate(np.where(np.diff(values, prepend=np.nan) != 0, clock, -np.inf))
    return np.where(clock - changed_at < _STALE_MINUTES, values, np.nan)
