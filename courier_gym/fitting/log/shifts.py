"""Couriers' shifts, placed on the days of the order log."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.fitting.log.places import GAP_METRES, read_degrees
from courier_gym.fitting.log.rows import Rows
from courier_gym.fitting.log.times import DAY, FIRST_DATED_DAY, Clock, Start
from courier_gym.fitting.log.values import names
from courier_gym.scenarios.travel import to_metres

_DAY_MINUTES = DAY // 60
_LONGEST_NIGHT = 16 * 60  # minutes; a longer wrap past midnight is an end before the start


def read_shifts(
    rows: Rows, clock: Clock, days: Array, origin: Sequence[float], restaurants: Array, unit: str | None
) -> pd.DataFrame:
    """`days` are the numbers of the logged days, and `unit` is that of the positions."""
    start, minutes = _spans(rows, clock)
    table = pd.DataFrame({"day": start // DAY, "on": start % DAY / 60})
    table["off"] = table["on"] + minutes
    table[["x", "y"]] = _starting_points(rows, origin, restaurants, unit)
    for name in ("courier", "vehicle"):
        if f"shift_{name}" in rows:
            table[name] = names(rows, f"shift_{name}")
    if "courier" in table:
        rows.skip(
            table.duplicated().to_numpy() & (table["courier"] != "").to_numpy(bool), "a repeat of another row"
        )
    if "shift_date" in rows or np.nanmax(table["day"]) >= FIRST_DATED_DAY:
        shifts = _on_own_days(rows, table, days)
    else:
        shifts = _on_days_by_file(rows, table[rows.usable], days)
    shifts["day"] = np.searchsorted(days, shifts["day"])
    return shifts.sort_values(list(shifts.columns), ignore_index=True)


def _spans(rows: Rows, clock: Clock) -> tuple[Array, Array]:
    written = clock.with_days(rows, "shift_start", "shift_date")
    rows.skip(np.isnan(written.seconds), "no readable start", "shift_start")
    start = Start(written, clock.local(written))
    end = clock.written(rows, "shift_end")
    rows.skip(np.isnan(end.seconds), "no readable end", "shift_end")
    by_stamp, by_clock = clock.between(start, end)
    same_day = (end.seconds - written.seconds % DAY) / 60
    by_clock = np.where((same_day < 0) & (by_clock <= _LONGEST_NIGHT), by_clock, same_day)
    minutes = np.where(end.dated, by_stamp, by_clock)
    rows.skip(~(minutes > 0), "an end at or before the start", "shift_end")
    rows.skip(minutes > _DAY_MINUTES, "a length of more than a day", "shift_end")
    return start.local.seconds, minutes


def _starting_points(rows: Rows, origin: Sequence[float], restaurants: Array, unit: str | None) -> Array:
    if "shift_lat" not in rows or "shift_lon" not in rows:
        return np.full((rows.count, 2), np.nan)
    degrees, _ = read_degrees(rows, "shift", unit)
    points = to_metres(degrees, origin)
    unknown = np.isnan(points).any(axis=1)
    points[unknown] = np.nan
    if unknown.any():
        row = int(unknown.argmax())
        example = rows.example("shift_lat" if np.isnan(degrees[row, 0]) else "shift_lon", row)
        rows.notes.append(f"{unknown.sum():,} shifts have no readable starting point ({example}).")
    low, high = restaurants.min(axis=0) - GAP_METRES, restaurants.max(axis=0) + GAP_METRES
    rows.skip(((points < low) | (points > high)).any(axis=1), "a start far from the city")
    return points


def _on_own_days(rows: Rows, table: pd.DataFrame, days: Array) -> pd.DataFrame:
    mornings = _after_midnight(table)
    mornings["day"] += 1
    mornings = mornings[mornings["day"].isin(days)]
    is_logged = table["day"].isin(days).to_numpy()
    if not is_logged.any():
        raise CourierGymError(f"no shift falls on a day of the order log ({rows.example('shift_start', 0)}).")
    rows.skip(~is_logged & ~table.index.isin(mornings.index), "a day without orders")
    return pd.concat([table[rows.usable & is_logged], mornings[rows.usable[mornings.index]]])


def _on_days_by_file(rows: Rows, table: pd.DataFrame, days: Array) -> pd.DataFrame:
    """Without dates, the night before a day is taken to be like the night after it."""
    table = pd.concat([table, _after_midnight(table)])
    if len(rows.files) == 1:
        return pd.concat(table.assign(day=day) for day in days)
    if len(rows.files) != len(days):
        raise CourierGymError(
            f"{len(rows.files)} shift files without dates don't pair up with {len(days)} days of orders: "
            "give one for each day, or one for all."
        )
    return table.assign(day=days[rows.file_of[table.index]])


def _after_midnight(table: pd.DataFrame) -> pd.DataFrame:
    late = table[table["off"] > _DAY_MINUTES]
    return late.assign(on=0.0, off=late["off"] - _DAY_MINUTES)
