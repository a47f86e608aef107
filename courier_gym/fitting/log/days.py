"""The days of a log, as numbers."""

import datetime
import shlex

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.fitting.log.dates import EPOCH, FIRST_YEAR, LAST_YEAR
from courier_gym.fitting.log.rows import Rows
from courier_gym.fitting.log.types import LoggedDay
from courier_gym.tables import as_text, matching, numbers, read_table

# Days count from 1970. A log without dates has days with small numbers, before any real date.
FIRST_DATED_DAY = (datetime.date(FIRST_YEAR, 1, 1) - EPOCH).days
LAST_DATED_DAY = (datetime.date(LAST_YEAR, 12, 31) - EPOCH).days
_A_DATE = (
    r"(?:[0-9]{1,4}[-./ ](?:[0-9]{1,2}|[A-Za-z]{3,9})[-./ ][0-9]{2,4}"
    r"|20[0-9]{2}[01][0-9][0-3][0-9])(?: 00:00.*)?"
)


def logged_day(number: int) -> LoggedDay:
    if number < FIRST_DATED_DAY:
        return LoggedDay(f"day {number}", None)
    date = EPOCH + datetime.timedelta(number)
    return LoggedDay(date.isoformat(), date)


def days_of_months(rows: Rows, days: Array) -> Array:
    if "year" not in rows:
        raise CourierGymError(
            "the log has a day and a month but no year: add a column of years, or of dates."
        )
    parts = {"day": days} | {part: rows.converted(part, numbers) for part in ("month", "year")}
    dates = pd.to_datetime(pd.DataFrame(parts), errors="coerce")
    since_1970: Array = (dates - pd.Timestamp(EPOCH)).dt.days.to_numpy(np.float64)
    return np.where((since_1970 >= FIRST_DATED_DAY) & (since_1970 < LAST_DATED_DAY), since_1970, np.nan)


def check_has_no_dates(rows: Rows, date_field: str) -> None:
    """Dates under a name that we don't know would have many days read as one."""
    file = rows.files[0]
    if set(file.headers) == set(file.matched.values()):
        return
    table = read_table(file.source)
    for header in table.columns.difference(list(file.matched.values())):
        cells = as_text(table[header].iloc[:: 1 + len(table) // 200])
        if matching(cells, _A_DATE).mean() > 0.5:
            raise CourierGymError(
                f"{table.attrs['source']}: the clock times have no dates, and {header!r} seems to hold them. "
                f"Add --column {shlex.quote(f'{date_field}={header}')}."
            )
