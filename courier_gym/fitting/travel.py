"""Couriers' speeds, by vehicle where the log has it."""

import dataclasses
from dataclasses import dataclass

import pandas as pd

from courier_gym.arrays import Array
from courier_gym.fitting.estimates import FEWEST_TO_MEASURE, Estimate, Source
from courier_gym.fitting.history import History
from courier_gym.fitting.traffic import Traffic, fit_traffic
from courier_gym.fitting.trips import trip_line, trips_since

USUAL_SPEED = 320.0  # straight-line metres a minute, as in the Grubhub instances
_SLOWER = {"walk": 0.25, "foot": 0.25, "bicycle": 0.65, "bike": 0.65, "cycl": 0.65}  # by a word in the name
_EVENTS = {"picked_up": "pickup", "ready": "the ready time", "placed": "placement"}
_MOST_VEHICLES = 12
_ASSUMED: tuple[Source, str] = ("assumed", "too few delivery times that grow with distance")


@dataclass(frozen=True, eq=False)
class Travel:
    speed: float  # metres a minute, for a courier whose vehicle is unknown
    by_vehicle: dict[str, float]
    speed_sources: dict[str, tuple[Source, str]]  # by vehicle, and "" for the city's speed
    timed: bool  # the speeds come from pickup times, and so hold no waiting for a courier
    traffic: Traffic

    @property
    def estimates(self) -> list[Estimate]:
        estimates = []
        for vehicle, speed in {"": self.speed, **self.by_vehicle}.items():
            what, value = (
                f"speed by {vehicle}" if vehicle else "speed",
                f"{speed * 0.06:.1f} km/h as the crow flies",
            )
            estimates.append(Estimate(what, value, *self.speed_sources[vehicle]))
        return [*estimates, *self.traffic.estimates]

    def faster(self, factor: float) -> "Travel":
        source: tuple[Source, str] = ("estimated", "to match the latest fitted days' delivery times")
        return dataclasses.replace(
            self,
            speed=self.speed * factor,
            by_vehicle={vehicle: speed * factor for vehicle, speed in self.by_vehicle.items()},
            speed_sources=dict.fromkeys(self.speed_sources, source),
        )

    def speeds(self, vehicles: "pd.Series[str]") -> Array:
        return vehicles.map(self.by_vehicle).fillna(self.speed).to_numpy(float)


def fit_travel(history: History) -> Travel:
    start = next(
        (field for field in ("picked_up", "ready") if history.has(field, FEWEST_TO_MEASURE)), "placed"
    )
    trips = trips_since(start, history)
    line = trip_line(trips)
    timed = start == "picked_up" and line is not None
    source: Source = "measured" if timed else "estimated"
    known = (source, f"minutes from {_EVENTS[start]} to the door, against distance")
    speed = 1000 / line.slopes[0] if line else USUAL_SPEED
    by_vehicle, sources = {}, {"": known if line else _ASSUMED}
    for vehicle in _vehicle_names(history):
        own = trip_line(trips[trips["vehicle"] == vehicle])
        by_vehicle[vehicle] = 1000 / own.slopes[0] if own else _assumed_speed(vehicle, speed)
        sources[vehicle] = known if own else _ASSUMED
    trips = trips.assign(speed=trips["vehicle"].map(by_vehicle).fillna(speed))
    return Travel(speed, by_vehicle, sources, timed, fit_traffic(trips, line, timed=timed))


def _assumed_speed(vehicle: str, speed: float) -> float:
    if "moto" in vehicle:
        return speed
    return min(
        next((USUAL_SPEED * share for word, share in _SLOWER.items() if word in vehicle), speed), speed
    )


def _vehicle_names(history: History) -> list[str]:
    tables = [table for table in (history.fitted, history.log.shifts) if table is not None]
    named = [table["vehicle"][table["vehicle"] != ""] for table in tables if "vehicle" in table]
    return sorted(pd.concat(named).value_counts().index[:_MOST_VEHICLES]) if named else []
