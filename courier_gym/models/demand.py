"""Orders in each zone over the next quarter-hour, from a profile and the part of today that has passed."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.models.regressors import Forest, Line, fit_forest, fit_line, spread_sample
from courier_gym.models.selection import Fitted, Score, simplest_first, simplest_unbeaten
from courier_gym.parameters import check_number

QUARTERS = 96
_LAGS = np.subtract.outer(np.arange(QUARTERS), np.arange(QUARTERS))  # row's quarter minus column's
_DAILY_DECAY = 0.5 ** (1 / 28)  # a day four weeks old counts half
_PROFILE_PRIOR_ORDERS = 30  # the evidence at which a cell's own orders count as much as its parent's rate
_SAME, _NEAR, _AROUND = (np.exp(-0.5 * (_LAGS / quarters) ** 2) for quarters in (0.1, 1, 3))
_TODAY_PRIOR_ORDERS = 10  # until about so many orders were expected, today's ratio stays near 1
# Row q of each weighs the quarters before q, by half-lives of a quarter-hour, an hour and four hours.
_WINDOWS = np.array([np.where(_LAGS > 0, 0.5 ** ((abs(_LAGS) - 1) / life), 0) for life in (1, 4, 16)])
_LAST_MINUTES, _LAST_HOUR, _LAST_HOURS = _WINDOWS
CANDIDATES = ("profile", "recent ratio", "linear", "boosting")
_FEWEST_DAYS_TO_LEARN = 7  # for the candidates that have weights
_MOST_CELLS = 250_000  # quarter-hours times zones in one part; a longer part is sampled by day


def demand_profile(counts: Array, weekdays: Sequence[int] | Array | None = None) -> Array:
    """The usual orders of each weekday, quarter-hour and zone. A day four weeks old counts half.

    Args:
        counts: (days, 96, zones) orders placed in each quarter-hour, oldest day first.
        weekdays: Each day's, with Monday as 0. Without them, all days are alike.

    Returns:
        (7, 96, zones) mean orders, or (1, 96, zones) without weekdays.
    """
    counts, weekdays = _checked_days(counts, weekdays)
    *_, (sums, days) = _running_sums(counts, weekdays)
    return _profile_of(sums, days)


def _checked_days(counts: Array, weekdays: Sequence[int] | Array | None) -> tuple[Array, Array | None]:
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


def _running_sums(counts: Array, weekdays: Array | None) -> Iterator[tuple[Array, Array]]:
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


def _profile_of(sums: Array, days: Array) -> Array:
    """Each level of detail leans on the one above it, as far as it has few orders of its own."""
    pooled, all_days = sums.sum(axis=0), days.sum()
    if not pooled.any():
        return np.zeros_like(sums)
    city = pooled.sum(axis=1, keepdims=True)
    usual = _NEAR @ city / _NEAR.sum(axis=1, keepdims=True) / all_days
    usual *= _windowed_ratio(city, usual * all_days, _SAME)
    usual = usual * pooled.sum(axis=0) / pooled.sum()
    usual *= _windowed_ratio(pooled, usual * all_days, _NEAR)
    if len(days) == 1:
        return np.asarray(usual[None])
    exposure = days[:, None, None]
    city_expected = usual.sum(axis=1, keepdims=True) * exposure
    profile = usual * _windowed_ratio(sums.sum(axis=2, keepdims=True), city_expected, _NEAR)
    profile *= _windowed_ratio(sums, profile * exposure, _AROUND)
    # One odd day says little about its weekday, however many orders it had.
    return np.asarray(usual + (profile - usual) * exposure / (exposure + 0.5))


def _windowed_ratio(seen: Array, expected: Array, window: Array) -> Array:
    return np.asarray((window @ seen + _PROFILE_PRIOR_ORDERS) / (window @ expected + _PROFILE_PRIOR_ORDERS))


@dataclass(frozen=True, eq=False)
class DemandModel:
    """A forecast of each zone's orders in the next quarter-hour. `fit_demand` makes one.

    `DemandModel(profile)` scales the profile by the last hours' ratio of seen to expected orders.

    Attributes:
        profile: (7 weekdays, or 1 for all alike, 96, zones) mean orders. All zero without history.
        follows_today: If false, the forecast is the profile as it is.
        correction: A line or a forest whose answer is added to the scaled profile.
    """

    profile: Array
    follows_today: bool = True
    correction: Line | Forest | None = None

    @classmethod
    def without_history(cls, zones: int) -> "DemandModel":
        """A model that carries today's latest rate forward.

        Args:
            zones: How many zones the city has.
        """
        return cls(np.zeros((1, QUARTERS, zones)))

    def through_day(self, counts: Array, weekday: int = 0) -> Array:
        """Forecast each quarter-hour of a day from the part of the day before it.

        Args:
            counts: (96, zones) the day's orders.
            weekday: Monday is 0.

        Returns:
            (96, zones) mean orders. Row q reads only the counts before q.
        """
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
        change = self.correction.predict(_features(counts, usual, forecast)).reshape(usual.shape)
        # Bounded, so that a zone that is shut stays at zero.
        return np.asarray(forecast + np.clip(change, -0.9 * forecast, 3 * forecast))


def _features(counts: Array, usual: Array, forecast: Array) -> Array:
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
    return np.asarray((seen + _TODAY_PRIOR_ORDERS) / (expected + _TODAY_PRIOR_ORDERS))


def _today_so_far(counts: Array) -> Array:
    """The city's latest rate, shared out as the last hours' orders were."""
    rate = _LAST_MINUTES @ counts.sum(axis=1) / np.maximum(_LAST_MINUTES.sum(axis=1), 1)
    recent = _LAST_HOURS @ counts
    return np.asarray(recent * (rate / np.maximum(recent.sum(axis=1), 1e-12))[:, None])


def fit_demand(
    counts: Array,
    weekdays: Sequence[int] | Array | None = None,
    *,
    test_days: int | None = None,
    candidates: Sequence[str] = CANDIDATES,
) -> Fitted[DemandModel]:
    """Fit each candidate, and keep the simplest that is not clearly beaten.

    The last quarter of the fitted days makes the choice, by squared error, because the forecast is a mean.
    With fewer than four fitted days there is no choice, and the model is the recent ratio.

    Args:
        counts: (days, 96, zones) orders placed in each quarter-hour, oldest day first.
        weekdays: Each day's, with Monday as 0. Without them, all days are alike.
        test_days: How many of the last days only score the candidates. By default, a fifth.
        candidates: Which of "profile", "recent ratio", "linear" and "boosting" to try. The last two need
            nine fitted days.

    Returns:
        The chosen model, and the `mae` and `rmse` of a baseline and of each candidate on the test days.
    """
    counts, weekdays = _checked_days(counts, weekdays)
    kinds = simplest_first(candidates, CANDIDATES)
    test_days = len(counts) // 5 if test_days is None else test_days
    fitted = len(counts) - check_number("test_days", test_days, 0, len(counts) - 1, whole=True)
    trained = fitted - fitted // 4
    usual = _earlier_profiles(counts, weekdays)
    train, calibration, test = (
        start + spread_sample(stop - start, max(_MOST_CELLS // counts[0].size, 2))
        for start, stop in ((1, trained), (trained, fitted), (fitted, len(counts)))
    )
    profile = demand_profile(counts[:fitted], None if weekdays is None else weekdays[:fitted])
    if trained < _FEWEST_DAYS_TO_LEARN:
        kinds = [kind for kind in kinds if kind in CANDIDATES[:2]] or ["recent ratio"]
    models = {kind: _fit(kind, profile, counts[train], usual[train]) for kind in kinds}

    def errors(model: DemandModel, days: Array) -> Array:
        return np.ravel(_forecast(model, counts[days], usual[days]) - counts[days])

    chosen = kinds[-1]
    if len(calibration):
        chosen = simplest_unbeaten({kind: errors(model, calibration) ** 2 for kind, model in models.items()})
    scores = []
    if len(test):
        baseline, earlier = _baseline_days(test, weekdays)
        scores.append(_score(baseline, counts[earlier].astype(float) - counts[test]))
        scores += [_score(kind, errors(model, test)) for kind, model in models.items()]
    return Fitted(models[chosen], chosen, tuple(scores))


def forecast_days(
    counts: Array, weekdays: Sequence[int] | Array | None = None, model: DemandModel | None = None
) -> Array:
    """Forecast each day from a profile of the days before it, and from its own past.

    Args:
        counts: (days, 96, zones) orders placed in each quarter-hour, oldest day first.
        weekdays: Each day's, with Monday as 0. Without them, all days are alike.
        model: Forecast as this model does, but with those profiles. By default, by the recent ratio.

    Returns:
        (days, 96, zones) mean orders.
    """
    counts, weekdays = _checked_days(counts, weekdays)
    model = model or DemandModel.without_history(counts.shape[2])
    return _forecast(model, counts, _earlier_profiles(counts, weekdays))


def _earlier_profiles(counts: Array, weekdays: Array | None) -> Array:
    rows = np.zeros(len(counts), int) if weekdays is None else weekdays
    pasts = _running_sums(counts, weekdays)
    return np.array([_profile_of(*past)[row].copy() for row, past in zip(rows, pasts, strict=False)])


def _forecast(model: DemandModel, counts: Array, usual: Array) -> Array:
    days = zip(counts, usual, strict=True)
    return np.array([dataclasses.replace(model, profile=own[None]).through_day(day) for day, own in days])


def _fit(kind: str, profile: Array, counts: Array, usual: Array) -> DemandModel:
    model = DemandModel(profile, follows_today=kind != "profile")
    if kind in CANDIDATES[:2]:
        return model
    forecasts = _forecast(model, counts, usual)
    features = np.concatenate(list(map(_features, counts, usual, forecasts)))
    misses, weights = np.ravel(counts - forecasts), 1 / (forecasts.ravel() + 1)  # a count's variance grows
    if kind == "linear":
        return dataclasses.replace(model, correction=fit_line(features, misses, weights))
    forest = fit_forest(features, misses, weights, stop_early=True, max_depth=4, min_data_in_leaf=100)
    return dataclasses.replace(model, correction=forest)


def _baseline_days(days: Array, weekdays: Array | None) -> tuple[str, Array]:
    """The latest earlier day with the same weekday or, where a day has none, the day before."""
    if weekdays is not None:
        alike = [np.flatnonzero(weekdays[:day] == weekdays[day]) for day in days]
        if all(map(len, alike)):
            return "last week", np.array([earlier[-1] for earlier in alike])
    return "the day before", days - 1


def _score(candidate: str, errors: Array) -> Score:
    return Score(candidate, {"mae": float(np.abs(errors).mean()), "rmse": float(np.sqrt((errors**2).mean()))})
