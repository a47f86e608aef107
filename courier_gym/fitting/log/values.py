"""The optional fields. What is certain is read, and what is in doubt or implausible stops with a question.

A bad cell costs its order that one value, not its place in the log.
"""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError, unknown
from courier_gym.fitting.log.places import POSITION_UNITS
from courier_gym.fitting.log.rows import NOTHING, Rows
from courier_gym.fitting.log.times import DAY, Clock, Start, sampled_numbers
from courier_gym.tables import (
    as_names,
    as_text,
    folded,
    lost_digits,
    matching,
    numbers,
    quoted,
    sample_of,
    words_of,
)

MOST_MINUTES = 720
DOWNPOUR_MM = 7.6  # an hour; the usual threshold of heavy rain

_USUAL_MINUTES = 180
_PLAUSIBLE_MEDIANS = {  # minutes after placement
    "ready": (1, 120),
    "prep": (1, 120),
    "quoted_prep": (1, 120),
    "assigned": (0.05, 120),
    "accepted": (0.05, 120),
    "picked_up": (1, 150),
    "delivered": (4, _USUAL_MINUTES),
    "estimate": (4, _USUAL_MINUTES),
}
_FORESEEN = ("quoted_prep", "estimate")
_MINUTES_IN = {"milliseconds": 1 / 60_000, "seconds": 1 / 60, "minutes": 1.0, "hours": 60.0, "days": 1440.0}
_UNITS_OF: dict[str, Sequence[str]] = {
    **dict.fromkeys(_PLAUSIBLE_MEDIANS, (*_MINUTES_IN, "mm:ss", "hh:mm", "time")),
    **dict.fromkeys(("date", "shift_date"), ("days",)),
    "placed": ("time",),
    "positions": tuple(POSITION_UNITS),
}
_OTHER_CLOCK = "If they are in another time zone than the placements, convert them."
_UNIT_IN_HEADER = {
    "mm:ss": r"(?<!hh )\bmm ?ss\b",
    "hh:mm": r"\bhh? ?mm",
    "milliseconds": r"\b(ms|millis\w*)\b",
    "seconds": r"\b(secs?|seconds?)\b|\bs$",
    "minutes": r"\b(mins|minutes?)\b|\bmin$",
    "hours": r"\b(hrs?|hours)\b|\bh$",
    "days": r"\bdays\b",
}
_WITH_UNITS = (
    r"(?i:(?:\d+(?:[.,]\d+)? ?(?:h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?)\.? ?)+)|PT[\dHMS.]+"
)
_UNIT_FIRST = r"(?i)^\((\w+)\) ?(.+)$"  # (min) 24

_YES, _NO = "1|true|t|yes|y|x", "0|false|f|no|n"
_SAYS_CANCELLED = (
    r"(?:(?:order|auto|system|customer|user|restaurant|merchant|vendor|courier|driver|rider) ?)?cancel"
    r"(?!.*(?:request|pending|reject|denied|fail|revers|revok)).*"
)
_SAYS_NOT_CANCELLED = r"(?:not|non|un) ?cancel.*|(?:order )?(?:delivered|completed?|fulfilled|finished|done)"
_A_TIME = r".*\d:\d\d.*|\d{9,}(?:\.\d+)?|[34]\d{4}(?:[.,]\d+)?|\d{1,4}[-./]\d\d?[-./]\d{1,4}"
_NO_TIME = r"(?:.*[-./])?(?:0000|0001|1753|1899|1900|1969|1970|9999)(?:[-./ ].*)?|0?0:00(?::00)?"
_TYPED_NAME = r"(?:(?:\p{Lu}?\p{Ll}+|[\p{Lu}\p{Lo}]+)(?:[^\pL\d]+|$))+"
_RAIN_BY_WORD = {
    rf"^no\b|^not\b|^({_NO})$|sand|dust": 0.0,
    r"storm|thunder|downpour|heavy (rain|snow)": 1.0,
    r"drizzle|light (rain|snow)": 0.2,
    rf"\b(rain|shower|snow|sleet|hail|wet\b)|^({_YES})$": 0.5,
    r"\b(sun|clear|cloud|dry|fog|mist|haz[ey]|smok|wind|overcast|fair|fine)": 0.0,
}


