"""A city's parameters as the kernels read them: a switch that is off leaves a number with no effect."""

import numpy as np

from courier_gym.arrays import Array
from courier_gym.scenarios.city import City
from courier_gym.scenarios.day import HOURS, QUARTERS
from courier_gym.sim.state import NEVER, f8, i8

RULES = np.dtype(
    [
        ("before_pickup", i8),  # the halves of the service times; an odd one has its longer half first
        ("after_pickup", i8),
        ("before_dropoff", i8),
        ("after_dropoff", i8),
        ("travel_noise", f8),
        ("rain_slowdown", f8),
        ("late_share", f8),
        ("late_minutes", f8),
        ("patience_minutes", f8),
        ("decline_share", f8),
        ("decline_per_metre", f8),
        ("break_after", i8),
        ("break_minutes", i8),
        ("max_pickup_metres", f8),
        ("broken_promise_cost", f8),
        ("lost_order_cost", f8),
        ("empty_metre_cost", f8),
        ("slowdown", f8, HOURS),
        ("trend", f8, QUARTERS),
    ]
)


def packed_rules(city: City) -> Array:
    rules, costs = city.rules, city.costs
    values = {
        "before_pickup": rules.before_pickup,
        "after_pickup": rules.pickup_minutes // 2,
        "before_dropoff": (rules.dropoff_minutes + 1) // 2,
        "after_dropoff": rules.dropoff_minutes // 2,
        "travel_noise": rules.noise_in_force,
        "rain_slowdown": rules.rain_slowdown * rules.traffic,
        "late_share": rules.late_share * rules.late_kitchens,
        "late_minutes": rules.late_minutes,
        "patience_minutes": rules.patience_minutes if rules.cancellations else np.inf,
        "decline_share": rules.decline_share * rules.declines,
        "decline_per_metre": rules.decline_per_km / 1000 * rules.declines,
        "break_after": rules.break_after_minutes if rules.breaks else NEVER,
        "break_minutes": rules.break_minutes,
        "max_pickup_metres": rules.max_pickup_metres,
        "broken_promise_cost": costs.broken_promise_cost,
        "lost_order_cost": costs.lost_order_cost,
        "empty_metre_cost": costs.empty_km_cost / 1000,
        "slowdown": city.map.slowdown_by_hour if rules.traffic else 1.0,
        "trend": _trend(city.demand_model.profile),
    }
    packed = np.zeros(1, RULES)
    for name, value in values.items():
        packed[name] = value
    return packed


def _trend(profile: Array) -> Array:
    """The next hour's mean demand over each quarter-hour's. Both gain an order, so no history gives 1."""
    usual = np.pad(profile.mean(axis=0).sum(axis=1), (0, 4)) + 1.0
    ahead: Array = np.convolve(usual[1:], np.full(4, 0.25), "valid")
    return np.asarray(ahead / usual[:QUARTERS])
