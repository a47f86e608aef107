"""Times as they are written. Only the distinct dates and clock times of a column are parsed in Python."""

import contextlib
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError
from courier_gym.fitting.log.dates import Calendar
from courier_gym.tables import as_text, numbers

DAY = 86_400
_MOST_SPELLINGS = 30_000  # of a date with its time zone, in one column
_AROUND_CLOCK = (
    r"^(?P<before>.*?)(?P<clock>(?:[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?)|$)(?:[.,][0-9]+)?(?P<after>.*)$"
)
_DOTTED_CLOCK = r"(^|[0-9] )([0-9]{1,2})[.h]([0-9]{2})(?:\.([0-9]{2}))?$"
_AFTER_CLOCK = re.compile(
    r"\s*(?:(?P<half>[ap])\.? ?m\b\.?)?\s*(?P<utc>(?:z|utc|gmt)\b)?\s*"
    r"(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?\b)?(?:\s*[(\[].*)?(?P<rest>.*)",
    re.IGNORECASE,
)


class Times(NamedTuple):
    seconds: Array  # on the clock as written: since 1970 where dated, else since midnight; NaN if unreadable
    dated: Array
    offsets: Array  # seconds ahead of UTC, or NaN where the cell doesn't say


def sampled_numbers(column: pd.Series) -> Array | None:
    """A sample of the column's values, if it holds numbers and not text or times."""
    if column.dtype.kind in "Mm":
        return None
    filled = column.dropna()
    sample = filled.iloc[:: max(1, len(filled) // 200)]
    values = numbers(sample, small=True)
    return values[~np.isnan(values)] if 2 * np.isnan(values).sum() < len(values) else None


def read_times(column: pd.Series, calendar: Calendar, example: Callable[[int], str]) -> Times:
    """`example` describes a row, for an error."""
    unknown = np.full(len(column), np.nan)
    if column.dtype.kind == "m":
        return Times(_floats(column.dt.total_seconds()), np.zeros(len(column), np.bool_), unknown)
    if column.dtype.kind == "M":
        seconds = _since_1970(column.dt.tz_localize(None))
        offsets = seconds - _since_1970(column.dt.tz_convert(None)) if column.dt.tz else unknown
        return Times(seconds, ~np.isnan(seconds), offsets)
    sample = sampled_numbers(column)
    if sample is not None and 32_874 < np.median(sample) < 73_051:  # a spreadsheet counts days from 1900
        seconds = np.round((numbers(column, small=True) - 25_569) * DAY)
        return Times(seconds, ~np.isnan(seconds), unknown)
    if sample is not None and np.median(sample) > 6e8:  # Unix time, perhaps in milli-, micro- or nanoseconds
        scale = 1000.0 ** round(np.log10(np.median(sample) / 1.5e9) / 3)
        seconds = np.floor(numbers(column, small=True) / scale)
        return Times(seconds, ~np.isnan(seconds), np.zeros(len(column)))
    cells = pa.chunked_array(pa.array(as_text(column))).combine_chunks()
    with contextlib.suppress(pa.ArrowInvalid):  # a short cut for plain ISO 8601
        pc.cast(cells[:1000], pa.timestamp("us"))  # a cast that fails is slow, so try a little first
        return read_times(pc.cast(cells, pa.timestamp("us")).to_pandas(), calendar, example)
    return _from_text(cells.fill_null(""), calendar, example)


def _from_text(cells: Any, calendar: Calendar, example: Callable[[int], str]) -> Times:
    if not pc.any(pc.match_substring(cells, ":")).as_py():  # 18.45 and 18h45
        cells = pc.replace_substring_regex(cells, _DOTTED_CLOCK, r"\1\2:\3:0\4")
        cells = pc.replace_substring_regex(pc.replace_substring_regex(cells, ":0$", ""), r":0(\d\d)$", r":\1")
    before, clock, after = (part.fill_null("") for part in pc.extract_regex(cells, _AROUND_CLOCK).flatten())
    clock_of, clocks = _distinct(clock)
    around_of, arounds = _distinct(pc.binary_join_element_wise(before, after, pa.scalar("\n", before.type)))
    if len(arounds) > _MOST_SPELLINGS:
        raise CourierGymError(f"{example(0)}, which is not a time.")
    dates, halves, offsets = zip(*map(_around_clock, arounds), strict=True)
    days = calendar.days(
        dates, np.bincount(around_of), lambda place: example(int((around_of == place).argmax()))
    )
    dated = np.array([date != "" for date in dates])[around_of]
    seconds = np.array([_clock_seconds(text) for text in clocks])[clock_of]
    seconds[dated & np.array([text == "" for text in clocks])[clock_of]] = 0
    half = np.array(halves)[around_of]
    seconds = np.where(np.isnan(half), seconds, seconds % (DAY / 2) + half)
    return Times(
        np.where(dated, days[around_of] * DAY + seconds, seconds), dated, np.array(offsets)[around_of]
    )


def _around_clock(text: str) -> tuple[str, float, float]:
    """The date, the seconds that AM or PM add, and the offset from UTC."""
    before, after = text.split("\n")
    found = _AFTER_CLOCK.match(after)
    assert found is not None
    half = {"a": 0.0, "p": DAY / 2}.get((found["half"] or "").lower(), np.nan)
    offset = 0.0 if found["utc"] else np.nan
    if found["sign"]:
        offset = int(found["sign"] + "60") * (60 * int(found["hours"]) + int(found["minutes"] or 0))
    rest = re.sub(r"\b(?:[A-Z]{1,4}T|\w+/[A-Za-z_]+)\b", "", found["rest"])  # a zone's name: local time
    date = re.sub(r"(?<=\d)[Tt_]$|\bat $|^0 days", "", before) + " " + rest
    return date.strip(" ,-"), half, offset


def _clock_seconds(text: str) -> float:
    if not text:
        return np.nan
    hours, minutes, seconds = map(int, (*text.split(":"), "0")[:3])
    return 3600 * hours + 60 * minutes + seconds if hours < 48 and minutes < 60 and seconds <= 60 else np.nan


def _distinct(cells: Any) -> tuple[Array, list[str]]:
    encoded = cells.dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()


def _since_1970(column: pd.Series) -> Array:
    stamps = column.to_numpy("datetime64[ms]")
    # Two milliseconds make up for a spreadsheet's rounding, which gives 06:06:59.999 for 06:07.
    return np.where(np.isnat(stamps), np.nan, (stamps.view(np.int64) + 2) // 1000)


def _floats(column: pd.Series) -> Array:
    return column.to_numpy(np.float64, na_value=np.nan)
