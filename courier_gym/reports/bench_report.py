"""The page that `bench --report` writes: the case for or against replacing the incumbent."""

import dataclasses
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from courier_gym.arrays import Array
from courier_gym.envs.catalog import make_env
from courier_gym.evaluation import results
from courier_gym.evaluation.comparison import group_minutes
from courier_gym.evaluation.jobs import describe_settings
from courier_gym.evaluation.playing import (
    EARNING_QUANTILES,
    LONGEST_MINUTES,
    minute_of,
    shared_generators_restored,
)
from courier_gym.evaluation.results import Difference, Evaluation, Result, grouped, leagues, title_of
from courier_gym.render.page import (
    COLOURS,
    Html,
    Tone,
    chart,
    figure,
    grid,
    image_url,
    notice,
    section,
    table,
    tag,
    write_page,
)
from courier_gym.storage import BENCH_REPORT, check_outputs

_MOST_CURVES = 3
_VERDICT_COLOURS = {"better": COLOURS[2], "worse": COLOURS[1]}
_WORDING: dict[str, tuple[Tone, str]] = {
    "better": ("good", "{} beats {}"),
    "worse": ("bad", "{} loses to {}"),
    "tie": ("neutral", "No clear difference between {} and {} in {}"),
    "equal": ("neutral", "{} and {} have the same exact return"),
    "one day": ("neutral", "No verdict on {} against {}: one day cannot tell"),
}
_UNITS = {"return": "return", "avoidable_minutes": "avoidable minutes an order"}
_MOST_VERDICTS = 6
_LONGEST_LABEL = 24
_MOST_ZONES_UNFOLDED = 12
_FEWEST_ORDERS_AN_HOUR = 10  # over all days; fewer would draw noise
_TIMES = {
    "click_to_door": ("mean", ".1f"),
    "click_to_door_p90": ("90th percentile", ".1f"),
    "promises_kept": ("on time", ".1%"),
    "undelivered": ("lost", ".2%"),
}
_EARNINGS = {
    "pay": ("pay a day", ",.0f"),
    "on_guarantee": ("on the guarantee", ".0%"),
    "earnings_gini": ("Gini", ".3f"),
}
_WORK = {"utilisation": ("busy", ".0%"), "empty_km": ("empty km", ",.0f")}
_MINUTES_A_FRAME = 30
_MOST_FRAMES = 30  # where there is no clock
_SCRIPT = """
const slider = document.getElementById("moment"), button = document.getElementById("play");
const pictures = [...document.querySelectorAll("img[data-frames]")];
const films = pictures.map(img => [img, JSON.parse(img.dataset.frames)]);
let timer = null;
function show() {
  for (const [img, frames] of films) {
    const passed = Object.keys(frames).filter(mark => +mark <= +slider.value);
    img.src = frames[passed.pop() ?? Object.keys(frames)[0]];
  }
}
function advance() {
  slider.value = slider.value === slider.max ? slider.min : +slider.value + 1;
  show();
}
slider.addEventListener("input", show);
button.addEventListener("click", () => {
  timer = timer ? clearInterval(timer) : setInterval(advance, 500);
  button.textContent = timer ? "Pause" : "Play";
});
show();
"""
_STYLE = ".controls { display: flex; gap: 1rem; } .controls input { flex: 1; min-width: 0; }"


