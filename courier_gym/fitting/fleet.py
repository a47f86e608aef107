"""Who is on duty in a fitted city: the log's shifts, else those that its orders trace, else a plan."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.fitting.calibration import Calibrator, Kitchens, Trial
from courier_gym.fitting.days import rosters_from, typical_rows
from courier_gym.fitting.history import FittedValue, History
from courier_gym.fitting.travel import TravelFit
from courier_gym.scenarios.city import City, Fleets, with_fleet
from courier_gym.scenarios.day import CLOSING, DAY_MINUTES, QUARTERS, SHIFT, Day

_SPEED_FACTORS = (1.1, 0.9, 1.2, 0.8, 1.3, 1.4, 0.7, 1.5, 1.6, 1.8, 2.0)  # the least change first
_BREAK_MINUTES = 90  # a courier without an order for so long had gone off duty
_APPROACH_MINUTES = 10
_IDLE_MINUTES = (0, 10, 20, 30, _BREAK_MINUTES // 2)  # on duty before a first order, and after a last
_LEAST_TRACED = 0.8  # share of orders that must name their courier
_SHIFT_MINUTES = 240
_USUAL_UTILISATION = 0.5
_HEADROOM = 1.25  # the smallest fleet that fits is on the edge of overload, which one busy day would cross
_FEWEST_USUAL = 8  # shifts; fewer cannot cover a day
_SIZES = 1.12 ** np.arange(-8, 7)  # the fleets that are tried, from 0.4 of the usual one to twice it


def staff(
    city: City,
    history: History,
    travel: TravelFit,
    kitchens: Kitchens,
    calibrator: Calibrator,
    fleet: int | None,
) -> tuple[City, TravelFit, Kitchens, FittedValue]:
    """The city with each day's shifts and its rosters, and the speeds and kitchens that go with them."""
    logged = history.log.shifts
    if logged is not None and fleet is not None:
        raise CourierGymError("--fleet is for a log without shifts: resize these with `bench --set fleet=N`.")
    table = _traced_shifts(history) if logged is None and fleet is None else logged
    if table is None:
        city, kitchens, supply = _plan_fleet(city, history, travel, kitchens, calibrator, fleet)
        return city, travel, kitchens, supply
    if logged is not None:
        _check_every_day_staffed(logged, history)
        if "vehicle" not in logged and "courier" in logged and {"courier", "vehicle"} <= set(history.orders):
            named = history.orders[history.orders["vehicle"] != ""].groupby("courier")["vehicle"].first()
            table = logged.assign(vehicle=logged["courier"].map(named).fillna(""))
    idle = 0
    if calibrator.has_times and not (travel.timed and kitchens.measured):
        travel, kitchens = _match_delivery_times(city, history, travel, kitchens, calibrator, table)
    elif calibrator.has_times and logged is None:
        table, idle = _with_idle_ends(city, history, travel, kitchens, calibrator, table)
    days = tuple(
        dataclasses.replace(day, shifts=shifts, courier_names=names)
        for day, (shifts, names) in zip(city.days, _shifts_by_day(table, history, travel), strict=True)
    )
    city = dataclasses.replace(city, days=days)
    value = f"{count_shifts(days[: history.fitted_days]) / history.fitted_days:,.0f} shifts a day"
    supply = FittedValue("fleet", value, "measured", "from the shifts")
    if logged is None:
        how = "each courier is on duty from first order to last" + f", and {idle} min either side" * bool(
            idle
        )
        supply = FittedValue("fleet", value, "estimated", how)
    return dataclasses.replace(city, rosters=rosters_from(city, history)), travel, kitchens, supply


def count_shifts(days: Sequence[Day]) -> int:
    """A shift that runs past midnight is also a row of the next day, and counts once."""
    rows = np.concatenate([day.shifts for day in days])
    return len(rows) - int(min((rows["on"] == 0).sum(), (rows["off"] > DAY_MINUTES).sum()))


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
    travel: TravelFit,
    kitchens: Kitchens,
    calibrator: Calibrator,
    table: pd.DataFrame,
) -> tuple[TravelFit, Kitchens]:
    """Without pickup times, a busy fleet's queues pass for slow travel, so the speed may have to change."""
    table = table[table["day"].isin(calibrator.days)]
    tried = []
    for speeds in (travel, *(() if travel.timed else map(travel.faster, _SPEED_FACTORS))):
        by_day = _shifts_by_day(table, history, speeds)
        trial = calibrator.attempt(city, kitchens, [by_day[day][0] for day in calibrator.days])
        tried.append((speeds, trial))
        if trial.fits:
            break
    travel, trial = min(tried, key=lambda pair: pair[1].miss)
    return travel, trial.kitchens


