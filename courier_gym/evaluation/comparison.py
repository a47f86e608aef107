"""From played episodes to rows that are compared with each other, and the guardrails on a win."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from courier_gym.evaluation.jobs import Job, describe_settings
from courier_gym.evaluation.playing import Episode
from courier_gym.evaluation.results import Difference, FleetRange, Result, grouped, leagues
from courier_gym.evaluation.shadow import Shadow, summarise_shadow
from courier_gym.evaluation.statistics import Sample

Played = Mapping[Job, Sequence[Episode]]
# For each metric: what it stands for, its unit, and the factor that gives that unit.
_WATCHED = {
    "click_to_door_p90": ("the late tail (90th-percentile click-to-door)", "minutes", 1),
    "undelivered": ("the share of lost orders", "points", 100),
    "turned_away_share": ("the share of orders turned away", "points", 100),
}


def rows_of(played: Played) -> list[Result]:
    rows = []
    for jobs in grouped((job for job in played if not job.driver), lambda job: (job.case, job.agent)):
        case, agent, seeds = jobs[0].case, jobs[0].agent, jobs[0].seeds
        sample = Sample([played[job] for job in jobs], list(map(case.day_of, seeds)), np.ones(len(seeds)))
        rows.append(_row(agent.env_id, case.scenario, case.settings, agent.label, sample, jobs[0]))
    return rows


def pooled_rows(rows: Sequence[Result]) -> list[Result]:
    """One row for each agent that played every scenario with the same settings."""
    count = len({row.scenario for row in rows})
    pooled = []
    for parts in grouped(rows, lambda row: (describe_settings(row.settings), row.agent)):
        if len(parts) == count > 1:
            first, sample = parts[0], Sample.pooled([part.sample for part in parts])
            pooled.append(
                _row(first.env, f"all {count} scenarios", first.settings, first.agent, sample, None)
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
            estimate = row.sample.estimate(measure, first.sample, len(others))
            additions[id(row)]["change"] = Difference.of(measure, describe_settings(first.settings), estimate)
    return [dataclasses.replace(row, **additions[id(row)]) for row in rows]


def fleet_ranges(rows: Sequence[Result]) -> list[FleetRange]:
    assumed = [(row, row.job.case.swept) for row in rows if row.job and _assumed_fleet(row) is not None]
    ranges = []
    for group in grouped(assumed, lambda pair: (pair[0].scenario, describe_settings(pair[1]), pair[0].agent)):
        (first, swept), fleets = group[0], [row for row, _ in group]
        metrics = {name: _span(row.metrics[name] for row in fleets) for name in first.metrics}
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


def _row(
    env: str, scenario: str, settings: dict[str, Any], agent: str, sample: Sample, job: Job | None
) -> Result:
    metrics = {name: sample.mean(name) for name in sample.episodes[0][0].metrics}
    counts = len(sample.days), len(set(sample.days)), len(sample.episodes)
    mean, ci95 = sample.estimate("return")
    return Result(env, scenario, settings, agent, *counts, mean, ci95, metrics, sample=sample, job=job)


def _against(row: Result, base: Result, measure: str, comparisons: int) -> dict[str, Any]:
    difference = Difference.of(measure, base.agent, row.sample.estimate(measure, base.sample, comparisons))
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
    for metric, (meaning, unit, factor) in _WATCHED.items():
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
