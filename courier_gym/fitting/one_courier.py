"""Scale a city down until one courier's choices matter: neither all orders get served, nor hardly any."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from courier_gym.arrays import Array
from courier_gym.envs.allocation import AllocationCore
from courier_gym.formatting import decimal
from courier_gym.scenarios.city import City
from courier_gym.scenarios.rules import OneCourier
from courier_gym.scenarios.zones import trip_minutes
from courier_gym.sim.zones import worth_of_trips

TARGET_SERVED = 0.8
_CLOSE_ENOUGH = 0.01
_STEP_MINUTES = (5, 30)  # no order is served faster than the first
_SHARES = (1e-7, 100.0)
_DAYS = 200


@dataclass(frozen=True)
class OneCourierFit:
    one_courier: OneCourier
    served_share: float  # by the best short rule, on training days
    random_served_share: float

    def __str__(self) -> str:
        share = self.one_courier.demand_share
        demand = f"{decimal(share)} times" if share > 1 else f"{decimal(100 * share)}% of"
        return (
            f"In CourierAllocation-v0, with steps of {self.one_courier.step_minutes:g} minutes and "
            f"{demand} the demand, "
            f"one courier serves {self.served_share:.0%} of orders under worth-the-trip, "
            f"and {self.random_served_share:.0%} under random."
        )


def choose_one_courier(city: City) -> OneCourierFit:
    """A step of half a usual trip between zones, and the share of demand at which the rule serves 80%."""
    trips = trip_minutes(city)
    usual_trip = np.median(trips[trips > 0]) if trips.any() else 0
    step = float(np.clip(round(usual_trip / 2), *_STEP_MINUTES))
    low, high = _SHARES
    for _ in range(20):
        scale = OneCourier(step, float(f"{math.sqrt(low * high):.3g}"))
        served = _served_share(
            city, scale, lambda core: worth_of_trips(core, core.observations).argmax(axis=1)
        )
        if abs(served - TARGET_SERVED) < _CLOSE_ENOUGH:
            break
        low, high = (scale.demand_share, high) if served > TARGET_SERVED else (low, scale.demand_share)
    rng = np.random.default_rng(0)
    by_chance = _served_share(city, scale, lambda core: rng.integers(len(core.travel), size=core.count))
    return OneCourierFit(scale, served, by_chance)


def _served_share(city: City, scale: OneCourier, policy: Callable[[AllocationCore], Array]) -> float:
    core = AllocationCore(_DAYS, dataclasses.replace(city, one_courier=scale))
    for index in range(_DAYS):
        core.seed(index, index)
    core.restart(~core.terminated)
    while not core.terminated.all():
        core.step(policy(core), ~core.terminated)
    return float(np.mean([core.metrics(index)["served_share"] for index in range(_DAYS)]))
