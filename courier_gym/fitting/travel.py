"""Speeds, service times and traffic, from how delivery times grow with distance."""

import dataclasses
from dataclasses import dataclass

import numpy as np
import pandas as pd

from courier_gym.fitting.estimates import FEWEST_TO_MEASURE, Estimate, Source
from courier_gym.fitting.features import delivery_minutes
from courier_gym.fitting.history import RAINING, History
from courier_gym.models.regressors import Line, fit_line
from courier_gym.scenarios.day import HOURS
from courier_gym.scenarios.rules import Rules
from courier_gym.storage import Array

USUAL_SPEED = 320.0  # straight-line metres a minute, as in the Grubhub instances
_SLOWER = {"walk": 0.25, "foot": 0.25, "bicycle": 0.65, "bike": 0.65, "cycl": 0.65}  # by a word in the name
_PLAUSIBLE_SPEEDS = (30, 1500)
_HOUR_PRIOR_ORDERS = 100
_MOST_VEHICLES = 12
_ASSUMED: tuple[Source, str] = ("assumed", "too few delivery times that grow with distance")


@dataclass(frozen=True, eq=False)
class Travel:
    speed: float  # metres a minute, for a courier whose vehicle is unknown
    by_vehicle: dict[str, float]
    slowdown_by_hour: Array
    rules: Rules
    timed: bool  # the speeds come from pickup times, and so hold no waiting for a courier
    speed_sources: dict[str, tuple[Source, str]]  # by vehicle, and "" for the city's speed
    other_estimates: tuple[Estimate, ...]

    @property
    def estimates(self) -> list[Estimate]:
        speeds = [
            Estimate(
                f"speed {vehicle and 'by '}{vehicle}".strip(),
                f"{speed * 0.06:.1f} km/h as the crow flies",
                *self.speed_sources[vehicle],
            )
            for vehicle, speed in {"": self.speed, **self.by_vehicle}.items()
        ]
        return [*speeds, *self.other_estimates]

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
    start = next((field for field in ("picked_up", "ready") if history.has(field, FEWEST_TO_MEASURE)), None)
    orders = history.fitted
    trips = orders[["distance_km", "hour"]].assign(
        minutes=delivery_minutes(orders) - (0 if start is None else orders[start]),
        rain=history.rain[orders["day"], orders["hour"]],
        vehicle=_vehicles(history),
    )
    timed = start == "picked_up"
    trips = trips[trips["minutes"].notna() & (_straight_to_the_door(orders) if timed else True)]
    line = _trip_line(trips)
    speed = USUAL_SPEED if line is None else 1000 / line.slopes[0]
    since = {"picked_up": "pickup", "ready": "the ready time", None: "placement"}[start]
    known: tuple[Source, str] = (
        "measured" if timed else "estimated",
        f"minutes from {since} to the door, against distance",
    )
    by_vehicle, sources = {}, {"": known if line else _ASSUMED}
    for vehicle in _vehicle_names(history):
        own = _trip_line(trips[trips["vehicle"] == vehicle])
        by_vehicle[vehicle] = _assumed_speed(vehicle, speed) if own is None else 1000 / own.slopes[0]
        sources[vehicle] = known if own else _ASSUMED
    pace = 1000 / trips["vehicle"].map(by_vehicle).fillna(speed).to_numpy(float)
    slowdown, rules, more = _conditions(trips, pace, line, timed=timed)
    return Travel(speed, by_vehicle, slowdown, rules, timed and line is not None, sources, tuple(more))


def _straight_to_the_door(orders: pd.DataFrame) -> "pd.Series[bool]":
    """Orders that left a restaurant together may be a bundle, of which only the first goes straight."""
    left = (orders["placed"] + orders["picked_up"]).round()
    bundle = [left, *(orders[field] for field in ("day", "restaurant", "courier") if field in orders)]
    arrived = orders["placed"] + delivery_minutes(orders)
    return arrived == arrived.groupby(bundle).transform("min")


