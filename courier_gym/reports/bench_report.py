"""The page that `bench --report` writes: the case for or against replacing the incumbent."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from courier_gym.evaluation import cells, printing
from courier_gym.evaluation.cases import describe_settings
from courier_gym.evaluation.league import grouped, leagues
from courier_gym.evaluation.outcome import Evaluation
from courier_gym.evaluation.results import Result, direction
from courier_gym.render.page import COLOURS, Html, chart, figure, grid, section, table, tag, write_page
from courier_gym.reports import bench_replay, bench_service
from courier_gym.reports.bench_verdict import challengers, verdicts

_MOST_CURVES = 3
_VERDICT_COLOURS = {"better": COLOURS[2], "worse": COLOURS[1]}


def write_report(evaluation: Evaluation, path: str | Path) -> None:
    """Write one self-contained HTML page. It plays the challenger's worst day again, for the replay."""
    followed = [*challengers(evaluation)[: _MOST_CURVES - 1], evaluation.incumbent]
    rows = [row for agent in followed for row in evaluation.results if row.agent == agent]
    headline = leagues(row for agent in followed for row in evaluation.pooled or rows if row.agent == agent)[
        0
    ]
    worst = bench_replay.worst_day(evaluation, rows[0].agent)
    if evaluation.measure == "return":
        details = [section("Returns", _returns(headline))]
    else:
        places = leagues(rows)
        if len(places) > printing.MOST_SCENARIOS_SHOWN:
            places = [league for league in places if any(row is worst.row for row in league)]
        details = bench_service.sections(headline, places, evaluation.incumbent)
    write_page(
        path,
        f"{rows[0].agent} against {evaluation.incumbent}" if worst.incumbent else evaluation.env,
        *verdicts(evaluation),
        section("League table", *_league_tables(evaluation)),
        *_what_ifs(evaluation),
        *_shadows(evaluation),
        *details,
        bench_replay.replay_section(worst, evaluation.measure),
        _method(evaluation),
        script=bench_replay.SCRIPT,
        style=bench_replay.STYLE,
    )


def _league_tables(evaluation: Evaluation) -> Iterator[object]:
    rows = printing.shown_rows(evaluation)
    for league in sorted(leagues(rows), key=lambda league: league[0].job is not None):  # pooled first
        yield tag("h3", f"{cells.title_of(league[0])}, {cells.extent_of(league[0])}")
        yield table(cells.league_cells(league, evaluation.measure, evaluation.env))
        yield table(cells.guard_cells(league))
        if league[0].job is None or not evaluation.pooled:
            yield _differences(league, evaluation.measure)
    if hidden := printing.hidden_rows(evaluation):
        yield tag(
            "details",
            tag("summary", "Each scenario"),
            table(cells.scenario_cells(hidden, evaluation.measure)),
        )
    yield from printing.notes(evaluation)


def _differences(league: list[Result], measure: str) -> Html | None:
    paired = {row.agent: row.difference for row in cells.ranked(league, measure)[::-1] if row.difference}
    if not paired:
        return None
    # One hopeless agent would flatten the others.
    far = 8 * np.median([abs(one.mean) for one in paired.values()]) or np.inf
    hopeless = [agent for agent, one in paired.items() if -direction(measure) * one.mean > far]
    drawn = {agent: one for agent, one in paired.items() if agent not in hopeless}
    with chart(height=0.9 + 0.3 * len(drawn)) as axes:
        for place, one in enumerate(drawn.values()):
            margin, colour = (
                one.ci95 and one.ci95[1] - one.mean,
                _VERDICT_COLOURS.get(one.verdict, COLOURS[-1]),
            )
            axes.errorbar(one.mean, place, xerr=margin, fmt="o", color=colour, capsize=3)
        axes.set_yticks(range(len(drawn)), list(map(bench_service.short, drawn)))
        axes.axvline(0, color="black", linewidth=0.8)
        better = "more" if direction(measure) > 0 else "less"
        axes.set(xlabel=f"{cells.MEASURE_NAMES[measure]}, {better} is better", ylim=(-0.6, len(drawn) - 0.4))
        off_scale = f" Far behind, and off the scale: {', '.join(hopeless)}." * bool(hopeless)
        return figure(axes, f"Paired differences from {one.against}, with their intervals.{off_scale}")


def _what_ifs(evaluation: Evaluation) -> Iterator[Html]:
    for ranges in grouped(evaluation.fleet_ranges, lambda one: one.scenario):
        yield section(
            "The range over fleets", printing.range_title(ranges[0]), table(cells.range_cells(ranges))
        )
    for swept in printing.sweeps(printing.shown_rows(evaluation)):
        lead = "Each change is paired with the same agent at the first values swept."
        yield section(
            f"What if, on {swept[0].scenario}", lead, table(cells.sweep_cells(swept, evaluation.measure))
        )


def _shadows(evaluation: Evaluation) -> Iterator[Html]:
    for shadows in grouped(evaluation.shadows, cells.title_of):
        lead = f"{evaluation.incumbent} drove, and each challenger was asked at every decision."
        lines = [
            tag(
                "details",
                tag("summary", f"Where {one.agent} differs"),
                *(tag("p", line) for line in sentences),
            )
            for one in shadows
            if (sentences := cells.where_they_differ(one))
        ]
        yield section(
            f"Shadow run on {cells.title_of(shadows[0])}", lead, table(cells.shadow_cells(shadows)), *lines
        )


def _returns(league: list[Result]) -> Html:
    with chart() as axes:
        for row in league:
            axes.ecdf(row.returns, label=bench_service.short(row.agent))
        axes.set(xlabel="return", ylabel="share of episodes at or below")
        axes.legend()
        return grid(figure(axes, f"Each episode's return on {cells.title_of(league[0])}."))


def _method(evaluation: Evaluation) -> Html:
    first = evaluation.made_by["scenarios"][0]
    versions = ", ".join(f"{name} {version}" for name, version in evaluation.made_by["versions"].items())
    return section(
        "How this was made",
        f"{evaluation.env}, {first['split']} split, seeds {first['first_seed']} to {first['last_seed']}. "
        "Every agent met the same days. Repeats and variants of one logged day count as one day in an "
        "interval. The intervals cover chance, and not the distance from the simulation to a real city.",
        f"Versions: {versions}.",
        tag(
            "details",
            tag("summary", f"Parameters of {first['scenario']}"),
            describe_settings(first["parameters"]),
        ),
    )
