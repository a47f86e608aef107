"""What `check` needs of a fitted log: its models, and how its days went."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.fitting.features import delivery_minutes
from courier_gym.fitting.fitted_city import FittedCity
from courier_gym.fitting.history import History
from courier_gym.fitting.log import Reading
from courier_gym.models import CancellationModel, DeliveryTimeModel, DemandModel
from courier_gym.operations.drift import Daily
from courier_gym.scenarios.city import CityMap

MONITOR_FILE = "monitor.npz"
_REFERENCE_DAYS = 28
_WHOLE_DAY = 0.8  # share of a day's usual orders that the log must span for its supply to count


@dataclass(frozen=True, eq=False)
class Monitor:
    reading: Reading
    map: CityMap
    demand: DemandModel
    delivery_time: DeliveryTimeModel | None
    cancellation: CancellationModel | None
    reference: dict[str, Daily]  # by signal


def monitor_of(fitted: FittedCity) -> Monitor:
    history, forecasts = fitted.history, fitted.forecasts
    delivery_time = forecasts.delivery_time.model if forecasts.delivery_time else None
    scores = score_orders(history, forecasts.features, delivery_time)
    scores.loc[forecasts.parts == "train", ["error", "kept"]] = np.nan  # a model flatters its own train part
    signals = daily_signals(history, scores, forecasts.demand.model)
    return Monitor(
        reading=history.log.reading,
        map=fitted.city.map,
        demand=forecasts.demand.model,
        delivery_time=delivery_time,
        cancellation=forecasts.cancellation.model if forecasts.cancellation else None,
        reference={name: daily.last(_REFERENCE_DAYS) for name, daily in signals.items()},
    )


def score_orders(
    history: History, features: dict[str, Array], model: DeliveryTimeModel | None
) -> pd.DataFrame:
    """Each order's minutes, the model's error, whether its promise was kept, and whether it fell back."""
    minutes = delivery_minutes(history.orders)
    scores = pd.DataFrame({"minutes": minutes, "error": np.nan, "kept": np.nan, "fell_back": False})
    if model is None:
        return scores
    kept = np.where(np.isnan(minutes), np.nan, minutes <= model.promise(features))
    return scores.assign(
        error=np.abs(minutes - model.predict(features)), kept=kept, fell_back=model.falls_back(features)
    )


def daily_signals(history: History, scores: pd.DataFrame, demand: DemandModel) -> dict[str, Daily]:
    """The signals of `drift.SIGNALS` that this log has."""
    orders = history.orders
    usual = usual_orders(history, demand).sum(axis=2)
    expected = np.maximum((usual * history.spanned).sum(axis=1), 1)
    ratio = history.counts.sum(axis=(1, 2)) / expected
    signals = {"demand": Daily(ratio, np.maximum(ratio, 1) / expected)}
    own_model = ~scores["fell_back"]  # the simple model is known to be worse, which is no drift
    by_order = {
        "distance": orders["distance_km"],
        "preparation time": orders.get("ready"),
        "delivery time": scores["minutes"],
        "delivery-time error": scores["error"].where(own_model),
        "promises kept": scores["kept"].where(own_model),
        "cancellations": orders.get("cancelled"),
    }
    for name, values in by_order.items():
        if values is not None and values.count() > 1:
            days = values.astype(float).groupby(orders["day"]).agg(["mean", "count"]).dropna()
            signals[name] = Daily(days["mean"].to_numpy(), values.var() / days["count"].to_numpy())
    whole_days = np.flatnonzero(expected >= _WHOLE_DAY * usual.sum(axis=1))
    for name, by_day in _supply(history).items():
        if len(values := by_day[by_day.index.isin(whole_days)]):
            signals[name] = Daily(values.to_numpy(float), np.zeros(len(values)))
    return signals


def usual_orders(history: History, demand: DemandModel) -> Array:
    """(days, QUARTERS, zones) from the saved profile."""
    if history.weekdays is None:
        return np.broadcast_to(demand.profile.mean(axis=0), history.counts.shape)
    return np.asarray(demand.profile[history.weekdays % len(demand.profile)])


def _supply(history: History) -> "dict[str, pd.Series[float]]":
    shifts, orders = history.log.shifts, history.orders
    supply = {}
    if shifts is not None:
        supply["supply"] = (shifts["off"] - shifts["on"]).groupby(shifts["day"]).sum() / 60
    if "courier" in orders:
        supply["active couriers"] = (
            orders[orders["courier"] != ""].groupby("day")["courier"].nunique().astype(float)
        )
    return supply