def checked_units(units: Mapping[str, str]) -> dict[str, str]:
    for field, unit in units.items():
        if field not in _UNITS_OF:
            raise unknown("field for a unit", field, _UNITS_OF)
        if str(unit).lower() not in _UNITS_OF[field]:
            raise unknown("unit", unit, _UNITS_OF[field])
    return {field: unit.lower() for field, unit in units.items()}


# Minutes from placement to a later event, given as a timestamp, a clock time or a length of time


class _NoMinutesError(Exception):
    """The column holds something else, which is plain to see. The message says what."""


def read_timings(
    rows: Rows,
    placed: Start,
    clock: Clock,
    units: Mapping[str, str],
    earlier_units: Mapping[str, str],
    cancelled: Array | None,
) -> dict[str, Array]:
    """`units` are the user's word, and are not questioned. An earlier log's must still be plausible."""
    found: dict[str, Array] = {}
    for field in _PLAUSIBLE_MEDIANS:
        if field == "prep" and "ready" in found:
            rows.disregard(field)
        if field not in rows:
            continue
        try:
            minutes = _minutes(rows, field, placed, clock, units.get(field), earlier_units.get(field))
        except _NoMinutesError as why:
            rows.ignore(field, str(why))
            continue
        # A time cut to the minute may lie just before a placement that has seconds.
        possible = (minutes > (0 if field in ("delivered", "estimate") else -1)) & (minutes <= MOST_MINUTES)
        happened = rows.usable if cancelled is None else rows.usable & ~cancelled
        _check_possible(rows, field, minutes, possible | (field in units), happened)
        _keep(found, rows, field, np.where(possible, np.maximum(minutes, 0), np.nan))
    if "delivered" in found and cancelled is not None:
        found["delivered"][cancelled] = np.nan
    _check_sequence(rows, {field: minutes for field, minutes in found.items() if field not in units})
    if "estimate" in found and "delivered" in found:
        errors = abs(found["estimate"] - found["delivered"])
        if np.count_nonzero(errors <= 1) > 0.9 * np.count_nonzero(errors >= 0) >= 18:
            rows.ignore("estimate", "it equals the delivery time, so it was not known at placement")
            del found["estimate"]
    return {"ready" if field == "prep" else field: minutes for field, minutes in found.items()}


def _minutes(
    rows: Rows, field: str, placed: Start, clock: Clock, given: str | None, earlier: str | None
) -> Array:
    column = rows.column(field)
    cells = sample_of(column[rows.usable])
    text = as_text(cells)
    cells = cells[~matching(text, f"{NOTHING}|0")]
    if not len(cells) and not (given and len(text)):
        raise _NoMinutesError("it is empty" if matching(text, NOTHING).all() else "it holds only zeros")
    text, unit = as_text(cells), given or _unit_of(str(column.name)) or earlier
    if unit is None and set(text) == {"1"}:
        raise _NoMinutesError("it holds a flag, not a time")
    may_be_address = words_of(str(column.name))[-1:] in (["pickup"], ["delivery"], ["dropoff"])
    if matching(text, r"[^:]*\pL{4}[^:]*" if may_be_address else r"\D*").sum() > 0.9 * len(
        text
    ) and not _has_units(text):
        raise _NoMinutesError(f"it holds text, not times ({quoted(text, 2)})")
    if unit is None and all(
        matching(as_text(sample_of(c)), r"\d\d?\.\d\d").all() for c in (cells, rows.column("placed"))
    ):
        unit = "time"  # 18.45, beside placements that are written so
    lengths = {
        number: _from_lengths(rows, field, number, placed, given, earlier)
        for number, (table, matched, *_) in enumerate(rows.files)
        if field in matched and _holds_lengths(table[matched[field]], unit, given is not None)
    }
    minutes = np.full(rows.count, np.nan)
    if len(lengths) < sum(field in file.matched for file in rows.files):
        minutes = _from_times(rows, field, placed, clock, unit, given not in (None, *_MINUTES_IN))
    for number, own in lengths.items():
        minutes[rows.file_of == number] = own
    return minutes


