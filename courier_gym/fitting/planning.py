"""A fleet for a log without shifts. Delivery times alone cannot tell a small one from slow kitchens."""

import dataclasses
from collections.abc import Callable

import numpy as np

from courier_gym.arrays import Array
from courier_gym.fitting.calibration import Calibrator, Trial
from courier_gym.fitting.estimates import Estimate
from courier_gym.fitting.history import History
from courier_gym.fitting.kitchens import Kitchens
from courier_gym.fitting.shifts import new_shifts
from courier_gym.fitting.travel import Travel
from courier_gym.scenarios.city import City
from courier_gym.scenarios.day import QUARTERS

_SHIFT_MINUTES = 240
_USUAL_UTILISATION = 0.5
_HEADROOM = 1.25  # the smallest fleet that fits is on the edge of overload, which one busy day would cross
_FEWEST_USUAL = 8  # shifts; fewer cannot cover a day
_SIZES = 1.12 ** np.arange(-8, 7)  # the fleets that are tried, from 0.4 of the usual one to twice it


def plan_fleet(
    city: City,
    history: History,
    travel: Travel,
    kitchens: Kitchens,
    calibrator: Calibrator,
    fleet: int | None,
) -> tuple[City, Kitchens, Estimate]:
    """Four-hour shifts that follow demand: as many as `fleet` says, or else as fit the log."""
    rates = city.demand_model.profile.sum(axis=2)
    # Reaching the restaurant takes about as long as the way from it.
    job_minutes = 2000 * history.fitted["distance_km"].mean() / travel.speed
    job_minutes += city.rules.pickup_minutes + city.rules.dropoff_minutes
    usual = max(rates.sum(axis=1).mean() * job_minutes / _USUAL_UTILISATION / _SHIFT_MINUTES, _FEWEST_USUAL)
    sizes = [fleet] if fleet else sorted({round(usual * size) for size in _SIZES})
    starts = [_shift_starts(weekday, job_minutes, sizes[-1]) for weekday in rates]
    plans = [new_shifts(on, on + _SHIFT_MINUTES, history, city.map, travel) for on in starts]

    def attempt(size: int, kitchens: Kitchens) -> Trial:
        return calibrator.attempt(
            city, kitchens, [plans[history.weekday(day)][:size] for day in calibrator.days]
        )

    trials = _try_from_largest(attempt, sizes, kitchens, usual)
    fitting = sorted(size for size, trial in trials.items() if trial.fits)
    told_apart = kitchens.measured and calibrator.has_times
    if fitting and not told_apart:
        chosen = min(fitting, key=lambda size: abs(size - max(usual, _HEADROOM * fitting[0])))
    else:
        chosen = min(fitting or trials, key=lambda size: trials[size].miss)
    rosters = tuple(np.sort(plan[:chosen], order="on", kind="stable") for plan in plans)
    days = tuple(dataclasses.replace(day, shifts=rosters[day.weekday]) for day in city.days)
    city = _with_range(dataclasses.replace(city, days=days, rosters=rosters), trials, fitting, chosen)
    return city, trials[chosen].kitchens, _estimate(chosen, fitting, given=bool(fleet), told_apart=told_apart)


def _shift_starts(rates: Array, job_minutes: float, count: int) -> Array:
    """Minutes, for (QUARTERS,) order rates. Each helps most given those before it, so any head is a plan."""
    length = _SHIFT_MINUTES // 15
    rates = np.convolve(rates, [0.3, 0.4, 0.3])  # an order needs its courier over the next quarter-hours
    pressure = rates * (rates * job_minutes / 15 + 1) ** 2  # over the square of those on duty, it is the wait
    on_duty = np.full(len(rates), 0.15)
    starts: list[int] = []
    while len(starts) < count:
        relief = np.convolve(pressure * (on_duty**-2 - (on_duty + 1) ** -2), np.ones(length))[length - 1 :]
        start, batch = int(relief[:QUARTERS].argmax()), 1 + len(starts) // 500
        on_duty[start : start + length] += batch
        starts += [15 * start] * batch
    return np.array(starts[:count])


def _try_from_largest(
    attempt: Callable[[int, Kitchens], Trial], sizes: list[int], kitchens: Kitchens, usual: float
) -> dict[int, Trial]:
    """Each fleet starts from the kitchens of the one before. After an overloaded one, none is worth a try."""
    trials: dict[int, Trial] = {}
    for size in reversed(sizes):
        trials[size] = trial = attempt(size, kitchens)
        if size < usual and trial.overloaded:
            break
        kitchens = trial.kitchens
    return trials


def _with_range(city: City, trials: dict[int, Trial], fitting: list[int], chosen: int) -> City:
    if len(fitting) < 2:
        return city
    sizes = tuple(sorted({fitting[0], chosen, fitting[-1]}))
    prep = tuple(round(trials[size].kitchens.mean - trials[chosen].kitchens.mean) for size in sizes)
    return dataclasses.replace(city, fleet_range=sizes, fleet_range_prep=prep)


def _estimate(chosen: int, fitting: list[int], *, given: bool, told_apart: bool) -> Estimate:
    value = f"{chosen:,} four-hour shifts a day"
    if given:
        return Estimate("fleet", value, "given", "by --fleet" if fitting else "it does not fit the log")
    how = "no other that was tried fits the log" if fitting else "no fleet fits the log"
    if len(fitting) > 1:
        how = f"any from {fitting[0]:,} to {fitting[-1]:,} fits the log"
    return Estimate("fleet", value, "estimated" if told_apart else "assumed", how)
