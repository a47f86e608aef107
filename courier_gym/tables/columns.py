"""Columns by name, however the name is typed, and with an error for the first cell that won't do."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError, unknown
from courier_gym.tables.numerals import numbers
from courier_gym.tables.text import as_names

_BRACKETED_END = re.compile(r"\s*[(\[][^()\[\]]*[)\]]$")


def words_of(name: str) -> list[str]:
    """The lower-case words of a name such as "pickUp_lat (deg)"."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def match_column(frame: Iterable[object], names: Iterable[str]) -> str | None:
    """The header for the first of `names` that is there, ignoring case, spacing and a unit in brackets."""
    headers = list(map(str, frame))
    for name in names:
        if name in headers:
            return name
        key = _key(name)
        found = [header for header in headers if key in (_key(header), _key(_BRACKETED_END.sub("", header)))]
        if len(found) > 1:
            raise CourierGymError(f"the column {name!r} may be {found[0]!r} or {found[1]!r}: rename one.")
        if found:
            return found[0]
    return None


def find_column(frame: pd.DataFrame, name: str) -> str:
    header = match_column(frame, [name])
    if header is None:
        raise CourierGymError(f"{_source(frame)}: {unknown('column', name, map(str, frame))}")
    return header


def number_column(frame: pd.DataFrame, name: str) -> Array:
    column = frame[find_column(frame, name)]
    values = numbers(column)
    _refuse_first(column, np.isnan(values))
    return values


def text_column(frame: pd.DataFrame, name: str) -> Array:
    column = frame[find_column(frame, name)]
    _refuse_first(column, column.isna().to_numpy())
    return np.array(as_names(column).tolist(), str)


def _refuse_first(column: pd.Series, bad: Array) -> None:
    if bad.any():
        row = int(bad.argmax())
        cell = column.iloc[row]
        problem = "is empty" if pd.isna(cell) else f"holds {str(cell)[:40]!r}, which is not a number"
        raise CourierGymError(f"{_source(column)}, line {column.index[row]}: {column.name!r} {problem}.")


def _key(name: str) -> str:
    return "".join(words_of(name)) or name


def _source(table: pd.DataFrame | pd.Series) -> str:
    return str(table.attrs.get("source", "the table"))
