"""What `evaluate` returns."""

import dataclasses
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from courier_gym.errors import CourierGymError, unknown
from courier_gym.evaluation.results import Difference, FleetRange, Result
from courier_gym.evaluation.shadow import Shadow

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Evaluation:
    env: str
    measure: str  # the headline: "avoidable_minutes" on a city, and elsewhere "return"
    incumbent: str | None
    results: list[Result]
    pooled: list[Result]  # over the scenarios, where there are several
    fleet_ranges: list[FleetRange]
    shadows: list[Shadow]
    left_out: dict[str, str]  # why each agent that was not asked for by name could not play
    made_by: dict[str, Any] = field(compare=False)  # versions, seeds and every parameter

    def __getitem__(self, agent: str) -> Result:
        """An agent's one row: with several scenarios, the pooled one."""
        rows = [row for row in self.pooled or self.results if row.agent == agent]
        if not rows:
            raise unknown("agent", agent, {row.agent: None for row in self.pooled or self.results})
        if len(rows) > 1:
            raise CourierGymError(
                f"{agent!r} has {len(rows)} rows: choose among `results` by their `settings`."
            )
        return rows[0]

    def __repr__(self) -> str:
        from courier_gym.evaluation.printing import evaluation_text

        return evaluation_text(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain values. Clock times stand apart under "timing", so that all the rest repeats exactly."""
        return {
            "results": list(map(_repeatable, self.results)),
            "pooled": list(map(_repeatable, self.pooled)),
            "fleet_ranges": list(map(_repeatable, self.fleet_ranges)),
            "shadow": list(map(_repeatable, self.shadows)),
            "left_out": self.left_out,
            "made_by": self.made_by,
            "timing": {
                "results": list(map(_timing, self.results)),
                "shadow": list(map(_timing, self.shadows)),
            },
        }

    def table(self) -> "pd.DataFrame":
        """A row for each result and each pooled result."""
        return _frame([_flat(row) for row in (*self.results, *self.pooled)])

    def episode_table(self) -> "pd.DataFrame":
        """A row for each episode."""
        return _frame(
            [
                {
                    **_names(row),
                    "checkpoint": checkpoint,
                    "seed": one.seed,
                    "return": one.total,
                    **one.metrics,
                }
                for row in self.results
                for checkpoint, episodes in enumerate(row.sample.episodes)
                for one in episodes
            ]
        )


def _repeatable(row: Any) -> dict[str, Any]:
    values = {item.name: getattr(row, item.name) for item in dataclasses.fields(row) if item.compare}
    return {
        name: _repeatable(value) if isinstance(value, Difference) else value for name, value in values.items()
    }


def _timing(row: Result | Shadow) -> dict[str, Any]:
    names = [name for name in dir(row) if "seconds" in name]
    return {name: getattr(row, name) for name in ("scenario", "settings", "agent", *names)}


def _names(row: Result) -> dict[str, Any]:
    return {"env": row.env, "scenario": row.scenario, **row.settings, "agent": row.agent}


def _flat(row: Result) -> dict[str, Any]:
    flat = _names(row) | {"episodes": row.episodes, "days": row.days, "checkpoints": row.checkpoints}
    flat["mean_return"] = row.mean_return
    flat["return_low"], flat["return_high"] = row.ci95 or (None, None)
    for name, paired in (("difference", row.difference), ("change", row.change)):
        if paired is not None:
            flat |= {f"{name}_in": paired.measure, f"{name}_from": paired.against, name: paired.mean}
            flat[f"{name}_low"], flat[f"{name}_high"] = paired.ci95 or (None, None)
            flat[f"{name}_verdict"] = paired.verdict
    return flat | row.metrics | {"seconds_per_decision": row.seconds_per_decision}


def _frame(rows: list[dict[str, Any]]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(
        rows, columns=list({name: None for row in sorted(rows, key=len)[::-1] for name in row})
    )