def _holds_lengths(column: pd.Series, unit: str | None, is_given: bool) -> bool:
    text = as_text(sample_of(column))
    text = text[~matching(text, f"{NOTHING}|0")]
    sample = sampled_numbers(text)
    if sample is None:
        return (
            not len(text)
            or _has_units(text)
            or (is_given and unit in _MINUTES_IN and not text.str.contains(":").any())
        )
    if unit in _MINUTES_IN:
        return bool(np.median(sample) < (6e8 if unit == "milliseconds" or is_given else 30_000))
    # A spreadsheet keeps a time of day as a part of one day, and a date as some 45,000 days.
    return bool(unit is None and np.median(sample) < 30_000 and np.quantile(sample, 0.9) > 1)


def _unit_of(header: str) -> str | None:
    words = " ".join(words_of(header))
    return next((unit for unit, pattern in _UNIT_IN_HEADER.items() if re.search(pattern, words)), None)


def _has_units(text: pd.Series) -> bool:
    return bool(
        2 * matching(text.str.replace(_UNIT_FIRST, r"\2 \1", regex=True), _WITH_UNITS).sum() > len(text)
    )


def _from_lengths(
    rows: Rows, field: str, number: int, placed: Start, given: str | None, earlier: str | None
) -> Array:
    """The minutes in one file, which has its own decimal mark and unit."""
    table, matched, *_ = rows.files[number]
    column, own = table[matched[field]], rows.file_of == number
    unit = given or _unit_of(matched[field]) or earlier
    values = numbers(column)
    if given and column.dtype.kind == "O":  # the user has told what "22 Minuten" is
        values = numbers(as_text(column).str.replace(r" ?\pL+\.?$", "", regex=True))
        values[matching(as_text(column), _WITH_UNITS)] = np.nan
    values[values < 0] = np.nan
    low, high = _PLAUSIBLE_MEDIANS[field]
    if unit not in _MINUTES_IN and max(_USUAL_MINUTES, 120 * low) <= _median(values) <= 60 * high:
        rows.notes.append(f"{column.name!r} is too large for minutes, so it was read as seconds.")
        unit = "seconds"
    minutes = values * _MINUTES_IN.get(unit or "", 1.0)
    if (worded := np.isnan(values) & column.notna().to_numpy()).any():
        text = as_text(column[worded]).str.replace(_UNIT_FIRST, r"\2 \1", regex=True)
        codes, texts = pd.factorize(text.where(matching(text, _WITH_UNITS), ""))
        plain = [t if t[:2] == "PT" else re.sub(r"([hms])[a-z]*\.?", r"\1", t.lower()) for t in texts]
        spans = pd.to_timedelta([t.replace(",", ".") for t in plain], errors="coerce")
        minutes[worded] = spans.total_seconds().to_numpy()[codes] / 60
    if given is None:
        if _follows_the_clock(values, placed.written.seconds[own] % DAY):
            remedy = f"Write them as in 18:45. If they are minutes after all, add --unit {field}=minutes"
            raise rows.doubt(field, "which seem to be times of day, not lengths of time", remedy, own)
        median, remedy = _median(minutes[rows.usable[own]]), _asking_for_unit(field, list(_MINUTES_IN))
        if median < low or median > high:
            problem = f"which as {unit or 'minutes'} would make the usual time {median:,.2f} minutes"
            raise rows.doubt(field, problem, remedy, own & rows.usable)
        far_off = (minutes > 20 * median) | ((minutes > 0) & (minutes < median / 20))
        if low >= 1 and far_off.sum() > max(0.1 * np.count_nonzero(minutes > 0), 2):
            raise rows.doubt(field, "which seem to be in two units", f"Write them in one. {remedy}", own)
    return np.round(minutes, 6)


