"""From files to an OrderLog."""

import datetime
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np
import pandas as pd
import pyarrow as pa

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.fitting.log.fields import NO_COLUMN, ORDER_FIELDS, SHIFT_FIELDS, check_fields
from courier_gym.fitting.log.places import find_restaurants, parse_near, read_places
from courier_gym.fitting.log.rows import Rows, Sources, listed
from courier_gym.fitting.log.shifts import read_shifts
from courier_gym.fitting.log.times import DAY, EPOCH, FIRST_DATED_DAY, Clock, Start, Times
from courier_gym.fitting.log.values import (
    checked_units,
    flag,
    names,
    read_cancelled,
    read_details,
    read_timings,
)
from courier_gym.scenarios.day import DAY_MINUTES, MOST_DAYS


@dataclass(frozen=True)
class Reading:
    """How a log was read, so that newer orders can be read alike.

    Attributes:
        origin: Latitude and longitude of the point (0, 0).
        timezone: The city's time zone, if one was given.
        bare_times_are_utc: Whether times without an offset are UTC. Otherwise they are local.
        dates: The order of day, month and year, where the spelling leaves it open.
        columns: The columns that the user named, by field.
        units: The units that the user named, by field.
        statuses: Whether each word means cancelled, where the user settled that.
    """

    origin: tuple[float, ...]
    timezone: str | None = None
    bare_times_are_utc: bool = False
    dates: str | None = None
    columns: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    statuses: dict[str, bool] = field(default_factory=dict)


@dataclass(frozen=True)
class LoggedDay:
    """A day with orders.

    Attributes:
        name: Such as "2024-03-10", or "day 3" in a log without dates.
        date: The date, if the log has dates.
    """

    name: str
    date: datetime.date | None


@dataclass(frozen=True, eq=False)
class OrderLog:
    """Clean orders, by day and time, in an order that does not depend on the files'.

    `orders` always has `day` (a row of `days`), `placed` (minutes since local midnight), `restaurant` (a row
    of `restaurants`) and the drop-off's `x` and `y` (metres east and north of the origin). It has the others
    where the log does, with NaN or "" for a cell that is empty or impossible:

    - what happened, in minutes after placement: `ready`, `assigned`, `accepted`, `picked_up`, `delivered`
    - `cancelled`, and `declines`, the number of offers of the order that couriers declined
    - known at placement: `quoted_prep` and `estimate` (minutes until the food is due to be ready, and due
      at the door), `value`, `items`, `rain` (0 to 1), `temperature`, `wind`, `cloud`
    - text: `order_id`, `customer`, `courier`, `wave`, `vehicle`

    Attributes:
        orders: A row for each order, as above.
        restaurants: (restaurants, 2) metres east and north of the origin.
        restaurant_names: A name for each restaurant, or an empty array.
        days: The days with orders, oldest first.
        shifts: None without a shift file. Otherwise `day`, `on` and `off` (minutes since that midnight),
            `x` and `y` (NaN if not given), and perhaps `courier` and `vehicle`. The part of a shift after
            midnight is also a row of the next day.
        reading: How the log was read. Pass it as `like` to read newer orders alike.
        matched: The header that each field was read from.
        ignored: The other headers.
        skipped: The skipped rows: file, line, reason, and the row's matched cells.
        skipped_counts: The number of skipped orders, by reason.
        skipped_shift_counts: The number of skipped shifts, by reason.
        notes: Sentences on what was assumed or left out.
        declined_offers: How many offers couriers declined, or None if the log does not record offers.
        sheets: The sheets of workbooks that were read.
    """

    orders: pd.DataFrame
    restaurants: Array
    restaurant_names: Array
    days: tuple[LoggedDay, ...]
    shifts: pd.DataFrame | None
    reading: Reading
    matched: dict[str, str]
    ignored: tuple[str, ...]
    skipped: pd.DataFrame
    skipped_counts: dict[str, int]
    skipped_shift_counts: dict[str, int]
    notes: tuple[str, ...]
    declined_offers: int | None = None
    sheets: tuple[str, ...] = ()

    def summary(self) -> list[str]:
        """Lines that say which columns and sheets were used, and what was skipped or assumed."""
        lines = ["Columns: " + ", ".join(f"{name} = {header}" for name, header in self.matched.items()) + "."]
        if self.ignored:
            lines.append(f"Not used: {', '.join(self.ignored)}.")
        for kind, counts in (("order", self.skipped_counts), ("shift", self.skipped_shift_counts)):
            if counts:
                reasons = ", ".join(f"{count:,} with {reason}" for reason, count in counts.items())
                lines.append(f"Skipped {kind} rows: {reasons}.")
        if self.declined_offers is not None:
            lines.append(f"The log has a row for each offer, and couriers declined {self.declined_offers:,}.")
        return [*lines, *self.notes]


