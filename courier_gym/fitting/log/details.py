"""The optional fields. A bad cell costs its order that one value, not its place in the log."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.fitting.log.clock import Clock
from courier_gym.fitting.log.durations import MOST_MINUTES, Start, length_in_minutes, minutes_after
from courier_gym.fitting.log.rows import Rows
from courier_gym.tables import as_names, as_text, matching, numbers, words_of

DOWNPOUR_MM = 7.6  # an hour; the usual threshold of heavy rain
_NOTHING = r"(?i:n/?a|nan|nat|null|none|#n/a|-|\\N)"
_NO = r"(?i:0|0[.,]0*|false|f|no|n|(?:not|un).?cancel.*)"
_RAIN_BY_WORD = {
    r"^no\b|^not\b|^false$|^[nf]$": 0.0,
    r"storm|thunder|downpour|heavy (rain|snow)": 1.0,
    r"drizzle|light (rain|snow)": 0.2,
    r"rain|shower|snow|sleet|wet|^yes$|^true$|^[yt]$": 0.5,
    r"sun|clear|cloud|dry|fog|mist|haze|wind|overcast|fair|fine": 0.0,
}


def read_details(rows: Rows, placed: Start, clock: Clock) -> dict[str, Any]:
    for field in [field for field in rows.matched if field != "cancelled"]:
        if rows.column(field).isna().all():
            rows.ignore(field, "it is empty")
    found = _timings(rows, placed, clock)
    for field in ("value", "items", "temperature", "wind", "cloud"):
        if field in rows:
            _keep(found, rows, field, rows.converted(field, numbers))
    if "precipitation" in rows:
        rows.disregard("rain")
        _keep(found, rows, "precipitation", rows.converted("precipitation", _rain_from_mm), "rain")
    elif "rain" in rows:
        _keep(found, rows, "rain", rows.converted("rain", _rain))
    if "cancelled" in rows:
        found["cancelled"] = rows.converted("cancelled", _cancelled) == 1
        if "delivered" in found:
            found["delivered"][found["cancelled"]] = np.nan
    for field in ("order_id", "customer", "courier", "vehicle"):
        if field in rows:
            found[field] = names(rows, field)
    return found


def names(rows: Rows, field: str) -> pd.Series:
    text = as_names(rows.column(field))
    text = text.mask(matching(text, _NOTHING)).fillna("")
    return text.str.lower() if field.endswith("vehicle") else text


def _timings(rows: Rows, placed: Start, clock: Clock) -> dict[str, Any]:
    found: dict[str, Array] = {}
    for field in ("ready", "quoted_ready", "assigned", "picked_up", "delivered", "estimate"):
        if field in rows:
            minutes = minutes_after(rows, field, placed, clock)
            # A time cut to the minute may lie just before a placement that has seconds.
            possible = (minutes > (0 if field in ("delivered", "estimate") else -1)) & (
                minutes <= MOST_MINUTES
            )
            _keep(found, rows, field, np.where(possible, np.maximum(minutes, 0), np.nan))
    if "ready" in found:
        rows.disregard("prep")
    for field, name in (("prep", "ready"), ("quoted_prep", "quoted_prep")):
        if field in rows and (length := length_in_minutes(rows, field, placed, clock)) is not None:
            _keep(
                found, rows, field, np.where((length >= 0) & (length <= MOST_MINUTES), length, np.nan), name
            )
        elif field in rows:
            rows.ignore(field, "it holds times of day. If food is ready then, add --column ready=NAME")
    if "quoted_ready" in found:
        found["quoted_prep"] = found.pop("quoted_ready")
    if "estimate" in found and "delivered" in found:
        errors = abs(found["estimate"] - found["delivered"])
        if np.count_nonzero(errors <= 1) > 0.9 * np.count_nonzero(errors >= 0) >= 18:
            rows.ignore("estimate", "it equals the delivery time, so it was not known at placement")
            del found["estimate"]
    return found


def _keep(found: dict[str, Any], rows: Rows, field: str, values: Array, name: str | None = None) -> None:
    """Add a field's values, unless most cells gave none."""
    column = rows.column(field)
    good = rows.usable & ~np.isnan(values)
    bad = rows.usable & ~good & column.notna().to_numpy()
    bad[bad] = ~matching(as_text(column[bad]), _NOTHING)
    example = rows.example(field, int(bad.argmax())) if bad.any() else ""
    if not good.any() or bad.sum() > good.sum():
        rows.ignore(
            field, f"most cells are unreadable or impossible ({example})" if example else "it is empty"
        )
        return
    if example:
        rows.notes.append(f"Left out {bad.sum():,} unreadable or impossible values of {field} ({example}).")
    found[name or field] = values


def _rain_from_mm(column: pd.Series) -> Array:
    millimetres = numbers(column, small=True)
    return np.where(millimetres >= 0, np.minimum(millimetres / DOWNPOUR_MM, 1), np.nan)


def _rain(column: pd.Series) -> Array:
    """A level from 0 to 1, a yes or no, or a word for the weather. Larger numbers are millimetres."""
    if column.dtype.kind == "b" or np.isnan(levels := numbers(column, small=True)).all():
        return _by_distinct_text(column, _rain_of_words)
    if np.nanmax(levels) > 1:
        return _rain_from_mm(column)
    return np.where(levels >= 0, levels, np.nan)


def _rain_of_words(text: str) -> float:
    words = " ".join(words_of(text))
    return next((level for pattern, level in _RAIN_BY_WORD.items() if re.search(pattern, words)), np.nan)


def _by_distinct_text(column: pd.Series, convert: Callable[[str], float]) -> Array:
    codes, texts = pd.factorize(as_text(column))
    return np.array([*map(convert, texts), np.nan])[codes]


def _cancelled(column: pd.Series) -> Array:
    """A status says so in a word. A flag, a time or a reason of cancellation says so by being there."""
    text, name = as_text(column), str(column.name).lower()
    denied = matching(text, f"{_NO}|{_NOTHING}") | text.isna().to_numpy()
    said = matching(text, "(?i:.*cancel.*)") & ~denied
    is_status = "status" in name or ("cancel" not in name and (said.any() or not denied.any()))
    cancelled: Array = (said if is_status else ~denied).astype(np.float64)
    return cancelled