def _follows_the_clock(values: Array, placed: Array) -> bool:
    """Whether numbers such as 18.75, 1125 or 1845 come just after each placement."""
    values, placed = (part[(values > 0) & (placed < DAY - 7200)] for part in (values, placed))
    if len(values) < 5 or not np.ptp(values) or not np.ptp(placed) or np.corrcoef(values, placed)[0, 1] < 0.8:
        return False
    as_seconds = (values * 3600, values * 60, values, values // 100 * 3600 + values % 100 * 60)
    return any((abs(seconds - placed - 3600) < 5400).mean() > 0.9 for seconds in as_seconds)


def _from_times(
    rows: Rows, field: str, placed: Start, clock: Clock, unit: str | None, is_given: bool
) -> Array:
    times = clock.written(rows, field)
    by_stamp, by_clock = clock.between(placed, times)
    is_read = rows.usable & ~np.isnan(times.seconds)
    if (
        np.count_nonzero(is_read) > 1
        and times.dated[is_read].all()
        and not (times.seconds[is_read] % DAY).any()
    ):
        raise _NoMinutesError("it has no time of day")
    # 00:25 may be a time of day or a length of time. A plain 0 is neither, and stands for none.
    undated = is_read & ~times.dated
    if (zeros := undated & (times.seconds == 0)).any():
        undated[zeros] = ~matching(as_text(rows.column(field)[zeros]), r"0(?:\.0)?")
    readings = {"time": by_clock, "hh:mm": times.seconds / 60, "mm:ss": times.seconds / 3600}
    if undated.any():
        usual = {name: (minutes[undated] < _USUAL_MINUTES).mean() for name, minutes in readings.items()}
        if unit not in readings:
            is_fraction = sampled_numbers(rows.column(field)[undated]) is not None
            unit = "hh:mm" if usual["hh:mm"] > usual["time"] and not is_fraction else "time"
        if not is_given and usual[unit] < 2 / 3:
            problem = "which are neither times of day soon after placement nor plain lengths of time"
            choices = (
                ["days", "hours"] if sampled_numbers(rows.column(field)) is not None else ["mm:ss", "hh:mm"]
            )
            raise rows.doubt(field, problem, _asking_for_unit(field, [*choices, "time"]), undated)
    if field == "prep" and is_read.any() and (unit == "time" or not undated.any()):
        raise _NoMinutesError("it holds times of day. If food is ready then, add --column ready=NAME")
    on_clock = np.where(undated, readings.get(unit or "", by_clock), np.nan)
    minutes = np.where(times.dated, by_stamp, on_clock)
    later = minutes[rows.usable & (minutes >= 0)]
    if not is_given and field not in _FORESEEN and len(later) >= 10 and np.quantile(later, 0.02) > 60:
        problem = "of which even the soonest are over an hour after placement"
        raise rows.doubt(field, problem, f"{_OTHER_CLOCK} {_asking_for_unit(field, ['time', 'mm:ss'])}")
    return minutes


def _check_possible(rows: Rows, field: str, minutes: Array, possible: Array, happened: Array) -> None:
    """What is left when many cells are dropped is no fair sample, and a column may be on another clock."""
    is_read = happened & ~np.isnan(minutes)
    unread = _filled(rows, field, happened & ~is_read)
    remedy = _asking_for_unit(field, ["time", *_MINUTES_IN, "mm:ss"])
    if unread.sum() > is_read.sum():
        raise rows.doubt(field, "which cannot be read as times or as lengths of time", remedy, unread)
    remedy = f"{_OTHER_CLOCK} {remedy}"
    impossible = is_read & ~possible & (minutes != 0)
    if impossible.sum() > is_read.sum() / (2 if field in _FORESEEN else 4):
        problem = (
            f"and {impossible.sum():,} of them are before placement or over {MOST_MINUTES // 60} hours after"
        )
        raise rows.doubt(field, problem, remedy, impossible)


def _check_sequence(rows: Rows, found: Mapping[str, Array]) -> None:
    """Events out of order show a wrong unit, or a length of time that does not start at placement."""
    for field in ("prep", "ready", "assigned", "accepted", "picked_up"):
        if field in found and "delivered" in found:
            gaps = found[field] - found["delivered"]
            late, share = rows.usable & (gaps > 1), 0.25 if field == "picked_up" else 0.5
            if late.sum() > max(share * np.count_nonzero(rows.usable & ~np.isnan(gaps)), 2):
                problem = (
                    f"which for {late.sum():,} orders is after the delivery in {rows.matched['delivered']!r}"
                )
                remedy = _asking_for_unit(field, ["seconds", "minutes", "mm:ss", "time"])
                raise rows.doubt(field, problem, f"Both must count from placement. {remedy}", late)


def _asking_for_unit(field: str, units: list[str]) -> str:
    choices = f"{', '.join(units[:-1])} or {units[-1]}"
    return f"Say what they are with --unit {field}={choices}, or leave them out with --column {field}=none"


def _median(values: Array) -> float:
    return float(np.median(values[values > 0])) if (values > 0).any() else np.nan


# Flags and statuses


def flag(rows: Rows, field: str) -> Array:
    """1, 0, or NaN for an empty cell."""
    codes, words = _distinct_words(rows.column(field))
    values = np.array(
        [1.0 if re.fullmatch(_YES, w) else 0.0 if re.fullmatch(_NO, w) else np.nan for w in words]
    )
    if (unread := rows.usable & (np.isnan(values) & (np.array(words) != ""))[codes]).any():
        remedy = f"Write 1 or 0, or leave the column out with --column {field}=none"
        raise rows.doubt(field, "which are neither yes nor no", remedy, unread)
    return values[codes]


def read_cancelled(
    rows: Rows, chosen: Sequence[str] | None, earlier: Mapping[str, bool]
) -> tuple[Array | None, dict[str, bool]]:
    """Which rows are cancelled, and the meaning of each word that the user settled, now or earlier."""
    if "cancelled" not in rows:
        if chosen and list(map(_word, chosen)) != [""]:
            raise CourierGymError("--cancelled needs a status or flag: name it with --column cancelled=NAME.")
        return None, dict(earlier)
    header = rows.matched["cancelled"]
    is_status, is_reason = (bool(re.search(kind, header.lower())) for kind in ("stat(us|e)", "reason"))
    text = as_text(rows.column("cancelled"))
    if not is_status:  # a time of cancellation says so by being there
        is_time = matching(text, _A_TIME)
        text = text.mask(is_time, "cancelled").mask(is_time & matching(text, _NO_TIME), None)
    codes, words = _distinct_words(text)
    counts = pd.Series(np.bincount(codes[rows.usable], minlength=len(words))).groupby(words).sum()
    counts = counts[counts > 0].sort_values(ascending=False, kind="stable")
    meanings = {word: earlier.get(word, _meaning(word, is_status, is_reason)) for word in counts.index}
    settled = dict(earlier)
    if chosen is not None:
        settled |= _settled_by_user(list(map(_word, chosen)), meanings)
        meanings |= settled
    elif len(counts) == 1 and None in meanings.values():  # no log is all cancellations
        rows.notes.append(f"Every {header!r} is {quoted(counts.index)}, so no order was read as cancelled.")
        meanings = dict.fromkeys(meanings, False)
    cancelled = np.array([bool(meanings.get(word)) for word in words])[codes]
    share = cancelled[rows.usable].mean()
    doubtful = [word for word, meaning in meanings.items() if meaning is None]
    if doubtful or (
        chosen is None and not earlier and share > (0.25 if is_reason else 0.5) and counts.sum() > 2
    ):
        problem = (
            "It is not certain which mean cancelled" if doubtful else f"So {share:.0%} would be cancelled"
        )
        listing = ", ".join(f"{quoted([word])} ({count:,})" for word, count in counts[:15].items() if word)
        example = shlex.quote((doubtful or [word for word in meanings if meanings[word]])[-1][:40])
        raise CourierGymError(
            f"{rows.files[0].table.attrs['source']}: {header!r} holds {listing}"
            f"{', ...' if len(counts) > 15 else ''}. {problem}. Name each word that means cancelled, as in "
            f"--cancelled {example}, or add --cancelled none or --cancelled any."
        )
    if settled:
        words = [word for word in counts.index if meanings[word]]
        rows.notes.append(f"Read as cancelled: {quoted(words, 15) or 'no order'}.")
    return cancelled, settled


def _meaning(word: str, is_status: bool, is_reason: bool) -> bool | None:
    """Whether a word means cancelled, or None if that is not certain."""
    if not word or re.fullmatch(_SAYS_NOT_CANCELLED, word) or (not is_status and re.fullmatch(_NO, word)):
        return False
    if is_reason or re.fullmatch(_SAYS_CANCELLED, word) or (not is_status and re.fullmatch(_YES, word)):
        return True
    return None


def _settled_by_user(chosen: list[str], meanings: Mapping[str, bool | None]) -> dict[str, bool]:
    for word in chosen:
        if word not in ("", "any", *meanings) and len(meanings) > 1:
            raise unknown("word for --cancelled", word, filter(None, meanings))
    is_reversed = any(re.fullmatch(_NO, word) for word in chosen)

    def means_cancelled(word: str) -> bool:
        if word in chosen or "any" in chosen:
            return word in chosen or meanings[word] is not False
        stays = re.fullmatch(_SAYS_CANCELLED, word) or (word in ("true", "yes") and not is_reversed)
        return bool(stays and meanings[word] and any(chosen))

    return {word: means_cancelled(word) for word in (*meanings, *chosen) if word and word != "any"}


def _distinct_words(column: pd.Series) -> tuple[Array, list[str]]:
    """Each cell's place among the different cells, and those in a plain spelling. An empty one is ""."""
    codes, texts = pd.factorize(as_names(column).fillna(""))
    return codes, list(map(_word, texts))


def _word(text: str) -> str:
    word = re.sub(r"(?<=\w)[-_\s]+", " ", folded(text))
    return "" if re.fullmatch(NOTHING, text.strip()) else word


# The rest


def read_details(rows: Rows, cancelled: Array | None) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for field in ("value", "items", "temperature", "wind", "cloud"):
        if field in rows:
            _keep(found, rows, field, rows.converted(field, numbers))
    if "precipitation" in rows:
        _keep(found, rows, "precipitation", rows.converted("precipitation", _rain_from_mm))
    if "precipitation" in found:
        rows.disregard("rain")
        found["rain"] = found.pop("precipitation")
    elif "rain" in rows:
        _read_rain(found, rows)
    if cancelled is not None:
        found["cancelled"] = cancelled
    for field in ("order_id", "restaurant", "customer", "courier", "wave", "vehicle"):
        if field in rows and rows.column(field).isna().all():
            rows.ignore(field, "it is empty")
        elif field == "order_id" and field in rows and lost_digits(rows.column(field)).any():
            rows.ignore(field, "its ids have lost their last digits")
        elif field in rows and field != "restaurant":
            found[field] = names(rows, field)
    return found


def names(rows: Rows, field: str) -> pd.Series:
    if (rounded := rows.converted(field, lost_digits) == 1).any():
        remedy = f"Export the column as text, or leave it out with --column {field}=none"
        raise rows.doubt(
            field, "which have lost their last digits, so different ids look alike", remedy, rounded
        )
    text = as_names(rows.column(field))
    if text.str.isdigit().all():
        return text.fillna("")
    codes, distinct = pd.factorize(text.fillna(""))
    spellings = pd.Series(distinct)
    spellings[matching(spellings, NOTHING)] = ""
    # A name is typed in several ways, and keeps its commonest. In an id such as "aB3x", case counts.
    typed = pd.DataFrame({"count": np.bincount(codes), "name": spellings})[matching(spellings, _TYPED_NAME)]
    by_count = typed.sort_values(["count", "name"])["name"]
    spellings[by_count.index] = by_count.groupby(by_count.map(folded)).transform("last")
    text = spellings.take(codes).reset_index(drop=True)
    return text.str.lower() if field.endswith("vehicle") else text


def _filled(rows: Rows, field: str, among: Array) -> Array:
    """Which of some rows have anything in the field. Exports also write 0 for none."""
    filled: Array = among & rows.column(field).notna().to_numpy()
    if filled.any():
        filled[filled] = ~matching(as_text(rows.column(field)[filled]), f"{NOTHING}|0|{_NO_TIME}")
    return filled


def _keep(found: dict[str, Any], rows: Rows, field: str, values: Array) -> None:
    """Add a field's values, unless most cells gave none."""
    good = rows.usable & ~np.isnan(values)
    bad = _filled(rows, field, rows.usable & ~good)
    example = rows.example(field, int(bad.argmax())) if bad.any() else ""
    if not good.any() or bad.sum() > good.sum():
        rows.ignore(
            field, f"most cells are unreadable or impossible ({example})" if example else "it is empty"
        )
        return
    if example:
        rows.notes.append(f"Left out {bad.sum():,} unreadable or impossible values of {field} ({example}).")
    found[field] = values


def _read_rain(found: dict[str, Any], rows: Rows) -> None:
    levels = rows.converted("rain", _rain)
    unread = _filled(rows, "rain", rows.usable & np.isnan(levels))
    unread[unread] = ~matching(as_text(rows.column("rain")[unread]), f".* {NOTHING}")
    if unread.sum() > max(0.02 * rows.usable.sum(), 1) and not np.isnan(levels).all():
        remedy = "Write 0 for dry up to 1 for a downpour, or leave the column out with --column rain=none"
        raise rows.doubt("rain", "which may mean rain or not", remedy, unread)
    _keep(found, rows, "rain", levels)


def _rain_from_mm(column: pd.Series) -> Array:
    millimetres = numbers(column, small=True)
    if _median(millimetres) > 3 * DOWNPOUR_MM:  # a chance of rain, in percent
        return np.full(len(column), np.nan)
    return np.where(millimetres >= 0, np.minimum(millimetres / DOWNPOUR_MM, 1), np.nan)


def _rain(column: pd.Series) -> Array:
    """A level from 0 to 1, a yes or no, or a word for the weather. Larger numbers are millimetres."""
    if column.dtype.kind == "b" or np.isnan(levels := numbers(column, small=True)).all():
        codes, words = _distinct_words(column)
        by_word = [next((v for p, v in _RAIN_BY_WORD.items() if re.search(p, w)), np.nan) for w in words]
        return np.array(by_word)[codes]
    are_codes = "weather" in str(column.name).lower() or np.nanmin(levels) >= 1 < np.nanmax(levels)
    if are_codes and not np.nansum(levels % 1):  # such as 1 for clear and 2 for cloudy
        return np.full(len(column), np.nan)
    return _rain_from_mm(column) if np.nanmax(levels) > 1 else np.where(levels >= 0, levels, np.nan)
