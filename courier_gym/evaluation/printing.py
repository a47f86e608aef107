"""An evaluation as text."""

from collections.abc import Iterator, Sequence

from courier_gym.evaluation import cells
from courier_gym.evaluation.league import grouped, leagues
from courier_gym.evaluation.outcome import Evaluation
from courier_gym.evaluation.results import FleetRange, Result
from courier_gym.formatting import text_table

MOST_SCENARIOS_SHOWN = 3
_MARGINS = (
    "± is a 95% interval. Differences are paired by day, and allow for the number of comparisons; "
    '"tie" means that the interval holds zero.'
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
        yield text_table(cells.scenario_cells(hidden, evaluation.measure))
    for league in leagues(rows):
        # With one agent, the sweep's own table says it all.
        if len(league) > 1 or not sweeps(rows):
            yield from _league(evaluation, league)
    for swept in sweeps(rows):
        yield f"{swept[0].scenario}, {cells.extent_of(swept[0])}: the change from the first values swept"
        yield text_table(cells.sweep_cells(swept, evaluation.measure), left={"verdict"})
    for ranges in grouped(evaluation.fleet_ranges, lambda one: one.scenario):
        yield range_title(ranges[0])
        yield text_table(cells.range_cells(ranges))
    for shadows in grouped(evaluation.shadows, cells.title_of):
        yield f"In the shadow of {evaluation.incumbent} on {cells.title_of(shadows[0])}"
        yield text_table(cells.shadow_cells(shadows))
        yield "\n".join(f"{one.agent}: {line}" for one in shadows for line in cells.where_they_differ(one))
    yield "\n".join(notes(evaluation)).replace("comparisons; ", "comparisons;\n")


def _league(evaluation: Evaluation, league: list[Result]) -> Iterator[str]:
    yield f"{evaluation.env} on {cells.title_of(league[0])}, {cells.extent_of(league[0])}"
    yield text_table(cells.league_cells(league, evaluation.measure, evaluation.env), left={"view", "verdict"})
    yield "\n".join(
        f"Warning: {row.agent} wins, but {'; '.join(row.warnings)}." for row in league if row.warnings
    )
    yield text_table(cells.guard_cells(league))


def notes(evaluation: Evaluation) -> Iterator[str]:
    rows = shown_rows(evaluation)
    if any(row.ci95 for row in rows):
        yield _MARGINS
    if not all(row.ci95 for row in rows):
        yield "A single day has no interval, and no verdict."
    if evaluation.env == "BanditClassification-v0":
        yield "Each episode has the same test points, so an interval covers only the agent's own chance."
    if any(case["split"] == "train" for case in evaluation.made_by["scenarios"]):
        yield "These are training days: use them to tune, and report the test split."
    if "suite" in evaluation.made_by:
        yield "The built-in agents' episodes ship with the suite, and were timed on another machine."
    if evaluation.left_out:
        yield f"Untrained or unable to play here: {', '.join(evaluation.left_out)}. Name one to see why."
