"""Cells as text and as numbers. Text is kept in Arrow, where a million cells cost no Python objects."""

import contextlib
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError

TEXT = pd.StringDtype("pyarrow")
CONTROL_CHARACTERS = r"[\x00-\x1f\x7f-\x9f]+"
FORMULA_START = r"[=+\-@\t\r]"

_WRITTEN_WITH = {  # each decimal mark, and the numbers that it can read
    mark: rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    r"(?:[eE][-+]?\d+)?"
    for mark, group in (".,", ",.")
}
_DECORATION = "[$€£¥₹₩₽₺°'\u2019]"
_OTHER_MINUS = "^[(](.*)[)]$|^(.*)-$|^\u2212(.*)$"


def as_text(column: pd.Series) -> pd.Series:
    """Any column as text. A whole number loses its ".0", as it does in a spreadsheet."""
    text = column.astype(TEXT)
    return text.str.removesuffix(".0") if column.dtype.kind == "f" else text


def as_names(column: pd.Series) -> pd.Series:
    """Text that stands for a thing, so that 12.0 is 12, "é" has one spelling, and all of it prints."""
    text = as_text(column)
    if text.str.isdigit().all():
        return text
    text = text.str.replace(r"^([0-9]+)[.,]0+$", r"\1", regex=True)
    unusual = ~matching(text, "[ -~]*") & text.notna().to_numpy()
    plain = text[unusual].str.normalize("NFC").str.replace(CONTROL_CHARACTERS, " ", regex=True)
    text[unusual] = plain.str.strip().array
    return text


def folded(word: str) -> str:
    """One spelling for "Bike", "BIKE." and the same in full-width letters."""
    return unicodedata.normalize("NFKC", word).casefold().strip(" .") or word


def matching(text: pd.Series, pattern: str) -> Array:
    """Which cells match a regular expression from end to end."""
    found: Array = text.str.fullmatch(f"(?:{pattern})").to_numpy(bool, na_value=False)
    return found


def sample_of(column: pd.Series) -> pd.Series:
    """A few hundred of the cells that are not empty, from all over the column."""
    filled = column.dropna()
    return filled.iloc[:: max(1, len(filled) // 200)]


def quoted(values: Iterable[object], most: int = 4) -> str:
    """The first few different values, for a message."""
    shown = [repr(str(value)[:40]) for value in dict.fromkeys(values)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def lost_digits(column: pd.Series) -> Array:
    """Which cells are ids that were rounded as numbers, such as 1.15292E+18. Many then look like one."""
    if column.dtype.kind == "f":
        return abs(numbers(column)) > (2**24 if str(column.dtype).endswith("32") else 2**53)
    if column.dtype.kind != "O" or not as_text(column).str.contains("+", regex=False).any():
        return np.zeros(len(column), np.bool_)
    return matching(as_text(column), r"\d(?:[.,]\d+)?[eE]\+[1-9]\d")


def numbers(column: pd.Series, *, small: bool = False) -> Array:
    """Finite floats, and NaN for every other cell. `small` numbers have no thousands separator.

    Text may be written as 1234.5, 1,234.5, 1.234,5, 1 234,5 or 12,50 €.
    """
    is_typed = column.dtype.kind in "biuf"
    values = column.to_numpy(np.float64, na_value=np.nan) if is_typed else _from_text(as_text(column), small)
    return np.where(np.isfinite(values), values, np.nan)


def decimal_mark(text: pd.Series) -> str:
    """The mark that reads more of the cells, or "" where they don't settle it."""
    text = text.str.replace(_DECORATION, "", regex=True).str.strip()
    points, commas = (matching(text, _WRITTEN_WITH[mark]).sum() for mark in ".,")
    return "" if points == commas else "." if points > commas else ","


def _from_text(text: pd.Series, small: bool) -> Array:
    table_mark = text.attrs.get("decimal_mark", "")
    with contextlib.suppress(pa.ArrowInvalid):  # Arrow reads a column without thousands separators at once
        if table_mark == "," and not text.str.contains(".", regex=False).any():
            return _floats(text.str.replace(",", "."))
        if small or table_mark == "." or not text.str.contains("[.,]").any():
            return _floats(text)
    text, decorated = text.copy(), ~matching(text, r"[-+]?[0-9.,]*") & text.notna().to_numpy()
    bare = text[decorated].str.normalize("NFKC").str.replace(_DECORATION, "", regex=True).str.strip()
    bare = bare.str.replace(_OTHER_MINUS, r"-\1\2\3", regex=True)
    text[decorated] = bare.str.replace(r" ([0-9]{3})\b", r"\1", regex=True).array
    by_point, by_comma = (
        _floats(text.where(matching(text, _WRITTEN_WITH[mark])).str.replace(group, "").str.replace(",", "."))
        for mark, group in (".,", ",.")
    )
    doubtful = abs(by_point - by_comma) > 0
    if small:
        return np.where(np.isnan(by_point) | (abs(by_comma) < abs(by_point)), by_comma, by_point)
    mark = (decimal_mark(text) or table_mark) if doubtful.any() else "."
    # A column of nothing but numbers like 1.234 is fixed-point. Beside 987, or with a comma, who knows?
    if not mark and matching(text, r"[-+]?[0-9]{3}|.*,.*").any():
        row = int(doubtful.argmax())
        raise CourierGymError(
            f"{text.attrs.get('source', 'the table')}, line {text.index[row]}: {text.iloc[row]!r} in "
            f"{text.name!r} may be thousands or a fraction. Save numbers without a thousands separator, "
            "and with a decimal point."
        )
    return np.where(np.isnan(by_point) | (doubtful & (mark == ",")), by_comma, by_point)


def _floats(text: pd.Series) -> Array:
    values: Array = pc.cast(pa.array(text), pa.float64()).to_numpy(zero_copy_only=False)
    return values
