"""From times as they are written to local time."""

import functools
import zoneinfo

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError, unknown
from courier_gym.fitting.log.dates import Calendar
from courier_gym.fitting.log.days import FIRST_DATED_DAY, LAST_DATED_DAY, check_has_no_dates, days_of_months
from courier_gym.fitting.log.rows import Rows
from courier_gym.fitting.log.times import DAY, Times, read_times, sampled_numbers
from courier_gym.tables import numbers, words_of


class Clock:
    """Reads the time columns of a log and of its shifts, all by the same conventions."""

    def __init__(self, timezone: str | None, bare_times_are_utc: bool, calendar: Calendar) -> None:
        if bare_times_are_utc and timezone is None:
            raise CourierGymError("--utc needs the city's --timezone, such as Europe/Helsinki.")
        self.timezone = None if timezone is None else _zone_name(timezone)
        self.bare_times_are_utc = bare_times_are_utc
        self.calendar = calendar
        self.notes: list[str] = []

    def written(self, rows: Rows, field: str) -> Times:
        times = read_times(rows.column(field), self.calendar, functools.partial(rows.example, field))
        if "utc" in words_of(rows.matched[field]):
            times = times._replace(offsets=np.nan_to_num(times.offsets))
        real = (times.seconds >= FIRST_DATED_DAY * DAY) & (times.seconds < LAST_DATED_DAY * DAY)
        return times._replace(seconds=np.where(real | ~times.dated, times.seconds, np.nan))

    def with_days(self, rows: Rows, field: str, date_field: str) -> Times:
        """Times, each on a day: its own, the date column's, or failing those the number of its file."""
        times = self.written(rows, field)
        readable = ~np.isnan(times.seconds)
        clock_only = readable & ~times.dated
        if readable.sum() > 1 and not (times.seconds[readable] % DAY).any():
            raise CourierGymError(
                f"{rows.example(field, int(readable.argmax()))}, which has no time of day. "
                f"Name the column that has with --column {field}=NAME."
            )
        if not clock_only.any():
            rows.disregard(date_field, "month", "year")
            return times
        if date_field in rows:
            days = self._days(rows, date_field)
            rows.skip(clock_only & np.isnan(days), "no readable date", date_field)
        elif (readable & times.dated).any():
            days = np.full(rows.count, np.nan)
        else:
            check_has_no_dates(rows, date_field)
            days = rows.file_of + 1.0
        seconds = np.where(clock_only, days * DAY + times.seconds, times.seconds)
        return Times(seconds, seconds >= FIRST_DATED_DAY * DAY, times.offsets)

    def local(self, times: Times) -> Times:
        """Dated times on the clock of the time zone. Without one, times are local as they stand."""
        known = times.dated & ~np.isnan(times.seconds)
        bare = known & np.isnan(times.offsets)
        if self.timezone is None:
            self._check_offsets(times.offsets[known & ~bare], bool(bare.any()))
            return times
        if bare.any() and not self.bare_times_are_utc:
            self.notes.append("Times without an offset were read as local time. If they are UTC, add --utc.")
        moved = known if self.bare_times_are_utc else known & ~bare
        utc = (times.seconds - np.nan_to_num(times.offsets))[moved]
        seconds, offsets = times.seconds.copy(), times.offsets.copy()
        seconds[moved] = self._from_utc(utc)
        offsets[moved] = seconds[moved] - utc
        return Times(seconds, times.dated, offsets)

    def _days(self, rows: Rows, field: str) -> Array:
        sample = sampled_numbers(rows.column(field))
        if sample is not None and sample.max() < FIRST_DATED_DAY:
            days = rows.converted(field, numbers)
            if "month" in rows:
                return days_of_months(rows, days)
            return np.where((days >= 0) & (days < FIRST_DATED_DAY) & (days % 1 == 0), days, np.nan)
        dates = self.written(rows, field)
        return np.where(dates.dated, dates.seconds // DAY, np.nan)

    def _from_utc(self, seconds: Array) -> Array:
        local = pd.DatetimeIndex(seconds.astype("datetime64[s]"), tz="UTC").tz_convert(self.timezone)
        return local.tz_localize(None).to_numpy("datetime64[s]").astype(np.float64)

    def _check_offsets(self, offsets: Array, some_have_none: bool) -> None:
        if not len(offsets):
            return
        some_are_utc = not offsets.all()
        if np.ptp(offsets) > 3600 or (some_are_utc and some_have_none):
            raise CourierGymError("the times are in several time zones: give the city's with --timezone.")
        if not offsets.any():
            self.notes.append("The times are in UTC. For local hours and days, add --timezone.")


def _zone_name(name: str) -> str:
    zones = {zone.casefold(): zone for zone in zoneinfo.available_timezones()}
    if name.casefold() not in zones:
        raise unknown("time zone", name, sorted(zones.values()))
    return zones[name.casefold()]
