"""From files to an OrderLog."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from courier_gym.errors import CourierGymError
from courier_gym.fitting.log.clock import Clock
from courier_gym.fitting.log.dates import Calendar
from courier_gym.fitting.log.days import logged_day
from courier_gym.fitting.log.details import names, read_details
from courier_gym.fitting.log.durations import Start
from courier_gym.fitting.log.fields import ORDER_FIELDS, SHIFT_FIELDS, Fields
from courier_gym.fitting.log.matching import check_fields
from courier_gym.fitting.log.ordering import in_order, skip_repeats
from courier_gym.fitting.log.places import find_restaurants, parse_near, read_places
from courier_gym.fitting.log.rows import File, Rows, Sources, listed, read_file
from courier_gym.fitting.log.shifts import read_shifts
from courier_gym.fitting.log.times import DAY
from courier_gym.fitting.log.types import OrderLog, Reading

MOST_DAYS = 3_660


def read_log(
    sources: Sources,
    *,
    couriers: Sources | None = None,
    columns: Mapping[str, str] | None = None,
    timezone: str | None = None,
    utc: bool = False,
    near: Sequence[float] | None = None,
    dates: str | None = None,
    like: Reading | None = None,
    progress: Callable[[float], None] | None = None,
) -> OrderLog:
    """Read orders, and perhaps shifts, from files or DataFrames. docs/logs.md has the rules.

    `like` is the `reading` of an earlier log, whose origin, time zone and conventions then hold here too.
    """

    def report(share_done: float) -> None:
        pa.default_memory_pool().release_unused()  # Arrow hoards what it frees, and NumPy needs it next
        if progress is not None:
            progress(share_done)

    earlier, named = like or Reading(()), dict(columns or {})
    check_fields(named)
    calendar = Calendar(dates, earlier.dates)
    clock = Clock(timezone or earlier.timezone, utc or earlier.bare_times_are_utc, calendar)

    def files(given: Sources | None, fields: Fields) -> Iterator[File]:
        return (read_file(source, fields, named, earlier.columns) for source in listed(given))

    rows = Rows(files(sources, ORDER_FIELDS))
    report(0.3)
    placed = _placement(rows, clock)
    starts, ends, origin = read_places(
        rows, None if near is None else parse_near(near), earlier.origin or None
    )
    report(0.5)
    table = pd.DataFrame({"day": placed.local.seconds // DAY, "placed": placed.local.seconds % DAY / 60})
    table = table.assign(restaurant=0, x=ends[:, 0], y=ends[:, 1], **read_details(rows, placed, clock))
    report(0.8)
    skip_repeats(rows, table)
    table = table[rows.usable]
    labels = names(rows, "restaurant")[rows.usable] if "restaurant" in rows else None
    restaurant_of, restaurants, restaurant_names = find_restaurants(starts[rows.usable], labels)
    days, day_of = np.unique(table["day"].to_numpy(np.int64), return_inverse=True)
    orders = in_order(table.assign(day=day_of, restaurant=restaurant_of))
    shift_rows = Rows(files(couriers, SHIFT_FIELDS)) if len(couriers := listed(couriers)) else None
    shifts = read_shifts(shift_rows, clock, days, origin, restaurants) if shift_rows else None
    all_rows = [rows, shift_rows] if shift_rows else [rows]
    report(1.0)
    return OrderLog(
        orders,
        restaurants,
        restaurant_names,
        tuple(map(logged_day, days.tolist())),
        shifts,
        Reading(origin, clock.timezone, clock.bare_times_are_utc, calendar.order, earlier.columns | named),
        matched={field: header for part in all_rows for field, header in part.matched.items()},
        ignored=tuple(dict.fromkeys(header for part in all_rows for header in part.ignored())),
        skipped=pd.concat((part.skipped_rows() for part in all_rows), ignore_index=True),
        skipped_counts=rows.skipped_counts(),
        skipped_shift_counts=shift_rows.skipped_counts() if shift_rows else {},
        notes=tuple(dict.fromkeys([*clock.notes, *(note for part in all_rows for note in part.notes)])),
    )


def _placement(rows: Rows, clock: Clock) -> Start:
    written = clock.with_days(rows, "placed", "date")
    rows.skip(np.isnan(written.seconds), "no readable placement time", "placed")
    days = written.seconds // DAY
    first, last = np.quantile(days[rows.usable], [0.01, 0.99], method="nearest")
    rows.skip((days < first - 366) | (days > last + 366), "a date over a year from the others", "placed")
    if np.ptp(days[rows.usable]) >= MOST_DAYS:
        raise CourierGymError(
            f"the log spans {np.ptp(days[rows.usable]):,.0f} days: the limit is {MOST_DAYS:,}."
        )
    return Start(written, clock.local(written))
