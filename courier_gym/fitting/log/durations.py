"""Minutes from a start to a later event, which a log may give as a timestamp, a clock time or a duration."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.fitting.log.clock import Clock
from courier_gym.fitting.log.rows import Rows
from courier_gym.fitting.log.times import DAY, Times, sampled_numbers
from courier_gym.tables import as_text, numbers, words_of

MOST_MINUTES = 720
_MINUTES_IN = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1 / 60),
    **dict.fromkeys(("min", "mins", "minutes"), 1.0),
    **dict.fromkeys(("h", "hours"), 60.0),
}
_USUAL_MINUTES = 180
_UNIT = r"(?i)\s*min(?:ute)?s?\.?$"


class Start(NamedTuple):
    written: Times
    local: Times


def minutes_after(rows: Rows, field: str, start: Start, clock: Clock) -> Array:
    if _holds_durations(rows.column(field)):
        return _minutes(rows, field)
    times = clock.written(rows, field)
    by_stamp, by_clock = between(start, times, clock)
    as_span = times.seconds / 60  # 00:25:00 may be a time of day or a length of time
    if _usual_count(as_span[~times.dated]) > _usual_count(by_clock[~times.dated]):
        by_clock = as_span
    return np.where(times.dated, by_stamp, by_clock)


def length_in_minutes(rows: Rows, field: str, start: Start, clock: Clock) -> Array | None:
    """A length of time, or None for a column of clock times: preparation may begin or end at those."""
    if _holds_durations(rows.column(field)):
        return _minutes(rows, field)
    times = clock.written(rows, field)
    span = np.where(times.dated, np.nan, times.seconds / 60)
    return span if _usual_count(span) > _usual_count(between(start, times, clock)[1]) else None


def between(start: Start, end: Times, clock: Clock) -> tuple[Array, Array]:
    """Minutes to `end` where it has a date, and where it is a clock time, which may wrap past midnight."""
    by_clock = ((end.seconds - start.written.seconds + 59) % DAY - 59) / 60
    end = clock.local(end)
    ahead = end.offsets - start.local.offsets
    both_read = end.dated & start.local.dated & ~np.isnan(end.seconds)
    one_is_utc = np.isnan(ahead) & (np.fmax(abs(end.offsets), abs(start.local.offsets)) == 0)
    if clock.timezone is None and (both_read & one_is_utc).any():
        raise CourierGymError("some time columns are in UTC and some don't say: add --timezone.")
    by_stamp = (end.seconds - start.local.seconds - np.nan_to_num(ahead)) / 60
    return np.where(start.local.dated, by_stamp, by_clock), by_clock


def _holds_durations(column: pd.Series) -> bool:
    filled = column.dropna()
    sample = sampled_numbers(_without_unit(filled.iloc[:: max(1, len(filled) // 200)]))
    return sample is not None and bool(np.median(sample) < 30_000)


def _minutes(rows: Rows, field: str) -> Array:
    def convert(column: pd.Series) -> Array:
        values = numbers(column)
        if (np.isnan(values) & column.notna().to_numpy()).any():
            values = numbers(_without_unit(column))
        unit = _MINUTES_IN.get(["", *words_of(str(column.name))][-1])
        if unit is None and np.count_nonzero(values >= _USUAL_MINUTES) > _usual_count(values):
            rows.notes.append(f"{column.name!r} is too large for minutes, so it was read as seconds.")
            unit = _MINUTES_IN["seconds"]
        return np.round(values * (unit or 1.0), 6)

    return rows.converted(field, convert)


def _without_unit(column: pd.Series) -> pd.Series:
    return as_text(column).str.replace(_UNIT, "", regex=True) if column.dtype.kind == "O" else column


def _usual_count(minutes: Array) -> int:
    return int(np.count_nonzero(minutes < _USUAL_MINUTES))
