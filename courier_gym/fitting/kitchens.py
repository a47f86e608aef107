"""Preparation times: the log's own where it has them, and drawn ones elsewhere."""

from dataclasses import dataclass

import numpy as np

from courier_gym.arrays import Array
from courier_gym.fitting.estimates import FEWEST_TO_MEASURE, Estimate
from courier_gym.fitting.features import delivery_minutes
from courier_gym.fitting.history import History
from courier_gym.fitting.travel import Travel
from courier_gym.scenarios.day import HOURS

LEAST_MEAN = 5.0  # minutes; a fleet so small that kitchens would have to be faster does not fit the log
_SHAPE = 8  # of the gamma distribution, which leans a little to the right
_HOUR_PRIOR_ORDERS = 100


@dataclass(frozen=True, eq=False)
class Kitchens:
    logged: Array  # (orders,) minutes, NaN where the log has none
    draws: Array  # (orders,) with mean 0 and spread 1, from no order's outcome
    hour_effect: Array  # (orders,) minutes that the hour adds
    measured: bool
    mean: float = 16.0
    spread: float = 8.0

    def minutes(self, rows: slice) -> Array:
        drawn = np.maximum(self.mean + self.hour_effect[rows] + self.spread * self.draws[rows], 1)
        return np.rint(np.where(np.isnan(self.logged[rows]), drawn, self.logged[rows])).astype(np.int64)

    def estimate(self, *, calibrated: bool) -> Estimate:
        value = f"{self.mean:.1f} min, spread {self.spread:.1f}"
        if self.measured:
            return Estimate("preparation", value, "measured", "from ready times")
        if calibrated:
            return Estimate(
                "preparation", value, "estimated", "to match the latest fitted days' delivery times"
            )
        return Estimate("preparation", value, "assumed", "too few ready or delivery times")


def read_kitchens(history: History, travel: Travel) -> Kitchens:
    count = len(history.orders)
    logged = history.orders["ready"].to_numpy(float) if "ready" in history.orders else np.full(count, np.nan)
    draws = (np.random.default_rng(0).gamma(_SHAPE, size=count) - _SHAPE) / np.sqrt(_SHAPE)
    if history.has("ready", min(FEWEST_TO_MEASURE, len(history.fitted))):
        fitted = history.fitted["ready"]
        return Kitchens(logged, draws, np.zeros(count), True, fitted.mean(), fitted.std(ddof=0))
    return Kitchens(logged, draws, _hour_effects(history, travel)[history.orders["hour"]], False)


def _hour_effects(history: History, travel: Travel) -> Array:
    """How much longer than usual an hour's orders take, travel aside."""
    orders = history.fitted
    waits = delivery_minutes(orders) - 1000 * orders["distance_km"] / travel.speed
    by_hour = (waits - waits.mean()).groupby(orders["hour"]).agg(["sum", "count"])
    effects = by_hour["sum"] / (by_hour["count"] + _HOUR_PRIOR_ORDERS)
    return np.asarray(effects.reindex(range(HOURS), fill_value=0))
