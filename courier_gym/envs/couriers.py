"""`Couriers-v0` without PettingZoo: one minute in which every idle courier picks a hub, as rows of arrays."""

from typing import Any

import numpy as np
from gymnasium import spaces

from courier_gym.arrays import Array
from courier_gym.envs.choices import (
    CITY_COUNT,
    FLAG,
    RESTART,
    Features,
    Outputs,
    empty_outputs,
    report,
    squash,
)
from courier_gym.envs.city import CityCore
from courier_gym.envs.core import Step
from courier_gym.envs.reposition import PER_ACTION, SHARED, find_hubs, observe_courier
from courier_gym.envs.single import BaseEnv
from courier_gym.errors import CourierGymError
from courier_gym.jit import fixed_kernel, inlined
from courier_gym.sim.columns import DayColumn
from courier_gym.sim.futures import Tables
from courier_gym.sim.minute import assign_earliest_pickup, is_over, move, tick
from courier_gym.sim.snapshots import Snapshot
from courier_gym.sim.state import IDLE, NONE, World, world_at

# The parts of `state()` after the city's features: each name and its scale, as in an observation.
STATE_OF_ZONE = {"forecast": 2.0, "orders": 3.0, "couriers": 5.0, "spare": 2.0}
STATE_OF_COURIER = {
    "on_duty": FLAG,
    "idle": FLAG,
    "free_in": 15.0,
    "shift_left": 60.0,
    "east": 5.0,
    "north": 5.0,
}


class CouriersCore(CityCore):
    """Courier i has the day's i-th shift to start. A day with fewer shifts leaves the last rows unused."""

    public = (*CityCore.public, "features")

    def __init__(self, count: int, **kwargs: Any) -> None:
        super().__init__(count, **kwargs)
        self.roster_size = size = max(self.samplers[0].most_shifts, 1)
        self.features = Features(SHARED, PER_ACTION, self.candidates + 1)
        self.observation_space = spaces.Box(-1.0, 1.0, (size, len(self.features.names)), np.float32)
        self.action_space = spaces.MultiDiscrete(np.full(size, self.features.actions))
        self.out = empty_outputs(self.features, size)
        self.state_size = CITY_COUNT + self.map.zone_count * len(STATE_OF_ZONE) + size * len(STATE_OF_COURIER)
        self._middle = np.median(self.map.restaurants, axis=0)

    def check_snapshot(self, snapshot: Snapshot, tables: Tables) -> None:
        if (shifts := tables.day[DayColumn.SHIFTS] + len(tables.shifts)) > self.roster_size:
            raise CourierGymError(
                f"the snapshot has {shifts:.0f} shifts, and this env {self.roster_size} agents."
            )

    def restart_one(self, snapshot: Any = None) -> tuple[Any, dict[str, Any]]:
        self.start_days([0], snapshot)
        self.out.turns[0] = 0, NONE, 0.0
        observations, *_, info = self._advance(np.zeros(self.roster_size, np.int64), restart=True)
        return observations, info

    def step_one(self, actions: Array) -> Step:
        """`actions` are int64, one for each row, and known to be in range."""
        return self._advance(actions, restart=False)

    def state(self) -> Array:
        known, _, index = self.simulation.world()
        now, on_duty = known.clock["minute"], index.on_duty[: known.clock["on_duty"]]
        working = known.couriers.take(on_duty)
        couriers = np.zeros((self.roster_size, len(STATE_OF_COURIER)))
        couriers[on_duty, :2] = np.column_stack([np.ones(len(on_duty)), working["stage"] == IDLE])
        minutes = np.maximum(working["free_at"] - now, 0), working["off"] - now
        km = (np.column_stack([working["free_x"], working["free_y"]]) - self._middle) / 1000
        couriers[on_duty, 2:] = _scaled(np.column_stack([*minutes, km]), list(STATE_OF_COURIER.values())[2:])
        zones = _scaled(
            np.column_stack([known.zones[name] for name in STATE_OF_ZONE]), list(STATE_OF_ZONE.values())
        )
        parts = self.out.observations[0, :CITY_COUNT], zones.ravel(), couriers.ravel()
        return np.concatenate(parts, dtype=np.float32)

    def _advance(self, actions: Array, restart: bool) -> Step:
        out = self.out
        _step(self.simulation.handle, np.array(actions, np.int64), restart, out)
        info = {"action_mask": out.masks.copy(), "minutes": out.minutes.item(0)}
        return out.observations.copy(), out.rewards.item(0), out.terminated.item(0), False, info


class JointEnv(BaseEnv):
    """All couriers as one Gymnasium env, so that seeding and rendering are those of the other views."""

    core_type = CouriersCore


@fixed_kernel
def _step(worlds: World, actions: Array, restart: bool, out: Outputs) -> None:
    """One day, with a row for each courier. Row 0 takes the minutes, the day's reward and its end."""
    world, turn = world_at(worlds, 0), out.turns[0]
    known, began = world.known, world.known.clock.minute
    for number in range(len(actions)):
        if actions[number] > 0:
            move(world, number, out.choices[number, actions[number]])
    turn.subject, is_new_minute = NONE, restart
    while turn.subject == NONE and (is_new_minute or not is_over(known.clock)):
        if not is_new_minute:
            tick(world)
        is_new_minute = False
        assign_earliest_pickup(world, out.choices[0][1:])
        for number in world.indexes.on_duty[: known.clock.on_duty]:
            if turn.subject == NONE and _has_choice(world, number, out.choices[0]):
                turn.subject = number
    for number in range(len(actions)):
        asked = (
            number
            if number < known.clock.started and _has_choice(world, number, out.choices[number])
            else NONE
        )
        observe_courier(known, asked, out.choices[number], out.observations[number], out.masks[number])
        squash(out.observations[number], out.scales)
    report(known, out, 0, RESTART if restart else 0, began)


@inlined
def _has_choice(world: World, number: int, choices: Array) -> bool:
    courier = world.known.couriers[number]
    return bool(courier.stage == IDLE and find_hubs(world.known, world.indexes, courier, choices[1:]) > 0)


def _scaled(values: Array, scales: list[float]) -> Array:
    return np.asarray(values / (np.abs(values) + scales))
