"""Short rules for `CourierFleet-v0`."""

from typing import Any

import numpy as np

from courier_gym import CourierColumn as Courier
from courier_gym import PairColumn as Pair

MOVE_CHANCE = 0.05  # for an idle courier, each minute


class Nothing:
    def __init__(self, env: Any) -> None:
        pass

    def act(self, obs: Any, info: dict[str, Any]) -> dict[str, Any]:
        return _first_fits(obs["pairs"][:0])


class NearestIdle(Nothing):
    def act(self, obs: Any, info: dict[str, Any]) -> dict[str, Any]:
        pairs = obs["pairs"]
        pairs = pairs[obs["couriers"][pairs[:, Pair.COURIER_ROW].astype(int), Courier.IDLE] == 1]
        return _first_fits(pairs[np.lexsort((pairs[:, Pair.METRES], pairs[:, Pair.ORDER]))])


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
    rows = [(courier, order) for order, courier in courier_of.items()]
    return {"assign": np.array(rows, np.int64).reshape(-1, 2), "move": np.zeros((0, 2), np.int64)}
