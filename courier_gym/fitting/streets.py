"""A log on real streets: whose streets to use, how much they cover, and whether they explain its times."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from courier_gym.arrays import Array
from courier_gym.fitting.history import FEWEST_TO_MEASURE, History, trip_ends
from courier_gym.fitting.log import OrderLog
from courier_gym.fitting.travel import kind_of, read_trips, robust_line, vehicle_counts
from courier_gym.models.selection import block_gain
from courier_gym.scenarios.streets import Streets
from courier_gym.scenarios.travel import Travel, street_travel

_USUAL_VEHICLE = "bicycle"


@dataclass(frozen=True)
class StreetTest:
    """Mean absolute errors, in minutes, of two lines through the fitted trips: one for each distance."""

    orders: int  # that were held out, with both ends on the streets and inside the extract
    straight_mae: float
    street_mae: float
    interval: tuple[float, float]  # 95%, of the straight line's error minus the streets'

    @property
    def better(self) -> str | None:
        return "streets" if self.interval[0] > 0 else "straight lines" if self.interval[1] < 0 else None

    def __str__(self) -> str:
        finding = {
            "streets": "Streets explain the log better than straight lines",
            "straight lines": "Straight lines explain the log better than streets",
            None: "Streets explain the log no better than straight lines",
        }[self.better]
        return (
            f"{finding}. On {self.orders:,} held-out orders, distance predicts the time to the door to "
            f"within {self.street_mae:.2f} min by street and {self.straight_mae:.2f} by straight line, "
            f"on average: a gain of {self.straight_mae - self.street_mae:+.3f} "
            f"(95% interval {self.interval[0]:+.3f} to {self.interval[1]:+.3f})."
        )


@dataclass(frozen=True)
class StreetFit:
    vehicles: tuple[str, ...]  # whose streets were measured; the first also serves unknown vehicles
    assumed: bool  # the log names no vehicle that is known
    detour: float
    orders: int
    orders_outside: int  # with an end outside the extract
    orders_off_network: int  # the others with an end that is far from every street
    test: StreetTest | None

    @property
    def orders_off(self) -> int:
        return self.orders_outside + self.orders_off_network

    @property
    def treatment(self) -> str:
        if not self.orders_off:
            return "Every restaurant and door is on the streets."
        return (
            f"{self.orders_off:,} of {self.orders:,} orders ({self.orders_off / self.orders:.1%}) have an "
            f"end off the streets: {self.orders_outside:,} outside the extract, and "
            f"{self.orders_off_network:,} inside it but far from the network. They are kept, and travel "
            f"{self.detour:.2f} times the straight line, which is the streets' usual detour."
        )

    def lines(self) -> list[str]:
        why = " (assumed, as the log names no known vehicle)" * self.assumed
        return [
            f"Vehicles whose streets are used: {', '.join(self.vehicles)}{why}.",
            self.treatment,
            str(
                self.test or "Streets are not tested against straight lines: too few timed trips lie on them."
            ),
        ]

    def as_json(self) -> dict[str, Any]:
        test = self.test and {**dataclasses.asdict(self.test), "better": self.test.better}
        return {**dataclasses.asdict(self), "test": test}


def travel_along(streets: Streets, log: OrderLog, fitted_days: int) -> Travel:
    """A table for each kind of vehicle that the log names, the commonest first."""
    points = [*trip_ends(log)]
    if log.shifts is not None:
        points.append(log.shifts[["x", "y"]].dropna().to_numpy())
    return street_travel(streets, np.concatenate(points), _kinds(log, fitted_days) or (_USUAL_VEHICLE,))


def _kinds(log: OrderLog, fitted_days: int) -> tuple[str, ...]:
    counts = vehicle_counts(log, fitted_days)
    by_kind = counts.groupby(counts.index.map(kind_of)).sum().sort_values(ascending=False, kind="stable")
    return tuple(kind for kind in by_kind.index if kind)


def assess_streets(history: History, extract: Streets) -> StreetFit:
    travel, ends = history.map.travel, np.array(trip_ends(history.log))
    off = travel.locate(ends) < 0
    beyond = ((ends < extract.nodes.min(axis=0)) | (ends > extract.nodes.max(axis=0))).any(axis=2)
    outside, off = (off & beyond).any(axis=0), off[0] | off[1]
    return StreetFit(
        vehicles=travel.vehicles,
        assumed=not _kinds(history.log, history.fitted_days),
        detour=travel.detour,
        orders=len(off),
        orders_outside=int(outside.sum()),
        orders_off_network=int((off & ~outside).sum()),
        test=_test(history, ~off & ~beyond.any(axis=0)),
    )


def _test(history: History, on_streets: Array) -> StreetTest | None:
    trips = read_trips(history)[1].assign(straight_km=Travel().metres(*trip_ends(history.log)) / 1000)
    used = on_streets & trips["direct"].to_numpy()
    trips, held_out = trips[used], (history.parts == "test")[used]
    if min(held_out.sum(), (~held_out).sum()) < FEWEST_TO_MEASURE:
        return None
    straight, street = (
        _errors(trips, trips[km].to_numpy(), held_out) for km in ("straight_km", "distance_km")
    )
    gain, standard_error, blocks = block_gain(straight, street)
    margin = float(stdtrit(blocks - 1, 0.975)) * standard_error
    return StreetTest(
        len(street), float(straight.mean()), float(street.mean()), (gain - margin, gain + margin)
    )


def _errors(trips: pd.DataFrame, km: Array, held_out: Array) -> Array:
    """The held-out trips' absolute errors, from a line in distance, by vehicle, and rain."""
    counts = trips["vehicle"][~held_out].value_counts()
    by_vehicle = [
        km * (trips["vehicle"] == name).to_numpy(bool) for name in counts.index[counts >= FEWEST_TO_MEASURE]
    ]
    inputs = np.column_stack([km, km * trips["rain"], trips["rain"], *by_vehicle])
    minutes = trips["minutes"].to_numpy()
    line, _ = robust_line(inputs[~held_out], minutes[~held_out], km[~held_out])
    return np.asarray(np.abs(minutes - line.predict(inputs))[held_out])
