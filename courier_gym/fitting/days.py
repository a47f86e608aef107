"""The days of a fitted city: the logged ones with their promises, and what new ones are drawn from."""

import dataclasses
import math

import numpy as np

from courier_gym.arrays import Array
from courier_gym.fitting.forecasts import fit_minutes
from courier_gym.fitting.history import FEWEST_TO_MEASURE, RAINING, FittedValue, History, label_parts
from courier_gym.models import DeliveryTimeModel
from courier_gym.models.regressors import spread_sample
from courier_gym.scenarios.city import (
    TYPICAL_ORDER,
    City,
    Demand,
    FitRecord,
    Promises,
    promise_features,
    with_promises,
)
from courier_gym.scenarios.day import ORDER, SHIFT, Day, no_names

_MOST_TYPICAL_ORDERS = 50_000
_FEWEST_DAYS = 7  # to measure how days differ
_MOST_ROWS = 50_000  # of history behind one refit
_REFIT_GROWTH = 0.1  # the model is refitted when its history has grown by this share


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


def typical_rows(history: History) -> Array:
    """The fitted orders that generated ones copy."""
    first_of_each_zone = np.unique(history.fitted["zone"], return_index=True)[1]
    return np.union1d(spread_sample(len(history.fitted), _MOST_TYPICAL_ORDERS), first_of_each_zone)


def fit_generator(city: City, history: History) -> Demand:
    fitted = history.fitted_days
    orders = np.concatenate([day.orders for day in city.days[:fitted]])[typical_rows(history)]
    typical = np.zeros(len(orders), TYPICAL_ORDER)
    for field in ("restaurant", "x", "y", "segment", "lateness"):
        typical[field] = orders[field]
    typical["prep"] = orders["ready"] - orders["placed"]
    rates = city.demand_model.profile
    days = _proper_fitted_days(history)
    counts, expected = history.counts[days], rates[[history.weekday(day) for day in days]]
    variation = _variation(counts, expected) if len(days) >= _FEWEST_DAYS else {}
    return Demand(rates, typical, **variation, **_weather(history.rain[days], counts, expected))


def rosters_from(city: City, history: History) -> tuple[Array, ...]:
    """The latest fitted day's shifts for each weekday, or those of the day with the most usual demand."""
    days = _proper_fitted_days(history)
    totals = history.counts[days].sum(axis=(1, 2))
    usual = days[np.abs(totals - totals.mean()).argmin()]
    if history.weekdays is None:
        return (city.days[usual].shifts,)
    latest = {history.weekday(day): day for day in days}
    return tuple(city.days[latest.get(weekday, usual)].shifts for weekday in range(7))


def _proper_fitted_days(history: History) -> Array:
    return np.intersect1d(history.proper_days, range(history.fitted_days))


def _variation(counts: Array, expected: Array) -> dict[str, float]:
    by_zone, expected = counts.sum(axis=1), expected.sum(axis=1)
    by_day, day_expected = by_zone.sum(axis=1, keepdims=True), expected.sum(axis=1, keepdims=True)
    return {
        "day_spread": _spread_beyond_chance(by_day, day_expected),
        "zone_spread": _spread_beyond_chance(by_zone, expected * by_day / day_expected),
    }


def _spread_beyond_chance(seen: Array, expected: Array) -> float:
    excess = ((seen - expected) ** 2 - expected).sum() / (expected**2).sum()
    return float(np.sqrt(np.log1p(np.clip(excess, 0, 1))))


def _weather(rain: Array, counts: Array, expected: Array) -> dict[str, float]:
    """A log without weather is played dry: whatever rain it had is already in its demand and times."""
    weather = {"rain_chance": float((rain > RAINING).any(axis=1).mean())}
    if (rain > RAINING).any(axis=1).sum() >= 3:
        seen, usual = counts.sum(axis=2), expected.sum(axis=2)
        wetness = np.repeat(rain, 4, axis=1)
        wetness = wetness - np.average(wetness, weights=usual)
        slope = (wetness * (seen - usual)).sum() / max((wetness**2 * usual).sum(), 1)
        weather["rain_demand"] = float(np.clip(slope, -0.9, 5))
    return weather


