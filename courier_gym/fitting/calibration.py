"""Values that a log does not state, set so that the simulation matches its latest fitted days."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from courier_gym.arrays import Array
from courier_gym.fitting.estimates import FEWEST_TO_MEASURE, Estimate
from courier_gym.fitting.history import History
from courier_gym.fitting.kitchens import LEAST_MEAN, Kitchens
from courier_gym.fitting.replays import (
    Outcomes,
    latest_days,
    logged_outcomes,
    simulated_outcomes,
    with_column,
)
from courier_gym.parameters import with_settings
from courier_gym.scenarios.city import City

_DAYS = 7  # the level drifts, and a week holds each weekday once
_ORDERS = 10_000
_CORRECTIONS = 4
_CLOSE_ENOUGH = 0.01
_TOLERANCE = 0.05
_MOST_LOST = 0.02
_PATIENCES = (2, 5, 10, 20, 40, 80, 160, 600)


@dataclass(frozen=True, eq=False)
class Trial:
    """One setting of the kitchens and the fleet, and how far it is from the log."""

    kitchens: Kitchens
    error: float  # the larger relative miss of the mean and the 90th percentile; 0 without delivery times
    lost: float  # share of orders, beyond the share that the log has as cancelled
    slow: bool  # the mean is above the log's

    @property
    def miss(self) -> float:
        return self.error + self.lost

    @property
    def overloaded(self) -> bool:
        return self.lost > _MOST_LOST or (self.slow and not self.fits)

    @property
    def fits(self) -> bool:
        return self.error <= _TOLERANCE and self.lost <= _MOST_LOST


class Calibrator:
    def __init__(self, history: History) -> None:
        self._history = history
        self.days = latest_days(history, range(history.fitted_days)[-_DAYS:], _ORDERS)
        self.logged = logged_outcomes(history, self.days)
        self.has_times = len(self.logged.minutes) >= FEWEST_TO_MEASURE

    def attempt(self, city: City, kitchens: Kitchens, shifts: Sequence[Array]) -> Trial:
        """Play with these shifts, one array for each of `self.days`. Kitchens that were not logged adapt."""
        played = self._play(city, kitchens, shifts)
        adapts = self.has_times and not kitchens.measured
        for _ in range(_CORRECTIONS if adapts else 0):
            if not _CLOSE_ENOUGH < self._error(played) < np.inf:
                break
            short = self.logged.mean - played.mean
            narrow = self.logged.p90 - played.p90 - short
            kitchens = dataclasses.replace(
                kitchens,
                mean=float(np.clip(kitchens.mean + short, LEAST_MEAN, 600)),
                spread=float(np.clip(kitchens.spread + 0.8 * narrow, 1, kitchens.mean)),
            )
            played = self._play(city, kitchens, shifts)
        lost = max(played.lost - self.logged.cancelled, 0)
        return Trial(kitchens, self._error(played), lost, played.mean > self.logged.mean)

    def with_patience(self, city: City, kitchens: Kitchens) -> tuple[City, Estimate]:
        """Turn cancellations on, with the patience that comes nearest to the log's share of them."""
        shifts = [city.days[day].shifts for day in self.days]
        cities = [
            with_settings(city, {"cancellations": True, "patience_minutes": wait}) for wait in _PATIENCES
        ]
        city = min(
            reversed(cities),
            key=lambda tried: abs(self._play(tried, kitchens, shifts).cancelled - self.logged.cancelled),
        )
        value = f"{city.rules.patience_minutes:g} min past the promise"
        return city, Estimate(
            "patience", value, "estimated", f"{self.logged.cancelled:.1%} of orders were cancelled"
        )

    def _play(self, city: City, kitchens: Kitchens, shifts: Sequence[Array]) -> Outcomes:
        days = []
        for number, roster in zip(self.days, shifts, strict=True):
            day = dataclasses.replace(city.days[number], shifts=roster)
            days.append(
                with_column(day, "ready", day.orders["placed"] + kitchens.minutes(self._history.rows(number)))
            )
        return simulated_outcomes(city, days, _ORDERS)

    def _error(self, played: Outcomes) -> float:
        if not self.has_times:
            return 0.0
        misses = np.array([played.mean, played.p90]) / np.maximum([self.logged.mean, self.logged.p90], 1) - 1
        return float(np.nan_to_num(np.abs(misses).max(), nan=np.inf))
