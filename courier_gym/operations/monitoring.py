"""A fitted city's models, scored on newer orders."""

import dataclasses
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from courier_gym import storage
from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.fitting.city import FittedCity
from courier_gym.fitting.forecasts import known_at_placement
from courier_gym.fitting.history import RAINING, History, lay_out
from courier_gym.fitting.log import LogOptions, Reading, read_log
from courier_gym.formatting import text_table
from courier_gym.models import CancellationModel, DeliveryTimeModel, DemandModel
from courier_gym.models.outcomes import risk_measures
from courier_gym.operations.drift import CAUSES, SIGNALS, Change, Daily, find_changes
from courier_gym.scenarios.city import CITY_FILE, CityMap
from courier_gym.scenarios.loading import load_city, load_scenario

MONITOR_FILE = "monitor.npz"
_REFERENCE_DAYS = 28
_WHOLE_DAY = 0.8  # share of a day's usual orders that the log must span for its supply to count
_COLUMNS = {
    "orders": ("orders", "{:,}"),
    "demand_mae": ("demand MAE", "{:.2f}"),
    "mae": ("delivery-time MAE", "{:.2f}"),
    "coverage": ("promise kept", "{:.1%}"),
}


@dataclass(frozen=True, eq=False)
class Monitor:
    reading: Reading
    map: CityMap
    demand: DemandModel
    delivery_time: DeliveryTimeModel | None
    cancellation: CancellationModel | None
    reference: dict[str, Daily]  # by signal
    city_digest: str = ""  # of the city's file that was written with it; format 1 has none
    prep_field: str = ""  # "ready" or "quoted_prep", which must not be compared; format 1 mixes them


def save_monitor(fitted: FittedCity, folder: Path) -> None:
    """Write the monitor beside the city's file."""
    history, forecasts = fitted.history, fitted.forecasts
    delivery_time = forecasts.delivery_time.model if forecasts.delivery_time else None
    scores = _score_orders(history, forecasts.features, delivery_time)
    scores.loc[history.parts == "train", ["error", "kept"]] = np.nan  # a model flatters its own train part
    prep_field = "ready" if history.has("ready") else "quoted_prep"
    signals = _daily_signals(history, scores, forecasts.demand.model, prep_field)
    monitor = Monitor(
        reading=history.log.reading,
        map=fitted.city.map,
        demand=forecasts.demand.model,
        delivery_time=delivery_time,
        cancellation=forecasts.cancellation.model if forecasts.cancellation else None,
        reference={name: daily.last(_REFERENCE_DAYS) for name, daily in signals.items()},
        city_digest=_digest(folder / CITY_FILE),
        prep_field=prep_field,
    )
    storage.save(monitor, folder / MONITOR_FILE)


def _score_orders(
    history: History, features: dict[str, Array], model: DeliveryTimeModel | None
) -> pd.DataFrame:
    """Each order's minutes, the model's error, whether its promise was kept, and whether it fell back."""
    minutes = history.delivery_minutes
    scores = pd.DataFrame({"minutes": minutes, "error": np.nan, "kept": np.nan, "fell_back": False})
    if model is None:
        return scores
    kept = np.where(np.isnan(minutes), np.nan, minutes <= model.promise(features))
    return scores.assign(
        error=np.abs(minutes - model.predict(features)), kept=kept, fell_back=model.falls_back(features)
    )