def write_report(evaluation: Evaluation, path: str | Path) -> None:
    """Write one self-contained HTML page. It plays the challenger's worst day again, for the replay.

    Args:
        evaluation: What `evaluate` returned.
        path: The file to write. It replaces only an earlier report of this kind.
    """
    check_outputs((path, BENCH_REPORT))
    followed = [*_challengers(evaluation)[: _MOST_CURVES - 1], evaluation.incumbent]
    rows = [row for agent in followed for row in evaluation.results if row.agent == agent]
    overall = evaluation.pooled or rows
    headline = leagues(row for agent in followed for row in overall if row.agent == agent)[0]
    worst = _worst_day(evaluation, rows[0].agent)
    if evaluation.measure == "return":
        details = [section("Returns", _returns(headline))]
    else:
        places = leagues(rows)
        if len(places) > results.MOST_SCENARIOS_SHOWN:
            places = [league for league in places if any(row is worst.row for row in league)]
        details = _service_sections(headline, places, evaluation.incumbent)
    seen, doubts = list(results.training_warnings(evaluation)), results.city_warnings(evaluation)
    write_page(
        path,
        BENCH_REPORT,
        f"{rows[0].agent} against {evaluation.incumbent}" if worst.incumbent else evaluation.env,
        notice("warning", "Read these results with care", *doubts) if doubts else None,
        *_verdicts(evaluation),
        notice("warning", "Judged on training days", *seen) if seen else None,
        section("League table", *_league_tables(evaluation)),
        *_what_ifs(evaluation),
        *_shadows(evaluation),
        *details,
        _replay_section(worst, evaluation.measure),
        _method(evaluation),
        script=_SCRIPT,
        style=_STYLE,
    )


def _league_tables(evaluation: Evaluation) -> Iterator[object]:
    rows = results.shown_rows(evaluation)
    for league in sorted(leagues(rows), key=lambda league: league[0].job is not None):  # pooled first
        yield tag("h3", f"{title_of(league[0])}, {results.extent_of(league[0])}")
        yield table(results.league_cells(league, evaluation.measure, evaluation.env))
        yield table(results.guard_cells(league))
        if league[0].job is None or not evaluation.pooled:
            yield _differences(league, evaluation.measure)
    if hidden := results.hidden_rows(evaluation):
        yield tag(
            "details",
            tag("summary", "Each scenario"),
            table(results.scenario_cells(hidden, evaluation.measure)),
        )
    yield from results.notes(evaluation)


def _differences(league: list[Result], measure: str) -> Html | None:
    paired = {row.agent: row.difference for row in results.ranked(league, measure)[::-1] if row.difference}
    if not paired:
        return None
    for agent, one in paired.items():
        if one.exact is not None:
            paired[agent] = dataclasses.replace(one, mean=one.exact, ci95=None)
    # One hopeless agent would flatten the others.
    far = 8 * np.median([abs(one.mean) for one in paired.values()]) or np.inf
    hopeless = [agent for agent, one in paired.items() if -results.direction(measure) * one.mean > far]
    drawn = {agent: one for agent, one in paired.items() if agent not in hopeless}
    with chart(height=0.9 + 0.3 * len(drawn)) as axes:
        for place, one in enumerate(drawn.values()):
            margin, colour = (
                one.ci95 and one.ci95[1] - one.mean,
                _VERDICT_COLOURS.get(one.verdict, COLOURS[-1]),
            )
            axes.errorbar(one.mean, place, xerr=margin, fmt="o", color=colour, capsize=3)
        axes.set_yticks(range(len(drawn)), list(map(_short, drawn)))
        axes.axvline(0, color="black", linewidth=0.8)
        better = "more" if results.direction(measure) > 0 else "less"
        axes.set(
            xlabel=f"{results.MEASURE_NAMES[measure]}, {better} is better", ylim=(-0.6, len(drawn) - 0.4)
        )
        off_scale = f" Far behind, and off the scale: {', '.join(hopeless)}." * bool(hopeless)
        return figure(axes, f"Paired differences from {one.against}. A bar is a 95% interval.{off_scale}")


def _what_ifs(evaluation: Evaluation) -> Iterator[Html]:
    for ranges in grouped(evaluation.fleet_ranges, lambda one: one.scenario):
        yield section(
            "The range over fleets", results.range_title(ranges[0]), table(results.range_cells(ranges))
        )
    for swept in results.sweeps(results.shown_rows(evaluation)):
        lead = "Each change is paired with the same agent at the first values swept."
        yield section(
            f"What if, on {swept[0].scenario}", lead, table(results.sweep_cells(swept, evaluation.measure))
        )


