"""From played episodes to rows that are compared with each other."""

import dataclasses
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from courier_gym.evaluation.cases import describe_settings
from courier_gym.evaluation.harms import harms
from courier_gym.evaluation.intervals import Sample
from courier_gym.evaluation.jobs import Job
from courier_gym.evaluation.playing import Episode
from courier_gym.evaluation.results import Difference, FleetRange, Result
from courier_gym.evaluation.shadow import Shadow, summarise_shadow

Played = Mapping[Job, Sequence[Episode]]
Item = TypeVar("Item")


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def leagues(rows: Iterable[Result]) -> list[list[Result]]:
    """The rows that met the same days under the same settings."""
    return grouped(rows, lambda row: (row.scenario, describe_settings(row.settings)))


def rows_of(played: Played) -> list[Result]:
    rows = []
    for jobs in grouped((job for job in played if not job.driver), lambda job: (job.case, job.entrant)):
        case, entrant, seeds = jobs[0].case, jobs[0].entrant, jobs[0].seeds
        sample = Sample([played[job] for job in jobs], list(map(case.day_of, seeds)), np.ones(len(seeds)))
        rows.append(_row(entrant.env_id, case.scenario, case.settings, entrant.label, sample, jobs[0]))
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
            jobs[0].entrant.label,
            [episode for job in jobs for episode in played[job]],
        )
        for jobs in grouped((job for job in played if job.driver), lambda job: (job.case, job.entrant))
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
    warnings = harms(row.sample, base.sample, comparisons, by_zone=row.job is not None) if wins else ()
    return {"difference": difference, "warnings": warnings}


def _assumed_fleet(row: Result) -> int | None:
    return row.job.case.assumed_fleet if row.job else None


def _span(values: Iterable[Any]) -> tuple[Any, Any]:
    listed = list(values)
    return min(listed), max(listed)