def _daily_signals(
    history: History, scores: pd.DataFrame, demand: DemandModel, prep_field: str
) -> dict[str, Daily]:
    """The signals of `drift.SIGNALS` that this log has."""
    orders = history.orders
    usual = _usual_orders(history, demand).sum(axis=2)
    expected = np.maximum((usual * history.spanned).sum(axis=1), 1)
    ratio = history.counts.sum(axis=(1, 2)) / expected
    signals = {"demand": Daily(ratio, np.maximum(ratio, 1) / expected)}
    own_model = ~scores["fell_back"]  # the simple model is known to be worse, which is no drift
    by_order = {
        "distance": orders["distance_km"],
        "preparation time": orders.get(prep_field)
        if prep_field
        else pd.Series(history.prep_minutes, orders.index),
        "delivery time": scores["minutes"],
        "delivery-time error": scores["error"].where(own_model),
        "promises kept": scores["kept"].where(own_model),
        "cancellations": orders.get("cancelled"),
    }
    for name, values in by_order.items():
        if values is not None and values.count() > 1:
            days = values.astype(float).groupby(orders["day"]).agg(["mean", "count"]).dropna()
            signals[name] = Daily(days["mean"].to_numpy(), values.var() / days["count"].to_numpy())
    whole_days = np.flatnonzero(expected >= _WHOLE_DAY * usual.sum(axis=1))
    for name, by_day in _supply(history).items():
        if len(values := by_day[by_day.index.isin(whole_days)]):
            signals[name] = Daily(values.to_numpy(float), np.zeros(len(values)))
    return signals


def _usual_orders(history: History, demand: DemandModel) -> Array:
    """(days, QUARTERS, zones) from the saved profile."""
    if history.weekdays is None:
        return np.broadcast_to(demand.profile.mean(axis=0), history.counts.shape)
    return np.asarray(demand.profile[history.weekdays % len(demand.profile)])


def _supply(history: History) -> "dict[str, pd.Series[float]]":
    shifts, orders = history.log.shifts, history.orders
    supply = {}
    if shifts is not None:
        supply["supply"] = (shifts["off"] - shifts["on"]).groupby(shifts["day"]).sum() / 60
    if "courier" in orders:
        supply["active couriers"] = (
            orders[orders["courier"] != ""].groupby("day")["courier"].nunique().astype(float)
        )
    return supply


@dataclass(frozen=True)
class CheckResult:
    """What `check` returns. It prints the scores, the signals and a verdict.

    Attributes:
        orders: How many orders were scored.
        skipped: How many rows could not be used.
        days: How many days they span.
        columns: The header that held each field.
        sheets: The sheets that were read, if the log is a workbook.
        reading: Sentences on how the log was read.
        changes: For each `signal` that both logs have: its value `before` and `now`, the `p_value`, and
            whether it `drifted`.
        scores: Rows of `orders`, `demand_mae`, `mae` and `coverage`, by "all", "zone", "hour" and "weather".
        cancellation: The `expected` and the `cancelled` share, and the model's `log_loss` and `auc`. None
            without a model or without cancellations to compare.
        fallbacks: How many orders got the simple delivery-time model.
        lacking: For each input of the models, how many orders had it missing or stale.
    """

    orders: int
    skipped: int
    days: int
    columns: dict[str, str]
    sheets: list[str]
    reading: list[str]
    changes: list[Change]
    scores: dict[str, list[dict[str, Any]]]
    cancellation: dict[str, float] | None
    fallbacks: int
    lacking: dict[str, int]

    @property
    def drifted(self) -> list[str]:
        """The signals that have moved, causes before effects. Empty if the city still holds."""
        return [change.signal for change in self.changes if change.drifted]

    @property
    def verdict(self) -> str:
        """ "No drift.", or a sentence that names the cause."""
        moved = [change for change in self.changes if change.drifted]
        if not moved:
            return "No drift."
        named = [change for change in moved if change.signal in CAUSES] or moved
        parts = ("{} went from {} to {}".format(change.signal, *change.shown()) for change in named)
        return f"Refit: {'; '.join(parts)}."

    def as_json(self) -> dict[str, Any]:
        """What `courier-gym check --json` prints, as plain values."""
        return {"drifted": self.drifted, "verdict": self.verdict, **dataclasses.asdict(self)}

    def __str__(self) -> str:
        lines = [f"Orders: {self.orders:,}. Skipped: {self.skipped:,}. Days: {self.days:,}.", *self.reading]
        if self.lacking:
            inputs = ", ".join(f"{name} ({count:,})" for name, count in self.lacking.items())
            lines.append(f"Missing or stale: {inputs}. Orders given the simple model: {self.fallbacks:,}.")
        if self.cancellation:
            risk = (
                "Cancellation risk: {expected:.1%} expected, {cancelled:.1%} seen, log loss {log_loss:.4f}."
            )
            lines.append(risk.format(**self.cancellation))
        if unchecked := [name for name in SIGNALS if name not in [change.signal for change in self.changes]]:
            lines.append(f"Not in both logs, so not checked: {', '.join(unchecked)}.")
        tables = [text_table([_shown(key, row) for row in rows]) for key, rows in self.scores.items()]
        changes = [
            dict(zip(("signal", "fitted log", "now"), (change.signal, *change.shown()), strict=True))
            | {"drift": "YES" if change.drifted else "no"}
            for change in self.changes
        ]
        return "\n\n".join(["\n".join(lines), *tables, text_table(changes), self.verdict])


