"""What `evaluate` returns: its rows, and their formatting for the terminal and the report."""

import dataclasses
import math
import statistics
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError, unknown
from courier_gym.evaluation.jobs import Job, describe_settings
from courier_gym.evaluation.shadow import Shadow
from courier_gym.evaluation.statistics import Estimate, Interval, Measure, Sample
from courier_gym.formatting import text_table
from courier_gym.policies.guard import FAULTS

Item = TypeVar("Item")

_LESS_IS_BETTER = {"avoidable_minutes"}
MOST_SCENARIOS_SHOWN = 3
_MARGINS = "± is a 95% interval. Differences are paired by day, and allow for the number of comparisons."
_EXACT = (
    "An exact return is the expected one, free of chance. Where known, it sets the order and the verdict."
)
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


@dataclass(frozen=True)
class Difference:
    """A paired difference in the headline measure.

    Attributes:
        measure: "avoidable_minutes" on a city, and elsewhere "return".
        against: The incumbent's label, or the sweep's first values.
        mean: The mean of the day-by-day differences.
        ci95: Its 95% interval, widened for the number of comparisons. None for a single day.
        verdict: "better" or "worse"; "tie" where the interval holds zero, which shows no clear difference and
            does not show that there is none; or "one day" where there is no interval. It follows `exact`
            where that is known.
        exact: The difference of the exact returns, where both are known.
    """

    measure: str
    against: str
    mean: float
    ci95: Interval | None
    verdict: str
    exact: float | None = None


@dataclass(frozen=True)
class Result:
    """One agent on one scenario with one choice of settings, or on several scenarios pooled.

    Attributes:
        env: The id of the env that the agent played.
        scenario: The scenario's name, or "all N scenarios".
        settings: The swept values, and `fleet` where several fleets fit the city's log.
        agent: The agent's label.
        episodes: How many each checkpoint played.
        days: The independent days among them.
        checkpoints: How many trained copies of the agent share the row.
        mean_return: The mean over the episodes.
        ci95: Its 95% interval. None for a single day.
        metrics: The mean of each of the env's measures, such as "click_to_door".
        difference: From the incumbent. None in the incumbent's own row.
        change: From the same agent at the sweep's first values.
        warnings: What a win in the mean makes clearly worse.
        exact_return: The expected return, where it can be worked out.
        days_trained_on: How many of the `days` the agent was trained or tuned on. None where some are
            training days, and nothing tells whether this agent met them.
        sample: The episodes themselves.
        job: What plays them again. None in a pooled row.
    """

    env: str
    scenario: str
    settings: dict[str, Any]
    agent: str
    episodes: int
    days: int
    checkpoints: int
    mean_return: float
    ci95: Interval | None
    metrics: dict[str, float]
    difference: Difference | None = None
    change: Difference | None = None
    warnings: tuple[str, ...] = ()
    exact_return: float | None = None
    days_trained_on: int | None = 0
    sample: Sample = field(kw_only=True, repr=False, compare=False)
    job: Job | None = field(kw_only=True, repr=False, compare=False)

    @property
    def returns(self) -> Array:
        """Each episode's return, averaged over the checkpoints."""
        returns: Array = self.sample.values("return").mean(axis=0)
        return returns

    @property
    def seconds_per_decision(self) -> float:
        """The time in the agent's `act`, without compilation: the median over the episodes."""
        return statistics.median(one.seconds / one.decisions for row in self.sample.episodes for one in row)

    def estimate(self, measure: Measure = "return", minus: "Result | None" = None) -> Estimate:
        """The mean return or metric with its interval, or the paired difference from another row.

        Args:
            measure: "return", or a key of `metrics`.
            minus: A row that met the same days.
        """
        return self.sample.estimate(measure, None if minus is None else minus.sample)