def _shadows(evaluation: Evaluation) -> Iterator[Html]:
    for shadows in grouped(evaluation.shadows, title_of):
        lead = f"{evaluation.incumbent} drove, and each challenger was asked at every decision."
        lines = [
            tag(
                "details",
                tag("summary", f"Where {one.agent} differs"),
                *(tag("p", line) for line in sentences),
            )
            for one in shadows
            if (sentences := results.where_they_differ(one))
        ]
        yield section(
            f"Shadow run on {title_of(shadows[0])}", lead, table(results.shadow_cells(shadows)), *lines
        )


def _returns(league: list[Result]) -> Html:
    with chart() as axes:
        for row in league:
            axes.ecdf(row.returns, label=_short(row.agent))
        axes.set(xlabel="return", ylabel="share of episodes at or below")
        axes.legend()
        return grid(figure(axes, f"Each episode's return on {title_of(league[0])}."))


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


def _challengers(evaluation: Evaluation) -> list[str]:
    """Best first: the agents that were asked for by name, or else all but the incumbent."""
    others = [row for row in evaluation.results if row.agent != evaluation.incumbent]
    named = {row.agent for row in others if row.job and not row.job.agent.optional}
    ranking = results.ranked(leagues(evaluation.pooled or evaluation.results)[0], evaluation.measure)
    agents = dict.fromkeys(row.agent for row in (*ranking, *others) if row.agent != evaluation.incumbent)
    return [agent for agent in agents if agent in named or not named]


def _verdicts(evaluation: Evaluation) -> Iterator[Html]:
    rows = [row for row in evaluation.pooled or evaluation.results if row.difference]
    named = {row.agent for row in evaluation.results if row.job and not row.job.agent.optional}
    agents = [agent for place, agent in enumerate(_challengers(evaluation)) if agent in named or not place]
    if not rows:
        yield notice("neutral", "No verdict", "That needs a challenger and an incumbent.")
    judged = [
        (row, row.difference) for agent in agents for row in rows if row.agent == agent and row.difference
    ]
    for row, difference in judged[:_MOST_VERDICTS]:
        tone, headline = _WORDING["equal" if difference.exact == 0 else difference.verdict]
        flags = _flags(evaluation, row) if difference.verdict == "better" else []
        headline = headline.format(row.agent, difference.against, results.days_text(row))
        headline += ", but not for everyone" * bool(flags)
        yield notice("warning" if flags else tone, headline, _evidence(row, difference, evaluation), *flags)


def _evidence(row: Result, difference: Difference, evaluation: Evaluation) -> str:
    measure, league = difference.measure, evaluation.pooled or evaluation.results
    base = next(one for one in league if (one.agent, title_of(one)) == (difference.against, title_of(row)))
    if difference.exact is not None:
        return (
            f"On {title_of(row)}: an exact return of {row.exact_return:,.3f} against "
            f"{base.exact_return:,.3f}, a difference of {difference.exact:+,.3f}."
        )
    text = (
        f"On {title_of(row)}, {results.extent_of(row)}: {row.sample.mean(measure):,.2f} "
        f"{_UNITS[measure]} against {base.sample.mean(measure):,.2f}, a difference of {difference.mean:+,.2f}"
    )
    if difference.ci95 is None:
        return f"{text}."
    gains = results.direction(measure) * (
        row.sample.values(measure).mean(axis=0) - base.sample.values(measure).mean(axis=0)
    )
    by_day = np.bincount(row.sample.day_numbers, gains).round(9)
    return (
        f"{text} (95% interval {difference.ci95[0]:+,.2f} to {difference.ci95[1]:+,.2f}). "
        f"It did better on {np.sum(by_day > 0):,} of {row.days:,} days, and worse on {np.sum(by_day < 0):,}."
    )


def _flags(evaluation: Evaluation, winner: Result) -> list[str]:
    flags = [f"Clearly worse: {warning}." for warning in winner.warnings]
    if winner.job is None:
        for part in evaluation.results:
            if (part.agent, part.settings) == (winner.agent, winner.settings):
                loses = (
                    ["it loses in the mean"] if part.difference and part.difference.verdict == "worse" else []
                )
                flags += [f"Clearly worse on {part.scenario}: {harm}." for harm in (*loses, *part.warnings)]
    return flags


