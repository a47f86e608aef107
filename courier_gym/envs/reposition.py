"""`CourierReposition-v0`: to which of the nearest hubs one idle courier moves, or whether it stays."""

from typing import Any

import numpy as np

from courier_gym.arrays import Array, Record
from courier_gym.envs.choices import (
    CITY_COUNT,
    CITY_FEATURES,
    FLAG,
    RESTART,
    ChoiceCore,
    ChoiceEnv,
    ChoiceVectorEnv,
    FirstRow,
    Outputs,
    clear,
    first_row,
    put,
    put_city,
    report,
    squash,
)
from courier_gym.jit import fixed_kernel, subkernel
from courier_gym.parameters import check_number
from courier_gym.scenarios.distances import trip_metres
from courier_gym.sim.candidates import KEYS, ROW_MASK, least_keys, rank_key
from courier_gym.sim.futures import Tables, check_extra
from courier_gym.sim.minute import assign_earliest_pickup, is_over, move, tick, way_to_hub
from courier_gym.sim.routes import spot
from courier_gym.sim.snapshots import Snapshot
from courier_gym.sim.state import IDLE, NEVER, NONE, Indexes, Known, World, world_at

COURIER_FEATURES = {"shift_left": 60.0, "idle_minutes": 15.0, "km_to_hub": 1.0}
SHARED = CITY_FEATURES | COURIER_FEATURES
PER_ACTION = {
    "valid": FLAG,
    "passes": FLAG,
    "drive_minutes": 8.0,
    "orders": 3.0,
    "forecast": 2.0,
    "spare_couriers": 2.0,
    "couriers": 5.0,
    "weight": 1.0,
}
_FIRST_ROW = len(SHARED)


class RepositionCore(ChoiceCore):
    shared, per_action = SHARED, PER_ACTION
    own_arguments = (*ChoiceCore.own_arguments, "stay_minutes")

    def __init__(self, count: int, stay_minutes: int = 5, **kwargs: Any) -> None:
        super().__init__(count, **kwargs)
        self.stay_minutes: int = check_number("stay_minutes", stay_minutes, 1, 1440, whole=True)
        self._asked_at = np.zeros((count, 0), np.int64)  # the minute of the last question about each courier

    def advance(self, actions: Array, chosen: Array) -> FirstRow:
        return _step(
            self.simulation.handle, actions, chosen, self.out_handle, self._asked_at, self.stay_minutes
        )

    def snapshot(self, index: int) -> Snapshot:
        return super().snapshot(index) | {
            "asked_at": self._asked_at[index, self._on_duty(index)].astype(float)
        }

    def check_snapshot(self, snapshot: Snapshot, tables: Tables) -> None:
        check_extra(snapshot, "asked_at", len(tables.couriers))

    def set_turn(self, index: int, snapshot: Snapshot) -> None:
        if missing := self.simulation.worlds.known.couriers.shape[1] - self._asked_at.shape[1]:
            self._asked_at = np.pad(self._asked_at, ((0, 0), (0, missing)))
        self._asked_at[index] = NONE
        if "asked_at" in snapshot:
            self._asked_at[index, self._on_duty(index)] = snapshot["asked_at"]

    def parameters(self) -> dict[str, Any]:
        return {"stay_minutes": self.stay_minutes, **super().parameters()}

    def _on_duty(self, index: int) -> Array:
        world = self.simulation.world(index)
        return world.indexes.on_duty[: world.known.clock["on_duty"]]


class RepositionEnv(ChoiceEnv):
    """One step sends one idle courier to one of the nearest hubs, or lets it stay.

    Args:
        render_mode: "rgb_array" or "ansi".
        **kwargs: `scenario`, `split`, `candidates`, `stay_minutes`, and any parameter of the city.
    """

    core_type = RepositionCore


