"""The usual orders of each weekday, quarter-hour and zone."""

from collections.abc import Iterator, Sequence

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError

QUARTERS = 96
LAGS = np.subtract.outer(np.arange(QUARTERS), np.arange(QUARTERS))  # row's quarter minus column's
_DAILY_DECAY = 0.5 ** (1 / 28)  # a day four weeks old counts half
_PRIOR_ORDERS = 30  # the evidence at which a cell's own orders count as much as its parent's rate
_SAME, _NEAR, _AROUND = (np.exp(-0.5 * (LAGS / quarters) ** 2) for quarters in (0.1, 1, 3))


def demand_profile(counts: Array, weekdays: Sequence[int] | Array | None = None) -> Array:
    """(7, 96, zones) mean orders from counts[days, 96, zones], or (1, 96, zones) without weekdays."""
    counts, weekdays = checked_days(counts, weekdays)
    *_, (sums, days) = running_sums(counts, weekdays)
    return profile_of(sums, days)


def checked_days(counts: Array, weekdays: Sequence[int] | Array | None) -> tuple[Array, Array | None]:
    counts = np.asarray(counts)
    if counts.ndim != 3 or counts.shape[1] != QUARTERS or counts.size == 0:
        raise CourierGymError(f"counts must have the shape (days, {QUARTERS}, zones), not {counts.shape}.")
    if counts.dtype.kind not in "iuf" or not (np.isfinite(counts) & (counts >= 0)).all():
        raise CourierGymError("counts must be numbers of orders, none missing or negative.")
    if weekdays is None:
        return counts, None
    if np.shape(weekdays) != (len(counts),) or not np.isin(weekdays, range(7)).all():
        raise CourierGymError(f"weekdays must give a number from 0 to 6 for each of the {len(counts)} days.")
    return counts, np.asarray(weekdays, int)


def running_sums(counts: Array, weekdays: Array | None) -> Iterator[tuple[Array, Array]]:
    """Orders and days by weekday, the old ones discounted: before each day, and at last after all."""
    sums = np.zeros((1 if weekdays is None else 7, *counts.shape[1:]))
    days = np.zeros(len(sums))
    for day, today in enumerate(counts):
        yield sums, days
        weekday = 0 if weekdays is None else weekdays[day]
        sums, days = sums * _DAILY_DECAY, days * _DAILY_DECAY
        sums[weekday] += today
        days[weekday] += 1
    yield sums, days


def profile_of(sums: Array, days: Array) -> Array:
    """Each level of detail leans on the one above it, as far as it has few orders of its own."""
    pooled, all_days = sums.sum(axis=0), days.sum()
    if not pooled.any():
        return np.zeros_like(sums)
    city = pooled.sum(axis=1, keepdims=True)
    usual = _NEAR @ city / _NEAR.sum(axis=1, keepdims=True) / all_days
    usual *= _ratio(city, usual * all_days, _SAME)
    usual = usual * pooled.sum(axis=0) / pooled.sum()
    usual *= _ratio(pooled, usual * all_days, _NEAR)
    if len(days) == 1:
        return np.asarray(usual[None])
    exposure = days[:, None, None]
    city_expected = usual.sum(axis=1, keepdims=True) * exposure
    profile = usual * _ratio(sums.sum(axis=2, keepdims=True), city_expected, _NEAR)
    profile *= _ratio(sums, profile * exposure, _AROUND)
    # One odd day says little about its weekday, however many orders it had.
    return np.asarray(usual + (profile - usual) * exposure / (exposure + 0.5))


def _ratio(seen: Array, expected: Array, window: Array) -> Array:
    return np.asarray((window @ seen + _PRIOR_ORDERS) / (window @ expected + _PRIOR_ORDERS))