@dataclass(frozen=True)
class FleetRange:
    """A what-if on a city whose log does not tell its fleet: the least and most over the fleets that fit.

    Attributes:
        scenario: The city's name.
        settings: The swept values.
        agent: The agent's label.
        fleets: The fewest and the most shifts a day that fit the log.
        metrics: The least and the most of each measure.
        change: The same for the change in avoidable minutes from the sweep's first values.
    """

    scenario: str
    settings: dict[str, Any]
    agent: str
    fleets: tuple[int, int]
    metrics: dict[str, Interval]
    change: Interval | None


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def leagues(rows: Iterable[Result]) -> list[list[Result]]:
    """The rows that met the same days under the same settings."""
    return grouped(rows, lambda row: (row.scenario, describe_settings(row.settings)))


def direction(measure: str) -> int:
    """1 where more is better, and -1 where less is."""
    return -1 if measure in _LESS_IS_BETTER else 1


if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `evaluate` returns. Print it for the league table, or index it by label: `evaluation["greedy"]`.

    Attributes:
        env: The id of the env that was named.
        measure: The headline: "avoidable_minutes" on a city, and elsewhere "return".
        incumbent: The label of the agent that the others are compared with.
        results: A row for each agent, scenario and choice of swept values.
        pooled: With several scenarios, a row for each agent over all of them, each counting equally.
        fleet_ranges: The range of each what-if on a city whose log does not tell its fleet.
        shadows: With `shadow=True`, how each challenger's choices compare with the incumbent's.
        left_out: Why each built-in agent that was not asked for by name could not play.
        made_by: The versions, the seeds and every parameter.
    """

    env: str
    measure: str
    incumbent: str | None
    results: list[Result]
    pooled: list[Result]
    fleet_ranges: list[FleetRange]
    shadows: list[Shadow]
    left_out: dict[str, str]
    made_by: dict[str, Any] = field(compare=False)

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
    flat |= {} if row.exact_return is None else {"exact_return": row.exact_return}
    return (
        flat
        | {"days_trained_on": row.days_trained_on}
        | row.metrics
        | {"seconds_per_decision": row.seconds_per_decision}
    )


def _frame(rows: list[dict[str, Any]]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(
        rows, columns=list({name: None for row in sorted(rows, key=len)[::-1] for name in row})
    )


def evaluation_text(evaluation: Evaluation) -> str:
    return "\n\n".join(filter(None, _blocks(evaluation)))


def shown_rows(evaluation: Evaluation) -> list[Result]:
    """Of very many scenarios, only the pooled rows."""
    few = len({row.scenario for row in evaluation.results}) <= MOST_SCENARIOS_SHOWN
    return [*(evaluation.results if few or not evaluation.pooled else ()), *evaluation.pooled]


def hidden_rows(evaluation: Evaluation) -> list[Result]:
    return evaluation.results if shown_rows(evaluation) == evaluation.pooled else []


def sweeps(rows: Sequence[Result]) -> list[list[Result]]:
    """For each scenario with a sweep, its rows by agent."""
    by_scenario = grouped(rows, lambda row: row.scenario)
    return [
        [row for own in grouped(scenario, lambda row: row.agent) for row in own]
        for scenario in by_scenario
        if any(row.change for row in scenario)
    ]


def range_title(first: FleetRange) -> str:
    return (
        f"{first.scenario}: the log fits any fleet of {first.fleets[0]:,} to {first.fleets[1]:,} shifts a "
        "day, so a what-if on the fleet is a range. For one answer, set fleet to the true number."
    )


def _blocks(evaluation: Evaluation) -> Iterator[str]:
    rows = shown_rows(evaluation)
    if hidden := hidden_rows(evaluation):
        yield text_table(scenario_cells(hidden, evaluation.measure))
    for league in leagues(rows):
        # With one agent, the sweep's own table says it all.
        if len(league) > 1 or not sweeps(rows):
            yield from _league(evaluation, league)
    for swept in sweeps(rows):
        yield f"{swept[0].scenario}, {extent_of(swept[0])}: the change from the first values swept"
        yield text_table(sweep_cells(swept, evaluation.measure), left={"verdict"})
    for ranges in grouped(evaluation.fleet_ranges, lambda one: one.scenario):
        yield range_title(ranges[0])
        yield text_table(range_cells(ranges))
    for shadows in grouped(evaluation.shadows, title_of):
        yield f"In the shadow of {evaluation.incumbent} on {title_of(shadows[0])}"
        yield text_table(shadow_cells(shadows))
        yield "\n".join(f"{one.agent}: {line}" for one in shadows for line in where_they_differ(one))
    warnings = (*city_warnings(evaluation), *training_warnings(evaluation))
    yield "\n".join(f"Warning: {warning}" for warning in warnings)
    yield "\n".join(notes(evaluation))


def _league(evaluation: Evaluation, league: list[Result]) -> Iterator[str]:
    yield f"{evaluation.env} on {title_of(league[0])}, {extent_of(league[0])}"
    yield text_table(league_cells(league, evaluation.measure, evaluation.env), left={"view", "verdict"})
    yield "\n".join(
        f"Warning: {row.agent} wins, but {'; '.join(row.warnings)}." for row in league if row.warnings
    )
    yield text_table(guard_cells(league))


def city_warnings(evaluation: Evaluation) -> list[str]:
    cases = evaluation.made_by["scenarios"]
    lines = (f"{case['scenario']}: {line}" for case in cases for line in case.get("caveats", ()))
    return list(dict.fromkeys(lines))


def _promise_notes(evaluation: Evaluation) -> Iterator[str]:
    cases = [case for case in evaluation.made_by["scenarios"] if "promise" in case]
    groups = grouped(cases, lambda case: case["promise"])
    for group in groups:
        first, *others = dict.fromkeys(case["scenario"] for case in group)
        where = f" in {first}" + f" and {len(others):,} more" * bool(others)
        if not others and len(group) == 1 and group[0]["settings"]:
            where += f" with {describe_settings(group[0]['settings'])}"
        yield f"On time{where * (len(groups) > 1)} means {group[0]['promise']}."


def training_warnings(evaluation: Evaluation) -> Iterator[str]:
    """A sentence for each agent that was judged on days that it trained on, and one for those that may be."""
    for rows in grouped([*evaluation.pooled, *evaluation.results], lambda row: row.agent):
        if seen := next((row for row in rows if row.days_trained_on), None):
            which = "the day" if seen.days == 1 else f"{seen.days_trained_on:,} of the {seen.days:,} days"
            yield (
                f"{seen.agent} was trained or tuned on {which} on which it is judged ({seen.scenario}). "
                "It may do worse on new days."
            )
    unknown = [row for row in evaluation.results if row.days_trained_on is None]
    if unknown and any(case["split"] == "test" for case in evaluation.made_by["scenarios"]):
        first, *others = dict.fromkeys(row.scenario for row in unknown)
        where = f"{first} and {len(others):,} more have" if others else f"{first} has"
        agents = " or ".join(dict.fromkeys(row.agent for row in unknown))
        yield (
            f"{where} the same days for training and testing. If {agents} was trained or tuned there, it is "
            "judged on days that it has seen."
        )


def notes(evaluation: Evaluation) -> Iterator[str]:
    rows = shown_rows(evaluation)
    if any(row.exact_return is not None for row in rows):
        yield _EXACT
    if any(row.ci95 for row in rows):
        yield _MARGINS
    if any(
        one and one.verdict == "tie" and one.exact is None
        for row in rows
        for one in (row.difference, row.change)
    ):
        yield '"No clear difference" means that the interval holds zero: more days may show one.'
    if not all(row.ci95 or row.exact_return is not None for row in rows):
        yield "A single day has no interval, and no verdict."
    if evaluation.env == "BanditClassification-v0":
        yield "Each episode has the same test points, so an interval covers only the agent's own chance."
    if any(case["split"] == "train" for case in evaluation.made_by["scenarios"]):
        yield "These are training days: use them to tune, and report the test split."
    cases = evaluation.made_by["scenarios"]
    yield from dict.fromkeys(f"{case['scenario']}: {case['read']}" for case in cases if "read" in case)
    yield from _choices(evaluation.made_by.get("choices"))
    yield from _promise_notes(evaluation)
    if "begun_with" in evaluation.made_by:
        yield f"This study was begun with {describe_settings(evaluation.made_by['begun_with'])}."
    if "suite" in evaluation.made_by:
        yield "The built-in agents' episodes ship with the suite, and were timed on another machine."
    if evaluation.left_out:
        yield f"Untrained or unable to play here: {', '.join(evaluation.left_out)}. Name one to see why."


def _choices(choices: dict[str, dict[str, Any]] | None) -> Iterator[str]:
    if choices == {}:
        yield "No agent played through the wrappers: built-in agents play without them."
    for label, chosen in (choices or {}).items():
        through = f" through {', '.join(chosen['wrappers'])}" if "wrappers" in chosen else ""
        offered = f" with candidates={chosen['candidates']}" if "candidates" in chosen else ""
        yield f"{label} played{through}{offered}."


def ranked(league: Sequence[Result], measure: str) -> list[Result]:
    """Best first, by the exact return where it is known. Other rows shed the luck that the exact ones had."""
    lucks = [row.mean_return - row.exact_return for row in league if row.exact_return is not None]

    def score(row: Result) -> float:
        if measure != "return":
            return direction(measure) * row.metrics[measure]
        luck = statistics.median(lucks or [0])
        return round(row.mean_return - luck if row.exact_return is None else row.exact_return, 9)

    return sorted(league, key=score, reverse=True)


def league_cells(league: Sequence[Result], measure: str, env_id: str) -> Cells:
    incumbent = next((row.difference.against for row in league if row.difference), None)
    cells = []
    for row in ranked(league, measure):
        line = {"agent": row.agent + f" ({row.checkpoints} checkpoints)" * (row.checkpoints > 1)}
        line |= _headline(row, league, measure)
        if incumbent is not None:
            line |= _paired(f"vs {incumbent}", row.difference, row)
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
        | {row.agent: f"{best_mean(row, measure):,.2f}" for row in league}
        for league in leagues(rows)
    ]


def sweep_cells(rows: Sequence[Result], measure: str) -> Cells:
    """`rows` are one scenario's, in the order in which they are to stand."""
    return [
        {"agent": row.agent, **{key: str(value) for key, value in row.settings.items()}}
        | _headline(row, rows, measure)
        | _paired("change", row.change, row)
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
    return episodes if row.days == row.episodes else f"{episodes} of {days_text(row)}"


def with_margin(estimate: Estimate | Difference, sign: str = "") -> str:
    if math.isnan(estimate.mean):
        return "-"
    margin = "" if estimate.ci95 is None else f" ± {estimate.ci95[1] - estimate.mean:,.2f}"
    return f"{estimate.mean:{sign},.2f}{margin}"


def duration(seconds: float) -> str:
    if seconds >= 1e-3:
        return f"{seconds * 1e3:,.1f} ms"
    return f"{seconds * 1e6:.1f} µs"


def days_text(row: Result) -> str:
    return f"{row.days:,} day{'s' * (row.days > 1)}"


def best_mean(row: Result, measure: str) -> float:
    """The exact return where it is known, and otherwise the sample's mean."""
    return row.sample.mean(measure) if row.exact_return is None else row.exact_return


def _headline(row: Result, table: Sequence[Result], measure: str) -> dict[str, str]:
    sampled = with_margin(row.estimate(measure))
    if all(other.exact_return is None for other in table):
        return {MEASURE_NAMES[measure]: sampled}
    return {
        "exact return": "" if row.exact_return is None else f"{row.exact_return:,.3f}",
        "sampled": sampled,
    }


def _paired(heading: str, difference: Difference | None, row: Result) -> dict[str, str]:
    if difference is None:
        return {heading: "", "verdict": ""}
    if difference.exact is not None:
        return {heading: f"{difference.exact:+,.3f}", "verdict": difference.verdict.replace("tie", "equal")}
    verdict = difference.verdict.replace("tie", f"no clear difference in {days_text(row)}")
    return {heading: with_margin(difference, "+"), "verdict": verdict}


def metric_cells(row: Result, columns: dict[str, tuple[str, str]] = SHOWN) -> dict[str, str]:
    return {
        heading: "-" if math.isnan(row.metrics[name]) else format(row.metrics[name], form)
        for name, (heading, form) in columns.items()
        if name in row.metrics
    }


def _between(span: tuple[float, float], form: str) -> str:
    return f"{span[0]:{form}} to {span[1]:{form}}"