def _trip_line(trips: pd.DataFrame) -> Line | None:
    """Minutes as a line in km, km of rain and rain, without outliers; None unless its speed is believable."""
    km, minutes = trips["distance_km"].to_numpy(), trips["minutes"].to_numpy()
    if len(km) < FEWEST_TO_MEASURE:
        return None
    rain = trips["rain"].to_numpy()
    inputs = np.column_stack([km, km * rain, rain])  # rain also lengthens queues
    if not _shows_rain(trips):
        inputs = (km * (1 + Rules.rain_slowdown * rain))[:, None]
    kept = km <= np.quantile(km, 0.995)  # one wrong address would carry the whole line
    line = fit_line(inputs[kept], minutes[kept])
    misses = np.abs(minutes - line.predict(inputs))
    kept &= misses <= 5 * np.median(misses[kept])
    line = fit_line(inputs[kept], minutes[kept])
    clear = line.slopes[0] * km[kept].std() * np.sqrt(kept.sum()) > 4 * misses[kept].mean()
    return line if clear and _PLAUSIBLE_SPEEDS[0] < 1000 / line.slopes[0] < _PLAUSIBLE_SPEEDS[1] else None


def _shows_rain(trips: pd.DataFrame) -> bool:
    return bool(np.bincount(trips["rain"] > RAINING, minlength=2).min() >= FEWEST_TO_MEASURE)


def _conditions(
    trips: pd.DataFrame, pace: Array, line: Line | None, *, timed: bool
) -> tuple[Array, Rules, list[Estimate]]:
    """Slowdown by hour, and the rules for service, noise and rain. All but rain need pickup times."""
    settings: dict[str, float] = {}
    slowdown = np.ones(HOURS)
    if line is not None and _shows_rain(trips):
        settings["rain_slowdown"] = float(np.clip(line.slopes[1] / line.slopes[0], 0, 5))
    if line is not None and timed:
        # A trip holds half of each service time, and half a minute from rounding up.
        settings["pickup_minutes"] = settings["dropoff_minutes"] = int(np.clip(line.intercept, 0, 30))
        expected = (
            trips["distance_km"]
            * pace
            * (1 + settings.get("rain_slowdown", Rules.rain_slowdown) * trips["rain"])
        )
        long = expected > expected.median()
        ratio = ((trips["minutes"] - line.intercept) / expected)[long].clip(0.2, 5)
        by_hour = ratio.groupby(trips["hour"][long]).agg(["median", "size"])
        trust = by_hour["size"] / (by_hour["size"] + _HOUR_PRIOR_ORDERS)
        slowdown[by_hour.index] = 1 + (by_hour["median"] / ratio.median() - 1) * trust
        noise = np.log(ratio / slowdown[trips["hour"][long]])
        settings["travel_noise"] = float(min(np.subtract(*np.quantile(noise, [0.75, 0.25])) / 1.35, 1))
    rules = Rules(traffic=True, **settings)  # type: ignore[arg-type]
    shown = {
        "pickup_minutes": ("service", f"{rules.pickup_minutes} min at each end", "pickup times"),
        "travel_noise": (
            "traffic",
            f"{slowdown.min():.2f} to {slowdown.max():.2f} by hour, noise {rules.travel_noise:.0%}",
            "pickup times",
        ),
        "rain_slowdown": (
            "rain",
            f"a downpour adds {rules.rain_slowdown:.0%} to travel",
            "wet and dry deliveries",
        ),
    }
    estimates = [
        Estimate(what, value, "measured" if timed else "estimated", f"from {needs}")
        if name in settings
        else Estimate(what, value, "assumed", f"too few {needs}")
        for name, (what, value, needs) in shown.items()
    ]
    return slowdown, rules, estimates


def _assumed_speed(vehicle: str, speed: float) -> float:
    if "moto" in vehicle:
        return speed
    return min(
        next((USUAL_SPEED * share for word, share in _SLOWER.items() if word in vehicle), speed), speed
    )


def _vehicles(history: History) -> "pd.Series[str] | str":
    """Each fitted order's vehicle: its own column, or its courier's in the shifts."""
    orders, shifts = history.fitted, history.log.shifts
    if "vehicle" in orders:
        return orders["vehicle"]
    if "courier" in orders and shifts is not None and {"courier", "vehicle"} <= set(shifts):
        return orders["courier"].map(shifts.groupby("courier")["vehicle"].first())
    return ""


def _vehicle_names(history: History) -> list[str]:
    tables = [table for table in (history.fitted, history.log.shifts) if table is not None]
    named = [table["vehicle"][table["vehicle"] != ""] for table in tables if "vehicle" in table]
    return sorted(pd.concat(named).value_counts().index[:_MOST_VEHICLES]) if named else []
