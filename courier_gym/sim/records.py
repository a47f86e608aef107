"""A day so far, as tables of columns and as measures. What has not happened is NaN, or -1 for an id."""

import math

import numpy as np

from courier_gym.arrays import Array
from courier_gym.scenarios.day import CLOSING
from courier_gym.sim.cost import day_cost
from courier_gym.sim.simulation import Simulation
from courier_gym.sim.state import COLLECTED, DELIVERED, DELIVERING, FETCHING, NEVER, NONE, OUTCOMES

Table = dict[str, Array]
_LONG_RIDE_MINUTES = 10  # beyond the direct trip


def order_table(simulation: Simulation, index: int = 0) -> Table:
    """On a day that was resumed, it leaves out the orders that had ended by then."""
    known = simulation.world(index).known
    ids = np.flatnonzero(known.orders["earlier"][: known.clock["placed"]] == 0)
    orders, stops = known.orders[: known.clock["placed"]], known.stops[: 2 * known.clock["placed"]]
    pickups, doors = stops[::2], stops[1::2]
    if len(ids) < len(orders):
        orders, pickups, doors = orders.take(ids), pickups.take(ids), doors.take(ids)
    status = orders["status"]
    delivered, ended = status == DELIVERED, status >= DELIVERED
    collected = delivered | (status == COLLECTED)
    dropoff = np.where(delivered, orders["dropoff"], np.nan)
    return {
        "order": ids,
        "restaurant": pickups["restaurant"].astype(np.int64),
        "zone": pickups["zone"].astype(np.int64),
        "segment": orders["segment"].astype(np.int64),
        "x": doors["x"].copy(),
        "y": doors["y"].copy(),
        "distance_km": orders["metres"] / 1000,
        "placed": orders["placed"].astype(np.int64),
        "quoted_ready": orders["quoted"].astype(np.int64),
        "ready": np.where(orders["ready"] <= known.clock["minute"], orders["ready"], np.nan),
        "promise": orders["promise"].copy(),
        "assigned": np.where(orders["courier"] != NONE, orders["assigned"], np.nan),
        "pickup": np.where(collected, orders["pickup"], np.nan),
        "dropoff": dropoff,
        "courier": orders["courier"].astype(np.int64),
        "bundle": orders["bundle"].astype(np.int64),
        "outcome": np.array(OUTCOMES)[status],
        "click_to_door": dropoff - orders["placed"],
        "direct_minutes": np.where(delivered, orders["trip"], np.nan),
        "avoidable_minutes": np.where(ended, orders["minutes"], np.nan),
        "promise_kept": delivered & (orders["broken"] == 0),
    }


def courier_table(simulation: Simulation, index: int = 0) -> Table:
    known, rules = simulation.world(index).known, simulation.city(index).rules
    couriers = known.couriers[: known.clock["started"]]
    since = np.maximum(couriers["on"].astype(np.int64), known.clock["began"] or -NEVER)
    shift_minutes = np.maximum(np.minimum(couriers["off"], min(known.clock["minute"], CLOSING)) - since, 0)
    earned, guaranteed = couriers["deliveries"] * rules.pay_per_order, shift_minutes / 60 * rules.pay_per_hour
    return {
        "courier": np.arange(len(couriers)),
        "on": couriers["on"].astype(np.int64),
        "off": couriers["off"].astype(np.int64),
        "shift_minutes": shift_minutes,
        "deliveries": couriers["deliveries"].astype(np.int64),
        "busy_minutes": couriers["busy_minutes"].astype(np.int64),
        "empty_km": couriers["empty_metres"] / 1000,
        "pay": np.maximum(earned, guaranteed),
        "on_guarantee": earned < guaranteed,
    }


def move_table(simulation: Simulation) -> Table:
    """Finished trips, by courier. A destination is a restaurant or, for a delivery, an order."""
    known = simulation.world().known
    legs = known.legs[: known.clock["legs"]]
    legs = legs[np.argsort(legs["courier"], kind="stable")]
    purposes = np.select(
        [legs["stage"] == DELIVERING, legs["stage"] == FETCHING], ["deliver", "fetch"], "move"
    )
    return {
        "courier": legs["courier"].astype(np.int64),
        "departed": legs["departed"].astype(np.int64),
        "arrived": legs["arrived"].astype(np.int64),
        "purpose": purposes,
        "destination": legs["destination"].astype(np.int64),
    }


def metrics(simulation: Simulation, index: int = 0) -> dict[str, float]:
    """In mid-day, shares and means are over the orders that have ended."""
    known = simulation.world(index).known
    orders, couriers = order_table(simulation, index), courier_table(simulation, index)
    return {
        "orders": len(orders["order"]),
        **_service(orders),
        **_times(orders, simulation.city(index).rules.target_minutes),
        **_rides(orders),
        **_work(couriers),
        "declines": int(known.clock["declines"]),
        "invalid_actions": int(known.clock["invalid"]),
        "cost": float(day_cost(known.clock, known.rules)),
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


def _rides(orders: Table) -> dict[str, float]:
    """How long food is on the road, and how many orders a courier takes before it is next without any."""
    delivered = ~np.isnan(orders["dropoff"])
    rides, direct = (orders["dropoff"] - orders["pickup"])[delivered], orders["direct_minutes"][delivered]
    waves = _count_waves(*(orders[name][delivered] for name in ("courier", "assigned", "dropoff")))
    return {
        "ride_minutes": _mean(rides, math.nan),
        "extra_ride_minutes": _mean(np.maximum(rides - direct, 0), math.nan),
        "long_rides": _mean(rides - direct > _LONG_RIDE_MINUTES, math.nan),
        "orders_per_wave": len(rides) / waves if waves else math.nan,
    }


def _count_waves(couriers: Array, starts: Array, ends: Array) -> int:
    """The runs of orders in which each starts before an earlier one of its courier has ended."""
    starts, ends = starts + couriers * NEVER, ends + couriers * NEVER
    by_start = np.argsort(starts)
    follows_gap = starts[by_start][1:] >= np.maximum.accumulate(ends[by_start])[:-1]
    return int(np.count_nonzero(follows_gap)) + (len(starts) > 0)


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