class RepositionVectorEnv(ChoiceVectorEnv):
    """Many days of `CourierReposition-v0`, stepped in one compiled call.

    Args:
        num_envs: The number of days that are played side by side.
        max_episode_steps: A limit after which a day is truncated.
        autoreset_mode: When a sub-env whose day has ended starts the next.
        render_mode: "rgb_array" or "ansi".
        disable_env_checker: Taken as `gym.make` takes it. No checker runs either way.
        **kwargs: As for the single env. `scenario` may be a list, which the sub-envs go through in turn.
    """

    core_type = RepositionCore


@fixed_kernel
def _step(
    worlds: World, actions: Array, chosen: Array, out: Outputs, asked_at: Array, stay_minutes: int
) -> FirstRow:
    for day in range(len(chosen)):
        if chosen[day]:
            world, action, choices, turn = (
                world_at(worlds, day),
                actions[day],
                out.choices[day],
                out.turns[day],
            )
            began = world.known.clock.minute
            if action > 0:
                move(world, turn.subject, choices[action])
            if action != RESTART and turn.subject != NONE:
                asked_at[day, turn.subject] = began
            _next_courier(world, turn, choices[1:], asked_at[day], stay_minutes, action == RESTART)
            observe_courier(world.known, turn.subject, choices, out.observations[day], out.masks[day])
            squash(out.observations[day], out.scales)
            report(world.known, out, day, action, began)
    return first_row(out)


@subkernel
def _next_courier(
    world: World, turn: Record, hubs: Array, asked_at: Array, stay_minutes: int, is_new_minute: bool
) -> None:
    """Run on to the next idle courier that is due to be asked and has somewhere to go."""
    known, clock = world.known, world.known.clock
    while True:
        if is_new_minute:
            assign_earliest_pickup(world, hubs)
        while turn.cursor < clock.on_duty:
            number = turn.subject = world.indexes.on_duty[turn.cursor]
            turn.cursor += 1
            courier = known.couriers[number]
            is_due = courier.since > asked_at[number] or clock.minute >= asked_at[number] + stay_minutes
            if courier.stage == IDLE and is_due and find_hubs(known, world.indexes, courier, hubs):
                return
        if is_over(clock):
            turn.subject = NONE
            return
        tick(world)
        turn.cursor, is_new_minute = 0, True


@subkernel
def find_hubs(known: Known, index: Indexes, courier: Record, hubs: Array) -> int:
    """Fill `hubs` with the nearest zones to which an idle courier may move, and return how many there are."""
    keys = index.scratch[KEYS]
    for zone in range(len(known.zones)):
        metres, minutes = way_to_hub(known, courier, known.zones[zone])
        keys[zone] = rank_key(0 if minutes else NEVER, metres, zone)
    count = least_keys(keys, len(known.zones), hubs)
    for place in range(len(hubs)):
        hubs[place] = hubs[place] & ROW_MASK if place < count else NONE
    return count


@subkernel
def observe_courier(known: Known, number: int, choices: Array, obs: Array, mask: Array) -> None:
    clock = known.clock
    for action in range(len(choices) if number == NONE else 0):
        choices[action] = NONE
    clear(obs, mask, choices, _FIRST_ROW)
    put_city(obs, clock)
    if number == NONE:
        return
    courier = known.couriers[number]
    to_hub = (
        trip_metres(known.distances, courier.vehicle, spot(courier), spot(known.zones[courier.zone])) * 0.001
    )
    own = (float(courier.off - clock.minute), float(clock.minute - courier.since), to_hub)
    put(obs, CITY_COUNT, own)
    for action in range(len(choices)):
        if mask[action]:
            zone_index = choices[action] if action else courier.zone
            zone, itself = known.zones[zone_index], zone_index == courier.zone
            values = (
                1.0,
                1.0 * (action == 0),
                float(way_to_hub(known, courier, zone)[1] if action else 0),
                float(zone.orders),
                zone.forecast,
                float(zone.spare - itself),
                float(zone.couriers - itself),
                zone.weight,
            )
            put(obs, _FIRST_ROW + action * len(values), values)
