"""The fitted city against the logged days that were held out."""

from dataclasses import dataclass, replace

import numpy as np

from courier_gym.arrays import Array
from courier_gym.fitting.calibration import Outcomes, latest_days, logged_outcomes, simulated_outcomes
from courier_gym.fitting.history import FEWEST_TO_MEASURE, History
from courier_gym.scenarios.city import City, Demand, FitRecord
from courier_gym.scenarios.day import HOURS

_ORDERS = 100_000  # the most that are replayed
_UNDELIVERED = 0.03  # the tolerance of that share
_ON_TIME = 0.05  # and of that one, beyond chance


@dataclass(frozen=True)
class Match:
    measure: str
    logged: float  # NaN where the log does not say
    simulated: float
    tolerance: float  # relative, or for a share absolute
    is_share: bool = False

    @property
    def holds(self) -> bool | None:
        allowed = self.tolerance * (1 if self.is_share else self.logged)
        return None if np.isnan(self.logged) else bool(abs(self.simulated - self.logged) <= allowed)

    def row(self) -> dict[str, str]:
        shown = "{:.1%}" if self.is_share else "{:,.2f}" if self.logged < 10 else "{:,.1f}"
        return {
            "measure": self.measure,
            "logged": "unknown" if self.holds is None else shown.format(self.logged),
            "simulated": shown.format(self.simulated),
            "allowed": f"{100 * self.tolerance:.0f} pts" if self.is_share else f"{self.tolerance:.0%}",
            "match": {True: "yes", False: "NO", None: "-"}[self.holds],
        }


@dataclass(frozen=True, eq=False)
class Validation:
    """Each pair is the log's and the simulation's. Demand is the generated days'; outcomes are replayed."""

    held_out: int  # days; with none, the last fitted day is compared with itself
    by_hour: tuple[Array, Array]  # mean orders
    distances: tuple[Array, Array]  # km
    outcomes: tuple[Outcomes, Outcomes]

    @property
    def has_times(self) -> bool:
        return len(self.outcomes[0].minutes) >= FEWEST_TO_MEASURE

    @property
    def matches(self) -> list[Match]:
        (logged, simulated), orders = self.outcomes, len(self.distances[0])
        shares = [hours / max(hours.sum(), 1e-9) for hours in self.by_hour]
        by_chance = np.sqrt(shares[1] / orders).sum() * 0.4  # the mean misplaced share of a perfect model
        misplaced = np.abs(shares[0] - shares[1]).sum() / 2
        found = [
            Match("orders a day", self.by_hour[0].sum(), self.by_hour[1].sum(), 0.2),
            Match("orders in the wrong hour", 0, misplaced, 0.1 + by_chance, is_share=True),
            Match("mean distance, km", self.distances[0].mean(), self.distances[1].mean(), 0.1),
            Match("undelivered", logged.cancelled, simulated.undelivered, _UNDELIVERED, is_share=True),
        ]
        if self.has_times:
            found.append(Match("mean delivery time, min", logged.mean, simulated.mean, 0.1))
            found.append(Match("90th-percentile delivery time, min", logged.p90, simulated.p90, 0.1))
        if self.has_times and not np.isnan(logged.on_time):
            chance = 2 * np.sqrt(logged.on_time * (1 - logged.on_time) / len(logged.minutes))
            found.append(
                Match("on time", logged.on_time, simulated.on_time, _ON_TIME + chance, is_share=True)
            )
        return found

    @property
    def misses(self) -> list[str]:
        return [match.measure.partition(",")[0] for match in self.matches if match.holds is False]

    @property
    def verdict(self) -> str:
        logged, simulated = self.outcomes
        if np.isnan(logged.cancelled) and simulated.undelivered > _UNDELIVERED:
            return (
                f"{self._finding} The simulation leaves {simulated.undelivered:.0%} of orders undelivered, "
                "and the log does not say how many really were."
            )
        return self._finding

    @property
    def confirms(self) -> bool:
        return bool(self.held_out and self.has_times and not self.misses)

    def added_to(self, record: FitRecord) -> FitRecord:
        on_time = self.outcomes[0].on_time
        doubt = "" if self.confirms else self.verdict
        return replace(record, logged_on_time=None if np.isnan(on_time) else on_time, doubt=doubt)

    @property
    def _finding(self) -> str:
        days = (
            f"{self.held_out} held-out day{'s' * (self.held_out != 1)}" if self.held_out else "its last day"
        )
        if self.misses:
            return f"The city does not match the log on {days}: {', '.join(self.misses)}."
        if not self.held_out:
            return "The city is unchecked: the log has too few days to hold one out."
        if not self.has_times:
            return f"Demand matches the log on {days}. Delivery times are unchecked: the log has too few."
        return f"The city matches the log on {days}."


def _users_promises(city: City, history: History) -> Array | None:
    if city.fit is None or city.fit.promise not in ("log", "given"):
        return None
    is_given = city.fit.promise == "given"
    return np.full(len(history.orders), city.fit.target_minutes) if is_given else history.column("estimate")


def validate(city: City, demand: Demand, history: History) -> Validation:
    days = range(history.day_count)[-max(city.test_days, 1) :]
    rates = demand.rates[[history.weekday(day) for day in days]] * history.spanned[days][:, :, None]
    logged, generated = (
        counts.sum(axis=2).mean(axis=0).reshape(HOURS, -1).sum(axis=1)
        for counts in (history.counts[days], rates)
    )
    typical = demand.typical_orders
    start = city.map.restaurants[typical["restaurant"]]
    played = latest_days(history, days, _ORDERS)
    return Validation(
        held_out=city.test_days,
        by_hour=(logged, generated),
        distances=(
            history.orders["distance_km"].to_numpy()[history.starts[days[0]] :],
            city.map.travel.metres(start, np.column_stack([typical["x"], typical["y"]])) / 1000,
        ),
        outcomes=(
            logged_outcomes(history, played, _users_promises(city, history)),
            simulated_outcomes(city, [city.days[day] for day in played], _ORDERS),
        ),
    )