def _service_sections(
    headline: list[Result], places: list[list[Result]], incumbent: str | None
) -> list[Html]:
    """Times and earnings are for the `headline` league, and zones and segments for each of `places`."""
    where = title_of(headline[0])
    return [
        section(
            "Delivery times", _metric_table(headline, _TIMES), grid(_times(headline, where), _hours(headline))
        ),
        section(
            "Service by zone and segment",
            "Avoidable minutes an order; a lost order counts 120. An order belongs to its restaurant's zone.",
            *(part for league in places for part in _groups(league, incumbent)),
        ),
        _courier_section(headline, places),
    ]


def _courier_section(headline: list[Result], places: list[list[Result]]) -> Html:
    if all(row.metrics["pay"] for league in (headline, *places) for row in league):
        earnings = _earnings(headline, title_of(headline[0]))
        return section("Courier earnings", _metric_table(headline, _EARNINGS | _WORK), earnings)
    how = "No pay was given. To see earnings, set pay_per_order, pay_per_hour or both."
    return section("Couriers' work", _metric_table(headline, _WORK), how)


def _short(label: str) -> str:
    """A label that fits a chart. Matplotlib hides those that start with an underscore."""
    return (label if len(label) <= _LONGEST_LABEL else f"…{label[1 - _LONGEST_LABEL :]}").lstrip("_")


def _details(row: Result, name: str) -> list[Any]:
    return [episode.details[name] for episodes in row.sample.episodes for episode in episodes]


def _metric_table(league: list[Result], columns: dict[str, tuple[str, str]]) -> Html:
    return table([{"agent": row.agent, **results.metric_cells(row, columns)} for row in league])


def _times(league: list[Result], where: str) -> Html:
    with chart() as axes:
        for row in league:
            counts: Array = np.sum(_details(row, "click_to_door"), axis=0)
            axes.plot(100 * counts / max(counts.sum(), 1), label=_short(row.agent))
        axes.set(xlabel="minutes from click to door", ylabel="% of delivered orders", ylim=(0, None))
        axes.legend()
        return figure(
            axes, f"Delivery times on {where}. The last point holds {LONGEST_MINUTES} minutes or more."
        )


def _hours(league: list[Result]) -> Html:
    with chart() as axes:
        for row in league:
            orders, minutes = np.sum(_details(row, "hour"), axis=0)
            enough = orders >= min(_FEWEST_ORDERS_AN_HOUR, max(orders.max(), 1))
            axes.plot(minutes / np.where(enough, orders, np.nan), marker=".", label=_short(row.agent))
        axes.set(xlabel="hour of placement", ylabel="avoidable minutes an order", ylim=(0, None))
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        axes.legend()
        return figure(axes, "Service by hour.")


def _earnings(league: list[Result], where: str) -> Html:
    with chart() as axes:
        for row in league:
            days = [day for day in _details(row, "hourly_pay") if day] or [0 * EARNING_QUANTILES]
            axes.plot(100 * EARNING_QUANTILES, np.mean(days, axis=0), label=_short(row.agent))
        axes.set(xlabel="percentile of couriers", ylabel="pay an hour")
        axes.legend()
        return figure(axes, f"Pay an hour from the worst-paid courier to the best, on a mean day of {where}.")


def _groups(league: list[Result], incumbent: str | None) -> list[Html]:
    job = league[0].job
    assert job is not None
    env: Any = make_env(job.agent.env_id, **job.case.plain_kwargs or job.case.env_kwargs).unwrapped
    zones = _group_cells(league, incumbent, "zone", [str(zone) for zone in range(env.map.zone_count)])
    shown, folded = zones[:_MOST_ZONES_UNFOLDED], zones[_MOST_ZONES_UNFOLDED:]
    more = [tag("details", tag("summary", f"{len(folded)} more zones"), table(folded))] if folded else []
    by_segment = table(_group_cells(league, incumbent, "segment", list(env.segments.names)))
    return [tag("h3", title_of(league[0])), table(shown), *more, by_segment]


