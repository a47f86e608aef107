"""A day so far, as tables of columns. What has not happened is NaN, or -1 for an id."""

import numpy as np

from courier_gym.arrays import Array
from courier_gym.sim.simulation import Simulation
from courier_gym.sim.state import (
    COLLECTED,
    DELIVERED,
    DELIVERING,
    FETCHING,
    NONE,
    OUTCOMES,
)

Table = dict[str, Array]


def order_table(simulation: Simulation, index: int = 0) -> Table:
    world, day = simulation.world(index), simulation.days[index]
    orders = world.orders[: world.clock["placed"]]
    status = orders["status"]
    delivered, ended = status == DELIVERED, status >= DELIVERED
    collected = delivered | (status == COLLECTED)
    dropoff = np.where(delivered, orders["dropoff"], np.nan)
    return {
        "order": np.arange(len(orders)),
        "restaurant": orders["restaurant"].copy(),
        "zone": orders["pickup_zone"].copy(),
        "segment": orders["segment"].copy(),
        "x": orders["x"].copy(),
        "y": orders["y"].copy(),
        "distance_km": orders["metres"] / 1000,
        "placed": orders["placed"].copy(),
        "quoted_ready": day.orders["ready"][: len(orders)].copy(),
        "ready": np.where(orders["ready"] <= world.clock["minute"], orders["ready"], np.nan),
        "promise": day.orders["promise"][: len(orders)].copy(),
        "assigned": np.where(orders["courier"] != NONE, orders["assigned"], np.nan),
        "pickup": np.where(collected, orders["pickup"], np.nan),
        "dropoff": dropoff,
        "courier": orders["courier"].copy(),
        "bundle": orders["bundle"].copy(),
        "outcome": np.array(OUTCOMES)[status],
        "click_to_door": dropoff - orders["placed"],
        "avoidable_minutes": np.where(ended, orders["minutes"], np.nan),
        "promise_kept": delivered & (orders["broken"] == 0),
    }


def courier_table(simulation: Simulation, index: int = 0) -> Table:
    world, rules = simulation.world(index), simulation.city.rules
    couriers = world.couriers[: world.clock["started"]]
    shift_minutes = np.maximum(np.minimum(couriers["off"], world.clock["minute"]) - couriers["on"], 0)
    earned, guaranteed = couriers["deliveries"] * rules.pay_per_order, shift_minutes / 60 * rules.pay_per_hour
    return {
        "courier": np.arange(len(couriers)),
        "on": couriers["on"].copy(),
        "off": couriers["off"].copy(),
        "shift_minutes": shift_minutes,
        "deliveries": couriers["deliveries"].copy(),
        "busy_minutes": couriers["busy_minutes"].copy(),
        "empty_km": couriers["empty_metres"] / 1000,
        "pay": np.maximum(earned, guaranteed),
        "on_guarantee": earned < guaranteed,
    }


def move_table(simulation: Simulation) -> Table:
    """Finished trips, by courier. A destination is a restaurant or, for a delivery, an order."""
    world = simulation.world()
    legs = world.legs[: world.clock["leg_count"]]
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