def _with_idle_ends(
    city: City,
    history: History,
    travel: TravelFit,
    kitchens: Kitchens,
    calibrator: Calibrator,
    table: pd.DataFrame,
) -> tuple[pd.DataFrame, int]:
    """Orders do not show a courier who waits for one. Add the least such time that ends unlogged queues."""
    tried = []
    for idle in _IDLE_MINUTES:
        longer = table.assign(on=(table["on"] - idle).clip(lower=0), off=table["off"] + idle)
        by_day = _shifts_by_day(longer[longer["day"].isin(calibrator.days)], history, travel)
        trial = calibrator.attempt(city, kitchens, [by_day[day][0] for day in calibrator.days])
        tried.append((trial.miss, idle, longer))
        if not trial.overloaded:
            break
    _, idle, longer = min(tried, key=lambda one: one[:2])
    return longer, idle


def _traced_shifts(history: History) -> pd.DataFrame | None:
    """A shift for each unbroken run of one courier's orders, where the log says who delivered and when."""
    least = int(np.ceil(_LEAST_TRACED * len(history.fitted)))
    if not (history.has("courier", least) and history.has("delivered", least)):
        return None
    orders = history.orders[(history.orders["courier"] != "") & history.orders["delivered"].notna()]
    set_off = (
        (orders["picked_up"] - _APPROACH_MINUTES).clip(lower=0).fillna(0) if "picked_up" in orders else 0
    )
    if "assigned" in orders:
        set_off = orders["assigned"].fillna(set_off)
    jobs = orders.filter(["day", "courier", "vehicle"]).assign(
        on=(orders["placed"] + set_off).clip(upper=DAY_MINUTES - 1),
        off=orders["placed"] + orders["delivered"],
    )
    jobs = jobs.sort_values(["day", "courier", "on"], kind="stable")
    jobs["off"] = jobs.groupby(["day", "courier"])["off"].cummax()  # a later order may be delivered first
    rest = jobs["on"] - jobs.groupby(["day", "courier"])["off"].shift()
    runs = jobs.groupby((~(rest < _BREAK_MINUTES)).cumsum())
    return runs.first().assign(off=runs["off"].max(), x=np.nan, y=np.nan)


def _shifts_by_day(table: pd.DataFrame, history: History, travel: TravelFit) -> list[tuple[Array, Array]]:
    """Each day's SHIFT array and courier names."""
    table = table.sort_values(["day", "on"], kind="stable")
    on, off = (table[end].round().to_numpy() for end in ("on", "off"))
    shifts = _new_shifts(on, off, history, travel)
    for axis in "xy":
        shifts[axis] = np.where(table[axis].isna(), shifts[axis], table[axis])
    if "vehicle" in table:
        travel.equip(shifts, table["vehicle"])
    names = table["courier"].to_numpy(str) if "courier" in table else np.zeros(0, str)
    ends = np.searchsorted(table["day"], np.arange(1, history.day_count))
    return list(zip(np.split(shifts, ends), np.split(names, ends), strict=True))


def _new_shifts(on: Array, off: Array, history: History, travel: TravelFit) -> Array:
    """Shifts at the city's speed, which start at hubs in proportion to their zones' orders."""
    orders = history.counts[: history.fitted_days].sum(axis=(0, 1))
    zones = np.random.default_rng(0).choice(len(orders), len(on), p=orders / orders.sum())
    shifts = np.zeros(len(on), SHIFT)
    shifts["on"], shifts["off"] = on, np.minimum(off, CLOSING)
    shifts["x"], shifts["y"] = history.map.restaurants[history.map.hubs[zones]].T
    shifts["speed"], shifts["capacity"] = travel.speed, travel.vehicles[""].capacity
    return shifts


