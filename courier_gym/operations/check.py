"""A fitted city's models, scored on newer orders."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from courier_gym import storage
from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.fitting.features import known_at_placement
from courier_gym.fitting.history import RAINING, History, lay_out
from courier_gym.fitting.log import read_log
from courier_gym.models.outcomes import risk_measures
from courier_gym.operations.checked import Checked
from courier_gym.operations.drift import find_changes
from courier_gym.operations.monitor import (
    MONITOR_FILE,
    Monitor,
    daily_signals,
    score_orders,
    usual_orders,
)
from courier_gym.scenarios.loading import load_scenario


def check(
    scenario: str | Path,
    logs: Any,
    *,
    couriers: Any = (),
    columns: Mapping[str, str] | None = None,
    near: tuple[float, float] | None = None,
    dates: str | None = None,
) -> Checked:
    """Score the models in a folder that `fit` wrote on newer `logs`, and look for drift."""
    monitor = _load_monitor(scenario)
    log = read_log(logs, couriers=couriers, columns=columns, near=near, dates=dates, like=monitor.reading)
    history = lay_out(log, monitor.map, len(log.days))
    forecasts = _forecast_demand(history, monitor)
    features = known_at_placement(history, forecasts)
    models = [model for model in (monitor.delivery_time, monitor.cancellation) if model is not None]
    needed = [name for model in models for name in model.features]
    features = {name: np.full(len(log.orders), np.nan) for name in needed} | features
    scores = score_orders(history, features, monitor.delivery_time)
    lacking = {name: int(np.isnan(features[name]).sum()) for name in needed}
    return Checked(
        orders=len(log.orders),
        skipped=sum(log.skipped_counts.values()),
        days=len(log.days),
        changes=find_changes(monitor.reference, daily_signals(history, scores, monitor.demand)),
        scores=_score_tables(history, scores, forecasts),
        cancellation=_score_cancellations(history, features, monitor),
        fallbacks=int(scores["fell_back"].sum()),
        lacking={name: count for name, count in lacking.items() if count},
    )


def _load_monitor(scenario: str | Path) -> Monitor:
    if not isinstance(scenario, str | Path):
        raise CourierGymError("check takes the folder that `fit` wrote, as its `out`.")
    if not (Path(scenario) / MONITOR_FILE).exists():
        load_scenario(scenario)  # for its message, which names the nearest scenario
        raise CourierGymError(
            f"{scenario} has no logged days to compare with: name a folder that `fit` wrote."
        )
    return storage.load(Monitor, Path(scenario) / MONITOR_FILE)


def _forecast_demand(history: History, monitor: Monitor) -> Array:
    """Outside the span of the log, orders are unknown, not absent: the usual ones stand in."""
    usual = usual_orders(history, monitor.demand)
    counts = np.where(history.spanned[:, :, None], history.counts, usual)
    days = zip(counts, usual, strict=True)
    return np.array(
        [dataclasses.replace(monitor.demand, profile=own[None]).through_day(day) for day, own in days]
    )


def _score_tables(
    history: History, scores: pd.DataFrame, forecasts: Array
) -> dict[str, list[dict[str, Any]]]:
    """Overall, and by zone, hour and weather: orders, both models' mean absolute errors, and coverage."""
    day, quarter, zone = np.nonzero(np.broadcast_to(history.spanned[:, :, None], forecasts.shape))
    misses = np.abs(forecasts - history.counts)[day, quarter, zone]
    cells = _labelled(pd.DataFrame({"miss": misses, "day": day, "hour": quarter // 4, "zone": zone}), history)
    orders = _labelled(scores.join(history.orders[["day", "hour", "zone"]]), history)
    tables = {}
    for key in ("all", "zone", "hour", "weather"):
        table = orders.groupby(key).agg(
            orders=("day", "size"), mae=("error", "mean"), coverage=("kept", "mean")
        )
        table["demand_mae"] = cells.groupby(key)["miss"].mean()
        records = table.reset_index().replace(np.nan, None).to_dict("records")
        tables[key] = [{str(name): value for name, value in record.items()} for record in records]
    return tables


def _labelled(rows: pd.DataFrame, history: History) -> pd.DataFrame:
    wet = history.rain[rows["day"], rows["hour"]] > RAINING
    return rows.assign(all="all", weather=np.where(wet, "rain", "dry") if history.has("rain") else "unknown")


def _score_cancellations(
    history: History, features: dict[str, Array], monitor: Monitor
) -> dict[str, float] | None:
    if monitor.cancellation is None or "cancelled" not in history.orders:
        return None
    cancelled, risk = history.orders["cancelled"].to_numpy(float), monitor.cancellation.risk(features)
    return {
        "expected": float(risk.mean()),
        "cancelled": float(cancelled.mean()),
        **risk_measures(risk, cancelled),
    }
