"""A table is a DataFrame, a dict of arrays, or anything else that has keys and gives a column by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError, unknown

Table = Any


def column(table: Table, name: str) -> Array:
    if name not in table:
        raise unknown("column", name, map(str, table))
    try:
        values = np.asarray(table[name])
        if values.dtype.kind in "mM":
            raise TypeError
        return values.astype(float, copy=False)
    except (TypeError, ValueError):
        raise CourierGymError(f"column {name!r} must hold numbers.") from None


def row_count(table: Table) -> int:
    return next((len(table[name]) for name in table), 0)


def matrix(table: Table, names: Sequence[str]) -> Array:
    """The named columns as (rows, len(names)) floats."""
    values = np.empty((len(names), row_count(table)))
    for place, name in enumerate(names):
        values[place] = column(table, name)
    return values.T