def _group_cells(league: list[Result], incumbent: str | None, kind: str, names: list[str]) -> results.Cells:
    """The challenger beside the incumbent, with the members in which it does worst first."""
    challenger = league[0]
    base = next((row for row in league[1:] if row.agent == incumbent), None)
    orders = np.mean(_details(challenger, kind), axis=0)[0]
    lines = []
    for member in np.flatnonzero(orders).tolist():
        measure, line = group_minutes(kind, member), {kind: names[member]}
        rise = challenger.sample.estimate(measure, base.sample if base else None, len(names))
        if base is not None:
            line[f"{challenger.agent} vs {base.agent}"] = results.with_margin(rise, "+")
        line |= {row.agent: f"{row.sample.mean(measure):.2f}" for row in league}
        lines.append((rise.mean, line | {"orders a day": f"{orders[member]:,.0f}"}))
    return [line for _, line in sorted(lines, key=lambda pair: -pair[0])]


class WorstDay(NamedTuple):
    row: Result
    incumbent: Result | None
    checkpoint: int
    episode: int


def _worst_day(evaluation: Evaluation, agent: str) -> WorstDay:
    """Where `agent` fell furthest behind the incumbent or, without one, did worst."""
    found = []
    for league in leagues(evaluation.results):
        base = next((row for row in league if row.agent == evaluation.incumbent != agent), None)
        for row in (row for row in league if row.agent == agent):
            values = row.sample.values(evaluation.measure)
            gains = results.direction(evaluation.measure) * (
                values - (base.sample.values(evaluation.measure)[0] if base else 0)
            )
            found.append((gains.min(), WorstDay(row, base, *divmod(int(gains.argmin()), gains.shape[1]))))
    return min(found, key=lambda pair: pair[0])[1]


def _replay_section(worst: WorstDay, measure: str) -> Html:
    sides = [(worst.row, worst.checkpoint), *([(worst.incumbent, 0)] if worst.incumbent else [])]
    seed = worst.row.sample.episodes[0][worst.episode].seed
    films = [_film(row, checkpoint, worst.episode) for row, checkpoint in sides]
    pictures = []
    for (row, checkpoint), film in zip(sides, films, strict=True):
        score = row.sample.values(measure)[checkpoint, worst.episode]
        picture = tag("img", alt=f"{row.agent} in the replay", data_frames=json.dumps(film))
        caption = tag("figcaption", f"{row.agent}: {score:,.2f} {results.MEASURE_NAMES[measure]}")
        pictures.append(tag("figure", picture, caption))
    marks = sorted({mark for film in films for mark in film})
    limits = {"min": marks[0], "max": marks[-1], "value": marks[2 * len(marks) // 3]}
    slider = tag("input", type="range", id="moment", aria_label="Moment of the day", **limits)
    relative = f", compared with {worst.incumbent.agent}" if worst.incumbent else ""
    return section(
        "The worst day",
        f"The day on which {worst.row.agent} did worst{relative}: {title_of(worst.row)}, seed {seed}.",
        tag("div", tag("button", "Play", id="play"), slider, class_="controls"),
        grid(*pictures),
    )


def _film(row: Result, checkpoint: int, index: int) -> dict[int, str]:
    """Pictures by mark: a half-hour of the day, or a share of the episode's steps."""
    assert row.job is not None
    episode = row.sample.episodes[checkpoint][index]
    steps, frames = itertools.count(), {}

    def shoot(env: Any) -> None:
        step, minute = next(steps), minute_of(env)
        mark = step * _MOST_FRAMES // episode.decisions if minute is None else minute // _MINUTES_A_FRAME
        if mark not in frames or step == episode.decisions:
            frames[mark] = image_url(env.render())

    with shared_generators_restored():
        job = dataclasses.replace(row.job, checkpoint=checkpoint)
        job.player(render_mode="rgb_array").play(episode.seed, after_step=shoot)
    return frames
