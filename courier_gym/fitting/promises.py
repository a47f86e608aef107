"""The promise of each replayed order, from earlier days alone."""

import dataclasses
import math

import numpy as np

from courier_gym.arrays import Array
from courier_gym.fitting.estimates import FEWEST_TO_MEASURE, Estimate
from courier_gym.fitting.features import delivery_minutes
from courier_gym.fitting.forecasts import fit_minutes, label_parts
from courier_gym.fitting.history import History
from courier_gym.fitting.replays import with_column
from courier_gym.models import DeliveryTimeModel
from courier_gym.scenarios.city import City, promise_features

_MOST_ROWS = 50_000  # of history behind one refit
_REFIT_GROWTH = 0.1  # the model is refitted when its history has grown by this share


def with_promises(city: City, history: History) -> tuple[City, Estimate]:
    """A day without enough delivery times behind it keeps the log's own promises, or else the target."""
    own = (
        history.orders["estimate"].to_numpy()
        if history.has("estimate")
        else np.full(history.starts[-1], np.nan)
    )
    fitted_own = own[: len(history.fitted)]
    target = float(np.clip(np.nanmedian(fitted_own), 1, 600)) if history.has("estimate") else None
    promises = np.where(np.isfinite(own), own, city.rules.target_minutes)
    model = _promise_by_model(city, history, promises) if history.has("delivered") else None
    days = [
        with_column(day, "promise", promises[history.rows(number)]) for number, day in enumerate(city.days)
    ]
    rules = city.rules if target is None else dataclasses.replace(city.rules, target_minutes=target)
    city = dataclasses.replace(city, days=tuple(days), promise_model=model, rules=rules)
    if model is not None:
        value = f"the prediction plus {model.margin:.1f} min"
        return city, Estimate("promise", value, "estimated", "90% of earlier days' delivery times")
    if target is not None:
        return city, Estimate("promise", f"median {target:.0f} min", "measured", "the log's own")
    return city, Estimate("promise", f"{rules.target_minutes:g} min", "assumed", "too few delivery times")


def _promise_by_model(city: City, history: History, promises: Array) -> DeliveryTimeModel | None:
    """Overwrite `promises` day by day, and return the model of all the fitted days."""
    by_day = [promise_features(day.orders, city.map, day) for day in city.days]
    # A preparation time that was drawn, not logged, says nothing about the logged delivery time.
    names = [name for name in by_day[0] if name != "prep_minutes" or history.has("ready", FEWEST_TO_MEASURE)]
    features = {name: np.concatenate([table[name] for table in by_day]) for name in names}
    minutes = delivery_minutes(history.orders)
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
            promises[history.rows(day)] = model.promise(by_day[day])
    return model
