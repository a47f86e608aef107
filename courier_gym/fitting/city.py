"""From a log that has been read to a city, with an account of how it was fitted."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from courier_gym.fitting.calibration import Calibrator, fit_kitchens, with_patience
from courier_gym.fitting.days import fit_generator, fit_promises, logged_days
from courier_gym.fitting.fleet import count_shifts, staff, with_declines
from courier_gym.fitting.forecasts import Forecasts, fit_forecasts
from courier_gym.fitting.history import (
    FittedValue,
    History,
    count_fitted_days,
    draw_map,
    lay_out,
    time_zone_question,
)
from courier_gym.fitting.log import OrderLog
from courier_gym.fitting.one_courier import OneCourierFit, choose_one_courier
from courier_gym.fitting.segments import SegmentFit, fit_segments
from courier_gym.fitting.streets import StreetFit, assess_streets, travel_along
from courier_gym.fitting.travel import fit_travel
from courier_gym.fitting.validation import Validation, validate
from courier_gym.formatting import text_table
from courier_gym.models import DemandModel, Fitted
from courier_gym.scenarios.city import City
from courier_gym.scenarios.day import check_rows
from courier_gym.scenarios.rules import WhatIf
from courier_gym.scenarios.streets import Streets
from courier_gym.scenarios.travel import Travel

Rows = list[dict[str, str]]
_MEASURES = {
    "mae": ("MAE", "{:.2f}"),
    "rmse": ("RMSE", "{:.2f}"),
    "p90_error": ("90th-percentile error", "{:.2f}"),
    "coverage": ("promise kept", "{:.1%}"),
    "log_loss": ("log loss", "{:.4f}"),
    "auc": ("AUC", "{:.2f}"),
}
_SCALING_DAYS = 56  # the latest fitted days, on which the city is scaled down to one courier


@dataclass(frozen=True, eq=False)
class FittedCity:
    """What `fit` returns. It prints what was read, measured and assumed, and whether the city matches.

    Attributes:
        city: The scenario, for `gym.make(..., scenario=fitted.city)`.
        history: The log as it was read: `history.orders` has a row for each order.
        forecasts: The `demand`, `delivery_time` and `cancellation` models, each with its candidates' scores.
            The last two are None where the log has too few outcomes.
        segments: The segments of customers or zones that were found, with their `profiles`.
        values: Speeds, preparation times, the fleet and so on, each with `what`, `value`, `source` and `how`.
        streets: With `roads`, how much of the log the streets cover, and whether they explain it better than
            straight lines.
        one_courier: How `CourierAllocation-v0` scales the city down.
        validation: The simulation against the held-out days: `verdict`, `matches` and `misses`.
    """

    city: City
    history: History
    forecasts: Forecasts
    segments: SegmentFit
    values: tuple[FittedValue, ...]
    streets: StreetFit | None
    one_courier: OneCourierFit
    validation: Validation

    def log_lines(self) -> list[str]:
        """What was read: orders, days, sheets, columns and skipped rows."""
        log, city = self.history.log, self.city
        span = " to ".join(dict.fromkeys((log.days[0].name, log.days[-1].name)))
        return [
            f"Orders: {len(log.orders):,}. Days: {len(log.days):,} ({span}), {city.test_days} held out. "
            f"Restaurants: {len(log.restaurants):,}. Zones: {city.map.zone_count}.",
            *log.summary(),
        ]

    def model_tables(self) -> list[tuple[str, Rows]]:
        """Each model's caption, and its candidates' scores on orders that were not fitted."""
        forecasts = self.forecasts
        tables = [_model_table("Demand, orders a zone and quarter-hour", forecasts.demand)]
        if forecasts.delivery_time is None:
            tables.append(("Delivery time: no model, since the log has too few delivery times.", []))
        else:
            tables.append(_model_table("Delivery time, minutes", forecasts.delivery_time))
            if forecasts.estimate_mae is not None:
                tables[-1][1].append(
                    {"model": "the log's own estimate", "MAE": f"{forecasts.estimate_mae:.2f}"}
                )
        if forecasts.cancellation is not None:
            tables.append(_model_table("Cancellation risk", forecasts.cancellation))
        return tables

    def segment_lines(self) -> list[str]:
        """For customers and zones, whether they have segments."""
        return [f"{kind.capitalize()}: {found}." for kind, found in self.segments.tries.items()]

    def as_json(self) -> dict[str, Any]:
        """What `courier-gym fit --json` prints, as plain values."""
        log, forecasts = self.history.log, self.forecasts
        kind, found = list(self.segments.tries.items())[-1]
        return {
            "orders": len(log.orders),
            "skipped": sum(log.skipped_counts.values()),
            "skipped_by_reason": dict(log.skipped_counts),
            "declined_offers": log.declined_offers,
            "sheets": list(log.sheets),
            "columns": dict(log.matched),
            "notes": list(log.notes),
            "days": len(log.days),
            "test_days": self.city.test_days,
            "zones": self.city.map.zone_count,
            "demand": _model_json(forecasts.demand),
            "delivery_time": _model_json(forecasts.delivery_time, mae=None, coverage=None),
            "cancellation": _model_json(forecasts.cancellation),
            "segments": {
                "of": kind,
                "count": len(self.segments.profiles),
                "silhouette": found.silhouette,
                "stability": found.stability,
                "profiles": self.segments.profiles,
            },
            "values": list(map(dataclasses.asdict, self.values)),
            "promise": self.city.fit and self.city.fit.promise,
            "stacking": self.city.rules.stacking,
            "streets": self.streets and self.streets.as_json(),
            "fleet_range": self.city.fleet_range,
            "one_courier": {
                **dataclasses.asdict(self.city.one_courier),
                "served_share": self.one_courier.served_share,
            },
            "verdict": self.validation.verdict,
            "comparison": [
                {
                    "measure": match.measure,
                    "logged": None if match.holds is None else match.logged,
                    "simulated": match.simulated,
                    "matches": match.holds,
                }
                for match in self.validation.matches
            ],
        }

    def __str__(self) -> str:
        blocks = [
            self.log_lines(),
            *([caption, text_table(rows)] for caption, rows in self.model_tables()),
            [*self.segment_lines(), text_table(self.segments.profiles)],
            [text_table(list(map(dataclasses.asdict, self.values)), left={"value", "source", "how"})],
            *([self.streets.lines()] if self.streets else []),
            [str(self.one_courier)],
            [text_table([match.row() for match in self.validation.matches]), self.validation.verdict],
        ]
        return "\n\n".join("\n".join(filter(None, block)) for block in blocks)


def _model_table(title: str, fitted: Fitted[Any]) -> tuple[str, Rows]:
    rows = [
        {"model": score.candidate + " (used)" * (score.candidate == fitted.chosen)}
        | {_MEASURES[name][0]: _MEASURES[name][1].format(value) for name, value in score.measures.items()}
        for score in fitted.scores
    ]
    return (f"{title}:" if rows else f"{title}: {fitted.chosen}, with nothing held out to test it on."), rows


def _model_json(fitted: Fitted[Any] | None, **untested: None) -> dict[str, Any] | None:
    if fitted is None:
        return None
    candidates = {score.candidate: score.measures for score in fitted.scores}
    return {"model": fitted.chosen, **untested, **fitted.measures, "candidates": candidates}


def fit_city(
    log: OrderLog,
    name: str,
    *,
    streets: Streets | None,
    zones: int | None,
    fleet: int | None,
    promise: float | None,
    weights: Mapping[str, float],
    progress: Callable[[float], None],
) -> FittedCity:
    """Estimate everything from the earlier days, and validate it on the later ones."""
    check_rows("orders", log.orders["day"].value_counts().max())
    log = dataclasses.replace(log, notes=(*log.notes, *time_zone_question(log)))
    fitted_days = count_fitted_days(log)
    travel = Travel() if streets is None else travel_along(streets, log, fitted_days)
    history = lay_out(log, draw_map(log, fitted_days, zones, travel), fitted_days)
    segments = fit_segments(history, weights)
    progress(0.1)
    forecasts = fit_forecasts(history)
    progress(0.4)
    city = City(
        name=name,
        map=history.map,
        demand_model=forecasts.demand.model,
        days=logged_days(history, forecasts.by_day, segments.of_orders),
        test_days=history.day_count - fitted_days,
        segments=segments.segments,
        what_if=WhatIf(replay=True),
    )
    city, values = _fit_operations(city, history, fleet, promise)
    progress(0.75)
    demand = fit_generator(city, history)
    city = dataclasses.replace(city, demand=demand)
    if not city.test_days:  # agents may read the profile, and this one holds the very days that they play
        city = dataclasses.replace(city, demand_model=DemandModel.without_history(city.map.zone_count))
    one_courier = choose_one_courier(
        dataclasses.replace(city, days=city.days[:fitted_days][-_SCALING_DAYS:], test_days=0)
    )
    progress(0.9)
    validation = validate(city, demand, history)
    record = city.fit and validation.added_to(city.fit)
    city = dataclasses.replace(city, one_courier=one_courier.one_courier, fit=record)
    return FittedCity(
        city=city,
        history=history,
        forecasts=forecasts,
        segments=segments,
        values=values,
        streets=None if streets is None else assess_streets(history, streets),
        one_courier=one_courier,
        validation=validation,
    )


def _fit_operations(
    city: City, history: History, fleet: int | None, promise: float | None
) -> tuple[City, tuple[FittedValue, ...]]:
    """What the simulation needs beyond orders: first what the log's events show, then what a replay must."""
    travel = fit_travel(history)
    city_map = dataclasses.replace(city.map, slowdown_by_hour=travel.slowdown_by_hour)
    rules = dataclasses.replace(travel.rules, pay_per_order=0, pay_per_hour=0)  # no log tells the pay
    city, declines = with_declines(dataclasses.replace(city, map=city_map, rules=rules), history)
    kitchens = fit_kitchens(history, travel)

    calibrator = Calibrator(history)
    city, travel, kitchens, supply = staff(city, history, travel, kitchens, calibrator, fleet)
    days = tuple(kitchens.cook(day, history.rows(number)) for number, day in enumerate(city.days))
    city, promised = fit_promises(dataclasses.replace(city, days=days), history, promise)
    values = [
        *travel.values,
        *kitchens.values(history, calibrated=calibrator.has_times),
        supply,
        *declines,
        promised,
    ]
    if city.fit and history.log.shifts is not None:
        rows_per_shift = sum(len(day.shifts) for day in days) / count_shifts(days)
        city = dataclasses.replace(city, fit=dataclasses.replace(city.fit, rows_per_shift=rows_per_shift))
    city, patience = with_patience(city, history, travel, calibrator)
    return city, (*values, *patience)
