"""What a picture of a city shows. It reads only what is known at the current minute."""

from typing import NamedTuple

import numpy as np

from courier_gym.arrays import Array
from courier_gym.scenarios.city import CityMap
from courier_gym.sim.simulation import Simulation
from courier_gym.sim.state import CANCELLED, COLLECTED, DELIVERED, DELIVERING, Record

COURIER_KINDS = ("idle", "moving to a zone", "fetching", "delivering", "on a break")
_KIND_OF_STAGE = np.array([0, 1, 2, 2, 3, 4])
ORDER_KINDS = ("under 15 min old", "15 to 30 min", "over 30 min")
_AGE_LIMITS = (15, 31)


class Scene(NamedTuple):
    title: str
    map: CityMap
    clock: str
    rain: float
    forecast: Array  # (zones,) orders in this quarter-hour
    couriers: Array  # (on duty, 2) metres
    goals: Array  # (on duty, 2) where each is heading
    courier_kinds: Array  # rows of COURIER_KINDS
    orders: Array  # (uncollected, 2) the restaurants
    order_ids: Array
    order_kinds: Array  # rows of ORDER_KINDS
    avoidable_minutes: float  # of the orders that have ended
    tally: dict[str, str]


def scene_of(simulation: Simulation, index: int) -> Scene:
    world, city = simulation.world(index), simulation.city
    minute = int(world.clock["minute"])
    couriers = world.couriers.take(world.on_duty[: world.clock["duty_count"]])
    placed = world.orders[: world.clock["placed"]]
    status = placed["status"].copy()
    ids, ended = np.flatnonzero(status < COLLECTED), status >= DELIVERED
    ended_count = max(np.count_nonzero(ended), 1)
    return Scene(
        city.name,
        city.map,
        f"{minute // 60 % 24:02}:{minute % 60:02}",
        float(world.clock["rain"]),
        world.zones["forecast"].copy(),
        _positions(couriers, minute, world.rules),
        np.column_stack([couriers["x"], couriers["y"]]),
        _KIND_OF_STAGE[couriers["stage"]],
        city.map.restaurants[placed["restaurant"][ids]],
        ids,
        np.digitize(minute - placed["placed"][ids], _AGE_LIMITS),
        placed["minutes"][ended].sum() / ended_count,
        {
            "delivered": f"{np.count_nonzero(status == DELIVERED):,}",
            "lost or cancelled": f"{np.count_nonzero(status >= CANCELLED):,}",
            "promises kept": f"{1 - placed['broken'][ended].sum() / ended_count:.0%}",
        },
    )


def _positions(couriers: Array, minute: int, rules: Record) -> Array:
    """Along each trip by its expected times, since the true ones are not known until it ends."""
    arrival = couriers["due"] - rules["before_dropoff"] * (couriers["stage"] == DELIVERING)
    done = np.clip((minute - couriers["since"]) / np.maximum(arrival - couriers["since"], 1), 0, 1)
    return np.column_stack([(1 - done) * couriers[f"from_{axis}"] + done * couriers[axis] for axis in "xy"])
