"""The fitted orders' trips, and how their minutes grow with distance."""

import numpy as np
import pandas as pd

from courier_gym.fitting.estimates import FEWEST_TO_MEASURE
from courier_gym.fitting.features import delivery_minutes
from courier_gym.fitting.history import RAINING, History
from courier_gym.models.regressors import Line, fit_line
from courier_gym.scenarios.rules import Rules

_PLAUSIBLE_SPEEDS = (30, 1500)  # metres a minute


def trips_since(start: str, history: History) -> pd.DataFrame:
    """`minutes` from the event `start` to the door, with `distance_km`, `hour`, `rain` and `vehicle`."""
    orders = history.fitted
    trips = orders[["distance_km", "hour"]].assign(
        minutes=delivery_minutes(orders) - (0 if start == "placed" else orders[start]),
        rain=history.rain[orders["day"], orders["hour"]],
        vehicle=_vehicles(history),
    )
    if start == "picked_up":
        trips = trips[_straight_to_the_door(orders)]
    return trips[trips["minutes"].notna()]


def trip_line(trips: pd.DataFrame) -> Line | None:
    """Minutes as a line in km, km of rain and rain, without outliers; None unless its speed is believable."""
    km, minutes = trips["distance_km"].to_numpy(), trips["minutes"].to_numpy()
    if len(km) < FEWEST_TO_MEASURE:
        return None
    rain = trips["rain"].to_numpy()
    inputs = np.column_stack([km, km * rain, rain])  # rain also lengthens queues
    if not shows_rain(trips):
        inputs = (km * (1 + Rules.rain_slowdown * rain))[:, None]
    kept = km <= np.quantile(km, 0.995)  # one wrong address would carry the whole line
    line = fit_line(inputs[kept], minutes[kept])
    misses = np.abs(minutes - line.predict(inputs))
    kept &= misses <= 5 * np.median(misses[kept])
    line = fit_line(inputs[kept], minutes[kept])
    clear = line.slopes[0] * km[kept].std() * np.sqrt(kept.sum()) > 4 * misses[kept].mean()
    return line if clear and _PLAUSIBLE_SPEEDS[0] < 1000 / line.slopes[0] < _PLAUSIBLE_SPEEDS[1] else None


def shows_rain(trips: pd.DataFrame) -> bool:
    return bool(np.bincount(trips["rain"] > RAINING, minlength=2).min() >= FEWEST_TO_MEASURE)


def _straight_to_the_door(orders: pd.DataFrame) -> "pd.Series[bool]":
    """Orders that left a restaurant together may be a bundle, of which only the first goes straight."""
    left = (orders["placed"] + orders["picked_up"]).round()
    bundle = [left, *(orders[field] for field in ("day", "restaurant", "courier") if field in orders)]
    arrived = orders["placed"] + delivery_minutes(orders)
    return arrived == arrived.groupby(bundle).transform("min")


def _vehicles(history: History) -> "pd.Series[str] | str":
    """Each fitted order's vehicle: its own column, or its courier's in the shifts."""
    orders, shifts = history.fitted, history.log.shifts
    if "vehicle" in orders:
        return orders["vehicle"]
    if "courier" in orders and shifts is not None and {"courier", "vehicle"} <= set(shifts):
        return orders["courier"].map(shifts.groupby("courier")["vehicle"].first())
    return ""
