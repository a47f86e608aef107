"""The supervised models of one log."""

from dataclasses import dataclass

import numpy as np

from courier_gym import models
from courier_gym.arrays import Array
from courier_gym.fitting.features import ALWAYS_KNOWN, delivery_minutes, known_at_placement, mostly_filled
from courier_gym.fitting.history import History
from courier_gym.models.outcomes import FEWEST_CASES, FEWEST_ROWS
from courier_gym.models.selection import PARTS


@dataclass(frozen=True, eq=False)
class Forecasts:
    demand: models.Fitted[models.DemandModel]
    by_day: Array  # (days, QUARTERS, zones) each day's, from the days before it and its own past
    features: dict[str, Array]
    parts: Array  # (orders,) "train", "calibration" or "test"
    delivery_time: models.Fitted[models.DeliveryTimeModel] | None
    estimate_mae: float | None  # of the log's own estimate, on the test part
    cancellation: models.Fitted[models.CancellationModel] | None


def fit_forecasts(history: History) -> Forecasts:
    demand, by_day = _forecast_demand(history)
    features = known_at_placement(history, by_day)
    parts = _parts(history)
    minutes = delivery_minutes(history.orders)
    estimate_errors = np.abs(minutes - features.get("estimate", np.nan))[parts == "test"]
    return Forecasts(
        demand=demand,
        by_day=by_day,
        features=features,
        parts=parts,
        delivery_time=fit_minutes(features, minutes, parts),
        estimate_mae=float(np.nanmean(estimate_errors)) if np.isfinite(estimate_errors).any() else None,
        cancellation=_fit_cancellation(history, features, parts),
    )


def fit_minutes(
    features: dict[str, Array], minutes: Array, parts: Array, *, boosting: bool = True
) -> models.Fitted[models.DeliveryTimeModel] | None:
    """A delivery-time model, or None where too few orders have a delivery time."""
    known = [np.isfinite(minutes) & (parts == part) for part in PARTS[:2]]
    if min(rows.sum() for rows in known) < FEWEST_ROWS:
        return None
    names = [name for name in mostly_filled(features, known[0]) if name in mostly_filled(features, known[1])]
    complete = np.logical_and.reduce([np.isfinite(features[name]) for name in names])
    if min((rows & complete).sum() for rows in known) < FEWEST_ROWS:
        names = list(ALWAYS_KNOWN)
    return models.fit_delivery_time(
        {**features, "minutes": minutes},
        "minutes",
        names,
        parts=parts,
        candidates=("mean", "linear", "boosting") if boosting else ("mean", "linear"),
        simple_features=ALWAYS_KNOWN,
    )


def label_parts(fitted_rows: int, rows: int) -> Array:
    """The last quarter of the fitted rows calibrates, and the rows after them test."""
    calibration = fitted_rows // 4
    return np.repeat(np.array(PARTS, object), [fitted_rows - calibration, calibration, rows - fitted_rows])


def _forecast_demand(history: History) -> tuple[models.Fitted[models.DemandModel], Array]:
    days = history.proper_days
    counts, weekdays = history.counts[days], None if history.weekdays is None else history.weekdays[days]
    held_out = days >= history.fitted_days
    demand = models.fit_demand(counts, weekdays, test_days=int(held_out.sum()))
    by_day = np.zeros(history.counts.shape)
    # The chosen model has learnt from the fitted days, so those get the forecast that has no weights.
    by_day[days] = models.forecast_days(counts, weekdays)
    by_day[days[held_out]] = models.forecast_days(counts, weekdays, demand.model)[held_out]
    return demand, by_day


def _parts(history: History) -> Array:
    rows = len(history.orders)
    return label_parts(
        len(history.fitted) if history.fitted_days < history.day_count else rows - rows // 5, rows
    )


def _fit_cancellation(
    history: History, features: dict[str, Array], parts: Array
) -> models.Fitted[models.CancellationModel] | None:
    if "cancelled" not in history.orders:
        return None
    cancelled = history.orders["cancelled"].to_numpy(bool)
    names = mostly_filled(features, np.arange(len(history.fitted)))
    usable = np.logical_and.reduce([parts == "train", *(np.isfinite(features[name]) for name in names)])
    if min(*np.bincount(cancelled[usable], minlength=2), (parts == "calibration").sum()) < FEWEST_CASES:
        return None
    return models.fit_cancellation_risk({**features, "cancelled": cancelled}, "cancelled", names, parts=parts)
