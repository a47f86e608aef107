"""The supervised models of one log, and their features: what was known about each order at placement."""

from dataclasses import dataclass

import numpy as np

from courier_gym import models
from courier_gym.arrays import Array
from courier_gym.fitting.history import History
from courier_gym.models.outcomes import FEWEST_CASES, FEWEST_ROWS
from courier_gym.models.selection import PARTS
from courier_gym.scenarios.day import DAY_MINUTES

ALWAYS_KNOWN = ("distance_km", "city_forecast")  # the simple model's features
_FROM_THE_LOG = ("estimate", "quoted_prep", "items", "value", "rain", "temperature", "wind", "cloud")
_NEVER_STILL = ("temperature", "wind")  # if one of these stops changing, its feed is stuck
_STALE_MINUTES = 2 * DAY_MINUTES
_RECENT_DELIVERIES = 30
_LEAST_FILLED = 0.8


@dataclass(frozen=True, eq=False)
class Forecasts:
    demand: models.Fitted[models.DemandModel]
    by_day: Array  # (days, QUARTERS, zones) each day's, from the days before it and its own past
    features: dict[str, Array]
    delivery_time: models.Fitted[models.DeliveryTimeModel] | None
    estimate_mae: float | None  # of the log's own estimate, on the test part
    cancellation: models.Fitted[models.CancellationModel] | None


def fit_forecasts(history: History) -> Forecasts:
    demand, by_day = _forecast_demand(history)
    features = known_at_placement(history, by_day)
    parts = history.parts
    minutes = history.delivery_minutes
    estimate_errors = np.abs(minutes - features.get("estimate", np.nan))[parts == "test"]
    return Forecasts(
        demand=demand,
        by_day=by_day,
        features=features,
        delivery_time=fit_minutes(features, minutes, parts),
        estimate_mae=float(np.nanmean(estimate_errors)) if np.isfinite(estimate_errors).any() else None,
        cancellation=_fit_cancellation(history, features, parts),
    )


def fit_minutes(
    features: dict[str, Array], minutes: Array, parts: Array, *, boosting: bool = True
) -> models.Fitted[models.DeliveryTimeModel] | None:
    """A delivery-time model, or None where too few orders have a delivery time."""
    known = [np.isfinite(minutes) & (parts == part) for part in PARTS[:2]]
    if min(rows.sum() for rows in known) < FEWEST_ROWS:
        return None
    names = [
        name for name in _mostly_filled(features, known[0]) if name in _mostly_filled(features, known[1])
    ]
    complete = np.logical_and.reduce([np.isfinite(features[name]) for name in names])
    if min((rows & complete).sum() for rows in known) < FEWEST_ROWS:
        names = list(ALWAYS_KNOWN)
    return models.fit_delivery_time(
        {**features, "minutes": minutes},
        "minutes",
        names,
        parts=parts,
        candidates=("mean", "linear", "boosting") if boosting else ("mean", "linear"),
        simple_features=ALWAYS_KNOWN,
    )


def _forecast_demand(history: History) -> tuple[models.Fitted[models.DemandModel], Array]:
    days = history.proper_days
    counts, weekdays = history.counts[days], None if history.weekdays is None else history.weekdays[days]
    held_out = days >= history.fitted_days
    demand = models.fit_demand(counts, weekdays, test_days=int(held_out.sum()))
    by_day = np.zeros(history.counts.shape)
    # The chosen model has learnt from the fitted days, so those get the forecast that has no weights.
    by_day[days] = models.forecast_days(counts, weekdays)
    by_day[days[held_out]] = models.forecast_days(counts, weekdays, demand.model)[held_out]
    return demand, by_day


def _fit_cancellation(
    history: History, features: dict[str, Array], parts: Array
) -> models.Fitted[models.CancellationModel] | None:
    if "cancelled" not in history.orders:
        return None
    cancelled = history.orders["cancelled"].to_numpy(bool)
    names = _mostly_filled(features, np.arange(len(history.fitted)))
    usable = np.logical_and.reduce([parts == "train", *(np.isfinite(features[name]) for name in names)])
    if min(*np.bincount(cancelled[usable], minlength=2), (parts == "calibration").sum()) < FEWEST_CASES:
        return None
    return models.fit_cancellation_risk({**features, "cancelled": cancelled}, "cancelled", names, parts=parts)


def known_at_placement(history: History, forecasts: Array) -> dict[str, Array]:
    """Columns of features, with NaN for a value that is missing or stale. Outcomes are never among them."""
    orders = history.orders
    day, placed = orders["day"].to_numpy(), orders["placed"].to_numpy()
    clock = history.clock
    features = {
        "distance_km": orders["distance_km"].to_numpy(),
        "city_forecast": forecasts.sum(axis=2)[day, (placed // 15).astype(int)],
        "hour": placed / 60,
        "recent_orders": np.searchsorted(clock, clock) - np.searchsorted(clock, clock - 30),
    }
    if history.weekdays is not None:
        features["weekend"] = history.weekdays[day] >= 5
    if "delivered" in orders:
        features["recent_minutes"] = _recent_minutes(clock, history.delivery_minutes)
    for field in _FROM_THE_LOG:
        if field in orders:
            values = orders[field].to_numpy(float)
            features[field] = _unless_stuck(values, clock) if field in _NEVER_STILL else values
    return features


def _mostly_filled(features: dict[str, Array], rows: Array) -> list[str]:
    return [name for name, values in features.items() if np.isfinite(values[rows]).mean() >= _LEAST_FILLED]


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
