"""Who is on duty in a fitted city: the log's shifts, else those that its orders trace, else a plan."""

import dataclasses

import numpy as np
import pandas as pd

from courier_gym.errors import CourierGymError
from courier_gym.fitting.calibration import Calibrator
from courier_gym.fitting.estimates import Estimate
from courier_gym.fitting.generator import rosters_from
from courier_gym.fitting.history import History
from courier_gym.fitting.kitchens import Kitchens
from courier_gym.fitting.planning import plan_fleet
from courier_gym.fitting.shifts import shifts_by_day, traced_shifts
from courier_gym.fitting.travel import Travel
from courier_gym.scenarios.city import City

_SPEED_FACTORS = (1.1, 0.9, 1.2, 0.8, 1.3, 1.4, 0.7, 1.5, 1.6, 1.8, 2.0)  # the least change first


def staff(
    city: City,
    history: History,
    travel: Travel,
    kitchens: Kitchens,
    calibrator: Calibrator,
    fleet: int | None,
) -> tuple[City, Travel, Kitchens, Estimate]:
    """The city with each day's shifts and its rosters, and the speeds and kitchens that go with them."""
    logged = history.log.shifts
    if logged is not None and fleet is not None:
        raise CourierGymError("--fleet is for a log without shifts: resize these with `bench --set fleet=N`.")
    table = traced_shifts(history) if logged is None and fleet is None else logged
    if table is None:
        city, kitchens, estimate = plan_fleet(city, history, travel, kitchens, calibrator, fleet)
        return city, travel, kitchens, estimate
    if logged is not None:
        _check_every_day_staffed(logged, history)
    if calibrator.has_times:
        travel, kitchens = _match_delivery_times(city, history, travel, kitchens, calibrator, table)
    days = tuple(
        dataclasses.replace(day, shifts=shifts, courier_names=names)
        for day, (shifts, names) in zip(
            city.days, shifts_by_day(table, history, city.map, travel), strict=True
        )
    )
    city = dataclasses.replace(city, days=days)
    value = f"{np.mean([len(day.shifts) for day in days[: history.fitted_days]]):,.0f} shifts a day"
    estimate = Estimate("fleet", value, "measured", "from the shifts")
    if logged is None:
        estimate = Estimate("fleet", value, "estimated", "each courier is on duty from first order to last")
    return dataclasses.replace(city, rosters=rosters_from(city, history)), travel, kitchens, estimate


def _check_every_day_staffed(shifts: pd.DataFrame, history: History) -> None:
    unstaffed = np.setdiff1d(range(history.day_count), shifts["day"])
    if len(unstaffed):
        raise CourierGymError(
            f"{len(unstaffed)} of the days have orders but no shifts, the first being "
            f"{history.log.days[unstaffed[0]].name}: add their shifts, or leave out --couriers."
        )


def _match_delivery_times(
    city: City,
    history: History,
    travel: Travel,
    kitchens: Kitchens,
    calibrator: Calibrator,
    table: pd.DataFrame,
) -> tuple[Travel, Kitchens]:
    """Without pickup times, a busy fleet's queues pass for slow travel, so the speed may have to change."""
    table = table[table["day"].isin(calibrator.days)]
    tried = []
    for speeds in (travel, *(() if travel.timed else map(travel.faster, _SPEED_FACTORS))):
        by_day = shifts_by_day(table, history, city.map, speeds)
        trial = calibrator.attempt(city, kitchens, [by_day[day][0] for day in calibrator.days])
        tried.append((speeds, trial))
        if trial.fits:
            break
    travel, trial = min(tried, key=lambda pair: pair[1].miss)
    return travel, trial.kitchens
