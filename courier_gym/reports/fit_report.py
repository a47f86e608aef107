"""The fit report: one page that says whether a fitted city can be believed."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from courier_gym.arrays import Array
from courier_gym.fitting.city import FittedCity
from courier_gym.fitting.history import FittedValue, trip_ends
from courier_gym.fitting.streets import StreetFit
from courier_gym.fitting.validation import Validation
from courier_gym.models.regressors import spread_sample
from courier_gym.render.page import (
    COLOURS,
    Html,
    Tone,
    chart,
    figure,
    grid,
    notice,
    section,
    table,
    tag,
    write_page,
)
from courier_gym.scenarios.city import CityMap
from courier_gym.storage import FIT_REPORT

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STYLE = """
li { margin-bottom: 0.5rem }
.assumed { color: #b34700 }
@media (max-width: 30rem) {
  table { font-size: 0.8rem }
  td:first-child { white-space: normal }
  th, td { padding-inline: 0.3rem }
}
"""
_LEGEND: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 2}
_MOST_DOTS = 3000
_MAP_DPI = 170
_MOST_NUMBERED_ZONES = 30


def write_fit_report(fitted: FittedCity, path: Path) -> None:
    validation = fitted.validation
    tone: Tone = "bad" if validation.misses else "good" if validation.confirms else "warning"
    models = [part for caption, rows in fitted.model_tables() for part in (caption, table(rows))]
    write_page(
        path,
        FIT_REPORT,
        f"Fit report: {fitted.city.name}",
        notice(tone, validation.verdict, *_caveats(fitted)),
        section(
            "Simulated against logged",
            "Demand and distances are those of generated days. Delivery times come from replaying the logged "
            "orders under the earliest-pickup rule, which is not the rule that made the log.",
            table([match.row() for match in validation.matches]),
            grid(*_validation_charts(validation)),
        ),
        section(
            "Measured and assumed",
            tag("ul", *map(_value_item, fitted.values)),
            str(fitted.one_courier),
        ),
        None if fitted.streets is None else _street_section(fitted, fitted.streets),
        section(
            "Models",
            "The baseline comes first. The simplest model that was not clearly beaten on the calibration "
            "part is used; these scores are from the later orders, which had no say in that.",
            *models,
        ),
        section(
            "Zones and segments",
            grid(_zone_map(fitted)),
            *fitted.segment_lines(),
            table(fitted.segments.profiles),
        ),
        section("The log", *fitted.log_lines()),
        style=_STYLE,
    )


def _value_item(value: FittedValue) -> Html:
    source = tag("small", tag("b", value.source, class_=value.source), f": {value.how}")
    return tag("li", f"{value.what.capitalize()}: {value.value}", tag("br"), source)


def _caveats(fitted: FittedCity) -> list[str]:
    assumed = [value.what for value in fitted.values if value.source == "assumed"]
    if "speed" in assumed:
        assumed = [what for what in assumed if not what.startswith("speed by")]
    caveats = [f"Assumed, not measured: {', '.join(assumed)}."]
    if fitted.streets is not None and fitted.streets.orders_off:
        caveats.append(fitted.streets.treatment)
    if fitted.city.fleet_range:
        fewest, most = min(fitted.city.fleet_range), max(fitted.city.fleet_range)
        caveats.append(
            f"Any fleet from {fewest:,} to {most:,} shifts a day fits this log, so a what-if on the fleet "
            "gives a range. Fit again with --couriers or --fleet to narrow it."
        )
    return caveats


def _validation_charts(validation: Validation) -> list[Html]:
    with chart() as axes:
        for label, orders in zip(("logged", "simulated"), validation.by_hour, strict=True):
            axes.stairs(orders, label=label, linewidth=2)
        axes.set(xlabel="hour", ylabel="orders", xticks=range(0, 25, 4))
        axes.legend(**_LEGEND)
        by_hour = figure(axes, "Orders by hour, on a mean day")
    logged, simulated = validation.outcomes
    return [
        by_hour,
        _histograms(*validation.distances, "km", "Distance from restaurant to door"),
        _histograms(logged.minutes, simulated.minutes, "minutes", "Delivery time"),
    ]


def _histograms(logged: Array, simulated: Array, unit: str, caption: str) -> Html:
    top = np.quantile(np.concatenate([logged, simulated, [1]]), 0.995)
    # Minutes are often whole, and bins of unequal numbers of them would look ragged.
    step = np.ceil(top / 25) if unit == "minutes" else max(top, 0.1) / 25
    edges = np.arange(0, top + 2 * step, step)
    with chart() as axes:
        for label, values, colour in zip(("logged", "simulated"), (logged, simulated), COLOURS, strict=False):
            shares = 100 * np.histogram(values, edges)[0] / max(len(values), 1)
            if len(values):
                axes.stairs(shares, edges, label=label, linewidth=2, color=colour)
        axes.set(xlabel=unit, ylabel="% of orders")
        if len(logged) or len(simulated):
            axes.legend(**_LEGEND)
        return figure(axes, caption)


def _street_section(fitted: FittedCity, found: StreetFit) -> Html:
    travel = fitted.city.map.travel
    points = np.unique(np.concatenate(trip_ends(fitted.history.log)), axis=0)
    points = points[spread_sample(len(points), _MOST_DOTS)]
    off = travel.locate(points) < 0
    with chart(7.2, 7.2) as axes:
        credit = _draw_streets(axes, fitted.city.map, "0.45")
        for label, own, colour in (
            ("on or near the streets", ~off, COLOURS[0]),
            ("off them", off, COLOURS[1]),
        ):
            if own.any():
                axes.scatter(
                    points[own, 0] / 1000, points[own, 1] / 1000, 4, colour, label=label, linewidths=0
                )
        _frame(axes, np.quantile(points, [0.01, 0.99], axis=0) / 1000)  # without stray points
        axes.legend(**_LEGEND, markerscale=3)
        drawn = figure(axes, f"Restaurants and doors. {credit}")
    return section("Streets", *found.lines(), drawn)


def _draw_streets(axes: "Axes", city_map: CityMap, grey: str) -> str:
    """Draw the streets, if the city has them, and return their credit."""
    streets = city_map.travel.streets
    if streets is None:
        return ""
    # One line with gaps, as a bitmap: a city has too many segments for a vector picture.
    path = np.pad(streets.lines() / 1000, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2)
    axes.plot(*path.T, color=grey, linewidth=0.3, zorder=0, rasterized=True)
    axes.figure.set_dpi(_MAP_DPI)
    return f"Streets: {streets.credit}."


def _frame(axes: "Axes", points: Array) -> None:
    """A square view of the points, in km, whatever else is drawn."""
    low, high = points.min(axis=0), points.max(axis=0)
    x, y = (low + high)[:, None] / 2 + np.array([-0.53, 0.53]) * max(*(high - low), 0.5)
    axes.set(xlim=x, ylim=y, xlabel="km east", ylabel="km north", aspect="equal")


def _zone_map(fitted: FittedCity) -> Html:
    city_map, segments = fitted.city.map, fitted.city.segments
    orders = np.bincount(fitted.history.orders["restaurant"], minlength=len(city_map.restaurants))
    shown = spread_sample(len(orders), _MOST_DOTS)
    sizes = 3 + 50 * np.sqrt(orders[shown] / orders.max()) * min(1, 20 / np.sqrt(len(shown)))
    with chart(4.6, 4.6) as axes:
        credit = _draw_streets(axes, city_map, "0.82")
        x, y = city_map.restaurants.T / 1000
        colours = (2 * city_map.restaurant_zones + city_map.restaurant_zones // 10)[
            shown
        ] % 20  # dark ones first
        axes.scatter(x[shown], y[shown], sizes, colours, cmap="tab20", vmin=0, vmax=20, linewidths=0)
        for zone, hub in enumerate(city_map.hubs if city_map.zone_count <= _MOST_NUMBERED_ZONES else ()):
            segment = "" if segments.of_zones is None else f" {segments.names[segments.of_zones[zone]]}"
            box = {"boxstyle": "round,pad=0.2", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
            axes.text(x[hub], y[hub], f"{zone}{segment}", ha="center", va="center", bbox=box)
        _frame(axes, city_map.restaurants / 1000)
        caption = "Restaurants, coloured by zone and sized by orders. A number marks a zone's hub."
        return figure(axes, f"{caption} {credit}".strip())
