"""The bench report's account of a city's customers and couriers."""

from typing import Any

import numpy as np

from courier_gym.arrays import Array
from courier_gym.envs.catalog import make_env
from courier_gym.evaluation import cells
from courier_gym.evaluation.harms import group_minutes
from courier_gym.evaluation.results import Result
from courier_gym.evaluation.service import EARNING_QUANTILES, LONGEST_MINUTES
from courier_gym.render.page import Html, chart, figure, grid, section, table, tag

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
    "utilisation": ("busy", ".0%"),
    "empty_km": ("empty km", ",.0f"),
}


def sections(headline: list[Result], places: list[list[Result]], incumbent: str | None) -> list[Html]:
    """Times and earnings are for the `headline` league, and zones and segments for each of `places`."""
    where = cells.title_of(headline[0])
    return [
        section(
            "Delivery times", _metric_table(headline, _TIMES), grid(_times(headline, where), _hours(headline))
        ),
        section(
            "Service by zone and segment",
            "Avoidable minutes an order; a lost order counts 120. An order belongs to its restaurant's zone.",
            *(part for league in places for part in _groups(league, incumbent)),
        ),
        section("Courier earnings", _metric_table(headline, _EARNINGS), _earnings(headline, where)),
    ]


def short(label: str) -> str:
    """A label that fits a chart. Matplotlib hides those that start with an underscore."""
    return (label if len(label) <= _LONGEST_LABEL else f"…{label[1 - _LONGEST_LABEL :]}").lstrip("_")


def _details(row: Result, name: str) -> list[Any]:
    return [episode.details[name] for episodes in row.sample.episodes for episode in episodes]


def _metric_table(league: list[Result], columns: dict[str, tuple[str, str]]) -> Html:
    return table([{"agent": row.agent, **cells.metric_cells(row, columns)} for row in league])


def _times(league: list[Result], where: str) -> Html:
    with chart() as axes:
        for row in league:
            counts: Array = np.sum(_details(row, "click_to_door"), axis=0)
            axes.plot(100 * counts / max(counts.sum(), 1), label=short(row.agent))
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
            axes.plot(minutes / np.where(enough, orders, np.nan), marker=".", label=short(row.agent))
        axes.set(xlabel="hour of placement", ylabel="avoidable minutes an order", ylim=(0, None))
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        axes.legend()
        return figure(axes, "Service by hour.")


def _earnings(league: list[Result], where: str) -> Html:
    with chart() as axes:
        for row in league:
            days = [day for day in _details(row, "hourly_pay") if day] or [0 * EARNING_QUANTILES]
            axes.plot(100 * EARNING_QUANTILES, np.mean(days, axis=0), label=short(row.agent))
        axes.set(xlabel="percentile of couriers", ylabel="pay an hour")
        axes.legend()
        return figure(axes, f"Pay an hour from the worst-paid courier to the best, on a mean day of {where}.")


def _groups(league: list[Result], incumbent: str | None) -> list[Html]:
    assert league[0].job is not None
    env: Any = make_env(league[0].env, **league[0].job.case.env_kwargs).unwrapped
    zones = _group_cells(league, incumbent, "zone", [str(zone) for zone in range(env.map.zone_count)])
    shown, folded = zones[:_MOST_ZONES_UNFOLDED], zones[_MOST_ZONES_UNFOLDED:]
    more = [tag("details", tag("summary", f"{len(folded)} more zones"), table(folded))] if folded else []
    by_segment = table(_group_cells(league, incumbent, "segment", list(env.segments.names)))
    return [tag("h3", cells.title_of(league[0])), table(shown), *more, by_segment]


def _group_cells(league: list[Result], incumbent: str | None, kind: str, names: list[str]) -> cells.Cells:
    """The challenger beside the incumbent, with the members in which it does worst first."""
    challenger = league[0]
    base = next((row for row in league[1:] if row.agent == incumbent), None)
    orders = np.mean(_details(challenger, kind), axis=0)[0]
    lines = []
    for member in np.flatnonzero(orders).tolist():
        measure, line = group_minutes(kind, member), {kind: names[member]}
        rise = challenger.sample.estimate(measure, base.sample if base else None, len(names))
        if base is not None:
            line[f"{challenger.agent} vs {base.agent}"] = cells.with_margin(rise, "+")
        line |= {row.agent: f"{row.sample.mean(measure):.2f}" for row in league}
        lines.append((rise.mean, line | {"orders a day": f"{orders[member]:,.0f}"}))
    return [line for _, line in sorted(lines, key=lambda pair: -pair[0])]
