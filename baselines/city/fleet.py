"""Short rules for `CourierFleet-v0`."""

from typing import Any

import numpy as np

from courier_gym import ClockColumn as Clock
from courier_gym import CourierColumn as Courier
from courier_gym import OrderColumn as Order
from courier_gym import PairColumn as Pair

MOVE_CHANCE = 0.05  # for an idle courier, each minute


class Nothing:
    def __init__(self, env: Any) -> None:
        pass

    def act(self, obs: Any, info: dict[str, Any]) -> dict[str, Any]:
        return _assign([])


class NearestIdle:
    """Oldest order first. The pairs list one idle courier for sure, so this reads the table of couriers."""

    def __init__(self, env: Any) -> None:
        rules = env.unwrapped.rules
        self._before_pickup, self._most_metres = rules.before_pickup, rules.max_pickup_metres

    def act(self, obs: Any, info: dict[str, Any]) -> dict[str, Any]:
        idle, rows = obs["couriers"][obs["couriers"][:, Courier.IDLE] == 1], []
        for order in obs["orders"]:
            if not len(idle):
                break
            metres = self._metres(order, idle, obs["clock"])
            if np.isfinite(metres.min()):
                rows.append((idle[metres.argmin(), Courier.ID], order[Order.ID]))
                idle = np.delete(idle, metres.argmin(), axis=0)
        return _assign(rows)

    def _metres(self, order: Any, idle: Any, clock: Any) -> Any:
        """Infinite for a courier who cannot take the order."""
        east, north = idle[:, Courier.X] - order[Order.PICKUP_X], idle[:, Courier.Y] - order[Order.PICKUP_Y]
        metres = np.sqrt(east**2 + north**2)
        arrival = clock[Clock.MINUTE] + metres * clock[Clock.PACE] / idle[:, Courier.SPEED]
        pickup = np.maximum(arrival + self._before_pickup, order[Order.READY])
        in_time = pickup <= np.minimum(idle[:, Courier.OFF], order[Order.LAST_PICKUP])
        willing = (metres <= self._most_metres) & (idle[:, Courier.DECLINED] != order[Order.ID])
        return np.where(in_time & willing, metres, np.inf)


class EarliestPickup(Nothing):
    def act(self, obs: Any, info: dict[str, Any]) -> dict[str, Any]:
        return _first_fits(obs["pairs"])


class Random:
    def __init__(self, env: Any) -> None:
        self.reset(0)

    def reset(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def act(self, obs: Any, info: dict[str, Any]) -> dict[str, Any]:
        rng, pairs, couriers = self._rng, obs["pairs"], obs["couriers"]
        orders = pairs[:, Pair.ORDER_ROW].astype(int)
        counts = np.bincount(orders)
        picks = counts.cumsum() - counts + rng.integers(counts + 1)  # one past the last is to wait
        action = _first_fits(pairs[picks[picks < counts.cumsum()]])
        wanders = (couriers[:, Courier.IDLE] == 1) & (rng.random(len(couriers)) < MOVE_CHANCE)
        movers = [int(row) for row in couriers[wanders, Courier.ID] if row not in action["assign"][:, 0]]
        zones = rng.integers(len(obs["zones"]), size=len(movers))
        return action | {"move": np.array([movers, zones], np.int64).T}


def _first_fits(pairs: Any) -> dict[str, Any]:
    """Take each pair in turn whose order and courier are both still free."""
    courier_of: dict[float, float] = {}
    taken = set()
    for courier, order in pairs[:, : Pair.ORDER + 1].tolist():
        if order not in courier_of and courier not in taken:
            courier_of[order] = courier
            taken.add(courier)
    return _assign([(courier, order) for order, courier in courier_of.items()])


def _assign(rows: list[tuple[float, float]]) -> dict[str, Any]:
    return {"assign": np.array(rows, np.int64).reshape(-1, 2), "move": np.zeros((0, 2), np.int64)}