class LogOptions(TypedDict, total=False):
    """The keywords that `fit` and `check` pass on to `read_log`, which describes them in full.

    Attributes:
        couriers: Files or DataFrames of shifts.
        columns: The header of each field that is not recognised.
        timezone: The city's time zone.
        utc: Whether times without an offset are UTC.
        near: A point in the city to read.
        dates: The order of day and month.
        units: The unit of each field where it is not certain.
        cancelled: The words that mean cancelled.
        sheets: The sheets of orders in a workbook.
        encoding: The encoding of text files.
    """

    couriers: Sources | None
    columns: Mapping[str, str] | None
    timezone: str | None
    utc: bool
    near: Sequence[float] | None
    dates: str | None
    units: Mapping[str, str] | None
    cancelled: Sequence[str] | None
    sheets: Sequence[str] | None
    encoding: str | None


def read_log(
    sources: Sources,
    *,
    couriers: Sources | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    utc: bool = False,
    near: Sequence[float] | None = None,
    dates: str | None = None,
    units: Mapping[str, str] | None = None,
    cancelled: Sequence[str] | None = None,
    sheets: Sequence[str] | None = None,
    encoding: str | None = None,
    like: Reading | None = None,
    progress: Callable[[float], None] | None = None,
) -> OrderLog:
    """Read orders, and perhaps shifts. The manual's page on order logs has the rules.

    Args:
        sources: A file or a DataFrame of orders, or several.
        couriers: The same, of couriers' shifts.
        columns: The header of each field that is not recognised, such as `{"placed": "Bestellzeit"}`. The
            header `"none"` leaves a field out.
        timezone: The city's time zone, such as `"Europe/Helsinki"`. Times with an offset are moved to it.
        utc: Whether times without an offset are UTC. Otherwise they are local.
        near: Latitude and longitude of the city to read, in a log of several.
        dates: `"day-first"`, `"month-first"` or `"year-first"`, for dates such as 01/02/24.
        units: The unit of each field where it is not certain, such as `{"delivered": "mm:ss"}`. It is
            `milliseconds`, `seconds`, `minutes`, `hours`, `days`, `mm:ss`, `hh:mm`, or `time` for times of
            day. For `positions` in whole numbers it is `e5`, `e6` or `e7`, their decimal places.
        cancelled: The words in the status or flag that mean cancelled; other words then do not. `["none"]`
            means that none does, and `["any"]` that every word does.
        sheets: The sheets of orders in a workbook. By default, all that have the required columns.
        encoding: The encoding of text files that are not in UTF-8, UTF-16 or Windows-1252.
        like: The `reading` of an earlier log, whose origin, time zone and conventions then hold here too.
        progress: Called with the share of the work that is done.

    Raises:
        CourierGymError: If something cannot be read with certainty. The message names the column, its
            values and the command line's option that settles it.
    """

    def report(share_done: float) -> None:
        pa.default_memory_pool().release_unused()  # Arrow hoards what it frees, and NumPy needs it next
        if progress is not None:
            progress(share_done)

    earlier, named, units = like or Reading(()), dict(columns or {}), checked_units(units or {})
    check_fields(named)
    clock = Clock(
        timezone or earlier.timezone,
        utc or earlier.bare_times_are_utc,
        dates,
        earlier.dates,
        earlier.units | units,
    )
    position_unit = (earlier.units | units).get("positions")
    rows = Rows(listed(sources), ORDER_FIELDS, named, earlier.columns, _words(sheets) or [], encoding)
    report(0.3)
    placed = _placement(rows, clock)
    near = None if near is None else parse_near(near)
    starts, ends, origin = read_places(rows, near, earlier.origin or None, position_unit)
    report(0.5)
    table = pd.DataFrame({"day": placed.local.seconds // DAY, "placed": placed.local.seconds % DAY / 60})
    table = table.assign(restaurant=0, x=ends[:, 0], y=ends[:, 1])
    is_cancelled, statuses = read_cancelled(rows, _words(cancelled), earlier.statuses)
    table = table.assign(**read_timings(rows, placed, clock, units, earlier.units, is_cancelled))
    table = table.assign(**read_details(rows, is_cancelled))
    del placed, ends
    report(0.8)
    _join_offers(rows, table)
    _skip_repeats(rows, table)
    table = table[rows.usable]
    labels = names(rows, "restaurant")[rows.usable] if "restaurant" in rows else None
    restaurant_of, restaurants, restaurant_names = find_restaurants(starts[rows.usable], labels)
    days, day_of = np.unique(table["day"].to_numpy(np.int64), return_inverse=True)
    orders = _in_order(table.assign(day=day_of, restaurant=restaurant_of))
    parts, shifts = [rows], None
    if shift_sources := listed(couriers):
        parts.append(Rows(shift_sources, SHIFT_FIELDS, named, earlier.columns, None, encoding))
        shifts = read_shifts(parts[1], clock, days, origin, restaurants, position_unit)
    report(1.0)
    # That this log is one day says nothing of the next.
    lasting = {
        key: name for key, name in rows.named.items() if "date" not in key or name.lower() != NO_COLUMN
    }
    conventions = clock.timezone, clock.bare_times_are_utc, clock.date_order
    return OrderLog(
        orders,
        restaurants,
        restaurant_names,
        tuple(map(_logged_day, days.tolist())),
        shifts,
        Reading(origin, *conventions, lasting, earlier.units | units, statuses),
        matched={name: header for part in parts for name, header in part.matched.items()},
        ignored=tuple(dict.fromkeys(header for part in parts for header in part.ignored())),
        skipped=pd.concat((part.skipped_rows() for part in parts), ignore_index=True),
        skipped_counts=rows.skipped_counts(),
        skipped_shift_counts=parts[1].skipped_counts() if shift_sources else {},
        notes=tuple(dict.fromkeys([*clock.notes, *(note for part in parts for note in part.notes)])),
        declined_offers=int(orders["declines"].sum()) if "declines" in orders else None,
        sheets=tuple(name for part in parts for name in part.sheets),
    )


def _words(given: Sequence[str] | None) -> list[str] | None:
    return None if given is None else [given] if isinstance(given, str) else list(map(str, given))


def _logged_day(number: int) -> LoggedDay:
    if number < FIRST_DATED_DAY:
        return LoggedDay(f"day {number}", None)
    date = EPOCH + datetime.timedelta(number)
    return LoggedDay(date.isoformat(), date)


def _placement(rows: Rows, clock: Clock) -> Start:
    written = clock.with_days(rows, "placed", "date")
    if "preorder" in rows and "released" in rows:  # nobody waits for an order that is not yet wanted
        released = clock.written(rows, "released")
        moved = (flag(rows, "preorder") == 1) & released.dated & (released.seconds > written.seconds)
        written = Times(*(np.where(moved, new, old) for new, old in zip(released, written, strict=True)))
        if moved.any():
            rows.notes.append(f"{moved.sum():,} rows of pre-orders count as placed when they were released.")
    else:
        rows.disregard("preorder", "released")
    rows.skip(np.isnan(written.seconds), "no readable placement time", "placed")
    days = written.seconds // DAY
    first, last = np.quantile(days[rows.usable], [0.01, 0.99], method="nearest")
    rows.skip((days < first - 366) | (days > last + 366), "a date over a year from the others", "placed")
    if np.ptp(days[rows.usable]) >= MOST_DAYS:
        raise CourierGymError(
            f"the log spans {np.ptp(days[rows.usable]):,.0f} days: the limit is {MOST_DAYS:,}."
        )
    return Start(written, clock.local(written))


def _join_offers(rows: Rows, table: pd.DataFrame) -> None:
    """In a log with a row for each offer, keep each order's accepted one, and count the others."""
    if "offer_accepted" not in rows:
        return
    declined = (flag(rows, "offer_accepted") == 0) & rows.usable
    key = [name for name in ("order_id", "day", "placed", "x", "y") if name in table]
    order_of = table.groupby(key, sort=False, dropna=False).ngroup().to_numpy()
    offers = table[declined].assign(file=rows.file_of[declined])
    offers["nth"] = offers.groupby(list(offers.columns), dropna=False).cumcount()
    distinct = offers.index[~offers.drop(columns="file").duplicated()]  # exports may overlap
    table["declines"] = np.bincount(order_of[distinct], minlength=rows.count)[order_of]
    # An order that nobody took is still demand, but nothing happened to it.
    table.loc[declined, table.columns.intersection(["assigned", "accepted", "picked_up", "delivered"])] = (
        np.nan
    )
    table.loc[declined, table.columns.intersection(["courier", "wave", "vehicle"])] = ""
    was_taken = np.isin(order_of, order_of[rows.usable & ~declined])
    is_further = pd.Series(np.where(declined, order_of, -1)).duplicated().to_numpy()
    rows.usable &= ~(declined & (was_taken | is_further))


def _skip_repeats(rows: Rows, table: pd.DataFrame) -> None:
    """An order stands twice in exports that overlap, and once for each item in some."""
    repeats = np.zeros(rows.count, np.bool_)
    if "order_id" in table:
        key = ["order_id", "day", "placed", "x", "y"]
        alike = pd.util.hash_pandas_object(table[key[1:]], index=False)
        twins = table[alike.duplicated(keep=False) & rows.usable & (table["order_id"] != "")]
        twins = twins.assign(gaps=twins.isna().sum(axis="columns"))  # the fullest row stands for the order
        twins = twins.sort_values(["gaps", *table.columns])
        repeats[twins.index[twins.duplicated(key)]] = True
    elif len(rows.files) > 1:  # within one file, two orders may look alike
        marks = pd.DataFrame({"row": pd.util.hash_pandas_object(table[rows.usable], index=False)})
        marks["nth"] = marks.groupby(["row", rows.file_of[rows.usable]]).cumcount()
        repeats[rows.usable] = marks.duplicated()
    rows.skip(repeats, "a repeat of another row")


def _in_order(orders: pd.DataFrame) -> pd.DataFrame:
    """By time. Ties go by a hash of the positions, so that the file's order does not matter."""
    when = (orders["day"] * DAY_MINUTES + orders["placed"]).to_numpy()
    where = pd.util.hash_pandas_object(orders[["restaurant", "x", "y"]], index=False).to_numpy()
    order = np.argsort(where)
    order = order[np.argsort(when[order], kind="stable")]
    same = (np.diff(when[order]) == 0) & (np.diff(where[order]) == 0)
    twins = np.r_[same, False] | np.r_[False, same]
    rest = orders.iloc[order[twins]].set_axis(order[twins]).assign(where=where[order[twins]])
    order[twins] = rest.sort_values(["day", "placed", "where", *orders.columns[2:]]).index
    return orders.iloc[order].reset_index(drop=True)
