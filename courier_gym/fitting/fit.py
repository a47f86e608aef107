"""From an order log to a city."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from courier_gym.fitting.calibration import Calibrator
from courier_gym.fitting.comparison import compare
from courier_gym.fitting.estimates import Estimate
from courier_gym.fitting.fitted_city import FittedCity
from courier_gym.fitting.fleet import staff
from courier_gym.fitting.folder import check_writable, write_folder
from courier_gym.fitting.forecasts import fit_forecasts
from courier_gym.fitting.generator import fit_generator
from courier_gym.fitting.grouping import find_groups
from courier_gym.fitting.history import MOST_ZONES, History, count_fitted_days, draw_map, lay_out
from courier_gym.fitting.kitchens import Kitchens, read_kitchens
from courier_gym.fitting.log import read_log
from courier_gym.fitting.one_courier import choose_one_courier
from courier_gym.fitting.promises import with_promises
from courier_gym.fitting.replays import logged_days, with_column
from courier_gym.fitting.shifts import CAPACITY
from courier_gym.fitting.travel import fit_travel
from courier_gym.models import DemandModel
from courier_gym.parameters import check_number
from courier_gym.scenarios.city import City
from courier_gym.scenarios.day import check_rows
from courier_gym.scenarios.rules import WhatIf

MOST_SHIFTS = 200_000
_SCALING_DAYS = 56  # the latest fitted days, on which the city is scaled down to one courier


def fit(
    logs: Any,
    *,
    out: str | Path | None = None,
    couriers: Any = (),
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    utc: bool = False,
    near: tuple[float, float] | None = None,
    dates: str | None = None,
    zones: int | None = None,
    fleet: int | None = None,
    weights: Mapping[str, float] | None = None,
    progress: Callable[[float], None] = lambda share_done: None,
) -> FittedCity:
    """Fit a city to `logs`: a file, a DataFrame, or a list of them. With `out`, write its scenario folder.

    The keywords are the options of `courier-gym fit`. The result prints what was understood, and its
    `city` is a scenario.
    """
    if out is not None:
        check_writable(out)
    zones = None if zones is None else check_number("zones", zones, 1, MOST_ZONES, whole=True)
    fleet = None if fleet is None else check_number("fleet", fleet, 1, MOST_SHIFTS, whole=True)
    log = read_log(
        logs,
        couriers=couriers,
        columns=columns,
        timezone=timezone,
        utc=utc,
        near=near,
        dates=dates,
        progress=lambda share_done: progress(0.3 * share_done),
    )
    check_rows("orders", log.orders["day"].value_counts().max())
    fitted_days = count_fitted_days(log)
    city_map = draw_map(log, fitted_days, zones)
    history = lay_out(log, city_map, fitted_days)
    grouping = find_groups(history, weights or {})
    progress(0.35)
    forecasts = fit_forecasts(history)
    progress(0.55)
    city = City(
        name="fitted city" if out is None else Path(out).resolve().name,
        map=city_map,
        demand_model=forecasts.demand.model,
        days=logged_days(history, forecasts.by_day, grouping.of_orders),
        test_days=history.day_count - fitted_days,
        segments=grouping.segments,
        what_if=WhatIf(replay=True),
    )
    city, estimates = _set_in_motion(city, history, fleet)
    progress(0.75)
    demand = fit_generator(city, history)
    city = dataclasses.replace(city, demand=demand)
    if not city.test_days:  # agents may read the profile, and this one holds the very days that they play
        city = dataclasses.replace(city, demand_model=DemandModel.without_history(city_map.zone_count))
    one_courier = choose_one_courier(
        dataclasses.replace(city, days=city.days[:fitted_days][-_SCALING_DAYS:], test_days=0)
    )
    city = dataclasses.replace(city, one_courier=one_courier.one_courier)
    progress(0.85)
    fitted = FittedCity(
        city, history, forecasts, grouping, estimates, one_courier, compare(city, demand, history)
    )
    progress(0.9)
    if out is not None:
        write_folder(fitted, out)
    progress(1)
    return fitted


def _set_in_motion(city: City, history: History, fleet: int | None) -> tuple[City, tuple[Estimate, ...]]:
    """Add what the simulation needs beyond orders: travel, shifts, ready times, promises and patience."""
    travel = fit_travel(history)
    city_map = dataclasses.replace(city.map, slowdown_by_hour=travel.traffic.slowdown_by_hour)
    city = dataclasses.replace(city, map=city_map, rules=travel.traffic.rules)
    calibrator = Calibrator(history)
    city, travel, kitchens, supply = staff(
        city, history, travel, read_kitchens(history, travel), calibrator, fleet
    )
    city, promise = with_promises(_with_ready_times(city, history, kitchens), history)
    estimates = [
        *travel.estimates,
        kitchens.estimate(calibrated=calibrator.has_times),
        supply,
        Estimate("capacity", f"{CAPACITY} orders in a bundle", "assumed", "logs do not state it"),
        promise,
    ]
    if calibrator.logged.cancelled:
        city, patience = calibrator.with_patience(city, kitchens)
        estimates.append(patience)
    return city, tuple(estimates)


def _with_ready_times(city: City, history: History, kitchens: Kitchens) -> City:
    days = [
        with_column(day, "ready", day.orders["placed"] + kitchens.minutes(history.rows(number)))
        for number, day in enumerate(city.days)
    ]
    return dataclasses.replace(city, days=tuple(days))
