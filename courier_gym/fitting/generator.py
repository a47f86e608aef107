"""What a fitted city draws new days from."""

import numpy as np

from courier_gym.arrays import Array
from courier_gym.fitting.history import RAINING, History
from courier_gym.models.regressors import spread_sample
from courier_gym.scenarios.city import TYPICAL_ORDER, City, Demand

_MOST_TYPICAL_ORDERS = 50_000
_FEWEST_DAYS = 7  # to measure how days differ


def fit_generator(city: City, history: History) -> Demand:
    fitted = history.fitted_days
    orders = np.concatenate([day.orders for day in city.days[:fitted]])
    first_of_each_zone = np.unique(history.fitted["zone"], return_index=True)[1]
    orders = orders[np.union1d(spread_sample(len(orders), _MOST_TYPICAL_ORDERS), first_of_each_zone)]
    typical = np.zeros(len(orders), TYPICAL_ORDER)
    for field in ("restaurant", "x", "y", "segment"):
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
