"""Orders in each zone over the next quarter-hour, from a profile and the part of today that has passed."""

from dataclasses import dataclass

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.models.profiles import LAGS, QUARTERS
from courier_gym.models.regressors import Forest, Line

_PRIOR_ORDERS = 10  # until about so many orders were expected, today's ratio stays near 1
# Row q of each weighs the quarters before q, by half-lives of a quarter-hour, an hour and four hours.
_WINDOWS = np.array([np.where(LAGS > 0, 0.5 ** ((abs(LAGS) - 1) / life), 0) for life in (1, 4, 16)])
_LAST_MINUTES, _LAST_HOUR, _LAST_HOURS = _WINDOWS


@dataclass(frozen=True, eq=False)
class DemandModel:
    """`DemandModel(profile)` scales the profile by the last hours' ratio of seen to expected orders."""

    profile: Array  # (7 weekdays, or 1 for all alike, 96, zones) mean orders; all zero without history
    follows_today: bool = True  # false leaves the profile as it is
    correction: Line | Forest | None = None  # added to the forecast, from `demand_features`

    @classmethod
    def without_history(cls, zones: int) -> "DemandModel":
        return cls(np.zeros((1, QUARTERS, zones)))

    def through_day(self, counts: Array, weekday: int = 0) -> Array:
        """The (96, zones) forecasts for a day's (96, zones) counts. Row q reads only the counts before q."""
        usual = self.profile[weekday % len(self.profile)]
        counts = np.asarray(counts, float)
        if counts.shape != usual.shape:
            raise CourierGymError(f"a day's counts must have the shape {usual.shape}, not {counts.shape}.")
        if not usual.any():
            return _today_so_far(counts)
        if not self.follows_today:
            return np.array(usual)
        forecast = _scaled_by_recent_ratio(counts, usual)
        if self.correction is None:
            return forecast
        change = self.correction.predict(demand_features(counts, usual, forecast)).reshape(usual.shape)
        # Bounded, so that a zone that is shut stays at zero.
        return np.asarray(forecast + np.clip(change, -0.9 * forecast, 3 * forecast))


def demand_features(counts: Array, usual: Array, forecast: Array) -> Array:
    """(96 * zones, 8): the forecast, and how far six other views of today would move it."""
    seen, expected = _WINDOWS @ counts, _WINDOWS @ usual
    by_zone = _ratio(seen, expected)
    by_city = _ratio(seen.sum(axis=2, keepdims=True), expected.sum(axis=2, keepdims=True))
    views = [usual[None], usual * by_zone, usual * by_city]
    features = np.concatenate([forecast[None], *(view - forecast for view in views)])
    return features.reshape(len(features), -1).T


def _scaled_by_recent_ratio(counts: Array, usual: Array) -> Array:
    """A zone's ratio leans on the city's, as far as it has few orders of its own."""
    seen, expected = _LAST_HOUR @ counts, _LAST_HOUR @ usual
    city = _ratio(seen.sum(axis=1, keepdims=True), expected.sum(axis=1, keepdims=True))
    return np.asarray(usual * city * _ratio(seen, expected * city))


def _ratio(seen: Array, expected: Array) -> Array:
    return np.asarray((seen + _PRIOR_ORDERS) / (expected + _PRIOR_ORDERS))


def _today_so_far(counts: Array) -> Array:
    """The city's latest rate, shared out as the last hours' orders were."""
    rate = _LAST_MINUTES @ counts.sum(axis=1) / np.maximum(_LAST_MINUTES.sum(axis=1), 1)
    recent = _LAST_HOURS @ counts
    return np.asarray(recent * (rate / np.maximum(recent.sum(axis=1), 1e-12))[:, None])
