"""An evaluation's tables as rows of text, for the terminal and the report alike."""

import math
from collections.abc import Sequence

from courier_gym.evaluation.cases import describe_settings
from courier_gym.evaluation.intervals import Estimate
from courier_gym.evaluation.league import leagues
from courier_gym.evaluation.results import Difference, FleetRange, Result, direction
from courier_gym.evaluation.shadow import Shadow
from courier_gym.policies.guard import FAULTS

Cells = list[dict[str, str]]

# The metrics that a league table shows where the env has them: heading and format.
SHOWN = {
    "click_to_door": ("to door", ".1f"),
    "promises_kept": ("on time", ".1%"),
    "undelivered": ("lost", ".2%"),
    "served_share": ("served", ".1%"),
    "accuracy": ("accuracy", ".1%"),
}
MEASURE_NAMES = {"return": "return", "avoidable_minutes": "avoidable min"}


def ranked(league: Sequence[Result], measure: str) -> list[Result]:
    return sorted(league, key=lambda row: -direction(measure) * row.metrics.get(measure, row.mean_return))


def league_cells(league: Sequence[Result], measure: str, env_id: str) -> Cells:
    incumbent = next((row.difference.against for row in league if row.difference), None)
    cells = []
    for row in ranked(league, measure):
        line = {"agent": row.agent + f" ({row.checkpoints} checkpoints)" * (row.checkpoints > 1)}
        line[MEASURE_NAMES[measure]] = with_margin(row.estimate(measure))
        if incumbent is not None:
            line |= _paired(f"vs {incumbent}", row.difference)
        line |= metric_cells(row) | {"decision": duration(row.seconds_per_decision)}
        if any(other.env != env_id for other in league):
            line["view"] = row.env.removeprefix("Courier").removesuffix("-v0").lower()
        cells.append(line)
    return cells


def scenario_cells(rows: Sequence[Result], measure: str) -> Cells:
    """The headline measure alone, with a column for each agent."""
    blank = dict.fromkeys((row.agent for row in rows), "")
    return [
        {f"{MEASURE_NAMES[measure]} on": title_of(league[0]), **blank}
        | {row.agent: f"{row.sample.mean(measure):,.2f}" for row in league}
        for league in leagues(rows)
    ]


def sweep_cells(rows: Sequence[Result], measure: str) -> Cells:
    """`rows` are one scenario's, in the order in which they are to stand."""
    return [
        {"agent": row.agent, **{key: str(value) for key, value in row.settings.items()}}
        | {MEASURE_NAMES[measure]: with_margin(row.estimate(measure))}
        | _paired("change", row.change)
        | metric_cells(row)
        for row in rows
    ]


def range_cells(ranges: Sequence[FleetRange]) -> Cells:
    cells = []
    for one in ranges:
        line = {"agent": one.agent, **{key: str(value) for key, value in one.settings.items()}}
        line["avoidable min"] = _between(one.metrics["avoidable_minutes"], ".2f")
        if any(other.change for other in ranges):
            line["change"] = _between(one.change, "+.2f") if one.change else ""
        shown = {name: how for name, how in SHOWN.items() if name in one.metrics}
        cells.append(line | {head: _between(one.metrics[name], form) for name, (head, form) in shown.items()})
    return cells


def guard_cells(league: Sequence[Result]) -> Cells:
    """Totals over all episodes."""
    return [
        {"guarded agent": row.agent}
        | {name: f"{row.sample.values(f'guard_{name}').sum():,.0f}" for name in ("decisions", *FAULTS)}
        for row in league
        if "guard_decisions" in row.metrics
    ]


def shadow_cells(shadows: Sequence[Shadow]) -> Cells:
    return [
        {
            "challenger": one.agent,
            "decisions": f"{one.decisions:,}",
            "agreement": f"{one.agreement:.1%}",
            "decision": duration(one.seconds_per_decision),
            "slowest": duration(one.slowest_seconds),
            "incumbent's": duration(one.incumbent_seconds_per_decision),
        }
        for one in shadows
    ]


def where_they_differ(shadow: Shadow) -> list[str]:
    lines = [
        f"{swap['count']:,} times {swap['challenger']} instead of {swap['incumbent']}"
        for swap in shadow.swaps[:3]
    ]
    sentences = [f"Most often: {'; '.join(lines)}."] if lines else []
    hours = sorted(shadow.by_hour, key=lambda hour: (hour["agreement"] - 1) * hour["decisions"])[:3]
    if lines and hours:
        parts = (f"{hour['hour']:02}:00 ({hour['agreement']:.0%} agreement)" for hour in hours)
        sentences.append(f"Hours with the most differences: {', '.join(parts)}.")
    for first in shadow.examples[:1]:
        where = f", at {first['where']}" if first["where"] else ""
        sentences.append(f"First in the episode with seed {first['seed']}, step {first['step']}{where}.")
    return sentences


def title_of(row: Result | Shadow) -> str:
    return row.scenario + (f" with {describe_settings(row.settings)}" if row.settings else "")


def extent_of(row: Result) -> str:
    episodes = f"{row.episodes:,} episode{'s' * (row.episodes > 1)}"
    return episodes if row.days == row.episodes else f"{episodes} of {row.days} day{'s' * (row.days > 1)}"


def with_margin(estimate: Estimate | Difference, sign: str = "") -> str:
    if math.isnan(estimate.mean):
        return "-"
    margin = "" if estimate.ci95 is None else f" ± {estimate.ci95[1] - estimate.mean:,.2f}"
    return f"{estimate.mean:{sign},.2f}{margin}"


def duration(seconds: float) -> str:
    if seconds >= 1e-3:
        return f"{seconds * 1e3:,.1f} ms"
    return f"{seconds * 1e6:.1f} µs"


def _paired(heading: str, difference: Difference | None) -> dict[str, str]:
    if difference is None:
        return {heading: "", "verdict": ""}
    return {heading: with_margin(difference, "+"), "verdict": difference.verdict}


def metric_cells(row: Result, columns: dict[str, tuple[str, str]] = SHOWN) -> dict[str, str]:
    return {
        heading: "-" if math.isnan(row.metrics[name]) else format(row.metrics[name], form)
        for name, (heading, form) in columns.items()
        if name in row.metrics
    }


def _between(span: tuple[float, float], form: str) -> str:
    return f"{span[0]:{form}} to {span[1]:{form}}"
