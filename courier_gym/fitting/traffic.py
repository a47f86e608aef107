"""What a trip takes besides its distance: service at each end, the hour, rain and noise."""

import dataclasses
from dataclasses import dataclass

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.fitting.estimates import Estimate, Source
from courier_gym.fitting.trips import shows_rain
from courier_gym.models.regressors import Line
from courier_gym.scenarios.day import HOURS
from courier_gym.scenarios.rules import Rules

_HOUR_PRIOR_ORDERS = 100
_NORMAL_QUARTILES = 1.35  # standard deviations between them


@dataclass(frozen=True, eq=False)
class Traffic:
    rules: Rules
    slowdown_by_hour: Array
    estimates: tuple[Estimate, ...]


def fit_traffic(trips: pd.DataFrame, line: Line | None, *, timed: bool) -> Traffic:
    """Only trips that are `timed` from pickup reveal service times, rush hours and noise."""
    rules, slowdown = Rules(traffic=True), np.ones(HOURS)
    from_pickups: tuple[Source, str] = ("assumed", "too few pickup times")
    from_rain: tuple[Source, str] = ("assumed", "too few wet and dry deliveries")
    if line and shows_rain(trips):
        rules = dataclasses.replace(rules, rain_slowdown=np.clip(line.slopes[1] / line.slopes[0], 0, 5))
        from_rain = ("measured" if timed else "estimated", "from wet and dry deliveries")
    if line and timed:
        # A trip holds half of each service time, and half a minute from rounding up.
        service = int(np.clip(line.intercept, 0, 30))
        slowdown, noise = _hours_and_noise(trips, line.intercept, rules.rain_slowdown)
        rules = dataclasses.replace(
            rules, pickup_minutes=service, dropoff_minutes=service, travel_noise=noise
        )
        from_pickups = ("measured", "from pickup times")
    spreads = f"hours differ by {np.ptp(slowdown):.0%}, trips by {rules.travel_noise:.0%}"
    estimates = (
        Estimate("service", f"{rules.pickup_minutes} min at each end", *from_pickups),
        Estimate("traffic", spreads, *from_pickups),
        Estimate("rain", f"a downpour adds {rules.rain_slowdown:.0%} to travel", *from_rain),
    )
    return Traffic(rules, slowdown, estimates)


def _hours_and_noise(trips: pd.DataFrame, fixed_minutes: float, rain_slowdown: float) -> tuple[Array, float]:
    """From the longer half of the trips, in which whole minutes blur least."""
    expected = 1000 * trips["distance_km"] / trips["speed"] * (1 + rain_slowdown * trips["rain"])
    long = (expected >= expected.median()) & (expected > 0)
    ratio, hour = ((trips["minutes"] - fixed_minutes) / expected)[long].clip(0.2, 5), trips["hour"][long]
    by_hour = ratio.groupby(hour).agg(["median", "size"])
    trust = by_hour["size"] / (by_hour["size"] + _HOUR_PRIOR_ORDERS)
    slowdown = np.ones(HOURS)
    slowdown[by_hour.index] = 1 + (by_hour["median"] / ratio.median() - 1) * trust
    low, high = np.quantile(np.log(ratio / slowdown[hour]), [0.25, 0.75])
    return slowdown, float(min((high - low) / _NORMAL_QUARTILES, 1))
