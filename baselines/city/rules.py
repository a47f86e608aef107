"""Short rules for the views of a city."""

from typing import Any

import numpy as np

from courier_gym import ActivityColumn as Activity
from courier_gym import ClockColumn as Clock
from courier_gym import CourierColumn as Courier
from courier_gym import OrderColumn as Order
from courier_gym import PairColumn as Pair

WAIT, FIRST_CANDIDATE = 0, 1
HALVING_MINUTES, STAY_BONUS = 6.0, 1.5  # of follow-forecast: set by judgement, and not tuned
MOVE_CHANCE = 0.05  # of Fleet's random agent, for an idle courier, each minute


# CourierDispatch-v0


class NearestIdle:
    """The order waits while no courier is idle."""

    def __init__(self, env: Any) -> None:
        self._idle, self._km = map(env.unwrapped.features.place, ("idle", "km"))

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        # An observed distance is below 1, so any idle courier outranks waiting.
        return int((obs[self._idle] * (1 - obs[self._km])).argmax())


class EarliestPickup:
    """Candidates are ranked by this very rule."""

    def __init__(self, env: Any) -> None:
        pass

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        return FIRST_CANDIDATE if info["action_mask"][FIRST_CANDIDATE] else WAIT


# CourierReposition-v0 and Couriers-v0


class BusiestZone:
    """Ties go to staying, then to the nearer hub."""

    def __init__(self, env: Any) -> None:
        self._orders = env.unwrapped.features.place("orders")

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        return int(obs[self._orders].argmax())


class FollowForecast:
    """The hub with the most forecast orders for each spare courier, which a long drive makes worth less."""

    def __init__(self, env: Any) -> None:
        self._read = env.unwrapped.features.read

    def act(self, obs: Any, info: dict[str, Any]) -> int:
        share = self._read(obs, "forecast") / (self._read(obs, "spare_couriers") + 1)
        worth = share * 0.5 ** (self._read(obs, "drive_minutes") / HALVING_MINUTES)
        worth[0] *= STAY_BONUS / (1 + self._read(obs, "km_to_hub")) ** 2
        return int(worth.argmax())


# CourierFleet-v0


class Nothing:
    def __init__(self, env: Any) -> None:
        pass

    def act(self, obs: Any, info: dict[str, Any]) -> dict[str, Any]:
        return _assign([])


class FleetNearestIdle:
    """Oldest order first. The pairs list one idle courier for sure, so this reads the table of couriers."""

    def __init__(self, env: Any) -> None:
        rules = env.unwrapped.rules
        self._travel = env.unwrapped.map.travel
        self._before_pickup, self._most_metres = rules.before_pickup, rules.max_pickup_metres

    def act(self, obs: Any, info: dict[str, Any]) -> dict[str, Any]:
        is_idle, rows = obs["couriers"][:, Courier.IDLE] == 1, []
        idle, vehicles = obs["couriers"][is_idle], obs["activities"][is_idle, Activity.VEHICLE].astype(int)
        for order in obs["orders"]:
            if not len(idle):
                break
            metres = self._metres(order, idle, vehicles, obs["clock"])
            if np.isfinite(metres.min()):
                rows.append((idle[metres.argmin(), Courier.ID], order[Order.ID]))
                idle, vehicles = (np.delete(table, metres.argmin(), axis=0) for table in (idle, vehicles))
        return _assign(rows)

    def _metres(self, order: Any, idle: Any, vehicles: Any, clock: Any) -> Any:
        """Infinite for a courier who cannot take the order."""
        restaurant = order[Order.PICKUP_X : Order.PICKUP_Y + 1]
        metres = self._travel.metres(idle[:, Courier.X : Courier.Y + 1], restaurant, vehicles)
        arrival = clock[Clock.MINUTE] + metres * clock[Clock.PACE] / idle[:, Courier.SPEED]
        pickup = np.maximum(arrival + self._before_pickup, order[Order.READY])
        in_time = pickup <= np.minimum(idle[:, Courier.OFF], order[Order.LAST_PICKUP])
        willing = (metres <= self._most_metres) & (idle[:, Courier.DECLINED] != order[Order.ID])
        return np.where(in_time & willing, metres, np.inf)


class FleetEarliestPickup(Nothing):
    def act(self, obs: Any, info: dict[str, Any]) -> dict[str, Any]:
        return _first_fits(obs["pairs"])


class FleetRandom:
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