def _shown(key: str, row: dict[str, Any]) -> dict[str, str]:
    cells = {
        title: "-" if row[name] is None else form.format(row[name])
        for name, (title, form) in _COLUMNS.items()
    }
    return {"" if key == "all" else key: str(row[key]), **cells}


def check(scenario: str | Path, logs: Any, **log_options: Unpack[LogOptions]) -> CheckResult:
    """Score a fitted city's models on newer orders, and look for drift.

    Each signal is compared with the fitted log's last 28 days. One check raises a false alarm 1% of the time.

    Args:
        scenario: A folder that `fit` wrote.
        logs: The newer orders: a file, a DataFrame, or a list of them.
        **log_options: Any keyword of `courier_gym.fitting.log.read_log`, such as `couriers` or `columns`.
            By default the orders are read as the fitted log was, in its time zone.

    Returns:
        The scores and the signals. Its `drifted` is empty while the city still holds.

    Raises:
        CourierGymError: The orders cannot be read, or are from another city, or the folder's files are not
            from one fit.
    """
    monitor = _load_monitor(scenario)
    log = read_log(logs, like=monitor.reading, **log_options)
    history = lay_out(log, monitor.map, len(log.days))
    forecasts = _forecast_demand(history, monitor)
    features = known_at_placement(history, forecasts)
    models = [model for model in (monitor.delivery_time, monitor.cancellation) if model is not None]
    needed = [name for model in models for name in model.features]
    features = {name: np.full(len(log.orders), np.nan) for name in needed} | features
    scores = _score_orders(history, features, monitor.delivery_time)
    signals = _daily_signals(history, scores, monitor.demand, monitor.prep_field)
    lacking = {name: int(np.isnan(features[name]).sum()) for name in needed}
    return CheckResult(
        orders=len(log.orders),
        skipped=sum(log.skipped_counts.values()),
        days=len(log.days),
        columns=dict(log.matched),
        sheets=list(log.sheets),
        reading=log.summary(),
        changes=find_changes(monitor.reference, signals),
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
    folder = Path(scenario)
    monitor = storage.load(Monitor, folder / MONITOR_FILE)
    if (folder / CITY_FILE).exists() and not _belongs_in(folder, monitor):
        raise CourierGymError(
            f"{folder / MONITOR_FILE} was not written with the {CITY_FILE} beside it, so it would check "
            "another city. Fit again, or restore both files from one fit."
        )
    return monitor


def _belongs_in(folder: Path, monitor: Monitor) -> bool:
    if monitor.city_digest:
        return monitor.city_digest == _digest(folder / CITY_FILE)
    # Format 1 is told by what both files hold: the map and the demand.
    city = load_city(folder)
    shared = ("origin", "restaurants", "hubs", "slowdown_by_hour")
    return all(np.array_equal(getattr(monitor.map, name), getattr(city.map, name)) for name in shared) and (
        city.demand is not None and np.array_equal(monitor.demand.profile, city.demand.rates)
    )


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _forecast_demand(history: History, monitor: Monitor) -> Array:
    """Outside the span of the log, orders are unknown, not absent: the usual ones stand in."""
    usual = _usual_orders(history, monitor.demand)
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
