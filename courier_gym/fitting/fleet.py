"""The fleet and the kitchens of a fitted city. A log's delivery times confound the two."""

import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from courier_gym.errors import CourierGymError
from courier_gym.fitting.calibration import Calibrator, Trial
from courier_gym.fitting.estimates import Estimate
from courier_gym.fitting.generator import rosters_from
from courier_gym.fitting.history import History
from courier_gym.fitting.kitchens import Kitchens
from courier_gym.fitting.shifts import PLANNED_MINUTES, planned_shifts, shifts_by_day, traced_shifts
from courier_gym.fitting.travel import Travel
from courier_gym.scenarios.city import City

_USUAL_UTILISATION = 0.5
_RUNG = 1.12  # each fleet that is tried is this much larger than the one before
_RUNGS_UP, _RUNGS_DOWN = 6, 8  # about twice the usual fleet, and 0.4 of it
_FEWEST_USUAL = 8  # shifts; fewer cannot cover a day


@dataclass(frozen=True, eq=False)
class Staffed:
    city: City  # with shifts in every day, and rosters
    kitchens: Kitchens
    estimate: Estimate


def staff(
    city: City,
    history: History,
    travel: Travel,
    kitchens: Kitchens,
    calibrator: Calibrator,
    fleet: int | None,
) -> Staffed:
    table = history.log.shifts
    if table is not None and fleet is not None:
        raise CourierGymError("--fleet is for a log without shifts: resize these with `bench --set fleet=N`.")
    if table is None and fleet is None:
        table = traced_shifts(history)
    if table is None:
        return _plan(city, history, travel, kitchens, calibrator, fleet)
    logged = shifts_by_day(table, history, city.map, travel)
    if unstaffed := [day.name for day, (shifts, _) in zip(city.days, logged, strict=True) if not len(shifts)]:
        if history.log.shifts is None:
            return _plan(city, history, travel, kitchens, calibrator, fleet)
        raise CourierGymError(
            f"{len(unstaffed)} days have orders but no shifts, the first being {unstaffed[0]}: "
            "add their shifts, or leave out their orders or --couriers."
        )
    days = [
        dataclasses.replace(day, shifts=shifts, courier_names=names)
        for day, (shifts, names) in zip(city.days, logged, strict=True)
    ]
    city = dataclasses.replace(city, days=tuple(days))
    value = f"{np.mean([len(day.shifts) for day in days[: history.fitted_days]]):,.0f} shifts a day"
    estimate = Estimate("fleet", value, "measured", "from the shifts")
    if history.log.shifts is None:
        estimate = Estimate("fleet", value, "estimated", "each courier is on duty from first order to last")
    if calibrator.has_times and not kitchens.measured:
        kitchens = calibrator.attempt(city, kitchens, [days[day].shifts for day in calibrator.days]).kitchens
    return Staffed(dataclasses.replace(city, rosters=rosters_from(city, history)), kitchens, estimate)


def _plan(
    city: City,
    history: History,
    travel: Travel,
    kitchens: Kitchens,
    calibrator: Calibrator,
    fleet: int | None,
) -> Staffed:
    """Four-hour shifts that follow demand: as many as `fleet` says, or else as fit the log."""
    rates = city.demand_model.profile.sum(axis=2)
    # Reaching the restaurant takes about as long as the way from it.
    job_minutes = 2000 * history.fitted["distance_km"].mean() / travel.speed
    job_minutes += city.rules.pickup_minutes + city.rules.dropoff_minutes
    usual = max(rates.sum(axis=1).mean() * job_minutes / _USUAL_UTILISATION / PLANNED_MINUTES, _FEWEST_USUAL)
    up, down = (
        dict.fromkeys(round(usual * _RUNG**rung) for rung in rungs)
        for rungs in (range(_RUNGS_UP + 1), range(-1, -_RUNGS_DOWN - 1, -1))
    )
    plans = [planned_shifts(day, job_minutes, fleet or max(up), history, city.map, travel) for day in rates]

    def attempt(count: int) -> Trial:
        return calibrator.attempt(
            city, kitchens, [plans[history.weekday(day)][:count] for day in calibrator.days]
        )

    trials = {fleet: attempt(fleet)} if fleet else _try_fleets(attempt, up, down)
    fitting = sorted(count for count, trial in trials.items() if trial.fits)
    told_apart = kitchens.measured and calibrator.has_times
    if fitting and not told_apart:
        count = min(fitting, key=lambda count: abs(count - usual))
    else:
        count = min(fitting or trials, key=lambda count: trials[count].error + trials[count].lost)
    rosters = tuple(np.sort(plan[:count], order="on", kind="stable") for plan in plans)
    days = tuple(dataclasses.replace(day, shifts=rosters[day.weekday]) for day in city.days)
    city = dataclasses.replace(city, days=days, rosters=rosters)
    if len(fitting) > 1:
        ends = (fitting[0], fitting[-1])
        city = dataclasses.replace(city, fleet_range=ends)
    value = f"{count:,} four-hour shifts a day"
    how = (
        f"any fleet from {fitting[0]:,} to {fitting[-1]:,} fits the log"
        if fitting
        else "no fleet fits the log"
    )
    estimate = Estimate("fleet", value, "estimated" if told_apart else "assumed", how)
    if fleet:
        estimate = Estimate(
            "fleet", value, "given", "by --fleet" + ("" if fitting else "; it does not fit the log")
        )
    return Staffed(city, trials[count].kitchens, estimate)


def _try_fleets(attempt: Callable[[int], Trial], up: Iterable[int], down: Iterable[int]) -> dict[int, Trial]:
    """Every larger fleet, and smaller ones for as long as they fit or come nearer."""
    trials = {count: attempt(count) for count in up}
    for count in down:
        before = trials[min(trials)]
        trials[count] = trial = attempt(count)
        if not trial.fits and trial.error + trial.lost > before.error + before.lost:
            break
    return trials
