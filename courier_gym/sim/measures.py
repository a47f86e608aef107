"""The measures of a day, the same in every view."""

import math

import numpy as np

from courier_gym.arrays import Array
from courier_gym.sim.records import Table, courier_table, order_table
from courier_gym.sim.score import day_cost
from courier_gym.sim.simulation import Simulation


def metrics(simulation: Simulation, index: int = 0) -> dict[str, float]:
    """In mid-day, shares and means are over the orders that have ended."""
    world = simulation.world(index)
    orders, couriers = order_table(simulation, index), courier_table(simulation, index)
    return {
        "orders": len(orders["order"]),
        **_service(orders),
        **_times(orders, simulation.city.rules.target_minutes),
        **_work(couriers),
        "declines": int(world.clock["declines"]),
        "invalid_actions": int(world.clock["invalid"]),
        "cost": float(day_cost(world.clock, world.rules)),
    }


def _service(orders: Table) -> dict[str, float]:
    ended = ~np.isnan(orders["avoidable_minutes"])
    minutes, zones, outcomes = (orders[name][ended] for name in ("avoidable_minutes", "zone", "outcome"))
    zone_means = np.bincount(zones, minutes)[zones] / np.bincount(zones)[zones]
    delivered = outcomes == "delivered"
    return {
        "delivered": int(delivered.sum()),
        "avoidable_minutes": _mean(minutes, 0.0),
        "promises_kept": _mean(orders["promise_kept"][ended], 1.0),
        "undelivered": _mean(~delivered, 0.0),
        "cancelled": _mean(outcomes == "cancelled", 0.0),
        "zone_spread": float(zone_means.std()) if len(zones) else 0.0,
    }


def _times(orders: Table, target: float) -> dict[str, float]:
    """Over delivered orders, so NaN where there are none."""
    delivered = ~np.isnan(orders["dropoff"])
    total, ready, pickup, dropoff, bundles = (
        orders[name][delivered] for name in ("click_to_door", "ready", "pickup", "dropoff", "bundle")
    )
    return {
        "click_to_door": _mean(total, math.nan),
        "click_to_door_p90": float(np.quantile(total, 0.9)) if len(total) else math.nan,
        "click_to_door_excess": _mean(np.maximum(total - target, 0), math.nan),
        "ready_to_pickup": _mean(pickup - ready, math.nan),
        "ready_to_door": _mean(dropoff - ready, math.nan),
        "orders_per_bundle": len(total) / len(np.unique(bundles)) if len(total) else math.nan,
    }


def _work(couriers: Table) -> dict[str, float]:
    worked = couriers["shift_minutes"] > 0
    minutes = couriers["shift_minutes"][worked]
    return {
        "utilisation": _mean(couriers["busy_minutes"][worked] / minutes, 0.0),
        "empty_km": float(couriers["empty_km"].sum()),
        "pay": float(couriers["pay"].sum()),
        "on_guarantee": _mean(couriers["on_guarantee"][worked], 0.0),
        "earnings_gini": _gini(couriers["pay"][worked] / minutes),
    }


def _mean(values: Array, of_none: float) -> float:
    return float(values.mean()) if len(values) else of_none


def _gini(values: Array) -> float:
    if not values.any():
        return 0.0
    ranks = 2 * np.arange(len(values)) - len(values) + 1
    return float(ranks @ np.sort(values) / (len(values) * values.sum()))
