"""Times, from how they are written to the local clock. Day and month are never guessed.

Arrow splits each cell around its clock time. dateutil then parses only the different texts around the clock
times, which are about as few as the days.
"""

import contextlib
import datetime
import functools
import re
import shlex
import zoneinfo
from collections.abc import Callable, Container
from typing import Any, NamedTuple

import dateutil.parser
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError, unknown
from courier_gym.fitting.log.rows import Rows
from courier_gym.tables import as_text, matching, numbers, quoted, sample_of, words_of

DAY = 86_400
EPOCH = datetime.date(1970, 1, 1)
# Days count from 1970. A log without dates has days with small numbers, before any real date.
FIRST_DATED_DAY, LAST_DATED_DAY = ((datetime.date(year, 1, 1) - EPOCH).days for year in (1990, 2101))
DATE_ORDERS = {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)}  # places of y, m, d

_SPREADSHEET_1970 = 25_569  # a spreadsheet counts days from 1900
_MOST_SPELLINGS = 30_000  # of a date with its time zone, in one column
_LEAST_PROOF = 0.01  # share of rows: a stray typo must not decide for a whole file
_AROUND_CLOCK = r"^(?P<a>.*?)(?P<clock>\d{1,3}:[0-5]\d(?::[0-5]\d)?|$)(?:[.,]\d+)?(?P<b>.*)$"
_IN_ANY_ORDER = re.compile(r"(?<![-./\d])(\d\d?)[-./ ]+(\d\d?)[-./ ]+(\d{4}|\d\d)\b")
_WITHOUT_COLONS = {  # 18.45.30, 18h45, and 20240310184530
    r"(^|\d )([01]?\d|2[0-4])\.([0-5]\d)\.([0-5]\d)$": r"\1\2:\3:\4",
    r"(^|\d )([01]?\d|2[0-4])[.h]([0-5]\d)$": r"\1\2:\3",
    r"^(20\d{6})T?(\d\d)(\d\d)(\d\d)(Z?)$": r"\1 \2:\3:\4\5",
    r"^(20\d{6})T?(\d\d)(\d\d)$": r"\1 \2:\3",
}
_FOR_DATEUTIL = {
    r"(?<=\d)[Tt_]\n|^0 days \n": "\n",
    r"[年月日]": " ",
    r"(?i)(?:GMT|UTC)(?=[-+])": "",  # it would turn the sign round, as POSIX does
    r"(?i)\b([ap])\. m\.": r"\1m",
    r"\s*[(\[].*|\b[A-Za-z]+/[A-Za-z_]+$": "",  # a zone's name: local time
}
_A_NUMBER = r"-?\d+(?:[., \xa0]\d{3})*(?:[.,]\d+)?(?:[eE][-+]?\d+)?"
_A_DATE = r"(?:\d{1,4}[-./ 年]+(?:\d\d?|[A-Za-z]{3,9})[-./ 月]+\d{1,4}日?|20\d\d[01]\d[0-3]\d)"


class Times(NamedTuple):
    seconds: Array  # on the clock as written: since 1970 where dated, else since midnight; NaN if unreadable
    dated: Array
    offsets: Array  # seconds ahead of UTC, or NaN where the cell doesn't say


class Start(NamedTuple):
    written: Times
    local: Times


def sampled_numbers(column: pd.Series) -> Array | None:
    """A sample of the column's values, if it holds numbers and not text or times."""
    if column.dtype.kind in "Mm":
        return None
    values = numbers(sample_of(column), small=True)
    return values[~np.isnan(values)] if 2 * np.isnan(values).sum() < len(values) else None


