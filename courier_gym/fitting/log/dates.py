"""Dates in any spelling. Day and month are told apart by proof or by the user, never by a guess."""

import datetime
import re
from collections.abc import Callable, Sequence

import dateutil.parser
import numpy as np

from courier_gym.arrays import Array
from courier_gym.errors import CourierGymError, unknown

EPOCH = datetime.date(1970, 1, 1)
FIRST_YEAR, LAST_YEAR = 1990, 2100
DATE_ORDERS = {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)}  # places of y, m, d

_YEAR_FIRST = re.compile(r"(\d{4})\W+(\d\d?)\W+(\d\d?)\W*|(\d{4})(\d\d)(\d\d)")
_IN_ANY_ORDER = re.compile(r"(?:[A-Za-z]+\W+)??(\d\d?)[-./ ]+(\d\d?)[-./ ]+(\d{4}|\d\d)\W*")
_LEAST_PROOF = 0.01  # share of rows: a stray typo must not decide for a whole file


class Calendar:
    """Reads dates, and keeps the order of day and month once that is settled."""

    def __init__(self, chosen: str | None, remembered: str | None) -> None:
        if chosen is not None and chosen not in DATE_ORDERS:
            raise unknown("order of dates", chosen, DATE_ORDERS)
        self._chosen = chosen
        self.order = chosen or remembered

    def days(self, texts: Sequence[str], counts: Array, example: Callable[[int], str]) -> Array:
        """Days since 1970, or NaN, for distinct `texts` that stand in `counts` rows each."""
        splits = {
            place: found for place, text in enumerate(texts) if (found := _IN_ANY_ORDER.fullmatch(text))
        }
        days = np.array([np.nan if place in splits else _plain_day(text) for place, text in enumerate(texts)])
        if splits:
            places = list(splits)
            parts = np.array([found.groups() for found in splits.values()], int)
            readings = {
                order: np.array([_day(*row) for row in parts[:, columns].tolist()])
                for order, columns in DATE_ORDERS.items()
            }
            self.order = self._chosen or self._settle(
                readings, parts, counts[places], lambda row: example(places[row])
            )
            days[places] = readings[self.order or "day-first"]
        return days

    def _settle(
        self, readings: dict[str, Array], parts: Array, counts: Array, example: Callable[[int], str]
    ) -> str | None:
        # In 20/08/01, 20/08/02, ... it is the last number that moves, as no year does.
        may_lead_with_year = len(set(parts[:, 0])) <= len(set(parts[:, 2]))
        orders = [order for order in readings if order != "year-first" or may_lead_with_year]
        readable = {order: counts[~np.isnan(readings[order])].sum() for order in orders}
        enough = max(readable.values()) - _LEAST_PROOF * counts.sum()
        likely = [order for order in orders if readable[order] > enough]
        by_day, by_month = (~np.isnan(readings[order]) for order in ("day-first", "month-first"))
        if (
            min(counts[by_day & ~by_month].sum(), counts[by_month & ~by_day].sum())
            > _LEAST_PROOF * counts.sum()
        ):
            one, other = (
                example(int((by_day & ~by_month).argmax())),
                example(int((by_month & ~by_day).argmax())),
            )
            raise CourierGymError(f"some dates put the day first ({one}) and some the month ({other}).")
        if len(likely) == 1:
            return likely[0]
        if self.order in likely:
            return self.order
        differs = np.nan_to_num(readings[likely[0]]) != np.nan_to_num(readings[likely[1]])
        if differs.any():
            choices = " or ".join(f"--dates {order}" for order in likely)
            raise CourierGymError(f"{example(int(differs.argmax()))}, which is ambiguous: add {choices}.")
        return None


def _day(year: int, month: int, day: int) -> float:
    year += 2000 if year < 100 else 0
    try:
        return (datetime.date(year, month, day) - EPOCH).days if FIRST_YEAR <= year <= LAST_YEAR else np.nan
    except ValueError:
        return np.nan


def _plain_day(text: str) -> float:
    """A date with its year first or its month in words."""
    if found := _YEAR_FIRST.fullmatch(text):
        return _day(*(int(part) for part in found.groups() if part))
    if not re.search("[A-Za-z]{3}", text) or len(text) > 50:
        return np.nan
    try:  # what the text leaves out would come from the default
        one, other = (
            dateutil.parser.parse(text, default=default, ignoretz=True, dayfirst=True)
            for default in (datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 3))
        )
    except (ValueError, OverflowError):
        return np.nan
    return _day(one.year, one.month, one.day) if one == other else np.nan
