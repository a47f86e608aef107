"""A log after reading."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

import pandas as pd

from courier_gym.arrays import Array


@dataclass(frozen=True)
class Reading:
    """How a log was read, so that newer orders can be read alike."""

    origin: tuple[float, ...]  # latitude and longitude of the point (0, 0)
    timezone: str | None = None
    bare_times_are_utc: bool = False  # of times without an offset, which are otherwise local
    dates: str | None = None  # the order of day, month and year, where the spelling leaves it open
    columns: dict[str, str] = field(default_factory=dict)  # those that the user named


@dataclass(frozen=True)
class LoggedDay:
    name: str
    date: datetime.date | None


@dataclass(frozen=True, eq=False)
class OrderLog:
    """Clean orders, by day and time, in an order that does not depend on the files'.

    `orders` always has `day` (a row of `days`), `placed` (minutes since local midnight), `restaurant` (a row
    of `restaurants`) and the drop-off's `x` and `y` (metres east and north of the origin). It has the others
    where the log does, with NaN or "" for a cell that is empty or impossible:

    - outcomes, in minutes after placement: `ready`, `picked_up`, `delivered`; and `cancelled`
    - known at placement: `estimate` and `quoted_prep` (minutes), `value`, `items`, `rain` (0 to 1),
      `temperature`, `wind`, `cloud`
    - text: `order_id`, `customer`, `courier`, `vehicle`

    `shifts` has `day`, `on` and `off` (minutes since that midnight), `x` and `y` (NaN if not given), and
    perhaps `courier` and `vehicle`. The part of a shift after midnight is also a row of the next day.
    """

    orders: pd.DataFrame
    restaurants: Array  # (restaurants, 2) metres
    restaurant_names: Array  # (restaurants,), or empty
    days: tuple[LoggedDay, ...]  # those with orders, oldest first
    shifts: pd.DataFrame | None
    reading: Reading
    matched: dict[str, str]  # field: header
    ignored: tuple[str, ...]  # the other headers
    skipped: pd.DataFrame  # file, line, reason, and the row's matched cells
    skipped_counts: dict[str, int]  # orders, by reason
    skipped_shift_counts: dict[str, int]
    notes: tuple[str, ...]
    declined_offers: int | None = None
    sheets: tuple[str, ...] = ()

    def summary(self) -> list[str]:
        lines = ["Columns: " + ", ".join(f"{name} = {header}" for name, header in self.matched.items()) + "."]
        if self.ignored:
            lines.append(f"Not used: {', '.join(self.ignored)}.")
        for kind, counts in (("order", self.skipped_counts), ("shift", self.skipped_shift_counts)):
            if counts:
                reasons = ", ".join(f"{count:,} with {reason}" for reason, count in counts.items())
                lines.append(f"Skipped {kind} rows: {reasons}.")
        return [*lines, *self.notes]


class LogOptions(TypedDict, total=False):
    """The keywords of `read_log` that `fit` and `check` pass on."""

    couriers: Any
    columns: Mapping[str, str] | None
    timezone: str | None
    utc: bool
    near: Sequence[float] | None
    dates: str | None