class Clock:
    """Reads the time columns of a log and of its shifts, all by the same conventions.

    The user has `confirmed` some fields to be as they are written, however odd they look.
    """

    def __init__(
        self,
        timezone: str | None,
        bare_times_are_utc: bool,
        dates: str | None,
        earlier_dates: str | None,
        confirmed: Container[str],
    ) -> None:
        if dates is not None and dates not in DATE_ORDERS:
            raise unknown("order of dates", dates, DATE_ORDERS)
        if bare_times_are_utc and timezone is None:
            raise CourierGymError("--utc needs the city's --timezone, such as Europe/Helsinki.")
        self.timezone = None if timezone is None else _zone_name(timezone)
        self.bare_times_are_utc = bare_times_are_utc
        self.date_order = dates or earlier_dates
        self._order_is_chosen = dates is not None
        self._confirmed = confirmed
        self.notes: list[str] = []

    def written(self, rows: Rows, field: str) -> Times:
        column = rows.column(field)
        sample = as_text(sample_of(column))
        if matching(sample, r"1(?:[.,]\d{1,6})?[eE]\+(?:09|12|15|18)").sum() > len(sample) / 2:
            raise rows.doubt(
                field, "which are Unix times that have lost their last digits", "Export them again"
            )
        seconds, dated, offsets = self._read(column, sample, functools.partial(rows.example, field))
        if "utc" in words_of(rows.matched[field]):
            offsets = np.nan_to_num(offsets)
        real = (seconds >= FIRST_DATED_DAY * DAY) & (seconds < LAST_DATED_DAY * DAY)
        means_none = (seconds == 0) & dated.any()
        return Times(np.where((real | ~dated) & ~means_none, seconds, np.nan), dated, offsets)

    def with_days(self, rows: Rows, field: str, date_field: str) -> Times:
        """Times, each on a day: its own, the date column's, or failing those the number of its file."""
        times = self.written(rows, field)
        readable = ~np.isnan(times.seconds)
        clock_only = readable & ~times.dated
        _check_hours(rows, field, times)
        if field == "placed" and field not in self._confirmed and not self.bare_times_are_utc:
            _check_has_afternoons(rows, times)
        if not clock_only.any():
            rows.disregard(date_field, "month", "year")
            return times
        if date_field in rows:
            days = self._days(rows, date_field)
            rows.skip(clock_only & np.isnan(days), "no readable date", date_field)
            firsts = days[rows.usable & clock_only].astype("datetime64[D]")
            may_be_months = (firsts == firsts.astype("datetime64[M]")).all()
            if (np.nanmax(days) < FIRST_DATED_DAY or may_be_months) and date_field not in self._confirmed:
                _check_day_numbers(rows, field, date_field, days, times.seconds)
        elif (readable & times.dated).any():
            days = np.full(rows.count, np.nan)
        else:
            if rows.named.get(date_field, "").lower() != "none":
                _check_has_no_days(rows, field, date_field, times.seconds)
            days = rows.file_of + 1.0
        on_clock = np.where(times.seconds < 2 * DAY, times.seconds, np.nan)
        seconds = np.where(clock_only, days * DAY + on_clock, times.seconds)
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

    def between(self, start: Start, end: Times) -> tuple[Array, Array]:
        """Minutes to `end` where it has a date, and where it is a clock time, which may wrap at midnight."""
        by_clock = ((end.seconds - start.written.seconds + 59) % DAY - 59) / 60
        end = self.local(end)
        ahead = end.offsets - start.local.offsets
        both_read = end.dated & start.local.dated & ~np.isnan(end.seconds)
        one_is_utc = np.isnan(ahead) & (np.fmax(abs(end.offsets), abs(start.local.offsets)) == 0)
        if self.timezone is None and (both_read & one_is_utc).any():
            raise CourierGymError("some time columns are in UTC and some don't say: add --timezone.")
        by_stamp = (end.seconds - start.local.seconds - np.nan_to_num(ahead)) / 60
        return np.where(start.local.dated, by_stamp, by_clock), by_clock

    def _days(self, rows: Rows, field: str) -> Array:
        sample = sampled_numbers(rows.column(field))
        if sample is None or sample.max() >= FIRST_DATED_DAY:
            dates = self.written(rows, field)
            return np.where(dates.dated, dates.seconds // DAY, np.nan)
        days = rows.converted(field, numbers)
        if "month" not in rows:
            return np.where((days >= 0) & (days < FIRST_DATED_DAY) & (days % 1 == 0), days, np.nan)
        if "year" not in rows:
            raise CourierGymError(
                "the log has a day and a month but no year: add a column of years, or of dates."
            )
        parts = {"day": days} | {part: rows.converted(part, numbers) for part in ("month", "year")}
        days = _since_1970(pd.to_datetime(pd.DataFrame(parts), errors="coerce")) // DAY
        return np.where((days >= FIRST_DATED_DAY) & (days < LAST_DATED_DAY), days, np.nan)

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

    def _read(self, column: pd.Series, sample: pd.Series, example: Callable[[int], str]) -> Times:
        """`example` describes a row, for an error."""
        unsaid = np.full(len(column), np.nan)
        if column.dtype.kind == "m":
            seconds = column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
            return Times(seconds, np.zeros(len(column), np.bool_), unsaid)
        if column.dtype.kind == "M":
            seconds = _since_1970(column.dt.tz_localize(None))
            offsets = seconds - _since_1970(column.dt.tz_convert(None)) if column.dt.tz else unsaid
            return Times(seconds, ~np.isnan(seconds), offsets)
        for pattern, with_colons in _WITHOUT_COLONS.items():
            if sample.str.count(pattern).sum() > 0.9 * len(sample):
                column = as_text(column).str.replace(pattern, with_colons, regex=True)
                break
        if column.dtype.kind != "O" and not matching(sample, _A_DATE).any():
            return _from_numbers(numbers(column))
        text = as_text(column)
        cells = pa.chunked_array(pa.array(text)).combine_chunks()
        with contextlib.suppress(pa.ArrowInvalid):  # Arrow reads plain ISO 8601 at once
            pc.cast(cells[:1000], pa.timestamp("us"))  # a cast that fails is slow, so try a little first
            return self._read(pc.cast(cells, pa.timestamp("us")).to_pandas(), sample, example)
        # A spreadsheet turns some cells of a column into numbers, and leaves others.
        is_number = ~text.str.contains(":", regex=False).to_numpy(bool, na_value=True)
        is_number[is_number] = matching(text[is_number], _A_NUMBER) & ~matching(text[is_number], _A_DATE)
        if not is_number.any():
            return self._from_text(cells.fill_null(""), example)
        times = self._from_text(pc.if_else(is_number, None, cells).fill_null(""), example)
        for part, values in zip(times, _from_numbers(numbers(text[is_number], small=True)), strict=True):
            part[is_number] = values
        return times

    def _from_text(self, cells: Any, example: Callable[[int], str]) -> Times:
        before, clock, after = (p.fill_null("") for p in pc.extract_regex(cells, _AROUND_CLOCK).flatten())
        clock_of, clocks = _distinct(clock)
        text_of, texts = _distinct(pc.binary_join_element_wise(before, after, pa.scalar("\n", before.type)))
        if len(texts) > _MOST_SPELLINGS:
            raise CourierGymError(f"{example(0)}, which is not a time.")
        texts = texts.to_pylist()
        parsed = [_parse(_IN_ANY_ORDER.sub("2000-01-01", text)) for text in texts]
        days, dated, halves, offsets = map(np.array, zip(*parsed, strict=True))
        splits = {place: found for place, text in enumerate(texts) if (found := _IN_ANY_ORDER.search(text))}
        if places := [place for place in splits if not np.isnan(days[place])]:
            days[places] = self._in_settled_order(
                np.array([splits[place].groups() for place in places], int),
                np.bincount(text_of)[places],
                lambda row: example(int((text_of == places[row]).argmax())),
            )
        parts = pc.extract_regex(clocks, r"(?P<h>\d+):(?P<m>\d+):?(?P<s>\d*)").flatten()
        hours, minutes, rest = (
            pc.utf8_lpad(part, 1, "0").cast(pa.float64()).to_numpy(False) for part in parts
        )
        seconds, half, dated = (3600 * hours + 60 * minutes + rest)[clock_of], halves[text_of], dated[text_of]
        seconds = np.where(np.isnan(half), seconds, seconds % (DAY / 2) + half)
        seconds = np.where(dated, days[text_of] * DAY + np.nan_to_num(seconds), seconds)
        return Times(seconds, dated, offsets[text_of])

    def _in_settled_order(self, parts: Array, counts: Array, example: Callable[[int], str]) -> Array:
        """The days of dates such as 01/02/24, which stand in `counts` rows each."""
        readings = {
            order: np.array([_day(*row) for row in parts[:, places].tolist()])
            for order, places in DATE_ORDERS.items()
        }
        if self._order_is_chosen:
            return readings[str(self.date_order)]
        # In 20/08/01, 20/08/02, ... it is the last number that moves, as no year does.
        if len(set(parts[:, 0])) > len(set(parts[:, 2])):
            del readings["year-first"]
        fits = {order: ~np.isnan(days) for order, days in readings.items()}
        only_day, only_month = (
            fits["day-first"] > fits["month-first"],
            fits["day-first"] < fits["month-first"],
        )
        proof = _LEAST_PROOF * counts.sum()
        if min(counts[only_day].sum(), counts[only_month].sum()) > proof:
            one, other = example(int(only_day.argmax())), example(int(only_month.argmax()))
            raise CourierGymError(f"some dates put the day first ({one}) and some the month ({other}).")
        most = max(counts[fit].sum() for fit in fits.values())
        likely = [order for order, fit in fits.items() if counts[fit].sum() > most - proof]
        if len(likely) == 1:
            self.date_order = likely[0]
        if self.date_order in likely:
            return readings[str(self.date_order)]
        differs = np.ptp(np.nan_to_num([readings[order] for order in likely]), axis=0) > 0
        if differs.any():
            choices = " or ".join(f"--dates {order}" for order in likely)
            raise CourierGymError(f"{example(int(differs.argmax()))}, which is ambiguous: add {choices}.")
        return readings[likely[0]]


def _zone_name(name: str) -> str:
    zones = {zone.casefold(): zone for zone in zoneinfo.available_timezones()}
    if name.casefold() not in zones:
        raise unknown("time zone", name, sorted(zones.values()))
    return zones[name.casefold()]


def _from_numbers(values: Array) -> Times:
    """A part of a day, a spreadsheet's date, or Unix time in seconds or in thousandths of them, and so on."""
    is_clock, is_unix = (values >= 0) & (values <= 1), values > 6e8
    per_second = 1000.0 ** np.round(np.log10(np.where(is_unix, values, 1.5e9) / 1.5e9) / 3)
    in_days = np.round(np.where(is_clock, values, values - _SPREADSHEET_1970) * DAY)
    seconds = np.where(is_unix, np.floor(values / per_second), in_days)
    return Times(seconds, ~is_clock & ~np.isnan(values), np.where(is_unix, 0.0, np.nan))


@functools.lru_cache(4096)
def _parse(text: str) -> tuple[float, bool, float, float]:
    """The day, whether a date is written, the seconds that AM or PM add, and the offset from UTC.

    `text` has a line break in place of its clock time. dateutil fills in what is missing from a default, so
    the text is parsed twice: with two defaults, and at 1 and at 12 o'clock.
    """
    for pattern, plainer in _FOR_DATEUTIL.items():
        text = re.sub(pattern, plainer, text[:100])
    defaults = datetime.datetime(1904, 1, 1), datetime.datetime(1908, 3, 3)
    try:
        one, other = (
            dateutil.parser.parse(text.replace("\n", clock), default=default, tzinfos=lambda _, ahead: ahead)
            for clock, default in zip((" 01:00 ", " 12:00 "), defaults, strict=True)
        )
        offset = one.utcoffset()
    except (ValueError, ArithmeticError):
        return np.nan, True, np.nan, np.nan
    is_whole = one.date() == other.date() and not re.search(r"\b\d{6}\b", text)  # 010224 has no order
    return (
        _day(one.year, one.month, one.day) if is_whole else np.nan,
        (one.date(), other.date()) != tuple(default.date() for default in defaults),
        DAY / 2 if one.hour == 13 else 0.0 if other.hour == 0 else np.nan,
        np.nan if offset is None else offset.total_seconds(),
    )


def _day(year: int, month: int, day: int) -> float:
    try:
        number = (datetime.date(year + 2000 * (year < 100), month, day) - EPOCH).days
    except ValueError:
        return np.nan
    return float(number) if FIRST_DATED_DAY <= number < LAST_DATED_DAY else np.nan


def _distinct(cells: Any) -> tuple[Array, Any]:
    encoded = cells.dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary


def _since_1970(column: pd.Series) -> Array:
    stamps = column.to_numpy("datetime64[ms]")
    # Two milliseconds make up for a spreadsheet's rounding, which gives 06:06:59.999 for 06:07.
    return np.where(np.isnat(stamps), np.nan, (stamps.view(np.int64) + 2) // 1000)


# Signs that times have lost their hours or their days


def _check_hours(rows: Rows, field: str, times: Times) -> None:
    readable = ~np.isnan(times.seconds)
    seconds, clock_only = times.seconds[readable], readable & ~times.dated
    if len(seconds) > 1 and not (seconds % DAY).any() and (field == "placed" or times.dated.any()):
        raise CourierGymError(
            f"{rows.example(field, int(readable.argmax()))}, which has no time of day. "
            f"Name the column that has with --column {field}=NAME."
        )
    if clock_only.any() and (
        (times.seconds[clock_only] > 32 * 3600).mean() > 0.1  # a business day may run on to 28:00 or so
        or matching(as_text(sample_of(rows.column(field))), r"\d+:\d\d[.,]\d+").mean() > 0.5
    ):
        raise rows.doubt(
            field,
            "which are minutes and seconds: the dates and hours are gone",
            "Export the log again. In a spreadsheet, first give the column a format with the date and time",
        )


def _check_has_afternoons(rows: Rows, times: Times) -> None:
    seconds = times.seconds[~np.isnan(times.seconds) & np.isnan(times.offsets)]
    hours = np.bincount((seconds % DAY // 3600).astype(int), minlength=24)
    if hours[1:13].sum() == len(seconds) >= 20 and hours[1] and hours[11:13].any():
        remedy = "Export the log with them. If the hours are right, add --unit placed=time"
        raise rows.doubt("placed", "and no hour past 12, so AM and PM seem to be missing", remedy)


def _check_has_no_days(rows: Rows, field: str, date_field: str, seconds: Array) -> None:
    """Clock times without dates make a file one day, which must not happen to a month."""
    or_else = f"If it is all one day, add --column {date_field}=none"
    for number, file in enumerate(rows.files):
        known = {header for name, header in file.matched.items() if name not in ("month", "year")}
        table = file.table if known == set(file.headers) else file.read_all()
        places = table.get(file.matched.get("restaurant_lat"))
        if places is not None and places.duplicated().mean() > 0.5:  # a restaurant's zone or name is no day
            table = table.loc[
                :, (table.groupby(places.to_numpy()).nunique().max() > 1) | (table.nunique() == 1)
            ]
        for header in table.columns:
            if _seems_to_hold_days(table[header], seconds[rows.file_of == number], header in known):
                option = f"--column {shlex.quote(f'{date_field}={header}')}"
                remedy = "a column of dates" if header in known else option
                raise CourierGymError(
                    f"{table.attrs['source']}: the clock times have no dates, and {header!r} seems to hold "
                    f"days: {quoted(sample_of(table[header]))}. Add {remedy}. {or_else}."
                )
    if _runs_through_days(rows, seconds, rows.file_of):
        raise rows.doubt(
            field,
            "which have no dates and start over again, as in a log of several days",
            f"Add a column of dates, or name it with --column {date_field}=NAME. {or_else}",
        )
    if field == "placed":
        rows.notes.append("The times have no dates, so each file or sheet was read as one day.")


def _seems_to_hold_days(column: pd.Series, seconds: Array, is_known: bool) -> bool:
    text = as_text(column).str.replace(r"[ T]\d\d?:\d\d.*", "", regex=True)
    if matching(sample_of(text), r"1\d{9}(?:\d{3})*").any():
        text = as_text(pd.Series(_from_numbers(numbers(text)).seconds // DAY + _SPREADSHEET_1970))
    sample = sample_of(text)
    if matching(sample, _A_DATE).sum() > len(sample) / 2:
        return not is_known or text.nunique() > 2  # the last deliveries of one day may fall on the next
    # In any language, a day has a whole number in its name, or is one of a week's few words.
    has_number = matching(sample, r".*\d.*") & ~matching(sample, r"-?\d+[.,]\d+")
    if is_known or not (has_number.sum() > 0.9 * len(sample) or 5 <= text.nunique() <= 7):
        return False
    # Days have several orders each, about as many as each other, and over several hours.
    groups = pd.Series(seconds).groupby(text.to_numpy())
    sizes, spans = groups.size(), groups.max() - groups.min()
    return bool(1 < len(sizes) <= 366 and sizes.max() < 3 * sizes.mean() and spans.median() > 3600)


def _check_day_numbers(rows: Rows, field: str, date_field: str, days: Array, seconds: Array) -> None:
    """Days of the month, or of the week, come round again in a long log. A month may be dated by its 1st."""
    repeats = _runs_through_days(rows, days * DAY + seconds, rows.file_of)
    for number, file in enumerate(rows.files):
        for header in file.headers:
            if re.search("weekday|dayof(the)?week|dow$", "".join(words_of(header))):
                weekdays = file.read_all()[header].groupby(days[rows.file_of == number]).nunique()
                repeats |= bool((weekdays > 1).mean() > 0.5)
    spans = pd.Series(rows.file_of).groupby(days).nunique()
    if repeats or (len(spans) > 2 and (spans > 1).mean() > 0.5):
        raise rows.doubt(
            date_field,
            "and the same value seems to stand for several days",
            f"Add a column of dates. If each value is one day, add --unit {date_field}=days",
        )


def _runs_through_days(rows: Rows, seconds: Array, file_of: Array) -> bool:
    """Whether rows that are in order of time go back by hours, and not for each restaurant or courier."""
    steps = np.where(np.diff(file_of) == 0, np.diff(seconds), 0)
    steps = steps if np.count_nonzero(steps > 0) >= np.count_nonzero(steps < 0) else -steps
    forward, back = np.count_nonzero(steps > -1800), np.flatnonzero(steps < -3 * 3600)
    if len(steps) < 8 or forward < 0.8 * len(steps) or not len(back):
        return False
    for place in np.unique(file_of[back]):
        if np.count_nonzero(file_of[back] == place) > 1:
            break
        own = steps[file_of[1:] == place]
        if np.nansum(own) > 0 or np.nanmin(own) > -DAY / 2:
            break
    else:
        return False  # each file runs past midnight once, and ends before the hour at which it began
    for field in rows.matched.keys() - {"date", "shift_date"}:
        changes = np.diff(pd.factorize(rows.column(field))[0]) != 0
        if changes[back].all() and changes.sum() <= min(3 * len(back), len(steps) / 2):
            return False
    return True
