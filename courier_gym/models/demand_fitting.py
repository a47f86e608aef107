"""Choosing a demand model. Every day is forecast from a profile of the days before it."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from courier_gym.arrays import Array
from courier_gym.models.choosing import Fitted, Score, simplest_first, simplest_unbeaten
from courier_gym.models.demand import DemandModel, demand_features
from courier_gym.models.profiles import checked_days, demand_profile, profile_of, running_sums
from courier_gym.models.regressors import fit_forest, fit_line, spread_sample
from courier_gym.parameters import check_number

CANDIDATES = ("profile", "recent ratio", "linear", "boosting")
_FEWEST_DAYS_TO_LEARN = 7  # for the candidates that have weights
_MOST_CELLS = 250_000  # quarter-hours times zones in one part; a longer part is sampled by day


def fit_demand(
    counts: Array,
    weekdays: Sequence[int] | Array | None = None,
    *,
    test_days: int | None = None,
    candidates: Sequence[str] = CANDIDATES,
) -> Fitted[DemandModel]:
    """Fit counts[days, 96, zones], oldest day first, and keep the simplest model that is not clearly beaten.

    The last `test_days` (a fifth, by default) only score the candidates: the model holds nothing of them.
    The quarter of the other days that comes last makes the choice, by squared error, because the forecast
    is a mean. With fewer than four such days there is no choice, and the model is the recent ratio.
    """
    counts, weekdays = checked_days(counts, weekdays)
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
    """Forecast each day from the days before it and its own past: by the recent ratio, or as `model` does."""
    counts, weekdays = checked_days(counts, weekdays)
    model = model or DemandModel.without_history(counts.shape[2])
    return _forecast(model, counts, _earlier_profiles(counts, weekdays))


def _earlier_profiles(counts: Array, weekdays: Array | None) -> Array:
    rows = np.zeros(len(counts), int) if weekdays is None else weekdays
    histories = running_sums(counts, weekdays)
    return np.array([profile_of(*history)[row].copy() for row, history in zip(rows, histories, strict=False)])


def _forecast(model: DemandModel, counts: Array, usual: Array) -> Array:
    days = zip(counts, usual, strict=True)
    return np.array([dataclasses.replace(model, profile=own[None]).through_day(day) for day, own in days])


def _fit(kind: str, profile: Array, counts: Array, usual: Array) -> DemandModel:
    model = DemandModel(profile, follows_today=kind != "profile")
    if kind in CANDIDATES[:2]:
        return model
    forecasts = _forecast(model, counts, usual)
    features = np.concatenate(list(map(demand_features, counts, usual, forecasts)))
    misses, weights = np.ravel(counts - forecasts), 1 / (forecasts.ravel() + 1)  # a count's variance grows
    if kind == "linear":
        return dataclasses.replace(model, correction=fit_line(features, misses, weights))
    forest = fit_forest(features, misses, weights, max_depth=4, min_samples_leaf=100, early_stopping=True)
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