def fit_promises(city: City, history: History, given: float | None) -> tuple[City, FittedValue]:
    """The promise is the given one, else the log's, else our model's, else the usual target."""
    fitted = len(history.fitted)
    features = _promise_features(city, history)
    model, target, own = None, city.rules.target_minutes, history.column("estimate")
    if given is not None:
        whose, target, own = "given", given, np.full(len(own), given)
        value = FittedValue("promise", f"{given:g} min", "given", "by --promise")
    elif history.has("estimate", min(FEWEST_TO_MEASURE, math.ceil(fitted / 2))):
        whose, target = "log", float(np.clip(np.nanmedian(own[:fitted]), 1, 600))
        model, how = _model_of_promises(features, own[:fitted]), "the log's own"
        if (empty := np.isnan(own)).any():
            own = np.where(empty, target if model is None else model.promise(features), own)
            how += f"; {empty.sum():,} orders without one get the usual promise"
        value = FittedValue("promise", f"median {target:.0f} min", "measured", how)
    else:
        whose, own = "assumed", np.full(len(own), target)
        value = FittedValue("promise", f"{target:g} min", "assumed", "no promises and too few delivery times")
    promises = Promises(model, tuple(np.split(own, history.starts[1:-1])))
    ours = _promises_by_model(history, features, own.copy()) if history.has("delivered") else None
    if whose == "assumed" and ours and ours.model:
        how = "ours, which 90% of earlier deliveries kept; --promise gives yours"
        value = FittedValue("promise", f"the prediction plus {ours.model.margin:.1f} min", "estimated", how)
        whose, promises, ours = "model", ours, None
    rules = dataclasses.replace(city.rules, target_minutes=target)
    city = dataclasses.replace(city, rules=rules, fit=FitRecord(whose, target), other_promises=ours)
    return with_promises(city, promises), value


def _promise_features(city: City, history: History) -> dict[str, Array]:
    by_day = [promise_features(day.orders, city.map, day) for day in city.days]
    # A preparation time that was drawn, not logged, says nothing about the logged order.
    logged = any(history.has(field, FEWEST_TO_MEASURE) for field in ("quoted_prep", "ready"))
    names = [name for name in by_day[0] if name != "prep_minutes" or logged]
    return {name: np.concatenate([table[name] for table in by_day]) for name in names}


def _model_of_promises(features: dict[str, Array], promises: Array) -> DeliveryTimeModel | None:
    """What the log would promise a new order. None where its promises are all alike, or too few."""
    rows = np.flatnonzero(np.isfinite(promises))[-_MOST_ROWS:]
    if not np.ptp(promises[rows]):
        return None
    table = {name: values[rows] for name, values in features.items()}
    fitted = fit_minutes(table, promises[rows], label_parts(len(rows), len(rows)), boosting=False)
    return None if fitted is None else dataclasses.replace(fitted.model, margin=0.0, simple=None)


def _promises_by_model(history: History, features: dict[str, Array], promises: Array) -> Promises | None:
    """Overwrite `promises` on each day that has enough delivery times behind it."""
    minutes = history.delivery_minutes
    model, refit_at = None, 0
    for day in range(1, history.day_count + 1):
        known = history.starts[day]
        if day == history.fitted_days or (day < history.fitted_days and known >= refit_at):
            rows = slice(max(known - _MOST_ROWS, 0), known)
            count = len(minutes[rows])
            table = {name: values[rows] for name, values in features.items()}
            fitted = fit_minutes(table, minutes[rows], label_parts(count, count), boosting=False)
            model = model if fitted is None else fitted.model
            refit_at = known + math.ceil(_REFIT_GROWTH * known)
        if model is not None and day < history.day_count:
            today = history.rows(day)
            promises[today] = model.promise({name: values[today] for name, values in features.items()})
    return None if model is None else Promises(model, tuple(np.split(promises, history.starts[1:-1])))