def _plan_fleet(
    city: City,
    history: History,
    travel: TravelFit,
    kitchens: Kitchens,
    calibrator: Calibrator,
    fleet: int | None,
) -> tuple[City, Kitchens, FittedValue]:
    """Four-hour shifts that follow demand: as many as `fleet` says, or else as fit the log.

    The search is the same either way, so that a fleet given now and one set later make the same city.
    """
    rates = city.demand_model.profile.sum(axis=2)
    # Reaching the restaurant takes about as long as the way from it.
    job_minutes = 2000 * history.fitted["distance_km"].mean() / travel.speed
    job_minutes += city.rules.pickup_minutes + city.rules.dropoff_minutes
    usual = max(rates.sum(axis=1).mean() * job_minutes / _USUAL_UTILISATION / _SHIFT_MINUTES, _FEWEST_USUAL)
    sizes = sorted({round(usual * size) for size in _SIZES})
    starts = [_shift_starts(weekday, job_minutes, sizes[-1]) for weekday in rates]
    plans = [_new_shifts(on, on + _SHIFT_MINUTES, history, travel) for on in starts]

    def attempt(size: int, kitchens: Kitchens, *, adapt: bool = True) -> Trial:
        shifts = [np.resize(plans[history.weekday(day)], size) for day in calibrator.days]
        return calibrator.attempt(city, kitchens, shifts, adapt=adapt)

    adapts = calibrator.adapts(kitchens)
    trials = _try_from_largest(attempt, [fleet] if fleet and not adapts else sizes, kitchens, usual)
    tried = np.array([(size, own.kitchens.mean, own.kitchens.spread) for size, own in sorted(trials.items())])
    fleets = Fleets(
        tuple(plans),
        tried[:, 0],
        tried[:, 1],
        tried[:, 2],
        kitchens.drawn if adapts else None,
        typical_rows(history),
    )
    if fleet and adapts:
        mean, spread = fleets.kitchens(fleet)
        trials = {fleet: attempt(fleet, dataclasses.replace(kitchens, mean=mean, spread=spread), adapt=False)}
    fitting = sorted(size for size, trial in trials.items() if trial.fits)
    told_apart = kitchens.measured and calibrator.has_times
    if fitting and not told_apart:
        chosen = min(fitting, key=lambda size: abs(size - max(usual, _HEADROOM * fitting[0])))
    else:
        chosen = min(fitting or trials, key=lambda size: trials[size].miss)
    city = with_fleet(dataclasses.replace(city, fleets=None if fleet else fleets), fleets, chosen)
    if len(fitting) > 1:
        ends = tuple(sorted({fitting[0], chosen, fitting[-1]}))
        city = dataclasses.replace(city, fleet_range=ends, fleet_range_prep=(0,) * len(ends))
    return (
        city,
        trials[chosen].kitchens,
        _planned_value(chosen, fitting, given=bool(fleet), told_apart=told_apart),
    )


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


def _planned_value(chosen: int, fitting: list[int], *, given: bool, told_apart: bool) -> FittedValue:
    value = f"{chosen:,} four-hour shifts a day"
    if given:
        return FittedValue("fleet", value, "given", "by --fleet" if fitting else "it does not fit the log")
    how = "no other that was tried fits the log" if fitting else "no fleet fits the log"
    if len(fitting) > 1:
        how = f"any from {fitting[0]:,} to {fitting[-1]:,} fits the log"
    return FittedValue("fleet", value, "estimated" if told_apart else "assumed", how)


def with_declines(city: City, history: History) -> tuple[City, list[FittedValue]]:
    """Turn declines on where the log has declined offers. Each order with a courier was accepted once."""
    orders = history.fitted
    declined = int(orders["declines"].sum()) if "declines" in orders else 0
    if not declined:
        return city, []
    accepted = (orders["courier"] != "").sum() if history.has("courier") else len(orders)
    share = float(declined / (declined + accepted))
    rules = dataclasses.replace(city.rules, declines=True, decline_share=share, decline_per_km=0)
    how = f"{declined:,} of {declined + accepted:,} offers were declined"
    return dataclasses.replace(city, rules=rules), [
        FittedValue("declines", f"{share:.1%} of offers, near or far", "measured", how)
    ]
