"""What a picture of a city shows. It reads only what is known at the current minute."""

from typing import NamedTuple

import numpy as np

from courier_gym.arrays import Array, Record
from courier_gym.scenarios.city import CityMap
from courier_gym.sim.simulation import Simulation
from courier_gym.sim.state import CANCELLED, COLLECTED, DELIVERED, DELIVERING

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
    (known, _, indexes), city = simulation.world(index), simulation.city(index)
    minute = int(known.clock["minute"])
    couriers = known.couriers.take(indexes.on_duty[: known.clock["on_duty"]])
    placed = known.orders[: known.clock["placed"]]
    status = np.where(placed["earlier"], COLLECTED, placed["status"])  # in no count
    ids, ended = np.flatnonzero(status < COLLECTED), status >= DELIVERED
    ended_count = max(np.count_nonzero(ended), 1)
    return Scene(
        city.name,
        city.map,
        f"{minute // 60 % 24:02}:{minute % 60:02}",
        float(known.clock["rain"]),
        known.zones["forecast"].copy(),
        _positions(couriers, minute, known.rules),
        np.column_stack([couriers["x"], couriers["y"]]),
        _KIND_OF_STAGE[couriers["stage"]],
        city.map.restaurants[known.stops["restaurant"][2 * ids]],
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
