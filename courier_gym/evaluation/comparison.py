"""From played episodes to rows that are compared with each other, and the guardrails on a win."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from courier_gym.evaluation.jobs import Job, describe_settings
from courier_gym.evaluation.playing import Episode
from courier_gym.evaluation.results import Difference, FleetRange, Result, direction, grouped, leagues
from courier_gym.evaluation.shadow import Shadow, summarise_shadow
from courier_gym.evaluation.statistics import Sample

Played = Mapping[Job, Sequence[Episode]]
_VERDICTS = {1: "better", 0: "tie", -1: "worse", None: "one day"}
# For each metric: what it stands for, its unit, and the factor that gives that unit.
_GUARDRAILS = {
    "click_to_door_p90": ("the late tail (90th-percentile click-to-door)", "minutes", 1),
    "undelivered": ("the share of lost orders", "points", 100),
    "turned_away_share": ("the share of orders turned away", "points", 100),
}


def rows_of(played: Played) -> list[Result]:
    rows = []
    for jobs in grouped((job for job in played if not job.driver), lambda job: (job.case, job.agent)):
        case, seeds = jobs[0].case, jobs[0].seeds
        sample = Sample([played[job] for job in jobs], list(map(case.day_of, seeds)), np.ones(len(seeds)))
        # Several checkpoints are a sample of training runs, whose mean is not known exactly.
        exact = sample.episodes[0][0].details.get("exact_return") if len(jobs) == 1 else None
        rows.append(_row(case.scenario, jobs[:1], sample, exact))
    return rows


def pooled_rows(rows: Sequence[Result]) -> list[Result]:
    """One row for each agent that played every scenario with the same settings."""
    count = len({row.scenario for row in rows})
    pooled = []
    for parts in grouped(rows, lambda row: (describe_settings(row.settings), row.agent)):
        if len(parts) == count > 1:
            sample = Sample.pooled([part.sample for part in parts])
            known = [part.exact_return for part in parts if part.exact_return is not None]
            exact = sum(known) / count if len(known) == count else None
            pooled.append(
                _row(f"all {count} scenarios", [part.job for part in parts if part.job], sample, exact)
            )
    return pooled


def compared(rows: Sequence[Result], incumbent: str | None, measure: str) -> list[Result]:
    """The rows with their differences from the incumbent and from the sweep's first values."""
    additions: dict[int, dict[str, Any]] = {id(row): {} for row in rows}
    for league in leagues(rows):
        base = next((row for row in league if row.agent == incumbent), None)
        for row in league:
            if base is not None and row is not base:
                additions[id(row)] |= _against(row, base, measure, len(league) - 1)
    for first, *others in grouped(rows, lambda row: (row.scenario, _assumed_fleet(row), row.agent)):
        for row in others:
            change = _difference(row, first, describe_settings(first.settings), measure, len(others))
            additions[id(row)]["change"] = change
    return [dataclasses.replace(row, **additions[id(row)]) for row in rows]


def fleet_ranges(rows: Sequence[Result]) -> list[FleetRange]:
    assumed = [(row, row.job.case.swept) for row in rows if row.job and _assumed_fleet(row) is not None]
    ranges = []
    for group in grouped(assumed, lambda pair: (pair[0].scenario, describe_settings(pair[1]), pair[0].agent)):
        (first, swept), fleets = group[0], [row for row, _ in group]
        shared = [name for name in first.metrics if all(name in row.metrics for row in fleets)]
        metrics = {name: _span(row.metrics[name] for row in fleets) for name in shared}
        change = _span(row.change.mean for row in fleets if row.change) if first.change else None
        sizes = _span(row.settings["fleet"] for row in fleets)
        ranges.append(FleetRange(first.scenario, swept, first.agent, sizes, metrics, change))
    return ranges


def shadows_of(played: Played) -> list[Shadow]:
    return [
        summarise_shadow(
            jobs[0].case.scenario,
            jobs[0].case.settings,
            jobs[0].agent.label,
            [episode for job in jobs for episode in played[job]],
        )
        for jobs in grouped((job for job in played if job.driver), lambda job: (job.case, job.agent))
    ]


def _row(scenario: str, jobs: list[Job], sample: Sample, exact_return: float | None) -> Result:
    """`jobs` has one for each scenario in the row."""
    first, seen = jobs[0], [job.days_trained_on() for job in jobs]
    mean, ci95 = sample.estimate("return")
    return Result(
        first.env_id,
        scenario,
        first.case.settings,
        first.agent.label,
        episodes=len(sample.days),
        days=len(set(sample.days)),
        checkpoints=len(sample.episodes),
        mean_return=mean,
        ci95=ci95,
        metrics={name: sample.mean(name) for name in sample.metrics},
        exact_return=exact_return,
        days_trained_on=None if None in seen else len({day for days in seen for day in days or ()}),
        sample=sample,
        job=first if len(jobs) == 1 else None,
    )


def _difference(row: Result, base: Result, against: str, measure: str, comparisons: int) -> Difference:
    estimate, exact = row.sample.estimate(measure, base.sample, comparisons), None
    sign = estimate.sign()
    if measure == "return" and row.exact_return is not None and base.exact_return is not None:
        exact = round(row.exact_return - base.exact_return, 9) + 0.0
        sign = (exact > 0) - (exact < 0)
    return Difference(measure, against, *estimate, _VERDICTS[sign and sign * direction(measure)], exact)


def _against(row: Result, base: Result, measure: str, comparisons: int) -> dict[str, Any]:
    difference = _difference(row, base, base.agent, measure, comparisons)
    wins = difference.verdict == "better"
    warnings = guardrails(row.sample, base.sample, comparisons, by_zone=row.job is not None) if wins else ()
    return {"difference": difference, "warnings": warnings}


def _assumed_fleet(row: Result) -> int | None:
    return row.job.case.assumed_fleet if row.job else None


def _span(values: Iterable[Any]) -> tuple[Any, Any]:
    listed = list(values)
    return min(listed), max(listed)


def guardrails(challenger: Sample, incumbent: Sample, comparisons: int, by_zone: bool) -> tuple[str, ...]:
    """Each measure whose paired interval lies wholly on the bad side. Zones share one error rate."""
    first = challenger.episodes[0][0]
    found = []
    for metric, (meaning, unit, factor) in _GUARDRAILS.items():
        if (
            metric in first.metrics
            and (rise := challenger.estimate(metric, incumbent, comparisons)).sign() == 1
        ):
            found.append(f"{meaning} rises by {factor * rise.mean:.2f} {unit}")
    zone_count = len(first.details["zone"][0]) if by_zone and "zone" in first.details else 0
    for zone in range(zone_count):
        rise = challenger.estimate(group_minutes("zone", zone), incumbent, comparisons * zone_count)
        if rise.sign() == 1:
            found.append(f"zone {zone} gets {rise.mean:.2f} more avoidable minutes an order")
    return tuple(found)


def group_minutes(kind: str, member: int) -> Callable[[Episode], float]:
    """The measure "avoidable minutes in this zone, hour or segment"."""

    def measure(episode: Episode) -> float:
        orders, minutes = episode.details[kind]
        return float(minutes[member] / orders[member]) if orders[member] else math.nan

    return measure
