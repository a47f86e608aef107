"""What `fit` returns, and how it reads."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from courier_gym.fitting.comparison import Comparison
from courier_gym.fitting.estimates import Estimate
from courier_gym.fitting.forecasts import Forecasts
from courier_gym.fitting.grouping import Grouping
from courier_gym.fitting.history import History
from courier_gym.fitting.one_courier import OneCourierFit
from courier_gym.formatting import text_table
from courier_gym.models import Fitted
from courier_gym.scenarios.city import City

Rows = list[dict[str, str]]
_MEASURES = {
    "mae": ("MAE", "{:.2f}"),
    "rmse": ("RMSE", "{:.2f}"),
    "p90_error": ("90th-percentile error", "{:.2f}"),
    "coverage": ("promise kept", "{:.1%}"),
    "log_loss": ("log loss", "{:.4f}"),
    "auc": ("AUC", "{:.2f}"),
}


@dataclass(frozen=True, eq=False)
class FittedCity:
    city: City
    history: History
    forecasts: Forecasts
    grouping: Grouping
    estimates: tuple[Estimate, ...]
    one_courier: OneCourierFit
    comparison: Comparison

    def log_lines(self) -> list[str]:
        log, city = self.history.log, self.city
        span = " to ".join(dict.fromkeys((log.days[0].name, log.days[-1].name)))
        lines = [
            f"Orders: {len(log.orders):,}. Days: {len(log.days):,} ({span}), {city.test_days} held out. "
            f"Restaurants: {len(log.restaurants):,}. Zones: {city.map.zone_count}.",
            "Columns: " + ", ".join(f"{field} = {header}" for field, header in log.matched.items()) + ".",
        ]
        if log.ignored:
            lines.append(f"Not used: {', '.join(log.ignored)}.")
        for kind, counts in (("order", log.skipped_counts), ("shift", log.skipped_shift_counts)):
            lines += [
                f"Skipped {count:,} {kind}{'s' * (count != 1)}: {why}." for why, count in counts.items()
            ]
        return [*lines, *log.notes]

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
        return [f"{kind.capitalize()}: {found}." for kind, found in self.grouping.tries.items()]

    def estimate_rows(self) -> Rows:
        return [dataclasses.asdict(estimate) for estimate in self.estimates]

    def as_json(self) -> dict[str, Any]:
        log, forecasts = self.history.log, self.forecasts
        kind, found = list(self.grouping.tries.items())[-1]
        return {
            "orders": len(log.orders),
            "skipped": sum(log.skipped_counts.values()),
            "skipped_by_reason": dict(log.skipped_counts),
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
                "count": len(self.grouping.profiles),
                "silhouette": found.silhouette,
                "stability": found.stability,
                "profiles": self.grouping.profiles,
            },
            "values": self.estimate_rows(),
            "fleet_range": self.city.fleet_range,
            "one_courier": {
                **dataclasses.asdict(self.city.one_courier),
                "served_share": self.one_courier.served_share,
            },
            "verdict": self.comparison.verdict,
            "comparison": [
                {
                    "measure": match.measure,
                    "logged": match.logged,
                    "simulated": match.simulated,
                    "matches": match.holds,
                }
                for match in self.comparison.matches
            ],
        }

    def __str__(self) -> str:
        blocks = [
            self.log_lines(),
            *([caption, text_table(rows)] for caption, rows in self.model_tables()),
            [*self.segment_lines(), text_table(self.grouping.profiles)],
            [text_table(self.estimate_rows(), left={"value", "source", "how"})],
            [str(self.one_courier)],
            [text_table([match.row() for match in self.comparison.matches]), self.comparison.verdict],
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
